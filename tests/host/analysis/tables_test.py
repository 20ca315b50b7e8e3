# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""top, query and CSV: events as rows."""

import csv
import io
import json
import math
import os
import random
import sqlite3
import subprocess

from ctf_maker import EPOCH, HEX, V32
from story import IDLE, SLEEPING, StoryCase, Typed, errno, pointer

HOSTILE = ["=1+1", "+x", "-x", "@x", " \t=x", "\t=x", "\uff1dx", 'a"b,c\nd', "\033[2J",
           "'); DROP--"]


def state(number):
    return Typed(number, meaning=";evring.enum=0x0:DOWN,0x1:UP,0x9:RESET")


def features(bits):
    return Typed(bits, V32, HEX, ";evring.flags=0x1:CSUM,0x2:TSO")


class Rows(StoryCase):
    def setUp(self):
        super().setUp()
        rng = random.Random(1)
        self.rows = [(time, rng.randrange(3), rng.randrange(4), rng.randrange(9000),
                      f"eth{time // 100 % 2}") for time in range(100, 50100, 100)]
        for time, cpu, queue, size, dev in self.rows:
            self.story.add(time, "Rx", cpu=cpu, values={"dev": dev, "queue": queue, "bytes": size})
        for time, number, code in (1, 0, 0), (2, 1, 5), (3, 9, -110), (4, 1, 0), (5, 4, 0):
            self.story.add(time, "Link", values={
                "state": state(number), "features": features(time), "error": errno(code),
                "cpu": 77, "at": pointer(2**64 - time)})

    def reference(self, sql):
        database = sqlite3.connect(":memory:")
        database.execute("CREATE TABLE rx(time, cpu, queue, bytes, dev)")
        database.executemany("INSERT INTO rx VALUES (?, ?, ?, ?, ?)", self.rows)
        return [list(row) for row in database.execute(sql)]

    def query(self, sql, *options):
        lines = self.ask("query", "--json", *options, sql).stdout.splitlines()
        return [list(json.loads(line).values()) for line in lines]

    def top(self, *options):
        return [[*row["by"].values(), row["count"], *([row["sum"]] if "sum" in row else [])]
                for row in self.answer("top", *options)["rows"]]


class Top(Rows):
    def test_counts_and_sums(self):
        self.assertEqual(self.top(), [["Acme:Rx", 500], ["Acme:Link", 5]])
        self.assertEqual(self.top("--by", "dev,queue", "--sum", "bytes"), self.reference(
            "SELECT dev, queue, count(*), sum(bytes) FROM rx GROUP BY 1, 2 ORDER BY 4 DESC"))
        self.assertEqual(self.top("-e", "Rx", "--filter", "bytes > 99", "--by", "cpu", "-n", "2"),
                         self.reference("SELECT cpu, count(*) FROM rx WHERE bytes > 99 "
                                        "GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 2"))
        self.assertEqual(self.top("--by", "bytes", "-n", "0"), self.reference(
            "SELECT bytes, count(*) FROM rx GROUP BY 1 ORDER BY 2 DESC, 1"))
        self.assertEqual(self.top("--sum", "at"), [["Acme:Link", 5, 5 * 2**64 - 15]])
        self.assertEqual(self.answer("top", "--by", "queue")["without_fields"], 5)

    def test_values_have_their_names(self):
        self.assertEqual(self.top("--by", "state"), [["UP", 2], [4, 1], ["DOWN", 1], ["RESET", 1]])
        self.assertEqual(self.top("--by", "error"), [[0, 3], ["-ETIMEDOUT", 1], ["EIO", 1]])
        self.assertEqual(self.top("-e", "Link", "--by", "cpu,$cpu"), [[77, 0, 5]])

    def test_a_rate_is_over_the_whole_trace(self):
        (row,) = self.answer("top", "-e", "Link")["rows"]
        self.assertAlmostEqual(row["per_second"], 100002, -1)

    def test_by_task(self):
        self.story.switch(50, IDLE, ("fio", 1))
        self.assertEqual(self.top("-e", "Rx", "--by", "task"), [["fio-1", 500]])

    def test_text_stays_text_and_loss_is_told(self):
        self.story.add(7, "Say", values={"text": '\033[2J"{count}'})
        self.story.lose(8, 9, 3, cpu=5)
        self.assertEqual(self.top("--by", "text"), [['\033[2J"{count}', 1]])
        text = self.ask("top", "--by", "text").stdout
        self.assertIn('text=\\u001b[2J"{count}\n', text)
        self.assertIn("3 lost\nWhat is missing is not counted", text)

    def test_mistakes_are_named(self):
        self.assertIn("did you mean 'queue'", self.refusal("top", "--by", "qeue"))
        self.assertIn("did you mean 'bytes'", self.refusal("top", "--sum", "byte"))
        self.assertIn("'dev' is not a number", self.refusal("top", "--sum", "dev"))
        self.assertIn("--by is empty", self.refusal("top", "--by", " ,", status=2))


class Query(Rows):
    def test_answers_equal_those_of_a_plain_table(self):
        for sql in ("SELECT dev, queue, count(*), sum(bytes), avg(bytes) FROM {} GROUP BY 1, 2",
                    "SELECT cpu, max(bytes) FROM {} WHERE dev = 'eth1' GROUP BY cpu ORDER BY 2",
                    "SELECT count(*) FROM {0} a JOIN {0} b ON a.bytes = b.bytes + 1",
                    "SELECT count(*) FROM {0} WHERE bytes > (SELECT avg(bytes) FROM {0})"):
            self.assertEqual(self.query(sql.format('"Acme:Rx"')), self.reference(sql.format("rx")))

    def test_columns(self):
        self.assertEqual(json.loads(self.ask("query", "--json", 'SELECT * FROM "acme:link" LIMIT 1 '
                                             "OFFSET 2;\n-- the third").stdout), {
            "time_ns": EPOCH + 3, "host": "box", "cpu": 0, "tid": 1, "comm": None, "state": "RESET",
            "features": "0x3", "features_label": "CSUM|TSO", "error": "-ETIMEDOUT", "field_cpu": 77,
            "at": "0xFFFFFFFFFFFFFFFD"})
        self.assertEqual(self.query("\ufeffSELECT * FROM events LIMIT 1"),
                         [[EPOCH + 1, "box", 0, 1, None, "Acme", "Link", 4]])

    def test_names_and_numbers_are_alike(self):
        for condition, times in (("state = 'UP'", [2, 4]), ("state == UP", [2, 4]),
                                 ("state = 1", [2, 4]), ("state IN (RESET, 'DOWN', 4)", [1, 3, 5]),
                                 ("state > UP", [3, 5]), ("features & TSO", [2, 3]),
                                 ("error == EIO OR error = -ETIMEDOUT", [2, 3]),
                                 ("error = 'EIO'", [2]), ("error != 0", [2, 3]), ("error < 0", [3]),
                                 ("features = 'TSO'", [2]), ("state_number & 1", [2, 3, 4]),
                                 ("features IN ('CSUM', 'TSO') AND level = 'info'", [1, 2]),
                                 ("at = 0xFFFFFFFFFFFFFFFE", [2])):
            for source in '"Acme:Link"', '"Acme:Link", (SELECT 1 FROM events LIMIT 1)':
                self.assertEqual(self.query(f"SELECT time_ns - {EPOCH} FROM {source} WHERE "
                                            f"{condition} ORDER BY 1"),
                                 [[time] for time in times], condition)

    def test_conditions_that_are_pushed_down_change_no_answer(self):
        self.story.switch(50, IDLE, ("fio", 1))
        self.story.save(self.path, packet_events=8)
        for condition in (f"time_ns > {EPOCH + 40000}", f"time_ns = {EPOCH + 300}",
                          f"time_ns BETWEEN {EPOCH + 200} AND {EPOCH + 900}", "time_ns < 5",
                          "event = 'Link'", "event IN ('Link', 'Rx') AND provider = 'Acme'",
                          "event = 'link' COLLATE NOCASE", "event = 'Rx' AND event = 'Link'"):
            sql = "SELECT count(*), count(comm) FROM events WHERE {}"
            self.assertEqual(self.query(sql.format(condition)),
                             self.query(sql.format(f"({condition}) + 0")), condition)

    def test_no_table_is_read_again_for_each_row(self):
        self.story.save(self.path)
        log = self.folder / "opened"
        for sql in ("SELECT count(*) FROM t LEFT JOIN events ON cpu = n",
                    "SELECT sum((SELECT count(*) FROM events WHERE cpu = n)) FROM t"):
            subprocess.run(["strace", "-o", log, "-e", "trace=openat", "evring", "query",
                            f"WITH t(n) AS (SELECT 0 UNION SELECT n + 1 FROM t LIMIT 50) {sql}",
                            self.path], check=True, capture_output=True,
                           env=os.environ | {"ASAN_OPTIONS": "detect_leaks=0"})
            self.assertIn(log.read_text().count("trace.json"), range(1, 10), sql)

    def test_the_tables_are_listed_and_a_wrong_rule_is_told_of(self):
        self.assertEqual(self.query("SELECT * FROM tables"),
                         [["events"], ["spans"], ["loss"], ["Acme:Rx"], ["Acme:Link"]])
        self.assertIn("'Ry' matched no event", self.ask("query", "-e", "Ry", "SELECT 1").stderr)

    def test_a_narrow_range_reads_little(self):
        self.story.save(self.path, packet_events=8)
        stream = self.path / "channel0_cpu1"
        data = bytearray(stream.read_bytes())
        data[-400:] = b"\xff" * 400
        stream.write_bytes(data)
        sql = 'SELECT count(*) FROM "Acme:Rx"'
        self.assertEqual(self.query(f"{sql} WHERE time_ns <= {EPOCH + 1000}"), [[10]])
        self.assertIn("channel0_cpu1", self.refusal("query", sql))

    def test_percentiles_are_exact(self):
        sizes = sorted(row[3] for row in self.rows)
        self.assertEqual(self.query("SELECT percentile(bytes, 99), median(bytes), "
                                    "percentile(bytes, 0), percentile(time_ns, 100), "
                                    'median(NULL) FROM "Acme:Rx"'),
                         [[sizes[494], sizes[249], sizes[0], EPOCH + 50000, None]])
        self.assertEqual(self.query("SELECT percentile(column1, 100), percentile(column2, 50) "
                                    f"FROM (VALUES ({2**62 + 5}, 3), (1, 0.5), (2, -1))"),
                         [[2**62 + 5, 0.5]])
        many = sorted(n * 7919 % 1000003 - 500000.5 for n in range(1, 300001))
        self.assertEqual(self.query("WITH n(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM n "
                                    "LIMIT 300000) SELECT percentile(n * 7919 % 1000003 - "
                                    "500000.5, 12.34) FROM n"),
                         [[many[math.ceil(300000 * 1234 / 10000) - 1]]])

    def test_spans_and_loss(self):
        story = self.story
        story.switch(59000, IDLE, ("app", 7))
        story.call(60000, 60900, "read", 1, ret=-5, tid=7, size=512)
        story.call(60100, 60200, "copy", 2, 1, tid=7)
        story.switch(60300, ("app", 7), IDLE, state=SLEEPING)
        story.switch(60700, IDLE, ("app", 7))
        story.pair(70000, 90000, 3)
        story.lose(80000, 95000, 2, cpu=5)
        self.assertEqual(self.query("SELECT kind, duration_ns, self_ns, comm, error, sleeping_ns, "
                                    "fields ->> 'size' FROM spans"),
                         [["func:copy", 100, 100, "app", None, 0, None],
                          ["func:read", 900, 800, "app", "EIO", 400, 512]])
        self.assertEqual(self.query("SELECT c.kind FROM spans c JOIN spans p ON c.parent = "
                                    "p.activity WHERE p.error = EIO AND p.error = -EIO AND "
                                    "p.fields ->> 'ret' < 0"), [["func:copy"]])
        self.assertEqual(self.query("SELECT count(*) FROM spans", "--filter", "ret < 0"), [[1]])
        self.assertEqual(self.query("SELECT duration_ns FROM spans", "--span", "Link..Link"),
                         [[1]] * 4)
        result = self.ask("query", "--csv",
                          f"SELECT cpu, since_ns - {EPOCH}, count, full FROM loss")
        self.assertEqual((result.stdout.splitlines()[1:], result.stderr), (["5,80000,2,2"], ""))
        self.assertIn("may have changed this answer",
                      self.ask("query", "SELECT 1 FROM events").stderr)

    def test_a_table_lines_up(self):
        sql = ('SELECT min(dev) AS dev, count(*) AS n, 0.5 FROM "Acme:Rx" '
               "UNION ALL SELECT 'a\"\\\033', NULL, 2")
        self.assertEqual(self.ask("query", sql).stdout,
                         'dev          n  0.5\neth0       500  0.5\na"\\\\u001b         2\n')

    def test_hostile_names_stay_text(self):
        self.story.add(7, 'a"b;;c', values={'x" TEXT); --': 1, "X\" text); --": 2})
        self.story.add(8, 'A"B;;C', values={"y": 3})
        self.assertEqual(self.query('SELECT * FROM "Acme:a""b;c"')[0][5:], [1, 2])
        self.assertEqual(self.query('SELECT y FROM "Acme:A""B;C#2"'), [[3]])

    def test_any_format_and_a_pipe(self):
        self.story.save(self.path)
        self.evring("convert", self.path, self.folder / "perf.data")
        sql = 'SELECT sum(bytes + 0 * (SELECT sum(cpu) FROM events)), 505 FROM "Acme:Rx"'
        result = subprocess.run(["evring", "query", "--csv", sql, "-"], capture_output=True,
                                check=True, input=(self.folder / "perf.data").read_bytes())
        self.assertEqual(result.stdout.split()[-1], b"%d,505" % sum(row[3] for row in self.rows))

    def test_mistakes_are_named(self):
        for sql, words in (('SELECT * FROM "Acme:Rc"', "did you mean 'Acme:Rx'"),
                           ("SELECT * FROM Acme:Rx", "in double quotes"),
                           ('SELECT "byte" FROM "Acme:Rx"', "did you mean 'bytes'"),
                           ('SELECT sum(state) FROM "Acme:Link"', "use state_number"),
                           ('SELECT 1 FROM "Acme:Link" l WHERE l.state & 1', "use state_number"),
                           ('SELECT 1 FROM "Acme:Rx" WHERE queue = \'x\'', "queue is a number"),
                           (".tables", "SELECT * FROM tables"),
                           ("SELECT 1; SELECT 2", "one statement"), (" ", "is empty"),
                           ("CREATE TABLE t(x)", "only reads"),
                           (f"ATTACH '{self.folder}/made' AS x", "only reads"),
                           ('SELECT percentile(bytes, 101) FROM "Acme:Rx"', "from 0 to 100"),
                           ('SELECT median(dev) FROM "Acme:Rx"', "of numbers")):
            self.assertIn(words, self.refusal("query", sql))
        self.assertFalse((self.folder / "made").exists())


class Csv(Rows):
    def convert(self):
        self.story.save(self.path)
        self.evring("convert", self.path, self.folder / "out.csv")
        return (self.folder / "out.csv").read_bytes()

    def test_every_event_is_a_row(self):
        self.story.lose(60000, 70000, 3)
        rows = list(csv.DictReader(io.StringIO(self.convert().decode("ascii"), newline="")))
        self.assertEqual([(int(row["time_ns"]) - EPOCH, int(row["cpu"]), int(row["queue"]),
                           int(row["bytes"]), row["dev"]) for row in rows if row["event"] == "Rx"],
                         self.rows)
        self.assertEqual({key: value for key, value in rows[2].items() if value}, {
            "time": "2023-11-14T22:13:20.000000003Z", "time_ns": str(EPOCH + 3), "host": "box",
            "cpu": "0", "tid": "1", "provider": "Acme", "event": "Link", "level": "4",
            "state": "RESET", "features": "0x3", "features_label": "CSUM|TSO",
            "error": "'-ETIMEDOUT", "field_cpu": "77", "at": "0xFFFFFFFFFFFFFFFD"})
        self.assertEqual((rows[-1]["event"], rows[-1]["lost"]), ("lost", "3"))
        self.assertNotIn(None, [value for row in rows for value in row.values()])

    def test_text_never_becomes_a_formula(self):
        for time, text in enumerate(HOSTILE, 60000):
            self.story.add(time, "=Say", values={"=text": text, "n": Typed(-5), "f": -math.inf})
        expected = ["'" + text for text in HOSTILE[:7]] + ['a"b,c\nd', "\\u001b[2J", "'); DROP--"]
        data = self.convert()
        self.assertEqual(data[:3], b"\xef\xbb\xbf")
        queried = self.ask("query", "--csv", 'SELECT * FROM "Acme:=Say"').stdout
        for text in data.decode("utf-8-sig"), queried:
            rows = list(csv.DictReader(io.StringIO(text, newline="")))[-len(HOSTILE):]
            self.assertEqual([(row["'=text"], row["n"], row["f"]) for row in rows],
                             [(text, "-5", "'-inf") for text in expected])

    def test_force_replaces_only_its_own(self):
        self.convert()
        self.evring("convert", "--force", self.path, self.folder / "out.csv")
        self.assertIn("evring only writes",
                      self.evring("print", self.folder / "out.csv", status=1).stderr)
        (self.folder / "mine.csv").write_text("time,money\n1,2\n")
        self.evring("convert", "--force", self.path, self.folder / "mine.csv", status=1)
        self.assertEqual((self.folder / "mine.csv").read_text(), "time,money\n1,2\n")
