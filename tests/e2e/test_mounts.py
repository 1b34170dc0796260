"""What the sandbox sees of the host's files, and where its writes go."""
import ctypes
import os
import pathlib
import shutil

from support import SandboxTest

IN_OPEN = 0x20


class Defaults(SandboxTest):
    def test_current_folder_is_writable_at_the_same_path(self):
        self.write("in", "hello\n")
        self.assertEqual(self.shell("pwd; mkdir d; tr a-z A-Z <in >d/out; rm in"), f"{self.work}\n")
        self.assertEqual((self.work / "d/out").read_text(), "HELLO\n")
        self.assertFalse((self.work / "in").exists())

    def test_root_holds_nothing_else(self):
        allowed = set("bin dev etc lib lib32 lib64 libx32 opt proc run sbin sys tmp usr var".split())
        self.assertLessEqual(set(self.output("ls", "-A", "/").split()), allowed | {self.top.parts[1]})
        self.assertEqual(self.output("ls", "-A", self.top), "home\nwork\n")

    def test_private_folders_start_empty_and_vanish(self):
        self.write(self.home / "key", "secret")
        name = self.top.name + "-file"
        script = f"""
            for folder in /tmp /var/tmp /run /dev/shm "$HOME"; do
                test ! -e "$folder/{name}"
                echo x >"$folder/{name}"
            done
            ls -A "$HOME"
        """
        for _ in range(2):
            self.assertEqual(self.shell(script), name + "\n")
        for folder in ("/tmp", "/var/tmp", "/run", "/dev/shm", self.home):
            self.assertFalse(pathlib.Path(folder, name).exists())

    def test_writes_to_system_folders_vanish(self):
        name = f"/usr/bin/{self.top.name}"
        self.assertEqual(self.shell(f"echo x >{name}; cat {name}", "--user", "root"), "x\n")
        self.assertFalse(os.path.exists(name))
        self.shell(f"test ! -e {name}")

    def test_broad_folders_are_not_shared_unasked(self):
        self.write(self.home / "key", "secret")
        for folder in ("/", self.home, self.top, "/etc", "/proc"):
            result = self.sentry("sh", "-c", "pwd; ls -A", cwd=folder)
            self.assertEqual((result.returncode, result.stdout), (0, f"{self.home}\n"))
            self.assertRegex(result.stderr, rf"\Asentry: [^\n]*{folder}, is not shared because[^\n]*\n\Z")

    def test_home_is_shared_when_asked(self):
        self.write(self.home / "key", "secret")
        result = self.sentry("--rw", ".", "cat", "key", cwd=self.home)
        self.assertEqual((result.stdout, result.stderr), ("secret", ""))

    def test_project_in_the_home_folder_is_shared_alone(self):
        self.write(self.home / "key", "secret")
        project = self.write(self.home / "src/project/file", "").parent
        script = 'mkdir ../sibling; cd "$HOME"; find . | sort'
        self.assertEqual(self.shell(script, cwd=project).split(),
                         [".", "./src", "./src/project", "./src/project/file", "./src/sibling"])
        self.assertFalse((self.home / "src/sibling").exists())


class Options(SandboxTest):
    def setUp(self):
        super().setUp()
        self.file = self.write(self.outside / "file", "old\n")

    def test_ro_at_its_own_path_and_elsewhere(self):
        self.assertEqual(self.output("--ro", "../outside", "cat", self.file), "old\n")
        self.assertEqual(self.output("--ro", f"{self.outside}:/a/b", "cat", "/a/b/file"), "old\n")

    def test_rw(self):
        self.shell("echo new >/data/file", "--rw", f"{self.outside}:/data")
        self.assertEqual(self.file.read_text(), "new\n")

    def test_the_host_name_resolves_and_a_shared_hosts_file_is_left_alone(self):
        self.assertEqual(self.python("import socket; print(socket.gethostbyname(socket.gethostname()))"), "127.0.1.1\n")
        self.output("--rw", f"{self.file}:/etc/hosts", "true")
        self.assertEqual(self.file.read_text(), "old\n")

    def test_single_file(self):
        self.write(self.outside / "other", "")
        self.assertEqual(self.shell(f"echo new >>{self.file}; ls {self.outside}", "--rw", self.file), "file\n")
        self.assertEqual(self.output("--ro", f"{self.file}:/etc/hostname", "cat", "/etc/hostname"), "old\nnew\n")

    def test_overlay_throws_writes_away(self):
        script = "cd /cache; echo new >>file; mkdir made; mv file made/moved; cat made/moved; ls"
        self.assertEqual(self.shell(script, "--overlay", f"{self.outside}:/cache"), "old\nnew\nmade\n")
        self.assertEqual((os.listdir(self.outside), self.file.read_text()), (["file"], "old\n"))

    def test_tmpfs_hides_what_is_beneath(self):
        self.write("build/old", "")
        self.assertEqual(self.shell("touch build/new; ls build", "--tmpfs", self.work / "build"), "new\n")
        self.assertEqual(os.listdir(self.work / "build"), ["old"])

    def test_order_of_nested_mounts_does_not_matter(self):
        inner, outer = ["--ro", f"{self.outside}:/a/b"], ["--tmpfs", "/a"]
        for options in (inner + outer, outer + inner):
            self.assertEqual(self.output(*options, "cat", "/a/b/file"), "old\n")

    def test_link_and_colon_in_a_host_path(self):
        (self.top / "a:b").symlink_to(self.outside)
        self.assertEqual(self.output("--ro", self.top / "a:b", "cat", self.top / "a:b/file"), "old\n")

    def test_workdir(self):
        (self.work / "sub").mkdir()
        self.assertEqual(self.output("--workdir", "/usr/bin", "pwd"), "/usr/bin\n")
        self.assertEqual(self.output("--workdir", "sub", "pwd"), f"{self.work}/sub\n")

    def test_rootfs(self):
        root = self.outside
        self.write(root / "etc/passwd", "alice:x:77:88::/home/alice:/bin/sh\n")
        (root / "bin").mkdir()
        shutil.copy("/bin/busybox", root / "bin/sh")
        script = "cat /file; echo new >/file; test ! -e /usr; test -d /proc/self; echo $(id -u) $(id -g) $HOME"
        self.assertEqual(self.output("--rootfs", root, "--user", "alice", "sh", "-ec", script),
                         "old\n77 88 /home/alice\n")
        self.assertEqual((sorted(os.listdir(root)), self.file.read_text()), (["bin", "etc", "file"], "old\n"))

    def test_a_fifo_among_the_accounts_of_a_rootfs_is_not_opened(self):
        """It stands for a device, on which opening alone can act."""
        accounts = self.outside / "etc/passwd"
        accounts.parent.mkdir()
        os.mkfifo(accounts)
        libc = ctypes.CDLL(None)
        with open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as events:
            self.assertGreater(libc.inotify_add_watch(events.fileno(), bytes(accounts), IN_OPEN), 0)
            self.assertIn("no user", self.sentry("--rootfs", self.outside, "--user", "alice", "true").stderr)
            self.assertIsNone(events.read(4096))
