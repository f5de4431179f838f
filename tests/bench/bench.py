"""The place where benchmarks run, and how one command is measured."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]

Command = Sequence[str | Path]


class Unavailable(Exception):
    """This machine lacks what a benchmark needs."""


class Failed(Exception):
    """A command did not succeed."""


@dataclass(frozen=True)
class Usage:
    wall: float
    cpu: float
    resident: float  # bytes, of the largest process


class Bench:
    """A temporary working directory and HOME, with our programs first on PATH."""

    def __init__(self, build: Path, directory: Path, repeats: int) -> None:
        self.build = build
        self.dir = directory
        self.repeats = repeats
        folders = [str(build / folder) for folder in ["daemon", "pp", "trace"]]
        self.env = {
            "PATH": ":".join([*folders, os.environ["PATH"]]),
            "HOME": str(directory),
            "TMPDIR": str(directory),
        }
        self._meter = self.compile(SOURCE / "tests/bench/meter.c")

    def run(self, command: Command) -> str:
        """Run a command, and return its output."""
        result = subprocess.run(
            command,
            cwd=self.dir,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
        )
        if result.returncode:
            raise Failed(f"{shlex.join(map(str, command))}\n{result.stderr}")
        return result.stdout

    def measure(self, command: Command) -> Usage:
        with tempfile.NamedTemporaryFile("r", dir=self.dir) as figures:
            self.run([self._meter, figures.name, *command])
            return Usage(*map(float, figures.read().split()))

    def uncharged(self, command: Command) -> Command:
        """The command in a form that measure() leaves out of CPU and memory."""
        return [self._meter, "-", *command]

    def compile(self, source: Path) -> Path:
        program = self.dir / source.stem
        self.run(["gcc", "-O1", "-g", "-D_GNU_SOURCE", source, "-o", program])
        return program

    def write(self, name: str, text: str) -> Path:
        path = self.dir / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path
