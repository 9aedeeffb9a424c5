#!/bin/sh
# The fault: it destroys an object before what depends on it.
# Here, `terraform_data.r1` was to be destroyed only once `terraform_data.r2` was destroyed, and it did not wait.
# TF names the binary. The status is 1 if the fault shows, 0 if not, and 125 if the case cannot run.
tf=$(command -v "${TF:-terraform}") || exit 125
case $tf in /*) ;; *) tf=$PWD/$tf ;; esac
here=$(cd "$(dirname "$0")" && pwd) && work=$(mktemp -d) || exit 125
trap 'rm -rf "$work"' EXIT
export CHECKPOINT_DISABLE=1 TF_IN_AUTOMATION=1 TF_INPUT=0 TF_CLI_ARGS=-no-color

run() {
  echo "\$ terraform $*"
  "$tf" "$@" >"$work/out" 2>&1
  status=$?
  echo "($1 ended with status $status)" >>"$work/out"
  cat "$work/out"
  sed 's/ (deposed object [0-9a-f]*)//' "$work/out" >>"$work/log"
  [ "$1 $status" != "plan 2" ] || status=0
  return $status
}

for try in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20; do
  : >"$work/log"
  cp -R "$here" "$work/$try" && cd "$work/$try" || exit 125
  run init || exit 125
  run apply -auto-approve
  [ $status = 0 ] || grep -q 'provisioner error' "$work/log" || exit 125

  # Step 1
  : >"$work/log"
  cp 'main.tf.1' 'main.tf'
  run init || exit 125
  run plan -detailed-exitcode -out=plan && run apply plan
  [ $status = 0 ] || grep -q 'provisioner error' "$work/log" || exit 125

  # Step 2
  : >"$work/log"
  cp 'main.tf.2' 'main.tf'
  run init || exit 125
  run plan -detailed-exitcode -out=plan && run apply plan

  grep -F -e 'terraform_data.r1: Destroying...' -e 'terraform_data.r2: Destruction complete' "$work/log" | head -n 1 | grep -qF -e 'terraform_data.r1: Destroying...' && echo 'The fault shows.' && exit 1
  [ $status = 0 ] || grep -q 'provisioner error' "$work/log" || exit 125
done
