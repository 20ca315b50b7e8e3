# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What compiles at a call site and what does not, in a module outside the tree."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

HEAD = """#include <linux/module.h>
#include <evring/trace.h>
MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("test");
EVRING_PROVIDER(p, "P");
"""

GOOD = HEAD + """
static int __init start(void)
{
    int only_traced = 3;

    evring_write(p, "E", EVRING_INFO, 0, EVRING_S32("n", only_traced), EVRING_STR("s", "text"));
    if (evring_enabled(p, "E", EVRING_INFO, 0))
        evring_printf(p, EVRING_INFO, "%d", only_traced);
    evring_snapshot();
    return 0;
}
module_init(start);
"""

# Each is the end of a call of evring_write(p, ...), and words from its error.
MISTAKES = [
    ('"E", EVRING_INFO, 0, EVRING_U32("n", wide)', "wider than its field"),
    ('"E", EVRING_INFO, 0, EVRING_U8("n", 256)', "wider than its field"),
    ('"E", EVRING_INFO, 0, EVRING_U64("n", pointer)', "needs EVRING_PTR"),
    ('"E", EVRING_INFO, 0, EVRING_PTR("n", wide)', "not a pointer"),
    ('"E", 0, 0', "a level is one of"),
    ('"E", 6, 0', "a level is one of"),
    ('"", EVRING_INFO, 0', "a name is a string literal"),
    ('"a\\0b", EVRING_INFO, 0', "a name is a string literal"),
    ('"E", EVRING_INFO, 0, EVRING_U8("", 1)', "a name is a string literal"),
    ('"E", EVRING_INFO, 0, EVRING_ID(65536, 0)', "an id or a tag has 16 bits"),
    ('"E", EVRING_INFO, 0, EVRING_RELATED(evring_activity_id(NULL, 1))', "only with it"),
    ('"E", EVRING_INFO, 0, EVRING_CONST_ARRAY("a", pair, 3)', "inside its source"),
    ('"E", EVRING_INFO, 0, EVRING_STRN16("s", "narrow", 3)', "wrong size"),
]


class CallSites(unittest.TestCase):
    def build(self, sources, *flags):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name, source in sources.items():
            (folder / f"{name}.c").write_text(source)
        (folder / "Kbuild").write_text("".join(f"obj-m += {name}.o\n" for name in sources))
        cross = (["ARCH=arm64", "CROSS_COMPILE=aarch64-linux-gnu-"]
                 if Path(os.environ["EVRING_BUILD"]).name == "arm64" else [])
        result = subprocess.run(
            ["make", "-s", "-k", "-C", os.environ["KDIR"], f"M={folder}", *cross,
             "CONFIG_DEBUG_INFO_BTF_MODULES=",
             f"KCFLAGS=-Werror -I{os.environ['EVRING_SOURCE']}/include " + " ".join(flags),
             f"KBUILD_EXTRA_SYMBOLS={os.environ['EVRING_BUILD']}/Module.symvers", "modules"],
            capture_output=True, text=True, env={**os.environ, "MAKEFLAGS": "", "LC_ALL": "C"})
        return result, folder

    def test_a_single_file_module_builds_with_or_without_evring(self):
        result, folder = self.build({"on": GOOD, "off": "#define EVRING_DISABLE\n" + GOOD})
        self.assertEqual(result.returncode, 0, result.stderr)
        on, off = (folder / "on.ko").read_bytes(), (folder / "off.ko").read_bytes()
        self.assertIn(b"depends=evring\0", on)
        self.assertIn(b"evring_site_layout_", on)
        self.assertIn(b"depends=\0", off)
        self.assertNotIn(b"evring site\0", off)

    def test_mistakes_do_not_compile(self):
        source = HEAD + 'EVRING_PROVIDER(q, "a b");\nEVRING_PROVIDER(r, "R", EVRING_GROUP("X"));\n'
        source += "extern u64 wide;\nextern void *pointer;\nextern int pair[2];\n"
        for number, (call, _) in enumerate(MISTAKES):
            source += f"void mistake{number}(void) {{ evring_write(p, {call}); }}\n"
        result, _ = self.build({"bad": source}, "-ftrack-macro-expansion=0")
        self.assertNotEqual(result.returncode, 0)

        expected = [("EVRING_PROVIDER(q", "no space or colon"),
                    ("EVRING_PROVIDER(r", "small letters only"),
                    *((f"mistake{n}(", words) for n, (_, words) in enumerate(MISTAKES))]
        for marker, words in expected:
            line = source[:source.index(marker)].count("\n") + 1
            self.assertRegex(result.stderr, rf"bad\.c:{line}:\d+: error: .*{re.escape(words)}")
