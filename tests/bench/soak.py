"""Leave the service on, with stacks at 97 Hz, beside a stream of processes.

Broker and collector are measured together, five times a second. The first
quarter of the run is warm-up. A quantity is flat if its median in the last
quarter exceeds that in the second by no more than 2 MB of memory (one huge
page), 4 descriptors or 1 mount. The peak is the sum of the two processes'
high-water marks as the kernel keeps them, with all their rings, and must be under
50 MB. The exit status is 1 after any miss.
"""

import argparse
import contextlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from soak_load import TEMPLATE_ID

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("OPSCOPE_BUILD_DIR", SOURCE / "build")).resolve()
MB = 1e6
PEAK_LIMIT = 50 * MB
ALLOWED_GROWTH = {"resident": 2 * 2**20, "descriptors": 4, "mounts": 1}


class Holdings(NamedTuple):
    resident: int
    descriptors: int
    mounts: int
    peak: int


def kilobytes(pid: int, field: str) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0])


def unlisted_ring_kilobytes(pid: int) -> int:
    """Rings are resident all along, but are not always counted as the process's."""
    maps = Path(f"/proc/{pid}/smaps").read_text()
    rings = re.findall(r"\[perf_event\]\nSize: +(\d+).*?Rss: +(\d+)", maps, re.DOTALL)
    return sum(int(size) - int(listed) for size, listed in rings)


def mount_of_each_descriptor(pid: int) -> Iterator[str]:
    for info in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(OSError):  # closed meanwhile
            yield info.read_text().partition("mnt_id:")[2].split()[0]


def measure(pids: list[int]) -> Holdings:
    mounts = [mount for pid in pids for mount in mount_of_each_descriptor(pid)]
    rings = sum(map(unlisted_ring_kilobytes, pids))
    resident, peak = (
        1024 * (rings + sum(kilobytes(pid, field) for pid in pids))
        for field in ["VmRSS", "VmHWM"]
    )
    return Holdings(resident, len(mounts), len(set(mounts)), peak)


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextlib.contextmanager
def own_cgroup() -> Iterator[Path]:
    find = ["findmnt", "-nft", "cgroup2", "-o", "TARGET"]
    mount = subprocess.check_output(find, text=True).strip()
    ours = Path("/proc/self/cgroup").read_text().rpartition("0::")[2].strip()
    path = Path(tempfile.mkdtemp(prefix="opscope-soak-", dir=mount + ours))
    path.chmod(0o755)
    try:
        yield path
    finally:
        (path / "cgroup.kill").write_text("1")
        while "populated 1" in (path / "cgroup.events").read_text():
            time.sleep(0.05)
        for directory, _, _ in os.walk(path, topdown=False):
            os.rmdir(directory)


@contextlib.contextmanager
def service(folder: Path, cgroup: Path, seconds: int) -> Iterator[list[int]]:
    """The pids of broker and collector. Ages are short, so that data rolls up."""
    (folder / "conf").write_text(
        f"session-dir = {folder}/history\ncgroup = {cgroup}\nfrequency = 97\n"
        f"keep-seconds = {seconds // 10}s\nkeep-minutes = {seconds // 3}s\n"
    )
    words = [BUILD / "daemon/oprofiled", f"--config={folder}/conf"]
    with subprocess.Popen(list(map(str, words))) as broker:
        try:
            while not (folder / "history/samples/current").exists():
                assert broker.poll() is None, "the service did not start"
                time.sleep(0.05)
            children = Path(f"/proc/{broker.pid}/task/{broker.pid}/children")
            yield [broker.pid, int(children.read_text())]
        finally:
            broker.terminate()


def start_load(
    folder: Path, cgroup: Path, amounts: list[int]
) -> subprocess.Popen[bytes]:
    for name, identity in [("churn", f"0x{TEMPLATE_ID.hex()}"), ("jit", "uuid")]:
        flags = ["-O1", "-D_GNU_SOURCE", "-pthread", f"-Wl,--build-id={identity}"]
        source = SOURCE / f"tests/workloads/{name}.c"
        subprocess.run(["gcc", *flags, source, "-o", folder / name], check=True)
    enter = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', cgroup]
    load = [sys.executable, "-B", Path(__file__).with_name("soak_load.py")]
    words = [*enter, "unshare", "--mount", *load, folder, cgroup, *amounts]
    return subprocess.Popen(list(map(str, words)), stdout=subprocess.PIPE)


def report(folder: Path, *words: str) -> Any:
    command = [str(BUILD / "pp/opreport"), f"--session-dir={folder}/history"]
    output = subprocess.check_output(
        [*command, "--format=json", *words], stderr=subprocess.DEVNULL
    )
    return json.loads(output)


def verdict(is_met: bool, text: str) -> bool:
    print(f"{'ok  ' if is_met else 'MISS'}  {text}")
    return is_met


def judge_holdings(series: list[Holdings]) -> Iterator[bool]:
    size = len(series) // 4
    for name, allowed in ALLOWED_GROWTH.items():
        values = [getattr(holdings, name) for holdings in series]
        medians = [statistics.median(values[i * size :][:size]) for i in range(4)]
        unit, digits = (MB, 1) if name == "resident" else (1, 0)
        shown = " ".join(f"{median / unit:.{digits}f}" for median in medians)
        yield verdict(
            medians[3] - medians[1] <= allowed,
            f"{name}{' (MB)' * digits}: medians by quarter {shown}, "
            f"most {max(values) / unit:.{digits}f}",
        )
    peak = max(holdings.peak for holdings in series)
    yield verdict(peak < PEAK_LIMIT, f"peak: {peak / MB:.1f} MB resident")


def judge_profile(folder: Path, binaries: int) -> Iterator[bool]:
    """A service that did nothing would be flat too."""
    pairs = {
        (row["image"][-6:], row["symbol"][-6:])
        for row in report(folder, "--symbols")["rows"]
        if re.search(r"/binary_\d+$", row["image"]) and "churn_" in row["symbol"]
    }
    wrong = sum(image != function for image, function in pairs)
    yield verdict(
        len(pairs) >= 0.99 * binaries and not wrong,
        f"names: {len(pairs)} of {binaries} binaries named, {wrong} wrongly",
    )
    (event,) = report(folder, "--stats")["events"]
    missing = event["received"] - event["stored"] + event["lost_samples"]
    yield verdict(
        missing <= event["stored"] / 1000,
        f"samples: {event['stored']} stored, {missing} lost or left out",
    )
    whole = report(folder)
    times, gaps = whole["time"], whole["gaps"]
    yield verdict(
        times["resolution"] == 3600 * 10**9,
        f"roll-ups: the oldest counts are by {times['resolution'] // 10**9} s",
    )
    yield verdict(not gaps, f"gaps: {len(gaps)}")
    files = list((folder / "history/samples/current").iterdir())
    size = sum(path.stat().st_size for path in files)
    print(f"      history: {len(files)} files, {size / MB:.2f} MB")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="soak",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--minutes", type=float, default=30, help="default: 30")
    parser.add_argument("--processes", type=int, default=100_000, help="short ones")
    parser.add_argument("--binaries", type=int, default=1000, help="distinct ones")
    return parser.parse_args()


def main() -> int:
    given = parse_arguments()
    seconds, series = round(given.minutes * 60), []
    with tempfile.TemporaryDirectory(prefix="opscope-soak-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        with own_cgroup() as cgroup, service(folder, cgroup, seconds) as pids:
            amounts = [seconds, given.processes, given.binaries]
            load, start = start_load(folder, cgroup, amounts), time.monotonic()
            while load.poll() is None:
                series.append(measure(pids))  # fails if either has died
                time.sleep(0.2)
            elapsed, used = time.monotonic() - start, sum(map(cpu_seconds, pids))
        done = json.loads(load.communicate()[0])
        busy = done.pop("mounts kept busy", 0)
        print(f"{elapsed:.0f} s:", ", ".join(f"{n} {k}" for k, n in done.items()))
        verdicts = [
            *judge_holdings(series),
            verdict(not busy, f"file systems that could not be unmounted: {busy}"),
            *judge_profile(folder, given.binaries),
        ]
    print(f"      the service's CPU: {used:.1f} s, {used / elapsed:.2%} of one core")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
