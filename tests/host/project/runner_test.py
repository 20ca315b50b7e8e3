# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The test runner must never count a broken program as passing."""

import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

RUNNER = Path(__file__).resolve().parents[2] / "runner"
sys.path.insert(0, str(RUNNER))
from tally import Tally  # noqa: E402

PASSED = "ok 1 selftests: c: p"
FAILED = "not ok 1 selftests: c: p # exit=1"


def count(output, *end):
    tally = Tally()
    tally.read(["# selftests: c: p", *("# " + line for line in output), *end], "c", ["p"])
    return tally.summary().splitlines()[-1]


class Counting(unittest.TestCase):
    def test_cases_are_counted_one_by_one(self):
        output = ["1..4", "ok 1 a", "not ok 2 b", "ok 3 # SKIP why", "ok 4 d"]
        self.assertEqual(count(output, FAILED), "2 passed, 1 failed, 1 skipped")

    def test_broken_programs_fail(self):
        for why, output, end in [
            ("bad exit", ["1..1", "ok 1 a"], [FAILED]),
            ("short of its plan", ["1..2", "ok 1 a"], [PASSED]),
            ("no plan", ["ok 1 a"], [PASSED]),
            ("timeout", ["1..2", "ok 1 a"], ["not ok 1 selftests: c: p # TIMEOUT 9 seconds"]),
            ("guest died", ["1..1", "ok 1 a"], []),
        ]:
            with self.subTest(why):
                self.assertEqual(count(output, *end), "1 passed, 1 failed")

    def test_silent_programs_fail(self):
        self.assertEqual(count([], PASSED), "0 passed, 1 failed")
        self.assertEqual(count(["1..0"], PASSED), "0 passed, 1 failed")

    def test_unittest_outcomes(self):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "outcomes_test.py")
            path.write_text(textwrap.dedent("""
                import unittest
                class A(unittest.TestCase):
                    @classmethod
                    def setUpClass(cls): raise OSError
                    def test_unreached(self): pass
                class B(unittest.TestCase):
                    def test_good(self): pass
                    def test_skip(self): self.skipTest("why")
                    def test_subtests(self):
                        for i in range(3):
                            with self.subTest(i): self.assertEqual(i, 2)
                    @classmethod
                    def tearDownClass(cls): raise OSError
                """))
            run = subprocess.run([sys.executable, RUNNER / "unittest_tap.py", path],
                                 capture_output=True, text=True)
        self.assertEqual(run.returncode, 1)
        self.assertEqual(count(run.stdout.splitlines(), FAILED), "1 passed, 3 failed, 1 skipped")
