#!/usr/bin/env python3
"""Fails if a crate uses one that it may not, or if the files of a crate use each other in a circle.

A file uses the file that defines what it names, so a re-export hides nothing. In every folder, at any
depth, the files and the folders must have an order. Only a folder's own `mod.rs` may both use its
files and be used by them, as it holds what they share. A crate's root file holds nothing for others.
"""

import re
import sys
import tomllib
from pathlib import Path

MAY_USE = {
    "sim": set(),
    "oracles": {"sim"},
    "project": {"sim"},
    "fetch": {"sim", "project"},
    "providers": {"sim"},
    "engine": {"sim", "oracles", "providers"},
    "explore": {"sim", "oracles", "project"},
    "check": {"sim", "oracles", "project", "explore"},
}
MAY_USE_ANY = {"benches", "cli", "corpus"}
USE = re.compile(r"(pub(?:\([^)]*\))?\s+)?\buse\s+([^;]+);")
NOT_CODE = re.compile(r"""r(#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|//[^\n]*""", re.S)


def forbidden_crates(crate):
    if crate.name in MAY_USE_ANY:
        return []
    manifest = tomllib.loads((crate / "Cargo.toml").read_text())
    tables = [manifest.get(kind + "dependencies", {}) for kind in ("", "dev-", "build-")]
    used = {name.removeprefix("tfchurn-") for table in tables for name in table if name.startswith("tfchurn")}
    return sorted(used - MAY_USE[crate.name] - {crate.name})


def paths_in(tree):
    """Each path in a tree such as `a::{b, c::{self, d as e}}`, with the name that it goes by."""
    while group := re.search(r"((?:\w+::)*)\{([^{}]*)\}", tree):
        items = [group[1] + item.strip() for item in group[2].split(",") if item.strip()]
        tree = tree[: group.start()] + ",".join(items) + tree[group.end() :]
    for item in tree.split(","):
        path, _, alias = item.strip().partition(" as ")
        names = tuple(name for name in path.split("::") if name != "self")
        yield names, alias or names[-1]


class Crate:
    def __init__(self, folder):
        self.code, self.imports = {}, {}
        texts = {path: path.read_text() for path in (folder / "src").rglob("*.rs")}
        for_tests = {name for text in texts.values() for name in re.findall(r"#\[cfg\(test\)\]\n.*mod (\w+);", text)}
        for path, text in texts.items():
            parts = path.relative_to(folder / "src").with_suffix("").parts
            module = parts[:-1] if parts[-1] == "mod" or parts in [("lib",), ("main",)] else parts
            if parts[-1] not in for_tests:
                code = NOT_CODE.sub("", text.split("#[cfg(test)]\nmod tests")[0])
                self.imports[module] = {name: path for use in USE.finditer(code) for path, name in paths_in(use[2])}
                self.code[module] = re.sub(r"\bmod \w+;|pub\(\w+\)", "", USE.sub("", code))

    def resolve(self, module, path):
        """The module that defines what `path` names in `module`, or None if it is another crate's."""
        at = module
        for position, name in enumerate(path):
            if name in ("crate", "super"):
                at = () if name == "crate" else at[:-1]
            elif at + (name,) in self.code:
                at += (name,)
            elif name in self.imports[at] and self.imports[at][name][0] != name:
                return self.resolve(at, self.imports[at][name] + path[position + 1 :])
            else:
                return at if position else None
        return at

    def uses(self, module):
        named = {tuple(it.split("::")) for it in re.findall(r"(?<![\w:.])\w+(?:::\w+)*", self.code[module])}
        # A name that stands alone may be a variable's, unless it is imported. A trait need not be named.
        paths = [it for it in named if len(it) > 1 or it[0] in self.imports[module]]
        return {self.resolve(module, path) for path in paths} - {None, module}

    def circles(self):
        """Each set of files or folders, all in one folder, that lead to each other."""
        uses = {module: set() for module in self.code}
        uses[()] = {module for module in self.code if len(module) == 1}
        for module in self.code:
            for other in self.uses(module):
                depth = next((at for at, (a, b) in enumerate(zip(module, other)) if a != b), None)
                if depth is not None:
                    uses[module[: depth + 1]].add(other[: depth + 1])
                elif other == ():
                    uses[module[:1]].add(())

        def reached(start):
            seen, pending = set(), [start]
            while pending:
                new = uses[pending.pop()] - seen
                seen |= new
                pending += new
            return seen

        reach = {module: reached(module) for module in uses}
        groups = {frozenset(it for it in reach[module] if module in reach[it]) for module in uses}
        return sorted(sorted("::".join(it) or "the root" for it in group) for group in groups if group)


def main():
    top = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parent.parent
    faults = []
    for name in tomllib.loads((top / "Cargo.toml").read_text())["workspace"]["members"]:
        faults += [f"{name} may not use {other}" for other in forbidden_crates(top / name)]
        faults += [f"in {name}, these use each other in a circle: {', '.join(it)}" for it in Crate(top / name).circles()]
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
