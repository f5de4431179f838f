"""Who may read a session, and what a recording refuses to write through."""

import os
import stat

import pytest
from report import report
from sandbox import NOBODY, children_of

GROUP = f"--group={NOBODY}"


@pytest.fixture
def member(root, sandbox):
    """In the group NOBODY, which root is not in."""
    return sandbox(NOBODY)


def can_read(member, root, *words):
    session = f"--session-dir={root.dir}/oprofile_data"
    result = member.run("opreport", session, *words, status=None)
    assert not result.returncode or "Permission denied" in result.stderr
    return not result.returncode


def test_a_group_reads_only_what_was_recorded_for_it(root, member, workload):
    command = [workload("shares"), 20]
    root.run("operf", *command)
    assert not can_read(member, root)
    root.run("operf", GROUP, *command, umask=0o077)
    assert can_read(member, root)
    assert not can_read(member, root, "session:previous")
    for path in (root.dir / "oprofile_data").rglob("*"):
        assert not path.stat().st_mode & (stat.S_IWGRP | stat.S_IWOTH), path
    root.run("operf", *command)
    assert not can_read(member, root)
    assert not can_read(member, root, "session:previous")
    root.run("operf", "--append", GROUP, *command)
    assert can_read(member, root)
    root.run("operf", "--append", *command)
    assert not can_read(member, root)


def test_appending_closes_a_session_that_was_opened_to_all(anyone):
    anyone.run("operf", "true")
    current = anyone.dir / "oprofile_data/samples/current"
    current.chmod(0o755)
    anyone.run("operf", "--append", "true", umask=0)
    assert stat.S_IMODE(current.stat().st_mode) == 0o700
    assert {stat.S_IMODE(file.stat().st_mode) for file in current.iterdir()} == {0o600}


def test_a_group_must_exist_and_be_the_users(user):
    assert "no group" in user.refused("operf", "--group=no such group", "true")
    assert "member of" in user.refused("operf", "--group=0", "true")


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize("name", ["lock", "samples/operf.log"])
def test_root_writes_through_no_link_in_a_users_directory(root, user, link, name):
    precious = root.dir / "precious"
    precious.write_text("as it was")
    user.run("operf", "true")
    planted = user.dir / "oprofile_data" / name
    planted.unlink(missing_ok=True)
    link(precious, planted)
    as_sudo = {"cwd": user.dir, "env": {"SUDO_UID": str(user.uid)}}
    assert name in root.refused("operf", "true", **as_sudo)
    assert (precious.read_text(), precious.stat().st_uid) == ("as it was", 0)
    planted.unlink()
    root.run("operf", "true", **as_sudo)


def test_the_collector_keeps_the_callers_uid_and_nothing_else(anyone, workload):
    target = anyone.start_waiting(workload("shares"), 30)
    operf = anyone.start_operf("--callgraph", f"--pid={target.pid}")
    (collector,) = children_of(operf.pid)
    for tid in os.listdir(f"/proc/{collector}/task"):
        with open(f"/proc/{tid}/status") as lines:
            status = {line.split()[0]: line.split()[1:] for line in lines}
        assert status["Uid:"] == [str(anyone.uid)] * 4
        assert (status["NoNewPrivs:"], status["Seccomp:"]) == (["1"], ["2"])
        # Only privilege can empty the bounding set.
        for kind in ["Prm", "Eff", "Amb"] + ["Bnd"] * (anyone.uid == 0):
            assert not int(status[f"Cap{kind}:"][0], 16)
    target.finish()
    assert "refused" not in operf.finish().stderr
    assert report(anyone).symbols["seventy"]
