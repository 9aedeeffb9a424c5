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
      fail-fast: false
      matrix:
        include:
          # Linked with musl, one binary runs on any Linux, old or in a small container.
          - { name: linux-x86_64, runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { name: linux-aarch64, runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { name: darwin-aarch64, runner: macos-latest, target: aarch64-apple-darwin }
          - { name: windows-x86_64, runner: windows-latest, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    env:
      NAME: tfchurn-${{ matrix.name }}${{ matrix.suffix }}
      TARGET: ${{ matrix.target }}
      BUILT: target/${{ matrix.target }}/release/tfchurn${{ matrix.suffix }}
    defaults:
      run:
        shell: bash
    steps:
      # The corpus is built into the binary, and must keep its line ends.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update && sudo apt-get install --yes musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >> "$GITHUB_ENV"
      - run: rustup update stable && rustup target add "$TARGET"
      - run: cargo build --release --locked --target "$TARGET"
      - run: '"$BUILT" replay'
      - run: |
          mkdir dist
          cp "$BUILT" "dist/$NAME"
          cd dist
          openssl dgst -sha256 -r "$NAME" > "$NAME.sha256"
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.name }}
          path: dist

  publish:
    needs: build
    # A system that fails to build must not hold back the others.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes tfchurn-*
        env:
          GH_TOKEN: ${{ github.token }}
