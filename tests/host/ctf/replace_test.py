# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Outputs appear whole and synced, or not at all."""

import os
import re
import shutil
import struct
import subprocess

import ctf_maker as m
from ctf_maker import Trace, TraceCase, define

CHANGES = "mkdirat,linkat,unlinkat,renameat,renameat2"


class Replacing(TraceCase):
    def setUp(self):
        super().setUp()
        self.old, self.new = self.save("old", 1, 2), self.save("new", 3, 5)
        self.out = self.folder / "out"
        self.out.mkdir()

    def save(self, name, nr_cpus, nr_events):
        trace = Trace()
        event = trace.declare(name, define("n", m.V32))
        for cpu in range(nr_cpus):
            trace.stream(cpu).packet([(event, n, struct.pack("<I", n)) for n in range(nr_events)],
                                     last=True)
        return trace.save(self.folder / name)

    def traced(self, *options, command):
        log = self.folder / "log"
        result = m.run("strace", "-f", "-y", "-o", log, *options, "evring", *command)
        return result, log.read_text()

    def test_a_kill_at_any_step_leaves_the_old_trace_or_the_new(self):
        for name in "t.ctf", "t.data":
            target, outcomes = self.out / name, set()
            command = ("convert", "--force", self.new, target)
            self.evring("convert", self.old, target)
            calls = re.findall(r"^\d+ +(\w+)\(", self.traced("-e", CHANGES, command=command)[1],
                               re.MULTILINE)
            for index, call in enumerate(calls):
                with self.subTest(name=name, call=call, index=index):
                    self.evring("convert", "--force", self.old, target)
                    self.assertEqual(list(target.glob(".*")), [])
                    number = calls[:index + 1].count(call)
                    result, _ = self.traced("-e", f"inject={call}:signal=KILL:when={number}",
                                            command=command)
                    self.assertEqual(result.returncode, -9)
                    info = self.info(target)
                    self.assertTrue(info["complete"])
                    outcomes.add(info["recorded"])
            self.assertEqual(outcomes, {2, 15} if name == "t.ctf" else {2})

    def test_success_comes_after_a_sync_of_each_file_and_folder(self):
        target = self.out / "a/t.ctf"
        log = self.traced("-e", "fsync", command=("convert", self.new, target))[1]
        names = {path.rsplit("/", 1)[1] for path in re.findall(r"fsync\(\d+<([^>]*)>", log)}
        self.assertLessEqual({path.name for path in [self.out, *self.out.rglob("*")]}, names)
        command = ("convert", self.new, self.out / "t.dat")
        log = self.traced("-e", "fsync,linkat", command=command)[1]
        self.assertRegex(log, rf"(?s)fsync.*linkat.*fsync\(\d+<{self.out}>")

    def test_a_failure_leaves_nothing(self):
        for name in "a/b/t.ctf", "t.heph":
            for fault in "fsync:error=EIO:when=1", "linkat:error=ENOSPC":
                result, _ = self.traced("-e", f"inject={fault}",
                                        command=("convert", self.new, self.out / name))
                self.assertEqual((result.returncode, list(self.out.iterdir())), (1, []), result)
        os.truncate(self.new / "channel0_cpu1", 200)
        self.evring("convert", self.new, self.out / "a/b/t.ctf", status=1)
        self.assertEqual(list(self.out.iterdir()), [])

    def test_a_file_that_comes_meanwhile_keeps_the_old_trace_whole(self):
        target, source = self.out / "t.ctf", self.folder / "new.dat"
        self.evring("convert", self.old, target)
        self.evring("convert", self.new, source)
        with subprocess.Popen(["evring", "convert", "--force", "-", target], stdin=subprocess.PIPE,
                              stderr=subprocess.PIPE) as child:
            # More than a pipe holds, so that the conversion has begun.
            child.stdin.write(source.read_bytes() * 5000)
            child.stdin.flush()
            (target / "notes").touch()
            self.assertIn(b"holds 'notes'", child.communicate()[1])
        self.assertEqual((child.returncode, list(target.glob(".*"))), (1, []))
        self.assertEqual(self.printed(target), self.printed(self.old))

    def test_a_link_stays_and_what_it_leads_to_is_replaced(self):
        for name in "t.data", "t.ctf":
            link, target = self.folder / name, self.out / name
            link.symlink_to(f"out/{name}")
            self.assertIn("leads nowhere",
                          self.evring("convert", "--force", self.new, link, status=1).stderr)
            self.evring("convert", self.old, target)
            self.evring("convert", self.new, link, status=1)
            self.evring("convert", "--force", self.new, link)
            self.assertEqual((link.is_symlink(), self.info(target)["recorded"]), (True, 15))

    def test_more_streams_than_descriptors(self):
        many, target = self.save("many", 60, 3), self.out / "t.ctf"
        for _ in range(2):
            result = m.run("prlimit", "--nofile=24", "evring", "convert", "-f", many, target)
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertEqual(self.printed(target), self.printed(many))
            self.assertEqual(list(self.out.rglob(".*")), [])

    def test_a_series_can_be_replaced(self):
        target = self.out / "t.ctf"
        shutil.copytree(self.old, target / "0001")
        (target / "evring").mkdir()
        (target / "evring/series").touch()
        self.evring("convert", "--force", self.new, target)
        self.assertEqual((self.info(target)["recorded"], (target / "0001").exists()), (15, False))
