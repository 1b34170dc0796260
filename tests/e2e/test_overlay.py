"""An overlay acts like a private copy of its folder, and leaves the folder alone."""
import json
import os
import shutil
import subprocess

from support import NOBODY, SandboxTest, Settings

# Prints every name below the current folder with its type, mode and content.
DESCRIBE = """
import json, os, stat

def describe():
    found = {}
    for folder, folders, files in os.walk("."):
        assert len(set(folders + files)) == len(folders + files), folder
        for name in folders + files:
            path = os.path.join(folder, name)
            mode = os.lstat(path).st_mode
            body = os.readlink(path) if stat.S_ISLNK(mode) else open(path).read() if stat.S_ISREG(mode) else None
            found[path] = [mode, body]
    return found
"""

# Tries arbitrary changes, the same for each seed, and prints how each ended and what is left.
SCRAMBLE = DESCRIBE + """
import random, sys

def append(path, _):
    with open(path, "a") as file:
        file.write("+")

def rewrite(path, other):
    with open(path, "w") as file:
        file.write(other)

changes = [os.rename, os.rename, os.link, append, rewrite, lambda path, _: os.symlink("nowhere/at all", path),
           lambda path, _: os.unlink(path), lambda path, _: os.unlink(path), lambda path, _: os.rmdir(path),
           lambda path, _: os.rmdir(path), lambda path, _: os.mkdir(path), lambda path, _: os.truncate(path, 3),
           lambda path, _: os.chmod(path, 0o750)]
os.umask(0o022)
outcomes = []
for seed in sorted(os.listdir(sys.argv[1])):
    os.chdir(os.path.join(sys.argv[1], seed))
    chance = random.Random(int(seed))
    for _ in range(400):
        paths = ["/".join(chance.choices("abcd", k=chance.choice([1, 2, 2, 3, 3]))) for _ in range(2)]
        try:
            chance.choice(changes)(*paths)
            outcomes.append(0)
        except OSError as error:
            outcomes.append(error.errno)
    outcomes.append(describe())
print(json.dumps(outcomes))
"""


class Overlay(SandboxTest):
    def lower(self, path, text):
        return self.write(self.outside / path, text)

    def inside(self, script):
        return self.shell(script, "--overlay", f"{self.outside}:/view", "--workdir", "/view")

    def python_inside(self, program):
        return self.python(program, "--overlay", f"{self.outside}:/view", "--workdir", "/view")

    def describe_lower(self):
        return self.host(["python3", "-c", DESCRIBE + "print(sorted(describe().items()))"],
                         cwd=self.outside, check=True).stdout

    def test_arbitrary_changes_end_as_in_a_copy(self):
        for seed in range(12):
            for path in "a/a/a a/a/b a/b a/c/a b/a b/b/c c".split():
                self.lower(f"{seed}/{path}", f"lower {path}")
            (self.outside / f"{seed}/b/c").mkdir()
            (self.outside / f"{seed}/a/d").symlink_to("nowhere/at all")
        shutil.copytree(self.outside, self.top / "copy", symlinks=True)
        before = self.describe_lower()

        native = self.host(["python3", "-c", SCRAMBLE, self.top / "copy"], check=True).stdout
        sandboxed = self.output("--overlay", f"{self.outside}:/view", "python3", "-c", SCRAMBLE, "/view")
        self.assertEqual(json.loads(sandboxed), json.loads(native))
        self.assertEqual(self.describe_lower(), before)

    def test_inode_numbers_survive_changes_and_runs(self):
        self.lower("folder/file", "old")
        script = """
            stat -c %i folder folder/file
            echo new >>folder/file; mv folder moved; mv moved/file moved/renamed
            stat -c %i moved moved/renamed
            touch made; stat -c %i made /proc/cpuinfo /sys/devices
        """
        numbers = self.inside(script).split()
        self.assertEqual(numbers[0:2], numbers[2:4])
        self.assertEqual(len(set(numbers)), 5)
        self.assertEqual(self.inside(script).split(), numbers)

    def test_a_changed_file_parts_from_its_other_links(self):
        self.lower("one", "old\n")
        (self.outside / "two").hardlink_to(self.outside / "one")
        self.assertEqual(self.inside("echo new >one; cat one two; ! test one -ef two"), "new\nold\n")

    def test_root_inside_can_use_an_empty_file_that_the_caller_cannot_read(self):
        if os.geteuid() != 0 or Settings.platform == "kvm":
            self.skipTest("needs a second user who may use the platform")
        lock = self.write(self.outside / "lock", "", 0o600)
        self.write(self.outside / "private", "private", 0o600)
        options = ["--user", "root", "--overlay", f"{self.outside}:/view", "--workdir", "/view"]
        self.assertEqual(self.shell("echo held 1<>lock; cat lock; ! cat private", *options, user=NOBODY, group=NOBODY), "held\n")
        self.assertEqual(lock.read_text(), "")

    def test_a_folder_made_again_is_empty(self):
        self.lower("folder/inner/file", "old")
        self.assertEqual(self.inside("rm -r folder; mkdir -p folder/inner; find"), ".\n./folder\n./folder/inner\n")

    def test_open_files_and_mappings_see_changes(self):
        self.lower("written", "old")
        self.lower("mapped", "old")
        self.lower("removed", "old")
        self.assertEqual(self.python_inside("""
            import mmap, os
            written, mapped, removed = (os.open(name, os.O_RDONLY) for name in ("written", "mapped", "removed"))
            os.write(os.open("written", os.O_WRONLY), b"new")
            mmap.mmap(os.open("mapped", os.O_RDWR), 3)[:] = b"new"
            writer = os.open("removed", os.O_WRONLY)
            os.unlink("removed")
            os.write(writer, b"n")
            print(*(os.read(fd, 9).decode() for fd in (written, mapped, removed)), os.fstat(removed).st_nlink)
            print(*sorted(os.listdir()))
        """), "new new nld 0\nmapped written\n")
        self.assertEqual({path.read_text() for path in self.outside.iterdir()}, {"old"})

    def test_changes_outlast_the_name_cache(self):
        self.lower("a/b/changed", "old\n")
        self.lower("a/c/removed", "old\n")
        script = "echo new >a/b/changed; rm a/c/removed; echo 2 >/proc/sys/vm/drop_caches; cat a/b/changed; ls a/c"
        self.assertEqual(self.shell(script, "--user", "root", "--overlay", f"{self.outside}:/view",
                                    "--workdir", "/view"), "new\n")

    def test_a_listing_gives_each_name_once_while_files_change(self):
        for number in range(2000):
            self.lower(f"file number {number}", "")
        self.assertEqual(self.python_inside("""
            import os
            count = 0
            for entry in os.scandir():
                os.rename(entry.name, entry.name + "~")
                count += 1
            print(count, len(os.listdir()))
        """), "2000 2000\n")

    def test_a_sparse_file_stays_sparse(self):
        with self.lower("sparse", "start").open("r+") as file:
            file.truncate(1 << 36)
        size, blocks = map(int, self.inside("echo end >>sparse; stat -c '%s %b' sparse").split())
        self.assertEqual(size, (1 << 36) + 4)
        self.assertLess(blocks, 1024)

    def test_unchanged_files_follow_the_host(self):
        self.lower("kept", "old\n")
        self.lower("changed", "old\n")
        process = self.start("--overlay", f"{self.outside}:/view", "--workdir", "/view", "sh", "-c",
                             "echo mine >changed; cat kept; read line; cat kept changed added", stdin=subprocess.PIPE)
        self.assertEqual(self.read_line(process.stdout), "old\n")
        for name in ("kept", "changed", "added"):
            self.lower("next", "host\n").rename(self.outside / name)
        self.assertEqual(process.communicate("\n", timeout=self.patience_s)[0], "host\nmine\nhost\n")

    def test_what_lies_below_counts_as_used(self):
        self.lower("file", "content\n")
        total, free = map(int, self.inside("stat -f -c '%b %f' .").split())
        self.assertTrue(total > free > 0)
