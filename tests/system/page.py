"""An HTML report in Chromium, used and read as a person would."""

import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[1] / "bench"))
import browser  # noqa: E402

ROW_HEIGHT = 20
BEGIN = 1_800_000_000_000  # 2027-01-15 08:00:00 UTC, in milliseconds

# Sweep the pointer along each row, and note what the line under the graph says.
SWEEP = """
const canvas = document.querySelector(".flame canvas"), rows = [];
const { left, top, width, height } = canvas.getBoundingClientRect();
const status = document.getElementById("status");
for (let y = 0; y < height; y += arguments[0]) {
  const row = [];
  let told = null;
  const colours = canvas.getContext("2d").getImageData(0, y + 2, width, 1).data;
  for (let x = 0; x < width; x++) {
    const place = { clientX: Math.ceil(left) + x, clientY: top + y + 10 };
    canvas.dispatchEvent(new MouseEvent("mousemove", place));
    if (!canvas.style.cursor) continue;
    if (told !== status.firstChild) {
      const [name, image, figures] = Array.from(status.children, (e) => e.textContent);
      row.push({ name, image, figures, x, width: 0, colour: null });
      told = status.firstChild;
    }
    const box = row[row.length - 1];
    box.width++;
    const middle = box.x + (box.width >> 1);
    box.colour = Array.from(colours.slice(4 * middle, 4 * middle + 4));
  }
  canvas.dispatchEvent(new MouseEvent("mouseleave"));
  rows.push(row);
}
return rows;
"""
TEXTS = """
return Array.from(document.querySelectorAll(arguments[0]), (row) =>
  Array.from(row.children, (cell) =>
    Array.from(cell.querySelectorAll("span:not(:has(span))"), (e) => e.textContent)
      .join(" ").trim() || cell.textContent));
"""


@dataclass
class Box:
    name: str
    image: str
    figures: str
    x: int
    width: int
    colour: list
    depth: int


class Page:
    def __init__(self, driver, path, view=""):
        self.driver = driver
        self.path = path
        assert browser.load(driver, path, view) == "yes", self.text("#summary")

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def text(self, selector):
        return self.find(selector).get_property("textContent")

    def view(self):
        return self.driver.current_url.partition("#")[2]

    def rows(self, selector="tbody tr"):
        return self.driver.execute_script(TEXTS, selector)

    def neighbours(self, side):
        return self.rows(f'[data-side="{side}"] button')

    def boxes(self):
        """By path, like "all;mill;main": each lies under the one that covers it."""
        found, above = {}, {}
        for depth, row in enumerate(self.driver.execute_script(SWEEP, ROW_HEIGHT)):
            here = {}
            for box in (Box(**fields, depth=depth) for fields in row):
                middle = box.x + box.width // 2
                paths = [p for p, b in above.items() if b.x <= middle < b.x + b.width]
                assert len(paths) == bool(depth), (box, above)
                here[";".join([*paths, box.name])] = box
            found.update(above := here)
        return found

    def actions(self):
        from selenium.webdriver import ActionChains

        return ActionChains(self.driver, duration=0)

    def move(self, actions, selector, x, y):
        """To a point that is measured from the element's top left corner."""
        place = self.find(selector).rect
        pointer = actions.w3c_actions.pointer_action
        pointer.move_to_location(place["x"] + x, place["y"] + y)
        return actions

    def click(self, box):
        place = box.x + box.width // 2, ROW_HEIGHT * box.depth + 10
        self.move(self.actions(), ".flame canvas", *place).click().perform()

    def drag_time(self, begin, end):
        """Between two shares of the strip's width."""
        width = self.find("#strip canvas").rect["width"]
        actions = self.move(self.actions(), "#strip canvas", width * begin, 20)
        actions = self.move(actions.click_and_hold(), "#strip canvas", width * end, 20)
        actions.release().perform()

    def choose(self, menu, words):
        options = self.find(menu).find_elements("css selector", "option")
        (option,) = [option for option in options if words in option.text]
        option.click()

    def press(self, *keys):
        """Texts are typed; names in capitals, like DOWN, are keys."""
        from selenium.webdriver import Keys

        actions = self.actions()
        for key in keys:
            if key.startswith("SHIFT+"):
                actions.key_down(Keys.SHIFT).send_keys(getattr(Keys, key[6:]))
                actions.key_up(Keys.SHIFT)
            else:
                actions.send_keys(getattr(Keys, key) if key.isupper() else key)
        actions.perform()

    def tab_to(self, selector):
        is_there = "return document.activeElement.matches(arguments[0])"
        for _ in range(30):
            self.press("TAB")
            if self.driver.execute_script(is_there, selector):
                return
        pytest.fail(f"Tab never reaches {selector}")


@pytest.fixture(scope="session")
def chromium():
    if not browser.has_chromium():
        pytest.skip("needs chromium and chromedriver")
    pytest.importorskip("selenium")
    with browser.chromium() as driver:
        yield driver


@pytest.fixture
def show(chromium):
    """show(box, WORD...) opens the page that opreport writes. It must log no error."""

    def open_page(box, *words, view=""):
        box.run("opreport", "--format=html", "-o", "page.html", *words)
        return Page(chromium, box.dir / "page.html", view)

    browser.set_screen(chromium, 1048, 900)
    chromium.get_log("browser")
    yield open_page
    assert [e for e in chromium.get_log("browser") if e["level"] == "SEVERE"] == []
    chromium.get("about:blank")


def run(seconds=10, begin=0, resolution=1000, merged=0, lost=0, cut=0, target="mill"):
    first = BEGIN + begin * 1000
    return "run", first, first + seconds * 1000, resolution, merged, lost, cut, target


def samples(count, stack, at=0, event="cpu-clock", tgid=7, tid=7):
    """Each is a millisecond of cpu-clock. The stack begins with the thread's name."""
    return BEGIN + round(at * 1000), event, tgid, tid, count, stack
