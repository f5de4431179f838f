"""One attribution case, run under opscope or perf, and the verdict on its report."""

import collections
import math
import os
import re
import shutil
import signal
import subprocess
from dataclasses import dataclass, field
from typing import Callable

import pytest
from expect import PERIOD, SIGMAS, displaced_by
from report import Report, stats
from sandbox import children_of, one_cpu, read_until

RIGHT, UNCLEAR, NO_NAME, WRONG = "right", "unclear name", "no name", "WRONG name"
IMPOSTERS = {"imposter", "other_imposter"}


@dataclass
class Truth:
    """What ran. No sample may go to an imposter, unless times gives it some."""

    times: dict = field(default_factory=dict)  # milliseconds of CPU time by name
    never: set = field(default_factory=set)  # further names that did not run
    unnamed: int = 0  # milliseconds that no file can name, but that must be kept
    says: list = field(default_factory=list)  # what opscope's message must hold
    judge: Callable | None = None  # a verdict on what times cannot express


def shares(milliseconds, first="seventy"):
    parts = {first: 0.7, "twenty": 0.2, "ten": 0.1}
    return {name: part * milliseconds for name, part in parts.items()}


def compare(samples, milliseconds, displaced=0):
    expected = milliseconds * 1e6 / PERIOD
    allowed = SIGMAS * math.sqrt(expected)
    if expected - displaced - allowed <= samples <= expected + allowed:
        return RIGHT
    return WRONG if samples > expected else NO_NAME


def worst(verdicts):
    return max(verdicts, key=[RIGHT, UNCLEAR, NO_NAME, WRONG].index, default=RIGHT)


@dataclass
class Seen:
    rows: list  # of (image, label, samples)
    message: str
    displaced: float  # as in expect.Samples

    @property
    def names(self):
        counts = collections.Counter()
        for _, label, samples in self.rows:
            counts[label] += samples
        return counts

    def verdict(self, truth):
        names = self.names
        if any(names[name] for name in (IMPOSTERS | truth.never) - set(truth.times)):
            return WRONG
        verdicts = [
            compare(names[name], time, self.displaced)
            for name, time in truth.times.items()
        ]
        if truth.unnamed:
            enough = compare(names.total(), truth.unnamed, self.displaced) != NO_NAME
            verdicts.append(RIGHT if enough else NO_NAME)
        return worst([*verdicts, truth.judge(self) if truth.judge else RIGHT])


class Trial:
    """What a case may do. Both profilers get the same event and period."""

    def __init__(self, box, workload):
        self.box = box
        self.build = workload
        self.period = PERIOD
        self.cpus = one_cpu()
        self.recorder_prefix = []
        self.report_prefix = []

    def need(self, *programs):
        for program in programs:
            if not shutil.which(program):
                pytest.skip(f"needs {program}")

    def shell(self, script, *arguments):
        return self.box.run("sh", "-ec", script, "sh", *arguments).stdout

    def record(self, *command):
        recorder = [*self.cpus, *self.recorder_prefix, *self.recorder()]
        return self.box.run(*recorder, *command)

    def use_all_cpus(self):
        """For cases that are about races with the recorder, or between processes."""
        self.cpus = []

    def record_shell(self, script, *arguments):
        return self.record("sh", "-ec", script, "sh", *arguments)

    def unshare(self, *options):
        """The words that run a command in new namespaces, as their root."""
        words = ["unshare", *options, *(["--map-root-user"] if self.box.uid else [])]
        if self.box.run(*words, "true", status=None).returncode:
            pytest.skip(f"needs {' '.join(words)}")
        return words

    def signal(self, recorder, number):
        for pid in [recorder.pid, *children_of(recorder.pid)]:
            os.kill(pid, number)

    def install_debug_files(self, directory):
        """Have the report find that directory as /usr/lib/debug."""
        script = 'mount --bind "$0" /usr/lib/debug && exec "$@"'
        if not os.path.isdir("/usr/lib/debug"):
            pytest.skip("needs /usr/lib/debug")
        self.report_prefix = [*self.unshare("--mount"), "sh", "-c", script, directory]


class OurTrial(Trial):
    def recorder(self):
        return ["operf", f"--events=cpu-clock:{self.period}"]

    def attach(self, pid):
        return self.box.start_operf(*self.recorder()[1:], f"--pid={pid}")

    def detach(self, recorder):
        recorder.finish()

    def look(self, *options):
        words = [*self.report_prefix, "opreport", "--format=json", "-l", *options]
        found = Report(self.box.run(*words))
        rows = [(r["image"], r["symbol"], r["samples"]) for r in found.json["rows"]]
        return Seen(rows, found.stderr, found.symbols.displaced)

    def lines(self):
        return self.box.run("opreport", "-lg").stdout

    def shows_inlined(self, name):
        return self.look("--inline").names.most_common(1)[0][0].startswith(name)

    def counts_a_loss(self):
        return stats(self.box)["lost_process_records"] > 0


class PerfTrial(Trial):
    """Its defaults stand, the build-id cache included."""

    def perf(self, *words):
        alone = [] if self.box.uid else ["unshare", "--mount"]  # it mounts tracefs
        return [*alone, "perf", *words]

    def recorder(self):
        event = ["-e", "cpu-clock", "-c", self.period]
        return self.perf("record", *event, "--no-bpf-event", "-o", "perf.data")

    def attach(self, pid):
        control = ["--delay=-1", "--control=fd:0,1"]
        recorder = self.box.start(*self.recorder(), *control, f"--pid={pid}")
        recorder.stdin.write("enable\n")
        recorder.stdin.flush()
        read_until(recorder.stdout, "ack")
        return recorder

    def detach(self, recorder):
        try:
            recorder.wait(3)  # a signal while it ends would cost it its file
        except subprocess.TimeoutExpired:
            recorder.send_signal(signal.SIGINT)
        recorder.finish(status=None)

    def report(self, keys):
        words = self.perf("report", "-i", "perf.data", "--stdio", "-qn", "-t", "\t")
        limit = ["timeout", "--signal=KILL", 20]
        return self.box.run(
            *self.report_prefix, *limit, *words, "-s", keys, status=None
        )

    def look(self):
        result = self.report("dso,sym")
        if result.returncode:
            raise ChildProcessError(
                "hangs" if result.returncode in (-9, 137) else "fails"
            )
        lines = [line.split("\t") for line in result.stdout.splitlines()]
        rows = [
            (cells[2].strip(), re.sub(r"^\[.\] ", "", cells[3].strip()), int(cells[1]))
            for cells in lines
            if len(cells) >= 4
        ]
        in_kernel = sum(count for image, _, count in rows if "kallsyms" in image)
        return Seen(rows, result.stderr, displaced_by(in_kernel * PERIOD))

    def lines(self):
        return self.report("sym,srcline").stdout

    def shows_inlined(self, name):
        return True  # it does so only in call graphs, so it is not asked to

    def counts_a_loss(self):
        return True
