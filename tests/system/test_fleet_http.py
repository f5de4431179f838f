"""opreport --fleet through a proxy of ours, which adds TLS or spoils replies."""

import base64
import contextlib
import gzip
import http.client
import http.server
import ssl
import threading

import fleet_reports as checks
import pytest
from clickhouse import PASSWORDS, account
from clickhouse import clickhouse, fleet  # noqa: F401
from fleet_reports import Push, make_up

SAMPLES = {"parse": 70, "reply": 20, "log": 10}
OLD_ERROR = b"Code: 241, e.displayText() = DB::Exception: Memory limit exceeded\n"
NEW_ERROR = (
    b"\r\n__exception__\r\nabcdefghijklmnop\r\n"
    b"Code: 241. DB::Exception: Memory limit exceeded\n"
    b"48 abcdefghijklmnop\r\n__exception__\r\n"
)
SUMS = b"sum_key"  # in the query that gives the counts


@pytest.fixture(autouse=True)
def needs_the_library(build_dir):
    checks.needs_fleet(build_dir)


def send(request, body, status=200, ends=True, **headers):
    """In one chunk, and without the last one unless it ends."""
    request.send_response(status)
    for name, value in {"Transfer_Encoding": "chunked", **headers}.items():
        request.send_header(name.replace("_", "-"), value)
    request.end_headers()
    chunk = b"%x\r\n%s\r\n" % (len(body), body) if body else b""
    request.wfile.write(chunk + (b"0\r\n\r\n" if ends else b""))
    request.close_connection = not ends


class Proxy(http.server.ThreadingHTTPServer):
    """spoil(request, body) answers in place of the server when the sums are asked."""

    def __init__(self, fleet):
        super().__init__(("127.0.0.1", 0), Handler)
        self.fleet, self.spoil, self.spoilt, self.seen = fleet, send, 0, []
        self.scheme, self.asks_for_gzip, self.gzipped = "http", False, 0

    def url(self, host="127.0.0.1"):
        return f"{self.scheme}://{host}:{self.server_port}/?database={self.fleet.database}"

    def handle_error(self, *_):
        """Clients hang up on purpose."""


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        proxy = self.server
        query = self.rfile.read(int(self.headers["Content-Length"]))
        proxy.seen.append((self.path, self.headers))
        if proxy.asks_for_gzip:  # as opreport does of other machines
            self.headers["Accept-Encoding"] = "gzip"
        real = http.client.HTTPConnection("127.0.0.1", proxy.fleet.server.http_port)
        with contextlib.closing(real):
            real.request("POST", self.path, query, self.headers)
            reply = real.getresponse()
            body = reply.read()
        if reply.getheader("Content-Encoding") == "gzip":
            proxy.gzipped += 1
            return send(self, body, reply.status, Content_Encoding="gzip")
        if SUMS not in query:
            return send(self, body, reply.status)
        proxy.spoilt += 1
        proxy.spoil(self, body)

    def log_message(self, *_):
        pass


@pytest.fixture
def proxy(box, fleet):
    box.run("oppush", "--init", fleet.url)
    make_up(fleet, [Push("one", SAMPLES)])
    with Proxy(fleet) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def opreport(box, url, status, attempts=1, **env):
    env = {"OPSCOPE_FLEET_ATTEMPTS": str(attempts), **env}
    words = [f"--fleet={url}", "--format=folded"]
    result = box.run("opreport", *words, env=env, status=status)
    lines = sorted(f"server;{name} {n}" for name, n in SAMPLES.items())
    assert sorted(result.stdout.splitlines()) == ([] if status else lines)
    return result.stderr


def without_framing(request, body):
    request.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + body[: len(body) // 3])
    request.close_connection = True


def one_row(body):
    return body[: len(body) // len(SAMPLES)]


SPOILERS = {
    "broke off": [
        lambda request, body: send(request, one_row(body), ends=False),
        lambda request, body: send(request, body, ends=False),
        lambda request, body: setattr(request, "close_connection", True),
    ],
    "Memory limit exceeded": [
        lambda request, body: send(request, one_row(body) + OLD_ERROR),
        lambda request, body: send(request, body + OLD_ERROR),
        lambda request, body: send(request, OLD_ERROR),
        lambda request, body: send(request, one_row(body) + NEW_ERROR, ends=False),
        lambda request, body: send(request, one_row(body) + NEW_ERROR),
        lambda request, body: send(request, NEW_ERROR, 500),
    ],
    "not the result asked for": [
        lambda request, body: send(request, body[:-1]),
        lambda request, body: send(request, body[:-3] + OLD_ERROR),
        lambda request, body: send(request, b"<html>Welcome</html>"),
        lambda request, body: send(request, body, X_ClickHouse_Exception_Code="241"),
    ],
    "may be cut": [without_framing],
    "HTTP status 503": [lambda request, body: send(request, body, 503)],
    "HTTP status 307": [lambda request, body: send(request, b"", 307, Location="/")],
}


def test_a_partial_reply_is_never_a_result(box, proxy):
    opreport(box, proxy.url(), 0)
    for message, spoilers in SPOILERS.items():
        for proxy.spoil in spoilers:
            assert message in opreport(box, proxy.url(), 1)


def test_the_servers_own_compression_is_read(box, proxy):
    proxy.asks_for_gzip = True
    opreport(box, proxy.url(), 0)
    assert proxy.gzipped > 3


def test_a_compressed_reply_must_be_whole_too(box, proxy):
    def packed(cut):
        return lambda request, body: send(
            request, gzip.compress(body, 0)[:cut], Content_Encoding="gzip"
        )

    proxy.spoil = packed(None)
    opreport(box, proxy.url(), 0)
    # Stored without compression, after 15 bytes of headers: this cuts between two rows.
    proxy.spoil = lambda request, body: packed(15 + len(one_row(body)))(request, body)
    assert "compressed reply is cut" in opreport(box, proxy.url(), 1)


def test_passing_failures_are_retried_a_few_times(box, proxy):
    proxy.spoil = lambda request, body: send(request, body, ends=proxy.spoilt > 1)
    assert opreport(box, proxy.url(), 0, attempts=2).count("trying again in") == 1

    proxy.spoilt, proxy.spoil = 0, lambda request, _: send(request, OLD_ERROR, 500)
    assert "after 2 attempts" in opreport(box, proxy.url(), 1, attempts=2)
    assert proxy.spoilt == 2

    syntax = b"Code: 62. DB::Exception: Syntax error"
    proxy.spoilt, proxy.spoil = 0, lambda request, _: send(request, syntax, 400)
    assert "Syntax error" in opreport(box, proxy.url(), 1, attempts=2)
    assert proxy.spoilt == 1


def test_a_server_that_is_silent_or_down_is_given_up(box, fleet):
    with contextlib.closing(http.server.HTTPServer(("127.0.0.1", 0), None).socket) as mute:
        url = "http://127.0.0.1:%d" % mute.getsockname()[1]
        message = opreport(box, url, 1, OPSCOPE_FLEET_TIMEOUT="200ms")
        assert "no answer within 200ms" in message
    down = f"http://127.0.0.1:{fleet.server.spare_port}"
    assert "check that ClickHouse runs there" in opreport(box, down, 1)


def test_credentials_show_nowhere_but_in_their_header(box, proxy):
    password = PASSWORDS["writer"]
    echo = b"Code: 62. DB::Exception: near " + password.encode()
    proxy.spoil = lambda request, _: send(request, echo, 500)
    message = opreport(box, proxy.url(), 1, **account("writer"))
    assert "near ***" in message and password not in message
    for path, headers in proxy.seen:
        assert password not in path
        login = base64.b64decode(headers["Authorization"].split()[1])
        assert login == f"writer:{password}".encode()

    proxy.spoil = lambda request, _: send(request, bytes(request.headers), 502)
    assert "Basic" not in opreport(box, proxy.url(), 1, **account("writer"))

    proxy.seen.clear()
    place = f"127.0.0.1:{proxy.server_port}"
    for url in [
        f"http://writer:{password}@{place}",
        f"writer:{password}@{place}",
        f"http://{place}/?password={password}",
        f"http://{place}/?database=a&key={password}",
        f"http://localhost:{password}",
    ]:
        assert password not in opreport(box, url, 1)
    assert not proxy.seen


def make_certificate(box, name, *options):
    request = "req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    files = ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
    box.run("openssl", *request.split(), "-subj", f"/CN={name}", *files, *options)
    return str(box.dir / f"{name}.pem")


def test_tls_is_verified(box, proxy):
    ours, other = make_certificate(box, "ours"), make_certificate(box, "other")
    signed = ["-CA", ours, "-CAkey", "ours.key", "-addext", "subjectAltName=IP:127.0.0.1"]
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(make_certificate(box, "db", *signed), box.dir / "db.key")
    proxy.get_request = lambda: (
        context.wrap_socket(proxy.socket.accept()[0], server_side=True),
        None,
    )
    proxy.scheme = "https"
    login = account("reader")

    assert "OPSCOPE_FLEET_CA" in opreport(box, proxy.url(), 1, **login)
    assert "certificate" in opreport(box, proxy.url(), 1, OPSCOPE_FLEET_CA=other, **login)
    misnamed = opreport(box, proxy.url("localhost"), 1, OPSCOPE_FLEET_CA=ours, **login)
    assert "subject name" in misnamed
    assert not proxy.seen
    opreport(box, proxy.url(), 0, OPSCOPE_FLEET_CA=ours, **login)
