"""SIGHUP."""

import concurrent.futures
import threading

import pytest
from pytest import approx

from support.exporter import DefaultExporter, wait_until
from support.loads import Load, run_load
from support.measure import count_descriptors
from support.workloads import scrape_and_check_sums

FAULTS = "hwperf_workload_page_faults_total"
SUCCESS = "hwperf_config_last_reload_successful"


@pytest.fixture
def config(tmp_path):
    file = tmp_path / "config.yml"
    file.write_text("event: [page-faults, migrations]\n")
    return file


@pytest.fixture
def exporter(root, config):
    with DefaultExporter(f"--config.file={config}") as running:
        yield running


def test_unchanged_events_keep_their_totals(cgroups, config, exporter):
    run_load(
        "join",
        cgroups.make_child("a"),
        "faults",
        30_000,
        "join",
        cgroups.make_child("b"),
        "faults",
        10_000,
    )
    before = exporter.scrape()
    config.write_text("event: [cs, page-faults]\n")
    exporter.reload()
    run_load("join", cgroups.make_child("a"), "faults", 20_000)
    after = scrape_and_check_sums(exporter)
    after.assert_not_below(before, may_expire="migrations")
    assert after.value(SUCCESS) == 1
    assert after.value(FAULTS, cgroup=cgroups.get_label("a")) == approx(50_000, rel=0.01)
    assert after.value(FAULTS, cgroup=cgroups.get_label("b")) == approx(10_000, rel=0.01)
    assert "hwperf_cpu_context_switches_total" in after.families
    assert "hwperf_cpu_migrations_total" not in after.families


@pytest.mark.parametrize(
    "text, message",
    [
        ("evnet: cs", "config.yml:1: unknown key 'evnet'"),
        ("event: nonesuch", "nonesuch"),
        ("event: [", "config.yml:"),
        ("web: {telemetry_path: /m}", "takes a restart"),
    ],
)
def test_a_bad_file_leaves_the_old_one_running(cgroups, config, exporter, text, message):
    # hwperf_attribution_switch_cost_seconds is absent until a CPU has changed cgroups.
    run_load("join", cgroups.make_child("a"))
    before = exporter.scrape()
    good = config.read_text()
    config.write_text(text)
    exporter.reload()
    after = exporter.scrape()
    after.assert_not_below(before)
    assert after.families.keys() == before.families.keys()
    assert after.value(SUCCESS) == 0 and message in exporter.log
    config.write_text(good)
    exporter.reload()
    assert exporter.scrape().value(SUCCESS) == 1


def test_reloads_during_scrapes_lose_nothing_and_leak_nothing(cgroups, exporter):
    done = threading.Event()

    def scrape_until_done():
        earlier = exporter.scrape()
        while not done.is_set():
            later = exporter.scrape()
            later.assert_not_below(earlier)
            assert later.sum("hwperf_scrape_collector_success") == 4
            earlier = later

    exporter.scrape()
    at_start = count_descriptors(exporter.pid)
    steps = ["print", "up", "wait", "faults", 5000] * 8 + ["print", "done", "wait"]
    with concurrent.futures.ThreadPoolExecutor() as pool:
        scrapers = [pool.submit(scrape_until_done) for _ in range(3)]
        with Load("join", cgroups.make_child("a"), *steps) as working:
            try:
                while working.read_line() == "up":
                    working.resume()
                    exporter.reload()
            finally:
                done.set()
            faults = exporter.scrape().value(FAULTS, cgroup=cgroups.get_label("a"))
    for scraper in scrapers:
        scraper.result()
    assert faults == approx(40_000, rel=0.02)
    wait_until(lambda: count_descriptors(exporter.pid) <= at_start, "the old counters to close")
