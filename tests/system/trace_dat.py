"""Writes made-up trace.dat files, of any word size and byte order."""

import struct
import zlib
from collections import defaultdict

PAGE = 4096
TEXT = 0x81000000
FUNCTIONS = ["schedule", "vfs_read", "ext4_read", "copy_page", "mutex_lock", "_etext"]
COMMON = [
    "unsigned short common_type",
    "unsigned char common_flags",
    "unsigned char common_preempt_count",
    "int common_pid",
]
WAKE = (
    ["char comm[16]", "int pid", "int prio", "int target_cpu"],
    '"comm=%s pid=%d prio=%d target_cpu=%03d", '
    "REC->comm, REC->pid, REC->prio, REC->target_cpu",
)
# The fields and the print format of each event.
EVENTS = {
    "ftrace:function": (
        ["unsigned long ip", "unsigned long parent_ip"],
        '" %ps <-- %ps", (void *)REC->ip, (void *)REC->parent_ip',
    ),
    "ftrace:funcgraph_entry": (
        ["unsigned long func", "int depth"],
        '"--> %ps (%d)", (void *)REC->func, REC->depth',
    ),
    "ftrace:funcgraph_exit": (
        ["unsigned long func", "int depth", "u64 calltime", "u64 rettime"],
        '"<-- %ps (%d)", (void *)REC->func, REC->depth',
    ),
    "ftrace:kernel_stack": (
        ["int size", "unsigned long caller[8]"],
        r'"\t=> %ps\n", (void *)REC->caller[0]',
    ),
    "ftrace:print": (
        ["unsigned long ip", "char buf[]"],
        '"%ps: %s", (void *)REC->ip, REC->buf',
    ),
    "sched:sched_switch": (
        ["char prev_comm[16]", "int prev_pid", "int prev_prio", "long prev_state"]
        + ["char next_comm[16]", "int next_pid", "int next_prio"],
        '"prev_comm=%s prev_state=%s ==> next_pid=%d", REC->prev_comm, '
        'REC->prev_state & 3 ? __print_flags(REC->prev_state & 3, "|", '
        '{ 1, "S" }, { 2, "D" }) : "R", REC->next_pid',
    ),
    "sched:sched_waking": WAKE,
    "sched:sched_wakeup": WAKE,
    "sched:sched_process_exec": (
        ["__data_loc char[] filename", "int pid"],
        '"filename=%s pid=%d", __get_str(filename), REC->pid',
    ),
    "raw_syscalls:sys_enter": (
        ["long id", "unsigned long args[6]"],
        '"NR %ld (%lx, %lx, %lx, %lx, %lx, %lx)", REC->id, '
        + ", ".join(f"REC->args[{i}]" for i in range(6)),
    ),
    "raw_syscalls:sys_exit": (
        ["long id", "long ret"],
        '"NR %ld = %ld", REC->id, REC->ret',
    ),
    "irq:softirq_entry": (
        ["unsigned int vec"],
        '"vec=%u [action=%s]", REC->vec, '
        '__print_symbolic(REC->vec, { 0, "HI" }, { 1, "TIMER" }, { 7, "SCHED" })',
    ),
    "odd:packet": (
        ["unsigned int length", "unsigned int parts", "u8 bytes[4]"],
        '"%u each: %s", REC->length / REC->parts, __print_hex(REC->bytes, REC->length)',
    ),
    "sched:sched_wakeup_new": WAKE,
}
CODES = {"char": "b", "short": "h", "int": "i", "u64": "Q", "u8": "B"}


def address(function):
    return TEXT + 0x100 * FUNCTIONS.index(function)


class Trace:
    """add() events in time order for each CPU, then take version6() or version7()."""

    def __init__(self, order="<", word=8, cpus=2, tasks=None):
        self.order, self.word, self.cpus, self.tasks = order, word, cpus, tasks or {}
        self.records = defaultdict(list)
        self.options = []
        self.aliases = ""  # more lines of kallsyms
        self.strings = '0x1000 : "Start context switch"\n'  # printk_formats
        self.repeats = 1  # of all events, one after the other
        self.formats = defaultdict(list)
        self.layouts = {}
        for number, (event, (fields, printing)) in enumerate(EVENTS.items(), 1):
            self._describe(number, event, fields, printing)

    def pack(self, codes, *values):
        return struct.pack(self.order + codes.replace("W", "IQ"[self.word // 8]), *values)

    def _code(self, declaration):
        """The struct code of one item, and the count: None if it has no brackets."""
        if declaration.startswith("__data_loc"):
            return "I", None
        kind, name = declaration.rsplit(" ", 1)
        code = {**CODES, "long": "iq"[self.word // 8]}[kind.split()[-1]]
        count = int(name.split("[")[1][:-1] or 0) if "[" in name else None
        return code.upper() if "unsigned" in kind else code, count

    def _describe(self, number, event, fields, printing):
        system, name = event.split(":")
        lines, layout, offset = [], [], 0
        for declaration in COMMON + fields:
            code, count = self._code(declaration)
            item = struct.calcsize(self.order + code)
            offset += -offset % item
            size = item * (1 if count is None else count)
            lines.append(
                f"\tfield:{declaration};\toffset:{offset};\tsize:{size};"
                f"\tsigned:{int(code.islower())};\n"
            )
            layout.append((offset, size, code, declaration.startswith("__data_loc")))
            offset += size
        self.layouts[name] = number, layout, offset
        self.formats[system].append(
            f"name: {name}\nID: {number}\nformat:\n{''.join(lines[:4])}\n"
            f"{''.join(lines[4:])}\nprint fmt: {printing}\n"
        )

    def add(self, time, cpu, pid, event, *values, instance="", flags=0):
        number, layout, size = self.layouts[event]
        data = bytearray(size)
        for place, value in zip(layout, [number, flags, flags // 8, pid, *values]):
            offset, size, code, dynamic = place
            if isinstance(value, str):
                value = value.encode(errors="surrogateescape")
            if dynamic:
                value, data = len(value) + 1 << 16 | len(data), data + value + b"\0"
            if isinstance(value, bytes):
                packed = value.ljust(size or len(value) + 1, b"\0")
            else:
                items = value if isinstance(value, list) else [value]
                packed = self.pack(code * len(items), *items)
            data[offset : offset + size] = packed
        self.add_bytes(time, cpu, bytes(data), instance)

    def add_bytes(self, time, cpu, data, instance=""):
        self.records[instance, cpu].append((time, data + bytes(-len(data) % 4)))

    def lose(self, cpu, count, instance=""):
        """The next event of this CPU follows a loss; 0 is one of unknown size."""
        self.records[instance, cpu].append((None, count))

    def switch(self, time, cpu, old, new, state=1):
        old_name, new_name = (self.name(pid, cpu) for pid in (old, new))
        fields = old_name, old, 120, state, new_name, new, 120
        self.add(time, cpu, old, "sched_switch", *fields)

    def wake(self, time, cpu, waker, pid, target, event="sched_wakeup"):
        self.add(time, cpu, waker, event, self.name(pid, cpu), pid, 120, target)

    def name(self, pid, cpu):
        return self.tasks.get(pid, f"task{pid}" if pid else f"swapper/{cpu}")

    def enter(self, time, cpu, pid, function, depth):
        self.add(time, cpu, pid, "funcgraph_entry", address(function), depth)

    def leave(self, time, cpu, pid, function, depth, since):
        self.add(time, cpu, pid, "funcgraph_exit", address(function), depth, since, time)

    def _word(self, kind, delta):
        return self.pack("I", kind << 27 | delta if self.order == ">" else delta << 5 | kind)

    def _entry(self, delta, data):
        entry = b""
        if delta >> 27:
            entry = self._word(30, delta % (1 << 27)) + self.pack("I", delta >> 27)
            delta = 0
        if len(data) > 112:
            return entry + self._word(0, delta) + self.pack("I", len(data) + 4) + data
        return entry + self._word(len(data) // 4, delta) + data

    def _page(self, start, body, lost):
        flags = 0 if lost is None else 3 << 30 if lost else 1 << 31
        page = self.pack("QW", start, len(body) | flags) + body + self.pack("W", lost or 0)
        return page.ljust(PAGE, b"\0")

    def pages(self, instance, cpu):
        pages, body, start, last, lost = [], b"", 0, 0, None
        for time, data in self.records.get((instance, cpu), []):
            if body and (time is None or len(body) + len(data) > PAGE - 40):
                pages.append(self._page(start, body, lost))
                body, lost = b"", None
            if time is None:
                lost = data
                continue
            if not body:
                start = last = time
            body += self._entry(time - last, data)
            last = time
        if body:
            pages.append(self._page(start, body, lost))
        return b"".join(self._repeated(pages))

    def _repeated(self, pages):
        times = [t for records in self.records.values() for t, _ in records if t]
        period = max(times) - min(times) + 1000
        for turn in range(self.repeats):
            for page in pages:
                (start,) = struct.unpack_from(self.order + "Q", page)
                yield self.pack("Q", start + turn * period) + page[8:]

    def _sized(self, code, text):
        data = text.encode(errors="surrogateescape") if isinstance(text, str) else text
        return self.pack(code, len(data)) + data

    def _listed(self, system):
        formats = self.formats[system]
        return self.pack("I", len(formats)) + b"".join(self._sized("Q", f) for f in formats)

    def _descriptions(self):
        header_page = (
            "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
            f"\tfield: local_t commit;\toffset:8;\tsize:{self.word};\tsigned:1;\n"
            "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
            f"\tfield: char data;\toffset:{8 + self.word};"
            f"\tsize:{PAGE - 8 - self.word};\tsigned:1;\n"
        )
        symbols = "".join(f"{address(f):x} T {f}\n" for f in FUNCTIONS) + self.aliases
        systems = [system for system in self.formats if system != "ftrace"]
        return [
            b"header_page\0" + self._sized("Q", header_page)
            + b"header_event\0" + self._sized("Q", "# compressed entry header\n"),
            self._listed("ftrace"),
            self.pack("I", len(systems))
            + b"".join(s.encode() + b"\0" + self._listed(s) for s in systems),
            self._sized("I", symbols),
            self._sized("I", self.strings),
            self._sized("Q", "".join(f"{p} {name}\n" for p, name in self.tasks.items())),
        ]

    def _start(self, version):
        traits = self.pack("BBI", self.order == ">", self.word, PAGE)
        return b"\x17\x08Dtracing%d\0" % version + traits

    def _options(self, options):
        return b"".join(self.pack("H", id) + self._sized("I", data) for id, data in options)

    def _instances(self):
        return list(dict.fromkeys(["", *(name for name, _ in self.records)]))

    def _flyrecord(self, offset, instance):
        rings = [self.pages(instance, cpu) for cpu in range(self.cpus)]
        padding = -(offset + 10 + 16 * self.cpus) % PAGE
        offset += 10 + 16 * self.cpus + padding
        table = b"flyrecord\0"
        for ring in rings:
            table += self.pack("QQ", offset, len(ring))
            offset += len(ring)
        return b"".join([table, bytes(padding), *rings])

    def version6(self):
        def head(offsets):
            buffers = [(3, self.pack("Q", at) + n.encode() + b"\0") for n, at in offsets]
            options = b"options  \0" + self._options(self.options + buffers) + bytes(2)
            parts = *self._descriptions(), self.pack("I", self.cpus), options
            return self._start(6) + b"".join(parts)

        start = len(head([(name, 0) for name in self._instances()[1:]]))
        body, offsets = b"", []
        for name in self._instances():
            offsets.append((name, start + len(body)))
            body += self._flyrecord(start + len(body), name)
        return head(offsets[1:]) + body

    def _compressed(self, data):
        packed = zlib.compress(data)
        return self.pack("II", len(packed), len(data)) + packed

    def _section(self, id, data, compressed=False):
        return self.pack("HHIQ", id, compressed, 0, len(data)) + data

    def _buffer(self, offset, instance, compressed, clock):
        """The section, and the option that describes it."""
        body, table = b"", []
        for cpu in range(self.cpus):
            ring = self.pages(instance, cpu)
            if not ring:
                continue
            if compressed:
                chunks = [ring[at : at + 2 * PAGE] for at in range(0, len(ring), 2 * PAGE)]
                ring = self.pack("I", len(chunks)) + b"".join(map(self._compressed, chunks))
            body += bytes(-(offset + 16 + len(body)) % PAGE)
            table.append(self.pack("IQQ", cpu, offset + 16 + len(body), len(ring)))
            body += ring
        option = self.pack("Q", offset) + f"{instance}\0{clock}\0".encode()
        option += self.pack("II", PAGE, len(table)) + b"".join(table)
        return self._section(3, body, compressed), option

    def version7(self, compressed=False, clock="local"):
        """As trace-cmd has it, the table of CPUs comes after their data."""
        head = self._start(7) + (b"zlib\0001\0" if compressed else b"none\0\0")
        start, body = len(head) + 8, b""
        options = [*self.options, (8, self.pack("I", self.cpus))]
        for id, part in enumerate(self._descriptions(), 16):
            options.append((id, self.pack("Q", start + len(body))))
            part = self._compressed(part) if compressed else part
            body += self._section(id, part, compressed)
        for name in self._instances():
            section, option = self._buffer(start + len(body), name, compressed, clock)
            options.append((3, option))
            body += section
        ending = self._section(0, self._options([*options, (0, bytes(8))]))
        return head + self.pack("Q", start + len(body)) + body + ending


def add_mixture(trace, random, count, instances=("",), gaps=(1, 900, 5000, 10**8, 2 * 10**9)):
    """Events of every common kind, at random."""
    time, pids = 10**12, [0, 7, 41, 1234, 99999, 4000000]
    for _ in range(count):
        time += random.randrange(random.choice(gaps))
        cpu, pid, other = random.randrange(trace.cpus), *random.sample(pids, 2)
        code = [address(f) + 4 for f in random.choices(FUNCTIONS[:-1], k=9)]
        numbers = [random.getrandbits(random.choice([4, 31])) for _ in range(6)]
        names = trace.name(pid, cpu), trace.name(other, cpu)
        events = [
            ("sched_switch", names[0], pid, 120, numbers[0] % 300, names[1], other, -1),
            ("sched_waking", names[1], other, 120, cpu),
            ("sched_wakeup", names[1], other, 98, cpu),
            ("sched_process_exec", "/bin/" + "x" * (numbers[0] % 150), pid),
            ("sys_enter", numbers[0] % 400, numbers),
            ("sys_exit", numbers[0] % 400, numbers[1] - 8),
            ("softirq_entry", numbers[0] % 9),
            ("function", code[0], code[1]),
            ("kernel_stack", 9, code),
            ("print", code[0], f"mark {numbers[0]}\n"),
        ]
        where = {"instance": random.choice(instances), "flags": numbers[2] % 256}
        trace.add(time, cpu, pid, *random.choice(events), **where)


def add_calls(trace, random, count, longest=10):
    """Nested calls by a task on each CPU. Steps have up to `longest` digits."""
    time, stacks = 10**12, [[] for _ in range(trace.cpus)]
    cpu = 0
    for _ in range(count):
        time += 1 + random.randrange(10 ** random.randint(1, longest))
        cpu = random.choice([cpu, cpu, random.randrange(trace.cpus)])
        stack = stacks[cpu]
        if stack and random.random() < 0.4 + len(stack) / 30:
            function, since = stack.pop()
            trace.leave(time, cpu, 100 + cpu, function, len(stack), since)
        else:
            stack.append((random.choice(FUNCTIONS[:-1]), time))
            trace.enter(time, cpu, 100 + cpu, stack[-1][0], len(stack) - 1)
