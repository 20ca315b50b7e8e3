# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Reading and writing NetTrace."""

import collections
import json
import random
import struct
import uuid
from pathlib import Path

import event_files as eh
import nettrace_files as nt
from foreign_files import (EPOCH, ID, PARENT, ForeignCase, heph_epoch, heph_event,
                           heph_packets, nanoseconds, recording)
from nettrace_files import NetTrace, Parsed, Record, i32, metadata, tag, wide

LAYOUTS = "compressed", "padded", "unpadded"
# Each type, with the bytes and the printed form of a value
SCALARS = {
    "bool": (nt.BOOL, i32(1), True), "char": (nt.CHAR, b"\xa9\3", "Ω"),
    "s8": (nt.S8, b"\x80", -128), "u8": (nt.U8, b"\xff", 255), "s16": (nt.S16, b"\0\x80", -2**15),
    "u16": (nt.U16, b"\1\2", 513), "s32": (nt.S32, i32(2**31), -2**31), "u32": (nt.U32, i32(5), 5),
    "s64": (nt.S64, b"\xff" * 8, -1), "u64": (nt.U64, b"\xff" * 8, 2**64 - 1),
    "float": (nt.FLOAT, struct.pack("<f", 1.5), 1.5),
    "double": (nt.DOUBLE, struct.pack("<d", -1e100), -1e100),
    "date": (nt.DATE, struct.pack("<Q", 116444736000000001), "1970-01-01T00:00:00.0000001Z"),
    "guid": (nt.GUID, ID.bytes_le, str(ID)), "string": (nt.STRING, wide("é世😀"), "é世😀"),
}


def everything(layout, **options):
    """Each type alone and in an array, nesting, tags, ids, stacks and loss."""
    plain = {name: kind for name, (kind, _, _) in SCALARS.items()}
    arrays = {name: [kind] for name, kind in plain.items()}
    nested = {"o": {"points": [{"x": nt.S8, "id": nt.GUID}], "rows": [[nt.U8]]}}
    values = [data for _, data, _ in SCALARS.values()]
    return NetTrace(layout, **options).define(
        metadata(1, "Plain", {"": plain}, tag(1, b"\x09")),
        metadata(2, "Arrays", tags=tag(77, b"?") + tag(2, nt.field_list(arrays, True))),
        metadata(3, "Nested", tags=tag(2, nt.field_list(nested, True)), level=0),
        metadata(4, ""),
    ).stacks(1, b"", struct.pack("<QQ", 0xa, 0xb)).events(
        Record(1, 1, 10, b"".join(values), cpu=3, stack=2, activity=ID.bytes_le,
               related=PARENT.bytes_le),
        Record(2, 2, 20, b"".join(b"\2\0" + 2 * value for value in values), stack=1),
        Record(3, 1, 30, b"\1\0\xfe" + ID.bytes_le + b"\2\0\1\0\5\0\0", tid=2**40),
        Record(4, 6, 40, b"\1\2\3"),
    ).point(50, {7: 8})


class Samples(ForeignCase):
    def check_listing(self, events, lines, mismatched):
        self.assertEqual(len(events), len(lines))
        for ours, theirs in zip(events, lines):
            self.assertEqual(nanoseconds(ours) - nanoseconds(events[0]),
                             theirs["ticks"] - lines[0]["ticks"])
            self.assertEqual(ours["event"],
                             theirs["name"].replace("/Transfer", "").replace("/", ""))
            self.assertEqual(int(ours.get("keyword", "0"), 16), int(theirs["keywords"], 16))
            for key in "provider", "id", "version", "level", "opcode", "pid", "tid":
                self.assertEqual(ours.get(key) or 0, theirs[key], key)
            self.assertEqual([ours.get(key, str(uuid.UUID(int=0)))
                              for key in ("activity", "related_activity")],
                             [theirs["activity"], theirs["related"]])
            if "chars" in theirs["fields"]:
                theirs["fields"]["chars"] = list(theirs["fields"]["chars"])
            if not theirs["fields"] or (mismatched and theirs["name"] != "ProcessInfo"):
                self.assertEqual((ours["fields"], bytes.fromhex(ours.get("trailer", "")).hex()),
                                 ({}, theirs["payload"]))
            else:
                self.assertEqual(ours["fields"], theirs["fields"])

    def test_counts_and_values_survive_ctf(self):
        for path in self.samples("nettrace"):
            with self.subTest(path.name):
                events, listing = self.events(path), Path(f"{path}.jsonl")
                self.assertEqual(self.said, "")
                self.assertEqual(events, sorted(events, key=lambda e: e["time"]))
                if listing.exists():
                    lines = list(map(json.loads, listing.read_bytes().splitlines()))
                    self.check_listing(events, lines, "mismatch" in path.name)
                else:
                    counts = collections.Counter(
                        (e["provider"], e.get("id", 0), e.get("version", 0)) for e in events)
                    self.assertCountEqual(["%s\t%d\t%d\t%d" % (*k, n) for k, n in counts.items()],
                                          Path(f"{path}.counts.tsv").read_text().splitlines())
                back = self.through_ctf(path, "nettrace")
                self.assertNotIn("leaves out", self.said)
                self.assertEqual(self.events(back), events)


class Reading(ForeignCase):
    def load(self, trace, **options):
        return self.events(self.save("in", bytes(trace)), **options)

    def numbered(self, *sequences):
        return NetTrace().define(metadata(1)).events(
            *(Record(1, n, time) for time, n in enumerate(sequences)))

    def test_everything_in_each_layout_and_version(self):
        values = {name: value for name, (_, _, value) in SCALARS.items()}
        for layout, version in zip(LAYOUTS, (4, 5, 4)):
            plain, arrays, nested, gap, bare, point = self.load(everything(layout, version=version))
            del plain["annotations"]
            self.assertEqual(plain, {
                "time": "2001-09-09T01:46:40.000000010Z", "time_ns": 10**18 + 10,
                "cpu": 3, "pid": 42, "tid": 7,
                "provider": "P", "event": "Plain", "level": 4, "fields": {"": values}, "opcode": 9,
                "id": 1, "activity": str(ID), "related_activity": str(PARENT),
                "stack": ["0xA", "0xB"]})
            self.assertEqual(arrays["fields"], {name: [v, v] for name, v in values.items()})
            self.assertEqual((nested["tid"], nested["cpu"], nested["level"], nested["fields"]), (
                2**40, None, None, {"o": {"points": [{"x": -2, "id": str(ID)}],
                                          "rows": [{"items": [5]}, {"items": []}]}}))
            self.assertEqual((bare["event"], bare["trailer"]), ("Event4", "01 02 03"))
            self.assertEqual([gap["fields"], point["fields"]], [
                {"count": 3, "full": 3, "since": arrays["time"]},
                {"count": 2, "full": 2, "since": bare["time"]}])

    def test_everything_survives_ctf(self):
        self.evring("convert", self.save("in", bytes(everything("padded"))), "via.trace")
        self.evring("convert", "via.trace", "back.nettrace")
        self.assertNotIn("leaves out", self.said)
        self.assertEqual(*([e for e in self.events(name) if e["provider"] != "evring"]
                           for name in ("in", "back.nettrace")))
        back = Parsed((self.folder / "back.nettrace").read_bytes())
        self.assertEqual((back.lost, back.pid, back.nr_cpus), (5, 42, 4))
        for event in back.events:
            self.assertIn(event.payload, (self.folder / "in").read_bytes())

    def test_a_payload_that_is_not_as_described_is_bytes(self):
        deep = nt.U8
        for _ in range(40):
            deep = {"o": deep}
        for fields in ({"a": nt.BOOL}, {"a": nt.U8}, {"a": nt.STRING}, {"a": 99}, deep,
                       {"a": [nt.U8]}):
            event, = self.load(NetTrace().define(metadata(1, "E", fields))
                               .events(Record(1, 1, 0, b"\1\2")))
            self.assertEqual((event["fields"], event["trailer"]), ({}, "01 02"))

    def test_a_long_payload_of_bytes_survives_ctf(self):
        payload = random.Random(1).randbytes(100000)
        event, = self.load(NetTrace().define(metadata(21, "")).events(Record(21, 1, 0, payload)))
        self.assertEqual(bytes.fromhex("".join(event["fields"]["evring.payload"])), payload)
        back = Parsed(self.through_ctf("in", "nettrace").read_bytes())
        self.assertEqual((back.types, back.events[0].payload),
                         ([metadata(1, "", event_id=21)], payload))

    def test_odd_names_and_empty_objects(self):
        event, = self.load(NetTrace().define(
            metadata(1, "É", {"none": {}, "n": nt.U8}, provider="My Source:1"))
            .events(Record(1, 1, 0, b"\5")))
        self.assertEqual((event["provider"], event["event"], event["fields"]),
                         ("My_Source_1", "É", {"n": 5}))

    def test_an_id_past_16_bits_is_not_taken_for_another(self):
        event, = self.load(NetTrace().define(metadata(1, "", event_id=70000))
                           .events(Record(1, 1, 0, b"")))
        self.assertEqual((event["event"], event.get("id", 0)), ("Event70000", 0))

    def test_stacks_last_until_a_sequence_point(self):
        trace = NetTrace(pointer_size=4).define(metadata(1)).stacks(1, i32(1, 2))
        trace.events(Record(1, 1, 1, stack=1, sorted=False)).point(2)
        trace.events(Record(1, 2, 3, stack=1)).stacks(1, i32(3)).events(Record(1, 3, 4, stack=1))
        self.assertEqual([e.get("stack") for e in self.load(trace)],
                         [["0x1", "0x2"], None, ["0x3"]])

    def test_events_are_sorted_on_any_clock(self):
        for layout in LAYOUTS:
            trace, dice = NetTrace(layout, rate=3124099).define(metadata(1)), random.Random(1)
            for first in range(0, 900, 300):
                times = dice.sample(range(first, first + 300), 300)
                trace.events(*(Record(1, first + n + 1, 10**5 * time, sorted=False)
                               for n, time in enumerate(times))).point(10**5 * (first + 300))
            self.assertEqual([nanoseconds(e) - EPOCH for e in self.events("-", stdin=bytes(trace))],
                             [n * 10**14 // 3124099 for n in range(900)])

    def test_loss(self):
        self.assertEqual(self.lost(self.load(self.numbered(3, 4, 9))), [2, 4])
        self.assertEqual(self.lost(self.load(self.numbered(1, 2, 3, 1, 2))), [])
        self.assertEqual(self.lost(self.load(self.numbered(2**32 - 2, 2**32 - 1, 0, 3))), [2])
        trace = self.numbered(1, 2).point(5, {7: 1, 8: 6}).events(Record(1, 3, 6))
        self.assertEqual(self.lost(self.load(trace)), [6])

    def test_a_cut_file_gives_its_whole_events(self):
        for layout, stride in zip(LAYOUTS, (3, 23, 29)):
            trace = NetTrace(layout).define(metadata(1)).stacks(1, bytes(8))
            trace.events(*(Record(1, n, 9 - n, b"x", sorted=False) for n in (1, 2))).point(9)
            data = bytes(trace.events(Record(1, 3, 10)))
            edges = [end - less for end in trace.event_ends for less in (0, 1)]
            for size in [*range(8, len(data), stride), *edges, len(data) - 1]:
                events = self.load(data[:size], status=1)
                self.assertEqual(len(events), sum(end <= size for end in trace.event_ends))
                self.assertRegex(self.said, r"^evring: in: offset \d+: .* cut short\n$")

    def test_other_versions_are_refused_by_name(self):
        for data, name in ((b"Nettrace" + i32(0, 6, 0), "NetTrace version 6"),
                           (NetTrace(version=3), "NetTrace version 3"),
                           (NetTrace(version=7), "NetTrace version 7"),
                           (bytes(NetTrace(version=3))[8:], "NetPerf"),
                           (NetTrace().block("SPBlock", b"", 3), "SPBlock has version 3")):
            self.load(data, status=1)
            self.assertRegex(self.said, f"{name}.*; evring reads version")

    def test_strings_can_be_filtered(self):
        self.save("in", bytes(everything("compressed").define(
            metadata(5, "Text", {"n": nt.U8, "s": nt.STRING})).events(
            *(Record(5, 9 + n, 60, bytes([n]) + wide(s)) for n, s in enumerate(["é世", "e", ""])))))
        for text, chosen in {'s == "é*"': [0], 's != "e" && n > 0': [2], 's == ""': [2]}.items():
            self.assertEqual([e["fields"]["n"] for e in self.events("in", "--filter", text)
                              if e["provider"] != "evring"], chosen)

    def test_joined_files_are_an_error_that_says_where_to_split_them(self):
        data = bytes(everything("compressed"))
        self.assertEqual(len(self.load(data * 2, status=1)), 6)
        self.assertIn(f"in: offset {len(data)}: more follows the end of the trace", self.said)

    def test_bad_metadata_after_its_event_is_an_error(self):
        self.load(NetTrace().events(Record(1, 1, 10, b"x", sorted=False)).define(i32(1)), status=1)
        self.assertIn("undefined metadata id 1", self.said)
        self.assertIn("a metadata record is malformed", self.said)

    def test_damage_is_named(self):
        for trace, why in ((self.numbered(1).events(Record(5, 2, 1)), "undefined metadata id 5"),
                           (self.numbered(1).define(metadata(1)), "defined twice"),
                           (self.numbered(1).block("Other", b""), "unknown type"),
                           (self.numbered(1).block("StackBlock", i32(1, 1, 99)), "does not fit"),
                           (self.numbered(1).point(2**63 - 1), "outside the years")):
            self.assertEqual(len(self.load(trace, status=1)), 1)
            self.assertRegex(self.said, rf"offset \d+: .*{why}")


class Writing(ForeignCase):
    def write(self, data):
        self.evring("convert", "--force", self.save("in", data), "out.nettrace")
        return Parsed((self.folder / "out.nettrace").read_bytes())

    def test_fields_named_like_its_own_come_back(self):
        last = {"evring.pid": eh.U32, "evring.duration_ns": eh.U64, "evring.field.n": eh.U32}
        self.write(b"".join(
            eh.dat("P_L4K0", eh.event("E", eh.field("evring.n", eh.U32) + eh.field(name, encoding),
                                      bytes(12 if encoding == eh.U64 else 8)))
            for name, encoding in last.items()))
        self.assertEqual([e["fields"] for e in self.events("out.nettrace")],
                         [{"evring.n": 0, name: 0} for name in last])

    def test_a_recording_keeps_its_events_and_loss(self):
        parsed = self.write(recording().seekable())
        self.assertIn("leaves out interrupt states, preemption depths\n", self.said)
        self.assertEqual(parsed.lost, 5 + 40 + 2**33)
        self.assertEqual(self.totals("out.nettrace"), (5, parsed.lost))
        self.assertEqual(self.essence("out.nettrace"), self.essence("in"))
        self.assertEqual((parsed.events[0].activity, parsed.events[0].related),
                         (ID.bytes_le, PARENT.bytes_le))
        self.assertEqual(*([(e["time"], e["cpu"], e.get("pid")) for e in self.events(name)[:7]]
                           for name in ("in", "out.nettrace")))

    def test_loss_before_the_first_event_leaves_the_pid_alone(self):
        parsed = self.write(bytes(NetTrace().define(metadata(1)).events(Record(1, 4, 0, b"x"))))
        self.assertEqual((parsed.lost, parsed.pid, parsed.events[0].payload), (3, 42, b"x"))

    def test_each_type_has_its_own_id(self):
        self.write(b"".join(eh.dat(tracepoint, eh.event(name, header=(0, number, 0)))
                            for tracepoint, name, number in (
                                ("T_L4K0", "A", 0), ("T_L4K0", "B", 0), ("t_L4K0", "A", 0),
                                ("T_L4K0", "C", 5), ("T_L4K0", "D", 5), ("T_L4K0", "B", 0))))
        self.assertIn("leaves out event ids", self.said)
        self.assertEqual([e.get("id", 0) for e in self.events("out.nettrace")],
                         [0, 0x8000, 0x8001, 5, 0x8002, 0x8000])

    def test_fields_of_either_byte_order(self):
        for order in "<>":
            fields = (eh.field("b", eh.U8, 7) + eh.field("port", eh.U16, 16) +
                      eh.field("t", eh.U32, 6) + eh.field("ip", eh.U32, 17) +
                      eh.field("pair", eh.U16 | eh.CONST_ARRAY, 2, count=2, order=order) +
                      eh.field("raw", eh.BINARY) + eh.field("s", eh.STR8) +
                      eh.field("maybe", eh.BINARY, 1))
            payload = (b"\1\0\x50" + struct.pack(order + "I4Bhh", 60, 10, 0, 0, 1, -1, 2) +
                       b"".join(eh.counted(v, order=order) for v in (b"\7", b"a\0b", b"")) + b"\t")
            parsed = self.write(eh.dat("T_L4K0", eh.event("E", fields, payload, order=order)))
            self.assertRegex(self.said, "parts of values .* exact field types")
            self.assertEqual(parsed.types[-1], metadata(3, provider="T", event_id=0, tags=tag(
                2, nt.field_list({"b": nt.BOOL, "port": nt.U16, "t": nt.DATE, "ip": nt.STRING,
                                  "pair": [nt.S16], "raw": [nt.U8], "s": nt.STRING,
                                  "maybe": nt.STRING, "trailer": [nt.U8]}, True))))
            self.assertEqual(self.events("out.nettrace")[0]["fields"], {
                "b": True, "port": 80, "t": "1970-01-01T00:01:00.0000000Z", "ip": "10.0.0.1",
                "pair": [-1, 2], "raw": [7], "s": "a\ufffdb", "maybe": "null", "trailer": [9]})

    def test_an_event_that_is_too_large_counts_as_lost(self):
        parsed = self.write(b"".join(
            eh.dat("T_L4K0", eh.event("E", eh.field("s", eh.Z8), b"x" * size + b"\0"))
            for size in (32766, 32767)))
        self.assertIn("events too large", self.said)
        self.assertEqual((len(parsed.events), parsed.lost), (1, 1))

    def test_stacks_are_interned_across_sequence_points(self):
        trace = NetTrace().define(metadata(1)).stacks(1, *(i32(n, 0) for n in range(1, 4)))
        parsed = self.write(bytes(trace.events(*(Record(1, n + 1, n, bytes(2000), stack=n % 4)
                                                 for n in range(800)))))
        self.assertEqual(len(parsed.stacks), 6)
        self.assertEqual(self.events("out.nettrace"), self.events("in"))

    def test_a_duration_becomes_an_activity_and_comes_back(self):
        self.write(heph_epoch() + heph_event("Inner", 20, 30, attributes={"n": (1, 2)}) +
                   heph_event("Outer", 10, 40, counter=1))
        events = self.events("out.nettrace")
        self.assertEqual([(nanoseconds(e) - EPOCH, e["event"], e["opcode"], e["fields"])
                          for e in events], [(10, "Outer", 1, {}), (20, "Inner", 1, {"n": 2}),
                                             (30, "Inner", 2, {}), (40, "Outer", 2, {})])
        self.assertEqual(len({e["activity"] for e in events}), 2)
        packets = heph_packets(self.evring("convert", "--to", "heph", "out.nettrace", "-"))
        self.assertEqual([(p.description, p.start - EPOCH, p.end - EPOCH) for p in packets],
                         [("Inner", 20, 30), ("Outer", 10, 40)])

    def test_an_event_with_a_duration_keeps_its_opcode(self):
        self.write(heph_epoch() + heph_event("Send", 200, 230, attributes={
            "n": (1, 2), "evring.opcode": (1, 9)}))
        event, = self.events("out.nettrace")
        self.assertEqual((event["opcode"], event["duration_ns"], event["fields"]),
                         (9, 30, {"n": 2}))

    def test_a_time_without_a_wall_clock_does_not_become_a_date(self):
        self.write(heph_event(start=1500))
        self.assertEqual(self.events("out.nettrace")[0]["time"], 0.0000015)

    def test_a_pipe_and_a_trace_without_events(self):
        data = self.evring("convert", "--to", "nettrace", "-", "-", stdin=heph_epoch())
        self.assertEqual(Parsed(data).events, [])
        self.assertEqual(self.events("-", stdin=data), [])

    def test_a_failure_leaves_nothing(self):
        self.check_failures_leave_nothing("nettrace")


class Merging(ForeignCase):
    def test_formats_merge_on_the_wall_clock(self):
        self.evring("convert", self.save("perf", recording().seekable()), "kernel.trace")
        self.save("net", bytes(NetTrace(rate=10**7).define(metadata(1))
                               .events(Record(1, 1, 2), Record(1, 2, 8))))
        self.save("heph", heph_epoch(EPOCH - 1000) + heph_event(start=1450) +
                  heph_event(start=990, end=2000, counter=1))
        self.assertEqual([(nanoseconds(e) - EPOCH, e["provider"]) for e in
                          self.events("net", "kernel.trace", "heph") if e["provider"] != "evring"],
                         [(-10, "heph"), (100, "Disk"), (150, "Disk"), (200, "P"), (400, "Disk"),
                          (450, "heph"), (500, "Disk"), (600, "Disk"), (800, "P")])
