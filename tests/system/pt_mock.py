"""A made-up machine with Intel PT, for optrace-mock: see tests/pt/mock.c."""

import itertools
import re
import struct

from pt_truth import PSB, tool, trace_of
from sandbox import wait_until

FORMAT = {
    "pt": "0",
    "cyc": "1",
    "pwr_evt": "4",
    "fup_on_ptw": "5",
    "mtc": "9",
    "tsc": "10",
    "noretcomp": "11",
    "ptw": "12",
    "branch": "13",
    "mtc_period": "14-17",
    "cyc_thresh": "19-22",
    "psb_period": "24-27",
}
SKYLAKE = {
    "psb_cyc": 1,
    "mtc": 1,
    "ptwrite": 0,
    "power_event_trace": 0,
    "num_address_ranges": 2,
    "mtc_periods": 0x249,
    "cycle_thresholds": 0x3FFF,
    "psb_periods": 0x3F,
}
BROADWELL = dict.fromkeys(SKYLAKE, 0)
TEXT, MODULE = 0xFFFFFFFF81000000, 0xFFFFFFFFC0002000
SECRET = b"data of the kernel"
KERNEL_SYMBOLS = f"""\
{TEXT:x} T _stext
{TEXT + 0x100:x} T first_function
{TEXT + 0x140:x} t second_function
{TEXT + 0x200:x} t third_function
{TEXT + 0x1800:x} T _etext
{TEXT + 0x1800:x} D some_data
{MODULE:x} t module_function\t[made_up]
{MODULE + 0x3000:x} d module_data\t[made_up]
"""
# first_function: nop; call *%rax; ret.  module_function: nop; ret.
KERNEL_CODE = {TEXT + 0x100: b"\x90\xff\xd0\xc3", MODULE: b"\x90\xc3"}


def kcore():
    """The kernel and a module, whose second and third pages are not mapped."""
    memory = {
        TEXT: bytearray(b"\xcc" * 0x1800 + SECRET),
        MODULE: bytearray(b"\xcc" * 0x1000 + bytes(0x2000) + SECRET),
    }
    head = struct.pack("4s3B9x2HI3QI6H", b"\x7fELF", 2, 1, 1, 4, 62, 1, 0, 64, 0, 0,
                       64, 56, len(memory), 0, 0, 0)  # fmt: skip
    offset = 64 + 56 * len(memory)
    for (start, content), (at, code) in zip(memory.items(), KERNEL_CODE.items()):
        content[at - start : at - start + len(code)] = code
        head += struct.pack("2I6Q", 1, 7, offset, start, 0, *[len(content)] * 2, 1)
        offset += len(content)
    return head + b"".join(memory.values())


def periods(truth):
    """The trace of a single thread, cut before each synchronisation point."""
    trace = b"".join(piece for _, _, piece in trace_of(truth.path))
    return [PSB + part for part in trace.split(PSB)[1:]]


class Machine:
    def __init__(self, box, caps=SKYLAKE, has_kcore=False):
        self.box, self.dir = box, box.mkdir("machine")
        self.path = box.dir / "trace.dat"
        self.put("devices/intel_pt/type", "4242\n")
        self.put("devices/intel_pt/tsc_art_ratio", "100:2\n")
        self.put("devices/intel_pt/max_nonturbo_ratio", "20\n")
        for name, bits in FORMAT.items():
            self.put(f"devices/intel_pt/format/{name}", f"config:{bits}\n")
        for name, value in caps.items():
            self.put(f"devices/intel_pt/caps/{name}", f"{value:x}\n")
        if has_kcore:
            self.put("proc/kallsyms", KERNEL_SYMBOLS)
            self.put("proc/modules", f"made_up 16384 0 - Live {MODULE:#x}\n")
            (self.dir / "proc/kcore").write_bytes(kcore())

    def put(self, name, text):
        (self.dir / name).parent.mkdir(parents=True, exist_ok=True)
        (self.dir / name).write_text(text)

    def start(self, *words, before=(), **settings):
        """optrace record. Addresses are not randomised, as under pt-truth."""
        env = {f"PT_MOCK_{name.upper()}": str(n) for name, n in settings.items()}
        command = ["setarch", "-R", *before, tool(self.box, "optrace-mock"), "record"]
        env["PT_MOCK"] = self.dir
        return self.box.start(*command, *words, env=env, cgroup=settings.get("cgroup"))

    def run(self, *words, status=0, **settings):
        return self.start(*words, **settings).finish(status)

    def log(self, kind):
        """The words of the driver's lines of that kind."""
        path = self.dir / "log"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [line.split()[1:] for line in lines if line.split()[0] == kind]

    def mark_moment(self, process):
        """Have `branches N wait` say where and when it runs. feed() goes on from there."""
        process.stdin.write("\n")
        process.stdin.flush()
        ((cpu, tsc),) = wait_until(lambda: self.log("moment"), "the workload")
        self.cpu, self.ticks = int(cpu), itertools.count(int(tsc) + 4)

    def feed(self, *chunks):
        """Have the hardware write pt-truth's packets of --timing=tsc; returns them."""

        def tsc(_):
            return b"\x19" + next(self.ticks).to_bytes(8, "little")[:7]

        fed, file = b"", self.dir / f"feed.{self.cpu}"
        for chunk in chunks:
            chunk = re.sub(rb"(?s)\x19.{7}(?=\x02\x03\x14\x00)", tsc, chunk)
            (self.dir / "next").write_bytes(chunk)
            (self.dir / "next").rename(file)
            wait_until(lambda: not file.exists(), "the trace to be enabled")
            fed += chunk
        return fed
