# Attaches a binary for each system to the release of a tag. `scripts/find-binary` looks for these names.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { name: linux-x86_64, runner: ubuntu-22.04 }
          - { name: linux-aarch64, runner: ubuntu-22.04-arm }
          - { name: darwin-aarch64, runner: macos-14 }
          - { name: windows-x86_64, runner: windows-latest, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    env:
      NAME: tfchurn-${{ matrix.name }}${{ matrix.suffix }}
      BUILT: target/release/tfchurn${{ matrix.suffix }}
    defaults:
      run:
        shell: bash
    steps:
      # The corpus is built into the binary, and must keep its line ends.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup update stable
      - run: cargo build --release --locked
      - run: '"$BUILT" replay'
      - run: |
          mkdir dist
          cp "$BUILT" "dist/$NAME"
          cd dist
          openssl dgst -sha256 -r "$NAME" > "$NAME.sha256"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: dist

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes tfchurn-*
        env:
          GH_TOKEN: ${{ github.token }}
