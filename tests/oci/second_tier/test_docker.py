"""Debian's Docker, which sets up a container's network between create and start."""
import json
import pathlib
import urllib.request

import engines
import bundles


class Docker(engines.EngineTest):
    tools = ("dockerd", "docker", "iptables")

    def setUp(self):
        super().setUp()
        self.mount("-t", "tmpfs", "tmpfs", "/etc/docker")
        self.start_containerd()
        pathlib.Path("/etc/docker/daemon.json").write_text(json.dumps({
            "runtimes": {"sentry": {"path": bundles.runtime_path(), "runtimeArgs": ["--platform=systrap"]}},
            "default-runtime": "sentry", "containerd": "/run/containerd/containerd.sock", "dns": ["127.0.0.1"]}))
        self.start_daemon("dockerd")
        self.eventually(lambda: self.host(["docker", "version"]).returncode == 0, "dockerd")
        self.docker("load", "--input", self.image)
        self.addCleanup(self.host, ["docker", "rm", "--force", "server"])

    def docker(self, *words):
        return self.succeed(["docker", *words])

    def run_words(self, *flags):
        return ["docker", "run", "--pull=never", *flags, engines.IMAGE]

    def test_exit_statuses(self):
        for command, status in ((["sh", "-ec", f"{engines.PROOF}; exit 42"], 42),
                                (["missing"], 127), (["/etc/group"], 126)):
            result = self.host([*self.run_words("--rm"), *command])
            self.assertEqual(result.returncode, status, result.stderr)

    def test_its_dns_a_published_port_exec_and_stop(self):
        self.docker("network", "create", "own")
        self.succeed([*self.run_words("--detach", "--network=own", "--name=server", "--hostname=server",
                                      "-p", "8080:80"),
                      "sh", "-c", "httpd -p 0.0.0.0:80 -h /www; " + bundles.IDLE])
        self.eventually(lambda: "ready" in self.docker("logs", "server"), "the server")
        with urllib.request.urlopen("http://127.0.0.1:8080/cgi-bin/peer", timeout=self.patience_s) as response:
            self.assertIn(b"server sees", response.read())
        script = "wget -qO- http://$(nslookup -type=a server. | awk '/^Address: [0-9.]+$/ {print $2}')/cgi-bin/peer"
        self.assertIn("server sees 172.", self.succeed([*self.run_words("--rm", "--network=own"), "sh", "-c", script]))
        self.assertEqual(self.docker("exec", "server", "hostname"), "server\n")
        self.docker("stop", "--time", str(self.patience_s), "server")
        self.assertEqual(self.docker("inspect", "--format={{.State.ExitCode}}", "server"), "7\n")
