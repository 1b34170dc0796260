"""--tool, on toolchains that are only their files."""
import subprocess

from policy_support import PolicyTest
from support import OWN_FAILURE

CREDENTIAL = "hunter2-credential"

# For each tool, a file that it needs and files that hold credentials.
HOMES = {
    "rust": (".rustup/settings.toml", [".cargo/credentials", ".cargo/credentials.toml", ".cargo/credentials.toml.bak"]),
    "node": (".npm/_cacache/index", [".npmrc", ".npm/_logs/debug.log", ".nvm/versions/node/v20/etc/npmrc"]),
    "python": (".cache/pip/wheel", [".pypirc", ".netrc", ".config/pip/pip.conf", ".pyenv/versions/3.12/pip.conf",
                                    ".local/share/uv/credentials/credentials.toml"]),
    "go": ("go/pkg/mod/module", [".config/go/env", "go/pkg/mod/cache/vcs/0a/config"]),
    "java": (".m2/repository/a.jar", [".m2/settings.xml", ".m2/settings-security.xml", ".gradle/gradle.properties",
                                      ".gradle/daemon/8/daemon.out.log", ".ivy2/.credentials"]),
}


class Tools(PolicyTest):
    def test_each_shows_its_files_and_no_credential(self):
        for needed, credentials in HOMES.values():
            self.write(self.home / needed, "needed\n")
            for name in credentials:
                self.write(self.home / name, CREDENTIAL)
        for tool, (needed, credentials) in HOMES.items():
            with self.subTest(tool=tool):
                script = f"cd; echo more >>{needed}; cat {' '.join(credentials)} 2>/dev/null || grep -r '' ."
                self.assertEqual(self.shell(script, "--tool", tool), f"./{needed}:needed\n./{needed}:more\n")
                self.assertEqual((self.home / needed).read_text(), "needed\n")

    def test_its_programs_are_found(self):
        self.write(self.home / ".cargo/bin/cargo-made-up", "#!/bin/sh\necho ran\n", 0o755)
        self.assertEqual(self.output("--policy", self.policy("tool: rust"), "cargo-made-up"), "ran\n")

    def test_a_home_without_the_tool_is_fine(self):
        self.assertEqual(self.shell("ls -A ~", *(f"--tool={tool}" for tool in HOMES)), "")

    def test_variables_that_move_it_are_followed(self):
        for folder in (self.outside / "c[a]rgo", self.work / ".cargo"):
            self.write(folder / "registry", "")
            self.write(folder / "credentials.old", CREDENTIAL)
            self.environment["CARGO_HOME"] = str(folder)
            self.assertEqual(self.shell('ls "$CARGO_HOME"; touch "$CARGO_HOME/new"', "--tool", "rust"), "registry\n")
            self.assertEqual((folder / "new").exists(), self.work in folder.parents)

    def test_another_user_is_told_where_it_is(self):
        self.write(self.home / ".cargo/registry", "")
        self.assertEqual(self.shell('ls "$CARGO_HOME"', "--tool", "rust", "--user", "4321"), "registry\n")

    def test_configuration_is_hidden_only_with_a_credential(self):
        for text, is_hidden in [("[build]\njobs = 2\n", False), ('index = "https://example.test/a@b"\n', False),
                                (f'[registry]\ntoken = "{CREDENTIAL}"\n', True),
                                (f'proxy = "http://me:{CREDENTIAL}@example.test/"\n', True)]:
            path = self.write(self.home / ".cargo/config.toml", text)
            result = self.sentry("--tool", "rust", "cat", path)
            self.assertEqual((result.stdout, "is hidden" in result.stderr), ("" if is_hidden else text, is_hidden))

    def test_configuration_that_only_the_gofer_could_read_is_hidden(self):
        path = self.write(self.home / ".cargo/config.toml", f'token = "{CREDENTIAL}"\n', 0)
        result = self.sentry("--tool", "rust", "--user", "root", "cat", path)
        self.assertEqual((result.stdout, "is hidden" in result.stderr), ("", True))

    def test_a_credential_behind_a_link_or_made_later_is_hidden(self):
        target = self.write(self.home / ".cargo/kept", CREDENTIAL)
        (self.home / ".cargo/credentials").symlink_to(target)
        process = self.start("--tool", "rust", "sh", "-c", "echo ready; read line; cat ~/.cargo/kept ~/.cargo/cred*",
                             stdin=subprocess.PIPE)
        self.read_line(process.stdout)
        self.write(self.home / ".cargo/credentials.toml", CREDENTIAL)
        self.assertEqual(process.communicate("\n")[0], "")

    def test_a_mount_of_the_same_folder_wins_but_hides_the_same(self):
        self.write(self.home / ".cargo/credentials.toml", CREDENTIAL)
        self.assertEqual(self.shell("touch ~/.cargo/new; ls ~/.cargo", "--tool", "rust", "--rw", "~/.cargo"), "new\n")
        self.assertTrue((self.home / ".cargo/new").exists())

    def test_the_whole_home_is_never_shared(self):
        self.environment["GOPATH"] = str(self.home)
        self.assert_one_line(self.sentry("--tool", "go", "true"), OWN_FAILURE, "GOPATH", "whole home")

    def test_a_planted_link_is_refused(self):
        self.environment["CARGO_HOME"] = str(self.work / ".cargo")
        (self.work / ".cargo").symlink_to(self.outside)
        self.assert_one_line(self.sentry("--tool", "rust", "true"), OWN_FAILURE, "symbolic link")
