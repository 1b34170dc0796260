"""`sentry mcp`, as a client sees it on the wire."""
import itertools
import json
import os
import signal
import subprocess

from named import NamedTest
from support import OWN_FAILURE

MAX_READ_BYTES = 32000
READ_BYTES = 65536


class McpTest(NamedTest):
    def connect(self, *options):
        self.server = self.spawn("mcp", *self.platform_options(), *options, stdin=subprocess.PIPE)
        self.unread = b""
        self.ids = itertools.count(1)
        self.greeting = self.request("initialize", protocolVersion="2025-06-18", capabilities={})["result"]
        self.send({"jsonrpc": "2.0", "method": "notifications/initialized"})

    def send_line(self, line):
        self.server.stdin.buffer.write(line + b"\n")
        self.server.stdin.buffer.flush()

    def send(self, message):
        self.send_line(json.dumps(message).encode())

    def receive(self):
        while b"\n" not in self.unread:
            self.await_readable(self.server.stdout)
            more = os.read(self.server.stdout.fileno(), READ_BYTES)
            self.assertTrue(more, "the server has ended")
            self.unread += more
        line, _, self.unread = self.unread.partition(b"\n")
        return json.loads(line)

    def ask(self, method, **parameters):
        """Returns the request's id, without waiting."""
        request_id = next(self.ids)
        self.send({"jsonrpc": "2.0", "id": request_id, "method": method, "params": parameters})
        return request_id

    def request(self, method, **parameters):
        request_id = self.ask(method, **parameters)
        reply = self.receive()
        self.assertEqual((reply["jsonrpc"], reply["id"]), ("2.0", request_id))
        return reply

    def call(self, tool, **arguments):
        return self.request("tools/call", name=tool, arguments=arguments)["result"]

    def text(self, tool, **arguments):
        result = self.call(tool, **arguments)
        self.assertFalse(result["isError"], result)
        return result["content"][0]["text"]

    def failure(self, tool, **arguments):
        result = self.call(tool, **arguments)
        self.assertTrue(result["isError"], result)
        return result["content"][0]["text"]

    def run_command(self, command, **arguments):
        return self.call("run_command", command=command, **arguments)["structuredContent"]

    def sandbox(self):
        sandbox, = json.loads(self.succeed("list", "--json"))
        return sandbox


class Protocol(McpTest):
    def test_the_version_is_agreed(self):
        self.connect()
        self.assertEqual((self.greeting["protocolVersion"], self.greeting["capabilities"]), ("2025-06-18", {"tools": {}}))
        self.assertEqual(self.request("initialize", protocolVersion="1999-01-01")["result"]["protocolVersion"], "2025-11-25")
        self.assertEqual(self.request("ping")["result"], {})

    def test_the_tools_are_listed_with_closed_schemas(self):
        self.connect()
        tools = self.request("tools/list")["result"]["tools"]
        self.assertEqual({tool["name"]: tool["inputSchema"]["required"] for tool in tools}, {
            "run_command": ["command"], "read_file": ["path"], "write_file": ["path", "content"], "show_diff": []})
        self.assertEqual({tool["inputSchema"]["additionalProperties"] for tool in tools}, {False})

    def test_bad_messages_get_errors_and_the_server_goes_on(self):
        self.connect()
        for line, code, request_id in (
                (b"not json", -32700, None), (b'{"jsonrpc":"2.0","id":1,"method":"ping"} x', -32700, None),
                (b'{"a":"\xff"}', -32700, None), (b"[" * 100000, -32700, None), (b"\0", -32700, None),
                (b"7", -32600, None), (b'[{"jsonrpc":"2.0","id":1,"method":"ping"}]', -32600, None),
                (b'{"id":4,"method":"ping"}', -32600, 4), (b'{"jsonrpc":"2.0","id":{},"method":"ping"}', -32600, None),
                (b'{"jsonrpc":"2.0","id":5,"method":"ping","params":3}', -32600, 5), (b" " * (17 << 20), -32600, None),
                (b'{"jsonrpc":"2.0","id":"a\\"b","method":"resources/list"}\r', -32601, 'a"b'),
                (b'{"jsonrpc":"2.0","id":6,"method":"tools/call"}', -32602, 6),
                (b'{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"apply"}}', -32602, 7)):
            with self.subTest(line[:60]):
                self.send_line(line)
                reply = self.receive()
                self.assertEqual((reply["error"]["code"], reply["id"]), (code, request_id))
        for ignored in (b"", b"\r", b'{"jsonrpc":"2.0","method":"other"}', b'{"jsonrpc":"2.0","id":1,"result":{}}',
                        b'{"jsonrpc":"2.0","method":"notifications/cancelled"}'):
            self.send_line(ignored)
        self.assertEqual(self.request("ping")["result"], {})

    def test_bad_arguments_are_explained_to_the_model(self):
        self.connect()
        for arguments, phrase in (({}, 'needs the argument "command"'), ({"command": 1}, "command must be a string"),
                                  ({"command": "true\0rm"}, "no NUL"), ({"command": "true", "stdin": []}, "stdin must be"),
                                  ({"command": "true", "timeout_seconds": 0}, "from 1 to 86400"),
                                  ({"command": "true", "timeout_seconds": 1.5}, "an integer"),
                                  ({"command": "true", "workdir": "/no/such"}, "cannot start in /no/such"),
                                  ({"command": "#" * 200000}, "Argument list too long")):
            with self.subTest(phrase):
                self.assertIn(phrase, self.failure("run_command", **arguments))
        self.assertEqual(self.run_command("true", timeout_seconds=60.0, stdin=None)["exit_status"], 0)

    def test_a_long_command_holds_up_nothing_and_can_be_cancelled(self):
        self.connect()
        slow = self.ask("tools/call", name="run_command", arguments={"command": "touch /tmp/began; sleep 1000"})
        self.assertEqual(self.run_command("until test -e /tmp/began; do sleep 0.01; done")["exit_status"], 0)
        self.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": slow}})
        self.await_true(lambda: self.sandbox()["tasks"] == 0)
        self.assertEqual(self.request("ping")["result"], {})

    def test_calls_that_are_piped_in_are_all_answered(self):
        calls = [("write_file", {"path": "file", "content": "text"})]
        calls += [("run_command", {"command": f"cat file; echo {i}"}) for i in range(40)]
        lines = [json.dumps({"jsonrpc": "2.0", "id": i, "method": "tools/call", "params": {"name": name, "arguments": arguments}})
                 for i, (name, arguments) in enumerate(calls, -1)]
        replies = map(json.loads, self.succeed("mcp", input="\n".join(lines)).splitlines())
        self.assertEqual({reply["id"]: reply["result"]["structuredContent"]["stdout"] for reply in replies if reply["id"] >= 0},
                         {i: f"text{i}\n" for i in range(40)})

    def test_a_bad_option_ends_it_before_any_message(self):
        self.assert_one_line(self.manage("mcp", "--ro", "/no/such"), OWN_FAILURE, "/no/such")


class Tools(McpTest):
    def test_a_command_gives_its_status_and_output(self):
        self.connect()
        self.run_command("mkdir sub")
        result = self.call("run_command", command="[[ $BASH ]] && pwd; cat >&2; exit 3", stdin="é\0\n", workdir="sub")
        self.assertEqual(result, {
            "content": [{"type": "text", "text": f"{self.work}/sub\n[stderr]\né\0\n[exit status 3]"}], "isError": True,
            "structuredContent": {"exit_status": 3, "timed_out": False, "stdout": f"{self.work}/sub\n", "stderr": "é\0\n",
                                  "truncated": False}})

    def test_a_command_cannot_touch_the_protocols_streams(self):
        self.connect()
        forged = '{"jsonrpc":"2.0","id":2,"result":"forged"}'
        report = self.run_command(f"cat; echo '{forged}'; echo x >>/proc/self/fd/0; ls /proc/self/fd")
        self.assertEqual(report["stdout"], f"{forged}\n0\n1\n2\n3\n")
        self.assertIn("Operation not permitted", report["stderr"])

    def test_a_server_in_the_background_lasts_between_calls(self):
        self.connect()
        self.run_command("echo served >page; python3 -m http.server --bind 127.0.0.1 8000 &")
        fetch = "python3 -c \"import urllib.request as r; print(r.urlopen('http://127.0.0.1:8000/page').read().decode())\""
        self.assertEqual(self.run_command(f"until {fetch}; do sleep 0.05; done; {fetch}")["stdout"], "served\n\nserved\n\n")

    def test_output_is_bounded_and_cut_between_characters(self):
        self.connect()
        report = self.run_command("printf start; yes €€€€ | head -n 1000000; printf end")
        self.assertTrue(report["truncated"])
        head, left_out, tail = report["stdout"].replace("\n[sentry: ", "|").replace(" bytes left out]\n", "|").split("|")
        self.assertRegex(head + tail, r"\Astart[€\n]+end\Z")
        self.assertEqual(len((head + tail).encode()) + int(left_out), len("startend") + 13 * 1000000)
        self.assertLessEqual(len((head + tail).encode()), 32768)

    def test_a_command_without_end_times_out(self):
        self.connect()
        report = self.run_command("yes", timeout_seconds=1)
        self.assertEqual((report["exit_status"], report["timed_out"]), (124, True))
        self.assertEqual([self.run_command("exit 124")[key] for key in ("exit_status", "timed_out")], [124, False])

    def test_a_file_is_written_and_read_back_in_parts(self):
        self.connect()
        content = "a" + "€\0\n\U0001f600" * 20000
        self.assertEqual(self.text("write_file", path="new/deep/file", content=content), f"wrote {len(content.encode())} bytes")
        parts = []
        for _ in range(len(content.encode()) // MAX_READ_BYTES + 1):
            offset = len("".join(parts).encode())
            part, *note = (item["text"] for item in self.call("read_file", path="new/deep/file", offset=offset)["content"])
            parts.append(part)
            if note:
                self.assertEqual(note, [f"[the file goes on; read on from offset {offset + len(part.encode())}]"])
        self.assertEqual(("".join(parts), note), (content, []))

    def test_writing_replaces_the_contents_and_keeps_the_mode(self):
        self.write("script", "a much longer text", 0o755)
        self.connect()
        self.text("write_file", path=str(self.work / "script"), content="")
        self.assertEqual(self.run_command("stat -c '%a %s' script")["stdout"], "755 0\n")

    def test_files_need_no_program(self):
        self.connect("--deny-exec", "*")
        self.text("write_file", path="file", content="text")
        self.assertEqual(self.text("read_file", path="file"), "text")

    def test_what_is_no_regular_file_is_refused(self):
        self.connect()
        self.run_command("mkfifo /tmp/fifo")
        for path, phrase in (("/tmp/fifo", "not a regular file"), ("/dev/zero", "not a regular file"), ("/tmp", "Is a directory")):
            self.assertIn(phrase, self.failure("read_file", path=path))
            self.assertIn(phrase, self.failure("write_file", path=path, content="x"))
        self.assertIn("No such file", self.failure("read_file", path="missing"))

    def test_the_diff_shows_what_is_staged(self):
        self.write("file", "before\n")
        self.connect()
        self.assertEqual(self.text("show_diff"), "no changes")
        self.text("write_file", path="file", content="after\n")
        self.assertIn("-before\n+after\n", self.text("show_diff"))
        self.assertNotIn("+after", self.text("show_diff", patch=False))
        self.assertEqual((self.work / "file").read_text(), "before\n")
        self.run_command("seq 1000000 >long")
        self.assertLessEqual(len(self.text("show_diff").encode()), 65536)

    def test_there_is_no_diff_without_a_stage(self):
        self.connect("--no-stage")
        self.assertIn("no stage", self.failure("show_diff"))


class Policy(McpTest):
    def test_no_argument_widens_the_policy(self):
        self.connect()
        for name in ("rw", "allow", "env", "user", "policy", "no-stage", "secret"):
            self.assertIn(f'no argument "{name}"', self.failure("run_command", command="true", **{name: "/"}))

    def test_paths_stay_in_the_sandbox(self):
        secret = self.write(self.outside / "secret", "private")
        (self.work / "link").symlink_to(secret)
        self.write(".env", "private")
        self.connect("--hide", ".env", "--ro", self.write("fixed", "fixed"))
        for path in (str(secret), "../outside/secret", "link", ".env", f"/proc/1/root{secret}"):
            self.assertIn("No such file", self.failure("read_file", path=path))
        self.assertIn("Read-only", self.failure("write_file", path="fixed", content="changed"))
        self.text("write_file", path=str(secret), content="in memory")
        self.assertEqual(secret.read_text(), "private")

    def test_a_denial_reaches_the_model(self):
        self.connect("--deny-exec", "date")
        self.assertRegex(self.run_command("date 2>/dev/null")["stderr"], "sentry: .*date")


class Ending(McpTest):
    def end_by(self, ending):
        self.connect()
        self.text("write_file", path="file", content="work")
        self.run_command("sleep 1000 &")
        sandbox = self.sandbox()
        self.assertIn(f"sentry apply {sandbox['stage']}", self.greeting["instructions"])
        pidfds = self.watch_processes(sandbox["pid"])
        ending()
        for pidfd in pidfds:
            self.await_readable(pidfd)
        self.assertEqual((self.succeed("list", "--json"), os.listdir(self.work)), ("[]\n", []))
        self.succeed("apply", sandbox["stage"])
        self.assertEqual((self.work / "file").read_text(), "work")
        return self.server.wait(self.patience_s)

    def test_the_end_of_input_ends_the_sandbox_and_keeps_the_stage(self):
        self.assertEqual(self.end_by(lambda: self.server.stdin.close()), 0)

    def test_so_does_a_client_that_stops_reading(self):
        self.assertEqual(self.end_by(lambda: self.server.stdout.close()), 0)

    def test_so_does_sigkill(self):
        self.assertEqual(self.end_by(lambda: self.server.kill()), -signal.SIGKILL)
