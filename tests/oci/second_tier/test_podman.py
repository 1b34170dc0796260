"""Debian's podman, with CNI networks."""
import json
import os
import urllib.request

import engines
import bundles

SERVER = "httpd -p 0.0.0.0:80 -h /www; " + bundles.IDLE


class Podman(engines.EngineTest):
    tools = ("podman", "iptables")

    def setUp(self):
        super().setUp()
        self.environment["CONTAINERS_CONF"] = str(self.write("containers.conf", f"""
            [network]
            network_backend = "cni"
            cni_plugin_dirs = ["{engines.CNI_FOLDER}"]
            network_config_dir = "{self.home}"
            [engine]
            cgroup_manager = "cgroupfs"
            events_logger = "file"
            infra_image = "{engines.IMAGE}"
            """))
        self.podman_words = ["podman", "--runtime", bundles.runtime_path()]
        self.podman("load", "--input", self.image)
        self.addCleanup(self.podman, "rm", "--all", "--force", "--time", "0")
        self.addCleanup(self.podman, "pod", "rm", "--all", "--force", "--time", "0")

    def podman(self, *words, **overrides):
        return self.succeed([*self.podman_words, *words], **overrides)

    def run_words(self, script, *flags, image=engines.IMAGE):
        return [*self.podman_words, "run", "--pull=never", *map(str, flags), image, "sh", "-ec", script]

    def launch(self, name, script, *flags):
        self.succeed(self.run_words(script, "--detach", "--name", name, *flags))
        self.eventually(lambda: "ready" in self.podman("logs", name), name)

    def inspect(self, name):
        return json.loads(self.podman("inspect", name))[0]

    def test_run(self):
        script = f"{engines.PROOF}; grep Seccomp: /proc/self/status; cat; exit 42"
        result = self.host(self.run_words(script, "--rm", "--interactive"), input="in\n")
        self.assertEqual((result.returncode, result.stdout, result.stderr), (42, "Seccomp:\t2\nin\n", ""))
        self.assertEqual(self.host([*self.run_words("", "--rm")[:-3], "missing"]).returncode, 127)
        self.assertEqual(self.host([*self.run_words("", "--rm")[:-3], "/etc/group"]).returncode, 126)

    def test_common_flags(self):
        for flags in (["--privileged"], ["--read-only"], ["--network=host"], ["--network=none"], ["--user=1000"],
                      ["--uidmap=0:100000:2000"], ["--cpus=0.5", "--memory=64m", "--pids-limit=20"]):
            with self.subTest(flags):
                self.succeed(self.run_words(f"{engines.PROOF}; touch /tmp/file", "--rm", *flags))

    def test_exec_on_a_terminal_pause_and_stop(self):
        self.launch("box", bundles.IDLE)
        execed, master = self.on_terminal([*self.podman_words, "exec", "-it", "box", "sh"])
        self.read_until(master, "# ")
        os.write(master, b"tty; echo $((6 * 7)); exit 3\r")
        self.assertIn("/dev/pts/", self.read_until(master, "42"))
        self.assertEqual(execed.wait(), 3)
        self.podman("pause", "box")
        self.podman("unpause", "box")
        self.podman("update", "--memory=100m", "box")
        self.podman("stop", "--time", str(self.patience_s), "box")
        self.assertEqual(self.inspect("box")["State"]["ExitCode"], 7)

    def test_volumes(self):
        self.outside.chmod(0o777)
        volumes = ["--rm", "--volume", f"{self.outside}:/bound", "--volume", "named:/named:U", "--user=1000:1000"]
        self.succeed(self.run_words("echo bound >/bound/file; echo named >/named/file", *volumes))
        file = self.outside / "file"
        self.assertEqual((file.read_text(), file.stat().st_uid), ("bound\n", 1000))
        self.assertEqual(self.succeed(self.run_words("cat /named/file", *volumes)), "named\n")

    def test_a_published_port(self):
        self.launch("box", SERVER, "--hostname=server", "--publish=8080:80")
        with urllib.request.urlopen("http://127.0.0.1:8080/cgi-bin/peer", timeout=self.patience_s) as response:
            self.assertIn(b"server sees", response.read())

    def test_two_containers_on_a_bridge(self):
        self.launch("server", SERVER, "--hostname=server")
        self.launch("client", bundles.IDLE)
        server, client = (self.inspect(name)["NetworkSettings"]["IPAddress"] for name in ("server", "client"))
        self.assertEqual(self.podman("exec", "client", "wget", "-qO-", f"http://{server}/cgi-bin/peer"),
                         f"server sees {client}\n")
        self.assertIn(f"inet {client}/", self.podman("exec", "client", "ip", "address"))

    def test_a_pod_has_one_sentry(self):
        self.podman("pod", "create", "--name", "pod", "--infra-command", "/bin/sleep 1000")
        self.launch("server", SERVER, "--pod=pod")
        self.assertEqual(self.succeed(self.run_words("wget -qO- http://127.0.0.1/cgi-bin/peer", "--rm", "--pod=pod")),
                         "pod sees 127.0.0.1\n")
        self.assertEqual(self.succeed(["ps", "-eo", "comm"]).split().count("sentry-warden"), 1)

    def test_build(self):
        self.write("context/Containerfile", f"""
            FROM {engines.IMAGE}
            RUN {engines.PROOF} && mkdir /app && chown 1000:1000 /app && rm -r /www
            RUN cp /bin/busybox /app/tool && chmod 4755 /app/tool
            USER 1000
            RUN echo built >/app/file
            """)
        self.podman("build", "--pull=never", "--layers", "--tag", "localhost/built", self.work / "context")
        script = "cat /app/file; stat -c '%u %a' /app/file /app/tool; test ! -e /www"
        self.assertEqual(self.succeed(self.run_words(script, "--rm", image="localhost/built")),
                         "built\n1000 644\n0 4755\n")
