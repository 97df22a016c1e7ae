name: bisector gate
description: Fail a dependency upgrade that makes your code slower.
inputs:
  baseline:
    description: A version, a wheel, a project folder, a lock file, or REF:PATH for a lock file in git.
    required: true
  candidate:
    description: Likewise.
    required: true
  workloads:
    description: One on each line. Default is [tool.bisector] in pyproject.toml.
    default: ""
  options:
    description: Further arguments of `bisector gate`, one on each line.
    default: ""
  artifact:
    description: The name under which the run folder is uploaded.
    default: bisector-run
outputs:
  verdict:
    description: no_regression, regression or inconclusive.
    value: ${{ steps.gate.outputs.verdict }}
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install bisector
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/bisector"
        "$RUNNER_TEMP/bisector/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
    - uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/bisector-cache
        key: bisector-${{ runner.os }}-${{ runner.arch }}-${{ github.run_id }}
        restore-keys: bisector-${{ runner.os }}-${{ runner.arch }}-
    - id: gate
      name: Measure
      shell: bash
      # Inputs go through variables, so that no branch name can become a command.
      env:
        BASELINE: ${{ inputs.baseline }}
        CANDIDATE: ${{ inputs.candidate }}
        WORKLOADS: ${{ inputs.workloads }}
        OPTIONS: ${{ inputs.options }}
        BISECTOR_CACHE_DIR: ${{ runner.temp }}/bisector-cache
      run: |
        folder=$(mktemp -d "$RUNNER_TEMP/bisector-run-XXXX")
        echo "folder=$folder" >> "$GITHUB_OUTPUT"
        words=(--baseline "$BASELINE" --candidate "$CANDIDATE" --out "$folder")
        while read -r line; do [ -z "$line" ] || words+=(--workload "$line"); done <<< "$WORKLOADS"
        while read -r line; do [ -z "$line" ] || words+=("$line"); done <<< "$OPTIONS"
        status=0
        "$RUNNER_TEMP/bisector/bin/bisector" gate "${words[@]}" || status=$?
        "$RUNNER_TEMP/bisector/bin/bisector" cache prune --max-size 8GB
        if [ -f "$folder/result.json" ]; then
          echo "verdict=$(grep -m1 '"verdict"' "$folder/result.json" | cut -d'"' -f4)" >> "$GITHUB_OUTPUT"
        fi
        exit "$status"
    - if: always()
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/bisector-cache
        key: bisector-${{ runner.os }}-${{ runner.arch }}-${{ github.run_id }}
    - if: always() && steps.gate.outputs.folder
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.gate.outputs.folder }}
