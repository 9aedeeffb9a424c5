//! Decides what may leave the process.
//!
//! The search runs on the real values. A report shows a value only if a [`Disclosure`] lists it, so
//! nothing has to be recognised as a secret to stay out. On top of that, [`Secrets`] are what
//! Terraform or a provider marks sensitive: those are never listed, and are starred out of quoted code.

mod disclosure;
mod flow;
mod marked;
mod mask;
mod sinks;
mod stand_in;
mod vocabulary;

pub use disclosure::Disclosure;
pub use marked::Secrets;
pub(crate) use stand_in::{Likeness, StandIns};
pub(crate) use vocabulary::{is_plain_setting, texts_in};
