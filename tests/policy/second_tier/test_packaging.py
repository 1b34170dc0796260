"""sentry as it is shipped: installed, unpacked from its package, and built from a git URL."""
import os
import pathlib
import shutil

from support import Settings, SlowTest

SOURCE = pathlib.Path(__file__).resolve().parents[3]


class Packaging(SlowTest):
    def tool(self, *words, **overrides):
        """Skips the test if a program of the host's, which is given by name, is missing."""
        if isinstance(words[0], str) and not shutil.which(words[0], path=self.environment["PATH"]):
            self.skipTest(f"{words[0]} is not installed")
        result = self.host([*map(str, words)], **overrides)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result.stdout

    def assert_works(self, prefix):
        sentry = prefix / "bin/sentry"
        policy = self.write(self.outside / "policy.yaml", "version: 1\nenv: [WORD=shipped]\nstage: trial\n")
        self.tool(sentry, "run", "--policy", policy, "sh", "-c", "echo $WORD >file")
        self.assertIn("+shipped", self.tool(sentry, "diff", "trial", "--patch"))
        self.tool(sentry, "check")
        self.tool(prefix / "bin/sentry-runsc", "--version")

        self.assertEqual({path.name for path in (prefix / "libexec/sentry").iterdir()},
                         {path.name for path in pathlib.Path(Settings.sentry).parent.glob("sentry*")})
        for page, phrase in (("sentry", "--policy"), ("sentry-policy", "version: 1"), ("sentry-runsc", "create")):
            self.assertIn(phrase, self.tool("man", "-M", prefix / "share/man", page))
        completion = prefix / "share/bash-completion/completions/sentry"
        self.assertIn("_sentry", self.tool("bash", "-c", 'source "$0"; complete -p sentry', completion))
        self.assertTrue((prefix / "share/doc/sentry/docs/ci.md").exists())

    def test_an_installed_tree_can_be_moved(self):
        self.tool("cmake", "--install", Settings.build, "--prefix", self.top / "first")
        self.assert_works((self.top / "first").rename(self.top / "moved"))

    def test_debian_package(self):
        self.tool("dpkg-shlibdeps", "--version")
        self.tool("cpack", "--config", Settings.build / "CPackConfig.cmake", "-B", self.top / "package")
        (package,) = (self.top / "package").glob("sentry_*_amd64.deb")
        self.assertRegex(self.tool("dpkg-deb", "--field", package, "Depends"), "libc6.*libssl")
        for line in self.tool("dpkg-deb", "--contents", package).splitlines():
            self.assertRegex(line, r"^(drwxr-xr-x|-rwxr-xr-x|-rw-r--r--|lrwxrwxrwx) root/root .* \./usr/")
        # dpkg checks the dependencies, in a sandbox so that the host stays as it is.
        options = ["--user=root", "--overlay=/var/lib/dpkg", "--tmpfs=/var/log", f"--ro={package}"]
        self.assertIn("sentry version", self.shell(f"dpkg --no-triggers -i {package} && /usr/bin/sentry --version", *options))
        self.tool("dpkg-deb", "--extract", package, self.top / "root")
        self.assert_works(self.top / "root/usr")

    def test_built_from_a_git_url(self):
        if not (SOURCE / ".git").exists():
            self.skipTest("the sources are not in a repository")
        clone = self.top / "clone"
        self.write(self.home / ".gitconfig", "[safe]\ndirectory = *\n")
        self.tool("git", "clone", "--depth=1", SOURCE.as_uri(), clone)
        self.tool("cmake", "-S", clone, "-B", clone / "build", "-DCMAKE_BUILD_TYPE=Debug")
        self.tool("cmake", "--build", clone / "build", "--parallel", os.cpu_count())
        self.tool("cmake", "--install", clone / "build", "--prefix", self.top / "prefix")
        shutil.rmtree(clone)
        self.assert_works(self.top / "prefix")
