"""The guides' queries over the synthetic fleet. test_history.py runs these on its Prometheus."""

from pytest import approx

from support.deployment import synthetic_fleet as fleet
from support.guides import follows_guide

HARDWARE_EVENTS = ("cycles", "instructions", "llc_misses")
OLD_CATALOG, NEW_CATALOG = "catalog-5c8b7f9d64", "catalog-6f7d4b9c88"


def get_timestamp(minute):
    return fleet.END_TIMESTAMP - 3600 + 60 * minute


def get_pod_name(workload):
    return workload.split("/")[1]


def select_workload(guide, workload):
    guide.placeholders = dict(zip(("NAMESPACE", "POD"), workload.split("/")))


IN_EPISODE, AFTER_EPISODE = get_timestamp(35), get_timestamp(60)


class TestGuidesOnTheFleet:
    @follows_guide("noisy-neighbour", 1, 2, 3)
    def test_cpu_culprit_is_named_without_a_pmu(self, guide, fleet_prometheus):
        select_workload(guide, fleet.CPU_VICTIM)
        wait_ratios = guide.run_query(1, fleet_prometheus, IN_EPISODE, "instance")
        assert wait_ratios == {fleet.VM: approx(2.5 / (2.5 + 1.5))}
        assert guide.run_query(1, fleet_prometheus, AFTER_EPISODE, "instance")[fleet.VM] < 0.01

        guide.placeholders["NODE"] = fleet.VM
        culprit, *_ = guide.run_query(2, fleet_prometheus, IN_EPISODE, "pod").items()
        assert culprit == (get_pod_name(fleet.CPU_CULPRIT), approx(3, rel=0.03))

        (rows,) = guide.run_queries(3, fleet_prometheus, IN_EPISODE)
        assert [(labels["reason"], value) for labels, value in rows] == [("no_pmu", 0)] * 3

    @follows_guide("noisy-neighbour", 1, 3, 4, 5)
    def test_cache_culprit_is_named_with_a_pmu(self, guide, fleet_prometheus):
        select_workload(guide, fleet.CACHE_VICTIMS[0])
        ((node, wait_ratio),) = guide.run_query(1, fleet_prometheus, IN_EPISODE, "instance").items()
        assert node == fleet.METAL and wait_ratio < 0.01

        guide.placeholders["NODE"] = node
        availability = guide.run_query(3, fleet_prometheus, IN_EPISODE, "event")
        assert availability == dict.fromkeys(HARDWARE_EVENTS, 1)
        relative_ipc = guide.run_query(4, fleet_prometheus, IN_EPISODE, "container")
        assert relative_ipc == {"app": approx(1 / 1.8, rel=0.03)}

        (pod, fraction), *others = guide.run_query(5, fleet_prometheus, IN_EPISODE, "pod").items()
        assert pod == get_pod_name(fleet.CACHE_CULPRIT)
        assert 0.5 < fraction < 1 - sum(value for _, value in others)
        # The busiest unaffected pod of the same node has neither the symptom nor the blame.
        select_workload(guide, "media/transcoder-84c6d9f7b8-m7qzt")
        relative_ipc = guide.run_query(4, fleet_prometheus, IN_EPISODE, "container")
        assert relative_ipc == {"ffmpeg": approx(1, rel=0.03)}

    @follows_guide("rollout", 1, 2, 3, 4, 5)
    def test_regression_of_a_rollout_is_measured(self, guide, fleet_prometheus):
        guide.placeholders = {"NAMESPACE": "shop", "DEPLOYMENT": "catalog"}

        def run_step(step, minute=60, label="controller"):
            return guide.run_query(step, fleet_prometheus, get_timestamp(minute), label)

        assert run_step(1, minute=25) == {OLD_CATALOG: 2}
        assert run_step(1) == {NEW_CATALOG: 2}
        assert run_step(2) == approx({OLD_CATALOG: 1, NEW_CATALOG: 2}, rel=0.03)
        assert run_step(3) == approx({OLD_CATALOG: 1.6, NEW_CATALOG: 1.2}, rel=0.03)
        assert run_step(4) == approx({OLD_CATALOG: 2, NEW_CATALOG: 3}, rel=0.03)
        expected_ipc = {fleet.GPU_A: 1.2, fleet.GPU_B: 1.2}
        assert run_step(5, label="instance") == approx(expected_ipc, rel=0.03)

    @follows_guide("rollout", 1, 2)
    def test_rollback_is_compared_without_a_pmu(self, guide, fleet_prometheus):
        guide.placeholders = {"NAMESPACE": "shop", "DEPLOYMENT": "search"}
        restored, reverted = "search-7b6c5d4f98", "search-8c9f7b5d66"
        pod_counts = guide.run_query(1, fleet_prometheus, fleet.END_TIMESTAMP, "controller")
        assert pod_counts == {restored: 1}
        cpus = guide.run_query(2, fleet_prometheus, fleet.END_TIMESTAMP, "controller")
        assert cpus == approx({restored: 0.5, reverted: 1}, rel=0.03)
