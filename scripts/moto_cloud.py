"""Runs real Terraform with the AWS provider against moto, for the scripts that record its plans."""

import contextlib
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

PORT = 5000
MOTO = f"http://127.0.0.1:{PORT}"
PROVIDER = """
provider "aws" {
  region            = "us-east-1"
  access_key        = "dummy"
  secret_key        = "dummy"
  s3_use_path_style = true
}
"""


def terraform(program, folder, *arguments, may_fail=False):
    """Gives what Terraform prints, and exits if it fails where it may not."""
    # S3 Control puts the account before the host's name, which only a proxy can then reach.
    environment = {"HOME": folder, "CHECKPOINT_DISABLE": "1", "AWS_ENDPOINT_URL": MOTO, "HTTP_PROXY": MOTO}
    done = subprocess.run([program, *arguments], cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode and not may_fail:
        sys.exit(f"`terraform {arguments[0]}` failed:\n{done.stderr}{done.stdout[-2000:]}")
    return done.stdout


def reset():
    urllib.request.urlopen(f"{MOTO}/moto-api/reset", data=b"")


def wait_for_moto():
    for _ in range(600):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", PORT)) == 0:
                return
        time.sleep(0.2)
    sys.exit("moto did not start")


@contextlib.contextmanager
def running(program):
    """Keeps moto up. Its users apply for real, so it exits where there is any network but loopback."""
    if len(Path("/proc/net/route").read_text().splitlines()) > 1:
        sys.exit("run this under `unshare -n`")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([program, "-H", "127.0.0.1", "-p", str(PORT)], **quiet) as moto:
        try:
            wait_for_moto()
            yield
        finally:
            moto.terminate()
