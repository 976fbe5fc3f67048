"""Runs a script of tests/cluster/sandbox in private namespaces."""

import contextlib
import ctypes
import os
import subprocess
from pathlib import Path

from support.deployment.tools import PATH, SANDBOX_DIRECTORY
from support.exporter import wait_until
from support.requirements import require


def _join_network_namespace(namespace):
    assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0


class Sandbox:
    """Inside a `with` block, the test and all that it starts are on the sandbox's network."""

    def __init__(self, script, *arguments):
        require("root", "cgroup_v2")
        self._command = [SANDBOX_DIRECTORY / "isolate", SANDBOX_DIRECTORY / script, *arguments]

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            self.process = subprocess.Popen(
                self._command, stdin=subprocess.PIPE, env={"PATH": PATH}
            )
            stack.callback(self._stop)
            self.pid = self.wait_until(self.find_ready_process, "the sandbox to start")
            host_namespace = stack.enter_context(open("/proc/thread-self/ns/net"))
            with open(f"/proc/{self.pid}/ns/net") as sandbox_namespace:
                _join_network_namespace(sandbox_namespace)
            stack.callback(_join_network_namespace, host_namespace)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def find_ready_process(self):
        """The PID of a process in the sandbox, or a false value until it is ready."""
        raise NotImplementedError

    def list_descendants(self):
        pids = [self.process.pid]
        for pid in pids:
            with contextlib.suppress(OSError):
                pids += map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
        return pids

    def find_process(self, program):
        for pid in self.list_descendants():
            with contextlib.suppress(OSError):
                if os.path.basename(os.readlink(f"/proc/{pid}/exe")) == program:
                    return pid
        return None

    def wait_until(self, condition, description):
        def check_condition():
            assert self.process.poll() is None, "the sandbox has exited"
            return condition()

        return wait_until(check_condition, description, seconds=300)

    def _stop(self):
        self.process.stdin.close()
        assert self.process.wait(120) == 0
