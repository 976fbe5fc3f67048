"""--web.config.file: TLS, client certificates and passwords."""

import base64
import http.client
import shutil
import ssl

import pytest

from support.certificates import HASH, PASSWORD, make_certificate
from support.exporter import Exporter, run_binary, wait_until
from support.prometheus import Prometheus, make_static_job

USERS = f"basic_auth_users:\n  prometheus: {HASH}\n"
TLS = "tls_server_config:\n  cert_file: server.crt\n  key_file: server.key\n"
MUTUAL = TLS + "  client_ca_file: ca.crt\n  client_auth_type: RequireAndVerifyClientCert\n"
PATHS = ("/metrics", "/", "/-/healthy", "/-/ready", "/-/status/page.js", "/absent")


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    directory = tmp_path_factory.mktemp("certificates")
    for name in ("ca", "other-ca"):
        make_certificate(directory, name)
    make_certificate(directory, "server", "ca")
    make_certificate(directory, "renewed", "ca")
    make_certificate(directory, "client", "ca", "DNS:prometheus,IP:127.0.0.2")
    make_certificate(directory, "untrusted", "other-ca", "DNS:prometheus")
    return directory


@pytest.fixture
def site(certificates, tmp_path):
    return Site(shutil.copytree(certificates, tmp_path / "site"))


class Site:
    def __init__(self, directory):
        self.directory = directory
        self.file = directory / "web.yml"

    def serve(self, text):
        self.file.write_text(text)
        self.exporter = Exporter(f"--web.config.file={self.file}", "--no-collector.workload")
        return self.exporter

    def connect(self, client=None, **context_options):
        context = ssl.create_default_context(cafile=self.directory / "ca.crt")
        for name, value in context_options.items():
            setattr(context, name, value)
        if client:
            context.load_cert_chain(
                self.directory / f"{client}.crt", self.directory / f"{client}.key"
            )
        return http.client.HTTPSConnection("127.0.0.1", self.exporter.port, context=context)

    def get_status(self, path="/metrics", login=None, **options):
        """The response's status, or None if the handshake was rejected."""
        connection = self.connect(**options)
        try:
            connection.request("GET", path, headers=make_auth_header(login))
            return connection.getresponse().status
        except (ssl.SSLError, ConnectionError):
            return None
        finally:
            connection.close()

    def get_server_name(self):
        connection = self.connect()
        connection.connect()
        with connection.sock:
            return connection.sock.getpeercert()["subject"][0][0][1]


def make_auth_header(login):
    return {"Authorization": "Basic " + base64.b64encode(login.encode()).decode()} if login else {}


def test_prometheus_scrapes_over_mutual_tls_with_a_password(site):
    def make_job(name, client="client", password=PASSWORD):
        files = {"ca_file": "ca.crt", "cert_file": f"{client}.crt", "key_file": f"{client}.key"}
        return make_static_job(
            name,
            site.exporter.port,
            scheme="https",
            tls_config={key: site.directory / file for key, file in files.items()},
            basic_auth={"username": "prometheus", "password": password},
        )

    with site.serve(MUTUAL + USERS):
        jobs = [
            make_job("valid"),
            make_job("password", password="wrong"),
            make_job("certificate", "untrusted"),
        ]
        with Prometheus(jobs) as prometheus:
            prometheus.wait_for('hwperf_build_info{job="valid"}')
            prometheus.wait_for("count(up == 0) == 2")
            assert len(prometheus.query("hwperf_build_info")) == 1


def test_invalid_credentials_are_rejected_on_every_path(site):
    valid_login = f"prometheus:{PASSWORD}"
    with site.serve(MUTUAL + USERS) as exporter:
        for path in PATHS:
            assert site.get_status(path, valid_login, client="client") == (
                404 if path == "/absent" else 200
            )
            for login in (
                None,
                "prometheus:wrong",
                f"other:{PASSWORD}",
                valid_login + "\0",
                PASSWORD,
            ):
                assert site.get_status(path, login, client="client") == 401
            assert site.get_status(path, valid_login) is None
            assert site.get_status(path, valid_login, client="untrusted") is None
        with pytest.raises((http.client.HTTPException, ConnectionError)):
            exporter.request("/metrics", headers=make_auth_header(valid_login))
        assert PASSWORD not in exporter.log


@pytest.mark.parametrize(
    "policy, served",
    [
        ("RequestClientCert", {None, "client", "untrusted"}),
        ("RequireAnyClientCert", {"client", "untrusted"}),
        ("VerifyClientCertIfGiven", {None, "client"}),
        ("RequireAndVerifyClientCert", {"client", "renewed"}),
        ("RequireAndVerifyClientCert\n  client_allowed_sans: [prometheus]", {"client"}),
        ("RequireAndVerifyClientCert\n  client_allowed_sans: [127.0.0.1]", {"renewed"}),
    ],
)
def test_client_certificate_policies(site, policy, served):
    clients = {None, "client", "untrusted"} | ({"renewed"} if "AndVerify" in policy else set())
    with site.serve(f"{TLS}  client_ca_file: ca.crt\n  client_auth_type: {policy}\n"):
        assert {client for client in clients if site.get_status(client=client) == 200} == served


def test_no_client_certificate_is_trusted_without_a_client_ca(site):
    with site.serve(f"{TLS}  client_auth_type: VerifyClientCertIfGiven\n"):
        assert (site.get_status(), site.get_status(client="client")) == (200, None)


def test_an_empty_file_serves_plain_http_until_it_has_a_user(site):
    with site.serve("") as exporter:
        assert exporter.request("/metrics").status == 200
        site.file.write_text(USERS)
        assert exporter.request("/metrics").status == 401
        site.file.write_text("")
        assert exporter.request("/metrics").status == 500


def test_versions_ciphers_and_headers(site):
    with site.serve(TLS + "  min_version: TLS13\n"):
        assert site.get_status() == 200
        assert site.get_status(maximum_version=ssl.TLSVersion.TLSv1_2) is None
        site.file.write_text(
            f"{TLS}  max_version: TLS12\n  curve_preferences: [CurveP256]\n"
            "  cipher_suites: [TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256]\n"
            "http_server_config: {http2: true, headers: {X-Frame-Options: deny}}\n"
        )
        connection = site.connect()
        connection.request("GET", "/-/ready")
        assert connection.sock.cipher()[:2] == ("ECDHE-ECDSA-CHACHA20-POLY1305", "TLSv1.2")
        assert connection.getresponse().getheader("X-Frame-Options") == "deny"


def test_certificates_rotate_without_a_restart(site):
    with site.serve(TLS) as exporter:
        assert site.get_server_name() == "server"
        (site.directory / "renewed.crt").replace(site.directory / "server.crt")
        assert site.get_server_name() == "server"
        wait_until(lambda: "is not the key of" in exporter.log, "the log line")
        (site.directory / "renewed.key").replace(site.directory / "server.key")
        assert site.get_server_name() == "renewed"


@pytest.mark.parametrize(
    "invalid_text", ["", "nonsense: 1", USERS, TLS, MUTUAL.replace("ca.crt", "no")]
)
def test_every_request_is_rejected_while_the_file_is_invalid(site, invalid_text):
    login = f"prometheus:{PASSWORD}"
    with site.serve(TLS + USERS) as exporter:
        site.file.write_text(invalid_text)
        assert site.get_status(login=login) is None
        with pytest.raises((http.client.HTTPException, ConnectionError)):
            exporter.request("/metrics")
        wait_until(lambda: "rejecting every request" in exporter.log, "the log line")
        site.file.write_text(TLS + USERS)
        wait_until(lambda: site.get_status(login=login) == 200, "the fixed file")


def test_a_recurring_fault_is_logged_each_time_it_begins(site):
    def replace_config(text):
        staged = site.file.with_suffix(".new")
        staged.write_text(text)
        staged.replace(site.file)

    with site.serve(USERS) as exporter:
        for fault_count in (1, 2):
            replace_config("nonsense: 1")
            assert [exporter.request("/metrics").status for _ in range(3)] == [500] * 3
            wait_until(lambda: exporter.log.count("nonsense") >= fault_count, "the log line")
            assert exporter.log.count("nonsense") == fault_count
            replace_config(USERS)
            assert exporter.request("/metrics").status == 401


def test_passwords_change_without_a_restart(site):
    with site.serve(USERS) as exporter:

        def get_status(user):
            return exporter.request(
                "/metrics", headers=make_auth_header(f"{user}:{PASSWORD}")
            ).status

        assert (get_status("prometheus"), get_status("grafana")) == (200, 401)
        site.file.write_text(USERS.replace("prometheus", "grafana"))
        assert (get_status("prometheus"), get_status("grafana")) == (401, 200)
        site.file.write_text(TLS + USERS)
        assert get_status("prometheus") == 500


def test_a_file_with_bom_crlf_and_inline_pem(site):
    def make_pem_block(key, file):
        lines = (site.directory / file).read_text().splitlines()
        return f"  {key}: |\n" + "".join(f"    {line}\n" for line in lines)

    text = (
        "\ufeffTLS_Server_Config:  \n\n"
        + make_pem_block("cert", "server.crt")
        + make_pem_block("Key", "server.key")
    )
    with site.serve(text.replace("\n", "\r\n")):
        assert site.get_status() == 200


@pytest.mark.parametrize(
    "text, message",
    [
        ("tls_config: {}", "web.yml:1: unknown key 'tls_config'"),
        (TLS + "  ocsp: true", "web.yml:4: unknown key 'ocsp'"),
        ("rate_limit: {interval: 1}", "not a duration"),
        (
            'http_server_config: {headers: {X-Frame-Options: "a\\r\\nb: c"}}',
            "must be deny or sameorigin",
        ),
        ("tls_server_config: {cert_file: server.crt}", "needs key_file"),
        (TLS.replace("server.key", "client.key"), "is not the key of"),
        (TLS.replace("server.key", "absent"), "cannot read"),
        (TLS.replace("server.crt", "web.yml"), "is not a list of PEM certificates"),
        (TLS + "  client_ca_file: ca.crt", "needs a client_auth_type"),
        (TLS + "  min_version: TLS14", "unknown version 'TLS14'"),
        ("basic_auth_users: {me: secret}", "is not a bcrypt hash"),
        ("basic_auth_users: [me]", "expected lines of"),
        (USERS.replace("$04$", "$32$"), "cost above"),
    ],
)
def test_an_invalid_file_is_rejected_at_startup(site, text, message):
    site.file.write_text(text)
    result = run_binary(f"--web.config.file={site.file}", "--web.listen-address=127.0.0.1:0")
    assert result.returncode == 1 and message in result.stderr
    assert "secret" not in result.stderr
    if "bcrypt" in message:
        assert message in run_binary("doctor", f"--web.config.file={site.file}").stdout
