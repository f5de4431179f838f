"""An archive reads like its session, where none of the files are."""

import os
import re
import shutil
import stat

import pytest
from expect import CLOCK
from report import report
from sandbox import NOBODY, one_cpu, wait_until

SESSION = "var/lib/oprofile/samples/current"
HEADER = """static inline __attribute__((always_inline)) void churn(void) {
    for (long left = 300000; left; left--) __asm__ volatile("" : "+r"(left));
}
struct shared { long a, b, c, d, e, f, g, h; };
"""
PROGRAM = """#include <time.h>
#include "churn.h"
struct shared shared;
__attribute__((noinline)) void NAME(void) { churn(); }
int main(void) { while (clock() < 60000) NAME(); }
"""
READERS = [
    ["opreport"],
    ["opreport", "-dg"],
    ["opreport", "--inline", "--tree"],
    ["opreport", "--format=callgrind"],
    ["opannotate", "-s"],
    ["opannotate", "-as"],
]


def build(box, *flags, name="work", output="built/mill", compiler="gcc", text=PROGRAM):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    if not (box.dir / "built").exists():
        box.mkdir("built")
        (box.dir / "built/churn.h").write_text(HEADER)
    (box.dir / f"built/{name}.c").write_text(text.replace("NAME", name))
    words = ["-O1", "-g", *flags, "-c", f"built/{name}.c", "-o", f"built/{name}.o"]
    box.run(compiler, *words)
    box.run(compiler, *flags, f"built/{name}.o", "-o", output)
    return box.dir / output


def record(box, *words):
    box.run(*one_cpu(), "operf", "-g", f"--events={CLOCK}", *words)


def read(box, *words, prefix=(), readers=READERS):
    """What each reader prints, but for its command and where it looked."""
    texts = [box.run(*prefix, *reader, *words).stdout for reader in readers]
    own = rf"Command line:.*|; looked in .*|({box.dir})?/packed(?=/)"
    return [re.sub(own, "", text) for text in texts]


def files_in(top):
    return [path for path in top.rglob("*") if not path.is_dir()]


def test_an_archive_annotates_in_a_chroot_without_the_files(root):
    """The chroot holds our programs, with their libraries at other paths."""
    record(root, build(root))
    expected = read(root)
    assert "for (long left" in expected[-1] and "ret" in expected[-1]
    root.run("oparchive", "--source", "-o", "packed")
    jail = root.mkdir("jail")
    (root.dir / "packed").rename(jail / "packed")
    for name in ["tools", "proc"]:
        (jail / name).mkdir()
    tools = [root.programs / "opreport", root.programs / "opannotate"]
    known = root.run("ldconfig", "-p").stdout
    later = re.findall(r"=> (\S+/lib(?:dw|opcodes\S*)\.so[.\d]*)$", known, re.M)
    needed = re.findall(r"(/\S+) \(0x", root.run("ldd", *tools, *later).stdout)
    for path in {*tools, *later, *needed}:
        shutil.copy(path, jail / "tools")
    loader = next(os.path.basename(path) for path in needed if "/ld-" in path)
    script = (
        'mount -t proc proc jail/proc && tool=$0 && exec chroot jail "/tools/'
        f'{loader}" --library-path /tools "/tools/$tool" "$@"'
    )
    prefix = ["unshare", "--mount", "sh", "-c", script]
    for found, text in zip(read(root, "archive:/packed", prefix=prefix), expected):
        assert found.splitlines() == text.splitlines()


def split_off(box):
    box.run("objcopy", "--only-keep-debug", "built/mill", "built/mill.debug")
    box.run("objcopy", "-S", "--add-gnu-debuglink=built/mill.debug", "built/mill")


def share_with_dwz(box, *options):
    build(box, name="other", output="built/other")
    common = box.dir / "built/common"
    box.run("dwz", *options, "-m", common, "-M", common, "built/mill", "built/other")
    assert common.exists()


def make_package(box):
    box.run("llvm-dwp", "-e", "built/mill", "-o", "built/mill.dwp")
    (box.dir / "built/work.dwo").unlink()


@pytest.mark.parametrize(
    "flags, change, tool",
    [
        pytest.param([], split_off, "objcopy", id="debuglink"),
        pytest.param(["-Wl,--build-id=none"], split_off, "objcopy", id="no build-id"),
        pytest.param([], share_with_dwz, "dwz", id="dwz"),
        pytest.param([], lambda box: share_with_dwz(box, "-5"), "dwz", id="dwz -5"),
        pytest.param(["-gsplit-dwarf"], lambda box: None, "gcc", id="dwo"),
        pytest.param(["-gsplit-dwarf", "-gdwarf-4"], make_package, "llvm-dwp", id="dwp"),
    ],
)
def test_debug_files_come_along(box, flags, change, tool):
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}")
    program = build(box, *flags)
    change(box)
    record(box, program)
    chosen = f"lib-image:{program}"
    readers = [["opreport", "--inline", "-g"], ["opannotate", "-as"]]
    expected = read(box, chosen, readers=readers)
    assert "churn (inlined)" in expected[0]
    said = box.run("oparchive", "-s", "-o", "packed", chosen).stderr
    assert "/built/" not in said
    shutil.rmtree(box.dir / "built")
    assert read(box, "archive:packed", readers=readers) == expected


def test_two_builds_of_one_path_both_survive(box):
    kept = box.mkdir("kept")
    record(box, build(box, name="first"))
    shutil.copy(box.dir / "built/mill", kept)
    record(box, "--append", build(box, name="second"))
    box.run("oparchive", "-s", "--image-path=kept", "-o", "packed")
    said = box.run("oparchive", "-o", "partial").stderr
    assert re.search(r"not archived: .*/mill .*another build", said)
    for directory in [kept, box.dir / "built"]:
        shutil.rmtree(directory)
    for archive, listed in [("packed", {"first", "second"}), ("partial", {"second"})]:
        text = box.run("opannotate", "-a", f"archive:{archive}", "*/mill").stdout
        assert set(re.findall(r"\sj\w+ .*<(first|second)\+", text)) == listed
        assert {"first", "second"} <= set(report(box, f"archive:{archive}").symbols)


def test_two_texts_of_one_source_both_survive(box):
    """clang notes the MD5 of each, by which the older is found in kept/."""
    kept = box.mkdir("kept")
    for version in ["older", "newer"]:
        text = PROGRAM.replace("{ churn(); }", f"{{ churn(); }} /* {version} */")
        program = build(box, compiler="clang", text=text, output=f"built/{version}")
        record(box, "--append", program)
        if version == "older":
            shutil.copy(box.dir / "built/work.c", kept)
    box.run("oparchive", "-s", "--search-dirs=kept", "-o", "packed")
    for directory in [kept, box.dir / "built"]:
        shutil.rmtree(directory)
    for version in ["older", "newer"]:
        words = ["-s", "archive:packed", f"lib-image:*/{version}"]
        done = box.run("opannotate", *words)
        assert (f"/* {version} */" in done.stdout, done.stderr) == (True, "")


def test_it_is_private_and_holds_what_is_listed(box):
    program = build(box)
    record(box, program)
    listed = box.run("oparchive", "--list-files").stdout.splitlines()
    assert {str(program), f"{box.dir}/oprofile_data/samples/current"} <= set(listed)
    assert not [path for path in listed if path.endswith((".c", ".h"))]
    packed = box.mkdir("packed")
    box.run("oparchive", "-o", packed, umask=0)
    for path in [packed, *packed.rglob("*")]:
        assert stat.S_IMODE(path.lstat().st_mode) in (0o600, 0o700), path
    copies = [path for path in files_in(packed / "usr/lib/debug") if path.suffix != ".vdso"]
    assert len(copies) == len(listed) - 1 and all(map(os.path.exists, listed))
    assert (packed / program.relative_to("/")).read_bytes() == program.read_bytes()
    assert not list(packed.rglob("*.[ch]"))
    stats = [["opreport", "--stats", "--format=csv"]]
    assert read(box, "archive:packed", readers=stats) == read(box, readers=stats)

    before = files_in(packed)
    assert "not empty" in box.refused("oparchive", "-o", packed)
    assert files_in(packed) == before
    assert "-o DIR" in box.refused("oparchive")
    assert "no samples" in box.refused("oparchive", "-o", "none", "comm:absent")
    assert not (box.dir / "none").exists()


def test_a_full_disk_leaves_no_half_of_an_archive(root):
    record(root, build(root))
    script = "mount -t tmpfs -o size=64k none $0 && ! oparchive -o $0/a && ls -A $0"
    done = root.run("unshare", "--mount", "sh", "-c", script, root.mkdir("small"))
    assert (done.stdout, "No space left" in done.stderr) == ("", True)


def test_only_the_chosen_samples_are_packed(box):
    wanted, unwanted = (build(box, name=n, output=n) for n in ["wanted", "private"])
    record(box, "sh", "-c", f"{wanted}; {unwanted}")
    box.run("oparchive", "-s", "-o", "packed", "comm:wanted")
    assert read(box, "archive:packed", readers=READERS[:4]) == read(
        box, "comm:wanted", readers=READERS[:4]
    )
    assert not list((box.dir / "packed").rglob("private*"))


def test_a_session_is_archived_while_it_is_written(box, workload):
    program = workload("shares")
    script = f"{program} 100; read line"
    recorder = box.start_operf(f"--events={CLOCK}", "sh", "-c", script)
    wait_until(
        lambda: "seventy" in box.run("opreport", "-l", status=None).stdout, "a flush"
    )
    box.run("oparchive", "-o", "whole")
    box.run("oparchive", "-o", "part", "comm:shares")
    recorder.finish(input="\n")
    for name in ["whole", "part"]:
        archived = report(box, f"archive:{name}")
        assert 0 < archived.symbols["seventy"] <= report(box).symbols["seventy"]
        assert "early" not in archived.stderr
        assert (box.dir / name / program.relative_to("/")).exists()


def test_a_time_of_a_history_is_archived(box):
    """The unit tests copy one that is rolled up."""
    early, late = (build(box, name=name, output=name) for name in ["early", "late"])
    record(box, "sh", "-c", f"{early}; sleep 1; date -u +%FT%TZ >when; {late}")
    history = ["--history", "--session-dir=oprofile_data"]
    when = f"time:{(box.dir / 'when').read_text().strip()}.."
    box.run("oparchive", "-o", "packed", *history, when)
    expected = report(box, *history, when).symbols
    assert expected["late"] and not expected["early"]
    assert report(box, "archive:packed").symbols == expected
    assert report(box, "archive:packed", when).symbols == expected
    assert not list((box.dir / "packed").rglob("early"))


def hostile_program(*paths):
    loop = "for (volatile int i = 0; i < 100000; i++);"
    body = "".join(f'#line 1 "{path}"\n{loop}\n' for path in paths)
    return f"#include <time.h>\nint main(void) {{ while (clock() < 60000) {{\n{body}}}}}"


@pytest.mark.parametrize("owner", [0, NOBODY])
def test_dwarf_cannot_make_root_pack_other_files(root, owner):
    vault = root.mkdir("vault")
    for name in ["password", "roots.c"]:
        (vault / name).write_text(f"secret of {name}\n")
        (vault / name).chmod(0o600)
    (root.dir / "link.c").symlink_to(vault / "password")
    (root.dir / "climber.c").write_text("int climbs;\n")
    (root.dir / "binary.c").write_text("secret of\0")
    os.mkfifo(root.dir / "pipe.c")
    climber = "/.." * 20 + f"{root.dir}/climber.c"
    named = ["vault/password", "vault/roots.c", "link.c", "binary.c", "pipe.c"]
    text = hostile_program(climber, *(root.dir / name for name in named))
    program = build(root, text=text)
    os.chown(program, owner, -1)
    record(root, program)
    before = set(root.base.rglob("*"))
    said = root.run("oparchive", "-s", "-o", "packed", f"lib-image:{program}").stderr
    packed = root.dir / "packed"
    assert set(root.base.rglob("*")) - before == {packed, *packed.rglob("*")}
    leaked = {path.name for path in files_in(packed) if b"secret of" in path.read_bytes()}
    assert leaked == ({"roots.c"} if owner == 0 else set())
    assert "not archived" in said
    (root.dir / "climber.c").unlink()
    assert "int climbs;" in root.run("opannotate", "-s", "archive:packed").stdout


def test_root_reads_the_archive_of_a_user(user, root):
    record(user, build(user, "-gsplit-dwarf"))
    readers = [["opreport", "--inline", "-g"], ["opannotate", "-a"]]
    expected = read(user, readers=readers)
    user.run("oparchive", "-s", "-o", "packed")
    shutil.rmtree(user.dir / "built")
    root.run("chown", "-R", "12345", user.dir / "packed")
    assert read(root, f"archive:{user.dir}/packed", readers=readers) == expected
