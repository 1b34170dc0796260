"""CPython's own regression tests give the native result, case by case."""
import concurrent.futures
import os
import subprocess
import xml.etree.ElementTree

import support

MODULES = ("os posix io signal subprocess threading socket select selectors epoll poll mmap fcntl pty shutil "
           "tempfile pathlib resource time asyncio multiprocessing_fork concurrent_futures").split()

# Like the sandbox, the native run has a host name of its own, no network but a loopback, and no way to set the clock.
AS_PLAIN_USER = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
WITHOUT_NETWORK = ["unshare", *AS_PLAIN_USER, "--net", "--uts", "sh", "-ec",
                   'ip link set lo up; hostname localhost; '
                   'exec setpriv --ambient-caps=-all --inh-caps=-all --bounding-set=-sys_time "$@"', "sh"]

# These depend on the host: where it lacks the protocol, they hang or bring down the native run.
LEFT_OUT = ["*VSOCK*", "*UDPLITE*"]


def outcomes(report):
    found = {}
    for case in xml.etree.ElementTree.parse(report).iter("testcase"):
        tags = {child.tag for child in case}
        found[case.get("name")] = "failed" if tags & {"failure", "error"} else "skipped" if "skipped" in tags else "passed"
    return found


class CPythonTest(support.SlowTest):
    def outcomes_of(self, module, name, prefix):
        report = self.work / f"{name}.xml"
        scratch = f"/tmp/{self.top.name}-{name}"
        self.remove_later(scratch)
        command = ["/usr/bin/python3", "-B", "-m", "test", *(f"--ignore={pattern}" for pattern in LEFT_OUT),
                   "--tempdir", scratch, "--junit-xml", report, f"test_{module}"]
        result = self.host(prefix(command), stderr=subprocess.STDOUT)
        self.assertTrue(report.exists(), result.stdout[-4000:])
        return outcomes(report)

    def compare(self, module):
        with concurrent.futures.ThreadPoolExecutor() as pool:
            native = pool.submit(self.outcomes_of, module, "native", lambda command: [*WITHOUT_NETWORK, *command])
            inside = pool.submit(self.outcomes_of, module, "inside", lambda command: self.command_line(*command))
        native, inside = native.result(), inside.result()
        self.assertIn("passed", native.values())
        differing = {name for name in native.keys() | inside.keys() if native.get(name) != inside.get(name)}
        lines = [f"{name}: {native.get(name)} natively, {inside.get(name)} inside" for name in sorted(differing)]
        print(f"{module}: {len(native)} cases, {len(differing)} differ")
        self.assertFalse(lines, "\n" + "\n".join(lines))


for each in MODULES:
    setattr(CPythonTest, f"test_{each}", lambda self, module=each: self.compare(module))
