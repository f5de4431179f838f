"""Modules that come and go while recording, and their compressed files."""

import re
import subprocess

import pytest
from kernel import (
    CLOCK,
    ENOUGH,
    HASHING,
    MODULE,
    MODULE_FUNCTION,
    count,
    prepare_hashing,
    rows,
)

OTHER = "md4"


def prepare_swapping(guest):
    """Each module is run by a program of its own name, which tells the truth."""
    prepare_hashing(guest)
    files = {name: guest.kernel.module(name) for name in [MODULE, OTHER]}
    guest.put({f"/work/{name}.ko": path for name, path in files.items()})
    guest.sh(f"for m in {MODULE} {OTHER}; do cp /usr/bin/kernel_hash $m; done")
    # Once round, so that the module lies in the lowest gap that earlier tests left.
    guest.sh(f"rmmod {MODULE}; insmod {OTHER}.ko; rmmod {OTHER}; insmod {MODULE}.ko")


def swap(guest, old, new):
    text = "cat /sys/module/{}/sections/.text"
    script = f"{text.format(old)}; rmmod {old}; insmod {new}.ko; {text.format(new)}"
    before, after = guest.sh(script).stdout.split()
    if before != after:
        guest.sh(f"rmmod {new}; insmod {old}.ko" if old == MODULE else "true")
        pytest.skip("the kernel chose to load it at another address")


def by_program(guest):
    found = count(rows(guest, "module"), "application", "image")
    # insmod and rmmod run a module's code too.
    return {
        (program, module): samples
        for (program, module), samples in found.items()
        if module in (MODULE, OTHER) and program.startswith("/work/")
    }


# Root asks the kernel about each address; a user reads its list.
@pytest.mark.parametrize(
    "user", [False, pytest.param(True, marks=pytest.mark.long)], ids=["root", "user"]
)
def test_a_module_in_the_place_of_another_gets_only_its_own_samples(guest, user):
    prepare_swapping(guest)
    hashing = "./{0} 48 {0}; sleep 1"
    with guest.sysctl("kernel.perf_event_paranoid=0"):
        with guest.recording("--system-wide", CLOCK, user=user):
            guest.sh(hashing.format(MODULE))
            swap(guest, MODULE, OTHER)
            guest.sh(hashing.format(OTHER) + "; sleep 5" * user)
            swap(guest, OTHER, MODULE)
    found = by_program(guest)
    assert set(found) == {(f"/work/{name}", name) for name in [MODULE, OTHER]}
    assert min(found.values()) >= ENOUGH


def test_a_module_that_came_and_went_unseen_is_not_taken_for_its_neighbour(one_guest):
    prepare_swapping(one_guest)
    with one_guest.recording("--system-wide", CLOCK):
        one_guest.sh(f"./{MODULE} 16 {MODULE}; sleep 1; kill -STOP $(pidof operf)")
        try:
            swap(one_guest, MODULE, OTHER)
            one_guest.sh(f"./{OTHER} 48 {OTHER}")
            swap(one_guest, OTHER, MODULE)
        finally:
            one_guest.sh("kill -CONT $(pidof operf)")
    assert set(by_program(one_guest)) == {(f"/work/{MODULE}", MODULE)}
    unknown = count(rows(one_guest, "unknown"), "application")
    assert unknown[f"/work/{OTHER}"] >= ENOUGH


def test_code_is_read_from_a_compressed_module(guest):
    prepare_hashing(guest)
    (path,) = guest.install_modules(MODULE)
    annotate = f"opannotate --assembly --include-symbols={MODULE_FUNCTION}"
    instruction = re.compile(r"^.*:\s+[0-9a-f]+:\s+[a-z].*$", re.MULTILINE)
    plain = instruction.findall(guest.sh(f"operf {CLOCK} {HASHING}; {annotate}").stdout)
    assert len(plain) > 1000
    for ending, compressor in [("xz", "xz"), ("zst", "zstd"), ("gz", "gzip")]:
        packed = subprocess.check_output([compressor, "-c", guest.kernel.module(MODULE)])
        guest.put({f"{path}.{ending}": packed})
        listing = guest.sh(f"rm -f {path}; {annotate}; rm {path}.{ending}").stdout
        assert instruction.findall(listing) == plain
