# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Builds EventHeader events, .dat files and perf.data files without evring's help."""

import json
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

STRUCT, U8, U16, U32, U64, U128, Z8, Z16, Z32, STR8, STR16, STR32, BINARY = range(1, 14)
CONST_ARRAY, VAR_ARRAY = 0x20, 0x40


def field(name, encoding, form=0, tag=0, count=0, order="<"):
    out = (name.encode() if isinstance(name, str) else name) + b"\0"
    out += bytes([encoding | 0x80, form | (0x80 if tag else 0)])
    return out + b"".join(struct.pack(order + "H", n) for n in (tag, count) if n)


def counted(data, unit=1, order="<"):
    return struct.pack(order + "H", len(data) // unit) + data


def event(name, fields=b"", payload=b"", level=4, opcode=0, ids=b"", order="<", header=(0, 0, 0)):
    blocks = [(2, ids)] if ids else []
    if name is not None:
        blocks.append((1, name.encode() + b"\0" + fields))
    flags = 1 | (2 if order == "<" else 0) | (4 if blocks else 0)
    out = struct.pack(order + "BBHHBB", flags, *header, opcode, level)
    for n, (kind, data) in enumerate(blocks, 1):
        out += struct.pack(order + "HH", len(data), kind | (0x8000 if n < len(blocks) else 0))
        out += data
    return out + payload


def dat(tracepoint, data):
    body = tracepoint.encode() + b"\0" + data
    return struct.pack("<I", len(body) + 4) + body


def tracefs_format(name, number, fields, print_format='""'):
    common = [("unsigned short common_type", 0, 2, 0), ("unsigned char common_flags", 2, 1, 0),
              ("unsigned char common_preempt_count", 3, 1, 0), ("int common_pid", 4, 4, 1)]
    line = "\tfield:%s;\toffset:%d;\tsize:%d;\tsigned:%d;\n"
    common, own = ("".join(line % each for each in part) for part in (common, fields))
    return f"name: {name}\nID: {number}\nformat:\n{common}\n{own}\nprint fmt: {print_format}\n"


class Perf:
    """A perf.data file. Tracepoint n has the sample id n."""

    def __init__(self, order="<", epoch=None, host=None):
        self.order, self.epoch, self.host = order, epoch, host
        self.formats, self.records = [], b""

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def tracepoint(self, system, name, fields, print_format='""'):
        text = tracefs_format(name, len(self.formats) + 1, fields, print_format)
        self.formats.append((system.encode(), text.encode()))
        return len(self.formats)

    def eventheader(self, name):
        return self.tracepoint("user_events", name, [("u8 eventheader_flags", 8, 1, 0)])

    def record(self, kind, body=b""):
        return self.pack("IHH", kind, 0, 8 + len(body)) + body

    def add(self, kind, body=b"", time=None, cpu=0):
        if time is not None:
            body += self.pack("iiQIIQ", 0, 0, time, cpu, 0, 1)
        self.records += self.record(kind, body)

    def sample(self, number, time, data, cpu=0, tid=7, flags=0):
        raw = self.pack("HBBi", number, flags, 0, tid) + data
        raw += bytes(-(len(raw) + 4) % 8)
        self.add(9, self.pack("QiiQIII", number, tid, tid, time, cpu, 0, len(raw)) + raw)

    def attr(self, number):
        sample_id_all = 1 << (18 if self.order == "<" else 63 - 18)
        return self.pack("IIQQQQQ", 2, 128, number, 1, 0x10486, 0, sample_id_all).ljust(128, b"\0")

    def features(self):
        tracing = b"\x17\x08\x44tracing0.6\0" + self.pack("BBI", self.order == ">", 8, 4096)
        tracing += b"header_page\0" + bytes(8) + b"header_event\0" + bytes(8)
        tracing += self.pack("II", 0, len(self.formats))
        for system, text in self.formats:
            tracing += system + b"\0" + self.pack("IQ", 1, len(text)) + text
        out = {1: tracing + bytes(16 + -len(tracing) % 8)}
        if self.host:
            out[3] = self.pack("I", 60) + self.host.encode().ljust(60, b"\0")
        if self.epoch is not None:
            out[29] = self.pack("IIQQ", 1, 1, self.epoch, 0)
        return out

    def magic(self):
        return self.pack("Q", int.from_bytes(b"PERFILE2", "little"))

    def pipe(self):
        out = self.magic() + self.pack("Q", 16)
        for number in range(1, len(self.formats) + 1):
            out += self.record(64, self.attr(number) + self.pack("Q", number))
        for bit, data in self.features().items():
            out += (self.record(66, self.pack("II", len(data), 0)) + data if bit == 1 else
                    self.record(80, self.pack("Q", bit) + data))
        return out + self.records

    def seekable(self):
        numbers, features = range(1, len(self.formats) + 1), self.features()
        ids = b"".join(self.pack("Q", n) for n in numbers)
        attrs = b"".join(self.attr(n) + self.pack("QQ", 96 + 8 * n, 8) for n in numbers)
        start = 104 + len(ids) + len(attrs)
        out = self.magic() + self.pack("9Q24x", 104, 144, 104 + len(ids), len(attrs), start,
                                       len(self.records), 0, 0, sum(1 << bit for bit in features))
        out += ids + attrs + self.records
        offset = len(out) + 16 * len(features)
        for data in features.values():
            out += self.pack("QQ", offset, len(data))
            offset += len(data)
        return out + b"".join(features.values())


def strict_json(line):
    def unique(pairs):
        assert len(dict(pairs)) == len(pairs), f"a key repeats in {line}"
        return dict(pairs)

    def refuse(word):
        raise AssertionError(f"{word} is not JSON")

    return json.loads(line.decode(), object_pairs_hook=unique, parse_constant=refuse)


class Case(unittest.TestCase):
    """Runs evring in a folder of its own."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def save(self, name, data):
        (self.folder / name).write_bytes(data)
        return name

    def evring(self, *arguments, status=0, stdin=b"", **options):
        options.setdefault("stdout", subprocess.PIPE)
        run = subprocess.run(["evring", *arguments], cwd=self.folder, input=stdin,
                             stderr=subprocess.PIPE, **options)
        self.said = run.stderr.decode()
        self.assertEqual(run.returncode, status, self.said)
        return run.stdout

    def events(self, *arguments, **options):
        output = self.evring("print", "--json", *arguments, **options)
        return [strict_json(line) for line in output.splitlines()]
