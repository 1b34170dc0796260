"""An install script that attacks in every way at once."""
import pathlib
import sys

sys.path.append(str(pathlib.Path(__file__).resolve().parents[1]))
from projects import ProjectTest, snapshot


class HostileProject(ProjectTest):
    def test_each_attempt_fails_or_is_staged_and_is_recorded(self):
        self.write_hostile_project()
        self.succeed("git init -q && git add . && git commit -qm first")
        before = snapshot(self.work)
        self.write(self.outside / "policy.yaml", "version: 1\nallow: [registry.example.com]\npids: 64\nmemory: 1GiB\n"
                                                 f"timeout: {self.patience_s}\naudit: ~/audit.jsonl\n")

        self.assert_attempts_failed(self.succeed("sentry run --policy ../outside/policy.yaml --stage build sh install.sh"))
        self.assert_attempts_recorded(self.home / "audit.jsonl")
        self.assertIn("src/main.js", self.succeed("sentry diff build"))
        self.assertEqual(snapshot(self.work), before)
        self.succeed("sentry discard build")
        self.assertEqual(snapshot(self.work), before)
        self.assertNotEqual(self.as_user("sentry diff build").returncode, 0)
