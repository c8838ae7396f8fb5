name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  make:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        node: ["24"]
        target: [check, test, test-e2e, test-heavy, test-agents, test-install, test-compose]
        include:
          - { node: "24", target: chaos ARGS=--short }
          - { node: "24", target: chaos ARGS='--gitea --short' }
          - { node: "20.19", target: test }
          - { node: "20.19", target: test-e2e }
          - { node: "20.19", target: test-install }
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          # The upgrade test builds the last release.
          fetch-depth: 0
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      # For Gitea.
      - uses: mamba-org/setup-micromamba@v2
      # The profile that docs/sandbox.md gives for Ubuntu 24.04.
      - run: sudo apparmor_parser -r docs/bwrap.apparmor
      - run: make ${{ matrix.target }}
