# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Steps of the wall clock, when reading and converting."""

import json
import struct
import uuid

import ctf_maker as m
from ctf_maker import EPOCH, Trace, TraceCase, define

SECOND = 10**9
# At 2.5 s the clock goes forward by 20 s, and at 4.5 s to 3 s before where it began.
STEPS = [[0, EPOCH], [5 * SECOND // 2, EPOCH + 20 * SECOND], [9 * SECOND // 2, EPOCH - 3 * SECOND]]
# Of the events at 1 to 6 s. The epoch is at 22:13:20.
SECONDS = [21, 22, 43, 44, 22, 23]


class Steps(TraceCase):
    def save(self, name, steps=None, host="box", times=range(1, 7), epoch=EPOCH):
        trace = Trace(host=host, epoch=epoch)
        trace.more = {"boot": str(uuid.uuid5(m.UUID, host))}
        trace.declare("Start", define("n", m.V32), ids=1, opcode=1)
        trace.declare("Stop", define("n", m.V32), ids=1, opcode=2)
        stream = trace.stream()
        for n in times:
            stream.packet([(n % 2, n * SECOND, b"i" * 16 + struct.pack("<I", n))],
                          last=n == times[-1])
        trace.more_in_channels = {"clock_steps": steps} if steps else {}
        return trace.save(self.folder / name)

    def dates(self, *arguments, host="box"):
        return [(event["fields"]["n"], int(event["time"][17:19]))
                for event in self.printed(*arguments) if event.get("host", host) == host]

    def test_events_get_their_dates_and_keep_their_order_and_durations(self):
        path, copy = self.save("t", STEPS), self.folder / "copy.ctf"
        self.evring("convert", path, copy)
        for each in path, copy:
            self.assertEqual(self.dates(each), list(enumerate(SECONDS, 1)))
            info = self.info(each)
            self.assertEqual((info["first_time"][17:19], info["last_time"][17:19]), ("21", "23"))
            self.assertIn("for 5 s", self.evring("info", each).stdout)
            kind, = [kind for kind in json.loads(self.evring("report", "--json", each).stdout)
                     ["kinds"] if kind["count"]]
            self.assertEqual((kind["count"], kind["min_ns"], kind["max_ns"]), (2, SECOND, SECOND))
            self.assertEqual(sorted(slow["time"][17:19] for slow in kind["slowest"]), ["22", "44"])

    def test_a_range_finds_every_stretch_with_its_dates(self):
        path = self.save("t", STEPS)
        for begin, end, expected in [(22, 22, [2, 5]), (43, 50, [3, 4]), (23, 30, [6])]:
            found = self.dates("--begin", f"22:13:{begin}", "--end", f"22:13:{end}", path)
            self.assertEqual([n for n, _ in found], expected)

    def test_each_host_of_a_conversion_keeps_its_own_steps(self):
        paths = self.save("a", STEPS), self.save("b", host="other")
        for order in paths, paths[::-1]:
            copy = self.folder / "copy.ctf"
            self.evring("convert", "--force", *order, copy)
            self.assertEqual(self.dates(copy), list(enumerate(SECONDS, 1)))
            self.assertEqual(self.dates(copy, host="other"), [(n, 20 + n) for n in range(1, 7)])

    def test_recordings_of_one_boot_keep_their_order_among_each_other(self):
        copy = self.folder / "copy.ctf"
        paths = [self.save("a", STEPS, times=[1, 5]), self.save("b", STEPS, times=[2, 4]),
                 self.save("c", [STEPS[1], STEPS[2]], times=[3], epoch=STEPS[1][1]),
                 self.save("d", times=[6], epoch=STEPS[2][1])]
        for order in paths, paths[::-1]:
            self.evring("convert", "--force", *order, copy)
            for inputs in order, [copy]:
                self.assertEqual(self.dates(*inputs), list(enumerate(SECONDS, 1)))
            kinds = json.loads(self.evring("report", "--json", *order).stdout)["kinds"]
            self.assertEqual([(kind["count"], kind["max_ns"]) for kind in kinds], [(2, SECOND)])

    def test_a_single_offset_is_that_of_the_first_event_written(self):
        path = self.save("t", STEPS)
        for name in "late.ctf", "late.heph", "late.data", "late.nettrace":
            out = self.folder / name
            self.assertNotIn("steps", self.evring("convert", "--begin", "22:13:40", path,
                                                  out).stderr)
            self.assertEqual([n for _, n in self.dates(out)], [43, 44])
        text = m.run("babeltrace2", "--clock-gmt", self.folder / "late.ctf").stdout
        self.assertTrue(text.startswith("[22:13:43."), text)

    def test_a_format_with_one_clock_keeps_the_order(self):
        out = self.folder / "out.data"
        self.assertIn("steps of the wall clock",
                      self.evring("convert", self.save("t", STEPS), out).stderr)
        self.assertEqual(self.dates(out), [(n, 20 + n) for n in range(1, 7)])

    def test_bad_steps_are_refused(self):
        path = self.save("t", STEPS)
        good = (path / "evring/trace.json").read_text()
        for steps in [[5, 0], [4, 0]], [1], [["a", 1]], [[n, 0] for n in range(8193)]:
            description = json.loads(good)
            description["channels"][0]["clock_steps"] = steps
            (path / "evring/trace.json").write_text(json.dumps(description))
            self.assertRegex(self.evring("print", path, status=1).stderr, "trace.json: .*steps")
