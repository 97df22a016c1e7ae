name: bisector gate
description: Fail a dependency upgrade that makes your code slower.
inputs:
  command:
    description: "`gate`, or `comment` in a workflow_run job, to put the gate's result on its pull request."
    default: gate
  baseline:
    description: A version, a wheel, a project folder, an environment, a lock file, or REF:PATH for a lock file in git. The gate needs it.
  candidate:
    description: Likewise.
  workloads:
    description: One on each line. Default is [tool.bisector] in pyproject.toml.
    default: ""
  options:
    description: Further arguments of `bisector gate`, one on each line.
    default: ""
  artifact:
    description: The name under which the run folder is uploaded. Empty for no upload. `comment` reads all whose names begin with it.
    default: bisector-run
  python:
    description: The Python, 3.11 or later, that runs bisector itself. Default is a self-hosted runner's own, or else one from setup-python.
    default: ""
  cache:
    description: Where environments stay between jobs, `upload` or `local`. Default is `upload` on GitHub's runners, and `local` on yours.
    default: ""
  cache-size:
    description: What the cache is pruned to after the gate. Default is 8GB if it is uploaded, and 50GB if it is local.
    default: ""
  comment:
    description: For `comment` alone. `always`, or `if-wrong` to write none for a gate that passes.
    default: always
  token:
    description: For `comment` alone. The gate is never given it.
    default: ${{ github.token }}
outputs:
  verdict:
    description: no_regression, regression or inconclusive.
    value: ${{ steps.gate.outputs.verdict }}
  folder:
    description: The run folder. It lasts until the end of the job.
    value: ${{ steps.gate.outputs.folder }}
runs:
  using: composite
  # Inputs go through variables, so that no branch name can become a command.
  steps:
    - id: runner
      name: Look at the runner
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        PYTHON: ${{ inputs.python }}
        CACHE: ${{ inputs.cache }}
        SIZE: ${{ inputs.cache-size }}
        ARTIFACT: ${{ inputs.artifact }}
      run: |
        output() { echo "$1=$2" >> "$GITHUB_OUTPUT"; }
        is_usable() { "$1" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2> /dev/null; }

        if [ -n "$PYTHON" ] && ! is_usable "$PYTHON"; then
          echo "::error::$PYTHON is not a Python 3.11 or later that can make a venv."
          exit 2
        fi
        if [ "${RUNNER_ENVIRONMENT:-}" = github-hosted ]; then
          CACHE=${CACHE:-upload}
        else
          # setup-python has no build for most distributions.
          for name in python3 python3.14 python3.13 python3.12 python3.11; do
            if [ -z "$PYTHON" ] && is_usable "$name"; then PYTHON=$name; fi
          done
        fi
        output python "$PYTHON"

        case $COMMAND in
          gate) output gate true ;;
          comment)
            # This job can write, so it restores no cache, and keeps the results apart from the checkout.
            output results "$(mktemp -d "$RUNNER_TEMP/bisector-results-XXXX")"
            exit 0
            ;;
          *)
            echo "::error::The input command is gate or comment, not $COMMAND."
            exit 2
            ;;
        esac

        case ${CACHE:-local} in
          upload)
            # A repository has 10 GB for all its caches.
            output size "${SIZE:-8GB}"
            output cache "$RUNNER_TEMP/bisector-cache"
            output key "bisector-$RUNNER_OS-$RUNNER_ARCH-$GITHUB_RUN_ID-$RANDOM$RANDOM"  # a key is saved only once
            [ -d "$RUNNER_TEMP/bisector-cache" ] || output restore "bisector-$RUNNER_OS-$RUNNER_ARCH-"
            # What a branch saves, its pull requests can read. What a pull request, a tag or a merge queue saves, no
            # other can, and it would push the branch's cache out.
            case $GITHUB_EVENT_NAME:$GITHUB_REF in
              push:refs/heads/* | schedule:* | workflow_dispatch:refs/heads/*) output save true ;;
            esac
            ;;
          local)
            # Room for several environments with CUDA. The tool cache outlasts a job, also one in a container.
            output size "${SIZE:-50GB}"
            output cache "${BISECTOR_CACHE_DIR:-$RUNNER_TOOL_CACHE/bisector-cache-$(id -u)}"
            ;;
          *)
            echo "::error::The input cache is upload or local, not $CACHE."
            exit 2
            ;;
        esac

        # upload-artifact refuses GitHub Enterprise Server, and a name that has been used.
        if [ -n "$ARTIFACT" ] && [[ ${GITHUB_SERVER_URL,,} =~ ^https://(github|.*\.ghe)\.com/?$ ]]; then
          echo "$ARTIFACT" >> "$RUNNER_TEMP/bisector-artifacts"
          uses=$(grep -cxF -- "$ARTIFACT" "$RUNNER_TEMP/bisector-artifacts")
          [ "$uses" = 1 ] || ARTIFACT=$ARTIFACT-$uses
          output artifact "$ARTIFACT"
        fi
    - id: python
      if: steps.runner.outputs.python == ''
      continue-on-error: true  # the next step says what to do
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false
    - id: install
      name: Install bisector
      shell: bash
      env:
        OWN: ${{ steps.runner.outputs.python }}
        FETCHED: ${{ steps.python.outputs.python-path }}
      run: |
        if [ -z "$OWN$FETCHED" ]; then
          echo "::error::bisector needs Python 3.11 or later, with venv. Install it on the runner, or name it in the input python."
          exit 4
        fi
        # setup-python's builds find their libpython by themselves only in /opt/hostedtoolcache.
        if [ -z "$OWN" ] && ! "$FETCHED" -c '' 2> /dev/null; then
          export LD_LIBRARY_PATH=${FETCHED%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
          echo "libraries=$LD_LIBRARY_PATH" >> "$GITHUB_OUTPUT"
        fi
        venv=$RUNNER_TEMP/bisector-$(cksum <<< "$GITHUB_ACTION_PATH $OWN$FETCHED" | cut -d' ' -f1)
        if [ ! -x "$venv/bin/bisector" ]; then
          "${OWN:-$FETCHED}" -m venv "$venv"
          "$venv/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
        fi
        echo "program=$venv/bin/bisector" >> "$GITHUB_OUTPUT"
    - if: steps.runner.outputs.restore
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.runner.outputs.cache }}
        key: ${{ steps.runner.outputs.key }}
        restore-keys: ${{ steps.runner.outputs.restore }}
    - if: steps.runner.outputs.results
      continue-on-error: true  # the comment then says that there is no result
      uses: actions/download-artifact@v8
      with:
        pattern: ${{ inputs.artifact }}*
        path: ${{ steps.runner.outputs.results }}
        run-id: ${{ github.event.workflow_run.id }}
        github-token: ${{ inputs.token }}
    - id: comment
      if: steps.runner.outputs.results
      name: Comment
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        WHEN: ${{ inputs.comment }}
        RESULTS: ${{ steps.runner.outputs.results }}
        PROGRAM: ${{ steps.install.outputs.program }}
        LIBRARIES: ${{ steps.install.outputs.libraries }}
      run: |
        [ -z "$LIBRARIES" ] || export LD_LIBRARY_PATH=$LIBRARIES
        case $WHEN in
          always) "$PROGRAM" comment --post "$RESULTS" ;;
          if-wrong) "$PROGRAM" comment --post --only-if-wrong "$RESULTS" ;;
          *)
            echo "::error::The input comment is always or if-wrong, not $WHEN."
            exit 2
            ;;
        esac
    - id: gate
      if: steps.runner.outputs.gate
      name: Measure
      shell: bash
      env:
        BASELINE: ${{ inputs.baseline }}
        CANDIDATE: ${{ inputs.candidate }}
        WORKLOADS: ${{ inputs.workloads }}
        OPTIONS: ${{ inputs.options }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        PROGRAM: ${{ steps.install.outputs.program }}
        LIBRARIES: ${{ steps.install.outputs.libraries }}
        SIZE: ${{ steps.runner.outputs.size }}
        BISECTOR_CACHE_DIR: ${{ steps.runner.outputs.cache }}
      run: |
        [ -z "$LIBRARIES" ] || export LD_LIBRARY_PATH=$LIBRARIES
        folder=$(mktemp -d "$RUNNER_TEMP/bisector-run-XXXX")
        echo "folder=$folder" >> "$GITHUB_OUTPUT"
        words=(--baseline "$BASELINE" --candidate "$CANDIDATE" --out "$folder")
        while read -r line; do [ -z "$line" ] || words+=(--workload "$line"); done <<< "$WORKLOADS"
        while read -r line; do [ -z "$line" ] || words+=("$line"); done <<< "$OPTIONS"
        status=0
        "$PROGRAM" gate "${words[@]}" || status=$?
        [ -z "$PULL_REQUEST" ] || echo "$PULL_REQUEST" > "$folder/pull-request.txt"
        if [ -f "$folder/result.json" ]; then
          echo "verdict=$(grep -m1 '"verdict"' "$folder/result.json" | cut -d'"' -f4)" >> "$GITHUB_OUTPUT"
        fi
        "$PROGRAM" cache prune --max-size "$SIZE" || echo "::warning::bisector's cache was not pruned."
        exit "$status"
    - if: always() && steps.gate.outputs.folder && steps.runner.outputs.save
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.runner.outputs.cache }}
        key: ${{ steps.runner.outputs.key }}
    - if: always() && steps.gate.outputs.folder && steps.runner.outputs.artifact
      continue-on-error: true  # only the verdict fails the job
      uses: actions/upload-artifact@v7
      with:
        name: ${{ steps.runner.outputs.artifact }}
        path: ${{ steps.gate.outputs.folder }}
