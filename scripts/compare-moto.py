#!/usr/bin/env python3
"""Runs cases on real Terraform with the AWS provider against moto, records the plans, and replays them.

    unshare -n scripts/compare-moto.py --terraform BIN --plugin-dir DIR --moto BIN --tfchurn BIN corpus/cases/aws/*

It applies for real, so it refuses to run where there is any network but loopback.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import moto_cloud


class Deployment:
    def __init__(self, options, folder):
        self.options, self.folder = options, folder

    def terraform(self, *arguments):
        return moto_cloud.terraform(self.options.terraform, self.folder, *arguments)

    def apply(self, values, replaced=()):
        """Gives the plan as a case records it."""
        (self.folder / "terraform.tfvars.json").write_text(json.dumps(values))
        output = self.terraform("apply", "-auto-approve", "-json", *(f"-replace={it}" for it in replaced))
        changes = [it["change"] for it in map(json.loads, output.splitlines()) if it["type"] == "planned_change"]
        return dict(sorted((it["resource"]["addr"], it["action"]) for it in changes))


def record(options, case_folder):
    moto_cloud.reset()
    case = json.loads((case_folder / "case.json").read_text())
    with tempfile.TemporaryDirectory() as work:
        deployment, values, plans = Deployment(options, Path(work)), case.get("vars", {}), []
        shutil.copytree(case_folder, work, dirs_exist_ok=True)
        Path(work, "moto.tf").write_text(moto_cloud.PROVIDER)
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


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("terraform", "plugin-dir", "moto", "tfchurn"):
        parser.add_argument(f"--{name}", required=True, type=os.path.abspath)
    parser.add_argument("cases", nargs="+", type=Path)
    options = parser.parse_args()
    with moto_cloud.running(options.moto):
        for case in options.cases:
            record(options, case)
    sys.exit(subprocess.run([options.tfchurn, "replay", *options.cases]).returncode)


if __name__ == "__main__":
    main()
