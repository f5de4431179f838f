"""optop's default, the whole system with stacks, on a bare pseudo-terminal."""

import re
from pathlib import Path

import pytest

TERMINFO = "/lib/terminfo/v/vt100"
# Keys wait for what the screen shows, however slow the emulation is.
SITTING = """
    mkdir -p /dev/pts; mount -t devpts devpts /dev/pts
    call_paths 9999999 >/dev/null & load=$!
    trap 'kill $load; umount /dev/pts' EXIT
    : >screen
    await() { for i in $(seq 300); do grep -q "$1" screen && return; sleep .1; done; }
    { await leaf; printf '/leaf\\r\\r\\f'; await Callees; printf '3\\f'; await PID; printf q; } |
        TERM=vt100 on_terminal optop -e cpu-clock -F 199 >screen
    cat screen
"""


@pytest.mark.long
def test_the_whole_system_leads_to_callers_and_processes(guest):
    guest.put({TERMINFO: Path(TERMINFO)})
    guest.workload("call_paths")
    guest.workload("on_terminal")
    screen = re.sub(r"\x1b\[[\d;?]*\w|[\0\x0f]", " ", guest.sh(SITTING).stdout)
    assert re.search(r"Callers\s+100.00%\s+\d+\s+call_paths\s+left\s", screen)
    assert re.search(r"PID.*call_paths\s+/usr/bin/call_paths", screen, re.S)
    assert "optop" not in guest.sh("ls /tmp; ps").stdout
