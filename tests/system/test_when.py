"""time:, --by and --history on real recordings."""

import csv
import io
import json
import xml.etree.ElementTree as ET
from datetime import datetime, timedelta, timezone

from expect import CLOCK, assert_samples
from report import report, stats

INDIA = timezone(timedelta(hours=5, minutes=30))


def output(box, *words):
    return box.run("opreport", *words, env={"TZ": "IST-5:30"}).stdout


def groups(box, *words):
    return json.loads(output(box, "--format=json", *words))["groups"]


def test_a_spike_is_found_by_its_time_range(box, workload):
    program = workload("spike", "-g")
    lines = box.run("operf", "-g", "--events", CLOCK, program, 1900).stdout
    phases = {n: [*map(int, rest)] for n, *rest in map(str.split, lines.splitlines())}
    begin, end, used = phases["spike"]
    when = f"time:{begin}..{end}"

    whole, found = report(box).symbols, report(box, when).symbols
    assert whole["before"] > 0
    assert whole["after"] > 0
    assert found.keys() & phases.keys() == {"spike"}
    assert found["spike"] == whole["spike"]
    assert_samples(found.total(), used)

    first, last = (datetime.fromtimestamp(t, INDIA) for t in (begin, end))
    text = output(box, "-l", when)
    assert text.startswith(f"Time: {first:%F %T}..")
    assert output(box, "-l", f"time:{first:%T}..{last:%T}") == text
    assert output(box, "-l", f"time:{first.isoformat()}..+{end - begin}s") == text
    source = box.run("opannotate", "--assembly", when, program).stdout
    assert " * Time: " in source
    assert "<spike>" in source
    assert "<before>" not in source

    seconds = {
        datetime.fromisoformat(group["by_time"]).timestamp(): group["samples"]
        for group in groups(box, "--by=time:1s")
    }
    assert sum(seconds.values()) == stats(box)["stored"]
    assert sum(seconds[second] for second in range(begin, end)) == found.total()
    assert "the session covers" in box.refused("opreport", f"time:{begin - 3600}")


def test_every_format_gives_each_group_its_own_samples(box, workload):
    box.run("operf", "-g", "--events", CLOCK, workload("family"), 200)
    by_id = {g["by_tgid"]: g["samples"] for g in groups(box, "--by=tgid")}
    assert len(by_id) > 1
    assert by_id == {tgid: report(box, f"tgid:{tgid}").total for tgid in by_id}
    assert by_id == {tgid: report(box, f"pid:{tgid}").total for tgid in by_id}
    assert groups(box, "--by=process") == groups(box, "--by=tgid")
    threads = {g["by_tid"]: g["samples"] for g in groups(box, "--by=thread")}
    assert len(threads) > len(by_id)
    assert threads == {tid: report(box, f"tid:{tid}").total for tid in threads}

    def sums(pairs):
        pairs = list(pairs)
        return {key: sum(int(n) for k, n in pairs if k == key) for key, _ in pairs}

    table = csv.DictReader(io.StringIO(output(box, "-l", "--by=tgid", "--format=csv")))
    assert by_id == sums((row["by_tgid"], row["samples"]) for row in table)
    parts = json.loads(output(box, "--tree", "--by=tgid", "--format=json"))["reports"]
    assert by_id == sums((p["by_tgid"], n["samples"]) for p in parts for n in p["tree"])
    stacks = output(box, "--by=tgid", "--format=folded").splitlines()
    assert by_id == sums((s[5 : s.index(";")], s.split()[-1]) for s in stacks)
    assert by_id == sums(
        (group.get("tgid"), count.text)
        for group in ET.fromstring(output(box, "--by=tgid", "--xml"))
        for count in group.findall("profile/binary/count")
    )


def test_a_real_cgroup_shows_as_its_unit_and_container(root, cgroup, workload):
    inner = cgroup / f"docker-{'5f' * 32}.scope" / r"my\x2dweb.service"
    inner.mkdir(parents=True)
    root.run("operf", "--events", CLOCK, workload("shares"), 100, cgroup=inner)
    lines = output(root, "-n", "--by=container,unit").splitlines()
    assert lines[0].split()[3:] == ["docker/5f5f5f5f5f5f", "my-web.service"]
    chosen = report(root, "container:5f5f5f5f5f5f", "cgroup:my-web.service")
    assert chosen.total == int(lines[0].split()[0])


def test_a_history_out_of_reach_names_its_cure(unprivileged):
    history = unprivileged.mkdir("history")
    for tool in ["opreport"], ["opannotate", "--source"]:
        words = [*tool, "--history", f"--session-dir={history}", "time:-10m"]
        history.chmod(0o700)
        assert "systemctl enable --now oprofiled" in unprivileged.refused(*words)
        history.chmod(0)
        assert "usermod -aG opscope" in unprivileged.refused(*words)
    history.chmod(0o700)
