"""A real Prometheus on loopback."""

import json
import socket
import subprocess
import tempfile
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

from support.exporter import TOOLS, wait_until

_PROXYLESS_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def make_static_job(name, *ports, **settings):
    """A scrape config for servers on loopback."""
    targets = [f"127.0.0.1:{port}" for port in ports]
    return {"job_name": name, "static_configs": [{"targets": targets}], **settings}


class Prometheus:
    """Scrapes and evaluates every second. Use it in a `with` block.

    Prometheus starts scraping about five seconds after it starts, so wait for data.
    """

    def __init__(
        self,
        scrape_configs,
        rule_files=(),
        binary=TOOLS / "prometheus",
        data_directory=None,
        flags=(),
    ):
        self._directory = tempfile.TemporaryDirectory()
        directory = Path(self._directory.name)
        config = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "scrape_configs": scrape_configs,
            "rule_files": list(rule_files),
        }
        (directory / "config.yml").write_text(json.dumps(config, default=str))
        # bind(0) and connect() skip this port. Prometheus can bind it, as nothing listens.
        reservation = socket.socket()
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{reservation.getsockname()[1]}"
        self._log = directory / "log"
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [
                    binary,
                    f"--config.file={directory}/config.yml",
                    f"--storage.tsdb.path={data_directory or directory / 'data'}",
                    f"--web.listen-address={self.address}",
                    *flags,
                ],
                stderr=log,
            )
        try:
            wait_until(self._is_ready, "Prometheus to start", seconds=60)
        except BaseException:
            self.process.kill()
            raise
        finally:
            reservation.close()

    def _is_ready(self):
        assert self.process.poll() is None, self.log
        return "ready to receive web requests" in self.log

    def __enter__(self):
        return self

    def __exit__(self, exception_type, *_):
        if exception_type:
            print(self.log)
        self.process.kill()
        self.process.wait()
        self._directory.cleanup()

    @property
    def log(self):
        return self._log.read_text()

    def call_api(self, path, parameters=None):
        """The `data` of a call to /api/v1/PATH."""
        url = f"http://{self.address}/api/v1/{path}?{urllib.parse.urlencode(parameters or {})}"
        try:
            with _PROXYLESS_OPENER.open(url, timeout=60) as response:
                return json.load(response)["data"]
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{path} {parameters}: {error.read().decode()}") from None

    def query(self, expression):
        """An instant vector, as (labels, value) pairs."""
        result = self.call_api("query", {"query": expression})["result"]
        return [(row["metric"], float(row["value"][1])) for row in result]

    def wait_for(self, expression, seconds=60):
        """The expression's first result that is not empty."""
        return wait_until(lambda: self.query(expression), expression, seconds)

    def get_targets(self):
        """The active targets, each with `labels`, `health` and `lastError`."""
        return self.call_api("targets")["activeTargets"]
