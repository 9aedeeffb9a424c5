#!/usr/bin/env python3
"""Runs cases on real Terraform with the AWS provider against moto, records the plans, and replays them.

    unshare -n scripts/compare-moto.py --terraform BIN --plugin-dir DIR --moto BIN --tfchurn BIN corpus/cases/aws/*

It applies for real, so it refuses to run where there is any network but loopback.
"""

import argparse
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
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


class Deployment:
    def __init__(self, options, folder):
        self.options, self.folder = options, folder

    def terraform(self, *arguments):
        # S3 Control puts the account before the host's name, which only a proxy can then reach.
        environment = {"HOME": self.folder, "CHECKPOINT_DISABLE": "1", "AWS_ENDPOINT_URL": MOTO, "HTTP_PROXY": MOTO}
        done = subprocess.run([self.options.terraform, *arguments], cwd=self.folder, env=environment, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"`terraform {arguments[0]}` failed:\n{done.stderr}{done.stdout[-2000:]}")
        return done.stdout

    def apply(self, values, replaced=()):
        """Gives the plan as a case records it."""
        (self.folder / "terraform.tfvars.json").write_text(json.dumps(values))
        output = self.terraform("apply", "-auto-approve", "-json", *(f"-replace={it}" for it in replaced))
        changes = [it["change"] for it in map(json.loads, output.splitlines()) if it["type"] == "planned_change"]
        return dict(sorted((it["resource"]["addr"], it["action"]) for it in changes))


def record(options, case_folder):
    urllib.request.urlopen(f"{MOTO}/moto-api/reset", data=b"")
    case = json.loads((case_folder / "case.json").read_text())
    with tempfile.TemporaryDirectory() as work:
        deployment, values, plans = Deployment(options, Path(work)), case.get("vars", {}), []
        shutil.copytree(case_folder, work, dirs_exist_ok=True)
        Path(work, "moto.tf").write_text(PROVIDER)
        deployment.terraform("init", f"-plugin-dir={options.plugin_dir}")
        deployment.apply(values)
        for step in case["steps"]:
            if step.keys() - {"set", "taint"}:
                sys.exit(f"{case_folder}: a step may only `set` and `taint`")
            values = values | step.get("set", {})
            plans.append(deployment.apply(values, step.get("taint", [])))
        version = json.loads(deployment.terraform("version", "-json"))["terraform_version"]
    case.setdefault("recorded", {})[version] = plans
    (case_folder / "case.json").write_text(json.dumps(case, indent=2) + "\n")


def wait_for_moto():
    for _ in range(600):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", PORT)) == 0:
                return
        time.sleep(0.2)
    sys.exit("moto did not start")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("terraform", "plugin-dir", "moto", "tfchurn"):
        parser.add_argument(f"--{name}", required=True, type=os.path.abspath)
    parser.add_argument("cases", nargs="+", type=Path)
    options = parser.parse_args()
    if len(Path("/proc/net/route").read_text().splitlines()) > 1:
        sys.exit("run this under `unshare -n`")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([options.moto, "-H", "127.0.0.1", "-p", str(PORT)], **quiet) as moto:
        try:
            wait_for_moto()
            for case in options.cases:
                record(options, case)
        finally:
            moto.terminate()
    sys.exit(subprocess.run([options.tfchurn, "replay", *options.cases]).returncode)


if __name__ == "__main__":
    main()
