"""Containers that share a sandbox, driven by the annotations of a CRI."""
import json
import os

import bundles
import support
from bundles import MIB

TYPE, SANDBOX = "io.kubernetes.cri.container-type", "io.kubernetes.cri.sandbox-id"
CRI_O_TYPE, CRI_O_SANDBOX = "io.kubernetes.cri-o.ContainerType", "io.kubernetes.cri-o.SandboxID"


class Pods(bundles.RuntimeTest):
    def setUp(self):
        super().setUp()
        self.pod = self.launch(self.spec() | {"annotations": {TYPE: "sandbox"}, "hostname": "pod"}, "pod")

    def member(self, name, *script):
        root = self.work / f"{name}-root"
        bundles.make_root(root)
        spec = self.spec(*script) | {"annotations": {TYPE: "container", SANDBOX: "pod"}, "root": {"path": str(root)}}
        del spec["hostname"]
        for kind, file in (("network", "net"), ("ipc", "ipc"), ("uts", "uts")):
            bundles.set_namespace(spec, kind, f"/proc/{self.pod.pid}/ns/{file}")
        spec["linux"]["cgroupsPath"] = f"/members/{name}"
        return spec

    def test_members_share_one_sentry_localhost_and_ipc(self):
        one = self.launch(self.member("one", "touch /own; httpd -p 127.0.0.1:80 -h /etc; " + bundles.IDLE), "one")
        two = self.launch(self.member("two", "echo ready; read line; exit 3"), "two")
        self.assertEqual([name for _, name in support.descendants(one.pid, two.pid)], 2 * ["sentry-gofer"])
        self.assertIn("user:x:1000", self.inside("two", "wget -qO- http://127.0.0.1/group"))
        self.inside("one", "echo 4321 >/proc/sys/kernel/msgmax")
        script = "cat /proc/sys/kernel/msgmax; hostname; test ! -e /own; pidof httpd || true"
        self.assertEqual(self.inside("two", script), "4321\npod\n")
        two.stdin.write(b"\n")
        self.assertEqual(two.wait(), 3)
        self.ok("delete", "two")
        self.ok("kill", "one")
        self.assertEqual((one.wait(), self.state("pod")["status"]), (7, "running"))

    def test_one_members_oom_spares_its_sibling(self):
        self.launch(self.member("calm"), "calm")
        spec = self.member("hog", f"echo ready; read line; {bundles.HOG}")
        spec["linux"]["resources"] = {"memory": {"limit": 48 * MIB, "swap": 48 * MIB}}
        hog = self.launch(spec, "hog")
        hog.stdin.write(b"\n")
        self.assertEqual(hog.wait(), bundles.KILLED)
        self.assertEqual(self.inside("calm", "echo alive"), "alive\n")
        if support.Settings.platform != "kvm":
            events = bundles.cgroup_file("/members/hog", "memory.oom_control", "memory.events")
            self.assertRegex(events.read_text(), "oom_kill [1-9]")

    def test_a_members_use_is_counted_in_its_own_cgroup(self):
        if support.Settings.platform == "kvm":
            self.skipTest("the Sentry runs all of a pod in its own process")
        self.launch(self.member("small"), "small")
        script = "x=0123456789abcdef; for i in $(seq 21); do x=$x$x; done; " + bundles.IDLE
        self.launch(self.member("large", script), "large")
        small, large = (json.loads(self.ok("events", "--stats", name))["data"]["memory"]["usage"]["usage"]
                        for name in ("small", "large"))
        self.assertTrue(small < 20 * MIB < large, (small, large))

    def test_a_config_map_update_is_seen(self):
        """As the kubelet writes it: the link to a new folder takes the place of the old one."""
        def publish(version):
            self.write(f"../outside/..{version}/key", version)
            (self.outside / "..new").symlink_to(f"..{version}")
            os.replace(self.outside / "..new", self.outside / "..data")

        publish("first")
        (self.outside / "key").symlink_to("..data/key")
        spec = self.member("reader")
        spec["mounts"].append(bundles.bind(self.outside, "/config", "ro"))
        self.launch(spec, "reader")
        warm_the_cache = "for i in $(seq 200); do read x </config/key || true; done; echo $x"
        self.assertEqual(self.inside("reader", warm_the_cache), "first\n")
        publish("second")
        self.assertEqual(self.inside("reader", "cat /config/key"), "second")

    def test_pausing_or_killing_a_member_leaves_the_others(self):
        one = self.launch(self.member("one"), "one")
        self.launch(self.member("two"), "two")
        self.ok("pause", "one")
        self.assertEqual(self.inside("two", "echo awake"), "awake\n")
        os.kill(one.pid, 9)
        self.assertEqual(one.stdout.read(), b"")
        self.ok("delete", "one")
        self.assertEqual(self.inside("two", "echo alive"), "alive\n")

    def test_members_end_with_the_sandbox(self):
        one = self.launch(self.member("one"), "one")
        self.ok("delete", "--force", "pod")
        self.assertEqual((one.wait(), self.state("one")["status"]), (bundles.KILLED, "stopped"))
        self.assert_refused(self.run_spec(self.member("late")), "sandbox pod does not exist")

    def test_a_pid_namespace_can_be_shared(self):
        target = self.launch(self.member("target", "echo ready; exec sleep 555"), "target")
        for name, pid, first_command in (("a", self.pod.pid, "trap"), ("b", target.pid, "555")):
            spec = self.member(name, "test $$ != 1; cat /proc/1/cmdline")
            bundles.set_namespace(spec, "pid", f"/proc/{pid}/ns/pid")
            self.assertIn(first_command, self.output_of(spec))

    def test_joining_a_namespace_joins_the_sandbox_without_annotations(self):
        spec = self.spec("cat /proc/1/cmdline")
        bundles.set_namespace(spec, "pid", f"/proc/{self.pod.pid}/ns/pid")
        self.assert_refused(self.run_spec(spec), "must join its network namespace too")
        bundles.set_namespace(spec, "network", f"/proc/{self.pod.pid}/ns/net")
        self.assertIn("trap", self.output_of(spec))

    def test_annotations_do_not_lead_into_another_pod(self):
        other = self.launch(self.spec() | {"annotations": {TYPE: "sandbox"}}, "other")
        spec = self.spec("true") | {"annotations": {TYPE: "container", SANDBOX: "pod"}}
        self.output_of(spec)
        forged = spec["annotations"] | {CRI_O_TYPE: "container", CRI_O_SANDBOX: "other"}
        self.assert_refused(self.run_spec(spec | {"annotations": forged}), "name different sandboxes")
        bundles.set_namespace(spec, "network", f"/proc/{other.pid}/ns/net")
        self.assert_refused(self.run_spec(spec), "is not that of the pod's sandbox")

    def test_podmans_annotations_join_only_a_pod_whose_network_is_shared(self):
        self.inside("pod", "echo 4321 >/proc/sys/kernel/msgmax")
        for sandbox, network, joins in (("pod", f"/proc/{self.pod.pid}/ns/net", True), ("pod", None, False),
                                        ("without-a-first-container", None, False)):
            spec = self.spec("cat /proc/sys/kernel/msgmax")
            spec["annotations"] = {CRI_O_TYPE: "container", CRI_O_SANDBOX: sandbox}
            bundles.set_namespace(spec, "network", network)
            self.assertEqual(self.output_of(spec) == "4321\n", joins, (sandbox, network))

    def test_members_meet_at_a_fifo_in_a_volume(self):
        os.mkfifo(self.outside / "fifo")
        reader = self.member("reader", "exec 3<>/volume/fifo; echo ready; head -n 1 <&3")
        writer = self.member("writer", "echo across 1<>/volume/fifo")
        for spec in (reader, writer):
            spec["mounts"].append(bundles.bind(self.outside, "/volume"))
        output = self.launch(reader, "reader").stdout
        self.output_of(writer)
        self.assertEqual(self.read_line(output), "across\n")

    def test_a_member_cannot_have_rules_of_its_own(self):
        spec = self.member("one")
        spec["annotations"]["dev.sentry.allow"] = "example.org"
        self.assert_refused(self.run_spec(spec), "holds for a whole pod")
        self.runtime.append("--network=none")
        self.assert_refused(self.run_spec(self.member("two")), "other network flags")
