"""--image-path, --root, and the package that a message tells the user to install."""

import os
import shutil
from pathlib import Path

import pytest
from expect import SHARES, assert_shares
from report import report
from test_names import OTHER_BUILD, assert_unnamed, build_id, record, stripped_copy

STATUS = """Package: mill
Status: install ok installed
Architecture: i386
Version: 1.0-1

Package: mill
Status: install ok installed
Architecture: amd64
Source: mills (2.0-1)
Version: 1:2.0-1+b1
"""


def put(path, source):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(source, str):
        path.write_text(source)
    else:
        shutil.copy(source, path)
    return path


@pytest.fixture
def gone(box, workload):
    """The path from which a stripped copy of shares ran before it was deleted."""
    path = stripped_copy(box, workload("shares"))
    record(box, path, 100)
    path.unlink()
    return path


def test_image_path_finds_the_right_build_among_namesakes(box, workload, gone):
    for folder in "az":
        put(box.dir / f"tree/{folder}/stripped", workload("shares", *OTHER_BUILD))
    assert_unnamed(report(box, "--image-path=tree"))
    put(box.dir / "tree/m/deep/stripped", workload("shares"))
    assert_shares(report(box, "--image-path=tree").symbols, SHARES)


@pytest.mark.parametrize("tree", ["root", "root/"])
@pytest.mark.parametrize("climb", ["", "/.." * 20], ids=["absolute", "climbing"])
def test_links_in_a_root_stay_inside_it(box, workload, gone, tree, climb):
    outside = put(box.dir / "store/file", workload("shares"))
    link = box.dir / f"root{gone}"
    link.parent.mkdir(parents=True)
    link.symlink_to(f"{climb}{outside}".removeprefix("/" if climb else ""))
    assert_unnamed(report(box, f"--root={tree}"))
    outside.unlink()
    put(box.dir / f"root{outside}", workload("shares"))
    assert_shares(report(box, f"--root={tree}").symbols, SHARES)


def test_a_root_has_its_own_debug_directory(box, workload, gone):
    identity = build_id(box, workload("shares"))
    place = f"root/usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug"
    put(box.dir / place, workload("shares"))
    assert_shares(report(box, "--root=root").symbols, SHARES)


def record_as_installed(root, program):
    """Run a stripped copy as /opt/grind, and leave it in the tree "system"."""
    installed = put(root.dir / "system/opt/grind", stripped_copy(root, program))
    script = "mount --bind system/opt /opt && /opt/grind 50"
    record(root, "unshare", "--mount", "sh", "-c", script)
    return installed


def message(box):
    return report(box, "--root=system").stderr


@pytest.mark.skipif(not shutil.which("dpkg-query"), reason="needs dpkg")
def test_the_message_names_the_package_that_dpkg_names(box):
    record(box, "sh", "-c", "head -c 2M /dev/urandom | gzip >/dev/null")
    identity = build_id(box, "/bin/gzip")  # so listed, but it runs from /usr/bin
    if Path(f"/usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug").exists():
        pytest.skip("needs gzip without its debug package")
    version = box.run("dpkg-query", "-Wf", "${Version}", "gzip").stdout
    (line,) = [line for line in report(box).stderr.splitlines() if identity in line]
    assert f"install gzip-dbgsym={version} " in line
    assert line.count(identity[2:]) == 1 and len(line) < 330


def test_a_package_is_named_only_for_the_build_that_ran(root, workload):
    installed = record_as_installed(root, workload("shares"))
    database = root.dir / "system/var/lib/dpkg"
    put(database / "status", STATUS)
    put(database / "info/grind.list", "/opt\n/opt/grinder\n/srv/opt/grind\n")
    listed = put(database / "info/mill:amd64.list", "/opt\n/opt/grind\n")
    release = "NAME=x\nVERSION_CODENAME=trixie\nID=debian\n"
    put(root.dir / "system/usr/lib/os-release", release)
    assert "install mill-dbgsym:amd64=1:2.0-1+b1 " in message(root)
    assert "trixie-debug" in message(root)

    os.utime(listed, (1, 1))  # so the file was overwritten since
    assert "mill" not in message(root)
    put(installed, stripped_copy(root, workload("shares", *OTHER_BUILD)))
    os.utime(listed)
    assert "mill" not in message(root)


@pytest.mark.parametrize(
    "name, source, wanted",
    [("libc6", "glibc", "libc6"), ("python3.11-minimal", "python3.11", "python3.11")],
)
def test_some_debug_packages_are_in_the_main_archive(
    root, workload, name, source, wanted
):
    record_as_installed(root, workload("shares"))
    database = root.dir / "system/var/lib/dpkg"
    put(database / "status", f"Package: {name}\nSource: {source}\nVersion: 3-1\n")
    put(database / f"info/{name}.list", "/opt/grind\n")
    assert f"install {wanted}-dbg=3-1, or" in message(root)


@pytest.mark.skipif(not shutil.which("rpmbuild"), reason="needs rpm")
def test_the_message_names_the_package_that_rpm_names(root, workload):
    installed = record_as_installed(root, workload("shares"))
    spec = "Name: mill\nVersion: 2.0\nRelease: 1\nSummary: x\nLicense: x\n"
    spec += (
        "BuildArch: noarch\n%define _binaries_in_noarch_packages_terminate_build 0\n"
    )
    spec += f"%description\n%install\ninstall -D {installed} %{{buildroot}}/opt/grind\n"
    root.run("rpmbuild", "-bb", put(root.dir / "spec", spec + "%files\n/opt/grind\n"))
    (package,) = root.home.rglob("*.rpm")
    database = f"--dbpath={root.dir}/system/var/lib/rpm"
    root.run("rpm", database, "--install", "--justdb", "--nodeps", package)
    assert "the debuginfo of mill-2.0-1.noarch " in message(root)


@pytest.mark.parametrize("name, shown", [("mill", True), ("mill;reboot", False)])
def test_a_binary_may_name_its_own_package(box, workload, name, shown):
    note = f'--package-metadata={{"type":"rpm","name":"{name}","version":"2-1.fc40"}}'
    record(box, stripped_copy(box, workload("shares", "-Xlinker", note)), 50)
    assert (f"{name}-2-1.fc40" in report(box).stderr) == shown
