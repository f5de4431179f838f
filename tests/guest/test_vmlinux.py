"""A kernel without symbols, then with its debug package, then with a wrong one."""

import re
from pathlib import Path

import pytest
from kernel import CLOCK, ENOUGH, HASHING, MODULE, count, prepare_hashing, rows
from report import report

import debian
from debian import output
from machine import Guest

pytestmark = pytest.mark.long


def build_id(path):
    return re.search(r"Build ID: (\w+)", output("readelf", "--notes", path))[1]


def tool(arch, name):
    return f"{debian.TRIPLETS[arch]}-{name}"


def make_disk(kernel, folder):
    """debug/ as the package has it, and its vmlinux stripped and as another build."""
    debug = kernel.debug_files(MODULE) / "usr/lib/debug"
    (vmlinux,) = debug.glob("boot/vmlinux-*")
    output("cp", "-r", debug, folder / "debug")
    output(tool(kernel.arch, "strip"), vmlinux, "-o", folder / "stripped")
    # All but its build-id is the same, so nothing else can give it away.
    output(tool(kernel.arch, "strip"), "-g", vmlinux, "-o", folder / "wrong")
    right = bytes.fromhex(build_id(vmlinux))
    wrong = (folder / "wrong").read_bytes().replace(right, right[::-1])
    (folder / "wrong").write_bytes(wrong)
    return vmlinux, next(debug.rglob(f"{MODULE}.ko"))


def assert_lines_agree(found, addr2line, base=0):
    """Compare each sampled address with what that command says of it."""
    compared = 0
    addresses = [hex(base + int(row["address"], 16)) for row in found]
    said = output(*addr2line, *addresses).splitlines()
    for row, line in zip(found, said, strict=True):
        path, number = re.match(r"(.*):(\d+|\?)", line).groups()
        if number not in "0?":
            ours = Path(row["file"] or "").name, row["line"]
            assert ours == (Path(path).name, int(number)), row
            compared += row["samples"]
    assert compared >= max(ENOUGH, sum(row["samples"] for row in found) / 2)


@pytest.mark.parametrize("arch", debian.FLAVOURS)
def test_from_a_stripped_vmlinux_to_source_lines(arch, tmp_path):
    vmlinux, module = make_disk(debian.kernel(arch), tmp_path)
    # binutils misnames some files of DWARF 5, and LLVM cannot be told a section.
    for_kernel = ["llvm-addr2line", "-e", vmlinux]
    for_module = [tool(arch, "addr2line"), "-e", module, "--section=.text"]
    with Guest(arch, disk=tmp_path) as guest:
        guest.mount_disk("/mnt")
        prepare_hashing(guest)

        guest.sh(f"operf --vmlinux=/mnt/stripped {CLOCK} {HASHING}")
        before = report(guest, "--debug-info")
        names = count(rows(guest, "kernel"), "symbol")
        assert len(names) > 5 and not any(name.startswith(("[", "/")) for name in names)
        assert f"linux-image-{guest.kernel.release}-dbg" in before.stderr
        assert not any(row["line"] for row in rows(guest, "kernel", "-g"))

        refusal = guest.sh("operf --vmlinux=/mnt/wrong true", status=None)
        reading = guest.sh("opreport -lg /mnt/wrong", status=None)
        for result in refusal, reading:
            assert result.returncode and "another kernel build" in result.stderr
            assert build_id(vmlinux) in result.stderr
            assert build_id(tmp_path / "wrong") in result.stderr

        guest.sh("mkdir -p /usr/lib && ln -s /mnt/debug /usr/lib/debug")
        assert f"{MODULE}.c:" in guest.sh("opreport -lg").stdout
        after = report(guest, "--debug-info", "--details").json["rows"]
        kernel = [row for row in after if row["kind"] == "kernel"]
        assert sum(row["samples"] for row in kernel) == names.total()
        # Addresses that were recorded without a vmlinux count from _stext.
        stext = re.search(r"(\w+) T _stext\n", output(tool(arch, "nm"), vmlinux))[1]
        assert_lines_agree(kernel, for_kernel, base=int(stext, 16))
        in_module = [row for row in after if row["image"] == MODULE]
        assert_lines_agree(in_module, for_module)

        guest.sh(f"operf {CLOCK} {HASHING}")
        anew = rows(guest, "kernel", "--debug-info", "--details")
        assert {Path(row["image"]).name for row in anew} == {vmlinux.name}
        assert_lines_agree(anew, for_kernel)
