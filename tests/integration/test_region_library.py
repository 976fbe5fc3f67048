"""The region library as an application uses it: installed, and found by CMake or pkg-config."""

import json
import os
import re
import shlex
import shutil
import subprocess

import pytest

from support.exporter import BUILD, LOADS, ROOT, Scrape, check_with_promtool, run_binary
from support.profiling import parse_probe_lines, get_unprivileged_prefix


def check_output(*command):
    return subprocess.check_output(command, text=True)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    directory = tmp_path_factory.mktemp("installed")
    check_output(
        "cmake", "--install", BUILD, "--component", "region", "--prefix", directory / "first"
    )
    return (directory / "first").rename(directory / "moved")


@pytest.fixture(scope="module")
def examples(prefix):
    source = shutil.copytree(ROOT / "examples", prefix.with_name("examples"))
    settings = [
        f"-DCMAKE_PREFIX_PATH={prefix}",
        "-DCMAKE_CXX_FLAGS=-Wall -Wextra -pedantic -Werror",
    ]
    check_output("cmake", "-GNinja", "-S", source, "-B", source / "build", *settings)
    check_output("cmake", "--build", source / "build")
    return source / "build"


@pytest.mark.release_only
def test_the_installed_library_exports_only_its_public_symbols(prefix):
    library = next(prefix.glob("**/libhwperf_region.so"))
    for line in check_output("nm", "-DC", "--defined-only", library).splitlines():
        assert "hwperf::region::" in line or " T hwperf_region_" in line
    needed = re.findall(r"NEEDED.*\[(\w+)", check_output("readelf", "-d", library))
    # The system's libpfm4, where CMake accepts it, is a shared library.
    system_libpfm = re.findall(r"/(libpfm)\.so\n", (BUILD / "CMakeCache.txt").read_text())
    assert set(needed) <= {"libstdc", "libgcc_s", "libm", "libc", "ld", *system_libpfm}
    assert not (prefix / "bin").exists()


@pytest.mark.release_only
def test_the_basic_example(root, examples):
    text = check_output(examples / "basics")
    first, second = map(int, re.search(r"page faults: (\d+), then (\d+)", text).groups())
    assert first >= 4 and second < first
    assert "fibonacci: calls=1 " in text and "fill: calls=2 " in text


@pytest.mark.release_only
def test_the_call_example_covers_zero_to_seven_arguments(examples):
    rows = [line.split() for line in check_output(examples / "call_overhead").splitlines()[1:]]
    assert [int(row[0]) for row in rows] == [*range(8)]
    assert all(float(row[1]) > 0 for row in rows)


@pytest.mark.release_only
def test_the_matrix_example_gives_loads_and_stores_or_the_reason(examples):
    text = check_output(examples / "matrix_product")
    assert len(re.findall(r"^  (loads|stores) +(\d+|not counted: \w+)$", text, re.MULTILINE)) == 4
    assert "product[0] = 768" in text


@pytest.mark.release_only
def test_an_application_exports_its_regions(root, examples):
    text = check_output(examples / "export_regions")
    check_with_promtool(text)
    scrape = Scrape(text)
    assert scrape.value("hwperf_region_calls_total", region="request") == 3
    assert scrape.value("hwperf_region_page_faults_total", region="request") > 0
    has_cycles = scrape.value("hwperf_region_event_available", event="cycles") == 1
    assert ("hwperf_region_cycles_total" in scrape.families) == has_cycles


def compile_and_run(prefix, directory, source, *flags):
    """Builds a C or Fortran `source` with only pkg-config's flags, and returns the finished run."""
    library_directory = next(prefix.glob("**/pkgconfig")).parent
    environment = {
        "PATH": os.environ["PATH"],
        "PKG_CONFIG_PATH": library_directory / "pkgconfig",
        "LD_LIBRARY_PATH": library_directory,
        "OMP_NUM_THREADS": "3",
    }
    compiler = {
        ".c": "cc -std=c99 $(pkg-config --cflags hwperf)",
        ".f90": "gfortran -std=f2003 $(pkg-config --variable=fortran_source hwperf)",
    }[source.suffix]
    arguments = shlex.join([*flags, "-Wall", "-Wextra", "-pedantic", "-Werror", str(source)])
    options = {"env": environment, "cwd": directory, "check": True, "text": True}
    subprocess.run(f"{compiler} {arguments} $(pkg-config --libs hwperf)", shell=True, **options)
    return subprocess.run(["./a.out"], capture_output=True, **options)


@pytest.mark.release_only
def test_the_c_example_counts_the_default_events(root, prefix, tmp_path):
    result = compile_and_run(prefix, tmp_path, ROOT / "examples/c_regions.c")
    assert int(re.search(r"page faults: (\d+)", result.stdout)[1]) >= 4
    assert re.search(r"^region .* cycles .*\nall +1 +1 .*\nfill +3 +1 ", result.stderr, re.M)


@pytest.mark.release_only
def test_the_openmp_example_sums_its_threads(prefix, tmp_path):
    result = compile_and_run(prefix, tmp_path, ROOT / "examples/openmp_regions.c", "-fopenmp")
    assert result.stdout == "sum: 4000\n"
    assert re.search(r"^triangle +3 +3 ", result.stderr, re.MULTILINE)


@pytest.mark.release_only
def test_the_fortran_example(prefix, tmp_path):
    result = compile_and_run(prefix, tmp_path, ROOT / "examples/fortran_regions.f90")
    assert result.stdout == "b(1, 1): 200\n"
    assert re.search(r"page_faults\nmatmul +3 +1 ", result.stderr)


@pytest.mark.release_only
def test_every_fortran_procedure_ignores_trailing_blanks(root, prefix, tmp_path):
    source = ROOT / "tests/loads/region/fortran_calls.f90"
    result = compile_and_run(prefix, tmp_path, source, "-fopenmp", "-fcheck=all")
    assert result.stdout.splitlines() == [
        "000000003",
        "4 T T",
        "an end without a begin in this thread, for the region 'time step'",
        "an end",
    ]
    reports = [json.loads(line) for line in (tmp_path / "out.txt").read_text().splitlines()]
    assert [report["failed_calls"] for report in reports] == [0, 1]
    (region,) = reports[1]["regions"]
    assert (region["region"], region["calls"], region["threads"]) == ("time step", 4, 3)


def test_c_and_fortran_have_the_same_status_codes():
    c_codes, fortran_codes = (
        re.findall(
            r"(HWPERF_\w+) = (\d+)", (ROOT / "core/region/include/hwperf" / name).read_text()
        )
        for name in ("region_c.h", "region.f90")
    )
    assert c_codes == fortran_codes and len(c_codes) == 7


def test_the_code_in_the_manual_is_from_the_examples():
    sources = "".join("".join(file.read_text().split()) for file in (ROOT / "examples").iterdir())
    manual = (ROOT / "docs/region.md").read_text()
    blocks = re.findall(r"```(?:cpp|c|fortran)\n(.*?)```", manual, re.DOTALL)
    assert len(blocks) >= 4
    for block in blocks:
        assert "".join(block.split()) in sources, block


def test_a_user_without_privileges_counts_user_space_only():
    probe = [*get_unprivileged_prefix(), LOADS / "profiling/region_probe", "faults,cs", "1000"]
    lines = parse_probe_lines(check_output(*probe))
    assert lines["reads", 0]["user_space_only"] == "1"
    assert lines["stop", 1000]["page_faults"].isdigit()
    assert not lines["stop", 1000]["context_switches"].isdigit()


def test_doctor_shows_the_timers_overhead():
    result = run_binary("doctor", "--json", "--collector.disable-defaults")
    diagnostics = json.loads(result.stdout)["findings"]
    (overhead,) = (entry for entry in diagnostics if entry["subject"] == "timer overhead")
    assert re.match(r"\d+ ticks \([\d.]+ ns\)", overhead["detail"])
