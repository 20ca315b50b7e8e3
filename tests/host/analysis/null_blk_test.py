# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Debian's own null_blk, in a guest: its calls from modprobe to rmmod, and its requests' spans."""

import json
import os
import re
import subprocess
from pathlib import Path

from ctf_maker import TraceCase

SOURCE = Path(os.environ["EVRING_SOURCE"])
BUILD = Path(os.environ["EVRING_BUILD"])

# A request past the limit of bandwidth is put back, and issued again when its time has come.
SCRIPT = """
set -e
here=$PWD
cd /tmp
evring record -o calls -e 'func:null_blk:*' --fetch 'bd->rq->cmd_flags' -e kmsg -- \\
    sh -c 'modprobe null_blk; dd if=/dev/nullb0 of=/dev/null count=1 iflag=direct; rmmod null_blk'
evring record -o failure -e 'func:evring_calls:*' --types $1 -- sh -c "! insmod $1 fail=1"

modprobe null_blk mbps=2 irqmode=2 completion_nsec=200000 memory_backed=1 cache_size=4
cd /sys/kernel/tracing
echo mono >trace_clock
echo 0 >tracing_on
echo 'block_rq_issue block_rq_requeue block_rq_complete' >set_event
evring record -o /tmp/requests -e 'block:block_rq_issue,block:block_rq_complete,irq:*' \\
    -e sched:sched_switch,sched:sched_waking -- busybox sh -ec '
    echo 1 >tracing_on
    for n in 1 2 3; do
        dd if=/dev/nullb0 of=/dev/null bs=32k count=40 skip=${n}000 iflag=direct &
    done
    for n in 1 2 3; do dd if=/dev/zero of=/dev/nullb0 bs=4k count=1 conv=fsync; done
    wait
    echo 0 >tracing_on'
cp trace /tmp/ftrace

cd /tmp
rmmod null_blk
modprobe null_blk irqmode=2 completion_nsec=100000000
evring record -o waits -e 'block:block_rq_issue,block:block_rq_complete,irq:*' \\
    -e sched:sched_switch,sched:sched_waking -- \\
    dd if=/dev/nullb0 of=/dev/null count=10 iflag=direct
cp -r calls failure requests waits ftrace $here
"""
LINE = re.compile(r" (\d+)\.(\d{6}): block_rq_(\w+): \S+ (\w+) .*\) (\d+) \+ (\d+)")


def pair_by_ftrace(text):
    """In microseconds, by where each request starts. Here a requeue tells what is issued again."""
    first, requeued, spans = {}, set(), []
    for seconds, micros, event, flags, sector, size in LINE.findall(text):
        time, key = int(seconds + micros), "flush" if flags == "FF" else int(sector)
        # Newer kernels put a request back before they issue it.
        if event == "requeue":
            requeued |= {key} & first.keys()
        elif event == "issue" and key in requeued:
            requeued.remove(key)
        elif event == "issue":
            first[key] = time
        elif key == "flush" or int(size):
            spans.append((0 if key == "flush" else key, first[key], time - first.pop(key)))
    return [(sector, length) for sector, _, length in sorted(spans)]


class NullBlk(TraceCase):
    def json_lines(self, *arguments):
        return [json.loads(line) for line in self.evring(*arguments).stdout.splitlines()]

    def check_calls(self):
        events = self.printed(self.folder / "calls")
        self.assertEqual((events[0]["event"], events[0]["opcode"]), ("null_init", 1))
        self.assertTrue(any(event["event"].startswith("null_del_dev") for event in events))
        command = next(event for event in events if event["event"] == "null_process_cmd")
        self.assertEqual((command["labels"]["op"], command["fields"]["sector"]), ("REQ_OP_READ", 0))
        queued = next(event for event in events if event["event"] == "null_queue_rq")
        self.assertEqual(list(queued["fields"]), ["hctx", "bd", "bd->rq->cmd_flags"])
        self.assertRegex(self.evring("print", "--tree", self.folder / "calls").stdout,
                         r'\| func:null_init {\n(.*\n)+.*\|   kmsg:Message text="null_blk: module '
                         r'loaded"\n.*s \| } func:null_init ret=0\n')

    def check_failure(self):
        (report,) = self.json_lines("report", "--json", self.folder / "failure")
        failure = report["failures"][0]
        self.assertEqual((failure["error"], failure["began_in"], failure["returned_by"][-1]),
                         ("ETIMEDOUT", "func:calls_read_register", "func:calls_init"))

    def check_spans(self):
        text = (self.folder / "ftrace").read_text()
        theirs = pair_by_ftrace(text)
        ours = self.json_lines("query", "--json", "SELECT fields ->> 'sector' AS sector, "
                               "duration_ns FROM spans WHERE kind = 'block:block_rq_issue' "
                               "ORDER BY 1, start_ns", self.folder / "requests")
        self.assertGreater(text.count("block_rq_requeue"), 20)
        self.assertEqual([row["sector"] for row in ours], [sector for sector, _ in theirs])
        # The two tracers read the clock at different moments, between which the host may pause.
        errors = sorted(abs(row["duration_ns"] / 1000 - length)
                        for row, (_, length) in zip(ours, theirs))
        self.assertLess(errors[len(errors) * 95 // 100], 1000, errors)
        (report,) = self.json_lines("report", "--json", "-e", "block:*", self.folder / "requests")
        (kind,) = report["kinds"]
        self.assertEqual([kind[key] for key in ("count", "repeated_starts", "cut_by_ends")],
                         [len(theirs), text.count("block_rq_issue") - len(theirs), 0])

    def check_states(self):
        """With no requeues, dd issues each request itself, and sleeps until the device's timer."""
        (report,) = self.json_lines("report", "--json", "-e", "block:*", self.folder / "waits")
        (kind,) = report["kinds"]
        states = {state["state"]: state["ns"] for state in kind["states"]}
        self.assertEqual((kind["count"], kind["repeated_starts"]), (10, 0))
        self.assertEqual(max(states, key=states.get), "sleeping")
        self.assertGreater(states["running"], 0)

    def test_calls_and_requests(self):
        guest = subprocess.run([SOURCE / "scripts/vm", "--kernel", BUILD.name, "--cpus", "2",
                                "sh", "-c", SCRIPT, "-", BUILD / "tests/modules/evring_calls.ko"],
                               cwd=self.folder, capture_output=True, text=True, check=False)
        self.assertEqual(guest.returncode, 0, guest.stderr)
        for check in self.check_calls, self.check_failure, self.check_spans, self.check_states:
            with self.subTest(check.__name__):
                check()
