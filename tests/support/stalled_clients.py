"""Clients that connect to a test's exporter on loopback, and stall at some stage of a request."""

import base64
import contextlib
import hashlib
import http.client
import itertools
import resource
import select
import socket
import ssl

from support.certificates import HASH, PASSWORD, make_certificate

PROBE = b"GET /-/healthy HTTP/1.1\r\nHost: localhost\r\n\r\n"


def format_authorization(login):
    return "Basic " + base64.b64encode(login.encode()).decode()


def count_open(clients):
    """The number of sockets that the server has not closed."""
    poller = select.poll()
    for client in clients:
        poller.register(client, select.POLLRDHUP)
    return len(clients) - len(poller.poll(0))


class PausedHandshake:
    """A TLS client on the socket `client` that has sent only its ClientHello."""

    def __init__(self, client, context):
        self._client = client
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._session = context.wrap_bio(
            self._incoming, self._outgoing, server_hostname="127.0.0.1"
        )
        with contextlib.suppress(ssl.SSLWantReadError):
            self._session.do_handshake()
        client.sendall(self._outgoing.read())

    def receives_retry_request(self):
        """Whether the ServerHello has the `random` of a HelloRetryRequest (RFC 8446, 4.1.3)."""
        start = self._client.recv(43, socket.MSG_PEEK | socket.MSG_WAITALL)
        return start[11:] == hashlib.sha256(b"HelloRetryRequest").digest()

    def fetch_response(self, request):
        self._call_until_complete(self._session.do_handshake)
        self._session.write(request)
        return self._call_until_complete(self._session.read)

    def _call_until_complete(self, operation):
        while True:
            with contextlib.suppress(ssl.SSLWantReadError):
                return operation()
            self._client.sendall(self._outgoing.read())
            data = self._client.recv(65536)
            assert data, "the server closed the connection"
            self._incoming.write(data)


class WebSite:
    """A web config in `directory` with a password, and the clients for it.

    A password of the user "other" costs `other_cost`, and is never valid.
    """

    def __init__(self, directory, uses_tls, other_cost=10, timeout=20):
        self._timeout = timeout
        self._login_numbers = itertools.count()
        self.context = None
        other_hash = HASH.replace("$04$", f"${other_cost}$")
        text = f"basic_auth_users:\n  prometheus: {HASH}\n  other: {other_hash}\n"
        if uses_tls:
            make_certificate(directory, "ca")
            make_certificate(directory, "server", "ca")
            self.context = ssl.create_default_context(cafile=directory / "ca.crt")
            text += "tls_server_config: {cert_file: server.crt, key_file: server.key}\n"
        (directory / "web.yml").write_text(text)
        self.flag = f"--web.config.file={directory / 'web.yml'}"
        self._authorization = format_authorization(f"prometheus:{PASSWORD}")

    def make_http_client(self, port):
        if self.context:
            return http.client.HTTPSConnection(
                "127.0.0.1", port, timeout=self._timeout, context=self.context
            )
        return http.client.HTTPConnection("127.0.0.1", port, timeout=self._timeout)

    def get_body(self, client, path, headers=None):
        """Sends a valid request, which must succeed."""
        client.request(
            "GET", path, headers={"Authorization": self._authorization, **(headers or {})}
        )
        response = client.getresponse()
        body = response.read()
        assert response.status == 200, body
        return body

    def fetch_body(self, port, path, headers=None):
        """get_body() on a new connection."""
        with contextlib.closing(self.make_http_client(port)) as client:
            return self.get_body(client, path, headers)

    @contextlib.contextmanager
    def stall_clients(self, port, stage, count, source="127.0.0.1"):
        """Yields `count` sockets from the address `source`. `stage` names a _stall_ method."""
        hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        with contextlib.ExitStack() as stack:
            limits = resource.prlimit(0, resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
            stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
            clients = []
            for _ in range(count):
                client = stack.enter_context(socket.socket())
                client.settimeout(self._timeout)
                client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                client.bind((source, 0))
                client.connect(("127.0.0.1", port))
                clients.append(stack.enter_context(getattr(self, f"_stall_{stage}")(client)))
            yield clients

    def _format_request(self, path, authorization=None, fields=""):
        authorization = authorization or self._authorization
        head = f"GET {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: {authorization}\r\n"
        return f"{head}{fields}\r\n".encode()

    def _send(self, client, data):
        if self.context:
            client = self.context.wrap_socket(client, server_hostname="127.0.0.1")
        client.sendall(data)
        return client

    def _make_client_hello(self):
        outgoing = ssl.MemoryBIO()
        session = self.context.wrap_bio(ssl.MemoryBIO(), outgoing, server_hostname="127.0.0.1")
        with contextlib.suppress(ssl.SSLWantReadError):
            session.do_handshake()
        return outgoing.read()

    def _stall_silent(self, client):
        return client

    def _stall_partial_hello(self, client):
        client.sendall(self._make_client_hello()[:20])
        return client

    def _stall_after_hello(self, client):
        client.sendall(self._make_client_hello())
        return client

    def _stall_partial_request(self, client):
        return self._send(client, PROBE[:20])

    def _stall_second_request(self, client):
        client = self._send(client, self._format_request("/-/healthy"))
        assert client.recv(4096).endswith(b"Healthy\n")
        client.sendall(PROBE[:20])
        return client

    def _stall_partial_body(self, client):
        request = self._format_request("/-/healthy", fields="Content-Length: 1000\r\n")
        return self._send(client, request + b"x")

    def _stall_unread_responses(self, client):
        # Together they exceed the socket buffers.
        return self._send(client, self._format_request("/-/status/page.js") * 100)

    def _stall_unread_scrape(self, client):
        return self._send(client, self._format_request("/metrics"))

    def _stall_wrong_password(self, client):
        authorization = format_authorization(f"other:wrong{next(self._login_numbers)}")
        return self._send(client, self._format_request("/metrics", authorization))
