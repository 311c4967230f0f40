name: sandglass
description: Search sandbox provider code for races, and fail on a new one.

inputs:
  checkout:
    description: The tree to check. Annotations assume that it is the top of the repository.
    default: .
  base:
    description: The tree before the change. With it the action runs `diff`, and without it `check`.
  profile:
    description: steady, standard or hostile.
    default: standard
  runs:
    description: How many runs to make on each tree.
    default: "1000"
  provider:
    description: A name from `sandglass list providers`; aio by default.
  config:
    description: A config.yaml whose settings every run keeps.
  baseline:
    description: A file of known findings.
  python:
    description: An interpreter with greenlet; by default the checkout's own, or one on the path.
  out:
    description: Where to write reports and counterexamples.
    default: sandglass-out

runs:
  using: composite
  steps:
    - name: Build sandglass
      shell: bash
      run: |
        "$GITHUB_ACTION_PATH/scripts/build"
        "$GITHUB_ACTION_PATH/scripts/install-packages" python3-greenlet
        echo "$GITHUB_ACTION_PATH/build" >> "$GITHUB_PATH"
    - name: Search
      shell: bash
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
