//! Divides the folders to check among the jobs of a CI matrix.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::Layout;

/// A group of up to this many related roots is never split.
const SMALLEST_GROUP_LIMIT: usize = 20;

impl Layout {
    /// Assigns each folder to check, by name, to one of `shard_count` shards of similar size. Roots
    /// that call the same modules go in one shard unless there are very many, so that a problem in
    /// a shared module is reported once.
    pub fn assign_shards(&self, shard_count: usize) -> BTreeMap<PathBuf, usize> {
        // A union-find over the calls between folders.
        let mut parents: BTreeMap<&PathBuf, &PathBuf> = BTreeMap::new();
        let representative = |parents: &BTreeMap<_, _>, name| {
            std::iter::successors(Some(name), |it| parents.get(it).copied()).last().unwrap_or(name)
        };
        for caller in self.folders.values() {
            for called in caller.outline.calls.iter().filter_map(|it| self.folders.get(it)) {
                let (one, other) = (
                    representative(&parents, &caller.name),
                    representative(&parents, &called.name),
                );
                parents.extend((one != other).then_some((one.max(other), one.min(other))));
            }
        }
        let (to_check, mut groups) = (self.to_check(), BTreeMap::<_, Vec<&PathBuf>>::new());
        to_check.iter().for_each(|it| {
            groups.entry(representative(&parents, &it.name)).or_default().push(&it.name)
        });
        let group_limit = to_check.len().div_ceil(shard_count).max(SMALLEST_GROUP_LIMIT);
        let mut groups: Vec<&[&PathBuf]> =
            groups.values().flat_map(|it| it.chunks(group_limit)).collect();
        groups.sort_by_key(|it| std::cmp::Reverse(it.len()));
        let (mut sizes, mut all) = (vec![0; shard_count.min(groups.len())], BTreeMap::new());
        for group in groups {
            let smallest = (0..sizes.len()).min_by_key(|&it| sizes[it]).unwrap_or(0);
            sizes[smallest] += group.len();
            all.extend(group.iter().map(|it| ((*it).clone(), smallest)));
        }
        all
    }
}
