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
VOLUME = 'resource "aws_ebs_volume" "ledger" { availability_zone = "%s" }\n'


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
        self.runner = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.runner)
        self.request = {"number": 7}
        self.hosts(["a", "b", "c"])
        self.git("init -q -b main")
        self.commit()

    def git(self, line):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *line.split()]
        return subprocess.run(command, cwd=self.top, check=True, capture_output=True, text=True).stdout.strip()

    def commit(self, **files):
        for name, text in files.items():
            (self.top / name.replace("_", ".")).write_text(text)
        self.git("add -A")
        self.git("commit -qm change")
        return self.git("rev-parse HEAD")

    def open_request(self, on_main, **files):
        """Leaves a shallow clone of the merge commit, as `actions/checkout` does. Main moves on meanwhile."""
        self.request["base"] = {"sha": self.git("rev-parse HEAD")}
        self.git("checkout -qb request")
        self.request["head"] = {"sha": self.commit(**files)}
        self.git("checkout -q main")
        self.commit(**on_main)
        self.git("checkout -qb merge")
        self.git("merge -q --no-ff -m merge request")
        self.clone("merge")

    def clone(self, branch):
        origin = self.git("config --default= remote.origin.url") or f"file://{self.top}"
        self.git(f"clone -q --depth=1 --branch={branch} {origin} {self.runner / branch}")
        self.top = self.runner / branch

    def output(self, name):
        return dict(it.split("=") for it in (self.runner / "outputs").read_text().splitlines())[name]

    def hosts(self, names):
        (self.top / "main.tf").write_text(CODE % json.dumps(names))

    def run_action(self, **inputs):
        inputs = {"directory": ".", "base": "main", "arguments": "", "comment": "true", "token": "writes", **inputs}
        (self.runner / "event.json").write_text(json.dumps({"pull_request": self.request}))
        environment = {
            "PATH": os.environ["PATH"],
            "TFCHURN": os.path.abspath(os.environ["TFCHURN"]),
            "GITHUB_API_URL": self.address,
            "GITHUB_REPOSITORY": "o/r",
            "GITHUB_SERVER_URL": "https://example.com",
            "GITHUB_EVENT_PATH": self.runner / "event.json",
            "GITHUB_STEP_SUMMARY": self.runner / "summary.md",
            "GITHUB_OUTPUT": self.runner / "outputs",
            "XDG_CACHE_HOME": self.runner / "cache",
            **{f"INPUT_{name.upper()}": value for name, value in inputs.items()},
        }
        return subprocess.run([SCRIPTS / "action.py"], cwd=self.top, env=environment, capture_output=True, text=True)

    def test_one_comment_follows_the_pull_request(self):
        self.hosts(["b", "c"])
        self.assertEqual(self.run_action().returncode, 2)
        self.assertIn("stable-identity", self.server.comments[0]["body"])
        self.hosts(["a", "b", "c", "d"])
        self.assertEqual(self.run_action().returncode, 0)
        self.assertEqual(len(self.server.comments), 1)
        self.assertNotIn("stable-identity", self.server.comments[0]["body"])

    def test_our_comment_is_found_on_any_page_and_nobody_elses_is_changed(self):
        self.hosts(["a", "b", "c", "d"])
        self.run_action()
        ours = self.server.comments.pop()
        theirs = [{**ours, "id": it, "user": {"login": "someone", "type": "User"}} for it in range(150)]
        self.server.comments += [*theirs, {**ours, "id": 150}]
        self.hosts(["b", "c"])
        self.run_action()
        self.assertEqual(["stable-identity" in it["body"] for it in self.server.comments], [False] * 150 + [True])

    def test_a_fork_gets_the_summary_and_the_status(self):
        self.hosts(["b", "c"])
        run = self.run_action(token="reads")
        self.assertEqual((run.returncode, self.server.comments), (2, []))
        self.assertIn("no comment was written", run.stdout)
        self.assertIn("stable-identity", (self.runner / "summary.md").read_text())

    def test_a_run_that_fails_says_why_in_the_comment(self):
        self.assertEqual(self.run_action(base="nowhere").returncode, 1)
        self.assertIn("`nowhere`", self.server.comments[0]["body"])

    def test_a_huge_report_fits(self):
        volume = 'resource "aws_ebs_volume" "v%d" { availability_zone = "%s" }\n'
        self.commit(more_tf="".join(volume % (it, "a") for it in range(600)))
        (self.top / "more.tf").write_text("".join(volume % (it, "b") for it in range(600)))
        self.assertEqual(self.run_action(check="true").returncode, 2)
        self.assertRegex(self.server.comments[0]["body"], r"(?s)no room for \d+ more.*Hazards that it brings in")

    def test_a_change_that_reaches_no_terraform_is_silent_whatever_main_has_gained(self):
        self.open_request({"main_tf": CODE % '["c"]'}, README="words")
        run = self.run_action(base="")
        self.assertEqual((run.returncode, run.stdout, self.output("outcome")), (0, "", "no-change"))
        self.assertEqual((self.server.comments, (self.runner / "summary.md").read_text()), ([], ""))

    def test_lost_data_is_red_until_the_description_agrees(self):
        self.commit(disk_tf=VOLUME % "a")
        self.open_request({"README": "words"}, disk_tf=VOLUME % "b")
        self.request["body"] = "<!--\n{0}\n-->\n~~~\n{0}\n~~~\n\n    {0}".format("tfchurn-accept: aws_ebs_volume.ledger")
        self.assertEqual((self.run_action(base="").returncode, self.output("outcome")), (2, "destroys"))
        self.assertIn(f"https://example.com/o/r/blob/{self.git('rev-parse HEAD')}/disk.tf#L1", self.server.comments[0]["body"])
        self.assertNotIn("Hazards", self.server.comments[0]["body"])
        self.request["body"] = "It is empty.\r\ntfchurn-accept: `aws_ebs_volume.ledger`, module.other (we have a backup)\r\n"
        self.assertEqual((self.run_action(base="").returncode, self.output("outcome")), (0, "destroys"))

    def test_a_checkout_of_the_branch_is_compared_with_where_it_left_main(self):
        self.open_request({"main_tf": CODE % '["c"]'}, disk_tf=VOLUME % "a")
        self.clone("request")
        for base in ["", "main"]:
            self.assertEqual((self.run_action(base=base).returncode, self.output("outcome")), (0, "safe"))

    def test_the_base_is_never_compared_with_itself(self):
        self.open_request({"README": "words"}, main_tf=CODE % '["c"]')
        self.clone("main")
        for base in ["", "main"]:
            run = self.run_action(base=base)
            self.assertEqual((run.returncode, self.output("outcome"), self.server.comments), (1, "unknown", []))
            self.assertIn("compared with itself", run.stdout)

    def test_a_harmless_bump_is_fetched_and_gets_a_short_comment(self):
        module = self.runner / "disk"
        self.git(f"init -q {module}")
        for version in "12":
            (module / "main.tf").write_text(VOLUME.replace('"%s"', f'"a"\n  tags = {{ version = "{version}" }}\n').replace("{ av", "{\n  av"))
            for line in ["add -A", "commit -qm release", f"tag v1.0.{version}"]:
                self.git(f"-C {module} {line}")
        call = f'module "disk" {{ source = "git::file://{module}?ref=v1.0.%s" }}'
        self.commit(disk_tf=call % 1)
        self.open_request({"README": "words"}, disk_tf=call % 2)
        self.assertEqual((self.run_action(base="").returncode, self.output("outcome")), (0, "safe"))
        self.assertIn("+0 ~1 -0", self.server.comments[0]["body"])
        self.assertLess(len(self.server.comments[0]["body"]), 500)
        self.assertTrue(self.output("downloads"))
        self.run_action(base="")
        self.assertFalse(self.output("downloads"))

    def test_one_input_has_the_providers_asked(self):
        self.commit(disk_tf=VOLUME % "a")
        self.open_request({"README": "words"}, disk_tf=VOLUME % "b")
        said = self.run_action(base="", ask_providers="true", fetch="false", check="true")
        self.assertEqual(said.returncode, 2)
        self.assertIn("hashicorp/aws is not asked", said.stdout + said.stderr)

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
