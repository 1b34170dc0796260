"""`sentry exec`: its status, streams, signals and terminal, beside other commands in the same sandbox."""
import fcntl
import json
import os
import pathlib
import signal
import socket
import subprocess
import termios

from named import NAME, NamedTest
from support import OWN_FAILURE, default_signals, descendants

TIMED_OUT = 124


class ExecTest(NamedTest):
    options = ()

    def setUp(self):
        super().setUp()
        self.supervisor = self.boot(*self.options)["pid"]

    def await_no_tasks(self):
        self.await_true(lambda: self.status()["tasks"] == 0)


class Status(ExecTest):
    def test_the_status_is_the_commands(self):
        for script, status in (("exit 0", 0), ("exit 42", 42), ("kill -SEGV $$", 128 + signal.SIGSEGV)):
            self.assertEqual(self.manage("exec", NAME, "sh", "-c", script).returncode, status)

    def test_a_command_that_cannot_start_is_explained(self):
        self.inside("echo text >plain; printf '#!/no/such\\n' >script; chmod +x script")
        self.assert_one_line(self.manage("exec", NAME, "no-such-command"), 127, "no-such-command", "not found")
        self.assert_one_line(self.manage("exec", NAME, "./script"), 127, "interpreter")
        self.assert_one_line(self.manage("exec", NAME, "./plain"), 126, "Permission denied")
        self.assert_one_line(self.manage("exec", NAME, "--workdir", "/no/such", "true"), OWN_FAILURE, "/no/such")
        self.inside("true")

    def test_the_command_line_is_checked(self):
        for words, phrase in (([], "no sandbox named"), ([NAME], "no command"), ([NAME, "--env"], "needs a value"),
                              ([NAME, "--timeout", "soon", "true"], "--timeout"), ([NAME, "--wordkir", "/", "true"], "--workdir"),
                              ([NAME, "--rw", "/", "true"], "settled by 'sentry start'")):
            with self.subTest(words):
                self.assert_one_line(self.manage("exec", *words), OWN_FAILURE, phrase)

    def test_options_end_at_the_command(self):
        self.assertEqual(self.succeed("exec", "--env=A=b", NAME, "printf", "%s,", "--json", "--", "--env"), "--json,--,--env,")

    def test_variables_and_the_folder_are_for_one_command(self):
        self.environment |= {"PASSED": "caller's", "UNASKED": "private"}
        self.inside("mkdir sub")
        script = 'echo "$PWD ${GIVEN-} ${PASSED-} ${UNASKED-} $LANG"'
        self.assertEqual(self.inside(script, "--workdir", "sub", "--env", "GIVEN=1", "--env", "PASSED", "--env", "LANG=POSIX"),
                         f"{self.work}/sub 1 caller's  POSIX\n")
        self.assertEqual(self.inside(script), f"{self.work}    C\n")

    def test_a_timeout_kills_the_job_and_spares_the_sandbox(self):
        self.inside("sleep 1001 &")
        result = self.manage("exec", NAME, "--timeout", "200ms", "sh", "-c", "trap '' TERM; sleep 1000 & wait")
        self.assert_one_line(result, TIMED_OUT, "timed out")
        self.await_true(lambda: self.status()["tasks"] == 1)
        self.inside("pgrep -f 'sleep 1001' >/dev/null")

    def test_json_holds_the_status_and_the_output(self):
        result = self.manage("exec", NAME, "--json", "sh", "-c", r"cat; printf '\033\377' >&2; exit 3", input="in\n")
        self.assertEqual((result.returncode, json.loads(result.stdout)), (3, {
            "exit_status": 3, "timed_out": False, "stdout": "in\n", "stderr": "\x1b\\xff", "truncated": False}))

    def test_json_keeps_both_ends_of_a_long_output(self):
        report = json.loads(self.succeed("exec", NAME, "--json", "seq", "1000000"))
        self.assertTrue(report["truncated"])
        self.assertRegex(report["stdout"], r"(?s)\A1\n2\n.*\[sentry: \d+ bytes left out\].*999999\n1000000\n\Z")
        self.assertLess(len(report["stdout"]), 33000)

    def test_many_commands_at_once_keep_their_own_streams_and_status(self):
        commands = [self.spawn("exec", NAME, "sh", "-c", f"echo out{i}; echo err{i} >&2; exit {i}") for i in range(50)]
        for i, command in enumerate(commands):
            self.assertEqual((*command.communicate(timeout=self.patience_s), command.returncode), (f"out{i}\n", f"err{i}\n", i))

    def test_the_callers_limit_on_file_sizes_does_not_stop_it(self):
        line = self.program_line("exec", NAME, "echo", "ran")
        self.assertEqual(self.host(["sh", "-c", 'ulimit -S -f 0; exec "$@"', "sh", *line]).stdout, "ran\n")

    def test_commands_leave_no_descriptor_behind(self):
        kernel = next(pid for pid, name in descendants(self.supervisor) if name == "sentry-kernel")

        def count():
            return len(os.listdir(f"/proc/{kernel}/fd")) + len(os.listdir(f"/proc/{self.supervisor}/fd"))

        def use():
            self.inside("true")
            self.manage("exec", NAME, "no-such-command")
            self.status()

        if not os.access(f"/proc/{kernel}/fd", os.R_OK):
            self.skipTest("the Sentry's descriptors cannot be listed")
        use()
        before = count()
        for _ in range(20):
            use()
        self.await_true(lambda: count() <= before)


class Streams(ExecTest):
    def test_input_and_output_pass_unchanged(self):
        data = os.urandom(1 << 20)
        self.assertEqual(self.succeed("exec", NAME, "cat", input=data, text=False, errors=None), data)

    def test_a_background_process_neither_holds_the_output_nor_dies_of_its_end(self):
        script = "mkfifo /tmp/go /tmp/done; (read -r _ </tmp/go; echo late; cat; echo survived $? >/tmp/done) <&0 & echo early"
        ours, theirs = socket.socketpair()
        with ours, theirs:
            self.assertEqual(self.inside(script, stdin=theirs), "early\n")
        self.assertEqual(self.inside("echo >/tmp/go; cat /tmp/done"), "survived 0\n")

    def test_sockets_serve_as_streams(self):
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                command = self.spawn("exec", NAME, "sh", "-c", "sleep 1000 & tr a-z A-Z", stdin=theirs, stdout=theirs)
            ours.sendall(b"quiet")
            ours.shutdown(socket.SHUT_WR)
            self.assertEqual((command.wait(self.patience_s), ours.makefile("rb").read()), (0, b"QUIET"))

    def test_a_timeout_returns_although_the_sandbox_keeps_a_socket(self):
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                command = self.spawn("exec", NAME, "--timeout", "3s", "sh", "-c", "echo ready; sleep 1000", stdout=theirs)
            self.assertEqual(ours.recv(16), b"ready\n")
            kernel = next(pid for pid, name in descendants(self.supervisor) if name == "sentry-kernel")
            os.kill(kernel, signal.SIGSTOP)
            self.addCleanup(os.kill, kernel, signal.SIGCONT)
            self.assertEqual((command.wait(self.patience_s), ours.recv(16)), (TIMED_OUT, b""))

    def test_a_background_process_goes_on_writing_to_a_file(self):
        with open(self.outside / "log", "w") as log:
            self.inside("mkfifo /tmp/go /tmp/done; (read -r _ </tmp/go; echo late; echo >/tmp/done) &", stdout=log)
        self.inside("echo >/tmp/go; cat /tmp/done")
        self.assertEqual((self.outside / "log").read_text(), "late\n")

    def test_a_stopped_caller_halts_only_its_own_command(self):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            command = self.spawn_inside("mkfifo /tmp/go; echo ready; read -r _ </tmp/go; touch /tmp/reading; head -c 4", stdin=theirs)
            command.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, command.pid, os.WSTOPPED)
            ours.sendall(b"data")
            self.inside("echo >/tmp/go; until pgrep -x head >/dev/null; do sleep 0.01; done; sleep 0.1")
            self.assertEqual(self.inside("echo unhindered"), "unhindered\n")
            command.send_signal(signal.SIGCONT)
            self.assertEqual(command.communicate(timeout=self.patience_s), ("data", ""))


class Signals(ExecTest):
    def test_a_signal_reaches_only_its_own_command(self):
        script = "trap 'echo got it; exit 7' TERM; echo ready; sleep 1000 & wait"
        first, second = self.spawn_inside(script), self.spawn_inside(script)
        first.terminate()
        self.assertEqual((first.communicate(timeout=self.patience_s)[0], first.returncode), ("got it\n", 7))
        self.inside("true")
        self.assertIsNone(second.poll())

    def test_the_callers_death_kills_the_commands_job(self):
        command = self.spawn_inside("trap '' TERM HUP; sleep 1000 & echo ready; wait")
        command.kill()
        self.await_no_tasks()

    def test_the_status_survives_more_stops_than_a_stopped_caller_can_be_told_of(self):
        command = self.spawn_inside("""
            mkfifo /tmp/go; echo ready; read -r _ </tmp/go
            (while kill -CONT $$; do :; done 2>/dev/null) &
            for _ in {1..2000}; do kill -STOP $$; done; exit 9""")
        command.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, command.pid, os.WSTOPPED)
        self.inside("echo >/tmp/go")
        self.await_no_tasks()
        command.send_signal(signal.SIGCONT)
        self.assertEqual(command.wait(self.patience_s), 9)

    def test_killing_everything_inside_spares_the_sandbox(self):
        victim = self.spawn_inside("echo ready; exec sleep 1000")
        self.inside("kill -KILL 1 || :; kill -KILL -1")
        self.assertEqual(victim.wait(self.patience_s), 128 + signal.SIGKILL)
        self.inside("true")


class Terminal(ExecTest):
    def on_terminal(self, *command_line):
        """Returns the process, which leads a session, and the master's file."""
        master, slave = os.openpty()
        terminal = os.fdopen(master, "r+b", buffering=0)
        self.addCleanup(terminal.close)

        def take_terminal():
            default_signals()
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)

        settings = self.process_settings(dict(stdin=slave, stdout=slave, stderr=slave, preexec_fn=take_terminal))
        process = subprocess.Popen(command_line, **settings)
        os.close(slave)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process, terminal

    def exec_on_terminal(self, script):
        return self.on_terminal(*self.program_line("exec", NAME, "bash", "-c", script))

    def await_line(self, terminal, ending):
        while not self.read_line(terminal).rstrip().endswith(ending):
            pass

    def test_each_command_has_its_own_terminal(self):
        script = "tty; read -r line </dev/tty; echo got $line; sleep 1000"
        first, first_terminal = self.exec_on_terminal(script)
        self.assertEqual(self.read_line(first_terminal), "/dev/pts/0\r\n")
        second, second_terminal = self.exec_on_terminal(script)
        self.assertEqual(self.read_line(second_terminal), "/dev/pts/1\r\n")

        first_terminal.write(b"\x03")
        self.assertEqual(first.wait(self.patience_s), 128 + signal.SIGINT)
        second_terminal.write(b"two\n")
        self.await_line(second_terminal, "got two")
        self.assertIsNone(second.poll())
        self.assertEqual(self.inside("ls /dev/pts"), "1\nptmx\n")

    def test_a_background_process_outlives_the_terminal_and_loses_it(self):
        command, terminal = self.exec_on_terminal(
            "mkfifo /tmp/go /tmp/done; (read -r _ </tmp/go; echo late; stty -echo 2>/dev/null; echo $? >/tmp/done) <&0 &")
        self.assertEqual(command.wait(self.patience_s), 0)
        self.assertEqual(self.inside("echo >/tmp/go; cat /tmp/done"), "1\n")
        self.assertRaises(OSError, terminal.read, 1)

    def test_a_suspended_command_leaves_the_sandbox_running(self):
        _, terminal = self.on_terminal("bash", "--norc", "--noediting", "-i")
        line = " ".join(self.program_line("exec", NAME, "sh", "-c", "'echo rea\"\"dy; read x; echo got $x'"))
        terminal.write(f"{line}\n".encode())
        self.await_line(terminal, "ready")
        terminal.write(b"\x1a")
        while "Stopped" not in self.read_line(terminal):
            pass
        self.assertEqual(self.inside("ps -o stat= -C sh").strip()[0], "T")
        terminal.write(b"fg\nword\n")
        self.await_line(terminal, "got word")

    def test_a_reader_in_the_background_leaves_the_sandbox_running(self):
        shell, terminal = self.on_terminal("bash", "--norc", "--noediting", "-i")
        terminal.write((" ".join(self.program_line("exec", NAME, "head", "-n1")) + " | tr a-z A-Z &\n").encode())

        def is_stopped():
            return any(name == "sentry" and ") T" in pathlib.Path(f"/proc/{pid}/stat").read_text()
                       for pid, name in descendants(shell.pid))

        self.await_true(is_stopped)
        self.assertEqual(self.inside("echo unhindered"), "unhindered\n")
        terminal.write(b"fg\nword\n")
        self.await_line(terminal, "WORD")


class Policy(NamedTest):
    def test_limits_hold_across_commands(self):
        self.boot("--pids", "2")
        self.spawn_inside("echo ready; exec sleep 1000")
        second = self.spawn_inside("echo ready; exec sleep 1000")
        result = self.manage("exec", NAME, "true")
        self.assertEqual(result.returncode, OWN_FAILURE)
        self.assertIn("--pids", result.stderr)
        second.terminate()
        second.wait(self.patience_s)
        self.succeed("exec", NAME, "true")

    def test_a_denial_is_shown_once_to_the_next_command_that_ends(self):
        self.boot("--deny-exec", "date")
        result = self.manage("exec", NAME, "sh", "-c", "/usr/bin/date 2>/dev/null")
        self.assertEqual(result.returncode, 126)
        self.assertRegex(result.stderr, r"\Asentry: [^\n]*date[^\n]*\n\Z")
        self.assertEqual(self.manage("exec", NAME, "true").stderr, "")

    def test_a_flood_of_messages_is_bounded(self):
        self.boot("--strace")
        result = self.manage("exec", NAME, "dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=3000", "status=none")
        self.assertEqual(result.returncode, 0)
        self.assertRegex(result.stderr, r"\d+ more bytes of messages were dropped\n\Z")
        self.assertLess(len(result.stderr), 65536)

    def test_each_command_is_audited(self):
        log = self.outside / "audit.jsonl"
        self.boot("--audit", log)
        self.succeed("exec", NAME, "echo", "first")
        self.succeed("exec", NAME, "echo", "second")
        self.succeed("stop", NAME)
        records = [json.loads(line) for line in log.read_text().splitlines()]
        self.assertEqual([record["arguments"] for record in records if record["event"] == "exec"],
                         [["echo", "first"], ["echo", "second"]])
        self.assertEqual(records[-1]["event"], "exit")
