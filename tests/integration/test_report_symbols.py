"""report --symbols. Sampling every page fault makes the counts of each function exact."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.exporter import run_binary
from support.profiling import (
    FUNCTIONS,
    PERF_RECORD,
    TWO_FUNCTIONS,
    assert_three_to_one,
    get_function_estimates,
    read_perf_percentages,
    run_report,
    run_report_during,
    start_paused_load,
)

pytestmark = [pytest.mark.usefixtures("root"), pytest.mark.single_threaded]

SAMPLE_FAULTS = ("--symbols", "--sample=faults:1")


def assert_exact_split(document, executable):
    estimates = get_function_estimates(document, executable)
    assert [estimates[name] for name in FUNCTIONS] == pytest.approx([300, 100], abs=4), document


def assert_unnamed(document, executable, note):
    assert set(get_function_estimates(document, executable, executable)) == {"[unknown]"}
    assert any(f"/{executable}" in line and note in line for line in document["notes"]), document


@pytest.mark.parametrize("linkage", TWO_FUNCTIONS)
def test_time_is_split_between_two_functions_as_perf_splits_it(tmp_path, linkage):
    program, data = TWO_FUNCTIONS[linkage], tmp_path / "data"
    document = run_report(
        "--symbols", "-e", "cpu-clock", "--", *PERF_RECORD, data, program, "spin", 0.6
    )
    assert_three_to_one(
        get_function_estimates(document, program.name),
        read_perf_percentages(data, program.name[:15], "sym"),
        FUNCTIONS,
    )
    library = "libtwo_functions.so" if linkage == "shared" else program.name
    assert set(FUNCTIONS) <= set(get_function_estimates(document, program.name, library))


def test_a_process_in_another_mount_namespace_has_its_own_functions(tmp_path):
    # Outside the namespace, the library's path is another file.
    program, data = TWO_FUNCTIONS["shared"], tmp_path / "data"
    (inside := tmp_path / "inside").mkdir()
    shutil.copy(program.with_name("libone_quarter.so"), inside / "libtwo_functions.so")
    start = f"mount -t tmpfs none {inside} && cp {program} {program.parent}/*.so {inside} && "
    start += f"{' '.join(PERF_RECORD)} {data} {inside / program.name} spin 0.6"
    document = run_report("--symbols", "-e", "cpu-clock", "--", "unshare", "-m", "sh", "-c", start)
    # perf report reads the recorded paths in its own namespace.
    for file in (program, program.with_name("libtwo_functions.so")):
        shutil.copy(file, inside)
    assert_three_to_one(
        get_function_estimates(document, program.name),
        read_perf_percentages(data, program.name[:15], "sym"),
        FUNCTIONS,
    )


def test_a_container_on_overlayfs_is_read_through_its_root_without_sys_admin(tmp_path):
    for name in ("lower", "base/old", "root"):
        (tmp_path / name).mkdir(parents=True)
    program = TWO_FUNCTIONS["static"]
    shutil.copy(program, tmp_path / "lower/app")
    split_debug_file(tmp_path / "lower/app", tmp_path / "lower/usr/lib/debug/app.debug")
    start = f"cd {tmp_path} && mount -t overlay -o lowerdir=lower:base none"
    start += ' root && cd root && pivot_root . old && exec /app "$@"'
    with start_paused_load(["unshare", "-m", "sh", "-c", start, "-"], ["faults", 400]) as load:
        prefix = ["setpriv", "--bounding-set=-all,+perfmon,+sys_ptrace,+dac_read_search"]
        document = run_report_during(load.finish, "--symbols", "-p", load.pid, prefix=prefix)
    assert_exact_split(document, "app")


def split_debug_file(program, debug_file):
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["objcopy", "--only-keep-debug", program, debug_file], check=True)
    subprocess.run(["objcopy", "-S", f"--add-gnu-debuglink={debug_file}", program], check=True)


@pytest.mark.parametrize("has_build_id", [True, False])
def test_a_stripped_file_is_named_only_by_its_own_debug_file(tmp_path, has_build_id):
    program, other = tmp_path / "program", tmp_path / "other"
    options = [] if has_build_id else ["-R", ".note.gnu.build-id"]
    for linkage, copy in (("pie", program), ("static", other)):
        subprocess.run(["objcopy", *options, TWO_FUNCTIONS[linkage], copy], check=True)
        split_debug_file(copy, tmp_path / f".debug/{copy.name}.debug")
    command = (*SAMPLE_FAULTS, "--", program, "faults", 400)
    assert_exact_split(run_report(*command), "program")

    os.replace(tmp_path / ".debug/other.debug", tmp_path / ".debug/program.debug")
    os.mkfifo(tmp_path / "program.debug")
    assert_unnamed(run_report(*command), "program", "stripped")


@pytest.mark.parametrize(
    "replace, note",
    [("cat {0} >{1}", "changed after"), ("cp -p {0} {1}.new; mv {1}.new {1}", "replaced")],
)
def test_a_file_that_is_replaced_during_sampling_gives_no_name(tmp_path, replace, note):
    program = shutil.copy(TWO_FUNCTIONS["pie"], tmp_path / "program")
    # While report is stopped it cannot open the file. The sleep exceeds the resolution of ctime.
    script = f"kill -STOP $PPID; {program} faults 400; sleep 0.02; "
    script += replace.format(TWO_FUNCTIONS["static"], program) + "; kill -CONT $PPID"
    document = run_report(*SAMPLE_FAULTS, "--", "sh", "-c", script)
    assert_unnamed(document, "program", note)


def test_a_deleted_executable_of_a_running_process_is_named(tmp_path):
    program = shutil.copy(TWO_FUNCTIONS["pie"], tmp_path / "program")
    with start_paused_load([program], ["faults", 400]) as load:
        os.replace(shutil.copy(TWO_FUNCTIONS["static"], tmp_path / "new"), program)
        assert_exact_split(run_report_during(load.finish, "--symbols", "-p", load.pid), "program")


def test_jit_kernel_and_mangled_names_are_text_in_the_table():
    # The map file has the PID of the process's own namespace, and is in its own /tmp.
    start = f"exec 3<{TWO_FUNCTIONS['static']}; mount -t tmpfs none /tmp && exec /dev/fd/3 $@"
    container = ["unshare", "--mount", "--pid", "--fork", "sh", "-c", start, "-"]
    steps = ["jit", 0.3, "vdso", 0.1, "faults", 20_000]
    text = run_binary("report", "--symbols", "-e", "cpu-clock", "--", *container, *steps).stdout
    assert r"  JS:*count down\x1b[2J" in text and "\x1b" not in text, text
    assert "  (anonymous namespace)::" in text
    kernel_rows = text[text.index("[kernel]") :].splitlines()[1:4]
    kallsyms = set(Path("/proc/kallsyms").read_text().split())
    assert any(row.split()[-1] in kallsyms for row in kernel_rows), text
