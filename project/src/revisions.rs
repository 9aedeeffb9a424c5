//! The two versions that a change lies between, and which root module in one is which in the other.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tfchurn_sim::config::{Config, Folder, ModuleFile, read_blocks};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::scenario::VariableSource;
use tfchurn_sim::source::Sources;

use crate::case_folder::CaseFolder;
use crate::checkouts::Checkouts;
use crate::environments;
use crate::git::Git;
use crate::paths::{checkout_of, file_name, files_in, has_code, is_variable_file, real};
use crate::root_module::{Given, RootModule};
use crate::roots::Roots;
use crate::terragrunt::{self, CACHE_FOLDER, UNIT_FILE};
use crate::tree::Tree;

pub struct Revisions {
    pub base: Tree,
    pub head: Tree,
    /// What the user calls the base.
    pub base_name: String,
    checkouts: Checkouts,
    /// The files other than code and values that differ, each by its real path in either version.
    changed_data: OnceLock<Vec<PathBuf>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Base,
    Head,
}

/// A root module, by its place under the user's folder in each version that has it.
pub struct Pair {
    pub base: Option<PathBuf>,
    pub head: Option<PathBuf>,
}

impl Pair {
    pub fn place(&self) -> &Path {
        self.head.as_deref().or(self.base.as_deref()).unwrap_or(Path::new(""))
    }
}

impl Revisions {
    /// `base` is a revision, or another copy of `folder`. With no `head`, that is `folder` as it is.
    pub fn open(
        base: &str,
        head: Option<&str>,
        folder: &Path,
        checkouts: Option<&Path>,
    ) -> Result<Revisions, Diagnostic> {
        let git = checkout_of(folder).map(|top| Git { top }).ok_or_else(|| {
            Diagnostic::new(format!(
                "`{}` is not in a git repository, so it has no revisions",
                folder.display()
            ))
            .with_help("give `--base` a folder that holds the earlier version, and no `--head`")
        });
        let git = || git.as_ref().map_err(Clone::clone);
        let copy = |commit| {
            Ok::<_, Diagnostic>(
                Tree::of_commit(git()?, &commit, folder)?.with_ignored_values(git()?),
            )
        };
        let is_revision = || git().and_then(|it| it.find(base)).is_ok_and(|it| it.is_some());
        let earlier = match Path::new(base).is_dir() {
            true if is_revision() => {
                return Err(Diagnostic::new(format!("`{base}` is both a revision and a folder"))
                    .with_help(format!("give `./{base}` for the folder, or `heads/{base}` or `tags/{base}` for the revision")));
            }
            true => Tree::on_disk(Path::new(base)),
            false => copy(git()?.base(base, head.unwrap_or("HEAD"))?)?,
        };
        let later =
            head.map_or_else(|| Ok(Tree::on_disk(folder)), |it| copy(git()?.commit(it)?))?;
        let (base_name, checkouts) = (base.into(), Checkouts::new(checkouts));
        Ok(Revisions {
            base: earlier,
            head: later,
            base_name,
            checkouts,
            changed_data: OnceLock::new(),
        })
    }

    fn tree(&self, side: Side) -> &Tree {
        if side == Side::Base { &self.base } else { &self.head }
    }

    /// A path of any copy, as its user would name it.
    pub fn shown(&self, path: &Path) -> PathBuf {
        self.checkouts.shown_in(&self.head.shown(&self.base.shown(path)).to_string_lossy()).into()
    }

    /// The same for the paths in a sentence.
    pub fn shown_in(&self, sentence: &str) -> String {
        self.checkouts.shown_in(&self.head.shown_in(&self.base.shown_in(sentence)))
    }

    /// Whether the folder of `pair` has the same files in both versions.
    pub fn has_same_code(&self, pair: &Pair) -> bool {
        let files = |tree: &Tree| {
            let folder = Folder::on_disk(tree.path(pair.place()));
            let names = folder.file_names(Path::new("")).unwrap_or_default().into_iter();
            let code = names.filter(|it| ModuleFile::named(it).is_some() || it == UNIT_FILE);
            Vec::from_iter(code.map(|it| folder.read(it.as_ref()).ok()))
        };
        files(&self.base) == files(&self.head)
    }

    /// The user's folder itself.
    pub fn only_pair(&self) -> Result<Pair, Diagnostic> {
        let own = |it: &Tree| (!declarations(&it.folder).is_empty()).then(PathBuf::new);
        let mut pair = Pair { base: own(&self.base), head: own(&self.head) };
        if let (None, Some(_), Some(top)) = (&pair.base, &pair.head, self.base.top()) {
            let below = |it: PathBuf| pathdiff::diff_paths(top.join(it), &self.base.folder);
            let mut gone: Vec<PathBuf> =
                Roots::under(top).to_check.into_iter().filter_map(below).collect();
            gone.retain(|it| declarations(&self.head.path(it)).is_empty());
            pair.base = self.take_renamed(Path::new(""), &mut gone);
        }
        match pair {
            Pair { base: None, head: None } => {
                let name = self.head.shown(&self.head.folder);
                Err(Diagnostic::new(format!(
                    "`{}` has no .tf file in either version",
                    name.display()
                ))
                .with_help("`--recursive` compares the folders under it"))
            }
            pair => Ok(pair),
        }
    }

    /// Every root module under the user's folder, and how the head is laid out.
    pub fn all_pairs(&self) -> (Vec<Pair>, Roots) {
        let (mut gone, roots) =
            (Roots::under(&self.base.folder).to_check, Roots::under(&self.head.folder));
        let was_root: BTreeSet<PathBuf> = gone.iter().cloned().collect();
        gone.retain(|it| declarations(&self.head.path(it)).is_empty());
        let pair = |head: PathBuf| {
            let was_there =
                was_root.contains(&head) || !declarations(&self.base.path(&head)).is_empty();
            let base =
                if was_there { Some(head.clone()) } else { self.take_renamed(&head, &mut gone) };
            Pair { base, head: Some(head) }
        };
        let mut pairs: Vec<Pair> = roots.to_check.iter().cloned().map(pair).collect();
        pairs.extend(gone.into_iter().map(|base| Pair { base: Some(base), head: None }));
        (pairs, roots)
    }

    /// Of the folders that are `gone`, the one that has most in common with `new`, if that is much.
    fn take_renamed(&self, new: &Path, gone: &mut Vec<PathBuf>) -> Option<PathBuf> {
        let own = declarations(&self.head.path(new));
        let likeness = |at: usize| {
            let other = declarations(&self.base.path(&gone[at]));
            let percent = 100 * own.intersection(&other).count() / own.union(&other).count().max(1);
            (percent >= 60).then(|| (percent, gone[at].file_name() == new.file_name(), at))
        };
        let (.., at) = (0..gone.len()).filter_map(likeness).max()?;
        Some(gone.remove(at))
    }

    /// The module of `pair` in one version, with that version's own files of values.
    pub fn load(
        &self,
        pair: &Pair,
        side: Side,
        given: &Given,
    ) -> Result<Option<RootModule>, Diagnostic> {
        let tree = self.tree(side);
        let Some(below) = (if side == Side::Base { &pair.base } else { &pair.head }) else {
            return Ok(None);
        };
        let data = given.load.data_folder.as_deref().unwrap_or(Path::new(".terraform"));
        let path = tree.module(below, pair.place(), data);
        tree.module(below, pair.place(), Path::new(CACHE_FOLDER));
        let (folder, mut given) =
            CaseFolder::on_disk(&path)?.root_module(given.clone(), self.checkouts.folder())?;
        for source in &mut given.variables {
            if let VariableSource::File(file) = source {
                let under = pathdiff::diff_paths(
                    real(file),
                    real(&self.head.shown(&self.head.path(pair.place()))),
                );
                let own = [under.map(|it| path.join(it)), Some(tree.counterpart(file))];
                *file = own.into_iter().flatten().find(|it| it.is_file()).unwrap_or(file.clone());
            }
        }
        if tree.top().is_some() || side == Side::Base {
            // What has been learned of a version holds for every commit that uses it.
            crate::learned::add(&self.head.shown(&self.head.path(pair.place())), &mut given.load)?;
        }
        // A variable that one version lacks is for the other.
        given.allows_undeclared = true;
        given.upstream.base =
            (side == Side::Head).then(|| (real(&self.head.folder), real(&self.base.folder)));
        given.unsaved.retain(|_, _| side == Side::Head);
        loop {
            let module = RootModule::load(folder.clone(), &given)?;
            if !self.checkouts.supply(&module.config, &mut given.load)? {
                return Ok(Some(module));
            }
        }
    }

    /// Whether the two may plan differently in some environment.
    pub fn reaches(&self, base: &RootModule, head: &RootModule) -> bool {
        let values = |module: &RootModule| -> Vec<_> {
            let all = environments::of(&module.config).into_iter();
            all.map(|it| (it.values(&module.config).ok(), it.name)).collect()
        };
        let source = |module: &RootModule| module.unit.as_ref().map(|it| it.source_value.clone());
        base.config.digest != head.config.digest
            || base.inputs != head.inputs
            || source(base) != source(head)
            || values(base) != values(head)
            || self.may_read_changed_data(&head.config)
    }

    fn may_read_changed_data(&self, config: &Config) -> bool {
        let code = || config.sources.files().map(|(_, file)| &file.text);
        let is_named = |path: &Path| {
            let name = format!("/{}", file_name(path));
            code()
                .flat_map(|text| text.lines())
                .any(|line| line.contains("../") && line.contains(&name))
        };
        let folders: BTreeSet<PathBuf> =
            config.modules.iter().map(|it| real(&config.folder.full_path(&it.folder))).collect();
        let may_read = |file: &PathBuf| {
            folders.iter().any(|it| file.starts_with(it)) || file.ancestors().take(3).any(is_named)
        };
        code().any(|text| text.contains("file"))
            && self.changed_data.get_or_init(|| self.changed_data()).iter().any(may_read)
    }

    /// By their real paths in the head.
    fn changed_data(&self) -> Vec<PathBuf> {
        let (base, head) = match self.base.top() {
            Some(top) => (top.into(), checkout_of(&self.head.folder).unwrap_or_default()),
            None => (real(&self.base.folder), real(&self.head.folder)),
        };
        let names = |top: &PathBuf| {
            Vec::from_iter(
                files_in(top).filter_map(|it| Some(it.strip_prefix(top).ok()?.to_owned())),
            )
        };
        let all: BTreeSet<PathBuf> = names(&base).into_iter().chain(names(&head)).collect();
        let (before, after) = (Folder::on_disk(&base), Folder::on_disk(&head));
        let differs = |file: &PathBuf| {
            let name = file_name(file);
            ModuleFile::named(&name).is_none()
                && name != UNIT_FILE
                && !is_variable_file(&name)
                && before.read(file).ok() != after.read(file).ok()
        };
        // What was left out of a copy is named by no code in it.
        let is_copied = |file: &PathBuf| {
            self.base.top().is_none()
                || file.iter().count() == 1
                || file.iter().next().is_some_and(|top| base.join(top).exists())
        };
        all.into_iter().filter(is_copied).filter(differs).map(|it| head.join(it)).collect()
    }
}

/// The headers of the blocks in a folder. One that does not parse has one, so that it is not empty.
fn declarations(folder: &Path) -> BTreeSet<String> {
    let header = |block: &tfchurn_sim::syntax::Block| {
        [&block.kind].into_iter().chain(&block.labels).map(|it| format!("{} ", it.text)).collect()
    };
    // Units often have the same code and never the same state, so only its name likens one to another.
    if terragrunt::code_of(folder).is_some_and(|it| it.as_deref().is_none_or(has_code)) {
        return [file_name(&real(folder)).into()].into();
    }
    match read_blocks(&Folder::on_disk(folder), Path::new(""), true, &mut Sources::default()) {
        Ok(None) => BTreeSet::new(),
        Ok(Some(blocks)) => blocks.iter().map(header).chain([String::new()]).collect(),
        Err(_) => folder.is_dir().then(String::new).into_iter().collect(),
    }
}
