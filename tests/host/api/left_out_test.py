# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A build without the optional libraries works, and says what it cannot do."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(os.environ["EVRING_SOURCE"])
TRACE = SOURCE / "tests/data/version-2-recorded/plain"
OPTIONAL = "libkdumpfile babeltrace2 libtracecmd sqlite3"


def make(folder, *variables):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("MAKE")}
    return subprocess.run(["make", "-s", f"-j{os.cpu_count()}", "-C", SOURCE / "user",
                           f"O={folder}", "CFLAGS=-O0 -Werror", *variables],
                          capture_output=True, text=True, env=environment)


class LeftOut(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.built = make(cls.folder / "build", f"WITHOUT={OPTIONAL}")
        assert cls.built.returncode == 0, cls.built.stderr
        cls.program = cls.folder / "build/evring"

    def refusal(self, *arguments):
        result = subprocess.run([self.program, *arguments], cwd=self.folder, capture_output=True,
                                text=True)
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertIn("make deps", result.stderr)
        return result.stderr

    def test_the_build_says_what_it_lacks_and_links_none_of_it(self):
        self.assertIn(OPTIONAL, self.built.stderr)
        needed = subprocess.check_output(["readelf", "-d", self.program], text=True)
        self.assertIn("libzstd", needed)
        for library in OPTIONAL.split():
            self.assertNotIn(library, needed)

    def test_its_own_traces_read_the_same(self):
        printed = subprocess.check_output([self.program, "print", TRACE])
        self.assertTrue(printed)
        self.assertEqual(printed, subprocess.check_output(["evring", "print", TRACE]))

    def test_each_job_names_the_library_that_it_needs(self):
        (self.folder / "kdump").write_bytes(b"KDUMP   ".ljust(4096, b"\0"))
        (self.folder / "lttng").mkdir()
        (self.folder / "lttng/metadata").write_text("/* CTF 1.8 */\n")
        self.assertIn("without libkdumpfile", self.refusal("recover", "kdump"))
        self.assertIn("without libbabeltrace2", self.refusal("print", "lttng"))
        subprocess.run([self.program, "convert", TRACE, "trace.dat"], cwd=self.folder, check=True,
                       capture_output=True)
        self.assertIn("without libtracecmd", self.refusal("print", "trace.dat"))
        self.assertIn("without libsqlite3", self.refusal("query", "SELECT 1", TRACE))
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()),
                         ["build", "kdump", "lttng", "trace.dat"])

    def test_a_library_that_recording_needs_cannot_be_left_out(self):
        result = make(self.folder / "build", "WITHOUT=libzstd")
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("but not libzstd", result.stderr)
