"""Each part of the runtime spec is honoured, or refused by name."""
import copy
import json
import os
import socket
import subprocess

import bundles


def with_field(spec, path, value):
    spec = copy.deepcopy(spec)
    *above, key = path.split(".")
    holder = spec
    for name in above:
        holder = holder.setdefault(name, {})
    holder[key] = value
    return spec


class Process(bundles.RuntimeTest):
    def test_capabilities_are_enforced(self):
        script = "chown 5 /etc/group"
        self.assertIn("not permitted", self.run_spec(self.spec(script, capabilities=None)).stderr)
        self.output_of(self.spec(script))
        self.assertEqual((self.root / "etc/group").stat().st_uid, 5)

    def test_ambient_capabilities_reach_another_user(self):
        sets = {kind: ["CAP_CHOWN"] for kind in ("bounding", "effective", "permitted", "inheritable", "ambient")}
        spec = self.spec("grep CapEff /proc/self/status", user={"uid": 1000, "gid": 1000}, capabilities=sets)
        self.assertEqual(self.output_of(spec), "CapEff:\t0000000000000001\n")

    def test_files_get_their_makers_ids_and_umask(self):
        self.output_of(self.spec("touch /tmp/mine", user={"uid": 1000, "gid": 7, "umask": 0o077}))
        status = (self.root / "tmp/mine").stat()
        self.assertEqual((status.st_uid, status.st_gid, status.st_mode & 0o777), (1000, 7, 0o600))

    def test_rlimits_are_enforced(self):
        spec = self.spec("trap '' XFSZ; head -c 5000 /dev/zero >/tmp/big || true",
                         rlimits=[{"type": "RLIMIT_FSIZE", "soft": 1000, "hard": 2**64 - 1}])
        self.output_of(spec)
        self.assertEqual((self.root / "tmp/big").stat().st_size, 1000)

    def test_names_and_sysctls(self):
        spec = self.spec("cat /proc/sys/kernel/hostname /proc/sys/kernel/domainname /proc/sys/kernel/shmmax")
        spec = with_field(spec | {"domainname": "example"}, "linux.sysctl", {"kernel.shmmax": "123456"})
        self.assertEqual(self.output_of(spec), "box\nexample\n123456\n")

    def test_an_engines_default_labels_and_a_time_namespace_are_accepted(self):
        spec = self.spec("true", apparmorProfile="docker-default", selinuxLabel="system_u:system_r:container_t:s0:c1")
        bundles.set_namespace(spec, "time")
        self.assertEqual(self.run_spec(spec).stderr, "")
        self.runtime.append("--ignore-labels")
        self.output_of(self.spec("true", apparmorProfile="custom"))

    def test_without_namespaces_the_host_still_stays_hidden(self):
        spec = with_field(self.spec("echo $$ /proc/[0-9]*"), "linux.namespaces", [])
        self.assertEqual(self.output_of(spec), "1 /proc/1\n")


class Mounts(bundles.RuntimeTest):
    def test_a_read_only_root_takes_mount_points_and_no_writes(self):
        spec = self.spec("touch /new/scratch/file; touch /file 2>&1 || true")
        spec["root"]["readonly"] = True
        spec["mounts"].append({"destination": "/new/scratch", "type": "tmpfs"})
        self.assertIn("Read-only file system", self.output_of(spec))
        self.assertFalse((self.root / "new").exists())

    def test_binds_of_folders_and_files(self):
        self.write("run/relative", "beside the spec\n")
        tool = self.write("../outside/tool", "#!/bin/sh\n", 0o755)
        spec = self.spec("""
            cat /etc/bound; echo more >>/etc/bound; touch /rw/made
            touch /ro/made 2>&1 || true; /noexec 2>&1 || true""")
        spec["mounts"] += [bundles.bind("relative", "/etc/bound"), bundles.bind(self.outside, "/rw"),
                           bundles.bind(self.outside, "/ro", "ro"), bundles.bind(tool, "/noexec", "noexec")]
        self.assertRegex(self.output_of(spec), "beside the spec\n.*Read-only file system\n.*Permission denied\n")
        self.assertEqual((self.work / "run/relative").read_text(), "beside the spec\nmore\n")
        self.assertTrue((self.outside / "made").exists())

    def test_only_a_recursive_option_lifts_a_recursive_restriction(self):
        spec = self.spec("touch /lifted/made; touch /kept/other 2>&1 || true")
        spec["mounts"] += [bundles.bind(self.outside, "/kept", "rro", "rw"),
                           bundles.bind(self.outside, "/lifted", "rro", "rrw")]
        self.assertIn("Read-only file system", self.output_of(spec))
        self.assertEqual(list(self.outside.iterdir()), [self.outside / "made"])

    def test_set_id_bits_count_unless_the_bind_is_nosuid(self):
        # Busybox would give its privilege up.
        if not bundles.find_tool("cc"):
            self.skipTest("there is no compiler")
        source = self.write("euid.c", "#include <unistd.h>\nint main(void) { return geteuid() != 0; }\n")
        self.succeed(["cc", "-static", "-o", self.outside / "is-root", source])
        (self.outside / "is-root").chmod(0o4755)
        spec = self.spec("/plain/is-root; /nosuid/is-root || echo unchanged", user={"uid": 1000, "gid": 1000})
        spec["mounts"] += [bundles.bind(self.outside, "/plain"), bundles.bind(self.outside, "/nosuid", "nosuid")]
        self.assertEqual(self.output_of(spec), "unchanged\n")

    def test_a_tmpfs_has_its_size_and_can_copy_up(self):
        spec = self.spec("cat /etc/group; stat -c %a /small; dd if=/dev/zero of=/small/file bs=1M count=2 2>&1 || true")
        spec["mounts"] += [{"destination": "/etc", "type": "tmpfs", "options": ["tmpcopyup"]},
                           {"destination": "/small", "type": "tmpfs", "options": ["size=1m", "mode=700"]}]
        self.assertRegex(self.output_of(spec), "user:x:1000:\n700\n.*No space left")

    def test_a_destination_that_is_a_symlink_stays_in_the_root(self):
        source = self.write("source", "bound\n")
        (self.root / "absolute").symlink_to(self.outside)
        (self.root / "climbing").symlink_to("../../outside")
        (self.root / "dangling").symlink_to(self.outside / "file")
        for destination in ("/absolute/a", "/climbing/b", "/dangling", "/../../outside/c"):
            with self.subTest(destination):
                spec = self.spec(f"cat {destination}")
                spec["mounts"].append(bundles.bind(source, destination))
                result = self.run_spec(spec)
                self.assertEqual(list(self.outside.iterdir()), [])
                self.assertEqual(result.stdout, "bound\n", result.stderr)

    def test_masked_and_read_only_paths(self):
        self.write("rootfs/secrets/key", "secret")
        spec = self.spec("cat /etc/group; ls /secrets; touch /tmp/file 2>&1 || true")
        spec["linux"] |= {"maskedPaths": ["/secrets", "/absent"], "readonlyPaths": ["/tmp", "/absent"]}
        spec["mounts"].append(bundles.bind("/dev/null", "/etc/group"))
        self.assertEqual(self.output_of(spec), "touch: /tmp/file: Read-only file system\n")

    def test_only_the_sentrys_own_devices_open(self):
        spec = self.spec("head -c 3 /dev/zeros | wc -c; stat -c '%a %u' /dev/zeros; cat /dev/disk 2>&1 || true")
        spec["linux"]["devices"] = [
            {"path": "/dev/zeros", "type": "c", "major": 1, "minor": 5, "fileMode": 0o640, "uid": 3},
            {"path": "/dev/disk", "type": "b", "major": 240, "minor": 99}]
        self.assertRegex(self.output_of(spec), "^3\n640 3\n.*No such device or address\n$")

    def test_a_bind_of_the_hosts_proc_shows_the_sandboxs(self):
        spec = self.spec("echo /host/[0-9]*")
        spec["mounts"].append(bundles.bind("/proc", "/host"))
        self.assertEqual(self.output_of(spec), "/host/1\n")

    def test_a_socket_is_shared_only_by_the_operators_flag(self):
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(self.outside / "socket"))
            spec = self.spec("test -S /tmp/socket")
            spec["mounts"].append(bundles.bind(self.outside / "socket", "/tmp/socket"))
            self.assert_refused(self.run_spec(spec), "is a socket", "--host-uds=open")
            self.runtime.append("--host-uds=open")
            self.output_of(spec)


class Users(bundles.RuntimeTest):
    def mapped_spec(self, *script, **process):
        subprocess.run(["chown", "-hR", "100000:200000", self.root], check=True)
        spec = self.spec(*script, **process)
        bundles.set_namespace(spec, "user")
        spec["linux"] |= {"uidMappings": [{"containerID": 0, "hostID": 100000, "size": 2000}],
                          "gidMappings": [{"containerID": 0, "hostID": 200000, "size": 2000}]}
        return spec

    def test_ids_are_mapped_both_ways(self):
        self.write("../outside/roots", "", 0o600)
        spec = self.mapped_spec("stat -c %u:%g /bin /host/roots; touch /file; chown 5:6 /file; cat /host/roots")
        spec["mounts"].append(bundles.bind(self.outside, "/host"))
        result = self.run_spec(spec)
        self.assertEqual(result.stdout, "0:0\n65534:65534\n", result.stderr)
        self.assertIn("Permission denied", result.stderr)
        status = (self.root / "file").stat()
        self.assertEqual((status.st_uid, status.st_gid), (100005, 200006))

    def test_exec_and_a_second_container_in_the_same_user_namespace(self):
        spec = self.mapped_spec()
        box = self.launch(spec)
        self.assertEqual(self.inside("box", "stat -c %u /bin"), "0\n")
        spec["process"] = bundles.process_of("stat -c %u /bin")
        for kind, name in (("user", "user"), ("network", "net"), ("ipc", "ipc")):
            bundles.set_namespace(spec, kind, f"/proc/{box.pid}/ns/{name}")
        self.assertEqual(self.output_of(spec), "0\n")


class Seccomp(bundles.RuntimeTest):
    def profiled(self, script, *rules, default="SCMP_ACT_ALLOW"):
        return with_field(self.spec(script), "linux.seccomp", {"defaultAction": default, "syscalls": list(rules)})

    def test_a_rule_holds_for_the_first_process_and_for_exec(self):
        rule = {"names": ["mkdir", "mkdirat", "no_such_call"], "action": "SCMP_ACT_ERRNO", "errnoRet": 28}
        box = self.launch(self.profiled("echo ready; mkdir /a 2>&1 || read line", rule))
        self.assertIn("No space left", self.read_line(box.stdout))
        self.assertIn("No space left", self.command("exec", "box", "mkdir", "/b").stderr)

    def test_conditions_on_one_argument_are_alternatives(self):
        conditions = [{"index": 1, "value": number, "op": "SCMP_CMP_EQ"} for number in (18, 28)]
        spec = self.profiled("for n in 17 18 28; do kill -$n $$ || echo $n; done",
                             {"names": ["kill"], "action": "SCMP_ACT_ERRNO", "args": conditions})
        self.assertEqual(self.output_of(spec), "18\n28\n")

    def test_trap(self):
        spec = self.profiled("trap 'echo trapped; exit' SYS; kill -0 $$",
                             {"names": ["kill"], "action": "SCMP_ACT_TRAP"})
        self.assertIn("trapped", self.run_spec(spec).stdout)

    def test_kill_process(self):
        spec = self.profiled("sync || echo $?", {"names": ["sync"], "action": "SCMP_ACT_KILL_PROCESS"})
        self.assertEqual(self.output_of(spec), "159\n")

    def test_a_call_newer_than_the_profile_is_not_implemented(self):
        calls = "execve brk arch_prctl mmap mprotect munmap read write writev open openat close fstat newfstatat " \
                "pread64 readlink access getuid getgid setuid setgid prctl set_tid_address set_robust_list " \
                "exit_group".split()
        spec = self.profiled("", {"names": calls, "action": "SCMP_ACT_ALLOW"}, default="SCMP_ACT_ERRNO")
        spec["process"]["args"] = ["mkdir", "/a"]
        self.assertIn("Operation not permitted", self.run_spec(spec).stderr)
        spec["process"]["args"] = ["fallocate", "-l", "1", "/file"]
        self.assertIn("Function not implemented", self.run_spec(spec).stderr)


class Hooks(bundles.RuntimeTest):
    KINDS = ("prestart", "createRuntime", "createContainer", "startContainer", "poststart", "poststop")

    def hook(self, script, **settings):
        return {"path": "/bin/sh", "args": ["sh", "-ec", script],
                "env": ["PATH=/usr/bin:/bin", "WORD=given"]} | settings

    def test_they_run_in_order_with_the_state_and_in_their_namespaces(self):
        log = self.outside / "log"
        spec = self.spec() | {"annotations": {"a": "b"}, "hooks": {
            kind: [self.hook(f"echo {kind} $WORD $(readlink /proc/self/ns/net) $(hostname) $(cat) >>{log}")]
            for kind in self.KINDS}}
        spec["mounts"].append(bundles.bind(self.outside, str(self.outside)))
        box = self.launch(spec)
        own, theirs = (os.readlink(f"/proc/{pid}/ns/net") for pid in ("self", box.pid))
        self.ok("delete", "-f", "box")

        kinds, words, networks, names, states = zip(*(line.split(" ", 4) for line in log.read_text().splitlines()))
        states = list(map(json.loads, states))
        self.assertEqual((kinds, set(words)), (self.KINDS, {"given"}))
        self.assertEqual(networks[:3] + networks[4:], (own, own, theirs, own, own))
        self.assertEqual([name == "box" for name in names], [kind == "startContainer" for kind in kinds])
        self.assertEqual([state["status"] for state in states], 3 * ["creating"] + ["created", "running", "stopped"])
        self.assertEqual(states[0], {"ociVersion": "1.0.2-dev", "id": "box", "pid": box.pid, "status": "creating",
                                     "bundle": str(self.work / "box"), "annotations": {"a": "b"}})

    def test_a_failure_before_the_start_ends_the_container(self):
        for kind in self.KINDS[:4]:
            with self.subTest(kind):
                hooks = {kind: [self.hook("echo the reason; exit 4")],
                         "poststop": [self.hook(f"touch {self.top}/{kind}")]}
                result = self.run_spec(self.spec("touch /ran") | {"hooks": hooks})
                self.assert_refused(result, f"the {kind} hook", "status 4: the reason")
                self.assertEqual(((self.root / "ran").exists(), (self.top / kind).exists()), (False, True))

    def test_a_later_failure_is_a_warning(self):
        hooks = {kind: [self.hook("exit 1"), self.hook(f"touch {self.top}/{kind}")] for kind in self.KINDS[4:]}
        result = self.run_spec(self.spec("true") | {"hooks": hooks})
        self.assertEqual((result.returncode, result.stderr.count("level=warning")), (0, 2))
        self.assertTrue((self.top / "poststart").exists() and (self.top / "poststop").exists())

    def test_the_timeout(self):
        result = self.run_spec(self.spec() | {"hooks": {"prestart": [self.hook("sleep 1000", timeout=1)]}})
        self.assert_refused(result, "ran past its timeout")


class Refusals(bundles.RuntimeTest):
    def check(self, cases):
        for path, value, *phrases in cases:
            with self.subTest(path=path, value=value):
                self.assert_refused(self.run_spec(with_field(self.spec("touch /ran"), path, value)), *phrases)
                self.assertEqual((list(self.states.glob("*")), (self.root / "ran").exists()), ([], False))

    def test_a_malformed_field_is_named(self):
        self.check([
            ("process", None, "config.json: process: is required"),
            ("process.args", "sh", "process.args: expected an array, found a string"),
            ("process.args", ["sh", 3], "process.args[1]: expected a string"),
            ("process.args", ["s\0h"], "process.args[0]: contains a NUL"),
            ("process.env", ["A=1", "B"], "process.env[1]: expected NAME=VALUE"),
            ("process.user.uid", "0", "process.user.uid: expected a whole number"),
            ("process.user.uid", -1, "process.user.uid: expected a number from 0"),
            ("process.user.gid", 2**32, "process.user.gid: expected a number from 0"),
            ("process.user.gid", 1.5, "process.user.gid", "a fraction"),
            ("process.noNewPrivileges", "true", "process.noNewPrivileges: expected true or false"),
            ("process.rlimits", [{"type": "RLIMIT_X"}], 'process.rlimits[0].type: unknown value "RLIMIT_X"'),
            ("root.path", "", "root.path: is required"),
            ("hostname", "x" * 65, "hostname: is longer"),
            ("mounts", [None], "mounts[0]: expected an object"),
            ("mounts", [{"type": "tmpfs"}], "mounts[0].destination: is required"),
            ("mounts", [{"destination": "/a", "type": "tmpfs", "options": ["size=much"]}], "/a", "size=much"),
            ("mounts", [bundles.bind("/absent", "/a")], "/absent", "No such file"),
            ("hooks.prestart", [{"path": "relative"}], "hooks.prestart[0].path: must be an absolute path"),
            ("annotations", {"key": 1}, "annotations.key: expected a string"),
            ("ociVersion", "2.0.0", "ociVersion: version 2.0.0"),
            ("linux.namespaces", [{"type": "pid"}, {"type": "pid"}], "linux.namespaces[1]", "twice"),
            ("linux.uidMappings", [{"size": 1}], "linux.uidMappings: needs a user namespace"),
            ("linux.maskedPaths", ["relative"], "linux.maskedPaths[0]"),
            ("linux.resources.memory.limit", -5, "linux.resources.memory.limit"),
            ("linux.resources.unified", {"../x.y": ""}, "linux.resources.unified"),
            ("linux.cgroupsPath", "/a/..", "linux.cgroupsPath"),
            ("linux.sysctl", {"net.//.kernel.x": "1"}, "linux.sysctl"),
            ("linux.seccomp", {"defaultAction": "ALLOW"}, "linux.seccomp.defaultAction: unknown value"),
        ])

    def test_what_matters_and_cannot_be_honoured_is_named(self):
        self.check([
            ("process.apparmorProfile", "deny-writes", "process.apparmorProfile", "--ignore-labels"),
            ("process.selinuxLabel", "u:r:own_t:s0", "process.selinuxLabel"),
            ("linux.intelRdt", {"closID": "a"}, "linux.intelRdt"),
            ("linux.personality", {"domain": "LINUX32"}, "linux.personality.domain"),
            ("linux.seccomp", {"defaultAction": "SCMP_ACT_NOTIFY"}, "linux.seccomp.defaultAction"),
            ("linux.sysctl", {"kernel.absent": "1"}, "kernel.absent"),
            ("linux.sysctl", {"net.absent": "1"}, "net.absent"),
            ("linux.namespaces", [{"type": "pid", "path": "/proc/1/ns/pid"}], "cannot join the host's pid"),
            ("linux.namespaces", [{"type": "mount", "path": "/proc/1/ns/mnt"}], "linux.namespaces[0].path"),
            ("mounts", [bundles.bind("/tmp", "/a", "size=1", "readonly")], "mounts[0].options", "readonly"),
            ("mounts", [{"destination": "/a", "type": "nfs"}], "mounts[0].type"),
            ("mounts", [bundles.bind("/tmp", "/a", "idmap")], "mounts[0].options[1]"),
            ("mounts", [{"destination": "/proc", "type": "proc", "options": ["hidepid=2"]}], "hidepid=2"),
        ])

    def test_text_that_is_not_json(self):
        for text, phrase in (("", "end of data"), ('{\n"a": 1,\n}', "line 3"), ("[]", "expected a JSON object"),
                             ("{} {}", "line 1"), ("\ufeff{}", "byte order mark"), ("[" * 100000, "too deep")):
            self.assert_refused(self.run_spec(text), "config.json", phrase)

    def test_a_key_with_a_nul_does_not_replace_another(self):
        annotations = {"dev.sentry.allow": "", "dev.sentry.allow\0": "example.org"}
        self.assert_refused(self.run_spec(self.spec("true") | {"annotations": annotations}), "a key contains a NUL")
        self.output_of(self.spec("true") | {"unread": "\0", "annotations": {"a\\u0000": "\":"}})

    def test_keys_match_in_any_case_as_for_runc(self):
        result = self.run_spec(with_field(self.spec("touch /file"), "root.readOnly", True))
        self.assertIn("Read-only file system", result.stderr)
