# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Builds and takes apart files of other tracers without evring's help."""

import calendar
import collections
import io
import json
import os
import resource
import shutil
import struct
import subprocess
import time
import uuid
from pathlib import Path

from event_files import U32, Case, Perf, event, field

EPOCH = 10**18
ID = uuid.UUID("00112233-4455-6677-8899-aabbccddeeff")
PARENT = uuid.UUID("0f1e2d3c-4b5a-6978-8796-a5b4c3d2e1f0")


def nanoseconds(printed):
    whole, fraction = printed["time"].rstrip("Z").split(".")
    return calendar.timegm(time.strptime(whole, "%Y-%m-%dT%H:%M:%S")) * 10**9 + int(fraction)


def limit_memory():
    """So that a fault in evring's own limits fails a test instead of the machine."""
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))


def run_measured(folder, *arguments):
    """Return evring's status, the most MiB that it or one of its children held, and its stderr."""
    with subprocess.Popen(["evring", *arguments], cwd=folder, stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, preexec_fn=limit_memory) as process:
        said = process.stderr.read().decode(errors="replace")
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    return process.returncode, usage.ru_maxrss >> 10, said


def recording(lossy=True):
    """An activity across threads, a lone stop, a lone start, and loss first, midway and last."""
    perf = Perf(epoch=EPOCH, host="box")
    disk = perf.eventheader("Disk_L4K2")

    def add(time, name, n, opcode, ids, tid):
        perf.sample(disk, time, event(name, field("n", U32), struct.pack("<I", n), opcode=opcode,
                                      ids=ids), cpu=tid % 2, tid=tid)

    def lose(time, count, **more):
        if lossy:
            perf.add(2, perf.pack("QQ", 1, count), time=time, **more)

    lose(50, 5)
    add(100, "Request", 1, 1, ID.bytes + PARENT.bytes, 7)
    add(150, "Note", 2, 0, ID.bytes, 7)
    lose(250, 40, cpu=1)
    add(400, "Done", 3, 2, ID.bytes, 8)
    add(500, "Done", 4, 2, PARENT.bytes, 8)
    add(600, "Request", 5, 1, ID.bytes, 7)
    lose(700, 2**33)
    return perf


class Stream(io.BytesIO):
    def take(self, layout):
        values = struct.unpack(layout, self.read(struct.calcsize(layout)))
        return values if len(values) > 1 else values[0]

    def more(self):
        return self.tell() < len(self.getbuffer())


HEPH_NUMBERS = {1: ">Q", 2: ">q", 3: ">d"}
HephPacket = collections.namedtuple(
    "HephPacket", "stream counter substream start end description attributes")


def heph_value(kind, value):
    if kind & 0x80:
        return struct.pack(">H", len(value)) + b"".join(heph_value(kind & 7, v) for v in value)
    if kind == 4:
        return struct.pack(">H", len(value.encode())) + value.encode()
    return struct.pack(HEPH_NUMBERS[kind], value)


def heph_epoch(epoch=EPOCH):
    return struct.pack(">IIH5sQ", 0x75D11D4D, 23, 5, b"epoch", epoch)


def heph_event(description="e", start=0, end=None, stream=0, counter=0, substream=0, attributes={}):
    body = heph_value(4, description) + b"".join(
        heph_value(4, name) + bytes([kind]) + heph_value(kind, value)
        for name, (kind, value) in attributes.items())
    return struct.pack(">4I3Q", 0xC1FC1FB7, 40 + len(body), stream, counter, substream, start,
                       start if end is None else end) + body


def heph_packets(data):
    def value(body, kind):
        if kind & 0x80:
            return [value(body, kind & 7) for _ in range(body.take(">H"))]
        return body.read(body.take(">H")).decode() if kind == 4 else body.take(HEPH_NUMBERS[kind])

    stream, packets, epoch = Stream(data), [], 0
    while stream.more():
        magic, size = stream.take(">II")
        body = Stream(stream.read(size - 8))
        if magic == 0x75D11D4D:
            assert value(body, 4) == "epoch"
            epoch = body.take(">Q")
            continue
        assert magic == 0xC1FC1FB7
        *ids, start, end = body.take(">IIQQQ")
        packets.append(HephPacket(*ids, epoch + start, epoch + end, value(body, 4), {}))
        while body.more():
            name = value(body, 4)
            packets[-1].attributes[name] = value(body, body.take("B"))
    return packets


class ForeignCase(Case):
    def samples(self, form):
        folder = Path(os.environ.get("EVRING_TEST_DATA", ""), form)
        paths = [path for path in sorted(folder.glob(f"*.{form}")) if path.stem != "LICENSE"]
        if not paths:
            self.skipTest(f"no {form} files under $EVRING_TEST_DATA")
        return paths

    def totals(self, name):
        info = json.loads(self.evring("info", "--json", name))
        return info["recorded"], info["lost"]

    def lost(self, events):
        return [e["fields"]["count"] for e in events if e["provider"] == "evring"]

    def essence(self, name):
        keys = "time tid provider event fields opcode activity related_activity duration_ns".split()
        return [[e.get(key) for key in keys] for e in self.events(name)
                if e["provider"] != "evring"]

    def through_ctf(self, name, form):
        """Convert to CTF, which must hold the same for babeltrace2, and return the way back."""
        shutil.rmtree(self.folder / "via.trace", ignore_errors=True)
        self.evring("convert", "--to", "ctf", name, "via.trace")
        self.assertNotIn("leaves out", self.said)
        self.assertEqual(self.events("via.trace"), self.events(name))
        run = subprocess.run(["babeltrace2", self.folder / "via.trace"], capture_output=True)
        self.assertEqual((run.returncode, run.stderr), (0, b""))
        self.assertEqual(len([line for line in run.stdout.splitlines() if line.startswith(b"[")
                              and b" evring:" not in line]), self.totals(name)[0])
        self.evring("convert", "--force", "--to", form, "via.trace", "back")
        return self.folder / "back"

    def check_failures_leave_nothing(self, form):
        def limit_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

        data = b"".join(heph_event(start=n, counter=n) for n in range(5000))
        self.evring("convert", self.save("cut", data[:-1]), f"out.{form}", status=1)
        self.assertIn("cut short", self.said)
        self.evring("convert", self.save("whole", data), f"out.{form}", status=1,
                    preexec_fn=limit_files)
        self.assertIn("File too large", self.said)
        self.assertEqual(sorted(os.listdir(self.folder)), ["cut", "whole"])
