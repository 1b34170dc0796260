"""What the tests of policies share."""
import json

from support import SandboxTest, Settings


class PolicyTest(SandboxTest):
    def policy(self, text):
        """Writes a policy outside the workspace, from its text after the version."""
        path = self.outside / "policy.yaml"
        path.write_text("version: 1\n" + text)
        return path

    def subcommand(self, *words, **overrides):
        return self.host([*Settings.wrapper, Settings.sentry, *map(str, words)], **overrides)

    def report(self, *options, **overrides):
        result = self.subcommand("check", "--json", *options, **overrides)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return json.loads(result.stdout)
