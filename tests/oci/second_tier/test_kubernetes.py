"""A static pod, run by conda-forge's kubelet through containerd's CRI."""
import json
import os
import pathlib
import urllib.request

import engines
import bundles
import rig

NODE_ADDRESS = "10.66.0.1"
STATUS_PORT = 10255
# The kubelet insists on these, which belong to the whole host, so it is shown files that have them.
SYSCTLS = {"vm/overcommit_memory": 1, "vm/panic_on_oom": 0, "kernel/panic": 10, "kernel/panic_on_oops": 1,
           "kernel/keys/root_maxkeys": 1000000, "kernel/keys/root_maxbytes": 25000000}


def container(name, script, **settings):
    return {"name": name, "image": engines.IMAGE, "imagePullPolicy": "Never",
            "command": ["sh", "-ec", script]} | settings


class Kubernetes(engines.EngineTest):
    tools = ("containerd", "ctr", "iptables")

    def setUp(self):
        super().setUp()
        kubelet = os.environ.get("SENTRY_TEST_KUBELET", "")
        if not os.path.exists(kubelet):
            self.skipTest("there is no kubelet; with_kubelet.py gets one with micromamba")
        for name, value in SYSCTLS.items():
            self.mount("--bind", self.write(name, f"{value}\n"), f"/proc/sys/{name}")
        self.mount("-t", "tmpfs", "tmpfs", "/usr/libexec")
        rig.tool("ip", "address", "replace", NODE_ADDRESS, "dev", "lo")
        self.write("cni/pods.conflist", json.dumps({"cniVersion": "0.4.0", "name": "pods", "plugins": [
            {"type": "bridge", "bridge": "pods", "isGateway": True,
             "ipam": {"type": "host-local", "subnet": "10.67.0.0/24"}}]}))
        self.start_containerd(f"""
            [plugins."io.containerd.grpc.v1.cri"]
            sandbox_image = "{engines.IMAGE}"
            restrict_oom_score_adj = true
            cni = {{ bin_dir = "{engines.CNI_FOLDER}", conf_dir = "{self.work}/cni" }}
            containerd.default_runtime_name = "sentry"
            [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.sentry]
            runtime_type = "io.containerd.runc.v2"
            pod_annotations = ["dev.sentry.allow"]
            options = {{ BinaryName = "{bundles.runtime_path()}" }}
            """)
        (self.work / "pods").mkdir()
        config = self.write("kubelet.json", json.dumps({
            "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
            "staticPodPath": str(self.work / "pods"), "fileCheckFrequency": "1s", "address": "127.0.0.1",
            "readOnlyPort": STATUS_PORT, "authentication": {"webhook": {"enabled": False}},
            "authorization": {"mode": "AlwaysAllow"}, "failSwapOn": False, "makeIPTablesUtilChains": False,
            "evictionHard": {"memory.available": "1Mi"}, "imageGCHighThresholdPercent": 100, "oomScoreAdj": 0,
            "localStorageCapacityIsolation": False}))
        self.start_daemon(kubelet, "--config", config, "--node-ip", NODE_ADDRESS, "--hostname-override", "node")

    def pod_status(self):
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{STATUS_PORT}/pods", timeout=self.patience_s) as response:
                return (json.load(response)["items"] or [{}])[0].get("status", {})
        except OSError:
            return {}

    def container_status(self, name):
        return next((each for each in self.pod_status().get("containerStatuses", []) if each["name"] == name), {})

    def end_of(self, name):
        return self.eventually(lambda: self.container_status(name).get("state", {}).get("terminated"), f"{name} to end")

    def test_a_pod(self):
        shared = {"volumeMounts": [{"name": "shared", "mountPath": "/shared"}]}
        manifest = self.write("pod.json", json.dumps({
            "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod"},
            "spec": {"restartPolicy": "Never", "volumes": [{"name": "shared", "emptyDir": {}}],
                     "securityContext": {"seccompProfile": {"type": "RuntimeDefault"}}, "containers": [
                container("server", f"{engines.PROOF}; touch /own; echo memory >/dev/shm/note; "
                          "echo disk >/shared/note; "
                          f"httpd -p 0.0.0.0:80 -h /www; {bundles.IDLE}", **shared,
                          readinessProbe={"exec": {"command": ["test", "-e", "/own"]}, "periodSeconds": 1}),
                container("client", "until wget -qO- http://127.0.0.1/cgi-bin/peer >/dev/termination-log; "
                          "do sleep 1; done; "
                          "cat /dev/shm/note /shared/note >>/dev/termination-log; test ! -e /own; exit 3", **shared),
                container("hog", f"sleep 1; {bundles.HOG}", resources={"limits": {"memory": "48Mi"}})]}}))
        manifest = manifest.rename(self.work / "pods/pod.json")

        client, hog = self.end_of("client"), self.end_of("hog")
        self.assertEqual((client["exitCode"], client["message"]), (3, "pod-node sees 127.0.0.1\nmemory\ndisk\n"))
        self.assertEqual((hog["exitCode"], hog["reason"]), (bundles.KILLED, "OOMKilled"))
        self.eventually(lambda: self.container_status("server").get("ready"), "the probe")
        self.assertEqual(self.succeed(["ps", "-eo", "comm"]).split().count("sentry-warden"), 1)
        address = self.pod_status()["podIP"]
        with urllib.request.urlopen(f"http://{address}/cgi-bin/peer", timeout=self.patience_s) as response:
            self.assertEqual(response.read(), b"pod-node sees 10.67.0.1\n")

        manifest.unlink()
        self.eventually(lambda: not list(pathlib.Path("/run/containerd/runc/k8s.io").iterdir()), "the pod's removal")
