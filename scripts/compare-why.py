#!/usr/bin/env python3
"""Saves real plans of generated cases, and asks `tfchurn why` whether its simulation differs from any.

    unshare -n scripts/compare-why.py --binary terraform --plugin-dir DIR --tfchurn BIN --plans 100
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def accounts(options, folder):
    """What `why` says of each step's plan. It is not told of `-target`, so a case ends before such a step."""
    environment = {"HOME": str(folder), "CHECKPOINT_DISABLE": "1"}
    real = lambda *it: subprocess.run([options.binary, *it], cwd=folder, env=environment, capture_output=True, text=True)
    case = json.loads((folder / "case.json").read_text())
    values = case.get("vars", {})
    for at, step in enumerate([{}, *case["steps"]]):
        if step.keys() - {"set", "taint", "swap"}:
            return
        values = values | step.get("set", {})
        (folder / "terraform.tfvars.json").write_text(json.dumps(values))
        for file, replacement in step.get("swap", {}).items():
            shutil.copy(folder / replacement, folder / file)
        if at == 0 or "swap" in step:
            real("init", f"-plugin-dir={options.plugin_dir}")
        (folder / "saved").unlink(missing_ok=True)
        real("plan", "-out=saved", *(f"-replace={it}" for it in step.get("taint", [])))
        if at > 0 and (plan := real("show", "-json", "saved").stdout):
            line = [options.tfchurn, "why", "-", folder, "--format", "json", *options.flags]
            yield at, subprocess.run(line, input=plan, capture_output=True, text=True)
        if real("apply", "saved").returncode:
            return


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("binary", "plugin-dir", "tfchurn"):
        parser.add_argument(f"--{name}", required=True, type=os.path.abspath)
    parser.add_argument("--plans", type=int, default=100)
    parser.add_argument("--seed", default="1")
    parser.add_argument("flags", nargs="*", help="for `why`, after `--`")
    options = parser.parse_args()
    plans = wrong = 0
    with tempfile.TemporaryDirectory() as work:
        emit = [options.tfchurn, "fuzz", "--cases", str(options.plans), "--seed", options.seed, "--emit", work]
        subprocess.run(emit, check=True, capture_output=True)
        for case in sorted(Path(work).glob("*/case.json")):
            for at, run in accounts(options, case.parent) if plans < options.plans else []:
                plans += 1
                if differences := json.loads(run.stdout)["differences"] if run.stdout else run.stderr:
                    wrong += 1
                    print(f"{case.parent.name}, step {at}: {differences}", flush=True)
    print(f"{plans - wrong} of {plans} plans show no difference.")
    sys.exit(wrong > 0 or plans == 0)


if __name__ == "__main__":
    main()
