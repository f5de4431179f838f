"""A program on a terminal of tmux's, behind a socket of its own."""

import re
import shlex
import time
from collections import namedtuple

from sandbox import TIMEOUT_SECONDS, children_of, wait_until

Row = namedtuple("Row", "percent samples rest")
HEADER_LINES = 3
ROW = re.compile(r" *(?:[\d.]+% +)?([\d.]+)% +(\d+)  (.*)")


class Screen:
    """The shell around the program keeps the terminal, and notes how it was left."""

    def __init__(self, box, words, width=120, height=40, env=None):
        self.box = box
        self.dir = box.mkdir(f"screen-{time.monotonic_ns()}")
        self.tmp = box.mkdir(self.dir / "tmp")
        variables = {"LC_ALL": "C.UTF-8", "TMPDIR": self.tmp, **(env or {})}
        command = ["env", *(f"{name}={value}" for name, value in variables.items())]
        script = f"""
            trap : INT QUIT; ulimit -c 0; stty -g >{self.dir}/before; read go
            {shlex.join(map(str, [*command, *words]))}
            status=$?; stty -g >{self.dir}/after; echo "exit status $status"; read end
        """
        size = ["-x", width, "-y", height]
        self.tmux("-f", "/dev/null", "-u", "new", "-d", *size, "sh", "-c", script)
        self.tmux("pipe-pane", f"cat >{self.dir}/raw", ";", "send-keys", "Enter")

    def tmux(self, *words, status=0):
        socket = ["-S", self.dir / "socket"]
        process = self.box.start("tmux", *socket, *words, env={"SHELL": "/bin/sh"})
        out, err = process.communicate(timeout=TIMEOUT_SECONDS)
        assert status in (None, process.returncode), err
        return out

    def close(self):
        self.tmux("kill-server", status=None)
        wait_until(lambda: not list(self.tmp.iterdir()), "its files to go")

    def ask(self, name):
        return self.tmux("display", "-p", f"#{{{name}}}").strip()

    def pid(self):
        shell = int(self.ask("pane_pid"))
        return wait_until(lambda: children_of(shell), "the program")[0]

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def text(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def raw(self):
        """All bytes that the terminal was sent."""
        return (self.dir / "raw").read_bytes()

    def wait(self, condition):
        """Return the screen once it is whole, and holds a pattern or passes a test."""
        seen = [None]

        def check():
            before, text = seen[0], self.text()
            seen[0] = text
            if text != before:
                return False
            return condition(text) if callable(condition) else re.search(condition, text)

        try:
            wait_until(check, condition)
        finally:
            print(seen[0].rstrip())
        return seen[0]

    def chosen(self):
        """The row in reverse video."""
        lines = self.text("-e").splitlines()
        found = [line for line in lines if re.search(r"\x1b\[(\d+;)*7m", line)]
        return re.sub(r"\x1b\[[\d;]*m", "", found[0]) if found else ""

    def exit_status(self):
        text = self.wait(r"exit status \d+")
        return int(re.search(r"exit status (\d+)", text)[1])

    def assert_restored(self):
        assert (self.dir / "after").read_text() == (self.dir / "before").read_text()
        modes = ["alternate_on", "cursor_flag", "keypad_cursor_flag"]
        assert [self.ask(mode) for mode in modes] == ["0", "1", "0"]


def rows(text):
    matches = map(ROW.fullmatch, text.splitlines()[HEADER_LINES:])
    return [Row(float(m[1]), int(m[2]), m[3].strip()) for m in matches if m]


def samples(text, word=-1):
    """The samples of each row, by one of its words."""
    return {row.rest.split()[word]: row.samples for row in reversed(rows(text))}
