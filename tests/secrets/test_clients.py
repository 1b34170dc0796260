"""Real clients with no proxy setting: through the allowlist, and with a secret and no set-up of trust."""
import base64
import hashlib
import io
import json
import os
import pathlib
import shutil
import subprocess
import tarfile
import threading
import zipfile

import rig
import support
from servers import HOST, SECRET, VALUE, SecretTest, trusted_authority

URL = f"https://{HOST}"
URL_WITH_TOKEN = f"https://user:$TOKEN@{HOST}"
GIT = ("git", "-c", "user.name=Tester", "-c", "user.email=tester@example.test", "-c", "init.defaultBranch=master")
TRUST_VARIABLES = ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS",
                   "CARGO_HTTP_CAINFO")


def zip_of(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packer:
        for name, text in files.items():
            packer.writestr(name, text)
    return archive.getvalue()


def tar_of(files):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as packer:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            packer.addfile(member, io.BytesIO(text.encode()))
    return archive.getvalue()


class ClientTest(SecretTest):
    """The server has `files` and git repositories, and wants VALUE for all that is not under /public."""

    def setUp(self):
        super().setUp()
        self.files = {"/hello": b"hello"}
        self.server.answer = self.answer

    def answer(self, handler):
        path, _, query = handler.path.partition("?")
        if handler.credential() != VALUE and not path.startswith("/public/"):
            handler.reply(b"", 401, {"WWW-Authenticate": 'Basic realm="test"'})
        elif ".git/" in path:
            self.answer_as_git(handler, path, query)
        else:
            kind = "text/html" if path.endswith("/") else "application/json"
            handler.reply(self.files.get(path, b""), 200 if path in self.files else 404, {"Content-Type": kind})

    def answer_as_git(self, handler, path, query):
        variables = dict(GIT_PROJECT_ROOT=str(self.outside), GIT_HTTP_EXPORT_ALL="1", REMOTE_USER="user",
                         PATH_INFO=path, QUERY_STRING=query, REQUEST_METHOD=handler.command,
                         CONTENT_TYPE=handler.headers.get("Content-Type", ""),
                         HTTP_CONTENT_ENCODING=handler.headers.get("Content-Encoding", ""),
                         GIT_PROTOCOL=handler.headers.get("Git-Protocol", ""))
        output = subprocess.run(["git", "http-backend"], input=handler.body, env=self.environment | variables,
                                stdout=subprocess.PIPE, check=True).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        handler.reply(body, headers=[line.split(": ", 1) for line in head.decode().splitlines()])

    def git(self, folder, *arguments):
        result = self.host([*GIT, *arguments], cwd=folder)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def make_repository(self, name, files):
        self.require("git")
        for path, text in files.items():
            self.write(self.home / "source" / path, text)
        for arguments in (["init"], ["add", "."], ["commit", "-m", "First"],
                          ["clone", "--bare", ".", self.outside / name]):
            self.git(self.home / "source", *arguments)
        return self.outside / name

    def clone_and_push(self, run, url):
        repository = self.make_repository("project.git", {"README": "hello"})
        printed = run(f"""
            git clone -q {url} project && cd project && cat README
            head -c 3000000 /dev/urandom >large
            git add large && {" ".join(GIT)} commit -qm Second && git push -q
            """)
        self.assertEqual((printed, self.git(repository, "log", "--format=%s")), ("hello", "Second\nFirst\n"))


class Allowed:
    """TLS goes end to end, so the client is given the token and the server's CA."""

    def run_client(self, script, *options):
        certificate = shutil.copy(trusted_authority().certificate, self.work)
        trust = [word for name in TRUST_VARIABLES for word in ("--env", f"{name}={certificate}")]
        return self.shell(script, "--allow", HOST, "--env", "TOKEN", *trust, *options)

    def run_java(self, command):
        return self.run_client(f"""
            keytool -importcert -noprompt -file $SSL_CERT_FILE -keystore store -storetype JKS -storepass changeit
            JAVA_TOOL_OPTIONS=-Djavax.net.ssl.trustStore=store {command}
            """)


class WithSecret:
    def run_client(self, script, *options):
        return self.shell(script, *SECRET, *options)

    def run_java(self, command):
        return self.run_client(command)


class QuickClients:
    def test_curl(self):
        self.require("curl")
        self.assertEqual(self.run_client(f'curl -fsS -H "Authorization: Bearer $TOKEN" {URL}/hello'), "hello")

    def test_git_over_https(self):
        self.clone_and_push(self.run_client, f"{URL_WITH_TOKEN}/project.git")

    def test_requests(self):
        if self.host(["python3", "-c", "import requests"]).returncode:
            self.skipTest("requests is not installed")
        program = f"import requests; print(requests.get('{URL}/hello', auth=('user', '$TOKEN')).text)"
        self.assertEqual(self.run_client(f'python3 -c "{program}"'), "hello\n")

    def test_fetch_in_node(self):
        self.require("node")
        self.write("get.mjs", f"""
            const response = await fetch("{URL}/hello", {{headers: {{authorization: "Bearer " + process.env.TOKEN}}}});
            console.log(await response.text());
            """)
        self.assertEqual(self.run_client("node get.mjs"), "hello\n")


class SlowClients:
    patience_s = support.SlowTest.patience_s

    def test_pip(self):
        if self.host(["python3", "-c", "import pip"]).returncode:
            self.skipTest("pip is not installed")
        wheel, about = "sample-1.0-py3-none-any.whl", "sample-1.0.dist-info"
        self.files["/simple/sample/"] = f'<!DOCTYPE html><a href="/{wheel}">{wheel}</a>'.encode()
        self.files[f"/{wheel}"] = zip_of({
            "sample.py": "print('hello')", f"{about}/METADATA": "Metadata-Version: 2.1\nName: sample\nVersion: 1.0\n",
            f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n", f"{about}/RECORD": ""})
        printed = self.run_client(f"""
            PIP_CONFIG_FILE=/dev/null python3 -m pip install -q --disable-pip-version-check --target . \\
                --index-url {URL_WITH_TOKEN}/simple sample
            python3 -m sample
            """)
        self.assertEqual(printed, "hello\n")

    def test_npm(self):
        self.require("npm")
        about = {"name": "sample", "version": "1.0.0"}
        archive = tar_of({"package/package.json": json.dumps(about), "package/index.js": "console.log('hello')"})
        about["dist"] = {"tarball": f"{URL}/sample.tgz",
                         "integrity": "sha512-" + base64.b64encode(hashlib.sha512(archive).digest()).decode()}
        self.files["/sample.tgz"] = archive
        self.files["/sample"] = json.dumps({"name": "sample", "dist-tags": {"latest": "1.0.0"},
                                            "versions": {"1.0.0": about}}).encode()
        self.write("package.json", "{}")
        self.write(".npmrc", f"registry={URL}/\n//{HOST}/:_authToken=${{TOKEN}}\n")
        printed = self.run_client("""
            npm install --globalconfig /dev/null --no-audit --no-fund --no-update-notifier sample >&2
            node -e 'require("sample")'
            """)
        self.assertEqual(printed, "hello\n")

    def test_cargo(self):
        self.require("cargo")
        crate = tar_of({"sample-1.0.0/Cargo.toml": '[package]\nname = "sample"\nversion = "1.0.0"\n',
                        "sample-1.0.0/src/lib.rs": "hello\n"})
        entry = dict(name="sample", vers="1.0.0", deps=[], features={}, cksum=hashlib.sha256(crate).hexdigest())
        self.make_repository("public/index.git", {"config.json": json.dumps({"dl": f"{URL}/public", "api": URL}),
                                                  "sa/mp/sample": json.dumps(entry)})
        self.files["/public/sample/1.0.0/download"] = crate
        self.files["/api/v1/crates/sample/owners"] = b'{"users": [{"id": 1, "login": "owner"}]}'
        self.write("src/lib.rs", "")
        self.write("Cargo.toml", """
            package = { name = "project", version = "1.0.0" }
            dependencies.sample = { version = "1", registry = "own" }
            """)
        printed = self.run_client(f"""
            export CARGO_REGISTRIES_OWN_INDEX={URL}/public/index.git CARGO_REGISTRIES_OWN_TOKEN=$TOKEN
            cargo fetch && cat ~/.cargo/registry/src/*/sample-1.0.0/src/lib.rs
            cargo owner --list --registry own sample
            """)
        self.assertEqual(printed, "hello\nowner\n")

    def test_go(self):
        self.require("go")
        module = "example.test/sample"
        self.files[f"/{module}/@v/v1.0.0.info"] = b'{"Version": "v1.0.0"}'
        self.files[f"/{module}/@v/v1.0.0.mod"] = f"module {module}\n".encode()
        self.files[f"/{module}/@v/v1.0.0.zip"] = zip_of({f"{module}@v1.0.0/README": "hello"})
        printed = self.run_client(f"""
            GOPROXY={URL_WITH_TOKEN} GOSUMDB=off go mod download {module}@v1.0.0
            cat ~/go/pkg/mod/{module}@v1.0.0/README
            """)
        self.assertEqual(printed, "hello")

    def write_java_client(self):
        self.require("java", "keytool")
        self.write("Get.java", f"""
            import java.net.URI;
            import java.net.http.*;

            class Get {{
                public static void main(String[] arguments) throws Exception {{
                    var request = HttpRequest.newBuilder(URI.create("{URL}/hello"))
                            .header("Authorization", "Bearer " + System.getenv("TOKEN")).build();
                    var response = HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString());
                    System.out.print(response.body());
                }}
            }}
            """)

    def test_java(self):
        self.write_java_client()
        self.assertEqual(self.run_java("java Get.java"), "hello")

    def test_python_with_strict_checks(self):
        prefix = pathlib.Path(os.environ.get("SENTRY_TEST_PYTHON", "/nonexistent"))
        if not (prefix / "bin/python3.13").exists():
            self.skipTest("there is no Python 3.13: with-python installs it, if micromamba is there")
        self.write("get.py", f"""
            import os, ssl, urllib.request
            assert ssl.create_default_context().verify_flags & ssl.VERIFY_X509_STRICT
            request = urllib.request.Request("{URL}/hello")
            request.add_header("Authorization", "Bearer " + os.environ["TOKEN"])
            print(urllib.request.urlopen(request).read().decode())
            """)
        self.assertEqual(self.run_client(f"{prefix}/bin/python3.13 get.py", "--ro", prefix), "hello\n")


class QuickAllowed(QuickClients, Allowed, ClientTest):
    def start_ssh_server(self):
        """For two connections, from a client with the files `key` and `known_hosts`."""
        self.require("ssh", "sshd")
        if os.geteuid() != 0 or pathlib.Path("/proc/self/uid_map").read_text().split()[2] == "1":
            self.skipTest("sshd needs the host's root")
        for key in (self.work / "key", self.home / "host_key"):
            self.host(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        self.write("known_hosts", f"{HOST} {(self.home / 'host_key.pub').read_text()}")
        settings = self.write(self.home / "sshd_config", f"""
            HostKey {self.home}/host_key
            AuthorizedKeysFile {self.work}/key.pub
            StrictModes no
            """)
        # sshd wants /run/sshd, and the host's /run is left alone.
        command = ["unshare", "--mount", "sh", "-c",
                   'mount -t tmpfs -o mode=755 none /run && mkdir /run/sshd && exec "$@"',
                   "sh", shutil.which("sshd", path=self.environment["PATH"]), "-i", "-E", "/dev/null", "-f", settings]
        listener = rig.listener(rig.PUBLIC, 22)
        self.addCleanup(listener.close)

        def serve(count):
            for _ in range(count):
                with listener.accept()[0] as connection:
                    subprocess.run(command, stdin=connection, stdout=connection, env=self.environment, check=False)

        threading.Thread(target=serve, args=(2,), daemon=True).start()

    def test_git_over_ssh(self):
        self.start_ssh_server()
        ssh = f"GIT_SSH_COMMAND=ssh -F none -i {self.work}/key -o UserKnownHostsFile={self.work}/known_hosts"
        self.clone_and_push(lambda script: self.shell(script, "--allow", f"{HOST}:22", "--env", ssh),
                            f"root@{HOST}:{self.outside}/project.git")


class QuickWithSecret(QuickClients, WithSecret, ClientTest):
    pass


class SlowAllowed(SlowClients, Allowed, ClientTest):
    pass


class SlowWithSecret(SlowClients, WithSecret, ClientTest):
    def test_java_with_the_systems_store(self):
        if not os.path.exists("/etc/ssl/certs/java/cacerts"):
            self.skipTest("the system has no store for Java")
        self.write_java_client()
        printed = self.run_client("""
            unset JAVA_TOOL_OPTIONS
            keytool -list -cacerts -storepass changeit >&2
            java Get.java
            """)
        self.assertEqual(printed, "hello")
