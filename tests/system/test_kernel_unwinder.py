"""The unwinder in the kernel, and the choice between unwinders."""

import os
import shutil
import signal

import pytest
from expect import CLOCK, assert_samples, truth
from kernel_walks import (
    assert_deep_stacks_whole,
    assert_no_decoy,
    assert_same_as_copies,
    bpf_objects,
    unwinder,
)
from report import report, stats
from sandbox import (
    children_of,
    collector_of,
    has_ended,
    one_cpu,
    read_until,
    wait_until,
)
from stacks import RECORD, assert_whole, count, holding, read_stacks

IN_KERNEL = [*RECORD, "--unwind=kernel"]
SIZES = ["-DWORDS=20", "-DWORDS=40"]


def test_it_is_the_default_with_privilege(bpf, workload):
    bpf.run(*one_cpu(), *RECORD, workload("shares"), 500)
    counters = stats(bpf)
    assert unwinder(bpf) == "in the kernel"
    assert counters["stacks_in_kernel"] >= counters["stored"] / 2
    assert_whole(read_stacks(bpf), "seventy")


def test_an_ordinary_user_gets_copies_and_the_reason(user, workload):
    assert "BPF" not in user.run(*RECORD, workload("shares"), 100).stderr
    assert unwinder(user).startswith("from copies of the stack: ")
    assert stats(user)["stacks_in_kernel"] == 0
    assert_whole(read_stacks(user), "seventy")


def test_asking_for_it_in_vain_is_one_message(user):
    (line,) = user.refused(*IN_KERNEL, "touch", "ran").splitlines()
    assert "needs privilege" in line and "run as root" in line
    assert not (user.dir / "ran").exists()


def without_btf(*words):
    script = 'mount -t tmpfs none /sys/kernel/btf && exec "$@"'
    return ["unshare", "--mount", "sh", "-c", script, "sh", *words]


def test_a_kernel_without_btf_is_no_failure_unless_asked(bpf, workload):
    bpf.run(*without_btf(*RECORD, workload("shares"), 100))
    assert "CONFIG_DEBUG_INFO_BTF" in unwinder(bpf)
    assert_whole(read_stacks(bpf), "seventy")
    assert "CONFIG_DEBUG_INFO_BTF" in bpf.refused(*without_btf(*IN_KERNEL, "true"))


@pytest.mark.parametrize("step", ["attach", "output"])
def test_a_refusal_after_loading_is_no_failure_unless_asked(bpf, workload, step):
    library = workload("refuse_walker", "-shared", "-fPIC")
    env = {"LD_PRELOAD": str(library), "REFUSE": step}
    bpf.run(*RECORD, workload("shares"), 100, env=env)
    assert unwinder(bpf).startswith("from copies of the stack: ")
    assert "Permission denied" in unwinder(bpf)
    assert_whole(read_stacks(bpf), "seventy")
    for option in ["--unwind=kernel", "--off-cpu"]:
        (line,) = bpf.refused("operf", option, "true", env=env).splitlines()
        assert "BPF unwinder" in line


def test_an_unknown_unwinder_is_refused(box):
    assert "auto, kernel, copy, fp" in box.refused("operf", "--unwind=dwarf", "true")


def test_frame_pointers_alone(anyone, workload):
    program = workload("deep", "-O0", "-fno-omit-frame-pointer")
    anyone.run(*RECORD, "--unwind=fp", program, 100, 20, 16)
    found = [s for s in read_stacks(anyone) if s.user[-1:] == ("at_bottom",)]
    assert unwinder(anyone).startswith("by frame pointers")
    assert count(s for s in found if s.user.count("descend") == 20) >= 200


@pytest.mark.parametrize(
    "command",
    [
        ["/usr/bin/python3", "-c", "import json, decimal\nfor _ in range(2000): "
         "json.loads(json.dumps([str(decimal.Decimal(i)) for i in range(500)]))"],
        ["sh", "-c", "echo '#include <regex>' | g++ -fsyntax-only -xc++ -"],
    ],
    ids=["python", "compiler"],
)  # fmt: skip
def test_both_unwinders_give_the_same_frames(bpf, command):
    bpf.run(*RECORD, "--unwind=check", *command)
    assert_same_as_copies(bpf, least_whole=0.98)


@pytest.mark.parametrize(
    ("frames", "size", "mode"),
    [
        (8, 100_000, "main"),
        (8, 100_000, "thread"),
        (8, 100_000, "untouched"),
        (1500, 16, "main"),
        (3000, 16, "thread"),
    ],
)
def test_deep_stacks_are_whole_from_the_first_sample(bpf, workload, frames, size, mode):
    record = ["operf", "--unwind=kernel", "--frequency=40", "--resolution=10ms"]
    # On a busy machine each sample is a draw, and at least 10 are needed.
    bpf.run(*one_cpu(), *record, workload("deep"), 800, frames, size, mode)
    assert_deep_stacks_whole(bpf, frames)


def test_a_stack_beyond_any_copy_is_whole_once_learnt(bpf, workload):
    bpf.run(*IN_KERNEL, workload("deep"), 1000, 50, 100_000)
    found = holding(read_stacks(bpf), "at_bottom")
    whole = [stack for stack in found if not stack.is_cut]
    assert count(whole) >= count(found) / 2
    assert {stack.user.count("descend") for stack in whole} == {50}


def test_a_large_stack_that_is_handed_over_every_time_stays_whole(bpf, workload):
    """The kernel walks 2,048 frames, which leaves some 500 KB to be copied."""
    record = ["operf", "--unwind=kernel", "--frequency=97"]
    bpf.run(*one_cpu(), *record, workload("deep"), 1000, 3000, 500)
    found = holding(read_stacks(bpf), "at_bottom")
    whole = [stack for stack in found if not stack.is_cut]
    assert count(whole) >= count(found) / 2 > 0
    assert {stack.user.count("descend") for stack in whole} == {3000}


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="has x86-64 assembly")
def test_a_coroutines_first_frame_is_not_taken_for_its_threads(bpf, workload):
    bpf.run(*one_cpu(), *IN_KERNEL, workload("fiber"), 800)
    found = holding(read_stacks(bpf), "in_handler")
    assert count(s for s in found if not s.is_cut) >= count(found) / 2 > 0


def test_a_stalled_collector_costs_callers_and_no_samples(bpf, workload):
    """No rule is taught meanwhile, and the frame is larger than any copy."""
    script = 'echo ready; read go; "$0" 300 1 4000000; echo ended'
    recorder = bpf.start_operf(*IN_KERNEL[1:], "sh", "-c", script, workload("deep"))
    read_until(recorder.stdout, "ready")  # until its exec, the command looks alike
    collector = collector_of(recorder.pid)
    os.kill(collector, signal.SIGSTOP)
    recorder.stdin.close()
    read_until(recorder.stdout, "ended")
    os.kill(collector, signal.SIGCONT)
    recorder.wait()
    stacks = read_stacks(bpf)
    whole = [stack for stack in holding(stacks, "descend") if not stack.is_cut]
    assert stats(bpf)["lost_samples"] <= count(holding(stacks, "at_bottom")) / 10
    assert count(whole) >= 3 and all(s.user.count("descend") == 1 for s in whole)


def test_short_processes_are_seen_and_whole(bpf, workload):
    words = ["--unwind=kernel", "--events=cpu-clock:5000011"]
    result = bpf.run("operf", *words, workload("short_processes"), 1000)
    assert_samples(stats(bpf)["stored"], truth(result)["total"], 5000011)
    assert_whole(read_stacks(bpf), "short_lived")


def test_another_library_at_the_same_address(bpf, workload):
    libraries = [workload("decoys", size, "-shared", "-fPIC") for size in SIZES]
    bpf.run(*IN_KERNEL, workload("decoys", SIZES[0]), 100, "load", *libraries * 4)
    assert_no_decoy(bpf, least_whole=0.5)


def test_another_program_at_the_same_address(bpf, workload):
    programs = [workload("decoys", size, "-no-pie") for size in SIZES]
    bpf.run(*IN_KERNEL, "setarch", "-R", programs[1], 100, "exec", *programs * 3)
    assert_no_decoy(bpf, least_whole=1)


def test_a_process_is_kept_when_an_old_thread_calls_exec(bpf, workload):
    target = bpf.start_waiting(workload("thread_execs"), 200)
    recorder = bpf.start_operf(*IN_KERNEL[1:], f"--pid={target.pid}")
    used = truth(target.finish())["after_exec"]
    recorder.finish()
    found = holding(read_stacks(bpf), "after_exec")
    assert_samples(count(found), used, int(CLOCK.split(":")[1]))


def test_another_process_with_the_same_pid(bpf, workload):
    programs = [workload("decoys", size, "-no-pie") for size in SIZES]
    script = 'for p; do echo 500 >/proc/sys/kernel/ns_last_pid; "$p" 100; done'
    namespace = ["unshare", "--pid", "--fork", "--mount-proc", "setarch", "-R"]
    bpf.run(*namespace, *IN_KERNEL, "sh", "-c", script, "sh", *programs * 3)
    assert_no_decoy(bpf, least_whole=1)


def test_more_libraries_than_the_table_holds(bpf, workload):
    copies = [bpf.dir / f"{i}.so" for i in range(150)]
    for i, copy in enumerate(copies):
        shutil.copy(workload("decoys", SIZES[i % 2], "-shared", "-fPIC"), copy)
    bpf.run(*one_cpu(), *IN_KERNEL, workload("decoys", SIZES[0]), 2, "keep", *copies)
    stacks = holding(read_stacks(bpf), "work")
    assert count(stacks) >= 1000 and not holding(stacks, "decoy")
    assert count(s for s in stacks if s.is_cut) <= 0.01 * count(stacks)


def test_samples_of_other_processes_are_only_counted(bpf, workload):
    bystander = bpf.start_waiting(workload("shares"), 300)
    recorder = bpf.start_operf(*IN_KERNEL[1:], "cat")
    used = sum(truth(bystander.finish()).values())
    recorder.finish()
    assert stats(bpf)["filtered_process"] >= 0.8 * used / int(CLOCK.split(":")[1])
    assert not holding(read_stacks(bpf), "seventy")


@pytest.mark.skipif(not shutil.which("bpftool"), reason="needs bpftool")
@pytest.mark.parametrize("victims", ["broker", "both"])
def test_nothing_stays_in_the_kernel_after_sigkill(bpf, workload, victims):
    target = bpf.start_waiting(workload("shares"), 1)
    recorder = bpf.start_operf(*IN_KERNEL[1:], f"--pid={target.pid}")
    family = [recorder.pid, *children_of(recorder.pid)]
    held = bpf_objects(recorder.pid)

    def left():
        shown = (bpf.start("bpftool", kind, "show", "id", n) for kind, n in held)
        return sum(process.wait() == 0 for process in shown)

    assert {kind for kind, _ in held} == {"prog", "map", "link"}
    assert left() == len(held)
    for pid in family if victims == "both" else family[:1]:
        os.kill(pid, signal.SIGKILL)
    recorder.wait()
    wait_until(lambda: all(map(has_ended, family)), "the recorder to end")
    wait_until(lambda: not left(), "the kernel to free all")


def test_a_resting_collector_is_called_while_a_new_process_lives(bpf, cgroup, workload):
    """Each program is deleted as it starts, so only /proc has it, and only briefly."""
    together, mark = one_cpu(), b"each has its own id."
    content = workload("shares", f"-Wl,--build-id=0x{mark.hex()}").read_bytes()
    recorder = bpf.start(*together, "operf", "-g", "--frequency=97", f"--cgroup={cgroup}")
    read_until(recorder.stderr, "Profiler started")
    for number in range(12):
        program = bpf.dir / f"brief{number}"
        program.write_bytes(content.replace(mark, os.urandom(len(mark))))
        program.chmod(0o755)
        process = bpf.start(*together, program, 80, "wait", cgroup=cgroup)
        read_until(process.stdout, "ready")
        program.unlink()
        process.finish()
    recorder.send_signal(signal.SIGINT)
    recorder.finish()
    rows = report(bpf).json["rows"]
    assert len({row["image"] for row in rows if row["symbol"] == "seventy"}) >= 11


def test_a_child_that_ends_while_its_group_lives_on_is_no_failure(bpf, workload):
    shell = bpf.start("sh", "-c", "sleep 1000 & echo $!; wait")
    child = read_until(shell.stdout, "\n").strip()
    library = workload("refuse_walker", "-shared", "-fPIC")
    env = {"LD_PRELOAD": str(library), "REFUSE": child}
    operf = bpf.start_operf("--unwind=kernel", f"--pid={shell.pid}", env=env)
    operf.send_signal(signal.SIGINT)
    assert "Profiling done." in operf.finish(status=None).stderr
