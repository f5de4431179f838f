"""Which file: cases in which the path no longer leads to the code that ran."""

import os
import signal
import uuid

from cases import IDS, OTHER_BUILD, case, plugin
from expect import truth
from sandbox import NOBODY, read_until, wait_until_idle
from trial import NO_NAME, RIGHT, Truth, shares, worst

ANYONE = ("root", "user")
ROOT = ("root",)
OTHER_PLUGIN = ["-Dmajor_part=imposter", "-Dminor_part=other_imposter"]
# Overwrites the file in place, and keeps its date.
OVERWRITE = 'touch -r program date; cat "$2" >program; touch -r date program'


def two_builds(trial, *flags):
    return trial.build("shares", *flags), trial.build("shares", *flags, OTHER_BUILD)


def named_apart(trial, *builds):
    """Copies for cases that are not about namesakes, which perf report merges."""
    trial.shell('cp "$1" first; cp "$2" second', *builds)
    return "./first", "./second"


@case("Binary replaced while it runs", IDS, ANYONE)
def replaced_while_running(trial, flag):
    script = """cp "$1" program; cp "$2" new; touch -r program new; mkfifo go
    ./program 100 wait <go | { exec 3>go; read ready; sleep 0.1; mv new program
    echo >&3; cat; }"""
    trial.record_shell(script, *two_builds(trial, flag))
    return Truth(shares(100))


@case("Binary overwritten during the recording, mtime kept", IDS, ANYONE)
def overwritten_while_recording(trial, flag):
    script = f'cp "$1" program; ./program 100; {OVERWRITE}'
    trial.record_shell(script, *two_builds(trial, flag))
    return Truth(shares(100))


@case("Binary overwritten after the recording, mtime kept", IDS)
def overwritten_later(trial, flag):
    trial.shell('cp "$1" program', trial.build("shares", flag))
    trial.record("./program", 100)
    trial.shell(OVERWRITE, *two_builds(trial, flag))
    return Truth(shares(100))


@case("Binary overwritten at once after each of many 2 ms runs", IDS, ANYONE)
def overwritten_at_once(trial, flag):
    trial.use_all_cpus()
    script = f"""for run in $(seq 30); do
    cp -p "$1" program; ./program 2; {OVERWRITE}; sleep 0.00$((run % 10)); done"""
    trial.record_shell(script, *two_builds(trial, flag))
    return Truth(unnamed=60)


@case("Binary deleted during the recording", IDS, ANYONE)
def deleted(trial, flag):
    script = 'cp "$1" program; ./program 100; rm program'
    trial.record_shell(script, trial.build("shares", flag))
    return Truth(shares(100))


@case("Two builds run from one path", IDS, ANYONE)
def two_builds_at_one_path(trial, flag):
    script = 'cp "$1" program; ./program 150; cp "$2" program; ./program 50'
    trial.record_shell(script, *two_builds(trial, flag))
    return Truth({**shares(200), "seventy": 105, "imposter": 35})


@case("Another mount namespace, another library outside", IDS, ANYONE)
def mount_namespace(trial, flag):
    builds = plugin(trial, flag), plugin(trial, flag, *OTHER_PLUGIN)
    trial.shell('mkdir in out; cp "$1" in/lib.so; cp "$2" out/lib.so', *builds)
    script = 'mount --bind in out && exec "$0" 100 out/lib.so'
    trial.record(
        *trial.unshare("--mount"), "sh", "-c", script, trial.build("plugin_host")
    )
    return Truth({"major_part": 75, "minor_part": 25})


@case("A chroot, another program outside", IDS, ANYONE)
def chroot(trial, flag):
    script = 'mkdir -p "jail$PWD"; cp "$1" "jail$PWD/program"; cp "$2" program'
    trial.shell(script, *two_builds(trial, flag, "-static"))
    trial.record(
        *trial.unshare("--mount"), "chroot", "jail", trial.box.dir / "program", 100
    )
    return Truth(shares(100))


@case("An overlay, another program outside", IDS, ANYONE)
def overlay(trial, flag):
    script = 'mkdir low high top; cp "$1" low/program; cp "$2" top/program'
    trial.shell(script, *two_builds(trial, flag))
    script = "mount -t overlay -o lowerdir=high:low none top && exec top/program 100"
    trial.record(*trial.unshare("--mount"), "sh", "-c", script)
    return Truth(shares(100))


@case("Two programs of one name in different directories")
def namesakes(trial):
    trial.record_shell('"$1" 150; "$2" 50', *two_builds(trial))
    return Truth({**shares(200), "seventy": 105, "imposter": 35})


@case("dlopen, dlclose, another library at that address", users=ANYONE)
def address_reused(trial):
    libraries = named_apart(trial, plugin(trial), plugin(trial, *OTHER_PLUGIN))
    trial.record(trial.build("plugin_host"), 240, *libraries)
    first = {"major_part": 180, "minor_part": 60}
    return Truth({**first, "imposter": 60, "other_imposter": 20})


def attach_and_finish(trial, name, milliseconds):
    process = trial.box.start_waiting(trial.build(name), milliseconds)
    recorder = trial.attach(process.pid)
    process.finish()
    trial.detach(recorder)


@case("A server that was there first forks workers", users=ANYONE)
def forking_server(trial):
    attach_and_finish(trial, "family", 200)
    return Truth({"in_main": 80, "in_thread": 60, "in_fork": 40, "in_exec": 20})


@case("Attach after the main thread has ended; a later thread", users=ANYONE)
def no_main_thread(trial):
    attach_and_finish(trial, "orphan_thread", 100)
    return Truth({"in_old_thread": 50, "in_new_thread": 50})


@case("2,000 processes of 1 ms, at 97 Hz", users=ROOT)
def short_processes(trial):
    trial.use_all_cpus()
    trial.period = 10**9 // 97
    used = truth(trial.record(trial.build("short_processes"), 2000))["total"]

    def judge(seen):
        own = sum(count for image, _, count in seen.rows if "short_proc" in image)
        lost = sum(count for image, _, count in seen.rows if "unknown" in image)
        total, expected = seen.names.total(), used / trial.period
        sampled = abs(total - expected) <= 4 * expected**0.5
        named = own - seen.names["short_lived"] + lost <= 0.01 * total + 1
        return RIGHT if sampled and named and own else NO_NAME

    return Truth(judge=judge)


@case("A pid is reused", users=ROOT)
def pid_reused(trial):
    trial.recorder_prefix = trial.unshare("--pid", "--fork", "--mount-proc")
    trial.record(
        trial.build("same_pid", "-no-pie"), 100, trial.build("shares", "-no-pie")
    )
    return Truth({**shares(100), "in_successor": 100})


@case("Two processes that are pid 1 of their namespaces", users=ANYONE)
def pid_namespaces(trial):
    trial.use_all_cpus()
    alone = " ".join(trial.unshare("--pid", "--fork"))
    script = f'{alone} "$1" 150 & {alone} "$2" 50; wait'
    trial.record_shell(script, *named_apart(trial, *two_builds(trial, "-no-pie")))
    return Truth({**shares(200), "seventy": 105, "imposter": 35})


def exec_unseen(trial):
    """A process execs while its recorder is stopped, after it has filled the ring."""
    before = trial.build("storm", "-no-pie", "-Dafter_storm=imposter")
    before, after = named_apart(trial, before, trial.build("storm", "-no-pie"))
    process = trial.box.start(before, 200, "wait", after)
    read_until(process.stdout, "ready")
    recorder = trial.attach(process.pid)
    trial.signal(recorder, signal.SIGSTOP)
    os.write(process.stdin.fileno(), b"\n")
    read_until(process.stdout, "ready")
    return process, recorder


@case("The ring overflows while a process does exec", users=ANYONE)
def overflow(trial):
    process, recorder = exec_unseen(trial)
    trial.signal(recorder, signal.SIGCONT)
    wait_until_idle(recorder.pid)  # it has made room for samples
    process.finish()
    trial.detach(recorder)
    assert trial.counts_a_loss()
    return Truth({"after_storm": 200})


@case("The same, and it has ended before the recorder wakes", users=ANYONE)
def overflow_to_the_end(trial):
    process, recorder = exec_unseen(trial)
    process.finish()
    trial.signal(recorder, signal.SIGCONT)
    trial.detach(recorder)
    assert trial.counts_a_loss()
    return Truth(unnamed=200)


@case("Text remapped to anonymous memory", users=ANYONE)
def text_in_memory(trial):
    trial.record(trial.build("text_in_memory", "-fno-toplevel-reorder"), 100)
    return Truth({"in_moved_text": 100}, never={"padding"})


@case("Another user forges the build-id", {"named": False, "stripped": True}, ROOT)
def forged_build_id(trial, stripped):
    builds = two_builds(trial, f"-Wl,--build-id=0x{uuid.uuid4().hex}")
    trial.shell(f'cp "$1" victim; cp "$2" forged; chown {NOBODY} forged', *builds)
    if stripped:
        trial.shell("strip victim")
    forger = f"setpriv --reuid={NOBODY} ./forged"
    trial.record_shell(f"{forger} 25; ./victim 150; {forger} 25")
    if stripped:
        return Truth(shares(50, "imposter"), unnamed=200)
    return Truth({**shares(200), "seventy": 105, "imposter": 35})


@case(
    "A FIFO or a device in the binary's place",
    {"FIFO": "mkfifo program", "device": "ln -s /dev/zero program"},
    ANYONE,
)
def no_regular_file(trial, replace):
    trial.shell('strip -o program "$1"', trial.build("shares"))
    trial.record("./program", 100)
    trial.shell(f"rm program; {replace}")
    return Truth(unnamed=100, says=["not a regular file"])


@case("A debug file is truncated and rewritten while it is read")
def truncated_while_read(trial):
    builds = two_builds(trial)
    script = (
        'cp "$1" names; objcopy -S --add-gnu-debuglink=names "$1" program; : >names'
    )
    trial.shell(script, builds[0])
    trial.record("./program", 100)
    script = (
        'while :; do cat "$0" >names; truncate -s 9000 names; cat "$1" >names; done'
    )
    trial.box.start("sh", "-c", script, *builds)
    calm = Truth(unnamed=100)
    return Truth(judge=lambda _: worst(trial.look().verdict(calm) for _ in range(20)))
