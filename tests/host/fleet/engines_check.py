# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Real engines judge the tables: "make test-fleet"."""

import json
import os
import random
import shutil
import struct
import tempfile
from pathlib import Path

import ctf_maker as m
from engines import DuckDB, Trino, integers
from parquet_files import rows
from relay_rig import Relay, wait_until
from simulated_host import Host
from story import Story, Typed

MANUAL = Path(os.environ["EVRING_SOURCE"]) / "docs"
NR_HOSTS, NR_PACKETS, SLOW_HOST = 200, 12, 137
HOSTILE = "a\"b'); DROP TABLE x; --,/%20*é"

# A field's definition, its bytes, and what its column has.
FIELDS = {
    "u8": ((m.V8,), b"\xff", 255),
    "s8": ((m.V8, m.SIGNED), b"\x80", -128),
    "u16": ((m.V16,), b"\xff\xff", 65535),
    "s16": ((m.V16, m.SIGNED), b"\xfe\xff", -2),
    "u32": ((m.V32,), b"\xff" * 4, 2**32 - 1),
    "s32": ((m.V32, m.SIGNED), struct.pack("<i", -2**31), -2**31),
    "u64": ((m.V64,), b"\xff" * 8, 2**64 - 1),
    "s64": ((m.V64, m.SIGNED), struct.pack("<q", -2**63), -2**63),
    "hex": ((m.V64, m.HEX), struct.pack("<Q", 0xffffffff81000000), 0xffffffff81000000),
    "process": ((m.V32, m.PID), struct.pack("<i", 42), 42),
    "port": ((m.V16, m.PORT), struct.pack(">H", 8080), 8080),
    "single": ((m.V32, m.FLOAT), struct.pack("<f", 1.5), 1.5),
    "twice": ((m.V64, m.FLOAT), struct.pack("<d", -0.1), -0.1),
    "err": ((m.V32, m.ERRNO), struct.pack("<i", 5), "EIO"),
    "flag": ((m.V8, m.BOOL), b"\1", 1),
    "moment": ((m.V64, m.TIME), struct.pack("<q", 86400), 86400),
    "ip4": ((m.V32, m.IP), bytes([10, 0, 0, 1]), "10.0.0.1"),
    "ip6": ((m.V128, m.IP), bytes(15) + b"\1", "::1"),
    "id": ((m.V128, m.GUID), m.UUID.bytes, str(m.UUID)),
    "text": ((m.Z8,), "é'\"\n世".encode() + b"\0", "é'\"\n世"),
    "empty": ((m.Z8,), b"\0", ""),
    "latin": ((m.Z8, m.LATIN1), b"\xe9\0", "é"),
    "utf16": ((m.Z16,), b"\1\0" + "世".encode("utf-16-le"), "世"),
    "utf32": ((m.S32,), b"\1\0" + "😀".encode("utf-32-le"), "😀"),
    "counted": ((m.S8,), b"\2\0hi", "hi"),
    "blob": ((m.BINARY,), b"\2\0\0\xff", "00 ff"),
    "list": ((m.V16 | m.VAR,), struct.pack("<3H", 2, 1, 2), "[1,2]"),
    "fixed": ((m.V8 | m.CONST, m.DEFAULT, 2), b"\3\4", "[3,4]"),
}


class Engines(m.TraceCase):
    @classmethod
    def setUpClass(cls):
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.engines = [DuckDB(), cls.enterClassContext(Trino(folder))]

    def setUp(self):
        super().setUp()
        self.tables = self.folder / "it's [a] table"

    def each_engine(self, *traces):
        if traces:
            self.evring("convert", "--to", "parquet", *traces, self.tables)
        for engine in self.engines:
            engine.load(self.tables)
        return self.engines

    def stream_fleet(self):
        hosts = [Host(f"lab{n}", NR_PACKETS, slowdown=8 if n == SLOW_HOST else 1, wide=n % 3 == 1,
                      loses=n * (n % 10 == 3)) for n in range(NR_HOSTS)]

        def start(number):
            return Relay(self, self.folder / f"relay{number}", "--parquet", self.tables,
                         "--parquet-period", "1s")

        relays = [start(0), start(1)]
        for number, host in enumerate(hosts):
            host.connect(relays[number % 2])
            host.send(0, NR_PACKETS // 2)
        # It dies while it is writing tables.
        wait_until(lambda: rows(self.tables / "spans") > 4000)
        relays[0].process.kill()
        relays[0].process.wait()
        relays[0] = start(0)
        for number, host in enumerate(hosts):
            if number % 2 == 0:
                host.connect(relays[0])
            host.send(0, NR_PACKETS)
        for host in hosts:
            host.finish()
        for relay in relays:
            relay.stop()
        return hosts

    def test_a_fleet_streams_into_two_relays_and_one_is_killed(self):
        hosts = sorted(self.stream_fleet(), key=lambda host: host.host)
        for engine in self.each_engine():
            def by_host(columns, table):
                return integers(engine.query(
                    f"SELECT host, {columns} FROM {table} GROUP BY host ORDER BY host"))

            self.assertEqual(by_host("count(*), count(DISTINCT time_ns)", "events"),
                             [[host.host, 2 * host.nr_spans, 2 * host.nr_spans] for host in hosts])
            requests = engine.table("Acme", "Request")
            self.assertEqual(by_host("sum(bytes), sign(count(numa))", requests),
                             [[host.host, host.bytes, int(int(host.host[3:]) % 3 == 1)]
                              for host in hosts])
            self.assertEqual(by_host("count(*), sum(duration_ns)", "spans"),
                             [[host.host, host.nr_spans, host.span_ns] for host in hosts])
            self.assertEqual(by_host('sum(count), sum("full")', "loss"),
                             [[host.host, host.lost, host.lost] for host in hosts if host.lost])
            answers = [engine.query(query) for query in self.manuals_queries()]
            self.assertEqual(answers[0][0][0], f"lab{SLOW_HOST}")
            self.assertTrue(all(answers))

    def manuals_queries(self):
        text = (MANUAL / "fleet.md").read_text()
        return [query for block in text.split("```sql\n")[1:]
                for query in block.split("```")[0].split(";\n") if query.strip()]

    def test_every_type_reads_back(self):
        trace = m.Trace()
        fields = b"".join(m.define(name, *field[0]) for name, field in FIELDS.items())
        fields += m.define("outer", m.STRUCT, 1) + m.define("inner", m.V8)
        fields += m.define("state;evring.enum=0x1:UP,0x2:DOWN", m.V8)
        body = b"".join(field[1] for field in FIELDS.values()) + b"\7\2"
        trace.stream().packet([(trace.declare("All", fields), 5, body)], last=True)
        wanted = {name: field[2] for name, field in FIELDS.items()}
        wanted |= {"outer.inner": 7, "state": "DOWN", "state_number": 2, "err_number": 5,
                   "time_ns": m.EPOCH + 5, "level": 4, "tid": None, "date": "2023-11-14"}
        for engine in self.each_engine(trace.save(self.folder / "trace")):
            row, = integers(engine.query("SELECT " + ", ".join(f'"{name}"' for name in wanted) +
                                         f" FROM {engine.table('Acme', 'All')}"))
            self.assertEqual(dict(zip(wanted, row)), wanted)

    def test_many_pages_with_nulls_and_every_width_of_delta(self):
        rng, story, wanted = random.Random(1), Story(), []
        for time in range(1, 40001):
            bits = time // 300 % 65
            value = rng.getrandbits(bits) - (1 << bits >> 1)
            has_both = time % 7 and not 9000 < time < 9900
            story.add(time, "A", values={"n": Typed(value, m.V64)} |
                      ({"u": value % 2**64, "f": value / 3, "t": f"t{value}"} if has_both else {}))
            wanted.append([value, *([value % 2**64, value / 3, f"t{value}"] if has_both
                                    else [None] * 3)])
        for engine in self.each_engine(story.save(self.folder / "trace", packet_events=100)):
            table = engine.table("Acme", "A")
            self.assertTrue(integers(engine.query(
                f"SELECT n, u, f, t FROM {table} ORDER BY time_ns")) == wanted)
            # Statistics must not hide the extremes.
            for index, name in enumerate("nu"):
                values = [row[index] for row in wanted if row[index] is not None]
                for value in min(values), max(values):
                    self.assertEqual(
                        engine.query(f"SELECT count(*) FROM {table} WHERE {name} = "
                                     f"CAST('{value}' AS DECIMAL(20, 0))"), [[values.count(value)]])

    def test_layouts_that_differ_make_one_table(self):
        values = [Typed(-1), 5, 2**64 - 1, "five", 2.5]
        traces = []
        for number, value in enumerate(values):
            story = Story(host=f"h{number}")
            story.add(number + 1, "A", values={"N" if number else "n": value, f"own{number}": 1})
            traces.append(story.save(self.folder / f"trace{number}"))
        for engine in self.each_engine(*traces):
            self.assertEqual(integers(engine.query(
                f"SELECT n, n_other, own1 FROM {engine.table('Acme', 'A')} ORDER BY host")),
                [[-1, None, None], [5, None, 1], [None, 2**64 - 1, None], [None, "five", None],
                 [None, "2.5", None]])

    def test_old_days_can_be_removed(self):
        story = Story()
        story.add(1, "Rare", values={"n": 1})
        story.add(10**14, "Later")
        self.evring("convert", "-t", "parquet", story.save(self.folder / "trace"), self.tables)
        shutil.rmtree(self.tables / "events/provider=Acme/event=Rare/date=2023-11-14")
        for engine in self.each_engine():
            self.assertEqual(engine.query("SELECT event FROM events"), [["Later"]])
            self.assertEqual(engine.query(f"SELECT count(n) FROM {engine.table('Acme', 'Rare')}"),
                             [[0]])

    def test_names_stay_text(self):
        story = Story(host=HOSTILE)
        field = HOSTILE.replace(";", "")
        story.add(1, HOSTILE.replace(";", ""), values={field: "x", "date": "d", "host": "h"})
        story.add(2, "plain", values={field: "x", "date": "d", "host": "h"})
        story.add(3, "Plain")
        column = field.replace("%", "%25").replace(",", "%2C").replace('"', '""')
        for engine in self.each_engine(story.save(self.folder / "trace")):
            self.assertEqual(engine.query("SELECT host, event FROM events ORDER BY time_ns"),
                             [[HOSTILE, event] for event in (field, "plain", "Plain")])
            self.assertEqual(engine.query(f'SELECT "{column}", field_date, field_host FROM '
                                          + engine.table("Acme", "plain")), [["x", "d", "h"]])
            self.assertEqual(engine.query(
                f"SELECT count(*) FROM {engine.table('Acme', 'Plain_2')}"), [[1]])

    def test_a_recorded_trace_has_the_rows_that_query_gives(self):
        trace = MANUAL.parent / "tests/data/version-2-recorded/plain"
        for engine in self.each_engine(trace):
            for sql in ("SELECT time_ns, cpu, tid, provider, event, level FROM events "
                        "ORDER BY 1, 2",
                        "SELECT kind, start_ns, duration_ns, activity FROM spans ORDER BY 2, 4"):
                lines = self.evring("query", "--json", sql, trace).stdout.splitlines()
                self.assertEqual(engine.query(sql),
                                 [list(json.loads(line).values()) for line in lines])
