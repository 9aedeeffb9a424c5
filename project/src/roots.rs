//! Which folders under a top one are root modules. Every other folder with code is accounted for.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use tfchurn_sim::config::{Folder, ModuleFile};
use tfchurn_sim::scenario::{CASE_FILE, Case};
use walkdir::WalkDir;

use crate::files::RECEIPT_FILE;
use crate::paths::{TOOL_FOLDERS, checkout_of, real};
use crate::repository::{EXAMPLE_FOLDERS, local_calls};
use crate::terragrunt::{STACK_FOLDER, Units};

/// Paths are relative to the top folder.
#[derive(Default)]
pub struct Roots {
    pub to_check: Vec<PathBuf>,
    pub skipped: Vec<(PathBuf, Skip)>,
    /// Cases hold their findings on purpose, and are for `replay`.
    pub cases: Vec<PathBuf>,
    /// The real paths of the folders whose files other folders link to.
    pub lending_files: BTreeSet<PathBuf>,
    /// The real paths of the folders that hold the modules of Terragrunt's units, and of those units.
    beside_unit_code: BTreeSet<PathBuf>,
    units: BTreeSet<PathBuf>,
    /// Each folder with one whose code it runs.
    calls: Vec<(PathBuf, PathBuf)>,
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Skip {
    #[error("it is hidden; name it to check it")]
    Hidden,
    #[error("it links to a folder outside the repository; name it to check it")]
    LinksOutside,
    #[error("it cannot be read")]
    Unreadable,
}

impl Roots {
    pub fn under(top: &Path) -> Roots {
        let mut roots = Roots::default();
        let mut folders = roots.folders_with_code(top);
        let units = Units::under(top);
        folders.retain(|it, _| !units.parts.contains(it));
        folders.extend(
            units
                .all
                .iter()
                .filter_map(|(it, _)| Some((it.clone(), it.strip_prefix(real(top)).ok()?.into()))),
        );
        let shared = units
            .all
            .iter()
            .filter_map(|(unit, code)| code.as_ref().filter(|it| *it != unit)?.parent());
        roots.beside_unit_code = shared.map(Into::into).collect();
        roots.units = units.all.iter().map(|it| it.0.clone()).collect();
        let cases: BTreeSet<&Path> = folders.values().flat_map(|it| it.ancestors()).collect();
        let cases: Vec<PathBuf> =
            cases.into_iter().filter(|it| is_case(&top.join(it))).map(Into::into).collect();
        let is_in_case = |folder: &Path| cases.iter().any(|case| folder.starts_with(case));
        // Someone who names a case, or a folder of nothing but cases, means to check them.
        if !folders.values().all(|folder| is_in_case(folder)) {
            folders.retain(|_, folder| !is_in_case(folder));
            roots.cases = cases;
        }
        let mut calls: BTreeMap<&PathBuf, Vec<PathBuf>> =
            folders.keys().map(|it| (it, local_calls(it))).collect();
        for (unit, code) in &units.all {
            calls.entry(unit).or_default().extend(code.clone().filter(|it| it != unit));
        }
        let visible = || folders.iter().filter(|(_, folder)| !is_hidden(folder));
        let is_library = visible().any(|(_, it)| it.as_os_str().is_empty())
            && visible().any(|(_, it)| is_example(it));
        // A library's own modules are products, and are checked by themselves as well.
        let callers = visible().filter(|(_, folder)| is_example(folder) == is_library);
        let parts: BTreeSet<&PathBuf> = callers.flat_map(|(it, _)| &calls[it]).collect();
        let (parts, own): (Vec<_>, Vec<_>) = visible()
            .partition(|(it, folder)| parts.contains(it) && (!is_library || is_example(folder)));
        let mut reached = BTreeSet::new();
        // What no root leads to, such as modules that call each other, is checked by itself.
        for (at, (folder, name)) in own.iter().chain(&parts).enumerate() {
            if at < own.len() || !reached.contains(folder) {
                roots.to_check.push(name.to_path_buf());
                let mut pending = vec![*folder];
                while let Some(next) = pending.pop() {
                    pending.extend(
                        calls.get(next).filter(|_| reached.insert(next)).into_iter().flatten(),
                    );
                }
            }
        }
        let unreached = folders.iter().filter(|(it, _)| !reached.contains(it));
        roots.skipped.extend(unreached.map(|(_, name)| (name.clone(), Skip::Hidden)));
        roots.to_check.sort();
        let named = calls.iter().filter_map(|(it, called)| Some((folders.get(*it)?, called)));
        roots.calls = named
            .flat_map(|(name, called)| {
                called.iter().filter_map(|it| Some((name.clone(), folders.get(it)?.clone())))
            })
            .collect();
        roots
    }

    /// Whether `folder` is among the modules that units run, though none runs it.
    pub fn is_spare_module(&self, folder: &Path) -> bool {
        let folder = real(folder);
        !self.units.contains(&folder)
            && folder.parent().is_some_and(|it| self.beside_unit_code.contains(it))
    }

    /// For each root to check, the number of its part, out of `parts` of about one size. Roots that
    /// share code go together, since a fault in it is one finding, unless they are very many.
    pub fn spread(&self, parts: usize) -> BTreeMap<PathBuf, usize> {
        const ALWAYS_TOGETHER: usize = 20;
        let mut leaders: BTreeMap<&PathBuf, &PathBuf> = BTreeMap::new();
        let leader = |leaders: &BTreeMap<_, _>, own| {
            std::iter::successors(Some(own), |it| leaders.get(it).copied()).last().unwrap_or(own)
        };
        for (caller, called) in &self.calls {
            let (one, other) = (leader(&leaders, caller), leader(&leaders, called));
            leaders.extend((one != other).then_some((one.max(other), one.min(other))));
        }
        let mut groups: BTreeMap<&PathBuf, Vec<&PathBuf>> = BTreeMap::new();
        self.to_check
            .iter()
            .for_each(|it| groups.entry(leader(&leaders, it)).or_default().push(it));
        let most = self.to_check.len().div_ceil(parts).max(ALWAYS_TOGETHER);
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

    /// By their real paths, each with the plainest name that leads to it.
    fn folders_with_code(&mut self, top: &Path) -> BTreeMap<PathBuf, PathBuf> {
        let boundary = checkout_of(top).unwrap_or_else(|| real(top));
        let name = |path: &Path| path.strip_prefix(top).unwrap_or(path).to_owned();
        let mut found: BTreeMap<PathBuf, PathBuf> = BTreeMap::new();
        let mut followed = BTreeSet::new();
        let mut walk = WalkDir::new(top).follow_links(true).sort_by_file_name().into_iter();
        while let Some(entry) = walk.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    let folder =
                        error.path().filter(|it| it.is_dir() && error.io_error().is_some());
                    self.skipped.extend(folder.map(|it| (name(it), Skip::Unreadable)));
                    continue;
                }
            };
            if entry.file_type().is_dir() && entry.depth() > 0 {
                let link = entry.path_is_symlink().then(|| real(entry.path()));
                let is_outside = link.as_ref().is_some_and(|it| !it.starts_with(&boundary));
                self.skipped.extend(is_outside.then(|| (name(entry.path()), Skip::LinksOutside)));
                let is_tools = TOOL_FOLDERS.iter().any(|it| entry.file_name() == *it);
                if is_outside || is_tools || link.is_some_and(|it| !followed.insert(it)) {
                    walk.skip_current_dir();
                }
            } else if ModuleFile::named(&entry.file_name().to_string_lossy()).is_some()
                && let Some(folder) = entry.path().parent()
            {
                let (whole, own) = (real(folder), name(folder));
                let target = entry.path_is_symlink().then(|| real(entry.path()));
                let lender = target.as_deref().and_then(Path::parent).filter(|it| **it != whole);
                self.lending_files.extend(lender.map(Into::into));
                let plainness = |it: &Path| (!is_hidden(it), real(top).join(it) == whole);
                if found.get(&whole).is_none_or(|other| plainness(&own) > plainness(other)) {
                    found.insert(whole.clone(), own);
                }
            }
        }
        found
    }
}

fn is_hidden(folder: &Path) -> bool {
    folder.iter().any(|name| name.to_string_lossy().starts_with('.') && name != STACK_FOLDER)
}

fn is_example(folder: &Path) -> bool {
    folder.iter().any(|name| EXAMPLE_FOLDERS.iter().any(|it| name == *it))
}

/// A case file that only gives values leaves its folder an ordinary root.
fn is_case(folder: &Path) -> bool {
    let is_scenario = |case: Case| case.finds.is_some() || !case.steps.is_empty();
    folder.join(CASE_FILE).is_file()
        && (folder.join(RECEIPT_FILE).is_file()
            || Case::read(&Folder::on_disk(folder)).ok().flatten().is_some_and(is_scenario))
}
