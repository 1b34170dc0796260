"""sentry apply and undo, beside a host that changes too and a workload that means harm."""
import os
import unittest

from staging import CONFLICT, StageTest, identities, snapshot
from support import NOBODY, OWN_FAILURE


class Applying(StageTest):
    def test_undo_brings_back_bytes_modes_times_and_links(self):
        self.on_host("mkdir -p d/e; echo a > d/a; ln d/a d/twin; chmod 640 d/a; ln -s a d/link; mkfifo d/fifo; "
                     "touch -d 2001-02-03 d/a; chmod 500 d/e; echo s > setuid; chmod 4755 setuid")
        listing = "find . -mindepth 1 ! -type d -printf '%p %M %n %T@ %l\n' -o -printf '%p %M\n' | sort"
        before = self.on_host(listing)
        self.staged("rm -r d setuid; echo file > d")
        self.succeed("apply", "s")
        self.assertEqual(self.on_host("ls -A; cat d"), "d\nfile\n")
        self.succeed("undo", "s")
        self.assertEqual(self.on_host(listing), before)
        self.assert_one_line(self.command("undo", "s"), OWN_FAILURE, "no apply to undo")

    def test_new_links_modes_and_times_are_applied(self):
        self.staged("echo a > a; ln a b; touch -d @1000000000 a; mkdir -p shut/in; echo > shut/in/f; chmod 0 shut/in/f shut/in; "
                    "chmod 500 shut; cp a suid; chmod 6755 suid")
        self.succeed("apply", "s")
        self.assertEqual(self.on_host("test a -ef b; stat -c %Y a; stat -c %a shut shut/in suid"), "1000000000\n500\n0\n755\n")
        self.succeed("undo", "s")
        self.assertEqual(os.listdir(self.work), [])
        self.assertEqual(self.staged("stat -c %a shut shut/in"), "500\n0\n")

    def test_user_attributes_go_along(self):
        try:
            os.setxattr(self.write("a", "host"), "user.old", b"1")
        except OSError:
            self.skipTest("the filesystem has no user attributes")
        self.python("import os; os.setxattr('a', 'user.new', b'2'); open('a', 'a').write('!')", "--stage", "s")
        self.succeed("apply", "s")
        self.assertCountEqual(os.listxattr(self.work / "a"), ["user.old", "user.new"])
        self.succeed("undo", "s")
        self.assertEqual(os.listxattr(self.work / "a"), ["user.old"])

    @unittest.skipUnless(os.geteuid() == 0, "only root can give files away")
    def test_a_replaced_file_keeps_its_owner(self):
        os.chown(self.write("a", "host"), NOBODY, NOBODY)
        self.staged("echo new > a")
        for command in ("apply", "undo"):
            self.succeed(command, "s")
            self.assertEqual((self.work / "a").stat().st_uid, NOBODY)

    def test_each_apply_starts_afresh_and_the_last_can_be_undone(self):
        for text in ("one", "two"):
            self.staged(f"echo {text} >> a")
            self.succeed("apply", "s")
        self.assertIn("nothing to apply", self.command("apply", "s").stderr)
        self.staged("echo newer > b")
        self.assertIn("keeps its newer changes", self.command("undo", "s").stderr)
        self.assertEqual((self.on_host("cat *"), self.changes()), ("one\n", ["A b"]))

    def test_other_changes_on_the_host_are_kept(self):
        self.on_host("mkdir d; echo host > d/a; echo host > d/b; echo host > both; echo host > gone")
        run = self.start_staged("echo stage > d/a; echo same > both; rm gone")
        self.on_host("echo during > d/during")
        self.finish(run)
        self.on_host("echo later > d/b; chmod 750 d; echo same > both; rm gone")
        self.staged("echo seen >> d/b")
        self.succeed("apply", "s")
        self.assertEqual(self.on_host("cat d/* both; stat -c %a d"), "stage\nlater\nseen\nduring\nsame\n750\n")


class Conflicts(StageTest):
    """In each case the stage also changes a file that does not conflict, which must not be applied either."""

    CASES = {
        "both edit": ("echo stage > d/f", "echo other > d/f", "d/f"),
        "with the same size and time": ("echo stage > d/f", "cp -p d/f ../f; echo HOST > d/f; touch -r ../f d/f", "d/f"),
        "replaced by a rename": ("sed -i s/h/H/ d/f", "echo other > ../f; mv ../f d/f", "d/f"),
        "the host removes": ("echo stage >> d/f", "rm d/f", "d/f"),
        "the host removes what was renamed over": ("sed -i s/h/H/ d/f", "rm d/f", "d/f"),
        "the host removes the folder": ("echo new > d/new", "rm -r d", "d"),
        "the stage removes": ("rm d/f", "echo other > d/f", "d/f"),
        "both add": ("echo stage > d/new", "echo other > d/new", "d/new"),
        "a new file in a removed folder": ("rm -r d", "echo precious > d/new", "d/new"),
        "a mode": ("echo stage > d/f", "chmod 600 d/f", "d/f"),
        "another folder is moved in": ("echo stage > d/f", "mv d ../d; mv spare d", "d/f"),
        "the folder becomes a link": ("echo stage > d/f", "mv d ../outside; ln -s ../outside/d d", "d"),
    }

    def check_each_case(self, check):
        for name, (in_stage, on_host, path) in self.CASES.items():
            with self.subTest(name):
                self.setUp()
                self.on_host("mkdir d spare; echo host > d/f; echo spare > spare/f")
                check(f"echo fine > fine; {in_stage}", on_host)
                self.assert_conflict(path)

    def test_after_the_run(self):
        self.check_each_case(lambda in_stage, on_host: (self.staged(in_stage), self.on_host(on_host)))

    def test_between_two_runs(self):
        self.check_each_case(lambda in_stage, on_host: (self.staged(in_stage), self.on_host(on_host), self.staged("true")))

    def test_during_a_run_that_is_killed(self):
        def check(in_stage, on_host):
            run = self.start_staged(in_stage)
            self.on_host(on_host)
            run.kill()
            run.wait()

        self.check_each_case(check)

    def test_between_the_workloads_read_and_its_write(self):
        self.write("f", "host")
        run = self.start_staged("old=$(cat f)")
        self.write("f", "precious")
        self.send(run, "echo $old edited > f")
        self.finish(run)
        self.assert_conflict("f")

    def test_rewriting_the_file_does_not_clear_a_conflict(self):
        self.write("f", "host")
        self.staged("echo stage > f")
        self.write("f", "precious")
        self.staged("rm f; echo again > f")
        self.assertEqual(self.changes(), ["M f  (conflict: changed on the host too)"])

    def test_force_overwrites_and_can_be_undone(self):
        self.write("f", "host")
        self.staged("echo stage > f")
        self.write("f", "precious")
        self.succeed("apply", "--force", "s")
        self.assertEqual((self.work / "f").read_text(), "stage\n")
        self.succeed("undo", "s")
        self.assertEqual((self.work / "f").read_text(), "precious")

    def test_undo_keeps_later_work(self):
        self.write("f", "host")
        self.staged("echo stage > f; mkdir d; echo stage > d/f")
        self.succeed("apply", "s")
        self.on_host("echo later >> f; echo later > d/later")
        self.assert_conflict("f", "d", command="undo")
        self.succeed("undo", "--force", "s")
        self.assertEqual(self.on_host("cat f; ls d"), "hostlater\n")


class HostileStages(StageTest):
    """Some of these write to the layer directly, as a Sentry that had been taken over might."""

    def test_a_planted_link_is_never_followed(self):
        (self.outside / "victim").write_text("safe")
        self.on_host("mkdir d; echo host > d/victim; echo host > f")
        before, outside = snapshot(self.work), identities(self.outside)
        self.staged(f"rm -r d; ln -s {self.outside} d; ln -sf {self.outside}/victim f")
        self.assertNotIn("safe", self.succeed("diff", "--patch", "s"))
        self.succeed("apply", "s")
        self.succeed("undo", "s")
        self.assertEqual(snapshot(self.work), before)
        self.succeed("apply", "s")
        self.staged("rm d f; mkdir d; echo planted > d/victim; echo planted > f")
        self.succeed("apply", "s")
        self.succeed("discard", "s")
        self.assertEqual(self.on_host("test ! -L d; cat d/victim f"), "planted\nplanted\n")
        self.assertEqual(identities(self.outside), outside)

    def test_undo_does_not_follow_a_link_that_came_later(self):
        self.write("d/f", "host")
        self.staged("echo stage > d/f")
        self.succeed("apply", "s")
        self.shell(f"rm -r d; ln -s {self.outside} d")
        (self.outside / "f").write_text("stage\n")
        self.assertEqual(self.command("undo", "s").returncode, CONFLICT)
        self.assertEqual(self.command("undo", "--force", "s").returncode, OWN_FAILURE)
        self.assertEqual(self.on_host("cat ../outside/*"), "stage\n")

    def test_protected_and_hidden_files_are_left_out(self):
        self.on_host("git init -q; echo secret > .env")
        before = snapshot(self.work)
        self.staged("echo fine > fine; touch .git/hooks", "--hide", ".env")
        self.on_host("mkdir -p .git/hooks; echo planted | tee .git/hooks/pre-commit .git/config .env", cwd=self.layer())
        self.assertEqual([line[:1] for line in self.changes()], ["!", "!", "!", "A"])
        self.assertNotRegex(self.succeed("diff", "--patch", "s"), "secret|planted")
        self.assertEqual(self.command("apply", "--force", "s").stderr.count("leaving out"), 3)
        (self.work / "fine").unlink()
        self.assertEqual(snapshot(self.work), before)

    def test_forged_notes_hide_no_conflict(self):
        self.write("f", "host")
        run = self.start_staged("echo stage > f")
        self.write("f", "precious")
        notes = self.layer() / ".sentry-stage-covered"
        notes.unlink()
        os.mkfifo(notes)
        self.finish(run)
        self.assert_conflict("f")

    def test_a_very_deep_tree(self):
        self.python("""
            import os
            open("fine", "w")
            for _ in range(600):
                os.mkdir("nested-folder")
                os.chdir("nested-folder")
        """, "--stage", "s")
        self.assertIn("too deep", self.command("apply", "s").stderr)
        self.assertTrue((self.work / "fine").exists())
        self.succeed("undo", "s")
        self.succeed("discard", "s")
        self.assertEqual(os.listdir(self.work) + os.listdir(self.stage_folder().parent), [])
