# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A guest that dies as it records leaves a readable trace at a relay on the host."""

import os
import subprocess
from pathlib import Path

from ctf_maker import TraceCase
from relay_rig import Relay, wait_until

SOURCE = Path(os.environ["EVRING_SOURCE"])
BUILD = Path(os.environ["EVRING_BUILD"])


class KilledGuest(TraceCase):
    def test_the_relay_has_all_that_was_sent(self):
        relay = Relay(self, self.folder / "relay")
        url = relay.tcp.replace("127.0.0.1", "10.0.2.2")
        with subprocess.Popen([SOURCE / "scripts/vm", "--kernel", BUILD.name, "--cpus", "2",
                               "--net", "--module", "evring_sample.ko", "--log", "console",
                               "evring", "record", "-e", "*Sample*", "--flush-period", "50ms",
                               "-o", url], cwd=self.folder, stderr=subprocess.DEVNULL) as vm:
            try:
                wait_until(lambda: "records to" in relay.said() or vm.poll() is not None, 900)
                trace, = relay.traces()
                before = wait_until(lambda: self.info(trace)["recorded"] // 100 * 100)
            finally:
                vm.terminate()
        relay.expect("the sender went away")
        info = self.info(trace)
        self.assertEqual((info["host"], info["complete"]), ("evring-guest", False))
        self.assertGreaterEqual(info["recorded"], before)
        self.evring("check", trace)
        self.assertEqual(len(self.babeltrace(trace)[0]), info["recorded"])
