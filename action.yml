name: sweepbot changelog check
description: Check that new changelog entries cover the benchmarks that a pull request changes.

inputs:
  repo:
    description: The folder of the checkout, which needs its history (fetch-depth 0).
    default: .
  base:
    description: The branch or commit to be merged into. By default the event's base, else the default branch.
    default: ${{ github.event.merge_group.base_sha || github.base_ref && format('origin/{0}', github.base_ref) || '' }}
  head:
    description: The commit to check. By default the pull request's head, else what is checked out.
    default: ${{ github.event.pull_request.head.sha || 'HEAD' }}
  pr:
    description: The pull request's number, which new entries must link to.
    default: ${{ github.event.pull_request.number }}
  format:
    description: text or json.
    default: text

runs:
  using: composite
  steps:
    - uses: actions/setup-go@4a3601121dd01d1626a1e23e37211e3254c1c06c # v6.4.0
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        # Its cache is keyed on a file of the workspace, where this action is not.
        cache: false

    - name: Build sweepbot
      shell: bash
      working-directory: ${{ github.action_path }}
      env:
        CGO_ENABLED: "0"
        GOWORK: "off"
      run: go build -buildvcs=false -o "$RUNNER_TEMP/sweepbot/" ./cmd/bot

    - name: Check the changelog
      shell: bash
      env:
        REPO: ${{ inputs.repo }}
        BASE: ${{ inputs.base }}
        HEAD: ${{ inputs.head }}
        PR: ${{ inputs.pr }}
        FORMAT: ${{ inputs.format }}
      run: |
        if [ "$(git -C "$REPO" rev-parse --is-shallow-repository)" = true ]; then
          echo "::error::The merge base needs history; give actions/checkout fetch-depth: 0."
          exit 2
        fi
        # The report quotes the pull request, whose text must not act as workflow commands.
        token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$token"
        trap 'echo "::$token::"' EXIT
        "$RUNNER_TEMP/sweepbot/bot" check --repo="$REPO" --format="$FORMAT" \
          ${BASE:+"--base=$BASE"} ${HEAD:+"--head=$HEAD"} ${PR:+"--pr=$PR"} 2>&1
