"""Which function: cases in which symbols are missing, odd or kept elsewhere."""

import os
import platform
import re

import pytest
from cases import IDS, OTHER_BUILD, build_id, case, plugin
from trial import NO_NAME, RIGHT, UNCLEAR, WRONG, Truth, compare, shares, worst

LINKERS = {"ld": "bfd", "gold": "gold", "lld": "lld", "mold": "mold"}
KINDS = ["-pie", "-no-pie", "-static", "-static-pie", "-m32"]
# Leaves "program" stripped and its names in "names.debug".
SPLIT = 'objcopy --only-keep-debug "$1" names.debug; objcopy -S "$1" program'
LINK = "objcopy --add-gnu-debuglink=names.debug program"


def need_x86_64():
    if platform.machine() != "x86_64":
        pytest.skip("needs x86-64")


def stripped_plugin(trial, *flags):
    library = plugin(trial, *flags)
    trial.shell('strip -o lib.so "$1"', library)
    trial.record(trial.build("plugin_host"), 200, "./lib.so")
    table = [line.split() for line in trial.shell('nm "$1"', library).splitlines()]
    row = {words[-1]: f"[lib.so+0x{words[0].lstrip('0')}]" for words in table}
    times = {row["major_part"]: 150, row["minor_part"]: 50}
    return Truth(times, never={"label"}, says=["lib.so"])


@case("Stripped library: a row for each of two static functions")
def stripped_library(trial):
    return stripped_plugin(trial)


@case("The same, after an exported label of size 0")
def label_without_size(trial):
    return stripped_plugin(trial, "-DLABEL")


@case("Assembly without .type or .size")
def bare_assembly(trial):
    need_x86_64()
    trial.record(trial.build("odd_symbols"), 100, "assembly")
    return Truth({"bare_loop": 100}, never={"after_bare_loop"})


@case(
    "Debug file by a build-id of 8, 16, 20 or 32 bytes",
    {str(size): size for size in [8, 16, 20, 32]},
    ("root", "user"),
)
def debug_file_by_id(trial, size):
    identity = os.urandom(size).hex()
    folder = f"debug/.build-id/{identity[:2]}"
    script = f"{SPLIT}; mkdir -p {folder}; mv names.debug {folder}/{identity[2:]}.debug"
    trial.shell(script, trial.build("shares", f"-Wl,--build-id=0x{identity}"))
    trial.record("./program", 100)
    trial.install_debug_files("debug")
    return Truth(shares(100))


@case("Debug file by debuglink", IDS)
def debuglink(trial, flag):
    trial.shell(f"{SPLIT}; {LINK}", trial.build("shares", flag))
    trial.record("./program", 100)
    return Truth(shares(100))


@case("MiniDebugInfo")
def mini_debug_info(trial):
    trial.need("xz")
    script = f"""{SPLIT}; objcopy --strip-debug names.debug mini; rm names.debug
    xz mini; objcopy --add-section .gnu_debugdata=mini.xz program"""
    trial.shell(script, trial.build("shares"))
    trial.record("./program", 100)
    return Truth(shares(100))


@case("Debuglink to another build's file: refused", IDS)
def debuglink_to_another_build(trial, flag):
    builds = trial.build("shares", flag), trial.build("shares", flag, OTHER_BUILD)
    script = f'{SPLIT}; {LINK}; objcopy --only-keep-debug "$2" names.debug'
    trial.shell(script, *builds)
    trial.record("./program", 100)
    ids = ["CRC"] if "none" in flag else [build_id(trial, build) for build in builds]
    return Truth(unnamed=100, says=ids)


def lines_and_inlines(trial):
    trial.record("./program", 100)

    def judge(_):
        rows = [row for row in trial.lines().splitlines() if "seventy" in row]
        placed = rows and re.search(r"(shares\.c|workload\.h):[1-9]", rows[0])
        return RIGHT if placed and trial.shows_inlined("burn") else NO_NAME

    return Truth(shares(100), judge=judge)


@case("Lines: dwz")
def dwz(trial):
    trial.need("dwz")
    script = 'cp "$1" program; cp "$2" other; dwz -m common -M common program other'
    trial.shell(script, trial.build("shares"), trial.build("shares", OTHER_BUILD))
    return lines_and_inlines(trial)


@case("Lines: split DWARF 4 and 5", {"4": "-gdwarf-4", "5": "-gdwarf-5"})
def split_dwarf(trial, flag):
    trial.shell('cp "$1" program', trial.build("shares", flag, "-gsplit-dwarf"))
    return lines_and_inlines(trial)


@case("Lines: zlib and zstd sections", {"zlib": "zlib", "zstd": "zstd"})
def compressed(trial, method):
    script = f'objcopy --compress-debug-sections={method} "$1" program'
    trial.shell(script, trial.build("shares"))
    return lines_and_inlines(trial)


@case(
    "GNU ld, gold, lld, mold; PIE, non-PIE, static, static-pie, -m32",
    {
        f"{name}{kind}": (linker, kind)
        for name, linker in LINKERS.items()
        for kind in KINDS
        if (name, kind) != ("gold", "-static-pie")  # which it cannot link
    },
)
def layout(trial, variant):
    linker, kind = variant
    trial.need(f"ld.{linker}")
    if kind == "-m32" and not os.path.exists("/usr/lib32/libc.so"):
        pytest.skip("needs a 32-bit C library")
    trial.record(trial.build("shares", f"-fuse-ld={linker}", kind), 100)
    return Truth(shares(100))


@case(
    "PLT stubs: classic, .plt.sec, lld's, mold's",
    {
        "classic": ("bfd", "-Wl,-z,lazy"),
        "sec": ("bfd", "-Wl,-z,ibtplt"),
        "lld": ("lld", "-Wl,-z,lazy"),
        "mold": ("mold", "-Wl,-z,lazy"),
    },
)
def stubs(trial, variant):
    linker, flag = variant
    need_x86_64()
    trial.need(f"ld.{linker}")
    trial.record(trial.build("odd_symbols", f"-fuse-ld={linker}", flag), 200, "plt")

    def judge(seen):
        # The loop runs nothing else in the program; a few samples fall outside it.
        loop = {"call_stubs", "main", "toascii@plt", "toascii$plt"}
        rest = [
            row for row in seen.rows if "odd_symbols" in row[0] and row[1] not in loop
        ]
        if sum(count for _, label, count in rest if label[0] not in "0[/") > 3:
            return WRONG
        if sum(count for _, _, count in rest) > 3:
            return NO_NAME
        if seen.names["toascii@plt"]:
            return RIGHT
        return UNCLEAR if seen.names["toascii$plt"] else NO_NAME

    return Truth(judge=judge)


@case("vdso: by name or by function bounds", users=("root", "user"))
def vdso(trial):
    trial.record(trial.build("odd_symbols"), 100, "vdso")

    def judge_row(label):
        if "clock_gettime" in label or re.fullmatch(r"\[.*vdso.*\+0x\w+\]", label):
            return RIGHT
        return NO_NAME if label[0] in "0[" else WRONG

    def judge(seen):
        labels = [label for image, label, _ in seen.rows if "[vdso]" in image]
        return worst(map(judge_row, labels)) if labels else NO_NAME

    return Truth(judge=judge)


@case("Aliases: the public name")
def aliases(trial):
    trial.record(trial.build("odd_symbols"), 100, "alias")

    def judge(seen):
        if seen.names["local_alias"] or seen.names["__public_name"]:
            return UNCLEAR
        return compare(seen.names["public_name"], 100)

    return Truth(judge=judge)


def told_apart(stem, *milliseconds):
    """Functions whose names hold stem used these times, and have different labels."""

    def judge(seen):
        rows = [(count, label) for _, label, count in seen.rows if stem in label]
        if len({label for _, label in rows}) < len(milliseconds):
            return UNCLEAR if rows else NO_NAME
        counts = sorted((count for count, _ in rows), reverse=True)
        return worst(map(compare, counts, milliseconds))

    return Truth(judge=judge)


@case("C++ overloads are told apart")
def overloads(trial):
    trial.record(trial.build("overloads"), 200)
    return told_apart("grind", 100, 60)


@case("Rust instances are told apart")
def rust_instances(trial):
    trial.record(trial.build("instances"))
    return told_apart("grind", 150, 50)


@case("Two statics of one name are told apart")
def twin_statics(trial):
    parts = [trial.build("plugin", "-c", f"-Drun=run_{n}") for n in ["first", "second"]]
    trial.record(trial.build("twins", *parts), 200)
    return told_apart("major_part", 112.5, 37.5)


@case("JIT: node --perf-basic-prof, after the map is gone")
def node(trial):
    trial.need("node")
    script = """function grind(x) { for (let i = 0; i < 1e5; i++) x = x * 31 + i | 0; return x }
    let x = 1; while (process.cpuUsage().user < 400e3) x = grind(x)
    console.log(process.pid)"""
    pid = int(trial.record("node", "--perf-basic-prof", "-e", script).stdout)
    os.unlink(f"/tmp/perf-{pid}.map")

    def judge(seen):
        named = sum(count for label, count in seen.names.items() if "grind" in label)
        return RIGHT if named > seen.names.total() / 2 else NO_NAME

    return Truth(judge=judge)


@case("Kernel at a random base, without a vmlinux", users=("root",))
def kernel(trial):
    with open("/proc/kallsyms") as listing:
        known = {line.split()[2] for line in listing}
    trial.record(trial.build("kernel_heavy"), 100)

    def judge(seen):
        named = sum(count for label, count in seen.names.items() if label in known)
        return RIGHT if named > 0.8 * seen.names.total() else NO_NAME

    return Truth(judge=judge)
