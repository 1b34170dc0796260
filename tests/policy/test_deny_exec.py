"""--deny-exec, and what docs/policy.md says that it cannot stop."""
import json

from policy_support import PolicyTest


class DenyExec(PolicyTest):
    def status(self, glob, script):
        return self.sentry("--deny-exec", glob, "bash", "-c", script).returncode

    def test_the_command_itself(self):
        result = self.sentry("--deny-exec", "id", "id")
        self.assertEqual((result.returncode, result.stdout), (126, ""))
        self.assertIn("matches --deny-exec id", result.stderr)
        self.assertNotIn("chmod", result.stderr)

    def test_globs_for_names_and_paths(self):
        self.write("tools/deep/run", "#!/bin/sh\n", 0o755)
        for glob, command in [("id", "id"), ("[h-j]?", "/bin/id"), ("/usr/bin/id", "/bin/id"), ("/bin/id", "/usr/bin/id"),
                              ("*/bin/i*", "id"), ("./tools/*", "cd tools/deep; ./run"), ("tools/", "tools/deep/run")]:
            with self.subTest(glob=glob):
                self.assertEqual(self.status(glob, command), 126)

    def test_other_programs_run(self):
        for glob in ("i", "bin", "/tmp/*", "./id"):
            self.assertEqual(self.status(glob, "id"), 0)

    def test_both_a_links_name_and_its_target_count(self):
        (self.work / "alias").symlink_to("/usr/bin/id")
        for glob in ("id", "alias", "./alias"):
            self.assertEqual(self.status(glob, "./alias"), 126)

    def test_interpreters(self):
        self.write("direct", "#!/usr/bin/id\n", 0o755)
        self.write("searched", "#!/usr/bin/env id\n", 0o755)
        for script in ("./direct", "./searched"):
            self.assertEqual(self.status("id", script), 126)

    def test_descriptors(self):
        program = """
            import os
            memory = os.memfd_create("copy")
            os.write(memory, open("/usr/bin/id", "rb").read())
            file = os.open("/usr/bin/id", os.O_RDONLY)
            for target in (file, f"/proc/self/fd/{file}", memory):
                try:
                    os.execve(target, ["id"], {})
                except PermissionError:
                    print("refused")
        """
        self.assertEqual(self.python(program, "--deny-exec", "id", "--deny-exec", "/memfd:*"), "refused\n" * 3)

    def test_stderr_is_not_flooded(self):
        result = self.sentry("--deny-exec", "id", "sh", "-c", "for i in $(seq 100); do /usr/bin/id 2>/dev/null; done")
        self.assertEqual(len(result.stderr.splitlines()), 20)
        self.assertIn("not shown", result.stderr)

    def test_a_refusal_is_in_the_audit_log(self):
        self.sentry("--deny-exec", "id", "--audit", self.outside / "audit", "sh", "-c", "/usr/bin/id")
        records = map(json.loads, (self.outside / "audit").read_text().splitlines())
        self.assertIn(("exec", "/usr/bin/id"), [(record.get("action"), record.get("subject")) for record in records])

    def test_it_is_only_a_guard_rail(self):
        self.assertEqual(self.status("id", "cp /usr/bin/id other && ./other"), 0)
        self.assertEqual(self.status("id", "/lib64/ld-linux-x86-64.so.2 /usr/bin/id"), 0)
