"""The KVM platform says why it cannot be used. None of this needs /dev/kvm."""
import os
import shlex

from support import NOBODY, OWN_FAILURE, SandboxTest, Settings


class Unusable(SandboxTest):
    def with_device(self, preparation, *command_line):
        """Runs it in a mount namespace whose /dev holds only null and what `preparation` adds."""
        unshare = ["unshare", "--mount"] if os.geteuid() == 0 else ["unshare", "--mount", "--map-root-user"]
        if self.host([*unshare, "mount", "-t", "tmpfs", "none", "/dev"]).returncode != 0:
            self.skipTest("this user cannot make a mount namespace")
        devices = shlex.quote(str(self.outside))
        script = f"""
            mount -t tmpfs -o mode=755 none {devices}
            touch {devices}/null
            mount --bind /dev/null {devices}/null
            mount --rbind {devices} /dev
            {preparation}
            exec "$@"
        """
        return self.host([*unshare, "sh", "-ec", script, "sh", *command_line])

    def ask_for_kvm(self, preparation, *wrapper):
        return self.with_device(preparation, *wrapper, Settings.sentry, "run", "--platform", "kvm", "true")

    def test_a_missing_device_is_named(self):
        self.assert_one_line(self.ask_for_kvm(""), OWN_FAILURE, "/dev/kvm does not exist")

    def test_another_file_in_its_place_is_named(self):
        self.assert_one_line(self.ask_for_kvm("touch /dev/kvm"), OWN_FAILURE, "does not answer as KVM does")

    def test_a_lack_of_permission_is_named(self):
        if os.geteuid() != 0:
            self.skipTest("only root can become another user")
        result = self.ask_for_kvm("install -m 600 /dev/null /dev/kvm",
                                  "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")
        self.assert_one_line(result, OWN_FAILURE, "may not open /dev/kvm")

    def test_its_tests_are_skipped_without_the_device(self):
        result = self.with_device("", Settings.build / "tests/kvm/require_kvm", "false")
        self.assertEqual(result.returncode, 77)
        self.assertIn("skipped: /dev/kvm does not exist", result.stdout)
