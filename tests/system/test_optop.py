"""optop, as a user meets it: on a terminal, with programs whose shares are known."""

import os
import random
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from expect import CLOCK, SHARES, assert_shares
from sandbox import children_of, has_ended, read_until, wait_until
from screen import Screen, rows, samples

LIVE = f"--events={CLOCK}"


@pytest.fixture
def optop(sandbox, programs):
    """optop(box, *arguments) starts it on a Screen."""
    if not (programs / "optop").exists() or not shutil.which("tmux"):
        pytest.skip("needs ncurses and tmux")
    screens = []

    def start(box, *words, **options):
        screens.append(Screen(box, ["optop", *words], **options))
        return screens[-1]

    yield start
    for screen in screens:
        screen.close()


def start_turns(box, workload, **options):
    process = box.start(workload("turns"), **options)
    read_until(process.stdout, "ready")
    return process


def descendants(pid):
    return [p for child in children_of(pid) for p in [child, *descendants(child)]]


def test_a_command_shows_its_shares_and_nothing_is_left(anyone, optop, workload):
    screen = optop(anyone, LIVE, "--", workload("shares"), 300)
    text = screen.wait(r"(?s)ended with status 0.*All ")
    assert_shares(samples(text), SHARES)
    total = int(re.search(r"(\d+) samples  cpu-clock", text)[1])
    assert rows(text)[0].percent == pytest.approx(
        100 * samples(text)["seventy"] / total, abs=0.006
    )
    assert re.search(r"\d+/s  lost \d+.*  unnamed \d+\.\d%", text)
    screen.press("q")
    assert screen.exit_status() == 0
    screen.assert_restored()
    assert not list(screen.tmp.iterdir()) and not list(anyone.home.iterdir())


def test_the_window_follows_the_load_and_the_cursor_its_row(box, optop, workload):
    turns = start_turns(box, workload)
    screen = optop(box, LIVE, "-p", turns.pid, "--window=1")
    screen.wait(lambda text: list(samples(text))[-1:] == ["first"])
    screen.press("Up")  # pins the cursor
    turns.send_signal(signal.SIGUSR1)
    screen.wait(lambda text: "second" in samples(text) and "first" not in samples(text))
    assert screen.chosen().split() == ["turns", "first"]
    screen.press("w")
    screen.wait(lambda text: {"first", "second"} <= set(samples(text)))
    assert screen.chosen().split()[-1] == "first"

    screen.press("Home", "z")
    screen.wait(lambda text: "second" in samples(text) and "first" not in samples(text))
    turns.kill()
    screen.wait("^ended")


def test_a_pause_holds_every_page_while_sampling_goes_on(box, optop, workload):
    turns = start_turns(box, workload)
    screen = optop(box, LIVE, "-p", turns.pid, "--window=all")
    screen.wait(" first")
    screen.press("Space")
    total = int(re.search(r"(\d+) samples", screen.wait("^PAUSED"))[1])
    turns.send_signal(signal.SIGUSR1)
    used = cpu_ticks(turns.pid)
    wait_until(lambda: cpu_ticks(turns.pid) > used + 5, "the second turn")
    turns.kill()
    wait_until(lambda: not children_of(screen.pid()), "the recording to end")
    screen.press("3")
    assert samples(screen.wait("PID +Process"), 0) == {str(turns.pid): total}
    screen.press("1", "Space")
    screen.wait("(?s)^ended.* second")


def cpu_ticks(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return int(fields[11]) + int(fields[12])


def test_callers_callees_and_code_of_a_stored_session(box, optop, workload, source_dir):
    box.run("operf", "-g", LIVE, workload("call_paths"), 300)
    screen = optop(box, "--browse", height=120)
    screen.wait(r"(?s)^stored.*leaf")
    screen.press("Enter")
    callers, callees = screen.wait("Calls .* of leaf").split("Callees")
    assert_shares(samples(callers), {"left": 5, "right": 3, "recurse": 2})
    assert "[its own code]" in callees

    screen.press("/", "l", "e", "f", "t", "Enter", "Enter")
    callers, callees = screen.wait("Calls .* of left").split("Callees")
    assert set(samples(callers)) == {"main"} and "leaf" in callees

    screen.press("Enter")
    text = screen.wait("Calls .* of main")
    calls = samples("\n" * 3 + text.split("Callees")[1])
    assert_shares(calls, {"left": 5, "right": 3, "recurse": 2})

    screen.press("/", "x", "y", "z", "Enter", "a")  # no row, so main itself
    screen.wait(r"(?s)Code .* of main.*%.*(call|bl) .*<left>")
    assert "<left>" in screen.chosen()
    screen.press("s")
    text = screen.wait("Line +Source")
    source = (source_dir / "tests/workloads/call_paths.c").read_text().splitlines()
    total = sum(calls.values())
    for name in ["left", "right", "recurse"]:
        (number,) = (n for n, line in enumerate(source, 1) if f'("{name}"' in line)
        share = re.search(rf'([\d.]+)% +{number} +print_truth\("{name}"', text)
        assert float(share[1]) == pytest.approx(100 * calls[name] / total, abs=0.5)

    screen.press("1", "t")
    text = screen.wait("Total +Self")
    assert float(re.search(r"([\d.]+)% .* main\n", text)[1]) > 90


def test_instructions_are_objdumps_and_hold_all_samples(box, optop, workload):
    program = workload("shares")
    box.run("operf", LIVE, program, 100)
    screen = optop(box, "session:current", height=150)
    own = samples(screen.wait("seventy"))["seventy"]
    screen.press("c")
    screen.wait("no call stacks")
    screen.press("Enter", "s", "s")
    text = screen.wait(lambda text: "Address" in text and ".h:" not in text)
    listing = box.run("objdump", "--disassemble=seventy", "--no-show-raw-insn", program)
    expected = re.findall(r"(?m)^ +([0-9a-f]+):\t(\S+)", listing.stdout)
    assert [tuple(line[18:].split()[:2]) for line in text.splitlines()[3:-1] if line] == expected
    assert sum(row.samples for row in rows(text)) == own
    assert int(screen.chosen().split()[1]) == max(row.samples for row in rows(text))


def test_processes_images_and_threads_lead_to_their_functions(box, optop, workload):
    script = f"{workload('shares')} 200; {workload('call_paths')} 100"
    box.run("operf", LIVE, "sh", "-c", script)
    screen = optop(box, "--session-dir=oprofile_data", "--by=process")
    assert_shares(samples(screen.wait("PID"), 1), {"shares": 2, "call_paths": 1})
    screen.press("Down", "Enter")
    inside = samples(screen.wait(r"Functions .* in call_paths \d+"))
    assert "leaf" in inside and "seventy" not in inside
    screen.press("Left")
    screen.wait("Processes")
    assert "call_paths" in screen.chosen()
    screen.press("4")
    assert_shares(samples(screen.wait("TID")), {"shares": 2, "call_paths": 1})
    screen.press("2", "Enter")
    inside = samples(screen.wait(r"Functions .* in /.*/shares"))
    assert_shares(inside, SHARES)
    assert "leaf" not in inside
    screen.press("/", "T", "W", "E")
    assert list(samples(screen.wait("/TWE_"))) == ["twenty"]
    screen.press("BSpace", "BSpace", "E")
    assert set(samples(screen.wait("/TE_"))) & set(SHARES) == {"ten"}


def test_a_cgroup_is_watched_and_listed(root, cgroup, optop, workload):
    turns = start_turns(root, workload, cgroup=cgroup)
    start_turns(root, workload)
    screen = optop(root, LIVE, f"--cgroup={cgroup}", "--by=cgroup")
    (row,) = rows(screen.wait(cgroup.name))
    assert row.percent == 100
    screen.press("Enter")
    assert list(samples(screen.wait("PID"), 0)) == [str(turns.pid)]


def test_a_session_is_followed_while_it_is_written(root, cgroup, optop, workload):
    session = f"--session-dir={root.dir}/daemon"
    root.run("opcontrol", session, f"--event={CLOCK}", f"--cgroup={cgroup}", "--start")
    screen = optop(root, session, "--window=1h")
    screen.wait("(?s)^following.*No samples")
    root.run(workload("shares"), 200, cgroup=cgroup)
    root.run("opcontrol", session, "--dump")
    screen.wait("(?s)^following.*seventy")
    root.run("opcontrol", session, "--shutdown")
    assert_shares(samples(screen.wait("(?s)^stored.*seventy")), SHARES)


def test_a_time_range_shows_only_its_samples(box, optop, workload):
    box.run("operf", LIVE, workload("shares"), 300)
    second = int(time.time()) + 1
    wait_until(lambda: time.time() >= second, "the next second")
    box.run("operf", "--append", LIVE, workload("call_paths"), 30)
    assert "seventy" not in optop(box, f"time:{second}..").wait("leaf")
    text = optop(box, f"time:..{second}").wait("seventy")
    assert_shares(samples(text), SHARES)
    assert "leaf" not in samples(text)


def test_each_event_has_its_own_rows(box, optop, workload):
    box.run("operf", f"{LIVE},page-faults:1", workload("shares"), 60)
    screen = optop(box, "-b")
    assert rows(screen.wait("samples  cpu-clock"))[0].rest.endswith("seventy")
    screen.press("e")
    assert samples(screen.wait("samples  page-faults")).get("seventy", 0) < 3


def test_random_keys_lead_nowhere_bad(box, optop, workload):
    box.run("operf", "-g", LIVE, workload("call_paths"), 40)
    screen = optop(box, "-b", width=60, height=12)
    screen.wait("leaf")
    keys = [*"12345acstnwzei?+-<>gG/é", "Space", "BSpace", "Up", "NPage", "PPage"]
    keys += 4 * ["Enter", "Down", "Left"]
    screen.press(*random.Random(6).choices(keys, k=400), "Enter", "1", "q")
    assert screen.exit_status() == 0


@pytest.fixture
def hostile(box, workload):
    """A session whose names would clear the screen and set the title."""
    program = box.dir / "a\x1b[2J\nb"
    names = {"seventy": "\x1b]0;x\x07\u009b\u202e", "twenty": "漢字" * 30, "ten": "e\u0301"}
    renames = [f"--redefine-sym={old}={new}" for old, new in names.items()]
    subprocess.run(["objcopy", *renames, workload("shares"), program], check=True)
    box.run("operf", LIVE, program, 60)


def test_names_stay_text_on_any_width(box, optop, hostile):
    screen = optop(box, "-b", width=100)
    text = screen.wait("漢字")
    assert r"a\x1b[2J\x0ab" in text and "  e\u0301\n" in text
    assert r"\x1b]0;x\x07\xc2\x9b\xe2\x80\xae" in text
    for keys, title in [("a", "Code"), ("2", "Images"), ("3", "Proc"), ("1", "Func")]:
        screen.press(keys)
        screen.wait(f": {title}")
    for width, height in [(1, 1), (9, 4), (21, 9)]:
        screen.tmux("resize-window", "-x", width, "-y", height)
    screen.wait(r"%  漢字漢字漢 >\n")
    screen.press("?")
    screen.wait("Keys")
    screen.press("q", "q")
    assert screen.exit_status() == 0
    wait_until(lambda: b"exit status" in screen.raw(), "all output")
    for sequence in ["\x1b]", "\x07", "\u009b", "\u202e", "a\x1b[2J"]:
        assert sequence.encode() not in screen.raw()


def test_a_plain_terminal_gets_no_colour_and_only_ascii(box, optop, hostile):
    colour = r"\x1b\[(\d+;)*3[1-6]m"
    screen = optop(box, "-b")
    screen.wait("漢字")
    assert re.search(colour, screen.text("-e"))
    screen = optop(box, "-b", env={"NO_COLOR": 1, "LC_ALL": "C"})
    assert screen.wait(r"\\xe6\\xbc\\xa2").isascii()
    assert not re.search(colour, screen.text("-e"))


def test_a_missing_name_is_counted_and_explained(box, optop, workload):
    box.run("operf", LIVE, workload("shares", "-s"), 200)
    screen = optop(box, "-b")
    assert float(re.search(r"unnamed ([\d.]+)%", screen.wait(r"\[shares\+0x"))[1]) > 70
    screen.press("i")
    screen.wait(r"Missing names\n - \d+\.\d%: .*shares")


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "SEGV", "KILL"])
def test_a_signal_leaves_nothing_behind(box, optop, workload, name):
    screen = optop(box, LIVE, "--", "sh", "-c", f"{workload('turns')}; :")
    screen.wait(" first")
    family = descendants(screen.pid())
    assert len(family) >= 4 and list(screen.tmp.iterdir())
    os.kill(screen.pid(), signal.Signals[f"SIG{name}"])
    assert screen.exit_status() == 128 + signal.Signals[f"SIG{name}"]
    if name != "KILL":
        screen.assert_restored()
    wait_until(lambda: all(map(has_ended, family)), "the recorder to end")
    assert not list(screen.tmp.iterdir())


@pytest.mark.long
def test_a_command_that_ignores_sigterm_is_killed(box, optop, workload):
    screen = optop(box, "--", "sh", "-c", f"trap '' TERM; {workload('turns')}; :")
    screen.wait(" first")
    family = descendants(screen.pid())
    screen.close()
    wait_until(lambda: all(map(has_ended, family)), "the command to end")
    assert not list(screen.tmp.iterdir())


@pytest.mark.parametrize(
    "words, message",
    [
        (["--", "./nothing"], "cannot run ./nothing"),
        (["./nothing", "--session-dir=."], "no session.*put -- before it"),
        (["--pid=1", "session:a"], "cannot both record and show"),
        (["--window=0.1"], "at least 1s"),
        (["--by=colour"], "choose from function, image"),
    ],
)
def test_mistakes_are_explained(box, optop, words, message):
    screen = optop(box, *words, width=400)
    assert screen.exit_status() == 1
    screen.wait(f"optop: .*{message}")
    screen.assert_restored()


def test_it_needs_a_terminal(box, optop):
    assert "must be a terminal" in box.refused("optop", "-b")
    optop(box, "-b", env={"TERM": "dumb"}).wait('terminal of type "dumb"')


def test_an_ordinary_user_learns_what_they_can_do(unprivileged, paranoia, optop):
    if paranoia < 1:
        pytest.skip("here anyone may record everything")
    screen = optop(unprivileged, "--no-callgraph", width=500)
    assert screen.exit_status() == 1
    screen.wait("perf_event_paranoid.*optop --pid")
    assert not list(screen.tmp.iterdir())
