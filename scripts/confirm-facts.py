#!/usr/bin/env python3
"""Tries the `dies_with` and `unique` facts in confirm-facts.tf on real Terraform against moto.

    unshare -n scripts/confirm-facts.py --terraform BIN --plugin-dir DIR --moto BIN

It applies for real, so it refuses to run where there is any network but loopback.
"""

import argparse
import json
import os
import re
import sys
import tempfile
from pathlib import Path

import moto_cloud

CODE = Path(__file__).with_suffix(".tf").read_text()


def types_named(name):
    return re.findall(rf'resource "(\w+)" "{name}"', CODE)


def resources(output, kind, key):
    """The resources, with no keys, that the messages of one kind in `-json` output are about."""
    messages = [it for it in map(json.loads, output.splitlines()) if it["type"] == kind]
    return {it[key]["resource"]["addr"].split("[")[0] for it in messages}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("terraform", "plugin-dir", "moto"):
        parser.add_argument(f"--{name}", required=True, type=os.path.abspath)
    options = parser.parse_args()
    with moto_cloud.running(options.moto), tempfile.TemporaryDirectory() as work:
        terraform = lambda *arguments, **more: moto_cloud.terraform(options.terraform, work, *arguments, **more)
        apply = lambda *arguments, **more: terraform("apply", "-auto-approve", "-json", *arguments, **more)
        planned = lambda: resources(terraform("plan", "-json"), "planned_change", "change")
        Path(work, "main.tf").write_text(CODE + moto_cloud.PROVIDER)
        terraform("init", f"-plugin-dir={options.plugin_dir}")
        apply()
        unsettled = planned()
        apply(*(f"-replace={it}.parent" for it in types_named("parent")))
        lost = planned() - unsettled
        refused = resources(apply("-var=twins=1", may_fail=True), "apply_errored", "hook")
    results = [("dies_with", it, f"{it}.child" in lost) for it in types_named("child")]
    results += [("unique", it, f"{it}.twin" in refused) for it in types_named("twin")]
    for fact, kind, is_confirmed in results:
        print(fact, kind, "confirmed" if is_confirmed else "NOT CONFIRMED")
    sys.exit(not all(it[2] for it in results))


if __name__ == "__main__":
    main()
