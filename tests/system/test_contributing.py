"""The examples in CONTRIBUTING.md work, and what it names is there."""

import inspect
import re
import subprocess
import textwrap

import perf_data
import pytest
from manual import SOURCE

PAGE = (SOURCE / "CONTRIBUTING.md").read_text()
CODE_FOLDERS = ["daemon", "events", "libop", "libutil", "pp", "scripts", "tests", "trace"]


def section(title):
    return re.search(rf"^## {title}\n(.*?)(?=^## |\Z)", PAGE, re.M | re.S)[1]


def block(title, language):
    (code,) = re.findall(rf"^ *```{language}\n(.*?)^ *```$", section(title), re.M | re.S)
    return textwrap.dedent(code)


@pytest.fixture
def build(box, build_dir):
    """build(PROGRAM, WORDS) compiles and links as the Makefile does, with its variables.

    make itself is not run, since it might rebuild what other tests are using.
    """
    makefile = (build_dir / "Makefile").read_text().replace("\\\n", "")
    values = dict(re.findall(r"^(\w+) = ?(.*)", makefile, re.M))

    def expand(text):
        return re.sub(r"\$[({](\w+)[)}]", lambda name: expand(values.get(name[1], "")), text)

    def run(program, words):
        command = f"$(COMPILE) $(AM_LDFLAGS) $(LDFLAGS) -o {box.dir / program} {words} $(LIBS)"
        subprocess.run(expand(command), shell=True, cwd=build_dir, check=True)

    return run


def test_the_unit_test_passes(box, build):
    (box.dir / "test_example.c").write_text(block("Adding a test", "c"))
    sources = f"{box.dir}/test_example.c {SOURCE}/tests/unit/main.c {SOURCE}/tests/unit/support.c"
    build("unit-tests", f"$(unit_tests_CPPFLAGS) {sources} $(LDADD) $(CHECK_LIBS)")
    result = box.run("./unit-tests", env={"CK_RUN_CASE": "test_example.c"})
    assert "1 passed, 0 failed, 0 skipped" in result.stdout


def test_the_system_test_passes(request):
    module = {}
    exec(block("Adding a test", "python"), module)
    (test,) = (value for name, value in module.items() if name.startswith("test_"))
    test(*map(request.getfixturevalue, inspect.signature(test).parameters))


def test_the_output_format_works(box, build):
    """The patched table is linked before the library, and so takes the place of its own."""
    table = (SOURCE / "libop/format/op_formats.c").read_text()
    table = re.sub(r"(?m)^(extern .*) op_text_format;", r"\g<0>\n\1 op_total_format;", table)
    (box.dir / "op_formats.c").write_text(table.replace("\n};", "\n&op_total_format,\n};", 1))
    (box.dir / "op_write_total.c").write_text(block("Adding an output format", "c"))
    sources = f"{box.dir}/op_write_total.c {box.dir}/op_formats.c"
    build("opreport", f"{sources} $(pp_opreport_OBJECTS) $(pp_opreport_LDADD)")
    made = perf_data.Recording()
    for pid in [7] * 30 + [8] * 12:
        made.sample(pid, 0x1000, 1)
    (box.dir / "perf.data").write_bytes(made.as_file())
    box.run("opimport", "perf.data")

    assert box.run("./opreport", "--format=total").stdout == "42\n"
    assert box.run("./opreport", "--format=total", "tgid:8").stdout == "12\n"
    assert box.run("./opreport", "--format=total", "--by=tgid").stdout == "42\n"
    for shape in "--tree", "--inverted", "--stats":
        assert shape in box.refused("./opreport", "--format=total", shape)


def quoted():
    return re.findall(r"`([^`\n]+)`", re.sub(r"(?s)```.*?```", "", PAGE))


def test_the_files_that_it_names_exist():
    """A bare name may be in any folder."""
    bare = {path.name for folder in CODE_FOLDERS for path in (SOURCE / folder).rglob("*")}
    words = {word for text in quoted() for word in text.split()}
    paths = {word for word in words if re.search(r"/|\.(c|h|py|am|ac|md)$", word)}
    paths = {path for path in paths if not re.search(r"NAME|^build/", path)}
    assert len(paths) > 20
    assert {path for path in paths - bare if not (SOURCE / path).exists()} == set()


def test_the_identifiers_that_it_names_exist():
    files = [path for folder in ["libop", "libutil"] for path in (SOURCE / folder).rglob("*.[ch]")]
    code = "".join(path.read_text() for path in files)
    found = (re.fullmatch(r"(?:struct )?(\w+_\w+)(?:\(\)| \*)?", text) for text in quoted())
    names = {name[1] for name in found if name}
    assert len(names) > 4
    assert {name for name in names if not re.search(rf"{name}\b", code)} == set()
