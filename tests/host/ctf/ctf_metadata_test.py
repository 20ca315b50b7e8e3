# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""babeltrace2 finds the right names, values and times with the metadata that evring writes."""

import random
import re
import struct

import ctf_maker as m
from ctf_maker import CONST, VAR, Trace, TraceCase, define, run


def array(*values):
    return "[ " + ", ".join(f"[{i}] = {value}" for i, value in enumerate(values)) + " ]"


def hex_array(data):
    return array(*(f"0x{value:X}" for value in data))


def typed_fields(order):
    """(definition, value, how babeltrace2 shows it) for each kind of field."""
    def pack(form, *values):
        return struct.pack(order + form, *values)

    def one(encoding, form, data, shown, count=0):
        return define("v", encoding, form, count, order), data, shown

    sixteen = bytes(range(16))
    return [
        one(m.V8, m.DEFAULT, b"\xfe", "v = 254"),
        one(m.V8, m.SIGNED, b"\xfe", "v = -2"),
        one(m.V8, m.LATIN1, b"x", 'v = "x"'),
        one(m.V8, m.BOOL, b"\2", 'v = ( "true" : container = 2 )'),
        one(m.V8, m.FLOAT, b"\7", "v = 7"),
        one(m.V16, m.SIGNED, pack("h", -300), "v = -300"),
        one(m.V16, m.PORT, b"\x1f\x90", "v = 8080"),
        one(m.V16, m.UTF, pack("H", 0x20ac), "v = 0x20AC"),
        one(m.V16, m.BYTES, b"\1\2", "v = " + hex_array([1, 2])),
        one(m.V32, m.HEX, pack("I", 0xdeadbeef), "v = 0xDEADBEEF"),
        one(m.V32, m.PID, pack("i", -1), "v = -1"),
        one(m.V32, m.BOOL, pack("I", 0), 'v = ( "false" : container = 0 )'),
        one(m.V32, m.ERRNO, pack("i", 2), 'v = ( "ENOENT" : container = 2 )'),
        one(m.V32, m.ERRNO, pack("i", -5), 'v = ( "-EIO" : container = -5 )'),
        one(m.V32, m.ERRNO, pack("i", 999), "v = ( <unknown> : container = 999 )"),
        one(m.V32, m.FLOAT, pack("f", 1.5), "v = 1.5"),
        one(m.V32, m.IP, bytes([10, 0, 0, 1]), "v = " + array(10, 0, 0, 1)),
        one(m.V64, m.UNSIGNED, pack("Q", 2**64 - 1), f"v = {2**64 - 1}"),
        one(m.V64, m.TIME, pack("q", -7), "v = -7"),
        one(m.V64, m.FLOAT, pack("d", -0.25), "v = -0.25"),
        one(m.V128, m.GUID, sixteen, "v = " + hex_array(sixteen)),
        one(m.V128, m.OLD_IP, sixteen, "v = " + hex_array(struct.unpack(">8H", sixteen))),
        one(m.Z8, m.DEFAULT, b"text\0", 'v = "text"'),
        one(m.S8, m.DEFAULT, pack("H", 3) + "é!".encode(), 'v_len = 3, v = "é!"'),
        one(m.S8, m.SIGNED, pack("H", 1) + b"\5", "v_len = 1, v = " + hex_array([5])),
        one(m.Z16, m.DEFAULT, pack("3H", 2, 65, 66), "v_len = 2, v = " + hex_array(b"AB")),
        one(m.S32, m.DEFAULT, pack("HI", 1, 0x1f600), "v_len = 1, v = " + hex_array([0x1f600])),
        one(m.BINARY, m.DEFAULT, pack("H", 0), "v_len = 0, v = [ ]"),
        one(m.BINARY, m.UTF, pack("H", 2) + b"hi", 'v_len = 2, v = "hi"'),
        one(m.V16 | CONST, m.DEFAULT, pack("2H", 1, 2), "v = " + array(1, 2), 2),
        one(m.V8 | CONST, m.LATIN1, b"ab\0\0", 'v = "ab"', 4),
        one(m.V32 | VAR, m.SIGNED, pack("Hi", 1, -9), "v_len = 1, v = " + array(-9)),
        one(m.Z8 | VAR, m.DEFAULT, pack("H", 2) + b"a\0b\0", 'v_len = 2, v = [ [0] = "a", '
            '[1] = "b" ]'),
        one(m.S8 | VAR, m.DEFAULT, pack("2H", 1, 1) + b"s",
            "v_len = 1, v = " + array('{ len = 1, value = "s" }')),
        one(m.V32 | CONST, m.IP, bytes([1, 2, 3, 4]),
            "v = " + array("{ value = " + array(1, 2, 3, 4) + " }"), 1),
        (define("v", m.STRUCT | VAR, 2) + define("v", m.STRUCT, 1) + define("v", m.S8) +
         define("n", m.V8), pack("2H", 1, 1) + b"z\3",
         "v_len = 1, v = " + array('{ v = { v_len = 1, v = "z" }, n = 3 }')),
    ]


def any_value(rng, encoding, order):
    unit = [0, 0, 1, 2, 4, 8, 16, 1, 2, 4, 1, 2, 4, 1][encoding]
    if encoding <= m.V128:
        return b"A" * unit
    count = rng.randint(1, 5)
    if encoding == m.Z8:
        return b"A" * count + b"\0"
    return struct.pack(order + "H", count) + b"A" * unit * count


class Metadata(TraceCase):
    def shown(self, trace, records):
        """babeltrace2's line for each (id, body), once evring has found all of them too."""
        trace.stream().packet([(number, i + 1, body) for i, (number, body) in enumerate(records)])
        path = trace.save(self.folder / "t")
        self.assertEqual(len(self.printed(path)), len(records))
        return [line for _, line in self.babeltrace(path)[0]]

    def fields(self, trace, records):
        return [line.split("{ cpu_id = 0 }, ")[1] for line in self.shown(trace, records)]

    def test_values_in_both_byte_orders(self):
        trace = Trace()
        cases = [(order, *case) for order in "<>" for case in typed_fields(order)]
        records = [(trace.declare("E", definition, order=order), data)
                   for order, definition, data, _ in cases]
        self.assertEqual(self.fields(trace, records), [f"{{ {case[3]} }}" for case in cases])

    def test_every_encoding_format_and_array_has_the_right_size(self):
        trace, records, rng = Trace(), [], random.Random(1)
        for order in "<>":
            for encoding in range(m.V8, m.BINARY + 1):
                for form in range(20):
                    values = [any_value(rng, encoding, order) for _ in range(5)]
                    values.insert(3, struct.pack(order + "H", 2))
                    fields = (define("a", encoding, form) +
                              define("b", encoding | CONST, form, 2, order) +
                              define("c", encoding | VAR, form) + define("end", m.V8))
                    records.append((trace.declare("E", fields, order=order),
                                    b"".join(values) + b"\x2a"))
        lines = self.shown(trace, records)
        self.assertEqual([line[-10:] for line in lines], ["end = 42 }"] * len(records))

    def test_hostile_and_repeated_field_names(self):
        names = {
            "struct": "struct", "event": "event", "u8": "u8", "Bool": "Bool_", "": "field",
            "é": "field_2", "a-b": "a_b_2", "a_b": "a_b", "9": "9", "__x": "__x", "_x": "_x_2",
            "id": "id", "timestamp": "timestamp", "n;unit=ms": "n", "n": "n_3", "n_2": "n_2",
            '*/ "; }': "field_3",
        }
        trace = Trace()
        fields = b"".join(define(name, m.V8) for name in names)
        records = [(trace.declare("E", fields), bytes(len(names))),
                   (trace.declare("E", define("_s", m.S8) + define("s_len", m.V8)), b"\1\0x\7")]
        lines = self.fields(trace, records)
        self.assertEqual(re.findall(r"(\w+) = 0", lines[0]), list(names.values()))
        self.assertEqual(lines[1], '{ _s_len_2 = 1, _s = "x", s_len = 7 }')

    def test_thousands_of_fields_of_one_name(self):
        trace = Trace()
        line, = self.fields(trace, [(trace.declare("E", b"a\0\2" * 3000), bytes(3000))])
        self.assertEqual(len(set(re.findall(r"(\w+) = 0", line))), 3000)

    def test_hostile_event_and_host_names(self):
        names = {'a" } /*': "a%22 } /*", "*/\\n%": "*/%5Cn%25", "é\n\x1b": "é%0A%1B",
                 "": "", "E;attribute=1": "E"}
        trace = Trace(host='"; \\')
        lines = self.shown(trace, [(trace.declare(name), b"") for name in names])
        self.assertEqual([line.split(" Acme:")[1].split(": {")[0] for line in lines],
                         list(names.values()))

    def test_levels(self):
        trace = Trace()
        records = [(trace.declare("E", tracepoint=f"Acme_L{level:x}K0"), b"")
                   for level in (1, 2, 3, 4, 5, 255)]
        self.assertEqual([int(re.search(r"\((\d+)\)", line)[1])
                          for line in self.shown(trace, records)], [2, 3, 4, 6, 14, 14])

    def test_context_activities_extensions_and_trailer(self):
        trace = Trace(["tid", "pid", "comm", "irq", "preempt", "stack"])
        number = trace.declare("E", define("trailer", m.V8), ids=2, flags=3)
        body = (struct.pack("<ii16sBBH2Q", 7, 8, b"kworker", 2, 1, 2, 16, 32) + b"\1" * 16 +
                b"\2" * 16 + b"\x09" + b"\4\0\0\0\1\0" + b"\1\0\xee")
        self.assertEqual(self.fields(trace, [(number, body)]), [
            '{ tid = 7, pid = 8, comm = "kworker", irq = 0x2, preempt = 1, stack_len = 2, '
            f"stack = {hex_array([16, 32])} }}, {{ activity = {hex_array([1] * 16)}, "
            f"related_activity = {hex_array([2] * 16)} }}, {{ trailer = 9, extensions_len = 4, "
            f"extensions = {hex_array([0, 0, 1, 0])}, trailer_2_len = 1, "
            f"trailer_2 = {hex_array([0xee])} }}"])

    def test_deepest_nesting_and_structs_left_open(self):
        trace = Trace()
        records = [(trace.declare("E", define("s", m.STRUCT, 1) * 8 + define("n", m.V8)), b"\1"),
                   (trace.declare("E", define("n", m.V8) + define("s", m.STRUCT, 5)), b"\2")]
        self.assertEqual(self.fields(trace, records),
                         ["{ " + "s = { " * 8 + "n = 1" + " }" * 9, "{ n = 2, s = { } }"])

    def test_clock_offsets_around_1970(self):
        for epoch in (m.EPOCH + 999_999_999, 0, -1, -2_000_000_000, -2_500_000_001):
            trace = Trace(epoch=epoch)
            trace.stream().packet([(trace.declare("E"), 3_000_000_000, b"")])
            result = run("babeltrace2", "--clock-seconds", trace.save(self.folder / str(epoch)))
            seconds, rest = divmod(epoch + 3_000_000_000, 10**9)
            self.assertTrue(result.stdout.startswith(f"[{seconds}.{rest:09}]"), result)

    def test_names_suit_trace_compass(self):
        trace = Trace()
        trace.declare("sched_switch", tracepoint="sched_L5K0", flags=4)
        text = (trace.save(self.folder / "t") / "metadata").read_text()
        for setting in ('domain = "kernel"', 'tracer_name = "perf"', '"sched:sched_switch"'):
            self.assertIn(setting, text)
