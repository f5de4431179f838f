"""What trace-cmd, which shares no code with our writer, finds in a trace.dat."""

import collections
import os
import re
import shutil
import subprocess

import pytest

FIRST_PID_NAMESPACE = "pid:[4026531836]"
FIRST = 100_000_000  # the first descriptor of the workload closes
CLOSES = ["-e", "sys_enter_close", "-f", f"fd >= {FIRST}"]
LINE = re.compile(r"^ *(.+)-(\d+) +\[(\d+)\] +(\d+)\.(\d{9}): (\w+): *(.*)", re.MULTILINE)

Event = collections.namedtuple("Event", "comm pid cpu time name text")


def in_tracefs(box, script):
    script = f"mount -t tracefs none /mnt && cd /mnt && {script}"
    return box.run("unshare", "-m", "sh", "-c", script, status=None).stdout


def require_tracing(root):
    if not (root.programs / "optrace").exists() or not shutil.which("trace-cmd"):
        pytest.skip("needs optrace and trace-cmd")
    if os.readlink("/proc/self/ns/pid") != FIRST_PID_NAMESPACE:
        pytest.skip("needs the first pid namespace, to trace only its own processes")
    if not in_tracefs(root, "ls -d events/syscalls"):
        pytest.skip("needs tracefs, with events for system calls")


def trace_cmd(*words):
    done = subprocess.run(["trace-cmd", *words], capture_output=True, errors="replace")
    assert not done.returncode, done.stderr
    return done.stdout


def events_in(path, *words):
    rows = LINE.findall(trace_cmd("report", "-t", *words, "-i", path))
    return [
        Event(comm, int(pid), int(cpu), int(whole + fraction), name, text)
        for comm, pid, cpu, whole, fraction, name, text in rows
    ]


def closed(events):
    """The numbers, from 0, of those calls of the workload closes that were traced."""
    texts = (event.text for event in events if event.name == "sys_enter_close")
    return [int(text.rpartition(" ")[2], 16) - FIRST for text in texts]


def lost_by_cpu(path):
    stats = trace_cmd("report", "--stat", "-i", path)
    names = "overrun|commit overrun|dropped events"
    return [
        sum(map(int, re.findall(rf"^(?:{names}): (\d+)", block, re.MULTILINE)))
        for block in stats.split("\nCPU: ")[1:]
    ]
