"""--disk."""
import guarded
import support

MIB = 1 << 20


class DiskTest(guarded.GuardTest):
    def host_bytes(self):
        return sum(max(status.st_size, status.st_blocks * 512) for path in self.work.rglob("*")
                   for status in [path.lstat()])

    def test_writes_stop_at_the_limit(self):
        result = self.sentry("--disk", "1m", "--audit", self.log, "sh", "-c", "head -c 3000000 /dev/zero >big")
        self.assertIn("Disk quota exceeded", result.stderr)
        self.assertTrue(0.9 * MIB < self.host_bytes() <= MIB)
        self.assertEqual([(record["source"], record["limit"]) for record in self.records("limit")],
                         [("file-gofer", "disk")])

    def test_all_shares_count_together_and_memory_does_not(self):
        options = ["--disk", "1m", "--rw", self.outside]
        self.shell("head -c 3000000 /dev/zero >/tmp/big", *options)
        self.assert_all_fail([f"head -c 600000 /dev/zero >a; head -c 600000 /dev/zero >{self.outside}/b"], *options)

    def test_no_other_way_of_growing_passes_it(self):
        self.assert_all_fail(["truncate -s 2M a", "fallocate -l 2M b", "dd if=/dev/zero of=c bs=1 count=1 seek=2M",
                              "seq 20000 | xargs touch"], "--disk", "1m")
        self.assertLessEqual(self.host_bytes(), MIB)

    def test_space_comes_back_from_the_sandboxs_own_files_only(self):
        (self.work / "old").write_bytes(bytes(4 * MIB))
        self.shell("""
            fill() { head -c 700000 /dev/zero >$1; }
            for i in 1 2 3; do fill a; fill a; rm a; fill b; touch c; mv c b; done
            exec 3>open; fill open; rm open
            if fill d 2>/dev/null; then exit 1; fi
            exec 3>&-; fill d; rm old
            if fill e 2>/dev/null; then exit 1; fi""", "--disk", "1m")

    def test_df_shows_what_is_left(self):
        size, left = self.shell("head -c 1048576 /dev/zero >a; df -k --output=size,avail .", "--disk", "4m").split()[2:]
        self.assertEqual(size, "4096")
        self.assertTrue(3000 < int(left) <= 3072)

    def test_files_behave_as_without_it(self):
        self.python("""
            import os, tempfile
            data = os.urandom(300000)
            with open("a", "wb") as file:
                file.write(data)
            with open("a", "ab") as file:
                file.write(b"end")
                os.fsync(file.fileno())
            os.truncate("a", 300002)
            assert open("a", "rb").read() == data + b"en"
            fd = os.open("b", os.O_RDWR | os.O_CREAT, 0o444)
            os.unlink("b")
            assert os.pwrite(fd, b"x", 5) == 1 and os.pread(fd, 9, 0) == bytes(5) + b"x"
            with tempfile.TemporaryFile(dir=".") as file:
                file.write(data)
                file.seek(0)
                assert file.read() == data""", "--disk", "2m")

    def test_shared_mappings_are_coherent_and_reach_the_host(self):
        self.python("""
            import mmap, os
            fd = os.open("mapped", os.O_RDWR | os.O_CREAT)
            os.ftruncate(fd, 200000)
            view = mmap.mmap(fd, 200000)
            view[:5] = b"store"
            os.pwrite(fd, b"write", 100000)
            assert open("mapped", "rb").read(5) == b"store" and view[100000:100005] == b"write"
            if os.fork() == 0:
                mmap.mmap(os.open("mapped", os.O_RDWR), 0)[-5:] = b"child"
                os._exit(0)
            os.wait()
            assert view[-5:] == b"child"
            os._exit(0)""", "--disk", "300k")
        self.assertEqual((self.work / "mapped").read_bytes().replace(b"\0", b""), b"storewritechild")

    def test_stores_of_a_process_that_outlives_the_command_reach_the_host(self):
        (self.work / "mapped").write_bytes(bytes(4))
        self.python("""
            import mmap, os, signal
            view = mmap.mmap(os.open("mapped", os.O_RDWR), 0)
            view[:] = b"kept"
            if os.fork() == 0:
                signal.pause()""", "--disk", "1m")
        self.assertEqual((self.work / "mapped").read_bytes(), b"kept")

    def test_a_compiler_and_sqlite_work(self):
        self.write("main.c", "int main(void) { return 0; }\n")
        self.shell("""
            cc main.c -o main; ./main
            python3 -c "import sqlite3; sqlite3.connect('db').executescript(
                'pragma journal_mode=wal; create table t(a); insert into t values (7)')" """, "--disk", "4m")
        query = "import sqlite3; print(*sqlite3.connect('db').execute('select a from t'))"
        self.assertEqual(self.host(["python3", "-c", query]).stdout, "(7,)\n")

    def test_a_stage_counts_too(self):
        (self.work / "old").write_bytes(bytes(2 * MIB))
        self.assert_all_fail(["echo x >>old", "head -c 2000000 /dev/zero >new"], "--disk", "1m", "--stage", "s")

    def test_a_bad_size_is_refused(self):
        self.assert_one_line(self.sentry("--disk", "0", "true"), support.OWN_FAILURE, "--disk 0", "above zero")
        self.assert_one_line(self.sentry("--disk", "lots", "true"), support.OWN_FAILURE, "--disk lots")
