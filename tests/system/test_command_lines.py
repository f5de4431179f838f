"""What all programs' command lines have in common."""

import os
import re
import threading

import pytest
from manual import COMMANDS

UNUSED_PID = 2**22 - 1
READERS = ["opreport", "opannotate -s", "opgprof", "oparchive -o out"]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_usage_and_version_succeed(unprivileged, command):
    def answer(option):
        done = unprivileged.run(*command.split(), option)
        if (command, option) == ("opcontrol", "--help"):  # Eclipse relies on this
            return done.stderr
        assert not done.stderr
        return done.stdout

    program = command.split()[0]
    assert re.match(rf"\S*{program}: oprofile \S+ compiled on ", answer("--version"))
    brief, whole = answer("--usage"), answer("--help")
    assert brief.startswith(f"Usage: {command} ") and len(brief) < len(whole)
    assert "--version" in brief


@pytest.mark.parametrize("command", sorted(set(COMMANDS) - {"opcontrol"}))
def test_an_unknown_option_gets_one_line(unprivileged, command):
    done = unprivileged.run(*command.split(), "--colour", status=1)
    cure = f"see {command} --help"
    assert done.stderr == f"{command.split()[0]}: --colour: unknown option; {cure}\n"
    assert not done.stdout


@pytest.mark.parametrize(
    "words",
    [
        "operf --duration=3x true",
        "operf --delay=3x true",
        "operf --resolution=3x true",
        "ocount --duration=3x true",
        "optrace record --duration=3x",
        "opimport --resolution=3x perf.data",
        "optop --window=3x",
        "oppush --interval=3x --follow",
    ],
)
def test_a_bad_duration_is_told_alike(unprivileged, words):
    option = re.search(r"--\w+", words)[0]
    said = unprivileged.run(*words.split(), status=1).stderr
    assert re.fullmatch(rf'{words.split()[0]}: {option}: "3x" is not a duration.*\n', said)


@pytest.mark.parametrize("command", ["operf", "optrace record", "optrace report"])
def test_a_bad_list_names_its_option(unprivileged, command):
    assert "--cpu: expected numbers" in unprivileged.refused(*command.split(), "--cpu=x")
    assert "list is empty" in unprivileged.refused(*command.split(), "--pid=")
    twice = [f"--pid={os.getpid()}", "--pid="]
    assert "list is empty" in unprivileged.refused(*command.split(), *twice)


def test_a_missing_trace_gets_its_cure(unprivileged):
    assert "with optrace record" in unprivileged.refused("optrace", "report")


def test_slips_in_a_report_get_their_own_cures(box, workload):
    box.run("operf", workload("two_parts"), 20, 20)
    for words, cure in [
        (["pdi:12"], "did you mean pid:?"),
        (["*two_parts", "com:a"], "did you mean comm:?"),
        (["session:curent"], "did you mean current?"),
        (["oprofile_data"], "give --session-dir=oprofile_data"),
        (["libc.so.6"], "like '*/libc.so.6'"),
        (["--session-dir="], "needs a directory"),
        (["-l", "-i", ""], "the list is empty"),
    ]:
        assert cure in box.run("opreport", *words, status=1).stderr
    box.run("cp", workload("two_parts"), "pdi:12")
    assert "two_parts" in box.run("opreport", "pdi:12").stdout


def test_a_file_that_is_no_program_gets_its_cure(box):
    box.run("touch", "source.c")
    assert "interpreter" in box.run("operf", "./source.c", status=126).stderr


def test_a_missing_session_is_told_alike(unprivileged):
    runs = (unprivileged.run(*r.split(), "--session-dir=none", status=1) for r in READERS)
    (said,) = {done.stderr.partition(": ")[2] for done in runs}
    assert "none" in said and said.count("\n") == 1


@pytest.mark.parametrize("words", ["operf -p", "ocount -p", "optrace record -e sched -P"])
def test_a_wrong_pid_gets_its_cure(box, words):
    said = box.run(*words.split(), UNUSED_PID, status=1).stderr
    assert f"there is no process {UNUSED_PID}; 'pgrep NAME'" in said


def test_a_thread_is_told_from_a_missing_process(box):
    said = []

    def ask():
        said.append(box.refused("operf", "--pid", threading.get_native_id()))

    thread = threading.Thread(target=ask)
    thread.start()
    thread.join()
    assert "that is a thread" in said[0]


@pytest.mark.parametrize(
    "words", ["--verbose", "-tV", "-V -t", "-V misc,debug"]
)
def test_verbose_leaves_the_command_whole(box, words):
    done = box.run("operf", *words.split(), "echo", "-V", "all", "--verbose")
    assert done.stdout == "-V all --verbose\n"
    assert "operf: event " in done.stderr


def test_an_option_is_not_taken_for_a_topic(unprivileged):
    assert '"g"' in unprivileged.refused("operf", "-Vg", "true")


@pytest.mark.parametrize("option", ["--callgraph=-1", "--ring-samples=many"])
def test_the_daemon_refuses_a_bad_number(unprivileged, option):
    said = unprivileged.refused("oprofiled", "--session-dir=data", option)
    assert "expected a number" in said


@pytest.mark.parametrize("words", ["--fleet", "--fleet time:-1h", "--fleet="])
def test_a_fleet_without_a_server_names_the_variable(unprivileged, words):
    assert "OPSCOPE_FLEET_URL" in unprivileged.refused("opreport", *words.split())
