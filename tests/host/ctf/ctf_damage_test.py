# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Torn and damaged traces: what is still read, what check says, and what repair leaves."""

import fcntl
import os
import random
import shutil
import struct

import ctf_maker as m
from ctf_maker import Trace, TraceCase, define

VICTIM = "channel0_cpu0"
OTHERS = 9


class Damage(TraceCase):
    def setUp(self):
        super().setUp()
        self.trace = Trace(["tid"])
        self.trace.declare("Fixed", define("n", m.V32))
        self.trace.declare("Text", define("s", m.S8) + define("z", m.Z8))
        self.trace.declare("Walked", define("list", m.S8 | m.VAR), ids=1)
        bodies = [b"\1\0\0\0", b"\2\0hiyo\0", bytes(16) + b"\1\0\1\0x"]
        for cpu in range(2):
            stream = self.trace.stream(cpu)
            for packet in range(3):
                stream.packet([(i, (packet + 1 << 30) + (i << 26) + i * i * 2**25,
                                b"\7\0\0\0" + bodies[i]) for i in range(3)], full=1)
            stream.packet([(m.MARKER, 1 << 33, bytes(4))], last=True)
        self.stream = self.trace.streams[0]
        self.closed = self.trace.save(self.folder / "closed")
        self.killed = self.trace.save(self.folder / "killed", closed=False)

    def copy(self, model, data=None, name=VICTIM):
        path = self.folder / "t"
        shutil.rmtree(path, ignore_errors=True)
        shutil.copytree(model, path)
        if data is not None:
            (path / name).write_bytes(data)
        return path

    def assert_repairs(self, path, recorded):
        """A repair keeps just what evring could read, for every reader."""
        before = m.run("evring", "print", "--json", path).stdout
        self.evring("check", "--repair", path)
        self.evring("check", path)
        self.assertEqual(self.evring("print", "--json", path).stdout, before)
        info = self.info(path)
        events, discarded = self.babeltrace(path)
        self.assertEqual((info["recorded"], len(events), discarded),
                         (recorded, recorded, info["lost"]))
        return info

    def test_sound_traces_are_left_alone(self):
        files = {file: file.read_bytes() for file in self.closed.rglob("*") if file.is_file()}
        self.assertIn("no damage", self.evring("check", "--repair", self.closed).stdout)
        self.assertEqual({file: file.read_bytes() for file in self.closed.rglob("*")
                          if file.is_file()}, files)
        self.assertIn("incomplete", self.evring("check", self.killed).stdout)
        self.assertFalse(self.assert_repairs(self.killed, 2 * OTHERS)["complete"])

    def test_a_killed_trace_is_read_up_to_any_tear(self):
        path = self.copy(self.killed)
        for size in range(self.stream.starts[3] + 1, -1, -1):
            os.truncate(path / VICTIM, size)
            info = self.info(path)
            whole = sum(end <= size for end in self.stream.event_ends)
            self.assertEqual((info["complete"], info["recorded"]), (False, OTHERS + whole), size)
            self.assertEqual(f"{VICTIM}: offset" in info["incomplete_reason"],
                             size not in self.stream.starts)

    def test_tears_are_repaired_and_set_aside(self):
        start, data = self.stream.starts[2], bytes(self.stream.data)
        ends = self.stream.event_ends
        for size in (1, 179, start + 1, start + 180, start + 181, ends[3], ends[4] + 3,
                     ends[5] - 1, len(data) - 1):
            for model, status in ((self.killed, 0), (self.closed, 1)):
                with self.subTest(size=size, model=model.name):
                    path = self.copy(model, data[:size])
                    result = self.evring("print", path, status=status)
                    self.assertRegex(result.stderr, rf"{VICTIM}: offset \d+")
                    self.assertRegex(self.evring("check", path, status=1).stdout,
                                     rf"{VICTIM}: offset \d+: .*cut off")
                    info = self.assert_repairs(path, OTHERS + sum(end <= size for end in ends))
                    self.assertFalse(info["complete"])
                    cut, = (path / "evring").glob("cut-*")
                    offset = int(cut.name.rsplit("-", 1)[1])
                    self.assertEqual((path / VICTIM).read_bytes()[:offset] + cut.read_bytes(),
                                     data[:size])

    def test_zeros_after_a_power_cut(self):
        path = self.copy(self.killed, self.stream.data[:self.stream.starts[2]] + bytes(4096))
        self.assertEqual(self.info(path)["recorded"], OTHERS + 3)
        self.assert_repairs(path, OTHERS + 3)

    def test_each_header_field_is_verified(self):
        start = self.stream.starts[2]
        for offset, form, value, message in [
            (0, "I", 1, "no packet starts"), (4, "B", 0xff, "another trace"),
            (20, "I", 1, "another channel"), (24, "Q", 9, "another stream"),
            (32, "Q", 4, "count of events"), (44, "B", 1, "scheme"), (48, "Q", 9, "add up"),
            (128, "Q", 0, "begins before"), (136, "Q", 0, "times"), (144, "Q", 8, "size"),
            (152, "Q", 2**40, "size"), (160, "Q", 1, "does not rise"),
            (160, "Q", 3, "packets are missing"), (168, "Q", 0, "add up"),
            (176, "I", 1, "or CPU"),
        ]:
            with self.subTest(offset=offset):
                data = bytearray(self.stream.data)
                struct.pack_into("<" + form, data, start + offset, value)
                path = self.copy(self.closed, data)
                self.assertRegex(self.evring("check", path, status=1).stdout,
                                 f"{VICTIM}: offset {start}: .*{message}")
                info = self.info(path, status=1)
                self.assertEqual((info["complete"], info["recorded"]), (False, OTHERS + 3))

    def test_a_packet_with_a_bad_record_or_count_gives_no_event(self):
        start, ends = self.stream.starts[2], self.stream.event_ends
        for offset, patch, message in [
            (ends[3], b"\x1d", f"{ends[3]}: no class"),
            (ends[3] + 8, b"\xff\xff", f"{ends[3]}: .*runs past"),
            (ends[4] + 5, b"\0" * 8, f"{ends[4]}: .*time"),
            (start + 40, b"\x09", f"{ends[5]}: .*3 events, not 9"),
        ]:
            with self.subTest(message=message):
                data = bytearray(self.stream.data)
                data[offset:offset + len(patch)] = patch
                path = self.copy(self.closed, data)
                self.assertRegex(self.evring("print", path, status=1).stderr, "offset " + message)
                self.assert_repairs(path, OTHERS + 3)

    def test_random_damage_is_repaired_for_babeltrace(self):
        rng = random.Random(3)
        for _ in range(25):
            data = bytearray(self.stream.data)
            for _ in range(2):
                data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
            path = self.copy(self.closed, data)
            self.evring("check", "--repair", path)
            self.assert_repairs(path, self.info(path)["recorded"])

    def test_missing_packets_and_files_are_noticed(self):
        path = self.copy(self.closed, self.stream.data[:self.stream.starts[2]])
        self.assertIn("was written with", self.info(path, status=1)["error"])
        self.assert_repairs(path, OTHERS + 3)
        path = self.copy(self.closed)
        (path / VICTIM).unlink()
        self.assertIn(f"{VICTIM}: offset 0: the file is missing", self.info(path, 1)["error"])
        self.assertFalse(self.assert_repairs(path, OTHERS)["complete"])

    def test_metadata_is_verified_and_rebuilt(self):
        good = (self.closed / "metadata").read_bytes()
        for bad in (b"", good[:-1], good[:2000], good.replace(b"Fixed", b"Fixes"), good + b"x"):
            path = self.copy(self.closed, bad, "metadata")
            self.assertIn("metadata: offset", self.evring("check", path, status=1).stdout)
            self.assertTrue(self.assert_repairs(path, 2 * OTHERS)["complete"])
            self.assertEqual(((path / "metadata").read_bytes(),
                              (path / "evring/cut-metadata-0").read_bytes()), (good, bad))

    def test_damaged_classes(self):
        good = (self.closed / "evring/classes").read_bytes()
        sound = len(good) - len(self.trace.entries[2])
        for size in (sound, sound + 9):
            path = self.copy(self.closed, good[:size], "evring/classes")
            self.assertIn(f"classes: offset {sound}", self.info(path, status=1)["error"])
            self.assert_repairs(path, 0)

    def test_a_users_file_is_moved_aside_and_never_removed(self):
        path = self.copy(self.closed, b"my notes", "notes.txt")
        self.assertTrue(self.info(path)["complete"])
        self.assertIn("notes.txt", self.evring("check", path, status=1).stdout)
        self.assertTrue(self.assert_repairs(path, 2 * OTHERS)["complete"])
        self.evring("convert", "--force", "--to", "ctf", self.closed, path, status=1)
        self.assertEqual((path / "evring/aside-notes.txt").read_bytes(), b"my notes")

    def test_a_trace_that_is_being_written(self):
        path = self.copy(self.killed, self.stream.data[:-5])
        lock = os.open(path, os.O_RDONLY)
        self.addCleanup(os.close, lock)
        fcntl.flock(lock, fcntl.LOCK_EX)
        self.assertIn("still being recorded", self.info(path)["incomplete_reason"])
        self.evring("check", path)
        self.assertIn("another evring", self.evring("check", "--repair", path, status=1).stderr)

    def test_repair_follows_no_link(self):
        path, outside = self.copy(self.closed), self.folder / "outside"
        outside.write_bytes(self.stream.data[:-5])
        (path / VICTIM).unlink()
        (path / VICTIM).symlink_to(outside)
        self.evring("check", "--repair", path, status=1)
        self.assertEqual(outside.read_bytes(), self.stream.data[:-5])
