# .github/workflows/performance.yml, with bisector checked out at tools/bisector
name: Performance
on:
  pull_request:
    paths: [uv.lock, "**.py"]
  push: # fills the cache: pull requests can read the one of main, but not each other's
    branches: [main]
    paths: [uv.lock, "**.py"]
permissions:
  contents: read # this job runs the pull request's code. github-comment.yml posts its result.
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
          submodules: true
      - uses: ./tools/bisector
        continue-on-error: ${{ github.event_name == 'push' }} # it has been merged already
        with:
          # A pull request is checked out as a merge into HEAD^1. That stays the same in a re-run, and origin/main may not.
          baseline: ${{ github.event_name == 'push' && github.event.before || 'HEAD^1' }}:uv.lock
          candidate: uv.lock
          workloads: |
            bench/train_step.py
            bench/load_data.py,threshold=15%
          options: --bisect
