"""Archives of kernel code, read where its files are not."""

import re
import subprocess

import pytest
from kernel import CLOCK, HASHING, MODULE, MODULE_FUNCTION, prepare_hashing

INSTRUCTION = re.compile(r"^.*:\s+[0-9a-f]+:\s+[a-z].*$", re.MULTILINE)


def test_a_compressed_module_is_archived(one_guest):
    prepare_hashing(one_guest)
    (path,) = one_guest.install_modules(MODULE)
    packed = subprocess.check_output(["xz", "-c", one_guest.kernel.module(MODULE)])
    annotate = f"opannotate --assembly --include-symbols={MODULE_FUNCTION}"
    listing = one_guest.sh(f"operf {CLOCK} {HASHING}; {annotate}").stdout
    assert len(INSTRUCTION.findall(listing)) > 1000
    one_guest.put({f"{path}.xz": packed})
    one_guest.sh(f"mv {path} kept; oparchive -o packed; rm {path}.xz")
    try:
        archived = one_guest.sh(f"{annotate} archive:packed").stdout
    finally:
        one_guest.sh(f"mv kept {path}")
    assert INSTRUCTION.findall(archived) == INSTRUCTION.findall(listing)


@pytest.mark.long
def test_vmlinux_and_a_module_are_archived_with_their_lines(guest, host):
    prepare_hashing(guest)
    guest.sh(f"operf {CLOCK} {HASHING}")
    guest.get("/work/oprofile_data", host.dir / "oprofile_data")
    debug = guest.kernel.debug_files(MODULE) / "usr/lib/debug"
    places = [f"--debug-dir={debug}", f"--root={guest.kernel.root}"]
    host.run("oparchive", "-o", "packed", *places)
    lines = host.run("opreport", "-lg", "archive:packed").stdout
    assert lines == host.run("opreport", "-lg", *places).stdout
    assert f"{MODULE}.c:" in lines and re.search(r"\.c:\d+ +(vmlinux|kallsyms)", lines)
    found = [
        INSTRUCTION.findall(host.run("opannotate", "-a", *words).stdout)
        for words in [["archive:packed"], places]
    ]
    assert found[0] == found[1] and len(found[0]) > 1000
