"""Recorded stacks, and whether each is one that the workload can have had.

A path names the workload's own functions, outermost first. A "*" stands for one
or more frames of anything else, such as libc.
"""

import itertools
import re
from dataclasses import dataclass

from expect import CLOCK
from report import report, stats

RECORD = ["operf", "--callgraph", f"--events={CLOCK}"]
# Without libc's debug file, clone() and the loader's entry point have no names.
ROOT = re.compile(r"_start|_dl_start_user|_*(GI_+)?clone3?|\[libc.*|/.*/(ld-|libc).*")
WITHOUT_USER_STACK = {"do_exit", "do_group_exit", "load_elf_binary"}


@dataclass(frozen=True)
class Stack:
    user: tuple
    kernel: tuple
    is_cut: bool
    samples: int


def read_stacks(box, *words):
    lines, stacks = {None: []}, []
    for node in report(box, "--tree", *words).json["tree"]:
        line = lines[node["node"]] = [*lines[node["parent"]], node]
        if not node["samples"]:
            continue
        kinds = " ".join(frame["kind"] for frame in line) + " "
        kinds = re.sub("kernel code|module", "kernel", kinds)
        assert re.fullmatch(
            r"(marker )?((?!kernel|marker)\w+ )*(kernel )*", kinds
        ), kinds
        is_cut = line[0]["symbol"] == "[truncated]"
        names = [frame["symbol"].removesuffix(".cold") for frame in line[is_cut:]]
        end = len(names) - kinds.count("kernel")
        stacks.append(Stack((*names[:end],), (*names[end:],), is_cut, node["samples"]))
    counters = stats(box, *words)
    assert count(stacks) == counters["stored"]
    assert count(s for s in stacks if not s.is_cut) == counters["stacks_whole"]
    return stacks


def count(stacks):
    return sum(stack.samples for stack in stacks)


def holding(stacks, name):
    return [stack for stack in stacks if name in stack.user]


def outline(stack, own):
    """The stack as a path. i386 code calls a thunk to learn its own address."""
    names = [name for name in stack.user if "get_pc_thunk" not in name]
    runs = itertools.groupby(names, own.__contains__)
    return " ".join(" ".join(run) if is_own else "*" for is_own, run in runs)


def assert_right(stacks, paths, root=ROOT):
    """A whole stack begins one of the paths, and a cut one lies within one."""
    own = {name for path in paths for name in path.split()}
    wrong = []
    for stack in stacks:
        seen = outline(stack, own)
        if not stack.user:
            is_right = stack.is_cut or WITHOUT_USER_STACK & set(stack.kernel)
        elif stack.is_cut:
            is_right = not seen or any(f" {seen} " in f" {path} " for path in paths)
        else:
            is_right = root.fullmatch(stack.user[0]) and any(
                f"{path} ".startswith(f"{seen} ") for path in paths
            )
        if not is_right:
            wrong.append(stack)
    assert not wrong, "\n".join(map(str, wrong[:10]))


def assert_whole(stacks, name):
    found = holding(stacks, name)
    assert count(found) >= 10, f"too few samples in {name}"
    assert not [stack for stack in found if stack.is_cut]


def assert_cut(stacks, name):
    """Every stack of the function, but for those in its prologue and epilogue."""
    found = holding(stacks, name)
    assert count(found) >= 10, f"too few samples in {name}"
    assert count(s for s in found if s.is_cut) >= 0.9 * count(found), found
