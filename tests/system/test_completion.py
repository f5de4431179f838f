"""Completion, as an interactive bash does it when Tab is pressed on a terminal."""

import os
import pty
import re
import subprocess
from pathlib import Path

import pytest
from sandbox import read_until

BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
PROGRAMS = ["ocount", "opannotate", "opcontrol", "operf", "ophelp", "opreport"]
PROGRAMS += ["oparchive", "opgprof", "opimport", "oppush", "optop", "optrace"]
TRACE_COMMANDS = ["list", "record", "report", "snapshot", "start", "stop"]
# Control-T prints the line as it stands, and clears it.
STARTUP = rf"""
. {BASH_COMPLETION}
PS1= HISTFILE=
bind 'set bell-style none'
bind -x '"\C-t": printf "\n<%s> %s\n" "$READLINE_LINE" shown; READLINE_LINE='
echo started
"""


class Shell:
    def __init__(self, terminal, directory):
        self.terminal = terminal
        self.dir = directory

    def after(self, keys):
        """The command line once these keys have been typed."""
        self.terminal.write(f"{keys}\x14".encode())
        shown = read_until(self.terminal, "> shown")
        return re.search(r"^<(.*)> shown", shown, re.MULTILINE)[1]

    def offers(self, line):
        """All completions of the last word, which Meta-* puts in its place."""
        kept = re.match(r".*[ =:]", line)[0]
        return self.after(f"{line}\x1b*").removeprefix(kept).split()


@pytest.fixture(scope="module")
def shell(tmp_path_factory, build_dir, programs):
    if not BASH_COMPLETION.exists():
        pytest.skip("needs bash-completion")
    home = tmp_path_factory.mktemp("completion")
    for session in ["current", "before", "$(touch expanded)"]:
        (home / "oprofile_data/samples" / session).mkdir(parents=True)
    (home / "elsewhere/samples/baseline").mkdir(parents=True)
    (home / "vmlinux-test").touch()
    (home / ".bashrc").write_text(f"{STARTUP}. {build_dir}/scripts/completion/opscope")
    ours, theirs = pty.openpty()
    bash = subprocess.Popen(
        ["setsid", "--ctty", "bash", "--rcfile", ".bashrc", "-i"],
        cwd=home,
        env={"PATH": f"{programs}:/usr/bin:/bin", "HOME": home, "TERM": "dumb"},
        **dict.fromkeys(["stdin", "stdout", "stderr"], theirs),
    )
    os.close(theirs)
    with open(ours, "r+b", buffering=0) as terminal:
        read_until(terminal, "started")
        yield Shell(terminal, home)
        bash.kill()
        bash.wait()


@pytest.mark.parametrize(
    "typed, added",
    [
        ("opreport --symb", "ols "),
        ("opreport --form", "at="),
        ("opreport --format=js", "on "),
        ("opreport --format fol", "ded "),
        ("opreport -ls app", "-name "),
        ("opreport --merge=cpu,unit", "mask "),
        ("opreport --session-dir=els", "ewhere/"),
        ("opreport -l lib-i", "mage:"),
        ("opreport --history tim", "e:"),
        ("opreport --by=comm,cont", "ainer "),
        ("opreport --by=ho", "st "),
        ("opreport labe", "l:"),
        ("opreport session:be", "fore "),
        ("opreport session:current,be", "fore "),
        ("opreport --session-dir=elsewhere session:b", "aseline "),
        ("opreport --session-dir ~/elsewhere session:b", "aseline "),
        ("opreport ./vml", "inux-test "),
        ("opannotate -s event:page-f", "aults "),
        ("opcontrol --verb", "ose "),
        ("opcontrol --separate=thr", "ead "),
        ("opcontrol --vmlinux=vml", "inux-test "),
        ("operf -e cpu-cl", "ock "),
        ("operf --events=cpu-clock:250000,page-f", "aults "),
        ("operf -ge minor-f", "aults "),
        ("operf --frequency 99 opann", "otate "),
        ("operf -e cpu-clock:250000 --frequency=99 opreport --symb", "ols "),
        ("operf -g -- opreport --format=cs", "v "),
        ("operf -V opann", "otate "),
        ("operf -V all opann", "otate "),
        ("operf --unwind=ker", "nel "),
        ("opcontrol --unwind=au", "to "),
        ("ocount -e task-cl", "ock "),
        ("ophelp context-s", "witches "),
        ("opreport --no-such-option=x", ""),
        ("opreport --threshold=", ""),
    ],
)
def test_tab_completes(shell, typed, added):
    assert shell.after(f"{typed}\t") == typed + added


def test_every_program_offers_the_options_that_popt_lists(shell, programs):
    names = sorted(path.name for path in programs.iterdir())
    assert set(names) >= set(PROGRAMS)
    names.remove("optrace")
    names += [f"optrace {command}" for command in TRACE_COMMANDS]
    assert set(shell.offers("optrace ")) == {*TRACE_COMMANDS, "--help"}
    for name in names:
        program, *command = name.split()
        words = [programs / program, *command, "--help"]
        done = subprocess.run(words, capture_output=True)
        lines = (done.stdout + done.stderr).decode().splitlines()
        firsts = [line[6:].split()[0] for line in lines if line[6:8] == "--"]
        listed = {re.split(r"[\[=]", word)[0] for word in firsts}
        offered = {word.rstrip("=") for word in shell.offers(f"{name} --")}
        assert offered == listed and "--help" in offered, name


@pytest.mark.parametrize("option", ["--format", "--sort", "--merge", "--demangle"])
def test_the_values_offered_are_those_that_opreport_accepts(shell, programs, option):
    words = [programs / "opreport", f"{option}=nonsense"]
    refusal = subprocess.run(words, capture_output=True, text=True).stderr
    accepted = refusal.partition("choose from ")[2].strip().split(", ")
    offered = shell.offers(f"opreport {option}=")
    assert len(offered) >= 3 and set(offered) <= set(accepted)
    if option == "--format":
        assert set(offered) == set(accepted)


def test_a_session_name_stays_text(shell):
    assert "\\$\\(touch\\" in shell.offers("opreport session:")
    assert not (shell.dir / "expanded").exists()
