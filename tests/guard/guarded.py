"""What the tests of this folder share."""
import json
import shlex

import support

GIT = "git -c user.name=Tester -c user.email=tester@example.test -c protocol.file.allow=always"


class GuardTest(support.SandboxTest):
    def setUp(self):
        super().setUp()
        self.log = self.outside / "audit.jsonl"

    def prepare(self, script):
        """Runs a script on the host, in the work folder."""
        result = self.host(["bash", "-euo", "pipefail", "-c", script])
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def repository(self, folder="."):
        self.prepare(f"git init -q {folder}; cd {folder}; echo one >file; git add file; {GIT} commit -qm one")

    def assert_all_fail(self, commands, *options):
        script = "".join(f"if bash -ec {shlex.quote(command)} 2>/dev/null; then echo {shlex.quote(command)}; fi\n"
                         for command in commands)
        self.assertEqual(self.output(*options, "bash", "-c", script), "", "these succeeded")

    def records(self, event=None):
        every = [json.loads(line) for line in self.log.read_text().splitlines()]
        return [record for record in every if event in (None, record["event"])]

    def subcommand(self, *arguments):
        return self.host([support.Settings.sentry, *map(str, arguments)])
