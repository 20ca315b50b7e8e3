# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Reading, counting and converting sound trace directories."""

import json
import os
import random
import struct
from pathlib import Path

import ctf_maker as m
from ctf_maker import Trace, TraceCase, define

STORED = Path(os.environ["EVRING_SOURCE"]) / "tests/data"


def numbered(number, time, n):
    return number, time, struct.pack("<I", n)


def lossy_trace():
    trace = Trace([], [])
    trace.declare("A", define("n", m.V32), lost=(2**32 + 5, 0, 0, 0))
    trace.declare("Huge", lost=(0, 2, 0, 0))
    trace.declare("Unused")
    trace.declare("A", define("n", m.V32), channel=1)
    first, second = trace.stream(cpu=0), trace.stream(cpu=5, channel=1)
    first.packet([numbered(0, 10, 1)], end=15, full=2**32 + 5)
    first.packet([numbered(0, 40, 3)])
    first.packet([(m.MARKER, 60, b"")], last=True, too_big=2)
    second.sequence += 3
    second.packet([numbered(0, 20, 2), numbered(0, 50, 4)], overwritten=70)
    return trace


def brief(event):
    """The event's number, or what a report of loss says."""
    if event["provider"] != "evring":
        return event["fields"]["n"]
    return int(event["time"][-10:-1]), event["cpu"], {
        cause: count for cause, count in event["fields"].items() if cause in m.CAUSES}


def within(value, model):
    """The value, without the keys that later releases may have added."""
    if isinstance(model, dict) and isinstance(value, dict):
        return {key: within(value[key], model[key]) for key in model if key in value}
    if isinstance(model, list) and isinstance(value, list) and len(model) == len(value):
        return [within(*pair) for pair in zip(value, model)]
    return value


class Reading(TraceCase):
    def test_times_across_gaps_with_many_classes_and_cpus(self):
        trace, rng, expected = Trace(), random.Random(2), []
        for number in range(70):
            trace.declare(f"E{number}", define("n", m.V32))
        gaps = [1, 999, 2**27 - 1, 2**27, 2**27 + 1, 2**28 - 1, 2**28, 2**32, 2**40]
        for cpu in (0, 1, 2, 7, 10):
            stream, time = trace.stream(cpu), cpu
            for _ in range(10):
                records = []
                for _ in range(rng.randint(1, 30)):
                    time += rng.choice(gaps)
                    records.append(numbered(rng.randrange(70), time, len(expected)))
                    expected.append((time, cpu, records[-1][0], len(expected)))
                stream.packet(records)
        expected.sort()
        path = trace.save(self.folder / "t")
        self.evring("convert", path, self.folder / "copy.ctf")
        for each in (path, self.folder / "copy.ctf"):
            self.assertEqual(sorted(self.babeltrace(each)[0]), sorted(
                (time, f"TRACE_INFO (6) Acme:E{number}: {{ cpu_id = {cpu} }}, {{ n = {n} }}")
                for time, cpu, number, n in expected))
            self.assertEqual([(int(e["time"][-10:-1]), e["cpu"], e["event"], e["fields"]["n"])
                              for e in self.printed(each)],
                             [(time % 10**9, cpu, f"E{number}", n)
                              for time, cpu, number, n in expected])

    def test_info(self):
        path = lossy_trace().save(self.folder / "t")
        info = self.info(path)
        self.assertEqual((info["complete"], info["recorded"], info["lost"]), (True, 4, 2**32 + 77))
        self.assertEqual(info["lost_by_cause"], dict.fromkeys(m.CAUSES, 0) |
                         {"full": 2**32 + 5, "too_big": 2, "overwritten": 70})
        self.assertEqual([(e["provider"], e["event"], e["recorded"], e["lost"])
                          for e in info["events"]],
                         [("Acme", "A", 4, 2**32 + 5), ("Acme", "Huge", 0, 2)])
        self.assertEqual([(s["channel"], s["channel_name"], s["cpu"], s["recorded"], s["lost"])
                          for s in info["streams"]],
                         [(0, "ch0", 0, 2, 2**32 + 7), (1, "ch1", 5, 2, 70)])
        self.assertEqual((info["first_time"], info["last_time"]),
                         ("2023-11-14T22:13:20.000000010Z", "2023-11-14T22:13:20.000000050Z"))
        self.assertEqual(self.babeltrace(path)[1], info["lost"])
        text = self.evring("info", f"{path}/").stdout
        for part in ("complete", "4,294,967,301 full", "--buffer-size", "70 overwritten"):
            self.assertIn(part, text)

    def test_loss_is_reported_where_it_happened(self):
        events = self.printed(lossy_trace().save(self.folder / "t"))
        self.assertEqual([brief(event) for event in events],
                         [1, (15, 0, {"full": 2**32 + 5}), (20, 5, {"overwritten": 70}), 2, 3, 4,
                          (60, 0, {"too_big": 2})])

    def test_conversion_keeps_loss_and_may_replace_its_input(self):
        path = lossy_trace().save(self.folder / "t")
        events, info = self.printed(path), self.info(path)
        self.evring("convert", "--to", "ctf", path, path, status=1)
        for _ in range(2):
            self.evring("convert", "--force", "--to", "ctf", path, path)
            self.assertEqual(self.printed(path), events)
            self.assertEqual(self.info(path) | {"bytes": 0}, info | {"bytes": 0})
            self.assertEqual(self.babeltrace(path)[1], info["lost"])
            self.evring("check", path)
            self.assertEqual(list(path.glob(".*")), [])

    def test_failed_conversion_leaves_the_old_trace_and_no_new_one(self):
        good, bad = lossy_trace().save(self.folder / "good"), lossy_trace().save(self.folder / "b")
        os.truncate(bad / "channel0_cpu0", 500)
        before = sorted(good.rglob("*")), self.info(good)
        self.evring("convert", "--force", "--to", "ctf", bad, good, status=1)
        self.assertEqual((sorted(good.rglob("*")), self.info(good)), before)
        self.evring("convert", bad, self.folder / "new.ctf", status=1)
        self.assertFalse((self.folder / "new.ctf").exists())

    def test_conversion_of_an_incomplete_trace_is_incomplete(self):
        self.evring("convert", lossy_trace().save(self.folder / "t", closed=False),
                    self.folder / "copy.ctf")
        self.assertIn("died", self.info(self.folder / "copy.ctf")["incomplete_reason"])

    def test_info_counts_other_formats(self):
        self.evring("convert", lossy_trace().save(self.folder / "t"), self.folder / "t.dat")
        self.evring("convert", self.folder / "t.dat", self.folder / "back.ctf")
        for name in ("t.dat", "back.ctf"):
            info = self.info(self.folder / name)
            self.assertEqual((info["recorded"], info["first_time"], info["streams"][0]["cpu"],
                              info["events"][0]["event"]), (4, None, None, "A"))
            self.evring("check", self.folder / name)

    def test_info_keeps_names_as_text(self):
        trace = Trace(host="a\x1b[2Jb")
        trace.stream().packet([(trace.declare(b'\x1b]0\x9b\xff"\\'), 1, b"")])
        path = trace.save(self.folder / "t")
        self.assertEqual(self.info(path)["events"][0]["event"], '\x1b]0\x9b\xff"\\')
        for options in ([], ["--json"]):
            self.assertNotRegex(self.evring("info", *options, path).stdout, "[\x1b\x9b]|\\\\x")

    def test_a_range_is_found_without_reading_the_rest(self):
        trace = Trace()
        trace.declare("A", define("n", m.V32) + define("filler", m.V8 | m.CONST, count=1500))
        stream = trace.stream()
        for n in range(0, 4000, 2):
            stream.packet([(0, 1000 * i, struct.pack("<I1500x", i)) for i in (n, n + 1)],
                          full=n == 2000)
        path = trace.save(self.folder / "t")

        def between(begin, end):
            stamps = [f"2023-11-14T22:13:20.{1000 * n:09}Z" for n in (begin, end)]
            return [event["fields"].get("n", "loss")
                    for event in self.printed("--begin", stamps[0], "--end", stamps[1], path)]

        for begin in (0, 1, 2, 777, 1997, 2002, 3000, 3997):
            self.assertEqual(between(begin, begin + 1), [begin, begin + 1])
        self.assertEqual(between(1999, 2000), [1999, 2000, "loss"])
        self.assertEqual(between(2001, 2002), [2001, "loss", 2002])
        self.assertEqual(between(5000, 6000), [])
        with open(path / stream.name, "r+b") as file:
            file.seek(stream.starts[100])
            file.write(bytes(10000))
        self.assertEqual(between(3500, 3501), [3500, 3501])

    def test_empty_trace(self):
        trace = Trace()
        trace.stream().packet([(m.MARKER, 5, b"")], last=True)
        path = trace.save(self.folder / "t")
        info = self.info(path)
        self.assertEqual((info["complete"], info["recorded"], info["events"]), (True, 0, []))
        self.assertEqual((self.printed(path), self.babeltrace(path)), ([], ([], 0)))

    def test_descriptions_that_are_refused(self):
        path = lossy_trace().save(self.folder / "t")
        good = json.loads((path / "evring/trace.json").read_text())
        for text, message in [
            (json.dumps({"version": 3}), "format version 3"),
            (json.dumps(good).replace('"cpu"', '"mood"'), "'mood'"),
            (json.dumps(good | {"uuid": 5}), "'uuid'"),
            (json.dumps(good | {"channels": [1]}), "missing or wrong"),
            (json.dumps(good | {"streams": {"../x": 1}}), "'streams'"),
            (json.dumps(good)[:50], "trace.json: offset 50"),
            ("", "trace.json: offset 0"),
        ]:
            (path / "evring/trace.json").write_text(text)
            for command in ("info", "print", "check"):
                error = self.evring(command, path, status=1).stderr
                self.assertIn(message, error)
                self.assertEqual(error.count("\n"), 1)
        (path / "evring/trace.json").write_text(json.dumps(good | {"later": [1]}))
        self.assertEqual(self.info(path)["recorded"], 4)

    def test_stored_version_1_traces(self):
        """Every later release must pass this. Never make the traces again."""
        expected = json.loads((STORED / "version-1.json").read_text())
        for path in (STORED / "version-1.ctf", STORED / "version-1-converted.ctf"):
            found = {"info": self.info(path), "events": self.printed(path)}
            self.assertEqual(within(found, expected), expected)
            self.assertEqual(self.evring("check", path).stdout, f"{path}: no damage\n")
            events, discarded = self.babeltrace(path)
            self.assertEqual((len(events), discarded),
                             (expected["info"]["recorded"], expected["info"]["lost"]))
