//! The parts of the language that only some releases read.

/// A part of the language that not every release reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    /// `"${r.*.id}"` as a module's input or output, without brackets around it.
    BareSplats,
    Locals,
    /// Expressions outside quotes, `for`, `for_each`, `try`: the language of 0.12.
    Expressions,
    /// The functions `list` and `map`.
    ListAndMap,
    /// `count`, `for_each` and `depends_on` on a module.
    ModuleRepetition,
    Moved,
    /// `replace_triggered_by`, preconditions and postconditions.
    Triggers,
    TerraformData,
    /// `removed` blocks.
    Removed,
    Issensitive,
    /// `import` and `check` blocks.
    Import,
    /// `optional()` in a type.
    Optional,
    /// `ephemeral` blocks.
    Ephemeral,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features(pub(super) u16);

impl Features {
    pub fn has(self, feature: Feature) -> bool {
        self.0 & 1 << feature as u16 != 0
    }

    pub fn add(&mut self, feature: Feature) {
        self.0 |= 1 << feature as u16;
    }

    pub fn extend(&mut self, more: Features) {
        self.0 |= more.0;
    }

    #[must_use]
    pub fn shared_with(self, other: Features) -> Features {
        Features(self.0 & other.0)
    }

    pub fn covers(self, other: Features) -> bool {
        other.0 & !self.0 == 0
    }
}
