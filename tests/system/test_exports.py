"""pprof, callgrind_annotate, gprof and xmllint read our files and agree with us."""

import collections
import csv
import io
import os
import pty
import re
import shutil
import time
import xml.etree.ElementTree as ET

import pytest
from expect import CLOCK, PERIOD
from report import report

PULL = "Knot<int>::pull(int)"
HOSTILE = [
    "<script>alert(1)</script>&amp;]]>",
    "=cmd|' /C calc'!A0",
    "+1",
    "-2",
    "@SUM(A1)",
    'a,b;c"d 7',
    "(1) fn=x",
    " =lead",
    "new\nfn=(9) line",
    "\tesc\x1b[2J\udcff",
]


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"needs {program}")


def line_of(source_dir, mark):
    lines = (source_dir / "tests/workloads/tangle.cc").read_text().splitlines()
    return next(i for i, line in enumerate(lines, 1) if f"/* {mark} */" in line)


def plain(costs):
    """Without what tells namesakes apart, which depends on who else is listed."""
    sums = collections.Counter()
    for name, cost in costs.items():
        sums[re.sub(r"(@0x\w+| in \S+)$", "", name)] += cost
    return +sums


def pprof(box, *words):
    need("go")
    return box.run(shutil.which("go"), "tool", "pprof", *words, "out.pprof").stdout


def pprof_top(box, *words, index="samples"):
    """The total, and each function's own and cumulative value."""
    words = ["-top", "-nodefraction=0", f"-sample_index={index}", *words]
    text = pprof(box, *words)
    rows = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+%  (.*)", text, re.M)
    total = int(re.search(r"of (\d+)\w* total", text)[1])
    return total, {name: (int(own), int(whole)) for own, whole, name in rows}


def callgrind(box, *words, event="cpu_clock_samples"):
    """The total, and the cost of each function."""
    need("callgrind_annotate")
    options = ["--threshold=100", "--auto=no", "--show-percs=no", f"--show={event}"]
    done = box.run("callgrind_annotate", *options, *words, "out.callgrind")
    assert done.stderr == ""
    costs = collections.Counter()
    row = r"^ *([\d,]+) +(?:PROGRAM TOTALS|[^:\n]*:(.*?)(?: \[\S*\])?)$"
    for cost, name in re.findall(row, done.stdout, re.M):
        costs[name] += int(cost.replace(",", ""))
    return costs.pop(""), plain(costs)


def gprof(box, program):
    need("gprof")
    text = box.run("gprof", "--brief", "--flat-profile", program, "gmon.out").stdout
    assert "Each sample counts as 1 samples" in text
    row = r"^ *[\d.]+ +[\d.]+ +(\d+)\.00 +(?:\d+ +[\d.]+ +[\d.]+ +)?(\S.*)"
    return +collections.Counter({f: int(n) for n, f in re.findall(row, text, re.M)})


def export(box, *words):
    for name in ["pprof", "callgrind"]:
        box.run("opreport", f"--format={name}", "-o", f"out.{name}", *words)


def stacks_holding(box):
    """For each function, the samples that have it on their stack."""
    totals = collections.Counter()
    for line in box.run("opreport", "--format=folded").stdout.splitlines():
        stack, _, samples = line.rpartition(" ")
        totals.update(dict.fromkeys(stack.split(";")[1:], int(samples)))
    return totals


@pytest.mark.parametrize(
    "stacks, flags",
    [([], ["-pie"]), (["-g"], ["-pie"]), (["-g"], ["-no-pie"])],
    ids=["flat", "stacks", "fixed"],
)
def test_the_readers_show_our_totals(box, workload, stacks, flags):
    program = workload("tangle", *flags)
    box.run("operf", *stacks, f"--events={CLOCK}", program, 200)
    ours, totals = report(box), stacks_holding(box)
    assert min(ours.symbols[PULL], ours.symbols["pong"]) > 50
    export(box)

    total, functions = pprof_top(box, "-noinlines")
    assert total == ours.total
    assert plain({f: own for f, (own, _) in functions.items()}) == plain(ours.symbols)
    assert {f: whole for f, (_, whole) in functions.items()} == totals
    assert pprof_top(box, "-unit=ns", index="cpu")[0] == ours.total * PERIOD

    assert callgrind(box) == (ours.total, plain(ours.symbols))
    assert callgrind(box, event="cpu_clock_ns")[0] == ours.total * PERIOD
    inclusive = callgrind(box, "--inclusive=yes")[1]
    for name in ["main", "ping", "pong", PULL]:
        assert inclusive[name] == totals[name]
    if stacks:
        assert totals["ping"] >= ours.symbols[PULL] + ours.symbols["pong"]

    box.run("opgprof", program)
    own = report(box, f"lib-image:{program}").symbols
    assert gprof(box, program) == {f: n for f, n in own.items() if "@plt" not in f}
    if stacks:
        graph = box.run("gprof", "-b", "-q", program).stdout
        assert re.search(rf" {own[PULL]}/{own[PULL]} +ping ", graph)


def test_exports_hold_lines_inlines_builds_labels_and_time(box, workload, source_dir):
    program, begin = workload("tangle", "-pie"), time.time()
    box.run("operf", "-g", "--separate-thread", f"--events={CLOCK}", program, 200)
    ours, inlined = report(box), report(box, "--inline").symbols
    export(box)
    source = source_dir / "tests/workloads/tangle.cc"
    fray, call = line_of(source_dir, "in fray"), line_of(source_dir, "calls fray")

    lines = pprof_top(box, "-lines")[1]
    frayed = inlined["fray (inlined)"]
    assert frayed > 50
    assert lines[f"fray {source}:{fray} (inline)"][0] == frayed
    own, whole = lines[f"pong {source}:{call}"]
    assert own == 0 and whole >= frayed

    raw = pprof(box, "-raw")
    notes = box.run("readelf", "--notes", program).stdout
    build = re.search(r"Build ID: (\w+)", notes)[1]
    assert re.search(rf"^1: \S+ {program} {build} \[FN\]\[FL\]\[LN\]\[IN\]", raw, re.M)
    assert f"PeriodType: cpu nanoseconds\nPeriod: {PERIOD}\n" in raw
    when = re.search(r"^Time: (\S+ \S+ \S+)", raw, re.M)[1]
    assert int(begin) <= int(box.run("date", "-d", when, "+%s").stdout) <= time.time()
    assert "\nDuration: " in raw and "cgroup:[/" in raw
    (tgid,) = {row["tgid"] for row in ours.json["rows"]}
    for label in [f"tgid={tgid}", f"tid={tgid}", "comm=tangle"]:
        chosen = pprof_top(box, f"-tagfocus={label}")[1]
        assert chosen[PULL][0] == ours.symbols[PULL]
    assert not pprof_top(box, f"-tagfocus=tgid={tgid + 1}")[1]
    code = pprof(box, "-sample_index=samples", "-disasm=pull")
    assert re.search(r"^ +\d+ +\d+ +[0-9a-f]+: \w+", code, re.M)

    words = ["--show-percs=no", "--show=cpu_clock_samples", "out.callgrind"]
    listing = box.run("callgrind_annotate", *words).stdout.replace(",", "")
    assert re.search(rf"^ *{frayed} .*/\* calls fray", listing, re.M)
    export(box, "--inline")
    assert callgrind(box)[1] == plain(inlined)


def test_each_event_has_its_own_values(box, workload):
    events = f"--events={CLOCK},page-faults:1"
    box.run("operf", events, workload("tangle", "-pie"), 50)
    export(box)
    for event in ["cpu-clock", "page-faults"]:
        total = report(box, f"event:{event}").total
        assert pprof_top(box, index=f"{event}_samples")[0] == total
        assert callgrind(box, event=f"{event.replace('-', '_')}_samples")[0] == total
    assert "choose one with event:" in box.refused("opgprof")
    assert "name one, such as" in box.refused("opgprof", "event:page-faults")
    assert not (box.dir / "gmon.out").exists()


def test_a_function_that_starts_some_stacks_keeps_its_total(box, workload):
    program = workload("tangle", "-pie")
    box.run("operf", f"--events={CLOCK}", program, 50)
    box.run("operf", "-g", f"--events={CLOCK}", program, 50)
    export(box, "session:current,previous")
    both = report(box, "session:current,previous").symbols[PULL]
    assert both > report(box).symbols[PULL]
    assert callgrind(box, "--inclusive=yes")[1][PULL] >= both


def test_gprof_counts_past_the_limit_of_a_bin(box, workload):
    program = workload("tangle", "-pie")
    box.run("operf", "--events=cpu-clock:50000", program, 300)
    once = report(box, program).symbols[PULL]
    # Its loop has at most three instructions.
    copies = [f"copy{i}" for i in range(4 * 65535 // once)]
    samples = box.dir / "oprofile_data/samples"
    for name in copies:
        shutil.copytree(samples / "current", samples / name)
    box.run("opgprof", program, "session:" + ",".join(copies))
    assert gprof(box, program)[PULL] == once * len(copies)
    box.run("opgprof", "--threshold=99", program)
    assert gprof(box, program) == {}


ODD_CODE = r"""
#define FUNCTION(name) ".type " name ", @function\n" name ":\n"
#define END(name) ".size " name ", . - " name "\n"
#define LOOP "mov $1000, %ecx\n1: dec %ecx\njnz 1b\n"
__asm__(".text\n.globl odd, after, outer\n.balign 16\n"
        FUNCTION("odd") "lfence\nlfence\nlfence\nnop\nret\n" END("odd")
        FUNCTION("after") LOOP "ret\n" END("after")
        FUNCTION("outer") "jmp outer.part.0\n" END("outer")
        FUNCTION("outer.part.0") LOOP "ret\n" END("outer.part.0"));
void odd(void), after(void), outer(void);
int main(void) {
    for (int i = 0; i < 100000; i++) {
        for (int j = 0; j < 30; j++) odd();
        after(), outer();
    }
}
"""


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="needs x86-64")
@pytest.mark.parametrize("bits", ["-m64", "-m32"])
def test_gprof_credits_no_sample_to_a_neighbour(box, bits):
    """odd() ends in the two bytes in which after() starts."""
    (box.dir / "odd.c").write_text(ODD_CODE)
    box.run("gcc", "-O1", "-no-pie", "-fno-pic", bits, "odd.c", "-o", "odd")
    box.run("operf", f"--events={CLOCK}", "./odd")
    ours = report(box, "lib-image:odd").symbols
    hidden = ours.pop("outer.part.0")
    assert f"left out {hidden} of " in box.run("opgprof", "odd").stderr
    assert gprof(box, "odd") == ours
    box.run("strip", "odd")
    assert "which gprof needs" in box.refused("opgprof", "odd")


def printable(name):
    escape = r"[\x00-\x1f\udc80-\udcff]"
    return re.sub(escape, lambda found: f"\\x{ord(found[0]) & 0xFF:02x}", name)


def literal(name):
    return '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(name)) + '"'


def record_hostile_names(box):
    """Each name is that of a function, its source file and its thread."""
    text = "#include <sys/prctl.h>\n#include <time.h>\n"
    for i, name in enumerate(HOSTILE):
        text += f"""#line 1 {literal(name)}
        void f{i}(void) {{
            prctl(PR_SET_NAME, {literal(name)});
            for (clock_t end = clock() + 10000; clock() < end;)
                for (volatile int i = 0; i < 100000; i++);
        }}\n"""
    calls = "".join(f"f{i}();" for i in range(len(HOSTILE)))
    (box.dir / "names.c").write_text(text + f"int main(void) {{ {calls} }}")
    box.run("gcc", "-g", "names.c", "-o", "names")
    # objcopy cannot be given a name with an equals sign.
    marks = [chr(ord("A") + i) + "_" * (len(n) - 1) for i, n in enumerate(HOSTILE)]
    marks = [f"{mark}_name" for mark in marks]
    renames = [f"--redefine-sym=f{i}={mark}" for i, mark in enumerate(marks)]
    box.run("objcopy", *renames, "names", "=<b>,;.x")
    content = (box.dir / "=<b>,;.x").read_bytes()
    for mark, name in zip(marks, HOSTILE):
        content = content.replace(mark.encode(), os.fsencode(name) + bytes(5))
    (box.dir / "=<b>,;.x").write_bytes(content)
    box.run("operf", "-g", f"--events={CLOCK}", "./=<b>,;.x")


def test_hostile_names_stay_text(box):
    need("xmllint")
    record_hostile_names(box)
    # In an ELF symbol, what follows an @ is its version.
    names = {printable(name) for name in HOSTILE if "@" not in name}
    threads = {printable(name[:15]) for name in HOSTILE}
    total = report(box).total

    for words in [["-lg"], ["-c"], ["--tree"], ["-l", "--by=comm"], []]:
        text = box.run("opreport", "--format=csv", *words).stdout
        rows = list(csv.reader(io.StringIO(text)))
        assert len({len(row) for row in rows}) == 1
        cells = {cell for row in rows for cell in row}
        assert not [cell for cell in cells if re.match(r" *[-=+@]", cell)]
        if "--by=comm" in words:
            assert "'@SUM(A1)" in cells
        if words:
            assert names - {cell.removeprefix("'") for cell in cells} == set()

    for words in [["-dg"], ["-c"], ["--by=comm"]]:
        box.run("opreport", "--xml", "-o", "out.xml", *words)
        box.run("xmllint", "--noout", "out.xml")
        tree = ET.parse(box.dir / "out.xml")
        assert {node.get("name") for node in tree.iter("symboldata")} >= names
    box.run("opreport", "--xml", "-o", "out.xml")
    counted = box.run("xmllint", "--xpath", "sum(//symbol/count)", "out.xml").stdout
    assert int(counted) == total

    def restored(name):
        return name.replace(r"\x3b", ";").replace(r"\x20", " ")

    text = box.run("opreport", "--format=folded").stdout
    folded = [line.rpartition(" ") for line in text.splitlines()]
    assert sum(int(samples) for _, _, samples in folded) == total
    stacks = [[restored(name) for name in stack.split(";")] for stack, _, _ in folded]
    assert {stack[0] for stack in stacks} >= threads
    assert {stack[-1] for stack in stacks} >= names

    export(box)
    counted, costs = callgrind(box)
    assert counted == costs.total() == total
    assert {restored(name) for name in costs} >= names
    counted, functions = pprof_top(box, "-noinlines")
    assert counted == total
    assert {name.strip() for name in functions} >= {name.strip() for name in names}
    raw = pprof(box, "-raw")
    assert all(f"comm:[{thread}]" in raw for thread in threads)


def test_binary_output_is_not_written_to_a_terminal(box, workload):
    box.run("operf", workload("tangle", "-pie"), 20)
    ours, terminal = pty.openpty()
    with open(ours), open(terminal):
        assert "-o" in box.refused("opreport", "--format=pprof", stdout=terminal)
        box.run("opreport", "--format=pprof", "-o", "out.pprof", stdout=terminal)
    assert "--threshold" in box.refused("opreport", "--format=callgrind", "-t", "1")
    assert "No space" in box.refused("opreport", "--format=pprof", "-o", "/dev/full")
