"""SQL that makes up ten hours of a fleet, in the tables of doc/fleet-schema.md.

Each host runs one service, sends 100 batches an hour, as oppush --follow does, and
has one sample in each row.
A service has its own program, and shares the C library, a stripped library and the
kernel. Its stacks form a tree, 12 to 27 deep, in which a few take most samples.
"""

from collections.abc import Iterator

HOSTS, SERVICES, HOURS = 1000, 20, 10
BATCHES, SECONDS, FLUSHES, ROWS = 100, 36, 6, 102  # of a host's hour, and of a batch
ROWS_AN_HOUR = HOSTS * BATCHES * ROWS
OWN_FUNCTIONS, SHARED_FUNCTIONS, STACKS = 2500, 4000, 10_000  # of a service
START = 1_798_761_600  # 2027-01-01 00:00 UTC
PERIOD = 10_000_000
DAY, SUNDAY = "toDate('2027-01-01')", "toDate('2027-01-03')"
EVENT, UNNAMED = 1, 1
LIBC, KERNEL, STRIPPED = 101, 102, 103
SHARED = SERVICES * OWN_FUNCTIONS  # the number of the first shared function


def function_id(number: str) -> str:
    return f"bitShiftLeft(intHash64(1 + {number}), 1)"


def images() -> Iterator[str]:
    rows = [(1 + n, 0, f"/srv/bin/service{n}", 3) for n in range(SERVICES)]
    rows += [(LIBC, 0, "/srv/lib/libc.so.6", 3), (KERNEL, 3, "vmlinux", 3)]
    rows += [(STRIPPED, 0, "/srv/lib/libcodec.so.1", 0)]
    values = (
        f"('2027-01-03', {id}, {kind}, '{path}', '{id:040x}', {names})"
        for id, kind, path, names in rows
    )
    columns = "day, id, kind, path, build_id, names"
    yield f"INSERT INTO {{db}}.images ({columns}) VALUES {', '.join(values)}"


def names() -> Iterator[str]:
    yield from images()
    yield f"""INSERT INTO {{db}}.events (day, id, name, period, flags)
        SELECT {SUNDAY}, {EVENT}, 'cpu-clock', {PERIOD}, 7"""
    yield f"""INSERT INTO {{db}}.texts SELECT {SUNDAY}, number + 1,
        concat('service', toString(number)) FROM numbers({SERVICES})"""
    yield f"""INSERT INTO {{db}}.functions SELECT {SUNDAY}, {function_id('number')},
        multiIf(number < {SHARED}, 1 + intDiv(number, {OWN_FUNCTIONS}),
            number % 4 = 0, {LIBC}, {KERNEL}),
        concat('handle_request_', toString(number)), 4096 + 256 * number, 256, 0
        FROM numbers({SHARED + SHARED_FUNCTIONS})"""
    yield f"""INSERT INTO {{db}}.functions (day, id, image)
        SELECT {SUNDAY}, {UNNAMED}, {STRIPPED}"""
    branch = f"toUInt64(number % {STACKS} / exp2(greatest(0., 14 - level * 0.7)))"
    caller = f"""(intDiv(number, {STACKS}) * {OWN_FUNCTIONS}
        + cityHash64(level, {branch}) % {OWN_FUNCTIONS})"""
    yield f"""INSERT INTO {{db}}.stacks SELECT {SUNDAY}, intHash64(number + 1),
        arrayMap(level -> {function_id(caller)}, range(11 + number % 16)) AS callers,
        arrayMap(caller -> caller % 251, callers) FROM numbers({SERVICES * STACKS})"""


def hour(number: int) -> Iterator[str]:
    """Batch b is number b / HOSTS of the host b % HOSTS."""
    leaf = f"""if(luck % 100 < 60, service * {OWN_FUNCTIONS} + luck % 999983 % {OWN_FUNCTIONS},
        {SHARED} + luck % 999983 % {SHARED_FUNCTIONS})"""
    yield f"""INSERT INTO {{db}}.counts SELECT {DAY}, intHash64(host + 1),
        intHash64(b + 1), intHash64(host + 1),
        toDateTime({START} + intDiv(b, {HOSTS}) * {SECONDS} + n % {SECONDS}), 0, 1000000000, {EVENT},
        service + 1, service + 1, 0, 1000 + host, 1000 + host + n % 8, n % 16,
        intHash64(s + 1), if(luck % 100 = 99, {UNNAMED}, {function_id(leaf)}),
        intHash32(n) % 4 * 16 + if(luck % 100 = 99, luck % 997 * 64, 0) AS place,
        if(luck % 100 = 99, place, 0), 1, {PERIOD}
        FROM (SELECT number + {number * ROWS_AN_HOUR} AS n, intDiv(n, {ROWS}) AS b,
            b % {HOSTS} AS host, host % {SERVICES} AS service,
            service * {STACKS} + toUInt64({STACKS} * pow(intHash32(n + 1) / 4294967296, 4)) AS s,
            cityHash64(s) AS luck FROM numbers({ROWS_AN_HOUR}))"""

    def counters(samples: int) -> str:
        """Received, stored and whole stacks."""
        return f"arrayMap(i -> toUInt64(if(i < 2 OR i = 15, {samples}, 0)), range(24))"

    length, flush = SECONDS * 10**9, SECONDS * 10**9 // FLUSHES
    yield f"""INSERT INTO {{db}}.batches (day, session, batch, first_flush, last_flush,
        began, ended, resolution, label_keys, label_values, run, samples, run_id, host,
        boot_id, kernel_release, machine, cpu_model, target, separation, finished,
        begin_ns, end_ns, stretch_begin_ns, stretch_end_ns, account_event,
        account_begin_ns, account_end_ns, account_counters, total_event, total_counters)
        SELECT {DAY}, intHash64(h + 1), intHash64(b + 1), turn * {FLUSHES} + 1,
        (turn + 1) * {FLUSHES}, toDateTime(t), toDateTime(t + {SECONDS}), 1000000000,
        ['release', 'service'],
        [toString(1 + intDiv(h, 500)), concat('service', toString(h % {SERVICES}))],
        intHash64(h + 1), {ROWS}, toString(MD5(toString(h))), concat('host', toString(h)),
        lower(hex(MD5(toString(h)))), '6.1.0', 'x86_64', 'Made-up CPU', 'everything', 3,
        turn = {HOURS * BATCHES - 1}, ns, ns + {length}, [ns], [ns + {length}],
        arrayMap(i -> {EVENT}, flushes), flushes, arrayMap(i -> i + {flush}, flushes),
        arrayMap(i -> of_flush, flushes), [{EVENT}], [of_batch]
        FROM (SELECT number + {number * HOSTS * BATCHES} AS b, b % {HOSTS} AS h,
            intDiv(b, {HOSTS}) AS turn, {START} + turn * {SECONDS} AS t,
            toInt64(t) * 1000000000 AS ns,
            arrayMap(i -> ns + toInt64(i) * {flush}, range({FLUSHES})) AS flushes,
            {counters(ROWS // FLUSHES)} AS of_flush, {counters(ROWS)} AS of_batch
            FROM numbers({HOSTS * BATCHES}))"""


def statements() -> Iterator[str]:
    yield from names()
    for number in range(HOURS):
        yield from hour(number)
