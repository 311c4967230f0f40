name: sandglass
description: Search sandbox provider code for races, and fail on a new one.

# An input that is left empty is taken from the project's settings, or else has sandglass's own default.
inputs:
  checkout:
    description: The tree to check. If the settings name no code either, it is the working directory.
  base:
    description: >-
      The tree or the git revision before the change; for a pull request, HEAD^1.
      With it the action runs `diff`, and without it `check`.
  profile:
    description: steady, standard or hostile.
  runs:
    description: How many runs to make on each tree.
  provider:
    description: A name from `sandglass list providers`.
  config:
    description: A config.yaml whose settings every run keeps.
  baseline:
    description: A file of known findings.
  python:
    description: An interpreter with greenlet; by default the checkout's own, or one on the path.
  out:
    description: Where to write reports and counterexamples.
    default: sandglass-out
  working-directory:
    description: Where the command runs, and so whose settings it takes.
    default: .
  wheel:
    description: The path or address of a wheel of sandglass. Without it, one is built once and cached.

runs:
  using: composite
  steps:
    - name: Name this version
      id: source
      if: inputs.wheel == ''
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        sum=$(find . /etc/os-release -name .git -prune -o -xtype f -print0 | sort -z | xargs -0 cat | sha256sum)
        echo "key=sandglass-$RUNNER_ARCH-${sum%% *}" >> "$GITHUB_OUTPUT"
    - id: cache
      if: inputs.wheel == ''
      uses: actions/cache/restore@v4
      with: {key: "${{ steps.source.outputs.key }}", path: "${{ runner.temp }}/sandglass-wheels"}
    - name: Install sandglass
      shell: bash
      env:
        INPUT_WHEEL: ${{ inputs.wheel }}
        WHEELS: ${{ runner.temp }}/sandglass-wheels
      run: '"$GITHUB_ACTION_PATH/scripts/github-install"'
    # Saved at once, since a job that finds a race would not save it at its end.
    - if: inputs.wheel == '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with: {key: "${{ steps.source.outputs.key }}", path: "${{ runner.temp }}/sandglass-wheels"}
    - name: Search
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_CHECKOUT: ${{ inputs.checkout }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_PROFILE: ${{ inputs.profile }}
        INPUT_RUNS: ${{ inputs.runs }}
        INPUT_PROVIDER: ${{ inputs.provider }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_PYTHON: ${{ inputs.python }}
        INPUT_OUT: ${{ inputs.out }}
      run: '"$GITHUB_ACTION_PATH/scripts/github-gate"'
