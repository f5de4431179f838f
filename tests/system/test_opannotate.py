"""opannotate on real recordings. Unit tests cover other CPUs on made-up ones."""

import os
import pty
import re
import shutil
from pathlib import Path

import pytest
from expect import CLOCK, SHARES, assert_shares
from report import report
from sandbox import one_cpu

# Each loop has its own line, and runs in proportion to its count.
MILL = """\
#define SPIN(n) for (long i = n; i; i--) { x *= x; __asm__ volatile("" : "+r"(x)); }
int puts(const char *text);
__attribute__((noinline)) long grind(long x) {
\tfor (int round = 0; round < 17; round++) {
\t\tSPIN(3000000); /* first: caf\u00e9 */
\t\tSPIN(1000000); /* second */
\t}
\treturn x;
}
int main(int count, char **words) { return puts(words[0]) + grind(count) == 7; }
"""
SAMPLED = re.compile(r"^ *(\d+) +[\d.e-]+ :(.*)$", re.MULTILINE)


def build(box, text=MILL, compiler="gcc", flags=(), name="mill.c"):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    source = box.dir / name
    source.write_bytes(text.encode() if isinstance(text, str) else text)
    box.run(compiler, "-O1", "-gdwarf-5", *flags, name, "-o", "mill")
    return source


def record(box, *command):
    box.run(*one_cpu(), "operf", "--events", CLOCK, *(command or ["./mill"]))


def annotate(box, *words, **options):
    return box.run("opannotate", "--session-dir=oprofile_data", *words, **options)


def sampled(output):
    return [(int(count), text) for count, text in SAMPLED.findall(output)]


def total(output):
    return sum(count for count, _ in sampled(output))


def samples_at(output, word):
    return sum(count for count, text in sampled(output) if word in text)


@pytest.fixture
def mill(box):
    source = build(box)
    record(box)
    return source


@pytest.mark.parametrize("mode", ["-s", "-a", "-as"])
def test_every_sample_is_shown_once(box, workload, mode):
    record(box, "sh", "-c", f"{workload('shares')} 200; ls -lR /usr/include | sort")
    assert total(annotate(box, mode).stdout) == report(box).total


def test_functions_have_their_known_shares(box, workload):
    record(box, workload("shares"), 400)
    for mode in ["-s", "-a"]:
        totals = re.findall(r"/\* (\w+) total: +(\d+)", annotate(box, mode).stdout)
        assert_shares({name: int(count) for name, count in totals}, SHARES)


def test_source_lines_agree_with_addr2line(box, mill):
    lines = MILL.splitlines()
    expected = [0] * len(lines)
    for count, text in sampled(annotate(box, "-a", "-i", "grind").stdout):
        place = box.run("addr2line", "-e", "mill", text.split(":")[0].strip()).stdout
        expected[int(re.search(r":(\d+)", place)[1]) - 1] += count
    output = annotate(box, "-s", "-i", "grind").stdout
    assert f'Total samples for file : "{mill}"' in output
    shown = output.splitlines()[-len(lines) :]
    assert [int(line[:6].strip() or 0) for line in shown] == expected
    assert [re.sub(r" /\* grind total.*", "", line[16:]) for line in shown] == lines
    assert "/* grind total:" in shown[2] + shown[3]
    assert expected[4] > expected[5] > 0


def instructions(text):
    found = re.findall(r"([0-9a-f]+):\t(.*)", text)
    return [(address, code.strip()) for address, code in found]


@pytest.mark.parametrize("params", [[], ["-M", "intel"]])
def test_assembly_is_objdumps(box, params):
    build(
        box,
        MILL.replace("noinline", "always_inline").replace(
            "long g", "static inline long g"
        ),
    )
    record(box)
    ours = annotate(box, "-a", "-i", "main", "--objdump-params=" + " ".join(params))
    objdump = ["objdump", "--disassemble=main", "--no-show-raw-insn", *params, "mill"]
    assert instructions(ours.stdout) == instructions(box.run(*objdump).stdout)
    assert "<puts@plt>" in ours.stdout


def test_source_comes_before_its_instructions(box, mill):
    output = annotate(box, "-as", "-i", "grind").stdout
    _, first, second = re.split(r"/\* (?:first|second).*", output, maxsplit=2)
    assert total(first + second) == total(output) > 0
    assert f"{mill}:5\n" in annotate(box, "-a", "--objdump-params=-l").stdout


def test_stripped_functions_are_annotated(box):
    build(box)
    box.run("cp", "mill", "whole")
    box.run("strip", "mill")
    record(box)
    objdump = ["objdump", "--disassemble=grind", "--no-show-raw-insn", "whole"]
    expected = instructions(box.run(*objdump).stdout)
    label = f"[mill+0x{expected[0][0]}]"
    ours = instructions(annotate(box, "-a", "-t", "50").stdout)
    assert ours == [(at, code.replace("grind", label)) for at, code in expected]


def test_the_vdso_is_annotated(box):
    build(
        box,
        "#include <time.h>\nint main(void) { struct timespec t; "
        "for (int i = 0; i < 3000000; i++) clock_gettime(CLOCK_MONOTONIC_COARSE, &t); }",
    )
    record(box)
    output = annotate(box, "-a").stdout
    vdso = output.partition("Image: [vdso]")[2].partition("Command line")[0]
    assert total(vdso) > 0 and "(no code)" not in vdso


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(
    "saved",
    [
        MILL.replace("\n", "\r\n").encode(),
        MILL.replace("\n", "\r").encode(),
        MILL.encode("latin-1"),
        MILL.encode("utf-8-sig"),
        MILL.rstrip().encode(),
    ],
    ids=["crlf", "cr", "latin-1", "bom", "no-last-newline"],
)
def test_sources_as_people_save_them_read_like_clean_ones(box, saved, compiler):
    build(box, saved, compiler)
    record(box)
    result = annotate(box, "-s", "-i", "grind")
    shown = result.stdout.partition(" */\n\n\n")[2].splitlines()
    text = [re.sub(r" /\* grind total.*", "", line[16:]) for line in shown]
    assert [line for line in text if "line zero" not in line] == MILL.splitlines()
    assert "mill.c" not in result.stderr


def test_a_changed_source_is_known_by_its_checksum(box):
    source = build(box, compiler="clang")
    record(box)
    os.utime(source, (2**31 - 1,) * 2)
    assert "mill.c" not in annotate(box, "-s", "./mill").stderr
    shutil.copy(source, box.mkdir("kept"))
    source.write_text("\n" + MILL)
    os.utime(source, (1, 1))
    for mode in ["-s", "-as"]:
        assert "not the file that was compiled" in annotate(box, mode, "./mill").stderr
    found = annotate(box, "-s", "-d", "kept", "-i", "grind")
    assert "kept/mill.c" in found.stdout and "mill.c" not in found.stderr


def test_a_shortened_source_is_known_by_its_date_and_loses_nothing(box, mill):
    before = annotate(box, "-s", "-i", "grind")
    assert "mill.c" not in before.stderr
    mill.write_text("one line\n")
    after = annotate(box, "-s", "-i", "grind")
    assert f"{mill} is newer than the binary" in after.stderr
    assert samples_at(after.stdout, "beyond the end") == total(before.stdout)


def test_a_missing_fifo_or_device_source_loses_nothing(box, mill):
    first = samples_at(annotate(box, "-s").stdout, "/* first")
    for make, cause in [
        (lambda: None, "cannot find"),
        (lambda: os.mkfifo(mill), "not a regular file"),
        (lambda: mill.symlink_to("/dev/zero"), "not a regular file"),
    ]:
        mill.unlink(missing_ok=True)
        make()
        result = annotate(box, "-s", "-i", "grind")
        assert cause in result.stderr and "--search-dirs" in result.stderr
        assert samples_at(result.stdout, "<line 5>") == first > 0


def test_moved_sources_are_found(box):
    source = build(box, flags=[f"-fdebug-prefix-map={box.dir}=/gone/build/lib"])
    record(box)
    source.rename(box.mkdir("tree/lib") / "mill.c")
    for words in [["-d", "none,tree", "-b", "/gone/build/"], ["-d", "tree/lib"]]:
        assert samples_at(annotate(box, "-s", *words).stdout, "/* first") > 0
    assert "/* first" not in annotate(box, "-s", "-d", "tree", "-b", "/gone/bu").stdout


def test_links_under_root_stay_there(box):
    source = build(box, flags=[f"-fdebug-prefix-map={box.dir}=/gone"])
    record(box)
    (box.mkdir("top/gone") / "mill.c").symlink_to(source)
    assert "/* first" not in annotate(box, "-s", "--root=top").stdout
    (box.mkdir(f"top{box.dir}") / "mill.c").write_text(MILL.replace("first", "inside"))
    assert samples_at(annotate(box, "-s", "--root=top").stdout, "/* inside") > 0


def test_files_are_chosen_by_glob_and_threshold(box, workload):
    record(box, workload("shares"), 100)

    def files(*words):
        output = annotate(box, "-s", "-i", ",".join(SHARES), *words).stdout
        return [Path(path).name for path in re.findall(r'file : "(.*)"', output)]

    assert files() == ["workload.h", "shares.c"]
    assert files("-t", "50") == files("--include-file=*.h") == ["workload.h"]
    assert files("--include-file=workloads", "--exclude-file=w*.h") == ["shares.c"]
    assert "no source file" in box.refused("opannotate", "-s", "--include-file=load")


def test_output_dir_keeps_line_numbers_and_can_be_written_again(box, mill):
    for _ in range(2):
        rest = annotate(box, "-s", "-o", "out").stdout
        text = Path(f"{box.dir}/out{mill}").read_text()
        assert "/* first" in text.splitlines()[4]
        assert (
            text.index("/* second") < text.index("Total samples") < text.index("CPU:")
        )
        files = [path for path in (box.dir / "out").rglob("*") if path.is_file()]
        written = sum(total(path.read_text()) for path in files)
        assert written + total(rest) == report(box).total


def test_output_dir_overwrites_no_source_and_is_never_left(box):
    box.mkdir("a/b")
    source = build(box, f'#line 1 "{"../" * 30}{box.dir}/a/b/../../mill.c"\n' + MILL)
    record(box)
    text = source.read_text()
    annotate(box, "-s", "-o", "out")
    target = Path(f"{box.dir}/out{source}")
    assert total(target.read_text()) > 0
    target.write_text("precious")
    assert "in the way" in box.refused("opannotate", "-s", "-o", "out")
    assert target.read_text() == "precious"
    shutil.rmtree(target.parent)
    target.parent.symlink_to(box.dir)
    assert "cannot enter" in box.refused("opannotate", "-s", "-o", "out")
    assert source.read_text() == text


@pytest.mark.parametrize("through", ["{}", "/proc/self/cwd"])
def test_root_shows_no_file_that_the_programs_owner_cannot_read(root, through):
    private = root.mkdir("private")
    private.chmod(0o700)
    (private / "notes").write_text("hidden words\n" * 20)
    build(root, f'#line 1 "{through.format(private)}/notes"\n' + MILL)
    words = ["opannotate", f"--session-dir={root.dir}/oprofile_data", "-i", "grind"]
    record(root)
    assert "hidden words" in root.run(*words, "-s", cwd=private).stdout
    os.chown(root.dir / "mill", 65534, 65534)
    record(root)
    for mode in ["-s", "-as"]:
        result = root.run(*words, mode, cwd=private)
        assert "hidden words" not in result.stdout and total(result.stdout) > 0
        assert "belongs to user 65534" in result.stderr
    private.chmod(0o755)
    root.run(*words, "-s", "-o", root.dir / "out", cwd=private)
    written = Path(f"{root.dir}/out{private}/notes")
    assert "hidden words" in written.read_text() and written.stat().st_uid == 0


def on_terminal(box, *words, env=None):
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as terminal:
        process = box.start("opannotate", *words, stdout=theirs, env=env)
        os.close(theirs)
        output = b""
        try:
            while chunk := terminal.read(4096):
                output += chunk
        except OSError:  # how a terminal ends
            pass
    process.finish()
    return output.decode().replace("\r\n", "\n")


def test_only_our_colours_reach_a_terminal(box):
    build(box, MILL.replace("first", "first \x1b[2J \x9b \x07"))
    record(box)
    for mode in ["-s", "-as"]:
        words = [mode, "-i", "grind"]
        piped = box.run("opannotate", *words).stdout
        assert r"first \x1b[2J \xc2\x9b \x07" in piped
        assert on_terminal(box, *words, env={"NO_COLOR": "1"}) == piped
        coloured = on_terminal(box, *words)
        assert "\x1b[1;31m" in coloured
        assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == piped


@pytest.mark.parametrize(
    "words, message",
    [
        ("", "--source, --assembly or both"),
        ("-a -o out", "--output-dir cannot be used with --assembly"),
        ("-a --include-file=x", "--include-file cannot be used with --assembly"),
        ("-s -b /src", "--base-dirs needs --search-dirs"),
        ("-s -m lib", "always merged"),
        ("-s --objdump-params=-l", "needs --assembly"),
        ("-a --objdump-params=--visualize-jumps", '"--visualize-jumps"'),
        ("-a --objdump-params=-M,i8086", '"i8086"'),
        ("-a --objdump-params=-M", "needs a value"),
    ],
)
def test_impossible_options_are_refused(box, words, message):
    assert message in box.refused("opannotate", *words.split())
