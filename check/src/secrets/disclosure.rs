//! The list of what one finding or one error may show. All else is left out, secret or not.

use std::collections::BTreeSet;
use std::sync::Arc;

use tfchurn_sim::address::{Address, Key};
use tfchurn_sim::config::{Config, NodeKind};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::scenario::World;
use tfchurn_sim::source::{FileId, Place, Sources};
use tfchurn_sim::syntax;
use tfchurn_sim::value::{Text, Value, without_made_up};

use super::Secrets;
use super::vocabulary::{keys_in, text_of, words};

const NOT_SHOWN: &str = "(not shown)";
/// Members that name an element.
const NAMING: [&str; 3] = ["name", "key", "id"];
/// Enough for a count, a size or a port, and too few for an account or a code.
const MOST_DIGITS: usize = 5;

#[derive(Clone)]
pub struct Disclosure<'a> {
    secrets: &'a Secrets,
    /// Every `error_message` in the code.
    messages: Arc<[&'a str]>,
    /// What holds for a whole world, and so for many findings.
    shared: Arc<Listed>,
    own: Listed,
}

#[derive(Clone, Default)]
struct Listed {
    /// Terraform prints an instance's key whatever it is made from.
    instance_keys: BTreeSet<Text>,
    /// Those of the texts that are listed. What is put together from them may be shown too.
    words: BTreeSet<Text>,
}

impl<'a> Disclosure<'a> {
    /// Lists the keys of the world's instances and of the maps in its inputs.
    pub fn of(world: &'a World, secrets: &'a Secrets) -> Disclosure<'a> {
        let (messages, (shared, own)) = (messages(world.config()), Default::default());
        let mut listed = Disclosure { secrets, messages, shared, own };
        listed.list_addresses(world.state.instances().map(|it| &it.address));
        listed.list(world.inputs.variables.values().flat_map(keys_in));
        Disclosure { shared: Arc::new(listed.own), own: Listed::default(), ..listed }
    }

    pub fn list(&mut self, texts: impl IntoIterator<Item = Text>) {
        for text in texts.into_iter().filter(|text| !self.secrets.are_in(text)) {
            self.own.words.extend(words(&text).map(Text::from));
        }
    }

    pub fn list_addresses<'b>(&mut self, addresses: impl IntoIterator<Item = &'b Address>) {
        for key in addresses.into_iter().flat_map(|it| it.module_keys.iter().chain([&it.key])) {
            if let Key::Name(name) = key {
                let name = without_made_up(name);
                self.own.words.extend(words(&name).map(Text::from));
                self.own.instance_keys.insert(name.into());
            }
        }
    }

    /// Lists a line that is quoted anyway.
    pub fn list_line(&mut self, place: &Place) {
        self.own.words.extend(words(place.whole_line()).map(Text::from));
    }

    /// Lists the names of the elements, in the collection that an edit makes longer or shorter.
    pub fn list_edit(&mut self, old: &Value, new: &Value) {
        if old.is_parallel_to(new) {
            let pairs = old.children().iter().zip(new.children());
            return pairs.filter(|(a, b)| a != b).for_each(|(old, new)| self.list_edit(old, new));
        }
        self.list(keys_in(new));
        let elements = [old, new].into_iter().filter_map(Value::as_seq).flat_map(|it| it.items());
        let name = |it: &Value| text_of(NAMING.iter().find_map(|name| it.get(name)).unwrap_or(it));
        let names: Vec<Text> = elements.filter_map(name).collect();
        // A new element is made from its neighbours, so it gives away what they would.
        if !names.iter().any(|name| self.secrets.are_in(name)) {
            self.list(names);
        }
    }

    /// Whether a string or a number may be shown. Beside listed words it may hold one small
    /// number, as `web-2` does.
    pub fn allows(&self, text: &str) -> bool {
        let is_small_number =
            |word: &str| word.len() <= MOST_DIGITS && word.bytes().all(|it| it.is_ascii_digit());
        let (mut previous, mut unlisted) = ("", Vec::new());
        for word in words(text) {
            let is_made_up = word == "sim" || (previous == "sim" && word.len() == 6);
            unlisted.extend((!is_made_up && !self.has_word(word)).then_some(word));
            previous = word;
        }
        let is_listed = self.secrets.vocabulary.contains(text)
            || (unlisted.len() <= 1 && unlisted.into_iter().all(is_small_number));
        [&self.own, &*self.shared].iter().any(|it| it.instance_keys.contains(text))
            || (is_listed && !self.secrets.are_in(text))
    }

    pub(super) fn has_word(&self, word: &str) -> bool {
        matches!(word, "true" | "false")
            || [&self.own, &*self.shared].iter().any(|it| it.words.contains(word))
            || self.secrets.vocabulary.contains(word)
    }

    pub(crate) fn secrets(&self) -> &'a Secrets {
        self.secrets
    }

    /// A sentence of ours, without the values in it that are not listed. Every sentence gives a
    /// string between double quotes, as HCL does.
    pub fn censor(&self, sentence: &str) -> String {
        let (mut rest, own_words) = sentence.split_at(sentence.len() - self.own_words(sentence));
        let mut censored = String::new();
        while let Some(first) = rest.chars().next() {
            let length = match first {
                '"' => quoted_length(rest),
                _ => rest.find(|c: char| !is_in_name(c)).unwrap_or(rest.len()),
            };
            let (piece, after) = rest.split_at(length.max(first.len_utf8()));
            let is_shown = match first {
                '"' => {
                    let is_key = after.starts_with(" = ")
                        || censored.strip_suffix('[').is_some_and(|it| it.ends_with(is_in_name));
                    let string = syntax::parse_expression(piece, FileId::default()).ok();
                    string.as_ref().and_then(|it| it.as_str()).is_some_and(|text| {
                        self.allows(text) || (is_key && !self.secrets.are_in(text))
                    })
                }
                '0'..='9' if !censored.ends_with('[') => {
                    piece.len() <= MOST_DIGITS || self.allows(piece)
                }
                _ => true,
            };
            censored += if is_shown { piece } else { NOT_SHOWN };
            // A value that was cut short within a string.
            censored.extend((!is_shown && piece.ends_with('…')).then_some('…'));
            rest = after;
        }
        censored.replace(&format!(": {NOT_SHOWN} -> {NOT_SHOWN}"), " changes") + own_words
    }

    /// How much of the end of `sentence` is an `error_message` from the code.
    fn own_words(&self, sentence: &str) -> usize {
        self.messages
            .iter()
            .filter(|it| sentence.ends_with(**it))
            .map(|it| it.len())
            .max()
            .unwrap_or(0)
    }

    /// A failure with its line taken from `shown`, and no value in its message that is not listed.
    pub fn failure(&self, failure: Diagnostic, shown: &Sources) -> Diagnostic {
        let (failure, mut listed) = (failure.quoting(shown), self.clone());
        failure.place.iter().for_each(|place| listed.list_line(place));
        Diagnostic { message: listed.censor(&failure.message), ..failure }
    }
}

fn messages(config: &Config) -> Arc<[&str]> {
    let conditions = config.nodes().flat_map(|(_, node)| match &node.kind {
        NodeKind::Validation(all) | NodeKind::Output { conditions: all, .. } => [&all[..], &[]],
        NodeKind::Resource(it) => [&it.lifecycle.preconditions[..], &it.lifecycle.postconditions],
        _ => [&[][..], &[]],
    });
    conditions.flatten().filter_map(|it| it.message.as_deref()).collect()
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-')
}

/// Of the string that `text` starts with. One that was cut short runs to the end.
fn quoted_length(text: &str) -> usize {
    let mut chars = text.char_indices().skip(1);
    while let Some((at, c)) = chars.next() {
        match c {
            '"' => return at + 1,
            '\\' => _ = chars.next(),
            _ => {}
        }
    }
    text.len()
}
