# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The manual's C examples compile, and its shell examples run on the driver made of them."""

import os
import re
from pathlib import Path

from manual import NULL_BLK_PAGES, PAGES, SOURCE, TUTORIAL, ExampleCase, blocks

BUILD = Path(os.environ["EVRING_BUILD"])
# These have tests of their own, and the benchmarks are not tests.
EXAMPLES = sorted(blocks(*set(PAGES) - {TUTORIAL, *NULL_BLK_PAGES, SOURCE / "docs/performance.md"}))
PREAMBLE = re.compile(r"^(?:#include|EVRING_PROVIDER).*\n", re.M)

# The driver that the examples speak of. Its thread runs the call-site examples.
DRIVER = """#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/module.h>
%(preamble)s
static struct { unsigned int len; } packet = { 60 }, *skb = &packet;
static struct { u64 address; u32 length; } segments[8];
static u32 q, n = 8, descriptor[4], size;
static const char *name = "eth0";
static const void *event;
static __be32 saddr;
static __be16 sport;
static int error;
static struct task_struct *thread;

static int work(void *unused)
{
    while (!kthread_should_stop()) {
        %(statements)s
        evring_write(nic, "Timeout", EVRING_WARNING, 0, EVRING_U32("queue", q));
        q = (q + 1) %% 32;
        msleep(20);
    }
    return 0;
}

static int __init start(void)
{
    thread = kthread_run(work, NULL, "nic");
    return PTR_ERR_OR_ZERO(thread);
}
module_init(start);
MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("test");
"""

PROGRAM = """#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <evring/evring.h>
%s
int main(void)
{
%s
}
"""


def examples(language):
    return [block for block in EXAMPLES if block.language == language]


def is_kernel_code(block):
    return re.search(r"\bevring_(write|printf|emit)\(", block.text)


class Examples(ExampleCase):
    def build_driver(self):
        text = "".join(block.text for block in examples("c") if is_kernel_code(block))
        preamble = dict.fromkeys(line.split("/*")[0].strip() for line in PREAMBLE.findall(text))
        self.build_modules(BUILD, nic=DRIVER % {"preamble": "\n".join(preamble),
                                                "statements": PREAMBLE.sub("", text)})

    def test_programs_compile(self):
        programs = [block for block in examples("c") if not is_kernel_code(block)]
        self.assertTrue(programs)
        for block in programs:
            with self.subTest(block.name):
                functions = re.match(r"(static .*?^}\n)?", block.text, re.M | re.S)[0]
                (self.folder / "main.c").write_text(PROGRAM % (functions,
                                                               block.text[len(functions):]))
                self.run_here("cc", "-Wall", "-Werror", f"-I{SOURCE}/include", "-c", "main.c")

    def run_commands(self):
        self.build_driver()
        scripts = [self.folder / block.name for block in examples("sh")]
        for script, block in zip(scripts, examples("sh")):
            script.write_text(block.text)
        self.run_here(SOURCE / "scripts/vm", "--cpus", "2", "--module", self.folder / "nic.ko",
                      SOURCE / "tests/host/project/run-examples", *scripts)
        self.assertTrue(scripts)
        for script in scripts:
            with self.subTest(script.name):
                said = Path(f"{script}.err").read_text()
                self.assertTrue(said.endswith("status 0\n"), said)
                # The pages tell of these two.
                self.assertNotRegex(said, r"warning: (?!'Test' matches|the output leaves out)")

    # One kernel is enough for the commands.
    if BUILD.name == "stock":
        test_call_sites_compile_and_commands_run = run_commands
    else:
        test_call_sites_compile = build_driver
