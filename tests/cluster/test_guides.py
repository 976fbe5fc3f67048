"""The guides on one machine and over known history, and the check that each block has a test.

guide_fleet_tests.py and guide_cluster_tests.py have the other steps.
"""

import contextlib
import importlib
import os
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from pytest import approx

from support.accelerators import FakeAccelerators
from support.cgroups import Cgroups, try_remove_directory
from support.deployment.backfill import start_prometheus_with_history
from support.deployment.chart import get_config_text
from support.deployment.dashboards import retry_until_pass
from support.deployment.tools import needs_cluster_tools, render_chart
from support.exporter import DefaultExporter, wait_until
from support.guides import (
    GUIDE_DIRECTORY,
    follows_guide,
    get_last_scrape_time,
    parse_blocks,
    parse_report,
    read_blocks,
    tested_blocks,
)
from support.kubelet import FakeKubelet, encode_pod
from support.loads import LAST_CPU, Load, run_load
from support.profiling import FUNCTIONS, TWO_LIBRARIES
from support.prometheus import Prometheus, make_static_job
from support.requirements import require
from support.rules import RULE_FILES, load_rules

CLOCK = "hwperf_workload_clock_seconds_total"
END_TIMESTAMP, SCRAPE_INTERVAL = 1_735_695_000, 15


def test_every_code_block_has_a_test():
    for path in Path(__file__).parent.glob("test_*.py"):
        importlib.import_module(f"cluster.{path.stem}")
    blocks = [block for path in GUIDE_DIRECTORY.glob("*.md") for block in read_blocks(path.stem)]
    assert blocks
    assert [block for block in blocks if block not in tested_blocks] == []


def test_each_form_of_code_block_is_found():
    markdown = "# T\n\n```\na\n```\n## 2. S\n- x\n  ~~~sh\n# b\n  ~~~\n## H\n\n    c\n"
    blocks = [(b.section, b.language, b.text.strip()) for b in parse_blocks("page", markdown)]
    assert blocks == [("T", "", "a"), (2, "sh", "# b"), ("H", "", "c")]


def test_block_that_a_test_omits_fails_it(monkeypatch, tmp_path):
    (tmp_path / "page.md").write_text("## 1. Step\n```sh\ntrue\n```\n```promql\nomitted\n```\n")
    monkeypatch.setattr("support.guides.GUIDE_DIRECTORY", tmp_path)

    @follows_guide("page", 1)
    def run_commands_only(guide):
        guide.run_commands(1)

    (guide,) = run_commands_only.pytestmark[0].args[1]
    with pytest.raises(AssertionError, match="did not run .*omitted"):
        run_commands_only(guide)


def generate_history():
    """Two hours of the series whose windows are too long for a live Prometheus."""
    history = {}

    def add_series(series, get_value, start_minute=0, end_minute=120):
        seconds = range(60 * start_minute, 60 * end_minute + 1, SCRAPE_INTERVAL)
        history[series] = {END_TIMESTAMP - 7200 + s: get_value(s - seconds[0]) for s in seconds}

    # Each run takes 3 CPU seconds between two scrapes. Its pod is deleted after 5 minutes, and its
    # series expires after the default retention.
    for minute in range(0, 120, 20):
        pod = f'namespace="batch",pod="backup-{minute}"'
        add_series(f"{CLOCK}{{{pod}}}", lambda second: 3 * (second > 0), minute, minute + 10)
        owner = f'pod:hwperf_owner:info{{{pod},owner_kind="CronJob",owner_name="backup"}}'
        add_series(owner, lambda _: 1, minute, minute + 5)

    # Two devices at 90 W each are idle for 90 minutes.
    wasted = 'namespace:hwperf_accelerator_wasted_{}:rate5m{{namespace="ml"}}'
    add_series(wasted.format("devices"), lambda _: 2, 11, 100)
    add_series(wasted.format("watts"), lambda _: 180, 11, 100)

    for node, cpu_count, scale in ("small", 2, 1), ("large", 16, 4):
        target = f'job="hwperf-exporter",instance="{node}"'
        add_series(f"process_cpu_seconds_total{{{target}}}", lambda second: scale * second / 1000)
        add_series(f"process_resident_memory_bytes{{{target}}}", lambda _: scale * (5 << 20))
        # After the first scrape, a pod with 7 series starts every 10 minutes.
        added = f"scrape_series_added{{{target}}}"
        add_series(added, lambda second: 7 * (second % 600 == 0) if second else 100 * scale)
        add_series(f"instance:hwperf_instructions_per_cycle:rate5m{{{target}}}", lambda _: 1)
        cost = f"hwperf_attribution_cost_seconds_total{{{target}}}"
        add_series(cost, lambda second: scale * second / 100)
        for cpu in range(cpu_count):
            add_series(f'hwperf_cpu_clock_seconds_total{{{target},cpu="{cpu}"}}', float)
    add_series('process_cpu_seconds_total{job="etcd"}', float)
    return history


@pytest.fixture(scope="module")
def history_prometheus(tmp_path_factory):
    directory = tmp_path_factory.mktemp("history")
    with start_prometheus_with_history(directory, generate_history(), SCRAPE_INTERVAL) as running:
        yield running


@follows_guide("batch-jobs", 1)
def test_deleted_runs_count_with_the_stated_extrapolation(guide, history_prometheus):
    guide.placeholders = {"NAMESPACE": "batch"}
    seconds = guide.run_query(1, history_prometheus, END_TIMESTAMP, "owner_name")
    assert seconds == {"backup": approx(6 * 3 * 1.013, rel=0.001)}


@follows_guide("idle-gpus", 4)
def test_waste_is_in_device_hours_and_kilowatt_hours(guide, history_prometheus):
    hours, energy = guide.run_queries(4, history_prometheus, END_TIMESTAMP)
    assert hours == [({"namespace": "ml"}, approx(2 * 1.5))]
    assert energy == [({"namespace": "ml"}, approx(0.18 * 1.5))]


@follows_guide("fleet-size", 2)
def test_recorded_series_and_churn_are_summed_over_nodes(guide, history_prometheus):
    counts = [value for ((_, value),) in guide.run_queries(2, history_prometheus, END_TIMESTAMP)]
    assert counts == [2, 100 + 400 + 2 * 12 * 7]


@follows_guide("fleet-size", 5)
def test_each_cost_is_that_of_the_worst_node(guide, history_prometheus):
    costs = [value for ((_, value),) in guide.run_queries(5, history_prometheus, END_TIMESTAMP)]
    assert costs == approx([0.004, 20 << 20, 0.005])


def make_slurm_step(cgroups, job_id, step):
    return cgroups.make_child(f"slurm/uid_1000/job_{job_id}/step_{step}")


@pytest.fixture(scope="module")
def node():
    """An exporter whose only flags are paths, and a Prometheus with all rules.

    Of four GPUs, ml/trainer uses 0, ml/notebook holds memory on 1, ml/stuck has never opened 2,
    and 3 is free. Slurm's job 7 uses half of GPU 0 for 3 s; it starts here, because its series
    lags by 5 s.
    """
    require("root", "cgroup_v2")
    with contextlib.ExitStack() as stack:
        cgroups = stack.enter_context(Cgroups())
        fakes = stack.enter_context(FakeAccelerators(devices=4, backends=["nvml"]))
        allocations = [
            encode_pod("ml", pod, "nvidia.com/gpu", str(device))
            for device, pod in enumerate(["trainer", "notebook", "stuck"])
        ]
        kubelet = FakeKubelet(fakes.directory / "kubelet.sock", b"".join(allocations))
        stack.enter_context(kubelet.serve())
        fakes.start_job("python", fakes.create_pod(cgroups, "ml", "trainer"), percent=30, mib=900)
        notebook_cgroup = fakes.create_pod(cgroups, "ml", "notebook")
        fakes.start_job("jupyter", notebook_cgroup, device=1, percent=0, mib=4096)
        exporter = stack.enter_context(DefaultExporter(*fakes.flags, kubelet.flag, env=fakes.env))
        job = make_static_job("hwperf-exporter", exporter.port)
        prometheus = stack.enter_context(Prometheus([job], RULE_FILES))
        prometheus.wait_for("hwperf_accelerator_busy_seconds_total")
        job_cgroup = make_slurm_step(cgroups, 7, "batch")
        fakes.start_job("solver", job_cgroup, percent=50, until=time.monotonic() + 3)
        yield SimpleNamespace(
            cgroups=cgroups, fakes=fakes, exporter=exporter, prometheus=prometheus
        )


@follows_guide("noisy-neighbour", 1, 2, "Without Prometheus")
def test_cpu_hog_is_named(guide, node, tmp_path):
    def start_load(pod, *steps):
        cgroup = node.fakes.create_pod(node.cgroups, "shop", pod)
        return Load("join", cgroup, "cpu", LAST_CPU, "repeat", *steps)

    def check_queries(timestamp):
        guide.placeholders = {"NAMESPACE": "shop", "POD": "victim"}
        wait_ratios = guide.run_query(1, node.prometheus, timestamp, "instance")
        assert len(wait_ratios) == 1 and min(wait_ratios.values()) > 0.5
        (guide.placeholders["NODE"],) = wait_ratios
        # The rows that are no pod are other processes of the test machine.
        assert list(guide.run_query(2, node.prometheus, timestamp, "pod"))[:1] == ["hog"]

    # The chart tells `top` the port in the same way.
    config_file = tmp_path / "config.yml"
    config_file.write_text(f"web.listen-address: 127.0.0.1:{node.exporter.port}")
    with (
        start_load("hog", "spin", 1),
        start_load("victim", "spin", 0.02, "sleep", 0.02) as victim,
        start_load("bystander", "spin", 0.001, "sleep", 0.1),
    ):
        os.setpriority(os.PRIO_PROCESS, victim.pid, 10)
        retry_until_pass(check_queries)
        table = guide.run_commands(
            "Without Prometheus", env={"HWPERF_CONFIG_FILE": str(config_file)}
        )
    lines = [line.split() for line in table.replace("CAUSED v", "CAUSED").splitlines()]
    headings = next(line for line in lines if "CAUSED" in line)
    rows = {line[-1]: dict(zip(headings, line)) for line in lines if line and "shop/" in line[-1]}
    assert list(rows)[0] == "shop/hog/app", table
    assert float(rows["shop/victim/app"]["WAIT"]) > float(rows["shop/victim/app"]["CPUS"]), table


@follows_guide("idle-gpus", 1, 2, 3)
def test_idle_gpus_and_their_holders_are_named(guide, node):
    def check_queries(timestamp):
        assert guide.run_query(1, node.prometheus, timestamp, "device").keys() == {"1", "2", "3"}
        assert guide.run_query(2, node.prometheus, timestamp, "pod") == {"notebook": 1, "stuck": 1}
        assert guide.run_query(3, node.prometheus, timestamp, "comm") == {"jupyter": 4 << 30}

    retry_until_pass(check_queries)


def count_series(scrape):
    return sum(map(len, scrape.families.values()))


@follows_guide("fleet-size", 1, 2, 3, 5)
def test_series_counts_agree_with_the_scrape_and_the_storage(guide, node):
    guide.placeholders = {"localhost:10977": f"127.0.0.1:{node.exporter.port}"}
    prometheus = node.prometheus

    def count_series_at(selector, timestamp):
        return len(prometheus.call_api("query", {"query": selector, "time": timestamp})["result"])

    def check_counts(timestamp):
        scrape = node.exporter.scrape()
        assert int(guide.run_commands(1)) == count_series(scrape)

        ((_, recorded_count),), ((_, added_count),) = guide.run_queries(2, prometheus, timestamp)
        records = {rule["record"] for rule in load_rules(*RULE_FILES) if "record" in rule}
        assert recorded_count == count_series_at(f'{{__name__=~"{"|".join(records)}"}}', timestamp)
        stored = prometheus.call_api("series", {"match[]": '{__name__=~"(hwperf|process)_.+"}'})
        # A series that a slow collector left out of one scrape is added twice.
        assert added_count >= len(stored) > 0

        counts = guide.run_query(3, prometheus, timestamp, "prefix")
        assert counts["cpu"] == scrape.sum("hwperf_event_available") * os.cpu_count()
        for prefix in "workload", "accelerator":
            assert counts[prefix] == scrape.text.count(f"\nhwperf_{prefix}_")

        costs = [value for ((_, value),) in guide.run_queries(5, prometheus, timestamp)]
        assert min(costs) > 0

    retry_until_pass(check_counts)


@needs_cluster_tools
@follows_guide("fleet-size", 4)
def test_chart_values_remove_the_cpu_and_sandbox_series(guide, node, tmp_path):
    (values,) = guide.get_texts(4, "yaml")
    objects = render_chart(yaml.safe_load(values))
    config_file = tmp_path / "config.yml"
    config_file.write_text(get_config_text(objects, *objects["DaemonSet"]))
    flags = [f"--config.file={config_file}", "--path.cgroupfs=/sys/fs/cgroup"]
    container = node.fakes.create_pod(node.cgroups, "shop", "cart")
    sandbox = container.parent / ("0" * 64)
    sandbox.mkdir()
    with DefaultExporter(*flags, f"--path.container-logs={node.fakes.log_directory}") as reduced:
        run_load("join", sandbox, "spin", 0.01, "join", container, "spin", 0.01)
        before, after = node.exporter.scrape(), reduced.scrape()

    def list_containers(scrape):
        return sorted(labels["container"] for labels, _ in scrape.series(CLOCK, pod="cart"))

    assert (list_containers(before), list_containers(after)) == (["POD", "app"], ["app"])
    assert [labels for labels, _ in after.series("hwperf_cpu_clock_seconds_total")] == [{}]

    def check_largest_scrape(timestamp):
        (((_, sample_count),),) = guide.run_queries(4, node.prometheus, timestamp)
        assert sample_count >= count_series(before)

    retry_until_pass(check_largest_scrape)


@follows_guide("pod-to-function", "Outside Kubernetes")
def test_hot_function_of_a_service_is_named(guide, cgroups):
    cgroup = cgroups.make_child("cart.service")
    guide.placeholders = {"/system.slice/NAME.service": cgroups.get_label(cgroup.name), "10s": "1s"}
    with Load("join", cgroup, "exec", TWO_LIBRARIES, *["spin", 0.1] * 1000):
        percentages = parse_report(guide.run_commands("Outside Kubernetes"))
    assert [percentages[function] for function in FUNCTIONS] == approx([75, 25], abs=10)


@follows_guide("batch-jobs", 4, 5)
def test_slurm_jobs_have_their_cpu_and_gpu_seconds(guide, node):
    for job_id, step, seconds in (7, 0, 0.3), (7, 1, 0.2), (8, 0, 0.1):
        cgroup = make_slurm_step(node.cgroups, job_id, step)
        run_load("join", cgroup, "spin", seconds)
        wait_until(lambda: try_remove_directory(cgroup), f"{cgroup} to be empty")

    def check_queries(_):
        timestamp = get_last_scrape_time(node.prometheus)
        cpu_seconds = guide.run_query(4, node.prometheus, timestamp, "job_id")
        assert cpu_seconds == approx({"7": 0.5, "8": 0.1}, rel=0.1)
        gpu_seconds = guide.run_query(5, node.prometheus, timestamp, "job_id")
        assert gpu_seconds == approx({"7": 0.5 * 3}, rel=0.15)

    retry_until_pass(check_queries)
