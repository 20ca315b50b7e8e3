# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A folder of numbered traces reads as one."""

import fcntl
import os
import shutil
import struct

import ctf_maker as m
from ctf_maker import Trace, TraceCase, define


class Series(TraceCase):
    def setUp(self):
        super().setUp()
        self.series = self.folder / "series"
        (self.series / "evring").mkdir(parents=True)
        (self.series / "evring/series").touch()

    def piece(self, number, *times, lost=0):
        """Its class has another id in every other piece."""
        trace = Trace()
        if number % 2:
            trace.declare("Unused")
        event = trace.declare("A", define("n", m.V32), lost=(lost, 0, 0, 0))
        trace.stream().packet([(event, time, struct.pack("<I", time)) for time in times],
                              last=True, full=lost)
        return trace.save(self.series / f"{number:04}")

    def numbers(self, *arguments, status=0):
        return [event["fields"]["n"] for event in self.printed(*arguments, status=status)
                if event["event"] == "A"]

    def test_pieces_are_merged_and_their_counts_add_up(self):
        for number in range(1, 6):
            self.piece(number, 10 * number, 10 * number + 15, lost=number)
        converted = self.folder / "one.ctf"
        self.evring("convert", self.series, converted)
        for path in (self.series, converted):
            self.assertEqual(self.numbers(path), [10, 20, 25, 30, 35, 40, 45, 50, 55, 65])
            info = self.info(path)
            self.assertEqual((info["complete"], info["recorded"], info["lost"], info["host"]),
                             (True, 10, 15, "box"))
            self.assertEqual([(row["event"], row["recorded"], row["lost"])
                              for row in info["events"]], [("A", 10, 15)])
            self.assertEqual([row["channel_name"] for row in info["streams"]], ["ch0"])
        self.assertEqual(self.numbers("--begin", "+20ns", "--end", "+30ns", self.series),
                         [30, 35, 40])
        self.evring("check", self.series)

    def test_an_activity_may_span_pieces(self):
        for number in (1, 2):
            trace = Trace()
            trace.declare("Job", ids=1, opcode=number)
            trace.stream().packet([(0, 100 * number, b"i" * 16)], last=True)
            trace.save(self.series / f"{number:04}")
        converted = self.folder / "one.ctf"
        self.evring("convert", self.series, converted)
        report = self.evring("report", self.series).stdout
        self.assertIn("100", report)
        self.assertEqual(report, self.evring("report", converted).stdout)

    def test_numbers_may_have_gaps_and_five_digits(self):
        numbers = [1, 3, 999, 1000, 9999, 10000, 100000]
        for number in numbers:
            self.piece(number, number)
        self.assertEqual(self.numbers(self.series), numbers)
        self.assertEqual(self.info(self.series)["incomplete_reason"], "piece 0002: it is missing")

    def test_few_pieces_are_open_at_once(self):
        first = self.piece(1, 7)
        for number in range(2, 101):
            shutil.copytree(first, self.series / f"{number:04}")
        result = m.run("sh", "-c", 'ulimit -n 32; evring print "$0"', self.series)
        self.assertEqual((result.returncode, result.stdout.count("n=7")), (0, 100), result.stderr)

    def test_damage_in_one_piece_spares_the_others(self):
        paths = [self.piece(number, number) for number in range(1, 5)]
        os.truncate(paths[1] / "channel0_cpu0", 200)
        self.assertEqual(self.numbers(self.series, status=1), [1, 3, 4])
        self.assertIn("0002/channel0_cpu0", self.evring("check", self.series, status=1).stdout)
        self.evring("check", "--repair", self.series)
        self.assertIn("piece 0002", self.info(self.series)["incomplete_reason"])
        (paths[0] / "evring/trace.json").write_text("{")
        self.assertEqual(self.numbers(self.series, status=1), [3, 4])
        info = self.info(self.series, status=1)
        self.assertEqual(info["recorded"], 2)
        self.assertIn("0001/evring/trace.json", info["error"])

    def test_every_cause_of_loss_is_explained_in_words(self):
        trace = Trace()
        trace.stream().packet([(m.MARKER, 1, b"")], last=True, **dict.fromkeys(m.CAUSES, 1))
        trace.save(self.series / "deleted-0001")
        text = self.evring("info", self.series).stdout
        for cause in m.CAUSES:
            self.assertRegex(text, rf"1 {cause}: \w+ \w+")

    def test_a_piece_that_never_reached_the_disk_makes_it_incomplete(self):
        self.piece(1, 1)
        os.truncate(self.piece(2, 2) / "evring/trace.json", 0)
        self.assertEqual(self.numbers(self.series), [1])
        self.assertIn("piece 0002", self.info(self.series)["incomplete_reason"])
        self.assertIn("piece 0002", self.evring("check", "--repair", self.series).stdout)

    def test_340_series_are_merged_with_1024_descriptors(self):
        for number in range(1, 5):
            self.piece(number, number)
        result = m.run("prlimit", "--nofile=1024", "evring", "print", *[self.series] * 340)
        self.assertEqual((result.returncode, result.stdout.count("n=")), (0, 4 * 340),
                         result.stderr)

    def test_a_series_with_no_piece_says_so(self):
        (self.series / "0001").mkdir()
        for command in ("print", "info", "report", "check"):
            self.assertIn("holds no numbered trace; ",
                          self.evring(command, self.series, status=1).stderr)
        folder = os.open(self.series, os.O_RDONLY)
        self.addCleanup(os.close, folder)
        fcntl.flock(folder, fcntl.LOCK_EX)
        self.assertIn("'evring snapshot'", self.evring("print", self.series, status=1).stderr)
