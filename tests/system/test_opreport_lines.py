"""opreport's source lines, inlined functions and XML, on real recordings."""

import collections
import csv
import io
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from expect import CLOCK, assert_shares
from report import report

MIX = "mix (inlined)"


def tool(*words):
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def source(source_dir):
    return source_dir / "tests/workloads/inlined.c"


@pytest.fixture
def line(source):
    """line("in mix") is the number of the line with that comment."""
    lines = source.read_text().splitlines()
    return lambda mark: next(
        number for number, text in enumerate(lines, 1) if f"/* {mark} */" in text
    )


@pytest.fixture
def program(box, workload):
    program = workload("inlined", "-O2")
    box.run("operf", "--events", CLOCK, program, 400)
    return program


def test_details_fall_on_the_lines_that_did_the_work(box, program, source, line):
    samples = collections.Counter()
    for row in report(box, "-dgx", program).json["rows"]:
        samples[row["symbol"], row["file"], row["line"]] += row["samples"]
    expected = {
        ("first", str(source), line("in mix")): 2,
        ("first", str(source), line("in first")): 1,
        ("second", str(source), line("in mix")): 1,
    }
    assert_shares(samples, expected)
    assert sum(samples[key] for key in expected) > 0.95 * samples.total()


def test_every_address_has_the_line_that_addr2line_gives(box, program):
    table = box.run("opreport", "-dgx", "--format=csv", program).stdout
    rows = [row for row in csv.DictReader(io.StringIO(table)) if row["file"]]
    theirs = tool("addr2line", "-e", program, *(row["address"] for row in rows))
    assert len(rows) >= 3
    assert [f"{row['file']}:{row['line']}" for row in rows] == [
        place.partition(" (")[0] for place in theirs.splitlines()
    ]


def test_text_shows_and_sorts_by_where_functions_start(box, program, source, line):
    words = ["-lgx", "-i", "first,second", program]
    lines = box.run("opreport", "--sort=debug", "-r", *words).stdout.splitlines()
    assert lines[2] == "samples  %        linenr info                 symbol name"
    assert [text[46:] for text in lines[3:]] == ["second", "first"]
    start = line("start of first")
    assert lines[4][18:46] == f"inlined.c:{start}".ljust(28)
    assert f" {source}:{start} " in box.run("opreport", "-f", *words).stdout


def test_inline_gives_all_copies_of_a_function_one_row(box, program, line):
    inlined = report(box, "--inline", "-gx", program)
    assert_shares(inlined.symbols, {MIX: 3, "first": 1})
    assert inlined.symbols["second"] < 0.02 * inlined.total
    assert inlined.total == report(box, "-x", program).total
    (mix,) = (row for row in inlined.json["rows"] if row["symbol"] == MIX)
    assert (mix["inlined"], mix["line"], mix["size"]) == (True, line("in mix"), None)
    assert report(box, "--inline", "-i", "mix").symbols == {MIX: mix["samples"]}


def test_inlined_calls_are_frames_even_without_recorded_stacks(box, program):
    folded = box.run("opreport", "--inline", "--format=folded").stdout
    lines = (text.rpartition(" ") for text in folded.splitlines())
    expected = {
        f"inlined;first;stir (inlined);{MIX}": 2,
        "inlined;first": 1,
        f"inlined;second;{MIX}": 1,
    }
    assert_shares({stack: int(count) for stack, _, count in lines}, expected)


def test_missing_lines_are_explained_once_and_come_with_a_debug_file(box, workload):
    whole = workload("inlined", "-O2")
    program = box.dir / "bare"
    tool("strip", "--strip-debug", "-o", program, whole)
    box.run("operf", "--events", CLOCK, program, 200)
    without = report(box, "-gx", program)
    assert without.stderr.count("have no source line") == 1
    assert str(program) in without.stderr
    assert {row["file"] for row in without.json["rows"]} == {None}
    build = re.search(r"Build ID: (\w+)", tool("readelf", "-n", whole))[1]
    directory = box.mkdir(f"debug/.build-id/{build[:2]}")
    tool("objcopy", "--only-keep-debug", whole, directory / f"{build[2:]}.debug")
    found = report(box, "-gx", "--debug-dir=debug", program)
    assert "have no source line" not in found.stderr
    assert found.json["rows"][0]["file"].endswith("/inlined.c")


def test_op2calltree_reads_our_totals(box, program, source, line):
    if not shutil.which("op2calltree"):
        pytest.skip("needs op2calltree, from kcachegrind-converters")
    box.run("op2calltree", input=box.run("opreport", "-gdf").stdout)
    samples, lines, summary = collections.Counter(), collections.Counter(), 0
    for path in box.dir.glob("oprof.out.*"):
        assert str(source) in path.read_text()
        for text in path.read_text().splitlines():
            if text.startswith("summary:"):
                summary += int(text.split()[1])
            elif text.startswith("fn="):
                function = text[3:]
            elif text.startswith("0x"):
                _, number, count = text.split()
                samples[function] += int(count)
                lines[function, int(number)] += int(count)
    ours = report(box)
    assert (summary, samples) == (ours.total, ours.symbols)
    assert_shares(lines, {("first", line("in mix")): 2, ("first", line("in first")): 1})


def test_xml_holds_what_eclipse_reads(box, program, source, line):
    words = ["--session-dir=oprofile_data", "-Xdg", "event:cpu-clock"]
    result = box.run("opreport", *words)
    assert result.stderr == ""
    profile = ElementTree.fromstring(result.stdout)
    ours = report(box)
    binary = profile.find("binary")
    assert binary.get("name") == str(program)
    assert int(binary.findtext("count")) == ours.total
    assert profile.find("setup/eventsetup").get("setupcount") == CLOCK.split(":")[1]
    samples = collections.Counter()
    for symbol in binary.iter("symbol"):
        same_id = f"[@id='{symbol.get('idref')}']"
        details = profile.findall(f"detailtable/symboldetails{same_id}/detaildata")
        count = int(symbol.findtext("count"))
        assert sum(int(detail.findtext("count")) for detail in details) == count
        samples[profile.find(f"symboltable/symboldata{same_id}").get("name")] += count
    assert samples == ours.symbols
    first = profile.find("symboltable/symboldata[@name='first']")
    assert first.get("file") == str(source)
    assert first.get("line") == str(line("start of first"))


def test_xml_holds_the_code_that_objdump_shows(box, program):
    profile = ElementTree.fromstring(box.run("opreport", "-Xd").stdout)
    first = profile.find("symboltable/symboldata[@name='first']")
    listing = tool("objdump", "--disassemble=first", "--wide", program)
    code = re.findall(r"^ +[0-9a-f]+:\t([0-9a-f ]+)", listing, re.MULTILINE)
    ours = profile.findtext(f"bytestable/bytes[@id='{first.get('id')}']")
    assert ours == "".join(code).replace(" ", "").upper()


def test_a_function_without_a_prologue_is_placed_in_its_own_file(box):
    """LLVM then starts its rows with those of the library code that it inlined."""
    if not shutil.which("rustc"):
        pytest.skip("needs rustc")
    (box.dir / "leaf.rs").write_text(
        "#[inline(never)] fn leaf(v: &[u64]) -> u64 { v.iter().fold(1, |a, b| a * b ^ a >> 3) }\n"
        "fn main() { let v: Vec<u64> = (0..100000).collect();\n"
        '    println!("{}", (0..500).map(|i| leaf(&v[i..])).sum::<u64>()); }\n'
    )
    subprocess.run(["rustc", "-O", "-g", "leaf.rs"], cwd=box.dir, check=True)
    box.run("operf", "./leaf")
    top = report(box, "--debug-info", "-i", "leaf::leaf").json["rows"][0]
    assert (top["file"], top["line"]) == (str(box.dir / "leaf.rs"), 1)
