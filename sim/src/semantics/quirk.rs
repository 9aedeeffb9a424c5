//! The named ways in which a release loses or guesses what it could know.

use std::fmt;

use super::Feature;

/// Declares each quirk with its name and a probe in the corpus. The doc comment is its manual page.
macro_rules! quirks {
    ($($(#[doc = $doc:literal])+ $variant:ident = $name:literal, $case:literal;)+) => {
    /// One way in which a release loses or guesses what it could know.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Quirk {
            $($(#[doc = $doc])+ $variant,)+
        }

        impl Quirk {
            pub const ALL: &[Quirk] = &[$(Quirk::$variant),+];

            pub fn name(self) -> &'static str {
                match self { $(Quirk::$variant => $name,)+ }
            }

            pub fn explanation(self) -> &'static str {
                match self { $(Quirk::$variant => concat!($($doc),+).trim_start(),)+ }
            }

            /// The corpus case whose plans the quirk decides.
            pub fn case(self) -> &'static str {
                match self { $(Quirk::$variant => $case,)+ }
            }
        }
    };
}

quirks! {
    /// A splat, or a list or map variable, that holds one unknown is unknown before it can be
    /// indexed.
    ReferenceCollapses = "reference-collapses", "core/index-of-splat";
    /// A function given an unknown at any depth returns unknown, even `element` and `length`.
    CallCollapses = "call-collapses", "core/element-of-splat";
    /// An unknown in the arm that a conditional does not take still makes the result unknown.
    UnknownHaltsString = "unknown-halts-string", "reports/conditional-unchosen-unknown";
    /// An error in the arm that a conditional does not take fails the plan, unless an unknown comes
    /// before it.
    UntakenArmFails = "untaken-arm-fails", "found/untaken-arm-fails";
    /// A conditional with one known and one unknown arm fails the plan.
    ConditionalRejectsUnknownArm = "conditional-rejects-unknown-arm", "releases/legacy-access";
    /// A `"${…}"` whose result is partly unknown is wholly unknown, so a splat passed to a module
    /// loses its known ids.
    InterpolationResultCollapses = "interpolation-result-collapses", "core/through-module-input";
    /// `["${splat}"]` with one unknown becomes a list of one unknown, so index 1 is an error.
    BracketedSplatShrinks = "bracketed-splat-shrinks", "releases/legacy-bracket-input";
    /// A module output that holds one unknown is wholly unknown.
    OutputCollapses = "output-collapses", "releases/legacy-modules";
    /// A local value that holds one unknown is wholly unknown.
    LocalCollapses = "local-collapses", "releases/legacy-functions";
    /// `count = length(splat)` fails the plan when one element is unknown.
    CountRejectsPartialLength = "count-rejects-partial-length", "releases/legacy-count-length";
    /// `r.*.map.key` leaves out each instance whose map holds an unknown under any key, and fails
    /// if none is left.
    SplatSkipsUnknownMaps = "splat-skips-unknown-maps", "found/splat-into-unknown-map";
    /// `merge` is unknown when any argument holds an unknown.
    MergeCollapses = "merge-collapses", "releases/map-set-functions";
    /// A map argument that holds one unknown is wholly unknown to whatever reads it from the
    /// resource.
    MapArgumentCollapses = "map-argument-collapses", "found/map-argument-read-back";
    /// `contains` answers true on reaching an unknown element, and the apply then fails.
    ContainsGuessesTrue = "contains-guesses-true", "releases/contains";
    /// `lookup` is unknown when the map holds an unknown anywhere, even under another key.
    LookupCollapses = "lookup-collapses", "core/lookup-in-for-each";
    /// `map(…)` is unknown when any argument holds an unknown.
    MapFunctionCollapses = "map-function-collapses", "releases/legacy-functions";
    /// Each unknown in a set counts as a member unlike all others, so the set's length and order
    /// are guessed.
    SetUnknownsAreDistinct = "set-unknowns-are-distinct", "releases/map-set-functions";
    /// `flatten` takes an unknown of unknown type for a single element, though it may be a list.
    FlattenTrustsUntyped = "flatten-trusts-untyped", "releases/list-functions";
    /// `formatlist` takes an unknown of unknown type for a single value, though it may be a list.
    FormatlistTrustsUntyped = "formatlist-trusts-untyped", "found/formatlist-of-untyped";
    /// `x[*]` on an unknown is a list of one, though `x` may be null.
    SplatWrapsUnknown = "splat-wraps-unknown", "releases/access";
    /// `try` and `can` give up when a reference in their argument holds any unknown. A reference
    /// ends at its first computed index, so `r[count.index].id` means all of `r`.
    TryChecksReferences = "try-checks-references", "core/try-in-for-each";
    /// `try` and `can` are unknown unless their result is wholly known.
    TryResultCollapses = "try-result-collapses", "reports/try-around-splat";
    /// An unknown carries no facts, such as a prefix or not being null, that could decide a
    /// comparison.
    NoRefinements = "no-refinements", "releases/refinements";
    /// `issensitive` of an unknown is false, though the value may turn out sensitive.
    IssensitiveGuessesFalse = "issensitive-guesses-false", "releases/since-1-9";
    /// `true || x` and `false && x` are unknown when `x` is, and fail when `x` does.
    NoShortCircuit = "no-short-circuit", "releases/conditionals";
    /// `for` over a partly unknown set yields the known members first, so positions are guessed.
    SetIterationGuesses = "set-iteration-guesses", "releases/set-order";
    /// Any change to the `input` of a `terraform_data` makes all of its `output` unknown.
    TerraformDataOutput = "terraform-data-output", "releases/terraform-data";
    /// Data sources are read in a pass over the old state, before any change is planned.
    DataReadInRefresh = "data-read-in-refresh", "releases/legacy-data";
    /// A data source is never read while changes are planned. It keeps what it read from the old
    /// state though a known argument has changed, or else waits for apply.
    DataNotReadInPlan = "data-not-read-in-plan", "releases/legacy-data";
    /// The pass over the old state does not see instances that a larger `count` adds, so an index
    /// fails and `element` wraps round to a wrong value.
    RefreshOmitsNewInstances = "refresh-omits-new-instances", "releases/legacy-data";
    /// When nothing exists yet, the pass over the old state sees no resource at all, so a data source
    /// that refers to one is put off, even for a configured argument.
    FirstRefreshOmitsResources = "first-refresh-omits-resources", "found/first-refresh-has-no-resources";
    /// The pass over the old state still sees instances that a smaller `count` removes.
    RefreshKeepsSurplusInstances = "refresh-keeps-surplus-instances", "reports/zipmap-after-shrink";
    /// A new data instance whose read is put off is missing from the pass over the old state, so
    /// indexing it fails the plan.
    DeferredDataInstanceMissing = "deferred-data-instance-missing", "releases/legacy-data-index";
    /// A data source keeps what it read from the old state though its arguments have become
    /// unknown, so its consumers are replaced one plan late.
    DataKeepsStaleRead = "data-keeps-stale-read", "releases/legacy-data-index";
    /// A data source waits for any change to an instance that it names with a literal index.
    DataWaitsForNamedInstance = "data-waits-for-named-instance", "releases/data-deferral";
    /// A data source with `depends_on` is put off in every plan, so its consumers never settle.
    DataDependsOnAlwaysDefers = "data-depends-on-always-defers", "releases/legacy-data-depends-on";
    /// A data source with `depends_on` also waits for whatever the named resource depends on.
    DataDependsOnTransitive = "data-depends-on-transitive", "releases/data-deferral";
    /// `depends_on = [r[0]]` on a data source puts nothing off.
    DataDependsOnInstanceIgnored = "data-depends-on-instance-ignored", "releases/data-deferral";
    /// A data source in one module instance waits for changes in the sibling instances too.
    DataWaitsForSiblingModules = "data-waits-for-sibling-modules", "reports/module-instance-defers-siblings";
    /// A data source that names a resource directly waits for a change to any instance of it.
    /// Going through a local avoids that.
    DataReferenceDefers = "data-reference-defers", "core/templated-user-data";
    /// A data source with a precondition or postcondition waits for changes to all that it depends
    /// on, however indirectly.
    DataConditionsWidenWait = "data-conditions-widen-wait", "found/data-with-condition";
    /// `depends_on = [module.m[0]]` on a module does not put off the data sources inside it.
    ModuleDependsOnInstanceIgnored = "module-depends-on-instance-ignored", "releases/module-instances";
    /// `ignore_changes = [m["k"]]` does not hide adding or removing that key.
    IgnoreChangesNeedsOldKey = "ignore-changes-needs-old-key", "releases/ignore-changes";
    /// `ignore_changes = [m]` has no effect while the map `m` is wholly unknown.
    IgnoreChangesSkipsUnknownMap = "ignore-changes-skips-unknown-map", "releases/ignore-changes";
    /// `replace_triggered_by` fails the plan when the resource that it names has no instances.
    ReplaceTriggerNeedsInstance = "replace-trigger-needs-instance", "reports/replace-triggered-by-no-instances";
    /// `create_before_destroy` spreads from a dependant that names `r[0]` to that instance alone, as
    /// far as the state records. Deleting a new `r[1]` while the dependant is replaced is then a cycle.
    CreateFirstNotStored = "create-first-not-stored", "found/create-first-cycle";
    /// The state records that `create_before_destroy` has spread to an instance only if the
    /// dependant that asks for it changes in the same apply.
    CreateFirstNeedsChangedDependant = "create-first-needs-changed-dependant", "found/create-first-unchanged-dependant";
    /// An instance that is replaced in create-first order only because of a dependant is not
    /// recorded as such for that reason, and does not pass the setting on.
    CreateFirstSkipsReplacements = "create-first-skips-replacements", "found/create-first-after-replacement";
    /// An instance that is replaced waits for what it depended on in the state as well as in the code,
    /// so turning a dependency round makes a cycle that the code does not have.
    StoredDependenciesMerged = "stored-dependencies-merged", "field/cbd-reversed-dependency-cycle";
    /// An instance whose block is gone is still deleted as `create_before_destroy` asked, though that
    /// no longer spreads to what it depended on. Replacing that in the same plan is a cycle.
    DeletionStillCreatesFirst = "deletion-still-creates-first", "field/create-first-origin-removed";
    /// An instance that is only forgotten is ordered as if it were deleted, so a dependant that
    /// creates before it destroys cannot be replaced in the same plan.
    ForgettingOrderedAsDeletion = "forgetting-ordered-as-deletion", "found/forgotten-dependency-cycle";
    /// When a module call gains or loses `count`, all that it holds is destroyed, where a resource
    /// would move to or from its first index by itself.
    NoImpliedModuleMove = "no-implied-module-move", "field/module-gains-count";
    /// `-target` in one instance of a module also deletes from the instances that are gone.
    TargetDeletesOtherModules = "target-deletes-other-modules", "field/target-deletes-nested-orphans";
    /// `-target` takes every instance of each resource that the target depends on, and with
    /// `-destroy` every instance of each dependant.
    TargetTakesWholeResources = "target-takes-whole-resources", "core/targeted-replace";
    /// `-destroy -target=r[3]` spares a dependant that names only other instances by literal index.
    DestroyTargetByInstance = "destroy-target-by-instance", "releases/legacy-target";
    /// A targeted apply drops the planned operations that the target does not lead to. With a
    /// reference to `r[0]`, a replaced `r[1]` is destroyed and not created again.
    TargetedApplySkipsChanges = "targeted-apply-skips-changes", "found/targeted-apply-skips-sibling";
    /// A targeted apply does nothing when the target itself has no change, whatever was planned
    /// for its dependencies.
    TargetedApplyNeedsChangedTarget = "targeted-apply-needs-changed-target", "found/targeted-apply-of-unchanged-target";
    /// A targeted apply drops a planned change that the target reaches only through instances with
    /// no change.
    TargetedApplyStopsAtUnchanged = "targeted-apply-stops-at-unchanged", "found/targeted-apply-stops-at-unchanged";
    /// A targeted apply destroys only the instances that its references lead to, so with a
    /// reference to `r[0]`, a replacement of `r[1]` is dropped whole.
    TargetedApplyByInstance = "targeted-apply-by-instance", "found/targeted-apply-skips-sibling";
}

impl Quirk {
    /// A part of the language without which it cannot matter.
    pub fn needs(self) -> Option<Feature> {
        match self {
            Quirk::IssensitiveGuessesFalse => Some(Feature::Issensitive),
            Quirk::TargetDeletesOtherModules | Quirk::NoImpliedModuleMove => {
                Some(Feature::ModuleRepetition)
            }
            Quirk::TerraformDataOutput => Some(Feature::TerraformData),
            Quirk::DataConditionsWidenWait | Quirk::ReplaceTriggerNeedsInstance => {
                Some(Feature::Triggers)
            }
            _ => None,
        }
    }

    pub fn named(name: &str) -> Option<Quirk> {
        Quirk::ALL.iter().copied().find(|quirk| quirk.name() == name)
    }
}

impl fmt::Display for Quirk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
