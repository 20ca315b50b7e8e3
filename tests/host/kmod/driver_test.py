# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Someone else's driver: built against an installed evring, and recorded in a guest."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(os.environ["EVRING_SOURCE"])
BUILD = Path(os.environ["EVRING_BUILD"])
RECORD = SOURCE / "scripts/record-driver"


class Driver(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_here(self, *command, status=0, **variables):
        result = subprocess.run(command, capture_output=True, text=True, cwd=self.folder,
                                env=os.environ | variables)
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def test_it_builds_against_an_installation(self):
        # With a DESTDIR, this machine's own lists of libraries and modules are left alone.
        self.run_here("make", "-s", "-C", SOURCE, "install-user", f"PREFIX={self.folder}",
                      "DESTDIR=/.")
        stage = self.folder / "stage"
        self.run_here(SOURCE / "scripts/install", "install-kmod", BUILD, DESTDIR=str(stage),
                      PREFIX="/usr", LIBDIR="/usr/lib")
        installed, = stage.glob("lib/modules/*/updates/evring")
        self.assertIn(f"vermagic={installed.parents[1].name} ".encode(),
                      (installed / "evring.ko").read_bytes())

        driver = self.folder / "share/doc/evring/examples/driver"
        self.run_here("make", "-s", "-C", os.environ["KDIR"], f"M={driver}", "KCFLAGS=-Werror",
                      "CONFIG_DEBUG_INFO_BTF_MODULES=",
                      f"EVRING_SYMVERS={installed}/Module.symvers",
                      PKG_CONFIG_PATH=f"{self.folder}/lib/pkgconfig")
        self.assertIn(b"depends=evring\0", (driver / "hello.ko").read_bytes())

        self.run_here("make", "-s", "-C", SOURCE, "uninstall-kmod", f"DESTDIR={stage}")
        self.assertFalse(installed.exists())

    def test_one_command_records_it_in_a_guest(self):
        shutil.copytree(SOURCE / "examples/driver", self.folder / "hello")
        self.run_here(RECORD, "hello", "-e", "Hello", "--kernel", BUILD.name, "--cpus", "1",
                      "--parameter", "ticks=2", "--output=my trace", "--",
                      "evring", "emit", "Hello:Command", "text=two words")
        events = map(json.loads,
                     self.run_here("evring", "print", "--json", "my trace").stdout.splitlines())
        self.assertEqual([(event["event"], event["fields"]) for event in events],
                         [("Tick", {"count": 1}), ("Tick", {"count": 2}),
                          ("Command", {"text": "two words"}), ("Bye", {"from": "hello"})])

    def test_mistakes_are_refused_before_a_boot(self):
        (self.folder / "bad.c").write_text('#include "beside.h"\n')
        (self.folder / "beside.h").write_text("#error found beside it\n")
        (self.folder / "old/evring").mkdir(parents=True)
        for arguments, status, words in [
            (["bad.c"], 2, "add -e"),
            (["-e", "P"], 2, "name the driver"),
            (["bad.c", "-e", "P", "--duration", "soon"], 2, "--duration takes a time"),
            (["absent", "-e", "P"], 1, "neither a .c file nor a folder"),
            (["bad.c", "-e", "P", "-o", "absent/trace"], 1, "no folder 'absent'"),
            (["bad.c", "-e", "P", "-o", "old"], 1, "old already holds a trace"),
            (["bad.c", "-e", "P", "-fo", "old", "--kernel", BUILD.name], 1,
             "#error found beside it"),
        ]:
            self.assertIn(words, self.run_here(RECORD, *arguments, status=status).stderr)
