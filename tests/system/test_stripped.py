"""Code without symbols: a row for each function, and what names are certain."""

import os
import platform
import re
import shutil

import pytest
from expect import CLOCK, SHARES, assert_shares
from report import report

LINKERS = ["bfd", "gold", "lld", "mold"]
KINDS = ["-pie", "-no-pie", "-static", "-static-pie", "-m32"]
LINKS = [(linker, kind) for linker in LINKERS for kind in KINDS]
LINKS.remove(("gold", "-static-pie"))  # which gold cannot link

GO_PROGRAM = """package main

%s

//go:noinline
func heavy(n uint) (x uint) {
	for i := uint(0); i < n; i++ { x = x*1664525 + i }
	return
}

func main() { println(heavy(200000000)) }
"""


def need(*tools):
    for tool in tools:
        if not shutil.which(tool):
            pytest.skip(f"needs {tool}")


def record(box, *command):
    box.run("operf", f"--events={CLOCK}", *command)


def stripped_copy(box, program, *options):
    box.run("objcopy", "--strip-all", *options, program, "stripped")
    return box.dir / "stripped"


def unnamed_rows(box, program):
    """SHARES under the labels that nm's addresses give a stripped copy."""
    table = [line.split() for line in box.run("nm", program).stdout.splitlines()]
    return {
        f"[stripped+{int(words[0], 16):#x}]": SHARES[words[-1]]
        for words in table
        if words[-1] in SHARES
    }


@pytest.mark.parametrize(("linker", "kind"), LINKS)
def test_every_linker_gives_the_same_report(box, workload, linker, kind):
    """The case `layout` has the same programs with their names."""
    need(f"ld.{linker}")
    if kind == "-m32" and not os.path.exists("/usr/lib32/libc.so"):
        pytest.skip("needs gcc-multilib")
    program = workload("shares", f"-fuse-ld={linker}", kind)
    record(box, stripped_copy(box, program), 100)
    assert_shares(report(box).symbols, unnamed_rows(box, program))


@pytest.mark.parametrize("kind", ["-pie", "-static"])
def test_bounds_outlive_the_file_and_give_way_to_names(box, workload, kind):
    program = workload("shares", kind)
    stripped = stripped_copy(box, program)
    record(box, stripped, 200)
    stripped.write_bytes(b"gone")
    before = report(box)
    rows = unnamed_rows(box, program)
    assert_shares(before.symbols, rows)

    shutil.copy(program, box.mkdir("copies") / "stripped")
    after = report(box, "--image-path=copies")
    assert [after.symbols[name] for name in sorted(SHARES, key=SHARES.get)] == [
        before.symbols[row] for row in sorted(rows, key=rows.get)
    ]
    assert after.total == before.total


@pytest.mark.parametrize("size", [8, 16, 20, 32])
def test_build_ids_of_any_length_lead_to_names(anyone, workload, size):
    identity = os.urandom(size).hex()
    program = workload("shares", f"-Wl,--build-id=0x{identity}")
    record(anyone, stripped_copy(anyone, program), 100)
    folder = anyone.mkdir(f"debug/.build-id/{identity[:2]}")
    debug_file = folder / f"{identity[2:]}.debug"
    anyone.run("objcopy", "--only-keep-debug", program, debug_file)
    assert_shares(report(anyone, "--debug-dir=debug").symbols, SHARES)


@pytest.mark.parametrize(
    "flags",
    [[f"-fuse-ld={linker}"] for linker in LINKERS]
    + [["-fcf-protection", "-Wl,-z,ibtplt"], ["-static"]],
    ids=str,
)
def test_samples_in_stubs_are_named(box, workload, flags):
    if platform.machine() != "x86_64":
        pytest.skip("the workload is for x86-64")
    record(box, workload("stub", "-Wl,-z,norelro", *flags), 100)
    found = report(box)
    assert found.symbols["wcslen@plt"] > 0.9 * found.images["stub"] > 0


def test_the_vdso_has_a_row_for_each_function(box, workload):
    record(box, workload("clock"), 300)
    rows = [row for row in report(box).json["rows"] if row["image"] == "[vdso]"]
    assert rows
    for row in rows:
        assert re.search(r"clock_gettime|\+0x[0-9a-f]+\]", row["symbol"])


def test_minidebuginfo_is_read(box, workload, build_dir):
    need("xz")
    if "#define HAVE_LZMA" not in (build_dir / "config.h").read_text():
        pytest.skip("built without liblzma")
    program = workload("shares")
    box.run("objcopy", "--only-keep-debug", program, "mini")
    box.run("objcopy", "-S", *(f"-K{name}" for name in SHARES), "mini")
    box.run("xz", "mini")
    stripped = stripped_copy(box, program, "--add-section=.gnu_debugdata=mini.xz")
    record(box, stripped, 100)
    stripped.unlink()
    assert_shares(report(box).symbols, SHARES)


def test_what_minidebuginfo_leaves_out_is_explained(box, workload, build_dir):
    need("xz")
    if "#define HAVE_LZMA" not in (build_dir / "config.h").read_text():
        pytest.skip("built without liblzma")
    program = workload("shares")
    box.run("objcopy", "--only-keep-debug", program, "mini")
    box.run("objcopy", "-S", "-Kmain", "mini")
    box.run("xz", "mini")
    record(box, stripped_copy(box, program, "--add-section=.gnu_debugdata=mini.xz"), 100)
    assert "its MiniDebugInfo names only some" in report(box).stderr


@pytest.mark.parametrize(
    ("mode", "cgo"), [("exe", False), ("pie", False), ("exe", True), ("pie", True)]
)
def test_stripped_go_programs_are_named(box, scratch, mode, cgo):
    need("go")
    (box.dir / "main.go").write_text(GO_PROGRAM % ('import "C"' if cgo else ""))
    link = "external" if cgo else "internal"
    box.run(
        *("env", f"GOCACHE={scratch}/go-{box.uid}", "go", "build", "-o", "stripped"),
        *(f"-buildmode={mode}", f"-ldflags=-s -w -linkmode={link}", "main.go"),
    )
    record(box, "./stripped")
    found = report(box)
    assert found.symbols["main.heavy"] > 0.9 * found.images["stripped"] > 0
