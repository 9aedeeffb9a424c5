//! Which releases of Terraform or OpenTofu a folder is run with.

use std::path::Path;

use tfchurn_sim::config::{Config, Folder};
use tfchurn_sim::files::Vfs;
use tfchurn_sim::semantics::{Named, Product, Quirks, Release};

use crate::paths::up_to_top;

/// The release that tfenv, tofuenv, tenv, asdf or mise would run in `folder`.
pub(crate) fn pinned(vfs: &Vfs, folder: &Path, prefers_tofu: bool) -> Option<Named> {
    let mut tools = [("terraform", ""), ("opentofu", "tofu-")];
    tools.rotate_left(usize::from(prefers_tofu));
    let in_folder = |place: &Path, tool: &str| {
        let read =
            |name: &str| Folder::new(vfs, place).read_text(name.as_ref()).unwrap_or_default();
        let (own, all) = (read(&format!(".{tool}-version")), read(".tool-versions"));
        let listed = all.lines().find_map(|it| {
            it.trim_start_matches('\u{FEFF}').trim().strip_prefix(tool)?.strip_prefix([' ', '\t'])
        });
        let line = own
            .lines()
            .map(|it| it.trim_start_matches('\u{FEFF}').trim())
            .find(|it| !it.is_empty() && !it.starts_with('#'))
            .or(listed)?;
        Some(line.split_whitespace().next()?.trim_start_matches('v').to_owned())
    };
    let (prefix, version) = up_to_top(vfs, folder).iter().find_map(|place| {
        tools.iter().find_map(|(tool, prefix)| Some((prefix, in_folder(place, tool)?)))
    })?;
    // `latest`, `min-required` and their like leave the choice to `required_version`.
    version
        .starts_with(|it: char| it.is_ascii_digit())
        .then(|| Named::parse(&format!("{prefix}{version}")).ok())?
}

/// The release to check `config` under, and the older ones to warn of.
pub(crate) fn to_check(config: &Config, pinned: Option<Named>) -> (Vec<Named>, Vec<Named>) {
    let can_run = |it: &Release| {
        it.is_admitted_by(&config.requirement) && it.features.covers(config.features)
    };
    let product = if config.options.reads_tofu { Product::OpenTofu } else { Product::Terraform };
    let (own, older) = pinned
        .filter(|it| it.release.is_some_and(can_run))
        .map_or_else(|| admitted(config, product), |it| (it, Vec::new()));
    (vec![own], older)
}

/// The newest release that `required_version` admits, and enough of the older 1.x ones to cover
/// their quirks.
fn admitted(config: &Config, product: Product) -> (Named, Vec<Named>) {
    let is_admitted =
        |it: &&Release| it.product == product && it.is_admitted_by(&config.requirement);
    let admitted: Vec<&Release> = Release::all().iter().filter(is_admitted).collect();
    let newest = admitted.last().copied().unwrap_or(Release::newest(product));
    let mut covered: Quirks = newest.semantics().quirks;
    let adds_quirk = |release: &&Release| {
        let before = covered;
        let usable = release
            .semantics()
            .quirks
            .iter()
            .filter(|quirk| quirk.needs().is_none_or(|it| config.features.has(it)));
        covered = covered.iter().chain(usable).collect();
        covered != before
    };
    let older =
        admitted.into_iter().filter(|it| it.is_stable() && it.features.covers(config.features));
    (Named::of(newest), older.filter(adds_quirk).map(Named::of).collect())
}
