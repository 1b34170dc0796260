"""The three forms of sentry diff."""
import json
import os
import pty
import random
import shutil

from staging import StageTest, snapshot
from support import OWN_FAILURE

ODD_NAMES = ["with space", "tab\there", "new\nline", 'quote"back\\slash', "\x1b[2J", "naïve", "\udcff", "-dash", "trailing "]


class Summary(StageTest):
    def test_each_kind_of_change(self):
        self.on_host("mkdir gone; for f in changed gone/f mode retyped same; do echo host > $f; done")
        self.staged("echo new > changed; rm -r gone; chmod 755 mode; ln -sf /etc retyped; mkdir new; touch new/f same")
        self.assertEqual(self.succeed("diff", "s").splitlines(),
                         ["M changed", "D gone/", "D gone/f", "M mode  (mode 644 to 755)", "A new/", "A new/f",
                          "T retyped -> /etc", f"7 changes in {self.work}"])

    def test_no_change_prints_nothing(self):
        self.staged("touch a; rm a")
        self.assertEqual(self.succeed("diff", "s") + self.succeed("diff", "--patch", "s"), "")

    def test_json(self):
        self.write("f", "host")
        self.staged("echo stage > f; mkdir $'\\xff\"'")
        self.write("f", "other")
        self.assertEqual(json.loads(self.succeed("diff", "s", "--json")), {"version": 1, "stage": "s", "changes": [
            {"path": f"{self.work}/f", "change": "modified", "type": "file", "conflict": True, "left_out": None},
            {"path": f'{self.work}/\\xff"', "change": "added", "type": "folder", "conflict": False, "left_out": None}]})

    def test_names_stay_text(self):
        self.staged("ln -s $'\\e]0;title\\a' $'one\\nA two\\e[2J'")
        self.assertEqual(self.changes(), ["A one\\x0aA two\\x1b[2J -> \\x1b]0;title\\x07"])

    def test_a_failed_write_is_a_failure(self):
        self.staged("touch a")
        with open("/dev/full", "w") as full:
            self.assertEqual(self.command("diff", "s", stdout=full).returncode, OWN_FAILURE)


class Patch(StageTest):
    def assert_patch_makes(self, files):
        """Stages these contents, of which None removes, and returns the patch. git takes it both ways."""
        for name, content in files.items():
            if content is not None:
                (self.outside / name).write_bytes(content)
        self.staged(f"rm -f -- *; cp -r {self.outside}/. .", "--ro", self.outside)
        patch = self.succeed("diff", "--patch", "s", text=False, errors=None)
        copy = shutil.copytree(self.work, self.top / "copy")
        for options, goal in (([], self.outside), (["--reverse"], self.work)):
            result = self.host(["git", "apply", *options], cwd=copy, input=patch, text=False, errors=None)
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertEqual(snapshot(copy), snapshot(goal))
        return patch

    def test_a_small_edit(self):
        self.write("f", "".join(f"{number}\n" for number in range(20)))
        patch = self.assert_patch_makes({"f": (self.work / "f").read_bytes().replace(b"\n9\n", b"\nnine\n")})
        self.assertEqual(patch, b"diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -7,7 +7,7 @@\n 6\n 7\n 8\n-9\n+nine\n 10\n 11\n 12\n")

    def test_odd_names_and_contents(self):
        contents = [b"", b"\n", b"no newline", b"a\r\nb\r\n", b"\0binary", b"--- a/x\n+++ b/x\n", random.Random(1).randbytes(200000)]
        files = {name: b"text\n" for name in ODD_NAMES}
        for old_number, old in enumerate([None, *contents]):
            for new_number, new in enumerate([None, *contents]):
                files[f"{old_number}-{new_number}"] = new
                if old is not None:
                    (self.work / f"{old_number}-{new_number}").write_bytes(old)
        self.assert_patch_makes(files)

    def test_texts_that_differ_a_great_deal(self):
        chance = random.Random(1)
        old, new = (b"".join(b"%d\n" % chance.randrange(50) for _ in range(20000)) for _ in range(2))
        (self.work / "f").write_bytes(old)
        (self.work / "large").write_bytes(b"line\n" * (4 << 20))
        self.assert_patch_makes({"f": new, "large": b"line\n" * (4 << 20) + b"more\n"})

    def test_a_repositorys_own_files_are_left_out(self):
        self.on_host("git init -q")
        self.staged("echo a > a; git add a")
        result = self.command("diff", "--patch", "s")
        self.assertIn("leaves out 2", result.stderr)
        self.on_host("git apply; test -f a", input=result.stdout)

    def test_a_terminal_gets_no_escapes(self):
        self.staged("printf 'a\\tb\\e[2J\\rc\\n' > text; printf '\\0' > binary")
        reader, terminal = pty.openpty()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, terminal)
        self.succeed("diff", "--patch", "s", stdout=terminal)
        os.write(terminal, b"END")
        shown = b""
        while not shown.endswith(b"END"):
            shown += os.read(reader, 4096)
        self.assertIn(b"+a\tb\\x1b[2J\\x0dc\r\n", shown)
        self.assertIn(b"Binary files differ", shown)


class BesideARun(StageTest):
    def test_files_come_and_go_meanwhile(self):
        self.write("d/f", "host\n")
        run = self.start_staged("echo kept > kept; (while :; do rm -r d; echo > d; rm d; mkdir d; echo $RANDOM > d/f; done) & :")
        for _ in range(40):
            self.assertIn("A kept", self.changes())
            self.assertIn("+kept\n", self.succeed("diff", "--patch", "s"))
        self.finish(run)
