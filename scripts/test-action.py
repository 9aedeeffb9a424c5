#!/usr/bin/env python3
"""Tests the action's scripts against a stub of GitHub, on the loopback interface.

usage: TFCHURN=BINARY scripts/test-action.py
"""

import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
import tempfile
import threading
import unittest
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parent
CODE = """
variable "hosts" { default = %s }
resource "terraform_data" "host" {
  count            = length(var.hosts)
  triggers_replace = var.hosts[count.index]
}
"""


class Stub(BaseHTTPRequestHandler):
    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def do_GET(self):
        page = re.fullmatch(r"/repos/o/r/issues/7/comments\?per_page=100&page=(\d+)", self.path)
        if page:
            return self.answer(200, self.server.comments[(int(page[1]) - 1) * 100 :][:100])
        file = self.server.files.get(self.path)
        self.answer(200 if file else 403, file or {})

    def write(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["body"]
        if self.headers["Authorization"] != "Bearer writes" or len(body) > 65536:
            return self.answer(403, {})
        comments = self.server.comments
        if (self.command, self.path) == ("POST", "/repos/o/r/issues/7/comments"):
            comments.append({"id": len(comments), "body": body, "user": {"login": "ci", "type": "Bot"}})
        else:
            comments[int(self.path.removeprefix("/repos/o/r/issues/comments/"))]["body"] = body
        self.answer(200, {})

    do_POST = do_PATCH = write

    def log_message(self, *_):
        pass


class Action(unittest.TestCase):
    def setUp(self):
        self.server = HTTPServer(("127.0.0.1", 0), Stub)
        self.server.comments, self.server.files = [], {}
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        self.addCleanup(self.server.server_close)
        self.addCleanup(self.server.shutdown)
        self.address = f"http://127.0.0.1:{self.server.server_port}"
        self.top = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.top)
        (self.top / "event.json").write_text('{"pull_request": {"number": 7}}')
        self.hosts(["a", "b", "c"])
        for line in ["init -q -b main", "add -A", "-c user.name=test -c user.email=test@example.com commit -qm base"]:
            subprocess.run(["git", *line.split()], cwd=self.top, check=True)

    def hosts(self, names):
        (self.top / "main.tf").write_text(CODE % json.dumps(names))

    def run_action(self, **inputs):
        inputs = {"directory": ".", "base": "main", "arguments": "", "comment": "true", "token": "writes", **inputs}
        environment = {
            "PATH": os.environ["PATH"],
            "TFCHURN": os.path.abspath(os.environ["TFCHURN"]),
            "GITHUB_API_URL": self.address,
            "GITHUB_REPOSITORY": "o/r",
            "GITHUB_EVENT_PATH": "event.json",
            "GITHUB_STEP_SUMMARY": "summary.md",
            **{f"INPUT_{name.upper()}": value for name, value in inputs.items()},
        }
        return subprocess.run([SCRIPTS / "action.py"], cwd=self.top, env=environment, capture_output=True, text=True)

    def test_one_comment_follows_the_pull_request(self):
        self.hosts(["b", "c"])
        self.assertEqual(self.run_action().returncode, 2)
        self.assertIn("shifted", self.server.comments[0]["body"])
        self.hosts(["a", "b", "c", "d"])
        self.assertEqual(self.run_action().returncode, 0)
        self.assertEqual(len(self.server.comments), 1)
        self.assertNotIn("shifted", self.server.comments[0]["body"])

    def test_our_comment_is_found_on_any_page_and_nobody_elses_is_changed(self):
        self.run_action()
        ours = self.server.comments.pop()
        theirs = [{**ours, "id": it, "user": {"login": "someone", "type": "User"}} for it in range(150)]
        self.server.comments += [*theirs, {**ours, "id": 150}]
        self.hosts(["b", "c"])
        self.run_action()
        self.assertEqual(["shifted" in it["body"] for it in self.server.comments], [False] * 150 + [True])

    def test_a_fork_gets_the_summary_and_the_status(self):
        self.hosts(["b", "c"])
        run = self.run_action(token="reads")
        self.assertEqual((run.returncode, self.server.comments), (2, []))
        self.assertIn("no comment was written", run.stdout)
        self.assertIn("shifted", (self.top / "summary.md").read_text())

    def test_a_run_that_fails_says_why_in_the_comment(self):
        self.assertEqual(self.run_action(base="nowhere").returncode, 1)
        self.assertIn("`nowhere`", self.server.comments[0]["body"])

    def test_a_huge_report_fits(self):
        volume = 'resource "aws_ebs_volume" "v%d" { availability_zone = "%s" }\n'
        (self.top / "more.tf").write_text("".join(volume % (it, "a") for it in range(600)))
        subprocess.run("git add -A && git -c user.name=test -c user.email=test@example.com commit -qm more", shell=True, cwd=self.top, check=True)
        (self.top / "more.tf").write_text("".join(volume % (it, "b") for it in range(600)))
        self.assertEqual(self.run_action().returncode, 2)
        self.assertRegex(self.server.comments[0]["body"], r"(?s)no room for \d+ more.*hazards that it brings in")

    def test_a_released_binary_is_used_only_if_its_checksum_matches(self):
        name = f"/tfchurn-{platform.system().lower()}-{platform.machine().replace('arm64', 'aarch64')}"
        (self.top / "scripts").mkdir()
        script = shutil.copy(SCRIPTS / "find-binary", self.top / "scripts")
        environment = {"PATH": os.environ["PATH"], "TFCHURN_RELEASE": self.address}
        self.server.files = {name: b"other", name + ".sha256": hashlib.sha256(b"binary").hexdigest().encode()}
        run = subprocess.run([script], env=environment, capture_output=True, text=True)
        self.assertEqual((run.returncode, run.stdout), (1, ""))
        self.server.files[name] = b"binary"
        run = subprocess.run([script], env=environment, capture_output=True, text=True, check=True)
        self.assertEqual(Path(run.stdout.strip()).read_bytes(), b"binary")


if __name__ == "__main__":
    unittest.main()
