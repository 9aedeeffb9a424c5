//! Why no rewrite is offered for a finding, and what the user can do instead.

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("the resource does not have exactly one instance for each element of a single list")]
    NoList,
    #[error("the elements have no name to key them by; give each a `name`")]
    NoName,
    #[error("an element is repeated, null or not known until apply, and so cannot be a key")]
    Repeats,
    #[error("a comment in its `count` would be lost; move that above the line")]
    LosesComment,
    #[error(
        "the example in `{0}` could no longer be planned, as a key would not be known until apply"
    )]
    BreaksExample(String),
    #[error(
        "a key might not be known until apply; take the keys from a map whose keys are known while planning"
    )]
    KeysUnknown,
    #[error(
        "other root modules may call this module, and each needs `moved` blocks for its own values; \
         write those in each root, or try `--fix --breaking` for a new major version"
    )]
    SharedModule,
    #[error(
        "this module is published, but root modules in this repository use it too; point them at a released version first"
    )]
    DeployedCaller,
    #[error(
        "other root modules call this module too; `--fix` looks for a rewrite that works for all of them"
    )]
    OtherRoots,
    #[error("this module is downloaded; fix it at its source")]
    InstalledModule,
    #[error("other folders link to its files, and each needs `moved` blocks for its own values")]
    LinkedFiles,
    #[error(
        "the keys would be secrets, or come from the environment or an ignored file, and would be written into the code; key by a value that is committed"
    )]
    KeysSecret,
    #[error(
        "`{0}` may hold values for this module, but they cannot be applied; fix or remove that file"
    )]
    UnreadValues(String),
    #[error(
        "`{0}` is a sample, or is encrypted; give the real values with `-var-file`, or give `--state`"
    )]
    UnrealValues(String),
    #[error(
        "a sparse checkout leaves out `{0}`, which may need `moved` blocks of its own; check out all the code"
    )]
    LeftOut(String),
    #[error(
        "an argument is computed from the element's index; store that value in each element instead"
    )]
    PositionMatters,
    #[error("it would introduce {0}")]
    NewFinding(String),
    #[error("it affects `{0}`, which cannot be checked; fix that first")]
    UncheckedRoot(String),
    #[error("the environments need different `moved` blocks; run `terraform state mv` in each")]
    OtherEnvironments,
    #[error(
        "the Terragrunt unit `{0}` takes its code or its keys from something that only a real run knows; write its `moved` blocks by hand"
    )]
    UnitValues(String),
    #[error("it would change a file that Terragrunt generates; fix the source of that file")]
    GeneratedFile,
    #[error("the time ran out first; give a longer `--time`")]
    OutOfTime,
    #[error("no rewrite is known for it")]
    NoRewrite,
    #[error("`moved` blocks need your real values; give them with `-var-file`, or give `--state`")]
    NoRealValues,
    #[error(
        "the keys would come from the default of `{0}`, which may not be what is deployed; give its value with `-var-file`, or give `--state`"
    )]
    KeysFromDefault(String),
    #[error(
        "the state does not show which element each instance is for; give the value of `{0}` with `-var-file`"
    )]
    KeysNotInState(String),
    #[error(
        "the keys would come from values that are not committed, and may not have been applied; commit them, or give `--state`"
    )]
    Uncommitted,
    #[error(
        "`{0}` may call this code through a `source` that tfchurn cannot follow, and would get no `moved` blocks"
    )]
    UnreadCaller(String),
    #[error("an instance would refer to a different object than it does now")]
    OtherReferent,
    #[error("an instance would be replaced even after it is moved")]
    StillReplaced,
    #[error(
        "several instances are too alike to match old with new; write the `moved` blocks by hand"
    )]
    Tie,
    #[error("`{0}` gives other values, which need other `moved` blocks")]
    OtherValues(String),
    #[error("the list depends on the workspace, and each workspace needs its own `moved` blocks")]
    Workspaces,
    #[error("the state has changes pending for this resource; apply those first")]
    ChangesPending,
    #[error("its keys are used where they cannot be adapted, at {0}")]
    KeysInUse(String),
    #[error("the module has JSON, override or `.tofu` files, which are not rewritten")]
    OtherFiles,
    #[error("`moved` blocks need Terraform 1.1; use `terraform state mv` for each instance")]
    ReleaseTooOld,
    #[error(
        "`moved` blocks need Terraform 1.1, which lacks the functions `list` and `map`; replace those with `tolist` and `tomap` first"
    )]
    RemovedFunctions,
    #[error(
        "the keys are made from a path on this machine, and would differ on another; key by something else"
    )]
    KeysFromLocalPath,
    #[error("the patch would show a comment or text that may be a secret")]
    WouldShowText,
    #[error("in simulation, the rewrite changes an instance or leaves the finding")]
    FailsInSimulation,
    #[error(
        "a report has rewrites only for the most severe findings of a folder; `--fix` tries them all"
    )]
    TooMany,
}
