"""Child processes that put a known load on the GPU and record when it ran."""

import importlib
import math
import multiprocessing
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import NamedTuple, Union

from . import ComparisonError
from .cuda import CudaContext

# Neither CUDA nor NVML survives a fork.
SPAWN_CONTEXT = multiprocessing.get_context("spawn")
MATRIX_SIZE = 8192
PRODUCTS_PER_LAUNCH = 20


class Launch(NamedTuple):
    """`start` and `end` are monotonic times, and include time spent waiting for the GPU."""

    start: float
    end: float


@dataclass(frozen=True)
class SpinLoad:
    """One kernel at `offset` seconds into each `period`, or back to back if `period` is 0."""

    kernel_seconds: float
    period: float = 0
    offset: float = 0

    def prepare_launch(self, uuid: str) -> Callable[[], None]:
        context = CudaContext(uuid)
        context.run_kernel(1e-4)
        return lambda: context.run_kernel(self.kernel_seconds)

    def get_delay(self) -> float:
        if self.kernel_seconds == 0:
            return math.inf
        return (self.offset - time.monotonic()) % self.period if self.period else 0


class MatrixLoad:
    """Back-to-back bf16 products of random square matrices, through PyTorch."""

    def prepare_launch(self, uuid: str) -> Callable[[], None]:
        os.environ["CUDA_VISIBLE_DEVICES"] = uuid
        torch = importlib.import_module("torch")
        left, right, product = torch.randn(
            3, MATRIX_SIZE, MATRIX_SIZE, device="cuda", dtype=torch.bfloat16
        )

        def multiply_matrices() -> None:
            for _ in range(PRODUCTS_PER_LAUNCH):
                torch.matmul(left, right, out=product)
            torch.cuda.synchronize()

        multiply_matrices()
        return multiply_matrices

    def get_delay(self) -> float:
        return 0


Load = Union[SpinLoad, MatrixLoad]


def run_load(load: Load, uuid: str, parent: Connection) -> None:
    """Sends an error message or None, receives a duration, then sends the list of launches."""
    try:
        launch = load.prepare_launch(uuid)
    except (ComparisonError, OSError) as error:
        parent.send(str(error))
        return
    parent.send(None)
    duration = parent.recv()
    deadline = time.monotonic() + duration
    launches = []
    while time.monotonic() + (delay := load.get_delay()) < deadline:
        time.sleep(delay)
        start = time.monotonic()
        launch()
        launches.append(Launch(start, time.monotonic()))
    time.sleep(max(0, deadline - time.monotonic()))
    parent.send(launches)


class LoadProcess:
    """Holds an idle CUDA context from construction until `start_load`."""

    def __init__(self, load: Load, uuid: str) -> None:
        self._pipe, child_pipe = SPAWN_CONTEXT.Pipe()
        self._process = SPAWN_CONTEXT.Process(
            target=run_load, args=(load, uuid, child_pipe), daemon=True
        )
        self._process.start()
        child_pipe.close()
        self.pid = self._process.pid
        if error := self._pipe.recv():
            raise ComparisonError(error)

    def start_load(self, seconds: float) -> None:
        self._pipe.send(seconds)

    def wait_for_exit(self) -> list[Launch]:
        launches: list[Launch] = self._pipe.recv()
        self._process.join()
        return launches


def compute_busy_seconds(launches: list[Launch]) -> float:
    """Returns the length of the union of `launches`."""
    total, covered_until = 0.0, -math.inf
    for start, end in sorted(launches):
        total += max(0, end - max(start, covered_until))
        covered_until = max(covered_until, end)
    return total
