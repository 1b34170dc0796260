"""Apply and undo, killed or refused by the host at each of their syscalls that change a file."""
import collections
import ctypes
import os
import re
import shutil
import signal
import unittest

from staging import CONFLICT, StageTest, snapshot
from support import OWN_FAILURE, Settings

WRITING_CALLS = "write,pwrite64,ftruncate,mkdirat,mknodat,symlinkat,linkat,renameat,renameat2,unlinkat,fchmodat,utimensat,fsync,syncfs"
HOST = "mkdir -p gone/in shut retyped; for f in changed gone/in/f shut/f retyped/f file; do echo host > $f; done; chmod 555 shut"
CHANGES = "echo new | tee changed shut/f; rm -r gone retyped file; ln -s x retyped; mkdir file; echo new > file/f; ln file/f twin"
CLONE_NEWNS = 0x20000


@unittest.skipUnless(shutil.which("strace"), "needs strace")
class Interruption(StageTest):
    def setUp(self):
        super().setUp()
        self.environment["ASAN_OPTIONS"] = "detect_leaks=0"
        self.on_host(HOST)
        self.before = snapshot(self.work)
        self.staged(CHANGES)
        self.after = self.staged_snapshot()

    def traced(self, command, *injections):
        trace = self.top / "trace"
        words = [word for injection in injections for word in ("-e", f"inject={injection}")]
        result = self.host(["strace", "-o", trace, "-e", f"trace={WRITING_CALLS}", *words, Settings.sentry, command, "s"])
        return result, collections.Counter(re.findall(r"^(\w+)\(", trace.read_text(), re.MULTILINE))

    def bring_to(self, command):
        """Runs the command unless it has nothing left to do."""
        result = self.command(command, "s")
        self.assertTrue(result.returncode == 0 or "no apply to undo" in result.stderr, result.stderr)
        self.assertEqual(snapshot(self.work), self.after if command == "apply" else self.before)

    def each_call(self, command):
        """Leaves the host ready for the command each time."""
        opposite = "undo" if command == "apply" else "apply"
        self.bring_to(opposite)
        result, counts = self.traced(command)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertGreater(counts["renameat2"], 5)
        for call, count in counts.items():
            for number in range(1, count + 1):
                self.bring_to(opposite)
                yield call, number

    def assert_each_file_is_whole(self):
        for path, found in snapshot(self.work).items():
            if ".sentry-stage-" not in path and not found.startswith("d"):
                self.assertIn(found, (self.before.get(path), self.after.get(path)), path)
        self.assertTrue((self.work / "changed").exists())

    def kill(self, command, call, number):
        self.assertEqual(self.traced(command, f"{call}:signal=KILL:when={number}")[0].returncode, -signal.SIGKILL)
        self.assert_each_file_is_whole()

    def test_a_killed_apply_can_be_finished(self):
        for call, number in self.each_call("apply"):
            self.kill("apply", call, number)
            self.bring_to("apply")

    def test_a_killed_apply_can_be_undone(self):
        for call, number in self.each_call("apply"):
            self.kill("apply", call, number)
            self.bring_to("undo")
        self.bring_to("apply")

    def test_a_killed_undo_can_be_finished(self):
        for call, number in self.each_call("undo"):
            self.kill("undo", call, number)
            self.bring_to("undo")

    def test_a_call_fails_for_lack_of_space(self):
        for call, number in self.each_call("apply"):
            result, _ = self.traced("apply", f"{call}:error=ENOSPC:when={number}")
            if "nothing was changed" in result.stderr:
                self.assertEqual((result.returncode, snapshot(self.work)), (OWN_FAILURE, self.before), (call, number))
            elif result.returncode == 0:
                self.assertEqual(snapshot(self.work), self.after, (call, number))
            self.assert_each_file_is_whole()
            self.bring_to("apply")

    def test_a_filesystem_without_rename_flags(self):
        for command, goal in (("apply", self.after), ("undo", self.before)):
            self.assertEqual(self.traced(command, "renameat2:error=EINVAL")[0].returncode, 0)
            self.assertEqual(snapshot(self.work), goal)

    def test_a_partly_applied_stage_says_so(self):
        self.kill("apply", "renameat2", 4)
        for words in (["run", "--stage", "s", "true"], ["diff", "s"], ["discard", "s"]):
            self.assert_one_line(self.command(*words), OWN_FAILURE, "partly applied")
        self.succeed("discard", "--force", "s")
        self.assertNotIn(".sentry-stage", " ".join(snapshot(self.work)))

    def test_an_edit_after_the_kill_is_kept(self):
        self.kill("apply", "renameat2", 1)
        self.write("changed", "precious")
        for command in ("apply", "undo"):
            self.assertEqual(self.command(command, "s").returncode, CONFLICT)
        self.assertEqual((self.work / "changed").read_text(), "precious")

    def test_an_edit_in_the_middle_of_apply_is_kept(self):
        strace = ["strace", "-e", "trace=renameat2", "-e", "inject=renameat2:signal=STOP:when=1", Settings.sentry, "apply", "s"]
        process = self.start_on_host(strace)
        while "stopped by SIGSTOP" not in (line := self.read_line(process.stderr)):
            self.assertTrue(line)
        self.write("changed", "precious")
        os.killpg(process.pid, signal.SIGCONT)
        process.communicate(timeout=self.patience_s)
        self.assertEqual((process.returncode, (self.work / "changed").read_text()), (CONFLICT, "precious"))
        self.write("changed", "host\n")
        self.assertEqual(snapshot(self.work), self.before)


class FullDisk(StageTest):
    def small_disk(self, folder):
        if ctypes.CDLL(None).unshare(CLONE_NEWNS) != 0:
            self.skipTest("needs a mount namespace")
        folder.mkdir(exist_ok=True)
        self.on_host(f"mount --make-rprivate /; mount -t tmpfs -o size=1m,mode=755 small {folder}")
        self.addCleanup(self.host, ["umount", "-l", folder], cwd="/")

    def check(self, full):
        self.small_disk(full)
        self.on_host("head -c 200K /dev/urandom | tee a b > gone")
        before = snapshot(self.work)
        self.staged("rm gone; echo small > a; head -c 300K /dev/urandom > b")
        after = self.staged_snapshot()
        for command, start, goal in (("apply", before, after), ("undo", after, before)):
            self.on_host(f"fails 'cat /dev/zero > {full}/filler'")
            result = self.command(command, "s")
            (full / "filler").unlink()
            self.assertEqual((result.returncode, snapshot(self.work)), (OWN_FAILURE, start))
            self.assertIn("No space left on device", result.stderr)
            self.succeed(command, "s")
            self.assertEqual(snapshot(self.work), goal)

    def test_the_hosts_disk(self):
        self.check(self.work)

    def test_the_stages_disk(self):
        self.check(self.state)

    def test_a_run_fills_the_stages_disk(self):
        self.small_disk(self.state)
        self.on_host("head -c 2M /dev/urandom > big")
        self.staged("echo kept > kept; fails 'echo >> big'; test $(stat -c %s big) = 2097152; fails 'cat /dev/zero > filler'")
        self.assertEqual(self.changes(), ["A filler", "A kept"])
        self.succeed("discard", "s")
