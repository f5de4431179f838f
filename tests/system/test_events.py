"""Events of every kind, from their names to samples, and ophelp."""

import os
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from counting import counts, encodings
from report import report, stats

DEVICES = "/sys/bus/event_source/devices"
x86 = pytest.mark.skipif(os.uname().machine != "x86_64", reason="needs x86's tables")


def x86_code(event, umask=0, edge=0, inv=0, cmask=0):
    """Where the fields lie in an event-select register, on Intel and AMD."""
    low, high = event & 0xFF, event >> 8
    return low | umask << 8 | edge << 18 | inv << 23 | cmask << 24 | high << 32


# From the vendors' lists in Linux 6.1, tools/perf/pmu-events/arch/x86: skylake/ and
# haswell/ (Intel's perfmon), amdzen2/ and amdzen3/. AMD's own names stand beside.
INTEL = {
    "longest_lat_cache:miss": x86_code(0x2E, 0x41),
    "longest_lat_cache:0x4f": x86_code(0x2E, 0x4F),
    "br_inst_retired:0x20": x86_code(0xC4, 0x20),
    "l1d.replacement": x86_code(0x51, 0x01),
    "machine_clears:count": x86_code(0xC3, 0x01, edge=1, cmask=1),
    "uops_issued:stall_cycles": x86_code(0x0E, 0x01, inv=1, cmask=1),
    "l2_cache_miss": x86_code(0x24, 0x3F),  # l2_rqsts.miss
}
AMD = {
    "retired_near_returns": x86_code(0xC8),  # ex_ret_near_ret
    "retired_taken_branch_instructions": x86_code(0xC4),  # ex_ret_brn_tkn
    "retired_mmx_fp_instructions:sse_instr": x86_code(0xCB, 4),  # ex_ret_mmx_fp_instr
    "retired_mmx_fp_instructions:0x3": x86_code(0xCB, 1 | 2),  # its x87 and mmx
    "retired_fused_instructions": x86_code(0x1D0),  # ex_ret_fused_instr
    "l2_cache_miss": x86_code(0x64, 9),  # l2_cache_req_stat.ic_dc_miss_in_l2
}
PUBLISHED = {
    "skl": {**INTEL, "fp_arith:128b_packed_double": x86_code(0xC7, 0x04)},
    "hsw": INTEL,
    "amd64_fam17h_zen2": {**AMD, "retired_uops": x86_code(0xC1)},  # ex_ret_cops
    "amd64_fam19h_zen3": {**AMD, "retired_ops": x86_code(0xC1)},  # ex_ret_ops
}


@x86
@pytest.mark.parametrize("pmu", PUBLISHED)
def test_encodings_are_the_vendors(unprivileged, pmu):
    assert encodings(unprivileged, pmu, PUBLISHED[pmu]) == PUBLISHED[pmu]


@x86
@pytest.mark.parametrize("cpu", ["i386/core_2", "i386/skylake", "amd64_fam19h_zen3"])
def test_the_xml_list_is_the_text_list(unprivileged, cpu):
    text = unprivileged.run("ophelp", "-c", cpu).stdout
    top = ElementTree.fromstring(unprivileged.run("ophelp", "-Xc", cpu).stdout)
    assert (top.tag, top.get("schemaversion")) == ("help_events", "2.0")
    assert f'CPU type "{top.find("header").get("title")}"' in text
    names = [event.get("event_name") for event in top.iter("event")]
    assert names == re.findall(r"^(\S+): \(counter: all\)$", text, re.M)
    masks = [(int(m.get("mask")), m.get("name")) for m in top.iter("unit_mask")]
    listed = re.findall(r"^\t0x(\w+): \(name=(\S+)\)", text, re.M)
    assert masks == [(int(code, 16), name) for code, name in listed]
    assert len(names) > 90 and len(masks) > 100


@x86
def test_ophelp_answers_front_ends(unprivileged):
    def ask(*words):
        return unprivileged.run("ophelp", "-c", "i386/skylake", *words).stdout

    def refusal(*words):
        return unprivileged.refused("ophelp", "-c", "i386/skylake", *words)

    assert ask("-d") == "cycles:100000:0:1:1\n"
    assert ask("-e", "CPU_CLK_UNHALTED:6000", "l1d:500:1") == "0 1 \n"
    assert ask("-ei", "longest_lat_cache:miss:0:1") == "0 \n"
    assert int(ask("-u", "longest_lat_cache:6000:miss")) == 0x41
    assert int(ask("-E", "uops_issued:6000:stall_cycles")) == x86_code(0, 0, 0, 1, 1)
    assert "at least 45000" in refusal("--callgraph=8", "-e", "cycles:44999")
    assert "no unit mask 0x77" in refusal("-e", "longest_lat_cache:6000:0x77")
    assert "did you mean LONGEST_LAT_CACHE" in refusal("longest_lat_cahce")
    assert "on ARM as in" in unprivileged.refused("ophelp", "-c", "arm/armv8-ca53")
    assert "CPU type i386/z80" in unprivileged.refused("ophelp", "-c", "i386/z80")


def test_marks_say_what_really_opens(root):
    listing = root.run("ophelp").stdout
    marks = dict(re.findall(r"^(\S+): \(counter: all\) \[(.*)\]$", listing, re.M))
    assert marks["page-faults"] == "available"
    # One event with each mark, and those that differ between machines.
    for event in {"cycles", "branches", *{m: e for e, m in marks.items()}.values()}:
        sampled = root.run("operf", "-e", event, "true", status=None)
        counted = root.run("ocount", "-se", event, "-i", "100:1", status=None)
        assert (sampled.returncode == 0) == (marks[event] == "available")
        assert (counted.returncode != 0) == (marks[event] == "not on this machine")
    short = re.findall(r"^(\S+): \(counter", root.run("ophelp", "-a").stdout, re.M)
    assert set(short) == {e for e in marks if marks[e] != "not on this machine"}


def test_tracepoints_are_exact_and_leave_no_mount(root):
    event = "syscalls:sys_enter_write"
    if event not in root.run("ophelp", "--tracepoints", status=None).stdout.split():
        pytest.skip(f"needs the tracepoint {event}")
    dd = ["dd", "if=/dev/zero", "of=/dev/null", "count=777", "status=none"]
    mounts = Path("/proc/mounts").read_text()
    assert counts(root.run("ocount", "-be", event, *dd)) == {event: 777}
    assert (
        root.run("ocount", "-f", "out", "-e", event, "cat", "/proc/mounts").stdout
        == mounts
    )
    root.run("operf", "-e", event, *dd)
    # Until its exec, the command is operf's child, which writes nothing.
    assert report(root).total == 777
    assert f"did you mean {event}" in root.refused("operf", "-e", event + "e", "true")


def test_a_user_is_told_what_a_tracepoint_needs(unprivileged):
    if unprivileged.run("ophelp", "--tracepoints", status=None).returncode == 0:
        pytest.skip("tracefs is open to users")
    assert "root" in unprivileged.refused("ocount", "-e", "sched:sched_switch", "true")


# Root's counters are the CPUs', so each turn of another process that faults may cost
# or give a sample. This is four standard deviations of 40 turns.
SHARED_COUNTER = 10


def test_a_software_event_is_sampled_at_its_count(anyone, workload):
    anyone.run("operf", "-e", "page-faults:10", workload("faults"), 5000)
    # Each CPU keeps its own remainder.
    allowed = os.cpu_count() + (0 if anyone.uid else SHARED_COUNTER)
    assert abs(report(anyone).symbols["main"] - 500) <= allowed


def test_an_event_that_never_counts_is_pointed_out(box, workload):
    silent = "software/config=9/"  # the kernel's dummy event
    said = f"{silent} never counted"
    assert (
        said
        in box.run(
            "operf", "-e", f"cpu-clock,{silent}:1", workload("shares"), 50
        ).stderr
    )
    assert said in report(box).stderr
    box.run("operf", "-e", f"{silent}:1", "true")
    assert said in box.refused("opreport")


@pytest.mark.parametrize("event", ["cylces", "cpu-clock:10", "cs:1:7", "cpu-clock:pp"])
def test_a_bad_event_keeps_the_command_from_starting(box, event):
    assert f"event {event}: " in box.refused("operf", "-e", event, "touch", "ran")
    assert list(box.dir.iterdir()) == []


@pytest.fixture
def hybrid(root):
    """Words that run a command on two made-up kinds of core, CPUs 0 and 1.

    Both are really the kernel's software PMU. "work" is page faults on the first
    and context switches on the second, so counts tell which was opened where.
    """
    if not {0, 1} <= os.sched_getaffinity(0):
        pytest.skip("needs CPUs 0 and 1")
    for pmu, cpu, config in [("cpu_core", 0, 2), ("cpu_atom", 1, 3)]:
        folder = root.mkdir(f"devices/{pmu}/events")
        (folder / "work").write_text(f"config={config}\n")
        (folder / "faulting").write_text("config=2\n")
        (folder.parent / "type").write_text("1\n")
        (folder.parent / "cpus").write_text(f"{cpu}\n")
    script = f'mount --bind devices {DEVICES} && exec "$@"'
    return ["unshare", "--mount", "sh", "-c", script, "-"]


def on_both_cores(workload):
    faults = workload("faults")
    return ["sh", "-c", f"taskset -c 0 {faults} 4000; taskset -c 1 {faults} 9000"]


def test_a_hybrid_event_is_counted_with_each_cores_pmu(root, hybrid, workload):
    events = "work,faulting,page-faults,cpu_atom/faulting/"
    result = root.run(*hybrid, "ocount", "-be", events, *on_both_cores(workload))
    found = counts(result)
    assert 4000 < found["work"] < 5000
    assert found["faulting"] == found["page-faults"] > 13000
    assert 9000 < found["cpu_atom/faulting/"] < 10000  # and not scaled up
    assert "faulting,%d,100.00" % found["faulting"] in result.stdout
    assert "cpu_atom/faulting/ exists on cpu_atom but not" in result.stderr


def test_a_hybrid_event_is_sampled_as_one(root, hybrid, workload):
    root.run(*hybrid, "operf", "-e", "work:10", *on_both_cores(workload))
    found = report(root)
    assert [event["name"] for event in found.json["events"]] == ["work"]
    assert abs(report(root, "cpu:0").symbols["main"] - 400) <= SHARED_COUNTER
    assert report(root, "cpu:all").symbols["main"] < 450
    assert stats(root)["dropped"] == 0
