# For those who work on a planner. Copy to .github/workflows/, and set the repository variable TFCHURN_GIT to tfchurn's git URL.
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
      - run: cargo install --locked --git "$TFCHURN_GIT" tfchurn
      - run: tfchurn fuzz --time 20m --seed "$GITHUB_RUN_ID" --shard ${{ matrix.shard }}/4 --save found
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: found-${{ matrix.shard }}
          path: found
