"""Flame graphs: writing the compile's, and using a large one in Chromium."""

import random
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import browser
import jobs
import unwinding
from bench import Bench, Command, Failed, Unavailable
from profilers import Opscope
from table import Row, megabytes, seconds

WRITE_TIME = 1 / 20
STACKS = 100_000
FUNCTIONS = 20_000
PAGE_BYTES = 5e6
OPEN_SECONDS = 1.0
ZOOM_SECONDS = 0.1

# A timer that is set in a frame's callback runs once that frame is painted.
PAINTED = "const painted = () => new Promise(r => requestAnimationFrame(() => setTimeout(r)));"
SINCE_OPENING = PAINTED + "painted().then(() => arguments[0](performance.now()));"
ZOOM_IN_AND_OUT = (
    PAINTED
    + """
const canvas = document.querySelector(".flame canvas"), times = [];
async function time(action) {
  const [before, start] = [location.hash, performance.now()];
  action();
  await painted();
  if (location.hash !== before) times.push(performance.now() - start);
}
(async () => {
  for (const row of [1, 2, 3, 5, 8, 12])
    for (const part of [0.1, 0.4, 0.7]) {
      const { left, top, width } = canvas.getBoundingClientRect();
      const place = { clientX: left + width * part, clientY: top + 20 * row + 10 };
      await time(() => canvas.dispatchEvent(new MouseEvent("click", place)));
      await time(() => document.getElementById("reset").click());
    }
  arguments[0](times);
})();
"""
)
INVERT = (
    PAINTED
    + """
const start = performance.now();
document.getElementById("invert").click();
painted().then(() => arguments[0](performance.now() - start));
"""
)


def write_compile(bench: Bench) -> Iterator[Row]:
    workload = jobs.rustc(bench)
    ours, perf, page = bench.dir / "ours", bench.dir / "perf", bench.dir / "page.html"
    ours.mkdir()
    perf.mkdir()
    bench.run([*Opscope().record(ours), "--callgraph", *workload])
    unwinding.record_perf(bench, workload, perf)
    commands: list[Command] = [
        ["opreport", f"--session-dir={ours}", "--format=html", "-o", page],
        ["perf", "script", "--no-inline", "-i", perf / "perf.data"],
    ]
    _warm_up, *rounds = (
        [bench.measure(command) for command in commands]
        for _ in range(1 + bench.repeats)
    )
    for what, target in [("wall", WRITE_TIME), ("cpu", None)]:
        a, b = (statistics.median(getattr(u, what) for u in us) for us in zip(*rounds))
        yield Row(f"writing, {what}", seconds, a, b, target, "perf script")
    yield Row("page", megabytes, page.stat().st_size, PAGE_BYTES, None, "the limit")


def function_names(chooser: random.Random) -> list[str]:
    """Like demangled C++, of about 70 characters."""
    syllables = [a + b for a in "bcdfgklmnprstv" for b in "aeiou"]
    words = ["".join(chooser.choices(syllables, k=3)) for _ in range(1500)]
    form = "{}::{}::{}<{}>::{}_{}({} const&, {}*)"
    return [form.format(*chooser.choices(words, k=8)) for _ in range(FUNCTIONS)]


def distinct_stacks(chooser: random.Random) -> list[str]:
    """Each branches off an earlier one and goes on for up to 8 frames of its own."""
    names = function_names(chooser)
    # As in real programs, a few functions are called from everywhere.
    odds = list(accumulate(1 / rank for rank in range(1, FUNCTIONS + 1)))
    stacks = [["worker", "main"]]
    seen: set[str] = set()
    while len(seen) < STACKS:
        earlier = chooser.choice(stacks)
        shared = max(2, len(earlier) - chooser.randrange(5))
        own = chooser.choices(names, cum_weights=odds, k=chooser.randint(1, 8))
        stack = earlier[:shared] + own
        stacks.append(stack)
        seen.add(";".join(stack))
    return sorted(seen)


def large_page(bench: Bench) -> Path:
    """Each stack is sampled twice in a minute, in any of 16 threads."""
    chooser = random.Random(1)
    begin = 1_800_000_000_000
    samples = [
        (
            begin + 10 * chooser.randrange(6000),
            "cpu-clock",
            100,
            100 + chooser.randrange(16),
            int(chooser.paretovariate(2)),
            stack,
        )
        for stack in distinct_stacks(chooser)
        for _ in range(2)
    ]
    run = ("run", begin, begin + 60_000, 10, 0, 0, 0, "large")
    browser.make_session(bench.build, bench.dir / "large", [run, *samples])
    report = ["opreport", "--session-dir=large"]
    if bench.run([*report, "--format=folded"]).count("\n") != STACKS:
        raise Failed("the session has the wrong number of stacks")
    bench.run([*report, "--format=html", "-o", "large.html"])
    return bench.dir / "large.html"


def use_once(driver: Any, page: Path) -> tuple[float, ...]:
    """Seconds to open, for the slowest zoom, to invert, and for the slowest then."""
    if browser.load(driver, page) != "yes":
        raise Failed("the page did not open")
    opening = driver.execute_async_script(SINCE_OPENING)
    zooms = driver.execute_async_script(ZOOM_IN_AND_OUT)
    inversion = driver.execute_async_script(INVERT)
    inverted_zooms = driver.execute_async_script(ZOOM_IN_AND_OUT)
    if not zooms or not inverted_zooms:
        raise Failed("no click zoomed")
    times = opening, max(zooms), inversion, max(inverted_zooms)
    return tuple(time / 1e3 for time in times)


def use_large(bench: Bench) -> Iterator[Row]:
    if not browser.has_chromium():
        raise Unavailable("needs chromium: run scripts/install-deps --tests")
    page = large_page(bench)
    with browser.chromium() as driver:
        rounds = [use_once(driver, page) for _ in range(bench.repeats)]
    opening, zoom, inversion, inverted_zoom = map(statistics.median, zip(*rounds))
    limit = partial(Row, target=1, against="the limit")
    yield limit("page", megabytes, page.stat().st_size, PAGE_BYTES)
    yield limit("opening", seconds, opening, OPEN_SECONDS)
    yield limit("slowest zoom", seconds, zoom, ZOOM_SECONDS)
    yield limit("inverting", seconds, inversion, ZOOM_SECONDS, target=None)
    yield limit("slowest zoom, inverted", seconds, inverted_zoom, ZOOM_SECONDS)


BENCHMARKS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "flame": write_compile,
    "page": use_large,
}
