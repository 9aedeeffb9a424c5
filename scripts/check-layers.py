#!/usr/bin/env python3
"""Fails if a crate uses one that it may not, or if the modules of a crate use each other in a circle."""

import graphlib
import re
import sys
import tomllib
from pathlib import Path

MAY_USE = {
    "sim": set(),
    "oracles": {"sim"},
    "project": {"sim"},
    "engine": {"sim", "oracles"},
    "explore": {"sim", "oracles", "project"},
    "check": {"sim", "oracles", "project", "explore"},
}
MAY_USE_ANY = {"benches", "cli", "corpus"}
ROOT = "the crate's root"


def forbidden_crates(crate):
    if crate.name in MAY_USE_ANY:
        return []
    manifest = tomllib.loads((crate / "Cargo.toml").read_text())
    tables = [manifest.get(kind + "dependencies", {}) for kind in ("", "dev-", "build-")]
    used = {name.removeprefix("tfchurn-") for table in tables for name in table if name.startswith("tfchurn")}
    return sorted(used - MAY_USE[crate.name] - {crate.name})


def first_names(code, prefix):
    """The name after each `prefix`, and each first name in a group such as `crate::{a::b, c}`."""
    for match in re.finditer(rf"(?<![\w:]){prefix}(\w+|\{{[^;]*)", code):
        group = match[1].removeprefix("{")
        while re.search(r"\{[^{}]*\}", group):
            group = re.sub(r"\{[^{}]*\}", "", group)
        yield from re.findall(r"(?:^|,)\s*(\w+)", group)


def circle(crate):
    files = {path: path.relative_to(crate / "src").with_suffix("").parts for path in (crate / "src").rglob("*.rs")}
    for_tests = {name for path in files for name in re.findall(r"#\[cfg\(test\)\]\nmod (\w+);", path.read_text())}
    modules = {parts[0] for parts in files.values()} - {"lib", "main"}
    uses = {module: set() for module in modules} | {ROOT: modules}
    for path, parts in files.items():
        if parts[0] in modules and parts[-1] not in for_tests:
            code = re.sub(r"//.*", "", path.read_text().split("#[cfg(test)]\nmod tests")[0])
            depth = len(parts) - (parts[-1] == "mod")
            names = [*first_names(code, "crate::"), *first_names(code, "super::" * depth)]
            uses[parts[0]] |= {name if name in modules else ROOT for name in names} - {parts[0]}
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        return error.args[1][::-1]
    return None


def main():
    top = Path(__file__).resolve().parent.parent
    faults = []
    for name in tomllib.loads((top / "Cargo.toml").read_text())["workspace"]["members"]:
        faults += [f"{name} may not use {other}" for other in forbidden_crates(top / name)]
        if modules := circle(top / name):
            faults.append(f"the modules of {name} form a circle: {' -> '.join(modules)}")
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
