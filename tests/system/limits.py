"""What the tests of doc/limits.md share: caps on memory, CPU time and output.

A busy machine does not use up CPU time, as it would time on the clock.
"""

import subprocess

import pytest
from report import Report

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30


def caps(memory=GIB, seconds=20):
    return ["prlimit", f"--as={memory}", f"--cpu={seconds}", f"--fsize={2 * GIB}"]


def capped(box, *words, status=0, memory=GIB, seconds=20, **options):
    """Past a cap, a program is killed or says that it is out of memory."""
    result = box.run(*caps(memory, seconds), *words, status=status, **options)
    assert result.returncode in (0, 1), result.stderr
    assert "memory" not in result.stderr, result.stderr
    return result


def succeeds(box, *words, **options):
    return not capped(box, *words, status=None, stdout=subprocess.DEVNULL, **options).returncode


def refusal(box, *words, **options):
    return capped(box, *words, status=1, **options).stderr


def capped_report(box, *words):
    return Report(capped(box, "opreport", "--format=json", "--symbols", *words))


def run_import(box, content, *words, **options):
    """Returns what opimport said."""
    (box.dir / "perf.data").write_bytes(content)
    return capped(box, "opimport", *words, "perf.data", **options).stderr


def long(*values):
    return pytest.param(*values, marks=pytest.mark.long)


def write_sparse(path, pieces, size=0):
    """pieces maps offsets to bytes. The zeros around them take no room on disk."""
    with open(path, "wb") as file:
        for offset, data in pieces.items():
            file.seek(offset)
            file.write(data)
        file.truncate(max(size, file.seek(0, 2)))


def zstd_padded(data, size):
    """A zstd frame of data and then zeros, made without ever holding those."""
    block = 128 * KIB
    raw = [data[at : at + block] for at in range(0, len(data), block)]
    blocks = [(len(part) << 3, part) for part in raw]
    blocks += [(min(block, size - at) << 3 | 2, b"\0") for at in range(len(data), size, block)]
    body = b"".join(header.to_bytes(3, "little") + part for header, part in blocks)
    return b"\x28\xb5\x2f\xfd\x00\x38" + body + b"\1\0\0"
