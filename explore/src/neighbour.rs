//! Invents a new element for a collection that looks like the existing ones: the next address range,
//! the next zone, or a copy of an object under a new name.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use rustc_hash::{FxHashMap, FxHashSet};
use tfchurn_sim::config::{NodeKind, Term};
use tfchurn_sim::scenario::World;
use tfchurn_sim::value::{Text, Value};

/// Words in the names of members that usually identify an object.
const IDENTIFYING_WORDS: [&str; 12] = [
    "name", "key", "id", "cidr", "number", "priority", "port", "role", "device", "path", "ip",
    "domain",
];
/// How far to count in search of a value that is not taken.
const MAX_SERIES_STEPS: usize = 300;
/// How many members of one element are varied.
const MAX_MEMBERS: usize = 8;

/// The fixed sets of words in a configuration: the keys of each map, and the values that each
/// validation allows. If all of a list's elements are in one such set, a new element is probably
/// valid only if it is in that set too.
#[derive(Default)]
pub struct Vocabulary {
    sets: Vec<Vec<Text>>,
    /// For each word, the positions of the sets that have it.
    by_word: FxHashMap<Text, Vec<usize>>,
}

impl Vocabulary {
    pub fn of(world: &World) -> Vocabulary {
        let config = world.config();
        let defaults = config.nodes().filter_map(|(_, node)| node.variable()?.default.clone());
        let defaults = defaults.chain(world.inputs.variables.values().cloned());
        let tables =
            defaults.chain(config.literals.iter().filter_map(|it| config.unedited_value(&it.name)));
        let mut sets: Vec<Vec<Text>> =
            tables.filter_map(|table| Some(table.as_map()?.keys().to_vec())).collect();
        for (_, node) in config.nodes() {
            if let NodeKind::Validation(conditions) = &node.kind {
                sets.extend(conditions.iter().map(|condition| words(&condition.test)));
            }
        }
        sets.sort();
        sets.dedup();
        let mut by_word: FxHashMap<Text, Vec<usize>> = FxHashMap::default();
        for (at, set) in sets.iter().enumerate() {
            set.iter().for_each(|word| by_word.entry(word.clone()).or_default().push(at));
        }
        Vocabulary { sets, by_word }
    }

    /// A word that is not in `taken`, from a set that has every word of `taken`.
    fn unused_word(&self, taken: &BTreeSet<&str>) -> Option<Text> {
        let having = |word: &&str| self.by_word.get(*word).map_or(&[][..], Vec::as_slice);
        let covers = |at: &&usize| taken.iter().all(|it| having(it).binary_search(at).is_ok());
        let sets = having(taken.first()?).iter().filter(covers).map(|&at| &self.sets[at]);
        sets.flatten().find(|word| !taken.contains(word.as_str())).cloned()
    }
}

/// The strings written in a term.
fn words(term: &Term) -> Vec<Text> {
    let mut found: Vec<Text> = term.children().flat_map(words).collect();
    term.constant().into_iter().for_each(|value| {
        value.any(&mut |part| {
            found.extend(part.as_text().cloned());
            false
        });
    });
    found
}

/// Invents new elements for collections.
#[derive(Clone, Copy)]
pub struct Neighbours<'a> {
    pub vocabulary: &'a Vocabulary,
    /// The strings of all inputs, to avoid in case a new value collides with one in another list.
    pub in_use: &'a FxHashSet<Text>,
}

/// Which members of a new object differ from its neighbour's.
#[derive(Clone, Copy, PartialEq)]
enum MembersToVary<'a> {
    /// The members that differ between all existing elements, or whose names suggest that they must.
    Distinct,
    /// Only the members whose names suggest that they must differ.
    Identifying,
    Only(&'a Text),
}

impl Neighbours<'_> {
    /// Elements that could join `elements`, the likeliest first. With `sorts_first`, a plain name is
    /// made to sort before the others.
    pub fn after(self, elements: &[Value], sorts_first: bool) -> Vec<Value> {
        let texts: BTreeSet<&str> = elements.iter().filter_map(Value::as_str).collect();
        let leading = texts.first().filter(|first| sorts_first && successor(first, 1).is_none());
        let nothing = FxHashSet::default();
        let keys =
            elements.last().and_then(Value::as_map).into_iter().flat_map(|it| it.keys().iter());
        let mut all = Vec::from_iter(leading.map(|first| Value::string(&format!("a-{first}"))));
        all.extend(next(elements, MembersToVary::Distinct, &nothing));
        all.extend(next(elements, MembersToVary::Identifying, &nothing));
        all.extend(self.vocabulary.unused_word(&texts).map(Value::String));
        all.extend(next(elements, MembersToVary::Distinct, self.in_use));
        all.extend(
            keys.take(MAX_MEMBERS)
                .filter_map(|key| next(elements, MembersToVary::Only(key), &nothing)),
        );
        let mut seen: FxHashSet<Value> = elements.iter().cloned().collect();
        all.retain(|candidate| seen.insert(candidate.clone()));
        all
    }
}

/// A new element modelled on the last of `elements`, with no new string from `in_use`.
fn next(elements: &[Value], to_vary: MembersToVary, in_use: &FxHashSet<Text>) -> Option<Value> {
    let last = elements.iter().rfind(|element| !element.is_null())?;
    match last {
        Value::String(text) => {
            let taken: FxHashSet<&str> = elements.iter().filter_map(Value::as_str).collect();
            let suffixed = |step: usize| format!("{text}{}", step + 1);
            let mut later = (1..MAX_SERIES_STEPS + elements.len())
                .map(|step| successor(text, step).unwrap_or_else(|| suffixed(step)));
            let is_free =
                |it: &String| !taken.contains(it.as_str()) && !in_use.contains(it.as_str());
            later.find(is_free).map(|it| Value::string(&it))
        }
        Value::Number(_) => {
            let largest = elements.iter().filter_map(Value::as_number).max()?;
            largest.plus(&1usize.into()).ok().map(Value::Number)
        }
        Value::Seq(_) if to_vary == MembersToVary::Identifying => Some(last.clone()),
        Value::Seq(_) => {
            let mut all: Vec<Value> = elements.iter().flat_map(Value::children).cloned().collect();
            let mut changed = 0;
            Some(last.map_children(|item| {
                changed += 1;
                if changed > MAX_MEMBERS {
                    return item.clone();
                }
                let of_same_type: Vec<Value> =
                    all.iter().filter(|it| it.ty() == item.ty()).cloned().collect();
                let new = next(&of_same_type, MembersToVary::Distinct, in_use)
                    .unwrap_or_else(|| item.clone());
                all.push(new.clone());
                new
            }))
        }
        Value::Map(map) => {
            let member = |(key, value): (&Text, &Value)| {
                let column: Vec<Value> =
                    elements.iter().filter_map(|it| it.get(key).cloned()).collect();
                let is_distinct = column.len() > 1
                    && column.iter().collect::<FxHashSet<_>>().len() == column.len();
                let is_identifying = key.split('_').any(|word| IDENTIFYING_WORDS.contains(&word))
                    && (is_distinct || column.len() == 1);
                let (changes, inner) = match to_vary {
                    MembersToVary::Distinct => (is_identifying || is_distinct, to_vary),
                    MembersToVary::Identifying => (is_identifying, to_vary),
                    MembersToVary::Only(name) => (name == key, MembersToVary::Distinct),
                };
                let new = (changes && !value.is_null()).then(|| next(&column, inner, in_use));
                new.flatten().unwrap_or_else(|| value.clone())
            };
            Some(map.with_values(map.entries().map(member).collect()))
        }
        _ => None,
    }
}

/// What comes `step` places after `text`, if it is part of an evident series.
fn successor(text: &str, step: usize) -> Option<String> {
    let (host, length) = text
        .split_once('/')
        .map_or((text, None), |(host, length)| (host, length.parse::<u32>().ok()));
    if let Ok(address) = host.parse::<IpAddr>() {
        let (bits, number) = match address {
            IpAddr::V4(address) => (32, u128::from(address.to_bits())),
            IpAddr::V6(address) => (128, address.to_bits()),
        };
        let length = length.map(|length| if length == 0 { 8 } else { length });
        let number = number.checked_add(
            (step as u128).checked_shl(u32::checked_sub(bits, length.unwrap_or(bits))?)?,
        )?;
        let address = if bits == 32 {
            Ipv4Addr::from_bits(number.try_into().ok()?).to_string()
        } else {
            Ipv6Addr::from_bits(number).to_string()
        };
        return Some(address + &length.map(|length| format!("/{length}")).unwrap_or_default());
    }
    let stem = text.trim_end_matches(|c: char| c.is_ascii_digit());
    if let Ok(number) = text[stem.len()..].parse::<u64>() {
        return Some(format!(
            "{stem}{:01$}",
            number.checked_add(step as u64)?,
            text.len() - stem.len()
        ));
    }
    // A lone letter, a zone such as `us-east-1a`, or a device such as `/dev/sdf`.
    let (stem, letter) = text.split_at_checked(text.len().checked_sub(1)?)?;
    let is_lettered = stem.is_empty()
        || stem.ends_with(|c: char| c.is_ascii_digit() || c == '-')
        || stem.ends_with("sd")
        || stem.ends_with("xvd");
    let later = letter
        .bytes()
        .next()
        .filter(|it| is_lettered && it.is_ascii_lowercase())?
        .checked_add(step.try_into().ok()?)?;
    later.is_ascii_lowercase().then(|| format!("{stem}{}", char::from(later)))
}

#[cfg(test)]
mod tests {
    use tfchurn_sim::config::Config;
    use tfchurn_sim::scenario::parse_setting;

    use super::*;

    fn after(elements: &[Value], vocabulary: &Vocabulary) -> Vec<Value> {
        Neighbours { vocabulary, in_use: &FxHashSet::default() }.after(elements, false)
    }

    #[test]
    fn a_new_element_continues_the_series() {
        for (elements, wanted) in [
            (r#"["10.0.1.0/24", "10.0.2.0/24"]"#, r#""10.0.3.0/24""#),
            (r#"["10.0.32.0/20", "10.0.16.0/20"]"#, r#""10.0.48.0/20""#),
            (r#"["2001:db8::/64"]"#, r#""2001:db8:0:1::/64""#),
            (r#"["us-east-1a", "us-east-1b"]"#, r#""us-east-1c""#),
            (r#"["/dev/sdf"]"#, r#""/dev/sdg""#),
            (r#"["web-09"]"#, r#""web-10""#),
            (r#"["alder", "birch"]"#, r#""birch2""#),
            (r#"["é"]"#, r#""é2""#),
            ("[443, 80]", "444"),
            (r#"[{ name = "web", size = "small" }]"#, r#"{ name = "web2", size = "small" }"#),
        ] {
            let elements = parse_setting(elements).unwrap();
            let found = after(elements.children(), &Vocabulary::default());
            assert_eq!(found[0].to_string(), wanted);
        }
    }

    #[test]
    fn a_word_from_a_table_is_followed_by_another() {
        let config =
            Config::from_text(r#"variable "rules" { default = { http = 80, ssh = 22 } }"#).unwrap();
        let found = after(&["ssh".into()], &Vocabulary::of(&World::new(&config)));
        assert!(found.contains(&"http".into()), "{found:?}");
    }
}
