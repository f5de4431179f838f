"""Inline chains: ours beside llvm-symbolizer's, with a reason for each difference."""

import os
import random
import re
import subprocess
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

SAME = "the same"
UNEXPLAINED = "unexplained"


class Place(NamedTuple):
    function: str
    file: str
    line: int


Chain = list[Place]


class Function(NamedTuple):
    start: int
    size: int
    name: str


def output_of(command: Sequence[str | Path], text: str = "") -> str:
    env = {"PATH": os.environ["PATH"]}  # no debuginfod
    return subprocess.check_output(command, input=text, errors="replace", env=env)


def functions_of(path: Path) -> list[Function]:
    rows = map(str.split, output_of(["nm", "-S", "--defined-only", path]).splitlines())
    return [
        Function(int(row[0], 16), int(row[1], 16), row[3])
        for row in rows
        if len(row) == 4 and row[2] in "tTwWi"
    ]


def pick_addresses(path: Path, count: int) -> list[int]:
    """The same on every run, in no order, spread evenly over all functions' bytes."""
    spans = sorted({(f.start, f.size) for f in functions_of(path) if f.size})
    chooser = random.Random(1)
    chosen = chooser.choices(spans, [size for _, size in spans], k=count)
    return [start + chooser.randrange(size) for start, size in chosen]


def as_input(addresses: Sequence[int]) -> str:
    return "".join(f"{address:#x}\n" for address in addresses)


def llvm_command(path: Path, names: str = "linkage") -> list[str]:
    options = ["--no-demangle", "--inlines", f"--functions={names}"]
    return ["llvm-symbolizer", *options, f"--obj={path}"]


def parse_chain(text: str, has_columns: bool) -> Chain:
    lines = text.splitlines()
    places = (place.rsplit(":", 1 + has_columns) for place in lines[1::2])
    return [Place(f, p[0], int(p[1])) for f, p in zip(lines[::2], places)]


def parse(output: str, has_columns: bool = False) -> list[Chain]:
    return [parse_chain(text, has_columns) for text in output.split("\n\n") if text]


def without_doubled_directory(path: str) -> str:
    return re.sub(r"^(\.[^:]*?)/\1/", r"\1/", path)


def explain_place(ours: Place, theirs: Place) -> str:
    def is_our_file(path: str) -> bool:
        return os.path.normpath(ours.file) == os.path.normpath(path)

    if ours.line != theirs.line:
        return UNEXPLAINED
    if is_our_file(theirs.file):
        return SAME
    if is_our_file(without_doubled_directory(theirs.file)):
        return "LLVM joins a relative directory of compilation to itself"
    if ours.file == "??" and not ours.line:
        return "no line is known, and LLVM shows the file in .symtab"
    return UNEXPLAINED


def bare(symbol: str) -> str:
    """Without a version, or a suffix such as .cold or .isra.0."""
    return re.sub(r"(@|\.(cold|isra|part|constprop|lto_priv|llvm)\b).*", "", symbol)


def explain_function(ours: str, theirs: str, in_dwarf: str, symbols: set[str]) -> str:
    """LLVM replaces the name of the outermost function with one from .symtab."""
    if ours == theirs:
        return SAME
    if ours == bare(theirs):
        return "LLVM shows the symbol, which has a suffix"
    if ours == in_dwarf == "??":
        return "LLVM shows the symbol, where DWARF has no function"
    if ours in symbols:
        return "LLVM shows another symbol of the same code"
    if ours == in_dwarf:
        return "LLVM shows the symbol, where DWARF has only a plain name"
    return UNEXPLAINED


def explain(ours: Chain, theirs: Chain, in_dwarf: str, symbols: set[str]) -> set[str]:
    if [p.function for p in ours[:-1]] != [p.function for p in theirs[:-1]]:
        return {UNEXPLAINED}
    names = ours[-1].function, theirs[-1].function
    reasons = set(map(explain_place, ours, theirs))
    reasons.add(explain_function(*names, in_dwarf, symbols))
    return reasons - {SAME} or {SAME}


def symbols_at(path: Path, addresses: Sequence[int]) -> dict[int, set[str]]:
    ordered = sorted(addresses)
    symbols = defaultdict(set)
    for start, size, name in functions_of(path):
        first, end = bisect_left(ordered, start), bisect_left(ordered, start + size)
        for address in ordered[first:end]:
            symbols[address].add(bare(name))
    return symbols


@dataclass
class Comparison:
    reasons: Counter[str] = field(default_factory=Counter)
    unexplained: list[str] = field(default_factory=list)
    with_line: int = 0
    with_inlines: int = 0


def compare(
    driver: Path, path: Path, addresses: Sequence[int], reference: Path | None = None
) -> Comparison:
    """LLVM reads reference, if given: the same code, with DWARF in a plainer form."""
    text, reference = as_input(addresses), reference or path
    chains = parse(output_of([driver, path], text))
    llvm, short = (
        parse(output_of(llvm_command(reference, names), text), has_columns=True)
        for names in ["linkage", "short"]
    )
    symbols = symbols_at(reference, addresses)
    result = Comparison()
    for address, ours, theirs, plain in zip(addresses, chains, llvm, short, strict=True):
        reasons = explain(ours, theirs, plain[-1].function, symbols[address])
        result.reasons.update(reasons)
        result.with_line += ours[0].line > 0
        result.with_inlines += len(ours) > 1
        if UNEXPLAINED in reasons:
            result.unexplained.append(f"{address:#x}: {ours}, not {theirs}")
    return result
