"""What the Sentry says of limits and of what it lacks is not lost, and never keeps it waiting."""
import fcntl
import json
import os
import re
import subprocess

from support import SandboxTest

# All who map a file that is overdrawn are killed at one poll. If a poll finds the limit passed before that, the
# children go first, so all die either way. It takes at most 256 MiB.
OVERDRAW_WITH_CHILDREN = """import mmap, os, signal
file = os.memfd_create('bomb')
os.ftruncate(file, 256 << 20)
held = mmap.mmap(file, 256 << 20)
adjustment = open('/proc/self/oom_score_adj', 'wb', 0)
adjustment.write(b'1000')
for _ in range(19):
    if os.fork() == 0:
        signal.pause()
adjustment.write(b'0')
for offset in range(0, len(held), 1 << 20):
    held[offset:offset + (1 << 20)] = b'x' * (1 << 20)
    held.madvise(mmap.MADV_DONTNEED, offset, 1 << 20)
signal.pause()"""

BE_REFUSED_TWICE = """import os
for attempt in (lambda: os.execv('/bin/true', ['true']), os.fork):
    try:
        attempt()
    except OSError:
        pass
print('carried on', flush=True)
input()"""


class ReportTest(SandboxTest):
    def test_many_kills_at_once_are_all_counted(self):
        log = self.outside / "audit"
        result = self.sentry("--memory", "128m", "--audit", log, "python3", "-c", OVERDRAW_WITH_CHILDREN)
        records = [json.loads(line) for line in log.read_text().splitlines()]
        for told in (result.stderr, "\n".join(record["detail"] for record in records if record["event"] == "limit")):
            summarised = sum(map(int, re.findall(r"and (\d+) more", told)))
            self.assertEqual(told.count("killed python3") + summarised, 20, told)

    def test_lines_wait_for_room_in_stderr(self):
        reader, writer = (open(fd, mode, 0) for fd, mode in zip(os.pipe(), ("rb", "wb")))
        self.addCleanup(reader.close)
        self.addCleanup(writer.close)
        filling = writer.write(b"x" * fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ))
        process = self.start("--pids", "1", "--deny-exec", "true", "python3", "-c", BE_REFUSED_TWICE,
                             stdin=subprocess.PIPE, stderr=writer)
        self.assertEqual(self.read_line(process.stdout), "carried on\n")
        self.assertEqual(len(reader.read(filling)), filling)
        self.assertIn("--deny-exec", self.read_line(reader))
        self.assertIn("--pids", self.read_line(reader))

    def test_each_unsupported_value_is_printed_and_recorded_once(self):
        log = self.outside / "audit"
        result = self.sentry("--verbose", "--audit", log, "perl", "-e", "socket(my $s, $_, 5, 0) for 38, 40, 38, 40")
        for told in (result.stderr, log.read_text()):
            self.assertEqual(re.findall(r"socket family (\d+)", told), ["38", "40"])
