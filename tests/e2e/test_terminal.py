"""The sandbox on a terminal: job control, keys, window size and settings."""
import fcntl
import os
import re
import shlex
import signal
import struct
import subprocess
import termios

from support import NOBODY, SandboxTest, Settings, default_signals

CTRL_C, CTRL_D, CTRL_Z = "\x03", "\x04", "\x1a"
BASH = ["bash", "--norc", "--noprofile", "-i"]


class TerminalTest(SandboxTest):
    def setUp(self):
        super().setUp()
        self.master, self.slave = os.openpty()
        self.addCleanup(os.close, self.master)
        self.addCleanup(os.close, self.slave)
        self.resize(24, 80)
        self.unread = ""

    def on_terminal(self, command_line, **overrides):
        def control():
            default_signals()
            fcntl.ioctl(2, termios.TIOCSCTTY, 0)

        streams = dict(stdin=self.slave, stdout=self.slave, stderr=self.slave, preexec_fn=control)
        process = subprocess.Popen(command_line, **self.process_settings(streams | overrides))
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def inside(self, *arguments, **overrides):
        return self.on_terminal(self.command_line(*arguments), **overrides)

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, pattern):
        while not (match := re.search(pattern, self.unread)):
            try:
                self.await_readable(self.master)
            except AssertionError:
                self.fail(f"no {pattern!r} in {self.unread!r}")
            self.unread += os.read(self.master, 4096).decode(errors="replace")
        self.unread = self.unread[match.end():]


class Command(TerminalTest):
    def test_it_is_the_controlling_terminal_and_has_a_name(self):
        self.inside("sh", "-c", 'test -t 0 && test -t 1 && echo "is $(tty)" >/dev/tty && echo named >"$(tty)"')
        self.expect(r"is /dev/pts/0\r\nnamed\r\n")

    def test_lines_are_edited_and_the_rest_is_left_unread(self):
        self.type("ab\x7fc\nrest\n")
        process = self.inside("sh", "-c", "read line; echo got:$line")
        self.expect("got:ac")
        self.assertEqual(process.wait(self.patience_s), 0)
        self.assertEqual(os.read(self.slave, 99), b"rest\n")

    def test_ctrl_d_ends_input(self):
        process = self.inside("cat")
        self.type(CTRL_D)
        self.assertEqual(process.wait(self.patience_s), 0)

    def test_ctrl_c_reaches_the_whole_foreground_group(self):
        process = self.inside("sh", "-c", "trap : INT; sh -c 'echo ready; exec sleep 1000'")
        self.expect("ready")
        self.type(CTRL_C)
        self.assertEqual(process.wait(self.patience_s), 128 + signal.SIGINT)

    def test_resize(self):
        self.inside("bash", "-c", "trap 'stty size; exit' WINCH; stty size; echo ready; while :; do :; done")
        self.expect(r"24 80\r\nready")
        self.resize(50, 132)
        self.expect("50 132")

    def test_settings_apply_and_are_restored(self):
        before = termios.tcgetattr(self.slave)
        process = self.inside("sh", "-c", "stty raw -echo; echo ready; head -c1; kill -KILL $$")
        self.expect("ready\n")
        self.assertFalse(termios.tcgetattr(self.slave)[3] & (termios.ICANON | termios.ECHO))
        self.type("x")
        self.assertEqual(process.wait(self.patience_s), 128 + signal.SIGKILL)
        self.assertEqual(termios.tcgetattr(self.slave), before)

    def test_suspended_output_is_resumed(self):
        process = self.inside("python3", "-c", "import termios; termios.tcflow(1, termios.TCOOFF)")
        self.assertEqual(process.wait(self.patience_s), 0)
        os.set_blocking(self.slave, False)
        self.assertEqual(os.write(self.slave, b"x"), 1)

    def test_suspended_output_does_not_outlast_the_timeout(self):
        program = "import signal, termios; termios.tcflow(1, termios.TCOOFF); signal.pause()"
        self.assertEqual(self.inside("--timeout", "1", "python3", "-c", program).wait(self.patience_s), 124)
        self.expect("timed out")

    def test_nor_does_a_wait_for_it(self):
        """The launcher copies the output to another user's terminal, and Linux has a change of settings wait for that."""
        if os.geteuid() != 0 or Settings.platform == "kvm":
            self.skipTest("needs a second user who may use the platform")
        program = """if True:
            import os, termios
            termios.tcflow(1, termios.TCOOFF)
            os.write(1, b"held")
            while True:
                termios.tcsetattr(1, termios.TCSADRAIN, termios.tcgetattr(1))"""
        process = self.inside("--timeout", "1", "python3", "-c", program, user=NOBODY, group=NOBODY, preexec_fn=None)
        self.assertEqual(process.wait(self.patience_s), 124)

    def test_read_with_a_timeout_returns_nothing(self):
        self.inside("sh", "-c", "stty -icanon min 0 time 0; cat; stty time 1; cat; echo returned")
        self.expect("returned")

    def test_password_prompt_while_stdin_is_a_pipe(self):
        self.inside("python3", "-c", "import getpass; print(len(getpass.getpass()))", stdin=subprocess.PIPE)
        self.expect("Password: ")
        self.type("hunter2\n")
        self.expect(r"\A\s*7")

    def test_cannot_type_into_the_callers_terminal(self):
        program = "import fcntl, termios\nfor byte in b'x\\n': fcntl.ioctl(0, termios.TIOCSTI, bytes([byte]))"
        self.assertEqual(self.inside("--user", "root", "python3", "-c", program).wait(self.patience_s), 1)
        self.assertEqual(fcntl.ioctl(self.slave, termios.FIONREAD, bytes(4)), bytes(4))

    def test_another_users_terminal(self):
        if os.geteuid() != 0 or Settings.platform == "kvm":
            self.skipTest("needs a second user who may use the platform")
        script = "echo cooked; stty -opost; echo raw"
        for overrides in ({}, {"preexec_fn": None}):
            process = self.inside("sh", "-c", script, user=NOBODY, group=NOBODY, **overrides)
            self.expect(r"cooked\r\nraw\n")
            self.assertEqual(process.wait(self.patience_s), 0)


class ShellInside(TerminalTest):
    def test_job_control(self):
        process = self.inside("--env", "PS1=inside> ", *BASH)
        self.expect("inside> ")
        self.type("sh -c 'echo started $((1+1)); exec cat'\n")
        self.expect("started 2")
        self.type(CTRL_Z)
        self.expect(r"(?s)Stopped.*inside> ")
        self.type("bg; wait %1; jobs -l\n")
        self.expect(r"(?s)Stopped \(tty input\).*inside> ")
        self.type("fg\n")
        self.expect("exec cat'\r\n")
        self.type("twice\n")
        self.expect(r"twice\r\ntwice")
        self.type(CTRL_C)
        self.expect("inside> ")
        self.type("exit $?\n")
        self.assertEqual(process.wait(self.patience_s), 128 + signal.SIGINT)


class ShellOutside(TerminalTest):
    def setUp(self):
        super().setUp()
        self.on_terminal(BASH, env=self.environment | {"PS1": "host> "})
        self.expect("host> ")

    def enter(self, script, suffix=""):
        self.type(shlex.join(self.command_line("sh", "-c", script)) + suffix + "\n")

    def test_ctrl_z_and_fg(self):
        self.enter("echo started $((1+1)); read line; echo got:$line")
        self.expect("started 2")
        self.type(CTRL_Z)
        self.expect(r"(?s)Stopped.*host> ")
        self.type("fg\nword\n")
        self.expect("got:word")

    def test_background_job_stops_rather_than_read(self):
        self.enter("read line; echo got:$line", " & wait $!; echo status=$?")
        self.expect(rf"(?s)status={128 + signal.SIGTTIN}.*host> ")
        self.type("fg\nword\n")
        self.expect("got:word")

    def test_background_job_stops_rather_than_change_settings_and_can_be_killed(self):
        self.enter("exec stty -echo", " & wait $!; echo status=$?")
        self.expect(rf"(?s)status={128 + signal.SIGTTOU}.*host> ")
        self.type("kill %1; while kill -0 $!; do :; done 2>&-; echo gone $((1+1))\n")
        self.expect("gone 2")
