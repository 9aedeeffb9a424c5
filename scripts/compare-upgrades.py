#!/usr/bin/env python3
"""Carries examples from a provider's manual across an upgrade, and lists all that `diff` says of them.

usage: scripts/compare-upgrades.py TFCHURN GIT_DIR SOURCE OLD NEW COUNT SEED [DIFF_OPTION]...

GIT_DIR is a clone of the provider, and the examples are those of its tag vOLD. Each line that is
printed is either in the upgrade guide or false, which only a reader can tell. With
`--ask-providers`, run it where no network can be reached.
"""

import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

PAGES = "website/docs/r"


def examples(git_dir, tag, seed):
    """The first example of each page, in random order."""
    git = lambda *more: subprocess.check_output(["git", "--git-dir", git_dir, *more], text=True)
    pages = git("ls-tree", "--name-only", f"{tag}:{PAGES}").split()
    random.Random(seed).shuffle(pages)
    for page in pages:
        found = re.search(r"```(?:hcl|terraform|tf)\n(.*?)```", git("show", f"{tag}:{PAGES}/{page}"), re.S)
        if found and 'resource "' in found[1] and "required_providers" not in found[1]:
            yield page.split(".")[0], found[1]


def write(folder, source, version, chosen):
    pin = f'{source.split("/")[-1]} = {{ source = "{source}", version = "{version}" }}'
    for name, code in chosen:
        (folder / name).mkdir(parents=True)
        (folder / name / "main.tf").write_text(f"{code}\nterraform {{\n  required_providers {{\n    {pin}\n  }}\n}}\n")


def main(tfchurn, git_dir, source, old, new, count, seed, *options):
    chosen = [it for it, _ in zip(examples(git_dir, f"v{old}", seed), range(int(count)))]
    with tempfile.TemporaryDirectory() as top:
        write(Path(top, "old"), source, old, chosen)
        write(Path(top, "new"), source, new, chosen)
        command = [tfchurn, "diff", "--recursive", "--format", "json", "--base", "old", *options, "new"]
        report = json.loads(subprocess.run(command, cwd=top, capture_output=True).stdout)
    for it in report["changes"] + report["possible_changes"]:
        word = "certain" if it["certain"] else "undecided"
        print(it["folder"], word, it["action"], it["address"], *it["arguments"])
    for it in report["findings"]:
        if it["oracle"] == "plannable":
            print(it["folder"], "refused", it["resource"], it["labels"][0]["text"])
    print(f"{len(report['roots'])} of {len(chosen)} examples load:", dict(Counter(it["outcome"] for it in report["roots"])))


if __name__ == "__main__":
    if len(sys.argv) < 8:
        sys.exit(__doc__)
    main(*sys.argv[1:])
