"""--hide."""
import guarded
import support


class HideTest(guarded.GuardTest):
    def visible(self, *globs):
        options = [word for glob in globs for word in ("--hide", glob)]
        return self.shell("find . -type f | cut -c3- | sort", *options).split()

    def test_globs_follow_gitignore(self):
        files = [".env", "a/.env", "a/b/key.pem", "a/key.pem", "b/a/key.pem", "key.pem"]
        for name in files:
            self.write(name, "secret")
        for glob, hidden in {".env": [".env", "a/.env"], "./.env": [".env"], "**/.env": [".env", "a/.env"],
                             "a/*.pem": ["a/key.pem"], "a/**/*.pem": ["a/b/key.pem", "a/key.pem"],
                             "**/a/key.pem": ["a/key.pem", "b/a/key.pem"], "b/": ["a/b/key.pem", "b/a/key.pem"],
                             "a/**": ["a/.env", "a/b/key.pem", "a/key.pem"], f"{self.work}/k?y.[op]em": ["key.pem"],
                             "~/../work/a/b": ["a/b/key.pem"]}.items():
            with self.subTest(glob):
                self.assertEqual(self.visible(glob), [name for name in files if name not in hidden])

    def test_a_hidden_file_can_be_neither_seen_nor_changed(self):
        self.write("config/.env", "secret")
        self.write("other", "other")
        self.assert_all_fail(["cat config/.env", "stat config/.env", "ls -A config | grep env", "rm config/.env",
                              "echo x >config/.env", "mv other config/.env", "ln config/.env alias", "rm -r config",
                              "ln -s config/.env link; cat link", "mv config moved; cat moved/.env",
                              "mkdir .env"], "--hide", ".env")
        self.assertEqual((self.work / "moved/.env").read_text(), "secret")

    def test_it_holds_in_every_kind_of_share(self):
        self.write(self.outside / "keys/token", "secret")
        for flag in ("--ro", "--rw", "--overlay"):
            for glob in ("token", self.outside / "keys/tok*"):
                self.assertEqual(self.output(flag, f"{self.outside}:/data", "--hide", glob, "ls", "/data/keys"), "")

    def test_a_path_is_hidden_under_its_other_names(self):
        self.write("real/settings", "secret")
        self.prepare("ln -s real/settings .env; ln real/settings hard")
        self.assertEqual(self.visible("./.env"), [])

    def test_a_second_share_does_not_uncover_a_name(self):
        self.write("secrets/keys/token", "secret")
        (self.work / "vendor").symlink_to("secrets/keys")
        for share in ("secrets", "secrets/keys/token", "vendor"):
            result = self.sentry("--hide", "secrets", "--ro", f"{share}:/data", "true")
            self.assertEqual(result.returncode, support.OWN_FAILURE)
            self.assertIn("it is hidden", result.stderr)

    def test_a_name_above_every_share_is_not_hidden(self):
        self.write("file", "shown")
        self.assertEqual(self.output("--hide", self.work.name, "--hide", self.top.name, "cat", "file"), "shown")

    def test_a_folder_with_odd_characters_is_no_glob(self):
        folder = self.write("[x]*/.env", "secret").parent
        self.assertEqual(self.output("--hide", "./.env", "ls", "-A", cwd=folder), "")

    def test_a_name_leaves_the_system_folders_alone(self):
        self.assertEqual(self.output("--hide", "passwd", "ls", "/etc/passwd"), "/etc/passwd\n")
        self.assert_all_fail(["cat /etc/passwd"], "--hide", "/etc/passwd")

    def test_a_watcher_hears_nothing_of_it(self):
        process = self.start("--hide", ".env", "python3", "-uc", "import ctypes, os\n"
                             "libc = ctypes.CDLL(None); fd = libc.inotify_init()\n"
                             "libc.inotify_add_watch(fd, b'.', 0x100); print('ready')\n"
                             "print(os.read(fd, 4096)[16:].split(b'\\0')[0].decode())")
        self.assertEqual(self.read_line(process.stdout), "ready\n")
        self.write(".env", "secret")
        self.write("plain", "plain")
        self.assertEqual(self.read_line(process.stdout), "plain\n")

    def test_bad_uses_are_refused(self):
        self.assert_one_line(self.sentry("--hide", "!keep", "true"), support.OWN_FAILURE, "negated")
        result = self.sentry("--hide", self.outside, "--ro", self.outside, "true")
        self.assertEqual(result.returncode, support.OWN_FAILURE)
        self.assertIn(f"cannot share {self.outside}: it is hidden", result.stderr)
