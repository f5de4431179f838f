"""A Debian system on a disk, with systemd as its first process."""

import io
import tarfile
import tempfile
from pathlib import Path

import debian
from debian import output
from machine import TIMEOUT_SECONDS, Guest, archive

HERE = Path(__file__).parent
# Without udev, a login prompt would wait for its terminal.
OPTIONS = "systemd.wants=jobs.service systemd.getty_auto=no systemd.show_status=no"
# The disk has no modules, and no program to load them.
MODULES = ["virtio_pci", "virtio_console", "virtio_blk", "loop"]
JOBS_UNIT = b"[Service]\nExecStart=/bin/sh /jobs\nEnvironment=HOME=/root\n"


class SystemdGuest(Guest):
    """It has those packages and not the product. Its disk outlasts reboot()."""

    def __init__(self, packages):
        self.arch = "amd64"
        self.kernel = debian.kernel(self.arch)
        self.cpus = 2
        self._folder = tempfile.TemporaryDirectory(prefix="opscope-guest-")
        self.dir = Path(self._folder.name)
        self._icount = self._one_thread = False
        output("cp", "--sparse=always", debian.systemd_disk(packages), self.dir)
        self._start()

    def _start(self):
        drive = f"if=virtio,format=raw,cache=unsafe,file={self.dir}/disk"
        self._boot(
            [*self._board(None, False), *self._clock(), "-drive", drive], OPTIONS
        )
        self.sh("systemctl is-system-running --wait", status=None)

    def _initramfs(self):
        modules = self._module_files(*MODULES)
        init = (HERE / "init").read_bytes()
        files = {
            "init": HERE / "systemd-init",
            "jobs": init[init.index(b"until port=") :],
            "jobs.service": JOBS_UNIT,
            "bin/busybox": debian.busybox(self.arch),
            "modules": "".join(f"{path}\n" for path in modules).encode(),
            **modules,
        }
        root = tempfile.mkdtemp(dir=self.dir)
        tarfile.open(fileobj=io.BytesIO(archive(files))).extractall(root)
        output(
            "sh", "-c", "find . | cpio --quiet -o -H newc -R 0:0 >../initrd", cwd=root
        )
        return self.dir / "initrd"

    def reboot(self):
        self.sh("systemd-run --on-active=1 --timer-property=AccuracySec=1ms reboot")
        self._qemu.wait(TIMEOUT_SECONDS)
        self._answers.close()
        self._socket.close()
        self._start()
