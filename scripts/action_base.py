"""Finds the commit that the action compares with, and fetches it if the checkout is shallow."""

import base64
import os
import subprocess


class NoBase(Exception):
    """Says what to change in the workflow."""


def git_environment():
    """The variables of the process, with which git may also read this repository, and no other."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("INPUT_")}
    server, repository = os.environ.get("GITHUB_SERVER_URL"), os.environ["GITHUB_REPOSITORY"]
    if not server or not os.environ.get("INPUT_TOKEN"):
        return environment
    header = "Authorization: basic " + base64.b64encode(f"x-access-token:{os.environ['INPUT_TOKEN']}".encode()).decode()
    settings = [(f"url.{server}/{repository}.git.insteadOf", f"ssh://git@{server.split('//')[-1]}/{repository}.git")]
    for address in (f"{server}/{repository}", f"{server}/{repository}.git"):
        # The empty value drops a header that the checkout left, as GitHub refuses two.
        settings += [(f"http.{address}.extraHeader", ""), (f"http.{address}.extraHeader", header)]
    first = int(environment.get("GIT_CONFIG_COUNT") or 0)
    for at, (name, value) in enumerate(settings, first):
        environment |= {f"GIT_CONFIG_KEY_{at}": name, f"GIT_CONFIG_VALUE_{at}": value}
    return environment | {"GIT_CONFIG_COUNT": str(first + len(settings))}


def git(*arguments):
    """Its output, or None if it fails."""
    run = subprocess.run(["git", *arguments], env=git_environment(), capture_output=True, text=True, errors="replace")
    return run.stdout.strip() if run.returncode == 0 else None


def commit(revision):
    return git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")


def fetch(revision, history):
    is_shallow = git("rev-parse", "--is-shallow-repository") == "true"
    depth = [] if not is_shallow else ["--unshallow"] if history else ["--depth=1"]
    git("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", *depth, "--", "origin", revision)


def of_event(event, head):
    # A shallow clone hides the parents from `rev-parse`, but the commit itself names them.
    header = git("cat-file", "commit", head).split("\n\n")[0].splitlines()
    parents = [it.split()[1] for it in header if it.startswith("parent ")]
    if "pull_request" not in event:
        before = event.get("merge_group", {}).get("base_sha") or event.get("before", "")
        if not before.strip("0"):
            raise NoBase("this event names no earlier commit, so set the input `base`")
        return before
    own, target = (event["pull_request"].get(it, {}).get("sha") for it in ("head", "base"))
    # The event's own base may be behind the merge commit's, and all that main has gained since would be blamed.
    if len(parents) == 2 and own in (parents[1], None):
        return parents[0]
    if head != own:
        raise NoBase("the checkout does not have the pull request's commits, so the base would be compared with itself; run this on `pull_request`")
    fetch(own, history=True)
    fetch(target, history=True)
    return git("merge-base", target, own) or target


def find(given, event):
    """What to give `--base`."""
    head = commit("HEAD")
    if not head:
        raise NoBase("there is no checkout here; run `actions/checkout` first")
    base = given or of_event(event, head)
    if not commit(base) and not os.path.isdir(base):
        # A branch is compared from where the head left it, which takes the history of both.
        is_branch = git("ls-remote", "--exit-code", "--heads", "--", "origin", base.removeprefix("origin/")) is not None
        if is_branch:
            base = "origin/" + base.removeprefix("origin/")
            fetch(head, history=True)
        fetch(f"refs/heads/{base.removeprefix('origin/')}:refs/remotes/{base}" if is_branch else base, history=is_branch)
    if commit(base) == head and not git("status", "--porcelain", "--untracked-files=no"):
        raise NoBase("the base is the commit that is checked out, so it would be compared with itself")
    return base
