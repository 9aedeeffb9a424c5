//! Facts that travel with a value into everything computed from it.

use std::sync::Arc;

use super::message::Message;
use super::{Contents, Guess, Map, MapKind, Privacy, Type, Value};
use crate::source::Span;

/// Something that the simulator cannot evaluate. It stands as an unknown value with this mark,
/// so `try` cannot swallow it and whatever it reaches is known to be unchecked.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gap {
    pub span: Span,
    pub reason: Message,
}

/// An observer's own number for where a value came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Origin(pub u32);

#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct Marks {
    pub sensitive: bool,
    /// It may not be stored.
    pub ephemeral: bool,
    pub gap: Option<Arc<Gap>>,
    /// Empty unless an observer traces the run. Sorted and distinct on any value.
    pub origins: Vec<Origin>,
    pub privacy: Privacy,
    /// Empty unless guesses are tracked. Sorted and distinct on any value.
    pub guesses: Vec<Guess>,
}

impl Marks {
    pub const SENSITIVE: Marks = Marks {
        sensitive: true,
        ephemeral: false,
        gap: None,
        origins: Vec::new(),
        privacy: Privacy::Public,
        guesses: Vec::new(),
    };

    pub fn is_empty(&self) -> bool {
        !self.sensitive
            && !self.ephemeral
            && self.gap.is_none()
            && self.origins.is_empty()
            && self.privacy == Privacy::Public
            && self.guesses.is_empty()
    }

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

    fn tidy(&mut self) {
        self.origins.sort_unstable();
        self.origins.dedup();
        self.guesses.sort_unstable();
        self.guesses.dedup();
    }
}

#[derive(Debug)]
pub struct Marked {
    pub value: Value,
    pub marks: Marks,
}

impl Marked {
    /// Out of line, so that [`Value::contents`] is not recursive and can be inlined.
    #[inline(never)]
    pub(super) fn contents(&self) -> Contents {
        let mut contents = self.value.contents();
        contents.marked = true;
        contents.sensitive |= self.marks.sensitive;
        contents
    }
}

impl Map {
    /// A key belongs to the same element of an input, or the same instance, as its value does.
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
    /// The stand-in for something that cannot be evaluated.
    pub fn unsupported(span: Span, reason: impl Into<Message>) -> Value {
        let gap = Some(Arc::new(Gap { span, reason: reason.into() }));
        Value::unknown(Type::Any).with_marks(Marks { gap, ..Marks::default() })
    }

    /// The value without its own marks. Values inside it keep theirs.
    #[inline]
    pub fn bare(&self) -> &Value {
        if let Value::Marked(marked) = self { &marked.value } else { self }
    }

    pub fn marks(&self) -> Option<&Marks> {
        if let Value::Marked(marked) = self { Some(&marked.marks) } else { None }
    }

    pub fn deep_marks(&self) -> Marks {
        let mut marks = Marks::default();
        marks.add_deep(self);
        marks.tidy();
        marks
    }

    /// Adds `marks`. A gap is dropped from a wholly known value, which did not depend on it.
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

    pub fn with_origin(self, origin: Origin) -> Value {
        self.wrap(Marks { origins: vec![origin], ..Marks::default() })
    }

    pub fn sensitive(self) -> Value {
        self.wrap(Marks::SENSITIVE)
    }

    /// Whether the value itself is sensitive. [`Contents::sensitive`] tells of any depth.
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
        marks.tidy();
        let value = self.bare().clone();
        if marks.is_empty() { value } else { Value::Marked(Arc::new(Marked { value, marks })) }
    }
}

impl Value {
    #[must_use]
    pub fn with_guess(self, guess: Guess) -> Value {
        self.with_marks(Marks { guesses: vec![guess], ..Marks::default() })
    }

    /// Those on the value itself.
    pub fn guesses(&self) -> &[Guess] {
        self.marks().map_or(&[], |it| &it.guesses)
    }

    /// Marks each map, for its keys, and each value that holds no other. A list's length is no secret.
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

    /// Whether not even the names of its members may be shown.
    pub fn hides_keys(&self) -> bool {
        self.marks().is_some_and(|it| it.sensitive || it.privacy > Privacy::Public)
    }

    /// The greatest at any depth.
    pub fn privacy(&self) -> Privacy {
        if !self.contents().marked {
            return Privacy::Public;
        }
        let own = self.marks().map(|it| it.privacy).unwrap_or_default();
        self.children().iter().map(Value::privacy).fold(own, Privacy::max)
    }
}
