"""optrace report: the scheduler's and the functions' summaries, and the call graph."""

import math
from random import Random

import pytest
from trace_dat import Trace
from trace_reports import assert_as_trace_cmd, objects, record, save, text


def tasks(box, *options):
    return {row["pid"]: row for row in objects(box, "--summary=sched", *options)}


def functions(box, *options):
    rows = objects(box, "--summary=functions", *options)
    return {r["function"]: (r["calls"], r["self"], r["total"], r["longest"]) for r in rows}


def test_latencies_run_times_and_migrations_are_exact(box):
    trace, random, time = Trace(cpus=3), Random(1), 10**9
    history = {pid: [] for pid in [11, 12, 13]}
    for _ in range(1500):
        pid, cpu = random.choice(list(history)), random.randrange(2)
        wait, run = int(random.lognormvariate(9, 2)) + 1, random.randrange(1, 10**6)
        trace.wake(time, 2, 0, pid, cpu, "sched_waking")
        trace.wake(time + 50, 2, 0, pid, cpu)
        trace.switch(time + 50 + wait, cpu, 0, pid)
        trace.switch(time + 50 + wait + run, cpu, pid, 0)
        history[pid].append((wait, time + 50, run, cpu))
        time += wait + run + 100
    save(box, trace.version6())
    rows = tasks(box)
    for pid, turns in history.items():
        waits, _, runs, cpus = zip(*turns)
        assert rows[pid] == {
            "comm": f"task{pid}",
            "pid": pid,
            "run_time": sum(runs),
            "runs": len(turns),
            "migrations": sum(a != b for a, b in zip(cpus, cpus[1:])),
            "wakeups": len(turns),
            "median": sorted(waits)[math.ceil(len(waits) / 2) - 1],
            "p99": sorted(waits)[math.ceil(len(waits) * 99 / 100) - 1],
            "worst": max(turns)[0],
            "worst_at": max(turns)[1],
        }
    assert list(rows) == sorted(history, key=lambda pid: max(history[pid]), reverse=True)
    assert tasks(box, "--pid=12") == {12: rows[12]}


def test_the_table_and_a_range_of_time(box):
    trace, ms = Trace(), 10**6
    trace.wake(1000 * ms, 0, 0, 5, 1)
    trace.switch(1020 * ms, 1, 0, 5)
    trace.switch(1100 * ms, 1, 5, 0)
    save(box, trace.version6())
    row = text(box, "-w")[1]
    assert row.split() == "task5 5 80.000 1 0 1 20.000 20.000 20.000 1.000000".split()
    row = tasks(box, "--time=1.05..1.06")[5]
    assert (row["run_time"], row["wakeups"]) == (10 * ms, 0)


def test_only_a_real_wait_is_a_latency(box):
    trace = Trace()
    trace.switch(100, 0, 0, 5)
    trace.wake(200, 1, 0, 5, 0)  # it had not gone to sleep yet
    trace.switch(300, 0, 5, 0, state=0)
    trace.switch(900, 0, 0, 5)
    trace.wake(990, 1, 0, 5, 0, "sched_waking")  # while it goes to sleep
    trace.switch(1000, 0, 5, 0)
    trace.switch(1030, 0, 0, 5)
    save(box, trace.version6())
    assert [tasks(box)[5][key] for key in ["wakeups", "worst"]] == [1, 40]


def test_no_run_or_latency_reaches_across_a_loss(box):
    trace = Trace()
    trace.switch(100, 0, 0, 5)
    trace.add(150, 0, 5, "softirq_entry", 1)
    trace.wake(160, 1, 0, 6, 0)
    trace.lose(0, 99)
    trace.add(9000, 0, 5, "softirq_entry", 1)
    trace.switch(9010, 0, 5, 6)
    save(box, trace.version6())
    rows = tasks(box)
    assert (rows[5]["run_time"], rows[6]["wakeups"]) == (50 + 10, 0)


def test_tasks_that_the_recording_did_not_follow_are_left_out(box):
    trace = Trace()
    trace.switch(100, 0, 0, 5)
    trace.wake(150, 0, 5, 66, 1)  # 66 runs and sleeps unseen
    trace.switch(200, 0, 5, 77)
    trace.switch(5000, 0, 88, 5)
    trace.switch(5100, 0, 5, 66)
    trace.switch(5200, 0, 66, 5)
    save(box, trace.version6())
    assert {pid: row["run_time"] for pid, row in tasks(box).items()} == {5: 200}
    assert "did not follow" in box.run("optrace", "report", "--summary=sched").stderr


def said_by_optrace(trace, words):
    trace.options.append((9, f"optrace 1.0 {words}\0".encode()))
    return trace.version6()


@pytest.mark.parametrize("words", ["tasks=5", "tasks=5 children"])
def test_the_files_own_task_filter_needs_no_gap_to_show(box, words):
    trace = Trace()
    trace.switch(100, 0, 0, 5)
    trace.wake(150, 0, 5, 66, 1)  # 66 runs unseen, and is later pulled to CPU 0
    trace.switch(9000, 0, 5, 66)
    trace.switch(9100, 0, 66, 5)
    save(box, said_by_optrace(trace, words))
    assert list(tasks(box)) == [5]


def test_a_descendant_is_known_by_its_birth(box):
    trace = Trace()
    trace.switch(100, 0, 0, 5)
    trace.wake(150, 0, 5, 6, 0, "sched_wakeup_new")
    trace.switch(200, 0, 5, 6)
    trace.switch(300, 0, 6, 5)
    save(box, said_by_optrace(trace, "tasks=5 children"))
    assert list(tasks(box)) == [6, 5]


def test_a_gap_drops_nobody_if_all_tasks_were_followed(box):
    trace = Trace()
    trace.switch(100, 0, 4, 5)
    trace.switch(200, 0, 5, 77)  # the switch between two of optrace's readers is hidden
    trace.switch(300, 0, 78, 6)
    trace.switch(400, 0, 6, 8)
    trace.switch(450, 0, 8, 9)
    save(box, said_by_optrace(trace, "tasks=all"))
    assert tasks(box)[8]["run_time"] == 50


def test_no_latency_reaches_across_a_cpu_that_was_not_traced(box):
    trace = Trace()
    trace.wake(100, 0, 0, 5, 1)  # it runs there unseen
    trace.switch(9000, 0, 0, 5)
    trace.switch(9100, 0, 5, 0)
    trace.wake(9200, 0, 0, 5, 0)
    trace.switch(9230, 0, 0, 5)
    save(box, said_by_optrace(trace, "cpus=0 tasks=all"))
    assert [tasks(box)[5][key] for key in ["wakeups", "worst"]] == [1, 30]


def test_a_planted_delay_is_the_worst_and_at_its_time(root, workload):
    if root.run("chrt", "-f", "1", "true", status=None).returncode:
        pytest.skip("needs real-time scheduling")
    output = record(root, "-e", "sched", workload("late_wakeup"), under=["chrt", "-f", "1"])
    pid, rounds, before, after, released, ran = map(int, output.split())
    # Others that want this CPU are held up too, but they are not ours to judge.
    worst = objects(root, "--summary=sched", "--comm=sleeper,late_wakeup")[0]
    assert (worst["comm"], worst["pid"]) == ("sleeper", pid)
    assert before <= worst["worst_at"] <= after
    assert 20e6 <= released - after <= worst["worst"] <= ran - before
    assert rounds - 1 <= worst["wakeups"] <= rounds + 2
    assert worst["median"] < worst["worst"]
    assert_as_trace_cmd(root)


@pytest.fixture
def calls(box):
    """vfs_read calls itself and moves to another CPU, while another task runs."""
    trace = Trace(tasks={5: "reader", 6: "other"})
    trace.enter(1000, 0, 5, "vfs_read", 0)
    trace.enter(2000, 0, 5, "vfs_read", 1)
    trace.enter(3000, 0, 5, "schedule", 2)
    trace.enter(4000, 0, 6, "copy_page", 0)
    trace.leave(4500, 0, 6, "copy_page", 0, 4000)
    trace.leave(7000, 1, 5, "schedule", 2, 3000)
    trace.leave(8000, 1, 5, "vfs_read", 1, 2000)
    trace.enter(9000, 1, 5, "copy_page", 1)
    trace.leave(9250, 1, 5, "copy_page", 1, 9000)
    trace.leave(11000, 1, 5, "vfs_read", 0, 1000)
    save(box, trace.version6())
    return box


def test_summary_per_function(calls):
    assert functions(calls) == {
        "vfs_read": (2, 10000 - 4000 - 250, 10000, 10000),
        "schedule": (1, 4000, 4000, 4000),
        "copy_page": (2, 750, 750, 500),
    }
    assert functions(calls, "--comm=other") == {"copy_page": (1, 500, 500, 500)}
    row = text(calls, "--summary=functions")[1]
    assert row.split() == "2 5.750 10.000 10.000 0.000001 vfs_read".split()


def test_the_graph_is_indented_and_timed(calls):
    lines = [line.split(" | ") for line in text(calls, "--format=graph", "--pid=5")[1:]]
    assert [(left.split()[3:], right) for left, right in lines] == [
        ([], "vfs_read() {"),
        ([], "  vfs_read() {"),
        (["4.000"], "    schedule();"),
        (["6.000"], "  } /* vfs_read */"),
        (["0.250"], "  copy_page();"),
        (["10.000"], "} /* vfs_read */"),
    ]


def test_calls_that_the_trace_has_one_end_of(box):
    trace = Trace()
    trace.enter(1000, 0, 5, "copy_page", 1)
    trace.leave(1100, 0, 5, "copy_page", 1, 1000)
    trace.leave(1500, 0, 5, "vfs_read", 0, 500)
    trace.enter(2000, 0, 5, "ext4_read", 0)
    trace.enter(2100, 0, 5, "mutex_lock", 1)
    trace.leave(2400, 0, 5, "mutex_lock", 1, 2100)
    save(box, trace.version6())
    found = functions(box)
    assert found["vfs_read"] == (1, 900, 1000, 1000)
    assert found["ext4_read"] == (1, 100, 400, 400)
    graph = "\n".join(text(box, "--format=graph"))
    assert "vfs_read, entry not seen" in graph and "ext4_read, exit not seen" in graph


def test_an_interrupt_at_the_depth_of_the_call_that_it_interrupts(box):
    trace = Trace()
    trace.enter(100, 0, 5, "vfs_read", 0)
    trace.enter(200, 0, 5, "schedule", 0)
    trace.leave(300, 0, 5, "schedule", 0, 200)
    trace.leave(500, 0, 5, "vfs_read", 0, 100)
    save(box, trace.version6())
    assert functions(box)["vfs_read"] == (1, 300, 400, 400)


def test_each_cpus_idle_task_has_its_own_stack(box):
    trace = Trace()
    trace.enter(100, 0, 0, "schedule", 0)
    trace.enter(200, 1, 0, "vfs_read", 0)
    trace.leave(400, 0, 0, "schedule", 0, 100)
    trace.leave(900, 1, 0, "vfs_read", 0, 200)
    save(box, trace.version6())
    assert functions(box) == {"schedule": (1, *[300] * 3), "vfs_read": (1, *[700] * 3)}
