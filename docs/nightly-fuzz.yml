# For those who work on a planner. Copy to .github/workflows/ in its repository, and set the repository variable
# TFCHURN_GIT to tfchurn's git URL. For OpenTofu, build ./cmd/tofu.
name: tfchurn fuzz

on:
  schedule:
    - cron: "17 3 * * *"

permissions:
  contents: read

env:
  TFCHURN_GIT: ${{ vars.TFCHURN_GIT }}

jobs:
  fuzz:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: go build -o planner .
      - run: cargo install --locked --git "$TFCHURN_GIT" tfchurn
      # Start the baseline from one in tfchurn's corpus/planner, or with --write-baseline.
      - run: tfchurn fuzz --against ./planner --only planner --baseline known-faults.json --time 1h --timeout 1m --seed "$GITHUB_RUN_ID" --shard ${{ matrix.shard }}/4 --save found
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: found-${{ matrix.shard }}
          path: found
