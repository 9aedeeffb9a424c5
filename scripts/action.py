#!/usr/bin/env python3
"""What action.yml does: runs `diff`, and `check --base` if asked, and keeps one comment up to date."""

import hashlib
import itertools
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import urllib.error
import urllib.request
from pathlib import Path

import action_base

MOST_CHARACTERS = 65536
PAGE = 100
ACCEPT = "tfchurn-accept:"
ADDRESS = re.compile(r'([^:\[]+:)?[\w-]+(\.[\w-]+(\[(\d+|".*")\])?)+\.?')


def setting(name, default=""):
    return os.environ.get(f"INPUT_{name.upper()}", default)


def run(command, arguments):
    """Gives the report in Markdown and in JSON, and the exit status."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "report.json")
        line = [os.environ["TFCHURN"], command, "--recursive", "--format=markdown", f"--write-json={file}", *arguments]
        done = subprocess.run(line, env=action_base.git_environment(), capture_output=True, encoding="utf-8", errors="replace")
        report = json.loads(file.read_text(encoding="utf-8")) if file.exists() else {}
    # Behind a prefix, no line of it can be taken for a command to the runner.
    sys.stderr.writelines(f"tfchurn: {it}\n" for it in done.stderr.replace("##[", "## [").splitlines())
    quoted = "".join(f"    {it}\n" for it in done.stderr[:2000].splitlines())
    return done.stdout or f"**tfchurn could not run.**\n\n{quoted}\n", report, done.returncode


def accepted(description):
    """The addresses in its lines of agreement. One in a template's comment, or in a block of code, is only an example."""
    prose = re.sub(r"(?s)<!--.*?(-->|$)|(```|~~~).*?(\2|$)", "", description or "")
    lines = re.findall(rf"(?im)^ {{0,3}}(?:[-*] +)?`?{ACCEPT}(.*)$", prose)
    words = lambda line: re.findall(r'(?:"(?:\\.|[^"\\])*"|[^\s,`])+', line)
    # A remark may follow the addresses.
    return [it.rstrip(".") for line in lines for it in itertools.takewhile(ADDRESS.fullmatch, words(line))]


def for_check(arguments):
    """Without the flags that only `diff` takes."""
    with_value = "--(accept|head|plugin-dir|trust-provider|provider-timeout)"
    is_value = lambda at: at > 0 and re.fullmatch(with_value, arguments[at - 1])
    is_own = lambda it: re.match(f"{with_value}|--(allow-incomplete|ask-providers)", it)
    return [it for at, it in enumerate(arguments) if not is_own(it) and not is_value(at)]


def ask(method, path, body=None):
    request = urllib.request.Request(
        os.environ["GITHUB_API_URL"] + path,
        method=method,
        data=None if body is None else json.dumps({"body": body}).encode(),
        headers={
            "Authorization": "Bearer " + setting("token"),
            "Accept": "application/vnd.github+json",
            "Content-Type": "application/json",
        },
    )
    with urllib.request.urlopen(request, timeout=60) as answer:
        return json.load(answer)


def is_ours(comment):
    """Anyone can write our marker. A workflow's own token may not ask who it is, and writes as a bot."""
    try:
        return comment["user"]["login"] == ask("GET", "/user")["login"]
    except urllib.error.HTTPError:
        return comment["user"]["type"] == "Bot"


def keep_comment(number, marker, body, may_add):
    issues = f"/repos/{os.environ['GITHUB_REPOSITORY']}/issues"
    page, comments = 0, [None] * PAGE
    while len(comments) == PAGE:
        page += 1
        comments = ask("GET", f"{issues}/{number}/comments?per_page={PAGE}&page={page}")
        for comment in comments:
            if comment["body"].startswith(marker) and is_ours(comment):
                if comment["body"].strip() != body.strip():
                    ask("PATCH", f"{issues}/comments/{comment['id']}", body)
                return
    if may_add:
        ask("POST", f"{issues}/{number}/comments", body)


def downloads():
    """Stands for what is in the cache."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", ""), "tfchurn")
    index = sorted([*cache.glob("index/*.json"), *cache.glob("providers/*/*/*/*/*.checksum")])
    return hashlib.sha256(b"".join(it.name.encode() + it.read_bytes() for it in index)).hexdigest() if index else ""


def give_output(name, value):
    with open(os.environ.get("GITHUB_OUTPUT", os.devnull), "a", encoding="utf-8") as outputs:
        outputs.write(f"{name}={value}\n")


def review(base, request):
    """Gives the comment, whether it has anything to say, and the exit statuses."""
    more = shlex.split(setting("arguments")) + (["--fetch"] if setting("fetch", "true") == "true" else [])
    place, cached = [f"--base={base}", "--", setting("directory", ".")], downloads()
    agreed = [f"--accept={it}" for it in accepted(request.get("body"))]
    asking = ["--ask-providers"] if setting("ask_providers") == "true" and "--ask-providers" not in more else []
    body, report, status = run("diff", list(dict.fromkeys(agreed)) + asking + more + place)
    if request and any(it["holds"] == "data" and not it["accepted"] for it in report.get("destroyed", [])) and status == 2:
        body += f"If a loss is meant, add the line `{ACCEPT} ADDRESS` to this pull request's description.\n\n"
    statuses, has_news = [status], status != 0 or report["folders"] > 0 or report["outcome"] != "no-change"
    if setting("check") == "true" and has_news:
        hazards, _, status = run("check", for_check(more) + place)
        body += hazards.replace("## tfchurn", "## Hazards that it brings in", 1)
        statuses.append(status)
    give_output("outcome", report.get("outcome", "unknown"))
    give_output("downloads", downloads() if downloads() != cached else "")
    return body, has_news, statuses


def main():
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_text(encoding="utf-8"))
    request = event.get("pull_request", {})
    try:
        body, has_news, statuses = review(action_base.find(setting("base"), event), request)
    except action_base.NoBase as why:
        give_output("outcome", "unknown")
        print(f"::error title=tfchurn::{why}")
        return 1
    # Each job of a matrix has a comment of its own.
    job = f"{setting('directory', '.')} {setting('arguments')}"
    marker = f"<!-- tfchurn {hashlib.sha256(job.encode()).hexdigest()[:12]} -->\n"
    body = (marker + body)[:MOST_CHARACTERS]
    with open(os.environ["GITHUB_STEP_SUMMARY"], "a", encoding="utf-8") as summary:
        summary.write(body if has_news else "")
    if request.get("number") and setting("comment", "true") == "true":
        try:
            # An earlier comment must not outlive the change that it was about.
            keep_comment(request["number"], marker, body, may_add=has_news)
        except OSError as why:
            if has_news:
                print(
                    f"::warning title=tfchurn::no comment was written ({why}); the job's summary has the report. "
                    "A comment needs `pull-requests: write`, which a run for a fork does not get."
                )
    if any(statuses):
        what = "found errors" if 2 in statuses else "could not check everything"
        print(f"::error title=tfchurn::tfchurn {what}; the job's summary has the report")
    return 2 if 2 in statuses else int(any(statuses))


if __name__ == "__main__":
    sys.exit(main())
