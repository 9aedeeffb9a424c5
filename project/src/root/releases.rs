//! Chooses the Terraform or OpenTofu releases to check a root under, from version files such as
//! `.terraform-version` and from `required_version`.

use std::path::Path;

use tfchurn_sim::config::{Config, Folder};
use tfchurn_sim::files::Vfs;
use tfchurn_sim::semantics::{NamedSemantics, Product, Quirks, Release};

use crate::paths::ancestors_in_repository;

/// The release that tfenv, tofuenv, tenv, asdf or mise would run in `folder`.
pub(crate) fn pinned(vfs: &Vfs, folder: &Path, prefers_tofu: bool) -> Option<NamedSemantics> {
    let mut tools = [("terraform", ""), ("opentofu", "tofu-")];
    tools.rotate_left(usize::from(prefers_tofu));
    let in_folder = |place: &Path, tool: &str| {
        let read =
            |name: &str| Folder::new(vfs, place).read_text(name.as_ref()).unwrap_or_default();
        let (version_file, tool_versions) =
            (read(&format!(".{tool}-version")), read(".tool-versions"));
        let listed = tool_versions.lines().find_map(|it| {
            it.trim_start_matches('\u{FEFF}').trim().strip_prefix(tool)?.strip_prefix([' ', '\t'])
        });
        let line = version_file
            .lines()
            .map(|it| it.trim_start_matches('\u{FEFF}').trim())
            .find(|it| !it.is_empty() && !it.starts_with('#'))
            .or(listed)?;
        Some(line.split_whitespace().next()?.trim_start_matches('v').to_owned())
    };
    let (prefix, version) = ancestors_in_repository(vfs, folder).iter().find_map(|place| {
        tools.iter().find_map(|(tool, prefix)| Some((prefix, in_folder(place, tool)?)))
    })?;
    // Words such as `latest` and `min-required` leave the choice to `required_version`.
    version
        .starts_with(|it: char| it.is_ascii_digit())
        .then(|| NamedSemantics::parse(&format!("{prefix}{version}")).ok())?
}

/// Returns the release to check `config` under, and the older releases to warn about.
pub(crate) fn to_check(
    config: &Config,
    pinned: Option<NamedSemantics>,
) -> (Vec<NamedSemantics>, Vec<NamedSemantics>) {
    let can_run = |it: &Release| {
        it.is_admitted_by(&config.requirement) && it.features.covers(config.features)
    };
    let product = if config.options.reads_tofu { Product::OpenTofu } else { Product::Terraform };
    let (release, older) = pinned
        .filter(|it| it.release.is_some_and(can_run))
        .map_or_else(|| admitted(config, product), |it| (it, Vec::new()));
    (vec![release], older)
}

/// Returns the newest release that `required_version` allows, and some of the older 1.x releases
/// that it allows. An older release is included only if it has a quirk that no release chosen
/// before it has.
fn admitted(config: &Config, product: Product) -> (NamedSemantics, Vec<NamedSemantics>) {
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
    (NamedSemantics::of(newest), older.filter(adds_quirk).map(NamedSemantics::of).collect())
}
