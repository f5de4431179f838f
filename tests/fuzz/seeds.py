#!/usr/bin/python3
"""Write the seeds of a fuzz target: seeds.py BUILD TARGET DIRECTORY"""

import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import seeds_binaries
import seeds_extras
import seeds_fleet
import seeds_pt
import seeds_recordings
import seeds_text
from common import Tools

MAKERS: dict[str, Callable[[Tools], Iterator[bytes]]] = {
    "config": seeds_text.config,
    "elf": seeds_binaries.elf,
    "extras": seeds_extras.extras,
    "fleet": seeds_fleet.fleet,
    "history": seeds_recordings.history,
    "jit": seeds_text.jit,
    "perf": seeds_recordings.perf,
    "pt": seeds_pt.pt,
    "segment": seeds_recordings.segment,
    "spec": seeds_text.spec,
    "trace": seeds_recordings.trace,
    "unwind": seeds_binaries.unwind,
}


def write_seeds(build: Path, target: str, directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        tools = Tools(build.resolve(), Path(scratch))
        for number, seed in enumerate(MAKERS[target](tools)):
            (directory / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    write_seeds(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
