"""What the tests of a guest's kernel share."""

import bisect
import collections

from report import report

PERIOD = 1_000_000
CLOCK = f"--events=cpu-clock:{PERIOD}"
# Debian builds this hash as a module everywhere, and no guest has it in hardware.
MODULE, MODULE_FUNCTION = "rmd160", "rmd160_transform"
HASHING = f"kernel_hash 16 {MODULE}"
ENOUGH = 10  # of the hundred or more samples that a job gives


def prepare_hashing(guest):
    guest.workload("kernel_hash")
    guest.load_modules("algif_hash", MODULE)


def rows(box, kind, *words):
    return [row for row in report(box, *words).json["rows"] if row["kind"] == kind]


def count(found, *fields):
    counts = collections.Counter()
    for row in found:
        key = tuple(row[field] for field in fields)
        counts[key if len(fields) > 1 else key[0]] += row["samples"]
    return counts


class Kallsyms:
    """The kernel's own word on where its functions are in this boot."""

    def __init__(self, guest):
        self.names = collections.defaultdict(set)
        for line in guest.sh("cat /proc/kallsyms").stdout.splitlines():
            address, _, name = line.split()[:3]
            if not name.startswith("$"):
                self.names[int(address, 16)].add(name)
        self.starts = sorted(self.names)
        self.stext = next(a for a in self.starts if "_stext" in self.names[a])

    def at(self, address):
        return self.names[self.starts[bisect.bisect(self.starts, address) - 1]]
