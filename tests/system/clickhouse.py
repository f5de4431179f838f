"""ClickHouse servers of a test's own, on loopback and in temporary folders.

Import the fixtures that you use: `clickhouse` is one server for the whole run, in
which `fleet` is a new database; `servers` makes others, to kill or to shard.
"""

import contextlib
import itertools
import os
import shutil
import socket
import subprocess
import tempfile
import urllib.error
import urllib.parse
import urllib.request
from dataclasses import dataclass
from pathlib import Path

import pytest

from sandbox import wait_until

TOOLS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "opscope-tests"
PROGRAM = shutil.which("clickhouse-server", path=f"{TOOLS}/bin:/usr/sbin:/usr/bin")
CLUSTER = "shards"
# The account "default" needs no password.
PASSWORDS = {"reader": "r3ad 'only\\:", "writer": "wr1te-s3cret"}
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))

CONFIG = """<yandex>
<logger><level>warning</level><log>{folder}/log</log></logger>
<listen_host>127.0.0.1</listen_host>
<http_port>{http_port}</http_port>
<tcp_port>{tcp_port}</tcp_port>
<path>{folder}/data/</path>
<tmp_path>{folder}/tmp/</tmp_path>
<users_config>users.xml</users_config>
<default_profile>default</default_profile>
<display_name>{folder.name}</display_name>
<mark_cache_size>268435456</mark_cache_size>
<keep_alive_timeout>3</keep_alive_timeout>
<timezone>Asia/Kathmandu</timezone>
{extra}
</yandex>"""
USERS = """<yandex>
<profiles>
<default><background_pool_size>{merge_threads}</background_pool_size>
<max_memory_usage>4000000000</max_memory_usage>
<background_schedule_pool_size>2</background_schedule_pool_size></default>
<reader><readonly>1</readonly>{reader_settings}</reader>
<writer><max_memory_usage>400000000</max_memory_usage></writer>
</profiles>
<users>{users}</users>
<quotas><default/></quotas>
</yandex>"""
USER = """<{name}><password>{password}</password><profile>{profile}</profile>
<networks><ip>127.0.0.1</ip></networks><quota>default</quota></{name}>"""


def account(name):
    """The environment in which our programs log in as "reader" or "writer"."""
    return {"OPSCOPE_FLEET_USER": name, "OPSCOPE_FLEET_PASSWORD": PASSWORDS[name]}


def reserve_port():
    """A socket that keeps its port from others, but lets a server listen on it."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder


def roomy_memory():
    """Tables are thousands of small files, which a disk takes seconds to delete."""
    place = "/dev/shm"
    is_roomy = os.access(place, os.W_OK) and shutil.disk_usage(place).free > 2 << 30
    return place if is_roomy else None


def run_sql(url, statement, data=None):
    """The output of a statement, as bytes. data holds the rows of an INSERT."""
    if data is None:
        data = statement if isinstance(statement, bytes) else statement.encode()
        if data.startswith(b"INSERT"):  # or other shards get their rows some time later
            url += "/?insert_distributed_sync=1"
    else:
        url += "/?" + urllib.parse.urlencode({"query": statement})
    try:
        with DIRECT.open(url, data, timeout=600) as reply:
            return reply.read()
    except urllib.error.HTTPError as error:
        raise AssertionError(f"{statement[:500]}: {error.read()}") from None


class Server:
    """Its ports and data last through kill() and start().

    extra_config and reader_settings are XML, which the next start() reads.
    """

    def __init__(self, folder):
        self.folder = Path(folder)
        self._holders = [reserve_port() for _ in range(3)]
        self.http_port, self.tcp_port, self.spare_port = (
            holder.getsockname()[1] for holder in self._holders
        )
        self.url = f"http://127.0.0.1:{self.http_port}"
        self.extra_config = ""
        self.reader_settings = ""
        self.merge_threads = 2  # so few that only small parts are merged
        self.process = None

    def _configure(self):
        users = "".join(
            USER.format(
                name=name,
                password=password,
                profile=name,
            )
            for name, password in {"default": "", **PASSWORDS}.items()
        )
        (self.folder / "users.xml").write_text(USERS.format(users=users, **vars(self)))
        config = self.folder / "config.xml"
        config.write_text(CONFIG.format(extra=self.extra_config, **vars(self)))
        return config

    def command(self):
        return [PROGRAM, f"--config-file={self._configure()}"]

    def start(self, wait=True):
        with open(self.folder / "output", "ab") as output:
            self.process = subprocess.Popen(
                # It must not outlive a test run that is killed.
                ["setpriv", "--pdeathsig=KILL", *self.command()],
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        return self.wait() if wait else self

    def wait(self):
        wait_until(self._answers, "ClickHouse to start")
        return self

    def _answers(self):
        assert self.process.poll() is None, "".join(
            path.read_text()[-2000:]
            for path in [self.folder / "output", self.folder / "log"]
            if path.exists()
        )
        with contextlib.suppress(OSError):
            return self.sql("SELECT 1")

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def restart(self):
        self.kill()
        return self.start()

    def close(self):
        self.kill()
        for holder in self._holders:
            holder.close()

    def sql(self, statement, data=None):
        return run_sql(self.url, statement, data)


class Servers(contextlib.ExitStack):
    def new(self):
        """A server that is not started yet."""
        if not PROGRAM:
            pytest.skip("needs clickhouse-server: run scripts/install-deps --tests")
        folder = self.enter_context(tempfile.TemporaryDirectory(prefix="clickhouse-", dir=roomy_memory()))
        return self.enter_context(contextlib.closing(Server(folder)))

    def one(self):
        return self.new().start()

    def shards(self, count=2):
        """Running servers, each a shard of the cluster named CLUSTER."""
        servers = [self.new() for _ in range(count)]
        shards = "".join(
            "<shard><internal_replication>true</internal_replication><replica>"
            f"<host>127.0.0.1</host><port>{server.tcp_port}</port></replica></shard>"
            for server in servers
        )
        for server in servers:
            server.extra_config = (
                f"<remote_servers><{CLUSTER}>{shards}</{CLUSTER}></remote_servers>"
            )
            server.start(wait=False)
        return [server.wait() for server in servers]


@dataclass
class Fleet:
    """A database, which `oppush --init` has yet to create."""

    server: Server
    database: str = "opscope"

    @property
    def url(self):
        return f"{self.server.url}/?database={self.database}"

    def sql(self, statement, data=None):
        """As Server.sql(), with {db} standing for the database."""
        return self.server.sql(statement.replace("{db}", self.database), data)


@pytest.fixture
def servers():
    with Servers() as made:
        yield made


@pytest.fixture(scope="session")
def clickhouse():
    with Servers() as made:
        yield made.one()


DATABASE_NUMBERS = itertools.count()


@pytest.fixture
def fleet(clickhouse):
    return Fleet(clickhouse, f"fleet_{next(DATABASE_NUMBERS)}")
