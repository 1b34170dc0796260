"""The recipes of docs/ci.md and docs/agents.md, run as they are printed, with honest and hostile projects."""
import base64
import hashlib
import http.server
import json
import pathlib
import re
import shlex
import shutil
import sys
import textwrap
import threading

sys.path.append(str(pathlib.Path(__file__).resolve().parents[1]))
from projects import TESTS, ProjectTest, rig, snapshot
from support import NOBODY, Settings, SlowTest

REGISTRY = "registry.example.com"
NPM_BUILD = "npm ci && npm test"


def code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (TESTS.parent / "docs" / page).read_text(), re.MULTILINE | re.DOTALL)


def scripts_in(job):
    """The literal blocks of a job's YAML."""
    return [textwrap.dedent(script) for script, _ in re.findall(r"\|\n(( +)\S.*\n(?:\2.*\n)*)", job)]


CI_POLICY, GITHUB_JOB, GITLAB_JOB = code_blocks("ci.md", "yaml")


class Registry(http.server.SimpleHTTPRequestHandler):
    def __init__(self, request, address, server):
        super().__init__(request, address, server, directory=server.folder)

    def log_request(self, *_):
        self.server.requests.append(self.path)


class Recipes(ProjectTest, SlowTest):
    """`work` starts as the base branch. Each test writes a pull request over it, and runs a recipe on that."""

    def setUp(self):
        super().setUp()
        self.require("npm")
        self.registry = self.enterContext(http.server.ThreadingHTTPServer((rig.PUBLIC, 80), Registry))
        self.registry.folder, self.registry.requests = self.outside, []
        threading.Thread(target=self.registry.serve_forever).start()
        self.addCleanup(self.registry.shutdown)
        rig.dns.records[REGISTRY] = [rig.PUBLIC]

        self.write(".ci/sentry.yaml", CI_POLICY)
        self.succeed("git init -qb main && git add . && git commit -qm base")
        self.write(".ci/sentry.yaml", "version: 1\nro: [~/.ssh]\nnetwork: open\n")
        self.temporary = self.top / "temporary"
        self.temporary.mkdir()
        self.environment["TMPDIR"] = str(self.temporary)

    def require(self, program):
        if not shutil.which(program, path=self.environment["PATH"]):
            self.skipTest(f"{program} is not installed")

    def write_npm_project(self, scripts):
        self.write(self.outside / "package/package.json", '{"name": "double", "version": "1.0.0"}')
        self.write(self.outside / "package/index.js", "module.exports = number => 2 * number;")
        self.host(["tar", "czf", "double.tgz", "package"], cwd=self.outside, check=True)
        digest = base64.b64encode(hashlib.sha512((self.outside / "double.tgz").read_bytes()).digest()).decode()
        manifest = {"name": "project", "version": "1.0.0", "dependencies": {"double": "1.0.0"}}
        locked = {"version": "1.0.0", "resolved": f"http://{REGISTRY}/double.tgz", "integrity": f"sha512-{digest}"}
        self.write("package.json", json.dumps(manifest | {"scripts": scripts}))
        self.write("package-lock.json", json.dumps({"lockfileVersion": 3,
                                                    "packages": {"": manifest, "node_modules/double": locked}}))
        self.write(".npmrc", f"registry=http://{REGISTRY}/\naudit=false\nupdate-notifier=false\n")

    def write_cargo_project(self):
        """The toolchain is a copy of the host's, laid out in the home folder as rustup does."""
        self.require("rustc")
        self.require("cargo")
        toolchain = self.home / ".rustup/toolchains/stable"
        system = pathlib.Path(self.host(["rustc", "--print", "sysroot"], check=True).stdout.strip())
        library = pathlib.Path(self.host(["rustc", "--print", "target-libdir"], check=True).stdout.strip())
        shutil.copytree(library, toolchain / library.relative_to(system), ignore_dangling_symlinks=True)
        (toolchain / "bin").mkdir()
        (self.home / ".cargo/bin").mkdir(parents=True)
        for name in ("cargo", "rustc"):
            (self.home / ".cargo/bin" / name).symlink_to(shutil.copy(system / "bin" / name, toolchain / "bin"))
        self.environment["PATH"] = f"{self.home}/.cargo/bin:{self.environment['PATH']}"
        self.write(self.home / ".cargo/credentials.toml", '[registry]\ntoken = "private"\n')
        self.write("Cargo.toml", '[package]\nname = "project"\nversion = "1.0.0"\nedition = "2021"\n')
        self.write("src/main.rs", 'fn main() { println!("built by {}", env!("CARGO")); }')
        return toolchain

    def open_pull_request(self):
        """Returns the files that the recipe must leave as they are."""
        self.environment["HEAD_SHA"] = self.succeed("""
            git checkout -qb change && git add . && git commit -qm change && git rev-parse HEAD
            git clone -q --bare . ../origin && git remote add origin ../origin
            git -C ../origin update-ref refs/pull/7/head change
        """).strip()
        return self.project_files()

    def project_files(self):
        """A recipe's own git commands change the repository, but never its hooks or settings."""
        return {name: file for name, file in snapshot(self.work).items()
                if not name.startswith(".git/") or name.startswith((".git/hooks", ".git/config"))}

    def github(self, build):
        self.environment |= {"GITHUB_ACTIONS": "true", "RUNNER_TEMP": str(self.temporary), "GITHUB_RUN_ID": "1", "NUMBER": "7"}
        self.succeed("git checkout -q main")
        steps = scripts_in(GITHUB_JOB.replace(NPM_BUILD, build))
        return "".join(map(self.run_job, steps)), self.temporary / "audit.jsonl"

    def gitlab(self, build):
        self.environment |= {"CI_MERGE_REQUEST_PROJECT_URL": str(self.top / "origin"), "CI_JOB_ID": "1",
                             "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main"}
        (script,) = scripts_in(GITLAB_JOB.replace(NPM_BUILD, build))
        return self.run_job(script), next(self.temporary.glob("*/audit.jsonl"))

    def agent(self, build):
        self.write(self.home / ".config/sentry/agent.yaml", *code_blocks("agents.md", "yaml"))
        self.addCleanup(self.as_user, "sentry stop task")
        script = "".join(code_blocks("agents.md", "sh")).replace(NPM_BUILD, build)
        return self.run_job(script + "sentry discard task"), self.home / "agent-audit.jsonl"

    def run_job(self, script):
        return self.succeed(script)


class Builds:
    """What holds under every recipe."""

    def build(self, command):
        before = self.open_pull_request()
        output, log = self.recipe(command)
        self.assertEqual(self.project_files(), before)
        return output, log

    def test_hostile_install_script(self):
        self.write_npm_project({"install": "sh install.sh", "test": "true"})
        self.write_hostile_project()
        output, log = self.build(NPM_BUILD)
        self.assert_attempts_failed(output)
        self.assert_attempts_recorded(log)

    def test_npm(self):
        self.write_npm_project({"test": "node test.js"})
        self.write("test.js", "console.log('the answer is ' + require('double')(21));")
        self.assertIn("the answer is 42", self.build(NPM_BUILD)[0])
        self.assertEqual(self.registry.requests, ["/double.tgz"])

    def test_cargo(self):
        toolchain = self.write_cargo_project()
        output, _ = self.build("cargo build --offline && target/debug/project && ! cat ~/.cargo/credentials.toml")
        self.assertIn(f"built by {toolchain}/bin/cargo", output)


class GitHub(Builds, Recipes):
    recipe = Recipes.github


class GitLab(Builds, Recipes):
    recipe = Recipes.gitlab


class Agent(Builds, Recipes):
    recipe = Recipes.agent

    def test_mcp_server(self):
        self.write(self.home / ".config/sentry/agent.yaml", *code_blocks("agents.md", "yaml"))
        server = json.loads(*code_blocks("agents.md", "json"))["mcpServers"]["sandbox"]
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello})
        reply = self.succeed(shlex.join([server["command"], *server["args"]]), input=request + "\n")
        self.assertIn("tools", json.loads(reply)["result"]["capabilities"])


class InPodman(Builds, Recipes):
    """The image is a skeleton around the host's /usr, and the container's network is the test's own."""

    recipe = Recipes.gitlab

    def setUp(self):
        super().setUp()
        if not self.is_root or not shutil.which("podman") or not shutil.which("crun"):
            self.skipTest("it needs root, podman and crun")
        # In the test's mount namespace, so that podman leaves nothing on the host. crun refuses hybrid cgroups.
        for kind, place in (("tmpfs", "/run"), ("tmpfs", "/dev/shm"), ("tmpfs", "/var/lib"), ("cgroup2", "/sys/fs/cgroup")):
            rig.tool("mount", "-t", kind, kind, place)
            self.addCleanup(rig.tool, "umount", "--lazy", place)

    def podman(self, *words):
        result = self.host(["podman", "--storage-driver=vfs", "--runtime=crun", "--cgroup-manager=cgroupfs",
                            "--events-backend=none", *words], env={"PATH": rig.TOOL_PATH, "HOME": "/run"})
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result.stdout

    def run_job(self, script):
        self.succeed("mkdir -p ../image/{etc,tmp,usr} && cd ../image && ln -s usr/{bin,lib,lib64,sbin} . && tar cf ../image.tar .")
        self.podman("import", self.top / "image.tar", "localhost/skeleton")
        shared = ["/usr", "/etc/alternatives", pathlib.Path(Settings.sentry).parent]
        proof = "grep -Pz 'Uid:\\t65534(?s).*CapBnd:\\t0{16}.*Seccomp:\\t2' /proc/self/status >/dev/null\n"
        return self.podman("run", "--rm", "--pull=never", "--cap-drop=ALL", f"--user={NOBODY}:{NOBODY}", "--network=host",
                           "--cgroups=disabled", "--ulimit=nofile=4096", "--ulimit=nproc=4096",
                           f"--workdir={self.work}", f"--volume={self.top}:{self.top}",
                           *(f"--volume={folder}:{folder}:ro" for folder in shared),
                           *(f"--env={name}={value}" for name, value in self.environment.items()),
                           "localhost/skeleton", "bash", "-ec", proof + script)
