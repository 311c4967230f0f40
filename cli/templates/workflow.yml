# A pull request fails if it brings a race that its base lacks. A push fails on one that the baseline lacks.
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
      - uses: OWNER/sandglass@main
        with:
          working-directory: DIRECTORY
          base: ${{ github.event.pull_request.base.sha }}
          # Empty, so that the project's settings decide.
          checkout: ""
          profile: ""
          runs: ""
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: sandglass
          path: "**/sandglass-out"
