"""The release tarball is complete, builds out of tree, and installs."""

import os
import re
import shutil
import subprocess

import pytest
from expect import SHARES, assert_shares
from report import report

PROGRAMS = {"ocount", "opannotate", "opcontrol", "operf", "ophelp", "opreport"}
PROGRAMS |= {"oparchive", "opgprof", "opimport", "oppush", "optop", "optrace"}
NOT_RELEASED = {".gitignore", "debian/.gitignore"}
CONFIG = "etc/opscope/oprofiled.conf"
COMMANDS = {
    "oprofiled": "--config={}/" + CONFIG,
    "oppush": "--history --follow $OPPUSH_OPTIONS",
}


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
def build(scratch, release):
    prefix = f"--prefix={scratch}/prefix"
    return configure(release, scratch / "release-build", prefix, "CFLAGS=-O0")


@pytest.fixture(scope="module")
def installed(scratch, build):
    make(build, "install")
    return scratch / "prefix"


def files_under(top):
    paths = (path for path in top.rglob("*") if not path.is_dir())
    return {str(path.relative_to(top)) for path in paths}


def test_the_tarball_holds_every_tracked_file(release, source_dir):
    git = subprocess.run(
        ["git", "ls-files"], cwd=source_dir, capture_output=True, text=True
    )
    if not git.stdout:
        pytest.skip("needs a git checkout")
    tracked = set(git.stdout.splitlines()) - NOT_RELEASED
    assert [name for name in sorted(tracked) if not (release / name).exists()] == []


def test_each_program_is_installed_with_its_manual_and_completion(installed):
    names = files_under(installed / "bin")
    assert names >= PROGRAMS
    for name in names:
        assert os.access(installed / "bin" / name, os.X_OK)
        assert list(installed.glob(f"share/man/man?/{name}.?")), name
        completion = installed / "share/bash-completion/completions" / name
        assert name in completion.read_text().splitlines()[-1].split()


@pytest.mark.parametrize("name", COMMANDS)
def test_systemd_accepts_the_unit(installed, name):
    if not shutil.which("systemd-analyze"):
        pytest.skip("needs systemd")
    unit = installed / f"lib/systemd/system/{name}.service"
    command = f"{installed}/bin/{name} {COMMANDS[name].format(installed)}"
    assert f"\nExecStart={command}\n" in unit.read_text()
    words = ["systemd-analyze", "verify", "--man=no", "--recursive-errors=no", unit]
    done = subprocess.run(words, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_the_sysusers_file_makes_the_account(installed, tmp_path):
    if not shutil.which("systemd-sysusers"):
        pytest.skip("needs systemd")
    (tmp_path / "etc").mkdir()
    accounts = installed / "lib/sysusers.d/opscope.conf"
    subprocess.run(["systemd-sysusers", f"--root={tmp_path}", accounts], check=True)
    assert re.match(r"opscope:.*/nologin$", (tmp_path / "etc/passwd").read_text())
    assert (tmp_path / "etc/group").read_text().startswith("opscope:")


def test_uninstall_leaves_only_an_edited_configuration(installed, build, tmp_path):
    staged = tmp_path / installed.relative_to("/")
    make(build, "install", f"DESTDIR={tmp_path}")
    assert files_under(staged) == files_under(installed)
    make(build, "uninstall", f"DESTDIR={tmp_path}")
    assert files_under(tmp_path) == set()

    (staged / CONFIG).write_text("frequency = 19\n")
    make(build, "install", f"DESTDIR={tmp_path}")
    make(build, "uninstall", f"DESTDIR={tmp_path}")
    assert files_under(staged) == {CONFIG}
    assert (staged / CONFIG).read_text() == "frequency = 19\n"


def test_the_debian_package_follows_the_release(release):
    version = release.name.removeprefix("opscope-")
    changelog = (release / "debian/changelog").read_text()
    assert changelog.startswith(f"opscope ({version}) ")
    words = [release / "scripts/install-deps", "--list-libraries"]
    libraries = set(subprocess.check_output(words, text=True).split())
    libraries -= {"libc6-dev", "binutils-multiarch-dev"}
    control = (release / "debian/control").read_text()
    assert libraries - set(re.findall(r"^ (\S+-dev),", control, re.MULTILINE)) == set()


def test_the_installed_programs_record_and_report(box, installed, workload):
    box.env["PATH"] = f"{installed}/bin:/usr/bin:/bin"
    box.run("operf", workload("shares"), 200)
    assert_shares(report(box).symbols, SHARES)
