name: tfchurn
description: Says what a pull request destroys, and which hazards it brings in, in one comment

inputs:
  directory:
    description: The folder under which the root modules and Terragrunt units are
    default: .
  base:
    description: The revision to compare with
    default: ${{ github.event.pull_request.base.sha }}
  arguments:
    description: More arguments for both `diff` and `check`, such as `--fail-on warning`, `--allow-incomplete` or `--shard 1/4`
    default: ""
  comment:
    description: Whether to keep a comment on the pull request. The job's summary always has the report
    default: "true"
  token:
    description: A token that may write comments on pull requests
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - shell: bash
      env:
        TFCHURN_RELEASE: ${{ github.server_url }}/${{ github.action_repository }}/releases/download/${{ github.action_ref }}
      run: |
        binary=$("$GITHUB_ACTION_PATH/scripts/find-binary")
        echo "TFCHURN=$binary" >> "$GITHUB_ENV"
    - shell: bash
      env:
        INPUT_DIRECTORY: ${{ inputs.directory }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_TOKEN: ${{ inputs.token }}
      run: python3 "$GITHUB_ACTION_PATH/scripts/action.py"
