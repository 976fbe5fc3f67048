"""New counter series start at 0 for each Prometheus, so increase() includes their first counts."""

import concurrent.futures
import contextlib
import gzip

import pytest

from support.accelerators import FakeAccelerators
from support.cgroups import try_remove_directory
from support.exporter import Exporter, Scrape, wait_until
from support.loads import run_load
from support.measure import PROMETHEUS_HEADERS, ScrapeClient
from support.prometheus import Prometheus, make_static_job

WORKLOAD_FAULTS = "hwperf_workload_page_faults_total"
CPU_FAULTS = "hwperf_cpu_page_faults_total"


def scrape_with(client, query=""):
    return Scrape(gzip.decompress(client.get("/metrics" + query)).decode())


def run_job(cgroups, name, fault_count=2000, seconds=0):
    """Creates a cgroup, causes `fault_count` page faults in it over `seconds`, and removes it."""
    directory = cgroups.make_child(name)
    half = fault_count // 2
    run_load("join", directory, "faults", half, "sleep", seconds, "faults", half)
    wait_until(lambda: try_remove_directory(directory), f"{directory} to be empty")


def get_job_faults(scrape, cgroups, name="job"):
    return scrape.value(WORKLOAD_FAULTS, cgroup=cgroups.get_label(name))


@pytest.mark.parametrize(
    "headers, query",
    [
        ({"X-Prometheus-Scrape-Timeout-Seconds": "20"}, ""),
        ({"User-Agent": "Prometheus/3.0.0"}, ""),
        ({"X-Forwarded-For": "192.0.2.1"}, ""),
        ({}, "?collect[]=workload"),
    ],
    ids=["timeout", "user agent", "forwarded address", "query"],
)
def test_each_client_receives_one_zero(cgroups, headers, query):
    with Exporter() as exporter:
        first = ScrapeClient(exporter.port)
        second = ScrapeClient(exporter.port, {**PROMETHEUS_HEADERS, **headers})
        scrape_with(first), scrape_with(second, query)
        run_job(cgroups, "job")
        expected = get_job_faults(exporter.scrape(), cgroups)
        assert expected > 0
        for client, client_query in ((first, ""), (second, query)):
            values = [get_job_faults(scrape_with(client, client_query), cgroups) for _ in range(2)]
            assert values == [0, expected]


def test_replicas_with_identical_requests_each_receive_a_zero(cgroups):
    with Exporter() as exporter:
        fast, slow = ScrapeClient(exporter.port), ScrapeClient(exporter.port)
        scrape_with(fast), scrape_with(slow)
        run_job(cgroups, "job")
        clients = (fast, fast, fast, slow, slow, fast)
        values = [get_job_faults(scrape_with(client), cgroups) for client in clients]
    assert [value > 0 for value in values] == [False] * 4 + [True] * 2


def test_a_pending_zero_survives_a_reload_and_a_head_request(cgroups):
    with Exporter() as exporter:
        client = ScrapeClient(exporter.port, keep_alive=False)
        before = scrape_with(client)
        run_job(cgroups, "job")
        exporter.request("/metrics", "HEAD", PROMETHEUS_HEADERS)
        exporter.reload()
        after = scrape_with(client)
        after.assert_not_below(before)
        assert get_job_faults(after, cgroups) == 0
        assert get_job_faults(scrape_with(client), cgroups) > 0


def test_a_workload_that_returns_after_expiry_starts_at_zero_again(cgroups):
    with Exporter("--workload.retention=100ms") as exporter:
        client = ScrapeClient(exporter.port)
        scrape_with(client)
        for fault_count in (2000, 8000):
            directory = cgroups.make_child("job")
            run_load("join", directory, "faults", fault_count)
            assert get_job_faults(scrape_with(client), cgroups) == 0
            assert get_job_faults(scrape_with(client), cgroups) > 0
            wait_until(lambda: try_remove_directory(directory), f"{directory} to be empty")
            wait_until(
                lambda: not exporter.scrape().series(
                    WORKLOAD_FAULTS, cgroup=cgroups.get_label("job")
                ),
                "the series to expire",
            )


def test_every_scope_starts_at_zero(root, tmp_path):
    """The other collectors and the accelerator's load start after the client's first scrape."""
    config = tmp_path / "config.yml"
    config.write_text("collector.disable-defaults: true\ncollector.accelerator: true\n")
    scopes = ("cpu", "workload", "process", "library", "accelerator_process")
    with FakeAccelerators() as fakes, fakes.run_exporter(f"--config.file={config}") as exporter:
        client = ScrapeClient(exporter.port)
        known = {
            (family, frozenset(labels.items()))
            for family, rows in scrape_with(client).families.items()
            for labels, _ in rows
        }

        def get_counting_scopes():
            counting_scopes = set()
            for family, rows in scrape_with(client).families.items():
                if not (family.startswith("hwperf_") and family.endswith("_total")):
                    continue
                for labels, value in rows:
                    key = (family, frozenset(labels.items()))
                    assert key in known or value == 0 or "_ecc_" in family, key
                    known.add(key)
                    counting_scopes |= {s for s in scopes if f"hwperf_{s}_" in family and value > 0}
            return counting_scopes

        config.write_text("process: [tests=python]\nsample: [cpu-clock]\n")
        fakes.start_steady_load()
        exporter.reload()
        wait_until(lambda: get_counting_scopes() == set(scopes), "a count in each scope")


def wait_for_complete_scrape(prometheus):
    """Returns the timestamp of the latest scrape, once it has workload and CPU series."""
    expression = f'timestamp({WORKLOAD_FAULTS}{{cgroup="other"}}) and on () {CPU_FAULTS}'
    return prometheus.wait_for(expression)[0][1]


def query_increase(prometheus, selector, start, end):
    """With a sample at `start` and at `end`, increase() does not extrapolate."""
    query = f"sum(increase({selector}[{round(1000 * (end - start)) + 1}ms]))"
    (row,) = prometheus.call_api("query", {"query": query, "time": end})["result"]
    return float(row["value"][1])


@pytest.mark.release_only  # It tests Prometheus's arithmetic.
def test_two_prometheus_servers_sum_short_lived_cgroups(cgroups):
    lifetimes = (0.1, 0.1, 0.2, 0.2, 0.5, 0.5, 1, 1, 2, 3, 4, 6)
    faults_per_job = 50_000
    expected = faults_per_job * len(lifetimes)
    selector = f'{WORKLOAD_FAULTS}{{cgroup=~"{cgroups.name}/.+"}}'
    flags = ("--collect.min-interval=100ms", f"--workload.include=^{cgroups.name}/")
    with contextlib.ExitStack() as stack:
        exporter = stack.enter_context(Exporter(*flags))
        servers = [
            stack.enter_context(
                Prometheus([make_static_job("node", exporter.port, scrape_interval=interval)])
            )
            for interval in ("1s", "2s")
        ]
        start_times = [wait_for_complete_scrape(server) for server in servers]

        with concurrent.futures.ThreadPoolExecutor(len(lifetimes)) as pool:
            jobs = [
                pool.submit(run_job, cgroups, f"job{index}", faults_per_job, seconds)
                for index, seconds in enumerate(lifetimes)
            ]
        for job in jobs:
            job.result()

        for server, start in zip(servers, start_times):
            server.wait_for(f"count({selector} > {0.9 * faults_per_job}) == {len(lifetimes)}")
            end = wait_for_complete_scrape(server)
            job_sum, workload_sum, node_sum = (
                query_increase(server, series, start, end)
                for series in (selector, WORKLOAD_FAULTS, CPU_FAULTS)
            )
            print(f"expected {expected}, jobs {job_sum}, workloads {workload_sum}, node {node_sum}")
            assert job_sum == pytest.approx(expected, rel=0.05)
            assert workload_sum == pytest.approx(node_sum, abs=0.05 * expected)
