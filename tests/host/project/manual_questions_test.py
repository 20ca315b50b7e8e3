# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The pages that use null_blk: what needs root runs in a guest, and the rest then runs here."""

import subprocess

from manual import NULL_BLK_PAGES, SOURCE, ExampleCase, blocks

# What each page says of a command's output, by a part of that command.
ANSWERS = {
    "--tree load.trace": r'\| func:null_init {\n(.*\n)+.*text="null_blk: disk nullb0 created"',
    "report load.trace": r"total +self(.*\n)+.*func:null_add_dev\n",
    "--tree read.trace": r"syscall:read .* {\n.*\|   func:null_queue_rq .*__sector=8 ",
    "report -e 'block:*' 2.trace": r"block_rq_complete  300 complete\n(.*\n)+.*were .*sleeping",
    "--key pid=tid": r"sched_waking..block_rq_issue  \d\d\d complete",
    "--by dev,bytes": r" 300 .* dev=\d+:0 bytes=4096\n(.*\n)+.* cpu=\d\n",
    # Either dd slept, or the host held its CPU up and the request ended with dd still on it.
    "--activity": r"block_rq_issue .* {\n(.*\n)*(.*sched_switch(.*\n)+|.*\] dd-\d+ )"
                  r".*} block:block_rq_complete",
    "evring top": r"1,228,800 +100% +300  task=dd-\d+\n(.*\n)+.* < io_schedule",
    "evring diff": r"\nChanged\n(.*\n)+.*% +p\d\d .*block:block_rq_issue\n(.*\n)*.* is 1",
    "--expect": r"p50 < 1 s: met",
    "GROUP BY vec": r"\nTIMER +\d+\n",
}


class NullBlkPages(ExampleCase):
    def test_each_command_gives_its_answer(self):
        in_guest, here = [], []
        for block in blocks(*NULL_BLK_PAGES):
            if block.language != "sh":
                continue
            lines = block.text.splitlines(keepends=True)
            first = len(lines) - 1 if "sudo" in block.text else 0
            first += not lines[first].startswith(("evring", "id="))
            in_guest += lines[:first]
            here += ["".join(lines[first:])] if lines[first:] else []
        self.run_here(SOURCE / "scripts/vm", "--cpus", "2", "bash", "-ec",
                      'sudo() { "$@"; }; cd /tmp\n' + "".join(in_guest) + "cp -r *.trace $OLDPWD")
        unasked = set(ANSWERS)
        for script in here:
            with self.subTest(script):
                result = subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=self.folder,
                                        capture_output=True, text=True, check=False)
                self.assertEqual(result.returncode, 0, result.stderr)
                self.assertNotRegex(result.stderr, "warning: (?!the output leaves out)")
                for part in [part for part in ANSWERS if part in script]:
                    self.assertRegex(result.stdout, ANSWERS[part])
                    unasked.discard(part)
        self.assertEqual(unasked, set())
