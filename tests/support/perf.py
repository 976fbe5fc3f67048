"""Linux's perf, as an independent reference."""

import subprocess


def run_perf_stat(*arguments, event="page-faults"):
    """The counts, in the order that perf prints them."""
    command = ["perf", "stat", "-x,", "-e", event, *map(str, arguments)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return [float(line.split(",")[0]) for line in lines if f",{event}," in line]
