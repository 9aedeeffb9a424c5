#!/bin/sh
# The fault: it accepts a plan, and does not apply it as planned.
# Here, `apply` was to succeed, and failed with `Invalid index`.
# It needs tfchurn, which serves the provider.
# TF names the binary. The status is 1 if the fault shows, 0 if not, and 125 if the case cannot run.
tf=$(command -v "${TF:-terraform}") || exit 125
case $tf in /*) ;; *) tf=$PWD/$tf ;; esac
here=$(cd "$(dirname "$0")" && pwd) && work=$(mktemp -d) || exit 125
trap 'rm -rf "$work"' EXIT
export CHECKPOINT_DISABLE=1 TF_IN_AUTOMATION=1 TF_INPUT=0 TF_CLI_ARGS=-no-color

for try in 1; do
  "${TFCHURN:-tfchurn}" replay "$here" --against "$tf" --format json >"$work/report"
  status=$?
  grep -F -A 8 '"fault": "plan-not-applied"' "$work/report" && exit 1
  [ $status = 0 ] || exit 125
done
