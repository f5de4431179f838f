"""oppush with a server that fails, through a proxy of ours or for real."""

import contextlib
import http.client
import http.server
import random
import shutil
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

import pytest
from clickhouse import CLUSTER, Fleet, reserve_port
from clickhouse import clickhouse, fleet, servers  # noqa: F401
from expect import CLOCK
from sandbox import read_until, wait_until
from scripted import Recorder, assert_exact, by_stack, number, stored
from test_oppush import DAY, FOLLOW, rows, wait_for
from test_oppush import box, ready, recorder  # noqa: F401

ONCE = {"OPSCOPE_FLEET_ATTEMPTS": "1"}
TWICE = {"OPSCOPE_FLEET_ATTEMPTS": "2"}
FULL = b"Code: 243, e.displayText() = DB::Exception: Cannot reserve 1.00 MiB\n"
MEMORY = b"Code: 241, e.displayText() = DB::Exception: Memory limit exceeded\n"
ZOOKEEPER = Path("/usr/share/java/zookeeper.jar")


class Proxy(http.server.ThreadingHTTPServer):
    """Each of faults, in turn, is (table, the Handler's method for an insert into it)."""

    def __init__(self, fleet):
        super().__init__(("127.0.0.1", 0), Handler)
        self.port, self.faults, self.held = fleet.server.http_port, [], []
        self.url = f"http://127.0.0.1:{self.server_port}/?database={fleet.database}"

    def forward(self, path, body, length=None):
        real = http.client.HTTPConnection("127.0.0.1", self.port)
        with contextlib.closing(real):
            real.request("POST", path, body, {"Content-Length": length or len(body)})
            if length:
                real.sock.shutdown(socket.SHUT_WR)
            reply = real.getresponse()
            return reply.status, reply.read()

    def release(self):
        while self.held:
            assert self.forward(*self.held.pop())[0] == 200

    def handle_error(self, *_):
        """Connections are broken on purpose."""


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        faults, act = self.server.faults, Handler.pass_on
        if faults and f".{faults[0][0]}+" in self.path:
            act = faults.pop(0)[1]
        answer = act(self, body)
        self.close_connection = not answer
        if answer:
            self.send_response(answer[0])
            self.send_header("Content-Length", len(answer[1]))
            self.end_headers()
            self.wfile.write(answer[1])

    def pass_on(self, body):
        return self.server.forward(self.path, body)

    def lose_reply(self, body):
        self.pass_on(body)

    def cut(self, body):
        self.server.forward(self.path, body[: len(body) // 2], len(body))

    def hold(self, body):
        self.server.held.append((self.path, body))

    def repeat(self, body):
        self.pass_on(body)
        return self.pass_on(body)

    def swallow(self, _):
        return 200, b""

    def fail_after_200(self, _):
        return 200, MEMORY

    def be_full(self, _):
        return 500, FULL

    def log_message(self, *_):
        pass


@pytest.fixture
def proxy(ready):
    with Proxy(ready) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


FAULTS = [
    ("inbox", Handler.lose_reply, "broke off"),
    ("inbox", Handler.cut, "broke off"),
    ("inbox", Handler.hold, "broke off"),
    ("inbox", Handler.repeat, "were sent"),
    ("inbox", Handler.swallow, "has 0 samples where"),
    ("texts", Handler.fail_after_200, "short of memory"),
    ("batches", Handler.be_full, "free some of the server's disk"),
    ("batches", Handler.hold, "broke off"),
    ("batches", Handler.lose_reply, "broke off"),
]


def test_no_failure_loses_or_doubles_a_sample(box, ready, recorder, proxy):
    recorder.start()
    for turn, (table, fault, message) in enumerate(FAULTS):
        recorder.names = [b"main", b"new%d" % turn]
        recorder.comms = [b"thread%d" % turn]
        recorder.flush(2)
        proxy.faults = [(table, fault)]
        assert message in box.refused("oppush", proxy.url, env=ONCE), fault
        assert stored(ready) <= recorder.truth
    recorder.flush()
    proxy.faults = [("batches", Handler.repeat)]
    box.run("oppush", proxy.url)
    proxy.release()
    assert_exact(ready, recorder)
    assert "nothing new" in box.run("oppush", proxy.url).stderr


def test_retries_are_few_and_bring_the_names_again(box, ready, recorder, proxy):
    recorder.start().flush()
    proxy.faults = [("inbox", Handler.be_full)] * 3
    said = box.refused("oppush", proxy.url, env=TWICE)
    assert "trying again in" in said and "after 2 attempts" in said
    assert len(proxy.faults) == 1
    box.run("oppush", proxy.url, env=TWICE)
    assert_exact(ready, recorder)


def test_a_follower_outlasts_failures_and_a_missing_session(box, ready, recorder, proxy):
    pusher = box.start(*FOLLOW, f"--session-dir={recorder.dir}", proxy.url, env=ONCE)
    read_until(pusher.stderr, "there is no session")
    proxy.faults = [("texts", Handler.be_full), ("batches", Handler.lose_reply)]
    recorder.start().flush()
    read_until(pusher.stderr, "broke off")
    read_until(pusher.stderr, "caught up")
    recorder.flush(9)
    pusher.terminate()
    pusher.finish()
    assert_exact(ready, recorder)


def test_a_server_that_is_down_or_silent_is_given_up(box, recorder):
    recorder.start().flush()
    with reserve_port() as holder:
        url = f"http://127.0.0.1:{holder.getsockname()[1]}"
        assert "check that ClickHouse runs" in box.refused("oppush", url, env=ONCE)
        holder.listen()
        env = {**ONCE, "OPSCOPE_FLEET_TIMEOUT": "100ms"}
        assert "no answer within" in box.refused("oppush", url, env=env)


def test_a_pusher_that_loses_a_race_leaves_nothing_hidden(box, ready, recorder, proxy):
    """Flushes 9 to 16 arrive after 11 to 64, and would take their place."""
    waits, may_go = threading.Event(), threading.Event()

    def dawdle(handler, body):
        waits.set()
        may_go.wait()
        return handler.pass_on(body)

    recorder.start().flush(10, counts=1)
    follower = box.start("oppush", "--follow", "--interval=100d", "-V", ready.url)
    read_until(follower.stderr, "sent")
    recorder.flush(6, counts=1)
    proxy.faults = [("batches", dawdle)]
    slow = box.start("oppush", proxy.url)
    try:
        wait_until(waits.is_set, "the slow pusher's commit")
        recorder.flush(48, counts=1)
        follower.terminate()
        follower.finish()
    finally:
        may_go.set()
    slow.finish()
    assert rows(ready, "batches WHERE first_flush = 11 AND last_flush = 64") == 1
    assert_exact(ready, recorder)


@pytest.mark.long
def test_a_late_batch_that_hides_others_is_made_good(box, ready, recorder, proxy):
    recorder.start().flush(10)
    follower = box.start(*FOLLOW, "-V", ready.url)
    wait_for(ready, recorder)
    follower.send_signal(signal.SIGSTOP)
    proxy.faults = [("batches", Handler.hold)]
    box.refused("oppush", f"--session-dir={recorder.flush(6).dir}", proxy.url, env=ONCE)
    recorder.flush(50)
    follower.send_signal(signal.SIGCONT)
    wait_for(ready, recorder)
    proxy.release()
    wait_for(ready, recorder)
    assert_exact(ready, recorder)
    assert rows(ready, "batches WHERE first_flush = 1 AND last_flush = 64") == 1


def folded(box, *words):
    return sorted(box.run("opreport", "--format=folded", *words).stdout.splitlines())


def how_long(action):
    begin = time.monotonic()
    action()
    return time.monotonic() - begin


@pytest.mark.parametrize("kills", [2, pytest.param(200, marks=pytest.mark.long)])
def test_kills_at_random_moments(user, build_dir, workload, servers, kills):
    """A real session and a made-up history grow, merge and roll up meanwhile."""
    if not (build_dir / "pp/oppush").exists():
        pytest.skip("needs a build with libcurl")
    server, pick = servers.one(), random.Random(kills)
    real, made_up = Fleet(server, "real"), Fleet(server, "made_up")
    history = Recorder(user, build_dir, "history").start(retention=(600, 7200, 0))
    commands = [["oppush", real.url], ["oppush", "--session-dir=history", made_up.url]]

    def grow():
        user.run("operf", "-g", "--append", f"--events={CLOCK}", workload("family"), 20)
        history.flush(pick.randint(1, 4), seconds=60)

    def push_both():
        for pusher in [user.start(*command) for command in commands]:
            pusher.finish()

    for each in [real, made_up]:
        user.run("oppush", "--init", each.url)
    grow()
    longest, hits = how_long(push_both), 0
    for kill in range(kills):
        grow()
        pushers = [user.start(*command, env=ONCE) for command in commands]
        time.sleep(pick.uniform(0, longest))
        hits += any(pusher.poll() is None for pusher in pushers)
        for victim in [server] if kill % 2 else pushers:
            victim.kill()
        for pusher in pushers:
            pusher.finish(status=None)
        if kill % 2:
            server.start()
        assert by_stack(stored(made_up)) <= by_stack(history.truth)
        if kill % 10 == 9:
            longest = how_long(push_both)
    push_both()
    print(f"{hits} of {kills} kills fell within a push")
    assert_exact(made_up, history, view=by_stack)
    assert folded(user, f"--fleet={real.url}") == folded(user)
    for words in [["-l"], ["-d"]]:
        reports = [user.run("opreport", "--format=csv", *words, *more).stdout
                   for more in [[], [f"--fleet={real.url}"]]]  # fmt: skip
        assert reports[0] == reports[1]


@pytest.fixture
def zookeeper(tmp_path):
    """The port of a ZooKeeper of our own."""
    if not (ZOOKEEPER.exists() and shutil.which("java")):
        pytest.skip("needs Debian's libzookeeper-java")
    with reserve_port() as holder:
        port = holder.getsockname()[1]
        (tmp_path / "zoo.cfg").write_text(
            f"dataDir={tmp_path}\nclientPort={port}\nclientPortAddress=127.0.0.1\n"
            "admin.enableServer=false\nforceSync=no\npreAllocSize=1024\n"
        )
        java = ["java", "-Xmx256m", "-Djava.net.preferIPv4Stack=true", "-cp", ZOOKEEPER]
        main = ["org.apache.zookeeper.server.ZooKeeperServerMain", tmp_path / "zoo.cfg"]

        def serves():
            """It listens sooner, and a ClickHouse that finds it so crashes at its first DDL."""
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), 5) as probe:
                probe.sendall(b"srvr")
                return b"Mode: standalone" in probe.makefile("rb").read()

        with subprocess.Popen(["setpriv", "--pdeathsig=KILL", *java, *main]) as process:
            try:
                wait_until(serves, "ZooKeeper to start")
                yield port
            finally:
                process.kill()


def replicated(servers, zookeeper):
    """Two shards of two replicas each."""
    shards = [[servers.new(), servers.new()] for _ in range(2)]
    replica = "<replica><host>127.0.0.1</host><port>{0.tcp_port}</port></replica>"
    layout = "".join(
        "<shard><internal_replication>true</internal_replication>"
        f"{''.join(map(replica.format, shard))}</shard>"
        for shard in shards
    )
    for position, shard in enumerate(shards):
        for server in shard:
            server.extra_config = f"""
<remote_servers><{CLUSTER}>{layout}</{CLUSTER}></remote_servers>
<zookeeper><node><host>127.0.0.1</host><port>{zookeeper}</port></node>
<session_timeout_ms>6000</session_timeout_ms></zookeeper>
<distributed_ddl><path>/ddl</path></distributed_ddl>
<macros><shard>{position}</shard><replica>r{server.tcp_port}</replica></macros>
<interserver_http_host>127.0.0.1</interserver_http_host>
<interserver_http_port>{server.spare_port}</interserver_http_port>"""
            server.start()
    return [[Fleet(server) for server in shard] for shard in shards]


@pytest.mark.long
def test_replicas_take_over_and_catch_up(box, build_dir, zookeeper, servers):
    (first, second), (third, fourth) = shards = replicated(servers, zookeeper)
    said = box.run("oppush", "--init", f"--cluster={CLUSTER}", first.url).stderr
    assert "each of its servers" not in said
    old = Recorder(box, build_dir, "old", now=int(time.time()) - 50 * DAY).start()
    hosts = [Recorder(box, build_dir, f"host{n}").start() for n in range(6)]

    def push(to, recorders):
        for one in recorders:
            box.run("oppush", f"--session-dir={one.flush(5).dir}", to.url)

    def are_alike():
        queries = [f"SELECT sum(samples) FROM {{db}}.{t}_local" for t in ["counts", "batches"]]
        names = ["texts", "functions", "stacks"]
        queries += [f"SELECT uniqExact(day, id) FROM {{db}}.{t}_local" for t in names]
        return all(number(a, q) == number(b, q) for a, b in shards for q in queries)

    push(first, [old, *hosts])
    wait_until(are_alike, "the replicas to catch up")
    first.server.kill()
    third.server.kill()
    push(second, hosts)
    assert_exact(fourth, old, *hosts)
    first.server.start()
    third.server.start()
    wait_until(are_alike, "the replicas to catch up")
    box.run("oppush", "--expire=30d", third.url)
    wait_until(are_alike, "the replicas to catch up")
    second.server.kill()
    fourth.server.kill()
    assert_exact(first, *hosts)
