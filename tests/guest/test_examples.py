"""The manual's examples that see or change the whole system, and so need a guest."""

import cross
import pytest
from example_rules import GUEST, place_of, shortened
from manual import COMMANDS, MAN_PAGES, PAGES, examples

# Each page starts without a daemon, stored settings or a flight recorder.
SCRIPT = """sudo() {{ "$@"; }}
sleep 1000 & server=$!
trap 'kill $server; opcontrol --deinit; optrace stop || :; rm -rf ~/.oprofile' EXIT
{}"""


@pytest.mark.long
def test_the_examples_run(boot):
    """One host thread runs both CPUs, since function tracers patch the kernel as it runs."""
    guest, programs = boot("amd64", one_thread=True), cross.product("amd64", False) / "usr/bin"
    guest.workload("stand_in")
    guest.put({"/etc/hostname": b"guest\n"})
    guest.sh("cp /usr/bin/stand_in /usr/bin/make; cp /usr/bin/stand_in server")
    count = 0
    for source in [*PAGES, *MAN_PAGES, *COMMANDS]:
        statements = sum(examples(source, programs), [])
        if chosen := [shortened(s) for s in statements if place_of(s) == GUEST]:
            guest.sh(SCRIPT.format("\n".join(chosen).replace("1234", "$server")))
            count += len(chosen)
    guest.sh("rm /usr/bin/make /etc/hostname")
    assert count >= 20
