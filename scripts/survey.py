#!/usr/bin/env python3
"""Runs `tfchurn check --recursive` on each checkout in a folder, and prints findings and coverage.

Run it before and after a change, and diff the output, to see the change's effect on real code.
"""

import argparse
import json
import random
import subprocess
import sys
import time
from pathlib import Path


def check(binary, checkout):
    started = time.monotonic()
    command = [binary, "check", "--recursive", "--format", "json", checkout]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if not run.stdout:
        sys.exit(f"{checkout.name}: exit status {run.returncode}\n{run.stderr}")
    print(f"{checkout.name}: {time.monotonic() - started:.1f} s", file=sys.stderr)
    return json.loads(run.stdout)


def describe(name, finding):
    place = f"{name}/{finding['file']}:{finding['line']}"
    return f"{finding['severity']} {finding['oracle']} {finding['resource']} ({place}): {finding['message']}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", type=Path)
    parser.add_argument("--tfchurn", default="tfchurn", help="the binary to run")
    parser.add_argument("--draw", type=int, metavar="SEED", help="print 40 errors and 20 warnings at random, for review")
    args = parser.parse_args()

    folders = sorted(path for path in args.checkouts.iterdir() if path.is_dir())
    reports = {folder.name: check(args.tfchurn, folder) for folder in folders}
    findings = [(name, finding) for name, report in reports.items() for finding in report["findings"]]
    if args.draw is None:
        print(*(describe(*pair) for pair in findings), sep="\n")
    for severity, size in [("error", 40), ("warning", 20)] if args.draw is not None else []:
        pool = [pair for pair in findings if pair[1]["severity"] == severity]
        for name, finding in random.Random(args.draw).sample(pool, min(size, len(pool))):
            print(describe(name, finding), *finding["notes"], sep="\n    ")

    print("\n| Checkout | Folders | Failed | Scenarios | Errors | Warnings | Exercised | Edited |")
    print("| --- " * 8 + "|")
    for name, report in reports.items():
        counts = [sum(it["severity"] == severity for it in report["findings"]) for severity in ("error", "warning")]
        coverage = report["coverage"]
        shares = ["{exercised} of {declared}".format(**coverage["resources"]), "{edited} of {declared}".format(**coverage["repeated"])]
        cells = [name, report["folders"], report["failed_folders"], report["scenarios"], *counts, *shares]
        print("| " + " | ".join(map(str, cells)) + " |")


if __name__ == "__main__":
    main()
