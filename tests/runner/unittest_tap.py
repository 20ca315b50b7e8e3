# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Run one unittest file and report in TAP: unittest_tap.py FILE [PATTERN...]"""

import importlib
import sys
import unittest
from pathlib import Path
from typing import Any


class TapResult(unittest.TestResult):
    """One line a test, whatever its subtests did."""

    def __init__(self) -> None:
        super().__init__()
        self.count = 0
        self.name = ""
        self.broken = False

    def report(self) -> None:
        """Print the outcome of the current test, and forget it."""
        problems = [f"{test}\n{trace}" for test, trace in self.errors + self.failures]
        problems += [f"{test} is marked as an expected failure"
                     for test in self.unexpectedSuccesses + [t for t, _ in self.expectedFailures]]
        for line in "\n".join(problems).splitlines():
            print("#", line)
        self.count += 1
        skip = f" # SKIP {self.skipped[0][1]}" if self.skipped and not problems else ""
        print(f"{'not ok' if problems else 'ok'} {self.count} {self.name}{skip}", flush=True)
        if problems:
            self.broken = True
        for outcomes in self.outcomes():
            outcomes.clear()

    def outcomes(self) -> list[list[Any]]:
        return [self.errors, self.failures, self.skipped, self.expectedFailures,
                self.unexpectedSuccesses]

    def report_fixtures(self) -> None:
        """A class or module fixture that fails or skips does so between tests."""
        if any(self.outcomes()):
            self.name = str((self.errors + self.failures + self.skipped)[0][0])
            self.report()

    def startTest(self, test: unittest.TestCase) -> None:
        self.report_fixtures()
        super().startTest(test)

    def stopTest(self, test: unittest.TestCase) -> None:
        super().stopTest(test)
        self.name = test.id().partition(".")[2]
        self.report()


def main() -> int:
    path = Path(sys.argv[1])
    # Tests share the modules that make their inputs, across the folders of tests/host.
    shared = sorted(Path(__file__).resolve().parents[1].glob("host/*/"))
    sys.path[:0] = map(str, [path.parent, *shared])
    loader = unittest.TestLoader()
    if sys.argv[2:]:
        loader.testNamePatterns = [f"*{pattern}*" for pattern in sys.argv[2:]]
    suite = loader.loadTestsFromModule(importlib.import_module(path.stem))
    print("TAP version 13", flush=True)
    result = TapResult()
    suite.run(result)
    result.report_fixtures()
    print(f"1..{result.count}")
    return int(result.broken)


if __name__ == "__main__":
    sys.exit(main())
