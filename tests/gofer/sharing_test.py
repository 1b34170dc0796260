"""A shared folder seen from both sides: the test changes it on the host while a sandbox runs."""

import os
import resource
import select
import stat
import subprocess
import tempfile
import unittest
import zlib

SENTRY = os.environ["SENTRY"]

# Runs one statement for each line that it reads, and answers with the value or the name of the errno.
AGENT = r"""
import ctypes, errno, os, select, socket, struct, sys
libc = ctypes.CDLL(None)
def text(path):
    with open(path) as file:
        return file.read()
def write(path, content):
    with open(path, "w") as file:
        file.write(content)
def events(fd, timeout=0):
    data, found = os.read(fd, 65536) if select.select([fd], [], [], timeout)[0] else b"", []
    while data:
        _, mask, _, length = struct.unpack_from("iIII", data)
        found.append((mask, data[16:16 + length].rstrip(b"\0").decode()))
        data = data[16 + length:]
    return found
for line in sys.stdin:
    try:
        result = eval(line)
    except OSError as error:
        result = errno.errorcode[error.errno]
    print(repr(result), flush=True)
"""

MODIFY, ATTRIB, CLOSE_WRITE, MOVED_FROM, MOVED_TO, CREATE, DELETE, DELETE_SELF = 2, 4, 8, 64, 128, 256, 512, 1024
IGNORED, IS_DIRECTORY = 0x8000, 0x40000000
CHANGES = MODIFY | ATTRIB | CLOSE_WRITE | MOVED_FROM | MOVED_TO | CREATE | DELETE | DELETE_SELF


def write(path, content, mode="w"):
    with open(path, mode) as file:
        file.write(content)


class Sandbox(unittest.TestCase):
    options = []
    descriptor_limit = None

    def setUp(self):
        top = tempfile.TemporaryDirectory()
        self.addCleanup(top.cleanup)
        self.addCleanup(os.chdir, "/")
        os.mkdir(top.name + "/shared")
        os.chdir(top.name + "/shared")
        self.agent = subprocess.Popen(
            [SENTRY, "run", *self.options, "--", "/usr/bin/python3", "-Ic", AGENT],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, preexec_fn=self.limit_descriptors)
        self.addCleanup(self.finish)

    def limit_descriptors(self):
        if self.descriptor_limit:
            resource.setrlimit(resource.RLIMIT_NOFILE, (self.descriptor_limit,) * 2)

    def finish(self):
        self.agent.communicate()
        self.assertEqual(self.agent.returncode, 0)

    def inside(self, expression):
        print(expression, file=self.agent.stdin, flush=True)
        return self.agent.stdout.readline().strip()

    def expect(self, expression, value):
        self.assertEqual(self.inside(expression), repr(value), expression)


class Coherence(Sandbox):
    def warm(self):
        """Without this the Sentry asks the Gofer each time."""

    def test_names(self):
        os.mkdir("d")
        self.warm()
        self.expect("text('d/f')", "ENOENT")
        self.expect("os.listdir('d')", [])
        write("d/f", "one")
        self.expect("text('d/f')", "one")
        self.expect("os.listdir('d')", ["f"])
        write("d/new", "two")
        os.rename("d/new", "d/f")
        self.expect("text('d/f')", "two")
        os.unlink("d/f")
        self.expect("os.stat('d/f')", "ENOENT")
        os.symlink("first", "d/f")
        self.expect("os.readlink('d/f')", "first")
        os.unlink("d/f")
        os.symlink("second", "d/f")
        self.expect("os.readlink('d/f')", "second")

    def test_a_name_removed_inside_comes_back_from_either_side(self):
        write("lock", "first")
        self.warm()
        for content in ("second", "third"):
            self.expect("os.unlink('lock')", None)
            write("lock", content)
            self.expect("text('lock')", content)
            self.expect("os.unlink('lock'), os.path.exists('lock'), write('lock', 'own'), text('lock')",
                        (None, False, None, "own"))

    def test_attributes(self):
        os.mkdir("d")
        write("d/f", "one")
        self.warm()
        for _ in range(3):
            self.expect("os.listdir('d'), os.stat('d/f').st_size", (["f"], os.stat("d/f").st_size))
            write("d/f", "more", "a")
        os.chmod("d/f", 0o700)
        self.expect("os.access('d/f', os.X_OK)", True)
        self.expect("os.stat('d').st_mtime_ns", os.stat("d").st_mtime_ns)
        os.mkdir("d/sub")
        self.expect("os.listdir(), os.stat('d').st_nlink", (["d"], os.stat("d").st_nlink))
        self.expect("os.stat('d/f').st_ino", os.stat("d/f").st_ino)

    def test_truncating_a_file_that_the_host_keeps_replacing(self):
        os.mkdir("d")
        write("d/f", "one")
        self.warm()
        print("{libc.truncate(b'd/f', ctypes.c_long(1)) for _ in range(3000)} >= {0}", file=self.agent.stdin, flush=True)
        while not select.select([self.agent.stdout], [], [], 0)[0]:
            write("d/new", "two")
            os.rename("d/new", "d/f")
        self.assertEqual(self.agent.stdout.readline(), "True\n")

    def test_own_writes_show_in_listed_files(self):
        os.mkdir("d")
        write("d/f", "")
        self.warm()
        self.inside("(fd := os.open('d/f', os.O_WRONLY)), os.listdir('d'), os.write(fd, b'abc')")
        self.expect("os.stat('d/f').st_size", 3)
        self.inside("os.listdir('d'), os.write(fd, b'def'), os.close(fd)")
        self.expect("os.stat('d/f').st_size", 6)

    def test_a_folder_made_inside_shows_what_the_host_adds(self):
        self.warm()
        self.expect("os.mkdir('new'), os.listdir('new'), os.path.exists('new/f')", (None, [], False))
        self.expect("os.stat('new').st_mtime_ns", os.stat("new").st_mtime_ns)
        write("new/f", "one")
        self.expect("text('new/f'), os.listdir('new')", ("one", ["f"]))
        self.expect("os.stat('new').st_mtime_ns", os.stat("new").st_mtime_ns)

    def test_a_listing_follows_own_changes(self):
        self.warm()
        self.inside("os.mkdir('x'), os.mkdir('y')")
        for change in ("write('x/a', 'one')", "os.mkdir('x/b')", "os.symlink('a', 'x/c')", "os.link('x/a', 'y/a')",
                       "write('y/a', 'longer')", "os.rename('x/c', 'y/c')", "os.rename('y/c', 'x/a')",
                       "os.chmod('y/a', 0o600)", "libc.renameat2(-100, b'x/b', -100, b'y/a', 2) or None",
                       "os.utime('x/b', (1, 2))", "os.unlink('x/a')", "os.rmdir('y/a')"):
            self.expect(change, None)
            for folder in "xy":
                view = f"""sorted((e.name, e.inode(), e.is_symlink(), e.is_dir(follow_symlinks=False),
                    (s := os.lstat(e.path)).st_mode, s.st_size, s.st_nlink, s.st_mtime_ns)
                    for e in os.scandir('{folder}'))""".replace("\n", "")
                self.expect(view, eval(view))

    def test_an_open_folder_is_not_disturbed_by_own_changes(self):
        self.warm()
        self.inside("os.mkdir('x'), [write(f'x/{i:0200}', '') for i in range(400)]")
        self.expect("len([os.unlink(entry.path) for entry in os.scandir('x')]), os.listdir('x')", (400, []))

    def test_a_folder_listed_ahead_shows_host_changes(self):
        os.mkdir("x")
        write("x/a", "one")
        write("x/b", "one")
        self.warm()
        self.expect("any(os.path.exists(f'x/{i}') for i in range(40))", False)
        write("x/a", "longer")
        self.expect("os.stat('x/a').st_size, os.stat('x/b').st_size", (6, 3))
        write("x/50", "two")
        self.expect("text('x/50')", "two")

    def test_a_write_through_a_lost_name_shows_under_the_other(self):
        self.warm()
        self.inside("os.mkdir('x'), (fd := os.open('x/a', os.O_WRONLY | os.O_CREAT))")
        self.inside("os.link('x/a', 'x/b'), os.unlink('x/a')")
        write("x/c", "")
        self.inside("os.listdir('x'), os.write(fd, b'abc'), os.close(fd)")
        self.expect("os.stat('x/b').st_size", 3)

    def test_a_change_through_one_name_shows_under_a_listed_other(self):
        os.mkdir("x")
        write("x/a", "")
        os.link("x/a", "x/b")
        self.warm()
        self.inside("os.listdir('x')")
        os.chmod("x/a", 0o700)
        self.expect("os.access('x/b', os.X_OK)", True)

    def test_files_that_were_linked_into_place(self):
        self.warm()
        self.inside("os.mkdir('x'), [(write('x/t', n), os.link('x/t', 'x/' + n), os.unlink('x/t')) for n in 'abc']")
        self.expect("[(n, text('x/' + n), os.stat('x/' + n).st_nlink) for n in sorted(os.listdir('x'))]",
                    [(n, n, 1) for n in "abc"])

    def test_an_open_file_shows_host_changes(self):
        self.warm()
        self.inside("(fd := os.open('f', os.O_RDWR | os.O_CREAT))")
        write("f", "one")
        self.expect("os.fstat(fd).st_size, os.lseek(fd, 0, os.SEEK_END)", (3, 3))

    def test_working_folder_moves(self):
        os.makedirs("d/e")
        write("d/e/f", "one")
        self.warm()
        self.inside("os.chdir('d/e')")
        os.rename("d", "moved")
        self.expect("text('f')", "one")
        os.rename("moved", "../outside")
        write("../outside/e/later", "two")
        self.expect("text('later')", "ENOENT")
        self.expect("write('new', '')", "ENOENT")

    def test_folders_swap_ancestry(self):
        os.makedirs("d/e")
        self.warm()
        self.inside("(inner := os.open('d/e', os.O_RDONLY))")
        os.rename("d/e", "e")
        os.rename("d", "e/d")
        self.inside("os.stat('d', dir_fd=inner)")
        self.expect("os.listdir('e/d'), os.listdir('e')", ([], ["d"]))


class CoherenceByWatches(Coherence):
    def warm(self):
        self.inside("any(os.path.exists('d/none') for _ in range(600))")

    def test_reports_overflow(self):
        os.mkdir("d")
        self.warm()
        write("a", "")
        write("b", "")
        self.expect("text('d/f')", "ENOENT")
        with open("/proc/sys/fs/inotify/max_queued_events") as limit:
            for _ in range(min(int(limit.read()), 100000)):
                os.utime("a")
                os.utime("b")
        write("d/f", "one")
        self.expect("text('d/f')", "one")


class Watching(Sandbox):
    def watch(self, path):
        self.expect(f"libc.inotify_add_watch(fd := libc.inotify_init(), b'{path}', {CHANGES})", 1)

    def test_host_changes_wake_a_watcher(self):
        self.watch(".")
        print("events(fd, None)", file=self.agent.stdin, flush=True)
        os.mkdir("d")
        self.assertEqual(self.agent.stdout.readline().strip(), repr([(CREATE | IS_DIRECTORY, "d")]))

    def test_each_change_shows_once_from_either_side(self):
        self.watch(".")
        steps = "write('f', 'x'), os.chmod('f', 0o600), os.rename('f', 'g'), os.unlink('g')"
        expected = [(CREATE, "f"), (MODIFY, "f"), (CLOSE_WRITE, "f"), (ATTRIB, "f"),
                    (MOVED_FROM, "f"), (MOVED_TO, "g"), (DELETE, "g")]
        for run in (self.inside, eval, self.inside, eval):
            run(steps)
            self.expect("os.stat('.') and events(fd)", expected)

    def test_host_removes_a_watched_file(self):
        write("f", "")
        self.watch("f")
        os.unlink("f")
        self.expect("os.stat('.') and events(fd)", [(ATTRIB, ""), (DELETE_SELF, ""), (IGNORED, "")])

    def test_host_removes_a_watched_folder(self):
        os.mkdir("d")
        self.watch("d")
        os.rmdir("d")
        self.expect("os.stat('.') and events(fd)", [(DELETE_SELF, ""), (IGNORED, "")])


class AsRoot(Sandbox):
    options = ["--user", "root"]

    def test_owners_and_set_id_bits_stay_inside(self):
        write("f", "")
        self.expect("os.stat('f').st_uid", 0)
        self.inside("os.chown('f', 7, 8), os.chmod('f', 0o6755)")
        self.expect("(s := os.stat('f')).st_uid, s.st_gid, s.st_mode", (7, 8, stat.S_IFREG | 0o6755))
        host = os.stat("f")
        self.assertEqual((host.st_uid, host.st_mode), (os.geteuid(), stat.S_IFREG | 0o755))
        self.expect("os.mknod('device', 0o20666, 0)", "EPERM")

    def test_sockets_and_fifos_work_inside(self):
        self.inside("(server := socket.socket(socket.AF_UNIX)).bind('s'), server.listen()")
        self.expect("socket.socket(socket.AF_UNIX).connect('s')", None)
        self.inside("os.mkfifo('p'), os.write(fd := os.open('p', os.O_RDWR), b'x')")
        self.expect("os.read(fd, 1)", b"x")

    def test_a_closed_program_can_run_on_the_host(self):
        self.inside(r"write('run', '#!/bin/sh\nexit 3'), os.chmod('run', 0o755), text('run')")
        self.assertEqual(subprocess.call("./run"), 3)


class LargeTransfers(Sandbox):
    def test_a_read_of_many_slices(self):
        content = os.urandom((3 << 20) + 5)
        write("f", content, "wb")
        self.inside("(fd := os.open('f', os.O_RDONLY)), (zlib := __import__('zlib'))")
        for length in (2 << 20, (2 << 20) + 1, 8 << 20):
            self.expect(f"zlib.crc32(os.pread(fd, {length}, 3))", zlib.crc32(content[3:3 + length]))


class FewDescriptors(Sandbox):
    descriptor_limit = 200

    def test_more_files_than_handles(self):
        self.inside("(kept := os.open('kept', os.O_RDWR | os.O_CREAT)), os.unlink('kept')")
        self.inside("os.makedirs('/'.join('a' * 40)), (deep := os.open('/'.join('a' * 40), os.O_RDONLY))")
        self.inside("[(os.mkdir(f'd{i}'), write(f'd{i}/f', str(i))) for i in range(500)] and None")
        self.expect("sum(int(text(f'd{i}/f')) for i in range(500))", sum(range(500)))
        self.expect("os.rename('d0/f', 'moved', dst_dir_fd=deep), os.listdir(deep)", (None, ["moved"]))
        self.expect("os.fchmod(kept, 0o604), os.fstat(kept).st_mode", (None, stat.S_IFREG | 0o604))

    def test_a_listing_of_many_pages(self):
        for i in range(3000):
            write(str(i), "")
        self.expect("sorted(map(int, os.listdir())) == list(range(3000))", True)

    def test_deeper_than_a_path_can_name(self):
        self.inside("[(os.mkdir('d' * 100), os.chdir('d' * 100)) for _ in range(200)] and None")
        self.expect("write('f', 'one'), text('f'), os.unlink('f')", (None, "one", None))
        self.inside("[(os.chdir('..'), os.rmdir('d' * 100)) for _ in range(200)] and None")
        self.assertEqual(os.listdir(), [])


if __name__ == "__main__":
    unittest.main()
