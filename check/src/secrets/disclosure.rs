//! The allowlist of what one finding or error may show. Every other value is hidden, secret or not.

use std::collections::BTreeSet;
use std::sync::Arc;

use tfchurn_oracles::inputs::input_value;
use tfchurn_sim::address::{Address, Key};
use tfchurn_sim::diagnostic::{Diagnostic, SpanError};
use tfchurn_sim::message::Message;
use tfchurn_sim::scenario::World;
use tfchurn_sim::source::{Place, Sources};
use tfchurn_sim::value::{Privacy, Text, Value, with_short_ids};

use super::marked::Secrets;
use super::vocabulary::{keys_in, text_of, texts_in, words};

/// Enough digits for a count, a size or a port, but too few for an account number or a code.
const MAX_DIGITS: usize = 5;

/// Decides which values may appear in one finding or error.
#[derive(Clone)]
pub struct Disclosure<'a> {
    secrets: &'a Secrets,
    /// The number of instances in the state. A number up to one more than this may be shown, since it
    /// could be a `count`, which the addresses reveal anyway. The extra one allows for an edit that adds one.
    instances: usize,
    /// The entries from the state and the inputs, which many findings share.
    shared: Arc<AllowList>,
    /// The entries that were added for this finding.
    local: AllowList,
}

#[derive(Clone, Default)]
struct AllowList {
    /// Instance keys are always shown, since Terraform prints them whatever they are made from.
    instance_keys: BTreeSet<Text>,
    /// The words of the allowed texts. A text that is built from these words may be shown too.
    words: BTreeSet<Text>,
    /// The texts and keys of private inputs, which stay hidden even if all their words are allowed.
    private: BTreeSet<Text>,
}

/// Returns the privacy of the input `name`, which also applies to any value that an edit gives it.
pub fn privacy_of(world: &World, name: &Text) -> Privacy {
    let config = world.config();
    match config.literal(name) {
        _ if config.root_variable(name).is_some() => world.inputs.privacy_of(name),
        _ if config.is_data_file(name) => config.folder.privacy(name.as_ref()),
        Some(it) if config.sources[it.span.file].is_secret => Privacy::Secret,
        _ => config
            .unedited_value(name)
            .or_else(|| input_value(world, name))
            .map(|it| it.privacy())
            .unwrap_or_default(),
    }
}

impl<'a> Disclosure<'a> {
    /// Allows the keys of the world's instances and of the maps in its inputs.
    pub fn of(world: &'a World, secrets: &'a Secrets) -> Disclosure<'a> {
        let (instances, (shared, local)) = (world.state.instances().count(), Default::default());
        let mut disclosure = Disclosure { secrets, instances, shared, local };
        disclosure.allow_addresses(world.state.instances().map(|it| &it.address));
        for (name, value) in &world.inputs.variables {
            match world.inputs.privacy_of(name) {
                Privacy::Public => disclosure.allow(keys_in(value)),
                _ => disclosure.withhold(&input_value(world, name).unwrap_or(value.clone())),
            }
        }
        Disclosure { shared: Arc::new(disclosure.local), local: AllowList::default(), ..disclosure }
    }

    /// Hides the texts and keys of a private input's value.
    pub fn withhold(&mut self, value: &Value) {
        self.local.private.extend(texts_in(value).into_iter().chain(keys_in(value)));
    }

    /// Allows the words of `texts`, except of those texts that contain a secret.
    pub fn allow(&mut self, texts: impl IntoIterator<Item = Text>) {
        for text in texts.into_iter().filter(|text| !self.secrets.are_in(text)) {
            self.local.words.extend(words(&text).map(Text::from));
        }
    }

    pub fn allow_addresses<'b>(&mut self, addresses: impl IntoIterator<Item = &'b Address>) {
        for key in addresses.into_iter().flat_map(|it| it.module_keys.iter().chain([&it.key])) {
            if let Key::Name(name) = key {
                let name = with_short_ids(name);
                self.local.words.extend(words(&name).map(Text::from));
                self.local.instance_keys.insert(name.into());
            }
        }
    }

    /// Allows the words of a line of code that the report quotes anyway.
    pub fn allow_line(&mut self, place: &Place) {
        self.local.words.extend(words(place.whole_line()).map(Text::from));
    }

    /// Allows the names of the elements of the collection that an edit makes longer or shorter.
    pub fn allow_edit(&mut self, old: &Value, new: &Value) {
        if old.has_same_length_and_keys(new) {
            let pairs = old.children().iter().zip(new.children());
            return pairs.filter(|(a, b)| a != b).for_each(|(old, new)| self.allow_edit(old, new));
        }
        self.allow(keys_in(new));
        let elements = [old, new].into_iter().filter_map(Value::as_seq).flat_map(|it| it.items());
        let name = |it: &Value| text_of(it.get("name").unwrap_or(it));
        let names: Vec<Text> = elements.filter_map(name).collect();
        // An invented element is modelled on the existing ones, as `pw-2` is on `pw-1`. So no name is
        // allowed if any of them contains a secret.
        if !names.iter().any(|name| self.secrets.are_in(name)) {
            self.allow(names);
        }
    }

    /// Whether a string or a number may be shown. Besides allowed words it may contain one small
    /// number, as `web-2` does, and the ids that the simulator makes, which are `sim` and six characters.
    pub fn allows(&self, text: &str) -> bool {
        let is_small_number =
            |word: &str| word.len() <= MAX_DIGITS && word.bytes().all(|it| it.is_ascii_digit());
        let (mut previous, mut unlisted) = ("", Vec::new());
        for word in words(text) {
            let is_made_up = word == "sim" || (previous == "sim" && word.len() == 6);
            unlisted.extend((!is_made_up && !self.has_word(word)).then_some(word));
            previous = word;
        }
        let is_listed = self.secrets.vocabulary.contains(text)
            || (unlisted.len() <= 1 && unlisted.into_iter().all(is_small_number));
        self.is_shown_by_addresses(text)
            || (is_listed && !self.secrets.are_in(text) && !self.is_private(text))
    }

    /// Whether `text` is an instance key or a count, which the addresses reveal anyway.
    fn is_shown_by_addresses(&self, text: &str) -> bool {
        [&self.local, &*self.shared].iter().any(|it| it.instance_keys.contains(text))
            || (text.parse().is_ok_and(|it: usize| it <= self.instances + 1)
                && !self.secrets.are_in(text))
    }

    /// Whether `text` comes from a private input. Text that also appears in the Terraform code is
    /// never private.
    pub(super) fn is_private(&self, text: &str) -> bool {
        [&self.local, &*self.shared].iter().any(|it| it.private.contains(text))
            && !self.secrets.vocabulary.contains(text)
    }

    pub fn hides_key(&self, key: &str) -> bool {
        (self.secrets.are_in(key) || self.is_private(key)) && !self.is_shown_by_addresses(key)
    }

    pub(super) fn has_word(&self, word: &str) -> bool {
        matches!(word, "true" | "false")
            || [&self.local, &*self.shared].iter().any(|it| it.words.contains(word))
            || self.secrets.vocabulary.contains(word)
    }

    pub(crate) fn secrets(&self) -> &'a Secrets {
        self.secrets
    }

    /// Returns `value` with each part marked private unless it may be shown.
    pub fn restricted(&self, value: &Value) -> Value {
        self.restricted_within(value, false)
    }

    fn restricted_within(&self, value: &Value, is_in_private: bool) -> Value {
        let (bare, marks) = (value.bare(), value.marks().cloned().unwrap_or_default());
        let is_private = is_in_private || marks.privacy > Privacy::Public;
        let is_key_shown = |key: &Text| match is_private {
            true => self.is_shown_by_addresses(key) || self.secrets.vocabulary.contains(key),
            false => !self.hides_key(key),
        };
        let is_shown = match (bare, text_of(bare)) {
            _ if marks.sensitive => return value.clone(),
            (_, Some(text)) if is_private => self.is_shown_by_addresses(&text),
            (Value::Number(_), Some(text)) => {
                (text.len() <= MAX_DIGITS && !self.is_private(&text)) || self.allows(&text)
            }
            (_, Some(text)) => self.allows(&text),
            (Value::Opaque(it), _) => !is_private && self.allows(&with_short_ids(&it.to_text())),
            (Value::Map(map), _) => map.keys().iter().all(is_key_shown),
            _ => true,
        };
        match is_shown {
            true => bare.map_children(|it| self.restricted_within(it, is_private)),
            false => bare.clone().with_privacy(Privacy::Uncommitted),
        }
    }

    /// Marks the values in `message` that may not be shown as private.
    pub fn restrict(&self, message: &mut Message) {
        message.values_mut().for_each(|it| *it = self.restricted(it));
    }

    /// Turns `fault` into a diagnostic that quotes the masked code `masked_code` and shows only allowed values.
    pub fn failure(&self, fault: &SpanError, masked_code: &Sources) -> Diagnostic {
        let (mut fault, mut disclosure) = (fault.clone(), self.clone());
        disclosure.allow_line(&masked_code.place(fault.span));
        disclosure.restrict(&mut fault.message);
        fault.locate(masked_code)
    }
}
