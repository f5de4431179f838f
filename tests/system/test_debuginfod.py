"""Files from debuginfod: Debian's server, and ours that misbehave, on loopback."""

import contextlib
import http.server
import os
import pty
import shutil
import signal
import socket
import threading
import time

import pytest
from expect import SHARES, assert_shares
from report import report
from sandbox import read_until
from test_names import OTHER_BUILD, assert_unnamed, build_id, record, stripped_copy
from test_opannotate import annotate, build, samples_at
from trial import OurTrial

LOOPBACK = "127.0.0.1"


@pytest.fixture(autouse=True)
def needs_the_library(build_dir):
    if "#define HAVE_DEBUGINFOD" not in (build_dir / "config.h").read_text():
        pytest.skip("needs a build with libdebuginfod")


def use_server(box, port):
    box.env["DEBUGINFOD_URLS"] = f"http://{LOOPBACK}:{port}"
    box.env["DEBUGINFOD_CACHE_PATH"] = str(box.home / "cache")


def reasons(box):
    return box.run("opreport", "--stats").stdout


@pytest.fixture
def mock(box):
    """mock(answer) serves answer(request), and returns the list of paths asked for."""
    with contextlib.ExitStack() as stack:

        def serve(answer):
            asked = []

            class Handler(http.server.BaseHTTPRequestHandler):
                def do_GET(self):
                    asked.append(self.path)
                    with contextlib.suppress(ConnectionError):
                        answer(self)

            server = http.server.ThreadingHTTPServer((LOOPBACK, 0), Handler)
            stack.enter_context(server)
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            stack.callback(server.shutdown)
            use_server(box, server.server_port)
            return asked

        yield serve


def sending(content, pieces=1, pause=0, stated=None):
    def answer(request):
        request.send_response(200)
        request.send_header("Content-Length", stated or len(content))
        request.end_headers()
        step = len(content) // pieces + 1
        for at in range(0, len(content), step):
            request.wfile.write(content[at : at + step])
            time.sleep(pause)

    return answer


def silence(request):
    request.rfile.read(1)  # until the client hangs up


@pytest.fixture
def program(box, workload):
    """A program whose stripped copy has been recorded."""
    record(box, stripped_copy(box, workload("shares")), 100)
    return workload("shares")


# The server cannot be told to listen on loopback alone, so it and its client get
# a network that has nothing else.
WITH_SERVER = """
ip link set lo up
DEBUGINFOD_URLS= debuginfod --port=8002 --database=:memory: -F "$0" >log 2>&1 &
for try in $(seq 1000); do
	rm -rf "$DEBUGINFOD_CACHE_PATH"
	if debuginfod-find debuginfo "$1" >&2; then break; fi
	[ "$try" -lt 1000 ] || { cat log >&2; exit 1; }
	sleep 0.05
done
rm -rf "$DEBUGINFOD_CACHE_PATH"
shift; "$@"
"""


@pytest.mark.skipif(not shutil.which("debuginfod"), reason="needs debuginfod")
def test_debians_server_gives_names_and_the_cache_keeps_them(root, workload):
    program = workload("shares")
    record(root, stripped_copy(root, program), 200)
    (root.dir / "stripped").unlink()
    use_server(root, 8002)
    alone = ["unshare", "--net", "--pid", "--fork", "--kill-child"]
    served = [*alone, "sh", "-ec", WITH_SERVER, program.parent, build_id(root, program)]
    assert_shares(report(root, prefix=served).symbols, SHARES)
    assert_shares(report(root, prefix=alone).symbols, SHARES)


def test_only_reports_of_names_ask_and_only_for_what_matters(box, workload, mock):
    program = workload("shares")
    asked = mock(sending(program.read_bytes()))
    stripped = stripped_copy(box, program)
    box.run("objcopy", "--strip-all", workload("shares", *OTHER_BUILD), "minor")
    record(box, "sh", "-c", f"{stripped} 600; ./minor 2")
    box.run("opreport")
    assert not asked
    found = report(box)
    assert_shares(found.symbols, SHARES)
    assert found.images["minor"]
    assert asked == [f"/buildid/{build_id(box, program)}/debuginfo"]


def test_the_library_is_not_loaded_while_nothing_is_missing(box, workload, mock):
    mock(silence)
    record(box, workload("shares", "-static"), 200)
    loaded = box.run("opreport", "-l", env={"LD_DEBUG": "files"}).stderr
    assert "libelf" in loaded and "libcurl" not in loaded


def test_the_binary_is_fetched_to_place_file_offsets(user, workload, mock, box):
    program = workload("shares", "-no-pie")
    shutil.copy(program, user.dir / "gone")
    shell = user.start("sh", "-c", "echo ready; read go; ./gone 100; rm gone")
    read_until(shell.stdout, "ready")
    trial = OurTrial(user, workload)
    operf = trial.attach(shell.pid)
    trial.signal(operf, signal.SIGSTOP)  # so that it never sees the file
    shell.finish()
    trial.signal(operf, signal.SIGCONT)
    operf.finish()
    assert not report(user).symbols["seventy"]
    asked = mock(sending(program.read_bytes()))
    user.env.update({"DEBUGINFOD_URLS": box.env["DEBUGINFOD_URLS"]})
    assert_shares(report(user).symbols, SHARES)
    assert f"/buildid/{build_id(user, program)}/executable" in asked


@pytest.mark.skipif(not shutil.which("dwz"), reason="needs dwz")
def test_lines_come_with_the_dwz_file_that_they_need(box, workload, mock):
    shutil.copy(workload("shares"), box.dir / "full")
    shutil.copy(workload("shares", *OTHER_BUILD), box.dir / "other")
    box.run("dwz", "-m", "common", "-M", "/nowhere/common", "full", "other")
    box.run("objcopy", "--strip-debug", "full", "program")
    files = {
        f"/buildid/{build_id(box, name)}/debuginfo": (box.dir / name).read_bytes()
        for name in ["full", "common"]
    }
    record(box, "./program", 100)
    asked = mock(lambda request: sending(files.get(request.path, b"?"))(request))
    assert (
        report(box, "program", "--inline")
        .symbols.most_common(1)[0][0]
        .startswith("burn")
    )
    assert set(files) <= set(asked)


def test_a_server_that_is_down_gives_its_reason(box, program):
    with socket.socket() as unheard:
        unheard.bind((LOOPBACK, 0))
        use_server(box, unheard.getsockname()[1])
        assert "debuginfod failed: Connection refused" in reasons(box)
        assert_unnamed(report(box))


def test_a_server_without_the_file_gives_its_reason(box, program, mock):
    mock(lambda request: request.send_error(404))
    assert "debuginfod has no debug file" in reasons(box)


def test_a_silent_server_is_waited_for_once(box, workload, mock):
    box.run("objcopy", "--strip-all", workload("shares", *OTHER_BUILD), "second")
    stripped_copy(box, workload("shares"))
    record(box, "sh", "-c", "./stripped 50; ./second 50")
    asked = mock(silence)
    box.env["DEBUGINFOD_TIMEOUT"] = "1"
    said = reasons(box)
    assert "debuginfod was too slow" in said and "debuginfod was not asked" in said
    assert len(asked) == 1


def test_a_trickle_is_cut_off(box, program, mock):
    mock(sending(program.read_bytes(), pieces=1000, pause=0.1))
    box.env["DEBUGINFOD_MAXTIME"] = "1"
    assert "debuginfod was too slow" in reasons(box)


def test_another_builds_file_is_refused_and_not_kept(box, program, workload, mock):
    other = workload("shares", *OTHER_BUILD)
    mock(sending(other.read_bytes()))
    assert_unnamed(report(box))
    assert f"{build_id(box, other)}, not {build_id(box, program)}" in reasons(box)
    mock(sending(program.read_bytes()))
    assert_shares(report(box).symbols, SHARES)


@pytest.mark.parametrize("damage", ["page", "cut short", "hung up"])
def test_a_damaged_answer_gives_no_name(box, program, mock, damage):
    whole = program.read_bytes()
    answer, reason = {
        "page": (sending(b"<html>Please log in</html>"), "not an ELF file"),
        "cut short": (sending(whole[:5000]), "cut short"),
        "hung up": (sending(whole[:5000], stated=len(whole)), "debuginfod"),
    }[damage]
    mock(answer)
    assert reason in reasons(box)
    assert_unnamed(report(box))


def test_progress_shows_on_a_terminal_only(box, program, mock):
    mock(sending(program.read_bytes(), pieces=6, pause=0.1))
    assert "debuginfod" not in report(box).stderr
    shutil.rmtree(box.home / "cache")
    screen, terminal = pty.openpty()
    box.run("opreport", "-l", stderr=terminal)
    os.write(terminal, b"the end\n")
    with open(screen, "rb", buffering=0, closefd=False) as output:
        shown = read_until(output, "the end").encode()
    os.close(terminal)
    os.close(screen)
    assert b"\rdebuginfod: stripped: " in shown and b"\r\033[K" in shown


@pytest.mark.parametrize("is_right", [True, False])
def test_a_missing_source_is_fetched_and_checked(box, mock, is_right):
    source = build(box, compiler="clang")
    record(box, "./mill")
    asked = mock(sending(source.read_bytes() + (b"" if is_right else b"/* other */")))
    annotate(box, "-s", "-i", "grind")
    assert not asked
    source.unlink()
    result = annotate(box, "-s", "-i", "grind")
    assert len(asked) == 1 and asked[0].endswith("mill.c")
    assert (samples_at(result.stdout, "/* first") > 0) == is_right
    assert ("no source" in result.stderr) != is_right


def test_a_server_behind_a_silent_firewall_is_not_waited_for(box, program):
    # Once its queue is full, the kernel drops each further attempt to connect.
    with socket.create_server((LOOPBACK, 0), backlog=0) as full:
        with socket.create_connection(full.getsockname()):
            use_server(box, full.getsockname()[1])
            box.env["DEBUGINFOD_TIMEOUT"] = "1"
            assert "debuginfod was too slow" in reasons(box)
