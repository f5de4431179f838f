"""opreport's JSON, as tests ask about it."""

import collections
import json
import os

from expect import Samples, displaced_by

KERNEL_KINDS = {"kernel", "kernel code", "module"}


class Report:
    """symbols and images count samples by name and by the image's base name.

    A busy machine adds any amount of kernel work to a process: its exec, faults,
    switches and other people's interrupts. So take shares of user, not of total.
    """

    def __init__(self, result):
        self.stderr = result.stderr
        self.json = json.loads(result.stdout)
        self.symbols = Samples()
        self.images = collections.Counter()
        self.kernel = 0
        for row in self.json.get("rows", []):
            self.symbols[row["symbol"]] += row["samples"]
            self.images[os.path.basename(row["image"])] += row["samples"]
            if row.get("kind") in KERNEL_KINDS:
                self.kernel += row["samples"]
        self.total = self.images.total()
        self.user = self.total - self.kernel
        self.symbols.displaced = self._displaced()

    def _displaced(self):
        events = self.json.get("events", [])
        if len(events) != 1 or not events[0]["clock"] or not events[0]["period"]:
            return 0
        (event,) = events
        # Where the kernel is not sampled, its time is still counted.
        unsampled = event["event_count"] - event["received_weight"]
        in_kernel = self.kernel * event["period"] if event["kernel"] else unsampled
        return displaced_by(in_kernel, event["period"])


def report(box, *words, prefix=()):
    """Run opreport --symbols with more options or specification words."""
    return Report(box.run(*prefix, "opreport", "--format=json", "--symbols", *words))


def stats(box, *words):
    """The accounting of all events, with "filtered" and "dropped" summed too."""
    counters = collections.Counter()
    result = box.run("opreport", "--format=json", "--stats", *words)
    for event in Report(result).json["events"]:
        for name, value in event.items():
            if isinstance(value, int):
                counters[name] += value
            if name.startswith(("filtered_", "dropped_")):
                counters[name.partition("_")[0]] += value
    return counters
