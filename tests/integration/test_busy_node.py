"""Attribution with default flags, on a CPU that is far over the budget.

tests/bench/accuracy.py runs these loads and others for longer, and prints the errors.
"""

import shutil
import statistics

import pytest
from pytest import approx

from support import load_shapes
from support.exporter import LOADS, DefaultExporter
from support.loads import LAST_CPU
from support.scenario import EXACT_EVENTS, Scenario


@pytest.fixture
def scenario(cgroups):
    with Scenario(cgroups) as made:
        yield made


def measure(scenario, seconds, *flags):
    with DefaultExporter(*flags) as exporter:
        scenario.measure(exporter, seconds)


def assert_over_budget(scenario):
    estimated = "hwperf_attribution_estimated_seconds_total"
    assert scenario.get_increase(estimated) > 0.5


def assert_errors_within(scenario, tolerance, event, prefix=""):
    errors = scenario.get_errors(event, prefix)
    assert errors
    assert {name: error for name, error in errors.items() if error > tolerance} == {}


# The sanitizers run this one, for the estimator. The others add only cases for the BPF program.
def test_light_bursty_and_short_lived_workloads_beside_a_storm(scenario):
    load_shapes.add_rare_event(scenario)
    for index in range(10):
        scenario.add_load(f"small-{index}", "period 1 loop 2e5 faults 200")
    scenario.during = scenario.run_short_jobs
    measure(scenario, 6)
    assert_over_budget(scenario)
    for prefix, tolerance in (("bursty", 0.02), ("steady", 0.02), ("small", 0.01), ("job", 0.03)):
        assert_errors_within(scenario, tolerance, "page_faults", prefix)
    # The counts next to a missed switch are divided by estimate.
    missed_count = scenario.get_increase("hwperf_attribution_missed_switches_total")
    assert scenario.get_false_count("page_faults") <= missed_count


@pytest.mark.parametrize("flags", [[], [f"--cpus={LAST_CPU}"]], ids=["default", "cpus"])
@pytest.mark.release_only
def test_fast_switching_services_that_all_cause_the_event(scenario, flags):
    load_shapes.add_storm(scenario)
    load_shapes.add_services(scenario)
    measure(scenario, 5, *flags)
    assert_over_budget(scenario)
    assert_errors_within(scenario, 0.05, "page_faults")
    for event in EXACT_EVENTS:
        assert_errors_within(scenario, 0.005, event)
    seconds = scenario.expected["service-a"]["clock_seconds"]
    assert seconds / 4 < scenario.get_actual("service-a", "estimated_seconds") < seconds


@pytest.mark.release_only
def test_the_cost_includes_the_switches_that_are_not_sampled(scenario):
    load_shapes.add_storm(scenario)
    measure(scenario, 2, "--workload.cost-budget=0.01%")
    cost, switch_count = (
        scenario.get_increase(f"hwperf_{family}_total")
        for family in ("attribution_cost_seconds", "cpu_context_switches")
    )
    assert cost / switch_count > 20e-9


@pytest.mark.release_only
def test_a_process_rule_gets_its_counts_beside_a_storm(scenario, tmp_path):
    load_shapes.add_storm(scenario)
    program = shutil.copy(LOADS / "attribution/traffic", tmp_path / "named-traffic")
    scenario.add_load("both", "poisson 2e-4 faults 1")
    scenario.add_load("both", "poisson 2e-4 faults 3", program=program)
    scenario.add_load("alone", "poisson 2e-4 faults 2", program=program)
    measure(scenario, 4, "--process=named=^named-traffic$")
    assert_over_budget(scenario)
    actual = scenario.get_increase("hwperf_process_page_faults_total", name="named")
    both, alone = (scenario.expected[name]["page_faults"] for name in ("both", "alone"))
    assert actual == approx(both * 3 / 4 + alone, rel=0.05)
    assert_errors_within(scenario, 0.05, "page_faults")


@pytest.mark.release_only
def test_a_cpu_hog_is_the_first_cause_of_its_neighbours_wait(scenario):
    scenario.add_load("hog", "loop 1e6")
    for index in range(4):
        scenario.add_load(f"victim-{index}", "poisson 0.02 loop 4e6")
    measure(scenario, 3)
    assert_errors_within(scenario, 0.01, "runqueue_wait_seconds")
    caused = {
        name: scenario.get_actual(name, "runqueue_wait_caused_seconds")
        for name in scenario.expected
    }
    assert max(caused, key=caused.get) == "hog"
    assert caused["hog"] <= scenario.get_actual("hog", "clock_seconds")


@pytest.mark.release_only
def test_wait_includes_the_part_before_a_migration(scenario):
    for index in range(4):
        scenario.add_load(f"hog-{index}", "loop 1e6")
    scenario.during = scenario.migrate_loads
    measure(scenario, 2)
    assert_errors_within(scenario, 0.05, "runqueue_wait_seconds")


@pytest.mark.release_only
def test_more_cgroups_than_cache_entries_keep_exact_times(scenario):
    load_shapes.add_many_cgroups(scenario)
    measure(scenario, 2)
    assert_errors_within(scenario, 0, "context_switches")
    assert statistics.median(scenario.get_errors("clock_seconds").values()) < 1e-4
