# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Reading and writing Heph's format."""

import json
import os
import random
import struct
from pathlib import Path

from event_files import (BINARY, STRUCT, U8, U16, U32, U128, VAR_ARRAY, Z8, Z16, Perf, counted,
                         dat, event, field)
from foreign_files import (EPOCH, ID, ForeignCase, heph_epoch, heph_event,
                           heph_packets, nanoseconds, recording)


class Samples(ForeignCase):
    def test_values_survive_ctf(self):
        for path in self.samples("heph"):
            with self.subTest(path.name):
                epoch, *packets = map(json.loads, Path(f"{path}.jsonl").read_text().splitlines())
                events = self.events(path)
                self.assertEqual(
                    [(nanoseconds(e), e["duration_ns"], e["tid"], e.get("substream", 0),
                      e["event"], e["fields"], e["level"]) for e in events],
                    [(epoch["epoch"] + p["start"], p["end"] - p["start"], p["stream"],
                      p["substream"], p["description"],
                      {a["name"]: a["value"] for a in p["attributes"]}, None)
                     for p in sorted(packets, key=lambda p: p["start"])])
                back = self.through_ctf(path, "heph")
                self.assertNotIn("leaves out", self.said)
                self.assertEqual(self.events(back), events)
                self.assertCountEqual(*([p._replace(counter=0) for p in heph_packets(data)]
                                        for data in (back.read_bytes(), path.read_bytes())))


class Reading(ForeignCase):
    def load(self, *packets, **options):
        return self.events(self.save("in", b"".join(packets)), **options)

    def lost_for(self, counters):
        return self.lost(self.load(*(heph_event(start=i, counter=n)
                                     for i, n in enumerate(counters))))

    def test_every_type_survives_ctf(self):
        values = {"u": (1, 2**64 - 1), "i": (2, -2**63), "f": (3, 0.25), "s": (4, "é😀"),
                  "us": (0x81, [1, 2]), "is": (0x82, [-1]), "fs": (0x83, []),
                  "ss": (0x84, ["", "x"])}
        data = heph_epoch() + heph_event("a::b; c", 5, 9, 3, 0, 2**64 - 1, values)
        self.assertEqual(self.load(data)[0]["fields"], {k: v for k, (_, v) in values.items()})
        self.assertEqual(self.through_ctf("in", "heph").read_bytes(), data)

    def test_events_come_by_start_however_late_they_were_written(self):
        dice = random.Random(1)
        starts = [max(0, end - dice.choice([1, 50, 5000, 10**6]) // dice.randint(1, 9))
                  for end in range(12000)]
        data = b"".join(heph_event("e", start, end, counter=end, attributes={"n": (1, end)})
                        for end, start in enumerate(starts))
        events = self.events("-", stdin=heph_epoch() + data)
        times = [nanoseconds(e) - EPOCH for e in events]
        self.assertEqual(times, sorted(starts))
        self.assertEqual(times, [starts[e["fields"]["n"]] for e in events])
        self.assertEqual(len({e["fields"]["n"] for e in events}), len(starts))

    def test_gaps_are_loss(self):
        self.assertEqual(self.lost_for([0, 1, 5, 6, 9]), [3, 2])
        self.assertEqual(self.lost_for([4]), [4])
        self.assertEqual(self.lost_for([2**32 - 2, 2**32 - 1, 0, 1]), [])
        self.assertEqual(self.lost_for([2**32 - 2, 1]), [2])
        self.assertEqual(self.lost_for(range(0, 80, 2)), [1] * 39)

    def test_shared_streams_and_cloned_logs_are_not(self):
        self.assertEqual(self.lost_for([1, 0, 4, 2, 3, 5]), [])
        self.assertEqual(self.lost_for([0, 4, 2, 5]), [2])
        self.assertEqual(self.lost_for([0, 1, 2, 3, 0, 4, 1, 5, 2]), [])
        self.assertEqual(self.lost_for([*range(9), 0, 1, 4]), [2])

    def test_each_joined_file_counts_from_zero(self):
        def part(epoch, counters):
            return heph_epoch(epoch) + b"".join(heph_event(counter=n) for n in counters)

        for first, second, step, lost in (
                (range(50), [3, 4, 9], 100, 7), (range(3), [10, 11], 100, 10),
                ([2, 3], [0, 1, 3], 100, 3), ([3, 4, 9], [3, 4, 9], 0, 14),
                (range(3), [3, 5], 100, 1), (range(3), [5, 6], 0, 2)):
            self.save("in", part(EPOCH, first) + part(EPOCH + step, second))
            self.assertEqual(self.totals("in"), (len(first) + len(second), lost), second)

    def test_joined_conversions_add_up_their_loss(self):
        def converted(count, epoch, mode):
            perf = Perf(epoch=epoch)
            perf.sample(perf.eventheader("P_L4K0"), 1, event("E"))
            perf.add(2, perf.pack("QQ", 1, count), time=2)
            return self.evring("convert", "--to", "heph", "-", "-", stdin=mode(perf))

        for epoch in EPOCH, None:
            for mode in Perf.seekable, Perf.pipe:
                self.save("in", b"".join(converted(n, epoch, mode) for n in (5, 5, 40, 3)))
                self.assertEqual(self.totals("in"), (4, 53))

    def test_epochs(self):
        self.assertEqual(self.load(heph_event(start=1500))[0]["time"], 0.0000015)
        events = self.load(heph_event(start=1), heph_epoch(), heph_epoch(EPOCH - 10),
                           heph_event(start=2, counter=1))
        self.assertEqual([nanoseconds(e) - EPOCH for e in events], [-8, 1])

    def test_an_unknown_option_is_skipped_with_a_warning(self):
        option = struct.pack(">IIH5s", 0x75D11D4D, 15, 4, b"nameX")
        self.assertEqual(len(self.load(option, heph_event())), 1)
        self.assertIn("options other than the epoch", self.said)

    def test_a_cut_file_gives_its_whole_events(self):
        packets = [heph_epoch()] + [heph_event(start=n, counter=n) for n in range(2)]
        ends = [len(b"".join(packets[:n])) for n in range(4)]
        for size in range(4, ends[-1]):
            whole = max(n for n, end in enumerate(ends) if end <= size)
            events = self.load(b"".join(packets)[:size], status=int(size not in ends))
            self.assertEqual(len(events), max(0, whole - 1))
            if size not in ends:
                self.assertRegex(self.said, f"offset {ends[whole]}: .* cut short")

    def test_a_bad_packet_costs_only_itself(self):
        bad_type = heph_event(counter=1, attributes={"n": (1, 0)}).replace(b"n\1", b"n\x80")
        for bad, why in (bad_type, "malformed attribute"), (heph_event("e", 2, 1), "ends before"):
            events = self.load(heph_event(), bad, heph_event(start=9, counter=2), status=1)
            self.assertEqual(len([e for e in events if e["event"] == "e"]), 2)
            self.assertRegex(self.said, f"offset 43: .*{why}")

    def test_each_pass_of_a_report_takes_the_same_selection(self):
        self.save("in", heph_event("Work", 1, 9, stream=7))
        self.assertIn(b"heph:Work  1 complete",
                      self.evring("report", "in", "--pid", ",".join(map(str, range(100)))))

    def test_a_pipe_is_copied_to_tmpdir(self):
        self.events("-", stdin=heph_event(), status=1, env={**os.environ, "TMPDIR": "none"})
        self.assertIn("in none: No such file or directory; set TMPDIR", self.said)

    def test_a_huge_packet_is_refused(self):
        self.load(struct.pack(">II", 0xC1FC1FB7, 2**31), status=1)
        self.assertIn("at most 16 MiB", self.said)


class Writing(ForeignCase):
    def write(self, data):
        self.evring("convert", "--force", self.save("in", data), "out.heph")
        return [p for p in heph_packets((self.folder / "out.heph").read_bytes())
                if p.description not in ("evring:host", "evring:end")]

    def test_an_activity_becomes_a_duration_and_comes_back(self):
        packets = self.write(recording(lossy=False).seekable())
        self.assertEqual([(p.description, p.stream, p.start - EPOCH, p.end - EPOCH)
                          for p in packets],
                         [("Disk:Note", 7, 150, 150), ("Disk:Request", 7, 100, 400),
                          ("Disk:Done", 8, 500, 500), ("Disk:Request", 7, 600, 600)])
        self.assertLessEqual({"n": 1, "stop.n": 3}.items(), packets[1].attributes.items())
        self.evring("convert", "out.heph", "back.trace")
        self.assertEqual(self.essence("back.trace"), self.essence("in"))

    def test_an_activity_across_loss_stays_two_events(self):
        self.assertTrue(all(p.start == p.end for p in self.write(recording().seekable())))
        self.evring("convert", "out.heph", "back.trace")
        self.assertEqual(self.essence("back.trace"), self.essence("in"))
        piped = self.evring("convert", "--to", "heph", "-", "-", stdin=recording().pipe())
        self.assertTrue(all(p.start == p.end for p in heph_packets(piped)))

    def activities(self, *steps, fields=b"", payload=b""):
        perf = Perf()
        point = perf.eventheader("P_L4K0")
        for time, (name, opcode) in enumerate(steps, 1):
            perf.sample(point, time, event(name, fields, payload, opcode=opcode, ids=ID.bytes))
        return self.write(perf.seekable())

    def test_activities_that_share_an_id_keep_their_ends(self):
        packets = self.activities(("ReqStart", 1), ("DmaStart", 1), ("Same", 1), ("Same", 1),
                                  ("Same", 2), ("Same", 2), ("ReqDone", 2), ("DmaDone", 2))
        self.assertCountEqual([(p.description, p.start, p.end) for p in packets],
                              [("P:ReqStart", 1, 7), ("P:DmaStart", 2, 8), ("P:Same", 3, 6),
                               ("P:Same", 4, 5)])

    def test_fields_named_like_its_own_attributes_come_back(self):
        names = ["annotated", "activity", "related", "opcode", "stop", "stream", "field.n"]
        perf = Perf()
        point, time = perf.eventheader("P_L4K0"), 0
        for name in names:
            for encoding, value, payload in (U8, 1, b"\1"), (Z8, ID, f"{ID}\0".encode()):
                for fields in (field(f"evring.{name}", encoding),
                               field("evring", STRUCT, 1) + field(name, encoding)):
                    for opcode, ids in (0, b""), (0, ID.bytes), (1, ID.bytes), (2, ID.bytes):
                        time += 1
                        data = event(f"{name}={value}", fields, payload, opcode=opcode, ids=ids)
                        perf.sample(point, time, data)
        self.write(perf.seekable())
        before, after = self.events("in"), self.events("out.heph")
        for key in "event", "tid", "opcode", "activity", "related_activity":
            self.assertEqual([e.get(key) for e in after], [e.get(key) for e in before])
        self.assertEqual([f"{name}={value}" for e in after for name, value in e["fields"].items()],
                         ["evring." + e["event"] for e in before])

    def test_100000_open_activities_all_end(self):
        ids = [n.to_bytes(16, "big") for n in range(100000)]
        data = b"".join(dat("P_L4K0", event("A", opcode=opcode, ids=each))
                        for opcode in (1, 2) for each in ids)
        packets = self.evring("convert", "--to", "heph", "-", "-", stdin=data)
        self.assertEqual(packets.count(b"evring.stop"), len(ids))

    def test_starts_that_cannot_wait_for_their_stops_are_told_of_and_kept(self):
        fields, payload = field("s", U8 | VAR_ARRAY), counted(bytes(60000))
        self.activities(*[("A", 1)] * 80, *[("A", 2)] * 80, fields=fields, payload=payload)
        self.assertIn("which stop ends which start", self.said)
        self.assertEqual(self.totals("out.heph"), (160, 0))

    def test_a_pair_that_is_too_large_counts_as_two(self):
        fields = field("s" * 300, STRUCT | VAR_ARRAY, 1) + field("n", U8)
        self.activities(("A", 1), ("A", 2), fields=fields, payload=counted(bytes(30000)))
        self.assertEqual(self.totals("out.heph"), (0, 2))

    def test_a_later_wall_clock_does_not_date_events_without_one(self):
        self.evring("convert", self.save("a", heph_event("early", 5)),
                    self.save("b", heph_epoch() + heph_event("late", 7)), "out.heph")
        self.assertEqual([nanoseconds(e) for e in self.events("out.heph")], [5, EPOCH + 7])

    def test_a_closed_stdout_is_named(self):
        self.evring("convert", "--to", "heph", self.save("in", heph_epoch()), "-", status=1,
                    preexec_fn=lambda: os.close(1))
        self.assertIn("cannot write stdout: Bad file descriptor", self.said)

    def test_loss_becomes_gaps(self):
        packets = self.write(recording().seekable())
        counters = [-1] + [p.counter for p in packets if p.description == "evring:lost"]
        self.assertEqual(sum((b - a - 1) % 2**32 for a, b in zip(counters, counters[1:])),
                         5 + 40 + 2**33)
        self.assertEqual(self.totals("out.heph"), (5, 5 + 40 + 2**33))

    def test_it_says_what_it_drops(self):
        self.write(recording().seekable())
        for part in "CPU numbers", "levels", "process ids", "keywords", "types":
            self.assertIn(part, self.said)
        self.assertNotIn("loss", self.said)

    def test_fields_are_flattened(self):
        fields = (field("s", STRUCT, 2) + field("x", U8, 2) +
                  field("in", STRUCT | VAR_ARRAY, 1) + field("y", U16) +
                  field("f", U32 | VAR_ARRAY, 8) + field("id", U128, 15) + field("b", BINARY) +
                  field("w", Z16) + field("none", BINARY, 1))
        payload = (struct.pack("<bHHHHf", -1, 2, 7, 8, 1, 1.5) + ID.bytes + counted(b"\1\xff") +
                   "é\0".encode("utf-16-le") + counted(b"") + b"\xab")
        packet, = self.write(dat("T_L4K0", event("E", fields, payload)))
        self.assertEqual(packet.attributes, {
            "s.x": -1, "s.in[0].y": 7, "s.in[1].y": 8, "f": [1.5], "id": str(ID), "b": "01 ff",
            "w": "é", "none": "null", "trailer": "ab"})

    def test_a_long_string_is_cut_between_characters(self):
        text = "é" * 40000
        packet, = self.write(dat("T_L4K0", event("E", field("w", Z16),
                                                 f"{text}\0".encode("utf-16-le"))))
        self.assertEqual(packet.attributes["w"], text[:32767])
        self.assertIn("parts of values", self.said)

    def test_an_event_that_is_too_large_counts_as_lost(self):
        self.write(dat("T_L4K0", event("E", field("a", U8 | VAR_ARRAY) * 40,
                                       counted(bytes(65535)) * 40)))
        self.assertIn("events too large", self.said)
        self.assertEqual(self.totals("out.heph"), (0, 1))
        self.assertNotIn(b"--buffer-size", self.evring("info", "out.heph"))

    def test_no_packet_straddles_the_converters_buffer(self):
        self.write(heph_epoch() + b"".join(heph_event("x" * (n * 37 % 900), n, counter=n)
                                           for n in range(300)))
        data, left = (self.folder / "out.heph").read_bytes(), 0
        while data:
            size = int.from_bytes(data[4:8], "big")
            data, left = data[size:], (left if left >= 128 else 4096) - size
            self.assertGreaterEqual(left, 0)
        self.assertEqual(self.events("out.heph"), self.events("in"))

    def test_a_trace_without_events(self):
        self.assertEqual(self.write(heph_epoch()), [])
        self.assertEqual(self.events("out.heph"), [])

    def test_a_failure_leaves_nothing(self):
        self.check_failures_leave_nothing("heph")
