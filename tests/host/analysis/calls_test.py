# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Reading calls: the tree, self time, where an errno began, one activity, and folded stacks."""

import errno
import struct

from ctf_maker import ERRNO
from story import IDLE, SLEEPING, StoryCase, Typed, pointer_result, result


class Calls(StoryCase):
    def probe(self):
        """init fails three calls deep, after a failure that it puts up with."""
        call = self.story.call
        call(1000, 9000, "init", 1, ret=-errno.EIO)
        call(1100, 1200, "find", 2, 1, ret=-errno.ENOENT, key="a")
        call(2000, 6000, "reset", 3, 1, ret=-errno.EIO)
        call(2500, 5500, "read", 4, 3, ret=-errno.EIO, register=7)
        self.story.add(3000, "Log", values={"text": "late"})
        call(7000, 7500, "undo", 5, 1, ret=-errno.EBUSY)

    def tree(self, *options):
        return [line.split("|", 1)[0][-8:].strip() + "|" + line.split("|", 1)[1]
                for line in self.ask("print", "--tree", *options).stdout.splitlines()]

    def test_the_tree_indents_calls_and_what_is_inside_them(self):
        self.probe()
        self.story.add(9500, "After")
        self.assertEqual(self.tree(), [
            "| func:init {",
            '100 ns|   func:find key="a" -> ret=-ENOENT(-2)',
            "|   func:reset {",
            "|     func:read register=7 {",
            '|       Acme:Log text="late"',
            "3 us|     } func:read ret=-EIO(-5)",
            "4 us|   } func:reset ret=-EIO(-5)",
            "500 ns|   func:undo -> ret=-EBUSY(-16)",
            "8 us| } func:init ret=-EIO(-5)",
            "| Acme:After"])

    def test_threads_and_interrupts_have_their_own_depths(self):
        self.story.call(10, 100, "a", 1, tid=1)
        self.story.call(20, 90, "b", 2, tid=2)
        self.story.interrupt(30, 40, "eth0", tid=1)
        self.story.add(35, "Inside", tid=1)
        self.story.add(50, "Other", tid=3)
        self.story.start(200, 9, name="func:never")
        self.assertEqual(self.tree(), [
            "| func:a {", "| func:b {", '|   irq:irq_handler_entry irq=9 name="eth0" {',
            "|     Acme:Inside", "10 ns|   } irq:irq_handler_exit irq=9", "| Acme:Other",
            "70 ns| } func:b ret=0", "90 ns| } func:a ret=0", "| func:never {"])

    def test_a_deep_tree_stays_narrow(self):
        for depth in range(1, 2001):
            self.story.call(depth, 5000 - depth, "again", depth, *[depth - 1][:depth > 1])
        lines = self.tree()
        self.assertEqual((len(lines), lines[1999].split()[-4:]),
                         (3999, ["(1999)", "func:again", "->", "ret=0"]))
        self.assertLess(max(map(len, lines)), 200)

    def test_total_and_self_time(self):
        self.probe()
        self.assertEqual({name: (kind["total_ns"], kind["self_ns"], kind["failed"])
                          for name, kind in self.report().items()},
                         {"init": (8000, 3400, 1), "find": (100, 100, 1), "reset": (4000, 1000, 1),
                          "read": (3000, 3000, 1), "undo": (500, 500, 1)})
        self.assertRegex(self.ask("report").stdout, r"\n +1 +8 us +3.4 us .* 1  func:init\n")

    def test_other_activities_fail_by_the_errno_in_their_stop(self):
        for n, code in enumerate([0, errno.EIO, -errno.EIO], 1):
            request = {"dev": 1, "sector": n, "nr_sector": 8}
            self.story.start(100 * n, n)
            self.story.stop(100 * n + 10, n, values={"status": Typed(code, form=ERRNO)})
            self.story.add(100 * n + 20, "block:block_rq_issue", values=request)
            self.story.add(100 * n + 30, "block:block_rq_complete",
                           values={**request, "error": Typed(min(code, 0))})
            self.story.add(100 * n + 40, "raw_syscalls:sys_enter", values={"id": 0})
            self.story.add(100 * n + 50, "raw_syscalls:sys_exit", values={"ret": Typed(code)})
        self.assertEqual({name: kind["failed"] for name, kind in self.report().items()},
                         {"Request": 2, "block_rq_issue": 1, "sys_enter": 1})

    def test_recursion_and_overlapping_children_count_once(self):
        self.story.call(0 + 1, 101, "walk", 1)
        self.story.call(11, 61, "walk", 2, 1)
        self.story.pair(200, 300, 7)
        for number, begin, end in (8, 210, 250), (9, 240, 260), (10, 290, 400):
            self.story.start(begin, number, 7, name="Part")
            self.story.stop(end, number, name="Part")
        kinds = self.report()
        self.assertEqual((kinds["walk"]["total_ns"], kinds["walk"]["self_ns"]), (100, 100))
        self.assertEqual(kinds["Request"]["self_ns"], 40)

    def failures(self, *options):
        return [(row["error"], row["began_in"], row["returned_by"], row["count"])
                for row in self.answer("report", *options)["failures"]]

    def test_where_each_errno_began(self):
        self.probe()
        deep = ("EIO", "func:read", ["func:reset", "func:init"], 1)
        self.assertEqual(self.failures(), [deep, ("ENOENT", "func:find", [], 1),
                                           ("EBUSY", "func:undo", [], 1)])
        self.assertEqual(self.failures("-e", "func:init"), [deep])
        self.assertIn("1 EIO began in func:read, and was returned by func:reset, func:init\n",
                      self.ask("report").stdout)

    def test_a_changed_errno_begins_anew(self):
        self.story.call(10, 40, "open", 1, ret=-errno.ENODEV)
        self.story.call(20, 30, "find", 2, 1, ret=-errno.ENOENT)
        self.assertCountEqual(self.failures(), [("ENODEV", "func:open", [], 1),
                                                ("ENOENT", "func:find", [], 1)])

    def test_a_pointer_that_stands_for_an_errno_is_below_0(self):
        for number, value in enumerate([-errno.ENOENT, -errno.EIO, -4096, 0], 1):
            self.story.start(100 * number, number, name="func:find")
            self.story.stop(101 * number, number, name="func:find",
                            values={"ret": pointer_result(value)})
        for test, durations in (("ret < 0", [2, 1]), ("ret >= 0", [4, 3]), ("ret == -ENOENT", [1]),
                                ("ret != -5", [4, 3, 1]), ("ret == 0", [4])):
            self.assertEqual(self.durations("--filter", test), {"find": durations}, test)
        self.assertIn("is a pointer", self.refusal("report", "--filter", "ret > -5"))

    def test_a_return_fails_even_without_its_call(self):
        self.story.stop(5, 1, name="func:open", values={"ret": result(-errno.EPERM)})
        self.assertEqual((self.report()["open"]["failed"], self.failures()),
                         (1, [("EPERM", "func:open", [], 1)]))

    def test_a_filter_selects_whole_calls_in_a_tree_and_in_folded_stacks(self):
        self.probe()
        self.assertEqual(self.tree("--filter", "ret == -EIO && !register"), [
            "| func:init {", "4 us|   func:reset -> ret=-EIO(-5)",
            "8 us| } func:init ret=-EIO(-5)"])
        self.assertEqual(self.evring("convert", "-t", "folded", "--filter", "ret == -EIO",
                                     self.path, "-").stdout,
                         "init 4000\ninit;reset 1000\ninit;reset;read 3000\n")

    def test_calls_pair_across_loss(self):
        self.story.call(100, 900, "slow", 1)
        self.story.start(950, 2, name="func:slow")
        self.story.lose(150, 2000, 2, cpu=2)
        kind = self.report()["slow"]
        self.assertEqual((kind["count"], kind["broken_by_loss"], kind["may_lack_activities"]),
                         (1, 1, True))

    def names_inside(self, *options):
        return [event["event"] for event in self.printed(*options, self.story.save(self.path)
                                                         if not self.path.exists() else self.path)]

    def test_one_activity_with_all_inside_it(self):
        self.probe()
        self.story.switch(3100, ("app", 1), IDLE, state=SLEEPING)
        self.story.wake(3200, ("app", 1), ("disk", 5), cpu=1)
        self.story.wake(3250, ("other", 6), ("disk", 5), cpu=1)
        self.story.switch(3300, IDLE, ("app", 1))
        self.story.call(3400, 3500, "elsewhere", 20, tid=2)
        self.story.add(6500, "Later")
        self.assertEqual(self.names_inside("--activity", "00000000-0000-0000-0000-000000000003"),
                         ["reset", "read", "Log", "sched_switch", "sched_waking", "sched_switch",
                          "read", "reset"])
        self.assertEqual(self.tree("--activity", "00000000-0000-0000-0000-000000000002"),
                         ['100 ns| func:find key="a" -> ret=-ENOENT(-2)'])

    def test_an_id_may_be_written_as_any_output_has_it(self):
        number = 0xabc << 64 | 12
        self.story.pair(10, 90, number)
        self.story.pair(20, 30, 13)
        self.story.add(40, "Retry", number, tid=9)
        short = self.ask("print", "--brief").stdout.split()[5]
        whole = self.report()["Request"]["slowest"][0]["activity"]
        for text in short, short[1:], whole, whole.upper(), f" {whole}\n", "12", "#12", "0xC":
            self.assertEqual(self.names_inside("--activity", text),
                             ["Request", "Retry", "Complete"], text)
        self.assertIn("no activity that starts", self.refusal("print", "--activity", "14"))
        self.assertIn("give a UUID", self.refusal("print", "--activity", "twelve", status=2))

    def test_a_kernel_pair_has_an_id_too(self):
        self.story.interrupt(10, 20, "fast", tid=1)
        self.story.interrupt(30, 90, "slow", tid=1)
        self.story.add(40, "Inside")
        slowest = self.report()["irq_handler_entry"]["slowest"][0]["activity"]
        self.assertEqual(self.names_inside("--activity", slowest),
                         ["irq_handler_entry", "Inside", "irq_handler_exit"])

    def folded(self):
        self.story.save(self.path)
        return self.evring("convert", "--to", "folded", self.path, "-").stdout

    def test_calls_fold_by_their_self_time(self):
        self.probe()
        self.story.start(9100, 30, name="a;;b c\n")
        self.story.stop(9107, 30)
        self.assertEqual(self.folded(), "init 3400\ninit;find 100\ninit;reset 1000\n"
                         "init;reset;read 3000\ninit;undo 500\nAcme:a_b_c\\n 7\n")

    def test_stacks_fold_by_their_count(self):
        self.begin_anew("stack")
        for time, frames in enumerate([(1, 2), (1, 2), (3, 2), (2,)], 1):
            self.story.add(time, "Hit", context=struct.pack(f"<H{len(frames)}Q", len(frames),
                                                            *frames))
        self.assertEqual(self.folded(), "0x2 1\n0x2;0x1 2\n0x2;0x3 1\n")
        self.assertEqual([(row["by"]["stack"], row["count"])
                          for row in self.answer("top", "--by", "stack")["rows"]],
                         [("0x1 < 0x2", 2), ("0x2", 1), ("0x3 < 0x2", 1)])

    def test_stacks_fold_under_their_task(self):
        self.begin_anew("stack")
        self.story.add(1, "sched:sched_waking", values={"comm": "fio", "pid": 1}, context=b"\0\0")
        self.story.add(2, "Hit", context=struct.pack("<HQ", 1, 5))
        self.assertEqual(self.folded(), "fio;0x5 1\n")

    def test_nothing_to_fold_is_said(self):
        self.story.add(1, "Plain")
        self.story.save(self.path)
        said = self.evring("convert", self.path, self.folder / "x.folded", status=1).stderr
        self.assertIn("--context tid,stack", said)
        self.assertFalse((self.folder / "x.folded").exists())
