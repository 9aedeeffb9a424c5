# Copy to .github/workflows/, and set the repository variable TFCHURN_GIT to tfchurn's git URL.
name: tfchurn

on:
  pull_request:
  schedule:
    - cron: "17 3 * * *"

permissions:
  contents: read

env:
  TFCHURN_GIT: ${{ vars.TFCHURN_GIT }}

jobs:
  check:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: cargo install --locked --git "$TFCHURN_GIT" tfchurn
      # Remote modules are checked only if they are installed. Name each root that calls one.
      - uses: hashicorp/setup-terraform@v3
      - run: terraform -chdir=. get
      - run: tfchurn check --recursive --format github

  fuzz:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - run: cargo install --locked --git "$TFCHURN_GIT" tfchurn
      - run: tfchurn fuzz --time 20m --seed "$GITHUB_RUN_ID" --shard ${{ matrix.shard }}/4 --save found
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: found-${{ matrix.shard }}
          path: found
