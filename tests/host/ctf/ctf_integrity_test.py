# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""No damage to a trace's files passes for events."""

import json
import os
import random
import shutil
import struct
import subprocess
from pathlib import Path

import ctf_maker as m
from ctf_maker import Trace, TraceCase, define
from ctf_symbols_test import TEXT, frame

STORED = Path(os.environ["EVRING_SOURCE"]) / "tests/data"
VICTIM = "channel0_cpu0"


def files_of(path):
    return sorted(file for file in path.rglob("*") if file.is_file() and file.stat().st_size)


class Checksums(TraceCase):
    def setUp(self):
        super().setUp()
        trace = Trace(["tid", "stack"])
        event = trace.declare("A", define("n", m.V32) + define("text", m.Z8))
        for cpu in range(2):
            stream = trace.stream(cpu)
            for first in range(0, 60, 20):
                stream.packet([(event, 1000 * n + cpu,
                                struct.pack("<IHQI", 7, 1, 0x101f, n) + b"text\0")
                               for n in range(first, first + 20)], last=first == 40, full=1)
        old = trace.save(self.folder / "old")
        (old / "evring/symbols").write_bytes(frame(TEXT + b"end\n"))
        self.trace = self.folder / "t.ctf"
        self.evring("convert", old, self.trace)

    def test_a_flipped_bit_changes_nothing_or_is_named(self):
        commands = [("print", "--json"), ("info", "--json")]
        sound = [self.evring(*command, self.trace).stdout for command in commands]
        self.assertIn("schedule+0x1f", sound[0])
        files, rng = files_of(self.trace), random.Random(1)
        self.assertEqual(len(files), 6)
        for flip in range(504):
            file = files[flip % len(files)]
            data = file.read_bytes()
            bit = rng.randrange(8 * len(data))
            changed = bytearray(data)
            changed[bit // 8] ^= 1 << bit % 8
            file.write_bytes(changed)
            with self.subTest(file=file.name, bit=bit):
                for command, expected in zip(commands, sound):
                    result = m.run("evring", *command, self.trace)
                    if (result.returncode, result.stdout) != (0, expected):
                        self.assertEqual(result.returncode, 1)
                        self.assertIn(str(file), result.stderr)
                found = self.evring("check", self.trace, status=1)
                self.assertIn(str(file), found.stdout + found.stderr)
            file.write_bytes(data)

    def test_other_readers_pass_over_the_seals(self):
        self.assertEqual(len(self.babeltrace(self.trace)[0]), 120)
        description = json.loads((self.trace / "evring/trace.json").read_text())
        self.assertEqual((description["version"], description["checksum"]), (2, "crc32"))
        symbols = subprocess.run(["zstd", "-dc", self.trace / "evring/symbols"], check=True,
                                 capture_output=True).stdout
        self.assertTrue(symbols.endswith(b" schedule\nend\n"), symbols)
        for file in files_of(self.trace):
            if not file.name.startswith("channel"):
                self.assertEqual(m.with_right_crc(file.read_bytes()), file.read_bytes())

    def test_a_changed_time_hides_nothing_from_a_range(self):
        begin = ("--begin", "2023-11-14T22:13:20.000025Z")
        expected = self.printed(*begin, self.trace)
        data = bytearray((self.trace / VICTIM).read_bytes())
        # The packet from 20 to 39 us now seems to end before the range.
        at = data.index(struct.pack("<2Q", 20000, 39000))
        struct.pack_into("<Q", data, at + 8, 22616)
        (self.trace / VICTIM).write_bytes(data)
        result = self.evring("print", *begin, self.trace, status=1)
        self.assertIn(VICTIM, result.stderr)
        self.assertIn("io=20", result.stdout)
        self.assertGreater(len(expected), 20)

    def test_a_repair_leaves_alone_a_trace_whose_description_does_not_fit(self):
        file = self.trace / "evring/trace.json"
        good = file.read_text()
        for old, new in [(json.loads(good)["uuid"], str(m.UUID)), ('"checksum"', '"checksun"'),
                         ('"tid"', '"comm"')]:
            file.write_text(good.replace(old, new))
            before = {path: path.read_bytes() for path in files_of(self.trace)}
            self.assertIn("does not fit",
                          self.evring("check", "--repair", self.trace, status=1).stderr)
            self.assertEqual({path: path.read_bytes() for path in files_of(self.trace)}, before)

    def test_missing_symbols_are_named(self):
        (self.trace / "evring/symbols").unlink()
        self.assertIn("evring/symbols", self.evring("print", self.trace, status=1).stderr)
        self.evring("check", "--repair", self.trace)
        self.assertEqual(len(self.printed(self.trace)), 126)

    def test_a_repair_accepts_a_changed_description_and_says_so_for_good(self):
        for name, old, new in [("trace.json", b"box", b"fox"), ("classes", b"text", b"next")]:
            path = shutil.copytree(self.trace, self.folder / name)
            changed = (path / "evring" / name).read_bytes().replace(old, new)
            (path / "evring" / name).write_bytes(changed)
            refusal = self.evring("print", path, status=1)
            self.assertEqual(refusal.stdout, "")
            self.assertIn("check --repair", refusal.stderr)
            self.evring("check", "--repair", path)
            self.assertEqual((path / f"evring/cut-{name}-0").read_bytes(), changed)
            self.assertIn(new.decode(), self.evring("print", path).stdout)
            self.assertIn("may be wrong", self.info(path)["incomplete_reason"])

    def test_a_file_that_never_reached_the_disk_gives_way_to_its_previous_contents(self):
        expected = self.printed(self.trace)
        for name in "trace.json", "classes", "symbols":
            file = self.trace / "evring" / name
            size = file.stat().st_size
            file.rename(f"{file}.previous")
            file.write_bytes(bytes(size if name == "classes" else 0))
        self.assertEqual(self.printed(self.trace), expected)
        # Until the sync, a closed trace's streams may be shorter than it says.
        os.truncate(self.trace / VICTIM, 184)
        info = self.info(self.trace)
        self.assertEqual((info["complete"], info["recorded"]), (False, 60))
        self.evring("check", "--repair", self.trace)
        self.evring("check", self.trace)
        self.assertEqual((self.info(self.trace)["recorded"], list(self.trace.rglob("*.previous"))),
                         (60, []))

    def test_packets_that_reached_the_disk_before_their_classes_are_a_tear(self):
        for name in "classes", "symbols":
            os.truncate(self.trace / "evring" / name, 0)
        self.assertIn("evring/classes", self.evring("print", self.trace, status=1).stderr)
        (self.trace / "evring/trace.json.previous").touch()
        self.assertNotIn("Acme:A", self.evring("print", self.trace).stdout)
        self.assertFalse(self.info(self.trace)["complete"])
        self.evring("check", "--repair", self.trace)
        self.evring("check", self.trace)


class Zeros(TraceCase):
    """A power cut can leave a file longer than what reached the disk, with zeros for the rest."""

    def setUp(self):
        super().setUp()
        # Zeros are events of class 0, and their times fit a packet that spans 2^27 ns.
        self.made = Trace(["tid"])
        event = self.made.declare("Error", define("n", m.V32), tracepoint="Acme_L2K1")
        self.stream = self.made.stream()
        for first in range(1, 25, 8):
            self.stream.packet([(event, 40_000_001 * n, struct.pack("<II", 7, 1000 + n))
                                for n in range(first, first + 8)],
                               end=40_000_001 * (first + 8), full=1)

    def events(self, path):
        return [line for line in m.run("evring", "print", path).stdout.splitlines()
                if "Acme:Error" in line]

    def assert_nothing_is_invented(self, path, cuts):
        real = self.events(path)
        data = (path / VICTIM).read_bytes()
        for cut, size in cuts(len(data)):
            (path / VICTIM).write_bytes(data[:cut].ljust(size, b"\0"))
            with self.subTest(cut=cut, size=size):
                self.assertRegex(m.run("evring", "print", path).stderr, rf"{VICTIM}: offset \d+")
                found = self.events(path)
                self.assertEqual(found, real[:len(found)])
                self.assertGreaterEqual(len(found), 8 * (cut > len(data) * 2 // 3))
        self.evring("check", "--repair", path)
        self.assertEqual(self.events(path), found)
        self.assertEqual(len(self.babeltrace(path)[0]), len(found))

    def test_version_1(self):
        def cuts(size):
            # Only what follows the last event could show that zeros began inside it.
            return [(cut, end) for cut in range(size - 13, size - 330, -3)
                    for end in (size + 4096, size, min(cut + 30, size))]

        self.assert_nothing_is_invented(self.made.save(self.folder / "t", closed=False), cuts)

    def test_version_1_with_a_hole(self):
        path = self.made.save(self.folder / "t")
        real = self.events(path)
        self.stream.data[self.stream.event_ends[9]:self.stream.event_ends[15]] = bytes(72)
        (path / VICTIM).write_bytes(self.stream.data)
        self.assertIn("run of zeros", self.evring("print", path, status=1).stderr)
        self.assertEqual(self.events(path), real[:8])

    def test_a_real_event_may_be_all_zeros(self):
        trace = Trace()
        event = trace.declare("A", define("n", m.V32))
        trace.stream().packet([(event, (1 << 27) + n, struct.pack("<i", n)) for n in (-1, 0, 1)])
        self.assertEqual(self.info(trace.save(self.folder / "t"))["recorded"], 3)

    def test_version_2(self):
        path = self.folder / "t.ctf"
        self.evring("convert", self.made.save(self.folder / "old"), path)
        self.assert_nothing_is_invented(path, lambda size: [
            (cut, size) for cut in range(size - 2, size * 2 // 3, -7)] + [(310, size)])


class Releases(TraceCase):
    def test_recordings_of_every_format_version_print_as_they_did(self):
        """Every later release must pass this. Never make the traces again."""
        key = self.folder / "key"
        key.write_bytes(bytes(range(100, 132)))
        for version in 1, 2:
            for name in ["plain", "compressed", "encrypted", "rotated", "flight",
                         *["columns"] * (version > 1)]:
                path = STORED / f"version-{version}-recorded" / name
                with self.subTest(path):
                    expected = [json.loads(line) for line in
                                path.with_suffix(".jsonl").read_text().splitlines()]
                    self.assertGreater(len(expected), 4)
                    found = self.printed("--key-file", key, path)
                    self.assertEqual([{key: event[key] for key in model}
                                      for event, model in zip(found, expected, strict=True)],
                                     expected)
                    self.assertEqual(self.evring("check", "--key-file", key, path).stdout,
                                     f"{path}: no damage\n")
