"""Building the product and the workloads for a guest's architecture."""

import functools
import os
import re
import shutil
import tempfile
from pathlib import Path

import debian
from debian import SOURCE, output

BUILD = Path(os.environ.get("OPSCOPE_BUILD_DIR", SOURCE / "build")).resolve()
C_FLAGS = ["-O1", "-g", "-D_GNU_SOURCE", "-pthread", "-Wall", "-Wextra", "-Werror"]
MAKE = ["make", "--silent", f"--jobs={os.cpu_count()}"]
# What `make check-guest` was told is meant for the host's build.
ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith(("MAKE", "MFL"))}
ENVIRONMENT["CCACHE_BASEDIR"] = str(SOURCE)


def configure(arch, folder, options):
    triplet, root = debian.TRIPLETS[arch], debian.sysroot(arch)
    compiler = ["ccache"] * bool(shutil.which("ccache")) + debian.compiler(arch)
    words = [
        f"--host={triplet}",
        "--prefix=/usr",
        "--enable-werror",
        "CFLAGS=-O2",
        f"CC={' '.join(compiler)}",
        f"PKG_CONFIG=env PKG_CONFIG_SYSROOT_DIR={root} pkg-config",
        f"PKG_CONFIG_LIBDIR={root}/usr/lib/{triplet}/pkgconfig",
        *options,
    ]
    stamp = folder / "configured-with"
    if not stamp.exists() or stamp.read_text() != str(words):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        script = os.path.relpath(SOURCE / "configure", folder)
        output(script, *words, cwd=folder, env=ENVIRONMENT)
        stamp.write_text(str(words))


@functools.cache
def product(arch, minimal=False):
    """Build and install the product; return the root that it is installed in."""
    assert (BUILD / "Makefile").exists(), f"no build in {BUILD}: set OPSCOPE_BUILD_DIR"
    folder = BUILD / "guest" / (arch + "-minimal" * minimal)
    root = folder / "installed"
    with debian.locked(folder):
        if arch != "amd64":
            configure(arch, folder, ["--enable-minimal"] * minimal)
        install = ["install-exec", f"DESTDIR={root}", "prefix=/usr"]
        where = BUILD if arch == "amd64" else folder
        output(*MAKE, *install, cwd=where, env=ENVIRONMENT)
    return root


@functools.cache
def scratch():
    return tempfile.TemporaryDirectory(prefix="opscope-guest-")


@functools.cache
def workload(arch, name, *flags):
    """Compile tests/workloads/NAME.c, once a run."""
    program = Path(tempfile.mkdtemp(dir=scratch().name)) / name
    source = SOURCE / f"tests/workloads/{name}.c"
    output(*debian.compiler(arch), *C_FLAGS, source, "-o", program, *flags)
    return program


@functools.cache
def needed(program):
    listing = output("readelf", "--wide", "--dynamic", program)
    return re.findall(r"\(NEEDED\).*\[(.*)\]", listing)


def libraries(arch, names):
    """{path in the guest: file here} for these libraries and all that they need."""
    root, triplet = debian.sysroot(arch), debian.TRIPLETS[arch]
    found, names = {}, list(names)
    while names:
        name = names.pop()
        path = f"/lib/{triplet}/{name}"
        if path not in found:
            places = (root / lib / triplet / name for lib in ["lib", "usr/lib"])
            found[path] = next(place for place in places if place.exists())
            names += needed(found[path])
        if name.startswith("ld-linux"):
            found[f"/lib{'64' * (arch == 'amd64')}/{name}"] = found[path]
    return found
