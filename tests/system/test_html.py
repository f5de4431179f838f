"""opreport --format=html, in Chromium. Figures come from the made-up stacks."""

import os
import random
import re
import shutil
from collections import Counter

import pytest
from page import Page, browser, chromium, run, samples, show  # noqa: F401
from sandbox import wait_until

MILL = [
    run(lost=250, cut=50),
    samples(300, "mill;main;grind;turn", at=1),
    samples(100, "mill;main;grind", at=2),
    samples(200, "mill;main;sieve;turn", at=5),
    samples(100, "mill;main;sieve;kernel:sys_read", at=6),
    samples(50, "mill;marker:[truncated];unnamed:/made/libgear.so", at=6),
    samples(150, "cart;main;jit:haul", at=8, tid=8),
    samples(100, "oven;bake", at=9, tgid=9, tid=9),
]


@pytest.fixture
def reader(sandbox):
    return sandbox(os.geteuid())


@pytest.fixture
def made(reader, build_dir, show):
    def open_made(lines, *words, view=""):
        shutil.rmtree(reader.dir / "oprofile_data", ignore_errors=True)
        browser.make_session(build_dir, reader.dir / "oprofile_data", lines)
        return show(reader, *words, view=view)

    return open_made


def totals_by_path(stacks):
    totals = Counter()
    for frames, count in stacks:
        for depth in range(len(frames) + 1):
            totals[";".join(["all", *frames[:depth]])] += count
    return totals


def drawn_samples(page):
    """The samples that each box tells of, once its width has borne them out."""
    boxes = page.boxes()
    told = {
        path: int(re.search(r"([\d,]+) sample", box.figures)[1].replace(",", ""))
        for path, box in boxes.items()
    }
    for path, box in boxes.items():
        assert abs(box.width - boxes["all"].width * told[path] / told["all"]) <= 2, path
    return told


def test_both_graphs_and_the_table_agree_with_folded_stacks(made, reader):
    chooser = random.Random(7)
    lines = [run()]
    for _ in range(40):
        frames = chooser.choices("abcd", k=chooser.randint(1, 6))
        stack = ";".join([chooser.choice(["mill", "cart"]), *frames])
        lines.append(samples(chooser.randint(5, 15), stack, at=chooser.randrange(10)))
    page = made(lines)
    folded = reader.run("opreport", "--format=folded").stdout.splitlines()
    stacks = [(s.split(";"), int(n)) for s, n in map(str.split, folded)]
    assert drawn_samples(page) == totals_by_path(stacks)

    def milliseconds(cell):
        return int(cell.split()[0]) if cell else 0

    def holding(*call):
        return sum(n for s, n in stacks if ";".join(["", *call, ""]) in f";{';'.join(s)};")

    # A recursive function, or a recursive call, counts once in a stack.
    rows = page.rows()
    assert {r[2]: (milliseconds(r[0]), milliseconds(r[1])) for r in rows} == {
        f: (sum(n for s, n in stacks if s[-1] == f), holding(f)) for f in "abcd"
    }
    top = rows[0][2]
    callers = {name: milliseconds(c) for c, name in page.neighbours("Called by")}
    callees = {name: milliseconds(c) for c, name in page.neighbours("Calls")}
    assert callers == {f: holding(f, top) for f in "abcd" if holding(f, top)}
    assert callees == {f: holding(top, f) for f in "abcd" if holding(top, f)}
    page.find("#invert").click()
    assert drawn_samples(page) == totals_by_path((s[::-1], n) for s, n in stacks)


def test_each_kind_of_code_has_its_colour_in_both_themes(made):
    page = made(MILL)
    for is_dark in [False, True]:
        colours = {box.name: box.colour[:3] for box in page.boxes().values()}
        channels = {
            name: "".join(c for _, c in sorted(zip(colour, "rgb"), reverse=True))
            for name, colour in colours.items()
        }
        assert channels["turn"] == channels["grind"] == "rgb"  # orange
        assert channels["sys_read"] == "bgr"  # blue
        assert channels["haul"] == "gbr"  # green
        assert channels["[truncated]"] == "brg"  # violet
        grey = colours["/made/libgear.so"]
        assert max(grey) - min(grey) < 16
        assert all((sum(colour) < 3 * 128) == is_dark for colour in colours.values())
        page.find("#theme").click()
    assert page.text(".legend") == "userkernelJITunnamedmarker"


def test_a_click_zooms_and_back_undoes_it(made):
    page = made(MILL)
    page.click(page.boxes()["all;mill;main;sieve"])
    boxes = page.boxes()
    sieve, turn = boxes["all;mill;main;sieve"], boxes["all;mill;main;sieve;turn"]
    assert sieve.width == boxes["all"].width and len(boxes) == 6
    assert abs(turn.width - sieve.width * 2 / 3) <= 1
    assert sieve.figures == "30.0% · 300 ms · 300 samples"
    assert page.text("#selected") == "sieve"
    assert page.neighbours("Calls") == [
        ["200 ms 20.0%", "turn"],
        ["100 ms 10.0%", "sys_read"],
    ]
    page.driver.back()
    assert "all;oven;bake" in page.boxes()


def test_search_counts_each_sample_once_and_dims_the_rest(made):
    page = made(MILL)
    page.press("/", "/^(grind|turn)$/")
    assert page.text("#found") == "60.0% match"
    assert [row[2] for row in page.rows()] == ["turn", "grind"]
    opaque = {box.name for box in page.boxes().values() if box.colour[3] == 255}
    assert opaque == {"grind", "turn"}
    for query, found in [("Sys_R", "10.0% match"), ("[trunc", "5.0% match")]:
        assert Page(page.driver, page.path, f"search={query}").text("#found") == found
    assert Page(page.driver, page.path, "search=/(/").text("#found") == "no match"


def test_filters_combine_and_the_url_brings_the_view_back(made):
    page = made(MILL)
    page.choose("#process", "mill (7)")
    assert drawn_samples(page)["all"] == 900
    page.drag_time(0.55, 0.85)
    assert page.text("#range") == "Selected 5 s to 9 s"
    assert drawn_samples(page)["all"] == 500
    page.choose("#thread", "mill (7)")
    page.find("#invert").click()
    page.click(page.boxes()["all;turn"])
    page.find("th.name button").click()
    page.find("#theme").click()
    boxes, rows = page.boxes(), page.rows()
    assert boxes["all;turn;sieve"].figures == "57.1% · 200 ms · 200 samples"  # of 350
    names = [row[2] for row in rows]
    assert names == sorted(names) and "grind" not in names
    again = Page(page.driver, page.path, page.view())
    assert (again.boxes(), again.rows()) == (boxes, rows)
    assert again.find("#thread").get_property("value") == "7"


def test_a_url_with_nonsense_shows_everything(made):
    view = "zoom=99999.x&fn=-1&time=9.2&event=5&process=1&thread=%00&sort=<b>&theme=x"
    assert drawn_samples(made(MILL, view=view))["all"] == 1000


def test_a_time_without_samples_says_so(made):
    page = made(MILL, view="time=3.5")
    assert "no samples" in page.text("#status") and page.rows() == []
    page.find("#invert").click()
    page.find("#strip button").click()
    assert drawn_samples(page)["all;turn"] == 500


def test_the_keyboard_alone_is_enough(made):
    page = made(MILL)
    page.tab_to("#strip canvas")
    page.press("RIGHT", "RIGHT", "SHIFT+RIGHT")
    assert page.text("#summary").startswith("400 ms of cpu-clock · 400 samples")
    page.press("ESCAPE")
    page.tab_to(".flame")
    page.press("DOWN", "DOWN", "DOWN", "RIGHT")  # mill, main, grind, sieve
    assert page.text("#status strong") == "sieve"
    page.press("ENTER")
    assert "all;mill;main;grind" not in page.boxes()
    page.press("BACKSPACE")
    assert "all;mill;main;grind" in page.boxes() and "all;oven" not in page.boxes()
    page.press("ESCAPE")
    page.tab_to("tbody tr")
    page.press("DOWN")
    assert page.text("#selected") == "haul"  # second to turn
    page.press("i")
    assert "all;turn;grind" in page.boxes()
    page.press("i", "/", "turn", "ENTER")
    assert page.text("#status .figures") == "30.0% · 300 ms · 300 samples · self 300 ms"


def test_the_table_sorts_both_ways_and_grows(made):
    lines = [samples(n, f"mill;main;f{n}") for n in range(1, 151)]
    page = made([run(), *lines])
    assert [row[2] for row in page.rows()] == [f"f{n}" for n in range(150, 50, -1)]
    page.find(".table .more").click()
    assert len(page.rows()) == 151
    total = page.find("th:nth-child(2) button")
    total.click()
    assert page.rows()[0][1:3] == ["11.3 s 100.0%", "main"]  # 150 * 151 / 2 ms
    total.click()
    assert page.rows()[0][2] == "f1"


def test_long_names_are_abridged_in_lists_and_whole_when_selected(made):
    cxx = "mill::Wheel<std::vector<int, std::allocator<int> > >::operator->(int, char*)"
    rust = "<mill::wheel::Wheel<alloc::string::String> as core::ops::Drop>::drop"
    page = made([run(), samples(2, f"mill;{cxx}"), samples(1, f"mill;{rust}")])
    assert [row[2] for row in page.rows()] == [
        "mill::Wheel<…>::operator->(…)",
        "<Wheel<…> as Drop>::drop",
    ]
    assert page.text("#selected") == cxx


def test_lost_cut_and_unnamed_samples_are_accounted_for(made):
    page = made(MILL)
    assert page.text("#summary").endswith("20.0% lost · 5.0% cut · 5.0% unnamed")
    assert dict(page.rows("dl > div"))["lost"] == "20.0%"  # 250 of 1,250
    assert "250 samples (20.00%) were lost" in page.text("#notes")
    assert "5.0% of samples have no name: /made/libgear.so" in page.text("#notes")
    assert re.search(r"cut: deeper than the copy +50 ", page.text("pre"))


def test_events_stay_apart_and_only_clocks_are_time(made):
    faults = samples(30, "mill;main;grow", event="page-faults")
    page = made([run(), samples(2500, "mill;main;turn"), faults])
    assert page.rows()[0][:3] == ["2.5 s 100.0%", "2.5 s 100.0%", "turn"]
    page.choose("#event", "page-faults")
    assert page.rows()[0][:3] == ["30 M 100.0%", "30 M 100.0%", "grow"]
    assert "all;mill;main;turn" not in page.boxes()


def test_samples_without_stacks_are_one_level_with_advice(made):
    page = made([run(), samples(3, "mill;turn"), samples(1, "mill;grind")])
    assert drawn_samples(page) == totals_by_path(
        [(["mill", "turn"], 3), (["mill", "grind"], 1)]
    )
    assert "operf -g" in page.text("#notes")


def test_fine_time_can_be_selected(made):
    lines = [samples(n + 1, "mill;main;turn", at=n / 100) for n in range(100)]
    page = made([run(seconds=1, resolution=10), *lines])
    page.drag_time(0.205, 0.225)
    assert page.text("#range") == "Selected 0.2 s to 0.23 s"
    assert drawn_samples(page)["all"] == 21 + 22 + 23


def test_rolled_up_history_shows_its_gap(made):
    hour = dict(seconds=3600, resolution=60_000, merged=2 | 4)  # no CPU and no tid
    page = made(
        [
            run(**hour),
            samples(700, "mill;main;grind", at=600, tid=2**32 - 1),
            run(seconds=3600, begin=7200),
            samples(300, "mill;main;sieve", at=7261),
        ]
    )
    assert "60 s a bar · 1 gap" in page.text("#range")
    width = page.find("#strip canvas").rect["width"]
    page.move(page.actions(), "#strip canvas", width * 0.503, 20).perform()
    assert page.text("#range").startswith("01-15 09:30 to 01-15 09:31: 0 · gap: ")
    assert "rolled up · 70.0%" in page.text("#thread")
    page.drag_time(0.5, 0.99)
    assert drawn_samples(page)["all"] == 300


def test_a_deep_stack_scrolls(made):
    stack = ";".join(f"f{depth}" for depth in range(3000))
    page = made([run(), samples(1, f"mill;{stack}")])
    page.press("/", "f2999", "ENTER")
    assert list(page.boxes().values())[-1].name == "f2999"


def test_a_taller_window_is_filled(made):
    stack = ";".join(f"f{depth}" for depth in range(100))
    page = made([run(), samples(1, f"mill;{stack}")])
    canvas = page.find(".flame canvas")
    height = canvas.get_property("height")
    # No scroll bar comes or goes, which would change the width too.
    browser.set_screen(page.driver, 1048, 940)
    wait_until(lambda: canvas.get_property("height") > height, "a taller graph")


def test_options_choose_samples_and_direction(made, reader):
    page = made(MILL, "--focus=sieve", "--inverted", "-e", "sys_read")
    assert drawn_samples(page) == totals_by_path([(["turn", "sieve", "main", "mill"], 200)])
    assert "--by" in reader.refused("opreport", "--format=html", "--by=comm")


MARKUP = "</script><img src=x onerror=document.title=1><!--&amp\"'"


def test_names_like_markup_stay_text(made):
    odd = "caf\udce9\x1b\u00e9"  # a lone Latin-1 byte, an escape, and real UTF-8
    page = made(
        [
            run(target=MARKUP),
            samples(2, f"{MARKUP};{MARKUP};{odd}", event=MARKUP),
            samples(2, f"{odd};unnamed:{MARKUP}", event=MARKUP, tid=8),
        ]
    )
    shown = "caf\\xe9\\x1b\u00e9"
    assert {f"all;{MARKUP};{MARKUP};{shown}", f"all;{shown};{MARKUP}"} < {*page.boxes()}
    assert page.driver.title == f"{MARKUP} · opscope"
    for selector in ["h1", "#summary", "#thread", "tbody", "#notes", "pre"]:
        assert MARKUP in page.text(selector), selector
    assert page.driver.find_elements("css selector", "img") == []
    assert "onerror" not in page.path.read_text()


def test_the_page_needs_and_allows_no_network(made):
    page = made(MILL)
    fetched = "return performance.getEntriesByType('resource').length"
    assert page.driver.execute_script(fetched) == 0
    # A data: URL reaches no host, yet the same rule refuses it.
    refused = """
        document.onsecuritypolicyviolation = (e) => arguments[0](e.effectiveDirective);
        fetch("data:,a").then(() => arguments[0]("fetched"), () => {});"""
    assert page.driver.execute_async_script(refused) == "connect-src"
    assert page.driver.get_log("browser")


def test_a_damaged_page_says_so(made):
    page = made(MILL)
    text = re.sub(r'(type="text/plain">.{40}).{8}', r"\1AAAAAAAA", page.path.read_text())
    page.path.write_text(text)
    assert browser.load(page.driver, page.path) == "failed"
    assert "damaged" in page.text("#summary")
    page.driver.get_log("browser")


def test_a_phone_needs_no_sideways_scrolling(made):
    page = made([*MILL, samples(900, "mill;" + "very_long_name" * 40)])
    browser.set_screen(page.driver, 360, 740)
    page = Page(page.driver, page.path)
    excess = "const e = document.documentElement; return e.scrollWidth - e.clientWidth"
    assert page.driver.execute_script(excess) <= 0
    assert drawn_samples(page)["all"] == 1900


SOURCE = f"""\
volatile long sink;
__attribute__((noinline)) void spin(void)
{{
\tfor (long i = 0; i < 100000000; i++) sink += i; /* {MARKUP} \xe9 */
}}
int main(void) {{ spin(); return 0; }}


/* far from any sample */
"""


def hottest_line(page):
    def share(row):
        return float(re.search(r"([\d.]+)%|$", row[0])[1] or 0)

    return max(page.rows(".listing > div"), key=share)[1:]


def test_a_recording_shows_its_hot_line_as_text(box, show):
    source = box.dir / "<b>spin&.c"
    source.write_text(SOURCE, encoding="latin-1")
    box.run("gcc", "-O1", "-g", source, "-o", "spin")
    box.run("operf", "--callgraph", "--events=cpu-clock:250000", "./spin")
    page = show(box)
    assert page.text("#selected") == "spin"
    assert [name for _, name in page.neighbours("Called by")] == ["main"]
    assert page.text("#source h3") == "Lines of <b>spin&.c"
    assert hottest_line(page) == ["4", SOURCE.splitlines()[3].expandtabs(4)]
    assert "void spin" in page.text(".listing") and "far from" not in page.text(".listing")
    source.unlink()
    page = show(box)
    assert "No source: cannot find" in page.text("#source")
    assert hottest_line(page) == ["4", ""]


OLD = {"grind;turn": 4000, "sieve;turn": 3000, "weigh": 2000, "sweep": 1000, "oil": 50}
NEW = {"grind;turn": 8000, "sieve;turn": 3000, "weigh": 2030, "label": 500, "oil": 60}


@pytest.fixture
def compared(reader, build_dir, show):
    def open_comparison(old, new):
        sides = []
        for name, trials in [("old", old), ("new", new)]:
            sides.append([f"{name}{i}" for i in range(len(trials))])
            for session, costs in zip(sides[-1], trials):
                lines = [samples(n, f"mill;main;{stack}") for stack, n in costs.items()]
                browser.make_session(build_dir, reader.dir / session, [run(), *lines])
        return show(reader, "--compare", *map(",".join, sides))

    return open_comparison


def redness(page):
    """By path below main: positive for red, negative for blue, and 0 for grey."""
    return {
        path.partition("main;")[2]: (lambda d: d if abs(d) > 12 else 0)(
            box.colour[0] - box.colour[2]
        )
        for path, box in page.boxes().items()
    }


def test_a_comparison_is_coloured_by_absolute_change(compared):
    page = compared([OLD], [NEW])
    red, boxes = redness(page), page.boxes()
    assert red["grind;turn"] > red["label"] > 0 > red["sweep"]
    # The function turn costs more, but not when sieve calls it.
    assert red["sieve;turn"] == red["sieve"] == red["weigh"] == red["oil"] == 0
    assert boxes["all;mill;main;grind"].figures == "4 s → 8 s · +4 s (+100.0%)"
    gone = boxes["all;mill;main;sweep"]
    assert gone.figures == "1 s → 0 · −1 s (gone)"
    share = 1000 / (sum(OLD.values()) + sum(NEW.values()))
    assert abs(gone.width - share * boxes["all"].width) <= 1
    page.choose("#widths", "Widths: new")
    assert "sweep" not in redness(page)
    page.find("#invert").click()
    assert page.boxes()["all;turn"].figures == "7 s → 11 s · +4 s (+57.1%)"


def test_the_table_of_a_comparison_has_the_intervals_of_the_text(compared, reader):
    page = compared([OLD], [NEW])
    assert [[row[5], *row[:4]] for row in page.rows()] == [
        ["turn", "7 s", "11 s", "+4 s", "+57.1%"],
        ["sweep", "1 s", "0", "−1 s", "gone"],
        ["label", "0", "500 ms", "+500 ms", "new"],
        ["weigh", "2 s", "2.03 s", "+30 ms", "noise"],
        ["oil", "50 ms", "60 ms", "+10 ms", "noise"],
    ]
    text = reader.run("opreport", "--compare", "old0", "new0").stdout.splitlines()
    for row in page.rows()[0], page.rows()[3]:
        (line,) = [line for line in text if line.endswith(f" {row[5]}")]
        assert row[4].replace("−", "-") in line
    assert page.neighbours("Called by") == [["4 s → 8 s", "grind"], ["3 s → 3 s", "sieve"]]
    assert "sampling noise" in page.text("#notes")
    page.choose("#cost", "Total")
    assert ["grind", "+100.0%"] in [[row[5], row[3]] for row in page.rows()]


def test_a_change_within_the_spread_of_repeated_runs_is_grey(compared):
    def trials(*costs):
        return [{"grind": cost, MARKUP: 3000} for cost in costs]

    page = compared(trials(4000, 6000, 5000), trials(4500, 7000, 6500))
    assert redness(page) == {"": 0, "grind": 0, MARKUP: 0}
    assert page.boxes()["all;mill;main;grind"].figures.endswith("(+20.0%) · within noise")
