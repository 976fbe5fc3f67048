"""The machines of tests/fixtures/machines.sh."""

import subprocess

from support.exporter import FIXTURES

MACHINES = FIXTURES / "machines.sh"


def write_fake_machine(name, directory):
    """Writes the machine's procfs and sysfs into `directory`, and returns their --path flags."""
    subprocess.run([MACHINES, name, directory], check=True)
    return [f"--path.procfs={directory}/proc", f"--path.sysfs={directory}/sys"]
