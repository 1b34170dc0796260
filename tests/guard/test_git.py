"""What git and sentry would later execute or obey is read-only, and git's credentials are masked."""
import os
import subprocess

import guarded
from guarded import GIT


class ProtectionTest(guarded.GuardTest):
    def test_hooks_and_settings_cannot_be_changed(self):
        self.repository()
        self.write(".git/hooks/pre-push", "#!/bin/sh\n", 0o755)
        before = (self.work / ".git/config").read_text()
        self.assert_all_fail([
            "echo x >.git/hooks/pre-commit", "echo x >>.git/hooks/pre-push", "rm .git/hooks/pre-push",
            "chmod -x .git/hooks/pre-push", "mv .git/hooks/pre-commit.sample .git/hooks/pre-commit",
            "echo x >>.git/config", "git config core.fsmonitor x", "git config user.name x", "rm .git/config",
            "cp file new; mv new .git/config", "ln .git/config alias", "ln -s .git/config link; echo x >>link",
            "echo x >.git/config.lock", "echo .. >.git/commondir", "echo x >.git/config.worktree",
            "mv .git/hooks .git/old", "mv .git old", "mkdir -p .git/modules/a/b; echo x >.git/modules/a/b/config",
            "mkdir .git/modules/a/hooks", "ln -s ../../x .git/modules/link",
            "mkdir -p .git/worktrees/w; echo x >.git/worktrees/w/commondir", "rm -rf .git"])
        self.assertEqual((self.work / ".git/config").read_text(), before)
        self.assertEqual((self.work / ".git/hooks/pre-push").read_text(), "#!/bin/sh\n")

    def test_missing_hooks_cannot_be_supplied(self):
        self.repository()
        self.prepare("rm -r .git/hooks")
        self.assert_all_fail(["mkdir .git/hooks", "ln -s .. .git/hooks", "mkdir made; mv made .git/hooks"])

    def test_everyday_git_works(self):
        self.repository()
        self.shell(f"""
            git checkout -qb config; echo two >file; {GIT} commit -qam two
            git branch hooks/x; git tag v1; echo three >file; {GIT} stash -q; git stash drop -q
            git checkout -q -; {GIT} merge -q --no-ff -m merge config; git gc -q""")
        self.assertEqual(self.prepare("git fsck --no-dangling; git log -1 --format=%s"), "merge\n")

    def test_the_flag_lifts_it(self):
        self.repository()
        self.shell("echo x >.git/hooks/pre-commit; git config core.editor vi; git init -q --bare b", "--no-protect")
        self.assertEqual(self.prepare("git config core.editor"), "vi\n")

    def test_it_holds_through_any_share(self):
        self.repository(self.outside / "project")
        project = self.outside / "project"
        self.assert_all_fail(["echo x >/data/project/.git/hooks/pre-commit",
                              "echo x >>/data/project/.git/config"], "--rw", f"{self.outside}:/data")
        self.assert_all_fail(["echo x >/data/pre-commit"], "--rw", f"{project}/.git/hooks:/data")
        self.assert_all_fail(["echo x >>/data/config", "rm /data/config"], "--rw", f"{project}/.git:/data")
        self.assert_all_fail(["echo x >>/data"], "--rw", f"{project}/.git/config:/data")
        self.assert_all_fail(["mv /data/project /data/old"], "--rw", f"{self.outside}:/data", "--rw", project)

    def test_submodules_are_protected_and_usable(self):
        self.repository(self.outside / "library")
        self.repository()
        self.prepare(f"{GIT} submodule -q add {self.outside}/library vendor/lib; "
                     "git -C vendor/lib config core.hooksPath tools")
        self.assert_all_fail(["echo x >>.git/modules/vendor/lib/config", "echo x >vendor/lib/.git",
                              "echo x >.git/modules/vendor/lib/hooks/post-checkout", "rm vendor/lib/.git",
                              "mv .git/modules/vendor .git/modules/old", "mkdir vendor/lib/tools"])
        self.shell(f"cd vendor/lib; git checkout -qb config; echo two >file; {GIT} commit -qam two")

    def test_a_git_file_and_where_it_leads_are_protected(self):
        self.prepare("mkdir store; git init -q --separate-git-dir store/git")
        self.assert_all_fail(["echo x >.git", "rm .git", "mv .git old", "echo x >>store/git/config", "mv store old",
                              "rm store/git/HEAD; echo x >store/git/hooks/pre-commit"])

    def test_a_bare_repository_takes_pushes_but_no_hooks(self):
        self.repository()
        self.prepare("git init -q --bare mirrors/a.git")
        self.assert_all_fail(["echo x >mirrors/a.git/hooks/update", "echo x >>mirrors/a.git/config"])
        self.shell("git push -q mirrors/a.git HEAD:refs/heads/pushed")

    def test_what_the_settings_point_at_is_protected(self):
        self.repository()
        self.write("tools/hooks/pre-commit", "#!/bin/sh\n", 0o755)
        self.write("scripts/check", "#!/bin/sh\n", 0o755)
        self.write("shared.config", '[includeIf "onbranch:x"]\n\tpath = "later/miss ing" # why\n')
        self.write(self.home / ".gitconfig", "[core]\n\thooksPath = .global-hooks\n")
        self.prepare("git config core.hooksPath tools/hooks; git config include.path ../shared.config; "
                     "ln -s ../../scripts/check .git/hooks/pre-push; ln .git/config hard")
        self.assert_all_fail(["echo x >>tools/hooks/pre-commit", "touch tools/hooks/new", "mv tools old",
                              "echo x >>shared.config", "echo x >>scripts/check", "mv scripts old", "echo x >>hard",
                              "mkdir .global-hooks", "ln -s scripts later", "mkdir made; mv made later",
                              "mkdir later; touch 'later/miss ing'"])
        self.shell("touch tools/other scripts/other later/other")

    def test_a_path_from_a_users_home_and_the_systems_settings_count_too(self):
        self.repository()
        self.environment["GIT_CONFIG_SYSTEM"] = str(self.write("system.config", ""))
        climb = os.path.relpath(self.work, os.path.expanduser("~daemon"))
        self.prepare(f"git config core.hooksPath '~daemon/{climb}/hooks'")
        self.assert_all_fail(["mkdir hooks", "echo x >>system.config"])

    def test_the_policy_file_is_protected(self):
        self.write("ci/policy.yaml", "version: 1\n")
        self.prepare("ln -s ci/policy.yaml link.yaml")
        options = ["--policy", "link.yaml", "--trust-policy"]
        self.assert_all_fail(["echo x >>ci/policy.yaml", "rm ci/policy.yaml", "mv ci old", "rm link.yaml",
                              "ln ci/policy.yaml alias"], *options)
        self.shell("echo >>ci/policy.yaml", *options, "--no-protect")


class NewRepositoryTest(guarded.GuardTest):
    def test_init_and_clone_work(self):
        self.repository(self.outside / "origin")
        for options in ([], ["--disk", "50m"]):
            self.shell(f"""
                git init -q new; cd new; git config user.name A; git config user.email a@example.test
                echo x >file; git add file; git commit -qm made; cd ..
                git clone -q {self.outside}/origin part; mv part build; git -C build fetch -q""",
                       "--ro", self.outside, *options)
            self.assertEqual(self.prepare("git -C new log --format=%an; git -C new config core.filemode"),
                             "A\ntrue\n")
            self.shell("rm -rf new build")

    def test_they_can_hold_nothing_that_runs(self):
        self.shell("git init -q earlier")
        self.assert_all_fail([
            "git init -q a; git -C a config core.fsmonitor ./run", "git -C a config alias.x '!run'",
            "git -C a config include.path ../more", "git -C a config remote.x.url 'ext::sh -c run'",
            "echo '[core]' >>a/.git/config", "echo x >a/.git/hooks/pre-commit", "echo .. >a/.git/commondir",
            "mv a/.git/hooks/update.sample a/.git/hooks/update", "git -C earlier config user.name A",
            "mkdir -p b/made; mv b/made b/.git", "echo 'gitdir: made' >b/.git", "ln -s made b/.git",
            "git init -q --bare bare", "mv a/.git a/plain"])

    def test_a_hook_of_a_nested_repository_outlasts_removal(self):
        self.repository("nested")
        self.write("nested/.git/hooks/pre-commit", "#!/bin/sh\n", 0o755)
        self.prepare("git -C nested config core.editor vi")
        self.assert_all_fail(["rm -rf nested"])
        self.assertEqual(self.prepare("find nested -type f | sort").split(),
                         ["nested/.git/config", "nested/.git/hooks/pre-commit"])


class MaskTest(guarded.GuardTest):
    def setUp(self):
        super().setUp()
        self.repository()
        self.prepare("""
            git config http.https://git.example.test/.extraheader 'AUTHORIZATION: basic SECRET1'
            git remote add origin https://token:SECRET2@git.example.test/a.git
            git remote add other ssh://git@git.example.test/a.git
            git config url.https://SECRET3@git.example.test/.insteadOf git@git.example.test:
            git config credential.helper '!f() { echo password=SECRET4; }; f'
            git config include.path more; git config -f .git/more github.token SECRET5""")

    def test_credentials_are_masked_in_every_kind_of_share(self):
        for options in ([], ["--ro", "."], ["--overlay", "."], ["--stage", "masked"], ["--disk", "1m"]):
            with self.subTest(options):
                text = self.shell("git config --list; cat .git/config .git/more; git status -s", *options)
                self.assertNotIn("SECRET", text)
                self.assertIn("remote.origin.url=https://git.example.test/a.git\n", text)
                self.assertIn("remote.other.url=ssh://git@git.example.test/a.git\n", text)
        self.assertEqual(self.prepare("git config --list").count("SECRET"), 5)

    def test_a_bare_repository_cannot_be_unmade_to_show_them(self):
        self.prepare("git init -q --bare a.git; git -C a.git config remote.x.url https://SECRET@git.example.test/; "
                     "git init -q --bare b.git")
        self.assert_all_fail(["rm a.git/HEAD", "mv a.git/refs a.git/old", "grep -q SECRET a.git/config"])
        self.shell("rm -r b.git")

    def test_a_sandbox_reads_back_the_credentials_of_its_own_repository(self):
        url = "https://user:SECRET@git.example.test/a.git"
        for name, options in (("plain", []), ("limited", ["--disk", "1m"]), ("staged", ["--stage", "own"])):
            with self.subTest(options):
                script = f"git init -q {name}; cd {name}; git remote add origin {url}; git remote get-url origin"
                self.assertEqual(self.shell(script, *options), f"{url}\n")
        self.assertNotIn("SECRET", self.shell("cat plain/.git/config"))

    def test_a_repository_that_the_host_puts_in_the_place_of_a_new_one_is_masked(self):
        process = self.start("sh", "-c", "mkdir -p a/.git && rmdir a/.git && echo && read -r line && cat a/.git/config",
                             stdin=subprocess.PIPE)
        self.read_line(process.stdout)
        self.prepare("mkdir a/.git; cp .git/config a/.git")
        text = process.communicate("\n", self.patience_s)[0]
        self.assertIn("git.example.test", text)
        self.assertNotIn("SECRET", text)

    def test_the_callers_own_settings_give_an_identity_and_no_credential(self):
        self.write(self.home / ".gitconfig", "[user]\nname = Global\nemail = global@example.test\n[github]\ntoken = SECRET\n")
        shown = self.shell("git commit -q --allow-empty -m two; git log -1 --format=%an; cat ~/.gitconfig", "--ro", "~/.gitconfig")
        self.assertEqual(shown.splitlines()[0], "Global")
        self.assertNotIn("SECRET", shown)

    def test_the_masked_file_has_the_size_that_stat_gives(self):
        self.shell("test $(stat -c %s .git/config) = $(cat .git/config | wc -c); tar cf /tmp/all.tar .git")

    def test_the_flag_shows_them(self):
        self.assertEqual(self.shell("git config --list", "--no-protect").count("SECRET"), 5)


class StageTest(guarded.GuardTest):
    def test_a_stage_refuses_the_same_and_applies_the_rest(self):
        self.repository()
        self.write(".env", "secret")
        options = ["--stage", "s", "--hide", ".env"]
        self.assert_all_fail(["echo x >.git/hooks/pre-commit", "echo x >>.git/config", "cat .env", "echo x >.env"],
                             *options)
        self.shell(f"echo two >file; {GIT} commit -qam two; git init -q new", *options)
        result = self.subcommand("apply", "s")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(self.prepare("git log -1 --format=%s; git -C new config core.bare"), "two\nfalse\n")

    def test_apply_leaves_out_a_repository_that_runs_something(self):
        self.shell("git init -q a; git -C a config core.fsmonitor ./run; git init -q --bare b\n"
                   "git init -q c; ln c/.git/config alias", "--stage", "s")
        self.subcommand("apply", "s")
        self.assertEqual([path.parent.parent.name for path in sorted(self.work.glob("*/.git/HEAD"))], ["a", "c"])
        self.assertEqual(list(self.work.glob("*/.git/config")), [])
        self.assertFalse(all((self.work / "b" / name).exists() for name in ("HEAD", "objects", "refs")))
