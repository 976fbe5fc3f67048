"""Checks the exporter's counts against known work and against perf."""

import contextlib
import json
import os
import re
import statistics
from pathlib import Path

import pytest

from support.exporter import LOADS, DefaultExporter, run_binary
from support.loads import LAST_CPU, Load, run_ping_pong
from support.workloads import assert_sums_match

MEMORY_WALK = LOADS / "hardware/memory_walk"
PMUS = Path("/sys/bus/event_source/devices")


def test_microbenchmarks_have_their_known_counts(pmu):
    flags = ["--event=page-faults"] if pmu.is_simulated else []
    result = run_binary("doctor", "--verify", "--json", *flags, timeout=600)
    verification = json.loads(result.stdout)
    checks = verification["checks"]
    pmu.add_section(
        f"doctor --verify: exit status {result.returncode}",
        [
            "{verdict:8}{event} {core_type}[{encoding}], {workload}: {measured} "
            "in [{expected_min}, {expected_max}] {note}".format(**check)
            for check in checks
        ],
    )
    assert verification["hardware_checked"] != pmu.is_simulated
    assert any(check["verdict"] == "pass" for check in checks)
    failures = [check for check in checks if check["verdict"] == "fail"]
    assert result.returncode == (1 if failures or pmu.is_simulated else 0)

    entries = json.loads(run_binary("list", "--json").stdout)["events"]
    available = {entry["name"] for entry in entries if entry.get("works")}
    assert "page_faults" in available
    # An unavailable event has no series, and a neighbour can evict a buffer that fits a cache.
    assert [
        check
        for check in failures
        if check["event"] in available
        and not ("within" in check["workload"] and check["measured"] > check["expected_min"])
    ] == []


def has_last_cpu(pmu_name):
    """Only the PMUs of a hybrid or Arm processor have a list of CPUs."""
    path = PMUS / pmu_name / "cpus"
    if not path.exists():
        return True
    ranges = (part.split("-") for part in path.read_text().strip().split(","))
    return any(int(bounds[0]) <= LAST_CPU <= int(bounds[-1]) for bounds in ranges)


def get_perf_events(pmu, scrape, event):
    """perf's own event where it has one, and otherwise each term of the exporter's encoding."""
    if event != "llc_misses":
        return ["page-faults" if pmu.is_simulated else event]
    [(labels, _)] = scrape.series("hwperf_event_info", event=event)
    return [
        f"{pmu_name}/config={config}/"
        for pmu_name, configs in re.findall(r"(\w+)/type=\d+,config=([^/]+)/", labels["encoding"])
        for config in configs.split("+")
        if has_last_cpu(pmu_name)
    ]


def sum_perf_counts(output):
    """A core type that the task never ran on has "<not counted>"."""
    counts = [line.split(",")[0] for line in output.splitlines()]
    return sum(int(count) for count in counts if count.isdigit())


@pytest.mark.parametrize("scope", ["cpu", "workload"])
@pytest.mark.parametrize("event", ["cycles", "instructions", "llc_misses"])
def test_counts_agree_with_perf_stat(pmu, cgroups, tmp_path, event, scope):
    """Two scrapes inside perf's interval give a lower bound, and two around it an upper bound."""
    pmu.require_event(event)
    tolerance = 0.05
    directory, output = cgroups.make_child("walk"), tmp_path / "perf.csv"
    labels = {"cpu": str(LAST_CPU)} if scope == "cpu" else {"cgroup": cgroups.get_label("walk")}
    arguments, _ = pmu.get_walk_arguments("stream", 8)
    # One event leaves counters for perf.
    flags = [f"--event={pmu.get_event_spec(event)}", "--no-collector.llc"]
    with DefaultExporter(*flags) as exporter:
        scrapes = [exporter.scrape()]
        perf = ["perf", "stat", "-x,", "-o", output]
        perf += ["-e", ",".join(get_perf_events(pmu, scrapes[0], event))]
        perf += ["-C", LAST_CPU] if scope == "cpu" else []
        steps = ["cpu", LAST_CPU, "join", directory, "exec", *perf, "--", MEMORY_WALK, *arguments]
        with Load(*steps) as load:
            for word in ("ready", "done"):
                assert load.read_line() == word
                scrapes.append(exporter.scrape())
                load.resume()
            assert load.process.wait(60) == 0
        scrapes.append(exporter.scrape())
    counts = [scrape.sum(f"hwperf_{scope}_{event}_total", **labels) for scrape in scrapes]
    inner, outer = counts[2] - counts[1], counts[3] - counts[0]
    expected = sum_perf_counts(output.read_text())
    pmu.add_section(
        f"{event} by {scope} against perf stat",
        [f"perf {expected}; exporter {inner:.0f} inside that interval, {outer:.0f} around it"],
    )
    assert 0 < inner <= expected * (1 + tolerance)
    assert outer >= expected * (1 - tolerance)
    assert_sums_match(scrapes[-1])


def test_a_stream_has_more_misses_than_its_pointer_chasing_neighbour(pmu, cgroups):
    pmu.require_event("llc_misses")
    cpus = {"stream": min(os.sched_getaffinity(0)), "chase": LAST_CPU}
    loads, line_counts = [], {}
    with DefaultExporter(*pmu.get_default_flags()) as exporter, contextlib.ExitStack() as stack:
        # A stream is about eight times as fast, so the two run for a similar time.
        for pattern, relative_length in (("stream", 8), ("chase", 1)):
            arguments, line_counts[pattern] = pmu.get_walk_arguments(pattern, relative_length)
            steps = ["cpu", cpus[pattern], "join", cgroups.make_child(pattern), "exec", MEMORY_WALK]
            loads.append(stack.enter_context(Load(*steps, *arguments)))
        assert [load.read_line() for load in loads] == ["ready"] * 2
        before = exporter.scrape()
        for load in loads:
            load.resume()
        assert [load.read_line() for load in loads] == ["done"] * 2
        after = exporter.scrape()

    def get_increase(family, **labels):
        return after.sum(family, **labels) - before.sum(family, **labels)

    misses = {
        pattern: get_increase("hwperf_workload_llc_misses_total", cgroup=cgroups.get_label(pattern))
        for pattern in cpus
    }
    misses_per_line = {pattern: misses[pattern] / line_counts[pattern] for pattern in cpus}
    running, enabled = (
        get_increase(f"hwperf_event_{time}_seconds_total", event="llc_misses")
        for time in ("running", "enabled")
    )
    pmu.add_section(
        "A stream beside a pointer chase",
        [
            *(f"{name}: {ratio:.3f} llc_misses a line" for name, ratio in misses_per_line.items()),
            f"llc_misses was on the PMU for {running / enabled:.1%} of the time",
        ],
    )
    assert 0.5 <= misses_per_line["stream"] <= 1.6
    # A page walk can miss too.
    assert 0.6 <= misses_per_line["chase"] <= 4
    assert misses["stream"] > misses["chase"]
    assert_sums_match(after)


def test_the_cost_of_a_switch_is_exported(pmu, cgroups):
    """Reports the times, and asserts nothing about them: they depend on the machine."""
    run_count, seconds = (1, 0.1) if pmu.is_simulated else (5, 0.4)
    sides = [(cgroups.make_child(name), 0, 0) for name in ("first", "second")]

    def measure_switch_ns():
        runs = [run_ping_pong(seconds, *sides)[0] for _ in range(run_count)]
        return statistics.median(run["seconds"] * 1e9 / (2 * run["iterations"]) for run in runs)

    baseline_ns = measure_switch_ns()
    pmu.add_section("The cost of a switch", [f"without the exporter: {baseline_ns:.0f} ns"])
    for title, flags in (("default budget", []), ("no budget", ["--workload.cost-budget=off"])):
        with DefaultExporter(*pmu.get_default_flags(), *flags) as exporter:
            added_ns = measure_switch_ns() - baseline_ns
            scrape = exporter.scrape()
        cost, switch_count, measured, estimated = (
            scrape.sum(f"hwperf_{family}_total")
            for family in (
                "attribution_cost_seconds",
                "cpu_context_switches",
                "attribution_measured_seconds",
                "attribution_estimated_seconds",
            )
        )
        pmu.report_lines.append(
            f"{title}: {added_ns:+.0f} ns; the exporter reports {cost * 1e9 / switch_count:.0f} ns "
            f"and measured {measured / (measured + estimated):.1%} of the CPUs' time"
        )
        assert cost > 0 and measured > 0
        assert_sums_match(scrape)
