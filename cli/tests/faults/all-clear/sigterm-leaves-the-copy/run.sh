#!/bin/sh
set -e
here=$(cd "$(dirname "$0")" && pwd) work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export GIT_AUTHOR_NAME=t GIT_AUTHOR_EMAIL=t@example.invalid GIT_COMMITTER_NAME=t GIT_COMMITTER_EMAIL=t@example.invalid
cp -R "$here/base/." "$work"
cd "$work"
git init -q -b main
git add -A
git commit -qm base
sed -i.bak "s/(1000)/(1, 1000)/" main.tf
TMPDIR=$work/nowhere tfchurn diff --base main --recursive --fail-on never
