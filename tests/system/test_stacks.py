"""Which callers: each stack of a compiled program is right, or marked as cut."""

import functools
import os
import platform
import re
import shutil
import subprocess

import pytest
from report import stats
from sandbox import one_cpu
from segment_reader import NONE, read_session
from stacks import (
    RECORD,
    assert_cut,
    assert_right,
    assert_whole,
    count,
    holding,
    read_stacks,
)

MILLISECONDS = 8
WIDTHS = ["-m64", "-m32"] if platform.machine() == "x86_64" else ["-g"]
NO_TABLES = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]

# What each scene of callers.c can call.
SCENES = {
    "sorting": ["* compare spin"],
    "stubs": ["call_stub *"],
    "vdso": ["ask_time *"],
    "system_calls": ["ask_kernel *"],
    "from_left": ["left_caller tiny", "left_caller saver tiny"],
    "from_right": ["right_caller tiny"],
    "last_call": [
        "*",
        "ends_with_call never_returns spin",
        "ends_with_call never_returns *",
    ],
    "signals": ["send_signal * handler spin"],
    "signal_stack": ["*", "send_signal * handler spin"],
    "interruption": [
        "*",
        "await_signal * handler spin",
        "await_signal tiny * handler spin",
    ],
    "recursion": ["recurse " * 500 + "spin"],
    "large_frame": ["takes_60_kb spin"],
    "huge_frame": ["takes_70_kb spin"],
    "realignment": ["allocates aligns aligns_and_allocates spin"],
    "threads": ["*"],
    "coroutines": ["*"],
}
PATHS = [
    *(f"* main {scene} {path}" for scene, paths in SCENES.items() for path in paths),
    "* main *",
    "* thread_main spin",
    "* coroutine_main spin",
    "* coroutine_main *",
]
# These leave the part of the stack that is copied.
BEYOND_COPY = ["signal_stack", "huge_frame", "coroutines"]
# Each comes three times, so that one overflow of a ring cannot take all its samples.
WITHIN_COPY = 3 * [scene for scene in SCENES if scene not in BEYOND_COPY]
INNER = """compare call_stub ask_time ask_kernel left_caller saver right_caller tiny
    never_returns handler recurse takes_60_kb aligns_and_allocates thread_main""".split()


def tool(*words, **options):
    return subprocess.check_output(words, text=True, **options)


@pytest.fixture(scope="module")
def callers(scratch, source_dir):
    """callers("clang", "-O2") compiles callers.c with just those flags and -g."""

    @functools.cache
    def compile_callers(compiler, *flags):
        if not shutil.which(compiler):
            pytest.skip(f"needs {compiler}")
        program = scratch / "".join(["callers-", compiler, *flags])
        source = source_dir / "tests/workloads/callers.c"
        always = ["-g", "-D_GNU_SOURCE", "-pthread", "-Wl,--build-id"]
        tool(compiler, *always, *flags, source, "-o", program)
        return program

    return compile_callers


def recorder(program):
    """A 32-bit vdso can be read only from a process that still lives."""
    return [*one_cpu(), *RECORD] if "-m32" in program.name else RECORD


def play(box, program, scenes, milliseconds=MILLISECONDS, unwind="auto"):
    box.run(*recorder(program), f"--unwind={unwind}", program, milliseconds, *scenes)
    stacks = read_stacks(box)
    assert_right(stacks, PATHS)
    return stacks


def assert_all_whole(stacks):
    for name in INNER:
        assert_whole(stacks, name)


def callers_of_spin(box):
    """The addresses above spin() in each whole stack, innermost first."""
    found = set()
    for segment in read_session(box.dir / "oprofile_data/samples/current"):
        for row in segment.counts:
            node, names, addresses = row.stack, [], []
            while node != NONE:
                frame = segment.frames[segment.stacks[node].frame]
                named = frame.function != NONE
                names.append(segment.functions[frame.function].name if named else "")
                addresses.append(frame.address)
                node = segment.stacks[node].caller
            if "spin" in names and names[-1] != "[truncated]":
                found.add((*addresses[names.index("spin") + 1 :],))
    return found


def assert_as_backtrace(box, program, scenes):
    """backtrace() gives the address after each call, and we its last byte."""
    lines = box.run(program, 1, *scenes, env={"WITNESS": "1"}).stdout.splitlines()
    expected = {(*(int(word, 16) for word in line.split()),) for line in lines}
    known = set().union(*expected)
    box.run(*recorder(program), program, 10, *scenes)
    found = {
        (*(address + (address + 1 in known) for address in stack),)
        for stack in callers_of_spin(box)
    }
    assert len(found) >= len(scenes)
    assert found <= expected


every_build = pytest.mark.parametrize(
    "build",
    [
        (compiler, level, width)
        for compiler in ["gcc", "clang"]
        for level in ["-O0", "-O2", "-Os"]
        for width in WIDTHS
    ],
    ids="".join,
)
every_width = pytest.mark.parametrize("width", WIDTHS)


@every_build
def test_frames_are_those_of_backtrace(box, callers, build):
    scenes = "sorting last_call signals recursion large_frame realignment threads"
    assert_as_backtrace(box, callers(*build), scenes.split())


@every_build
def test_every_stack_is_whole_and_right(anyone, callers, build):
    stacks = play(anyone, callers(*build), WITHIN_COPY)
    assert_all_whole(stacks)
    assert max(stack.user.count("recurse") for stack in stacks) == 500
    # The table of glibc's memcpy() for i386 leaves out a push.
    allowed = 0.03 if "-m32" in build else 0.01
    assert count(stack for stack in stacks if stack.is_cut) <= allowed * count(stacks)


@every_width
@pytest.mark.parametrize("link", ["-static", "-static-pie"])
def test_static_programs(box, callers, width, link):
    assert_all_whole(play(box, callers("gcc", "-O2", width, link), WITHIN_COPY))


@every_width
def test_a_stack_at_the_very_end_of_the_address_space(box, callers, width):
    """There the kernel's copies are shorter than was asked for."""
    program = callers("gcc", "-O2", width)
    box.run("setarch", "-R", *recorder(program), program, MILLISECONDS, *WITHIN_COPY)
    stacks = read_stacks(box)
    assert_right(stacks, PATHS)
    assert_all_whole(stacks)


@every_width
@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
def test_stubs_and_lazy_binding(box, callers, width, linker):
    if not shutil.which(f"ld.{linker}"):
        pytest.skip(f"needs {linker}")
    program = callers("gcc", "-O2", width, f"-fuse-ld={linker}", "-Wl,-z,lazy")
    assert_whole(play(box, program, ["stubs"], 50), "call_stub")
    box.env["LD_BIND_NOT"] = "1"  # each call goes through the loader
    stacks = play(box, program, ["stubs"], 150)
    in_loader = [s for s in stacks if "call_stub" in s.user[:-1]]
    in_loader = [s for s in in_loader if "wcslen" not in s.user[-1]]
    assert count(in_loader) > 0.5 * count(stacks)
    assert count(s for s in stacks if s.is_cut) <= 0.03 * count(stacks)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the workload is for x86-64")
@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
def test_a_sample_in_a_stub(box, workload, linker):
    if not shutil.which(f"ld.{linker}"):
        pytest.skip(f"needs {linker}")
    box.run(*RECORD, workload("stub", "-Wl,-z,norelro", f"-fuse-ld={linker}"), 50)
    stacks = read_stacks(box)
    assert_whole(stacks, "wcslen@plt")
    for stack in holding(stacks, "wcslen@plt"):
        assert (stack.user[0], *stack.user[3:5]) == ("_start", "main", "wcslen@plt")


@every_width
def test_the_kernel_stack_hangs_below_its_system_call(root, callers, width):
    stacks = play(root, callers("gcc", "-O2", width), ["system_calls"], 200)
    inside = [s for s in stacks if any("sys_getppid" in name for name in s.kernel)]
    assert_whole(inside, "ask_kernel")
    for stack in inside:
        assert stack.user[0] == "_start" and "getppid" in " ".join(stack.user[-2:])
        assert re.search("entry_|int80", stack.kernel[0])


@every_width
def test_a_frame_beyond_the_copy_is_marked_as_cut(anyone, callers, width):
    stacks = play(anyone, callers("gcc", "-O2", width), ["huge_frame"], 50, "copy")
    assert_cut(stacks, "takes_70_kb")
    cut = count(stack for stack in holding(stacks, "takes_70_kb") if stack.is_cut)
    assert stats(anyone)["stacks_cut_copy"] >= cut


@every_width
@pytest.mark.parametrize(
    ("scene", "function"),
    [("signal_stack", "handler"), ("coroutines", "coroutine_main")],
)
def test_a_stack_of_its_own_is_marked_as_cut(anyone, callers, width, scene, function):
    assert_cut(play(anyone, callers("gcc", "-O2", width), [scene], 100), function)


@every_width
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_debug_frame_alone_is_enough(box, callers, compiler, width):
    program = callers(compiler, "-O2", width, *NO_TABLES)
    assert ".debug_frame" in tool("readelf", "--sections", program)
    assert_all_whole(play(box, program, WITHIN_COPY))


def split_off_debug_file(box, program, *options):
    """Leave ./stripped, with its debug file under ./debug."""
    build = re.search(r"Build ID: (\w+)", tool("readelf", "-n", program))[1]
    debug_file = box.mkdir(f"debug/.build-id/{build[:2]}") / f"{build[2:]}.debug"
    box.run("objcopy", "--only-keep-debug", *options, program, debug_file)
    box.run("strip", "-o", "stripped", program)


@every_width
@pytest.mark.parametrize("compression", ["none", "zlib", "zstd"])
def test_debug_frame_in_a_separate_file(box, callers, width, compression):
    program = callers("gcc", "-O2", width, *NO_TABLES)
    split_off_debug_file(box, program, f"--compress-debug-sections={compression}")
    command = ["./stripped", MILLISECONDS, *WITHIN_COPY]
    box.run(*recorder(program), "--debug-dir=debug", *command)
    stacks = read_stacks(box)
    assert_right(stacks, PATHS)
    assert_all_whole(stacks)


@every_width
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_frame_pointers_alone_are_enough(box, callers, compiler, width):
    program = callers(compiler, "-O0", width, "-g0", *NO_TABLES)
    stacks = play(box, program, WITHIN_COPY)
    # On i386, gcc's main() realigns the stack, which only a table could undo.
    for name in ["compare", "ask_time", "handler", "recurse"]:
        found = holding(stacks, name)
        assert count(holding(found, "main")) > 0.9 * count(found) > 0, name
    found = holding(stacks, "thread_main")
    assert count(s for s in found if not s.is_cut) > 0.9 * count(found) > 0


@every_width
@pytest.mark.parametrize("names", ["symbols", "stripped"])
@pytest.mark.parametrize(
    "build",
    [
        ("gcc", "-fomit-frame-pointer"),
        ("gcc", "-fno-omit-frame-pointer"),
        ("gcc", "-fno-omit-frame-pointer", "-DMIXED"),
        ("clang", "-fno-omit-frame-pointer", "-momit-leaf-frame-pointer"),
    ],
    ids="".join,
)
def test_code_without_tables_never_loses_a_caller_unmarked(
    box, callers, build, width, names
):
    program = callers(*build, "-O2", width, "-g0", *NO_TABLES)
    split_off_debug_file(box, program)
    recorded = "./stripped" if names == "stripped" else program
    box.run(*recorder(program), recorded, MILLISECONDS, *WITHIN_COPY)
    stacks = read_stacks(box, "--debug-dir=debug")
    assert count(holding(stacks, "spin")) > 100
    assert_right(stacks, PATHS)


GO_PROGRAM = """package main

//go:noinline
func leaf(n uint) (x uint) {
	for i := uint(0); i < n; i++ { x = x*1664525 + i }
	return
}

//go:noinline
func left(n uint) uint { return leaf(n) + 1 }

//go:noinline
func right(n uint) uint { return leaf(n) + 2 }

func worker(done chan uint) {
	var sum uint
	for i := uint(0); i < 10000000; i++ { sum += right(i & 15) }
	done <- sum
}

func main() {
	var sum uint
	done := make(chan uint)
	go worker(done)
	for i := uint(0); i < 10000000; i++ { sum += left(i & 15) }
	println(sum + <-done)
}
"""
# Any instruction can be preempted, by a signal.
GO_PATHS = [
    f"* {' '.join(path[:depth])} *"
    for path in [
        ["main.main", "main.left", "main.leaf"],
        ["main.worker", "main.right", "main.leaf"],
    ]
    for depth in [1, 2, 3]
]
GO_ROOT = re.compile(r"runtime\.(goexit|mstart|rt0_go|clone)(\.abi0)?|_rt0_\w+")


@pytest.mark.skipif(not shutil.which("go"), reason="needs go")
@pytest.mark.parametrize("flags", ["", "-s -w"], ids=["whole", "stripped"])
@every_width
def test_go_with_a_frameless_leaf(box, scratch, width, flags):
    (box.dir / "main.go").write_text(GO_PROGRAM)
    settings = {"GOCACHE": f"{scratch}/go-{os.geteuid()}", "CGO_ENABLED": "0"}
    if width == "-m32":
        settings["GOARCH"] = "386"
    box.run("go", "build", f"-ldflags={flags}", "main.go", env=settings)
    box.run(*RECORD, "./main")
    stacks = read_stacks(box)
    assert_right(stacks, GO_PATHS, GO_ROOT)
    running = [s for s in stacks if s.user and s.user[-1].startswith("main.")]
    for name in ["main.left", "main.right", "main.leaf"]:
        assert_whole(running, name)
