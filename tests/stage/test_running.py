"""What a workload sees under --stage, and what the host does not."""
import json
import os
import stat

from staging import COMMIT, StageTest, identities, snapshot
from support import OWN_FAILURE, Settings


class Running(StageTest):
    def test_the_host_is_untouched_and_later_runs_continue(self):
        self.on_host("mkdir -p src/deep gone; echo one > src/a; echo two > src/deep/b; echo x > gone/x; ln -s src/a link")
        before = identities(self.work)
        self.staged("echo more >> src/a; rm -r gone link; mv src lib; chmod 700 lib/deep; echo new > new; touch .")
        self.assertEqual(identities(self.work), before)
        self.assertEqual(self.staged("ls -A; cat lib/a lib/deep/b; stat -c %a lib/deep"), "lib\nnew\none\nmore\ntwo\n700\n")
        self.assertEqual(identities(self.work), before)

    def test_a_limit_on_file_sizes_is_the_workloads_and_fails_an_apply_cleanly(self):
        def limited(blocks, command_line):
            return self.host(["sh", "-c", f'ulimit -S -f {blocks}; exec "$@"', "sh", *command_line])

        run = limited(0, self.command_line("--stage", "s", "--audit", self.top / "audit", "sh", "-c", "ulimit -S -f"))
        self.assertEqual((run.returncode, run.stdout), (0, "0\n"), run.stderr)
        self.staged("head -c 1M /dev/urandom > big")
        self.assertIn("nothing was changed", limited(100, [Settings.sentry, "apply", "s"]).stderr)
        self.assertEqual(os.listdir(self.work), [])

    def test_discard_leaves_nothing(self):
        self.write("a", "host")
        before = identities(self.work)
        self.staged("rm a; mkdir -p shut/in; echo > shut/in/f; chmod 0 shut/in/f shut/in shut")
        self.succeed("discard", "s")
        self.assertEqual((identities(self.work), os.listdir(self.stage_folder().parent)), (before, []))
        self.assertEqual(self.staged("ls"), "a\n")

    def test_git_and_a_build(self):
        self.write("Makefile", "hello: hello.c\n\tcc -o $@ $<\n")
        self.write("hello.c", 'int puts(const char *); int main(void) { puts("old"); }\n')
        self.on_host(f"git init -q; git add .; {COMMIT} -m first")
        self.assertEqual(self.staged(f"sed -i s/old/new/ hello.c; make -s; ./hello; {COMMIT} -am second; git gc -q"), "new\n")
        self.assertEqual(self.staged("make -q; git fsck; git log --format=%s"), "second\nfirst\n")
        self.assertEqual(self.on_host("git log --format=%s"), "first\n")
        self.succeed("apply", "s")
        self.assertEqual(self.on_host("make -q; git fsck; git log --format=%s; git status -s"), "second\nfirst\n?? hello\n")

    def test_open_files_and_mappings(self):
        for name in ("read", "mapped", "unlinked"):
            self.write(name, "host")
        self.python("""
            import mmap, os
            reader, number = open("read", "rb", 0), os.stat("read").st_ino
            with open("read", "r+") as file:
                file.write("H")
            os.rename("read", "moved")
            assert os.stat("moved").st_ino == number == os.fstat(reader.fileno()).st_ino
            assert {entry.name: entry.inode() for entry in os.scandir()}["moved"] == number
            os.unlink("moved")
            assert reader.read() == b"Host"

            with open("mapped", "r+b") as file, mmap.mmap(file.fileno(), 0) as shared:
                shared[:1] = b"M"

            held = open("unlinked")
            os.unlink("unlinked")
            os.fchmod(held.fileno(), 0o600)
            status = os.fstat(held.fileno())
            assert (held.read(), status.st_nlink, status.st_mode & 0o777) == ("host", 0, 0o600)

            unnamed = os.open(".", os.O_TMPFILE | os.O_WRONLY, 0o644)
            os.write(unnamed, b"named")
            os.link(f"/proc/self/fd/{unnamed}", "unlinked", src_dir_fd=unnamed, follow_symlinks=True)
        """, "--stage", "s")
        self.assertEqual(self.staged("ls; cat mapped unlinked"), "mapped\nunlinked\nMostnamed")

    def test_a_working_folder_moves_along(self):
        self.write("a/b/c", "host\n")
        self.assertEqual(self.staged("cd a/b; mv ../../a ../../z; echo more >> c; cat c; cd -P .; echo ${PWD#*/work/}"),
                         "host\nmore\nz/b\n")

    def test_what_is_unchanged_follows_the_host(self):
        self.on_host("mkdir d; echo 1 > d/opened; echo 1 > d/changed; echo 1 > d/removed")
        run = self.start_staged(": >> d/opened; echo 2 > d/changed; ls d > /dev/null; test ! -e d/added")
        self.on_host("echo 3 > d/added; rm d/removed")
        self.send(run, "test $(cat d/* | paste -sd,) = 3,2,1")
        self.finish(run)
        self.on_host("echo 4 > d/opened")
        self.assertEqual(self.staged("cat d/opened"), "4\n")
        self.assertEqual(self.changes(), ["M d/changed"])

    def test_a_read_only_folder_holds_a_writable_file(self):
        self.on_host("mkdir shut; echo old > shut/f; chmod 555 shut")
        self.assertEqual(self.staged("echo new >> shut/f; cat shut/f; stat -c %a shut"), "old\nnew\n555\n")
        self.succeed("apply", "s")
        self.assertEqual(self.on_host("cat shut/f; stat -c %a shut; ls -A shut"), "old\nnew\n555\nf\n")

    def test_holes_stay_holes(self):
        self.on_host("truncate -s 64G sparse; echo end >> sparse")
        self.staged("echo more >> sparse")
        self.succeed("apply", "s")
        self.assertEqual(self.on_host("tail -c 9 sparse"), "end\nmore\n")
        self.succeed("undo", "s")
        status = (self.work / "sparse").stat()
        self.assertEqual(status.st_size, (64 << 30) + 4)
        self.assertLess(status.st_blocks, 8192)

    def test_the_layers_own_names_are_refused(self):
        self.python("""
            import os, stat
            os.mknod("socket", stat.S_IFSOCK | 0o600)
            for attempt in (lambda: open(".sentry-stage-opaque", "w"), lambda: os.rename("socket", ".sentry-stage-x"),
                            lambda: os.chmod("socket", 0o1000), lambda: os.mknod("white", stat.S_IFSOCK | 0o1000)):
                try:
                    attempt()
                except PermissionError:
                    continue
                raise SystemExit("allowed")
            assert os.listdir() == ["socket"]
        """, "--stage", "s")

    def test_a_killed_run_keeps_its_changes(self):
        self.write("a", "host")
        run = self.start_staged("echo new > a; echo b > b")
        self.assertEqual(self.changes(), ["M a", "A b"])
        run.kill()
        run.wait()
        self.assertEqual(self.staged("cat a b"), "new\nb\n")


class Mounts(StageTest):
    def test_every_writable_mount_is_staged(self):
        (self.outside / "file").write_text("host\n")
        (self.top / "data").mkdir()
        options = ["--rw", f"{self.outside}/file:/one", "--rw", f"{self.top}/data:/data"]
        self.staged("echo more >> /one; echo d > /data/d; echo w > w", *options)
        self.assertEqual(self.staged("cat /one /data/d", *options), "host\nmore\nd\n")
        self.assertEqual(self.on_host("cat ../outside/file; ls -A . ../data"), "host\n.:\n\n../data:\n")
        self.assertEqual(self.changes(), ["A data/d", "M outside/file", "A work/w"])
        self.succeed("apply", "s")
        self.assertEqual(self.on_host("cat ../outside/* ../data/d w"), "host\nmore\nd\nw\n")

    def test_an_unchanged_single_file_follows_the_host(self):
        for text in ("first", "second"):
            (self.outside / "file").write_text(text)
            self.assertEqual(self.staged("cat /one", "--rw", f"{self.outside}/file:/one"), text)

    def test_runs_in_a_folder_and_above_it_share_their_changes(self):
        self.on_host("mkdir -p a/sub again gone; echo x > again/x")
        self.staged("echo 1 > f", cwd=self.work / "a/sub")
        self.staged("echo 2 >> a/sub/f; rm -r again gone; mkdir again")
        self.assertEqual(self.staged("cat f", cwd=self.work / "a/sub"), "1\n2\n")
        self.assertEqual(self.staged("ls -A", cwd=self.work / "again"), "")
        self.assert_one_line(self.sentry("--stage", "s", "true", cwd=self.work / "gone"), OWN_FAILURE, "removed")
        self.assertEqual(self.changes(), ["A a/sub/f", "D again/x", "D gone/"])

    def test_a_planted_link_cannot_redirect_a_later_mount(self):
        (self.work / "sub").mkdir()
        self.staged(f"rmdir sub; ln -s {self.outside} sub")
        self.assert_one_line(self.sentry("--stage", "s", "touch", "f", cwd=self.work / "sub"), OWN_FAILURE, "replaced")
        self.assertEqual(os.listdir(self.outside), [])

    def test_a_read_only_share_stays_so(self):
        self.write("kept/f", "host")
        self.assertIn("Read-only", self.sentry("--stage", "s", "--ro", "kept", "touch", "kept/f").stderr)
        self.assertEqual(self.changes(), [])

    def test_the_gofer_protects_a_read_only_share_under_another_destination(self):
        """The current folder is a second way in, where no mount of the Sentry's stands in the way."""
        self.write("ci/scripts/deploy", "host")
        before = snapshot(self.work)
        shares = ["--rw", f"{self.work}:/src", "--ro", f"{self.work}/ci/scripts:/src/ci/scripts"]
        script = "mv ci old; mkdir -p ci/scripts; echo planted > ci/scripts/deploy"
        for stage in ([], ["--stage", "s"]):
            self.assertNotEqual(self.sentry(*stage, *shares, "sh", "-c", script).returncode, 0)
        self.succeed("apply", "s")
        self.assertEqual(snapshot(self.work), before)

    def test_a_read_only_share_shows_earlier_runs(self):
        self.write("d/f", "host\n")
        self.staged("echo stage >> d/f")
        for share in (".", "d", "d/f"):
            self.assertEqual(self.staged("cat d/f; fails 'echo >> d/f'", "--ro", share), "host\nstage\n")


class StagedHome(StageTest):
    def test_it_lasts_and_is_never_applied(self):
        self.succeed("start", "s")
        self.addCleanup(self.command, "stop", "s")
        self.succeed("exec", "s", "--", "sh", "-c", "echo planted > ~/.profile; echo work > f")
        self.succeed("stop", "s")
        self.assertEqual(self.changes(), ["A f"])
        self.succeed("apply", "s")
        self.assertEqual((self.staged("cat ~/.profile"), os.listdir(self.home)), ("planted\n", []))


class Privacy(StageTest):
    def test_stages_do_not_see_each_other(self):
        self.staged("echo s > mine")
        self.assertEqual(self.shell("ls", "--stage", "other"), "")
        self.assertEqual(stat.S_IMODE(self.stage_folder().stat().st_mode), 0o700)

    def test_no_sandbox_reaches_the_stages(self):
        self.staged("echo s > mine")
        before = snapshot(self.stage_folder())
        attempt = f"ls -A {self.state}; fails 'mkdir {self.state}/sentry'; fails 'ls {self.stage_folder()}'"
        for options in ([], ["--stage", "other"]):
            self.assertEqual(self.shell(attempt, "--rw", self.top, *options), "")
        self.shell(f"fails 'mv {self.state} {self.top}/moved'", "--rw", self.top)
        self.shell(f"rm -r {self.state}", "--rw", self.top, "--stage", "other")
        self.succeed("apply", "other")
        self.assertEqual(snapshot(self.stage_folder()), before)
        self.assert_one_line(self.sentry("--ro", self.stage_folder(), "true"), OWN_FAILURE, "own state")

    def test_the_default_place_is_in_the_home_folder(self):
        del self.environment["XDG_STATE_HOME"]
        self.staged("true")
        self.assertTrue((self.home / ".local/state/sentry/stages/s/record").read_bytes().startswith(b"sentry stage 1\n"))

    def test_a_stage_that_others_can_enter_is_refused(self):
        self.staged("true")
        self.stage_folder().chmod(0o777)
        self.assert_one_line(self.command("apply", "s"), OWN_FAILURE, "chmod 700")


class Refusals(StageTest):
    def test_names(self):
        for name in ("../x", "a/b", ".", "..", ".hidden", "a b", "x" * 65, "\x1b[2J"):
            self.assert_one_line(self.sentry("--stage", name, "true"), OWN_FAILURE, "letters")
            self.assert_one_line(self.command("discard", name), OWN_FAILURE, "letters")
        self.assertFalse(self.state.exists())

    def test_command_lines(self):
        for words in (["diff"], ["diff", "a", "b"], ["diff", "--patch", "--json", "s"], ["apply", "--patch", "s"], ["mount", "s"]):
            self.assert_one_line(self.command(*words), OWN_FAILURE, f"use 'sentry {words[0]}")
        self.assert_one_line(self.sentry("--stage", "s", "--no-stage", "true"), OWN_FAILURE, "contradicts")

    def test_an_unknown_stage(self):
        self.shell("true", "--stage", "known")
        for command in ("diff", "apply", "undo", "discard"):
            self.assert_one_line(self.command(command, "s"), OWN_FAILURE, "no stage named s", "known")

    def test_a_stage_in_use(self):
        self.start_staged("echo a > a")
        self.assert_one_line(self.sentry("--stage", "s", "true"), OWN_FAILURE, "in use")
        self.assert_one_line(self.command("apply", "s"), OWN_FAILURE, "in use")

    def test_a_newer_format(self):
        self.staged("echo a > a")
        record = self.stage_folder() / "record"
        record.write_bytes(record.read_bytes().replace(b"stage 1\n", b"stage 2\n"))
        before = snapshot(self.state)
        for words in (["diff", "s"], ["apply", "s"], ["discard", "s"], ["run", "--stage", "s", "true"]):
            self.assert_one_line(self.command(*words), OWN_FAILURE, "version 1")
        self.assertEqual(snapshot(self.state), before)

    def test_a_damaged_record(self):
        self.staged("echo a > a")
        os.truncate(self.stage_folder() / "record", 20)
        self.assert_one_line(self.sentry("--stage", "s", "true"), OWN_FAILURE, "damaged")
        self.assertEqual((self.layer() / "a").read_text(), "a\n")
        self.succeed("discard", "s")


class Guards(StageTest):
    def test_hidden_files_stay_hidden_and_stay(self):
        self.write("config/.env", "TOKEN=hunter2")
        self.write("config/plain", "plain")
        self.assertEqual(self.staged("ls -A config; fails 'echo > config/.env'; mv config moved; ls -A moved", "--hide", ".env"),
                         "plain\nplain\n")
        for form in ([], ["--patch"], ["--json"]):
            self.assertNotRegex(self.succeed("diff", *form, "s"), r"\.env|hunter2")
        self.succeed("apply", "s")
        self.assertEqual(self.on_host("find . -type f | sort"), "./config/.env\n./moved/plain\n")

    def test_another_name_of_a_hidden_file_stays_hidden(self):
        self.on_host("echo hunter2 > token; mkdir d; ln token d/alias; ln token single")
        self.staged("rm -r d; echo > single || true", "--hide", "./token")
        self.assertNotIn("hunter2", self.succeed("diff", "--patch", "s"))
        self.assertNotIn("hunter2", self.sentry("--stage", "t", "--hide", "./token", "--rw", "single:/f", "cat", "/f").stdout)
        self.succeed("apply", "s")
        self.assertEqual(self.on_host("cat d/alias single"), "hunter2\n" * 2)

    def test_a_bare_repository_keeps_its_credentials_masked(self):
        self.on_host("git init -q --bare a.git; git -C a.git config remote.x.url https://hunter2@git.example.test/")
        self.on_host("cp -r a.git b.git; git init -q --bare plain.git")
        self.staged("rm a.git/HEAD b.git/config; rm -r plain.git")
        self.assertNotIn("hunter2", self.succeed("diff", "--patch", "s"))
        self.succeed("apply", "s")
        self.assertNotIn("hunter2", self.output("cat", "a.git/config", "b.git/config"))
        self.assertFalse((self.work / "plain.git").exists())

    def test_a_conflict_in_the_index_is_explained(self):
        self.on_host("git init -q; touch a b; git add a")
        self.staged("git add b")
        self.on_host("touch -d yesterday a; git status")
        self.assertRegex(self.command("apply", "s").stderr, r"/\.git/index has changed .*git status")

    def test_git_hooks_and_settings_cannot_be_written(self):
        self.on_host("git init -q")
        self.staged("fails 'echo planted > .git/hooks/pre-commit'; fails 'echo planted >> .git/config'; fails 'mv .git old'")
        self.assertEqual(self.changes(), [])

    def test_masked_credentials_are_not_applied(self):
        self.on_host("git init -q; git config http.extraheader 'AUTHORIZATION: basic aHVudGVyMg=='")
        before = (self.work / ".git/config").read_text()
        self.assertNotIn("aHVudGVyMg", self.staged("cat .git/config; rm -rf .git || true"))
        self.assertNotIn("aHVudGVyMg", self.succeed("diff", "--patch", "s"))
        self.succeed("apply", "s")
        self.assertEqual((self.work / ".git/config").read_text(), before)

    def test_a_new_repository_is_applied(self):
        self.staged(f"git init -q new; cd new; touch a; git add a; {COMMIT} -m first")
        self.assertEqual(self.command("apply", "s").stderr, "")
        self.assertEqual(self.on_host("git -C new log --format=%s"), "first\n")

    def test_the_disk_limit_counts_the_layer(self):
        self.on_host("head -c 4M /dev/urandom > big")
        self.assertEqual(self.staged("fails 'echo >> big'; fails 'head -c 4M /dev/zero > new'; stat -c %s big", "--disk", "1m"),
                         f"{4 << 20}\n")

    def test_the_audit_log_names_the_hosts_paths(self):
        self.write("d/changed", "host")
        self.write("d/removed", "host")
        self.staged("echo >> d/changed; rm d/removed; echo > d/added", "--audit", self.top / "audit")
        log = (self.top / "audit").read_text()
        staged = {record["path"] for record in map(json.loads, log.splitlines()) if record.get("staged")}
        self.assertLessEqual({f"{self.work}/d/{name}" for name in ("changed", "removed", "added")}, staged)
        self.assertNotIn(".sentry-stage", log)
