"""NVIDIA's command-line tools: nvidia-smi and the MPS control daemon."""

import contextlib
import os
import re
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from typing import Optional

MPS_CONTROL = "nvidia-cuda-mps-control"


def query_gpu(device: int, fields: str) -> str:
    query = [f"--id={device}", f"--query-gpu={fields}", "--format=csv,noheader,nounits"]
    return subprocess.check_output(["nvidia-smi", *query], text=True).strip()


def compute_mean(values: list[str]) -> Optional[float]:
    """nvidia-smi prints "-" for an idle process, and text such as "[N/A]" for an unknown value."""
    numbers = [0 if text == "-" else float(text) for text in values if re.match(r"[-\d]", text)]
    return statistics.mean(numbers) if numbers else None


def monitor_processes(device: int, seconds: int) -> dict[int, float]:
    """Returns each PID's mean SM utilization in percent over `seconds` of `nvidia-smi pmon`."""
    command = ["nvidia-smi", "pmon", "-i", str(device), "-s", "u", "-c", str(seconds)]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout
    means: dict[int, float] = {}
    for pid, percent in re.findall(r"^ *\d+ +(\d+) +\S+ +(\d+|-) ", output, re.M):
        means[int(pid)] = means.get(int(pid), 0) + (0 if percent == "-" else int(percent)) / seconds
    return means


@contextlib.contextmanager
def run_mps_daemon() -> Iterator[None]:
    """Runs a private MPS daemon. Only processes started inside the block become its clients."""
    variables = ("CUDA_MPS_PIPE_DIRECTORY", "CUDA_MPS_LOG_DIRECTORY")
    original_environment = dict(os.environ)
    with tempfile.TemporaryDirectory() as directory:
        os.environ.update(dict.fromkeys(variables, directory))
        subprocess.run([MPS_CONTROL, "-d"], check=True)
        try:
            yield
        finally:
            subprocess.run([MPS_CONTROL], input="quit\n", text=True, check=True)
            os.environ.clear()
            os.environ.update(original_environment)
