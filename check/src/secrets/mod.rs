//! Decides what may leave the process.
//!
//! The search runs on the real values, and a report holds them as values until it is rendered. One
//! from the environment, a command or an ignored file is marked private where it enters. Of the
//! others a report shows only what a [`Disclosure`] lists, so nothing has to be recognised as a
//! secret to stay out. On top of that, [`Secrets`] are what Terraform or a provider marks sensitive:
//! those are never listed, and are starred out of quoted code.

mod disclosure;
mod flow;
mod marked;
mod mask;
mod sinks;
mod stand_in;
mod vocabulary;

pub use disclosure::{Disclosure, privacy_of};
pub use marked::Secrets;
pub(crate) use stand_in::{Likeness, StandIns};
pub(crate) use vocabulary::{is_plain_setting, texts_in};
