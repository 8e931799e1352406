name: Move the pin

on:
  schedule:
    - cron: "23 5 * * 1"
  workflow_dispatch:

permissions: {}

concurrency:
  group: pin

defaults:
  run:
    shell: bash

jobs:
  # pip runs the build backend of the binding's newest release, so this job may only read.
  move:
    name: move
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: read
    outputs:
      moved: ${{ steps.pin.outputs.moved }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - name: Pin the binding's newest release
        id: pin
        run: |
          llamaship pin llama-cpp-python --cases --report "$RUNNER_TEMP/pin/report.md"
          cp pins/source.yaml "$RUNNER_TEMP/pin/"
          git diff --quiet -- pins/source.yaml || echo moved=true >> "$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v7
        with:
          name: pin
          path: ${{ runner.temp }}/pin
          if-no-files-found: error
          overwrite: true
          retention-days: 7

  propose:
    name: propose
    needs: move
    if: needs.move.outputs.moved == 'true'
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write # for the branch
      pull-requests: write # for the pull request
      actions: write # to start check.yml
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          name: pin
          path: ${{ runner.temp }}/pin
      - name: Open or update the pull request
        env:
          GH_TOKEN: ${{ github.token }}
          BRANCH: move-the-pin
          TITLE: Move the pin to the newest llama-cpp-python
        run: |
          gh auth setup-git
          # With the owner, as a fork's branch may have the same name.
          number=$(gh api "repos/$GITHUB_REPOSITORY/pulls?head=$GITHUB_REPOSITORY_OWNER:$BRANCH" --jq '.[0].number // empty')
          target="+HEAD:refs/heads/$BRANCH"
          if [ -n "$number" ]; then
            # People may have added commits to an open one.
            git fetch origin "refs/heads/$BRANCH"
            git switch --detach FETCH_HEAD
            target=${target#+}
          fi
          cp "$RUNNER_TEMP/pin/source.yaml" pins/source.yaml
          pushed=
          if ! git diff --quiet; then
            git -c user.name='github-actions[bot]' \
              -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
              commit --message "$TITLE" -- pins/source.yaml
            git push origin "$target"
            pushed=true
          fi
          # The report quotes upstream's headers. As a file, it reaches no shell and no expression.
          if [ -n "$number" ]; then
            gh pr edit "$number" --body-file "$RUNNER_TEMP/pin/report.md"
          else
            gh pr create --head "$BRANCH" --base "$GITHUB_REF_NAME" --title "$TITLE" \
              --body-file "$RUNNER_TEMP/pin/report.md"
          fi
          # A push or a pull request by a workflow's token starts no workflow, but a dispatch does.
          if [ -n "$pushed" ]; then
            gh workflow run check.yml --ref "$BRANCH"
          fi
