//! The changed files that a root's code names and does not read itself. A provider may read such a
//! file, as one does that uploads it or installs it as a chart.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tfchurn_project::RootModule;
use tfchurn_sim::config::tidy;
use tfchurn_sim::syntax::{Expr, ExprKind, TemplatePart};

/// The real path of each file or folder that a resource or a local value in its own code may name.
pub fn of(module: &RootModule) -> BTreeSet<PathBuf> {
    let (config, mut all) = (&module.config, BTreeSet::new());
    let (folder, root) = (&config.folder, config.folder.real_path(Path::new("")));
    let mut seen = BTreeSet::new();
    for own in config.modules.iter().filter(|it| !it.is_installed && seen.insert(&it.folder)) {
        let blocks = own
            .blocks
            .iter()
            .filter(|it| matches!(&*it.kind.text, "resource" | "locals" | "module"));
        let home = folder.real_path(&own.folder);
        for block in blocks {
            let source = block.body.get("source").filter(|_| block.kind.text == "module");
            let expressions = block
                .body
                .expressions()
                .into_iter()
                .filter(|it| source.is_none_or(|own| own.span != it.span));
            let paths = expressions
                .filter_map(|it| path_in(it, &own.folder))
                .map(|it| tidy(&root.join(it)));
            // A folder that holds the root is only a place to run in.
            all.extend(paths.filter(|it| !root.starts_with(it) && *it != home));
        }
    }
    all
}

/// From the root, for a text such as `./charts/app` or `${path.module}/files/a.txt`.
fn path_in(expr: &Expr, module_folder: &Path) -> Option<PathBuf> {
    let ExprKind::Template(parts) = &expr.kind else {
        return expr
            .as_str()
            .filter(|it| it.contains(['/', '.']) && !it.contains([' ', ':', '\n']))
            .map(Into::into);
    };
    let [TemplatePart::Interpolation(start), TemplatePart::Literal(rest), more @ ..] = &parts[..]
    else {
        return None;
    };
    // Only the folder is known of a path whose end is worked out.
    let rest = if more.is_empty() { rest } else { rest.rsplit_once('/')?.0 };
    let from = match start.to_string().as_str() {
        "path.module" => module_folder,
        "path.root" | "path.cwd" => Path::new(""),
        _ => return None,
    };
    Some(from.join(rest.trim_start_matches('/')))
}
