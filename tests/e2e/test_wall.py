"""What a workload cannot reach. Every target is a file, process or socket that the test made."""
import os
import pathlib
import select
import socket
import stat
import subprocess

from support import SandboxTest, descendants

ROOT = ("--user", "root")


def filter_count(status):
    return int(status.partition("Seccomp_filters:")[2].split()[0])


class Files(SandboxTest):
    def setUp(self):
        super().setUp()
        self.secret = self.write(self.outside / "secret", "secret\n")

    def assert_all_fail(self, commands, *options):
        script = "".join(f"({command}) 2>/dev/null && echo 'worked: {command}'\n" for command in commands)
        self.assertEqual(self.output(*ROOT, *options, "sh", "-c", script + "echo tried"), "tried\n")

    def test_outside_is_unreachable_by_path_dots_or_links(self):
        (self.work / "absolute").symlink_to(self.secret)
        (self.work / "relative").symlink_to("../outside/secret")
        (self.work / "folder").symlink_to(self.outside)
        paths = [self.secret, "../outside/secret", f"../../../../../../..{self.secret}", "absolute", "relative",
                 "folder/secret", "/proc/self/cwd/../outside/secret", f"/proc/self/root{self.secret}",
                 f"/proc/1/root{self.secret}"]
        self.assert_all_fail([f"cat {path}" for path in paths] + [f"echo x >{path}" for path in paths] +
                             [f"ln {self.secret} hard", f"ln -s {self.secret} made && cat made"])
        self.assertEqual((os.listdir(self.outside), self.secret.read_text()), (["secret"], "secret\n"))

    def test_read_only_mount_cannot_be_changed(self):
        before = self.secret.stat()
        self.assert_all_fail(["echo x >/ro/secret", "echo x >/ro/new", "rm /ro/secret", "mv /ro/secret /ro/moved",
                              "mkdir /ro/d", "chmod 777 /ro/secret", "touch /ro/secret", "truncate -s0 /ro/secret",
                              "ln /ro/secret hard", "exec 3</ro/secret; echo x >/proc/self/fd/3",
                              "mount -o remount,bind,rw /ro; echo x >/ro/secret"], "--ro", f"{self.outside}:/ro")
        after = self.secret.stat()
        self.assertEqual((os.listdir(self.outside), after.st_ctime_ns, self.secret.read_text()),
                         (["secret"], before.st_ctime_ns, "secret\n"))

    def test_read_only_part_of_the_current_folder_stays_so(self):
        config = self.write(".git/config", "kept\n")
        self.assert_all_fail(["echo x >.git/config", "umount .git; echo x >.git/config", "umount .git; mv .git moved"],
                             "--ro", ".git")
        self.assertEqual(config.read_text(), "kept\n")

    def test_current_folder_can_be_made_read_only(self):
        self.assert_all_fail(["touch file"], "--ro", ".")

    def test_system_folders_hide_what_is_not_public(self):
        if not os.path.exists("/etc/shadow") or os.stat("/etc/shadow").st_mode & stat.S_IROTH:
            self.skipTest("the host has no private /etc/shadow")
        self.assert_all_fail(["head -c1 /etc/shadow >/dev/null", "chmod 644 /etc/shadow; head -c1 /etc/shadow >/dev/null"])

    def test_no_device_or_set_id_file_is_left_on_the_host(self):
        self.output(*ROOT, "sh", "-c", "mknod device c 1 3; cp /bin/true program; chmod 6755 program; true")
        self.assertIn("program", os.listdir(self.work))
        for path in self.work.iterdir():
            mode = path.lstat().st_mode
            self.assertFalse(stat.S_ISCHR(mode) or mode & (stat.S_ISUID | stat.S_ISGID), path)

    def test_other_descriptors_are_not_inherited(self):
        with open(self.secret) as file:
            listing = self.shell("ls /proc/$$/fd; true", pass_fds=[file.fileno()])
        self.assertEqual(listing.split(), ["0", "1", "2"])

    def test_stdin_cannot_be_reopened_for_writing(self):
        with open(self.secret) as file:
            self.assertNotEqual(self.sentry(*ROOT, "sh", "-c", "echo x >/dev/stdin", stdin=file).returncode, 0)
            self.assertNotEqual(self.sentry(*ROOT, "chmod", "777", "/dev/stdin", stdin=file).returncode, 0)
        self.assertEqual((self.secret.read_text(), stat.S_IMODE(self.secret.stat().st_mode)), ("secret\n", 0o644))


class Processes(SandboxTest):
    def test_host_process_cannot_be_seen_or_signalled(self):
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as bystander:
            listing = self.python(f"""
                import os, signal
                print(*sorted(int(name) for name in os.listdir("/proc") if name.isdigit()), os.getpid())
                try:
                    os.kill({bystander.pid}, signal.SIGTERM)
                except ProcessLookupError:
                    print("no such process")
            """, *ROOT)
            self.assertEqual(listing, "1 2 2\nno such process\n")
            self.assertEqual(bystander.communicate(b"alive")[0], b"alive")

    def test_each_process_beneath_the_launcher_is_filtered_and_has_no_privilege(self):
        sandbox = self.start("sh", "-c", "echo ready; exec cat", stdin=subprocess.PIPE)
        self.read_line(sandbox.stdout)
        inherited = filter_count(pathlib.Path(f"/proc/{sandbox.pid}/status").read_text())
        seen = set()
        for pid, name in descendants(sandbox.pid):
            try:
                status = pathlib.Path(f"/proc/{pid}/status").read_text()
            except (FileNotFoundError, ProcessLookupError):
                continue
            seen.add(name)
            self.assertGreater(filter_count(status), inherited, name)
            self.assertIn("NoNewPrivs:\t1\n", status, name)
            if name != "sentry-gofer":  # root's keeps those that let it act as root on the shared files
                self.assertIn("CapPrm:\t0000000000000000\n", status, name)
        self.assertLessEqual({"sentry-gofer", "sentry-warden", "sentry-kernel"}, seen)


class Sockets(SandboxTest):
    def assert_unreachable(self, family, address):
        with socket.socket(family) as listener:
            listener.bind(address)
            listener.listen()
            error = self.python(f"""
                import socket
                print(socket.socket({int(family)}).connect_ex({listener.getsockname()!r}))
            """, *ROOT)
            self.assertNotEqual(int(error), 0)
            self.assertEqual(select.select([listener], [], [], 0)[0], [])

    def test_host_socket_in_a_shared_folder(self):
        self.assert_unreachable(socket.AF_UNIX, str(self.work / "socket"))

    def test_abstract_host_socket(self):
        self.assert_unreachable(socket.AF_UNIX, "\0" + self.top.name)

    def test_host_loopback_port(self):
        self.assert_unreachable(socket.AF_INET, ("127.0.0.1", 0))

    def test_host_fifo_in_a_shared_folder(self):
        os.mkfifo(self.work / "fifo")
        with open(os.open(self.work / "fifo", os.O_RDWR | os.O_NONBLOCK), "rb", buffering=0) as fifo:
            self.assertEqual(self.output("sh", "-c", "(echo x 1<>fifo); echo tried"), "tried\n")
            self.assertIsNone(fifo.read(1))
