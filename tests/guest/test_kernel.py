"""Real kernels: random bases, generated code, restrictions, and CPUs that go."""

import pytest
from kernel import (
    CLOCK,
    ENOUGH,
    HASHING,
    MODULE,
    MODULE_FUNCTION,
    Kallsyms,
    count,
    prepare_hashing,
    rows,
)
from report import report, stats

import debian

LINKED_AT = {"amd64": 0xFFFFFFFF81000000, "arm64": 0xFFFF800008010000}


def test_names_agree_with_kallsyms_wherever_the_kernel_lies(guest):
    prepare_hashing(guest)
    guest.sh(f"operf {CLOCK} {HASHING}")
    kallsyms = Kallsyms(guest)
    assert kallsyms.stext != LINKED_AT.get(guest.arch), "KASLR is off"
    text = int(guest.sh(f"cat /sys/module/{MODULE}/sections/.text").stdout, 16)
    found = report(guest, "--details").json["rows"]
    for image, base in [("/proc/kallsyms", kallsyms.stext), (MODULE, text)]:
        own = [row for row in found if row["image"] == image]
        assert sum(row["samples"] for row in own) >= ENOUGH
        for row in own:
            name = row["symbol"].partition("@")[0]
            assert name in kallsyms.at(base + int(row["address"], 16)), row


def test_bpf_programs_are_named_whether_loaded_before_or_meanwhile(guest):
    guest.workload("bpf_spin")
    with guest.sysctl("net.core.bpf_jit_enable=1", "net.core.bpf_jit_kallsyms=1"):
        guest.sh(
            """for name in early second third; do cp /usr/bin/bpf_spin $name; done
            mkfifo go said
            ./early 30000 early 0<>go >said &
            read ready <said"""
        )
        with guest.recording("--system-wide", CLOCK):
            guest.sh(
                """echo >go; while pidof early >/dev/null; do sleep 0.1; done
                ./second 10000 second; ./third 10000 third"""
            )
    found = count(rows(guest, "kernel code"), "application", "symbol")
    ours = {key: n for key, n in found.items() if key[0].startswith("/work/")}
    assert len(ours) == 3, found
    for (application, symbol), samples in ours.items():
        assert symbol.endswith(application.replace("/work/", "_"))
        assert samples >= ENOUGH


@pytest.mark.parametrize(
    "restriction, user, named",
    [(0, True, True), (1, True, False), (1, False, True), (2, False, False)],
)
def test_kptr_restrict(one_guest, restriction, user, named):
    prepare_hashing(one_guest)
    settings = [f"kernel.kptr_restrict={restriction}", "kernel.perf_event_paranoid=1"]
    with one_guest.sysctl(*settings):
        one_guest.sh(f"operf {CLOCK} {HASHING}", user=user)
    found = report(one_guest)
    if named:
        assert found.symbols[MODULE_FUNCTION] >= ENOUGH
        assert not found.images["no-vmlinux"]
    else:
        assert found.images["no-vmlinux"] >= ENOUGH
        assert not found.images["kallsyms"] + found.images[MODULE]
        assert "kptr_restrict" in found.stderr


@pytest.mark.parametrize("level", [-1, 0, 1, 2, 3])
def test_an_ordinary_user_gets_what_perf_event_paranoid_allows(one_guest, level):
    prepare_hashing(one_guest)
    with one_guest.sysctl(f"kernel.perf_event_paranoid={level}"):
        system, command = (
            one_guest.sh(f"operf {CLOCK} {target}", user=True, status=None)
            for target in ["--system-wide --duration=0.1", HASHING]
        )
    for result, highest in [(system, 0), (command, 2)]:
        assert bool(result.returncode) == (level > highest)
        if level > highest:
            assert f"sysctl kernel.perf_event_paranoid={highest}" in result.stderr
    if level == 2:
        assert "user code only" in command.stderr
        assert {row["kind"] for row in report(one_guest).json["rows"]} <= {
            "file",
            "vdso",
        }
    elif level < 2:
        assert report(one_guest).symbols[MODULE_FUNCTION] >= ENOUGH


def test_root_records_at_the_level_that_refuses_everyone_else(one_guest):
    prepare_hashing(one_guest)
    with one_guest.sysctl("kernel.perf_event_paranoid=3"):
        one_guest.sh(f"operf {CLOCK} {HASHING}")
    assert report(one_guest).symbols[MODULE_FUNCTION] >= ENOUGH


def test_its_own_boot_image_is_accepted_and_another_kernels_refused(one_guest):
    guest = one_guest
    prepare_hashing(guest)
    other = debian.kernel("arm64" if guest.arch == "amd64" else "amd64")
    with other.image.open("rb") as image:
        head = image.read(None if other.arch == "arm64" else 1 << 16)
    guest.put({"/work/own": guest.kernel.image, "/work/other": head})
    refusal = guest.sh("operf --vmlinux=other touch ran", status=None)
    assert refusal.returncode and "another kernel build" in refusal.stderr
    assert other.release in refusal.stderr and guest.kernel.release in refusal.stderr
    guest.sh(f"test ! -e ran; operf --vmlinux=own {CLOCK} {HASHING}")
    assert len(count(rows(guest, "kernel"), "symbol")) > 5


@pytest.mark.parametrize(
    "at_first", [0, pytest.param(1, marks=pytest.mark.long)], ids=["offline", "online"]
)
def test_a_cpu_is_sampled_whenever_it_is_online(guest, at_first):
    prepare_hashing(guest)
    switch = "/sys/devices/system/cpu/cpu1/online"
    guest.sh(f"cp /usr/bin/kernel_hash first; cp first again; echo {at_first} >{switch}")
    try:
        with guest.recording("--system-wide", "--separate-cpu", "--frequency=1000"):
            guest.sh(
                f"""echo 1 >{switch}; sleep 0.5; taskset 2 ./first 16 {MODULE}
                echo 0 >{switch}; {HASHING}
                echo 1 >{switch}; sleep 0.5; taskset 2 ./again 16 {MODULE}"""
            )
    finally:
        guest.sh(f"echo 1 >{switch}")
    found = count(rows(guest, "module"), "application", "cpu")
    for key in [("/work/first", 1), ("/usr/bin/kernel_hash", 0), ("/work/again", 1)]:
        assert found[key] >= ENOUGH, found
    assert stats(guest)["dropped"] == 0
