"""Debian's kernels, libraries and cross compilers, unpacked in a shared cache.

apt runs on the machine's own sources with private state, so nothing is installed
and no dpkg architecture is added. Remove the cache to get newer versions.
"""

import contextlib
import fcntl
import functools
import hashlib
import os
import platform
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE /= "opscope-guest"
FLAVOURS = {"amd64": "cloud-amd64", "arm64": "arm64", "armhf": "armmp"}
TRIPLETS = {
    "amd64": "x86_64-linux-gnu",
    "arm64": "aarch64-linux-gnu",
    "armhf": "arm-linux-gnueabihf",
}
GCC = 12


def output(*words, **options):
    """Run a command on the host, which must succeed."""
    words = [str(word) for word in words]
    done = subprocess.run(words, capture_output=True, text=True, **options)
    assert not done.returncode, f"{' '.join(words)}\n{done.stdout}{done.stderr}"
    return done.stdout


@contextlib.contextmanager
def locked(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(name, fill):
    """A folder of the cache, which fill(folder) makes once and whole."""
    folder, partial = CACHE / name, CACHE / f"{name}.partial"
    with locked(folder):
        if not folder.exists():
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            fill(partial)
            partial.rename(folder)
    return folder


def apt(arch, program, *words, **options):
    state = CACHE / f"apt-{arch}"
    settings = {
        "APT::Architecture": arch,
        "APT::Architectures::": arch,
        "APT::Install-Recommends": "false",
        "APT::Sandbox::User": "root",
        "Acquire::Languages": "none",
        "Acquire::Retries": 3,
        "Dir::Cache": state,
        "Dir::State": state,
        "Dir::State::status": state / "status",  # empty; apt puts its lock beside it
    }
    flags = [f"-o{name}={value}" for name, value in settings.items()]
    with locked(state):
        (state / "lists/partial").mkdir(parents=True, exist_ok=True)
        (state / "status").touch()
        return output(program, *flags, *words, **options)


@functools.cache
def update(arch):
    # One unreachable third-party source need not stop us; a download says if it does.
    with contextlib.suppress(AssertionError):
        apt(arch, "apt-get", "update")


@contextlib.contextmanager
def downloaded(arch, packages, dependencies=False):
    update(arch)
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        verb = ["install", "--yes", "--download-only"] if dependencies else ["download"]
        archives = f"-oDir::Cache::Archives={folder}"
        apt(arch, "apt-get", archives, *verb, *packages, cwd=folder)
        yield sorted(Path(folder).glob("*.deb"))


def unpacked(name, arch, packages, dependencies=False):
    def fill(folder):
        with downloaded(arch, packages, dependencies) as debs:
            for deb in debs:
                output("dpkg-deb", "--extract", deb, folder)
        for link in folder.rglob("*"):
            if link.is_symlink() and link.readlink().is_absolute():
                target = f"{folder}{link.readlink()}"
                link.unlink()
                link.symlink_to(os.path.relpath(target, link.parent))

    key = hashlib.sha256(" ".join(sorted(packages)).encode()).hexdigest()[:8]
    return cached(f"{name}-{arch}-{key}", fill)


@functools.cache
def sysroot(arch):
    """The libraries that the build needs, and perf."""
    if arch == "amd64":
        return Path("/")
    libraries = output(SOURCE / "scripts/install-deps", "--list-libraries").split()
    return unpacked("sysroot", arch, [*libraries, "linux-perf"], dependencies=True)


def systemd_disk(packages):
    """The disk of a small amd64 Debian with systemd, and with those packages."""
    packages = ",".join(sorted({"dbus", "e2fsprogs", "systemd-sysv", *packages}))

    def fill(folder):
        update("amd64")
        entry = "deb $(REPO_URI) $(RELEASE) $(COMPONENT)"
        query = ["--format", entry, "Origin: Debian", "Created-By: Packages"]
        sources = apt("amd64", "apt-get", "indextargets", *query).splitlines()
        release = platform.freedesktop_os_release()["VERSION_CODENAME"]
        # Mounts stay in a namespace of its own, where it also has root's rights.
        words = ["mmdebstrap", "--mode=unshare", "--variant=essential", "--format=tar"]
        words += ["--architectures=amd64", f"--include={packages}"]
        output(*words, release, folder / "root.tar", *sources)
        script = "mkdir root && tar -xf root.tar -C root --exclude='./dev/*'"
        script += " && /sbin/mke2fs -t ext4 -d root disk 3G && rm -rf root root.tar"
        output("fakeroot", "sh", "-c", script, cwd=folder)

    key = hashlib.sha256(packages.encode()).hexdigest()[:8]
    return cached(f"systemd-amd64-{key}", fill) / "disk"


def busybox(arch):
    return next(unpacked("busybox", arch, ["busybox-static"]).rglob("bin/busybox"))


def compiler(arch):
    """Unpacked, since installing a cross gcc would remove gcc-multilib."""
    if arch == "amd64":
        return ["gcc"]
    triplet = TRIPLETS[arch]
    packages = [f"gcc-{GCC}-{triplet}", f"cpp-{GCC}-{triplet}"]
    packages += [f"libgcc-{GCC}-dev-{arch}-cross", f"libgcc-s1-{arch}-cross"]
    gcc = unpacked("gcc", "amd64", packages) / f"usr/bin/{triplet}-gcc-{GCC}"
    return [str(gcc), f"--sysroot={sysroot(arch)}", f"-B/usr/bin/{triplet}-"]


class Kernel:
    """Debian's current kernel. root holds boot/ and lib/modules/ as installed."""

    def __init__(self, arch):
        self.arch = arch
        self.root = cached(f"kernel-{arch}", self._fetch)
        (self.image,) = self.root.glob("boot/vmlinuz-*")
        self.release = self.image.name.removeprefix("vmlinuz-")
        self.config = self.root / f"boot/config-{self.release}"

    def _fetch(self, folder):
        update(self.arch)
        meta = f"linux-image-{FLAVOURS[self.arch]}"
        depends = apt(self.arch, "apt-cache", "depends", meta)
        package = re.search(r"Depends: (linux-image-\S+)", depends)[1]
        with downloaded(self.arch, [package]) as (deb,):
            output("dpkg-deb", "--extract", deb, folder)

    @functools.cached_property
    def _modules(self):
        found = self.root.glob("lib/modules/**/*.ko")
        return {path.stem.replace("-", "_"): path for path in found}

    def module(self, name):
        return self._modules[name.replace("-", "_")]

    def load_order(self, *names):
        """The files of these modules, each after those that it depends on."""
        order = []
        built_in = next(self.root.glob("lib/modules/*/modules.builtin")).read_text()
        for path in (self.module(n) for n in names if f"/{n}.ko" not in built_in):
            depends = re.search(rb"\0depends=([^\0]*)", path.read_bytes())[1].decode()
            order += [*self.load_order(*filter(None, depends.split(","))), path]
        return list(dict.fromkeys(order))

    def debug_files(self, *modules):
        """A root with the -dbg package's vmlinux and those modules (0.3-0.8 GB)."""

        def fill(folder):
            members = [f"./usr/lib/debug/boot/vmlinux-{self.release}"]
            for path in map(self.module, modules):
                members.append(f"./usr/lib/debug/{path.relative_to(self.root)}")
            with downloaded(self.arch, [f"linux-image-{self.release}-dbg"]) as (deb,):
                script = 'dpkg-deb --fsys-tarfile "$0" | tar -x --occurrence=1 "$@"'
                output("sh", "-c", script, deb, *members, cwd=folder)

        return cached("-".join(["debug", self.release, *modules]), fill)


kernel = functools.cache(Kernel)
