# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""scripts/check-layers, on small trees."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

CHECK = Path(os.environ["EVRING_SOURCE"], "scripts/check-layers")


class Layers(unittest.TestCase):
    def faults(self, files):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "layers").write_text("# Top first\n\nhigh\tits job\nlow\n")
            for name, includes in files.items():
                path = Path(folder, name)
                path.parent.mkdir(exist_ok=True)
                path.write_text("".join(f'#include "{each}"\n' for each in includes))
            result = subprocess.run([CHECK, "."], cwd=folder, capture_output=True, text=True)
        self.assertEqual(result.returncode, int(bool(result.stderr)))
        return result.stderr

    def test_includes_may_point_down_or_stay_in_their_folder(self):
        self.assertEqual(self.faults({"high/a.c": ["high/a.h", "low/b.h"], "high/a.h": [],
                                      "low/b.h": []}), "")

    def test_an_include_that_points_up(self):
        self.assertIn("low/b.c:1: high/a.h is in a higher layer",
                      self.faults({"high/a.h": [], "low/b.c": ["high/a.h"]}))

    def test_a_circle(self):
        self.assertIn("include each other",
                      self.faults({"low/a.h": ["low/b.h"], "low/b.h": ["low/a.h"]}))

    def test_a_path_that_does_not_start_at_the_root(self):
        for path in ("a.h", "../high/a.h"):
            self.assertIn(f"write {path} as a path from",
                          self.faults({"high/a.h": [], "high/a.c": [path]}))

    def test_a_file_outside_the_layers(self):
        self.assertIn("loose.c: its folder is not in", self.faults({"loose.c": []}))
