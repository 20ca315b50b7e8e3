# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A conversion keeps a trace's completeness, its hosts and its names."""

import json
import os
import struct
import subprocess

import ctf_maker
import nettrace_files as nt
from event_files import STRUCT, U32, Perf, dat, event, field
from foreign_files import (EPOCH, ID, ForeignCase, heph_epoch, heph_event, heph_packets,
                           recording)
from nettrace_files import NetTrace, Parsed, Record, metadata

MARKED = "data", "nettrace", "heph", "trace", "ctf2", "trace.dat"


class Completeness(ForeignCase):
    def recorded(self, name, closed, events=3, **lost):
        trace = ctf_maker.Trace()
        tick = trace.declare("Tick")
        trace.stream().packet([(tick, 10 * n, b"") for n in range(1, events + 1)], last=closed,
                              **lost)
        trace.save(self.folder / name, closed)
        return name

    def info(self, name, **options):
        return json.loads(self.evring("info", "--json", name, **options))

    def state(self, name, **options):
        return self.evring("info", name, **options).decode().splitlines()[1].split(None, 1)[1]

    def test_a_killed_recording_stays_incomplete_through_any_two_formats(self):
        reason = self.info(self.recorded("killed", closed=False))["incomplete_reason"]
        self.assertIn("died", reason)
        for first in MARKED:
            self.evring("convert", "killed", f"a.{first}")
            for second in MARKED:
                self.evring("convert", "--force", f"a.{first}", f"b.{second}")
                self.assertIn(f"a.{first} is incomplete: {reason}", self.said)
                info = self.info(f"b.{second}")
                self.assertEqual((info["complete"], info["incomplete_reason"], info["recorded"]),
                                 (False, reason, 3), (first, second))

    def test_a_whole_recording_stays_complete(self):
        name = self.recorded("whole", closed=True, full=4)
        for form in MARKED:
            self.evring("convert", name, f"a.{form}")
            name = f"a.{form}"
            self.assertEqual((self.state(name), self.totals(name)), ("complete", (3, 4)), form)

    def test_pipes_carry_both_states(self):
        for closed in True, False:
            name = self.recorded(str(closed), closed)
            for form in "perf", "nettrace", "heph", "trace-cmd":
                data = self.evring("convert", "--to", form, name, "-")
                self.assertEqual(self.state("-", stdin=data), self.state(name), form)

    def test_an_input_counts_even_if_it_gives_no_event(self):
        inputs = self.recorded("whole", True), self.recorded("killed", False, events=0)
        for form in MARKED:
            self.evring("convert", *inputs, f"a.{form}")
            self.assertRegex(self.state(f"a.{form}"), "^incomplete: the recorder died", form)

    def test_the_beginning_of_an_incomplete_file_is_incomplete(self):
        self.recorded("killed", closed=False)
        for form in MARKED:
            self.evring("convert", "killed", f"a.{form}")
            self.evring("convert", "--force", "--end", "+0", f"a.{form}", "part.trace")
            self.assertRegex(self.state("part.trace"), "^incomplete", form)

    def test_a_file_that_cannot_tell_is_never_complete_nor_warned_of(self):
        self.evring("convert", self.recorded("killed", closed=False), "in.dat")
        self.save("in.heph", heph_epoch() + heph_event())
        self.save("in.pipe", recording().pipe())
        for name in "in.dat", "in.heph", "in.pipe":
            for form in MARKED:
                self.evring("convert", "--force", name, f"a.{form}")
                self.assertNotIn("incomplete", self.said)
                self.assertFalse(self.info(f"a.{form}")["complete"], (name, form))
            for each in name, *(f"a.{form}" for form in MARKED):
                self.assertRegex(self.state(each), "^unknown: .* cannot tell")
                self.assertNotIn(b"incomplete", self.evring("check", each))

    def test_a_known_reason_outweighs_a_doubt(self):
        self.save("in.dat", dat("T_L4K0", event("E")))
        self.recorded("killed", closed=False)
        for form in MARKED:
            self.evring("convert", "in.dat", "killed", f"a.{form}")
            self.assertRegex(self.state(f"a.{form}"), "^incomplete: the recorder died", form)

    def test_a_file_cut_between_records_is_not_complete(self):
        self.recorded("whole", closed=True)
        perf, heph = (self.evring("convert", "-t", form, "whole", "-") for form in ("perf", "heph"))
        last_packet = heph.rindex(b"\xc1\xfc\x1f\xb7")
        for data in perf[:-40], heph[:last_packet], heph[:last_packet] + heph:
            self.assertRegex(self.state("-", stdin=data), "^unknown")
        self.assertEqual(self.state("-", stdin=heph * 2), "complete")

    def test_a_heph_end_mark_tells_of_packets_that_left_no_gap(self):
        def file(*counters, lost=0):
            mark = {"stream": 2**32 - 1}
            loss = heph_event("evring:lost", counter=lost, attributes={"count": (1, lost)}, **mark)
            return (heph_epoch() + b"".join(heph_event(counter=n) for n in counters) +
                    loss * bool(lost) +
                    heph_event("evring:end", attributes={"count": (1, 4 + bool(lost))}, **mark))

        for data in (file(0, 1, 2), file(0, 2), file(0, 2, 1), file(0, 1, 2, lost=9),
                     file(0, 1, 2) + heph_epoch() + heph_event(counter=9)):
            self.assertRegex(self.state("-", stdin=data), "^incomplete: its end mark counts")
            self.events(self.save("in", data))
            self.assertIn("in is incomplete: its end mark counts packets that are", self.said)
        self.assertRegex(self.state("-", stdin=file(0, 1, 3)), "^unknown")
        self.assertEqual(self.state("-", stdin=file(0, 2, 1, 3, lost=9)), "complete")

    def test_an_output_that_cannot_count_the_loss_is_incomplete(self):
        self.recorded("flood", closed=True, full=2**41)
        for name in "a.nettrace", "a.heph":
            self.evring("convert", "flood", name)
            self.assertRegex(self.state(name), "^incomplete: .* counts of loss")

    def test_the_formats_own_readers_pass_over_the_marks(self):
        for closed in True, False:
            name = self.recorded(str(closed), closed)
            self.evring("convert", "--force", name, "a.data")
            for path, data in ("a.data", b""), ("-", self.evring("convert", "-tperf", name, "-")):
                run = subprocess.run(["perf", "script", "-i", path], cwd=self.folder, input=data,
                                     capture_output=True, check=True)
                self.assertEqual((len(run.stdout.splitlines()), run.stderr), (3, b""))
            self.assertEqual(len(Parsed(self.evring("convert", "-tnettrace", name, "-")).events), 3)


class Hosts(ForeignCase):
    def setUp(self):
        super().setUp()
        for host, stop in ("left", 500), ("right", 300):
            perf = Perf(epoch=EPOCH, host=host)
            point = perf.eventheader("P_L4K0")
            perf.sample(point, 100, event("Work", opcode=1, ids=ID.bytes))
            perf.sample(point, stop, event("Work", opcode=2, ids=ID.bytes))
            self.save(host, perf.seekable())
        self.evring("convert", "left", "right", "both.trace")

    def test_a_format_that_would_mix_them_refuses_and_leaves_nothing(self):
        for form in "data", "nettrace", "heph", "pftrace", "dat", "trace.dat":
            for inputs in ["left", "right"], ["both.trace"]:
                self.evring("convert", *inputs, f"out.{form}", status=1)
                self.assertRegex(self.said, "^evring: .* left and right apart; .*--host NAME.*\n$")
                self.assertEqual(sorted(os.listdir(self.folder)), ["both.trace", "left", "right"])

    def test_they_stay_apart_by_way_of_nettrace_and_heph(self):
        for form in "nettrace", "heph":
            names = f"left.{form}", f"right.{form}"
            for host, name in zip(("left", "right"), names):
                self.evring("convert", host, name)
                self.assertNotIn("host names", self.said)
                self.assertEqual([e["host"] for e in self.events(name)], [host] * 2)
                info = json.loads(self.evring("info", "--json", name))
                self.assertEqual((info["host"], info["complete"]), (host, True))
            self.evring("convert", *names, "out.data", status=1)
            self.assertIn("left and right apart", self.said)
            self.assertRegex(self.evring("report", *names), b"min 200 ns .* max 400 ns")

    def test_a_host_is_kept_after_many_events_that_name_none(self):
        self.save("app", heph_epoch() + b"".join(
            heph_event(counter=n, attributes={"s": (4, "x" * 999)}) for n in range(999)))
        for form in "nettrace", "heph":
            self.evring("convert", "app", "left", f"a.{form}")
            self.assertEqual([e["host"] for e in self.events(f"a.{form}")[999:]], ["left"] * 2)
            self.evring("convert", f"a.{form}", "right", "out.data", status=1)
            self.assertIn("left and right apart", self.said)

    def test_joined_heph_files_of_two_hosts_are_refused(self):
        left, right = (self.evring("convert", "-theph", host, "-") for host in ("left", "right"))
        self.assertEqual([e["host"] for e in self.events(self.save("in", left + right), status=1)],
                         ["left"] * 2)
        self.assertIn("a file of the host right follows one of left", self.said)

    def test_one_host_can_be_taken_from_a_trace_of_several(self):
        for host in "left", "right":
            self.evring("convert", "--host", host, "both.trace", f"{host}.data")
            self.assertEqual(self.events(f"{host}.data"), self.events(host))

    def test_a_host_that_is_not_there_is_an_error(self):
        self.evring("convert", "--host", "lfet", "left", "out.data", status=1)
        self.assertIn("no selected event is from the host lfet; name another, such as left",
                      self.said)
        self.assertFalse((self.folder / "out.data").exists())

    def test_an_empty_selection_converts_with_a_host_too(self):
        self.evring("convert", "--host", "left", "--level", "error", "both.trace", "out.data")
        self.assertEqual(self.totals("out.data"), (0, 0))

    def test_only_one_host_can_be_named(self):
        self.evring("convert", "--host", "left", "--host", "right", "both.trace", "out.trace",
                    status=2)
        self.assertIn("give --host only once", self.said)

    def test_one_host_merges_with_itself_and_with_inputs_that_name_none(self):
        self.evring("convert", "left", "left", self.save("app", heph_epoch() + heph_event()),
                    "out.nettrace")
        self.assertEqual(self.totals("out.nettrace"), (5, 0))


class Names(ForeignCase):
    NAMES = "read; retry", "read; done", ";", "a;;b;"

    def check_names(self, name):
        events = self.events(name)
        self.assertEqual([(e["event"], e["fields"]) for e in events],
                         [(each, {each: 1}) for each in self.NAMES], name)
        self.assertFalse(any("attributes" in e or "annotations" in e for e in events))

    def check_everywhere(self, name):
        self.check_names(name)
        for form in *MARKED[:-1], "dat":
            self.evring("convert", name, f"out.{form}")
            self.check_names(f"out.{form}")
        self.assertEqual([e["event"] for e in self.events(name, "-e", "*:read; d*")],
                         ["read; done"])

    def test_a_semicolon_is_part_of_a_heph_name(self):
        self.save("in", heph_epoch() + b"".join(
            heph_event(name, n, counter=n, attributes={name: (1, 1)})
            for n, name in enumerate(self.NAMES)))
        self.check_everywhere("in")
        self.assertEqual([(p.description, p.attributes)
                          for p in heph_packets((self.folder / "out.heph").read_bytes())],
                         [(name, {name: 1}) for name in self.NAMES])

    def test_a_semicolon_is_part_of_a_nettrace_name(self):
        types = [metadata(n, name, {name: nt.U8}) for n, name in enumerate(self.NAMES, 1)]
        self.save("in", bytes(NetTrace().define(*types)
                              .events(*(Record(n, n, n, b"\1") for n in range(1, 5)))))
        self.check_everywhere("in")
        self.assertEqual(Parsed((self.folder / "out.nettrace").read_bytes()).types, types)

    def test_a_field_with_a_semicolon_is_filtered_by_its_name(self):
        names = "a", "a;", "a;b", "a;;b"
        self.save("in", b"".join(heph_event(counter=n, attributes={name: (1, 1)})
                                 for n, name in enumerate(names)))
        for name in names:
            self.assertEqual([e["fields"] for e in self.events("in", "--filter", f"'{name}' == 1")],
                             [{name: 1}])
        self.evring("print", "--filter", "b == 1", "in", status=1)
        self.assertIn("there are a, a;, a;b, a;;b, and", self.said)

    def test_a_semicolon_in_a_provider_stays_single(self):
        printed, = self.events(self.save("in", heph_event("a;b:c;d")))
        self.assertEqual((printed["provider"], printed["event"]), ("a;b", "c;d"))

    def test_attributes_come_back_as_attributes(self):
        fields = field("n;unit=m;;s", U32) + field("a;;b", STRUCT, 1) + field("c", U32)
        self.save("in", b"".join(
            dat("T_L4K0", event(name, fields, struct.pack("<II", 1, 2), opcode=opcode,
                                ids=ID.bytes)) for name, opcode in [("Go;k=v", 1), ("Done", 2)]))
        for form, rest in ("heph", {"a;b.c": 2}), ("nettrace", {"a;b": {"c": 2}}):
            self.evring("convert", "in", f"out.{form}")
            notes = [{"field": "n", "attributes": "unit=m;;s"}]
            self.assertEqual([(e["event"], e.get("attributes"), e["fields"], e["annotations"])
                              for e in self.events(f"out.{form}")],
                             [("Go", "k=v", {"n": 1, **rest}, notes),
                              ("Done", None, {"n": 1, **rest}, notes)])
