"""The Debian package, and its service under systemd, in one guest."""

import collections
import hashlib
import json
import re
import time

import cross
import package
import pytest
from debian import output
from expect import SHARES, assert_shares
from machine import TIMEOUT_SECONDS
from report import report, stats
from systemd_machine import SystemdGuest

pytestmark = pytest.mark.long

CONFIG = "/etc/opscope/oprofiled.conf"
HISTORY = "/var/lib/opscope"
CALLERS = {"left": 50, "right": 30, ";".join(["recurse"] * 6): 20}
# systemd-analyze security's, from 0 to 100. A unit without settings has 96.
MAX_EXPOSURE = 40
JSON = "--output=json --output-fields=PRIORITY,MESSAGE"
SET_UP = """
useradd --create-home reader; useradd --create-home other
chmod 700 /home/*
"""
LIST_FILES = "find /etc /usr /var /run/systemd -xdev"


class Machine(SystemdGuest):
    markers = 0

    def add(self, workload, path, owner="root"):
        """Put a workload at that path. Its base name becomes its comm."""
        # A path in a specification matches every file with that build-id.
        build_id = f"-Wl,--build-id=0x{hashlib.sha1(path.encode()).hexdigest()}"
        self.put({path: cross.workload("amd64", workload, build_id)})
        self.run("chown", owner, path)
        return path

    def wait_for(self, script):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while self.sh(script, status=None).returncode:
            assert time.monotonic() < deadline, f"{script}\n{self.journal()}"
            time.sleep(1)

    def catch_up(self):
        """Return once the history holds all that has happened, and has grown."""
        self.markers += 1
        marker = self.add("shares", f"/work/marker{self.markers}")
        self.wait_for(
            f"{marker} 200; opreport --history --symbols {marker} | grep seventy"
        )

    def history(self, *words):
        return report(self, "--history", *words)

    def show(self, name):
        words = ["systemctl", "show", "--value", f"--property={name}", "oprofiled"]
        return self.run(*words).stdout.strip()

    def processes(self):
        """The service's: the broker, then the collector."""
        listing = self.sh(f"cat /sys/fs/cgroup{self.show('ControlGroup')}/cgroup.procs")
        broker = self.show("MainPID")
        return [broker, *set(listing.stdout.split()) - {broker}]

    def journal(self):
        """The service's own lines since it last started, with their priorities."""
        match = f"_SYSTEMD_INVOCATION_ID={self.show('InvocationID')}"
        lines = self.sh(f"journalctl --sync; journalctl {JSON} {match}").stdout
        entries = map(json.loads, lines.splitlines())
        return [(int(entry["PRIORITY"]), entry["MESSAGE"]) for entry in entries]

    def install_package(self, name="opscope"):
        return self.sh(f"dpkg --install /root/{name}.deb </dev/null")

    def is_recording(self):
        return "oprofiled" in self.sh("cat /proc/[0-9]*/comm", status=None).stdout


@pytest.fixture(scope="module")
def machine():
    with Machine(package.names_in("Depends")) as guest:
        guest.put({"/root/opscope.deb": package.deb()})
        guest.put({"/root/later.deb": package.next_version()})
        assert guest.sh("cat /proc/sys/kernel/perf_event_paranoid").stdout == "3\n"
        guest.sh(SET_UP)
        guest.files_before = set(guest.sh(LIST_FILES).stdout.splitlines())
        yield guest


@pytest.fixture
def g(machine):
    """The machine, with the service running."""
    if machine.show("ActiveState") != "active":
        machine.install_package()
        machine.sh("systemctl enable --now oprofiled", status=None)
        assert machine.show("ActiveState") == "active", machine.journal()
    yield machine
    print(*machine.journal(), sep="\n")


def assert_named(g, program):
    found = g.history(f"lib-image:{program}").symbols
    assert_shares(found, SHARES, at_least=50)
    assert not [name for name in found if name.startswith(("[", "/"))]


def test_lintian_finds_nothing():
    output("lintian", "--fail-on=error,warning", package.changes())


def test_dependencies_name_what_is_loaded_and_do_not_pin_binutils():
    depends = " ".join(package.names_in("Depends"))
    assert all(name in depends for name in ["libdw1", "liblzma5", "libdeflate0"])
    assert "libdebuginfod1" in package.field("Recommends")
    assert "binutils" not in depends
    assert "binutils" in package.names_in("Built-Using")


def test_installing_starts_nothing(machine):
    machine.sh("dpkg --purge opscope")
    machine.install_package()
    # As at the first boot of an image that holds the package.
    machine.sh("systemctl preset oprofiled")
    assert machine.show("UnitFileState") == "disabled"
    machine.install_package("later")
    assert machine.show("ActiveState") == "inactive"
    assert not machine.is_recording()
    machine.sh(f"test ! -e {HISTORY}; getent passwd opscope; getent group opscope")


def test_a_unit_shows_in_the_history_with_whole_stacks(g):
    program = g.add("call_paths", "/usr/local/bin/call_paths")
    g.sh(f"systemd-run --wait --unit=busy {program} 2000")
    g.catch_up()
    folded = g.sh(f"opreport --history --format=folded image:{program}").stdout
    callers = collections.Counter()
    for line in folded.splitlines():
        if ";leaf" in line:
            whole = re.match(r"call_paths;_start;.*;main;(.*);leaf\b.* (\d+)$", line)
            assert whole and whole[1] in CALLERS, line
            callers[whole[1]] += int(whole[2])
    assert_shares(callers, CALLERS, at_least=50)
    by_cgroup = g.sh("opreport --history --by=cgroup comm:call_paths").stdout
    assert "busy.service" in by_cgroup


def test_the_unit_lets_stacks_be_unwound_in_the_kernel(g):
    g.catch_up()
    assert "stacks unwound in the kernel\n" in g.sh("opreport --history --stats").stdout
    assert stats(g, "--history")["stacks_in_kernel"] > 0


def test_the_kernel_has_names(g):
    g.sh("timeout 2 cat /dev/urandom >/dev/null", status=124)
    g.catch_up()
    assert g.history("comm:cat").symbols["chacha_permute"] >= 10


def test_programs_have_names_wherever_they_lie(g):
    at_home = g.add("shares", "/home/other/at_home", owner="other")
    private = g.add("shares", "/work/private")
    g.sh(f"chmod 700 {at_home}; runuser -u other {at_home} 1500")
    g.sh(
        f"""systemd-run --wait -p PrivateTmp=yes -p User=other \
        sh -c 'cp {private} /tmp && /tmp/private 1500'"""
    )
    g.catch_up()
    assert_named(g, at_home)
    assert_named(g, "/tmp/private")


@pytest.mark.parametrize(
    "name, private, mode, shares",
    [
        ("jit_shared", "no", "map", {"first": 75, "second": 25}),
        ("jit_private", "yes", "map", {"first": 75, "second": 25}),
        ("jit_at_exit", "no", "late", {"first": 100}),
    ],
)
def test_jit_maps_in_tmp_give_names(g, name, private, mode, shares):
    program = g.add("jit", f"/usr/local/bin/{name}")
    unit = f"systemd-run --wait -p PrivateTmp={private} -p User=other"
    g.sh(f"{unit} {program} 1500 {mode}")
    g.catch_up()
    assert_shares(g.history(f"comm:{name}").symbols, shares, at_least=50)


def test_no_mount_stays_busy(g):
    """Not even one that was there when the service got its own mount table."""
    g.sh("truncate -s 16M disk; mkfs.ext4 -q disk; mount -o loop disk /mnt")
    g.sh("systemctl restart oprofiled")
    program = g.add("shares", "/mnt/mounted")
    g.run(program, 1500)
    g.catch_up()
    g.wait_for("umount /mnt")
    # The loop device goes only when no namespace holds the file system.
    g.wait_for('test -z "$(losetup --list)"')
    assert_named(g, program)


def test_the_collector_is_confined_and_so_is_the_unit(g):
    _, collector = g.processes()
    status = g.sh(f"cat /proc/{collector}/status").stdout
    uid = g.sh("id -u opscope").stdout.strip()
    assert re.search(rf"Uid:(\t{uid}){{4}}", status)
    assert re.search(r"CapPrm:\t0+\n", status)
    g.sh(f"systemd-analyze security --threshold={MAX_EXPOSURE} oprofiled")


def test_only_the_group_reads_the_history(g):
    g.catch_up()
    g.sh("usermod --append --groups opscope reader; systemctl restart oprofiled")
    assert report(g, "--history", prefix=["runuser", "-u", "reader", "--"]).symbols[
        "seventy"
    ]
    refused = g.sh("runuser -u other -- opreport --history", status=1)
    assert not refused.stdout and "opscope" in refused.stderr
    assert not g.sh(f"find {HISTORY}/samples/*/ -perm /o=rwx,g=w").stdout
    before = g.processes()
    for user in ["reader", "other"]:
        words = f"opcontrol --session-dir={HISTORY} --shutdown"
        g.sh(f"runuser -u {user} -- {words}", status=1)
    assert g.processes() == before


def test_status_shows_the_service(g):
    status = g.sh("opcontrol --status").stdout
    assert g.show("MainPID") in re.findall(r"\d+", status)
    assert "97" in status


def test_a_clean_start_logs_no_warning(g):
    g.sh("systemctl restart oprofiled")
    g.catch_up()
    lines = g.journal()
    assert [message for priority, message in lines if priority <= 4] == []
    assert any("97 Hz" in message for _, message in lines)
    assert not [message for _, message in lines if message.startswith("<")]


def test_reload_takes_a_good_file_and_refuses_a_bad_one(g):
    broker = g.show("MainPID")
    g.sh(f"cp {CONFIG} shipped; echo 'frequency = 199' >>{CONFIG}")
    try:
        g.sh("systemctl reload oprofiled")
        g.wait_for("systemctl show -p StatusText oprofiled | grep 199")
        g.sh(f"printf '\\n\\nfrequency = often\\n' >{CONFIG}")
        g.sh("systemctl reload oprofiled", status=1)
        assert any("line 3" in message for _, message in g.journal())
        g.catch_up()
        assert "199" in g.show("StatusText")
    finally:
        g.sh(f"cp shipped {CONFIG}; systemctl reload oprofiled")
    assert g.show("MainPID") == broker


@pytest.mark.parametrize("victim", ["broker", "collector"])
def test_it_comes_back_from_sigkill(g, victim):
    program = g.add("shares", f"/work/before_{victim}")
    g.run(program, 500)
    g.catch_up()
    before = g.history(program).symbols
    pid = g.processes()[victim == "collector"]
    g.sh(f"kill -KILL {pid}")
    g.wait_for(f"test ! -e /proc/{pid}")
    g.catch_up()
    assert len(g.processes()) == 2
    assert g.history(program).symbols == before


def test_operf_and_opcontrol_work_beside_it(g):
    program = g.add("shares", "/work/beside")
    g.sh(f"opcontrol --start --frequency=199; operf -F 199 {program} 2000")
    g.sh("opcontrol --shutdown")
    for session in ["oprofile_data", "/var/lib/oprofile"]:
        found = report(g, f"--session-dir={session}", program)
        assert_shares(found.symbols, SHARES, at_least=100)
    # This loads libdw, and runs the disassembler that was linked in.
    assert re.search(r"\bimul\b", g.sh(f"opannotate --assembly {program}").stdout)
    g.sh("opcontrol --reset; rm -r oprofile_data /var/lib/oprofile ~/.oprofile")
    g.catch_up()
    assert_named(g, program)


def test_a_reboot_keeps_the_history_in_order(g):
    earlier = g.add("shares", "/work/earlier")
    later = g.add("shares", "/work/later")
    # Not yet flushed: stopping the service must write it.
    g.run(earlier, 1500)
    g.reboot()
    assert g.show("ActiveState") == "active"
    between = int(g.sh("date +%s; sleep 1").stdout)
    g.run(later, 1500)
    g.catch_up()
    assert_named(g, earlier)
    assert_named(g, later)
    before = g.history(f"time:{between - 3600}..{between}").images
    after = g.history(f"time:{between}..{between + 3600}").images
    assert before["earlier"] and not before["later"]
    assert after["later"] and not after["earlier"]


def test_an_upgrade_restarts_it_only_if_it_runs(g):
    g.catch_up()
    broker, marker = g.show("MainPID"), f"/work/marker{g.markers}"
    g.sh(f"echo '# edited' >>{CONFIG}")
    g.install_package("later")
    assert g.show("ActiveState") == "active" and g.show("MainPID") != broker
    g.sh(f"grep '# edited' {CONFIG}")
    assert g.history(marker).symbols["seventy"]
    g.catch_up()
    g.sh("systemctl stop oprofiled")
    assert g.show("Result") == "success"
    g.install_package("later")
    assert g.show("UnitFileState") == "enabled" and not g.is_recording()


def test_remove_keeps_the_history_and_purge_leaves_nothing(g):
    g.catch_up()
    g.sh(f"dpkg --remove opscope; test -s {CONFIG}; ls {HISTORY}/samples/*")
    assert not g.is_recording()
    assert "warning" not in g.sh("dpkg --purge opscope").stderr
    new = set(g.sh(LIST_FILES).stdout.splitlines()) - g.files_before
    assert [path for path in new if re.search("opscope|oprofile", path)] == []
    assert not [path for path in new if path.startswith("/usr/share")]
    assert g.show("LoadState") == "not-found"
