name: rankdiff
description: Checks the bits of distributed torch builds, and fails the job on a regression

inputs:
  builds:
    description: Builds to install, one [LABEL=]SPEC a line, oldest first. The default is those of rankdiff.toml, or python3. Give a URL with a token as a secret, since GitHub prints inputs.
  history:
    description: A folder for the history, which is kept in the Actions cache. The last good night is the baseline.
  args:
    description: Further arguments of `rankdiff run`. Quotes group words, and nothing is expanded.

outputs:
  exit-code:
    description: That of `rankdiff run`
    value: ${{ steps.run.outputs.exit-code }}
  run:
    description: The run directory, if one was written
    value: ${{ steps.run.outputs.run }}
  dashboard:
    description: The folder with index.html, which is the history's site if there is a history
    value: ${{ steps.run.outputs.dashboard }}

runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        sum=$({ cat /etc/os-release; find . -name .git -prune -o -type f -print0 | sort -z | xargs -0 sha256sum; } | sha256sum)
        echo "key=rankdiff-wheel-$RUNNER_ARCH-${sum%% *}" >>"$GITHUB_OUTPUT"
    - id: wheel
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/rankdiff-wheel
        key: ${{ steps.source.outputs.key }}
    - id: install
      shell: bash
      run: '"$GITHUB_ACTION_PATH/ci/action/install"'
    - if: steps.wheel.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/rankdiff-wheel
        key: ${{ steps.source.outputs.key }}

    - if: inputs.history != ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ inputs.history }}
        key: rankdiff-history:${{ inputs.history }}:${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: "rankdiff-history:${{ inputs.history }}:"
    - id: run
      shell: bash
      run: '"$GITHUB_ACTION_PATH/ci/action/run"'
      env:
        BUILDS: ${{ inputs.builds }}
        HISTORY: ${{ inputs.history }}
        ARGS: ${{ inputs.args }}
    - if: always() && inputs.history != '' && steps.run.outputs.run != ''
      uses: actions/cache/save@v4
      with:
        path: ${{ inputs.history }}
        key: rankdiff-history:${{ inputs.history }}:${{ github.run_id }}-${{ github.run_attempt }}
