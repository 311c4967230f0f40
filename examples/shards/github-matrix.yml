# An example, which has not been run on GitHub. It needs a runner on which sandglass is installed.
on: workflow_dispatch
jobs:
  search:
    runs-on: self-hosted
    strategy:
      fail-fast: false
      matrix: {shard: [1, 2, 3, 4]}
    steps:
      - uses: actions/checkout@v4
      # A shard's findings are for the merge to judge.
      - run: sandglass check --checkout . --runs 100000 --shard ${{ matrix.shard }}/4 --out shard || test $? = 1
      - uses: actions/upload-artifact@v4
        with: {name: "shard-${{ matrix.shard }}", path: shard/result.json}
  merge:
    needs: search
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {pattern: shard-*, path: shards}
      - run: sandglass merge shards/* --checkout . --baseline sandglass-baseline.json
