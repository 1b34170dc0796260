"""A process of sentry's own that hangs, as on a host filesystem that does not answer."""
import os
import signal

from support import SlowTest, descendants


class Stalls(SlowTest):
    def test_the_timeout_ends_a_gofer_that_hangs(self):
        process = self.start("--timeout", "5s", "sh", "-c", "echo ready; while :; do ls; done")
        self.assertEqual(self.read_line(process.stdout), "ready\n")
        gofer = os.pidfd_open(next(pid for pid, name in descendants(process.pid) if name == "sentry-gofer"))
        self.addCleanup(os.close, gofer)
        signal.pidfd_send_signal(gofer, signal.SIGSTOP)
        try:
            errors = process.communicate(timeout=self.patience_s)[1]
        finally:
            if process.poll() is None:
                signal.pidfd_send_signal(gofer, signal.SIGKILL)
        self.assertEqual(process.returncode, 124)
        self.assertRegex(errors, r"Gofer process did not exit.*\n.*timed out")
