# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Writing Perfetto's format. protoc decodes the output."""

import ast
import collections
import random
import struct
import subprocess
from pathlib import Path

from event_files import (BINARY, STR8, STRUCT, U8, U16, U32, U64, U128, VAR_ARRAY,
                         Z16, Perf, counted, dat, event, field)
from foreign_files import (EPOCH, ID, PARENT, ForeignCase, heph_epoch, heph_event,
                           recording)

SCHEMA = Path(__file__).parent
REPEATED = {"packet", "clocks", "debug_annotations", "dict_entries", "array_values"}
Shown = collections.namedtuple("Shown", "begin end category name where notes")


def as_text(data):
    return subprocess.run(["protoc", f"-I{SCHEMA}", "--decode=evring.pb.Trace", "perfetto.proto"],
                          input=data, capture_output=True, check=True).stdout.decode()


def decode(data):
    messages = [{}]
    for line in map(str.strip, as_text(data).splitlines()):
        key, _, value = line.replace(":", "", 1).partition(" ")
        assert not key.isdigit(), f"the schema lacks field {key}"
        if key == "}":
            messages.pop()
            continue
        value = ({} if value == "{" else ast.literal_eval("b" + value).decode() if value[0] == '"'
                 else value if value[0].isalpha() else ast.literal_eval(value))
        if key in REPEATED:
            messages[-1].setdefault(key, []).append(value)
        else:
            messages[-1][key] = value
        if value == {}:
            messages.append(value)
    return messages[0]["packet"]


class Timeline:
    """What Perfetto would show. It fails if two slices ever share a track."""

    def __init__(self, data):
        self.packets = decode(data)
        self.names, self.tracks, self.shown = collections.defaultdict(dict), {}, []
        assert self.packets[0]["sequence_flags"] == 1
        events = []
        for packet in self.packets:
            for kind, entry in packet.get("interned_data", {}).items():
                assert entry["name"] not in self.names[kind].values(), "interned twice"
                self.names[kind][entry["iid"]] = entry["name"]
            if track := packet.get("track_descriptor"):
                self.tracks[track["uuid"]] = track
            if own := packet.get("track_event"):
                events.append((packet["timestamp"], own, self.where(own["track_uuid"]),
                               self.notes(own.get("debug_annotations", []))))
        begun = {}
        for time, own, where, notes in sorted(events, key=lambda each: each[0]):
            track = own["track_uuid"]
            if own["type"] == "TYPE_SLICE_END":
                index = begun.pop(track)
                start = self.shown[index]
                self.shown[index] = start._replace(end=time, notes={**start.notes, **notes})
                continue
            assert track not in begun
            if own["type"] == "TYPE_SLICE_BEGIN":
                begun[track] = len(self.shown)
            self.shown.append(Shown(time, None if track in begun else time,
                                    self.names["event_categories"][own["category_iids"]],
                                    self.names["event_names"][own["name_iid"]], where, notes))

    def where(self, uuid):
        track = self.tracks[uuid]
        if "parent_uuid" in track:
            return self.where(track["parent_uuid"])
        return track.get("name") or track["thread"]["tid"]

    def notes(self, notes):
        return {self.names["debug_annotation_names"][n["name_iid"]]: self.value(n) for n in notes}

    def value(self, note):
        if "dict_entries" in note:
            return self.notes(note["dict_entries"])
        if "pointer_value" in note:
            return hex(note["pointer_value"])
        values = [value for key, value in note.items() if key.endswith("_value")]
        return values[0] if values else [self.value(each) for each in note.get("array_values", [])]

    def all(self, key):
        return [packet[key] for packet in self.packets if key in packet]


class Writing(ForeignCase):
    def convert(self, data):
        return Timeline(self.evring("convert", "--to", "perfetto", self.save("in", data), "-"))

    def test_activities(self):
        timeline = self.convert(recording(lossy=False).seekable())
        self.assertIn("leaves out host names", self.said)
        self.assertIn("keywords", self.said)
        events = [s for s in timeline.shown if s.category == "Disk"]
        self.assertEqual([(s.begin - EPOCH, s.end and s.end - EPOCH, s.name, s.where)
                          for s in events],
                         [(100, 400, "Request", 7), (150, 150, "Note", 7), (500, 500, "Done", 8),
                          (600, None, "Request", 7)])
        self.assertEqual(events[0].notes, {
            "n": 1, "evring_cpu": 1, "evring_level": 4, "evring_activity": str(ID),
            "evring_related": str(PARENT),
            "evring_stop": {"n": 3, "evring_cpu": 0, "evring_level": 4, "evring_event": "Done",
                            "evring_activity": str(ID), "evring_tid": 8}})
        self.assertEqual(events[2].notes["evring_opcode"], 2)

    def test_loss(self):
        timeline = self.convert(recording().seekable())
        self.assertEqual([(s.begin - EPOCH, s.end and s.end - EPOCH)
                          for s in timeline.shown if s.category == "Disk"],
                         [(100, None), (150, 150), (400, 400), (500, 500), (600, 600)])
        self.assertEqual([(s.end - EPOCH, s.notes) for s in sorted(
            (s for s in timeline.shown if s.where == "Lost events"), key=lambda s: s.end)],
            [(time, {"full": count, "evring_cpu": cpu})
             for time, count, cpu in [(50, 5, 0), (250, 40, 1), (700, 2**33, 0)]])
        self.assertEqual(timeline.all("ftrace_events"),
                         [{"cpu": cpu, "lost_events": "true"} for cpu in (0, 1, 0)])
        self.assertEqual(timeline.all("clock_snapshot"), [
            {"clocks": [{"clock_id": clock, "timestamp": EPOCH + 50} for clock in (6, 1)]}])

    def test_overlapping_durations_keep_their_ends(self):
        pick = random.Random(1)
        spans = [(start, start + pick.randrange(40)) for start in range(0, 2000, 5)]
        timeline = self.convert(heph_epoch() + b"".join(
            heph_event("e", *span, stream=3, counter=n) for n, span in enumerate(spans)))
        self.assertEqual([(s.begin - EPOCH, s.end - EPOCH) for s in timeline.shown], spans)
        self.assertLessEqual(len(timeline.tracks), 1 + 8)

    def test_overlapping_activities_keep_their_ends(self):
        perf = Perf()
        point = perf.eventheader("P_L4K0")
        steps = [("A", 1, ID.bytes), ("B", 1, PARENT.bytes), ("A", 2, ID.bytes),
                 ("B", 2, PARENT.bytes), ("DmaStart", 1, b""), ("Same", 1, b""), ("Same", 1, b""),
                 ("DmaDone", 2, b""), ("Same", 2, b""), ("End", 2, b"")]
        for time, (name, opcode, ids) in enumerate(steps, 1):
            perf.sample(point, time, event(name, opcode=opcode, ids=ids))
        self.assertEqual([(s.name, s.begin, s.end) for s in self.convert(perf.seekable()).shown],
                         [("A", 1, 3), ("B", 2, 4), ("DmaStart", 5, 8), ("Same", 6, 10),
                          ("Same", 7, 9)])

    def open_activities(self, count):
        start, stop = (dat("P_L4K0", event("A", opcode=opcode, ids=ID.bytes)) for opcode in (1, 2))
        return self.save("in", b"".join(each.replace(ID.bytes, n.to_bytes(16, "big"))
                                        for each in (start, stop) for n in range(count)))

    def test_100000_open_activities_all_end(self):
        data = self.evring("convert", "--to", "perfetto", self.open_activities(100000), "-")
        text = as_text(data)
        self.assertEqual([text.count(f"TYPE_{kind}")
                          for kind in ("SLICE_BEGIN", "SLICE_END", "INSTANT")], [100000, 100000, 0])

    def test_more_open_activities_than_can_be_kept_are_told_of(self):
        for count, told in (2**20, False), (2**20 + 1, True):
            self.evring("convert", "--to", "perfetto", self.open_activities(count), "/dev/null")
            self.assertEqual("which stop ends which start" in self.said, told)

    def test_an_incomplete_input_shows_among_the_lost_events(self):
        cut = heph_event("evring:cut", stream=2**32 - 1)
        _, mark = self.convert(heph_epoch() + heph_event(start=7) + cut).shown
        self.assertEqual(mark, (EPOCH + 7, EPOCH + 7, "evring", "incomplete", "Lost events",
                                {"reason": "the relay did not store its end"}))

    def test_fields(self):
        fields = [
            ("u", U64, 1, b"\xff" * 8, 2**64 - 1), ("i", U8, 2, b"\xfe", -2),
            ("x", U16, 3, b"\x34\x12", "0x1234"), ("b", U8, 7, b"\1", "true"),
            ("f", U64, 8, struct.pack("<d", 0.25), 0.25), ("id", U128, 15, ID.bytes, str(ID)),
            ("ip", U32, 17, b"\x7f\0\0\1", "127.0.0.1"),
            ("s", STR8, 0, counted(b"a\0\xe9"), "a\0é"),
            ("w", Z16, 0, "😀\0".encode("utf-16le"), "😀"),
            ("big", BINARY, 11, counted(b"\xff" * 60000), "ÿ" * 60000),
            ("none", U8 | VAR_ARRAY, 0, b"\0\0", []),
            ("many", U8 | VAR_ARRAY, 2, counted(b"\xff" * 5000), [-1] * 5000)]
        nested = (field("list", STRUCT | VAR_ARRAY, 2) + field("n", U8) +
                  field("n", U8 | VAR_ARRAY))
        shown, = self.convert(dat("P_L2K0", event(
            "E", b"".join(field(*f[:3]) for f in fields) + nested,
            b"".join(f[3] for f in fields) + b"\2\0" + b"\1\1\0\2" + b"\3\0\0", level=2))).shown
        self.assertEqual(shown.notes, {
            **{f[0]: f[4] for f in fields}, "evring_level": 2,
            "list": [{"n": 1, "n#2": [2]}, {"n": 3, "n#2": []}]})
        self.assertEqual((shown.category, shown.name, shown.where), ("P", "E", "Events"))

    def test_too_many_values_are_said_to_be_left_out(self):
        shown, = self.convert(dat("P_L4K0", event(
            "E", field("a", U8 | VAR_ARRAY) * 17, counted(bytes(65535)) * 17))).shown
        self.assertEqual(shown.notes, {"evring_level": 4})
        self.assertIn("parts of values", self.said)

    def test_scheduler(self):
        perf = Perf()
        switch = perf.tracepoint("sched", "sched_switch", [
            ("char prev_comm[16]", 8, 16, 0), ("pid_t prev_pid", 24, 4, 1),
            ("int prev_prio", 28, 4, 1), ("long prev_state", 32, 8, 1),
            ("char next_comm[16]", 40, 16, 0), ("pid_t next_pid", 56, 4, 1),
            ("int next_prio", 60, 4, 1)])
        waking = perf.tracepoint("sched", "sched_waking", [
            ("char comm[16]", 8, 16, 0), ("pid_t pid", 24, 4, 1), ("int prio", 28, 4, 1),
            ("int target_cpu", 32, 4, 1)])
        other = perf.eventheader("P_L4K0")
        perf.add(3, perf.pack("ii8s", 7, 7, b"sh"), time=1)
        perf.sample(waking, 10, perf.pack("16siii", b"dd", 9, 120, 2), cpu=2)
        perf.sample(switch, 20, perf.pack("16siiq16sii", b"sh", 7, 120, 256, b"d\xe9", 9, -1),
                    cpu=2)
        perf.sample(other, 30, event("Idle"), cpu=3, tid=0)
        timeline = self.convert(perf.seekable())
        self.assertEqual(timeline.all("ftrace_events"), [
            {"cpu": 2, "event": {"timestamp": 10, "pid": 7, "sched_waking": {
                "comm": "dd", "pid": 9, "prio": 120, "target_cpu": 2}}},
            {"cpu": 2, "event": {"timestamp": 20, "pid": 7, "sched_switch": {
                "prev_comm": "sh", "prev_pid": 7, "prev_prio": 120, "prev_state": 256,
                "next_comm": "dé", "next_pid": 9, "next_prio": -1}}}])
        self.assertEqual(timeline.all("system_info")[0]["utsname"]["sysname"], "Linux")
        self.assertEqual([t["thread"] for t in timeline.tracks.values() if "thread" in t],
                         [{"pid": 7, "tid": 7, "thread_name": "sh"}])
        self.assertEqual([s.where for s in timeline.shown], ["Events on CPU 3"])

    def test_force_replaces_only_a_trace(self):
        source = self.save("in", heph_epoch())
        self.evring("convert", source, "out.pftrace")
        self.assertEqual(len(decode((self.folder / "out.pftrace").read_bytes())), 1)
        self.evring("convert", "--force", source, "out.pftrace")
        self.evring("convert", "--force", source, self.save("notes.pftrace", b"text"), status=1)
        self.evring("print", "out.pftrace", status=1)
        self.assertIn("open it in Perfetto", self.said)

    def test_failures_leave_nothing(self):
        self.check_failures_leave_nothing("pftrace")
