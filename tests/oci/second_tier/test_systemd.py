"""The systemd cgroup driver, against a manager that has a message bus of its own and no units."""
import os
import pathlib
import signal

import engines  # puts the first tier's modules on the path
import bundles
import isolated
from bundles import MIB

MANAGER = "/lib/systemd/systemd"
UNIT = "test-box.scope"


class Systemd(bundles.RuntimeTest):
    tools = ("systemctl", "dbus-daemon")

    def setUp(self):
        super().setUp()
        pathlib.Path("/run/systemd/system").mkdir(parents=True, exist_ok=True)
        bus = f"unix:path={self.home}/bus"
        self.environment |= {"XDG_RUNTIME_DIR": str(self.home),
                             "SYSTEMD_UNIT_PATH": f"{self.work}/units:{self.home}/systemd/transient",
                             "DBUS_SESSION_BUS_ADDRESS": bus, "DBUS_SYSTEM_BUS_ADDRESS": bus}
        plain = "[Unit]\nDefaultDependencies=no\n"
        self.write("units/default.target", plain + "Wants=dbus.socket dbus.service\n")
        self.write("units/dbus.socket", plain + "[Socket]\nListenStream=%t/bus\n")
        self.write("units/dbus.service", plain + "Requires=dbus.socket\nAfter=dbus.socket\n[Service]\n"
                   f"ExecStart={bundles.find_tool('dbus-daemon')} --session --address=systemd: --nofork --nopidfile\n")
        hierarchies = [""] if isolated.is_unified() else ["systemd", "unified"]
        own = [isolated.CGROUP_TOP / name / self.top.name for name in hierarchies]

        def enter_own_cgroup():
            for folder in (folder for folder in own if folder.parent.exists()):
                folder.mkdir()
                (folder / "cgroup.procs").write_text("0")

        self.manager = self.background([MANAGER, "--user"], preexec_fn=enter_own_cgroup, stdout=None, stderr=None)
        self.addCleanup(self.stop_manager)
        self.addCleanup(self.command, "delete", "--force", "box")
        probe = ["busctl", "--user", "status", "org.freedesktop.systemd1"]
        self.eventually(lambda: self.host(probe).returncode == 0, "systemd")
        self.runtime.append("--systemd-cgroup")

    def stop_manager(self):
        os.kill(int(self.show("dbus.service", "MainPID")), signal.SIGKILL)

    def show(self, unit, name):
        return self.succeed(["systemctl", "--user", "show", "--value", "--property", name, unit]).strip()

    def test_a_container_is_a_scope_whose_limits_last(self):
        spec = self.spec()
        spec["linux"] |= {"cgroupsPath": "outer-inner.slice:test:box", "resources": {
            "memory": {"limit": 64 * MIB}, "cpu": {"quota": 50000, "cpus": "0"}, "pids": {"limit": 50}}}
        box = self.launch(spec)
        path = self.show(UNIT, "ControlGroup")
        self.assertTrue(path.endswith(f"/outer.slice/outer-inner.slice/{UNIT}"), path)
        self.assertIn(f":{path}\n", pathlib.Path(f"/proc/{box.pid}/cgroup").read_text())
        self.assertEqual(self.show(UNIT, "CPUQuotaPerSecUSec"), "500ms")
        self.assertEqual(self.inside("box", "nproc"), "1\n")

        self.ok("update", "--memory", "96m", "box")
        self.succeed(["systemctl", "--user", "daemon-reload"])
        self.assertEqual(self.show(UNIT, "MemoryMax" if isolated.is_unified() else "MemoryLimit"), str(96 * MIB))
        self.assertEqual(bundles.cgroup_file(path, "memory.limit_in_bytes", "memory.max").read_text(), f"{96 * MIB}\n")

        self.assert_refused(self.run_spec(spec), "cannot start test-box.scope")
        self.assertEqual(self.state()["status"], "running")
        self.ok("delete", "--force", "box")
        self.assertEqual((self.show(UNIT, "ActiveState"), bundles.cgroups_named(UNIT)), ("inactive", []))

    def test_a_scope_that_has_ended_is_deleted(self):
        self.assertEqual(self.run_spec(self.spec("exit 3")).returncode, 3)
        self.assertEqual(bundles.cgroups_named("sentry-run.scope"), [])

    def test_a_path_of_the_other_driver_is_refused(self):
        spec = self.spec()
        spec["linux"]["cgroupsPath"] = "/a/b"
        self.assert_refused(self.run_spec(spec), "slice:prefix:name")
