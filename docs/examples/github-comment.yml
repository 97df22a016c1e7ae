# .github/workflows/performance-comment.yml. It takes effect once it is on the default branch.
name: Performance comment
on:
  workflow_run:
    workflows: [Performance]
    types: [completed]
permissions:
  actions: read # to download the gate's result
  contents: read
  pull-requests: write
concurrency: # two at once could both add a comment
  group: performance-comment-${{ github.event.workflow_run.head_repository.id }}-${{ github.event.workflow_run.head_branch }}
jobs:
  comment:
    if: github.event.workflow_run.event == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      # The default branch, for bisector itself. Never check out the pull request here: this job can write.
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
          submodules: true
      - uses: ./tools/bisector
        with:
          command: comment
