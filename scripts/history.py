#!/usr/bin/env python3
"""Runs `diff --recursive --fetch` on each of a repository's latest commits, once to fetch and once to time.

    scripts/history.py TFCHURN CLONE [COUNT] [REVISION]
"""

import collections
import json
import statistics
import subprocess
import sys
import time


def compare(tfchurn, clone, commit):
    line = [tfchurn, "diff", "--recursive", "--fetch", "--format=json", f"--base={commit}~1", f"--head={commit}"]
    subprocess.run(line, cwd=clone, capture_output=True)
    started = time.monotonic()
    run = subprocess.run(line, cwd=clone, capture_output=True, text=True)
    report = json.loads(run.stdout or '{"outcome": "unknown", "counts": {}, "unchecked": []}')
    return run.returncode, report, time.monotonic() - started


def main(tfchurn, clone, count="100", revision="HEAD"):
    commits = subprocess.check_output(["git", "rev-list", "--first-parent", f"-{count}", revision], cwd=clone, text=True)
    outcomes, times = collections.Counter(), []
    for commit in commits.split():
        status, report, seconds = compare(tfchurn, clone, commit)
        is_unfetched = report["outcome"] == "unknown" and any("cannot be fetched" in it["reason"] for it in report["unchecked"])
        outcomes["unknown, for want of a module" if is_unfetched else report["outcome"]] += 1
        times.append(seconds)
        counts = {name: number for name, number in report["counts"].items() if number}
        print(commit[:9], status, report["outcome"], counts, f"{seconds:.2f}s", flush=True)
    print(dict(outcomes), f"median {statistics.median(times):.2f}s, worst {max(times):.2f}s")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 2 else sys.exit(__doc__)
