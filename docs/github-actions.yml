# Copy to .github/workflows/, and put tfchurn's repository and a tag in place of OWNER/tfchurn@TAG.
name: tfchurn

on:
  pull_request:
    # `edited` runs it again when the description agrees to a loss.
    types: [opened, synchronize, reopened, edited]

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: tfchurn-${{ github.ref }}
  cancel-in-progress: true

jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: OWNER/tfchurn@TAG
