"""Power cuts while a history is written to ext4: see tests/ledger.

QEMU keeps no cache of its own, so at any moment the image holds what the
guest has sent to its disk, and nothing of what the guest only caches. A copy of
it, taken while QEMU is stopped, is what a power cut would leave. The last cut
is a real one.
"""

import random
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import cross
import pytest
from debian import output
from machine import Guest
from sandbox import wait_until

LEDGER = cross.BUILD / "ledger"
MOUNT = "/mnt"


@pytest.fixture
def image():
    """It lies in memory, since this host's own syncs would only cost time."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        path = Path(folder) / "image"
        output("/sbin/mke2fs", "-t", "ext4", "-b", 4096, path, "32M")
        yield path


def boot_on(image):
    guest = Guest("amd64", disk=image)
    guest.install(LEDGER)
    guest.mount_disk(MOUNT, "rw")
    return guest


def last_flush(guest):
    """The last that the writer has called durable."""
    return int([0, *re.findall(r"flushed (\d+)\.", guest.console())[-1:]][-1])


def start_writing(guest, verb, name="db"):
    guest.sh(f"ledger {verb} {MOUNT}/{name} >/dev/console 2>&1 &")
    wait_until(lambda: last_flush(guest), "the first flush")


def damage_in(image, flush, folder):
    """Replay the journal as a mount would; tell what is wrong with the session."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    output("/sbin/e2fsck", "-y", "-E", "journal_only", image)
    output("/sbin/debugfs", "-R", f"rdump /db {folder}", image)
    words = [LEDGER, "recover", folder / "db", str(flush)]
    result = subprocess.run(words, capture_output=True, text=True)
    return result.returncode and result.stderr


def cuts(guest, image, count):
    """What is wrong after each of so many cuts, at random moments."""
    chance, copy = random.Random(count), image.with_name("copy")
    for _ in range(count):
        before = last_flush(guest)
        wait_until(lambda: last_flush(guest) > before, "another flush")
        time.sleep(chance.uniform(0, 0.05))
        with guest.frozen():
            flush = last_flush(guest)
            shutil.copyfile(image, copy)
        yield damage_in(copy, flush, image.with_name("left"))


def cut_for_real(guest):
    guest.cut_power()
    return last_flush(guest)


@pytest.mark.parametrize("count", [15, pytest.param(1000, marks=pytest.mark.long)])
def test_power_cuts_on_amd64(image, count):
    with boot_on(image) as guest:
        start_writing(guest, "write")
        for damage in cuts(guest, image, count):
            assert not damage
        flush = cut_for_real(guest)
    print(f"{count + 1} cuts in {flush} flushes")
    assert not damage_in(image, flush, image.with_name("left"))


@pytest.mark.long
def test_a_guest_on_amd64_goes_on_after_each_cut(image):
    flush = 0
    for number in range(4):
        with boot_on(image) as guest:
            if number:
                guest.run("ledger", "recover", f"{MOUNT}/db{number - 1}", flush)
            start_writing(guest, "write", f"db{number}")
            wait_until(lambda: last_flush(guest) > 100 * number, "more flushes")
            flush = cut_for_real(guest)


@pytest.mark.long
def test_without_syncs_a_cut_on_amd64_is_seen_to_lose_flushes(image):
    with boot_on(image) as guest:
        start_writing(guest, "write-unsynced")
        guest.sh("sync")
        damaged = [damage for damage in cuts(guest, image, 20) if damage]
    print(f"{len(damaged)} of 20 cuts lost data, such as: {damaged[:1]}")
    assert len(damaged) >= 10
