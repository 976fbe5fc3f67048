"""Each deploy/rules/NAME.yml has its promtool unit tests in tests/rules/NAME.yml."""

import subprocess

import pytest

from support.exporter import ROOT, TOOLS
from support.rules import RULE_FILES, load_rules

pytestmark = pytest.mark.release_only


@pytest.mark.parametrize("file", RULE_FILES, ids=lambda file: file.name)
def test_every_rule_passes_a_unit_test(file):
    tests = ROOT / "tests/rules" / file.name
    subprocess.run([TOOLS / "promtool", "check", "rules", "--lint-fatal", file], check=True)
    subprocess.run([TOOLS / "promtool", "test", "rules", tests], check=True)
    for rule in load_rules(file):
        assert (rule.get("record") or rule["alert"]) in tests.read_text()


def test_every_alert_has_a_runbook_entry():
    runbook = (ROOT / "docs/runbook.md").read_text()
    for rule in (rule for rule in load_rules(*RULE_FILES) if "alert" in rule):
        assert f"\n## {rule['alert']}\n" in runbook
        assert rule["annotations"]["runbook_url"] == f"docs/runbook.md#{rule['alert'].lower()}"
