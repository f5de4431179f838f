"""Checks of opreport --fleet that run against each kind of server."""

import hashlib
import json
import os
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from expect import CLOCK

HISTORY = Path(__file__).resolve().parents[1] / "fixtures/format-2"
# Quotes, escapes, globs, SQL, a server's own error text, and bytes that are no UTF-8.
ODD = os.fsdecode(b"a'b\"c\\d`%_ \t\xff\xfe\xc3\xa9'); --Code: 60")

RECORDING_REPORTS = """
    -f
    -l
    -l -w -a --sort=vma
    -d
    -lg
    -l --inline
    -l --merge=lib
    -l --separate=none
    -l --exclude-dependent
    -l --separate=cpu
    --separate=thread --format=csv
    -c
    --tree --focus=main
    --inverted --ignore=seventy
    -l -i seventy,twenty
    --by=comm
    --by=tgid,cpu -l
    --by=cgroup,host
    --by=time:2s
    --stats
    -l comm:fam*
    -l cgroup:*
    -l image:*shares
    -l lib-image:*family
    -l image-exclude:*shares
    -l *family event:cpu-clock
    -l time:start..+1s
    --xml
    --xml -d
    --format=csv -l
    --format=json -c
    --format=folded
"""
HISTORY_REPORTS = """
    -l
    -d
    --format=folded
    --by=time
    --by=time:1h,comm
    --by=cpu
    --by=unit -l
    -l tid:101
    -l cpu:1 tgid:100
    -l time:2026-01-01T01:00Z..2026-01-01T02:00Z
    -l time:2026-01-01T01:10Z..2026-01-01T01:20Z
    -l time:2026-01-01T05:10Z..2026-01-01T05:11Z
    -l time:2026-01-01T06:50:01Z..2026-01-01T06:50:02Z
    --stats time:2026-01-01T05:00Z..2026-01-01T06:00Z
    --compare time:..2026-01-01T03:00Z time:2026-01-01T03:00Z..
    --compare time:..2026-01-01T03:00Z time:2026-01-01T03:00Z.. --format=csv
"""


def commands(text):
    return [line.split() for line in text.strip().splitlines()]


def needs_fleet(build_dir):
    if "#define HAVE_CURL" not in (build_dir / "config.h").read_text():
        pytest.skip("needs a build with libcurl")


def lines(text):
    """Less what tells where the samples were read from."""
    text = re.sub(r"(?m)^(Session: |  segments |  bytes |Using /).*\n", "", text)
    text = re.sub(r'"segments": \d+, "bytes": \d+|"sessions": \[.*?\]', "", text)
    return re.sub(r"--fleet=[^ \"]* ", "", text).splitlines()


def assert_same(box, url, words, local_words=(), env=None):
    """The fleet's report and its messages are those of the session, line for line."""
    env = {"TZ": "IST-5:30", **(env or {})}
    local = box.run("opreport", *local_words, *words, env=env)
    remote = box.run("opreport", f"--fleet={url}", *words, env=env)
    assert re.search("[1-9]", local.stdout)
    # The order of folded stacks means nothing.
    arrange = sorted if "--format=folded" in words else list
    assert arrange(lines(remote.stdout)) == arrange(lines(local.stdout)), words
    assert lines(remote.stderr) == lines(local.stderr), words


def record_two_runs(box, workload):
    operf = ["operf", "-g", f"--events={CLOCK}"]
    box.run(*operf, workload("family"), 200)
    box.run(*operf, "--append", workload("shares"), 200)


def copy_history(box):
    """Hours, minutes and seconds, with gaps and with JIT names that came late."""
    shutil.copytree(HISTORY, box.dir / "oprofile_data")


def push(box, fleet, *options):
    box.run("oppush", "--init", fleet.url)
    box.run("oppush", *options, fleet.url)


def fleet_json(box, fleet, *words):
    result = box.run("opreport", f"--fleet={fleet.url}", "--format=json", *words)
    return json.loads(result.stdout)


def functions(box, fleet, *words):
    rows = fleet_json(box, fleet, "-l", *words)["rows"]
    return {row["symbol"]: row["samples"] for row in rows}


def groups(box, fleet, key, *words):
    found = fleet_json(box, fleet, f"--by={key}", *words)["groups"]
    return {
        tuple(value for name, value in group.items() if name.startswith("by_")): group[
            "samples"
        ]
        for group in found
    }


def sql_text(text):
    return f"unhex('{os.fsencode(text).hex()}')"


def sql_value(value):
    if isinstance(value, list):
        return f"[{', '.join(map(sql_value, value))}]"
    return sql_text(value) if isinstance(value, str) else str(value)


def id_of(*parts):
    """Even, as that of a function with a name is."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:8], "big") & ~1


START = 1_767_225_600  # 2026-01-01, which is day 20454
PERIOD = 10_000_000


@dataclass
class Push:
    """A minute of one host, with so many samples in each function."""

    host: str
    samples: dict
    labels: dict = field(default_factory=dict)
    minute: int = 0
    comm: str = "server"
    image: str = "/srv/server"
    event: str = "cpu-clock"
    separation: int = 0
    is_whole: bool = True  # otherwise its pusher died before the batch's row

    def rows(self):
        run, batch = id_of(self.host) >> 1, id_of(self.host, self.minute, self.is_whole)
        begin = START + 60 * self.minute
        span = [begin * 10**9, (begin + 60) * 10**9]
        image, comm = id_of(self.image), id_of(self.comm)
        yield "images", dict(id=image, path=self.image, names=3)
        yield "texts", dict(id=comm, text=self.comm)
        yield "events", dict(id=1, name=self.event, period=PERIOD, flags=7)
        for name, samples in self.samples.items():
            function = id_of(self.image, name)
            place = dict(image=image, start=function >> 20, size=16)
            yield "functions", dict(id=function, name=name, **place)
            yield "counts", dict(
                session=run, batch=batch, run=run, time=begin, resolution=10**9,
                event=1, application=image, comm=comm, function=function,
                samples=samples, weight=samples * PERIOD,
            )  # fmt: skip
        total = sum(self.samples.values())
        if self.is_whole:
            yield "batches", dict(
                session=run, batch=batch, run=run, run_id=f"{run:016x}", samples=total,
                first_flush=self.minute + 1, last_flush=self.minute + 1,
                began=begin, ended=begin + 60, resolution=10**9, host=self.host,
                label_keys=[*self.labels], label_values=[*self.labels.values()],
                separation=self.separation, finished=1, begin_ns=span[0], end_ns=span[1],
                stretch_begin_ns=span[:1], stretch_end_ns=span[1:], account_event=[1],
                account_begin_ns=span[:1], account_end_ns=span[1:],
                account_counters=[[total, total]], total_event=[1], total_counters=[[total, total]],
            )  # fmt: skip


def make_up(fleet, pushes):
    """Fill the tables by SQL, as doc/fleet-schema.md describes them."""
    tables = {}
    for table, row in (row for one in pushes for row in one.rows()):
        tables.setdefault(table, []).append({"day": 20454, **row})
    for table, rows in tables.items():
        values = (f"({', '.join(map(sql_value, row.values()))})" for row in rows)
        fleet.sql(
            f"INSERT INTO {{db}}.{table} ({', '.join(rows[0])}) VALUES {', '.join(values)}"
        )


def a_rollout():
    """Forty hosts for two minutes. In the second, ten run a release that parses slower."""
    for number in range(40):
        host, service = f"web{number:02}", "api" if number < 30 else "mail"
        for minute in [0, 1]:
            is_new = minute == 1 and number < 10
            labels = {"service": service, "release": "2" if is_new else "1"}
            samples = {"parse": 1500 if is_new else 1000, "reply": 500}
            yield Push(host, samples, labels, minute, separation=number % 2)
    yield Push("web00", {"parse": 10**6}, {"release": "1"}, is_whole=False)
    yield Push("bare", {"idle": 7})


def check_hosts_and_labels(box, fleet):
    """On a_rollout()."""
    whole = functions(box, fleet, "--merge=lib")
    assert whole == {"parse": 85_000, "reply": 40_000, "idle": 7}
    assert functions(box, fleet, "host:web0[0-4],bare", "--merge=lib") == {
        "parse": 5 * 2500,
        "reply": 5 * 1000,
        "idle": 7,
    }
    assert groups(box, fleet, "host") == {
        ("bare",): 7,
        **{(f"web{n:02}",): 3500 if n < 10 else 3000 for n in range(40)},
    }
    assert groups(box, fleet, "label:service,label:release") == {
        ("api", "1"): 50 * 1500,
        ("api", "2"): 10 * 2000,
        ("mail", "1"): 20 * 1500,
        (None, None): 7,
    }
    assert groups(box, fleet, "label:release,host", "host:web09") == {
        ("1", "web09"): 1500,
        ("2", "web09"): 2000,
    }
    chosen = ["label:service=a*", "label:release=1,3", "host:web*", "comm:ser*"]
    assert groups(box, fleet, "comm", *chosen) == {("server",): 50 * 1500}
    assert groups(box, fleet, "host", "label:service=") == {("bare",): 7}
    assert ("bare",) not in groups(box, fleet, "host", "label:service=*")
    accounts = box.run("opreport", f"--fleet={fleet.url}", "--stats").stdout
    assert "\n  on web39\n" in accounts and re.search(r"stored +125007\n", accounts)
    second_minute = f"time:{START + 60}..{START + 120}"
    assert groups(box, fleet, "label:release", second_minute, "*/server") == {
        ("1",): 30 * 1500,
        ("2",): 10 * 2000,
    }


def check_comparison(box, fleet):
    """Seventy host-minutes against ten: parse takes 1/6 of a host's second, then 1/4."""
    words = ["--compare", "label:release=1", "label:release=2"]
    rows = {row["symbol"]: row for row in fleet_json(box, fleet, *words)["rows"]}
    assert rows["parse"]["old_cost"] == pytest.approx(1000 * PERIOD / 60, rel=1e-4)
    assert rows["parse"]["new_cost"] == pytest.approx(1500 * PERIOD / 60, rel=1e-4)
    assert rows["reply"]["new_cost"] == pytest.approx(rows["reply"]["old_cost"])
    gate = box.run("opreport", f"--fleet={fleet.url}", *words, "--fail-above=5", status=2)
    assert "parse in server rose" in gate.stderr and "reply" not in gate.stderr
    assert "has 40 hosts: its costs are per second of one host" in gate.stdout


def literal(text):
    """The glob that matches only this text, with a list's commas escaped."""
    return re.sub(r"([\\*?\[])", r"[\\\1]", text).replace(",", "\\,")


def check_any_bytes(box, fleet):
    names = [ODD, ODD + "\\", "'", "\\'", "*", "x,y", "\n"]
    make_up(
        fleet,
        [
            Push(name, {name: 1 << n}, {ODD: name}, comm=name[-15:], image=f"/{name}")
            for n, name in enumerate(names)
        ],
    )

    def total(*words):
        return sum(groups(box, fleet, "host", *words).values())

    for n, name in enumerate(names):
        assert total(f"host:{literal(name)}") == 1 << n, name
        assert total(f"label:{ODD}={literal(name)}") == 1 << n, name
        assert total(f"comm:{literal(name[-15:])}") == 1 << n, name
        assert total(f"image:/{literal(name)}") == 1 << n, name
    assert total(f"host:*{ODD[-20:]}*") == 3
    assert sorted(groups(box, fleet, f"label:{ODD}").values()) == [1, 2, 4, 8, 16, 32, 64]
    text = box.run("opreport", f"--fleet={fleet.url}", "-l", "--by=host").stdout
    assert text.count("a'b\"c\\d`%_ \\x09\\xff\\xfe") == 4  # two hosts, two functions
