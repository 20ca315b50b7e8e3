# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Builds and takes apart NetTrace files without evring's help."""

import collections
import struct

from foreign_files import Stream

(OBJECT, _, BOOL, CHAR, S8, U8, S16, U16, S32, U32, S64, U64, FLOAT, DOUBLE, DECIMAL, DATE, GUID,
 STRING, ARRAY) = range(1, 20)
SIGNATURE = b"Nettrace\x14\0\0\0!FastSerialization.1"
Record = collections.namedtuple(
    "Record", "type sequence ticks payload tid cpu stack activity related sorted",
    defaults=(b"", 7, 2**32 - 1, 0, bytes(16), bytes(16), True))


def i32(*values):
    return struct.pack(f"<{len(values)}I", *values)


def wide(text):
    return f"{text}\0".encode("utf-16-le")


def varint(n):
    return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)


def type_of(kind, tagged):
    """A code, a dict for an object, or a list of one type for an array."""
    if isinstance(kind, dict):
        return i32(OBJECT) + field_list(kind, tagged)
    return i32(ARRAY) + type_of(kind[0], tagged) if isinstance(kind, list) else i32(kind)


def field_list(fields, tagged):
    parts = [(wide(name), type_of(kind, tagged)) for name, kind in fields.items()]
    return i32(len(parts)) + b"".join(i32(4 + len(name + kind)) + name + kind if tagged else
                                      kind + name for name, kind in parts)


def tag(kind, data):
    return i32(len(data)) + bytes([kind]) + data


def metadata(number, name="E", fields={}, tags=b"", provider="P", event_id=None, level=4):
    return (i32(number) + wide(provider) + i32(number if event_id is None else event_id) +
            wide(name) + bytes(8) + i32(0, level) + field_list(fields, False) + tags)


class NetTrace:
    """A file whose tick 0 is at 10**18 ns. @layout is compressed, padded or unpadded."""

    def __init__(self, layout="compressed", version=4, rate=10**9, pointer_size=8):
        self.layout, self.data, self.event_ends = layout, SIGNATURE, []
        self.begin("Trace", version)
        self.data += struct.pack("<8HQQ4IB", 2001, 9, 0, 9, 1, 46, 40, 0, 0, rate, pointer_size, 42,
                                 4, 10**6, 6)

    def begin(self, name, version=2):
        self.data += b"\5\5\1" + i32(version, version, len(name)) + name.encode() + b"\6"

    def block(self, name, body, version=2):
        self.begin(name, version)
        self.data += i32(len(body))
        self.data += bytes(-len(self.data) % 4) + body + b"\6"
        return self

    def encode(self, r, last):
        if self.layout == "compressed":
            numbers = (r.type, (r.sequence - last.sequence - 1) % 2**32, r.tid, r.cpu, r.tid,
                       r.stack, (r.ticks - last.ticks) % 2**64)
            return (bytes([0xbf | r.sorted << 6]) + b"".join(map(varint, numbers)) + r.activity +
                    r.related + varint(len(r.payload)) + r.payload)
        return struct.pack("<3I2Q2IQ16s16sI", 76 + len(r.payload), r.type | (not r.sorted) << 31,
                           r.sequence, r.tid, r.tid, r.cpu, r.stack, r.ticks, r.activity,
                           r.related, len(r.payload)) + r.payload

    def events(self, *records, name="EventBlock"):
        body, ends = struct.pack("<HH20x", 24, self.layout == "compressed"), []
        for record, last in zip(records, (Record(0, 0, 0), *records)):
            body += self.encode(record, last)
            ends.append(len(body))
            body += bytes(-len(body) % 4 if self.layout == "padded" else 0)
        self.block(name, body)
        if name == "EventBlock":
            self.event_ends += [len(self.data) - 1 - len(body) + end for end in ends]
        return self

    def define(self, *payloads):
        return self.events(*(Record(0, 0, 0, p) for p in payloads), name="MetadataBlock")

    def stacks(self, first, *stacks):
        return self.block("StackBlock",
                          i32(first, len(stacks)) + b"".join(i32(len(s)) + s for s in stacks))

    def point(self, ticks, threads={}):
        return self.block("SPBlock", struct.pack("<QI", ticks, len(threads)) +
                          b"".join(struct.pack("<QI", *each) for each in threads.items()))

    def __bytes__(self):
        return self.data + b"\1"


class Parsed:
    """A compressed file, with loss counted as cautiously as TraceEvent counts it."""

    def __init__(self, data):
        self.types, self.events, self.stacks, self.lost, self.threads = [], [], [], 0, {}
        stream = Stream(data)
        assert stream.read(len(SIGNATURE)) == SIGNATURE
        while stream.take("B") != 1:
            version, _, size = stream.take("<2xIII")
            name = stream.read(size + 1)[:-1]
            assert version == (4 if name == b"Trace" else 2)
            if name == b"Trace":
                self.pid, self.nr_cpus = stream.take("<36xII4x")
            else:
                size = stream.take("<I")
                stream.read(-stream.tell() % 4)
                self.block(name, Stream(stream.read(size)))
            assert stream.take("B") == 6
        assert not stream.more()

    def reach(self, thread, expected, sequence):
        if self.threads.get(thread):
            gap = (expected - self.threads[thread]) % 2**32
            assert gap < 2**31
            self.lost += gap
        self.threads[thread] = sequence

    def block(self, name, body):
        if name == b"SPBlock":
            for _ in range(body.take("<8xI")):
                thread, sequence = body.take("<QI")
                self.reach(thread, sequence, sequence)
        elif name == b"StackBlock":
            self.stacks += [body.read(body.take("<I")) for _ in range(body.take("<4xI"))]
        else:
            assert body.take("<HH16x") == (20, 1) and body.more()
            for record in self.records(body):
                if name == b"EventBlock":
                    assert record.sorted and 1 <= record.type <= len(self.types)
                    self.reach(record.tid, record.sequence - 1, record.sequence)
                    self.events.append(record)
                else:
                    self.types.append(record.payload)

    @staticmethod
    def records(body):
        def number():
            byte = body.take("B")
            return byte if byte < 128 else byte & 127 | number() << 7

        kind = sequence = ticks = tid = cpu = stack = size = 0
        activity = related = bytes(16)
        while body.more():
            flags = body.take("B")
            kind = number() if flags & 1 else kind
            if flags & 2:
                sequence, _, cpu = (sequence + number() + 1) % 2**32, number(), number()
            elif kind:
                sequence += 1
            tid = number() if flags & 4 else tid
            stack = number() if flags & 8 else stack
            ticks = (ticks + number()) % 2**64
            activity = body.read(16) if flags & 16 else activity
            related = body.read(16) if flags & 32 else related
            size = number() if flags & 128 else size
            yield Record(kind, sequence, ticks, body.read(size), tid, cpu, stack, activity, related,
                         bool(flags & 64))
