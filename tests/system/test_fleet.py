"""opreport --fleet against real ClickHouse servers."""

import base64
import re
import shutil
import zlib

import fleet_reports as checks
import pytest
from clickhouse import CLUSTER, PASSWORDS, Fleet, account
from clickhouse import clickhouse, fleet, servers  # noqa: F401
from expect import CLOCK, SHARES, assert_shares
from fleet_reports import ODD, Push, assert_same, commands, make_up, push
from report import report
from test_debuginfod import mock, sending  # noqa: F401
from test_exports import callgrind, pprof
from test_names import build_id, install_debug_file, record, stripped_copy


@pytest.fixture(autouse=True)
def needs_the_library(build_dir):
    checks.needs_fleet(build_dir)


@pytest.fixture
def empty(box, fleet):
    box.run("oppush", "--init", fleet.url)
    return fleet


def refusal(box, fleet, *words, **env):
    env = {"OPSCOPE_FLEET_ATTEMPTS": "1", **env}
    result = box.run("opreport", f"--fleet={fleet.url}", *words, env=env, status=1)
    assert not result.stdout
    return result.stderr


def test_a_recording_reads_the_same_with_a_read_only_account(box, workload, fleet):
    checks.record_two_runs(box, workload)
    push(box, fleet)
    for words in commands(checks.RECORDING_REPORTS):
        assert_same(box, fleet.url, words, env=account("reader"))


def test_a_rolled_up_history_reads_the_same_after_two_pushes(box, fleet):
    checks.copy_history(box)
    push(box, fleet)
    push(box, fleet)
    for words in commands(checks.HISTORY_REPORTS):
        assert_same(box, fleet.url, words)


def test_the_readers_of_exports_find_the_same(box, workload, fleet):
    checks.record_two_runs(box, workload)
    push(box, fleet)

    def traces(*words):
        box.run("opreport", "--format=pprof", "-o", "out.pprof", *words)
        return sorted(re.split(r"-+\+-+\n", pprof(box, "-traces", "-lines"))[1:])

    def costs(*words):
        box.run("opreport", "--format=callgrind", "-o", "out.callgrind", *words)
        return callgrind(box, "--inclusive=yes")

    for read in [traces, costs]:
        local = read()
        assert "seventy" in str(local) and read(f"--fleet={fleet.url}") == local


def test_waits_read_the_same(bpf, workload, fleet):
    bpf.run("operf", "--off-cpu", workload("waits"), 300)
    bpf.run("operf", "--append", "-g", f"--events={CLOCK}", workload("shares"), 100)
    push(bpf, fleet)
    for words in commands("-l\n--stats\n--off-cpu -l\n--wall -l\n--wall --format=folded"):
        assert_same(bpf, fleet.url, words)


def test_real_hosts_are_told_apart_and_summed(root, workload, fleet):
    rename = "import os, socket, sys; socket.sethostname(os.fsencode(sys.argv[1]))"
    rename += "; os.execvp(sys.argv[2], sys.argv[2:])"
    local = {}
    for number, host in enumerate(["one", ODD]):
        session = f"--session-dir={root.mkdir(str(number))}"
        operf = ["operf", session, f"--events={CLOCK}", workload("shares"), 100]
        root.run("unshare", "--uts", "/usr/bin/python3", "-c", rename, host, *operf)
        push(root, fleet, session, f"--label=zone={host}")
        local[host] = session
    for host, session in local.items():
        glob = checks.literal(host)
        assert_same(root, fleet.url, ["-l", f"host:{glob}"], [session])
        chosen = report(root, f"--fleet={fleet.url}", f"label:zone={glob}")
        assert chosen.symbols == report(root, session).symbols
    assert_same(root, fleet.url, ["-l"], ["session:./0/samples/current,./1/samples/current"])


def test_hosts_and_labels_choose_group_and_compare(box, empty):
    make_up(empty, checks.a_rollout())
    checks.check_hosts_and_labels(box, empty)
    checks.check_comparison(box, empty)


def test_any_bytes_stay_data(box, empty):
    checks.check_any_bytes(box, empty)


def test_a_reply_grows_with_the_result_and_not_with_the_samples(box, empty):
    def received():
        found = checks.fleet_json(box, empty, "-l")
        assert len(found["rows"]) == 20
        return found["bytes"]

    samples = {f"function{n}": 1 for n in range(20)}
    make_up(empty, [Push("one", samples)])
    one_minute = received()
    make_up(empty, [Push("one", samples, minute=n) for n in range(1, 30)])
    assert received() < one_minute + 100


def test_names_that_are_asked_in_halves_all_arrive(box, empty):
    samples = {f"function{n}": n for n in range(1, 2500)}
    make_up(empty, [Push("one", samples)])
    assert checks.functions(box, empty) == samples


def test_many_batches_keep_their_accounts(box, empty):
    empty.sql(
        f"""INSERT INTO {{db}}.batches (day, run, batch, first_flush, last_flush, began,
        ended, begin_ns, end_ns, stretch_begin_ns, stretch_end_ns, total_event, total_counters)
        SELECT toDate(20454), 1, number + 1, number + 1, number + 1,
        toDateTime({checks.START}) AS t, t, {checks.START * 10**9} AS ns, ns + 1, [ns], [ns + 1],
        [1], [[0, 0, 0, 0, 0, 0, 0, 2]] FROM numbers(6000)"""
    )
    make_up(empty, [Push("one", {"parse": 36_000})])
    lost = "12000 samples (25.00%) were lost in the kernel"
    assert lost in box.run("opreport", f"--fleet={empty.url}").stderr
    empty.sql("INSERT INTO {db}.batches SELECT * FROM {db}.batches WHERE batch <= 1000")
    assert lost in box.run("opreport", f"--fleet={empty.url}").stderr


def test_a_large_fleets_page_sums_over_time_and_says_so(box, empty):
    make_up(empty, [Push(host, {"parse": 600_000}) for host in "ab"])
    page = ["opreport", f"--fleet={empty.url}", "--format=html"]
    assert "2 hosts are summed over time, tid, tgid" in box.run(*page).stderr
    assert "summed" not in box.run(*page, "host:a").stderr


def test_a_large_fleets_page_keeps_the_lines_of_hot_functions(box, workload, fleet):
    def source():
        page = box.run("opreport", f"--fleet={fleet.url}", "--format=html")
        packed = max(re.findall("[A-Za-z0-9+/=]+", page.stdout), key=len)
        tables = zlib.decompress(base64.b64decode(packed))
        return re.search(rb"(?s)source\0file number text\$\0(.*)lines\0fn", tables)[1], page

    box.run("operf", f"--events={CLOCK}", workload("shares"), 100)
    push(box, fleet)
    alone, _ = source()
    make_up(fleet, [Push("large", {"parse": 2_000_000}, event="instructions")])
    among_many, page = source()
    assert "hosts are summed over" in page.stderr
    assert b";" in alone and among_many == alone


def test_the_servers_time_zone_hides_nothing(box, empty):
    """Its hours begin at a quarter past, and 256 batches fill a step of its index."""
    hosts = [f"host{n}" for n in range(300)]
    for minute in [5, 20]:
        make_up(empty, [Push(host, {"parse": minute}, minute=minute) for host in hosts])
        begin = checks.START + 60 * minute
        found = checks.functions(box, empty, f"time:{begin}..{begin + 60}")
        assert found == {"parse": 300 * minute}


def test_names_come_late_by_build_id(box, workload, fleet, mock, build_dir):
    program = workload("shares")
    record(box, stripped_copy(box, program), 400)
    push(box, fleet)
    (box.dir / "stripped").unlink()
    shutil.rmtree(box.dir / "oprofile_data")
    words = [f"--fleet={fleet.url}"]
    assert not {*SHARES} & {*report(box, *words).symbols}
    option = install_debug_file(box, program, build_id(box, program))
    named = report(box, *words, option).symbols
    assert_shares(named, SHARES)
    if "#define HAVE_DEBUGINFOD" in (build_dir / "config.h").read_text():
        mock(sending(program.read_bytes()))
        assert report(box, *words).symbols["seventy"] == named["seventy"]


def test_what_cannot_be_read_is_explained(box, fleet):
    assert "oppush --init" in refusal(box, fleet)
    box.run("oppush", "--init", fleet.url)
    assert "holds no samples; send some with oppush" in refusal(box, fleet)
    make_up(fleet, [Push("one", {"parse": 1})])
    for words, message in [
        (["host:two"], "no host in"),
        (["label:a=b"], "no host in"),
        (["label:a"], "like label:service=api"),
        (["--by=label"], "needs a key"),
        (["comm:nobody"], "--by=comm lists"),
        (["time:-1h"], "after the latest samples"),
        (["time:2025-01-01..2025-01-02"], "before the oldest samples"),
        (["--off-cpu"], "holds no waits"),
        (["session:old"], "has no sessions"),
        (["--history"], "--fleet cannot be used with --history"),
        (["--compare", "old", "new"], "no part of a fleet"),
    ]:
        assert message in refusal(box, fleet, *words), words
    named = {"OPSCOPE_FLEET_URL": fleet.url}
    for words in [["--fleet", "-l"], ["-l", "--fleet", "host:one"]]:
        assert "parse" in box.run("opreport", *words, env=named).stdout
    assert "no host in" in box.refused("opreport", "--fleet", "host:two", env=named)
    overridden = {"OPSCOPE_FLEET_URL": "no URL"}
    assert "parse" in box.run("opreport", "--fleet", fleet.url, "-l", env=overridden).stdout
    assert "names no server" in box.refused("opreport", "--fleet", "", env=named)
    assert "only a fleet has labels" in box.refused("opreport", "label:a=b")

    wrong = {**account("reader"), "OPSCOPE_FLEET_PASSWORD": "guess"}
    assert "user or password was refused" in refusal(box, fleet, **wrong)
    fleet.sql("TRUNCATE TABLE {db}.functions")
    assert "its table functions lacks" in refusal(box, fleet, "-l")
    fleet.sql("INSERT INTO {db}.meta (version) VALUES (2)")
    assert "version 2" in refusal(box, fleet)


def test_credentials_come_from_a_file_as_people_save_it(box, empty):
    make_up(empty, [Push("one", {"parse": 3})])
    line = f"reader:{PASSWORDS['reader']}"
    box.env["OPSCOPE_FLEET_CREDENTIALS"] = str(box.dir / "login")
    for text in [line, f"\ufeff{line}\r\n\r\n", f"\n{line}\n"]:
        (box.dir / "login").write_text(text)
        assert checks.functions(box, empty) == {"parse": 3}
    (box.dir / "login").write_text(line + "x")
    assert "was refused" in refusal(box, empty)
    (box.dir / "login").write_text("hunter2\n")
    message = refusal(box, empty)
    assert "USER:PASSWORD" in message and "hunter2" not in message


def test_two_shards_equal_one_server_and_a_missing_one_is_an_error(box, servers):
    first, second = servers.shards()
    sharded, other = Fleet(first), Fleet(second)
    for shard in [sharded, other]:
        box.run("oppush", "--init", f"--cluster={CLUSTER}", shard.url)
    checks.copy_history(box)
    box.run("oppush", sharded.url)
    for words in commands(checks.HISTORY_REPORTS)[::3]:
        assert_same(box, other.url, words, env=account("reader"))

    sharded, other = Fleet(first, "rollout"), Fleet(second, "rollout")
    for shard in [sharded, other]:
        box.run("oppush", "--init", f"--cluster={CLUSTER}", shard.url)
    make_up(sharded, checks.a_rollout())
    for shard in [sharded, other]:
        assert int(shard.sql("SELECT uniq(session) FROM {db}.counts_local")) in range(5, 37)
    checks.check_hosts_and_labels(box, sharded)
    checks.check_comparison(box, other)

    second.kill()
    assert "every shard must answer" in refusal(box, sharded, "-l")
    first.reader_settings = "<skip_unavailable_shards>1</skip_unavailable_shards>"
    first.restart()
    assert "skip_unavailable_shards" in refusal(box, sharded, **account("reader"))


def test_a_local_report_does_not_load_libcurl(box):
    checks.copy_history(box)
    loaded = box.run("opreport", env={"LD_DEBUG": "files"}).stderr
    assert "libelf" in loaded and "libcurl" not in loaded
