# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Traces made from docs/trace-format.md alone, and the programs that judge them."""

import json
import re
import struct
import subprocess
import tempfile
import unittest
import uuid
import zlib
from dataclasses import dataclass, field
from pathlib import Path

HEADER = struct.Struct("<I16sIQQI4B8Q16x6QI")
UUID = uuid.UUID("0123abcd-0000-4000-8000-00000000cafe")
CAUSES = ["full", "too_big", "context", "frozen", "overwritten", "io", "network", "deleted"]
MARKER = 0xffff
EPOCH = 1_700_000_000_000_000_000

STRUCT, V8, V16, V32, V64, V128, Z8, Z16, Z32, S8, S16, S32, BINARY = range(1, 14)
CONST, VAR = 0x20, 0x40
(DEFAULT, UNSIGNED, SIGNED, HEX, ERRNO, PID, TIME, BOOL, FLOAT, BYTES, LATIN1, UTF, BOM, XML, JSON,
 GUID, PORT, IP, OLD_IP) = range(19)


def define(name, encoding, form=DEFAULT, count=0, order="<"):
    """One field's definition. A struct's form is its number of members."""
    text = name if isinstance(name, bytes) else name.encode()
    return (text + bytes([0, encoding | 0x80, form]) +
            (struct.pack(order + "H", count) if count else b""))


@dataclass
class Stream:
    channel: int
    cpu: int
    data: bytearray = field(default_factory=bytearray)
    sequence: int = 0
    events: int = 0
    time: int = 0
    lost: list = field(default_factory=lambda: [0] * 8)
    starts: list = field(default_factory=list)
    event_ends: list = field(default_factory=list)

    def packet(self, records=(), last=False, end=None, **lost):
        """Add (id, time, body) records, and the loss up to them."""
        for cause, count in lost.items():
            self.lost[CAUSES.index(cause)] += count
        begin = self.time = records[0][1] if records else self.time
        body = b""
        for number, time, rest in records:
            word = (time << 5) & 0xffffffff
            if time - self.time >= 1 << 27 or number > 0xffff:
                body += struct.pack("<BIQ", 31, number, time)
            elif number >= 30:
                body += struct.pack("<IH", word | 30, number)
            else:
                body += struct.pack("<I", word | number)
            body += rest
            self.time = time
            if number != MARKER:
                self.event_ends.append(len(self.data) + HEADER.size + len(body))
        self.time = end or self.time
        count = sum(number != MARKER for number, _, _ in records)
        bits = 8 * (HEADER.size + len(body))
        self.starts.append(len(self.data))
        self.data += HEADER.pack(0xc1fc1fc1, UUID.bytes, self.channel, self.cpu,
                                 self.events + sum(self.lost[4:]), count, 0, 0, 0, last,
                                 *self.lost, begin, self.time, bits, bits, self.sequence,
                                 sum(self.lost), self.cpu) + body
        self.sequence += 1
        self.events += count

    @property
    def name(self):
        return f"channel{self.channel}_cpu{self.cpu}"


class Trace:
    def __init__(self, *contexts, epoch=EPOCH, host="box"):
        self.contexts = contexts or ([],)
        self.epoch, self.host = epoch, host
        self.entries, self.streams = [], []
        self.next_id = [0] * len(self.contexts)
        self.more, self.more_in_channels = {}, {}

    def declare(self, event, fields=b"", tracepoint="Acme_L4K1", channel=0, order="<", ids=0,
                flags=0, lost=(0, 0, 0, 0), opcode=0):
        """Add a class, and return its id."""
        number = self.next_id[channel]
        self.next_id[channel] += 1
        name = tracepoint.encode() + b"\0"
        metadata = (event if isinstance(event, bytes) else event.encode()) + b"\0" + fields
        level = int(tracepoint.rsplit("_L")[-1].split("K")[0], 16)
        size = (64 + len(name) + len(metadata) + 7) & ~7
        entry = struct.pack("<4I2B2H2B2HI4Q", size, flags, channel, number,
                            7 if order == "<" else 5, 0, 0, 0, opcode, level, len(name),
                            len(metadata), ids, *lost) + name + metadata
        self.entries.append(entry.ljust(size, b"\0"))
        return number

    def stream(self, cpu=0, channel=0):
        self.streams.append(Stream(channel, cpu))
        self.streams[-1].packet()
        return self.streams[-1]

    def save(self, path, closed=True):
        """Write the trace. evring supplies the metadata, as it does for one that lost it."""
        (path / "evring").mkdir(parents=True)
        (path / "evring/classes").write_bytes(b"".join(self.entries))
        for stream in self.streams:
            (path / stream.name).write_bytes(stream.data)
        description = {
            "version": 1, "uuid": str(UUID), "host": self.host, "kernel": "6.1.0",
            "epoch_offset": self.epoch, "begin": 0, "cpus": 64,
            "channels": [{"name": f"ch{i}", "has": ["time", "cpu", "level", *has],
                          "overwrite": False, "packet_size": 4096, "packets": 4}
                         | self.more_in_channels for i, has in enumerate(self.contexts)],
        } | self.more
        ending = {"complete": True, "classes": len(self.entries),
                  "streams": {stream.name: len(stream.data) for stream in self.streams}}
        (path / "evring/trace.json").write_text(json.dumps(description | ending))
        repair = run("evring", "check", "--repair", path)
        assert repair.returncode == 0 and "channel" not in repair.stdout, repair
        if not closed:
            (path / "evring/trace.json").write_text(json.dumps(description | {"complete": False}))
        return path


def with_right_crc(data):
    """A file of version 2, with the CRC-32 in its seal taken again."""
    at = re.search(rb'[0-9a-f]{8}("\n}\n| \*/\n|\n|)\Z', data).start()
    return data[:at] + b"%08x" % zlib.crc32(data[:at]) + data[at + 8:]


def run(*command):
    return subprocess.run([str(word) for word in command], capture_output=True, text=True,
                          errors="backslashreplace", timeout=120, check=False)


class TraceCase(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def evring(self, *arguments, status=0):
        result = run("evring", *arguments)
        self.assertEqual(result.returncode, status, result)
        return result

    def info(self, path, status=0):
        return json.loads(self.evring("info", "--json", path, status=status).stdout)

    def printed(self, *arguments, status=0):
        text = self.evring("print", "--json", *arguments, status=status).stdout
        return [json.loads(line) for line in text.splitlines()]

    def babeltrace(self, path, *options):
        """Return (time, rest of the line) for each event, and how many were discarded."""
        result = run("babeltrace2", "--clock-cycles", "--no-delta", "--fields=loglevel", *options,
                     path)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual([line for line in result.stderr.splitlines()
                          if not re.match(r"WARNING: Tracer discarded \d+ ", line)], [])
        lines = [line for line in result.stdout.split("\n")[:-1] if " evring:" not in line]
        return ([(int(line[1:21]), line[23:]) for line in lines],
                sum(map(int, re.findall(r"discarded (\d+) event", result.stderr))))
