"""Code that JIT compilers make: perf maps and jitdump files."""

import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from expect import CLOCK, PERIOD, assert_samples, assert_shares, assert_spent, truth
from report import report
from sandbox import one_cpu, read_until, wait_until
from stacks import RECORD, count, read_stacks

SCRIPT = """
function seventy(n) { let x = 1; while (n--) x = (x * 33 + 7) | 0; return x; }
function thirty(n) { let x = 1; while (n--) x = (x * 33 + 3) | 0; return x; }
let spent = { seventy: 0n, thirty: 0n };
for (let round = 0; round < 60; round++)
    for (const [run, share] of [[seventy, 7], [thirty, 3]]) {
        const start = process.cpuUsage();
        run(share * (1e6 + round * 7919 % 1e5));
        const used = process.cpuUsage(start);
        spent[run.name] += BigInt(used.user + used.system) * 1000n;
    }
console.log(`pid ${process.pid}\\nseventy ${spent.seventy}\\nthirty ${spent.thirty}`);
"""

JAVA = """
public class Spin {
    static volatile int sink;
    static int spin(int n) { int x = 1; while (n-- > 0) x = x * 33 + (x >> 7); return x; }
    public static void main(String[] args) throws Exception {
        for (int round = 0; round < 1000; round++) sink += spin(1000000);
        System.out.println("pid " + ProcessHandle.current().pid());
        System.in.read();
    }
}
"""

CALLS = """
public class Calls {
    static int leaf(int n) { int x = 1; while (n-- > 0) x = x * 33 + (x >> 7); return x; }
    static int middle(int n) { return leaf(n) + 1; }
    public static void main(String[] args) throws Exception {
        for (int round = 0; round < 3000; round++) middle(10);
        System.out.println("ready");
        System.in.read();
        for (int round = 0; round < 100; round++) middle(1000000);
        System.out.println("done");
        System.in.read();
    }
}
"""


@pytest.fixture
def maps():
    """maps(pid) is the path of a perf map, which is removed after the test."""
    paths = []
    yield lambda pid: paths.append(Path(f"/tmp/perf-{pid}.map")) or paths[-1]
    for path in paths:
        path.unlink(missing_ok=True)


def assert_first_and_second(box, spent):
    """Samples at the moment of reuse may be unnamed, but none is misnamed."""
    found = report(box).symbols
    unnamed = sum(count for name, count in found.items() if "anon (" in name)
    assert unnamed <= 60e6 / PERIOD
    samples = found["first"] + found["second"] + unnamed
    assert_samples(samples, spent["first"] + spent["second"], displaced=found.displaced)
    for name in ["first", "second"]:
        expected = spent[name] / PERIOD
        allowed = 4 * expected**0.5
        least = expected - unnamed - found.displaced - allowed
        assert least <= found[name] <= expected + allowed


@pytest.mark.parametrize("mode", ["map", "dump", "buffered"])
def test_a_reused_address_has_each_name_in_its_time(anyone, workload, maps, mode):
    operf = [*one_cpu(), "operf", "-e", CLOCK]
    spent = truth(anyone.run(*operf, workload("jit"), 800, mode))
    maps(spent["pid"]).unlink(missing_ok=True)
    for dump in anyone.dir.glob("jit-*.dump"):
        dump.unlink()
    assert_first_and_second(anyone, spent)


def test_a_map_is_found_inside_a_container(root, workload):
    shutil.copy(workload("jit"), root.dir)
    inside = "mount -t tmpfs none /tmp && exec ./jit 800 map"
    container = ["unshare", "--mount", "--pid", "--fork", "sh", "-c", inside]
    spent = truth(root.run(*one_cpu(), "operf", "-e", CLOCK, *container))
    assert spent["pid"] == 1
    assert_first_and_second(root, spent)


def test_a_map_written_at_exit_names_samples_flushed_before(box, workload, maps):
    def has_run():
        return int(Path(f"/proc/{pid}/stat").read_text().split()[13]) >= 10  # ticks

    def has_flushed():
        return "anon (" in box.run("opreport", "-l", status=None).stdout

    operf = box.start("operf", "-e", CLOCK, workload("jit"), 1000, "late")
    pid = int(read_until(operf.stdout, "pid").split()[-1])
    wait_until(has_run, "samples")
    os.kill(pid, signal.SIGSTOP)
    wait_until(has_flushed, "a flush")
    os.kill(pid, signal.SIGCONT)
    spent = truth(operf.finish())
    maps(pid).unlink()
    found = report(box, "--debug-info")
    assert_spent(found.symbols, ["first"], spent["first"])
    assert not [name for name in found.symbols if "anon (" in name]
    assert "is JIT code" in found.stderr


def test_a_late_map_does_not_name_the_code_that_was_there_before(root, workload, maps):
    operf = root.start("operf", "-e", CLOCK, "--duration=1.5", workload("jit"), 300, "replaced")
    maps(int(read_until(operf.stdout, "pid").split()[-1]))
    read_until(operf.stdout, "ready")
    log = root.dir / "oprofile_data/samples/operf.log"
    wait_until(lambda: "samples stored" in log.read_text(), "the recording's end")
    operf.finish()
    found = report(root)
    assert "second" not in found.symbols
    assert "anon (" in found.symbols.most_common(1)[0][0]


def test_a_snapshot_does_not_name_the_code_that_comes_after_it(box, workload, maps):
    spent = truth(box.run("operf", "-e", CLOCK, workload("jit"), 200, "outdated"))
    maps(spent["pid"])
    found = report(box)
    unnamed = sum(n for name, n in found.symbols.items() if "anon (" in name)
    assert unnamed > found.symbols["first"]
    assert f"jcmd {spent['pid']} Compiler.perfmap" in found.stderr
    assert "a whole map" not in found.stderr


@pytest.mark.long
def test_a_snapshot_names_later_samples_of_code_that_stays(root, workload, maps):
    def has_flushed():
        return "anon (" in root.run("opreport", "-l", status=None).stdout

    program = root.start(workload("jit"), 2000, "around")
    maps(program.pid)
    operf = root.start_operf("-e", CLOCK, "--pid", program.pid)
    read_until(program.stdout, "ready")
    wait_until(has_flushed, "a flush")
    os.write(program.stdin.fileno(), b"\n")
    after = int(read_until(program.stdout, "ready").split("after")[1].split()[0])
    operf.send_signal(signal.SIGINT)
    operf.finish()
    found = report(root).symbols
    assert not [name for name in found if "anon (" in name]
    assert found["first"] > 0.8 * after / PERIOD


def test_another_users_map_is_not_believed(root, workload, maps):
    operf = root.start("operf", "-e", CLOCK, workload("jit"), 1000, "late")
    path = maps(int(read_until(operf.stdout, "pid").split()[-1]))
    os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o644))
    os.chown(path, 65534, -1)
    regular = Path("/proc/sys/fs/protected_regular").read_text().strip() != "0"
    operf.finish(None if regular else 0)
    found = report(root)
    assert "first" not in found.symbols
    assert "belongs to neither" in root.run("opreport", "--stats").stdout


@pytest.mark.parametrize(
    ("make", "reason"), [(os.symlink, "not a regular file"), (os.link, "second hard link")]
)
def test_a_linked_map_is_refused_with_its_reason(box, workload, maps, make, reason):
    operf = box.start("operf", "-e", CLOCK, workload("jit"), 1000, "late")
    path = maps(int(read_until(operf.stdout, "pid").split()[-1]))
    with tempfile.NamedTemporaryFile(dir="/tmp") as other:
        make(other.name, path)
        operf.finish()
    found = report(box)
    assert "first" not in found.symbols
    assert reason in found.stderr


@pytest.mark.parametrize("option", ["--perf-basic-prof", "--perf-prof"])
def test_node(box, maps, option):
    if not shutil.which("node", path=box.env["PATH"]):
        pytest.skip("needs node")
    node = ["node", option, "--no-turbo-inlining", "--eval", SCRIPT]
    spent = truth(box.run("operf", "-e", CLOCK, *node))
    maps(spent.pop("pid")).unlink(missing_ok=True)
    found = report(box).symbols
    samples = {name: sum(n for row, n in found.items() if name in row) for name in spent}
    assert_shares(samples, spent)
    assert sum(samples.values()) > 0.8 * sum(spent.values()) / PERIOD


def test_java_with_a_map_asked_for_while_recording(box, maps):
    if not shutil.which("jcmd", path=box.env["PATH"]):
        pytest.skip("needs a JDK")
    (box.dir / "Spin.java").write_text(JAVA)
    box.run("javac", "Spin.java")
    java = ["java", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Spin::spin"]
    operf = box.start("operf", "-e", CLOCK, *java, "Spin")
    pid = int(read_until(operf.stdout, "pid").split()[-1])
    path = maps(pid)
    box.run("jcmd", pid, "Compiler.perfmap")
    operf.finish()
    path.unlink()
    found = report(box)
    spin = sum(n for row, n in found.symbols.items() if "Spin.spin(int)" in row)
    assert spin > 0.8 * found.user


@pytest.mark.parametrize("keeps", ["-", pytest.param("+", marks=pytest.mark.long)])
def test_a_java_method_has_its_own_caller_or_none(root, maps, keeps):
    if not shutil.which("javac", path=root.env["PATH"]):
        pytest.skip("needs a JDK")
    (root.dir / "Calls.java").write_text(CALLS)
    root.run("javac", "-J-XX:TieredStopAtLevel=1", "Calls.java")
    options = f"{keeps}PreserveFramePointer -Inline -BackgroundCompilation TieredStopAtLevel=1"
    java = root.start("java", *(f"-XX:{word}" for word in options.split()), "Calls")
    maps(java.pid)
    read_until(java.stdout, "ready")
    operf = root.start(*RECORD, "--pid", java.pid)
    advice = read_until(operf.stderr, "Profiler started")
    assert f"jcmd {java.pid} Compiler.perfmap" in advice
    assert ("+PreserveFramePointer" in advice) == (keeps == "-")
    os.write(java.stdin.fileno(), b"\n")
    read_until(java.stdout, "done")
    root.run("jcmd", java.pid, "Compiler.perfmap")
    operf.send_signal(signal.SIGINT)
    operf.finish()
    leaf, middle = "int Calls.leaf(int)", "int Calls.middle(int)"
    stacks = [stack for stack in read_stacks(root) if stack.user[-1:] == (leaf,)]
    whole = [stack for stack in stacks if not stack.is_cut]
    assert count(stacks) > 0
    if keeps == "-":
        assert {stack.user for stack in stacks} == {(leaf,)}
        assert not whole
    else:
        assert count(s for s in whole if s.user[-2] == middle) > 0.9 * count(stacks)
