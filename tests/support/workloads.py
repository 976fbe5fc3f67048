"""Checks the invariant that the workloads' counts sum to the node's."""

from pytest import approx


def assert_sums_match(scrape):
    """For each event, the workloads' sum is the node's, but for floating-point rounding."""
    expired_series = scrape.series("hwperf_attribution_expired_total")
    assert expired_series
    for labels, expired in expired_series:
        workloads, node = (
            scrape.sum(f"hwperf_{scope}_{labels['event']}_total") for scope in ("workload", "cpu")
        )
        assert workloads + expired == approx(node, rel=1e-9, abs=1e-6), labels


def scrape_and_check_sums(exporter):
    scrape = exporter.scrape()
    assert_sums_match(scrape)
    return scrape
