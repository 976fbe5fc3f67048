"""The Prometheus rules that the project ships."""

import yaml

from support.exporter import ROOT

RULE_FILES = sorted((ROOT / "deploy/rules").glob("*.yml"))


def load_rules(*files):
    groups = [group for file in files for group in yaml.safe_load(file.read_text())["groups"]]
    return [rule for group in groups for rule in group["rules"]]
