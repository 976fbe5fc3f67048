"""Checks abi.h and the fake NVML's symbols against NVIDIA's header and stub library."""

import re
import subprocess
from pathlib import Path

import pytest

from support.accelerators import get_library_path
from support.exporter import ROOT, run_binary
from support.requirements import find_nvml_directory, require


@pytest.fixture(scope="module")
def toolkit():
    require("nvml_header")
    return find_nvml_directory()


def list_symbols(path):
    listing = subprocess.check_output(["nm", "--dynamic", "--defined-only", path], text=True)
    return set(re.findall(r" T (nvml\w+)", listing))


def test_layouts_signatures_and_numbers_match_the_header(toolkit):
    flags = ["-std=c++20", "-fsyntax-only", "-Wno-deprecated-declarations", f"-I{ROOT}"]
    source = Path(__file__).with_name("nvml_abi.cpp")
    result = subprocess.run(
        ["g++", *flags, "-isystem", toolkit / "include", source], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


def test_every_symbol_is_in_the_stub(toolkit):
    declared = (ROOT / "collectors/accelerator/backends/nvml/abi.h").read_text()
    bound = set(re.findall(r"F\((nvml\w+),", declared))
    faked = list_symbols(get_library_path("nvml", "old")) | list_symbols(
        get_library_path("nvml", "new")
    )
    assert "nvmlInit_v2" in bound & faked
    assert (bound | faked) - list_symbols(toolkit / "lib/stubs/libnvidia-ml.so") == set()


def test_the_stub_is_loaded_and_its_error_reported(toolkit):
    stub = toolkit / "lib/stubs/libnvidia-ml.so"
    report = run_binary("doctor", f"--accelerator.nvml-library={stub}").stdout
    assert re.search(r"missing +nvml backend +nvmlInit_v2 in .*stub", report), report
