"""Direct NVML calls, for measurements that must not depend on the exporter."""

import ctypes
import struct
from typing import NamedTuple

from . import ComparisonError

LIBRARY_NAME = "libnvidia-ml.so.1"
NOT_FOUND = 6
FUNCTION_NOT_FOUND = 13
GPU_SAMPLES = 1
MAX_ROWS = 256
# By nvmlValueType_t: the C type and its `struct` format.
VALUE_TYPES = [
    ("double", "d"),
    ("unsigned int", "I"),
    ("unsigned long", "Q"),
    ("unsigned long long", "Q"),
    ("long long", "q"),
    ("int", "i"),
    ("unsigned short", "H"),
]

Buffer = ctypes.Array[ctypes.c_char]


class FieldValue(NamedTuple):
    result: int
    type_name: str
    value: float


class ProcessRow(NamedTuple):
    timestamp: int
    pid: int
    sm_percent: int


def create_struct(size: int, version: int) -> Buffer:
    """Returns a zeroed versioned struct of `size` bytes."""
    return ctypes.create_string_buffer(struct.pack("I", size | version << 24), size)


def create_count(count: int = MAX_ROWS) -> Buffer:
    return ctypes.create_string_buffer(struct.pack("I", count), 4)


class NvmlDevice:
    def __init__(self, index: int) -> None:
        self._library = ctypes.CDLL(LIBRARY_NAME)
        self.handle = ctypes.c_void_p()
        self.call_checked("nvmlInit_v2")
        self.call_checked("nvmlDeviceGetHandleByIndex_v2", index, ctypes.byref(self.handle))

    def call_function(self, function: str, *arguments: object) -> int:
        if not hasattr(self._library, function):
            return FUNCTION_NOT_FOUND
        return int(getattr(self._library, function)(*arguments))

    def call_checked(self, function: str, *arguments: object) -> None:
        if result := self.call_function(function, *arguments):
            raise ComparisonError(f"{function} returned NVML error {result}")

    def _fetch_rows(self, function: str, count: Buffer, *arguments: object) -> int:
        """Returns the number of rows that `function` wrote."""
        result = self.call_function(function, self.handle, *arguments)
        if result not in (0, NOT_FOUND):
            raise ComparisonError(f"{function} returned NVML error {result}")
        return 0 if result else int(struct.unpack("I", count.raw)[0])

    def read_samples(self, cursor: int, kind: int = GPU_SAMPLES) -> dict[int, int]:
        """Returns the utilization in percent by timestamp, for samples after `cursor`."""
        count, rows = create_count(), ctypes.create_string_buffer(16 * MAX_ROWS)
        arguments = (kind, ctypes.c_uint64(cursor), create_count(), count, rows)
        row_count = self._fetch_rows("nvmlDeviceGetSamples", count, *arguments)
        values = struct.iter_unpack("QI4x", rows.raw[: 16 * row_count])
        return {timestamp: percent for timestamp, percent in values}

    def read_process_rows(self, cursor: int) -> list[ProcessRow]:
        count, rows = create_count(), ctypes.create_string_buffer(32 * MAX_ROWS)
        arguments = (rows, count, ctypes.c_uint64(cursor))
        row_count = self._fetch_rows("nvmlDeviceGetProcessUtilization", count, *arguments)
        values = struct.iter_unpack("IQI12x", rows.raw[: 32 * row_count])
        return [ProcessRow(timestamp, pid, percent) for pid, timestamp, percent in values]

    def read_field(self, field_id: int, scope: int = 0) -> FieldValue:
        entry = ctypes.create_string_buffer(struct.pack("II", field_id, scope), 40)
        result = self.call_function("nvmlDeviceGetFieldValues", self.handle, 1, entry)
        value_type, field_result = struct.unpack_from("ii", entry.raw, 24)
        if result or field_result:
            return FieldValue(result or field_result, "-", 0)
        type_name, value_format = VALUE_TYPES[value_type]
        return FieldValue(0, type_name, struct.unpack_from(value_format, entry.raw, 32)[0])

    def allocate_gpm_sample(self) -> ctypes.c_void_p:
        sample = ctypes.c_void_p()
        self.call_checked("nvmlGpmSampleAlloc", ctypes.byref(sample))
        return sample

    def supports_gpm(self) -> bool:
        support = (ctypes.c_uint32 * 2)(1, 0)
        result = self.call_function("nvmlGpmQueryDeviceSupport", self.handle, support)
        return result == 0 and support[1] != 0

    def take_gpm_sample(self) -> ctypes.c_void_p:
        sample = self.allocate_gpm_sample()
        self.call_checked("nvmlGpmSampleGet", self.handle, sample)
        return sample

    def compute_gpm_metric(
        self, metric_id: int, earlier: ctypes.c_void_p, later: ctypes.c_void_p
    ) -> float:
        header = struct.pack("IIPPI", 1, 1, earlier.value, later.value, metric_id)
        query = ctypes.create_string_buffer(header, 24 + 40 * 1024)
        self.call_checked("nvmlGpmMetricsGet", query)
        result, value = struct.unpack_from("=id", query.raw, 28)
        return float("nan") if result else float(value)
