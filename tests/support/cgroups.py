"""Temporary cgroups for tests."""

import os
import uuid
from pathlib import Path

from support.exporter import wait_until

MOUNT = next(
    (
        path
        for path in (Path("/sys/fs/cgroup"), Path("/sys/fs/cgroup/unified"))
        if (path / "cgroup.controllers").exists()
    ),
    None,
)


class Cgroups:
    """A new top-level cgroup, removed with its descendants at the end of a `with` block."""

    def __init__(self, mount=MOUNT):
        self.name = f"/hwperf-test-{uuid.uuid4().hex[:8]}"
        self.directory = mount / self.name[1:]
        self.directory.mkdir()

    def make_child(self, relative):
        directory = self.directory / relative
        directory.mkdir(parents=True, exist_ok=True)
        return directory

    def get_label(self, relative):
        return f"{self.name}/{relative}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if (self.directory / "cgroup.kill").exists():
            (self.directory / "cgroup.kill").write_text("1")
        for directory, _, _ in os.walk(self.directory, topdown=False):
            wait_until(lambda: try_remove_directory(directory), f"{directory} to be removed")


def try_remove_directory(directory):
    try:
        os.rmdir(directory)
    except OSError:
        return not os.path.exists(directory)
    return True
