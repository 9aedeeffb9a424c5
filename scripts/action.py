#!/usr/bin/env python3
"""What action.yml does: runs `diff` and `check --base`, and keeps one comment up to date."""

import hashlib
import json
import os
import shlex
import subprocess
import sys
import urllib.error
import urllib.request

MOST_CHARACTERS = 65536
PAGE = 100
SECTIONS = [("diff", "What this change destroys"), ("check", "Hazards that it brings in")]


def section(command, title, arguments):
    """Gives the report in Markdown, and the exit status."""
    # The code that is checked may be anyone's, and Terragrunt's files can read the environment.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("INPUT_")}
    arguments = [it for it in arguments if command == "diff" or it != "--allow-incomplete"]
    line = [os.environ["TFCHURN"], command, "--recursive", "--format", "markdown", *arguments]
    run = subprocess.run(line, env=environment, capture_output=True, encoding="utf-8", errors="replace")
    # Behind a prefix, no line of it can be taken for a command to the runner.
    sys.stderr.writelines(f"tfchurn: {it}\n" for it in run.stderr.replace("##[", "## [").splitlines())
    quoted = "".join(f"    {it}\n" for it in run.stderr[:2000].splitlines())
    report = run.stdout.removeprefix("## tfchurn\n\n") or f"**It could not run.**\n\n{quoted}\n"
    return f"## tfchurn: {title.lower()}\n\n{report}", run.returncode


def ask(method, path, body=None):
    request = urllib.request.Request(
        os.environ["GITHUB_API_URL"] + path,
        method=method,
        data=None if body is None else json.dumps({"body": body}).encode(),
        headers={
            "Authorization": "Bearer " + os.environ["INPUT_TOKEN"],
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


def keep_comment(number, marker, body):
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
    ask("POST", f"{issues}/{number}/comments", body)


def main():
    directory, base, more = (os.environ[f"INPUT_{it}"] for it in ["DIRECTORY", "BASE", "ARGUMENTS"])
    if not base:
        print("::error title=tfchurn::this is not a pull request, so set the input `base`")
        return 1
    arguments = [f"--base={base}", *shlex.split(more), "--", directory]
    reports, statuses = zip(*(section(command, title, arguments) for command, title in SECTIONS))
    # Each job of a matrix has a comment of its own.
    marker = f"<!-- tfchurn {hashlib.sha256(f'{directory} {more}'.encode()).hexdigest()[:12]} -->\n"
    body = (marker + "".join(reports))[:MOST_CHARACTERS]
    with open(os.environ["GITHUB_STEP_SUMMARY"], "a", encoding="utf-8") as summary:
        summary.write(body)
    with open(os.environ["GITHUB_EVENT_PATH"], encoding="utf-8") as event:
        number = json.load(event).get("pull_request", {}).get("number")
    if number and os.environ["INPUT_COMMENT"] == "true":
        try:
            keep_comment(number, marker, body)
        except OSError as why:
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
