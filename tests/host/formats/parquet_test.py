# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""convert --to parquet, as a folder. tests/host/fleet has the engines judge what is in it."""

import struct
import subprocess

from parquet_files import footer, rows, rows_by_host, statistics
from story import Story, StoryCase, Typed

DAY = 86400 * 10**9


class Parquet(StoryCase):
    def setUp(self):
        super().setUp()
        self.out = self.folder / "out.parquet"

    def convert(self, *options, status=0):
        if not self.path.exists():
            self.story.save(self.path, packet_events=100)
        return self.evring("convert", *options, self.path, self.out, status=status)

    def places(self):
        return sorted(str(path.parent.relative_to(self.out))
                      for path in self.out.rglob("*.parquet") if footer(path)[3])

    def test_each_event_day_and_host_has_a_folder(self):
        self.story.pair(10, DAY, 1, queue=3)
        self.story.lose(DAY + 1, DAY + 2, 5)
        self.convert()
        self.assertEqual(self.places(), [
            "events/provider=Acme/event=Complete/date=2023-11-15/host=box",
            "events/provider=Acme/event=Request/date=2023-11-14/host=box",
            "loss/date=2023-11-15/host=box", "spans/date=2023-11-14/host=box"])
        self.assertEqual([path.name for path in (self.out / ".evring").iterdir()], ["columns"])
        self.assertEqual(self.out.stat().st_mode & 0o077, 0)

    def test_columns_have_statistics(self):
        for time, value, text in (1, -5, "b"), (2, 7, "ab"), (3, 0, "c"):
            self.story.add(time, "A", values={"n": Typed(value), "text": text, "big": 2**63 + time})
        self.convert()
        found = statistics(*(self.out / "events").rglob("host=box/*.parquet"))
        self.assertEqual(found["n"], (0, struct.pack("<q", -5), struct.pack("<q", 7)))
        self.assertEqual(found["text"], (0, b"ab", b"c"))
        self.assertEqual(found["big"], (0, *((2**63 + n).to_bytes(9, "big") for n in (1, 3))))
        self.assertEqual(found["comm"], (3, None, None))

    def test_names_stay_inside_their_part_of_the_path(self):
        self.story = Story(host="../../up's")
        self.story.add(1, "../x=*")
        self.story.add(2, "é" * 200 + "1")
        self.story.add(3, "é" * 200 + "2")
        self.convert()
        self.assertEqual(self.places()[0], "events/provider=Acme/event=..%2Fx%3D%2A/"
                         "date=2023-11-14/host=..%2F..%2Fup%27s")
        self.assertEqual(len(set(self.places())), 3)

    def test_loss_on_one_host_costs_only_its_own_spans(self):
        other = Story(host="other")
        for story in self.story, other:
            story.pair(10, 1000, 1)
            story.pair(2000, 3000, 2)
        other.lose(100, 200, 5, cpu=2)
        self.convert(other.save(self.folder / "other"))
        self.assertEqual(rows_by_host(self.out / "spans"), {"box": 2, "other": 1})

    def test_an_incomplete_trace_has_a_row_of_loss(self):
        self.story.add(1, "A")
        self.story.save(self.path, closed=False)
        self.convert()
        found = statistics(*(self.out / "loss/date=2023-11-14").rglob("*.parquet"))
        self.assertEqual((found["count"][0], found["incomplete"][0]), (1, 0))

    def test_force_replaces_only_its_own(self):
        self.story.add(1, "Old")
        self.convert()
        self.begin_anew()
        self.story.add(1, "New")
        self.assertIn("--force", self.convert(status=1).stderr)
        notes = self.out / "events/merged.parquet"
        notes.write_text("mine")
        self.assertIn("merged.parquet", self.convert("--force", status=1).stderr)
        notes.unlink()
        self.convert("--force")
        self.assertEqual(self.places(), ["events/provider=Acme/event=New/date=2023-11-14/host=box"])
        self.assertNotIn("Old", (self.out / "duckdb.sql").read_text())
        self.out = self.path
        (self.out / ".evring").mkdir()
        self.assertIn("not evring's Parquet", self.convert("-ft", "parquet", status=1).stderr)

    def test_a_failure_leaves_nothing_new_and_keeps_the_old(self):
        for time in range(1, 3000):
            self.story.add(time, "A", values={"text": f"{time * 2654435761:x}"})
        self.story.save(self.path, packet_events=100)
        command = ["prlimit", "--fsize=4096", "evring", "convert", "-f", self.path, self.out]
        self.assertEqual(subprocess.run(command, capture_output=True).returncode, 1)
        self.assertFalse(self.out.exists())
        self.convert()
        self.assertEqual(subprocess.run(command, capture_output=True).returncode, 1)
        self.assertEqual(rows(self.out), 2999)

    def test_an_encrypted_trace_needs_decrypt(self):
        self.story.add(1, "A")
        key, plain = self.folder / "key", self.story.save(self.folder / "plain")
        key.write_text("5a" * 32)
        key.chmod(0o600)
        self.evring("convert", "--to", "ctf", "--encrypt", "--key-file", key, plain, self.path)
        self.assertIn("--decrypt", self.convert("--key-file", key, status=2).stderr)
        self.assertFalse(self.out.exists())
        self.convert("--key-file", key, "--decrypt")
        self.assertEqual(rows(self.out), 1)
