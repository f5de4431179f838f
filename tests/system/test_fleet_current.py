"""The single-server statements of oppush and opreport, on a current ClickHouse.

The npm package chdb embeds one, in 550 MB. It is installed into the tests' cache, or
found in the folder that OPSCOPE_CHDB names.
"""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path

import fleet_reports as checks
import pytest
from clickhouse import DATABASE_NUMBERS, TOOLS, Fleet, Server
from fleet_reports import assert_same, commands, make_up, push

pytestmark = pytest.mark.long


class Engine(Server):
    def command(self):
        prefix = Path(os.environ.get("OPSCOPE_CHDB", TOOLS / "chdb"))
        package = prefix / "node_modules/chdb"
        if not package.exists():
            if not shutil.which("npm"):
                pytest.skip("needs npm")
            install = ["npm", "install", "--ignore-scripts", "--prefix", prefix, "chdb@3.4.0"]
            subprocess.run(install, check=True)
        shim = Path(__file__).with_name("chdb_server.js")
        return ["node", shim, package, self.folder, str(self.http_port)]


@pytest.fixture(scope="module")
def engine(tmp_path_factory, build_dir):
    checks.needs_fleet(build_dir)
    with contextlib.closing(Engine(tmp_path_factory.mktemp("chdb"))) as server:
        assert int(server.start().sql("SELECT version()").split(b".")[0]) >= 26
        yield server


@pytest.fixture
def fleet(engine, box):
    made = Fleet(engine, f"fleet_{next(DATABASE_NUMBERS)}")
    box.run("oppush", "--init", made.url)
    return made


def test_a_recording_reads_the_same(box, workload, fleet):
    checks.record_two_runs(box, workload)
    push(box, fleet)
    for words in commands(checks.RECORDING_REPORTS):
        assert_same(box, fleet.url, words)


def test_a_history_reads_the_same_until_it_expires(box, fleet):
    checks.copy_history(box)
    push(box, fleet)
    push(box, fleet)
    for words in commands(checks.HISTORY_REPORTS):
        assert_same(box, fleet.url, words)
    assert int(fleet.sql("SELECT sum(samples) FROM {db}.samples")) == 36 * 38
    box.run("oppush", "--expire=30d", fleet.url)
    assert "holds no samples" in box.refused("opreport", f"--fleet={fleet.url}")


def test_waits_read_the_same(bpf, workload, fleet):
    bpf.run("operf", "--off-cpu", workload("waits"), 300)
    push(bpf, fleet)
    for words in commands("-l\n--stats\n--off-cpu -l\n--wall --format=folded"):
        assert_same(bpf, fleet.url, words)


def test_hosts_and_labels_choose_group_and_compare(box, fleet):
    make_up(fleet, checks.a_rollout())
    checks.check_hosts_and_labels(box, fleet)
    checks.check_comparison(box, fleet)


def test_a_large_fleets_page_is_written(box, fleet):
    make_up(fleet, [checks.Push(host, {"parse": 600_000}) for host in "ab"])
    page = box.run("opreport", f"--fleet={fleet.url}", "--format=html")
    assert "2 hosts are summed over" in page.stderr


def test_any_bytes_stay_data(box, fleet):
    checks.check_any_bytes(box, fleet)
