//! Marks: facts such as sensitivity, which travel with a value into everything computed from it.

use std::sync::Arc;

use super::message::Message;
use super::{Contents, Guess, Map, MapKind, Privacy, Type, Value};
use crate::source::Span;

/// Something that the simulator cannot evaluate. It is represented by an unknown value with this
/// mark, so that `try` cannot swallow it and whatever it reaches can be reported as not checked.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gap {
    /// The code that could not be evaluated.
    pub span: Span,
    /// Why it could not be evaluated.
    pub reason: Message,
}

/// Identifies where a value came from. The observer that traces a run assigns the numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Origin(pub u32);

/// All the marks on one value.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct Marks {
    /// Whether Terraform treats the value as sensitive.
    pub sensitive: bool,
    /// Whether the value is ephemeral, and so may not be stored in a plan or state.
    pub ephemeral: bool,
    /// The first gap that the value depends on.
    pub gap: Option<Arc<Gap>>,
    /// Where the value came from. Empty unless an observer traces the run. Sorted and distinct once
    /// the marks are on a value.
    pub origins: Vec<Origin>,
    /// Who may see the value.
    pub privacy: Privacy,
    /// The guesses that the value depends on. Empty unless guesses are tracked. Sorted and distinct
    /// once the marks are on a value.
    pub guesses: Vec<Guess>,
}

impl Marks {
    /// Sensitivity, and no other mark.
    pub const SENSITIVE: Marks = Marks {
        sensitive: true,
        ephemeral: false,
        gap: None,
        origins: Vec::new(),
        privacy: Privacy::Public,
        guesses: Vec::new(),
    };

    /// Whether no mark is set.
    pub fn is_empty(&self) -> bool {
        !self.sensitive
            && !self.ephemeral
            && self.gap.is_none()
            && self.origins.is_empty()
            && self.privacy == Privacy::Public
            && self.guesses.is_empty()
    }

    /// Merges `other` into these marks. If both have a gap, the existing one is kept.
    pub fn add(&mut self, other: &Marks) {
        self.sensitive |= other.sensitive;
        self.ephemeral |= other.ephemeral;
        if self.gap.is_none() {
            self.gap.clone_from(&other.gap);
        }
        self.origins.extend(&other.origins);
        self.privacy = self.privacy.max(other.privacy);
        self.guesses.extend_from_slice(&other.guesses);
    }

    /// Adds the marks on `value` itself.
    #[inline]
    pub fn add_outer(&mut self, value: &Value) {
        if let Value::Marked(marked) = value {
            self.add(&marked.marks);
        }
    }

    /// Adds the marks on `value` and on everything inside it.
    pub fn add_deep(&mut self, value: &Value) {
        if value.contents().marked {
            self.add_outer(value);
            value.children().iter().for_each(|child| self.add_deep(child));
            if let Some(MapKind::Open(rest)) = value.as_map().map(|map| map.kind()) {
                self.add_outer(rest);
            }
        }
    }

    fn sort_and_dedup(&mut self) {
        self.origins.sort_unstable();
        self.origins.dedup();
        self.guesses.sort_unstable();
        self.guesses.dedup();
    }
}

/// A value with the marks that are on it.
#[derive(Debug)]
pub struct Marked {
    /// The value without these marks.
    pub value: Value,
    /// Never empty.
    pub marks: Marks,
}

impl Marked {
    /// The summary of the marked value. This is a separate function so that [`Value::contents`] is
    /// not recursive and can be inlined.
    #[inline(never)]
    pub(super) fn contents(&self) -> Contents {
        let mut contents = self.value.contents();
        contents.marked = true;
        contents.sensitive |= self.marks.sensitive;
        contents
    }
}

impl Map {
    /// The key at index `at`, as a string value. A key cannot store marks, so the result is given the
    /// origins of the member under that key, or of that member's `id`. A key and its member come
    /// from the same input element or the same instance.
    pub(crate) fn key_as_value(&self, at: usize) -> Value {
        let (key, member) = (Value::String(self.keys()[at].clone()), &self.values()[at]);
        if !member.contents().marked || !member.is_wholly_known() {
            return key;
        }
        let marks = member.marks().or_else(|| member.get("id")?.marks());
        let origins = marks.map(|it| it.origins.clone()).unwrap_or_default();
        key.with_marks(Marks { origins, ..Marks::default() })
    }
}

impl Value {
    /// An unknown with a [`Gap`] mark, to use in place of something that cannot be evaluated.
    pub fn unsupported(span: Span, reason: impl Into<Message>) -> Value {
        let gap = Some(Arc::new(Gap { span, reason: reason.into() }));
        Value::unknown(Type::Any).with_marks(Marks { gap, ..Marks::default() })
    }

    /// The value without its outer marks. Values inside it keep their marks.
    #[inline]
    pub fn bare(&self) -> &Value {
        if let Value::Marked(marked) = self { &marked.value } else { self }
    }

    /// The marks on the value itself, if it has any.
    pub fn marks(&self) -> Option<&Marks> {
        if let Value::Marked(marked) = self { Some(&marked.marks) } else { None }
    }

    /// The marks on the value and on everything inside it, merged.
    pub fn deep_marks(&self) -> Marks {
        let mut marks = Marks::default();
        marks.add_deep(self);
        marks.sort_and_dedup();
        marks
    }

    /// Adds `marks`. A gap is dropped if the value is wholly known, since it then did not depend on the gap.
    #[inline]
    pub fn with_marks(self, marks: Marks) -> Value {
        if marks.is_empty() { self } else { self.wrap(marks) }
    }

    /// Adds the marks that are on `other` itself.
    #[inline]
    pub fn with_marks_of(self, other: &Value) -> Value {
        match other {
            Value::Marked(marked) => self.wrap(marked.marks.clone()),
            _ => self,
        }
    }

    /// Adds the marks that are anywhere in `other`.
    pub fn with_deep_marks_of(self, other: &Value) -> Value {
        if other.contents().marked { self.wrap(other.deep_marks()) } else { self }
    }

    /// Adds `origin` to the value's origins.
    pub fn with_origin(self, origin: Origin) -> Value {
        self.wrap(Marks { origins: vec![origin], ..Marks::default() })
    }

    /// Marks the value as sensitive.
    pub fn sensitive(self) -> Value {
        self.wrap(Marks::SENSITIVE)
    }

    /// Whether the value itself is sensitive. [`Contents::sensitive`] answers for any depth.
    pub fn is_sensitive(&self) -> bool {
        self.marks().is_some_and(|marks| marks.sensitive)
    }

    /// Changes the marks at every depth.
    pub fn edit_marks(&self, edit: &impl Fn(&mut Marks)) -> Value {
        if !self.contents().marked {
            return self.clone();
        }
        let mut marks = self.marks().cloned().unwrap_or_default();
        edit(&mut marks);
        self.bare().map_children(|child| child.edit_marks(edit)).with_marks(marks)
    }

    fn wrap(self, mut marks: Marks) -> Value {
        marks.add_outer(&self);
        if self.is_wholly_known() {
            marks.gap = None;
        }
        marks.sort_and_dedup();
        let value = self.bare().clone();
        if marks.is_empty() { value } else { Value::Marked(Arc::new(Marked { value, marks })) }
    }
}

impl Value {
    /// Marks the value as depending on `guess`.
    #[must_use]
    pub fn with_guess(self, guess: Guess) -> Value {
        self.with_marks(Marks { guesses: vec![guess], ..Marks::default() })
    }

    /// The guesses marked on the value itself, without those on values inside it.
    pub fn guesses(&self) -> &[Guess] {
        self.marks().map_or(&[], |it| &it.guesses)
    }

    /// Marks every leaf with `privacy`, and every map too, because its keys are private. A sequence
    /// itself stays unmarked, since its length is not a secret.
    #[must_use]
    pub fn with_privacy(self, privacy: Privacy) -> Value {
        if privacy == Privacy::Public {
            return self;
        }
        let inner = self.map_children(|it| it.clone().with_privacy(privacy));
        match self.as_seq() {
            Some(_) => inner,
            None => inner.with_marks(Marks { privacy, ..Marks::default() }),
        }
    }

    /// Whether the value is sensitive or private as a whole, so that even its keys must not be shown.
    pub fn hides_keys(&self) -> bool {
        self.marks().is_some_and(|it| it.sensitive || it.privacy > Privacy::Public)
    }

    /// The strictest privacy at any depth.
    pub fn privacy(&self) -> Privacy {
        if !self.contents().marked {
            return Privacy::Public;
        }
        let outer = self.marks().map(|it| it.privacy).unwrap_or_default();
        self.children().iter().map(Value::privacy).fold(outer, Privacy::max)
    }
}
