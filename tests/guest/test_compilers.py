"""Stacks of Debian's own rustc, gcc and make, unwound in the guests' kernels."""

import debian
import pytest
from jobs import C_FILE, MAKEFILE, RUST_MODULE, repeated
from kernel_walks import assert_same_as_copies, unwinder
from machine import Guest
from report import stats

pytestmark = pytest.mark.long

# An emulated CPU is some twenty times slower, and so is the rate.
EVENT = "--events=cpu-clock:5000011"
COMMANDS = {
    "compile": "rustc -O --crate-type=lib -Ccodegen-units=1 generated.rs",
    "build": "make --always-make -j2 CC=gcc",
}


@pytest.fixture(scope="module", params=["amd64", "arm64"])
def builder(request):
    packages = ["rustc", "gcc", "make", "dash"]
    disk = debian.unpacked("compilers", request.param, packages, dependencies=True)
    sources = {f"/work/{i}.c": C_FILE.replace("@", str(i)) for i in range(24)}
    sources |= {"/work/Makefile": MAKEFILE, "/work/generated.rs": repeated(RUST_MODULE, 1)}
    with Guest(request.param, disk=disk) as guest:
        guest.mount_disk("/debian", "rw")
        guest.put({path: text.encode() for path, text in sources.items()})
        guest.sh(
            """for d in dev proc tmp work; do
                mkdir -p /debian/$d; mount --bind /$d /debian/$d
            done"""
        )
        yield guest


def record(guest, unwind, job):
    inside = f"chroot /debian /bin/dash -c 'cd /work; {COMMANDS[job]}'"
    guest.sh(f"operf -g --unwind={unwind} {EVENT} {inside}")


@pytest.mark.parametrize("job", COMMANDS)
def test_stacks_are_whole_and_the_same_as_from_copies(builder, job):
    record(builder, "check", job)
    assert unwinder(builder).startswith("in the kernel")
    assert stats(builder)["stored"] >= 500
    assert_same_as_copies(builder, least_whole=0.99)
