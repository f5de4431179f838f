"""The list of attribution cases. Each records something, and returns the truth."""

import re
from dataclasses import dataclass
from typing import Callable

import pytest

CASES = []
OTHER_BUILD = "-Dseventy=imposter"
IDS = {"build-id": "-Wl,--build-id=uuid", "no build-id": "-Wl,--build-id=none"}


@dataclass
class Case:
    title: str
    run: Callable
    variant: object
    users: tuple

    def __call__(self, trial):
        return self.run(trial, *([] if self.variant is None else [self.variant]))


def case(title, variants=None, users=("box",)):
    """variants maps names to one more argument; users are fixtures to run it as."""

    def add(run):
        for name, variant in (variants or {"": None}).items():
            label = f"{run.__name__}-{name}".rstrip("-").replace(" ", "_")
            CASES.append(pytest.param(Case(title, run, variant, users), id=label))
        return run

    return add


def build_id(trial, path):
    return re.search(r"Build ID: (\w+)", trial.shell('readelf -n "$1"', path))[1]


def plugin(trial, *flags):
    return trial.build("plugin", "-shared", "-fPIC", "-fno-toplevel-reorder", *flags)
