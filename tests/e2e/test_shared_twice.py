"""One host folder at two places, as a pod's containers have a volume."""
from support import SandboxTest


class SharedTwice(SandboxTest):
    def run_program(self, program):
        return self.python(program, "--rw", f"{self.outside}:/one", "--rw", f"{self.outside}:/two")

    def test_a_socket_answers_at_both_and_can_be_replaced(self):
        self.assertEqual(self.run_program("""
            import os, socket
            for greeting in (b"first", b"second"):
                server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
                server.bind("/one/socket")
                server.listen()
                client.connect("/two/socket")
                client.send(greeting)
                print(server.accept()[0].recv(100).decode())
                os.unlink("/two/socket")
            """), "first\nsecond\n")

    def test_a_fifo_has_an_end_at_each(self):
        self.assertEqual(self.run_program("""
            import os
            os.mkfifo("/one/fifo")
            reader = os.open("/one/fifo", os.O_RDONLY | os.O_NONBLOCK)
            os.write(os.open("/two/fifo", os.O_WRONLY | os.O_NONBLOCK), b"across")
            print(os.read(reader, 100).decode())
            """), "across\n")

    def test_a_lock_holds_at_both(self):
        self.assertEqual(self.run_program("""
            import fcntl
            one, two = open("/one/file", "w"), open("/two/file", "w")
            fcntl.flock(one, fcntl.LOCK_EX)
            try:
                fcntl.flock(two, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                print("held")
            fcntl.flock(one, fcntl.LOCK_SH)
            fcntl.flock(two, fcntl.LOCK_SH | fcntl.LOCK_NB)
            one.close()
            print(open("/proc/locks").read().count("FLOCK"))
            """), "held\n1\n")
