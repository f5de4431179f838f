"""What the collector may do, and what an ordinary user may do to the service.

"user" (1000) is the adversary. Each trick is also played by someone who has the
right to, which shows that the test would notice if it worked.
"""

import contextlib
import re

import cross
import pytest
from report import report

SERVICE, READERS = 1001, 1002
SESSION = "--session-dir=/work/history"
PLACEHOLDER = bytes(range(0xA0, 0xB4))
MILLISECONDS = 60
# A JIT's files are looked for only while it lives, however late the collector is.
THEN_END_JIT = f"""& until [ $(cut -d' ' -f14 /proc/$!/stat) -ge 15 ]; do
    usleep 50000; done; opcontrol {SESSION} --dump; kill $!"""


@contextlib.contextmanager
def service(guest, *settings):
    """Yields the pids of the broker and the collector."""
    lines = ["session-dir = /work/history", f"user = {SERVICE}", *settings]
    guest.put({"/work/conf": "\n".join([*lines, "event = cpu-clock\n"]).encode()})
    pids = guest.sh(
        """umask 077; oprofiled --config=/work/conf 2>log & broker=$!
        until grep -qs recording log; do kill -0 $broker || { cat log >&2; false; }
            usleep 50000; done
        echo $broker $(cat /proc/$broker/task/$broker/children)"""
    ).stdout.split()
    try:
        yield pids
    finally:
        log = guest.sh(
            f"""kill -CONT {pids[1]} || true; kill {pids[0]}
            while grep -qs '^State:.[^Z]' /proc/{pids[0]}/status; do usleep 50000; done
            cat log; rm -f /tmp/perf-*.map"""
        ).stdout
    assert "refused the system call" not in log and "died" not in log


@contextlib.contextmanager
def reader(guest):
    """A user of that name, in the group READERS."""
    guest.sh(f"echo reader:x:{READERS}:{READERS}::/tmp:/bin/sh >>/etc/passwd")
    try:
        yield
    finally:
        guest.sh("sed -i /^reader:/d /etc/passwd")


def install_jit(guest):
    guest.workload("jit", *["-marm"] * (guest.arch == "armhf"))


def threads_of(guest, pid):
    text = guest.sh(f"cat /proc/{pid}/task/*/status").stdout
    return [
        {key: value.split() for key, _, value in (s.partition(":") for s in lines)}
        for lines in map(str.splitlines, text.split("Name:")[1:])
    ]


def test_confined_collector_names_stacks_and_generated_code(guest):
    install_jit(guest)
    guest.workload("shares")
    settings = ["stacks = yes", "frequency = 100"]
    with service(guest, *settings) as (broker, collector):
        guest.sh(
            f"""mkdir -m 700 private; cp /usr/bin/shares private; chmod 700 private/*
            private/shares 300; umask 077; jit 99999 map {THEN_END_JIT}"""
        )
        threads = threads_of(guest, collector)
        control = threads_of(guest, broker)[0]
    assert len(threads) >= 2
    for thread in threads:
        assert thread["Uid"] == [str(SERVICE)] * 4
        assert "0" not in thread["Gid"] + thread["Groups"]
        for kind in ["Inh", "Prm", "Eff", "Bnd", "Amb"]:
            assert thread[f"Cap{kind}"] == ["0" * 16]
        assert (thread["NoNewPrivs"], thread["Seccomp"]) == (["1"], ["2"])
    assert control["Seccomp"] == ["0"] and int(control["CapEff"][0], 16)
    folded = guest.run("opreport", "--format=folded", SESSION).stdout
    assert re.search(r"^shares;_start;.*;main;seventy ", folded, re.M)
    assert re.search(r"^jit;.*\bfirst ", folded, re.M)
    assert re.search(r"\b(schedule|handle_mm_fault|do_exit)\b", folded)


def test_only_its_group_reads_the_history_and_nobody_controls_it(one_guest):
    guest = one_guest

    def may(who, command):
        result = guest.run("su", who, "-c", command, status=None)
        denials = ["Permission denied", "not permitted", "another user", "root"]
        assert not result.returncode or any(d in result.stderr for d in denials)
        return not result.returncode

    read = f"opreport {SESSION}"
    current = "/work/history/samples/current"
    with reader(guest):
        with service(guest, f"group = {READERS}", "stacks = no") as pids:
            assert may("root", f"opcontrol {SESSION} --dump")
            assert may("reader", read)
            assert not may("user", read)
            assert not may("user", f"cat {current}/manifest")
            for who in ["user", "reader"]:
                stop = f"opcontrol {SESSION} --shutdown"
                refusal = guest.run("su", who, "-c", stop, status=1).stderr
                assert "holds the service's history" in refusal
                assert not may(who, f"kill {pids[0]}")
                assert not may(who, f"kill {pids[1]}")
            assert not may("reader", f"touch {current}/new")
            assert not may("reader", f"echo >>{current}/manifest")
            # The daemon checks its callers, whatever the socket's mode.
            guest.sh("chmod 666 $(find history -type s)")
            assert not may("user", f"opcontrol {SESSION} --dump")
        with service(guest, "stacks = no"):
            assert not may("reader", read)
        assert may("root", read)


class Builds:
    """shares, and forgeries of it in which "seventy" is called "planted"."""

    def __init__(self, guest):
        flag = f"-Wl,--build-id=0x{PLACEHOLDER.hex()}"
        self.guest = guest
        self.named = cross.workload(guest.arch, "shares", flag).read_bytes()
        self.stripped = cross.workload(guest.arch, "shares", flag, "-s").read_bytes()
        self.files = {}

    def add(self, name):
        """/work/NAME is stripped, and /work/NAME.forged has its build-id."""
        build_id = name.encode().ljust(len(PLACEHOLDER), b"-")
        forged = self.named.replace(b"\0seventy\0", b"\0planted\0")
        for path, content in {name: self.stripped, f"{name}.forged": forged}.items():
            self.files[f"/work/{path}"] = content.replace(PLACEHOLDER, build_id)
        return f"/work/debug/.build-id/{build_id[:1].hex()}/{build_id[1:].hex()}.debug"

    def install(self):
        self.guest.put(self.files)
        self.guest.run("chmod", "755", *self.files)


def names_by_command(guest, *words):
    """{command: the functions that its samples were credited to}"""
    folded = guest.run("opreport", "--format=folded", SESSION, *words).stdout
    names = {}
    for line in folded.splitlines():
        command, *frames = line.rpartition(" ")[0].split(";")
        names.setdefault(command, set()).update(frames)
    return names


def run_jit(mode, file):
    inner = f"touch {file}; chown $1 {file}; exec ./$0 99999 {mode}"
    return f"cp /usr/bin/jit $0; sh -c '{inner}' $0 $1 {THEN_END_JIT}"


# In each script $0 is the victim, which root runs, and $1 is who plays the trick.
RUN = f"./$0 {MILLISECONDS}"
PLANT_DEBUG_FILE = "mkdir -p ${2%/*}; cp $0.forged $2; chown $1 $2"
WHILE_WATCHED = {
    "debug": f"{PLANT_DEBUG_FILE}; {RUN}",
    "map": run_jit("map", "/tmp/perf-$$.map"),
    "dump": run_jit("dump", "jit-$$.dump"),
    "twin": f'chown $1 $0.forged; su $1 -c "./$0.forged {MILLISECONDS}"; {RUN}',
}
# These need the collector to come late, as it does to any short process.
WHILE_STOPPED = {
    "gone": f"{RUN}; mv $0.forged $0; chown $1 $0",
    "box": f"""mkdir $0.d; mv $0.forged $0.d/$0; chown $1 $0.d/$0
        unshare -m sh -c "mount -t tmpfs none $0.d; cp $0 $0.d; $0.d/{RUN}; true" """,
}
PLANTED = {"planted", "first"}


@pytest.fixture
def builds(one_guest):
    install_jit(one_guest)
    return Builds(one_guest)


def test_a_user_names_no_samples_but_their_own(one_guest, builds):
    guest = one_guest
    tricks = [*WHILE_WATCHED, *WHILE_STOPPED, "late"]
    debug_files = {
        f"{trick}-{who}": builds.add(f"{trick}-{who}")
        for trick in tricks
        for who in ["root", "user"]
    }
    builds.install()

    def play(scripts):
        for trick, script in scripts.items():
            for who in ["root", "user"]:
                name = f"{trick}-{who}"
                guest.run("sh", "-ec", script, name, who, debug_files[name])

    settings = ["stacks = no", "frequency = 500", "debug-dir = /work/debug"]
    guest.sh("mkdir debug")
    with service(guest, *settings) as (_, collector):
        play({**WHILE_WATCHED, "late": RUN})
        guest.sh(f"opcontrol {SESSION} --dump; rm -r debug; kill -STOP {collector}")
        play(WHILE_STOPPED)
    play({"late": PLANT_DEBUG_FILE})
    names = names_by_command(guest, "--debug-dir=/work/debug")
    for trick in tricks:
        assert names[f"{trick}-root"] & PLANTED, trick
        assert not names[f"{trick}-user"] & PLANTED, trick
    assert "planted" in names["twin-user.forge"]


def test_a_users_mounts_name_no_samples_but_their_own(one_guest, builds):
    guest = one_guest
    for name in ["theirs", "common", "child", "lone"]:
        builds.add(name)
    builds.install()
    guest.sh("chown user *.forged; echo >theirs")
    # Like a setuid program: it ran as root, and its parent is now the user's.
    child = f"""{RUN}; mount --bind $0.forged $0; touch $0.done
        exec su user -c 'exec sleep 60'"""
    own = f"mount --bind $0.forged $0; {RUN}; usleep 200000"
    with service(guest, "stacks = no", "frequency = 500") as (_, collector):
        guest.run("su", "user", "-c", f"unshare -rm sh -ec '{own}' theirs")
        guest.run("su", "user", "-c", f"unshare -rm sh -ec '{own}' common")
        guest.sh(f"ln -s common roots; ./roots {MILLISECONDS}")
        guest.sh(f"opcontrol {SESSION} --dump; kill -STOP {collector}")
        guest.put({"/work/script": child.encode()})
        parents = guest.sh(
            """for name in child lone; do
                unshare -m sh -ec "$(cat script)" $name >/dev/null 2>&1 & echo $!
                until grep -qs '^Name:.sleep' /proc/$!/status; do usleep 20000; done
            done
            echo >lone"""
        ).stdout.split()
    guest.run("kill", *parents)
    names = names_by_command(guest)
    assert "planted" in names["theirs"] and "planted" in names["lone"]
    assert "planted" not in names["roots"] | names["child"]
    assert report(guest, SESSION, "comm:child").images["child"]
