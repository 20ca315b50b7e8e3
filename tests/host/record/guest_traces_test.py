# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""babeltrace2 and evring must see the same in every trace that the kselftests left."""

import datetime
import ipaddress
import json
import math
import os
import re
import struct
import subprocess
import unittest
import uuid
from pathlib import Path

TRACES = sorted(Path(os.environ["EVRING_TEST_TRACES"]).iterdir())
# Many of these events' formats, such as text in another width than its units, are raw
# units to CTF. Their values are checked against the reference's, in reference_test.py.
RAW_IN_CTF = {"reference_events_come_back_the_same.trace"}

LINE = re.compile(r"\[(-?\d+)\.(\d{9})\] (.*?): \{ cpu_id = (\d+) \}(.*)")
DISCARD = re.compile(r"WARNING: Tracer discarded (\d+) (event|packet)s? between .*")
TOKEN = re.compile(r"""
    (?: (\w+) \ =\  | \[\d+\] \ =\  )?
    (?: (\d+) (?=[, ])                              # unsigned
      | ( \[ (?: \ \[\d+\]\ =\ 0x\w+ ,? )* \ \] )   # hexadecimal array
      | " ( (?: [^"\\] | \\. )* ) "
      | \( .*? :\ container\ =\ (-?\d+) \ \)        # enumeration
      | ( [][{}] )
      | ( [-+.\w]+ ) )
    """, re.VERBOSE)
ESCAPES = dict(zip("abefnrtv", "\a\b\x1b\f\n\r\t\v"))


def unescape(text):
    return re.sub(r"\\(x..|.)", lambda match: chr(int(match[1][1:], 16)) if match[1][1:] else
                  ESCAPES.get(match[1], match[1]), text)


def parse_scopes(text):
    """babeltrace2's "{ a = 1 }, { ... }" as a list. A struct is a dict, without its lengths."""
    stack = [[]]
    for name, unsigned, array, string, enum, bracket, other in TOKEN.findall(text):
        if bracket in ("]", "}"):
            stack.pop()
            continue
        if unsigned or enum:
            value = int(unsigned or enum)
        elif array:
            value = [int(item.rstrip(","), 16) for item in array.split()[3::3]]
        elif bracket:
            value = {} if bracket == "{" else []
        elif other:
            value = int(other, 0) if re.fullmatch(r"-\d+|0x\w+", other) else float(other)
        else:
            value = unescape(string)
        parent = stack[-1]
        if isinstance(parent, list):
            parent.append(value)
        else:
            last = next(reversed(parent), "")
            if last.startswith(f"{name}_len") and isinstance(value, (str, list)):
                del parent[last]
            parent[name] = value
        if bracket:
            stack.append(value)
    return stack[0]


def readings(data):
    """CTF knows no character set but UTF-8, and no byte order mark."""
    yield data.decode("latin-1")
    yield data.hex(" ")
    for encoding in "utf-8", "utf-8-sig", "utf-16", "utf-32":
        yield data.decode(encoding, "replace")


def spellings(value):
    """How evring may write in JSON what babeltrace2 shows as this number or these numbers."""
    if isinstance(value, int):
        yield f"0x{value:X}"
        if 0 <= value < 0x110000:
            yield chr(value)
        if abs(value) < 2 ** 35:
            yield (datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=value)).isoformat()
        return
    if not value:
        yield None
    if max(value, default=0) < 256:
        data = bytes(value)
        yield data.hex(" ")
        yield from (int.from_bytes(data, "little", signed=signed) for signed in (False, True))
        yield f"0x{int.from_bytes(data, 'little'):X}"
        if len(data) in (4, 16):
            yield str(ipaddress.ip_address(data))
        if len(data) == 16:
            yield str(uuid.UUID(bytes=data))
    if max(value, default=0) < 0x10000:
        data = struct.pack(f">{len(value)}H", *value)
        yield data.decode("utf-16-be", "replace")
        if len(data) == 16:
            yield str(ipaddress.ip_address(data))
    yield struct.pack(f">{len(value)}I", *value).decode("utf-32-be", "replace")


def same_name(ours, theirs):
    """TSDL has identifiers only, and each format numbers repeated names in its own way."""
    def stem(name):
        name = re.sub(r"[^A-Za-z0-9]+", "_", name.partition(";")[0])
        return re.sub(r"(_\d+)+$", "", name).strip("_") or "field"
    return ours == theirs or stem(ours) == stem(theirs)


def agree(ours, theirs):
    if ours == theirs:
        return True
    if isinstance(ours, dict):
        return isinstance(theirs, dict) and len(ours) == len(theirs) and all(
            same_name(name, other) and agree(value, theirs[other])
            for (name, value), other in zip(ours.items(), theirs))
    if isinstance(theirs, dict):
        # An array's element that is itself a string or an array.
        return "value" in theirs and agree(ours, theirs["value"])
    if isinstance(ours, list):
        return len(ours) == len(theirs) and all(map(agree, ours, theirs))
    if isinstance(theirs, str):
        # babeltrace2 stops at a NUL.
        return (isinstance(ours, str) and
                ours.partition("\0")[0] in readings(theirs.encode("utf-8", "surrogateescape")))
    if isinstance(theirs, float) or isinstance(ours, float):
        return math.isclose(float(ours), theirs, rel_tol=1e-5) or str(theirs) in str(ours)
    if isinstance(theirs, int) and (errno := re.fullmatch(r"[A-Z0-9]+\((-?\d+)\)", str(ours))):
        return int(errno[1]) == theirs
    return ours in spellings(theirs)


def run(*command):
    return subprocess.run(command, capture_output=True, encoding="utf-8", errors="surrogateescape")


def as_tsdl(name):
    return re.sub(r'[\0-\x1f\x7f"\\%]', lambda match: f"%{ord(match[0]):02X}", name)


def nanoseconds(time):
    second = datetime.datetime.fromisoformat(time[:19] + "+00:00")
    return int(second.timestamp()) * 10 ** 9 + int(time[20:29])


class GuestTraces(unittest.TestCase):
    def output_of(self, *command):
        result = run(*command)
        self.assertEqual(result.returncode, 0, result.stderr[-2000:])
        return result

    def read_with_babeltrace(self, trace):
        """The events, and how many were discarded."""
        result = self.output_of("babeltrace2", "--clock-seconds", "--no-delta", "--color=never",
                                "--fields=emf", trace)
        discarded = 0
        for line in result.stderr.splitlines():
            match = DISCARD.fullmatch(line)
            self.assertTrue(match, line)
            discarded += int(match[1]) if match[2] == "event" else 0
        events = []
        for line in result.stdout.split("\n")[:-1]:
            match = LINE.fullmatch(line)
            self.assertTrue(match, line)
            if not match[3].startswith("evring:"):
                events.append((int(match[1] + match[2]), int(match[4]), match[3], match[5]))
        return events, discarded

    def read_with_evring(self, trace):
        lines = self.output_of("evring", "print", "--json", trace).stdout.split("\n")[:-1]
        return [(nanoseconds(event["time"]), event["cpu"], event)
                for event in map(json.loads, lines) if event["provider"] != "evring"]

    def compare(self, trace):
        info = json.loads(self.output_of("evring", "info", "--json", trace).stdout)
        theirs, discarded = self.read_with_babeltrace(trace)
        ours = self.read_with_evring(trace)
        self.assertEqual(discarded, info["lost"])
        self.assertEqual((len(theirs), len(ours)), (info["recorded"],) * 2)

        # The two may order events of the same time differently, unless their CPU is the same.
        for events in ours, theirs:
            events.sort(key=lambda event: event[:2])
        differences = []
        for (time, cpu, event), (*place, name, text) in zip(ours, theirs):
            scopes = parse_scopes(text)
            # Bytes that the metadata does not describe are not among evring's fields.
            for part in {"extensions", "trailer", "payload"} - set(event["fields"]):
                scopes[-1].pop(part, None)
            if not ([time, cpu] == place
                    and as_tsdl(f"{event['provider']}:{event['event']}") == name
                    and event.get("tid") == (scopes[0].get("tid") if scopes[1:] else None)
                    and (trace.name in RAW_IN_CTF or agree(event["fields"], scopes[-1]))):
                differences.append(f"evring has {event}, but babeltrace2 has {place} {name}{text}")
        self.assertFalse(differences, ascii(differences[:20]))

    def test_the_guest_left_traces(self):
        self.assertTrue(TRACES, "the last guest left no trace, or none has run; run 'make test'")
        self.assertEqual([trace.name for trace in TRACES if not (trace / "metadata").exists()], [])

    def test_a_difference_is_noticed(self):
        theirs = parse_scopes(', { n = 1, s_len = 2, s = "a\\"", b_len = 1, b = [ [0] = 0xF ] }')[0]
        ours = {"n": 1, "s": 'a"', "b": "0f"}
        self.assertTrue(agree(ours, theirs))
        for change in {"n": 2}, {"s": "a"}, {"b": "0e"}, {"more": 0}:
            self.assertFalse(agree(ours | change, theirs))
        self.assertFalse(agree({"m": 1, "s": 'a"', "b": "0f"}, theirs))


def add_test(case):
    def test(self):
        for trace in TRACES:
            if trace.name.partition(".")[0] == case:
                with self.subTest(trace.name):
                    self.compare(trace)
    setattr(GuestTraces, f"test_{case}", test)


for kselftest_case in {trace.name.partition(".")[0] for trace in TRACES}:
    add_test(kselftest_case)
