"""sentry mount."""
import ctypes
import errno
import os
import pathlib
import shutil
import signal
import subprocess

from staging import StageTest, snapshot
from support import NOBODY, OWN_FAILURE, Settings

CLONE_NEWNS = 0x20000


class MountTest(StageTest):
    def setUp(self):
        if not os.access("/dev/fuse", os.R_OK | os.W_OK) or ctypes.CDLL(None).unshare(CLONE_NEWNS) != 0:
            self.skipTest("needs /dev/fuse and a mount namespace")
        super().setUp()
        self.on_host("mount --make-rprivate /")

    def mount(self, name="s", folder=None):
        """Returns where `work` shows."""
        self.folder = folder or self.top / "mount"
        self.folder.mkdir()
        self.addCleanup(self.host, ["umount", "-l", self.folder], cwd="/")
        shown = self.folder / self.work.relative_to("/")
        result = self.command("mount", name, self.folder)
        self.assertEqual(result.returncode, 0, result.stderr)
        return shown


class OfAStage(MountTest):
    def test_it_shows_what_the_sandbox_would_see(self):
        self.on_host("mkdir -p d again; for f in d/kept d/changed d/gone again/old; do echo host > $f; done")
        self.staged("echo new > d/changed; rm -r d/gone again; mkdir again; head -c 1M /dev/urandom > again/new; ln -s ../again d/l")
        self.assertEqual(snapshot(self.mount()), self.staged_snapshot())

    def test_its_name_need_not_suit_a_sandbox(self):
        self.shell("echo staged > f", "--stage", "_s")
        self.assertEqual((self.mount("_s") / "f").read_text(), "staged\n")

    def test_it_is_read_only_and_inert(self):
        self.staged("cp /bin/true program; chmod 4755 program")
        shown = self.mount()
        for attempt, error in (((shown / "new").touch, errno.EROFS), ((shown / "program").unlink, errno.EROFS),
                               (lambda: subprocess.run(shown / "program"), errno.EACCES)):
            with self.assertRaises(OSError) as raised:
                attempt()
            self.assertEqual(raised.exception.errno, error)

    def test_no_link_leads_out(self):
        (self.outside / "secret").write_text("secret")
        self.staged(f"""
            echo inside > f; ln -s $PWD/f absolute; ln -s {self.outside}/secret out; ln -s / top
            ln -s ../../../../../../../../..{self.outside}/secret climbing; ln -s top/../outside/secret through
        """)
        shown = self.mount()
        self.assertEqual((shown / "absolute").read_text(), "inside\n")
        for name in ("out", "top", "climbing", "through"):
            self.assertTrue((shown / name).resolve().is_relative_to(self.folder), name)

    def test_planted_settings_do_not_show(self):
        self.on_host("git init -q")
        self.staged("touch .git/new")
        self.on_host("mkdir .git/hooks; echo '[core] fsmonitor = planted' | tee .git/config .git/hooks/pre-commit", cwd=self.layer())
        shown = self.mount()
        self.assertEqual((shown / ".git/config").read_text(), (self.work / ".git/config").read_text())
        self.assertNotIn("pre-commit", os.listdir(shown / ".git/hooks"))

    def test_it_follows_a_run_and_an_apply(self):
        run = self.start_staged("echo one > f")
        shown = self.mount()
        self.assertEqual((shown / "f").read_text(), "one\n")
        self.send(run, "echo three > f")
        self.assertEqual((shown / "f").read_text(), "three\n")
        self.finish(run)
        self.succeed("apply", "s")
        self.staged("rm f; touch g")
        self.assertEqual(os.listdir(shown), ["g"])

    def test_within_the_staged_folder_it_shows_neither_itself_nor_to_a_workload(self):
        self.staged("echo private > f")
        shown = self.mount(folder=self.work / "mount")
        self.assertEqual(os.listdir(shown), ["f"])
        self.assertEqual(self.shell(f"fails 'cat {shown}/f'", "--stage", "other"), "")

    def test_in_the_foreground_a_signal_unmounts(self):
        self.staged("touch f")
        process = self.start_on_host([Settings.sentry, "mount", "--foreground", "s", self.outside])
        self.assertIn(str(self.outside / self.work.relative_to("/")), self.read_line(process.stderr))
        self.assertTrue(os.listdir(self.outside))
        process.send_signal(signal.SIGTERM)
        self.assertEqual((process.wait(self.patience_s), os.listdir(self.outside)), (0, []))


class OfARunningSandbox(MountTest):
    def start_sandbox(self, script, *options):
        self.succeed("start", "box", *options)
        self.addCleanup(self.command, "stop", "box")
        self.succeed("exec", "box", "--", "sh", "-ec", script)

    def test_it_shows_memory_the_stage_and_the_system(self):
        self.start_sandbox("seq 100000 > /tmp/long; ln -s /tmp/long ~/link; echo staged > f; "
                           "mkdir /tmp/many; cd /tmp/many; seq -f %0100g 3000 | xargs touch")
        shown = self.mount("box")
        link = self.folder / self.home.relative_to("/") / "link"
        self.succeed("pause", "box")
        self.assertEqual(link.read_text(), "".join(f"{number}\n" for number in range(1, 100001)))
        self.assertEqual(len(os.listdir(self.folder / "tmp/many")), 3000)
        self.assertEqual((self.folder / "bin/sh").read_bytes(), pathlib.Path("/bin/sh").read_bytes())
        self.assertEqual(((shown / "f").read_text(), os.listdir(self.folder / "proc")), ("staged\n", []))
        self.succeed("stop", "box")
        self.assertEqual(((shown / "f").read_text(), link.is_symlink(), link.exists()), ("staged\n", True, False))

    def test_without_a_stage(self):
        self.start_sandbox("echo direct > f", "--no-stage")
        shown = self.mount("box", self.work / "mount")
        self.assertCountEqual(os.listdir(shown), ["f", "mount"])
        self.write("f", "from the host")
        self.assertEqual((shown / "f").read_text(), "from the host")

    def test_git_does_not_trust_a_repository_that_no_rule_covers(self):
        self.start_sandbox("git init -q /tmp/planted")
        self.mount("box")
        self.assertIn("dubious ownership", self.host(["git", "-C", self.folder / "tmp/planted", "status"]).stderr)


class Refusals(StageTest):
    def test_what_cannot_be_mounted(self):
        self.assert_one_line(self.command("mount", "s", self.outside), OWN_FAILURE, "no stage named s")
        self.staged("true")
        for folder in (self.top, self.top / "missing", "/etc/passwd"):
            self.assert_one_line(self.command("mount", "s", folder), OWN_FAILURE, "give an empty folder")


class ByAPlainUser(MountTest):
    """The host's /dev/fuse may be root's alone, so one of the test's own covers it in its mount namespace."""

    def setUp(self):
        if os.geteuid() != 0 or not shutil.which("fusermount3", path="/usr/bin:/bin"):
            self.skipTest("needs root, to become another user, and fusermount3")
        super().setUp()
        self.on_host("mkdir devices; mount -t tmpfs devices devices; cp -a /dev/fuse devices; chmod 666 devices/fuse;"
                     "mount --bind devices/fuse /dev/fuse; umount devices", cwd=self.outside)
        self.addCleanup(self.host, ["umount", "-l", "/dev/fuse"], cwd="/")

    def test_it_is_the_users_alone_and_can_be_unmounted(self):
        user = dict(user=NOBODY, group=NOBODY, extra_groups=[])
        folder = self.top / "mount"
        folder.mkdir()
        self.on_host(f"chown -R {NOBODY}:{NOBODY} {self.top}")
        self.staged("echo staged > f", **user)
        self.addCleanup(self.host, ["umount", "-l", folder], cwd="/")
        self.succeed("mount", "s", folder, **user)
        shown = folder / self.work.relative_to("/") / "f"
        self.assertEqual(self.on_host(f"fails 'echo >> {shown}'; cat {shown}", **user), "staged\n")
        self.assertRaises(PermissionError, shown.read_text)
        self.on_host(f"fusermount3 -u {folder}", **user)
        self.assertEqual(os.listdir(folder), [])
