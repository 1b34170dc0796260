"""Programs that lean on the kernel: debuggers, sandboxes, a browser and a stress tester."""
from support import SlowTest

# Those that exercise syscalls, and need neither hardware nor privilege.
STRESSORS = """access alarm brk chdir chmod chown clock close dentry dir dup epoll eventfd fallocate fcntl fifo flock
    fork fstat futex get getdent getrandom inotify itimer kill link lockf lockofd madvise memfd mincore mknod mmap
    mprotect mq mremap msg msync nanosleep open pidfd pipe poll prctl pthread pty rename rlimit seal seek sem
    sem-sysv sendfile shm shm-sysv sigfd signal sigpipe sigq sigsegv sigsuspend sock sockfd sockpair splice symlink
    sync-file tee timer timerfd udp utime vfork vm-rw vm-splice wait xattr yield""".split()


class Tools(SlowTest):
    def test_tmux(self):
        self.assertRegex(self.shell("""
            tmux new-session -d -x 100 -y 30 sh
            tmux send-keys 'echo sum=$((6 * 7)) $(tty) $(tput cols); tmux wait-for -S done' Enter
            tmux wait-for done
            until tmux capture-pane -p | grep sum=42; do sleep 0.1; done
            tmux kill-server
        """), r"sum=42 /dev/pts/\d+ 100")

    def test_gdb(self):
        self.write("twice.c", "int twice(int n)\n{\n\treturn 2 * n;\n}\nint main(void) { return twice(21); }\n")
        session = self.shell("""
            gcc -g twice.c -o twice
            gdb -batch -ex 'break twice' -ex run -ex backtrace -ex 'print twice' -ex 'set var n = 2' -ex stepi \\
                -ex finish -ex continue ./twice
        """)
        self.assertRegex(session, r"(?s)twice \(n=21\).*in main.*Value returned is \$2 = 4.*exited with code 04")

    def test_strace(self):
        self.write("file", "text")
        trace = self.shell("strace -f -o trace sh -c 'cat file | wc -c' >&2; cat trace")
        for pattern in (r'execve\("[^"]*/cat"', r'openat\(AT_FDCWD, "file"', r"SIGCHLD", r"exited with 0"):
            self.assertRegex(trace, pattern)

    def test_bubblewrap(self):
        self.assertEqual(self.shell("""
            bwrap --unshare-all --uid 7 --hostname inner --ro-bind /usr /usr --symlink usr/bin /bin \\
                --symlink usr/lib /lib --symlink usr/lib64 /lib64 --proc /proc --dev /dev --tmpfs /tmp \\
                sh -c 'echo $$ $(id -u) $(uname -n) $(ls /); touch /usr/file 2>/dev/null || echo read-only'
        """, "--user", "nobody"), "2 7 inner bin dev lib lib64 proc tmp usr\nread-only\n")

    def test_procps(self):
        report = self.shell("ps -eo pid,ppid,comm; top -bn1; free")
        self.assertRegex(report, r"(?s)1 +0 init\n +2 +1 bash\n.*Tasks: +3 total.*Mem: +[1-9]")

    def test_chromium_renders_a_page(self):
        self.write("page.html", "<body><script>document.body.append('sum=' + 6 * 7)</script>")
        page = self.shell("""
            browser="chromium --headless --disable-gpu --window-size=320,200"
            $browser --dump-dom page.html
            $browser --screenshot=page.png page.html
        """, "--user", "nobody")
        self.assertIn("sum=42", page)
        self.assertEqual((self.work / "page.png").read_bytes()[:4], b"\x89PNG")

    def test_stress_ng_verifies(self):
        for stressor in STRESSORS:
            with self.subTest(stressor):
                result = self.sentry("--workdir", "/tmp", "stress-ng", "--verify", f"--{stressor}", "1",
                                     f"--{stressor}-ops", "200", "--timeout", "2")
                report = result.stdout + result.stderr
                self.assertEqual(result.returncode, 0, report)
                self.assertNotRegex(report, r"fail:|skipp(ing|ed)\b(?!: 0)")
