"""Building the Debian package from the release tarball's files."""

import functools
import re
import shutil

from cross import BUILD, ENVIRONMENT, MAKE
from debian import output

FOLDER = BUILD / "guest/package"


@functools.cache
def changes():
    """Build the source and binary packages; return the file that lists them."""
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    source = FOLDER / "opscope"
    output(*MAKE, "distdir", f"distdir={source}", cwd=BUILD, env=ENVIRONMENT)
    environment = {
        **ENVIRONMENT,
        "PATH": f"/usr/lib/ccache:{ENVIRONMENT['PATH']}",
        "DEB_BUILD_OPTIONS": "nocheck noautodbgsym",
    }
    output("dpkg-buildpackage", "--no-sign", "-z1", cwd=source, env=environment)
    return next(FOLDER.glob("*.changes"))


def deb():
    return next(changes().parent.glob("opscope_*.deb"))


def field(name):
    return output("dpkg-deb", "--field", deb(), name).strip()


def names_in(name):
    """The packages in a field such as Depends; of alternatives, the first."""
    return re.findall(r"(?:^|, )([^ ,]+)", field(name))


def next_version():
    """The same package, as a later version."""
    tree, later = FOLDER / "later", FOLDER / "later.deb"
    output("dpkg-deb", "--raw-extract", deb(), tree)
    output("sed", "-i", "s/^Version: .*/&.1/", tree / "DEBIAN/control")
    output("dpkg-deb", "--root-owner-group", "-Znone", "--build", tree, later)
    return later
