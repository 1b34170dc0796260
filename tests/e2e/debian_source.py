"""Real projects to build: the distribution's source packages."""
import os
import pathlib
import shutil
import subprocess
import tempfile


def download(package, destination):
    """Uses the mirror that apt is set up with, and leaves the system's apt state alone."""
    targets = subprocess.check_output(["apt-get", "indextargets", "--no-release-info", "--format",
                                       "$(REPO_URI) $(RELEASE) $(COMPONENT)"], text=True).splitlines()
    release = subprocess.check_output(["sh", "-c", ". /etc/os-release; echo $VERSION_CODENAME"], text=True).strip()
    main = next(target for target in targets if target.split()[1:] == [release, "main"])

    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        (folder / "lists/partial").mkdir(parents=True)
        (folder / "sources.list").write_text(f"deb-src {main}\n")
        apt = ["apt-get", "-qq", "-o", f"Dir::Etc::sourcelist={folder}/sources.list", "-o",
               "Dir::Etc::sourceparts=/dev/null", "-o", f"Dir::State::lists={folder}/lists", "-o",
               f"Dir::Cache={folder}", "-o", "APT::Sandbox::User=root"]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "source", "--download-only", package], check=True, cwd=folder)
        subprocess.run(["dpkg-source", "-q", "-x", next(folder.glob("*.dsc")), "unpacked"], check=True, cwd=folder)
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(folder / "unpacked", destination)


def copy_source(package, build_folder, destination):
    """Takes it from $SENTRY_SOURCES/PACKAGE, or from BUILD/sources/PACKAGE, downloading it there if need be."""
    kept = pathlib.Path(os.environ.get("SENTRY_SOURCES", build_folder / "sources"), package)
    if not kept.is_dir():
        download(package, kept)
    shutil.copytree(kept, destination, symlinks=True, dirs_exist_ok=True)
