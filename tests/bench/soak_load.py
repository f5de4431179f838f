"""The soak's load. It runs in the recorded cgroup and a private mount namespace.

Arguments: FOLDER CGROUP SECONDS PROCESSES BINARIES. FOLDER holds the programs
churn and jit. It prints what it did as JSON.
"""

import collections
import functools
import hashlib
import heapq
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

TEMPLATE_ID = bytes([0x5A] * 20)
WORK_MS = "40"  # four periods, so that every binary is sampled
UNMOUNT_PATIENCE = 10.0
THREADS, MAPPINGS = "2000", "10000"

Step = Callable[[int], None]


class Load:
    def __init__(self, folder: Path, cgroup: Path) -> None:
        self.folder, self.cgroup = folder, cgroup
        self.churn = folder / "churn"
        self.template = self.churn.read_bytes()
        self.done: collections.Counter[str] = collections.Counter()
        self.mounts: dict[Path, float] = {}  # and when each was last used

    def short_process(self, _: int) -> None:
        words = [str(self.churn), "1", "exit"]
        assert not os.waitpid(os.posix_spawn(words[0], words, os.environ), 0)[1]
        self.done["short processes"] += 1

    def build(self, number: int, path: Path) -> None:
        """Make a binary with a build-id and a function name of its own."""
        identity = hashlib.sha1(f"{self.folder} {number}".encode()).digest()
        data = self.template.replace(TEMPLATE_ID, identity)
        path.write_bytes(data.replace(b"churn_000000", b"churn_%06d" % number))
        path.chmod(0o755)

    def binary(self, number: int) -> None:
        fate = ["kept", "deleted", "replaced", "unmounted"][number % 4]
        place = self.folder / f"place{number}"
        place.mkdir()
        if fate == "unmounted":
            subprocess.run(["mount", "-t", "tmpfs", "none", place], check=True)
        path = place / f"binary_{number + 1:06d}"
        self.build(number + 1, path)
        with subprocess.Popen([path, WORK_MS, "work"], stdout=subprocess.PIPE) as child:
            assert child.stdout and child.stdout.readline()
            if fate == "deleted":
                path.unlink()
            if fate == "replaced":
                self.build(0, place / "next")
                (place / "next").rename(path)
        if fate == "unmounted":
            self.mounts[place] = time.monotonic()
        self.done["binaries"] += 1
        self.done[f"binaries {fate}"] += 1

    def unmount(self, _: int) -> None:
        """The service may hold a file for a moment after its last process."""
        now = time.monotonic()
        for place, used in list(self.mounts.items()):
            if now < used + 2:
                continue
            if subprocess.run(["umount", place], stderr=subprocess.DEVNULL).returncode:
                if now < used + UNMOUNT_PATIENCE:
                    continue
                self.done["mounts kept busy"] += 1
            del self.mounts[place]

    def jit(self, number: int) -> None:
        words = [str(self.folder / "jit"), WORK_MS, ["dump", "buffered"][number % 2]]
        subprocess.run(words, cwd=self.folder, stdout=subprocess.DEVNULL, check=True)
        self.done["JIT processes"] += 1

    def passing_cgroup(self, number: int) -> None:
        group = self.cgroup / f"job-{number}.scope"
        group.mkdir()
        script = f'echo $$ >"$0/cgroup.procs" && exec "$1" {WORK_MS} work >/dev/null'
        subprocess.run(["sh", "-c", script, group, self.churn], check=True)
        group.rmdir()
        self.done["cgroups"] += 1

    def huge_process(self, number: int) -> None:
        words = [MAPPINGS, "maps"] if number % 2 else [THREADS, "threads"]
        subprocess.run([str(self.churn), *words], check=True)
        self.done["huge processes"] += 1


def evenly(step: Step, count: int) -> Iterator[tuple[float, Callable[[], None]]]:
    return ((i / count, functools.partial(step, i)) for i in range(count))


def main() -> None:
    folder, cgroup = map(Path, sys.argv[1:3])
    seconds, processes, binaries = map(int, sys.argv[3:])
    load = Load(folder, cgroup)
    plans = [
        evenly(load.short_process, processes),
        evenly(load.binary, binaries),
        evenly(load.jit, binaries // 4),
        evenly(load.passing_cgroup, binaries // 4),
        evenly(load.huge_process, max(binaries // 25, 2)),
        evenly(load.unmount, seconds),
    ]
    start = time.monotonic()
    for share, step in heapq.merge(*plans, key=lambda planned: planned[0]):
        time.sleep(max(start + share * seconds - time.monotonic(), 0))
        step()
    while load.mounts:
        time.sleep(0.5)
        load.unmount(0)
    print(json.dumps(load.done))


if __name__ == "__main__":
    main()
