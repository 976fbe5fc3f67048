"""Parses the output of `list` and `doctor --verify`."""

import json
import re


def parse_listed_codes(text, pmu=""):
    """From `list --json`: each event's config on the first PMU whose name starts with `pmu`."""
    codes = []
    for event in json.loads(text)["events"]:
        match = re.search(rf"(?:^| ){pmu}\S*?config=(\w+)", event["encoding"])
        codes.append(match[1] if match else f"no code for {event}")
    return codes


def parse_verdicts(text):
    """From `doctor --verify --json`: the last check of each event."""
    return {check["event"]: check for check in json.loads(text)["checks"]}
