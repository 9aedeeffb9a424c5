#!/usr/bin/env python3
"""Times tfchurn through its binary, with one job, and prints the worst first.

`folders` and `trees` run on a folder of checkouts. `growth` runs on generated inputs of two sizes.
`fuzz` counts judged steps. With `--beside`, another build is timed on the same input in the same run.
"""

import argparse
import json
import os
import subprocess
import tempfile
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

Run = namedtuple("Run", "seconds mebibytes output")


def timed(binary, arguments, folder, limit):
    """CPU time and peak memory, with those of git."""
    with tempfile.TemporaryFile() as output:
        command = ["timeout", "-k", "2", str(limit), binary, *arguments, "--jobs", "1"]
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=subprocess.DEVNULL)
        usage = os.wait4(process.pid, 0)[2]
        output.seek(0)
        return Run(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read())


def edited(run):
    return json.loads(run.output)["coverage"]["repeated"]["edited"] if run.output else 0


def table(heads, rows, most):
    """Each row starts with what it is sorted by."""
    print("| " + " | ".join(heads) + " |\n" + "| --- " * len(heads) + "|")
    for _, *cells in sorted(rows, key=lambda row: -row[0])[:most]:
        print("| " + " | ".join(f"{it:.2f}" if isinstance(it, float) else str(it) for it in cells) + " |")


def time_checks(args, folders, flags):
    def row(folder):
        runs = [timed(it, ["check", *flags, "--format", "json"], folder, args.limit) for it in args.binaries]
        cells = [cell for run in runs for cell in (run.seconds, round(run.mebibytes), edited(run))]
        return [runs[0].seconds, os.path.relpath(folder, args.checkouts[0].parent), *cells]

    with ThreadPoolExecutor(args.at_once) as pool:
        rows = list(pool.map(row, folders))
    table(["Folder"] + ["CPU seconds", "MiB", "Edited"] * len(args.binaries), rows, args.rows)
    print(f"\n{len(rows)} folders took {sum(it[0] for it in rows):.0f} seconds, and at most {max(it[3] for it in rows)} MiB.")


def folders(args):
    files = (file for top in args.checkouts for name in ("*.tf", "terragrunt.hcl") for file in top.rglob(name))
    time_checks(args, sorted({file.parent for file in files}), [])


def trees(args):
    time_checks(args, args.checkouts, ["--recursive"])


def hazard(name, hosts):
    return f'resource "terraform_data" "{name}" {{\n  count            = length({hosts})\n  triggers_replace = {hosts}[count.index]\n}}\n'


def hosts(first, size=3):
    return json.dumps([first] + [f"host-{at}" for at in range(1, size)])


def small_root(first, size=3):
    return f"locals {{\n  hosts = {hosts(first, size)}\n}}\n" + hazard("host", "local.hosts")


SHARED = {"shared/main.tf": 'variable "hosts" {\n  type = list(string)\n}\n' + hazard("host", "var.hosts")}
READER = """locals {
  teams = { for name in fileset(path.module, "teams/*.yaml") : name => yamldecode(file("${path.module}/${name}")) }
}
resource "terraform_data" "team" {
  for_each = local.teams
  input    = each.value.members
}
"""

# Each gives the smaller size, and the files for a size. A change is another `first`.
GENERATORS = {
    "roots": (20, lambda size, first: SHARED | {
        f"live/r{at}/main.tf": f'module "m" {{\n  source = "../../shared"\n  hosts  = {hosts(f"{first}{at}")}\n}}\n' for at in range(size)}),
    "units": (20, lambda size, first: SHARED | {
        f"live/u{at}/terragrunt.hcl": f'terraform {{\n  source = "../../shared"\n}}\ninputs = {{\n  hosts = {hosts(f"{first}{at}")}\n}}\n' for at in range(size)}),
    "calls": (40, lambda size, first: SHARED | {
        "main.tf": "".join(f'module "m{at}" {{\n  source = "./shared"\n  hosts  = {hosts(f"{first}{at}")}\n}}\n' for at in range(size))}),
    "findings": (15, lambda size, first: {
        "main.tf": "".join(f"locals {{\n  l{at} = {hosts(first)}\n}}\n" + hazard(f"h{at}", f"local.l{at}") for at in range(size))}),
    "list elements": (100, lambda size, first: {"main.tf": small_root(first, size)}),
    "data files": (30, lambda size, first: {"main.tf": READER + small_root(first)} | {
        f"teams/t{at}.yaml": f"members: {hosts(f'{first}{at}')}\n" for at in range(size)}),
    "unrelated files": (500, lambda size, first: {"main.tf": small_root(first)} | {
        f"docs/d{at // 10}/page{at}.md": f"Page {at}\n" for at in range(size)}),
}
COMMANDS = {"check": ["check", "-r"], "check --fix": ["check", "-r", "--fix", "--dry-run"], "diff": ["diff", "-r", "--base", "HEAD~1"]}


def commit(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "gc.auto=0"]
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "change"]):
        subprocess.run(["git", *identity, *command], cwd=folder, check=True)


def growth(args):
    rows = []
    for name in args.only or GENERATORS:
        smaller, files = GENERATORS[name]
        with tempfile.TemporaryDirectory() as temporary:
            sizes = {size: Path(args.keep or temporary) / f"{name.replace(' ', '-')}-{size}" for size in (smaller, smaller * 10)}
            for size, folder in sizes.items():
                if not folder.exists():
                    commit(folder, files(size, "old"))
                    commit(folder, files(size, "new"))
            for label, arguments in COMMANDS.items():
                cells = []
                for binary in args.binaries:
                    small, large = (min(timed(binary, arguments, it, args.limit).seconds for _ in range(args.runs)) for it in sizes.values())
                    cells += [large / small, large]
                rows.append([cells[0], f"{name}, {smaller} to {smaller * 10}", label, *cells])
    table(["Ten times the", "Command"] + ["Times the time", "CPU seconds"] * len(args.binaries), rows, args.rows)


def fuzz(args):
    rows = []
    for binary in args.binaries:
        runs = [timed(binary, ["fuzz", "--seed", str(seed), "--cases", "10000", "--format", "json"], ".", args.limit) for seed in range(args.runs)]
        rate = sum(json.loads(it.output)["plans"] for it in runs) / sum(it.seconds for it in runs)
        rows.append([rate, binary, round(rate)])
    table(["Build", "Steps in a CPU second"], rows, args.rows)


def main():
    measures = {it.__name__: it for it in (folders, trees, growth, fuzz)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("checkouts", type=Path, nargs="*")
    parser.add_argument("--tfchurn", default="tfchurn", help="the binary to time")
    parser.add_argument("--beside", help="another build to time")
    parser.add_argument("--limit", type=int, default=600, help="the seconds after which a run is stopped")
    parser.add_argument("--runs", type=int, default=3, help="how often a short run is repeated")
    parser.add_argument("--rows", type=int, default=25, help="how many rows to print")
    parser.add_argument("--at-once", type=int, default=1, help="how many folders to check at a time")
    parser.add_argument("--only", action="append", choices=GENERATORS, help="a generated input to time")
    parser.add_argument("--keep", help="a folder in which to keep the generated inputs")
    args = parser.parse_args()
    args.binaries = [args.tfchurn] + [args.beside] * bool(args.beside)
    measures[args.measure](args)


if __name__ == "__main__":
    main()
