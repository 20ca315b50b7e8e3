# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Microsoft's EventHeader test files decode to the values that its own decoder gives."""

import json
import os
import re
from pathlib import Path

from event_files import Case

DATA = Path(os.environ.get("EVRING_TEST_DATA", "../shared/data"), "eventheader").resolve()
DAT = DATA / "EventHeaderInterceptorLE64.dat"
PERF = DATA / "perf.data"
META = ["time", "cpu", "pid", "tid", "id", "version", "level", "keyword", "opcode", "tag",
        "activity"]


def with_our_keys(pairs):
    """We leave attributes and tags out of keys, and number the keys that repeat."""
    out = {}
    for name, value in pairs:
        key = first = name.split(";")[0]
        number = 1
        while key in out:
            number += 1
            key = f"{first}#{number}"
        out[key] = value
    return out


def reference(path):
    for line in path.with_name(path.name + ".linux.json").read_bytes().splitlines():
        if not line.lstrip().startswith(b"{"):
            continue
        # It encodes values above U+10FFFF, for which we give U+FFFD.
        line = re.sub(rb"[\xf5-\xfe][\x80-\xbf]+", "\ufffd".encode(), line)
        line = line.replace(b'"n"', b'"<name>"', 1)
        fields = json.JSONDecoder(object_pairs_hook=with_our_keys).raw_decode(
            line.decode().strip())[0]
        name, meta = fields.pop("<name>"), fields.pop("meta")
        if name == "sched:sched_switch":
            # We give pids in decimal, and a level to the kernel's own events.
            fields.update({key: int(fields[key], 16) for key in ("prev_pid", "next_pid")})
            meta["level"] = 4
            # A task that has exited has the id -1, which it reads as unsigned.
            meta.update({key: -1 for key in ("pid", "tid") if meta[key] == 2**32 - 1})
        yield name, list(fields.items()), meta


def ours(event):
    meta = {key: event[key] for key in META if event.get(key) is not None}
    if "related_activity" in event:
        meta["relatedActivity"] = event["related_activity"]
    return f"{event['provider']}:{event['event']}", list(event["fields"].items()), meta


class Reference(Case):
    maxDiff = None

    def setUp(self):
        if not DAT.exists():
            self.skipTest(f"no {DATA}")
        super().setUp()

    def compare(self, events, expected, count):
        self.assertEqual((len(events), len(expected)), (count, count))
        for got, wanted in zip(events, expected):
            with self.subTest(wanted[0]):
                # As text, since Python takes true for 1.
                self.assertEqual(json.dumps(ours(got)[:2]), json.dumps(wanted[:2]))
                self.assertEqual(ours(got)[2], wanted[2])

    def test_dat(self):
        self.compare(self.events(DAT), list(reference(DAT)), 374)

    def test_perf(self):
        expected = sorted(reference(PERF), key=lambda event: event[2]["time"])
        self.compare(self.events(PERF), expected, 539)

    def test_dat_is_the_same_after_each_format(self):
        for name in "a.trace", "a.data", "a.dat":
            self.evring("convert", DAT, name)
            self.assertEqual(self.evring("convert", "--to", "dat", name, "-"), DAT.read_bytes())

    def test_perf_prints_the_same_after_each_format(self):
        for name in "a.trace", "a.data":
            self.evring("convert", PERF, name)
            self.assertEqual(self.events(name), self.events(PERF))
