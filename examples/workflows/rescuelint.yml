# Verifies each pull request, and keeps its reports. Replace OWNER, and pin a commit.
name: rescuelint

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]

permissions:
  contents: read

jobs:
  rescuelint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - id: rescuelint
        uses: OWNER/rescuelint@main
        with:
          command: verify
      - if: ${{ !cancelled() && steps.rescuelint.outputs.verdict }}
        uses: actions/upload-artifact@v4
        with:
          name: rescuelint
          path: |
            ${{ steps.rescuelint.outputs.json }}
            ${{ steps.rescuelint.outputs.html }}
