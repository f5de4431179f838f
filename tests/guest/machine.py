"""A Debian kernel running under QEMU, without a network, that runs shell jobs."""

import contextlib
import io
import os
import shlex
import signal
import socket
import subprocess
import tarfile
import tempfile
from pathlib import Path

import cross
import debian
from debian import output

TIMEOUT_SECONDS = 300
BOARDS = {
    "amd64": ("qemu-system-x86_64", "q35", "max", "ttyS0", "pci"),
    "arm64": ("qemu-system-aarch64", "virt", "cortex-a53", "ttyAMA0", "device"),
    "armhf": ("qemu-system-arm", "virt,highmem=off", "cortex-a15", "ttyAMA0", "device"),
}
# Emulated interrupts are slow, and the kernel would lower its limit on their rate.
BOOT_OPTIONS = "panic=-1 quiet sysctl.kernel.perf_cpu_time_max_percent=0"
# The self-tests and key checks of a boot cost seconds under emulation.
BOOT_OPTIONS += " cryptomgr.notests"
# On a busy host, x86 finds its timer too slow and panics.
BOOT_OPTIONS += " no_timer_check"
LOADED_AT_FIRST_USE = ["libdeflate.so.0", "libdw.so.1", "liblzma.so.5", "libgcc_s.so.1"]


def archive(files):
    """A tar archive of {absolute path: a file or folder here, or bytes}."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w", dereference=True) as tar:
        for path, content in files.items():
            name = str(path).lstrip("/")
            if isinstance(content, bytes):
                member = tarfile.TarInfo(name)
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
            else:
                tar.add(content, name, filter=owned_by_root)
    return data.getvalue()


def owned_by_root(member):
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    member.mode |= 0o555 if member.mode & 0o100 else 0o444
    return member


class Guest:
    """The product is on its PATH. Jobs run as root in /work, under `sh -e`.

    With icount a cycle is one instruction and one nanosecond, whatever the host's
    load; armhf then has one CPU. pmu=False leaves QEMU's armhf device tree as it
    is, without a PMU. minimal=True installs the build without optional libraries.
    disk, for mount_disk(), is a folder too large to copy in, or an ext4 image.
    """

    def __init__(
        self,
        arch,
        icount=False,
        cpu=None,
        pmu=True,
        minimal=False,
        options="",
        disk=None,
        one_thread=False,
    ):
        self.arch = arch
        self.kernel = debian.kernel(arch)
        self.cpus = 1 if icount and arch == "armhf" else 2
        self._folder = tempfile.TemporaryDirectory(prefix="opscope-guest-")
        self.dir = Path(self._folder.name)
        self._libraries = set()
        self._icount = icount
        self._one_thread = one_thread
        programs = sorted((cross.product(arch, minimal) / "usr/bin").iterdir())
        self._boot(self._board(cpu, pmu) + self._clock() + self._drive(disk), options)
        self.install(*programs, libraries=LOADED_AT_FIRST_USE)

    def _board(self, cpu, pmu):
        program, machine, default_cpu, _, _ = BOARDS[self.arch]
        cpu = cpu or default_cpu
        words = [program, "-M", machine, "-cpu", cpu, "-smp", self.cpus, "-m", 1024]
        words += ["-nic", "none", "-display", "none", "-monitor", "none"]
        if self.arch != "armhf" or not pmu:
            return words
        tree = self.dir / "pmu.dtb"
        output(*words, "-M", f"dumpdtb={tree}")
        cpu_mask = (1 << self.cpus) - 1
        output("fdtput", "-ts", tree, "/pmu", "compatible", f"arm,{cpu}-pmu")
        output("fdtput", "-tx", tree, "/pmu", "interrupts", 1, 7, f"{cpu_mask}04")
        return [*words, "-dtb", tree]

    def _clock(self):
        engine = "tcg" + ",thread=single" * self._one_thread
        return ["-accel", engine] + ["-icount", "shift=0,sleep=off"] * self._icount

    def _drive(self, source):
        if not source:
            return []
        image, bus = source, BOARDS[self.arch][-1]
        if Path(source).is_dir():
            image = self.dir / "disk"
            output("/sbin/mke2fs", "-t", "ext2", "-d", source, image, "1G")
        drive = f"if=none,id=disk,format=raw,cache=writeback,file={image}"
        return ["-drive", drive, "-device", f"virtio-blk-{bus},drive=disk"]

    def _initramfs(self):
        bus = "virtio_pci" if self.arch == "amd64" else "virtio_mmio"
        modules = self._module_files(bus, "virtio_console")
        files = {
            "init": Path(__file__).with_name("init"),
            "bin/busybox": debian.busybox(self.arch),
            "modules": "".join(f"{path}\n" for path in modules).encode(),
            **modules,
        }
        root = self.dir / "initramfs"
        tarfile.open(fileobj=io.BytesIO(archive(files))).extractall(root)
        script = "find . | cpio --quiet -o -H newc -R 0:0 >../initrd"
        output("sh", "-c", f"chmod -R a+rX . && {script}", cwd=root)
        return self.dir / "initrd"

    def _boot(self, words, options):
        _, _, _, console, bus = BOARDS[self.arch]
        self._socket, theirs = socket.socketpair()
        words += ["-no-reboot", "-serial", "stdio"]
        words += ["-kernel", self.kernel.image, "-initrd", self._initramfs()]
        words += ["-append", f"console={console} {BOOT_OPTIONS} {options}"]
        words += ["-chardev", f"socket,id=jobs,fd={theirs.fileno()}"]
        words += ["-device", f"virtio-serial-{bus}"]
        words += ["-device", "virtserialport,chardev=jobs"]
        with theirs, open(self.dir / "console", "w") as log:
            self._qemu = subprocess.Popen(
                ["setpriv", "--pdeathsig=KILL", *map(str, words)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno()],
            )
        self._socket.settimeout(TIMEOUT_SECONDS)
        self._answers = self._socket.makefile("rb")
        self._read_line()

    def _read_line(self):
        try:
            line = self._answers.readline()
        except OSError:
            line = None
            self._qemu.kill()
            self._qemu.wait()
        assert line, f"the {self.arch} guest hung or died:\n{self.console()[-4000:]}"
        return line

    def console(self):
        return (self.dir / "console").read_text(errors="replace")

    def _ask(self, script, files=None):
        request = archive({**(files or {}), "/run/job": script.encode()})
        self._qemu.send_signal(signal.SIGCONT)
        self._socket.sendall(b"%d\n%b" % (len(request), request))
        status, out, err = map(int, self._read_line().split())
        answer = status, self._answers.read(out), self._answers.read(err)
        if self._icount:  # or it would race from timer to timer while idle
            self._qemu.send_signal(signal.SIGSTOP)
        return answer

    def sh(self, script, status=0, user=False):
        """Run a script to its end. status=None accepts any; user=True is not root."""
        job = f"exec su user -c {shlex.quote('set -e;' + script)}" if user else script
        code, *streams = self._ask(job)
        out, err = (stream.decode(errors="replace") for stream in streams)
        print(f"{self.arch}$ {script}  # {code}\n{out[:2000]}{err}")
        assert status in (None, code), f"{script}: {code}\n{err}"
        return subprocess.CompletedProcess(script, code, out, err)

    def run(self, *words, **options):
        """Like Sandbox.run, so that report() and stats() work on a guest."""
        return self.sh(shlex.join(map(str, words)), **options)

    @contextlib.contextmanager
    def sysctl(self, *settings):
        """Hold settings such as "kernel.kptr_restrict=2" for a while."""
        names = " ".join(setting.partition("=")[0] for setting in settings)
        before = self.sh(f"sysctl {names}; sysctl -qw {' '.join(settings)}").stdout
        try:
            yield
        finally:
            self.run("sysctl", "-qw", *before.replace(" = ", "=").split())

    @contextlib.contextmanager
    def recording(self, *words, user=False):
        """Run operf with these arguments, which name no command, for a while."""
        self.sh(
            f"""operf {shlex.join(words)} 2>operf.log & echo $! >operf.pid
            until grep -qs 'Profiler started' operf.log; do
                kill -0 $! || {{ cat operf.log >&2; false; }}; sleep 0.1
            done""",
            user=user,
        )
        try:
            yield
        finally:
            self.sh(
                """pid=$(cat operf.pid); kill $pid
                while grep -qs '^State:.[^Z]' /proc/$pid/status; do sleep 0.1; done
                cat operf.log"""
            )

    def put(self, files):
        """Copy in {absolute path in the guest: a file or folder here, or bytes}."""
        self._ask("", files)

    def get(self, path, destination):
        """Copy the contents of a guest's folder into one here, and return that."""
        status, data, err = self._ask(f"tar -cC {shlex.quote(str(path))} .")
        assert not status, err
        Path(destination).mkdir(parents=True, exist_ok=True)
        subprocess.run(["tar", "-xoC", destination], input=data, check=True)
        return destination

    def install(self, *programs, libraries=(), arch=None):
        """Put programs in /usr/bin, with the libraries that they need."""
        names = [*libraries, *(name for p in programs for name in cross.needed(p))]
        found = cross.libraries(arch or self.arch, names)
        files = {path: found[path] for path in found.keys() - self._libraries}
        self._libraries |= found.keys()
        self.put(files | {f"/usr/bin/{p.name}": p for p in programs})

    def workload(self, name, *flags, arch=None):
        """Install tests/workloads/NAME.c as NAME; return the program's path here."""
        program = cross.workload(arch or self.arch, name, *flags)
        self.install(program, arch=arch)
        return program

    def install_perf(self):
        self.install(debian.sysroot(self.arch) / "usr/bin/perf")

    def _module_files(self, *names):
        paths = self.kernel.load_order(*names)
        return {f"/{path.relative_to(self.kernel.root)}": path for path in paths}

    def install_modules(self, *names):
        """Copy modules and what they need to /lib/modules; return paths to insmod."""
        files = self._module_files(*names)
        self.put(files)
        return list(files)

    def load_modules(self, *names):
        """Load those of these modules, and of what they need, that are not loaded."""
        loaded = self.sh("ls /sys/module").stdout.split()
        for path in self.install_modules(*names):
            if Path(path).stem.replace("-", "_") not in loaded:
                self.run("insmod", path)

    def mount_disk(self, path, options="ro"):
        self.load_modules("virtio_blk", "crc32c_generic", "ext4")
        self.sh(f"mkdir -p {path} && mount -t ext4 -o {options} /dev/vda {path}")

    @contextlib.contextmanager
    def frozen(self):
        """Hold every thread of QEMU still, so that its disk does not change."""
        self._qemu.send_signal(signal.SIGSTOP)
        os.waitpid(self._qemu.pid, os.WUNTRACED)
        try:
            yield
        finally:
            self._qemu.send_signal(signal.SIGCONT)

    def cut_power(self):
        self._qemu.kill()
        self._qemu.wait()

    def is_alive(self):
        return self._qemu.poll() is None

    def close(self):
        self.cut_power()
        self._answers.close()
        self._socket.close()
        self._folder.cleanup()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
