"""What the makers of seeds share."""

import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]


@dataclass
class Tools:
    build: Path  # holds our programs
    scratch: Path

    def run(self, *command: str | Path) -> bytes:
        return subprocess.run(
            command, cwd=self.scratch, check=True, stdout=subprocess.PIPE
        ).stdout


def sized(data: bytes) -> bytes:
    """As fuzz_take() reads it."""
    return struct.pack("<I", len(data)) + data
