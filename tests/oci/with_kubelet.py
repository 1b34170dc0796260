#!/usr/bin/python3
"""Runs a command with SENTRY_TEST_KUBELET naming conda-forge's kubelet, which it installs for that run alone.

This comes before isolated.py, beneath which nothing can be fetched. Exits with 77 if there is no micromamba.
"""
import os
import shutil
import subprocess
import sys
import tempfile

PACKAGE = "kubernetes-node=1.34"
VARIABLE = "SENTRY_TEST_KUBELET"
SKIPPED = 77


def main():
    if VARIABLE in os.environ:
        return subprocess.run(sys.argv[1:]).returncode
    if not shutil.which("micromamba"):
        print(f"skipped: micromamba is not installed, and {VARIABLE} is not set")
        return SKIPPED
    with tempfile.TemporaryDirectory(prefix="sentry-kubelet-") as folder:
        subprocess.run(["micromamba", "create", "-qy", "-p", f"{folder}/prefix", "-c", "conda-forge", PACKAGE],
                       check=True)
        return subprocess.run(sys.argv[1:], env=os.environ | {VARIABLE: f"{folder}/prefix/bin/kubelet"}).returncode


if __name__ == "__main__":
    sys.exit(main())
