"""Where each command of the manual's examples may run.

A command that fits no rule fails the test, so that nothing new is run on a shared
machine, or left out, before someone has decided. The first rule that fits holds.
"""

import re

from manual import simple_commands

HERE, GUEST, NOWHERE = range(3)
OWN_TARGET = r".* (\./[\w-]+|make( -j\d)?)"
OWN_PID = r".*(-[pP]|--pid)[ =]1234( .*)?"
SERVER = r"https://db\.example\.com:8443|\$FLEET"
READERS = "op(report|annotate|gprof|archive|import|help|trace report|trace list)"
RULES = [
    # These change the machine, build the project or run its other tests.
    (NOWHERE, r"(systemctl|journalctl|usermod|apt-get|scp|install|printf|tee) .*|systemd-sysusers"),
    (NOWHERE, r"(scripts|tests)/.*|(.* )?build/unit-tests|\.\./configure .*|[A-Z]=.*"),
    (NOWHERE, r"(autoreconf|dpkg-buildpackage|cd) .*|make .*(install|check).*"),
    # These need the service, a PMU, Intel PT, a unit's cgroup, a vmlinux or a JVM.
    (NOWHERE, r"opcontrol --service.*|oprofiled --config=/etc/.*"),
    (NOWHERE, r"(operf|ocount) .*(cycles|instructions|misses).*"),
    (NOWHERE, r"optrace record .*intel_pt/.*"),
    (NOWHERE, r"operf .*--cgroup=/sys/.*|opreport .*/boot/vmlinux.*|jcmd .*|wait"),
    # A guest has no terminal.
    (NOWHERE, r"optop"),
    # This is the diagram in architecture.md.
    (NOWHERE, r"(rings )?-> .*"),
    (HERE, r"opcontrol --(check|status)|oprofiled --check-config"),
    # These see the whole system, trace functions, or write under /var or /sys.
    (GUEST, r"opcontrol .*|(operf|ocount) (.* )?(-s|--system-wide|-C|--cpu|--cgroup)\b.*"),
    (GUEST, r"optrace (start|snapshot|stop|list -f|record .*(-p |--k|-T)).*|sleep \d+"),
    (HERE, rf"optrace record .*-F{OWN_TARGET}|optrace record {OWN_PID}"),
    (GUEST, r"optrace record .*"),
    (HERE, rf"(operf|ocount|optop)({OWN_TARGET}|{OWN_PID})|optop --(browse|history).*"),
    (HERE, rf"(oppush .*|opreport --fleet=|export FLEET=)({SERVER})( .*)?"),
    (HERE, rf"(?!.*(-o /|--fleet))({READERS})\b.*"),
    (HERE, r"make|for \w+ in .*|(mkdir|tar|gcc|objcopy) [^/]*"),
    (HERE, r"(jq|gprof|gprof2dot|flamegraph\.pl|babeltrace2|go tool pprof)\b.*"),
]


def place_of(statement):
    """The place that suits all of its commands."""
    places = []
    for words in simple_commands(statement):
        command = " ".join(words)
        fitting = [place for place, pattern in RULES if re.fullmatch(pattern, command)]
        assert fitting, f"no rule in example_rules.py fits: {command}"
        places.append(fitting[0])
    return max(places)


def shortened(statement):
    if re.search("optrace record .*-P", statement):
        statement += " --duration=1"
    return re.sub(r"(--duration=|sleep )\d+\b", r"\g<1>0.2", statement)
