"""Headless Chromium, kept off the network, and sessions made from stacks."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
WAIT_UNTIL_READY = """
const done = arguments[0];
const check = () => document.body.dataset.ready && done(document.body.dataset.ready);
new MutationObserver(check).observe(document.body, { attributes: true });
check();
"""


def has_chromium() -> bool:
    return bool(shutil.which("chromium") and shutil.which("chromedriver"))


@contextlib.contextmanager
def chromium() -> Iterator[Any]:
    """A Selenium driver, with a temporary HOME and in UTC."""
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options: Any = webdriver.ChromeOptions()
    options.binary_location = str(shutil.which("chromium"))
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        for flag in [*FLAGS, *as_root, f"--user-data-dir={home}/data"]:
            options.add_argument(flag)
        env = {"PATH": os.environ["PATH"], "HOME": home, "TMPDIR": home, "TZ": "UTC"}
        service = Service(str(shutil.which("chromedriver")), env=env)
        driver = webdriver.Chrome(service=service, options=options)
        try:
            driver.set_script_timeout(60)
            set_screen(driver, 1366, 900)
            yield driver
        finally:
            driver.quit()


def set_screen(driver: Any, width: int, height: int) -> None:
    screen = dict(width=width, height=height, deviceScaleFactor=1, mobile=False)
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)


def load(driver: Any, page: Path, view: str = "") -> str:
    """Open a page afresh, and return "yes" once it is drawn, or "failed"."""
    driver.get("about:blank")
    driver.get(page.as_uri() + (view and f"#{view}"))
    return str(driver.execute_async_script(WAIT_UNTIL_READY))


def make_session(build: Path, directory: Path, lines: Iterable[Iterable[Any]]) -> None:
    """stacks_session.c describes the fields of the lines."""
    text = "".join("\t".join(map(str, line)) + "\n" for line in lines)
    subprocess.run(
        [build / "stacks-session", directory],
        input=text.encode(errors="surrogateescape"),
        check=True,
    )
