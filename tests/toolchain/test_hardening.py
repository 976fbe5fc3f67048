"""The release build's ELF files have the hardening that docs/building.md states."""

import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.exporter import BINARY, BUILD, ROOT, Exporter, run_binary

COMPILED_ARCHIVES = sorted((ROOT / "build/deps/native/lib").glob("*.a"))
PROJECT_ARCHIVES = [BUILD / "core/base/libcore_base.a", BUILD / "exporter/http/libhttp.a"]


def read_elf(path, *options):
    return subprocess.check_output(["readelf", "--wide", *options, path], text=True)


def list_undefined_symbols(path):
    return set(re.findall(r" UND (\w+)", read_elf(path, "--symbols")))


def test_the_exporter_is_a_pie():
    assert re.search(r"Type:\s+DYN", read_elf(BINARY, "--file-header"))
    assert re.search(r"\(FLAGS_1\).* PIE", read_elf(BINARY, "--dynamic"))


@pytest.mark.parametrize("path", [BINARY, BUILD / "core/region/libhwperf_region.so"])
def test_relro_is_full_and_no_segment_is_writable_and_executable(path):
    segments, dynamic_section = read_elf(path, "--segments"), read_elf(path, "--dynamic")
    assert "GNU_RELRO" in segments and "BIND_NOW" in dynamic_section
    assert "TEXTREL" not in dynamic_section
    assert re.search(r"GNU_STACK .* RW ", segments)
    assert " RWE " not in segments


@pytest.mark.parametrize(
    "archive", PROJECT_ARCHIVES + COMPILED_ARCHIVES, ids=lambda path: path.name
)
def test_an_archive_has_stack_protection_and_branch_protection(archive):
    assert "__stack_chk_fail" in list_undefined_symbols(archive)
    feature = {"x86_64": "IBT, SHSTK", "aarch64": "BTI, PAC"}[platform.machine()]
    notes = read_elf(archive, "--notes")
    assert notes.count(feature) == notes.count("File: ")


@pytest.mark.parametrize(
    "archives",
    [list(BUILD.glob("core/*/lib*.a")), *([archive] for archive in COMPILED_ARCHIVES)],
    ids=lambda paths: paths[0].name if len(paths) == 1 else "core",
)
def test_calls_of_libc_are_fortified(archives):
    symbols = set().union(*map(list_undefined_symbols, archives))
    assert [symbol for symbol in symbols if re.fullmatch(r"__\w+_chk", symbol)]


def get_private_kib(pid, path):
    """Returns the anonymous memory in the mappings of the file `path`."""
    mappings = re.split(r"\n(?=[0-9a-f]+-)", Path(f"/proc/{pid}/smaps").read_text())
    return sum(
        int(re.search(r"Anonymous: +(\d+)", mapping)[1])
        for mapping in mappings
        if mapping.splitlines()[0].endswith(str(path.resolve()))
    )


def test_libpfm4s_tables_are_relocated_only_for_a_vendor_event_name():
    flags = "--collector.disable-defaults", "--collector.pmu"
    with Exporter(*flags) as exporter:
        exporter.request("/metrics")
        default_kib = get_private_kib(exporter.pid, BINARY)
    with Exporter(*flags, "--event=PERF_COUNT_SW_PAGE_FAULTS") as exporter:
        assert get_private_kib(exporter.pid, BINARY) > default_kib + 100
    assert 0 < default_kib < 256


def test_a_copy_of_the_exporter_has_libpfm4s_tables(tmp_path):
    copy = shutil.copy(BINARY, tmp_path)
    needed_libraries = re.findall(r"\(NEEDED\).*\[(.*)\]", read_elf(copy, "--dynamic"))
    assert not [name for name in needed_libraries if re.match(r"lib(pfm|stdc|absl|fmt)", name)]
    command = [copy, "stat", "-x,", "--event=faults=PERF_COUNT_SW_PAGE_FAULTS:u", "--", "true"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert re.search(r"^[1-9]\d*,.*faults", result.stdout + result.stderr, re.MULTILINE)


def test_the_version_lists_the_static_libraries():
    lines = (BUILD / "static-libraries.txt").read_text().splitlines()
    assert run_binary("--version").stdout.splitlines()[-len(lines) :] == lines
    versions = dict(line.split() for line in lines)
    assert {"libbpf", "libnghttp2", "libpfm4", "libre2", "libstdc++"} <= versions.keys()
    assert all(version[0].isdigit() for version in versions.values())
    assert versions["civetweb"].startswith("1.16")
