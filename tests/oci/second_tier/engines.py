"""What the engines' tests share: an image made from busybox, and a containerd of their own."""
import hashlib
import io
import json
import os
import pathlib
import pty
import sys
import tarfile

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1]))
import bundles
import rig

IMAGE = "localhost/busybox:test"
CNI_FOLDER = "/usr/lib/cni"
# No name but the Sentry's own is in the version of its kernel.
PROOF = "grep -qi sentry /proc/version"


def write_image(root, path):
    """An archive as `docker save` writes it. Its command does what a pod's `pause` does."""
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w") as archive:
        archive.add(root, ".")
    config = {"architecture": "amd64", "os": "linux", "history": [{"created_by": "test"}],
              "config": {"Env": ["PATH=/bin"], "Cmd": ["sh", "-c", bundles.IDLE]},
              "rootfs": {"type": "layers", "diff_ids": ["sha256:" + hashlib.sha256(layer.getvalue()).hexdigest()]}}
    manifest = [{"Config": "config.json", "RepoTags": [IMAGE], "Layers": ["layer.tar"]}]
    with tarfile.open(path, "w") as archive:
        for name, data in (("layer.tar", layer.getvalue()), ("config.json", json.dumps(config).encode()),
                           ("manifest.json", json.dumps(manifest).encode())):
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))


class EngineTest(bundles.IsolatedTest):
    patiences = 5

    def setUp(self):
        super().setUp()
        self.write("rootfs/www/cgi-bin/peer", "#!/bin/sh\necho; echo $(hostname) sees $REMOTE_ADDR\n", 0o755)
        self.image = self.top / "image.tar"
        write_image(self.root, self.image)
        for folder in ("/run", "/var/lib"):
            self.mount("-t", "tmpfs", "-o", "mode=755", "tmpfs", folder)
        self.addCleanup(self.eventually, lambda: not bundles.sandbox_processes(), "the sandboxes' processes to end")

    def mount(self, *words):
        rig.tool("mount", *words)
        self.addCleanup(rig.tool, "umount", "--lazy", words[-1])

    def start_daemon(self, *words):
        log = open(self.top / f"{pathlib.Path(words[0]).name}.log", "w")
        self.addCleanup(log.close)
        daemon = self.background(words, stdout=log, stderr=log)
        self.addCleanup(daemon.wait)
        self.addCleanup(daemon.terminate)
        return daemon

    def on_terminal(self, command_line):
        """Returns the process and the terminal's master."""
        master, slave = pty.openpty()
        self.addCleanup(os.close, master)
        process = self.background(["setsid", "--ctty", *command_line], stdin=slave, stdout=slave, stderr=slave,
                                  start_new_session=False)
        os.close(slave)
        return process, master

    def start_containerd(self, settings=""):
        unused = ["internal.v1.opt", "tracing.processor.v1.otlp", *([] if settings else ["grpc.v1.cri"]),
                  *(f"snapshotter.v1.{name}" for name in ("aufs", "btrfs", "devmapper", "zfs"))]
        config = self.top / "containerd.toml"
        config.write_text(f"version = 2\ndisabled_plugins = {[f'io.containerd.{name}' for name in unused]}\n{settings}")
        self.start_daemon("containerd", "--config", config)
        self.eventually(pathlib.Path("/run/containerd/containerd.sock").exists, "containerd")
        self.succeed(["ctr", "--namespace", "k8s.io" if settings else "default", "images", "import", self.image])
