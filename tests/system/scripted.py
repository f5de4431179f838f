"""Made-up flushes, written by the real writer, and what a fleet holds of them."""

import itertools
import os
import random
import shutil
import time
from collections import Counter

from sandbox import read_until

SECOND = 10**9
RUNS = itertools.count(1)
NAMES = [b"main", b"serve", b"parse", b"reply", b"log", b"hash", b"copy"]


def hexed(text):
    return "x" + os.fsencode(text).hex()


class Recorder:
    """truth holds samples by (second, comm, tid, cpu, stack of names).

    A sample weighs one more than its tid. Each flush also loses one sample.
    """

    def __init__(self, box, build_dir, name="oprofile_data", host="one", now=None):
        self.box, self.dir, self.host = box, box.dir / name, host
        self.session = self.dir / "samples/current"
        self.program = shutil.copy(build_dir / "scripted-recorder", box.base / name)
        self.now = now or int(time.time()) - 20 * 3600
        self.random = random.Random(name)
        self.names, self.comms = NAMES, [b"server", b"cron"]
        self.truth, self.flushes, self.owed = Counter(), 0, []
        self.tickets = itertools.count(self.random.getrandbits(60))
        self.process = None

    def start(self, retention=(0, 0, 0)):
        """Begin a run. retention has the seconds for detail, minutes and all."""
        self.run = next(RUNS)
        self.process = self.box.start(self.program, self.dir)
        self.say("retain", *(seconds * SECOND for seconds in retention))
        return self

    def say(self, *words):
        print(*words, file=self.process.stdin)

    def count(self, second, stack, late=False):
        """With late, the name of the sampled function comes with the next flush."""
        pick = self.random
        comm, tid, cpu = pick.choice(self.comms), pick.randrange(999, 1002), pick.randrange(3)
        samples = pick.choice([1, 1, 2, 300, 70_000])
        frames = [[hexed(name), 0, pick.choice([4, 300, 70_000])] for name in stack]
        if late:
            frames[-1][:2] = ["x", next(self.tickets)]
            self.owed.append((stack[-1], frames[-1][1]))
        numbers = [tid, cpu, samples, samples * (tid + 1)]
        self.say("count", second * SECOND, hexed(comm), *numbers, *itertools.chain(*frames))
        self.truth[second, comm, tid, cpu, tuple(stack)] += samples

    def flush(self, times=1, seconds=5, counts=6, last=False, late=False):
        """Neighbouring flushes share a second, as real ones do."""
        for left in reversed(range(times)):
            for name, ticket in self.owed:
                self.say("redeem", hexed(name), ticket)
            self.owed = []
            for number in range(counts):
                second = self.now + self.random.randint(0, seconds)
                stack = self.random.choices(self.names, k=self.random.randint(1, 4))
                self.count(second, stack, late and not number)
            begin, self.now = self.now * SECOND + SECOND // 2, self.now + seconds
            end = begin + seconds * SECOND
            self.say("flush", self.run, hexed(self.host), begin, end, int(last and not left))
            self.process.stdin.flush()
            read_until(self.process.stdout, "flushed")
            self.flushes += 1
        if last:
            self.process.finish()
        return self

    def segments(self):
        return sorted(path.name for path in self.session.glob("0*"))


def table(fleet, query):
    return [line.split("\t") for line in fleet.sql(query).decode().splitlines()]


def number(fleet, query):
    return int(fleet.sql(query))


def stored(fleet):
    """The view "samples" in the form of Recorder.truth. A missing name is an error."""
    rows = table(
        fleet,
        "SELECT toUInt32(time), comm, tid, cpu, stack, function, samples, weight "
        "FROM {db}.samples",
    )
    texts = dict(table(fleet, "SELECT id, hex(text) FROM {db}.texts"))
    stacks = {"0": "[]", **dict(table(fleet, "SELECT id, functions FROM {db}.stacks"))}
    functions = table(fleet, "SELECT id, ticket, hex(name) FROM {db}.functions")
    told = {ticket: name for _, ticket, name in functions if name and ticket != "0"}
    names = {id: bytes.fromhex(told.get(ticket, name)) for id, ticket, name in functions}
    found = Counter()
    for second, comm, tid, cpu, stack, function, samples, weight in rows:
        ids = [*filter(None, stacks[stack][1:-1].split(",")), function]
        task = bytes.fromhex(texts[comm]), int(tid), int(cpu)
        found[int(second), *task, tuple(names[id] for id in ids)] += int(samples)
        assert int(tid) == 2**32 - 1 or int(weight) == int(samples) * (int(tid) + 1)
    return found


def by_stack(counts):
    """What a roll-up keeps of them."""
    sums = Counter()
    for (_, comm, _, _, stack), samples in counts.items():
        sums[comm, stack] += samples
    return sums


def accounted(fleet):
    """Samples stored and lost, by the accounts of the live batches."""
    sums = "sum(arraySum(c -> c[2], {0})), sum(arraySum(c -> c[8], {0}))"
    (row,) = table(
        fleet,
        f"SELECT {sums.format('account_counters')}, {sums.format('total_counters')} "
        "FROM (SELECT batch, account_counters, total_counters FROM {db}.batches WHERE "
        "batch GLOBAL IN (SELECT batch FROM {db}.live_batches) LIMIT 1 BY batch)",
    )
    assert row[:2] == row[2:]
    return int(row[0]), int(row[1])


def assert_exact(fleet, *recorders, view=Counter):
    truth = sum((recorder.truth for recorder in recorders), Counter())
    assert view(stored(fleet)) == view(truth)
    flushes = sum(recorder.flushes for recorder in recorders)
    assert accounted(fleet) == (truth.total(), flushes)
