# .github/workflows/performance-nightly.yml: what would upgrading everything cost today?
name: Performance of the latest releases
on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
          submodules: true
      - uses: ./tools/bisector
        with:
          baseline: uv.lock
          candidate: latest
          workloads: bench/train_step.py
          options: --bisect
