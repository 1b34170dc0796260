"""A workload takes all there is of one thing. It gets Linux's errno, and the sandbox carries on."""
import os
import shutil
import subprocess

import faults_support
import support

MIB_IN_KIB = 1024
# For the Sentry's code, its threads and what the allocator keeps for each block.
OVERHEAD_MIB = 12


class ExhaustingTest(faults_support.FaultTest):
    def exhaust(self, names, *options, memory_mib=64, **overrides):
        *share, program = self.workload("fault_exhaustion")
        for name in names:
            with self.subTest(name):
                process = self.start("--user", "root", "--memory", f"{memory_mib}m", "--pids", 150, *options, *share,
                                     "sh", "-c", '"$@" >&2; echo $?; read line', "sh", program, name,
                                     stdin=subprocess.PIPE, **overrides)
                status = self.read_line(process.stdout)
                sentry = faults_support.processes_by_name(process).get("sentry-kernel")
                peak_kib = sentry and faults_support.status_kib(sentry, "VmHWM")
                complaints = process.communicate("\n", self.patience_s)[1]
                self.assertEqual((status, process.returncode), ("0\n", 0), complaints)
                if not faults_support.is_sanitized() and support.Settings.platform != "kvm":
                    self.assertLess(peak_kib, (memory_mib + OVERHEAD_MIB) * MIB_IN_KIB)
                self.assert_nothing_left()


class Exhaustion(ExhaustingTest):
    def test_tasks(self):
        self.exhaust(["processes", "threads", "semaphore_waiters"], memory_mib=256)

    def test_mappings(self):
        self.exhaust(["private_mappings", "shared_mappings", "mapped_memfds"])

    def test_timers_signals_and_system_v(self):
        self.exhaust(["timers", "signals", "system_v_objects"])

    def test_descriptors_and_buffers(self):
        self.exhaust(["descriptors", "pipes", "unix_stream_buffers", "unix_datagram_buffers", "tcp_buffers",
                      "empty_datagrams", "sockets_in_flight"])

    def test_epoll(self):
        self.exhaust(["epoll_depth", "epoll_paths", "epoll_watches"])

    def test_files_in_memory(self):
        self.exhaust(["watch_instances", "watches", "path_depth"])
        self.exhaust(["missing_names"], memory_mib=16)

    def test_mounts(self):
        self.exhaust(["stacked_mounts", "watched_filesystems"], memory_mib=128)

    def test_locks(self):
        self.exhaust(["locks_of_one_owner", "locks_of_many_owners"], memory_mib=32)

    def test_depth_in_a_shared_folder(self):
        self.exhaust(["path_depth"], "--env", f"TMPDIR={self.work}")

    def test_depth_where_the_gofer_cannot_mount(self):
        """It then climbs back to the root for every request."""
        if support.Settings.platform == "kvm":
            self.skipTest("a plain user may lack /dev/kvm, and the Gofer is the same")
        program = shutil.copy(faults_support.built("fault_exhaustion"), self.work)
        wrapper = shutil.copy(support.Settings.build / "tests/e2e/refuse_namespaces", self.outside)
        self.work.chmod(0o777)
        user = dict(user=support.NOBODY, group=support.NOBODY, extra_groups=[]) if os.geteuid() == 0 else {}
        result = self.host([wrapper, *self.command_line("--env", f"TMPDIR={self.work}", program, "path_depth")], **user)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

    def test_shared_files(self):
        self.exhaust(["watches"], "--env", f"TMPDIR={self.work}",
                     preexec_fn=faults_support.descriptor_limit(1024))

    def test_host_descriptors(self):
        self.exhaust(["host_files", "shared_mappings", "mapped_memfds", "processes"], "--env", f"TMPDIR={self.work}",
                     memory_mib=256, preexec_fn=faults_support.descriptor_limit(128))
