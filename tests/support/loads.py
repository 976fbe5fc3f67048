"""Starts the programs of tests/loads."""

import json
import os
import subprocess

from support.exporter import LOADS

LAST_CPU = max(os.sched_getaffinity(0))


def run_load(*steps, program=LOADS / "load", **options):
    subprocess.run([program, *map(str, steps)], check=True, timeout=120, **options)


class Load:
    """A running load, controlled through its `print` and `wait` steps. Use it in a `with` block."""

    def __init__(self, *steps, program=LOADS / "load"):
        self.process = subprocess.Popen(
            [program, *map(str, steps)], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.pid = self.process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def read_line(self):
        line = self.process.stdout.readline().strip()
        assert line, "the load exited"
        return line

    def resume(self):
        print(file=self.process.stdin, flush=True)


def run_ping_pong(seconds, first, second):
    """`first` and `second` are (cgroup directory, faults, instructions). Returns their counts."""
    arguments = map(str, (LAST_CPU, seconds, *first, *second))
    output = subprocess.check_output([LOADS / "attribution/ping_pong", *arguments], text=True)
    return parse_ping_pong(output)


def parse_ping_pong(output):
    return sorted(map(json.loads, output.splitlines()), key=lambda counts: -counts["first"])


def run_cgroup_churn(cgroups, count, faults, final_action):
    cgroups.make_child("home")
    run_load(cgroups.directory, count, faults, final_action, program=LOADS / "attribution/churn")
