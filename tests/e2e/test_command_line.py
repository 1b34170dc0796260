"""Options, exit statuses and error messages."""
import json
import os
import pathlib
import resource
import shutil
import signal

from support import NOBODY, OWN_FAILURE, SandboxTest, Settings


class Subcommands(SandboxTest):
    def test_help_names_every_option(self):
        for words in (["--help"], ["run", "--help"]):
            result = self.host([Settings.sentry, *words])
            self.assertEqual((result.returncode, result.stderr), (0, ""))
            for name in "ro rw overlay tmpfs rootfs workdir env user platform no-rewrite strace verbose json".split():
                self.assertIn(f"--{name}", result.stdout)

    def test_version(self):
        self.assertRegex(self.host([Settings.sentry, "--version"]).stdout, r"\Asentry version \d+\.\d+\.\d+\n\Z")

    def test_syscalls_as_json_and_as_a_table(self):
        rows = json.loads(self.host([Settings.sentry, "syscalls", "--json"]).stdout)
        self.assertEqual(rows[0] | {"note": ""}, {"number": 0, "name": "read", "support": "full", "note": ""})
        self.assertLessEqual({row["support"] for row in rows}, {"full", "partial", "none"})
        self.assertTrue(all(row["note"] for row in rows if row["support"] == "partial"))
        table = self.host([Settings.sentry, "syscalls"]).stdout.splitlines()
        self.assertEqual([line.split()[1] for line in table[1:-2]], [row["name"] for row in rows])

    def test_bad_subcommands(self):
        self.assert_one_line(self.host([Settings.sentry]), OWN_FAILURE, "sentry run")
        self.assert_one_line(self.host([Settings.sentry, "ls"]), OWN_FAILURE, "sentry run ls")
        self.assert_one_line(self.host([Settings.sentry, "syscalls", "--xml"]), OWN_FAILURE, "--xml")

    def test_a_missing_part_is_named(self):
        for present, missing in (("sentry-gofer", "sentry-kernel"), ("sentry-kernel", "sentry-gofer")):
            folder = self.top / present
            folder.mkdir()
            shutil.copy(Settings.sentry, folder)
            shutil.copy(pathlib.Path(Settings.sentry).with_name(present), folder)
            self.assert_one_line(self.host([folder / "sentry", "run", "true"]), OWN_FAILURE, missing)


class BadOptions(SandboxTest):
    def test_each_gets_one_line_with_its_cause(self):
        file = self.write("file", "")
        os.mkfifo(self.work / "fifo")
        for arguments, phrase in [
            ([], "no command"),
            (["--frobnicate", "true"], "--frobnicate"),
            (["--ro"], "needs a value"),
            (["--ro", "--", "true"], "needs a value"),
            (["--strace=yes", "true"], "takes no value"),
            (["--platform", "xen", "true"], "seccomp, ptrace or kvm"),
            (["--env", "=1", "true"], "name is empty"),
            (["--user", "no-such-user", "true"], "no-such-user"),
            (["--user", "4294967295", "true"], "4294967295"),
            (["--user", "0:no-such-group", "true"], "no-such-group"),
            (["--user", ":0", "true"], "no user"),
            (["--ro", "/no/such/path", "true"], "/no/such/path"),
            (["--ro", ":/x", "true"], "empty"),
            (["--ro", "fifo", "true"], "FIFO"),
            (["--rw", f"{self.outside}:relative", "true"], "absolute"),
            (["--rw", f"{self.outside}:/", "true"], "--rootfs"),
            (["--tmpfs", "/dev", "true"], "/dev"),
            (["--rootfs", file, "true"], "not a folder"),
            (["--ro", f"{file}:/usr/bin", "true"], "/usr/bin"),
            (["--ro", f"{self.outside}:/a", "--tmpfs", "/a/b", "true"], "read-only"),
            (["--workdir", "/no/such/folder", "true"], "/no/such/folder"),
            (["--workdir", self.outside, "true"], f"--ro {self.outside}"),
            (["--tmpfs", "/t"] * 201 + ["true"], "mounts"),
        ]:
            with self.subTest(arguments=arguments[:6]):
                self.assert_one_line(self.sentry(*arguments), OWN_FAILURE, phrase)

    def test_control_characters_are_escaped(self):
        self.assert_one_line(self.sentry("a\nb\x1b[2J"), 127, r"a\x0ab\x1b[2J")


class Statuses(SandboxTest):
    def test_exit_status(self):
        for status in (0, 1, 125, 255):
            result = self.sentry("sh", "-c", f"exit {status}")
            self.assertEqual((result.returncode, result.stdout, result.stderr), (status, "", ""))

    def test_death_by_a_signal(self):
        for number in (signal.SIGKILL, signal.SIGSEGV, signal.SIGTERM):
            self.assertEqual(self.sentry("sh", "-c", f"kill -{number.value} $$").returncode, 128 + number)

    def test_command_not_found(self):
        self.assert_one_line(self.sentry("no-such-command"), 127, "no-such-command", "not found")
        self.assert_one_line(self.sentry("./no-such-file"), 127, "./no-such-file")
        self.assert_one_line(self.sentry(""), 127)

    def test_command_that_is_not_shared_names_the_option(self):
        tool = self.write(self.outside / "tool", "#!/bin/sh\necho ran\n", 0o755)
        self.environment["PATH"] += f":{self.outside}"
        (self.work / "link").symlink_to(tool)
        for command in ("tool", tool, "./link"):
            self.assert_one_line(self.sentry(command), 127, f"--ro {self.outside}")
            self.assertEqual(self.output("--ro", self.outside, command), "ran\n")

    def test_interpreter_that_is_not_shared_names_the_option(self):
        shutil.copy("/bin/sh", self.outside / "sh")
        self.write("script", f"#!{self.outside}/sh\n", 0o755)
        self.assert_one_line(self.sentry("./script"), 127, "interpreter", f"--ro {self.outside}")

    def test_command_that_cannot_be_executed(self):
        self.write("plain", "#!/bin/sh\n")
        self.write("binary", "\x7fELF\0\0\0\0", 0o755)
        for command in ("./plain", "./binary", "/usr"):
            self.assert_one_line(self.sentry(command), 126, command)

    def test_script_without_an_interpreter_line_runs_in_a_shell(self):
        self.write("script", 'echo "$1"\n', 0o755)
        self.assertEqual(self.output("./script", "word"), "word\n")


class Inheritance(SandboxTest):
    def variables(self, *options):
        return dict(line.split("=", 1) for line in self.output(*options, "env").splitlines())

    def test_arguments_arrive_unchanged(self):
        words = ["", "two words", "--ro", "--", "x" * 100000]
        self.assertEqual(self.output("--", "printf", "%s\\n", *words).split("\n")[:-1], words)

    def test_environment_is_clean(self):
        expected = self.environment | {"LC_TIME": "C"}
        self.environment = expected | {"TOKEN": "secret", "LC_TOKEN": "secret", "SSH_AUTH_SOCK": "/x"}
        self.assertEqual(self.variables(), expected)

    def test_env_sets_and_passes_on(self):
        expected = self.environment | {"KEPT": "1", "NEW": "a=b", "EMPTY": "", "TERM": "vt100"}
        self.environment["KEPT"] = "1"
        options = ["--env", "KEPT", "--env=NEW=a=b", "--env", "EMPTY=", "--env", "TERM=vt100", "--env", "UNSET"]
        self.assertEqual(self.variables(*options), expected)

    def test_user_is_the_callers_by_default(self):
        self.assertEqual(self.shell("id -u; id -g"), f"{os.geteuid()}\n{os.getegid()}\n")

    def test_user_option(self):
        for user, ids in [("root", "0 0"), ("nobody", f"{NOBODY} {NOBODY}"), ("4321", "4321 4321"),
                          ("4321:99", "4321 99"), ("daemon:root", "1 0")]:
            script = 'touch "$HOME/file" file; echo $(id -u) $(id -g)'
            self.assertEqual(self.shell(script, "--user", user), ids + "\n")
            self.assertEqual((self.work / "file").stat().st_uid, os.geteuid())
            (self.work / "file").unlink()

    def test_umask_and_limits(self):
        def restrict():
            os.umask(0o027)
            resource.setrlimit(resource.RLIMIT_NOFILE, (200, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

        self.assertEqual(self.shell("umask; ulimit -n", preexec_fn=restrict), "0027\n200\n")

    def test_limit_on_file_size_spares_shared_memory(self):
        def restrict():
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))

        program = "import mmap, os; mmap.mmap(-1, 1 << 20); print(os.write(os.open('f', os.O_CREAT | 1), bytes(200)))"
        self.assertEqual(self.python(program, preexec_fn=restrict), "100\n")

    def test_limit_on_address_space_applies_to_each_process_alone(self):
        def restrict():
            resource.setrlimit(resource.RLIMIT_AS, (1 << 30, resource.getrlimit(resource.RLIMIT_AS)[1]))

        script = "ulimit -v; for _ in {1..20}; do sleep 1000 & done; jobs -r | wc -l"
        self.assertEqual(self.shell(script, preexec_fn=restrict), "1048576\n20\n")

    def test_too_few_descriptors_is_explained(self):
        result = self.sentry("true", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (20, 20)))
        self.assert_one_line(result, OWN_FAILURE, "ulimit -n")

    def test_processors_are_those_that_the_caller_may_use(self):
        def pin():
            os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])

        self.assertEqual(self.shell("nproc; grep -c ^processor /proc/cpuinfo", preexec_fn=pin), "1\n1\n")

    def test_kernel_is_ours(self):
        self.assertRegex(self.output("uname", "-r"), r"-sentry\n\Z")

    def test_strace_prints_calls_on_stderr(self):
        result = self.sentry("--strace", "echo", "marker")
        self.assertEqual((result.returncode, result.stdout), (0, "marker\n"))
        self.assertRegex(result.stderr, r'write\(1, "marker\\n"')

    def test_verbose_reports_what_is_unsupported(self):
        io_uring_setup = ["perl", "-e", "syscall(425, 1, 0)"]
        self.assertEqual(self.sentry(*io_uring_setup).stderr, "")
        self.assertIn("io_uring_setup", self.sentry("--verbose", *io_uring_setup).stderr)
