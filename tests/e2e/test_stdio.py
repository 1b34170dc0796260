"""Pipes, files and sockets as stdin, stdout and stderr."""
import fcntl
import os
import signal
import socket
import subprocess

from support import NOBODY, OWN_FAILURE, SandboxTest, Settings


def socket_ends():
    return tuple(end.detach() for end in socket.socketpair())


class Streams(SandboxTest):
    def fifo_ends(self):
        path = self.outside / f"fifo-{len(os.listdir(self.outside))}"
        os.mkfifo(path)
        reading = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        os.set_blocking(reading, True)
        return reading, os.open(path, os.O_WRONLY)

    def connections(self):
        """A reading and a writing end of each kind of stream."""
        for make in (os.pipe, socket_ends, self.fifo_ends):
            reading, writing = make()
            with open(reading, "rb", buffering=0) as reader, open(writing, "wb", buffering=0) as writer:
                yield reader, writer

    def test_much_data_through_pipes(self):
        data = os.urandom(3 << 20)
        self.assertEqual(self.output("cat", input=data, text=False, errors=None), data)

    def test_reads_no_more_than_is_asked_for(self):
        for reader, writer in self.connections():
            writer.write(b"first\nsecond\n")
            writer.close()
            self.assertEqual(self.shell("read line; echo $line", stdin=reader), "first\n")
            self.assertEqual(reader.read(), b"second\n")

    def test_waits_for_input_and_sees_its_end(self):
        program = """if True:
            import fcntl, os, select, struct, termios
            poller = select.epoll()
            poller.register(0, select.EPOLLIN | select.EPOLLET)
            print(poller.poll(0), flush=True)
            poller.poll()
            print(*struct.unpack("i", fcntl.ioctl(0, termios.FIONREAD, bytes(4))), os.read(0, 99), flush=True)
            print(os.read(0, 99))
        """
        for reader, writer in self.connections():
            process = self.start("python3", "-c", program, stdin=reader)
            self.assertEqual(self.read_line(process.stdout), "[]\n")
            writer.write(b"abc")
            self.assertEqual(self.read_line(process.stdout), "3 b'abc'\n")
            writer.close()
            self.assertEqual(self.read_line(process.stdout), "b''\n")

    def test_all_output_arrives_in_order(self):
        for reader, writer in self.connections():
            script = "echo 1; echo 2 >&2; echo 3 >/dev/stdout; echo 4 >/dev/stderr; head -c 1000000 /dev/zero"
            process = self.start("sh", "-c", script, stdout=writer, stderr=writer)
            writer.close()
            self.assertEqual(reader.readall(), b"1\n2\n3\n4\n" + bytes(1000000))
            self.assertEqual(process.wait(), 0)

    def test_reader_that_has_gone_gives_sigpipe(self):
        for reader, writer in self.connections():
            reader.close()
            self.assertEqual(self.sentry("yes", stdout=writer).returncode, 128 + signal.SIGPIPE)

    def test_callers_flags_never_change(self):
        program = "import os; os.set_blocking(0, False); os.set_blocking(1, False); print(flush=True)"
        for reader, writer in self.connections():
            before = [fcntl.fcntl(end, fcntl.F_GETFL) for end in (reader, writer)]
            self.sentry("python3", "-c", program, stdin=reader, stdout=writer)
            self.assertEqual([fcntl.fcntl(end, fcntl.F_GETFL) for end in (reader, writer)], before)
            self.assertEqual(reader.read(1), b"\n")

    def test_slow_reader_stalls_only_the_writer(self):
        script = "yes & until grep -q 'yes) S' /proc/$!/stat; do :; done; kill $!; echo alive >&2"
        for _, writer in self.connections():
            process = self.start("sh", "-c", script, stdout=writer)
            self.assertEqual(self.read_line(process.stderr), "alive\n")

    def test_closing_stdout_is_seen_at_once(self):
        process = self.start("sh", "-c", "exec >&-; read line", stdin=subprocess.PIPE)
        self.assertEqual(self.read_line(process.stdout), "")
        self.assertIsNone(process.poll())

    def test_another_users_pipes(self):
        if os.geteuid() != 0 or Settings.platform == "kvm":
            self.skipTest("needs a second user who may use the platform")
        self.assertEqual(self.output("cat", input="x" * 300000, user=NOBODY, group=NOBODY), "x" * 300000)


class Files(SandboxTest):
    def test_offset_is_shared_with_the_caller(self):
        with open(self.write(self.outside / "in", "one\ntwo\n"), "rb", buffering=0) as source, \
                open(self.outside / "out", "wb", buffering=0) as target:
            target.write(b"before\n")
            self.output("head", "-n1", stdin=source, stdout=target)
            target.write(source.read())
        self.assertEqual((self.outside / "out").read_text(), "before\none\ntwo\n")

    def test_append(self):
        log = self.write(self.outside / "log", "old\n")
        with open(log, "a") as file:
            self.shell("echo 1; echo 2 >&2; echo 3 >>/dev/stdout", stdout=file, stderr=file)
        self.assertEqual(log.read_text(), "old\n1\n2\n3\n")

    def test_stdin_can_be_mapped_and_reopened(self):
        with open(self.write(self.outside / "in", "data")) as file:
            program = "import mmap; print(mmap.mmap(0, 0, prot=mmap.PROT_READ)[:], open('/dev/stdin').read())"
            self.assertEqual(self.python(program, stdin=file), "b'data' data\n")

    def test_null_is_the_sandboxs_own(self):
        self.assertEqual(self.shell("cat; test /dev/stdin -ef /dev/null; tty || true"), "not a tty\n")

    def test_closed_streams_stay_closed(self):
        def close_input_and_errors():
            os.close(0)
            os.close(2)

        script = "test ! -e /dev/fd/0 && test ! -e /dev/fd/2 && echo closed"
        self.assertEqual(self.output("sh", "-c", script, preexec_fn=close_input_and_errors), "closed\n")

    def test_folder_is_refused(self):
        folder = os.open(self.outside, os.O_RDONLY)
        self.addCleanup(os.close, folder)
        self.assert_one_line(self.sentry("true", stdin=folder), OWN_FAILURE, "stdin")
