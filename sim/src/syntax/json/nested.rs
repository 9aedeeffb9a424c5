//! Finds a resource's nested blocks, such as `ingress`, that a JSON file cannot hold as attributes.
//!
//! An object value can neither expand `dynamic` nor keep both values of a repeated key. So every
//! object that contains either, at any depth, has to become a block.

use rustc_hash::FxHashSet;

use super::reader::{Json, JsonMember};

pub(super) struct NestedBlocks {
    /// The offset of each `dynamic` key and each repeated key, in ascending order.
    block_keys: Vec<u32>,
}

impl NestedBlocks {
    pub fn of(root: &Json<'_>) -> NestedBlocks {
        let mut block_keys = Vec::new();
        find_block_keys(root, &mut block_keys);
        NestedBlocks { block_keys }
    }

    /// Returns the keys among one body's `members` that must be parsed as blocks. If a key is repeated
    /// and one of its values must be a block, all of them become blocks, so that they stay in order.
    pub fn block_keys_among<'a>(&self, members: &[&'a JsonMember<'a>]) -> FxHashSet<&'a str> {
        let mut kinds = FxHashSet::default();
        for (key, value) in members {
            let next = self.block_keys.partition_point(|&offset| offset < key.span.start);
            if self.block_keys.get(next).is_some_and(|&offset| offset < value.span().end) {
                kinds.insert(&*key.text);
            }
            if key.text == "dynamic" {
                kinds.extend(members_of(value).map(|(label, _)| &*label.text));
            }
        }
        kinds
    }
}

pub(super) fn could_be_blocks(value: &Json<'_>) -> bool {
    value.items().iter().all(|item| matches!(item, Json::Object(..)))
}

fn find_block_keys(json: &Json<'_>, block_keys: &mut Vec<u32>) {
    match json {
        Json::Array(items, _) => items.iter().for_each(|item| find_block_keys(item, block_keys)),
        Json::Object(members, _) => {
            let mut seen = FxHashSet::default();
            for member @ (key, value) in members {
                let could_repeat = key.text != super::COMMENT && could_be_blocks(value);
                if could_repeat && (!seen.insert(&key.text) || is_dynamic(member)) {
                    block_keys.push(key.span.start);
                }
                find_block_keys(value, block_keys);
            }
        }
        Json::Scalar(_) | Json::String(_) => {}
    }
}

/// Whether the member is a `dynamic` block. The key is not enough, since a tag may be called `dynamic`.
fn is_dynamic((key, value): &JsonMember<'_>) -> bool {
    key.text == "dynamic"
        && members_of(value)
            .flat_map(|(_, body)| members_of(body))
            .any(|(key, _)| key.text == "for_each")
}

fn members_of<'a>(value: &'a Json<'a>) -> impl Iterator<Item = &'a JsonMember<'a>> {
    value.items().iter().flat_map(|item| match item {
        Json::Object(members, _) => members.as_slice(),
        _ => &[],
    })
}
