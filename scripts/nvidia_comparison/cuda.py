"""Kernels of known duration and copies of known size, through the CUDA driver API."""

import ctypes
import os

from . import ComparisonError

# Runs until it has been resident on the GPU for `nanoseconds`. A timer step above 40 us is a
# preemption, and only 40 us of it count.
SPIN_KERNEL = b"""
.version 6.3
.target sm_50
.address_size 64
.visible .entry spin(.param .u64 nanoseconds) {
  .reg .b64 %remaining, %previous, %now, %step;
  .reg .pred %unfinished;
  ld.param.u64 %remaining, [nanoseconds];
  mov.u64 %previous, %globaltimer;
again:
  mov.u64 %now, %globaltimer;
  sub.u64 %step, %now, %previous;
  mov.u64 %previous, %now;
  min.u64 %step, %step, 40000;
  sub.s64 %remaining, %remaining, %step;
  setp.gt.s64 %unfinished, %remaining, 0;
  @%unfinished bra again;
  ret;
}
"""


class CudaContext:
    def __init__(self, uuid: str) -> None:
        os.environ["CUDA_VISIBLE_DEVICES"] = uuid
        self._library = ctypes.CDLL("libcuda.so.1")
        device, context, module = ctypes.c_int(), ctypes.c_void_p(), ctypes.c_void_p()
        self._kernel = ctypes.c_void_p()
        self._call("cuInit", 0)
        self._call("cuDeviceGet", ctypes.byref(device), 0)
        self._call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
        self._call("cuCtxSetCurrent", context)
        self._call("cuModuleLoadData", ctypes.byref(module), SPIN_KERNEL)
        self._call("cuModuleGetFunction", ctypes.byref(self._kernel), module, b"spin")

    def _call(self, function: str, *arguments: object) -> None:
        if result := getattr(self._library, function)(*arguments):
            raise ComparisonError(f"{function} returned CUDA error {result}")

    def run_kernel(self, seconds: float) -> None:
        nanoseconds = ctypes.c_uint64(round(seconds * 1e9))
        parameters = (ctypes.c_void_p * 1)(ctypes.addressof(nanoseconds))
        self._call("cuLaunchKernel", self._kernel, 1, 1, 1, 1, 1, 1, 0, None, parameters, None)
        self._call("cuCtxSynchronize")

    def allocate_buffers(self, byte_count: int) -> None:
        """Allocates the pinned host buffer and the device buffer that `copy_buffer` uses."""
        self._size = ctypes.c_size_t(byte_count)
        self._host_buffer, self._device_buffer = ctypes.c_void_p(), ctypes.c_uint64()
        self._call("cuMemAllocHost_v2", ctypes.byref(self._host_buffer), self._size)
        self._call("cuMemAlloc_v2", ctypes.byref(self._device_buffer), self._size)

    def copy_buffer(self, to_device: bool) -> None:
        if to_device:
            self._call("cuMemcpyHtoD_v2", self._device_buffer, self._host_buffer, self._size)
        else:
            self._call("cuMemcpyDtoH_v2", self._host_buffer, self._device_buffer, self._size)
