git init -q -b main && git add -A && git commit -qm base
sed -i s/1a/1b/ live/main.tf
for mark in assume-unchanged skip-worktree; do
  git update-index --$mark live/main.tf
  tfchurn diff --base main --recursive > /dev/null
  echo "$mark gives $?"
  git update-index --no-$mark live/main.tf
done
