# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""relay --parquet, and info and check on a relay's folder."""

import os
import random
import shutil
import time

from ctf_maker import TraceCase
from parquet_files import rows, rows_by_host
from relay_rig import PACKET, Relay, wait_until
from simulated_host import REQUESTS, Host
from story import Story


class Fleet(TraceCase):
    def setUp(self):
        super().setUp()
        self.tables = self.folder / "tables"

    def relay(self, *options, name="relay", period="100ms"):
        return Relay(self, self.folder / name, "--parquet", self.tables, "--parquet-period", period,
                     *options)

    def require_all(self, hosts):
        for table, count in (("events", lambda host: 2 * host.nr_spans),
                             ("spans", lambda host: host.nr_spans),
                             ("loss", lambda host: host.lost > 0)):
            self.assertEqual(rows_by_host(self.tables / table),
                             {host.host: count(host) for host in hosts if count(host)}, table)

    def test_a_growing_trace_is_added_as_it_comes(self):
        relay, host = self.relay(), Host("a", 12, loses=3)
        host.connect(relay)
        for end in 4, 8, 12:
            host.send(end - 4, end)
            wait_until(lambda: rows(self.tables / "spans") >= (end - 2) * REQUESTS)
        host.finish()
        wait_until(lambda: rows(self.tables / "events") >= 2 * host.nr_spans)
        relay.stop()
        self.require_all([host])
        self.assertIn('"Acme:Request"', (self.tables / "duckdb.sql").read_text())

    def test_each_row_is_there_once_however_often_the_relay_is_killed(self):
        hosts, rng = [Host(f"h{n}", 30, loses=n % 2) for n in range(6)], random.Random(1)
        for end in range(2, 31, 2):
            relay = self.relay()
            for host in hosts:
                host.connect(relay)
                host.send(0, end)
            time.sleep(rng.uniform(0.05, 0.4))
            relay.process.kill()
            relay.process.wait()
        relay = self.relay()
        for host in hosts:
            host.connect(relay)
            host.send(0, 30)
            host.finish()
        relay.stop()
        self.relay().stop()
        self.require_all(hosts)
        self.assertEqual(list((self.tables / ".evring").rglob("*.parquet")), [])

    def test_a_kill_between_the_commit_and_the_moves_loses_nothing(self):
        relay, host = self.relay(period="1h"), Host("a", 3)
        host.connect(relay)
        host.send(0, 3)
        host.finish()
        relay.stop()
        batch = self.tables / ".evring/batches" / str(host.uuid)
        for path in list((self.tables / "events").rglob("*.parquet")):
            shutil.copy(path, batch / "uncommitted.parquet")
            path.rename(batch / path.name)
        self.relay().stop()
        self.require_all([host])
        self.assertEqual([path.name for path in batch.iterdir()], ["note"])

    def test_relays_share_a_folder_which_convert_leaves_alone(self):
        relays = [self.relay(name=f"relay{n}") for n in range(2)]
        hosts = [Host(f"h{n}", 3, wide=n % 2) for n in range(8)]
        for number, host in enumerate(hosts):
            host.connect(relays[number % 2])
            host.send(0, 3)
            host.finish()
        for relay in relays:
            relay.stop()
        self.require_all(hosts)
        self.assertEqual((self.tables / "trino.sql").read_text().count('"bytes" '), 1)
        self.assertIn("a relay's Parquet", self.evring(
            "convert", "-f", "-t", "parquet", relays[0].folder, self.tables, status=1).stderr)

    def test_a_conversions_folder_is_refused(self):
        story = Story()
        story.add(1, "A")
        self.evring("convert", "-t", "parquet", story.save(self.folder / "t"), self.tables)
        self.assertIn("a conversion's", self.evring(
            "relay", "-l", "tcp://127.0.0.1:0", "-o", self.folder / "relay", "--parquet",
            self.tables, status=1).stderr)

    def test_starts_that_come_after_their_stops_were_added_still_make_spans(self):
        relay, host = self.relay(), Host("a", 1)
        host.connect(relay)
        host.connection.sendall(host.frame(PACKET, host.packets[1][0]))
        wait_until(lambda: rows(self.tables / "events") == REQUESTS - 1)
        host.send(0, 1)
        host.finish()
        relay.stop()
        self.require_all([host])

    def test_a_sender_that_never_comes_back_leaves_a_row_of_loss(self):
        relay, host = self.relay(), Host("a", 3)
        host.connect(relay)
        host.send(0, 3)
        host.connection.shutdown(1)
        relay.expect("it is incomplete")
        host.connection.close()
        relay.stop()
        self.assertEqual(rows(self.tables / "loss"), 0)
        for path in relay.traces()[0].glob("channel*"):
            os.utime(path, (time.time() - 700,) * 2)
        for _ in range(2):
            self.relay().stop()
            self.assertEqual(rows(self.tables / "loss"), 1)

    def test_an_encrypted_trace_needs_decrypt(self):
        key, story = self.folder / "key", Story()
        key.write_text("5a" * 32)
        key.chmod(0o600)
        story.add(1, "A")
        relay = self.relay("--key-file", key)
        self.evring("convert", "--encrypt", "--key-file", key, story.save(self.folder / "t"),
                    relay.tcp)
        relay.stop()
        self.assertEqual(relay.said().count("give --decrypt"), 1)
        self.assertEqual(rows(self.tables), 0)
        self.relay("--key-file", key, "--decrypt").stop()
        self.assertEqual(rows(self.tables), 1)

    def test_info_and_check_have_a_line_for_each_host(self):
        relay = Relay(self, self.folder / "relay")
        for host in Host("h10", 2), Host("h9", 1, loses=7), Host("h10", 3):
            host.connect(relay)
            host.send(0, 3)
            host.finish()
        relay.stop()
        info = self.info(relay.folder)
        self.assertEqual([[host[key] for key in ("host", "traces", "recorded", "lost", "complete")]
                          for host in info["hosts"]],
                         [["h9", 1, 40, 7, True], ["h10", 2, 200, 0, True]])
        self.assertEqual([event["recorded"] for event in info["events"]], [120, 120])
        line = r"\n +40 +7 +1  2023-11-14T22:13:20Z 2023-11-14T22:13:24Z complete +h9\n"
        for command in "info", "check":
            self.assertRegex(self.evring(command, relay.folder).stdout, line)
        os.truncate(relay.traces()[0] / "channel0_cpu0", 300)
        for command in "info", "check":
            self.assertRegex(self.evring(command, relay.folder, status=1).stdout,
                             line + r".* damaged +h10")
