#!/usr/bin/env python3
"""Records real Terraform's plans for the edits in module-edits.json, and compares `tfchurn diff` with them.

    unshare -n scripts/compare-changes.py record --terraform BIN --plugin-dir DIR --moto BIN --clones DIR --into DIR [GROUP...]
    scripts/compare-changes.py compare --tfchurn BIN DIR

`record` applies each base for real against moto, so it refuses to run where there is any network but loopback.
Plans use `-refresh=false`. GROUP.replan.json is the base's own plan, which is empty if the base is at rest.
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

LOCK = ".terraform.lock.hcl"


def write_code(clones, group, edit, folder):
    """Writes the group's root and modules as the edit leaves them."""
    text = "\n".join(group["root"] + edit.get("append", [])) + "\n"
    for old, new in edit.get("replace", []):
        if old not in text:
            sys.exit(f"{group['name']}-{edit['name']}: the root has no `{old}`")
        text = text.replace(old, new)
    shutil.rmtree(folder / "modules", ignore_errors=True)
    for name, module in group["modules"].items():
        tree = f"{edit.get('tags', {}).get(name, module['tag'])}:{module.get('folder', '')}"
        export = ["git", "-C", clones / module["repository"].split("/")[-1], "archive", tree, ":(glob)*.tf"]
        archive = subprocess.run(export, check=True, stdout=subprocess.PIPE).stdout
        (folder / "modules" / name).mkdir(parents=True)
        subprocess.run(["tar", "-x", "-C", folder / "modules" / name], input=archive, check=True)
    (folder / "main.tf").write_text(text)


def has_unknown(marks):
    if isinstance(marks, dict):
        marks = list(marks.values())
    return any(map(has_unknown, marks)) if isinstance(marks, list) else marks is True


def changes(plan):
    for resource in plan.get("resource_changes", []):
        change = resource["change"]
        action = "replace" if len(change["actions"]) > 1 else change["actions"][0]
        if action == "no-op":
            action = "import" if "importing" in change else "move" if "previous_address" in resource else None
        if resource["mode"] != "managed" or not action:
            continue
        arguments = []
        if action in ("update", "replace"):
            before, after, unknown = change["before"], change["after"], change["after_unknown"]
            arguments = [it for it in sorted({*before, *after, *unknown}) if before.get(it) != after.get(it) or has_unknown(unknown.get(it))]
        moved = {"previous_address": resource["previous_address"]} if "previous_address" in resource else {}
        yield {"address": resource["address"], "action": action, **moved, "arguments": arguments}


def record_group(options, group, work):
    def terraform(*arguments):
        return moto_cloud.terraform(options.terraform, work, *arguments)

    def plan():
        terraform("plan", "-no-color", "-refresh=false", "-out=plan")
        return list(changes(json.loads(terraform("show", "-json", "plan"))))

    moto_cloud.reset()
    write_code(options.clones, group, {}, work)
    (work / "moto_override.tf").write_text(moto_cloud.PROVIDER)
    terraform("init", "-no-color", f"-plugin-dir={options.plugin_dir}")
    for _ in range(2):
        terraform("apply", "-no-color", "-auto-approve")
    replan = plan()
    (options.into / f"{group['name']}.replan.json").write_text(json.dumps(replan, indent=2) + "\n")
    print(f"{group['name']}: {'NOT at rest' if replan else 'at rest'}", flush=True)
    for edit in group["edits"]:
        write_code(options.clones, group, edit, work)
        terraform("get", "-no-color")
        real, folder = plan(), options.into / f"{group['name']}-{edit['name']}"
        for side, applied in (("base", {}), ("head", edit)):
            write_code(options.clones, group, applied, folder / side)
            shutil.copy(work / LOCK, folder / side)
        (folder / "real.json").write_text(json.dumps(real, indent=2) + "\n")
        print(f"{folder.name}: {len(real)} changes", flush=True)


def record(options):
    groups = {it["name"]: it for it in json.loads(Path(__file__).with_name("module-edits.json").read_text())}
    if unknown := set(options.groups) - groups.keys():
        sys.exit(f"no such group: {', '.join(sorted(unknown))}")
    with moto_cloud.running(options.moto):
        options.into.mkdir(parents=True, exist_ok=True)
        for name in options.groups or groups:
            with tempfile.TemporaryDirectory() as work:
                record_group(options, groups[name], Path(work))


def compare(options):
    recordings = sorted(options.folder.glob("*/real.json"))
    if not recordings:
        sys.exit(f"{options.folder} holds no recording")
    equal = updates = subsets = 0
    for recording in recordings:
        folder, command = recording.parent, [options.tfchurn, "diff", "--base", "base", "head", "--format", "json"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        try:
            found = json.loads(done.stdout)["changes"]
        except (ValueError, KeyError):
            print(f"{folder.name}: tfchurn gave no `changes`: {done.stderr.strip()}")
            continue
        ours = {(it["address"], it["action"]): it["arguments"] for it in found}
        real = {(it["address"], it["action"]): it["arguments"] for it in json.loads(recording.read_text())}
        for address, action in sorted(ours.keys() ^ real.keys()):
            print(f"{folder.name}: only {'tfchurn' if (address, action) in ours else 'Terraform'} has {action} {address}")
        equal += ours.keys() == real.keys()
        shared = [it for it in ours.keys() & real.keys() if it[1] == "update"]
        updates += len(shared)
        subsets += sum(set() < set(ours[it]) <= set(real[it]) for it in shared)
    print(f"{equal} of {len(recordings)} edits are equal")
    print(f"{subsets} of the {updates} updates that both have name a non-empty subset of the real arguments")
    sys.exit(int(equal < len(recordings)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    recorder, comparer = commands.add_parser("record"), commands.add_parser("compare")
    for name in ("terraform", "plugin-dir", "moto", "clones", "into"):
        recorder.add_argument(f"--{name}", required=True, type=lambda it: Path(it).absolute())
    recorder.add_argument("groups", nargs="*")
    comparer.add_argument("--tfchurn", required=True, type=os.path.abspath)
    comparer.add_argument("folder", type=Path)
    options = parser.parse_args()
    {"record": record, "compare": compare}[options.command](options)


if __name__ == "__main__":
    main()
