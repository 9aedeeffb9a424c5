//! Why no rewrite is offered, in words that say what to do by hand.

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("the instances are not one for each element of a single list")]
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
    #[error("a key might not be known until apply; take the keys from a map that is given")]
    KeysUnknown,
    #[error(
        "this module may serve other roots, and each needs `moved` blocks for its own values; \
         write those in each root, or try `--fix --breaking` for a new major version"
    )]
    SharedModule,
    #[error(
        "this module is published, and is deployed from here too; give those roots a released version of it first"
    )]
    DeployedCaller,
    #[error("this module serves other roots too; `--fix` looks for one that works in each")]
    OtherRoots,
    #[error("this module is downloaded; mend it at its source")]
    InstalledModule,
    #[error("other folders link to its files, and each needs `moved` blocks for its own values")]
    LinkedFiles,
    #[error(
        "the keys would be secrets, or come from the environment or an ignored file, and they would stand in the code; key by a value that is committed"
    )]
    KeysSecret,
    #[error("`{0}` may hold values for it, and they cannot be applied; mend or remove that file")]
    UnreadValues(String),
    #[error(
        "`{0}` is a sample, or is encrypted; give the real values with `-var-file`, or give `--state`"
    )]
    UnrealValues(String),
    #[error(
        "a sparse checkout leaves out `{0}`, which may need `moved` blocks of its own; check out all the code"
    )]
    LeftOut(String),
    #[error("an argument is worked out from the position; give each element that value by name")]
    PositionMatters,
    #[error("it would bring in {0}")]
    NewFinding(String),
    #[error("it reaches `{0}`, which cannot be checked; mend that first")]
    UncheckedRoot(String),
    #[error("the environments need different `moved` blocks; run `terraform state mv` in each")]
    OtherEnvironments,
    #[error(
        "the unit `{0}` takes its code or its keys from something that only a real run knows; write its `moved` blocks by hand"
    )]
    UnitValues(String),
    #[error("it would change a file that Terragrunt generates; mend what that is made from")]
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
        "the keys would come from values that are not committed, and may not be applied; commit them, or give `--state`"
    )]
    Uncommitted,
    #[error(
        "`{0}` may call this code by an address that is not followed, and would get no `moved` blocks"
    )]
    UnreadCaller(String),
    #[error("an instance would come to refer to another object than it does now")]
    OtherReferent,
    #[error("an instance would be replaced even after it is moved")]
    StillReplaced,
    #[error(
        "nothing shows which of the look-alikes is which; write the blocks from what you know of them"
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
    #[error("the patch would show a comment or text that may be a secret")]
    WouldShowText,
    #[error("in simulation, the rewrite changes an instance or leaves the finding")]
    FailsInSimulation,
    #[error("only the gravest findings of a folder get one here; `--fix` tries them all")]
    TooMany,
}
