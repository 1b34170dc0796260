"""The network Gofer is killed, or runs out of memory. These run inside the rig of tests/network/."""
import pathlib
import sys

import rig
import support_network

sys.path.append(str(pathlib.Path(__file__).resolve().parent.parent))

import faults_support
import killing


class Killed(killing.KillingTest, support_network.NetworkTest):
    def test_the_network_gofer(self):
        self.kill_often("sentry-net-gofe", range(12), "--allow", support_network.NAME)

    def test_each_of_the_others_takes_it_along(self):
        for name in (killing.LAUNCHER, "sentry-warden", "sentry-kernel", "sentry-gofer"):
            self.kill_often(name, range(3), "--allow", support_network.NAME)


class Allocation(faults_support.InjectingTest, support_network.NetworkTest):
    def test_a_connection_by_name(self):
        server = self.serve(rig.PUBLIC, handle=lambda connection: connection.sendall(b"greeting\n"))
        rig.set_hosts(f"{rig.PUBLIC} {support_network.NAME}\n")
        script = f"exec 2>/dev/null; read line </dev/tcp/{support_network.NAME}/{server.port} && echo $line"
        # A query may be lost on either side of the Gofer, and then waits for its timeout.
        # Older c-ares knows the two settings only by their second names.
        settings = pathlib.Path("/etc/resolv.conf")
        self.assertIn(rig.RESOLVER, settings.read_text())
        self.addCleanup(settings.write_text, settings.read_text())
        settings.write_text(f"nameserver {rig.RESOLVER}\noptions timeout:1 attempts:1 retrans:100 retry:1\n")
        command = ["--allow", f"{support_network.NAME}:{server.port}", "--env", "RES_OPTIONS=timeout:1 attempts:1",
                   "bash", "-c", script]
        for persists in (False, True):
            self.sweep_whole_runs("sentry-net-gofer", command, "greeting\n", persists)
        self.assertEqual(rig.dns.queries, [])
