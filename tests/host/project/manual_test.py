# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What the manual points to exists: pages, headings, source files, commands and options."""

import functools
import re
import subprocess
import unittest

from manual import PAGES, SOURCE, blocks, prose


def anchors(page):
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.M)}


def code_spans(page):
    return re.findall(r"`([^`]+)`", prose(page))


@functools.cache
def help_text(*command):
    return subprocess.run(["evring", "help", *command], capture_output=True, text=True).stdout


def commands():
    return re.findall(r"^  (\w+)  ", help_text(), re.M)


def options(command):
    pairs = re.findall(r"^  (?:(-\w), |    )(--[a-z-]+)", help_text(command), re.M)
    return {option for pair in pairs for option in pair}


def invocations(text):
    """Each evring command in some shell, as its name and its options."""
    for name, rest in re.findall(r"(?<![\w.=-])evring +([a-z]+)\b(.*)", text.replace("\\\n", " ")):
        own = re.split(r" -- |[|&;#]", re.sub(r"'[^']*'|\"[^\"]*\"", "", rest))[0]
        yield name, set(re.findall(r" (--?[a-z][a-z-]*)", own))


class Manual(unittest.TestCase):
    def test_links_resolve(self):
        for page in PAGES:
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
                with self.subTest(f"{page.name}: {path}#{anchor}"):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(target))

    def test_the_readme_lists_every_page(self):
        listed = re.findall(r"^\| \[.*?\]\((.*?)\)", prose(PAGES[0]), re.M)
        self.assertCountEqual([SOURCE / path for path in listed], PAGES[1:])

    def test_source_files_exist(self):
        products = {"kmod/evring.ko", "user/evring"}
        for page in PAGES:
            for span in set(code_spans(page)) - products:
                if re.fullmatch(r"(examples|include|kmod|scripts|tests|user)/[a-z0-9_./-]*", span):
                    self.assertTrue((SOURCE / span).exists(), f"{page.name}: {span}")

    def test_every_command_is_described(self):
        listed = re.findall(r"^\| `(\w+)` .*\.md\S*\) \|$", prose(SOURCE / "docs/cli.md"), re.M)
        self.assertCountEqual(set(listed), commands())

    def test_commands_and_options_exist(self):
        texts = [(block.name, block.text) for block in blocks(*PAGES)
                 if block.language in ("sh", "shell")]
        texts += [(page.name, span) for page in PAGES for span in code_spans(page)]
        found = [(place, *call) for place, text in texts for call in invocations(text)]
        self.assertIn("--flight", set().union(*(given for _, _, given in found)))
        for place, name, given in found:
            with self.subTest(f"{place}: evring {name}"):
                self.assertIn(name, ["help", *commands()])
                self.assertEqual(given - options(name), set())

    def test_every_fence_has_a_known_language(self):
        for block in blocks(*PAGES):
            self.assertIn(block.language, ("sh", "shell", "c", "make", "diff", "sql", "text"),
                          block.name)
