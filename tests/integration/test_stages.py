"""scripts/lib/stages.sh reports every failure, or CI would pass with one."""

import re
import subprocess

import pytest

from support.exporter import ROOT

pytestmark = pytest.mark.release_only

SCRIPT = f"""#!/bin/bash
set -euo pipefail
. {ROOT}/scripts/lib/common.sh
root=$PWD
. {ROOT}/scripts/lib/stages.sh

run_stage_commands() {{
  echo "output of $1"
  test "$1" != bad
  echo "end of $1"
}}

if [[ $1 == --stage ]]; then
  run_stages "${{@:2}}"
else
  trap report_stage_results EXIT
  start_background_stages other "$1" second
  run_stages "$2" fourth
  wait_for_background_stages
fi
"""


@pytest.mark.parametrize("names", [("first", "third"), ("bad", "third"), ("first", "bad")])
def test_a_failed_command_ends_its_stage_and_fails_the_run(tmp_path, names):
    script = tmp_path / "scripts/test"
    script.parent.mkdir()
    script.write_text(SCRIPT)
    script.chmod(0o755)
    result = subprocess.run([script, *names], cwd=tmp_path, capture_output=True, text=True)
    output = result.stdout + result.stderr
    assert result.returncode == int("bad" in names), output
    assert dict(re.findall(r"^(\w+) +(\w+)(?: +\d+){3}$", output, re.MULTILINE)) == {
        name: "FAILED" if name == "bad" else "passed" for name in (*names, "second", "fourth")
    }
    assert ("output of bad" in output) == ("bad" in names)
    assert "end of bad" not in output
    assert "end of fourth" in output and "output of second" not in output
