"""opreport's call reports on real stacks, and the programs that read them."""

import collections
import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from expect import CLOCK, assert_shares
from report import report

CALLERS = {"left": 5, "right": 3, "recurse": 2}
FLAMEGRAPH = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
GPROF2DOT = shutil.which("gprof2dot") or shutil.which(CACHE / "opscope-tests/bin/gprof2dot")


def tool(*words, input=None):
    result = subprocess.run(words, input=input, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def record(box, program):
    box.run("operf", "--callgraph", "--events", CLOCK, program, 400)


@pytest.fixture
def program(box, workload):
    program = workload("call_paths")
    record(box, program)
    return program


def folded(box, *words):
    lines = box.run("opreport", "--format=folded", *words).stdout.splitlines()
    stacks = {line.rpartition(" ")[0]: int(line.rpartition(" ")[2]) for line in lines}
    assert len(stacks) == len(lines)
    return stacks


def from_main(stacks):
    return {stack.partition(";main;")[2]: count for stack, count in stacks.items()}


def callers_of(graph, callee):
    arcs = graph.json["arcs"]
    return {arc["caller"]: arc["samples"] for arc in arcs if arc["callee"] == callee}


def test_arcs_have_the_known_shares_and_recursion_counts_once(box, program):
    graph = report(box, "--callgraph")
    assert_shares(callers_of(graph, "leaf"), CALLERS)
    assert graph.symbols == report(box).symbols
    totals = {row["symbol"]: row["total_samples"] for row in graph.json["rows"]}
    assert_shares(totals, CALLERS)
    assert callers_of(graph, "recurse")["recurse"] <= totals["recurse"]
    assert totals["main"] == report(box, "--focus=main").total


def test_folded_stacks_hold_every_sample_and_inlined_callers(box, program):
    stacks = folded(box)
    assert sum(stacks.values()) == report(box).total
    deep = "recurse;" * 6
    assert_shares(from_main(stacks), {"left;leaf": 5, "right;leaf": 3, f"{deep}leaf": 2})
    assert max(stacks, key=stacks.get).startswith("call_paths;_start;")
    expected = {
        "left;leaf;burn (inlined)": 5,
        "right;relay (inlined);leaf;burn (inlined)": 3,
    }
    assert_shares(from_main(folded(box, "--inline")), expected)


@pytest.mark.parametrize("inverted", [False, True])
def test_each_path_of_the_tree_has_the_samples_of_its_stacks(box, program, inverted):
    expected = collections.Counter()
    for stack, count in folded(box).items():
        frames = stack.split(";")[1:][:: -1 if inverted else 1]
        for end in range(len(frames)):
            expected[tuple(frames[: end + 1])] += count
    words = ["--tree", "--inverted"] if inverted else ["--tree"]
    paths, totals = {None: ()}, collections.Counter()
    for node in report(box, *words).json["tree"]:
        paths[node["node"]] = (*paths[node["parent"]], node["symbol"])
        totals[paths[node["node"]]] += node["total_samples"]
    assert totals == expected


def test_focus_and_ignore_divide_the_samples(box, program):
    total = report(box).total
    kept, rest = report(box, "--focus=r[ie][gc]*"), report(box, "--ignore=r[ie][gc]*")
    assert kept.total + rest.total == total
    assert_shares({"kept": kept.total, "rest": rest.total}, {"kept": 1, "rest": 1})
    relayed = report(box, "--inline", "--focus=relay").total
    assert_shares({"in": relayed, "out": total - relayed}, {"in": 3, "out": 7})


def test_kernel_frames_hang_below_their_user_callers(root, workload):
    record(root, workload("kernel_heavy"))
    rows = report(root).json["rows"]
    in_kernel = sum(row["samples"] for row in rows if row["kind"] == "kernel")
    rows = report(root, "--focus=main").json["rows"]
    below_main = sum(row["samples"] for row in rows if row["kind"] == "kernel")
    assert below_main > 0.9 * in_kernel > 200


def test_callers_gain_names_from_a_later_debug_file(box, workload):
    whole = workload("call_paths", "-DUNSEEN")
    program = box.dir / "bare"
    tool("strip", "--keep-symbol=leaf", "-o", program, whole)
    record(box, program)
    before = report(box, "--callgraph")
    assert not set(CALLERS) & set(callers_of(before, "leaf"))
    assert str(program) not in [image["image"] for image in before.json["unnamed"]]
    build = re.search(r"Build ID: (\w+)", tool("readelf", "-n", whole))[1]
    directory = box.mkdir(f"debug/.build-id/{build[:2]}")
    tool("objcopy", "--only-keep-debug", whole, directory / f"{build[2:]}.debug")
    after = report(box, "--callgraph", "--debug-dir=debug")
    assert_shares(callers_of(after, "leaf"), CALLERS)


def test_xml_has_the_callers_of_the_json(box, program):
    profile = ElementTree.fromstring(box.run("opreport", "-Xc").stdout)
    names = {data.get("id"): data.get("name") for data in profile.iter("symboldata")}
    symbols = profile.findall("binary/symbol")
    (leaf,) = (symbol for symbol in symbols if names[symbol.get("idref")] == "leaf")
    assert callers_of(report(box, "-c"), "leaf") == {
        names[caller.get("idref")]: int(caller.findtext("count"))
        for caller in leaf.find("callers").iter("symbol")
    }


@pytest.mark.skipif(not GPROF2DOT, reason="needs gprof2dot, from conda-forge")
def test_gprof2dot_reads_the_call_graph(box, program):
    text = box.run("opreport", "-cgf").stdout
    dot = tool(GPROF2DOT, "-f", "oprofile", input=text)
    graph = report(box, "--callgraph")
    for name, samples in callers_of(graph, "leaf").items():
        share = re.search(rf':{name}" -> "[^"]*:leaf" .*label="([\d.]+)%', dot)[1]
        assert float(share) == pytest.approx(100 * samples / graph.total, abs=0.5)


@pytest.mark.skipif(not FLAMEGRAPH.exists(), reason="needs libdevel-nytprof-perl")
def test_flamegraph_reads_the_folded_stacks(box, program):
    text = box.run("opreport", "--format=folded").stdout
    picture = ElementTree.fromstring(tool("perl", FLAMEGRAPH, input=text))
    boxes = collections.Counter()
    for title in picture.findall(".//{*}title"):
        name, samples = re.match(r"(.*) \(([\d,]+) samples", title.text).groups()
        boxes[name] = max(boxes[name], int(samples.replace(",", "")))
    assert boxes["all"] == report(box).total
    assert_shares(boxes, CALLERS)
