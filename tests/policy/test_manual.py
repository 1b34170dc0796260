"""--help, the man pages, the completion and docs/ agree on the options."""
import pathlib
import re
import shutil

from policy_support import PolicyTest
from support import Settings

DOCS = pathlib.Path(__file__).resolve().parents[2] / "docs"


class Manual(PolicyTest):
    def setUp(self):
        super().setUp()
        text = self.subcommand("--help").stdout
        self.flags = re.findall(r"^  (--[a-z-]+)", text, re.MULTILINE)
        self.subcommands = re.findall(r"^(?:Usage:| {6}) sentry ([a-z]+)", text, re.MULTILINE)
        self.assertIn("--policy", self.flags)
        self.assertEqual(len(self.flags), len(set(self.flags)))

    def page(self, name):
        if not shutil.which("groff"):
            self.skipTest("groff is not installed")
        result = self.host(["groff", "-man", "-Tascii", "-ww", "-P-cbu", "-rHY=0", Settings.build / "manual" / name])
        self.assertEqual(result.stderr, "")
        return result.stdout

    def complete(self, *words):
        script = 'source "$0"; COMP_WORDS=(sentry "$@"); COMP_CWORD=$#; _sentry; printf "%s\\n" "${COMPREPLY[@]}"'
        result = self.host(["bash", "-c", script, Settings.build / "manual/sentry.bash", *words])
        self.assertEqual(result.stderr, "")
        return sorted(filter(None, result.stdout.splitlines()))

    def test_man_pages(self):
        page, keys = self.page("sentry.1"), self.page("sentry-policy.5")
        for name in self.subcommands:
            self.assertIn(f"sentry {name}", page)
        for flag in self.flags:
            self.assertIn(flag, page)
            self.assertEqual(f"  {flag[2:]}: " in keys, flag not in ("--policy", "--trust-policy"), flag)

    def test_man_page_of_the_runtime(self):
        text = self.host([pathlib.Path(Settings.sentry).with_name("sentry-runsc"), "--help"]).stdout
        names = re.findall(r"^  ([a-z]+) ", text, re.MULTILINE) + re.findall(r" (--[a-z0-9-]+)", text)
        self.assertIn("create", names)
        page = self.page("sentry-runsc.1").replace(",", " ").split()
        self.assertEqual([name for name in names if name not in page], [])

    def test_usage_page(self):
        page = (DOCS / "usage.md").read_text()
        self.assertEqual(sorted(re.findall(r"^\| `(--[a-z-]+)", page, re.MULTILINE)), sorted(self.flags))
        for name in self.subcommands:
            self.assertIn(f"\nsentry {name} ", page)

    def test_completion(self):
        self.write("my policy.yaml", "")
        self.write("my folder/file", "")
        self.write(self.home / ".local/state/sentry/stages/first/file", "")
        self.assertEqual(self.complete(""), sorted([*self.subcommands, "--help", "--version"]))
        self.assertEqual(self.complete("run", "--"), sorted([*self.flags, "--help"]))
        for words, expected in [
            (["run", "--platform", ""], ["kvm", "ptrace", "seccomp"]),
            (["run", "--tool", "=", "r"], ["rust"]),
            (["run", "--policy", "my"], ["my folder", "my policy.yaml"]),
            (["run", "--strace", "--rootfs", ""], ["my folder"]),
            (["run", "--ro", "a", ":", "/b", "--stra"], ["--strace"]),
            (["run", "cat", "--stra"], []),
            (["run", "--", "cat", "my p"], ["my policy.yaml"]),
            (["syscalls", "-"], ["--help", "--json"]),
            (["diff", ""], ["first"]),
            (["exec", "first", "--workdir", ""], ["my folder"]),
            (["exec", "first", "--timeout", "1", "cat", "my p"], ["my policy.yaml"]),
        ]:
            self.assertEqual(self.complete(*words), expected, words)
        self.assertIn("printenv", self.complete("run", "--env", "A", "=", "b", "printe"))
