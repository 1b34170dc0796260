"""`sentry check`."""
import ctypes
import json

from policy_support import PolicyTest
from support import OWN_FAILURE, Settings

LANDLOCK_CREATE_RULESET, LANDLOCK_ASK_VERSION = 444, 1


class Host(PolicyTest):
    def test_platforms_are_those_that_run(self):
        platforms = self.report()["platforms"]
        self.assertEqual(list(platforms), ["seccomp", "ptrace", "kvm"])
        self.assertEqual(sum(offer["default"] for offer in platforms.values()), 1)
        for name, offer in platforms.items():
            result = self.subcommand("run", "--platform", name, "true")
            self.assertEqual(offer["available"], result.returncode == 0)
            self.assertIn(offer.get("reason", ""), result.stderr)
            self.assertEqual(self.subcommand("check", "--platform", name).returncode, 0 if offer["available"] else 1)

    def test_landlock_is_the_hosts(self):
        abi = max(ctypes.CDLL(None).syscall(LANDLOCK_CREATE_RULESET, None, 0, LANDLOCK_ASK_VERSION), 0)
        self.assertEqual(self.report()["landlock"], {"available": abi > 0, "abi": abi})

    def test_namespaces_are_the_callers_and_their_lack_is_shown(self):
        trials = [self.host([*Settings.wrapper, "unshare", *user, "--mount", "--pid", "--fork", "true"])
                  for user in (["--user"], [])]
        are_allowed = any(trial.returncode == 0 for trial in trials)
        self.assertEqual(self.report()["namespaces"]["available"], are_allowed)
        self.assertEqual("Landlock alone" not in self.subcommand("check").stdout, are_allowed)

    def test_text_names_each_topic(self):
        result = self.subcommand("check")
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        for topic in ("seccomp", "ptrace", "kvm", "Landlock", "namespaces", "cgroups"):
            self.assertRegex(result.stdout, rf"\n  {topic} +\S")

    def test_a_host_that_cannot_run_a_sandbox(self):
        result = self.host(["bash", "-c", 'ulimit -n 64; exec "$0" check --json', Settings.sentry])
        report = json.loads(result.stdout)
        self.assertEqual((result.returncode, report["usable"]), (1, False))
        self.assertIn("open files", report["platforms"]["seccomp"]["reason"])


class Policies(PolicyTest):
    def test_what_a_policy_would_allow(self):
        self.write(self.home / "data/file", "")
        policy = self.policy("ro: [~/data:/data]\nenv: [TOKEN=do-not-print]\ndeny-exec: [curl, wget]\nstrace: true\n")
        sandbox = self.report("--policy", policy, "--deny-exec", "nc")["sandbox"]
        self.assertIn({"path": "/data", "access": "ro", "host_path": f"{self.home}/data"}, sandbox["mounts"])
        self.assertIn({"path": str(self.work), "access": "rw", "host_path": str(self.work)}, sandbox["mounts"])
        self.assertIn("TOKEN", sandbox["env"])
        self.assertEqual(sandbox["options"], {"deny-exec": ["curl", "wget", "nc"], "strace": True})

        text = self.subcommand("check", policy).stdout
        self.assertRegex(text, f"ro +/data, from {self.home}/data\n")
        self.assertRegex(text, "deny-exec +wget\n")
        self.assertNotIn("do-not-print", text + json.dumps(sandbox))

    def test_limits_network_and_secrets_with_nothing_created(self):
        self.environment["TOKEN"] = "do-not-print"
        sandbox = self.report("--policy", self.policy(
            "allow: [a.example.com]\nsecret: [TOKEN@b.example.com]\naudit: ~/audit.jsonl\nstage: trial\npids: 9\n"))["sandbox"]
        self.assertEqual((sandbox["network"], sandbox["allow"], sandbox["pids"]),
                         ("allowlist", ["a.example.com", "b.example.com"], 9))
        self.assertIn({"path": str(self.work), "access": "staged", "host_path": str(self.work)}, sandbox["mounts"])
        self.assertNotIn("do-not-print", json.dumps(sandbox))
        self.assertEqual(list(self.home.iterdir()), [])

    def test_sizes_as_people_write_them(self):
        for size in ("512m", "512MiB", "512 MB", "0.5g", "536870912"):
            sandbox = self.report(self.policy(f"memory: {size}"))["sandbox"]
            self.assertEqual((sandbox["memory_bytes"], sandbox["network"]), (512 << 20, "none"))

    def test_it_refuses_what_run_would(self):
        self.assert_one_line(self.subcommand("check", "--policy", self.policy("rx: [.]")), OWN_FAILURE, ":2:")
        self.assert_one_line(self.subcommand("check", self.write("p.yaml", "version: 1")), OWN_FAILURE, "--trust-policy")
        self.assert_one_line(self.subcommand("check", "--strace", "true"), OWN_FAILURE, "unexpected argument")

    def test_names_stay_text(self):
        folder = self.work / "\x1b[2J\"\udcff"
        folder.mkdir()
        self.assertTrue(self.report("--strace", cwd=folder)["sandbox"]["workdir"].endswith('\\x1b[2J"\\xff'))
        self.assertNotIn("\x1b", self.subcommand("check", "--strace", cwd=folder).stdout)


class Surface(PolicyTest):
    def test_each_process_has_its_own_calls(self):
        surface = self.report("--surface")
        self.assertEqual(list(surface), ["workload", "sentry", "sentry_via_stub", "file_gofer", "network_gofer"])
        self.assertIn("rt_sigreturn", surface["workload"])
        self.assertLess(set(surface["workload"]), set(surface["sentry_via_stub"]))
        for call, holders in [("unlinkat", {"file_gofer"}), ("connect", {"network_gofer"}), ("execve", set()),
                              ("process_vm_readv", {"sentry"}), ("ptrace", set())]:
            self.assertEqual({name for name, calls in surface.items() if call in calls}, holders, call)

    def test_it_follows_the_platform(self):
        self.assertIn("ptrace", self.report("--surface", "--platform", "ptrace")["sentry"])
        self.assertEqual(self.report("--surface", "--platform", "kvm")["sentry_via_stub"], [])

    def test_text_has_the_same_calls(self):
        words = self.subcommand("check", "--surface").stdout.split()
        for calls in self.report("--surface").values():
            self.assertIn(" ".join([str(len(calls)), *calls]), " ".join(words))
