//! Decides which values a report may show.
//!
//! The search runs on the real values, and a report keeps them as values until it is rendered.
//! Three layers protect them:
//!
//! - A value from the environment, a command or an ignored file is marked private when it is read.
//! - Any other value is shown only if a [`Disclosure`] allows it, so a secret stays out even if
//!   nothing recognises it as one.
//! - [`Secrets`] are the values that Terraform or a provider marks sensitive. A disclosure never
//!   allows them, and they are starred out of quoted code.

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
