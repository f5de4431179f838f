"""The examples of the README, the manual, the man pages and each --help work.

Those that example_rules.py keeps off a shared machine are only checked against the
programs' options here; tests/guest/test_examples.py runs most of them.
"""

import contextlib
import os
import pty
import re
import select
import shutil
from pathlib import Path

import pytest
import stand_ins
from clickhouse import TOOLS, clickhouse, fleet  # noqa: F401
from example_rules import GUEST, HERE, NOWHERE, SERVER, place_of, shortened
from manual import COMMANDS, MAN_PAGES, PAGES, PROGRAMS
from manual import examples, mentions, simple_commands, unknown_options
from sandbox import Sandbox, wait_until
from traces import require_tracing

SOURCES = [*PAGES, *MAN_PAGES, *COMMANDS]
each_source = pytest.mark.parametrize("source", SOURCES, ids=lambda s: Path(s).name)
OTHER_TOOLS = f"/usr/share/perl5/Devel/NYTProf:{TOOLS}/bin"
SHELL = """set -e -o pipefail
sudo() { "$@"; }
"""
GATE_FAILS = 2


class Stage:
    """A working directory that is set anew for each block of examples."""

    def __init__(self, box, program):
        self.box, self.original = box, box.base / "original"
        box.env["TZ"] = stand_ins.zone_at_noon()
        box.env["PATH"] += f":{OTHER_TOOLS}"
        stand_ins.furnish(box, program)
        shutil.copytree(box.dir, self.original)
        self.pid = box.start(program, "serve").pid

    def play(self, block, request):
        shutil.rmtree(self.box.dir)
        shutil.copytree(self.original, self.box.dir)
        if "--compare old" in str(block) and "mkdir" not in str(block):
            stand_ins.add_runs(self.box)
        if re.match("(sudo )?opreport .*--(off-cpu|wall)", block[0]):
            block = ["operf --off-cpu ./server", *block]
        for statement in block:
            if re.search("--insn|--calls|--branches", statement):
                stand_ins.add_instruction_traces(self.box)
            if place_of(statement) == HERE:
                self.require(statement, request)
                self.run(self.adapted(statement, request))

    def require(self, statement, request):
        for name, *_ in simple_commands(statement):
            if name not in {"for", "export"} and not shutil.which(name, os.F_OK, self.box.env["PATH"]):
                pytest.skip(f"needs {name}")
        if "--off-cpu" in statement:
            request.getfixturevalue("bpf")
        if re.search("optrace (record|list)|sched:|--tracepoints", statement):
            require_tracing(self.box)

    def adapted(self, statement, request):
        if re.search(SERVER, statement):
            fleet = request.getfixturevalue("fleet")
            stand_ins.fill_fleet(self.box, fleet)
            statement = re.sub(SERVER, f"'{fleet.url}'", statement)
        for pattern, stand_in in [
            (r"(?<=[ =])1234\b|\$\(pidof -s postgres\)", self.pid),
            ("--history", f"--history --session-dir={self.box.base}/history"),
            ("--check-config", "--check-config --config=oprofiled.conf"),
        ]:
            statement = re.sub(pattern, str(stand_in), statement)
        return shortened(statement)

    def run(self, statement):
        words = ["bash", "-c", SHELL + statement]
        if "optop" in statement:
            self.run_on_terminal(words)
        elif "--follow" in statement:
            self.run_until_ended(statement)
        else:
            done = self.box.run(*words, status=None)
            allowed = {0, GATE_FAILS} if "--fail-above" in statement else {0}
            assert done.returncode in allowed, f"{statement}\n{done.stderr}"

    def run_until_ended(self, statement):
        process = self.box.start("bash", "-c", f"exec {statement} --verbose")
        assert select.select([process.stderr, process.stdout], [], [], 60)[0]
        process.terminate()
        process.finish()

    def run_on_terminal(self, words):
        """Press q once the program has drawn something."""
        ours, theirs = pty.openpty()
        with open(ours, "r+b", buffering=0) as terminal, open(theirs, "rb"):
            streams = {"stdin": theirs, "stdout": theirs}
            process = self.box.start(*words, env={"TERM": "xterm"}, **streams)

            def has_ended():
                if select.select([terminal], [], [], 0)[0] and terminal.read(1 << 16):
                    terminal.write(b"q")
                return process.poll() is not None

            wait_until(has_ended, words[-1])
            process.finish()


@pytest.fixture(scope="module")
def stage(scratch, programs, workload):
    if os.geteuid() != 0:
        pytest.skip("needs root")
    (scratch / "stage").mkdir()
    with contextlib.closing(Sandbox(scratch / "stage", programs, 0)) as box:
        yield Stage(box, workload("stand_in", "-static"))


@each_source
def test_each_example_has_a_rule_and_only_real_options(source, programs):
    statements = sum(examples(source, programs), [])
    for statement in statements:
        place_of(statement)
    for statement in statements + (mentions(source.read_text()) if source in PAGES else []):
        for words in simple_commands(statement):
            if words[0] in PROGRAMS:
                assert unknown_options(programs, words) == [], statement


@each_source
def test_the_examples_run(source, programs, stage, request):
    lacks = set()
    for block in examples(source, programs):
        try:
            if HERE in map(place_of, block):
                stage.play(block, request)
        except pytest.skip.Exception as lack:
            lacks.add(lack.msg)
    if lacks:
        pytest.skip(f"some examples were left out: {', '.join(sorted(lacks))}")


def test_examples_are_found_in_each_kind_of_source(programs, source_dir):
    for source, statement in [
        (source_dir / "README.md", "sudo opreport --symbols"),
        (source_dir / "doc/stacks.md", "opreport -cgf | gprof2dot -f oprofile"),
        (source_dir / "doc/boards.md", "operf ./server"),
        (source_dir / "doc/man/operf.1", "operf --pid=1234 --duration=10"),
        ("optop", "optop -- make -j8"),
    ]:
        assert statement in sum(examples(source, programs), [])


def test_a_wrong_or_new_example_is_noticed(programs):
    for words, unknown in [
        ("opreport -lZg --no-such=1 -t -1", ["-Z", "--no-such"]),
        ("operf -F 99 make --no-such", []),
        ("optrace replay", ["optrace replay"]),
    ]:
        assert unknown_options(programs, words.split()) == unknown
    assert place_of("make && sudo operf -g --system-wide ./server") == GUEST
    assert place_of("make && sudo make install") == NOWHERE
    for statement in ["opreport | rm -r x", "opreport -o /etc/x", "oppush http://db"]:
        with pytest.raises(AssertionError, match="no rule"):
            place_of(statement)
