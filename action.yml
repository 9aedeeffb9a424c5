name: tfchurn
description: Says in one comment what a pull request does to your infrastructure, and fails if it loses data

inputs:
  directory:
    description: The folder under which the root modules and Terragrunt units are
    default: .
  base:
    description: The revision to compare with. By default it is the first parent of the merge commit
    default: ""
  arguments:
    description: More arguments for `diff`, such as `--fail-on warning`, `--allow-incomplete` or `--shard 1/4`
    default: ""
  fetch:
    description: Whether to download and cache the remote modules that the change reaches
    default: "true"
  ask-providers:
    description: Whether to download the providers that the base uses, and have them judge the change with no cloud behind them
    default: "false"
  check:
    description: Whether to run `check --base` too, for the hazards that the change brings in for later edits
    default: "false"
  comment:
    description: Whether to keep a comment on the pull request. The job's summary has the report either way
    default: "true"
  token:
    description: A token that may read this repository, and write comments on its pull requests
    default: ${{ github.token }}

outputs:
  outcome:
    description: "`no-change`, `safe`, `destroys` or `unknown`"
    value: ${{ steps.review.outputs.outcome }}

runs:
  using: composite
  steps:
    - shell: bash
      env:
        TFCHURN_RELEASE: ${{ github.server_url }}/${{ github.action_repository }}/releases/download/${{ github.action_ref }}
      run: |
        binary=$("$GITHUB_ACTION_PATH/scripts/find-binary")
        echo "TFCHURN=$binary" >> "$GITHUB_ENV"
    - id: cache
      if: inputs.fetch == 'true'
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/cache/tfchurn
        key: tfchurn-${{ runner.os }}-
        restore-keys: tfchurn-${{ runner.os }}-
    - id: review
      shell: bash
      env:
        INPUT_DIRECTORY: ${{ inputs.directory }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_FETCH: ${{ inputs.fetch }}
        INPUT_ASK_PROVIDERS: ${{ inputs.ask-providers }}
        INPUT_CHECK: ${{ inputs.check }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_TOKEN: ${{ inputs.token }}
        XDG_CACHE_HOME: ${{ runner.temp }}/cache
      run: python3 "$GITHUB_ACTION_PATH/scripts/action.py"
    # A red run is the one that will be run again, so its downloads are kept too.
    - if: ${{ !cancelled() && steps.review.outputs.downloads }}
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/cache/tfchurn
        key: tfchurn-${{ runner.os }}-${{ steps.review.outputs.downloads }}
