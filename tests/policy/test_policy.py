"""--policy: its format, its errors, and who may supply it."""
import codecs
import os

from policy_support import PolicyTest
from support import OWN_FAILURE


class Format(PolicyTest):
    def test_keys_act_as_the_flags_do(self):
        for name in ("read", "write", "cache"):
            self.write(self.outside / name / "file", name)
        self.environment["PASSED"] = "on"
        policy = self.policy(f"ro: [{self.outside}/read:/read]\n"
                             f"rw:\n  - {self.outside}/write:/write\n"
                             f"overlay: {self.outside}/cache:/cache\n"
                             "tmpfs: [/scratch]\nworkdir: /scratch\nuser: 4321:99\nenv: [PASSED, SET=a b]\nverbose: no\n")
        script = """
            ! touch /read/new 2>/dev/null || exit
            touch /write/new /cache/new new
            echo $(cat /read/file) $PWD $(id -u):$(id -g) $PASSED $SET
        """
        self.assertEqual(self.shell(script, "--policy", policy), "read /scratch 4321:99 on a b\n")
        self.assertEqual([path.parent.name for path in self.outside.glob("*/new")], ["write"])

    def test_flags_add_to_lists_and_replace_single_values_wherever_they_stand(self):
        policy = self.policy("env: [A=policy, B=policy]\nworkdir: /usr\n")
        flags = ["--env", "B=flag", "--env", "C=flag", "--workdir", "/tmp"]
        for options in (["--policy", policy, *flags], [*flags, "--policy", policy]):
            self.assertEqual(self.shell("echo $A $B $C $PWD", *options), "policy flag flag /tmp\n")

    def test_variables_as_a_mapping_keep_their_text(self):
        self.environment["PASSED"] = "on"
        for text in ('env:\n  A: true\n  B: 010\n  C: ""\n  PASSED:\n', 'env:\n- A: true\n- B=010\n- C=\n- PASSED\n'):
            self.assertEqual(self.shell('echo $A $B "<$C>" $PASSED', "--policy", self.policy(text)), "true 010 <> on\n")

    def test_files_as_people_save_them(self):
        text = "# For CI: é\nversion: 1\nenv:\n  - A=é  # why\n\nro:\n  # - /nothing\n"
        crlf = text.replace("\n", "\r\n")
        for contents in (crlf.encode(), codecs.BOM_UTF8 + text.encode(), codecs.BOM_UTF8 + crlf.encode(),
                         crlf.encode("utf-16"), text.replace("\n", "\r").encode(), text.rstrip().encode(),
                         f"%YAML 1.1\n---\n{text}...\n".encode(), f"---\n{text}---\n".encode(),
                         '{"env": ["A=é"], "version": "1"}'.encode()):
            with self.subTest(contents=contents):
                path = self.policy("")
                path.write_bytes(contents)
                self.assertEqual(self.shell("echo $A", "--policy", path, encoding="utf-8"), "é\n")

    def test_tilde_is_the_home_folder(self):
        self.write(self.home / "data" / "file", "found\n")
        for text, path in [("ro: [~/data]", "~/data/file"), ("ro: ~/data:~/other", "~/other/file"),
                           ("ro:\n- ~", "~/data/file"), ("ro: ~/\nworkdir: ~/data", "file")]:
            with self.subTest(text=text):
                self.assertEqual(self.shell(f"cat {path}", "--policy", self.policy(text)), "found\n")
        self.assertEqual(self.shell("cat ~/data/file", "--ro=~/data"), "found\n")

    def test_relative_paths_start_from_the_current_folder(self):
        self.write("vendor/file", "")
        result = self.sentry("--policy", self.policy("ro: [vendor]"), "touch", "vendor/new", "new")
        self.assertIn("Read-only", result.stderr)
        self.assertTrue((self.work / "new").exists())

    def test_policy_from_a_pipe(self):
        script = 'exec "$@" --policy <(echo "{version: 1, env: [A=piped]}") printenv A'
        self.assertEqual(self.host(["bash", "-c", script, "bash", *self.command_line()]).stdout, "piped\n")


class Errors(PolicyTest):
    def assert_refused(self, policy, *phrases):
        self.assert_one_line(self.sentry("--policy", policy, "touch", "ran"), OWN_FAILURE, *phrases)
        self.assertFalse((self.work / "ran").exists())

    def test_each_names_its_file_line_and_fix(self):
        for text, line, phrase in [
            ("\n\noverlya: [/usr]", 4, "did you mean 'overlay'"),
            ("deny_exec: [curl]", 2, "did you mean 'deny-exec'"),
            ("Workdir: /", 2, "did you mean 'workdir'"),
            ("--ro: /usr", 2, "did you mean 'ro'"),
            ("environment: [A]", 2, "did you mean 'env'"),
            ("frobnicate: 1", 2, "the nearest is"),
            ("platform: secomp", 2, "did you mean 'seccomp'"),
            ("tool:\n- rust\n- pyhton", 4, "did you mean 'python'"),
            ("memory: 512MiV", 2, "did you mean '512MiB'"),
            ("memory: lots", 2, "such as 512m"),
            ("timeout: 5 minuts", 2, "did you mean '5 minute"),
            ("pids: -1", 2, "whole number"),
            ("network: opne", 2, "did you mean 'open'"),
            ("allow:\n- a.example.com\n- a..b", 4, "a..b"),
            ("strace: ture", 2, "did you mean 'true'"),
            ("strace: 1", 2, "true or false"),
            ("ro:\n- /usr\n- /no/such/path", 4, "no such file"),
            ("ro: ~no-such-user/x", 2, "no user 'no-such-user'"),
            ("user: no-such-user", 2, "no user"),
            ("ro: /usr\n\nro: /etc", 4, "line 2 already"),
            ("version: 1", 2, "line 1 already"),
            ("workdir: [/a, /b]", 2, "one value"),
            ("workdir:", 2, "missing"),
            ("ro: ['']", 2, "missing"),
            ("ro: ~", 2, "~/"),
            ("ro:\n- /usr: /mnt", 3, "not a mapping"),
            ("ro: [[/usr]]", 2, "single value"),
            ("deny-exec: curl, wget", 2, "need a list"),
            ("deny-exec: curl wget", 2, "need a list"),
            ("deny-exec: |\n  curl\n  wget", 2, "need a list"),
            ("deny-exec:\n  curl\n  wget", 3, "need a list"),
            ("deny-exec:\n  -curl", 3, "space after the -"),
            ("deny-exec:\n- curl\n  - wget", 3, "indentation"),
            ("deny-exec:\n- *.sh", 3, "in quotes"),
            ("deny-exec: [&a x, *a]", 2, "no aliases"),
            ("deny-exec: [!curl x]", 2, "in quotes"),
            ("deny-exec:\n\t- curl", 3, "not tabs"),
            ("deny-exec: [curl,\u00a0wget]", 2, "no-break space"),
            ("env: A B", 2, "one NAME"),
            ('env: ["A=\\0"]', 2, "NUL"),
            ('workdir: "/a\nuser: root\n', 2, "quoted"),
            ("workdir:/tmp\nuser: root", 2, "space after the colon"),
            ("policy: other.yaml", 2, "command line"),
            ("trust-policy: true", 2, "command line"),
            ("---\nrw: [/usr]", 3, "second YAML document"),
        ]:
            with self.subTest(text=text):
                policy = self.policy(text)
                self.assert_refused(policy, f"{policy}:{line}:", phrase)

    def test_version_and_encoding(self):
        for contents, line, phrase in [
            (b"", 1, "is empty"),
            (b"ro: [/usr]\n", 1, "version: 1"),
            (b"verison: 1\n", 1, "did you mean 'version'"),
            (b"version: one\n", 1, "version: 1"),
            (b"future-key: 1\nversion: 2\n", 2, "has version 2"),
            (b"- version: 1\n", 1, "key: value"),
            (b"version: 1\n# caf\xe9\n", 2, "UTF-8"),
        ]:
            with self.subTest(contents=contents):
                policy = self.policy("")
                policy.write_bytes(contents)
                self.assert_refused(policy, f"{policy}:{line}:", phrase)

    def test_files_that_cannot_be_policies(self):
        self.assert_refused(self.outside / "missing.yaml", "missing.yaml", "No such file")
        self.assert_refused(self.outside, "directory")
        self.assert_refused("/dev/zero", "at most")
        self.assert_refused(self.policy("env: " + "[" * 1000), "single value")

    def test_text_from_a_policy_is_escaped(self):
        self.assert_refused(self.policy('"\\e[2J\\n": 1'), r"\x1b[2J\x0a")

    def test_a_mistyped_flag_or_subcommand_gets_the_nearest_spelling(self):
        self.assert_one_line(self.sentry("--polcy", "x", "true"), OWN_FAILURE, "did you mean --policy?")
        self.assert_one_line(self.subcommand("chekc"), OWN_FAILURE, "did you mean 'check'?")


class Trust(PolicyTest):
    def assert_untrusted(self, *options):
        self.assert_one_line(self.sentry(*options, "true"), OWN_FAILURE, "writable mount", "--trust-policy")

    def test_no_policy_is_picked_up_unasked(self):
        for name in ("sentry.yaml", ".sentry.yaml", "policy.yaml", ".sentry/policy.yaml"):
            self.write(name, "version: 1\nenv: [PLANTED=1]\n")
        self.assertNotIn("PLANTED", self.output("env"))

    def test_a_policy_in_the_workspace_needs_trust(self):
        policy = self.write("ci/policy.yaml", "version: 1\nenv: [A=1]\n")
        (self.outside / "link").symlink_to(policy)
        for name in (policy, "ci/policy.yaml", "../work/ci/./policy.yaml", self.outside / "link"):
            self.assert_untrusted("--policy", name)
        self.assertEqual(self.output("--policy", policy, "--trust-policy", "printenv", "A"), "1\n")
        self.assertEqual(self.output("--policy", policy, "--ro", ".", "printenv", "A"), "1\n")

    def test_a_policy_cannot_vouch_for_itself(self):
        for text in ("ro: [.]", "overlay: [.]", "ro: [policy.yaml]", f"tmpfs: [{self.work}]"):
            self.write("policy.yaml", f"version: 1\n{text}\n")
            self.assert_untrusted("--policy", "policy.yaml")

    def test_a_policy_in_any_writable_mount_needs_trust(self):
        self.assert_untrusted("--policy", self.policy(""), "--rw", f"{self.outside}:/elsewhere")
        self.assert_untrusted("--policy", self.policy(f"rw: [{self.outside}]"))

    def test_the_workspace_cannot_choose_a_policy_by_a_link(self):
        self.write(self.outside / "private", "do-not-print: 1\n")
        (self.work / "policy.yaml").symlink_to(self.outside / "private")
        (self.work / "folder").symlink_to(self.outside)
        self.assert_untrusted("--policy", "policy.yaml")
        self.assert_untrusted("--policy", "folder/private")

    def test_a_planted_link_does_not_widen_a_mount(self):
        self.write(self.home / ".ssh" / "key", "private")
        (self.work / "build").symlink_to(self.home / ".ssh")
        (self.work / "up").symlink_to("..")
        for options in (["--policy", self.policy("rw: [build:/out]")], ["--ro", "build"], ["--rootfs", "up/home"]):
            self.assert_one_line(self.sentry(*options, "true"), OWN_FAILURE, "symbolic link", self.home)

    def test_a_planted_link_does_not_redirect_the_audit_log(self):
        (self.work / "audit.jsonl").symlink_to(self.home / ".bashrc")
        self.assert_one_line(self.sentry("--audit", "audit.jsonl", "true"), OWN_FAILURE, "symbolic link")
        self.assertFalse((self.home / ".bashrc").exists())

    def test_a_planted_link_is_not_trusted_in_a_read_only_checkout(self):
        self.write(self.home / ".ssh" / "key", "private")
        (self.work / "build").symlink_to(self.home / ".ssh")
        (self.work / "audit.jsonl").symlink_to(self.home / ".profile")
        for checkout in ("--ro", "--overlay"):
            for options in (["--rw", "build:/out"], ["--ro", "build:/in"], ["--audit", "audit.jsonl"]):
                self.assert_one_line(self.sentry(checkout, ".", *options, "true"), OWN_FAILURE, "symbolic link")
        self.assertFalse((self.home / ".profile").exists())

    def test_a_planted_link_never_chooses_what_is_writable(self):
        for name, target in (("above", ".."), ("itself", ".")):
            (self.work / name).symlink_to(target)
            for options in (["--rw", f"{name}:/out"], ["--trust-policy", "--policy", self.policy(f"ro: .\nrw: ['{name}:/out']")]):
                self.assert_one_line(self.sentry(*options, "touch", "/out/planted"), OWN_FAILURE, "symbolic link")
        self.assertEqual(list(self.top.rglob("planted")), [])

    def test_a_stage_does_not_make_the_workspace_trusted(self):
        self.assert_untrusted("--policy", self.write("policy.yaml", "version: 1\n"), "--stage", "trial")

    def test_a_trusted_policy_cannot_be_changed_from_inside(self):
        policy = self.write("policy.yaml", "version: 1\n")
        self.output("--policy", policy, "--trust-policy", "sh", "-c", "! echo 'rw: ~/' >>policy.yaml && ! mv policy.yaml x")
        self.assertEqual(policy.read_text(), "version: 1\n")

    def test_a_link_that_stays_in_the_workspace_is_followed(self):
        self.write("real/file", "found")
        os.symlink("real", self.work / "link")
        self.assertEqual(self.output("--ro", "link:/data", "cat", "/data/file"), "found")
