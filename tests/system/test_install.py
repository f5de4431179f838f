"""The release tarball is complete, builds out of tree, and installs."""

import os
import subprocess

import pytest
from expect import SHARES, assert_shares
from report import report

PROGRAMS = ["ocount", "opcontrol", "operf", "ophelp", "opreport", "oprofiled"]
NOT_RELEASED = {".gitignore"}


def make(directory, *words):
    environment = {**os.environ, "MAKEFLAGS": ""}
    command = ["make", "--silent", f"--jobs={os.cpu_count()}", *words]
    subprocess.run(command, cwd=directory, env=environment, check=True)


def configure(source, directory, *options):
    directory.mkdir()
    subprocess.run(
        [source / "configure", "--quiet", *options], cwd=directory, check=True
    )
    return directory


@pytest.fixture(scope="module")
def release(scratch, build_dir):
    """The unpacked tarball, made from a copy so that the build stays untouched."""
    make(build_dir, "distdir", f"distdir={scratch}/copy")
    packing = configure(scratch / "copy", scratch / "packing")
    make(packing, "dist")
    (tarball,) = packing.glob("opscope-*.tar.gz")
    (scratch / "release").mkdir()
    subprocess.run(["tar", "-xf", tarball, "-C", scratch / "release"], check=True)
    (top,) = (scratch / "release").iterdir()
    return top


@pytest.fixture(scope="module")
def installed(scratch, release):
    build = configure(release, scratch / "release-build", "--prefix=/usr", "CFLAGS=-O0")
    make(build, "install", f"DESTDIR={scratch}/staged")
    return scratch / "staged/usr"


def test_the_tarball_holds_every_tracked_file(release, source_dir):
    git = subprocess.run(
        ["git", "ls-files"], cwd=source_dir, capture_output=True, text=True
    )
    if not git.stdout:
        pytest.skip("needs a git checkout")
    tracked = set(git.stdout.splitlines()) - NOT_RELEASED
    assert [name for name in sorted(tracked) if not (release / name).exists()] == []


@pytest.mark.parametrize("name", PROGRAMS)
def test_each_program_is_installed_with_its_manual(installed, name):
    assert os.access(installed / "bin" / name, os.X_OK)
    assert list(installed.glob(f"share/man/man?/{name}.?"))


def test_the_installed_programs_record_and_report(box, installed, workload):
    box.env["PATH"] = f"{installed}/bin:/usr/bin:/bin"
    box.run("operf", workload("shares"), 200)
    assert_shares(report(box).symbols, SHARES)
