"""The dashboards' queries over the known history of support/deployment/synthetic_fleet.py."""

import pytest

from cluster.guide_fleet_tests import TestGuidesOnTheFleet  # noqa: F401
from support.deployment import synthetic_fleet as fleet
from support.deployment.backfill import start_prometheus_with_history
from support.deployment.dashboards import DASHBOARDS, DashboardView, get_panels
from support.deployment.synthetic_fleet import END_TIMESTAMP, GPU_A, GPU_B, METAL, STOPPED, VM
from support.exporter import ROOT

REASON_TABLE = "Why is a panel empty?"
ROLLOUT_TABLE = "Rollouts: the new ReplicaSet relative to the previous one"


@pytest.fixture(scope="module")
def fleet_prometheus(tmp_path_factory):
    with start_prometheus_with_history(
        tmp_path_factory.mktemp("history"),
        fleet.generate_history(),
        fleet.SCRAPE_INTERVAL,
        [ROOT / "deploy/rules/owners.yml"],
    ) as prometheus:
        yield prometheus


@pytest.fixture(scope="module")
def open_dashboard(fleet_prometheus):
    """A function that returns a DashboardView."""
    return lambda name, **options: DashboardView(
        name, fleet_prometheus, rate_interval=4 * fleet.SCRAPE_INTERVAL, **options
    )


@pytest.mark.parametrize(
    "title, expected",
    [
        (
            "Cache contention in the time range",
            (METAL, fleet.CACHE_CULPRIT, fleet.CACHE_VICTIMS[0]),
        ),
        ("CPU contention in the time range", (VM, fleet.CPU_CULPRIT, fleet.CPU_VICTIM)),
    ],
)
def test_fleet_names_only_the_culprit_and_victim_of_a_finished_episode(
    open_dashboard, title, expected
):
    first, *others = open_dashboard("fleet").query_table(title, END_TIMESTAMP)
    assert (first["Node"], first["Likely culprit"], first["Most affected"]) == expected
    assert others and not any({"Likely culprit", "Most affected"} & row.keys() for row in others)

    rows_after_episode = open_dashboard("fleet", time_range=600).query_table(title, END_TIMESTAMP)
    assert rows_after_episode and not any("Likely culprit" in row for row in rows_after_episode)


def test_fleet_ranks_llc_misses_over_the_time_range(open_dashboard):
    rows = open_dashboard("fleet").query_table("Workloads with the most LLC misses", END_TIMESTAMP)
    assert [row["Workload"] for row in rows[:2]] == [fleet.CACHE_CULPRIT, "ml/trainer-0/pytorch"]


def test_workloads_ranks_cache_culprits_and_victims(open_dashboard):
    view = open_dashboard("workloads", instance=METAL)
    culprits = view.query_legend("Cache culprits: LLC misses", END_TIMESTAMP)
    assert list(culprits)[0] == fleet.CACHE_CULPRIT
    victims = view.query_legend("Cache victims: IPC relative to baseline", END_TIMESTAMP)
    assert list(victims)[:3] == fleet.CACHE_VICTIMS
    assert list(victims.values())[:3] == pytest.approx([1 / 1.8, 0.7, 0.85], abs=0.03)

    rows = {row["Workload"]: row for row in view.query_table("Workloads", END_TIMESTAMP)}
    assert rows["shop/redis-0/redis"]["IPC drop"] == pytest.approx(0.3, abs=0.03)
    assert rows["shop/redis-0/redis"]["Estimated"] == pytest.approx(0.9)


def test_hog_that_waits_for_its_own_threads_is_not_a_victim(open_dashboard):
    view = open_dashboard("workloads", instance=VM)
    culprits = view.query_legend("CPU culprits: other tasks kept waiting", END_TIMESTAMP)
    assert list(culprits)[0] == fleet.CPU_CULPRIT
    victims = view.query_legend("CPU victims: time waiting", END_TIMESTAMP)
    assert list(victims)[0] == fleet.CPU_VICTIM and victims[fleet.CPU_CULPRIT] < 0.02


def test_selecting_a_pod_selects_its_node(open_dashboard):
    pod = fleet.CPU_VICTIM.split("/")[1]
    assert open_dashboard("workloads").values["instance"] != VM
    assert open_dashboard("workloads", pod=pod).values["instance"] == VM


def test_nearly_idle_workload_is_ranked_only_if_there_is_no_other(open_dashboard):
    title = "CPU victims: time waiting"
    legend = open_dashboard("workloads", instance=METAL).query_legend(title, END_TIMESTAMP)
    assert legend and "/init.scope" not in legend
    view = open_dashboard("workloads", pod="backup-29471100-p3q7r")
    assert list(view.query_legend(title, END_TIMESTAMP)) == ["batch/backup-29471100-p3q7r/tar"]


def test_containers_and_batch_jobs_have_names(open_dashboard):
    rows = open_dashboard("workloads", instance=GPU_B).query_table("Workloads", END_TIMESTAMP)
    linked_pods = {row["Workload"]: row["Pod"] for row in rows}
    assert linked_pods["registry"] == linked_pods["/slurm/uid_1000/job_7"] == "All"
    assert linked_pods["ml/trainer-1/pytorch"] == "trainer-1"


@pytest.mark.parametrize(
    "node, legend_prefix", [(METAL, "CPU "), (GPU_A, "socket "), (GPU_B, "all CPUs")]
)
def test_node_works_with_each_pmu_group_by(open_dashboard, node, legend_prefix):
    view = open_dashboard("node", instance=node)
    misses = view.query_graph("LLC misses by CPU", END_TIMESTAMP)
    assert all(name.startswith(legend_prefix) for name in misses.keys() - {"the rest"})
    workloads = open_dashboard("workloads", instance=node)
    expected_misses = workloads.query_graph("Cache culprits: LLC misses", END_TIMESTAMP)
    assert sum(misses.values()) == pytest.approx(sum(expected_misses.values()))
    cpus = view.query_graph("CPUs used", END_TIMESTAMP)
    expected_cycles = fleet.CPU_HERTZ * cpus["used"] / cpus["present"]
    cycles = view.query_graph("Cycles per CPU", END_TIMESTAMP)
    assert cycles["highest"] == pytest.approx(expected_cycles)


def test_stopped_exporter_is_reported(open_dashboard):
    view = open_dashboard("fleet")
    assert view.query_stat("Nodes", END_TIMESTAMP) == 4
    assert view.query_stat("Exporters down", END_TIMESTAMP) == 1
    rows = view.query_table(REASON_TABLE, END_TIMESTAMP)
    assert {row["Reason"]: row["Nodes"] for row in rows} == {"ok": 3, "not_scraped": 1, "no_pmu": 1}


@pytest.mark.parametrize("time_range", [3600, 300], ids=["stops in the range", "stops before it"])
def test_stopped_exporter_does_not_claim_to_count(open_dashboard, time_range):
    view = open_dashboard("quality", time_range=time_range, instance=STOPPED)
    assert view.query_stat("Exporters down", END_TIMESTAMP) == 1
    rows = view.query_table(REASON_TABLE, END_TIMESTAMP)
    assert rows == [{"Event": "all", "Reason": "not_scraped", "Nodes": 1}]


def test_devices_of_different_nodes_are_not_added(open_dashboard):
    for node in GPU_A, GPU_B:
        view = open_dashboard("accelerators", node=node, device="0")
        lines = view.query_graph("Device $device by process", END_TIMESTAMP)
        assert lines.pop("device") == sum(lines.values()) == pytest.approx(0.9)
    # Three devices are read for 60 minutes and one for 50.
    expected_utilization = 2 * 0.9 * 60 / (3 * 60 + 50)
    utilization = open_dashboard("fleet").query_stat("Devices busy", END_TIMESTAMP)
    assert utilization == pytest.approx(expected_utilization, abs=0.005)


def test_dead_device_is_first(open_dashboard):
    assert open_dashboard("fleet").query_stat("Devices down", END_TIMESTAMP) == 1
    rows = open_dashboard("accelerators").query_table("Devices, faults first", END_TIMESTAMP)
    assert len(rows) == 4 and (rows[0]["Node"], rows[0]["Device"]) == (GPU_B, "1")


def test_rollout_and_rollback_are_compared_with_the_previous_replica_set(open_dashboard):
    view = open_dashboard("deployments")
    rollout, rollback = view.query_table(ROLLOUT_TABLE, END_TIMESTAMP)
    assert rollout["ReplicaSet"] == "catalog-6f7d4b9c88"
    factors = [rollout[column] for column in ("CPUs per pod", "IPC", "MPKI")]
    assert factors == pytest.approx([2, 0.75, 1.5], rel=0.03)
    assert rollback["ReplicaSet"] == "search-7b6c5d4f98"
    assert rollback["CPUs per pod"] == pytest.approx(0.5, rel=0.03)

    # At minute 32 both ReplicaSets have pods.
    in_progress, _ = view.query_table(ROLLOUT_TABLE, END_TIMESTAMP - 28 * 60)
    assert in_progress["ReplicaSet"] == "catalog-6f7d4b9c88"


def test_deployments_graphs_show_rollouts_or_else_the_busiest(open_dashboard):
    legend = open_dashboard("deployments").query_legend("CPUs per pod", END_TIMESTAMP)
    assert [name.rpartition("-")[0] for name in legend if "catalog" not in name] == [
        "shop/search"
    ] * 2
    view = open_dashboard("deployments", time_range=600)
    assert view.query_table(ROLLOUT_TABLE, END_TIMESTAMP) == []
    assert list(view.query_legend("CPUs per pod", END_TIMESTAMP))[0] == "ml/trainer"
    assert view.query_table("Owners", END_TIMESTAMP)[0]["CPUs"] == pytest.approx(16, rel=0.03)


@pytest.mark.parametrize("name", DASHBOARDS)
def test_no_fraction_exceeds_one(open_dashboard, name):
    view = open_dashboard(name)
    for panel in get_panels(view.dashboard):
        is_fraction = panel["fieldConfig"]["defaults"]["unit"] == "percentunit"
        for target in panel["targets"]:
            for labels, values in view.query_series(target, END_TIMESTAMP - 3600, END_TIMESTAMP):
                if is_fraction and "relative" not in panel["title"]:
                    assert 0 <= min(values) and max(values) <= 1 + 1e-9, (panel["title"], labels)
