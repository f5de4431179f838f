"""The limits on what goes to and comes from ClickHouse in doc/limits.md."""

import http.server
import os
import sys
import threading
import zlib

import pytest
from clickhouse import clickhouse, fleet  # noqa: F401
from fleet_reports import needs_fleet
from limits import GIB, MIB, refusal
from made_elf import Elf, sample_stack

pytestmark = pytest.mark.long


@pytest.fixture(autouse=True)
def needs_the_library(build_dir):
    needs_fleet(build_dir)


def needs_memory(size):
    if os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") < size:
        pytest.skip(f"needs {size // GIB} GiB of memory")


class Endless(http.server.BaseHTTPRequestHandler):
    """Answers with gzipped zeros until the client hangs up."""

    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Encoding", "gzip")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.close_connection = True
        gzip = zlib.compressobj(wbits=31)
        piece, later = (gzip.compress(bytes(MIB)) + gzip.flush(zlib.Z_FULL_FLUSH) for _ in "12")
        try:
            while True:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
                piece = later
        except ConnectionError:
            pass


def test_reply(box, monkeypatch):
    """The buffer grows by halves, so it may take half as much again in addresses."""
    limit = 8 * GIB if sys.maxsize >> 32 else 512 * MIB
    needs_memory(2 * limit)
    monkeypatch.setattr("sandbox.TIMEOUT_SECONDS", 600)
    with http.server.HTTPServer(("127.0.0.1", 0), Endless) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            url = f"--fleet=http://127.0.0.1:{server.server_port}/"
            said = refusal(box, "opreport", url, memory=limit * 3 // 2 + GIB, seconds=120)
        finally:
            server.shutdown()
    assert f"the reply exceeds {limit // MIB} MiB" in said


def test_insert(box, fleet):
    """An insert ends once it has 8 MiB. Here a stack with 506 MiB of names comes after 7."""
    needs_memory(8 * GIB)
    elf, count = Elf(), 513
    elf.add_functions({"f" * (MIB - 1 - number): (2 * number, 2) for number in range(count)})
    addresses = [elf.text.start + 2 * number + 1 for number in range(count)]
    for stack in addresses[:7], addresses[7:]:
        sample_stack(box, elf, stack, "--append", memory=4 * GIB)
    box.run("oppush", "--init", fleet.url)
    assert "at most 512 MiB" in refusal(box, "oppush", fleet.url, memory=4 * GIB)
    assert fleet.sql("SELECT count() FROM {db}.batches") == b"0\n"
