# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A guest that writes to ext4 loses its power."""

import os
import re
import subprocess
from pathlib import Path

import ctf_maker as m
from ctf_maker import TraceCase

SOURCE = Path(os.environ["EVRING_SOURCE"])
# Each has a file system of its own, so that no sync helps another.
DISKS = "running", "rotating", "finished", "converted", "exported"
# A mark that was this old at the cut, in seconds, must have reached the disk.
AGE = 10

# The kernel writes nothing back by itself meanwhile, and the journal commits each second.
SCRIPT = f"""
set -e
sysctl -q vm.dirty_writeback_centisecs=0
modprobe -a loop ext4 crc32c_generic
for disk in {" ".join(DISKS)}; do
    mkdir /tmp/$disk
    mount -o loop,commit=1,noauto_da_alloc $disk.img /tmp/$disk
done
cd /tmp
mark() {{ evring emit Test:$1 n=$2; }}
evring record -o old -e Test -- evring emit Test:Old
evring record -o new -e Test -- sh -c 'evring emit Test:New; evring emit Test:New'
evring convert old converted/t.ctf
evring convert old exported/t.data
sync
evring record -o running/t -e Test -e Sample_Disk 2>running.log &
evring record -o rotating/t -e Test -e Sample_Disk --rotate-time 1s 2>rotating.log &
until grep -q 'recording to' running.log && grep -q 'recording to' rotating.log; do sleep 0.2; done
mark Early 1
sleep {AGE}
evring record -o finished/t -e Test -- evring emit Test:Late n=2 &
first=$!
evring convert --force new converted/t.ctf &
second=$!
evring convert --force new exported/t.data
wait $first $second
echo o >/proc/sysrq-trigger
sleep 60
"""


class PowerCut(TraceCase):
    def files_on(self, disk):
        image, folder = self.folder / f"{disk}.img", self.folder / disk
        folder.mkdir()
        self.assertLessEqual(m.run("e2fsck", "-y", image).returncode, 1)
        self.assertEqual(m.run("debugfs", "-R", f"rdump / {folder}", image).returncode, 0)
        return folder

    def names(self, path):
        return [event["event"] for event in self.printed(path) if event["provider"] == "Test"]

    def test_what_was_reported_is_whole_and_a_running_recording_loses_seconds(self):
        for disk in DISKS:
            self.assertEqual(m.run("mke2fs", "-qt", "ext4", self.folder / f"{disk}.img",
                                   "32M").returncode, 0)
        guest = subprocess.run([SOURCE / "scripts/vm", "--cpus", "2", "--module",
                                "evring_sample.ko", "--log", "console", "sh", "-c", SCRIPT],
                               cwd=self.folder, capture_output=True, text=True, check=False)
        console = (self.folder / "console").read_text()
        self.assertIn("sysrq: Power Off", console, guest.stderr)
        self.assertNotRegex(console, "WARNING|BUG|Call Trace")

        for disk, name, events in [("finished", "t", ["Late"]), ("converted", "t.ctf", ["New"] * 2),
                                   ("exported", "t.data", ["New"] * 2)]:
            path = self.files_on(disk) / name
            self.assertEqual((self.names(path), self.info(path)["complete"]), (events, True))
            self.evring("check", path)
        for disk in "running", "rotating":
            path = self.files_on(disk) / "t"
            self.assertIn(self.names(path), (["Early"], ["Early", "Late"]))
            self.assertFalse(self.info(path)["complete"])
            text = self.evring("print", "-e", "Sample_Disk:Request", path).stdout
            self.assertEqual(set(re.findall(r'dev="(.*?)"', text)), {"sample0"})
