# Copy to .github/workflows/, and put tfchurn's repository and a tag in place of OWNER/tfchurn@TAG.
name: tfchurn

on: pull_request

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
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      # Remote modules are checked only if they are installed. Name each root that calls one.
      - uses: hashicorp/setup-terraform@v3
      - run: terraform -chdir=. get
      - uses: OWNER/tfchurn@TAG
