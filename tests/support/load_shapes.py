"""Loads for a Scenario. Page faults stand for the event, since each task's count is known."""


def add_storm(scenario, **options):
    """Over 100,000 context switches a second on one CPU, and no page fault."""
    for index in range(3):
        scenario.add_service(f"storm-{index}", 30_000, 25, **options)


def add_rare_event(scenario):
    add_storm(scenario)
    scenario.add_load("bursty", "period 0.01 loop 2e5 every 2 faults 5000")
    scenario.add_load("steady", "period 0.01 loop 2e5 faults 20")
    for index in range(20):
        scenario.add_load(f"bystander-{index}", "period 0.5 loop 2e5")


def add_small_workloads(scenario):
    add_storm(scenario)
    for index in range(30):
        scenario.add_load(f"small-{index}", "period 1 loop 2e5 faults 200")


def add_short_jobs(scenario):
    add_storm(scenario)
    scenario.during = scenario.run_short_jobs


def add_services(scenario, **options):
    """Each switches fast and causes the event, at its own rate."""
    scenario.add_service("service-a", 8000, 4, "loop 2e4 faults 1", **options)
    scenario.add_service("service-b", 4000, 2, "loop 1e4 faults 4", **options)
    scenario.add_service("service-c", 2000, 1, "loop 2e5 faults 2", **options)


def add_preempted_bursts(scenario):
    """The hardest case: a job with many slices, of which few have its events."""
    add_services(scenario)
    scenario.add_load("batch", "loop 4e4 every 2 faults 5000")


def add_heavy_tail(scenario):
    add_storm(scenario)
    scenario.add_service("tail", 3000, 1, "faults 1 chance 0.01 faults 200")
    scenario.add_service("even", 3000, 1, "faults 3")


def add_phases(scenario):
    add_services(scenario)
    scenario.add_load("phases", "loop 4e4 phase 0.7 faults 16")


def add_unpinned(scenario):
    add_storm(scenario, cpu=None)
    add_services(scenario, cpu=None)
    scenario.add_load("batch", "loop 2e5 faults 10", cpu=None)


def add_many_cgroups(scenario):
    """More than a CPU's cache has entries."""
    for index in range(800):
        scenario.add_load(f"many-{index}", f"poisson 0.04 loop 1e4 faults {1 + index % 4}")


def add_mid_rate(scenario):
    """Dozens of workloads, each a little over its share of the budget."""
    for index in range(40):
        scenario.add_load(f"mid-{index}", f"poisson 0.002 loop 1e4 faults {1 + index % 5}")
