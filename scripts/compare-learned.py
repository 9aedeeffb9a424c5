#!/usr/bin/env python3
"""Changes one argument at a time, and compares what `learn` predicts with what real Terraform plans.

    unshare -n scripts/compare-learned.py --terraform BIN --plugin-dir DIR --tfchurn BIN provider.tf

provider.tf requires the one provider in DIR, and configures it so that it needs no server. The state is
made from a plan to create, so nothing is applied.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

# Neither is a value that `learn` itself tries.
VALUES = {"string": ("first", "second"), "number": (30, 40), "bool": (True, False)}


def values_of(kind):
    if isinstance(kind, str):
        return VALUES.get(kind)
    inner = values_of(kind[1]) if kind[0] in ("list", "set", "map") else None
    return inner and [{"key": it} if kind[0] == "map" else [it] for it in inner]


def changes(facts):
    """Each is a type, and its arguments before and after."""
    for kind, entry in facts["resources"].items():
        attributes = {name: (it, values_of(it["type"])) for name, it in entry.get("attributes", {}).items()}
        required = {name: pair and pair[0] for name, (it, pair) in attributes.items() if it.get("required")}
        for name, (it, pair) in attributes.items():
            if pair and "forces_replacement" in it and name != "id":
                old, new = (required | {name: value} for value in pair)
                yield kind, old, new
                if name not in required:
                    yield kind, new, required
                # What a server computes is null in our made-up state, so setting it would compare nothing real.
                if name not in required and not it.get("computed"):
                    yield kind, required, new


def write(path, chosen, side):
    resources = {}
    for name, change in chosen.items():
        resources.setdefault(change[0], {})[name] = change[side]
    Path(path).write_text(json.dumps({"resource": resources}, indent=1))


def real_plan(options, chosen, side):
    """Takes what the provider refuses out of `chosen`."""
    environment = {"HOME": os.getcwd(), "CHECKPOINT_DISABLE": "1"}
    run = lambda *it: subprocess.run([options.terraform, *it], env=environment, capture_output=True, text=True)
    while True:
        write("main.tf.json", chosen, side)
        run("init", f"-plugin-dir={options.plugin_dir}")
        done = run("plan", "-refresh=false", "-json", "-out=saved")
        if done.returncode == 0:
            return [it for it in json.loads(run("show", "-json", "saved").stdout)["resource_changes"] if it["name"] in chosen]
        errors = [it["diagnostic"] for it in map(json.loads, done.stdout.splitlines()) if it["@level"] == "error"]
        places = " ".join(it.get("address", "") + " " + str(it.get("snippet", {}).get("context")) for it in errors)
        refused = [name for name in chosen if name in places]
        if not refused:
            sys.exit(done.stdout[-2000:])
        for name in refused:
            del chosen[name]


def write_state(created, provider, versions):
    instance = lambda it: {"schema_version": versions[it["type"]]["version"], "attributes": it["change"]["after"] | {"id": "1"}}
    resource = lambda it: {"mode": "managed", "type": it["type"], "name": it["name"], "provider": f'provider["{provider}"]', "instances": [instance(it)]}
    Path("terraform.tfstate").write_text(json.dumps({"version": 4, "serial": 1, "resources": list(map(resource, created))}))


def compare(options):
    subprocess.run([options.tfchurn, "learn", "--all", "--plugin-dir", options.plugin_dir], check=True)
    every = list(changes(json.loads(next(Path(".tfchurn/providers").iterdir()).read_text())))
    random.Random(options.seed).shuffle(every)
    chosen = {f"c{at:04}": it for at, it in enumerate(every[: options.changes])}
    real_plan(options, chosen, 2)
    created = real_plan(options, chosen, 1)
    schemas = subprocess.run([options.terraform, "providers", "schema", "-json"], env={"CHECKPOINT_DISABLE": "1"}, capture_output=True)
    ((provider, schema),) = json.loads(schemas.stdout)["provider_schemas"].items()
    write_state(created, provider, schema["resource_schemas"])
    # A made-up state is of use only if the provider has nothing to change in it.
    chosen = {it["name"]: chosen[it["name"]] for it in real_plan(options, chosen, 1) if it["change"]["actions"] == ["no-op"]}
    write_state([it for it in created if it["name"] in chosen], provider, schema["resource_schemas"])
    real = {it["name"]: it["change"]["actions"] for it in real_plan(options, chosen, 2)}
    write("main.tf.json", chosen, 1)
    write("after", chosen, 2)
    Path("case.json").write_text(json.dumps({"steps": [{"swap": {"main.tf.json": "after"}}]}))
    ours = json.loads(subprocess.check_output([options.tfchurn, "plan", "--semantics", "latest", "--format", "json"]))["latest"][0]
    wrong = 0
    for name, actions in real.items():
        theirs, own = "replace" if len(actions) > 1 else actions[0], ours.get(f"{chosen[name][0]}.{name}", "no-op")
        if theirs != own:
            wrong += 1
            print(f"Terraform: {theirs}, tfchurn: {own}, for", *chosen[name])
    print(f"{len(real) - wrong} of {len(real)} changes agree.")
    return wrong


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("terraform", "plugin-dir", "tfchurn"):
        parser.add_argument(f"--{name}", required=True, type=os.path.abspath)
    parser.add_argument("--changes", type=int, default=400, help="how many to draw, before the provider refuses some")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("provider", type=os.path.abspath)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        os.chdir(work)
        shutil.copy(options.provider, "provider.tf")
        sys.exit(bool(compare(options)))


if __name__ == "__main__":
    main()
