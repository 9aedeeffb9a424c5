//! Finds the changed line that causes a destruction. The search starts at the replacing argument, or
//! at the `count` or `for_each`, and follows references upstream through values that differ between
//! the base and the head. The nearest changed line is blamed.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use std::sync::Arc;
use tfchurn_project::RootModule;
use tfchurn_project::paths::{file_name, is_in_tool_folder};
use tfchurn_project::terragrunt::UnitCode;
use tfchurn_sim::config::{Config, LOCK_FILE, ModuleId, NodeId, NodeKind};
use tfchurn_sim::plan::{Change, Plan};
use tfchurn_sim::source::{FileId, SourceFile, Span};
use tfchurn_sim::syntax;
use tfchurn_sim::value::Text;

use super::code_diff::{CodeDiff, code_lines, first_difference, text};
use super::guesses::GuessTracking;
use crate::report::destroyed::SourceLine;

/// Finds the lines to blame in one comparison.
pub struct Blamer<'a> {
    changes: &'a CodeDiff<'a>,
    done: &'a Plan,
    /// The base and the head.
    modules: [&'a RootModule; 2],
    tracking: &'a GuessTracking,
    data_files: Vec<SourceLine>,
}

/// A part of a declaration.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum DeclarationPart {
    Argument(Text),
    Repetition,
    Value,
}

fn span_of(config: &Config, node: NodeId, part: &DeclarationPart) -> Option<Span> {
    let node = &config[node];
    match (part, &node.kind) {
        (DeclarationPart::Argument(name), _) => Some(node.resource()?.argument(name)?.span),
        (DeclarationPart::Repetition, _) => Some(node.repetition()?.term()?.span),
        (_, NodeKind::Local(term) | NodeKind::Output { value: term, .. }) => Some(term.span),
        (_, NodeKind::Variable(it)) if let Some(argument) = &it.argument => Some(argument.span),
        (_, NodeKind::Variable(_)) => {
            let block = config[node.module].blocks.iter().find(|it| it.span == node.extent)?;
            Some(block.body.get("default")?.span)
        }
        _ => Some(node.extent),
    }
}

impl<'a> Blamer<'a> {
    pub fn new(
        tracking: &'a GuessTracking,
        done: &'a Plan,
        changes: &'a CodeDiff,
        modules: [&'a RootModule; 2],
    ) -> Blamer<'a> {
        Blamer { changes, done, modules, tracking, data_files: changes.data_files() }
    }

    /// Returns the line to blame for an instance that is destroyed, or is created in place of one.
    pub fn line(&self, change: &Change) -> Option<SourceLine> {
        let CodeDiff { base, head, .. } = self.changes;
        let Some(node) = change.node else {
            let old = base.node_of(&change.address.resource)?;
            let gone =
                base.calls_around(old).filter(|it| self.changes.in_head(*it).is_none()).last();
            let call = base
                .calls_around(old)
                .filter(|_| gone.is_none())
                .find_map(|it| self.changes.in_head(it));
            let installed =
                call.filter(|it| head.module_called(*it).is_some_and(|it| head[it].is_installed));
            let header = SourceLine::in_base(&base.sources.place(base[gone.unwrap_or(old)].span));
            let source = self.modules[1]
                .unit
                .as_ref()
                .and_then(|it| it.source.as_ref())
                .filter(|_| is_in_tool_folder(&header.file));
            return installed
                .and_then(|it| self.in_user_code(it, None))
                .or(source.map(SourceLine::from))
                .or(Some(header));
        };
        let mut pending = VecDeque::from_iter(self.parts(node, vec![change]));
        let mut seen = BTreeSet::new();
        while let Some((node, part)) = pending.pop_front() {
            if let Some(line) = self.changed_line(node, &part) {
                return self.in_user_code(node, Some(line));
            }
            let span = span_of(head, node, &part).unwrap_or_default();
            let named =
                head[node].references.iter().filter(|it| span.contains(it.span)).map(|it| it.node);
            for next in named.filter(|it| self.differs(*it) && seen.insert(*it)) {
                pending.extend(self.parts(next, self.changes_of(next)));
            }
            let owners = head
                .calls_around(node)
                .chain([node])
                .filter(|_| part != DeclarationPart::Repetition);
            pending.extend(
                owners
                    .filter(|it| head[*it].repetition().is_some() && seen.insert(*it))
                    .map(|it| (it, DeclarationPart::Repetition)),
            );
        }
        // Following the values that differ led to no changed line. That happens, for example, when a new
        // `depends_on` defers the read of a data source. So blame the nearest changed declaration upstream.
        let mut upstream = Vec::from_iter(
            head.graph.upstream([node]).iter().filter(|it| *it == node || self.differs(*it)),
        );
        upstream.sort_by_key(|it| std::cmp::Reverse(head.graph.position(*it)));
        let nearest = upstream
            .into_iter()
            .find_map(|it| Some((it, self.changed_line(it, &DeclarationPart::Value)?)));
        let (node, line) = nearest
            .unwrap_or_else(|| (node, SourceLine::from(&head.sources.place(head[node].span))));
        self.in_user_code(node, Some(line))
    }

    /// Returns the line to blame for an upgrade of the provider of `change`. That is its `version`
    /// in the head's lock file or, if there is no lock file, the first changed line of a
    /// `terraform` block.
    pub fn version_line(&self, change: &Change) -> Option<SourceLine> {
        let CodeDiff { base, head, .. } = self.changes;
        let (lock, source) =
            (Path::new(LOCK_FILE), &head.resource(&change.address.resource)?.provider_source);
        if let Ok(text) = head.folder.read_text(lock) {
            let at =
                text.lines().position(|it| it.to_lowercase().contains(&format!("/{source}\"")))?;
            return Some(SourceLine::new(head.folder.full_path(lock), at + 2));
        }
        let settings = |config: &Config| {
            Vec::from_iter(
                config[ModuleId::ROOT]
                    .blocks
                    .iter()
                    .filter(|it| it.kind.text == "terraform")
                    .map(|it| it.span),
            )
        };
        let old = settings(base);
        settings(head)
            .into_iter()
            .enumerate()
            .find_map(|(at, new)| self.changes.first_line(old.get(at).copied(), new))
    }

    /// Returns the parts of `node`, and of related declarations, that may have caused `changes`.
    fn parts(&self, node: NodeId, changes: Vec<&Change>) -> Vec<(NodeId, DeclarationPart)> {
        let head = self.changes.head;
        let Some(resource) = head[node].resource().filter(|it| it.is_managed()) else {
            let outputs = head.module_called(node).into_iter().flat_map(|it| head.nodes_of(it));
            let outputs = outputs
                .filter(|(id, it)| matches!(it.kind, NodeKind::Output { .. }) && self.differs(*id));
            let is_loaded = head.module_called(node).is_some();
            let whole = (
                node,
                if is_loaded { DeclarationPart::Repetition } else { DeclarationPart::Value },
            );
            return outputs.map(|(id, _)| (id, DeclarationPart::Value)).chain([whole]).collect();
        };
        let mut causes: Vec<_> = changes.into_iter().flat_map(|it| &it.causes).collect();
        let replaces = causes.iter().any(|it| it.effect.replaces());
        causes.retain(|it| it.effect.replaces() == replaces);
        let arguments: BTreeSet<DeclarationPart> =
            causes.into_iter().map(|it| DeclarationPart::Argument(it.argument.clone())).collect();
        let mut owners: Vec<NodeId> =
            head.calls_around(node).chain([node]).filter(|_| arguments.is_empty()).collect();
        owners.sort();
        let triggers = resource
            .lifecycle
            .triggers
            .iter()
            .map(|it| it.resource)
            .filter(|it| *it != node && self.differs(*it));
        let triggering = triggers.flat_map(|it| self.parts(it, self.changes_of(it)));
        let argument_parts = arguments.into_iter().map(|it| (node, it));
        argument_parts
            .chain(owners.into_iter().map(|it| (it, DeclarationPart::Repetition)))
            .chain(triggering)
            .collect()
    }

    fn changes_of(&self, node: NodeId) -> Vec<&Change> {
        self.done.changes.iter().filter(|it| it.node == Some(node)).collect()
    }

    fn differs(&self, node: NodeId) -> bool {
        let before = self.changes.in_base(node).and_then(|it| self.tracking.base.value_of(it));
        before.is_none() || before != self.tracking.head.value_of(node)
    }

    fn changed_line(&self, node: NodeId, part: &DeclarationPart) -> Option<SourceLine> {
        let CodeDiff { base, head, .. } = self.changes;
        let header = || SourceLine::from(&head.sources.place(head[node].span));
        let Some(old) = self.changes.in_base(node) else { return Some(header()) };
        let is_root_variable =
            head[node].variable().is_some() && head[node].module == ModuleId::ROOT;
        let given = (is_root_variable && self.differs(node))
            .then(|| self.given_line(&head[node].name))
            .flatten();
        given.or_else(|| match (span_of(base, old, part), span_of(head, node, part)) {
            (old, Some(new)) => self
                .changes
                .first_line(old, new)
                .or_else(|| self.data_file_read_in(text(head, new))),
            (old, None) => old.map(|_| header()),
        })
    }

    fn data_file_read_in(&self, code: &str) -> Option<SourceLine> {
        let named = self.data_files.iter().find(|it| code.contains(&*file_name(&it.file)));
        let has_computed_name = ["file(", "fileset("].iter().any(|it| code.contains(it))
            && code.matches("${").count() > code.matches("${path.").count();
        named
            .or(self.data_files.first().filter(|_| has_computed_name || code.contains("fileset(")))
            .cloned()
    }

    /// Returns the line at which a variables file or a unit changes the value of the variable `name`.
    fn given_line(&self, name: &str) -> Option<SourceLine> {
        let assignment = |module: &RootModule, file: &PathBuf| {
            let text = module.project.vfs.read_text(file).ok()?;
            let is_json = file.extension().is_some_and(|it| it == "json");
            let body = if is_json {
                syntax::parse_json_values(&text, FileId::default())
            } else {
                syntax::parse_body(&text, FileId::default())
            };
            let range = body.ok()?.get(name)?.span.range();
            let line =
                SourceLine::new(file.clone(), 1 + text.get(..range.start)?.matches('\n').count());
            Some((line, code_lines(text.get(range)?)))
        };
        let of_unit = |it: &RootModule| {
            let place = &it.unit.as_ref()?.inputs.get(name)?.place;
            Some((SourceLine::from(place), code_lines(place.text())))
        };
        match self.modules.map(|it| {
            it.variable_files
                .iter()
                .rev()
                .find_map(|file| assignment(it, file))
                .or_else(|| of_unit(it))
        }) {
            [Some((line, _)), None] => self.changed_in_unit().or(Some(line)),
            [before, after] => {
                let before = before.map(|it| it.1).unwrap_or_default();
                let Some((line, after)) = after else { return self.changed_in_unit() };
                let changed =
                    SourceLine { number: line.number + first_difference(&before, &after), ..line };
                Some((before == after).then(|| self.changed_in_unit()).flatten().unwrap_or(changed))
            }
        }
    }

    /// Returns the first changed line in a unit's files, since any of its blocks may affect an input.
    fn changed_in_unit(&self) -> Option<SourceLine> {
        let [base, head] = [self.modules[0].unit.as_ref()?, self.modules[1].unit.as_ref()?];
        let changed = |((_, old), (_, new)): ((_, &Arc<SourceFile>), (_, &Arc<SourceFile>))| {
            let [before, after] = [old, new].map(|it| code_lines(&it.text));
            (before.concat() != after.concat())
                .then(|| SourceLine::new(new.path.clone(), 1 + first_difference(&before, &after)))
        };
        base.sources.files().zip(head.sources.files()).find_map(changed)
    }

    /// Moves the blame from a line of an installed module to the call, which is what the user changed.
    fn in_user_code(&self, node: NodeId, line: Option<SourceLine>) -> Option<SourceLine> {
        let head = self.changes.head;
        let is_installed =
            |call: &NodeId| head.module_called(*call).is_some_and(|it| head[it].is_installed);
        let is_argument = head[node].variable().is_some_and(|it| it.argument.is_some());
        let itself = line.is_none().then_some(node);
        let call = itself
            .into_iter()
            .chain(head.calls_around(node).skip(usize::from(is_argument)))
            .filter(is_installed)
            .last();
        let Some(call) = call else {
            let unit =
                self.modules[1].unit.as_ref().filter(|it| matches!(it.code, UnitCode::Downloaded));
            return line.map(|line| match unit.and_then(|it| it.source.as_ref()) {
                Some(source) if is_in_tool_folder(&line.file) => SourceLine::from(source),
                _ => line,
            });
        };
        let old = self.changes.in_base(call).map(|it| self.changes.base[it].extent);
        self.changes
            .first_line(old, head[call].extent)
            .or(Some(SourceLine::from(&head.sources.place(head[call].span))))
    }
}
