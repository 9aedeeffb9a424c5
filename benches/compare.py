#!/usr/bin/env python3
"""Times tfchurn and a real Terraform on the same workloads, in one run, and prints the ratios.

Run it on an idle machine. Terraform uses only its built-in provider, in a temporary folder.
"""

import argparse
import json
import math
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
CLUSTER = ROOT / "corpus/cases/scale/cluster"
TFCHURN = ROOT / "target/release/tfchurn"
REAL_SIZES = [5, 100, 1000]
SIMULATED_SIZES = [5, 100, 1000, 10_000, 100_000]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: bytes


def once(command, folder):
    # GNU time stands between, as a child's peak memory starts from its parent's.
    with tempfile.NamedTemporaryFile() as peak, tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            ["time", "-f", "%M", "-o", peak.name, *map(str, command)],
            cwd=folder,
            env={"PATH": os.environ["PATH"], "CHECKPOINT_DISABLE": "1"},
            stdout=output,
            stderr=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if os.waitstatus_to_exitcode(status) not in (0, 2):
            raise SystemExit(f"failed: {command}")
        output.seek(0)
        kilobytes = int(peak.read().split()[-1])
        return Cost(seconds, usage.ru_utime + usage.ru_stime, kilobytes / 1024, output.read())


def measure(command, folder=ROOT, runs=5):
    """The run with the median time."""
    return statistics.median_low(once(command, folder) for _ in range(runs))


def real_plan(terraform, nodes):
    """One `terraform plan` of the applied cluster, with one node more."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(CLUSTER / "main.tf", folder)
        once([terraform, "init"], folder)
        once([terraform, "apply", "-auto-approve", f"-var=nodes={nodes}"], folder)
        return measure([terraform, "plan", f"-var=nodes={nodes + 1}"], folder, 9 if nodes < 1000 else 3).seconds


def compared_change(nodes):
    """One `tfchurn diff` of the change that `real_plan` plans, as a commit on top of the cluster."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(CLUSTER / "main.tf", folder)
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        once([*git, "init"], folder)
        for count in (nodes, nodes + 1):
            Path(folder, "terraform.tfvars").write_text(f"nodes = {count}\n")
            once([*git, "add", "."], folder)
            once([*git, "commit", "-m", "change"], folder)
        return measure([TFCHURN, "diff", "--base", "HEAD~1", "--format", "json"], folder, 9).seconds


def in_process_plans():
    quick = ["--warm-up-time", "0.5", "--measurement-time", "2"]
    command = ["cargo", "bench", "-q", "-p", "tfchurn-benches", "--bench", "simulator", "--", "^cluster/", *quick]
    results = ROOT / "target/criterion"
    subprocess.run(command, cwd=ROOT, env={**os.environ, "CRITERION_HOME": str(results)}, check=True, stdout=subprocess.DEVNULL)
    estimates = {nodes: results / f"cluster/{nodes}/new/estimates.json" for nodes in SIMULATED_SIZES}
    return {nodes: json.loads(path.read_text())["median"]["point_estimate"] / 1e9 for nodes, path in estimates.items()}


def whole_plan(folder, *flags):
    return measure([TFCHURN, "plan", folder, "--semantics", "latest", "--format", "json", *flags])


def sized_plan(workload, size):
    if workload == "nodes":
        return whole_plan(CLUSTER, f"-var=nodes={size}", f"--set=nodes={size + 1}")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "main.tf").write_bytes(once([ROOT / "target/release/examples/workload", workload, size], ROOT).output)
        return whole_plan(folder, "--taint=null_resource.node")


def table(heading, rows):
    for cells in [heading, ["---"] * len(heading), *rows]:
        print("| " + " | ".join(map(str, cells)) + " |")
    print(flush=True)


def milliseconds(seconds):
    return f"{seconds * 1e3:,.3f} ms" if seconds < 0.01 else f"{seconds * 1e3:,.0f} ms"


def plot(path, series):
    """Time against nodes, with both axes logarithmic."""
    x = lambda nodes: 70 + 100 * math.log10(nodes)
    y = lambda seconds: 90 - 36 * math.log10(seconds)
    parts = ['<rect width="600" height="350" fill="white"/>', '<text x="320" y="340" text-anchor="middle">nodes</text>']
    for power, label in zip(range(-6, 3), ["1 µs", "10 µs", "100 µs", "1 ms", "10 ms", "100 ms", "1 s", "10 s", "100 s"]):
        parts.append(f'<path d="M70 {y(10**power):.0f}H570" stroke="#ddd"/>')
        parts.append(f'<text x="62" y="{y(10**power) + 4:.0f}" text-anchor="end">{label}</text>')
    parts += [f'<text x="{x(10**power):.0f}" y="322" text-anchor="middle">{10**power:,}</text>' for power in range(6)]
    for name, colour, times in series:
        points = [(x(nodes), y(seconds)) for nodes, seconds in times.items()]
        line = " ".join(f"{a:.0f},{b:.0f}" for a, b in points)
        parts.append(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts += [f'<circle cx="{a:.0f}" cy="{b:.0f}" r="3" fill="{colour}"/>' for a, b in points]
        parts.append(f'<text x="{points[1][0] + 10:.0f}" y="{points[1][1] + 18:.0f}" fill="{colour}">{name}</text>')
    opening = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 600 350" font-family="sans-serif" font-size="12">'
    path.write_text("\n".join([opening, *parts, "</svg>\n"]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("terraform", type=shutil.which)
    parser.add_argument("--tflint", type=shutil.which, help="also time tflint on a small folder")
    parser.add_argument("--plot", type=Path, default=ROOT / "docs/performance.svg")
    args = parser.parse_args()
    subprocess.run(["cargo", "build", "-q", "--release"], cwd=ROOT, check=True)
    subprocess.run(["cargo", "build", "-q", "--release", "-p", "tfchurn-benches", "--examples"], cwd=ROOT, check=True)

    simulated = in_process_plans()
    real = {nodes: real_plan(Path(args.terraform).resolve(), nodes) for nodes in REAL_SIZES}
    plot(args.plot, [("terraform plan, whole process", "#b3261e", real), ("tfchurn, in process", "#14692b", simulated)])
    times = [(f"One plan in process, {nodes:,} nodes", simulated[nodes], real[nodes]) for nodes in REAL_SIZES]
    times += [(f"`diff` of one more node, {nodes:,} nodes", compared_change(nodes), real[nodes]) for nodes in REAL_SIZES]
    rows = [[what, milliseconds(ours), f"`terraform plan`: {milliseconds(theirs)}", f"{theirs / ours:,.0f}"] for what, ours, theirs in times]

    for workload, size in [("nodes", 10_000), ("wide", 1000), ("deep", 1000), ("locals", 10_000)]:
        small, large = sized_plan(workload, size), sized_plan(workload, 10 * size)
        costs = [f"{milliseconds(it.seconds)}, {it.megabytes:.0f} MiB" for it in (large, small)]
        rows.append([f"`plan` of `{workload}`, {10 * size:,}", costs[0], f"{size:,}: {costs[1]}", f"{large.seconds / small.seconds:.1f}"])

    one, two = (measure([TFCHURN, "fuzz", "--cases=5000", f"--jobs={jobs}", "--format=json"], runs=3) for jobs in (1, 2))
    rates = [f"{json.loads(it.output)['plans'] / it.seconds:,.0f} steps a second" for it in (two, one)]
    rows.append(["`fuzz`, two jobs", rates[0], f"one job: {rates[1]}", f"{one.seconds / two.seconds:.1f}"])
    if args.tflint:
        small = ROOT / "corpus/cases/aws/for-each-position"
        ours, theirs = (measure(it, small, 15).seconds for it in ([TFCHURN, "check"], [Path(args.tflint).resolve()]))
        rows.append(["`check` on `aws/for-each-position`", milliseconds(ours), f"tflint: {milliseconds(theirs)}", f"{theirs / ours:.1f}"])
    table(["What", "tfchurn", "Beside", "Ratio"], rows)


if __name__ == "__main__":
    main()
