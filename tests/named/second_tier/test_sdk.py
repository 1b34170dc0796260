"""`sentry mcp` with the official MCP SDK, which the test installs from npm."""
import os
import pathlib
import shutil
import sys
import unittest

HERE = pathlib.Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

from named import NamedTest  # noqa: E402

SDK = "@modelcontextprotocol/sdk@1"


@unittest.skipUnless(shutil.which("npm") and shutil.which("node"), "it needs node and npm")
class OfficialSdk(NamedTest):
    def test_a_session_from_greeting_to_apply(self):
        client = self.top / "client"
        client.mkdir()
        shutil.copy(HERE / "client.mjs", client)
        install = self.host(["npm", "install", "--prefix", client, "--ignore-scripts", "--no-audit", "--no-fund", SDK], env=os.environ)
        self.assertEqual(install.returncode, 0, install.stderr)

        greeting = self.write("greeting", "hello\n")
        self.write(self.outside / "secret", "private")
        session = self.host([shutil.which("node"), client / "client.mjs", self.work, *self.program_line("mcp")])
        self.assertEqual(session.returncode, 0, session.stderr)
        self.await_true(lambda: self.succeed("list", "--json") == "[]\n")
        self.assertEqual(greeting.read_text(), "hello\n")
        self.succeed("apply", session.stdout.strip())
        self.assertEqual(greeting.read_bytes().decode(), "héllo 🌍\n")
