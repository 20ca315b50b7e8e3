# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""make install-user: the files, the shared library, the man pages and the completion."""

import os
import re
import shlex
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

from event_files import dat, event, field

SOURCE = Path(os.environ["EVRING_SOURCE"])
U32 = 4
COMPLETE = """
. /usr/share/bash-completion/bash_completion
. "$0"
COMP_LINE=$1 COMP_POINT=${#1} COMP_WORDS=("${@:2}") COMP_CWORD=$(($# - 2))
_evring evring 2>/dev/null
printf '%s\\n' "${COMPREPLY[@]}"
"""


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, f"{command}: {result.stderr}"
    return result.stdout


def make(*arguments, **options):
    return run("make", "-s", "-C", SOURCE, *arguments, **options)


def files(folder):
    return {str(path.relative_to(folder)): path.lstat().st_mode for path in folder.rglob("*")
            if not path.is_dir()}


def render(page):
    result = subprocess.run(["groff", "-man", "-ww", "-Tascii", "-P-cbou", page],
                            capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, ""), f"{page}: {result.stderr}"
    return result.stdout


def sections(text):
    """The sections of a rendered page by title, each on one line."""
    return {title: " ".join(body.split())
            for title, body in re.findall(r"^([A-Z][A-Z ]+)\n((?: .*\n|\n)*)", text, re.M)}


class Installed(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.scratch = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.prefix = cls.scratch / "opt"
        # Any DESTDIR spares this machine an ldconfig.
        make("install-user", f"PREFIX={cls.prefix}", "DESTDIR=/.")
        cls.environment = os.environ | {"PATH": f"{cls.prefix}/bin:{os.environ['PATH']}",
                                        "PKG_CONFIG_PATH": f"{cls.prefix}/lib/pkgconfig",
                                        "LD_LIBRARY_PATH": f"{cls.prefix}/lib"}
        cls.commands = re.findall(r"^  (\w+) ", run("evring", "help"), re.M)
        (cls.scratch / "ticks.dat").write_bytes(b"".join(
            dat("Hello_L4K0", event(name, field("count", U32), struct.pack("<I", count)))
            for name, count in [("Tick", 3), ("Tock", 50), ("Tick", 4), ("$(>ran)", 0)]))

    def shell(self, *command):
        return run(*command, env=self.environment, cwd=self.scratch)

    def options(self, command):
        return set(re.findall(r"^ {2,6}(?:-\w, )?(--[-\w]+)", run("evring", "help", command), re.M))

    def complete(self, line):
        words = re.findall(r"[:=]|[^\s:=]+", line) + [""] * line.endswith(" ")
        script = self.prefix / "share/bash-completion/completions/evring"
        return set(self.shell("bash", "-c", COMPLETE, script, line, *words).split("\n")) - {""}

    def declared(self):
        self.shell("gcc", "-fsyntax-only", "-aux-info", "declared", f"-I{self.prefix}/include",
                   "-xc", self.prefix / "include/evring/evring.h")
        declared = re.findall(r"evring/evring\.h:.* extern [^(]*?(\w+) \(",
                              (self.scratch / "declared").read_text())
        self.assertIn("evring_reader_next", declared)
        return set(declared)

    def test_the_library_exports_what_its_header_declares(self):
        symbols = run("nm", "-D", "--defined-only", self.prefix / "lib/libevring.so")
        exported = re.findall(r" [^A] (\S+)$", symbols, re.M)
        self.assertEqual(set(exported), self.declared())

    def test_each_function_has_a_man_page_with_its_prototype(self):
        folder, declared = self.prefix / "share/man/man3", self.declared()
        header = (self.prefix / "include/evring/evring.h").read_text()
        self.assertEqual({page.stem for page in folder.iterdir()}, declared | {"libevring"})
        for name in declared:
            page = sections(render(folder / f"{name}.3"))
            prototype = " ".join(re.search(rf"^\w.*\b{name}\([^;]*;", header, re.M)[0].split())
            self.assertEqual(page["SYNOPSIS"].replace("( ", "("),
                             f"#include <evring/evring.h> {prototype}")
            self.assertRegex(page["NAME"], rf"^{name} - \w")
            self.assertEqual("ARGUMENTS" in page, not prototype.endswith("(void);"), name)
            self.assertTrue(page["DESCRIPTION"] and page["RETURN VALUE"], name)
            self.assertEqual(page["SEE ALSO"], "libevring(3)")
            text = " ".join(page.values())
            self.assertNotIn("@", text, name)
            self.assertLessEqual(set(re.findall(r"(evring_\w+)\(\)", text)), declared, name)
        named = set(re.findall(r"(evring_\w+)\(3\)", render(folder / "libevring.3")))
        self.assertTrue(named)
        self.assertLessEqual(named, declared)

    def test_the_example_program(self):
        flags = shlex.split(self.shell("pkg-config", "--cflags", "--libs", "evring"))
        self.shell("gcc", "-Wall", "-Wextra", "-Werror", "-o", "sum",
                   self.prefix / "share/doc/evring/examples/sum.c", *flags)
        self.assertIn("[libevring.so.1]", self.shell("readelf", "-d", "sum"))
        self.assertEqual(self.shell("./sum", "ticks.dat", "Hello:Tick", "count"),
                         "events=2 sum=7 lost=0\n")
        lossy = SOURCE / "tests/fuzz/seeds/heph/recording"
        lost = re.search(r'"lost":([1-9]\d*)', run("evring", "info", "--json", lossy))[1]
        self.assertEqual(self.shell("./sum", lossy, "None", "n"), f"events=0 sum=0 lost={lost}\n")
        with self.assertRaisesRegex(AssertionError, "sum: .*absent"):
            self.shell("./sum", "absent", "*", "n")
        self.assertEqual(self.shell("evring", "--version"),
                         "evring " + self.shell("pkg-config", "--modversion", "evring"))

    def test_each_command_has_a_man_page_with_its_options(self):
        def page(name):
            text = render(self.prefix / "share/man" / name)
            self.assertNotRegex(text, "@[A-Z]+@")
            return text

        overview = page("man1/evring.1")
        self.assertIn("record", self.commands)
        self.assertIn("evring_error()", page("man3/libevring.3"))
        for command in self.commands:
            self.assertIn(f"evring-{command}(1)", overview)
            text = page(f"man1/evring-{command}.1")
            self.assertLessEqual(set(run("evring", "help", command).split()[1:]), set(text.split()))
            entries = re.findall(r"^ {7}(?:-\w, )?(--[-\w]+)", text, re.M)
            self.assertLessEqual(self.options(command), set(entries), command)

    def test_commands_and_options_complete(self):
        self.assertEqual(self.complete("evring help "), set(self.commands))
        self.assertEqual(self.complete("evring reco"), {"record", "recover"})
        for command in self.commands:
            self.assertEqual(self.complete(f"evring {command} --"),
                             self.options(command) | {"--help"})
        self.assertEqual(self.complete("evring record --level=w"), {"warning"})
        self.assertEqual(self.complete("evring record --duration "), set())
        self.assertEqual(self.complete("evring print --json tic"), {"ticks.dat"})
        self.assertIn("evring", self.complete("evring record -e a:b -- evri"))

    def test_the_values_that_complete_are_those_that_evring_names_and_takes(self):
        def refusal(command, option, value):
            # Without a rule or an event, record and emit stop before they look for the module.
            operands = ["ticks.dat", f"{option[2:]}-{value}.trace"] * (command == "convert")
            error = subprocess.run(["evring", command, option, value, *operands], text=True,
                                   cwd=self.scratch, capture_output=True).stderr
            return error if f"'{value}'" in error else ""

        for command, option in [("convert", "--checksum"), ("convert", "--compress"),
                                ("record", "--context"), ("emit", "--level"), ("record", "--mode"),
                                ("emit", "--opcode"), ("convert", "--to")]:
            entry = re.search(option + r" [A-Z]+(.*(\n {7}.*)*)", run("evring", "help", command))[1]
            named = set(re.findall(r"\b[a-z][\w-]+", entry + " " + refusal(command, option, "?")))
            taken = {value for value in named if not refusal(command, option, value)}
            self.assertGreater(len(taken), 1, option)
            self.assertEqual(self.complete(f"evring {command} {option} "), taken, option)
        self.assertEqual(self.complete("evring convert -t perf"), {"perf", "perfetto"})
        self.assertEqual(self.complete("evring live --context=tid,st"), {"tid,stack"})
        self.assertEqual(self.complete("evring record --channel "), set())

    def test_event_names_complete(self):
        self.assertEqual(self.complete("evring print ticks.dat -e Hello:T"), {"Tick", "Tock"})
        self.assertEqual(self.complete("evring print ticks.dat --event=Tick,To"), {"Tick,Tock"})
        offers = self.complete("evring report ticks.dat -e He")
        self.assertEqual({shlex.split(offer)[0] for offer in offers},
                         {"Hello:Tick", "Hello:Tock", "Hello:$(>ran)"})
        self.assertFalse((self.scratch / "ran").exists())

    def test_a_stage_is_readable_and_uninstall_empties_it(self):
        stage = self.scratch / "a stage's"
        variables = f"DESTDIR={stage}", "PREFIX=/usr", "LIBDIR=/usr/lib64"
        make("install-user", "install-dkms", *variables, umask=0o077)
        installed = files(stage)
        self.assertIn("usr/lib64/libevring.so.1", installed)
        self.assertEqual([path for path in stage.rglob("*") if not path.stat().st_mode & 4], [])
        self.assertIn("libdir=/usr/lib64\n", (stage / "usr/lib64/pkgconfig/evring.pc").read_text())
        (stage / "usr/bin/other").touch()
        make("uninstall-user", "uninstall-dkms", *variables)
        self.assertEqual(list(files(stage)), ["usr/bin/other"])

    def test_an_unusable_prefix_is_refused(self):
        stage = self.scratch / "refused"
        for prefix in "relative", "/two words":
            with self.assertRaisesRegex(AssertionError, "full paths without spaces"):
                make("install-dkms", f"DESTDIR={stage}/", f"PREFIX={prefix}")
        self.assertFalse(stage.exists())


class FunctionPages(unittest.TestCase):
    PROTOTYPE = "int f(char name[N + 1],\n\tvoid (*visit)(int item, void *data));\n"
    COMMENT = ["f() - do it", "@name: a name", "@visit: a callback", "", "Return: 0."]

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def generate(self, comment, code=PROTOTYPE):
        lines = ["/**", *(f" * {line}".rstrip() for line in comment), " */"] if comment else []
        (self.folder / "f.h").write_text("\n".join([*lines, code]))
        run("awk", "-f", SOURCE / "scripts/package/man3.awk", "-v", "folder=.", "-v", "version=1",
            "f.h", cwd=self.folder)
        return sections(render(self.folder / "f.3"))

    def refused(self, message, *header):
        with self.assertRaisesRegex(AssertionError, r"f\.h:\d+: .*" + re.escape(message)):
            self.generate(*header)

    def test_text_stays_text(self):
        lines = [".SH NO", "'br", r'\fBa\n \" b\\', '"c" `d` ~e ^f -g h@i & 100%', "j\\"]
        text = " ".join(lines)
        page = self.generate([f"f() - {text}", "@name:", *lines, "@visit: gets @name", "", *lines,
                              "", "Return:", *lines])
        self.assertEqual(page["NAME"], f"f - {text}")
        self.assertEqual(page["ARGUMENTS"], f"name {text} visit gets name")
        self.assertEqual(page["DESCRIPTION"], f"{text}. {text}")
        self.assertEqual(page["RETURN VALUE"], text)

    def test_a_function_needs_a_comment_of_its_own(self):
        self.refused("f() has no comment", [])
        self.refused("f() has no comment", [], "/* f() - do it */\nvoid\nf(void);\n")
        self.refused("f() has no comment", ["g() - do it", *self.COMMENT[1:]])
        self.refused("g() has no comment", self.COMMENT, self.PROTOTYPE + "void g(void);\n")

    def test_a_comment_describes_just_the_arguments(self):
        summary, name, visit, *rest = self.COMMENT
        self.refused("f() does not describe @name", [summary, visit, *rest])
        self.refused("f() does not describe @visit", [summary, name, *rest])
        self.refused("f() does not describe @visit", [summary, name, "@visit:", *rest])
        self.refused("f() names @item, which is not", [summary, name, visit, "@item: one", *rest])

    def test_a_result_needs_describing(self):
        self.refused("f() has no 'Return:'", self.COMMENT[:-2])
        self.refused("f() has no 'Return:'", [*self.COMMENT[:-1], "Return:"])
        self.refused("f() has no 'Return:'", ["f() - do it"], "void *f(void);\n")
        self.assertEqual(self.generate(["f() - do it"], "void f(void);\n")["RETURN VALUE"], "None.")
