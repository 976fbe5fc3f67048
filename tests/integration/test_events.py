"""Event selection: list, doctor, the uncore collector and cAdvisor's file, on the real kernel."""

import json
import os
import re
import subprocess
import time
from pathlib import Path

import pytest
from pytest import approx

from support.events import parse_verdicts
from support.exporter import FIXTURES, ROOT, Exporter, check_with_promtool, run_binary
from support.loads import run_load
from support.machines import write_fake_machine
from support.profiling import LOAD
from support.requirements import require

MSR = Path("/sys/bus/event_source/devices/msr")
ONLY_PMU = ("--collector.disable-defaults", "--collector.pmu")


@pytest.fixture
def tsc_per_second(root):
    """The TSC frequency of CPU 0, measured by perf stat."""
    require("msr_pmu")
    command = "perf stat -x, -C0 -e msr/tsc/ sleep 0.1".split()
    fields = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split(",")
    return float(fields[0]) / float(fields[3]) * 1e9


def measure_running_rate(exporter, family, event, **labels):
    first = exporter.scrape()
    time.sleep(0.1)
    second = exporter.scrape()

    def get_delta(name, **selector):
        return second.value(name, **selector) - first.value(name, **selector)

    return get_delta(family, **labels) / get_delta(
        "hwperf_event_running_seconds_total", event=event
    )


def list_events(*arguments, **options):
    result = run_binary("list", "--json", *arguments, **options)
    assert result.returncode == 0, result.stderr
    return {event["event"]: event for event in json.loads(result.stdout)["events"]}


def test_msr_tsc_agrees_with_perf_stat(tsc_per_second):
    with Exporter(*ONLY_PMU, "--cpus=0", "--event=msr/tsc/u") as exporter:
        rate = measure_running_rate(exporter, "hwperf_cpu_msr_tsc_total", "msr_tsc")
    assert rate == approx(tsc_per_second, rel=0.01)


def test_the_uncore_collector_scales_real_counts(tsc_per_second, tmp_path):
    """A memory controller whose commands are ticks of the real time stamp counter."""
    flags = write_fake_machine("skylake", tmp_path)
    box = tmp_path / "sys/bus/event_source/devices/uncore_imc_1"
    (box / "type").write_text((MSR / "type").read_text())
    (box / "events/cas_count_read").write_text("event=0")
    with Exporter(*flags, "--collector.disable-defaults", "--collector.uncore") as exporter:
        family = "hwperf_uncore_dram_read_bytes_total"
        rate = measure_running_rate(exporter, family, "dram_read_bytes", socket="0")
        scrape = exporter.scrape()
    assert rate == approx(64 * tsc_per_second, rel=0.01)
    assert [labels["pmu"] for labels, _ in scrape.series(family)] == ["uncore_imc_1"]
    assert scrape.value("hwperf_event_available", event="dram_read_bytes") == 0
    check_with_promtool(scrape.text)


def test_events_are_counted_after_a_reload_that_exceeds_the_descriptor_budget(root):
    """RLIMIT_NOFILE 256 gives a budget of 64 descriptors: enough for one set of 50, not two."""
    events = ",".join(f"e{index}=cpu-clock" for index in range(50))
    prefix = ("prlimit", "--nofile=256:256")
    with Exporter(*ONLY_PMU, "--cpus=0", f"--event={events}", prefix=prefix) as exporter:
        before = exporter.scrape()
        exporter.reload()
        exporter.scrape()  # A read reopens the events.
        after = exporter.scrape()
    assert len(after.series("hwperf_event_available", reason="ok")) == 50
    for index in range(50):
        assert after.value(f"hwperf_cpu_e{index}_total") > before.value(
            f"hwperf_cpu_e{index}_total"
        )


def test_every_member_of_every_set_is_counted_or_has_a_reason(tmp_path):
    flags = write_fake_machine("virtual", tmp_path)
    sets = {
        name: entry for name, entry in list_events(*flags, "set").items() if entry["kind"] == "set"
    }
    assert list(sets) == ["default", "topdown", "memory", "tlb", "branch", "flops", "uncore"]
    events = ",".join([*sets, "uncore_upi/event=2/"])
    with Exporter(*flags, *ONLY_PMU, f"--event={events}") as exporter:
        scrape = exporter.scrape()
    members = {member for entry in sets.values() for member in entry["members"]}
    reported = {labels["event"] for labels, _ in scrape.series("hwperf_event_available")}
    assert reported == members | {"uncore_upi_event_2"}
    assert not [family for family in scrape.families if re.search("uncore|topdown", family)]
    assert "dram_read_bytes" in exporter.log


@pytest.mark.parametrize(
    "arguments, message",
    [
        (
            "doctor --no-collector.uncore --event=cs,dram_read_bytes",
            "uncore collector is turned off",
        ),
        ("doctor --collector.disable-defaults --event=tlb", "counts the event dtlb_misses"),
        ("doctor --event=topdwn", "Did you mean topdown"),
        ("report --sample=memory -- true", "more than one event"),
        ("list nothing*like*this", "no event here matches"),
    ],
)
def test_an_event_that_no_collector_counts_is_rejected(arguments, message):
    result = run_binary(*arguments.split())
    assert result.returncode != 0
    assert message in result.stderr


def test_stat_reports_that_an_uncore_event_belongs_to_no_task(tmp_path):
    flags = write_fake_machine("zen4", tmp_path)
    result = run_binary("stat", *flags, "--event=page-faults:u,dram_read_bytes", "--", "true")
    assert "belongs to no task" in result.stderr


def test_list_opens_each_event(root, tmp_path):
    events = list_events(*write_fake_machine("neoverse_v2", tmp_path))
    assert events["page_faults"]["works"] is True
    assert events["page_faults"]["aliases"] == ["faults"]
    # The real kernel has no such PMU.
    assert (events["loads"]["works"], events["loads"]["reason"]) == (False, "unsupported")
    assert events["loads"]["encoding"] == "armv8_pmuv3_0/type=100,config=0x70/"
    assert events["loads"]["accuracy"] == "approximate"
    assert "needs a value" in events["arm_cmn/watchpoint_up/"]["detail"]


def test_list_accepts_substrings_globs_kinds_and_specs(root, tmp_path):
    flags = write_fake_machine("virtual", tmp_path)
    assert list(list_events(*flags, "papi_l3_tc"))[:3] == [
        "llc_references",
        "llc_misses",
        "PAPI_L3_TCH",
    ]
    assert list(list_events(*flags, "M??OR-faults")) == ["minor_faults", "major_faults"]
    assert list(list_events(*flags, "sysfs")) == ["msr/cpu_thermal_margin/", "msr/tsc/"]
    assert {name: entry["works"] for name, entry in list_events(*flags, "tracepoint").items()} == {
        "sched:sched_switch": None
    }
    assert list_events(*flags, "{cs,faults}:u")["faults"]["name"] == "page_faults_user"
    text = run_binary("list", *flags, "default").stdout
    assert re.search(r"default +set +in part \[1\]", text)
    assert "[1] no_pmu: this virtual machine has no hardware PMU" in text


def test_doctor_describes_each_core_type_and_each_set(tmp_path):
    flags = [*write_fake_machine("alder_lake", tmp_path), *ONLY_PMU, "--event=cs,cpu/mem-loads/"]
    found = json.loads(run_binary("doctor", "--json", *flags).stdout)["findings"]
    diagnostics = {diagnostic["subject"]: diagnostic for diagnostic in found}
    assert "counters on CPUs 4-7 " in diagnostics["PMU cpu_atom"]["detail"]
    assert "holds one counter" in diagnostics["NMI watchdog"]["detail"]
    assert "`loads`" in diagnostics["mem_loads"]["remedy"]
    assert {f"set {name}" for name in ("topdown", "memory", "tlb", "branch", "flops")} < {
        *diagnostics
    }


def test_verify_passes_fails_and_skips(root):
    result = run_binary("doctor", "--verify", "--json", "--event=page-faults")
    assert (result.returncode, parse_verdicts(result.stdout)["page_faults"]["verdict"]) == (
        1,  # No hardware event was checked.
        "pass",
    )
    result = run_binary("doctor", "--verify", "--event=page_faults=major-faults")
    assert result.returncode == 1
    assert re.search(r"10000 to 10050 +0 +fail +it opens and counts nothing", result.stdout)
    result = run_binary("doctor", "--verify", "--event=alignment-faults")
    assert (result.returncode, "0 passed, 0 failed" in result.stdout) == (1, True)


def test_cadvisor_file_and_flag_work_unchanged(root):
    with Exporter(f"--perf_events_config={FIXTURES}/cadvisor_events.json") as exporter:
        before = exporter.scrape()
        run_load("faults", 5000)
        after = exporter.scrape()
    family = "hwperf_workload_page_faults_total"
    assert after.sum(family) - before.sum(family) >= 5000
    assert after.sum("hwperf_cpu_my_switches_total") > 0
    assert "hwperf_cpu_migrations_total" not in after.families
    for event in ("offcore_reads", "uncore_imc_reads", "first_cha_ticks"):
        assert after.series("hwperf_event_available", event=event)
    check_with_promtool(after.text)


def test_the_migration_guide_names_real_events_and_families(tmp_path):
    guide = (ROOT / "docs/migrating.md").read_text()
    rows = re.findall(
        r"^\| `node_perf_\w+_total` \| `(\S+)` \| `hwperf_cpu_(\w+)_total` \|", guide, re.M
    )
    assert len(rows) == 30
    events = list_events(
        *write_fake_machine("skylake", tmp_path), ",".join(spec for spec, _ in rows)
    )
    assert [(spec, event["name"]) for spec, event in events.items()] == rows


@pytest.mark.requires("x86_64")  # For libpfm4's x86 tables.
@pytest.mark.parametrize(
    "machine, table, expected_codes",
    [
        (
            "sapphire_rapids",
            "spr",
            {
                "ocr.demand_data_rd.l3_miss": "0x12a,config1=0x3fbfc00001/ exact",
                "uops_retired.ms": "0x4c2,config1=0x8/ exact",
                "UOPS_RETIRED:MS:c=1:e": "0x10404c2,config1=0x8/ exact",
                "int_misc.unknown_branch_cycles:uH": "0x40ad,config1=0x7/uH exact",
                "arith.idiv_active": "0x10008b0/ exact",
                "ARITH:IDIV_ACTIVE:c=2": "0x20008b0/ approximate",
                "mem_trans_retired.store_sample": "0x2cd/ exact",
                "uops_issued.any/cmask=1,inv/": "0x18001ae/ exact",
                "UOPS_ISSUED:ANY:c=1:I": "0x18001ae/ exact",
                "uops_issued.any:I": "0x1ae/ exact",
                "l2_rqsts:200003:0xe4:0:1": "0xe424/u exact",
                "l2_rqsts:200003:all_rfo": "0xe224/ exact",
                "l2_rqsts.pf_miss": "unsupported",
            },
        ),
        ("ice_lake", "icx", {"TOPDOWN:SLOTS": "unsupported", "topdown.slots_p": "0x1a4/ exact"}),
        (
            "zen4",
            "amd64_fam19h_zen4",
            {
                "ex_ret_brn_tkn": "0xc4/ exact",
                "ls_any_fills_from_sys.local_l2": "0x144/ exact",
                "ls_any_fills_from_sys.all": "0xff44/ exact",
                "ls_dmnd_fills_from_sys.all": "0xdf43/ approximate",
                "UNC_M_CAS_COUNT:RD": "unsupported",
            },
        ),
        ("skylake", "wsm_dp", {"L1D:REPL": "0x151/ exact", "L1D:M_REPL": "0x251/ approximate"}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.single_threaded
def test_libpfm4_gives_perfs_names_the_vendors_codes(machine, table, expected_codes, tmp_path):
    events = list_events(
        *write_fake_machine(machine, tmp_path),
        ",".join(["cs", *expected_codes]),
        env={**os.environ, "LIBPFM_FORCE_PMU": table},
    )
    actual_codes = {
        spec: f"{event['encoding'].partition('config=')[2]} {event['accuracy']}"
        if event["encoding"]
        else event["reason"]
        for spec, event in events.items()
        if spec != "cs"
    }
    assert actual_codes == expected_codes


def test_every_command_takes_names_from_perfs_tables(root, tmp_path):
    """The fake core PMU has the type of software events, so the table's code 2 is page faults."""
    flags = write_fake_machine("zen4", tmp_path)
    (tmp_path / "sys/bus/event_source/devices/cpu/type").write_text("1")
    online = "sys/devices/system/cpu/online"
    (tmp_path / online).write_text(Path("/", online).read_text())
    tables = tmp_path / "pmu-events"
    (tables / "arch/x86/model").mkdir(parents=True)
    (tables / "arch/x86/mapfile.csv").write_text("AuthenticAMD-25-11,v1,model,core\n")
    event = {"EventName": "TABLE.FAULTS", "EventCode": "0x2", "BriefDescription": "From a table."}
    (tables / "arch/x86/model/events.json").write_text(json.dumps([event]))
    flags = [*flags, f"--path.pmu-events={tables}"]

    assert list_events(*flags, "table.f")["table.faults"]["description"] == "From a table"
    doctor = run_binary("doctor", "--json", *flags, *ONLY_PMU, "--cpus=0", "-e", "table.faults")
    findings = {finding["subject"]: finding for finding in json.loads(doctor.stdout)["findings"]}
    assert findings["table_faults"]["state"] == "ok"
    stat = run_binary("stat", *flags, "-e", "table.faults", "--", "true")
    assert re.search(r"[1-9]\d* +table_faults", stat.stderr)
    report = run_binary(
        "report", *flags, "--sample=table.faults/period=1/", "--", LOAD, "faults", 500
    )
    assert (report.returncode, "table.faults" in report.stdout + report.stderr) == (0, True)
    with Exporter(*flags, *ONLY_PMU, "--cpus=0", "--event=table.faults") as exporter:
        assert exporter.scrape().series("hwperf_cpu_table_faults_total")
