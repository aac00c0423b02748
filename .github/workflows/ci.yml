---
name: CI
"on":
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1"

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    container:
      image: debian:12
      # Building the guests' image needs mounts, and the tests' loopback hosts need namespaces.
      options: --privileged --init
    steps:
      - run: apt-get update -qq && apt-get install -qq ca-certificates git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD"
      - if: github.event_name != 'schedule'
        run: bash .ci/run
      - if: github.event_name == 'schedule'
        run: scripts/install-system-packages git make && make test-boot
