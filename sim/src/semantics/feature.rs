//! The language features that only some releases support.

/// A language feature that only some releases support.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    /// `"${r.*.id}"` as a module's input or output, without brackets around it.
    BareSplats,
    /// `locals` blocks.
    Locals,
    /// Expressions outside quotes, `for`, `for_each`, `try`: the language of 0.12.
    Expressions,
    /// The functions `list` and `map`.
    ListAndMap,
    /// `count`, `for_each` and `depends_on` on a module.
    ModuleRepetition,
    /// `moved` blocks.
    Moved,
    /// `replace_triggered_by`, preconditions and postconditions.
    Triggers,
    /// The resource type `terraform_data`.
    TerraformData,
    /// `removed` blocks.
    Removed,
    /// The function `issensitive`.
    Issensitive,
    /// `import` and `check` blocks.
    Import,
    /// `optional()` in a type.
    Optional,
    /// `ephemeral` blocks.
    Ephemeral,
}

/// A set of features: those that a release supports, or those that a configuration uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features(pub(super) u16);

impl Features {
    /// Whether the set contains `feature`.
    pub fn has(self, feature: Feature) -> bool {
        self.0 & 1 << feature as u16 != 0
    }

    /// Adds one feature.
    pub fn add(&mut self, feature: Feature) {
        self.0 |= 1 << feature as u16;
    }

    /// Adds every feature in `more`.
    pub fn extend(&mut self, more: Features) {
        self.0 |= more.0;
    }

    /// Returns the features that are in both sets.
    #[must_use]
    pub fn shared_with(self, other: Features) -> Features {
        Features(self.0 & other.0)
    }

    /// Whether the set contains every feature in `other`.
    pub fn covers(self, other: Features) -> bool {
        other.0 & !self.0 == 0
    }
}
