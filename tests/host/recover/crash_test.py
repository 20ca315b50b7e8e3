# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Guests panic in mid-flood, and their traces are recovered from QEMU's dumps."""

import collections
import json
import os
import re
import shutil
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(os.environ["EVRING_SOURCE"])
BUILD = Path(os.environ["EVRING_BUILD"])
CPUS = 4
MEMORY = "1G" if BUILD.name == "debug" else "256M"
# Below the runner's limit for this program, so that a guest that hangs shows its console.
TIMEOUT = 1500 if BUILD.name == "debug" else 240

# The first recording ends before the panic, so its rings must not be found. The writers start
# only once their sites are on, since QEMU can hang or oops on code that is patched as it runs.
# The crash waits until each CPU's task has written more than a ring holds.
JOB = """
    evring record -o /tmp/ended -b 16K -e Test_Writers -- true
    {} sh -c '
        cd /sys/kernel/debug/evring_writers
        echo 7 >run
        while grep -qE "^[0-9]+ 0 [0-9]{{1,4}} " emitted; do sleep 0.2; done
        insmod $EVRING_BUILD/tests/modules/evring_crasher.ko nested={}'
"""
DISCARD = "evring record -o /tmp/discard -b 256K --packet-size 8K -e 'Test_*' --"
OVERWRITE = "evring record -o /tmp/flight --flight -b 256K --context tid,stack -e 'Test_*' --"


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


class Guest(unittest.TestCase):
    @classmethod
    def boot(cls, script, *dumps, timeout=TIMEOUT):
        cls.folder = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.folder)
        cls.vm = run(SOURCE / "scripts/vm", "--kernel", BUILD.name, "--cpus", str(CPUS),
                     "--memory", MEMORY, "--log", "console", "--module", "evring_writers.ko",
                     f"--timeout={timeout}", *(f"--dump={dump}" for dump in dumps),
                     "sh", "-c", script, cwd=cls.folder)
        if not all((cls.folder / dump).exists() for dump in dumps):
            raise AssertionError(f"the launcher left no dump:\n{cls.vm.stderr}")

    def evring(self, *arguments, **options):
        return run("evring", *arguments, cwd=self.folder, **options)

    def events(self, trace):
        printed = self.evring("print", "--json", trace)
        self.assertEqual(printed.returncode, 0, printed.stderr)
        return [event for event in map(json.loads, printed.stdout.splitlines())
                if event["provider"] != "evring"]

    def check_sound(self, trace):
        """Return what 'info' says of a trace that evring and babeltrace2 agree on."""
        self.assertEqual(self.evring("check", trace).returncode, 0)
        info = json.loads(self.evring("info", "--json", trace).stdout)
        self.assertFalse(info["complete"])
        other = run("babeltrace2", trace, cwd=self.folder)
        self.assertEqual(other.returncode, 0, other.stderr)
        self.assertEqual(other.stdout.count(" Test_"), info["recorded"])
        self.assertEqual(sum(map(int, re.findall(r"discarded (\d+) event", other.stderr))),
                         info["lost"])
        return info

    def check_run(self, trace):
        """Each CPU's numbers run on to its mark, but for what found the ring full."""
        info, events = self.check_sound(trace), self.events(trace)
        numbers = collections.defaultdict(list)
        for event in events:
            if event["provider"] == "Test_Writers":
                numbers[event["cpu"], event["event"]].append(event["fields"]["number"])
        for sequence in numbers.values():
            self.assertEqual(sequence, sorted(set(sequence)))
        missing = sum(each[-1] - each[0] + 1 - len(each) for each in numbers.values())
        # Beside the crasher's, a record is torn where the panic stopped a CPU inside it.
        torn = info["lost_by_cause"]["io"]
        self.assertLessEqual(torn, CPUS)
        self.assertLessEqual(missing, info["lost_by_cause"]["full"] + torn)
        for cpu in range(CPUS):
            self.assertGreater(len(numbers[cpu, "Task"]), 100)
        self.assertEqual([event["fields"] for event in events if event["event"] == "LastWords"],
                         [{"text": "it was I"}])
        self.assertNotIn("Torn", {event["event"] for event in events})
        self.assertGreater(info["lost_by_cause"]["overwritten"], 0)
        return info, events

    def check_refused(self, dump, message):
        result = self.evring("recover", dump, "-o", "refused")
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, rf"\Aevring: [^\n]*{message}[^\n]*\n\Z")
        self.assertFalse((self.folder / "refused").exists())


class Panic(Guest):
    @classmethod
    def setUpClass(cls):
        cls.boot(JOB.format(f"{DISCARD} {OVERWRITE}", 0))

    def test_the_launcher_recovers_each_recording(self):
        self.assertEqual(self.vm.returncode, 125, self.vm.stderr)
        self.assertIn(str(self.folder / "evring.trace.crash"), self.vm.stderr)
        self.assertEqual(sorted(os.listdir(self.folder / "evring.trace.crash")), ["1", "2"])
        self.assertEqual(sorted(os.listdir(self.folder)), ["console", "evring.trace.crash"])
        self.assertEqual(list(BUILD.glob("crash.*")), [])
        self.assertIn("after a panic: as the test asked",
                      self.evring("check", "evring.trace.crash/1").stdout)

    def check_marks(self, events):
        self.assertEqual(sorted(event["cpu"] for event in events if event["event"] == "Mark"),
                         list(range(CPUS)))

    def test_discard_mode(self):
        self.check_marks(self.check_run("evring.trace.crash/1")[1])

    def test_overwrite_mode(self):
        info, events = self.check_run("evring.trace.crash/2")
        self.check_marks(events)
        self.assertEqual(info["lost_by_cause"]["full"], 0)
        # The symbols were in the dump too.
        self.assertIn("[evring_writers]", str([event["stack_symbols"] for event in events]))


class OopsInsideAWrite(Guest):
    @classmethod
    def setUpClass(cls):
        cls.boot(JOB.format(DISCARD, 1), "vmcore", "vmcore.kdump")

    def cut(self, dump, size):
        with open(self.folder / dump, "rb") as whole:
            (self.folder / "cut").write_bytes(whole.read(size))
        return "cut"

    def test_last_words_follow_the_torn_record(self):
        info, _ = self.check_run("evring.trace.crash")
        self.assertGreater(info["lost_by_cause"]["io"], 0)

    def test_all_forms_give_the_same(self):
        flat = (self.folder / "vmcore.kdump").read_bytes()
        with open(self.folder / "unflattened", "wb") as file:
            at = 4096
            while (piece := struct.unpack_from(">qq", flat, at))[0] >= 0:
                os.pwrite(file.fileno(), flat[at + 16:at + 16 + piece[1]], piece[0])
                at += 16 + piece[1]
        expected = self.events("evring.trace.crash")
        for dump in "vmcore.kdump", "unflattened":
            result = self.evring("recover", dump, "-o", "same", "--force")
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertNotIn("warning", result.stderr)
            self.assertTrue(self.events("same") == expected, dump)

    def test_cut_dumps(self):
        for dump in "vmcore", "vmcore.kdump":
            for size in 100, 1 << 20:
                self.check_refused(self.cut(dump, size), "cut short")
            size = (self.folder / dump).stat().st_size
            # A longer cut may take pages that the rings need, depending on where they lay.
            for lost, least in (100, 1000), (5000, 0):
                result = self.evring("recover", self.cut(dump, size - lost), "-fo", "most")
                self.assertEqual(result.returncode, 0, result.stderr)
                self.assertIn("cut short", result.stderr)
                self.assertGreaterEqual(self.check_sound("most")["recorded"], least)

    def test_a_trace_is_not_replaced(self):
        result = self.evring("recover", "vmcore", "-o", "evring.trace.crash")
        self.assertEqual(result.returncode, 1)
        self.assertIn("--force", result.stderr)


class Hang(Guest):
    def test_a_guest_whose_time_is_up_is_dumped(self):
        self.boot("sleep 1000", "vmcore", timeout=1)
        self.assertEqual(self.vm.returncode, 124, self.vm.stderr)
        self.assertIn("the guest was ended after 1 seconds", self.vm.stderr)
        self.check_refused("vmcore", "has no rings: nothing was being recorded")


class StoredDump(unittest.TestCase):
    def warning_when_cut(self, size):
        with tempfile.TemporaryDirectory() as folder:
            dump = (SOURCE / "tests/fuzz/seeds/dump/core").read_bytes()
            Path(folder, "cut").write_bytes(dump[:size])
            result = run("evring", "recover", "cut", cwd=folder)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stderr.splitlines()[-1]

    def test_loss_is_given_a_number_only_if_the_counters_are_left(self):
        self.assertRegex(self.warning_when_cut(-10000), r"at least [1-9]\d* events could not be")
        self.assertIn("may be missing that are not counted", self.warning_when_cut(8192))

    def test_a_closed_stderr_changes_nothing(self):
        with tempfile.TemporaryDirectory() as folder:
            result = run("sh", "-c", 'evring recover "$0" 2>&- && evring print',
                         SOURCE / "tests/fuzz/seeds/dump/compressed", cwd=folder)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertGreater(len(result.stdout.splitlines()), 300)


class NoRings(Guest):
    @classmethod
    def setUpClass(cls):
        cls.boot("evring record -o /tmp/ended -e Test_Writers -- true", "vmcore")

    def test_a_recording_that_ended(self):
        self.assertEqual(self.vm.returncode, 0, self.vm.stderr)
        self.check_refused("vmcore", "has no rings: nothing was being recorded")

    def test_other_files(self):
        self.check_refused("console", "is not a memory dump")
        self.check_refused(BUILD / "kmod/evring.ko", "not a memory dump")
        self.check_refused(".", "is a folder")
        self.check_refused("absent", "No such file")
