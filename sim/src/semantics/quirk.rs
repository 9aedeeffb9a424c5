//! The quirks: the named ways in which a release plans with less than it could know.

use std::fmt;

use super::Feature;

/// Declares each quirk with its name and the corpus case that shows it. A quirk's doc comment is
/// printed in the manual, so it is written for a Terraform user.
macro_rules! quirks {
    ($($(#[doc = $doc:literal])+ $variant:ident = $name:literal, $case:literal;)+) => {
        /// One way in which a release plans with less than it could know.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Quirk {
            $($(#[doc = $doc])+ $variant,)+
        }

        impl Quirk {
            /// Every quirk, in declaration order.
            pub const ALL: &[Quirk] = &[$(Quirk::$variant),+];

            /// Returns the name that users see, such as `call-collapses`.
            pub fn name(self) -> &'static str {
                match self { $(Quirk::$variant => $name,)+ }
            }

            /// Returns the quirk's description in the manual.
            pub fn explanation(self) -> &'static str {
                match self { $(Quirk::$variant => concat!($($doc),+).trim_start(),)+ }
            }

            /// Returns the corpus case whose plans depend on the quirk.
            pub fn case(self) -> &'static str {
                match self { $(Quirk::$variant => $case,)+ }
            }
        }
    };
}

quirks! {
    /// If one element of a splat, or of a list or map variable, is unknown, the whole value is
    /// unknown, so indexing a known element also gives an unknown.
    ReferenceCollapses = "reference-collapses", "core/index-of-splat";
    /// A function returns unknown if any part of an argument is unknown, even `element` and
    /// `length`.
    CallCollapses = "call-collapses", "core/element-of-splat";
    /// A conditional is unknown if either branch is unknown, even the branch that it does not
    /// select.
    UnknownHaltsString = "unknown-halts-string", "reports/conditional-unchosen-unknown";
    /// An error in the branch that a conditional does not select fails the plan, unless an unknown
    /// value is evaluated before the error.
    UntakenArmFails = "untaken-arm-fails", "found/untaken-arm-fails";
    /// A conditional with one known and one unknown branch fails the plan.
    ConditionalRejectsUnknownArm = "conditional-rejects-unknown-arm", "releases/legacy-access";
    /// If part of the result of a `"${…}"` is unknown, the whole result is unknown. A splat passed
    /// to a module therefore loses its known ids.
    InterpolationResultCollapses = "interpolation-result-collapses", "core/through-module-input";
    /// If one element of the splat is unknown, `["${splat}"]` becomes a list with a single unknown
    /// element, so index 1 is an error.
    BracketedSplatShrinks = "bracketed-splat-shrinks", "releases/legacy-bracket-input";
    /// If any part of a module output is unknown, the whole output is unknown.
    OutputCollapses = "output-collapses", "releases/legacy-modules";
    /// If any part of a local value is unknown, the whole value is unknown.
    LocalCollapses = "local-collapses", "releases/legacy-functions";
    /// `count = length(splat)` fails the plan when one element is unknown.
    CountRejectsPartialLength = "count-rejects-partial-length", "releases/legacy-count-length";
    /// `r.*.map.key` leaves out each instance whose map has an unknown value under any key, and
    /// fails if no instance is left.
    SplatSkipsUnknownMaps = "splat-skips-unknown-maps", "found/splat-into-unknown-map";
    /// `merge` returns unknown if any part of an argument is unknown.
    MergeCollapses = "merge-collapses", "releases/map-set-functions";
    /// If one value in a resource's map argument is unknown, references to that argument see the
    /// whole map as unknown.
    MapArgumentCollapses = "map-argument-collapses", "found/map-argument-read-back";
    /// `contains` returns true when it reaches an unknown element. If that guess is wrong, the
    /// apply fails.
    ContainsGuessesTrue = "contains-guesses-true", "releases/contains";
    /// `lookup` returns unknown if any value in the map is unknown, even one under another key.
    LookupCollapses = "lookup-collapses", "core/lookup-in-for-each";
    /// `map(…)` returns unknown if any part of an argument is unknown.
    MapFunctionCollapses = "map-function-collapses", "releases/legacy-functions";
    /// Each unknown in a set counts as a distinct element, so the plan may have the wrong length
    /// and order for the set.
    SetUnknownsAreDistinct = "set-unknowns-are-distinct", "releases/map-set-functions";
    /// `flatten` treats an unknown value of unknown type as a single element, though it may be a
    /// list.
    FlattenTrustsUntyped = "flatten-trusts-untyped", "releases/list-functions";
    /// `formatlist` treats an unknown value of unknown type as a single value, though it may be a
    /// list.
    FormatlistTrustsUntyped = "formatlist-trusts-untyped", "found/formatlist-of-untyped";
    /// If `x` is unknown, `x[*]` is a list with one element, though `x` may turn out to be null.
    SplatWrapsUnknown = "splat-wraps-unknown", "releases/access";
    /// `try` and `can` return unknown if any part of a value that their argument refers to is
    /// unknown. A reference ends at its first computed index, so `r[count.index].id` refers to all
    /// of `r`.
    TryChecksReferences = "try-checks-references", "core/try-in-for-each";
    /// `try` and `can` return unknown if any part of their argument's value is unknown.
    TryResultCollapses = "try-result-collapses", "reports/try-around-splat";
    /// Nothing is known about an unknown value, such as its prefix or that it is not null, so a
    /// comparison with it is always unknown.
    NoRefinements = "no-refinements", "releases/refinements";
    /// `issensitive` returns false for an unknown value, though the value may turn out to be
    /// sensitive.
    IssensitiveGuessesFalse = "issensitive-guesses-false", "releases/since-1-9";
    /// `true || x` and `false && x` are unknown if `x` is unknown, and fail if `x` fails.
    NoShortCircuit = "no-short-circuit", "releases/conditionals";
    /// `for` over a partly unknown set visits the known elements first, so the planned order may be
    /// wrong.
    SetIterationGuesses = "set-iteration-guesses", "releases/set-order";
    /// Any change to the `input` of a `terraform_data` makes all of its `output` unknown.
    TerraformDataOutput = "terraform-data-output", "releases/terraform-data";
    /// Data sources are read in a separate refresh against the old state, before any change is
    /// planned.
    DataReadInRefresh = "data-read-in-refresh", "releases/legacy-data";
    /// A data source is never read while changes are planned. It keeps its result from the refresh
    /// even if a known argument has changed. If the refresh did not read it, it is read during
    /// apply.
    DataNotReadInPlan = "data-not-read-in-plan", "releases/legacy-data";
    /// The refresh does not see the instances that a larger `count` adds, so indexing one fails and
    /// `element` wraps around to the wrong value.
    RefreshOmitsNewInstances = "refresh-omits-new-instances", "releases/legacy-data";
    /// When the state is empty, the refresh sees no resources at all. A data source that refers to
    /// a resource is deferred until apply, even if it reads only a configured argument.
    FirstRefreshOmitsResources = "first-refresh-omits-resources", "found/first-refresh-has-no-resources";
    /// The refresh still sees the instances that a smaller `count` removes.
    RefreshKeepsSurplusInstances = "refresh-keeps-surplus-instances", "reports/zipmap-after-shrink";
    /// A new instance of a data source whose read is deferred is missing during the refresh, so
    /// indexing it fails the plan.
    DeferredDataInstanceMissing = "deferred-data-instance-missing", "releases/legacy-data-index";
    /// A data source keeps its result from the refresh even if its arguments become unknown, so the
    /// resources that use it are replaced one plan late.
    DataKeepsStaleRead = "data-keeps-stale-read", "releases/legacy-data-index";
    /// A data source is deferred until apply by any change to an instance that it refers to with a
    /// literal index.
    DataWaitsForNamedInstance = "data-waits-for-named-instance", "releases/data-deferral";
    /// A data source with `depends_on` is deferred until apply in every plan, so the resources that
    /// use it always show a change.
    DataDependsOnAlwaysDefers = "data-depends-on-always-defers", "releases/legacy-data-depends-on";
    /// A data source with `depends_on` is also deferred by changes to the dependencies of the
    /// resource that it names.
    DataDependsOnTransitive = "data-depends-on-transitive", "releases/data-deferral";
    /// `depends_on = [r[0]]` on a data source does not defer its read.
    DataDependsOnInstanceIgnored = "data-depends-on-instance-ignored", "releases/data-deferral";
    /// A data source in one instance of a module is also deferred by changes in the module's other
    /// instances.
    DataWaitsForSiblingModules = "data-waits-for-sibling-modules", "reports/module-instance-defers-siblings";
    /// A data source that refers directly to a resource is deferred by a change to any instance of
    /// that resource. Referring to it through a local value avoids this.
    DataReferenceDefers = "data-reference-defers", "core/templated-user-data";
    /// A data source with a precondition or a postcondition is deferred by a change to any of its
    /// direct or indirect dependencies.
    DataConditionsWidenWait = "data-conditions-widen-wait", "found/data-with-condition";
    /// `depends_on = [module.m[0]]` on a module does not defer the data sources inside that module.
    ModuleDependsOnInstanceIgnored = "module-depends-on-instance-ignored", "releases/module-instances";
    /// `ignore_changes = [m["k"]]` does not ignore adding or removing that key.
    IgnoreChangesNeedsOldKey = "ignore-changes-needs-old-key", "releases/ignore-changes";
    /// `ignore_changes = [m]` has no effect while the map `m` is wholly unknown.
    IgnoreChangesSkipsUnknownMap = "ignore-changes-skips-unknown-map", "releases/ignore-changes";
    /// `replace_triggered_by` fails the plan when the resource that it names has no instances.
    ReplaceTriggerNeedsInstance = "replace-trigger-needs-instance", "reports/replace-triggered-by-no-instances";
    /// When a resource with `create_before_destroy` refers to `r[0]`, the state records the
    /// inherited setting only for that instance. Deleting a newly added `r[1]` while that resource
    /// is replaced then causes a cycle.
    CreateFirstNotStored = "create-first-not-stored", "found/create-first-cycle";
    /// The state records that an instance inherits `create_before_destroy` only if the resource
    /// that sets it changes in the same apply.
    CreateFirstNeedsChangedDependant = "create-first-needs-changed-dependant", "found/create-first-unchanged-dependant";
    /// Replacing an instance that only inherits `create_before_destroy` is not enough to record the
    /// setting in the state, or to pass it on to the instance's dependencies.
    CreateFirstSkipsReplacements = "create-first-skips-replacements", "found/create-first-after-replacement";
    /// A replaced instance is ordered by its dependencies in the state as well as those in the
    /// code, so reversing a dependency causes a cycle that the code does not have.
    StoredDependenciesMerged = "stored-dependencies-merged", "field/cbd-reversed-dependency-cycle";
    /// An instance whose block was removed is still deleted in `create_before_destroy` order, but
    /// its dependencies do not inherit the setting. Replacing one of them in the same plan causes a
    /// cycle.
    DeletionStillCreatesFirst = "deletion-still-creates-first", "field/create-first-origin-removed";
    /// An instance that is removed from the state without being destroyed is ordered like a
    /// deletion. A resource that depends on it and has `create_before_destroy` cannot be replaced
    /// in the same plan.
    ForgettingOrderedAsDeletion = "forgetting-ordered-as-deletion", "found/forgotten-dependency-cycle";
    /// Adding or removing `count` on a module call destroys everything in the module. A resource in
    /// the same situation moves to or from index 0 automatically.
    NoImpliedModuleMove = "no-implied-module-move", "field/module-gains-count";
    /// `-target` on one instance of a module also deletes resources in the module's instances that
    /// were removed.
    TargetDeletesOtherModules = "target-deletes-other-modules", "field/target-deletes-nested-orphans";
    /// `-target` includes every instance of each resource that the target depends on. With
    /// `-destroy`, it includes every instance of each resource that depends on the target.
    TargetTakesWholeResources = "target-takes-whole-resources", "core/targeted-replace";
    /// `-destroy -target=r[3]` keeps a dependent resource that refers only to other instances of
    /// `r`, by literal index.
    DestroyTargetByInstance = "destroy-target-by-instance", "releases/legacy-target";
    /// A targeted apply skips the planned operations that the target does not depend on. If the
    /// target refers to `r[0]`, a replaced `r[1]` is destroyed and not created again.
    TargetedApplySkipsChanges = "targeted-apply-skips-changes", "found/targeted-apply-skips-sibling";
    /// A targeted apply does nothing if the target itself has no change, even if changes were
    /// planned for its dependencies.
    TargetedApplyNeedsChangedTarget = "targeted-apply-needs-changed-target", "found/targeted-apply-of-unchanged-target";
    /// A targeted apply skips a planned change if the target depends on it only through instances
    /// that have no change.
    TargetedApplyStopsAtUnchanged = "targeted-apply-stops-at-unchanged", "found/targeted-apply-stops-at-unchanged";
    /// A targeted apply destroys only the instances that the target's references reach. If the
    /// target refers to `r[0]`, a planned replacement of `r[1]` is skipped entirely.
    TargetedApplyByInstance = "targeted-apply-by-instance", "found/targeted-apply-skips-sibling";
}

impl Quirk {
    /// Returns the language feature that a configuration must use for the quirk to matter, if any.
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

    /// Returns the quirk with this name.
    pub fn named(name: &str) -> Option<Quirk> {
        Quirk::ALL.iter().copied().find(|quirk| quirk.name() == name)
    }
}

impl fmt::Display for Quirk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
