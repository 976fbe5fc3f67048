"""HTTP as scrapers, probes and misbehaving clients use it."""

import concurrent.futures
import contextlib
import ctypes
import fcntl
import http.client
import os
import resource
import socket
import struct
import subprocess
import time
from pathlib import Path

import pytest

from support.exporter import BINARY, NO_KUBELET_FLAG, Exporter, Scrape, run_binary, wait_until
from support.measure import count_descriptors, get_cpu_seconds
from support.stalled_clients import PROBE, WebSite, count_open

REQUEST = b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n"


@pytest.fixture(scope="module")
def exporter():
    with Exporter("--web.max-requests=100") as running:
        yield running


def connect(exporter):
    return socket.create_connection(("127.0.0.1", exporter.port), timeout=30)


def get_collector_names(scrape):
    return {labels["collector"] for labels, _ in scrape.series("hwperf_scrape_collector_success")}


@pytest.mark.parametrize(
    "accepted, encoding",
    [("gzip", "gzip"), ("br, GZIP;q=0.5", "gzip"), ("gzip;q=0", None), ("identity", None)],
)
def test_content_type_and_gzip(exporter, accepted, encoding):
    response = exporter.request("/metrics", headers={"Accept-Encoding": accepted})
    assert response.getheader("Content-Type") == "text/plain; version=0.0.4; charset=utf-8"
    assert response.getheader("Content-Encoding") == encoding
    assert Scrape(response.body.decode()).value("hwperf_build_info") == 1


def test_head_has_a_length_and_no_body(exporter):
    with connect(exporter) as client:
        client.sendall(b"HEAD /metrics HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
        head, body = client.makefile("rb").read().split(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 200") and b"Content-Length: " in head and body == b""


@pytest.mark.parametrize(
    "method, path, status",
    [
        ("GET", "/-/healthy", 200),
        ("GET", "/-/ready", 200),
        ("GET", "/", 200),
        ("GET", "/metricsfoo", 404),
        ("GET", "/metrics/x", 404),
        ("POST", "/metrics", 405),
        ("OPTIONS", "/metrics", 405),
        ("GET", "/metrics?collect[]=absent", 400),
        ("GET", "/metrics?collect[]=library", 400),
        ("GET", "/metrics?collect[]=pmu&exclude[]=llc", 400),
    ],
)
def test_paths_and_methods(exporter, method, path, status):
    assert exporter.request(path, method).status == status


def test_filters(exporter):
    all_names = get_collector_names(exporter.scrape())
    assert all_names == {"pmu", "llc", "workload", "accelerator"}
    assert get_collector_names(exporter.scrape("?collect%5B%5D=pmu&collect[]=llc")) == {
        "pmu",
        "llc",
    }
    assert get_collector_names(exporter.scrape("?exclude[]=pmu&exclude[]=absent")) == all_names - {
        "pmu"
    }
    assert get_collector_names(exporter.scrape("?&flag&a=&collect[]=pm%75&")) == {"pmu"}
    empty_scrape = exporter.scrape("?" + "&".join(f"exclude[]={name}" for name in all_names))
    assert get_collector_names(empty_scrape) == set()


@pytest.mark.parametrize("seconds, status", [("9.5", 200), ("soon", 400), ("-1", 400)])
def test_the_timeout_header(exporter, seconds, status):
    headers = {"X-Prometheus-Scrape-Timeout-Seconds": seconds}
    assert exporter.request("/metrics", headers=headers).status == status


@pytest.mark.requires("ipv6")
def test_ipv6_and_another_path():
    with Exporter("--web.telemetry-path=/m", host="::1") as exporter:
        assert b"hwperf_build_info" in exporter.request("/m").body
        assert exporter.request("/metrics").status == 404


def test_the_error_names_a_port_in_use(exporter):
    result = run_binary(f"--web.listen-address=127.0.0.1:{exporter.port}")
    assert result.returncode == 1
    assert str(exporter.port) in result.stderr and "in use" in result.stderr


def test_a_failed_start_exits_cleanly_while_collectors_run(exporter):
    def fail_to_start(_):
        return run_binary(f"--web.listen-address=127.0.0.1:{exporter.port}", timeout=20)

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        for result in pool.map(fail_to_start, range(60)):
            assert result.returncode == 1 and "Sanitizer" not in result.stderr, result.stderr


def test_a_hundred_scrapers_at_once(exporter):
    def scrape_three_times(_):
        connection = http.client.HTTPConnection("127.0.0.1", exporter.port, timeout=60)
        scrapes = []
        for _ in range(3):
            connection.request("GET", "/metrics")
            scrapes.append(Scrape(connection.getresponse().read().decode()))
        connection.close()
        return scrapes

    with concurrent.futures.ThreadPoolExecutor(100) as pool:
        for first, second, third in pool.map(scrape_three_times, range(100)):
            for scrape in (first, second, third):
                assert scrape.sum("hwperf_scrape_collector_success") == 4, exporter.log
            second.assert_not_below(first)
            third.assert_not_below(second)


def assert_valid_requests_succeed(site, port):
    assert site.fetch_body(port, "/-/healthy") == b"Healthy\n"
    assert site.fetch_body(port, "/-/ready") == b"Ready\n"
    assert b"hwperf_build_info" in site.fetch_body(port, "/metrics")


# The valid client has the stalled clients' address. Its timeout is below the server's 30 s.
@pytest.mark.parametrize(
    "uses_tls, stage, count",
    [
        (False, "silent", 1500),
        (False, "partial_request", 1000),
        (False, "second_request", 100),
        (False, "unread_responses", 70),
        (False, "wrong_password", 1000),
        (True, "silent", 1000),
        (True, "partial_hello", 100),
        (True, "after_hello", 100),
        (True, "second_request", 70),
        (True, "unread_responses", 20),
        (True, "wrong_password", 70),
    ],
)
def test_stalled_clients_do_not_block_valid_ones(tmp_path, uses_tls, stage, count):
    # At this cost the first wrong password occupies bcrypt until the exporter exits.
    site = WebSite(tmp_path, uses_tls, other_cost=31)
    with Exporter(site.flag, "--no-collector.workload") as exporter:
        scraper = site.make_http_client(exporter.port)
        site.get_body(scraper, "/metrics")
        with site.stall_clients(exporter.port, stage, count) as clients:
            assert_valid_requests_succeed(site, exporter.port)
            # http.client does not reconnect, so this shows that its connection was not evicted.
            site.get_body(scraper, "/metrics")
            assert count_open(clients) >= min(count, 100)
            assert exporter.stop() == 0


@pytest.mark.parametrize("uses_tls", [False, True])
def test_a_request_is_answered_without_its_body(tmp_path, uses_tls):
    site = WebSite(tmp_path, uses_tls)
    with Exporter(site.flag, "--no-collector.workload") as exporter:
        with site.stall_clients(exporter.port, "partial_body", 10) as clients:
            for client in clients:
                response = client.makefile("rb").read()
                assert b"Connection: close\r\n" in response and response.endswith(b"Healthy\n")


def test_connections_take_half_of_the_256_descriptors_that_the_counters_leave(tmp_path):
    site = WebSite(tmp_path, uses_tls=False)
    with Exporter(site.flag, prefix=("prlimit", "--nofile=1024:1024")) as exporter:
        before = Scrape(site.fetch_body(exporter.port, "/metrics").decode())
        with site.stall_clients(exporter.port, "partial_request", 1, "127.0.0.2") as other:
            with site.stall_clients(exporter.port, "silent", 1000) as clients:
                during = Scrape(site.fetch_body(exporter.port, "/metrics").decode())
                wait_until(lambda: count_open(clients) <= 127, "the excess connections to close")
                assert count_open(clients) >= 100 and count_open(other) == 1
    assert during.sum("hwperf_scrape_collector_success") == 4
    assert during.families.keys() >= before.families.keys()
    assert "too many connections" in exporter.log and "cannot accept" not in exporter.log


@pytest.mark.release_only  # UBSan needs a descriptor of its own to check an object.
def test_it_does_not_spin_without_descriptors():
    with Exporter("--no-collector.workload") as exporter:
        assert exporter.request("/-/ready").status == 200
        limits = resource.prlimit(exporter.pid, resource.RLIMIT_NOFILE)
        resource.prlimit(exporter.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
        with connect(exporter) as client:
            client.sendall(PROBE)
            wait_until(lambda: "cannot accept" in exporter.log, "accept() to fail")
            cpu_seconds = get_cpu_seconds(exporter.pid)
            time.sleep(0.5)
            assert get_cpu_seconds(exporter.pid) - cpu_seconds < 0.05
            resource.prlimit(exporter.pid, resource.RLIMIT_NOFILE, limits)
            assert client.recv(12) == b"HTTP/1.1 200"


def test_one_scraper_takes_three_http_threads():
    with Exporter("--no-collector.workload") as exporter:
        for _ in range(5):
            exporter.scrape()
        names = [path.read_text() for path in Path(f"/proc/{exporter.pid}/task").glob("*/comm")]
    assert sum(name.startswith("civetweb") for name in names) == 3


@pytest.mark.parametrize(
    "target",
    ["http://127.0.0.1:{port}/-/ready", "HTTP://proxy/-/ready?a=b", "https://[::1]:1/-/ready"],
)
def test_absolute_form(exporter, target):
    assert exporter.request(target.format(port=exporter.port)).body == b"Ready\n"


def test_the_rate_limit_applies_before_passwords_and_across_edits(tmp_path):
    site = WebSite(tmp_path, uses_tls=False)
    config = tmp_path / "web.yml"
    users = config.read_text()
    config.write_text(users + "rate_limit: {interval: 1h, burst: 3}\n")
    with Exporter(site.flag, "--no-collector.workload") as exporter:
        site.fetch_body(exporter.port, "/metrics")
        assert [exporter.request("/-/healthy").status for _ in range(3)] == [401, 401, 429]
        config.write_text(users + "rate_limit: {interval: 2h, burst: 100}\n")
        assert exporter.request("/metrics").status == 429
        config.write_text(users)
        site.fetch_body(exporter.port, "/metrics")


def test_a_repeated_request_is_checked_against_the_current_passwords(tmp_path):
    site = WebSite(tmp_path, uses_tls=False)
    config = tmp_path / "web.yml"
    with Exporter(site.flag, "--no-collector.workload") as exporter:
        client = site.make_http_client(exporter.port)
        site.get_body(client, "/-/ready")
        config.write_text(config.read_text().replace("prometheus", "grafana"))
        with pytest.raises(AssertionError, match="Unauthorized"):
            site.get_body(client, "/-/ready")


def call_in_network_namespace(function):
    """Calls `function` on a thread whose new network namespace has only loopback."""
    clone_newnet, siocsifflags, iff_up = 0x40000000, 0x8914, 1

    def call_on_thread():
        assert ctypes.CDLL(None).unshare(clone_newnet) == 0
        with socket.socket() as control:
            fcntl.ioctl(control, siocsifflags, struct.pack("16sH22x", b"lo", iff_up))
        function()

    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        pool.submit(call_on_thread).result()


@pytest.mark.parametrize(
    "host, flags",
    [("::", []), ("", []), ("::", ["--web.listen-address=0.0.0.0:10977"])],
    ids=["IPv6 wildcard", "no host", "both wildcards"],
)
@pytest.mark.requires("root", "ipv6")
def test_a_wildcard_serves_ipv4_and_ipv6(host, flags):
    def check_both_families():
        with Exporter("--no-collector.workload", *flags, host=host, port=10977) as exporter:
            for exporter.host in ("127.0.0.1", "::1"):
                assert exporter.request("/-/ready").status == 200

    call_in_network_namespace(check_both_families)


def start_with_sockets(sockets, *flags):
    """Starts the exporter as systemd does, with up to two sockets as descriptors 3 and 4."""
    script = f'LISTEN_PID=$$ LISTEN_FDS={len(sockets)} exec "$@" 3<&0 4<&1 </dev/null >/dev/null'
    return subprocess.Popen(
        ["sh", "-c", script, "sh", BINARY, NO_KUBELET_FLAG, "--no-collector.workload", *flags],
        stdin=sockets[0],
        stdout=sockets[-1],
        stderr=subprocess.PIPE,
        text=True,
    )


def test_systemd_sockets_replace_the_listen_address(exporter, tmp_path):
    config = tmp_path / "config.yml"
    # Binding this address would fail.
    config.write_text(f"web: {{systemd-socket: true, listen-address: '127.0.0.1:{exporter.port}'}}")
    with contextlib.ExitStack() as stack:
        listeners = [
            stack.enter_context(socket.create_server(address, family=family))
            for address, family in [
                (("127.0.0.1", 0), socket.AF_INET),
                (str(tmp_path / "socket"), socket.AF_UNIX),
            ]
        ]
        # These requests precede the start, as the one that activates a service does.
        clients = [stack.enter_context(socket.socket(listener.family)) for listener in listeners]
        for client, listener in zip(clients, listeners):
            client.settimeout(30)
            client.connect(listener.getsockname())
            client.sendall(REQUEST)
        process = stack.enter_context(start_with_sockets(listeners, f"--config.file={config}"))
        stack.callback(process.kill)
        assert [client.recv(12) for client in clients] == [b"HTTP/1.1 200"] * 2
        process.terminate()
        log = process.communicate(timeout=30)[1]
        assert process.returncode == 0 and "Sanitizer" not in log, log


def test_the_error_names_a_missing_or_unsuitable_systemd_socket():
    environment = {**os.environ, "LISTEN_FDS": "1", "LISTEN_PID": "1"}
    result = run_binary(NO_KUBELET_FLAG, "--web.systemd-socket", env=environment)
    assert result.returncode == 1 and "LISTEN_FDS and LISTEN_PID pass no socket" in result.stderr
    with socket.socket(type=socket.SOCK_DGRAM) as datagram_socket:
        process = start_with_sockets([datagram_socket], "--web.systemd-socket")
        assert "descriptor 3 is not a listening stream socket" in process.communicate(timeout=30)[1]
        assert process.returncode == 1


def test_reset_connections_leak_no_descriptor(exporter):
    initial_count = count_descriptors(exporter.pid)
    for index in range(60):
        with connect(exporter) as client:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            client.sendall(REQUEST * 3)
            client.recv(index % 2)
    assert exporter.scrape().value("hwperf_build_info") == 1
    wait_until(lambda: count_descriptors(exporter.pid) <= initial_count, "the connections to close")


@pytest.mark.parametrize(
    "request_text, status",
    [
        (b"GET /" + b"a" * 20_000 + b" HTTP/1.1\r\n\r\n", b"400"),
        (b"GET / HTTP/1.1\r\nCookie: " + b"a" * 20_000 + b"\r\n\r\n", b"400"),
        (b"POST /metrics HTTP/1.1\r\nHost: x\r\nContent-Length: 99999999999\r\n\r\n", b"405"),
        (b"\x16\x03\x01 not http", b"400"),
    ],
    ids=["long path", "long header", "large body", "not HTTP"],
)
def test_oversized_and_malformed_requests_are_rejected(exporter, request_text, status):
    with connect(exporter) as client:
        client.sendall(request_text)
        assert client.recv(12)[9:] == status
    assert exporter.request("/-/healthy").status == 200
