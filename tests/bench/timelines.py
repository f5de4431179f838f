"""optrace's timeline of a million made-up events: writing it, and using it in Chromium."""

import importlib
import statistics
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import browser
from bench import SOURCE, Bench, Failed, Unavailable
from pages import PAINTED, SINCE_OPENING
from table import Row, megabytes, seconds

EVENTS = 1_000_000
DISTINCT_EVENTS = 50_000
CPUS = 16
TASKS = 300
OPEN_SECONDS = 2.0
FRAME_SECONDS = 1 / 60
FILTER_SECONDS = 0.2

# At each scale, the wheel pans once a frame. A frame's work lasts from the turn of
# the wheel until the main thread has painted; its interval is what the eye sees.
PAN = """
const canvas = document.querySelector("#chart canvas"), work = [], intervals = [];
const frame = () => new Promise(requestAnimationFrame);
const task = () => new Promise((done) => {
  const channel = new MessageChannel();
  channel.port1.onmessage = done;
  channel.port2.postMessage(0);
});
(async () => {
  for (const halvings of [1, 3, 3, 3, 3]) {
    for (let i = 0; i < halvings; i++) document.getElementById("closer").click();
    await frame();
    await task();
    for (let i = 0, last; i < 40; i++) {
      let start;
      requestAnimationFrame(() => (start = performance.now()));
      canvas.dispatchEvent(new WheelEvent("wheel", { deltaX: i < 25 ? 20 : -20 }));
      await frame();
      await task();
      work.push(performance.now() - start);
      if (last) intervals.push(start - last);
      last = start;
    }
  }
  setTimeout(() => arguments[0]([work, intervals, location.hash]), 300);
})();
"""
FILTER = (
    PAINTED
    + """
const start = performance.now(), input = document.getElementById("filter");
input.value = "read";
input.dispatchEvent(new Event("input"));
painted().then(() => arguments[0](performance.now() - start));
"""
)


def add_scheduling(trace: Any, random: Random) -> None:
    """Tasks wake each other, run, and make system calls. Few are busy."""
    running, time, count = [0] * CPUS, 10**12, 0
    odds = [1 / rank for rank in range(1, TASKS + 1)]
    while count < DISTINCT_EVENTS:
        cpu, waker = random.randrange(CPUS), random.randrange(CPUS)
        (pid,) = random.choices(range(1000, 1000 + TASKS), odds)
        time += random.randrange(1, 20_000)
        if pid in running or count + 2 > DISTINCT_EVENTS:
            arguments = [random.getrandbits(bits) for bits in (4, 40, 12, 0, 0, 0)]
            trace.add(time, cpu, running[cpu], "sys_enter", pid % 300, arguments)
            count += 1
            continue
        trace.wake(time, waker, running[waker], pid, cpu)
        time += random.randrange(1, 10_000)
        trace.switch(time, cpu, running[cpu], pid)
        running[cpu] = pid
        count += 2


def write_trace(directory: Path, calls: bool) -> None:
    sys.path.append(str(SOURCE / "tests/system"))
    made = importlib.import_module("trace_dat")
    trace = made.Trace(cpus=CPUS)
    if calls:
        made.add_calls(trace, Random(1), DISTINCT_EVENTS, longest=4)
    else:
        add_scheduling(trace, Random(1))
    trace.repeats = EVENTS // DISTINCT_EVENTS
    (directory / "trace.dat").write_bytes(trace.version6())


def use_once(driver: Any, page: Path) -> list[float]:
    if browser.load(driver, page) != "yes":
        raise Failed("the page did not open")
    opening = driver.execute_async_script(SINCE_OPENING)
    if not driver.find_element("id", "summary").text.startswith(f"{EVENTS:,} events"):
        raise Failed("the page has the wrong number of events")
    work, intervals, view = driver.execute_async_script(PAN)
    if "at=" not in view:
        raise Failed("the view did not move")
    times = [
        opening,
        statistics.median(work),
        statistics.quantiles(work, n=20)[-1],
        statistics.mean(intervals),
        driver.execute_async_script(FILTER),
    ]
    return [time / 1e3 for time in times]


def use_large(bench: Bench, calls: bool = False) -> Iterator[Row]:
    if not browser.has_chromium():
        raise Unavailable("needs chromium: run scripts/install-deps --tests")
    write_trace(bench.dir, calls)
    page = bench.dir / "trace.html"
    writing = bench.measure(["optrace", "report", "--format=html", "-o", page])
    with browser.chromium() as driver:
        rounds = [use_once(driver, page) for _ in range(bench.repeats)]
    opening, usual, slow, interval, filtering = map(statistics.median, zip(*rounds))
    limit = partial(Row, target=1, against="the limit")
    beside = partial(Row, target=None)
    size = (bench.dir / "trace.dat").stat().st_size
    yield beside("page", megabytes, page.stat().st_size, size, against="trace.dat")
    yield beside("writing", seconds, writing.wall, opening, against="opening")
    yield limit("first paint", seconds, opening, OPEN_SECONDS)
    yield limit("panning, median frame", seconds, usual, FRAME_SECONDS)
    yield limit("panning, 95th percentile", seconds, slow, FRAME_SECONDS)
    yield beside("between frames", seconds, interval, FRAME_SECONDS, against="60 Hz")
    yield limit("filtering", seconds, filtering, FILTER_SECONDS, target=None)


BENCHMARKS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "timeline": use_large,
    "tl-calls": partial(use_large, calls=True),
}
