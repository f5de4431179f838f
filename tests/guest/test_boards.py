"""ARM boards: real PMU interrupts, Thumb, and reporting on another machine."""

import re
import shutil

import pytest
from expect import SHARES
from report import report, stats

import cross
from debian import TRIPLETS, output

PERIOD = 100_003


def pmu_interrupts(board):
    line = board.sh("grep arm-pmu /proc/interrupts").stdout
    return sum(map(int, line.split()[1 : 1 + board.cpus]))


def assert_within_a_point(symbols):
    total = sum(symbols[name] for name in SHARES)
    shares = {name: 100 * symbols[name] / total for name in SHARES}
    print(f"{total} samples: {shares}")
    assert total > 3000
    assert shares == pytest.approx(SHARES, abs=1)


def test_pmu_interrupts_give_the_true_shares(board):
    board.workload("shares")
    before = pmu_interrupts(board)
    board.sh(f"operf -e cycles:{PERIOD} shares 500")
    taken = pmu_interrupts(board) - before
    found = report(board)
    assert_within_a_point(found.symbols)
    # A timer in its place would leave the PMU's interrupt count as it was.
    assert taken >= found.total
    assert found.total == pytest.approx(500_000_000 / PERIOD, rel=0.05)
    assert stats(board)["dropped"] == 0


@pytest.mark.parametrize("kernel", ["armhf", "arm64"])
@pytest.mark.parametrize("instructions", ["-mthumb", "-marm"])
def test_32_bit_programs_are_named_on_either_kernel(boot, kernel, instructions):
    board = boot(kernel, icount=True)
    program = board.workload("shares", instructions, arch="armhf")
    symbols = output("readelf", "--wide", "--symbols", program)
    start = int(re.search(r"(\w+) +\d+ FUNC .* seventy\n", symbols)[1], 16)
    assert start % 2 == (instructions == "-mthumb")
    board.sh(f"operf -e cycles:{PERIOD // 2} shares 200")
    found = report(board)
    assert_within_a_point(found.symbols)
    (row,) = (row for row in found.json["rows"] if row["symbol"] == "seventy")
    assert int(row["vma"], 16) == start & ~1


def test_a_boards_database_is_annotated_on_another_machine(board, host):
    program = board.workload("shares")
    board.sh(f"operf -e cycles:{PERIOD} shares 100")
    there = report(board)
    board.get("/work", host.dir)
    shutil.copy(program, host.mkdir("sysroot/usr/bin"))
    assert report(host).symbols == there.symbols

    words = ["opannotate", "--root=sysroot", "--include-symbols=seventy"]
    listing = host.run(*words, "--assembly").stdout
    ours = re.findall(r"^ *(\d*)[ \d.e-]*: +([0-9a-f]+):\s+(\S+)", listing, re.MULTILINE)
    objdump = f"{TRIPLETS[board.arch]}-objdump"
    theirs = output(objdump, "--no-show-raw-insn", "--disassemble=seventy", program)
    theirs = re.findall(r"^ +([0-9a-f]+):\s+(\S+)", theirs, re.MULTILINE)
    assert [(address, name) for _, address, name in ours] == theirs
    assert sum(int(samples or 0) for samples, _, _ in ours) == there.symbols["seventy"]
    source = host.run(*words, "--source").stdout
    assert re.search(r"^ *\d+ .*left--\) \{|^ *\d+ .*value \* 1664525", source, re.M)


@pytest.mark.parametrize("arch", ["arm64", "armhf"])
def test_throttling_shows_in_the_report(boot, arch):
    """The limit on the rate can be written only while the kernel may adapt it."""
    board = boot(arch, icount=True)
    board.workload("shares")
    board.sh(f"operf -e cycles:{PERIOD} shares 50")
    assert "throttled" not in report(board).stderr
    with board.sysctl("kernel.perf_cpu_time_max_percent=99"):
        with board.sysctl("kernel.perf_event_max_sample_rate=2000"):
            board.sh(f"operf -e cycles:{PERIOD} shares 50")
    found = report(board)
    assert found.total < 50_000_000 / PERIOD / 2
    assert f"throttled sampling {stats(board)['throttles']} times" in found.stderr


def stripped_sizes(arch, folder):
    for program in (cross.product(arch, True) / "usr/bin").iterdir():
        output(f"{TRIPLETS[arch]}-strip", program, "-o", folder / program.name)
    return {path.name: path.stat().st_size for path in sorted(folder.iterdir())}


@pytest.mark.parametrize("arch", ["armhf"])
def test_the_minimal_daemon_stays_under_8_mb(boot, arch, tmp_path):
    board = boot(arch, minimal=True)
    board.workload("kernel_heavy")
    board.workload("shares")
    peaks = board.sh(
        """opcontrol --session-dir=/work/data --start >&2
        kernel_heavy 2000 >&2 & shares 2000 >&2; wait
        for i in 1 2 3 4 5; do ls -l /bin; opreport --version; done >/dev/null
        opcontrol --dump
        for pid in $(pidof oprofiled); do grep VmHWM /proc/$pid/status; done
        opcontrol --shutdown >&2"""
    ).stdout
    broker, collector = sorted(map(int, re.findall(r"(\d+) kB", peaks)))
    print(f"peak resident: broker {broker} KiB, collector {collector} KiB")
    print(f"stripped programs, bytes: {stripped_sizes(arch, tmp_path)}")
    assert (broker + collector) * 1024 < 8_000_000
    found = report(board, "--session-dir=data")
    assert found.symbols["seventy"] > 100 and found.images["kallsyms"] > 100
