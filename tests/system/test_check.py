"""opcontrol --check says what recordings then find."""

import gzip
import os
import re
import struct
from pathlib import Path

import pytest
from findings import check, findings
from kernel_walks import unwinder

BOARD = """\
# Linux/arm 6.1.0 Kernel Configuration
CONFIG_ARM=y
CONFIG_NET=y
CONFIG_UNIX=m
CONFIG_KALLSYMS=y
# CONFIG_PERF_EVENTS is not set
# CONFIG_CGROUPS is not set
"""
# The kernel charges locked memory to a user, so no other test may be this one.
LONE_USER = 61_000 + os.getpid() % 500


def test_it_fits_a_screen_and_leaves_nothing_behind(anyone):
    script = "cat /proc/mounts >a; opcontrol --check; cat /proc/mounts | cmp - a; rm a"
    lines = anyone.run("sh", "-ec", script).stdout.splitlines()
    assert max(map(len, lines)) <= 80
    assert len(lines) <= 24
    assert len(findings("\n".join(lines))) == 12
    assert not [*anyone.dir.iterdir(), *anyone.home.iterdir()]


def test_permissions_agree_with_what_operf_may_do(anyone):
    found = check(anyone)
    result = anyone.run("operf", "--system-wide", "--duration=10ms", status=None)
    assert found["Sampling"].verdict != "no"
    assert (found["Permissions"].verdict == "yes") == (result.returncode == 0)


def test_pmu_agrees_with_the_default_event(box):
    box.run("operf", "sh", "-c", "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done")
    uses_timer = "cpu-clock" in box.run("opreport").stdout
    assert (check(box)["PMU"].verdict == "yes") != uses_timer


def test_unwinding_and_waits_agree_with_recordings(anyone):
    anyone.run("operf", "-g", "true")
    rows, used = check(anyone), unwinder(anyone)
    found = rows["Unwinding"]
    assert (found.verdict == "yes") == (used == "in the kernel")
    assert found.verdict == "yes" or found.text.removeprefix("from copies") in used
    waits = anyone.run("operf", "--off-cpu", "true", status=None)
    assert (rows["Off-CPU"].verdict == "yes") == (waits.returncode == 0)


def test_kernel_names_agree_with_kallsyms(anyone):
    address = anyone.run("grep", "-m1", " _stext$", "/proc/kallsyms").stdout.split()[0]
    assert check(anyone)["Kernel names"].verdict == ("yes" if int(address, 16) else "no")


def test_rate_with_little_locked_memory_is_that_of_operf(root, user, sandbox, paranoia):
    if paranoia < 0:
        pytest.skip("locked memory is not limited")
    lone = sandbox(LONE_USER)
    limit = ["prlimit", "--memlock=0"]
    found = findings(lone.run(*limit, "opcontrol", "--check").stdout)["Locked memory"]
    said = lone.run(*limit, "operf", "-g", "true").stderr
    rate, size = re.search(r"at (\d+) Hz, since a buffer of (\d+) KiB", said).groups()
    assert found.verdict == "partly"
    assert re.findall(r"\d+", found.text) == [size, rate]
    assert "ulimit -l" in found.cure


def test_tracefs_is_found_once_its_cure_is_followed(root):
    if "tracefs" not in Path("/proc/filesystems").read_text():
        pytest.skip("needs tracefs")
    if root.run("unshare", "-m", "true", status=None).returncode:
        pytest.skip("needs a mount namespace")
    script = "umount -q /sys/kernel/tracing; {}; opcontrol --check"

    def after(command):
        result = root.run("unshare", "-m", "sh", "-c", script.format(command))
        return findings(result.stdout)["tracefs"]

    found = after(":")
    if found.verdict != "yes":
        found = after(found.cure.split("'")[1])
    assert found.verdict == "yes"


def running_build_id():
    notes = Path("/sys/kernel/notes").read_bytes()
    _, heading, rest = notes.partition(struct.pack("3I4s", 4, 20, 3, b"GNU"))
    if not heading:
        pytest.skip("the kernel has no build-id")
    return rest[:20].hex()


@pytest.mark.parametrize(
    "matches, flag, verdict",
    [(True, "-g", "yes"), (True, "-g0", "partly"), (False, "-g", "no")],
)
def test_vmlinux_must_match_and_have_lines(box, matches, flag, verdict):
    if check(box)["vmlinux"].verdict != "no":
        pytest.skip("a vmlinux is installed")
    image = box.mkdir("debug/boot") / f"vmlinux-{os.uname().release}"
    build_id = running_build_id() if matches else "ab" * 20
    link = ["-nostdlib", "-static", f"-Wl,-e_stext,--build-id=0x{build_id}"]
    box.run("gcc", flag, *link, "-xc", "-", "-o", image, input="void _stext(void) {}")
    box.run("opcontrol", "--debug-dir=debug")
    found = check(box)["vmlinux"]
    assert found.verdict == verdict
    assert (str(image) in found.text) == matches


def test_stored_vmlinux_that_is_gone_is_named(box):
    (box.mkdir(box.home / ".oprofile") / "daemonrc").write_text("VMLINUX=/gone/vmlinux")
    found = check(box)["vmlinux"]
    assert found.verdict == "no"
    assert "/gone/vmlinux" in found.text


def test_bad_settings_do_not_hold_it_up(box):
    (box.mkdir(box.home / ".oprofile") / "daemonrc").write_text("CALLGRAPH=deep")
    result = box.run("opcontrol", "--check")
    assert "daemonrc" in result.stderr
    assert findings(result.stdout)["Sampling"].verdict != "no"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_configuration_is_judged_for_its_own_architecture(unprivileged, pack):
    (unprivileged.dir / "config").write_bytes(pack(BOARD.encode()))
    result = unprivileged.run("opcontrol", "--check", "--kernel-config=config", status=1)
    found = findings(result.stdout)
    assert result.stdout.startswith("Linux 6.1 for arm,")
    assert "Sampling cannot work" in result.stderr
    assert found["Sampling"].cure == "add CONFIG_PERF_EVENTS=y"
    assert found["cgroups"].cure.endswith("CONFIG_CGROUPS=y CONFIG_CGROUP_PERF=y")
    assert found["Kernel names"].verdict == "yes"
    assert "Intel PT" not in found and "Unwinding" not in found


def test_configuration_that_can_sample_passes_through_a_pipe(unprivileged):
    script = "cat | opcontrol --check --kernel-config=/dev/stdin"
    result = unprivileged.run("sh", "-c", script, input=BOARD + "CONFIG_PERF_EVENTS=y")
    assert findings(result.stdout)["Sampling"].verdict == "yes"
    assert findings(result.stdout)["cgroups"].verdict == "no"


@pytest.mark.parametrize(
    "words, cause",
    [
        ("--check --kernel-config=/etc/passwd", "not a kernel configuration"),
        ("--check --kernel-config=/dev/zero", "not a kernel configuration"),
        ("--check --kernel-config=absent", "absent: cannot read it: No such file"),
        ("--kernel-config=/etc/passwd", "only with --check"),
        ("--check --start", "Only one action"),
    ],
)
def test_bad_input_is_refused(unprivileged, words, cause):
    assert cause in unprivileged.refused("opcontrol", *words.split())
