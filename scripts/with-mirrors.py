#!/usr/bin/env python3
"""Runs a command for which GitHub and the public module registries are a folder of clones.

    unshare -n scripts/with-mirrors.py MIRRORS tfchurn diff --fetch --recursive --base main

MIRRORS holds each repository as OWNER/NAME.git. A registry on loopback lists the tags of
OWNER/terraform-SYSTEM-NAME as the versions of OWNER/NAME/SYSTEM, as the public ones do.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ADDRESSES = Path(__file__).resolve().parent.parent / "fetch/src/address.rs"
HOSTS = re.findall(r'_REGISTRY: &str = "(.+)"', ADDRESSES.read_text())
GITHUB = ["https://github.com/", "ssh://git@github.com/", "git@github.com:"]


class Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        owner, name, system, *rest = self.path.split("/")[1:]
        repository = f"{owner}/terraform-{system}-{name}.git"
        listed = subprocess.run(["git", "-C", self.server.mirrors / repository, "tag"], capture_output=True, text=True)
        tags = {it.removeprefix("v"): it for it in listed.stdout.split() if re.fullmatch(r"v?\d+\.\d+\.\d+.*", it)}
        body = json.dumps({"modules": [{"versions": [{"version": it} for it in tags]}]}).encode()
        if rest == ["versions"] and tags:
            self.send_response(200)
        elif rest[0] in tags:
            self.send_response(204)
            self.send_header("X-Terraform-Get", f"git::https://github.com/{repository}?ref={tags[rest[0]]}")
        else:
            self.send_response(404)
        self.end_headers()
        self.wfile.write(body if rest == ["versions"] else b"")

    def log_message(self, *_):
        pass


def main():
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    if len(Path("/proc/net/route").read_text().splitlines()) > 1:
        sys.exit("run this under `unshare -n`")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Registry)
    server.mirrors = Path(sys.argv[1]).resolve()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        services = f'services = {{ "modules.v1" = "http://127.0.0.1:{server.server_port}/" }}'
        Path(folder, "terraformrc").write_text("".join(f'host "{it}" {{\n  {services}\n}}\n' for it in HOSTS))
        rewrites = "".join(f"  insteadOf = {it}\n" for it in GITHUB)
        Path(folder, "gitconfig").write_text(f'[url "file://{server.mirrors}/"]\n{rewrites}')
        settings = {"TF_CLI_CONFIG_FILE": f"{folder}/terraformrc", "GIT_CONFIG_GLOBAL": f"{folder}/gitconfig"}
        direct = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        return subprocess.run(sys.argv[2:], env=direct | settings | {"CHECKPOINT_DISABLE": "1"}).returncode


if __name__ == "__main__":
    sys.exit(main())
