# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The tutorial, followed to the letter: it finds the bug, and its fix works."""

import json
import os
import re
from pathlib import Path

from manual import SOURCE, TUTORIAL, ExampleCase, blocks

BUILD = Path(os.environ["EVRING_BUILD"])
DRIVER = SOURCE / "examples/tutorial/adc.c"
# What sample output shows that does not vary: events, the driver's functions and the idle task.
NAMES = re.compile(r"\b[A-Za-z]+:[A-Za-z_]+\b|\badc_\w+|\bidle\b")


class Tutorial(ExampleCase):
    def edited(self, source, block):
        lines = block.text.splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
        self.assertEqual(source.count(old), 1, f"{block.name} must fit in just one place")
        return source.replace(old, new)

    def samples_during_health_checks(self, name):
        trace, = self.folder.glob(f"*/{name}")
        counts, sleeper = [], None
        for line in self.run_here("evring", "print", "--json", trace).splitlines():
            event = json.loads(line)
            if event["event"] == "Collected" and sleeper:
                counts[-1] += 1
            elif event["event"] == "sched_switch":
                if event["fields"]["next_pid"] == sleeper:
                    sleeper = None
                if event["fields"]["prev_state"] == 2 and "adc_check_health" in line:
                    sleeper = event["fields"]["prev_pid"]
                    counts.append(0)
        return counts

    def follow(self):
        source, script, shown = DRIVER.read_text(), [], []
        for block in blocks(TUTORIAL):
            if block.language == "sh":
                output = self.folder / f"{block.name}.out"
                script.append(f"{{ {block.text} }} >'{output}'")
            elif block.language == "diff":
                source = self.edited(source, block)
                (self.folder / block.name).write_text(source)
                script.append(f"cp '{self.folder / block.name}' adc.c")
            else:
                self.assertEqual(block.language, "text", block.name)
                shown.append((block, output))
        self.run_here("bash", "-euc", "\n".join(script), cwd=SOURCE, TMPDIR=str(self.folder))

        for block, output in shown:
            for name in set(NAMES.findall(block.text)):
                self.assertIn(name, output.read_text(), block.name)
            self.assertEqual([line for line in output.read_text().splitlines() if len(line) > 100],
                             [])
        self.assertEqual(set(self.samples_during_health_checks("before.trace")), {0})
        self.assertGreater(sum(self.samples_during_health_checks("after.trace")), 0)

    def test_the_driver_builds_before_and_after_its_edits(self):
        source = DRIVER.read_text()
        for block in blocks(TUTORIAL):
            if block.language == "diff":
                source = self.edited(source, block)
        self.build_modules(BUILD, before=DRIVER.read_text(), after=source)
        self.assertIn(b"depends=\0", (self.folder / "before.ko").read_bytes())
        self.assertIn(b"depends=evring\0", (self.folder / "after.ko").read_bytes())

    # Its commands boot the stock kernel, whichever is under test.
    if BUILD.name == "stock":
        test_it_finds_and_fixes_the_bug = follow
