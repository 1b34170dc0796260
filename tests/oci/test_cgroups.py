"""Resources, on whichever version of cgroups the host has."""
import json
import pathlib

import bundles
import isolated
from bundles import MIB

PATH = "/parent/boxes-own"


class Resources(bundles.RuntimeTest):
    def limited(self, resources, *script):
        spec = self.spec(*script)
        spec["linux"] |= {"cgroupsPath": PATH, "resources": resources}
        return spec

    def setting(self, *names):
        return bundles.cgroup_file(PATH, *names).read_text().split()[0]

    def test_they_are_written_and_updated(self):
        box = self.launch(self.limited({"memory": {"limit": 64 * MIB, "reservation": 32 * MIB, "swap": 64 * MIB},
                                        "cpu": {"shares": 262144, "quota": 90000, "period": 50000, "cpus": "0"}}))
        self.assertEqual(self.setting("memory.limit_in_bytes", "memory.max"), str(64 * MIB))
        # Newer kernels take v1's soft limit, and drop it.
        if isolated.is_unified():
            self.assertEqual(self.setting("memory.low"), str(32 * MIB))
        self.assertEqual(self.setting("cpu.shares", "cpu.weight"), "10000" if isolated.is_unified() else "262144")
        self.assertEqual(self.setting("cpu.cfs_quota_us", "cpu.max"), "90000")
        self.assertEqual(self.inside("box", "nproc"), "1\n")
        for pid in bundles.lasting_processes(box.pid):
            self.assertIn(f":{PATH}\n", pathlib.Path(f"/proc/{pid}/cgroup").read_text())

        self.ok("update", "--resources=-", "box", input=json.dumps({"memory": {"limit": 200 * MIB, "swap": 200 * MIB}}))
        self.assertEqual(self.setting("memory.limit_in_bytes", "memory.max"), str(200 * MIB))
        self.ok("update", "--memory", "0.125g", "--cpu-quota", "-1", "box")
        self.assertEqual(self.setting("memory.limit_in_bytes", "memory.max"), str(128 * MIB))
        self.assertIn(self.setting("cpu.cfs_quota_us", "cpu.max"), ("-1", "max"))
        self.assertEqual(self.inside("box", "grep MemTotal /proc/meminfo").split()[1], str(128 * 1024))

        self.ok("delete", "-f", "box")
        self.assertEqual(bundles.cgroups_named("boxes-own"), [])

    def test_the_limit_on_tasks_counts_only_the_workloads(self):
        script = "n=1; trap 'echo $n' EXIT; while [ $n -lt 50 ]; do sleep 1000 & n=$((n + 1)); done"
        self.assertEqual(self.run_spec(self.limited({"pids": {"limit": 5}}, script)).stdout, "5\n")
        self.launch(self.limited({"pids": {"limit": 2}}, "echo ready; read line"))
        self.assertNotEqual(self.command("exec", "box", "sh", "-c", "true | true").returncode, 0)
        self.ok("update", "--pids-limit", "-1", "box")
        self.inside("box", "true | true")

    def test_no_limit_is_the_hosts(self):
        spec = self.limited({"memory": {"limit": -1}, "cpu": {"quota": -1}, "pids": {"limit": -1}},
                            "head -1 /proc/meminfo | cat")
        self.assertEqual(self.output_of(spec).split(), pathlib.Path("/proc/meminfo").read_text().split()[:3])

    def test_an_oom_kill_is_an_event(self):
        limits = {"memory": {"limit": 48 * MIB, "swap": 48 * MIB}}
        box = self.launch(self.limited(limits, f"echo ready; read line; {bundles.HOG}"))
        events = self.background([*self.runtime, "events", "--interval", "100ms", "box"])
        data = json.loads(self.read_line(events.stdout))["data"]
        self.assertEqual((data["memory"]["usage"]["limit"], data["pids"]["current"]), (48 * MIB, 1))
        self.assertGreater(min(data["memory"]["usage"]["usage"], data["cpu"]["usage"]["total"]), 0)
        box.stdin.write(b"\n")
        self.assertEqual(box.wait(), bundles.KILLED)
        self.assertIn({"type": "oom", "id": "box"}, list(map(json.loads, events.communicate()[0].splitlines())))

    def test_filling_a_tmpfs_past_the_limit_is_a_kill(self):
        spec = self.limited({"memory": {"limit": 48 * MIB, "swap": 48 * MIB}},
                            "dd if=/dev/zero of=/dev/big bs=1M count=200")
        # Where the limit holds off the write first, dd fails.
        self.assertIn(self.run_spec(spec).returncode, (1, bundles.KILLED))

    def test_device_rules_decide_whether_fuse_opens(self):
        deny_all = {"allow": False, "access": "rwm"}
        fuse = {"allow": True, "type": "c", "major": 10, "minor": 229, "access": "rw"}
        for rules, opens in [([deny_all], False), ([deny_all, fuse], True), ([fuse, deny_all], False),
                             ([deny_all, fuse | {"access": "m"}], False), ([deny_all, fuse | {"minor": 200}], False)]:
            with self.subTest(rules):
                spec = self.limited({"devices": rules}, "exec 3</dev/null 4<>/dev/fuse")
                spec["linux"]["devices"] = [{"path": "/dev/fuse", "type": "c", "major": 10, "minor": 229}]
                result = self.run_spec(spec)
                self.assertEqual((result.returncode == 0, "not permitted" in result.stderr), (opens, not opens))

    def test_a_setting_that_the_host_refuses_is_named(self):
        self.assert_refused(self.run_spec(self.limited({"cpu": {"cpus": "8000"}})), "linux.resources.cpu.cpus")
        self.assertEqual(bundles.cgroups_named("boxes-own"), [])

    def test_unified_files(self):
        spec = self.limited({"unified": {"memory.high": str(100 * MIB)}})
        if isolated.is_unified():
            self.launch(spec)
            self.assertEqual(self.setting("memory.high"), str(100 * MIB))
        else:
            self.assert_refused(self.run_spec(spec), "linux.resources.unified needs cgroup v2")

    def test_a_cgroup_that_is_in_use_is_left_alone(self):
        self.launch(self.limited({}))
        self.assert_refused(self.run_spec(self.limited({})), "cgroup is not empty")
        self.assertEqual(self.state()["status"], "running")

    def test_deleting_a_stopped_container_spares_one_that_has_its_cgroup_now(self):
        old = self.launch(self.limited({}), "old")
        self.ok("kill", "old")
        old.wait()
        self.launch(self.limited({}))
        self.ok("delete", "old")
        self.assertEqual(self.inside("box", "echo alive"), "alive\n")

    def test_with_ignore_cgroups_the_sentry_still_limits_memory(self):
        self.runtime.append("--ignore-cgroups")
        script = f"echo ready; read line; {bundles.HOG}; read line"
        box = self.launch(self.limited({"memory": {"limit": 48 * MIB}}, script))
        self.assertEqual(bundles.cgroups_named("boxes-own"), [])
        box.stdin.write(b"\n")
        self.assertEqual(box.wait(), bundles.KILLED)
