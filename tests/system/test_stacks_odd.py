"""Generated code, wrong unwind tables and false stacks."""

import os
import platform
import random
import re

import pytest
from report import stats
from sandbox import one_cpu
from stacks import RECORD, assert_cut, assert_right, count, holding, read_stacks

pytestmark = [
    pytest.mark.skipif(
        platform.machine() != "x86_64", reason="the workload is for x86"
    ),
    pytest.mark.parametrize("width", ["-m64", "-m32"]),
]

FALSE_FRAMES = """no_progress downwards far_away misaligned no_such_register
    endless_expression dividing_by_zero empty_expression own_caller frame_loop
    false_stack""".split()
GENERATED_PATHS = [
    "* main *",
    "* main generated *",
    "* main generated jit_outer jit_inner jit_leaf",
    "* main generated jit_outer jit_inner callback spin",
]


def test_generated_frames_between_native_ones(anyone, workload, width):
    program = workload("odd_frames", width)
    result = anyone.run(*one_cpu(), *RECORD, program, 400, "generated")
    os.unlink(result.stdout.strip())
    stacks = read_stacks(anyone)
    assert_right(stacks, GENERATED_PATHS)
    for name in ["jit_outer", "jit_inner", "jit_leaf", "callback"]:
        found = holding(stacks, name)
        assert count(s for s in found if not s.is_cut) > 0.9 * count(found) > 0, name


@pytest.mark.parametrize("function", FALSE_FRAMES)
def test_a_false_frame_ends_the_walk_and_is_marked(box, workload, width, function):
    box.run(*RECORD, workload("odd_frames", width), 30, f"with_{function}")
    stacks = read_stacks(box)
    caller = f"* main with_{function}"
    assert_right(stacks, ["* main *", f"{caller} *", f"{caller} {function}"])
    assert_cut(stacks, function)


@pytest.mark.parametrize("section", [".eh_frame", ".eh_frame_hdr"])
def test_damaged_tables_cost_no_sample(box, workload, width, section):
    program = workload("callers", width)
    header = rf" {section} +\w+ +\w+ (\w+) (\w+)"
    found = re.search(header, box.run("readelf", "-SW", program).stdout)
    start, size = (int(number, 16) for number in found.groups())
    build = (
        box.run("readelf", "-n", program).stdout.partition("Build ID: ")[2].split()[0]
    )
    noise = random.Random(4)
    for i in range(20):
        data = program.read_bytes().replace(bytes.fromhex(build), noise.randbytes(16))
        data = bytearray(data)
        for _ in range(1 + i * size // 200):
            data[start + noise.randrange(size)] = noise.randrange(256)
        (box.dir / f"damaged{i}").write_bytes(data)
        (box.dir / f"damaged{i}").chmod(0o755)
    script = (
        "for program in ./damaged*; do $program 3 sorting signals realignment; done"
    )
    result = box.run(*RECORD, "sh", "-c", script)
    assert "collector" not in result.stderr
    counters = stats(box)
    assert counters["dropped"] == counters["lost_samples"] == 0
    in_spin = holding(read_stacks(box), "spin")
    assert count(in_spin) > 100 and any(stack.is_cut for stack in in_spin)
