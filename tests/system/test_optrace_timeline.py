"""optrace report --format=html, in Chromium. Figures come from the made-up events."""

import re
from random import Random

import pytest
from page import Page, browser, chromium  # noqa: F401
from pt_truth import step
from trace_dat import Trace, add_mixture, address
from trace_reports import objects, record, save

START, MS = 1000 * 10**9, 10**6
GUTTER, LANE, RUNS, CALLS, CALL = 170, 28, 11, 34, 16
PAINTED = "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
POINT = """
const canvas = document.querySelector("#chart canvas"), [x, y] = arguments;
const { left, top } = canvas.getBoundingClientRect();
canvas.dispatchEvent(new MouseEvent("mousemove", { clientX: left + x, clientY: top + y }));
return document.getElementById("pointed").textContent;
"""
PIXELS = """
const context = document.querySelector("#chart canvas").getContext("2d");
const { data } = context.getImageData(...arguments);
return Array.from(new Uint32Array(data.buffer));
"""


def at(milliseconds):
    return START + round(milliseconds * MS)


def mill():
    """100 ms. Lanes: CPU 0, CPU 1, then mill with two depths of calls, and cart."""
    trace = Trace(tasks={5: "mill", 6: "cart"})
    trace.switch(at(0), 0, 0, 5)
    trace.enter(at(10), 0, 5, "vfs_read", 0)
    trace.enter(at(12), 0, 5, "ext4_read", 1)
    trace.leave(at(18), 0, 5, "ext4_read", 1, at(12))
    trace.wake(at(20), 0, 5, 6, 1)
    trace.leave(at(30), 0, 5, "vfs_read", 0, at(10))
    trace.switch(at(40), 1, 0, 6)
    trace.add(at(45), 1, 6, "sys_exit", 3, -2)
    trace.switch(at(50), 1, 6, 0, state=2)
    trace.switch(at(60), 0, 5, 0, state=0)
    trace.lose(0, 1234)
    trace.add(at(80), 0, 0, "softirq_entry", 7)
    trace.add(at(100), 1, 0, "function", address("copy_page"), address("schedule") + 4)
    return trace


MILL, CART = 2 * LANE, 3 * LANE + 2 * CALL


class Timeline(Page):
    def x(self, share):
        return round(GUTTER + share * (self.find("#chart canvas").rect["width"] - GUTTER))

    def painted(self):
        self.driver.execute_async_script(PAINTED)

    def point(self, share, y):
        return self.driver.execute_script(POINT, self.x(share), y)

    def pixels(self, share, y, width=1):
        self.painted()
        return self.driver.execute_script(PIXELS, self.x(share) - width // 2, y, width, 1)

    def drag(self, selector, begin, end):
        actions = self.move(self.actions(), selector, self.x(begin), 10).click_and_hold()
        self.move(actions, selector, self.x(end), 10).release().perform()

    def click_at(self, x, y):
        self.move(self.actions(), "#chart canvas", x, y).click().perform()

    def go(self, view):
        script = "onhashchange = arguments[1].bind(null, 0); location.hash = arguments[0]"
        self.driver.execute_async_script(script, view)

    def stretch(self, key):
        """In milliseconds, once the URL has followed a gesture."""
        self.driver.execute_async_script("setTimeout(arguments[0], 160)")
        found = re.search(rf"{key}=(\d+)\.(\d+)", self.view())
        return found and [int(time) / MS for time in found.groups()]

    def events(self):
        return [row[3] for row in self.rows()]


@pytest.fixture
def timeline(chromium):
    def open_page(box, trace=None, *options, view="", clock="local"):
        if trace:
            save(box, trace.version7(clock=clock))
        result = box.run("optrace", "report", "--format=html", "-o", "page.html", *options)
        page = Timeline(chromium, box.dir / "page.html", view)
        page.stderr = result.stderr
        return page

    browser.set_screen(chromium, 1200, 1100)
    chromium.get_log("browser")
    yield open_page
    assert [e for e in chromium.get_log("browser") if e["level"] == "SEVERE"] == []
    chromium.get("about:blank")


def test_lanes_show_runs_waits_calls_and_losses(box, timeline):
    page = timeline(box, mill())
    assert page.text("#summary") == (
        "12 events · 100 ms · 2 CPUs · 2 tasks · local clock · 1,234 events lost"
    )
    ran = "mill-5 ran on CPU 0 for 60 ms from 1000.000000000, then preempted"
    assert page.point(0.5, RUNS) == page.point(0.5, MILL + RUNS) == ran
    assert page.point(0.47, LANE + RUNS).endswith(
        "10 ms from 1000.040000000, then slept uninterruptibly"
    )
    assert page.point(0.3, CART + RUNS) == (
        "cart-6 waited 20 ms from 1000.020000000 for CPU 1, woken by mill-5"
    )
    assert page.point(0.25, MILL + CALLS) == "vfs_read in mill-5 took 20 ms from 1000.010000000"
    assert page.point(0.15, MILL + CALLS + CALL).startswith("ext4_read in mill-5 took 6 ms")
    assert page.point(0.7, RUNS) == "1,234 events lost on CPU 0 in 20 ms from 1000.060000000"
    assert page.point(0.25, MILL + CALLS + CALL) == page.point(0.9, RUNS) == ""

    run, idle, gap = (page.pixels(share, 4) for share in (0.55, 0.93, 0.73))
    assert len({*run, *idle, *gap}) == 3
    assert page.pixels(0.595, MILL + 4) == run and page.pixels(0.61, MILL + 4) == [0]
    # The arrow from mill at 20 ms to cart at 40 ms, nine tenths of the way.
    y = MILL + RUNS + (CART - MILL) * 9 // 10
    assert any(page.pixels(0.38, y, 9)) and not any(page.pixels(0.35, y, 9))
    page.find("#theme").click()
    assert page.pixels(0.55, 4) != run and page.view() == "theme=dark"

    page.click_at(8, MILL + RUNS)
    assert page.point(0.3, CART - 2 * CALL + RUNS).startswith("cart-6 waited")
    page.go("find=CART")
    assert page.point(0.3, RUNS).startswith("cart-6 waited")


def test_an_instruction_trace_shows_its_calls_and_gaps(box, workload, timeline):
    options = ["--cpus=1", "--overflow-at=1000"]
    truth = step(box, workload("branches", "-Wl,-z,now"), "3", options=options)
    page = timeline(box, None, truth.path)
    assert re.fullmatch(r"\d+ calls · .* · 1 CPU · 1 task · perf clock · 1 gap", page.text("#summary"))
    told = {page.point(0.95, y).partition(" took ")[0] for y in range(2, 130, 12)}
    task = f"branches-{truth.facts[0].tid}"
    assert {f"rounds in {task}", f"one_round in {task}"} <= told


def test_tasks_that_were_not_followed_have_no_runs(box, timeline):
    trace = Trace()
    trace.switch(100, 0, 0, 5)
    trace.switch(200, 0, 5, 77)
    trace.switch(500, 0, 88, 5)
    trace.switch(600, 0, 5, 77)
    trace.switch(1100, 0, 77, 5)
    page = timeline(box, trace)
    assert page.point(0.45, RUNS).startswith("task5-5 ran")
    assert page.point(0.25, RUNS) == page.point(0.75, RUNS) == ""


def test_pointer_and_keys_move_the_view_and_the_url_keeps_it(box, timeline):
    page = timeline(box, mill())
    page.tab_to("#chart")
    page.press("+")
    assert page.stretch("at") == [25, 75]
    page.press("RIGHT")
    assert page.stretch("at") == [35, 85]
    assert page.rows()[0][0] == "1000.000000000"  # All twelve fit.
    page.drag("#chart canvas", 0.2, 0.6)
    assert page.stretch("at") == pytest.approx([15, 65], abs=0.2)
    page.press("0")
    page.drag("#ruler", 0.55, 0.35)
    assert page.stretch("range") == pytest.approx([35, 55], abs=0.2)
    assert page.events() == ["sched_switch", "sys_exit", "sched_switch"]
    page.find("#worst").click()
    assert page.view() == "range=20000000.40000000&at=10000000.50000000"
    page = Timeline(page.driver, page.path, page.view())
    assert page.text("#selection") == "20 ms from 1000.020000000"
    assert page.point(0.85, LANE + RUNS).startswith("cart-6 ran")
    page.go("at=9.3&range=x&event=99&lane=none&folded=..")
    assert page.text("#listed") == "" and page.point(0.9, LANE + RUNS) == ""


def test_the_list_is_filtered_and_linked_to_the_lanes(box, timeline):
    page = timeline(box, mill())
    assert page.rows()[7] == ["1000.045000000", "1", "cart-6", "sys_exit", "id=3 ret=-2"]
    assert page.rows()[11][2:] == ["<idle>/1", "function", "ip=copy_page parent_ip=schedule"]
    for words, wanted in [
        ("EXT4", ["funcgraph_entry", "funcgraph_exit"]),
        ("sched -switch cpu=0", ["sched_wakeup"]),
        ("next_pid=6", ["sched_switch"]),
        ("ret=-2", ["sys_exit"]),
        ("cart -sched", ["sys_exit"]),
        ("7", ["softirq_entry"]),
        ("constructor=1", []),
    ]:
        page.go(f"filter={words}")
        assert page.events() == wanted, words
    page.go("at=0.20000000")
    page.driver.find_elements("css selector", "tbody tr")[7].click()
    assert page.stretch("at") == [35, 55]
    page.click_at(page.x(0.74), LANE + RUNS)
    assert page.text("tr.selected td") == "1000.050000000"
    page.press("p")
    assert page.text("#chosen") == "sys_exit in cart-6 on CPU 1 at 1000.045000000: id=3 ret=-2"
    page.click_at(60, CART + RUNS)
    assert (page.text("#listed"), page.events()) == ("2 of 12", ["sys_exit", "sched_switch"])


def test_a_long_list_follows_the_view_and_agrees_with_the_json(box, timeline):
    trace = Trace(">", 4, cpus=3)
    add_mixture(trace, Random(3), 3000)
    page = timeline(box, trace)
    events = objects(box)

    def assert_shows(first):
        assert [(r[0].replace(".", ""), int(r[1]), r[3]) for r in page.rows()] == [
            (str(e["time"]), e["cpu"], e["event"]) for e in events[first : first + 12]
        ]

    assert_shows(0)
    first = next(i for i in range(1500, 3000) if events[i]["time"] > events[i - 1]["time"])
    begin = events[first]["time"] - events[0]["time"]
    page.go(f"at={begin}.{begin + 10**9}")
    assert_shows(first)
    page.press("f")
    page.tab_to("#list")
    page.press("END")
    assert_shows(2988)


def test_names_stay_text_and_nothing_is_fetched(box, timeline):
    trace = Trace(tasks={5: "</script><b>\udcff"})
    trace.switch(at(0), 0, 0, 5)
    trace.add(at(1), 0, 5, "print", address("schedule"), "<img src=x onerror=alert(1)>\x1b\n")
    page = timeline(box, trace)
    assert page.rows()[1][2:] == [
        "</script><b>\\xff-5",
        "print",
        "ip=schedule buf=<img src=x onerror=alert(1)>\\x1b",
    ]
    fetched = "return performance.getEntriesByType('resource').length + document.images.length"
    assert page.driver.execute_script(fetched) == 0
    assert timeline(box, trace, "--pid=9").text("#summary").startswith("0 events")


def test_selecting_a_stretch_shows_its_flame_graph(box, build_dir, timeline):
    def samples(time, tid, count, stack):
        return START // MS + time, "cpu-clock", tid, tid, count, stack

    browser.make_session(
        build_dir,
        box.dir / "trace.dat.profile",
        [
            ("run", START // MS - 500, START // MS + 500, 1, 0, 0, 0, "mill"),
            samples(-300, 5, 50, "mill;main;early"),
            samples(5, 5, 3, "mill;main;grind"),
            samples(44, 5, 2, "mill;main;sieve"),
            samples(45, 6, 4, "cart;haul"),
        ],
    )

    def leaves(page):
        found = page.boxes()
        ends = [path for path in found if not any(p.startswith(path + ";") for p in found)]
        return {path: found[path].figures.split(" · ")[2] for path in ends}

    page = timeline(box, mill(), clock="mono")
    assert page.text("#sampled").startswith("9 samples of cpu-clock")
    page.drag("#ruler", 0.4, 0.5)
    assert leaves(page) == {"all;mill;main;sieve": "2 samples", "all;cart;haul": "4 samples"}
    page.go("range=0.44000000&lane=5")
    assert leaves(page) == {"all;mill;main;grind": "3 samples"}
    page = timeline(box, mill(), "--pid=6", clock="mono")
    assert page.text("#sampled").startswith("4 samples")
    page = timeline(box, mill())
    assert "is left out" in page.stderr and not page.find("#profile").is_displayed()


def stretches_asleep(events):
    """In which both the shell and its child sleep, from the first event on."""
    asleep, since = set(), None
    for event in events:
        if event["event"] != "sched_switch":
            continue
        time, switch = event["time"] - events[0]["time"], event["fields"]
        if switch["next_pid"] in asleep and len(asleep) == 2:
            yield since, time
        asleep.discard(switch["next_pid"])
        if switch["prev_state"] == 1 and switch["prev_comm"] in ("nap", "sleep"):
            asleep.add(switch["prev_pid"])
            since = time


def test_real_samples_are_on_the_clock_of_the_events(root, timeline):
    busy = "i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done"
    script = f"printf nap >/proc/self/comm; {busy}; sleep 0.3; {busy}"
    record(root, "--profile", "-e", "sched", "sh", "-c", script)
    events = [event for event in objects(root) if "event" in event]
    begin, end = max(stretches_asleep(events), key=lambda pair: pair[1] - pair[0])
    page = timeline(root)

    def count(begin, end):
        page.go(f"range={begin}.{end}")
        return int(page.text("#sampled").split()[0].replace(",", ""))

    assert count(0, begin) > 0 and count(end, 10**12) > 0
    assert count(begin + 2 * MS, end - 2 * MS) == 0


def test_too_many_events_are_refused_with_a_range_that_fits(box):
    trace = Trace(cpus=1)
    for i in range(1000):
        trace.add(START + 1000 * i, 0, 0, "softirq_entry", 1)
    trace.repeats = 5001
    save(box, trace.version6())
    message = box.refused("optrace", "report", "--format=html", "-o", "page.html")
    assert "at most 5 million events" in message and "--time=+0ms..+4499ms" in message
    box.run("optrace", "report", "--format=html", "-o", "page.html", "--time=+0ms..+9ms")
    (box.dir / "trace.dat").unlink()
