# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The manual's pages and their examples. docs/testing.md tells what each kind of fence means."""

import os
import re
import subprocess
import tempfile
import unittest
from collections import namedtuple
from pathlib import Path

SOURCE = Path(os.environ["EVRING_SOURCE"])
PAGES = [SOURCE / "README.md", *sorted(SOURCE.glob("docs/*.md"))]
TUTORIAL = SOURCE / "docs/tutorial.md"
NULL_BLK_PAGES = [SOURCE / "docs/driver.md", SOURCE / "docs/questions.md"]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)

Block = namedtuple("Block", "name language text")


def blocks(*pages):
    for page in pages:
        text = page.read_text()
        for fence in FENCE.finditer(text):
            line = text.count("\n", 0, fence.start()) + 1
            yield Block(f"{page.name}:{line}", *fence.groups())


def prose(page):
    return FENCE.sub("", page.read_text())


class ExampleCase(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_here(self, *command, cwd=None, **variables):
        result = subprocess.run(command, capture_output=True, text=True, cwd=cwd or self.folder,
                                env=os.environ | variables)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result.stdout

    def build_modules(self, build, **sources):
        for name, source in sources.items():
            (self.folder / f"{name}.c").write_text(source)
        (self.folder / "Kbuild").write_text("".join(f"obj-m += {name}.o\n" for name in sources))
        self.run_here("make", "-s", "-C", os.environ["KDIR"], f"M={self.folder}",
                      "CONFIG_DEBUG_INFO_BTF_MODULES=", f"KCFLAGS=-Werror -I{SOURCE}/include",
                      f"KBUILD_EXTRA_SYMBOLS={build}/Module.symvers", "modules")
