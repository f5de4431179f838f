"""The programs, sessions and traces that the manual's examples take for granted."""

import re
import shutil
import time

import perf_data as p
from manual import SOURCE, section
from pt_truth import step
from trace_dat import Trace

NAMES = ["server", "mill", "program", "app-before", "app-after"]
RUNS = [side + number for side in ["old", "new"] for number in ["", "1", "2", "3"]]
UNITS = ["nginx.service", "blue.service", "green.service"]
MAKEFILE = "all:\n\t@./server\n"
HOUR = 3600
MILLISECOND = 1_000_000


def zone_at_noon():
    """A value for TZ by which last night's 03:12 is always nine hours ago."""
    return f"NOON{time.gmtime().tm_hour - 12}"


def furnish(box, program):
    """Fill the working directory. The program is linked statically."""
    for name in NAMES:
        shutil.copy(program, box.dir / name)
    for directory in ["rootfs", "debug", box.home / "src/mill"]:
        box.mkdir(directory)
    (box.dir / "Makefile").write_text(MAKEFILE)
    (box.dir / "server.c").write_text("int main(void) { return 0; }\n")
    (box.dir / "oprofiled.conf").write_text(configuration())
    (box.dir / "trace.dat").write_bytes(trace())
    (box.dir / "perf.data").write_bytes(history(box, program))
    box.run("opimport", "--session-dir", box.base / "history", "perf.data")
    for _ in ["previous", "current"]:
        box.run("operf", "-g", "./mill")


def add_runs(box):
    recorded = box.base / "runs"
    if not recorded.exists():
        for name in RUNS:
            box.run("operf", "--session-dir", box.mkdir(recorded / name), "./mill")
    shutil.copytree(recorded, box.dir, dirs_exist_ok=True)


def add_instruction_traces(box):
    stepped = box.base / "pt.data"
    if not stepped.exists():
        step(box, "./program", "brief", options=["--whole"]).path.rename(stepped)
    for name in ["trace.dat", "perf.data"]:
        shutil.copy(stepped, box.dir / name)


def fill_fleet(box, fleet):
    """Give a new database two releases of a service."""
    if fleet.database.encode() in fleet.sql("SHOW DATABASES").split():
        return
    box.run("oppush", "--init", fleet.url)
    for release in ["1.4", "1.5"]:
        labels = ["--label=service=api", f"--label=release={release}"]
        box.run("opimport", f"--session-dir={release}", "perf.data")
        box.run("oppush", f"--session-dir={release}", *labels, fleet.url)


def configuration():
    """The example of oprofiled.conf(5), less the account and cgroup of its machine."""
    text = section(SOURCE / "doc/man/oprofiled.conf.5", "EXAMPLE")
    return re.sub(r"(?m)^(\.\w+|(user|cgroup) = .*)$", "", text)


def history(box, program):
    """A perf.data in which nginx has run since last night, and will for an hour."""
    symbols = box.run("nm", program).stdout
    address = {n: int(a, 16) for a, n in re.findall(r"(?m)^(\w+) . (\w+)$", symbols)}
    build_id = re.search(r"Build ID: (\w+)", box.run("readelf", "-n", program).stdout)
    fields = p.IP | p.TID | p.TIME | p.PERIOD | p.CALLCHAIN | p.CGROUP
    made = p.Recording(fields=fields, flags=["use_clockid"])
    begin = int(time.time()) - 12 * HOUR
    made.features[p.CLOCK_DATA] = made.pack("IIQQ", 1, 1, begin * p.SECOND, 0)
    made.build_id(program, build_id[1])
    for number, unit in enumerate(UNITS, 1):
        made.add_timed(19, made.words(number) + p.padded(f"/system.slice/{unit}"), 7, 1)
    made.exec(7, "nginx", 1)
    made.mmap(7, program, address["__ehdr_start"], 2, size=program.stat().st_size)
    for turn, second in enumerate(range(1, 13 * HOUR, 20)):
        leaf = address[["grind", "deflate"][turn % 2]]
        chain = [p.IN_USER, leaf, address["main"] + 1]
        stack = {"chain": chain, "cgroup": 1 + turn % len(UNITS)}
        made.sample(7, leaf, second * p.SECOND, period=10 * MILLISECOND, **stack)
    return made.as_file()


def trace():
    """nginx, as task 4734, is woken and fails to read, from second 812.5 on."""
    made = Trace(tasks={4734: "nginx"})
    for turn in range(10):
        now = 812_500 * MILLISECOND + turn * MILLISECOND
        made.wake(now, 0, 0, 4734, 0)
        made.switch(now + 1000, 0, 0, 4734)
        made.enter(now + 2000, 0, 4734, "vfs_read", 0)
        made.leave(now + 3000, 0, 4734, "vfs_read", 0, now + 2000)
        made.add(now + 4000, 0, 4734, "sys_exit", 0, -2)
        made.switch(now + 5000, 0, 4734, 0)
    return made.version7()
