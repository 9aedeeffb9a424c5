//! Spreads the folders to check over the jobs of a matrix.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::Layout;

const ALWAYS_TOGETHER: usize = 20;

impl Layout {
    /// For each folder to check, by its name, the number of its part, out of `parts` of about one
    /// size. Roots that share code go together, since a fault in it is one finding, unless they
    /// are very many.
    pub fn spread(&self, parts: usize) -> BTreeMap<PathBuf, usize> {
        let mut leaders: BTreeMap<&PathBuf, &PathBuf> = BTreeMap::new();
        let leader = |leaders: &BTreeMap<_, _>, own| {
            std::iter::successors(Some(own), |it| leaders.get(it).copied()).last().unwrap_or(own)
        };
        for caller in self.folders.values() {
            for called in caller.outline.calls.iter().filter_map(|it| self.folders.get(it)) {
                let (one, other) = (leader(&leaders, &caller.name), leader(&leaders, &called.name));
                leaders.extend((one != other).then_some((one.max(other), one.min(other))));
            }
        }
        let (to_check, mut groups) = (self.to_check(), BTreeMap::<_, Vec<&PathBuf>>::new());
        to_check
            .iter()
            .for_each(|it| groups.entry(leader(&leaders, &it.name)).or_default().push(&it.name));
        let most = to_check.len().div_ceil(parts).max(ALWAYS_TOGETHER);
        let mut groups: Vec<&[&PathBuf]> = groups.values().flat_map(|it| it.chunks(most)).collect();
        groups.sort_by_key(|it| std::cmp::Reverse(it.len()));
        let (mut sizes, mut all) = (vec![0; parts.min(groups.len())], BTreeMap::new());
        for group in groups {
            let smallest = (0..sizes.len()).min_by_key(|&it| sizes[it]).unwrap_or(0);
            sizes[smallest] += group.len();
            all.extend(group.iter().map(|it| ((*it).clone(), smallest)));
        }
        all
    }
}
