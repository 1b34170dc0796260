"""Workflow commands in the output, under GitHub Actions."""
import fcntl
import os
import pty
import random
import re
import signal
import subprocess

from policy_support import PolicyTest
from support import OWN_FAILURE

COMMANDS = ["::set-output name=a::b", "  \t::error::x", "text\r::add-mask::x", "\u00a0\u3000::group::x", "::ECHO::on",
            "::stop-commands::x", "##[error]x", "text ###[set-env name=A;]b", "::a::##[b]"]
TEXT = "".join(f"{command}\n" for command in COMMANDS)
NOTICE = "a space was put into each workflow command"


def commands_in(output):
    """The lines that a runner would try to obey."""
    return [line for line in re.split("[\r\n]", output) if re.match(r"::[A-Za-z]", line.lstrip()) or "##[" in line]


class Actions(PolicyTest):
    def setUp(self):
        super().setUp()
        self.environment["GITHUB_ACTIONS"] = "true"
        (self.work / "commands").write_bytes(TEXT.encode())

    def assert_neutralised(self, output):
        output = output.decode()
        self.assertEqual(commands_in(output), [])
        self.assertIn("".join(TEXT.split()), "".join(output.split()))

    def binary(self, *arguments, **overrides):
        return self.sentry(*arguments, text=False, errors=None, **overrides)

    def test_elsewhere_nothing_is_changed(self):
        del self.environment["GITHUB_ACTIONS"]
        output = self.binary("cat", "commands").stdout.decode()
        self.assertEqual((output, len(commands_in(output))), (TEXT, len(COMMANDS)))

    def test_stdout_and_stderr(self):
        result = self.binary("sh", "-c", "cat commands; cat commands >/dev/stderr; exit 3")
        self.assert_neutralised(result.stdout)
        self.assert_neutralised(result.stderr)
        self.assertEqual((result.returncode, result.stderr.count(NOTICE.encode())), (3, 1))

    def test_a_marker_that_is_split_across_writes(self):
        process = self.start("sh", "-c", r"printf 'a\n:'; read go; printf ':error::x\n#'; read go; echo '#[error]'",
                             stdin=subprocess.PIPE)
        lines = []
        for _ in range(2):
            lines.append(self.read_line(process.stdout))
            os.write(process.stdin.fileno(), b"\n")
        self.assertEqual([*lines, self.read_line(process.stdout)], ["a\n", ": :error::x\n", "## [error]\n"])

    def test_a_marker_that_is_split_across_streams_in_a_pipe_or_a_file(self):
        program = "import os\nfor i, byte in enumerate(open('commands', 'rb').read()): os.write(1 + i % 2, bytes([byte]))"
        self.assert_neutralised(self.binary("python3", "-c", program, stderr=subprocess.STDOUT).stdout)
        log = self.outside / "log"
        with log.open("ab") as stdout, log.open("ab") as stderr:
            self.binary("python3", "-c", program, stdout=stdout, stderr=stderr)
        self.assert_neutralised(log.read_bytes())

    def test_a_marker_that_is_split_across_runs(self):
        pieces = [":", ":error::x\n", "::", "error::x\n", "::er", "ror::x\n", "#", "#", "[error]\n"]
        output = "".join(self.output("printf", "%s", piece) for piece in pieces)
        self.assertNotRegex(output, r"::error|##\[")

    def test_a_terminal_gives_no_way_round(self):
        master, slave = pty.openpty()
        self.addCleanup(os.close, master)
        script = "exec 2>/dev/null; cat commands >&0; cat commands >/dev/tty; cat commands >/dev/pts/0; cat commands; echo end"
        process = self.start("sh", "-c", script, stdin=slave, stdout=slave, stderr=slave)
        os.close(slave)
        output = b""
        while b"end" not in output:
            output += os.read(master, 4096)
        self.assertEqual(process.wait(), 0)
        self.assert_neutralised(output)

    def test_sentrys_own_lines(self):
        for result in (self.sentry("##[error]x"), self.sentry("--strace", "ls", "##[error]x"),
                       self.sentry("--ro", "##[error]x", "true")):
            self.assertIn("## [error]x", result.stderr)
            self.assertEqual(commands_in(result.stderr), [])

    def test_reports_of_a_run_but_not_a_saved_patch(self):
        self.output("--stage", "trial", "--audit", self.outside / "audit", "cp", "commands", "##[error]x")
        for words in (["diff", "trial"], ["diff", "trial", "--patch"], ["log", "--all", self.outside / "audit"]):
            output = self.subcommand(*words).stdout
            self.assertIn("## [error]x", output)
            self.assertEqual(commands_in(output), [])
        with (self.outside / "patch").open("w") as patch:
            self.subcommand("diff", "trial", "--patch", stdout=patch)
        self.assertIn("\n+##[error]x\n", (self.outside / "patch").read_text())

    def test_exec_and_what_it_leaves_running(self):
        self.assertEqual(self.subcommand("start", "box").returncode, 0)
        self.addCleanup(self.subcommand, "stop", "box")
        self.assert_neutralised(self.subcommand("exec", "box", "cat", "commands", text=False, errors=None).stdout)

        reader, writer = os.pipe()
        with open(reader, "rb") as output:
            script = "mkfifo /tmp/go /tmp/done; (read go </tmp/go; cat commands; echo $? >/tmp/done) &"
            self.subcommand("exec", "box", "sh", "-c", script, stdout=writer, stderr=writer)
            os.close(writer)
            self.assertEqual(self.subcommand("exec", "box", "sh", "-c", "echo >/tmp/go; cat /tmp/done").stdout, "0\n")
            self.assertEqual(commands_in(output.read().decode()), [])

    def test_a_byte_order_mark_cannot_switch_the_encoding(self):
        (self.work / "wide").write_bytes(TEXT.encode("utf-16"))
        self.assertEqual(self.binary("cat", "wide").stdout[:3], b"\xff \xfe")

    def test_honest_output_is_left_alone(self):
        contents = b"::1 localhost\nstd::vector\n#[derive]\n## [1.0]\n" + random.Random(1).randbytes(1 << 20) + b"\n"
        (self.work / "honest").write_bytes(contents)
        result = self.binary("cat", "honest")
        self.assertEqual((result.stdout == contents, result.stderr), (True, b""))

    def test_a_reader_that_has_gone_ends_the_writer(self):
        process = self.start("yes")
        self.read_line(process.stdout)
        process.stdout.close()
        self.assertEqual(process.wait(self.patience_s), 128 + signal.SIGPIPE)

    def test_output_that_cannot_be_written_is_an_error(self):
        full = os.memfd_create("full", os.MFD_ALLOW_SEALING)
        self.addCleanup(os.close, full)
        fcntl.fcntl(full, fcntl.F_ADD_SEALS, fcntl.F_SEAL_GROW)
        result = self.sentry("echo", stdout=full)
        self.assertEqual(result.returncode, OWN_FAILURE)
        self.assertIn("cannot write to stdout", result.stderr)

    def test_last_words_after_the_job_is_cancelled(self):
        process = self.start("sh", "-c", "trap 'echo ::last::words; exit 7' TERM; echo ready; sleep 1000 & wait")
        self.read_line(process.stdout)
        os.killpg(process.pid, signal.SIGTERM)
        self.assertEqual((self.read_line(process.stdout), process.wait()), (": :last::words\n", 7))

    def test_closed_streams_stay_closed(self):
        result = self.host(["sh", "-c", 'exec "$@" <&- 2>&-', "sh", *self.command_line("sh", "-c", "ls /proc/$$/fd; :")])
        self.assertEqual((result.returncode, result.stdout), (0, "1\n"))
