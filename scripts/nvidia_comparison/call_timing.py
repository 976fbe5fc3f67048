"""Measures the wall time and CPU time of each NVML call that the exporter makes in a reading."""

import ctypes
import statistics
import struct
import time
from collections.abc import Callable
from functools import partial

from .nvml import MAX_ROWS, NvmlDevice, create_count, create_struct

REPETITION_COUNT = 9
# Longer than the 100 ms that GPM needs between samples, and than the driver's caches last.
ROUND_INTERVAL_SECONDS = 0.3
SAMPLE_KINDS = {"compute": 1, "memory": 2, "encode": 3, "decode": 4, "jpeg": 8, "optical_flow": 9}
MEMORY_TEMPERATURE_FIELD = 82


def list_calls(device: NvmlDevice) -> dict[str, Callable[[], int]]:
    """Returns functions that make one call and return its result. Valid for one call each."""
    output = ctypes.create_string_buffer(40 * MAX_ROWS)
    cursor = round((time.time() - 1) * 1e6)
    calls: dict[str, Callable[[], int]] = {}

    def add_call(name: str, *arguments: object) -> None:
        function = "nvmlDevice" + name.split()[0]
        calls[name] = partial(device.call_function, function, device.handle, *arguments)

    add_call("GetMemoryInfo_v2", create_struct(40, 2))
    add_call("GetMigMode", output, output)
    query = create_struct(24, 1)
    struct.pack_into("=IQQ", query, 4, MAX_ROWS, cursor, ctypes.addressof(output))
    add_call("GetProcessesUtilizationInfo", query)
    for engine, kind in SAMPLE_KINDS.items():
        arguments = (kind, ctypes.c_uint64(cursor), create_count(), create_count(), output)
        add_call(f"GetSamples {engine}", *arguments)
    add_call("GetUtilizationRates", output)
    for engine in ("Encoder", "Decoder", "Jpg", "Ofa"):
        add_call(f"Get{engine}Utilization", output, output)
    for process_type in ("Compute", "Graphics", "MPSCompute"):
        add_call(f"Get{process_type}RunningProcesses_v2", create_count(), output)
    for name in ("PowerUsage", "EnforcedPowerLimit", "TotalEnergyConsumption"):
        add_call(f"Get{name}", output)
    add_call("GetTemperatureV", create_struct(12, 1))
    calls["GetFieldValues 82"] = lambda: device.read_field(MEMORY_TEMPERATURE_FIELD).result
    for kind, clock in enumerate(("compute", "memory", "video"), start=1):
        add_call(f"GetClockInfo {clock}", kind, output)
    add_call("GetCurrentClocksEventReasons", output)
    if device.supports_gpm():
        sample = device.allocate_gpm_sample()
        calls["GpmSampleGet"] = partial(
            device.call_function, "nvmlGpmSampleGet", device.handle, sample
        )
    return calls


def time_call(call: Callable[[], int]) -> tuple[int, float, float]:
    """Returns the result, the wall time and the CPU time, both in milliseconds."""
    wall_start, cpu_start = time.perf_counter(), time.thread_time()
    result = call()
    cpu_seconds = time.thread_time() - cpu_start
    return result, 1e3 * (time.perf_counter() - wall_start), 1e3 * cpu_seconds


def print_call_times(device: NvmlDevice) -> None:
    timings: dict[str, list[tuple[int, float, float]]] = {}
    for _ in range(REPETITION_COUNT):
        time.sleep(ROUND_INTERVAL_SECONDS)
        for name, call in list_calls(device).items():
            timings.setdefault(name, []).append(time_call(call))
    print(f"{'NVML call':36}{'result':>8}{'wall ms':>10}{'CPU ms':>10}{'max CPU ms':>12}")
    for name, rows in timings.items():
        results, wall_times, cpu_times = zip(*rows)
        medians = f"{statistics.median(wall_times):10.3f}{statistics.median(cpu_times):10.3f}"
        print(f"{name:36}{results[-1]:8}{medians}{max(cpu_times):12.3f}")
