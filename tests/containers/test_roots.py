"""Building a container's root, from an image that may be hostile."""
import os

from bundles import ContainerTest, bind, memory


class Destinations(ContainerTest):
    def test_a_link_out_of_the_root_stays_in_it(self):
        source = self.write("source/file", "mounted\n").parent
        for number, target in enumerate((str(self.outside), f"../../../../../../../..{self.outside}")):
            with self.subTest(target):
                name = f"box{number}"
                (self.root(name) / "data").symlink_to(target)
                output = self.contain(f"cat {self.outside}/deep/file", name, mounts=[bind(source, "/data/deep")])
                self.assertEqual((output, os.listdir(self.outside)), ("mounted\n", []))

    def test_what_a_dangling_link_lacks_is_made(self):
        (self.root() / "etc/resolv.conf").symlink_to("../run/resolver/link")
        (self.root() / "run").symlink_to("/var/run")
        mounts = [bind(self.write("file", "mounted\n"), "/etc/resolv.conf")]
        self.assertEqual(self.contain("cat /etc/resolv.conf /var/run/resolver/link", mounts=mounts), "mounted\nmounted\n")

    def test_a_loop_or_a_link_of_proc_is_an_error(self):
        for number, target in enumerate(("data", "missing/../data", "/proc/self/root/etc")):
            with self.subTest(target):
                name = f"box{number}"
                (self.root(name) / "data").symlink_to(target)
                result = self.attempt("true", name, mounts=[memory("/data")])
                self.assertNotEqual(result.returncode, 0)
                self.assertRegex(result.stderr, "(?i)/data.*too many levels")

    def test_a_read_only_root_gets_its_mount_points_and_the_image_does_not(self):
        before = sorted(os.listdir(self.root()))
        output = self.contain("pwd; touch /new/mount/file && touch /file 2>&1; :", read_only=True,
                              mounts=[memory("/new/mount")], process={"cwd": "/made/too"})
        self.assertEqual(output, "/made/too\ntouch: cannot touch '/file': Read-only file system\n")
        self.assertEqual(sorted(os.listdir(self.root())), before)


class Mounts(ContainerTest):
    def test_a_tmpfs_can_start_with_what_it_covers(self):
        data = self.root() / "data"
        file = self.write(data / "sub/deep/file", "x" * 200000, 0o640)
        os.chown(file, 5, 6)
        (data / "link").symlink_to("/etc")
        os.mkfifo(data / "fifo")
        for number in range(300):
            (data / f"sub/{number}").touch()
        script = "cd /data; ls; readlink link; stat -c '%a %u %g %s' sub/deep/file; ls sub | wc -l; stat -fc %T .; rm -r sub"
        self.assertEqual(self.contain(script, mounts=[memory("/data", "tmpcopyup")]), "link\nsub\n/etc\n640 5 6 200000\n301\ntmpfs\n")
        self.assertTrue(file.exists())

    def test_options_hold(self):
        script = "stat -c %a /small; cp /usr/bin/true /small && /small/true; head -c 2M /dev/zero >/small/big; :"
        result = self.attempt(script, mounts=[memory("/small", "size=1m", "mode=710", "noexec")])
        self.assertEqual(result.stdout, "710\n")
        self.assertRegex(result.stderr, "Permission denied\n.*No space left")

    def test_masked_and_read_only_paths_hold_against_root(self):
        self.write(self.root() / "etc/key", "private")
        self.write(self.root() / "keys/key", "private")
        linux = {"maskedPaths": ["/etc/key", "/keys", "/proc/version", "/no/such", "/etc/key/beneath"],
                 "readonlyPaths": ["/proc/sys", "/no/such"]}
        result = self.attempt("""
            umount /etc/key /keys /proc/sys 2>/dev/null; mount -o remount,bind,rw /proc/sys 2>/dev/null
            cat /etc/key /proc/version; ls /keys; echo other >/proc/sys/kernel/hostname""", linux=linux)
        self.assertEqual(result.stdout, "")
        self.assertRegex(result.stderr, r"\A[^\n]*hostname: Read-only file system\n\Z")

    def test_a_device_gets_its_name_mode_and_owner(self):
        devices = [{"path": "/dev/more/zeros", "type": "c", "major": 1, "minor": 5, "fileMode": 0o640, "uid": 5, "gid": 6}]
        self.assertEqual(self.contain("stat -c '%a %u %g' /dev/more/zeros; head -c 2 /dev/more/zeros", linux={"devices": devices}),
                         "640 5 6\n\0\0")

    def test_a_sysctl_is_set_before_its_folder_becomes_read_only(self):
        linux = {"sysctl": {"kernel.shmmax": "12345"}, "readonlyPaths": ["/proc/sys"]}
        self.assertEqual(self.contain("cat /proc/sys/kernel/shmmax", linux=linux), "12345\n")


class Processes(ContainerTest):
    def test_the_home_comes_from_the_image(self):
        self.write(self.root() / "etc/passwd", "broken\nlonger:x:70:7::/wrong:\nseven:x:7:7::/home/seven:/bin/sh")
        for user, home in ((7, "/home/seven\n"), (8, "/\n")):
            self.assertEqual(self.contain("echo $HOME", process={"user": {"uid": user, "gid": 7}}), home)

    def test_accounts_that_are_a_fifo_hold_nothing_up(self):
        os.mkfifo(self.root() / "etc/passwd")
        self.assertEqual(self.contain("", process={"args": ["printenv", "HOME"]}), "/\n")

    def test_the_first_process_is_pid_1_and_an_exec_has_no_parent_inside(self):
        self.keep("box", "echo $$ $PPID >/ids")
        self.assertEqual(self.enter("box", "cat /ids; echo $PPID; kill -KILL 1; test -d /proc/1/fd"), "1 0\n0\n")
