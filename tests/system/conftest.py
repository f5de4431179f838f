"""Fixtures for tests that run the built programs.

OPSCOPE_BUILD_DIR names the build directory; the default is build/ at the top of
the source tree. `box`, `root`, `user` and `anyone` are Sandboxes that can record.
"""

import contextlib
import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("expect", "fleet_reports", "kernel_walks", "report", "sandbox", "stacks", "waiting")
pytest_plugins = ["long_tests"]

from sandbox import NOBODY, Sandbox, wait_until  # noqa: E402

os.environ.pop("DEBUGINFOD_URLS", None)  # no test may use the network

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("OPSCOPE_BUILD_DIR", SOURCE / "build")).resolve()
PROGRAM_FOLDERS = ["daemon", "events", "pp", "trace"]
C_FLAGS = ["-O1", "-g", "-D_GNU_SOURCE", "-pthread", "-Wall", "-Wextra", "-Werror"]
# Another run of the tests on this machine must not share our build-ids.
C_FLAGS += ["-Wl,--build-id=uuid"]
LONGEST = ["test_install.py", "test_opcontrol.py", "test_stacks.py"]
COMPILERS = {
    ".c": ["gcc", *C_FLAGS],
    ".cc": ["g++", *C_FLAGS],
    ".rs": ["rustc", "-O"],
}


def pytest_collection_modifyitems(items):
    """The longest files go first, so that the workers end together."""
    items.sort(key=lambda item: item.path.name not in LONGEST)


def pytest_unconfigure(config):
    """End with a line in the form that scripts/run-tests adds up."""
    if hasattr(config, "workerinput"):
        return
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    passed, failed, broken, skipped = (
        len(stats.get(kind, [])) for kind in ["passed", "failed", "error", "skipped"]
    )
    skipped += len(stats.get("xfailed", []))
    print(f"system: {passed} passed, {failed + broken} failed, {skipped} skipped")


@pytest.fixture(scope="session")
def source_dir():
    return SOURCE


@pytest.fixture(scope="session")
def build_dir():
    return BUILD


@pytest.fixture(scope="session")
def scratch():
    """A directory that every user can reach, which pytest's own is not."""
    umask = os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="opscope-") as name:
        os.chmod(name, 0o755)
        yield Path(name).resolve()
    os.umask(umask)


@pytest.fixture(scope="session")
def programs(scratch):
    """A directory with copies of our programs, side by side as when installed."""
    assert (BUILD / "Makefile").exists(), f"no build in {BUILD}: set OPSCOPE_BUILD_DIR"
    directory = scratch / "bin"
    directory.mkdir()
    for folder in PROGRAM_FOLDERS:
        for path in (BUILD / folder).glob("o*"):
            if path.is_file() and os.access(path, os.X_OK):
                shutil.copyfile(path, directory / path.name)
                (directory / path.name).chmod(0o755)
    return directory


@pytest.fixture(scope="session")
def workload(scratch):
    """workload("shares", "-static") compiles tests/workloads/shares.c, once a run.

    The program is shared between tests: change only a copy.
    """

    @functools.cache
    def compile_workload(name, *flags):
        (source,) = (SOURCE / "tests/workloads").glob(f"{name}.*")
        compiler = COMPILERS[source.suffix]
        if not shutil.which(compiler[0]):
            pytest.skip(f"needs {compiler[0]}")
        program = Path(tempfile.mkdtemp(dir=scratch)) / name
        program.parent.chmod(0o755)
        subprocess.run([*compiler, source, "-o", program, *flags], check=True)
        return program

    return compile_workload


@pytest.fixture(scope="session")
def paranoia():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


@pytest.fixture
def sandbox(scratch, programs):
    """sandbox(uid) makes a Sandbox, whether or not that user may record."""
    with contextlib.ExitStack() as stack:

        def make(uid):
            base = stack.enter_context(tempfile.TemporaryDirectory(dir=scratch))
            made = Sandbox(Path(base), programs, uid)
            return stack.enter_context(contextlib.closing(made))

        yield make


@pytest.fixture
def root(sandbox):
    if os.geteuid() != 0:
        pytest.skip("needs root")
    return sandbox(0)


@pytest.fixture
def bpf(root):
    """Root, where the kernel takes our BPF programs."""
    config = (BUILD / "Makefile").read_text()
    if "\nBPF_CC = \n" in config or not Path("/sys/kernel/btf/vmlinux").exists():
        pytest.skip("needs a build with BPF, and a kernel with BTF")
    return root


@pytest.fixture
def unprivileged(sandbox):
    """An ordinary user, whom the kernel may not let record at all."""
    return sandbox(os.geteuid() or NOBODY)


@pytest.fixture
def user(unprivileged, paranoia):
    """An ordinary user who may record their own processes."""
    if paranoia > 2:
        pytest.skip(f"perf_event_paranoid is {paranoia}, which refuses ordinary users")
    return unprivileged


@pytest.fixture(params=["root", "user"])
def anyone(request):
    """Runs the test twice: with and without privilege."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def box(request):
    """Whoever runs the tests, where privilege is beside the point."""
    return request.getfixturevalue("user" if os.geteuid() else "root")


def own_cgroup():
    for line in Path("/proc/self/mountinfo").read_text().splitlines():
        mount, _, filesystem = line.partition(" - ")
        if filesystem.startswith("cgroup2 "):
            top, directory = mount.split()[3:5]
            own = Path("/proc/self/cgroup").read_text().rpartition("0::")[2].strip()
            return Path(directory) / Path(own).relative_to(top)
    pytest.skip("needs a cgroup v2 file system")


@pytest.fixture
def cgroup(root):
    """The directory of a new, empty cgroup. Enter it with run(..., cgroup=cgroup)."""
    try:
        path = Path(tempfile.mkdtemp(prefix="opscope-test-", dir=own_cgroup()))
    except OSError as error:
        pytest.skip(f"cannot create a cgroup: {error}")
    path.chmod(0o755)
    yield path
    root.close()
    (path / "cgroup.kill").write_text("1")
    wait_until(
        lambda: "populated 0" in (path / "cgroup.events").read_text(),
        "the cgroup to empty",
    )
    for directory, _, _ in os.walk(path, topdown=False):
        os.rmdir(directory)
