"""Fixtures for tests that run the product in QEMU guests, driven from this host.

Guests are booted once a run and shared, so a test restores what it changes.
Tests marked `long` run only with --long.
"""

import concurrent.futures
import contextlib
import os

import pytest

pytest.register_assert_rewrite("expect", "waiting", "machine", "report", "sandbox")

pytest_plugins = ["long_tests"]

import cross  # noqa: E402
import debian  # noqa: E402
from machine import BOARDS, Guest  # noqa: E402
from sandbox import Sandbox  # noqa: E402


def pytest_collection_finish(session):
    """Fetch and build side by side. The first test that needs a failure reports it."""
    wanted = [a for a in BOARDS if any(a in item.name for item in session.items)]
    if not session.config.getoption("collectonly"):
        with concurrent.futures.ThreadPoolExecutor() as pool:
            for arch in wanted:
                pool.submit(debian.kernel, arch)
                pool.submit(cross.product, arch, False)


def pytest_unconfigure(config):
    """End with a line in the form that .ci/run adds up."""
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    passed, failed, broken, skipped = (
        len(stats.get(kind, [])) for kind in ["passed", "failed", "error", "skipped"]
    )
    print(f"guest: {passed} passed, {failed + broken} failed, {skipped} skipped")


@pytest.fixture(scope="session")
def boot():
    """boot(arch, ...) gives the one Guest with those options, with /work empty."""
    guests = {}
    with contextlib.ExitStack() as stack:

        def get(arch, **options):
            key = (arch, *sorted(options.items()))
            if key not in guests or not guests[key].is_alive():
                guests[key] = stack.enter_context(Guest(arch, **options))
            guests[key].sh("rm -rf /work/* /work/.[!.]*")
            return guests[key]

        yield get


@pytest.fixture(params=BOARDS)
def guest(request, boot):
    """Each of the three guests, with two CPUs that run in real time."""
    return boot(request.param)


@pytest.fixture(
    params=[
        "armhf",
        pytest.param("amd64", marks=pytest.mark.long),
        pytest.param("arm64", marks=pytest.mark.long),
    ]
)
def one_guest(request, boot):
    """For cases that vary little by architecture: all three only in the long set."""
    return boot(request.param)


@pytest.fixture(params=["arm64", "armhf"])
def board(request, boot):
    """Each ARM guest under -icount, where its PMU's cycles are exact."""
    return boot(request.param, icount=True)


@pytest.fixture
def host(tmp_path):
    """A Sandbox on this machine, for reporting on what a guest recorded."""
    programs = cross.product("amd64", False) / "usr/bin"
    with contextlib.closing(Sandbox(tmp_path, programs, os.geteuid())) as sandbox:
        yield sandbox
