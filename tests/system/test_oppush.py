"""oppush against a real ClickHouse: each sample counts once, whatever the session does."""

import re
import signal
import time
from collections import Counter

import pytest
from clickhouse import CLUSTER, PASSWORDS, Fleet, account
from clickhouse import clickhouse, fleet, servers  # noqa: F401
from sandbox import read_until, wait_until
from scripted import Recorder, assert_exact, by_stack, number, stored, table

DAY = 86400
ODD = b"a'b\"c\\d`%_ \t\n\xff\xfe\xc3\xa9'); --Code: 60"
FOLLOW = ["oppush", "--follow", "--interval=50ms"]


@pytest.fixture
def box(unprivileged, build_dir):
    if not (build_dir / "pp/oppush").exists():
        pytest.skip("needs a build with libcurl")
    return unprivileged


@pytest.fixture
def ready(box, fleet):
    box.run("oppush", "--init", fleet.url)
    return fleet


@pytest.fixture
def recorder(box, build_dir):
    return Recorder(box, build_dir)


def rows(fleet, name):
    return number(fleet, f"SELECT count() FROM {{db}}.{name}")


def wait_for(fleet, *recorders):
    total = sum(recorder.truth.total() for recorder in recorders)
    query = "SELECT sum(samples) FROM {db}.samples"
    wait_until(lambda: number(fleet, query) >= total, "the samples to arrive")


def hold_merges(fleet):
    """A table's rows then tell what was sent, as none are merged away."""
    for name in ["functions", "stacks"]:
        fleet.sql(f"DROP TABLE {{db}}.{name}")
    fleet.sql(
        "CREATE TABLE {db}.functions (day Date, id UInt64, image UInt64, name String, "
        "start UInt64, size UInt64, ticket UInt64) ENGINE = TinyLog"
    )
    fleet.sql(
        "CREATE TABLE {db}.stacks (day Date, id UInt64, functions Array(UInt64), "
        "displacements Array(UInt64)) ENGINE = TinyLog"
    )


def assert_sent_once(fleet, total):
    assert number(fleet, "SELECT sum(samples) FROM {db}.counts") == total
    for name in ["functions", "stacks"]:
        repeats = f"SELECT count() - uniqExact(day, id) FROM {{db}}.{name}"
        assert number(fleet, repeats) == 0, name


def test_only_what_is_new_is_sent(box, ready, recorder):
    hold_merges(ready)
    recorder.start().flush(3, counts=40)
    total = recorder.truth.total()
    assert f"sent {total} samples in" in box.run("oppush", ready.url).stderr
    assert "nothing new" in box.run("oppush", ready.url).stderr
    recorder.flush(2, counts=40)
    said = box.run("oppush", env={"OPSCOPE_FLEET_URL": ready.url}).stderr
    assert f"sent {recorder.truth.total() - total} samples in" in said
    assert_exact(ready, recorder)
    assert_sent_once(ready, recorder.truth.total())


def test_compaction_between_pushes_doubles_nothing(box, ready, recorder):
    recorder.start()
    for flushes, first in [(3, 1), (7, 8), (7, 8)]:
        recorder.flush(flushes)
        assert recorder.segments()[0] == f"00000001-{first:08}.seg"
        box.run("oppush", ready.url)
        assert_exact(ready, recorder)
    recorder.flush(last=True).start().flush(2, last=True)
    assert recorder.segments() == ["00000001-00000020.seg"]
    box.run("oppush", ready.url)
    assert_exact(ready, recorder)
    assert "nothing new" in box.run("oppush", ready.url).stderr


def test_compaction_between_pushes_changes_no_label(box, ready, recorder):
    """With 30 counts in 2 seconds, sent and unsent flushes share rows."""
    recorder.names, sent = [b"main"], {}
    recorder.start()
    for release, flushes in [("1", 3), ("2", 2), ("it's 3", 5)]:
        recorder.flush(flushes, seconds=1, counts=30)
        sent[release] = recorder.truth.total() - sum(sent.values())
        box.run("oppush", f"--label=release={release}", ready.url)
    assert recorder.segments()[0] == "00000001-00000008.seg"
    assert_exact(ready, recorder)
    query = (
        "SELECT label_values[1], sum(samples) FROM {db}.batches WHERE batch IN "
        "(SELECT batch FROM {db}.live_batches) GROUP BY label_values FORMAT TSVRaw"
    )
    assert {label: int(samples) for label, samples in table(ready, query)} == sent


def test_a_follower_sends_each_sample_and_name_once(box, ready, recorder):
    hold_merges(ready)
    recorder.start().flush()
    pusher = box.start(*FOLLOW, ready.url)
    for flushes in [2, 7, 9]:
        wait_for(ready, recorder)
        pusher.send_signal(signal.SIGSTOP)
        recorder.flush(flushes, late=True)
        pusher.send_signal(signal.SIGCONT)
    recorder.flush(last=True)
    pusher.terminate()
    assert pusher.finish().stderr == ""
    assert_exact(ready, recorder)
    assert_sent_once(ready, recorder.truth.total())
    covered = "SELECT sum(end_ns - begin_ns) FROM {db}.batches"
    assert number(ready, covered) == 20 * 5 * 10**9


def test_a_last_push_follows_the_signal(box, ready, recorder):
    recorder.start().flush()
    pusher = box.start("oppush", "--follow", "--interval=100d", "-V", ready.url)
    read_until(pusher.stderr, "sent")
    recorder.flush()
    pusher.terminate()
    pusher.finish()
    assert_exact(ready, recorder)


def test_roll_up_and_deletion_between_pushes_change_no_total(box, ready, recorder):
    recorder.start(retention=(600, 2 * 3600, 6 * 3600))
    kinds = set()
    for flushes in [3, 17, 25]:
        recorder.flush(flushes, seconds=600, late=True).flush(seconds=600)
        kinds |= {name.partition(".")[2] for name in recorder.segments()}
        box.run("oppush", ready.url)
        assert_exact(ready, recorder, view=by_stack)
    assert kinds == {"seg", "minutes", "hours"}
    assert not recorder.segments()[0].startswith("00000001-")
    assert "nothing new" in box.run("oppush", ready.url).stderr


def test_a_saved_session_is_finished_and_a_new_one_begun(box, build_dir, ready):
    old = Recorder(box, build_dir).start().flush(2)
    pusher = box.start("oppush", "--follow", "--interval=100d", "-V", ready.url)
    read_until(pusher.stderr, "sent")
    old.flush(2, last=True)
    old.session.rename(old.session.with_name("monday"))
    new = Recorder(box, build_dir).start().flush(3)
    pusher.terminate()
    pusher.finish()
    assert_exact(ready, old, new)
    assert "nothing new" in box.run("oppush", "--session=monday", ready.url).stderr


def test_hosts_cloned_from_one_disk_each_count_and_share_names(box, build_dir, ready):
    first = Recorder(box, build_dir, "first", "web").start().flush(3)
    first.process.finish()
    box.run("cp", "-r", "first", "second")
    second = Recorder(box, build_dir, "second", "web")
    for recorder, flushes in [(first, 6), (second, 2), (first, 1)]:
        recorder.start().flush(flushes, last=True)
        box.run("oppush", f"--session-dir={recorder.dir}", ready.url)
    assert_exact(ready, first, second)
    assert number(ready, "SELECT uniqExact(id) FROM {db}.functions") == len(first.names)


def test_pushers_at_once_double_nothing(box, ready, recorder):
    recorder.start().flush()
    followers = [box.start(*FOLLOW, ready.url) for _ in range(2)]
    for _ in range(2):
        pushers = [box.start("oppush", ready.url) for _ in range(2)]
        recorder.flush(5)
        for pusher in pushers:
            pusher.finish()
        assert stored(ready) <= recorder.truth
    for follower in followers:
        follower.terminate()
        follower.finish()
    assert_exact(ready, recorder)


def test_a_follower_refills_a_server_that_has_lost_its_rows(box, ready, recorder):
    recorder.start().flush(2)
    pusher = box.start("oppush", "--follow", "--interval=100d", "-V", ready.url)
    read_until(pusher.stderr, "sent")
    for name in ["batches", "counts", "stacks", "functions", "texts"]:
        ready.sql(f"TRUNCATE TABLE {{db}}.{name}")
    recorder.flush()
    pusher.terminate()
    pusher.finish()
    assert_exact(ready, recorder)


def test_a_damaged_segment_costs_only_itself(box, ready, recorder):
    lost = Counter(recorder.start().flush().truth)
    recorder.flush(2)
    (recorder.session / recorder.segments()[0]).write_bytes(b"OPSCOPEs" + bytes(50))
    said = box.run("oppush", ready.url).stderr
    assert "damaged segment" in said and f"its {lost.total()} samples" in said
    assert stored(ready) == recorder.truth - lost


def test_any_bytes_stay_data(box, build_dir, ready):
    recorder = Recorder(box, build_dir, host=ODD)
    recorder.names = [ODD, b"\\", b"'", b"<opscope:stack/>", bytes(range(1, 256)) * 99]
    recorder.comms = [ODD, b"\\N"]
    recorder.start().count(recorder.now, [b"deep"] * 2000)
    recorder.flush(counts=60)
    odd = ODD.decode(errors="surrogateescape")
    box.run("oppush", f"--label={odd}=a={odd}", "--label=empty=", ready.url)
    assert_exact(ready, recorder)
    columns = "hex(host), hex(label_keys[1]), hex(label_values[1]), label_values[2]"
    expected = [text.hex().upper() for text in [ODD, ODD, b"a=" + ODD, b""]]
    assert table(ready, f"SELECT {columns} FROM {{db}}.batches") == [expected]


@pytest.mark.parametrize("now", [1, 5_000_000_000])
def test_a_wrong_clock_loses_nothing(box, build_dir, ready, now):
    recorder = Recorder(box, build_dir, now=now).start().flush(2)
    box.run("oppush", ready.url)
    assert "nothing new" in box.run("oppush", ready.url).stderr
    assert by_stack(stored(ready)) == by_stack(recorder.truth)


def test_a_segment_can_take_several_inserts(box, ready, recorder):
    recorder.names = [b"%d" % n + b"x" * 25_000 for n in range(200)]
    recorder.start()
    for name in recorder.names:
        recorder.count(recorder.now, [b"main", name])
    recorder.flush()
    box.run("oppush", ready.url, env=account("writer"))
    assert_exact(ready, recorder)


@pytest.mark.long
def test_a_segment_larger_than_an_insert_needs_little_of_the_server(box, ready, recorder):
    recorder.names = [b"function%d" % n for n in range(30)]
    recorder.start().flush(counts=66_000, seconds=30_000)
    box.run("oppush", ready.url, env=account("writer"))
    total = "SELECT sum(samples) FROM {db}.samples WHERE stack = 0 OR stack IN "
    assert number(ready, total + "(SELECT id FROM {db}.stacks)") == recorder.truth.total()


def test_expiry_deletes_old_days_for_good_and_keeps_names(box, build_dir, ready):
    """The young samples use the names of the old."""
    now = int(time.time())
    recorder = Recorder(box, build_dir, now=now).start()
    for age in [60, 40]:
        recorder.now = now - age * DAY
        recorder.flush(counts=30)
    old = Counter(recorder.truth)
    for age in [29, 1]:
        recorder.now = now - age * DAY
        recorder.flush(counts=30)
    box.run("oppush", ready.url)
    assert stored(ready) == recorder.truth
    assert "keeps the days from" in box.run("oppush", "--expire=30d", ready.url).stderr
    box.run("oppush", "--expire=90d", ready.url)
    said = box.run("oppush", ready.url).stderr
    assert f"{old.total()} samples are older" in said and "nothing new" in said
    assert stored(ready) == recorder.truth - old
    for name, days in [("counts", 31), ("batches", 31), ("stacks", 39), ("functions", 39)]:
        assert rows(ready, f"{name} WHERE day < today() - {days}") == 0


def test_two_shards_hold_each_session_on_one(box, build_dir, servers):
    shards = [Fleet(server) for server in servers.shards()]
    for shard in shards:
        said = box.run("oppush", "--init", f"--cluster={CLUSTER}", shard.url).stderr
        assert "run this on each of its servers" in said
    assert "another --cluster" in box.refused("oppush", "--init", shards[0].url)
    recorders = []
    while not all(rows(shard, "counts_local") for shard in shards):
        recorder = Recorder(box, build_dir, f"host{len(recorders)}").start().flush(5)
        recorders.append(recorder)
        url = shards[len(recorders) % 2].url
        box.run("oppush", f"--session-dir={recorder.dir}", url)
    assert_exact(shards[0], *recorders)
    query = "SELECT DISTINCT session FROM {db}.counts_local"
    assert sum(len(table(shard, query)) for shard in shards) == len(recorders)

    shards[1].server.kill()
    words = ["oppush", f"--session-dir={recorder.flush(5).dir}", shards[0].url]
    said = box.refused(*words, env={"OPSCOPE_FLEET_ATTEMPTS": "1"})
    assert "every shard must answer" in said
    shards[1].server.start()
    box.run(*words)
    assert_exact(shards[1], *recorders)


def test_another_version_or_use_of_the_database_is_refused(box, fleet, recorder):
    recorder.start().flush()
    assert "oppush --init" in box.refused("oppush", fleet.url)
    fleet.sql("CREATE DATABASE {db}")
    fleet.sql("CREATE TABLE {db}.events (mine UInt8) ENGINE = TinyLog")
    assert "other tables with our names" in box.refused("oppush", "--init", fleet.url)
    fleet.sql("CREATE TABLE {db}.meta ENGINE = TinyLog AS SELECT toUInt32(2) AS version")
    for words in [[], ["--init"], ["--expire=1d"], ["--follow"]]:
        assert "version 2 of the schema" in box.refused("oppush", *words, fleet.url)
    assert table(fleet, "SHOW TABLES FROM {db}") == [["events"], ["meta"]]


def test_an_account_must_be_able_to_write(box, ready, recorder):
    recorder.start().flush()
    said = box.refused(*FOLLOW, ready.url, env=account("reader"))
    assert "an account that may write" in said
    wrong = {**account("writer"), "OPSCOPE_FLEET_PASSWORD": "mistyped"}
    said += box.refused(*FOLLOW, ready.url, env=wrong)
    said += box.run("oppush", ready.url, env=account("writer")).stderr
    assert not any(secret in said for secret in ["mistyped", *PASSWORDS.values()])
    box.run("oppush", "--init", ready.url)
    assert_exact(ready, recorder)
    assert rows(ready, "meta") == 1


MISTAKES = {
    "--label=api": "not KEY=VALUE",
    "--label==api": "not KEY=VALUE",
    "--label=a=1 --label=a=2": "a is given twice",
    f"--label=a={'x' * 1024}": "at most 1024 bytes",
    "--interval=1m": "needs --follow",
    "--follow --interval=0": "less than 10ms",
    "--follow --interval=soon": "--interval",
    "--expire=30": "less than 1d",
    "--cluster=shards": "needs --init",
    "--init --cluster=a'b": "letters, digits",
    "--init --cluster=nowhere": "knows no cluster nowhere",
    "--init --follow": "a command of their own",
    "--session-dir=nowhere": "there is no session nowhere/samples/current",
    "--history --session-dir=nowhere": "there is no history",
    "another": "name one server",
}


def test_mistakes_are_explained(box, fleet):
    for words, message in MISTAKES.items():
        assert message in box.refused("oppush", *words.split(), fleet.url)
    assert "name one server" in box.refused("oppush")


def test_the_manuals_examples_give_the_right_sums(box, ready, recorder, source_dir):
    recorder.start()
    for flushes in [3, 7]:
        recorder.flush(flushes)
        box.run("oppush", "--label=service=api", ready.url)
    manual = (source_dir / "doc/fleet-schema.md").read_text()
    functions, hosts, parents, lost, period = (
        table(ready, query.replace("opscope.", "{db}."))
        for query in re.findall(r"```sql\n(.*?)```", manual, re.DOTALL)
    )
    leaves = Counter()
    for (_, stack), samples in by_stack(recorder.truth).items():
        leaves[stack[-1].decode()] += samples
    total = recorder.truth.total()
    assert {name: int(samples) for name, samples in functions} == leaves
    assert {row[1] for row in hosts} == {"api"}
    assert sum(int(row[2]) for row in hosts) == total
    assert {name: int(samples) for name, samples in parents} == callers(recorder, b"parse")
    assert lost == [["one", "10"]]
    assert period == [[str(total)]]


def callers(recorder, name):
    found = Counter()
    for (_, stack), samples in by_stack(recorder.truth).items():
        if stack[-1] == name and len(stack) > 1:
            found[stack[-2].decode()] += samples
    return found


def test_a_name_arrives_without_any_count(box, ready, recorder):
    recorder.start().flush(late=True)
    box.run("oppush", ready.url)
    recorder.flush(counts=0)
    box.run("oppush", ready.url)
    assert_exact(ready, recorder)


def test_a_new_function_is_sent_without_its_id(box, ready, recorder):
    """Each is a caller and is sampled, so its id would be needed three times."""
    recorder.start()
    for n in range(2000):
        recorder.count(recorder.now, [b"f%04d" % n] * 2)
    recorder.flush(counts=0)
    sent = int(re.search(r"in (\d+) bytes", box.run("oppush", ready.url).stderr)[1])
    assert sent < 2000 * 8 * 2
    assert_exact(ready, recorder)


@pytest.mark.long
def test_frames_and_functions_outnumber_two_bytes(box, ready, recorder):
    recorder.start()
    for first in range(0, 70_000, 100):
        recorder.count(recorder.now, [b"%d" % n for n in range(first, first + 100)])
    recorder.flush()
    box.run("oppush", ready.url, env=account("writer"))
    assert_exact(ready, recorder)
