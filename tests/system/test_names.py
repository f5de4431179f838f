"""The right name, or no name together with its reason and its cure."""

import re
import shutil
from pathlib import Path

import pytest
from expect import CLOCK, SHARES, assert_shares, truth
from report import report
from sandbox import one_cpu

OTHER_BUILD = ["-Dseventy=imposter"]
NO_BUILD_ID = "-Wl,--build-id=none"


def record(box, *command):
    return box.run(*one_cpu(), "operf", f"--events={CLOCK}", *command)


def build_id(box, path):
    return re.search(r"Build ID: (\w+)", box.run("readelf", "-n", path).stdout)[1]


def stripped_copy(box, program, *options):
    box.run("objcopy", "--strip-all", *options, program, "stripped")
    return box.dir / "stripped"


def split_debug_file(box, program, path):
    box.run("objcopy", "--only-keep-debug", program, path)


def install_debug_file(box, program, under_id):
    """Return the option that finds it."""
    folder = box.mkdir(f"debug/.build-id/{under_id[:2]}")
    split_debug_file(box, program, folder / f"{under_id[2:]}.debug")
    return f"--debug-dir={box.dir}/debug"


def assert_unnamed(found):
    assert not {*SHARES, "imposter"} & set(found.symbols)
    assert found.images["stripped"] > 0.9 * found.user


@pytest.mark.parametrize("flag", ["-pie", "-no-pie", "-static", NO_BUILD_ID])
def test_every_kind_of_executable_is_named(box, workload, flag):
    record(box, workload("shares", flag), 200)
    assert_shares(report(box).symbols, SHARES)


def test_exported_functions_of_a_stripped_program_are_named(box, workload):
    result = record(box, stripped_copy(box, workload("overloads", "-rdynamic")), 200)
    used = {name: time for name, time in truth(result).items() if "grind" in name}
    assert_shares(report(box).symbols, used)


def test_callers_from_a_stripped_run_are_named_by_an_unstripped_one(box):
    """Only the stripped run passes through caller(), which is never sampled."""
    (box.dir / "twice.c").write_text(
        "#include <string.h>\n"
        "char block[1 << 26]; void *(*volatile fill)(void *, int, size_t) = memset;\n"
        "void caller(void) { for (int i = 0; i < 9; i++) fill(block, i, sizeof(block)); }\n"
        "int main(int count, char **words) {\n"
        "    if (count > 1) caller(); else for (long i = 0; i < 2e7; i++);\n"
        "}\n"
    )
    box.run("gcc", "-Wl,--build-id=uuid", "twice.c", "-o", "full")
    box.run("objcopy", "--strip-all", "full", "run")
    record(box, "-g", "./run", "fill")
    shutil.copy(box.dir / "full", box.dir / "run")
    record(box, "-g", "--append", "./run")
    assert ";main;caller;" in box.run("opreport", "--format=folded").stdout


def test_a_stripped_program_gains_its_names_after_the_recording(anyone, workload):
    program = workload("shares")
    stripped, identity = stripped_copy(anyone, program), build_id(anyone, program)
    record(anyone, stripped, 300)
    before = report(anyone)
    assert_unnamed(before)
    for text in [identity, str(stripped), "/usr/lib/debug", "--debug-dir"]:
        assert text in before.stderr

    stripped.unlink()
    after = report(anyone, install_debug_file(anyone, program, identity))
    assert_shares(after.symbols, SHARES)
    assert after.total == before.total
    assert identity not in after.stderr


def test_a_stripped_program_still_has_a_row_for_each_function(box, workload):
    program = workload("shares")
    record(box, stripped_copy(box, program), 300)
    table = [line.split() for line in box.run("nm", program).stdout.splitlines()]
    rows = {
        f"[stripped+{int(words[0], 16):#x}]": SHARES[words[-1]]
        for words in table
        if words[-1] in SHARES
    }
    assert_shares(report(box).symbols, rows)


@pytest.mark.parametrize("flags", [[], [NO_BUILD_ID]], ids=["build-id", "crc"])
@pytest.mark.parametrize("place", ["names.debug", ".debug/names.debug"])
def test_a_debuglink_leads_to_the_names(box, workload, flags, place):
    program = workload("shares", *flags)
    box.mkdir(".debug")
    split_debug_file(box, program, place)
    record(box, stripped_copy(box, program, f"--add-gnu-debuglink={place}"), 200)
    assert_shares(report(box).symbols, SHARES)


def test_a_debug_file_of_another_build_is_refused_with_both_ids(box, workload):
    program, other = workload("shares"), workload("shares", *OTHER_BUILD)
    record(box, stripped_copy(box, program), 100)
    found = report(box, install_debug_file(box, other, build_id(box, program)))
    assert_unnamed(found)
    assert build_id(box, program) in found.stderr
    assert build_id(box, other) in found.stderr


@pytest.mark.parametrize("flags", [[], [NO_BUILD_ID]], ids=["build-id", "crc"])
def test_a_debuglink_to_another_build_is_refused(box, workload, flags):
    program = workload("shares", *flags)
    split_debug_file(box, program, "names.debug")
    stripped = stripped_copy(box, program, "--add-gnu-debuglink=names.debug")
    split_debug_file(box, workload("shares", *flags, *OTHER_BUILD), "names.debug")
    record(box, stripped, 100)
    found = report(box)
    assert_unnamed(found)
    assert "names.debug" in found.stderr


def test_a_profile_keeps_its_names_when_the_program_is_replaced(box, workload):
    shutil.copy(workload("shares"), box.dir / "program")
    record(box, "./program", 200)
    shutil.copy(workload("shares", *OTHER_BUILD), box.dir / "program")
    assert_shares(report(box).symbols, SHARES)


def test_two_builds_at_one_path_keep_their_own_names(anyone, workload):
    script = (
        'cp "$0" program; ./program 300; rm program; cp "$1" program; ./program 100'
    )
    record(
        anyone, "sh", "-c", script, workload("shares"), workload("shares", *OTHER_BUILD)
    )
    assert_shares(report(anyone).symbols, {"seventy": 3, "imposter": 1})


def test_a_process_whose_program_was_deleted_before_we_came_is_named(anyone, workload):
    shutil.copy(workload("shares"), anyone.dir / "program")
    shares = anyone.start_waiting("./program", 200)
    (anyone.dir / "program").unlink()
    shutil.copy(workload("shares", *OTHER_BUILD), anyone.dir / "program")
    operf = anyone.start_operf(f"--events={CLOCK}", f"--pid={shares.pid}")
    shares.finish()
    operf.finish()
    assert_shares(report(anyone).symbols, SHARES)


def test_cxx_names_are_demangled_and_overloads_kept_apart(box, workload):
    record(box, workload("overloads"), 300)
    expected = {
        "mill::Stone::grind(int)": 50,
        "mill::Stone::grind(double)": 30,
        "void mill::sieve<int>(int)": 20,
    }
    assert_shares(report(box).symbols, expected)
    assert report(box, "--demangle=none").symbols["_ZN4mill5Stone5grindEi"]


@pytest.mark.parametrize("flags", [[], ["-Csymbol-mangling-version=v0"]], ids=str)
def test_rust_names_are_demangled(box, workload, flags):
    record(box, workload("mangled", *flags))
    ((hottest, _),) = report(box).symbols.most_common(1)
    assert re.sub("[<>]", "", hottest) == "mangled::mill::Stone::grind"


def test_kernel_functions_are_named_without_a_vmlinux(root, workload):
    lines = Path("/proc/kallsyms").read_text().splitlines()
    known = {line.split()[2] for line in lines}
    record(root, workload("kernel_heavy"), 200)
    found = report(root)
    assert sum(found.symbols[name] for name in known) > 0.8 * found.total > 0
