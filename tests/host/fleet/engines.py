# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""DuckDB and Trino, on this machine's loopback, over one folder of tables."""

import json
import os
import socket
import subprocess
import urllib.error
import urllib.request
from decimal import Decimal
from pathlib import Path

from relay_rig import wait_until

PREFIX = Path(os.environ["EVRING_ENGINES"])


def statements(path):
    text = "".join(line for line in path.open() if not line.startswith("--"))
    return [each for each in text.split(";\n") if each.strip()]


class DuckDB:
    def load(self, tables):
        self.script = (tables / "duckdb.sql").read_text()

    def table(self, provider, event):
        return f'"{provider}:{event}"'

    def query(self, sql):
        result = subprocess.run([PREFIX / "bin/duckdb", "-bail", "-jsonlines"], text=True,
                                input=f"{self.script}{sql};", capture_output=True)
        assert not result.returncode, result.stderr
        return [list(json.loads(line).values()) for line in result.stdout.split("\n") if line]


class Trino:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.url = f"http://127.0.0.1:{probe.getsockname()[1]}"
        (folder / "etc/catalog").mkdir(parents=True)
        for name, lines in {
            "node.properties": ["node.environment=test", f"node.data-dir={folder}/data",
                                "node.bind-ip=127.0.0.1", "node.internal-address=127.0.0.1"],
            "jvm.config": ["-Xmx2G", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1",
                           "-Djdk.attach.allowAttachSelf=true"],
            "config.properties": ["coordinator=true", f"discovery.uri={self.url}",
                                  f"http-server.http.port={self.url.rsplit(':', 1)[1]}"],
            "catalog/hive.properties": [
                "connector.name=hive", "hive.metastore=file", "hive.security=allow-all",
                f"hive.metastore.catalog.dir=file://{folder}/metastore"],
        }.items():
            (folder / "etc" / name).write_text("\n".join(lines) + "\n")
        # With all its connectors, it takes several times as long to start.
        (folder / "plugin").mkdir()
        (folder / "plugin/hive").symlink_to(PREFIX / "opt/trino-server/plugin/hive")
        self.log = folder / "log"
        environment = os.environ | {"PATH": f"{PREFIX}/bin:{os.environ['PATH']}",
                                    "LC_ALL": "C.UTF-8"}
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [PREFIX / "opt/trino-server/bin/launcher", "run", f"--etc-dir={folder}/etc",
                 f"-Dplugin.dir={folder}/plugin"], env=environment, stdout=log, stderr=log)
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def __enter__(self):
        try:
            wait_until(self.is_up, 300)
        except AssertionError:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def is_up(self):
        assert self.process.poll() is None, self.log.read_text()[-3000:]
        try:
            return "SERVER STARTED" in self.log.read_text() and self.query("SELECT 1")
        except (AssertionError, urllib.error.URLError):
            return False

    def load(self, tables):
        for statement in statements(tables / "trino.sql"):
            self.query(statement)

    def table(self, provider, event):
        return f'"{provider}_{event}"'

    def query(self, sql):
        headers = {"X-Trino-User": "test", "X-Trino-Catalog": "hive", "X-Trino-Schema": "evring"}
        url, body, rows = f"{self.url}/v1/statement", sql.encode(), []
        while url:
            with self.opener.open(urllib.request.Request(url, body, headers)) as reply:
                page = json.load(reply)
            assert "error" not in page, (sql, page["error"]["message"])
            rows += page.get("data", [])
            url, body = page.get("nextUri"), None
        return rows


def integers(rows):
    """Each engine gives its widest numbers as text."""
    return [[int(Decimal(value)) if isinstance(value, str) and value.lstrip("-").isdigit()
             else value for value in row] for row in rows]
