# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Lockdown cannot be undone, so it gets a guest of its own."""

import os
import subprocess
import unittest
from pathlib import Path

SCRIPT = """
mountpoint -q /sys/kernel/security || mount -t securityfs none /sys/kernel/security
for level in integrity confidentiality; do
    echo $level >/sys/kernel/security/lockdown || exit
    if (: </dev/evring) 2>/dev/null; then echo $level opens; else echo $level refuses; fi
done
"""


class Lockdown(unittest.TestCase):
    def test_confidentiality_refuses_the_device(self):
        kernel = Path(os.environ["EVRING_BUILD"]).name
        result = subprocess.run([Path(os.environ["EVRING_SOURCE"], "scripts/vm"), "--kernel",
                                 kernel, "--cpus", "1", "sh", "-c", SCRIPT],
                                capture_output=True, text=True)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(result.stdout.splitlines(), ["integrity opens", "confidentiality refuses"])
