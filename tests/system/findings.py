"""Reads what opcontrol --check prints."""

import re
from typing import NamedTuple


class Finding(NamedTuple):
    verdict: str
    text: str
    cure: str


def findings(output):
    """{topic: Finding}, with wrapped lines joined."""
    row = r"^(\w.{14})(yes|partly|no|untried) +(.*(?:\n .*)*)"
    found = {}
    for topic, verdict, rest in re.findall(row, output, re.MULTILINE):
        text, _, cure = " ".join(rest.split()).partition(" -> ")
        found[topic.strip()] = Finding(verdict, text, cure)
    return found


def check(box, *words, **options):
    return findings(box.run("opcontrol", "--check", *words, **options).stdout)
