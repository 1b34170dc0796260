"""A read-only part of a writable folder stays in its place, even for a command with namespaces of its own."""
import textwrap

from support import SandboxTest

IN_NAMESPACES = """
    import ctypes, errno, os
    libc = ctypes.CDLL(None, use_errno=True)
    NEW_USER, NEW_MOUNTS, BIND, RECURSIVE, SHARED, DETACH, PIVOT_ROOT = 1 << 28, 1 << 17, 1 << 12, 1 << 14, 1 << 20, 2, 155

    def ok(result):
        assert result == 0, os.strerror(ctypes.get_errno())

    def report(call, *arguments, **options):
        try:
            call(*arguments, **options)
            print("done")
        except OSError as error:
            print(errno.errorcode[error.errno])

    user, group = os.getuid(), os.getgid()
    ok(libc.unshare(NEW_USER | NEW_MOUNTS))
    for name, text in (("setgroups", "deny"), ("uid_map", f"0 {user} 1"), ("gid_map", f"0 {group} 1")):
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)
    os.mkdir("/dev/shm/place")
"""


class FixedMountTest(SandboxTest):
    def in_namespaces(self, program, *options):
        return self.python(textwrap.dedent(IN_NAMESPACES) + textwrap.dedent(program), *options).split()

    def test_propagation_does_not_unmount_it(self):
        config = self.write(".git/config", "kept\n")
        self.assertEqual(self.in_namespaces("""
            ok(libc.mount(None, b".", None, SHARED, None))
            ok(libc.mount(b".", b"/dev/shm/place", None, BIND | RECURSIVE, None))
            ok(libc.umount2(b"/dev/shm/place", DETACH))
            report(open, ".git/config", "w")
            """, "--ro", ".git"), ["EROFS"])
        self.assertEqual(config.read_text(), "kept\n")

    def test_it_keeps_its_name_in_a_namespace_that_lacks_the_mount(self):
        files = [self.write(name, "kept\n") for name in (".git/config", "settings")]
        self.assertEqual(self.in_namespaces("""
            work = os.open(".", os.O_RDONLY)
            ok(libc.mount(b"none", b"/dev/shm/place", b"tmpfs", 0, None))
            os.chdir("/dev/shm/place")
            ok(libc.syscall(PIVOT_ROOT, b".", b"."))
            ok(libc.umount2(b".", DETACH))
            report(os.rename, ".git", "moved", src_dir_fd=work, dst_dir_fd=work)
            report(os.unlink, "settings", dir_fd=work)
            """, "--ro", ".git", "--ro", "settings"), ["EBUSY", "EBUSY"])
        self.assertEqual([file.read_text() for file in files], ["kept\n", "kept\n"])

    def test_the_folders_above_it_keep_their_names(self):
        hook = self.write(".git/hooks/hook", "kept\n")
        self.assertEqual(self.in_namespaces('report(os.rename, ".git", "moved")', "--ro", ".git/hooks"), ["EBUSY"])
        self.assertEqual(hook.read_text(), "kept\n")
