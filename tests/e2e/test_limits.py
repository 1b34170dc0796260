"""--memory, --pids, --cpus and --timeout. Every bomb here also stops by itself, in case a limit does not hold."""
import os
import signal

from support import OWN_FAILURE, SandboxTest, descendants

KILLED = 128 + signal.SIGKILL
TIMED_OUT = 124
MIB = 1 << 20

# Each takes up to 1 GiB, and then keeps it for a minute.
HOLD = "import time; time.sleep(60)"
MEMORY_BOMBS = {
    "touching": "held = [b'x' * (1 << 20) for _ in range(1024)]",
    "populating": "import mmap; held = mmap.mmap(-1, 1 << 30, mmap.MAP_PRIVATE | mmap.MAP_POPULATE)",
    "reading": "import mmap; held = mmap.mmap(-1, 1 << 30, mmap.MAP_PRIVATE); open('/dev/zero', 'rb', 0).readinto(held)",
    "page tables": """import mmap
held = mmap.mmap(-1, 1 << 39, mmap.MAP_PRIVATE | 0x4000, mmap.PROT_READ)
held.madvise(mmap.MADV_NOHUGEPAGE)
for offset in range(0, len(held), 2 << 20): held[offset]""",
    "a mapped file that forgets its pages": """import mmap, os
file = os.memfd_create('bomb')
os.ftruncate(file, 1 << 30)
held = mmap.mmap(file, 1 << 30)
for offset in range(0, len(held), 1 << 20):
    held[offset:offset + (1 << 20)] = b'x' * (1 << 20)
    held.madvise(mmap.MADV_DONTNEED, offset, 1 << 20)""",
}


class MemoryTest(SandboxTest):
    def test_a_bomb_is_killed_and_its_neighbours_live(self):
        for name, bomb in MEMORY_BOMBS.items():
            with self.subTest(name):
                script = 'sleep 600 & python3 -c "$0"; echo $?; kill -0 $! && echo alive'
                result = self.sentry("--memory", "96m", "sh", "-c", script, f"{bomb}\n{HOLD}")
                self.assertEqual(result.stdout, f"{KILLED}\nalive\n", result.stderr)
                self.assertRegex(result.stderr, r"sentry: out of memory: killed python3 .* 96 MiB \(--memory\)")

    def test_the_command_itself_can_be_the_victim(self):
        result = self.sentry("--memory", "64m", "python3", "-c", f"{MEMORY_BOMBS['touching']}\n{HOLD}")
        self.assert_one_line(result, KILLED, "out of memory")

    def test_pages_that_a_fork_left_shared_count_once(self):
        self.assertEqual(self.python("""
            import os, time
            held = b'x' * (80 << 20)
            gate, opener = os.pipe()
            for _ in range(8):
                if os.fork() == 0:
                    os.close(opener)
                    os._exit(len(os.read(gate, 1)))
            time.sleep(0.2)  # so that the figure below is a new one
            print(80 << 20 < int(open('/sys/fs/cgroup/memory.current').read()) < 160 << 20)
            os.close(opener)
            print({os.wait()[1] for _ in range(8)})
        """, "--memory", "160m"), "True\n{0}\n")

    def test_an_adjustment_chooses_the_victim(self):
        self.assertEqual(self.python("""
            import os, subprocess
            small = subprocess.Popen(['python3', '-uc', 'held = b"x" * (48 << 20); print(); input()'],
                                     stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            small.stdout.readline()
            with open(f'/proc/{small.pid}/oom_score_adj', 'w') as adjustment:
                adjustment.write('1000')
            held = b'x' * (90 << 20)
            print(small.wait(), 'oom_kill 1' in open('/sys/fs/cgroup/memory.events').read())
        """, "--memory", "128m"), "-9 True\n")

    def test_files_in_memory_fill_up_and_can_be_removed(self):
        result = self.sentry("--memory", "64m", "sh", "-c",
                             "head -c 512m /dev/zero >/tmp/big; stat -c %s /tmp/big; rm /tmp/big && echo removed")
        size, last = result.stdout.split()
        self.assertIn("No space left", result.stderr)
        self.assertEqual((48 * MIB < int(size) < 64 * MIB, last), (True, "removed"))

    def test_runtimes_see_the_limit(self):
        self.assertEqual(self.python("""
            import os
            print(open('/proc/meminfo').readline().split()[1], os.sysconf('SC_PHYS_PAGES') * 4)
            print(open('/proc/self/cgroup').read(), open('/sys/fs/cgroup/memory.max').read(), sep='', end='')
            print(' /sys/fs/cgroup ' in open('/proc/self/mountinfo').read().partition(' - cgroup2 ')[0].split('\\n')[-1])
        """, "--memory", "512MiB"), f"524288 524288\n0::/\n{512 * MIB}\nTrue\n")

    def test_the_defaults_leave_the_host_room(self):
        memory, pids = self.output("cat", "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/pids.max").split()
        self.assertLessEqual(int(memory), os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2)
        self.assertEqual(pids, "4096")


class TaskTest(SandboxTest):
    def test_processes_threads_and_zombies_count_until_they_are_gone(self):
        result = self.sentry("--pids", "10", "python3", "-c", """if True:
            import os, threading
            done = threading.Event()
            threading.Thread(target=done.wait).start()
            def fill():
                for count in range(100):
                    try:
                        if os.fork() == 0:
                            os._exit(0)
                    except BlockingIOError:
                        return count
            print(fill(), open('/sys/fs/cgroup/pids.current').read().strip())
            for _ in range(3):
                os.wait()
            print(fill())
            done.set()""")
        self.assertEqual(result.stdout, "8 10\n3\n", result.stderr)
        self.assertRegex(result.stderr, r"\Asentry: python3 cannot start .* 10 \(--pids\)\n\Z")

    def test_a_fork_bomb_stays_within_the_limit(self):
        most = self.python("""
            import os
            gate, opener = os.pipe()
            counts, counter = os.pipe()
            if os.fork() == 0:
                os.close(opener)
                try:
                    for _ in range(8):
                        os.fork()
                except BlockingIOError:
                    pass
                os.write(counter, b'x')
                os.close(counter)
                os._exit(len(os.read(gate, 1)))
            os.close(counter)
            print(len(os.fdopen(counts).read()))
        """, "--pids", "40")
        self.assertEqual(most, "39\n")


class ProcessorTest(SandboxTest):
    def test_the_count_is_seen_inside_and_holds_outside(self):
        process = self.start("--cpus", "1", "sh", "-c",
                             "echo $(nproc) $(grep -c ^processor /proc/cpuinfo) $(cat /sys/fs/cgroup/cpu.max); sleep 600")
        self.assertEqual(self.read_line(process.stdout), "1 1 100000 100000\n")
        self.assertEqual({len(os.sched_getaffinity(pid)) for pid, name in descendants(process.pid)
                          if name in ("sentry-kernel", "sentry-gofer")}, {1})


class TimeoutTest(SandboxTest):
    def test_it_ends_a_command_that_ignores_signals(self):
        result = self.sentry("--timeout", "200ms", "sh", "-c", "trap '' TERM HUP; sleep 600")
        self.assert_one_line(result, TIMED_OUT, "--timeout")

    def test_it_ends_a_command_that_has_stopped_sentry(self):
        self.assert_one_line(self.sentry("--timeout", "1", "sh", "-c", "kill -STOP $$"), TIMED_OUT, "--timeout")

    def test_a_command_that_ends_in_time_keeps_its_status(self):
        self.assertEqual(self.sentry("--timeout", "1h", "sh", "-c", "exit 7").returncode, 7)


class BadValueTest(SandboxTest):
    def test_each_is_refused_by_name(self):
        for flag, value in [("--memory", "512"), ("--memory", "5x"), ("--pids", "0"), ("--cpus", "0.5"),
                            ("--timeout", "0"), ("--timeout", "soon")]:
            with self.subTest(flag=flag, value=value):
                self.assert_one_line(self.sentry(flag, value, "true"), OWN_FAILURE, flag, value)
