# A pull request fails if it brings a race that its base lacks. A push fails on one that the baseline lacks.
# The project's settings choose the code, the provider, the profile and the runs.
name: sandglass
on:
  pull_request:
  push:
    branches: [main, master]
permissions:
  contents: read
jobs:
  sandglass:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: <version>
      - name: Install the project's packages
        working-directory: <packages>
        run: |
          <install>
      - uses: <action>
        with:
          working-directory: <project>
          python: ${{ runner.temp }}/python/bin/python
          # A pull request is checked out as a merge, whose first parent is the base branch as it is now.
          base: ${{ github.event_name == 'pull_request' && 'HEAD^1' || '' }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: sandglass
          path: "**/sandglass-out"
