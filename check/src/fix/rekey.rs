//! Rewrites a family from positions to named keys: its `count` or `for_each`, the references to it,
//! and a `moved` block for each instance.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_oracles::moved::MovedBlock;
use tfchurn_sim::address::Pattern;
use tfchurn_sim::config::ModuleId;
use tfchurn_sim::source::Span;
use tfchurn_sim::syntax::{self, Block, Body, Expr, ExprKind, RegionKind};
use tfchurn_sim::value::{Text, Value, is_identifier};

use super::code::{Declared, ModuleCode, declared_name, pick, plain, reference};
use super::draft::{AddressMove, Draft, RekeyedBlock};
use super::family::{BlockFamily, RepetitionForm};
use super::keys::Keying;
use super::reach::{DeployedRoot, folder_of};
use crate::report::refusal::Refusal;

/// A list expression longer than this is put in a local instead of being repeated.
const LONGEST_REPEATED: usize = 50;
pub(super) const NUMBERS_COMMENT: &str =
    "# Each instance keeps its number for good. Give a new one a number that is free.";

/// Which uses of an instance's position, such as `count.index`, are pinned: replaced by a fixed
/// number that is looked up by key in a new table. An unpinned use still follows the element's
/// position in the list.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Pinning {
    None,
    /// Pins every use that is not a list index, such as `count.index + 1`.
    Arithmetic,
    /// Also pins indexes into other lists, such as `var.zones[count.index]`. An index into the
    /// family's list is never pinned.
    OtherLists,
}

/// A local that a rewrite adds.
pub(super) struct NewLocal {
    pub comment: Option<&'static str>,
    pub name: String,
    pub value: String,
}

/// An expression that reads the instance's element, such as `var.hosts.*.name[count.index]`.
struct ElementPick<'a> {
    whole: Span,
    position: Span,
    /// What a splat takes from each element, such as `.name`.
    rest: &'a str,
}

/// A rewrite of one family in progress.
struct Rekeying<'a> {
    family: &'a BlockFamily<'a>,
    code: ModuleCode<'a>,
    keying: &'a Keying,
    pinning: Pinning,
    draft: Draft,
    locals: Vec<NewLocal>,
    /// The spans of the references to the family's blocks that have already been rewritten.
    rewritten_references: BTreeSet<Span>,
}

/// Rewrites the family's code. [`add_moves`] adds the `moved` blocks.
pub(super) fn draft(
    family: &BlockFamily,
    keying: &Keying,
    pinning: Pinning,
) -> Result<Draft, Refusal> {
    let code = family.code;
    let mut rekeying = Rekeying {
        family,
        code,
        keying,
        pinning,
        draft: Draft::default(),
        locals: Vec::new(),
        rewritten_references: BTreeSet::new(),
    };
    for member in &family.members {
        rekeying.member(&member.declared, member.form)?;
    }
    for member in &family.members {
        rekeying.references(&member.declared)?;
    }
    let Rekeying { mut draft, locals, .. } = rekeying;
    if !locals.is_empty() {
        draft.add_after(code.config, family.leader().block.span, &locals_block(&locals));
    }
    if let RepetitionForm::Number(count) = family.form() {
        let limit = format!(
            "`{}` may no longer exceed the length of `{}`",
            code.text(count.span),
            code.text(family.list.span)
        );
        draft.note = Some(Vec::from_iter(draft.note.into_iter().chain([limit])).join("; "));
    }
    draft.rekeyed = family
        .members
        .iter()
        .map(|it| RekeyedBlock { folder: folder_of(code), name: it.declared.name.clone() })
        .collect();
    Ok(draft)
}

/// Formats a `locals` block.
pub(super) fn locals_block(locals: &[NewLocal]) -> String {
    let line = |NewLocal { comment, name, value }: &NewLocal| {
        comment.map(|it| format!("  {it}\n")).unwrap_or_default() + &format!("  {name} = {value}\n")
    };
    format!("locals {{\n{}}}", locals.iter().map(line).collect::<String>())
}

/// Formats an HCL map from each key to its position.
pub(super) fn number_table(keys: &[Text]) -> String {
    let line = |(at, key): (usize, &Text)| format!("    {} = {at}\n", Value::string(key));
    format!("{{\n{}  }}", keys.iter().enumerate().map(line).collect::<String>())
}

/// Adds a `moved` block for each of `moves`, after the resource or module call in `root` that it
/// moves. For a Terragrunt unit, the blocks go in the unit's folder instead.
pub(super) fn add_moves(draft: &mut Draft, root: &DeployedRoot, moves: &BTreeSet<AddressMove>) {
    let top = ModuleCode { config: &root.module.config, module: ModuleId::ROOT };
    let owner = |it: &Pattern| {
        it.modules
            .first()
            .map(|it| format!("module.{}", it.0))
            .or(it.resource.as_ref().map(|it| it.0.to_string()))
    };
    let mut blocks_by_owner: BTreeMap<Option<String>, Vec<String>> = BTreeMap::new();
    for (from, to) in moves.iter().cloned() {
        let blocks = blocks_by_owner.entry(owner(&from)).or_default();
        blocks.push(MovedBlock { within: Vec::new(), from, to }.to_string());
    }
    let mut of_unit = Vec::new();
    for declared in top.declarations() {
        let blocks = blocks_by_owner.remove(&Some(declared.name)).unwrap_or_default();
        if top.config.folder.home() != top.config.folder.root() {
            of_unit.extend(blocks);
        } else if !blocks.is_empty() {
            draft.add_after(top.config, declared.block.span, &blocks.join("\n"));
        }
    }
    if !of_unit.is_empty() {
        draft.add_to_unit(top.config, &of_unit.join("\n"));
    }
}

/// A variable name for one element of the list `stem`, such as `host` for `hosts`.
fn singular(stem: &str) -> String {
    const RESERVED_NAMES: [&str; 15] = [
        "count", "data", "each", "false", "for", "if", "in", "local", "module", "null", "path",
        "position", "self", "true", "var",
    ];
    let last = stem.trim_end_matches("_list").rsplit(['_', '-']).next().unwrap_or(stem);
    let one = match (last.strip_suffix("ies"), last.strip_suffix("sses")) {
        (Some(start), _) => Some(format!("{start}y")),
        (_, Some(start)) => Some(format!("{start}ss")),
        _ => last.strip_suffix('s').filter(|it| !it.ends_with(['s', 'u'])).map(String::from),
    };
    one.filter(|it| is_identifier(it) && !RESERVED_NAMES.contains(&&**it)).unwrap_or("item".into())
}

impl<'a> Rekeying<'a> {
    fn replace(&mut self, span: Span, new: impl Into<String>) {
        self.draft.replace(self.code.config, span, new);
    }

    /// Adds a local unless it already exists, and returns a reference to it.
    fn local(
        &mut self,
        stem: &str,
        suffix: &str,
        comment: Option<&'static str>,
        value: String,
    ) -> String {
        let name = self.code.free_local(&format!("{stem}_{suffix}"), &value);
        if self.code.local(&name).is_none() && self.locals.iter().all(|it| it.name != name) {
            self.locals.push(NewLocal { comment, name: name.clone(), value });
        }
        format!("local.{name}")
    }

    fn stem(&self) -> String {
        reference(plain(self.family.list))
            .map_or_else(|| self.family.leader().name.replace('.', "_"), |it| it.1.into())
    }

    fn item(&self) -> String {
        singular(reference(plain(self.family.list)).map_or("", |it| it.1))
    }

    /// HCL for the list with one element for each instance. A long one is put in a local.
    fn list(&mut self) -> String {
        let (family, list) = (self.family, self.family.list_text());
        // Keep the condition of the `count`, since the list may be null when the condition is not
        // met.
        let text = match family.form() {
            RepetitionForm::LengthIf { condition, is_negated } => {
                let arms = if is_negated { format!("[] : {list}") } else { format!("{list} : []") };
                format!("{} ? {arms}", self.code.text(condition.span))
            }
            _ => list,
        };
        if text.len() <= LONGEST_REPEATED && !text.contains(['\n', '"', '?']) {
            return text;
        }
        let (known, name) = (self.locals.len(), family.leader().name.rsplit('.').next());
        let text = if text.contains('\n') && (text.contains('?') || !text.ends_with([']', ')'])) {
            format!("({text})")
        } else {
            text
        };
        let local = self.local(name.unwrap_or_default(), "list", None, text);
        if !family.is_counted() && self.locals.len() > known {
            self.replace(family.list.span, &local);
        }
        local
    }

    /// HCL for the position of the instance's element in the list.
    fn position(&mut self) -> String {
        let (list, item, naming) = (self.list(), self.item(), &self.keying.naming);
        match naming.accessor() {
            Some(path) if path.is_empty() && self.family.is_counted() => {
                format!("index({list}, each.value)")
            }
            Some(path) if path.is_empty() => format!("index({list}, each.key)"),
            Some(path) => format!("index({list}[*]{path}, each.key)"),
            None => format!("index([for {item} in {list} : {}], each.key)", naming.spell(&item)),
        }
    }

    /// HCL for the instance's pinned number. This adds the table of numbers if it is missing.
    fn number(&mut self) -> Result<String, Refusal> {
        let keys = self.keying.positions.as_ref().ok_or(Refusal::PositionMatters)?;
        let table = self.local(&self.stem(), "numbers", Some(NUMBERS_COMMENT), number_table(keys));
        self.draft.note = Some(format!("a new element now needs a number in `{table}`"));
        Ok(format!("{table}[each.key]"))
    }

    /// Rewrites the block of one member of the family.
    fn member(&mut self, member: &Declared<'a>, form: RepetitionForm) -> Result<(), Refusal> {
        let (code, body, is_counted) = (self.code, &member.block.body, self.family.is_counted());
        let is_position = |it: &Expr| {
            reference(plain(it))
                == Some(if is_counted { ("count", "index") } else { ("each", "key") })
        };
        let all = body.expressions();
        let mut positions: BTreeSet<Span> = all
            .iter()
            .filter(|it| reference(it).is_some() && is_position(it))
            .map(|it| it.span)
            .collect();
        let (mut element_picks, mut other_picks) = (Vec::new(), BTreeSet::new());
        for (whole, (from, at)) in
            all.iter().filter_map(|it| Some((it.span, pick(it).filter(|it| is_position(it.1))?)))
        {
            let (source, rest) = code.splat(from).unwrap_or((plain(from), ""));
            if let Some(sibling) = self
                .family
                .members
                .iter()
                .find(|it| declared_name(source).as_ref() == Some(&it.declared.name))
            {
                self.replace(whole, format!("{}[each.key]{rest}", sibling.declared.name));
                self.rewritten_references.insert(source.span);
                positions.remove(&plain(at).span);
            } else if self.family.is_list(source) {
                element_picks.push(ElementPick { whole, position: plain(at).span, rest });
            } else {
                other_picks.insert(plain(at).span);
            }
        }
        let is_each = |it: &&&Expr| {
            is_counted && matches!(&it.kind, ExprKind::Variable(name) if name == "each")
        };
        // The `count` is about to be replaced, which would lose any comment in it. A comment inside
        // the list expression is safe, since the list is copied.
        let count_with_comment = body.get("count").map(|it| it.span).filter(|it| {
            let rest = code.text(*it).replacen(code.text(self.family.list.span), "", 1);
            syntax::regions(&rest).iter().any(|it| it.kind == RegionKind::Comment)
        });
        if count_with_comment.is_some() {
            return Err(Refusal::LosesComment);
        }
        let unrewritable_use = positions
            .iter()
            .find(|it| takes_only_keys(member.block, **it))
            .or(all.iter().find(is_each).map(|it| &it.span));
        if let Some(&span) = unrewritable_use {
            return Err(code.in_use(span));
        }
        let is_pinned = |it: &Span| {
            element_picks.iter().all(|pick| pick.position != *it)
                && self.pinning
                    >= if other_picks.contains(it) {
                        Pinning::OtherLists
                    } else {
                        Pinning::Arithmetic
                    }
        };
        for span in positions.extract_if(.., is_pinned).collect::<Vec<_>>() {
            let number = self.number()?;
            self.replace(span, if is_counted { number } else { format!("tostring({number})") });
        }
        self.repeat_by_key(body, form, positions, &element_picks);
        Ok(())
    }

    /// Rewrites `count` or `for_each`, and the `positions` that are still read.
    fn repeat_by_key(
        &mut self,
        body: &Body,
        form: RepetitionForm,
        mut positions: BTreeSet<Span>,
        element_picks: &[ElementPick],
    ) {
        match (form, body.attribute("count")) {
            (_, Some(count)) => {
                for ElementPick { whole, position, rest } in element_picks {
                    self.replace(*whole, format!("each.value{rest}"));
                    positions.remove(position);
                }
                let for_each = format!("for_each = {}", self.for_each());
                self.rewritten_references
                    .extend(count.value.descendants().into_iter().map(|it| it.span));
                self.replace(count.name.span.to(count.value.span), for_each);
            }
            (RepetitionForm::ByPosition { item, key, unused_position }, _) => {
                self.replace(key, self.keying.naming.spell(item));
                unused_position.into_iter().for_each(|it| self.replace(it, ""));
            }
            _ => self.rewritten_references.extend(body.get("for_each").map(|it| plain(it).span)),
        }
        for span in positions {
            let position = self.position();
            self.replace(
                span,
                if self.family.is_counted() { position } else { format!("tostring({position})") },
            );
        }
    }

    /// The new `for_each` expression, in which `each.value` is the element.
    fn for_each(&mut self) -> String {
        let (Keying { naming, is_of_strings, .. }, list, item) =
            (self.keying, self.list(), self.item());
        match naming.is_itself() && *is_of_strings {
            true => format!("toset({list})"),
            false => format!("{{ for {item} in {list} : {} => {item} }}", naming.spell(&item)),
        }
    }

    /// Rewrites a reference to the family's block `name`, at `span` in `block`, so that it has the
    /// same value as before. For example, `aws_instance.node[*].id` becomes
    /// `[for host in var.hosts : aws_instance.node[host].id]`.
    fn rewrite_reference(&mut self, name: &str, span: Span, block: &'a Block) {
        let all = block.body.expressions();
        let around = all.iter().copied().find(|it| it.children().iter().any(|it| it.span == span));
        let is_length =
            |it: &Expr| matches!(&it.kind, ExprKind::Call(call) if call.name.text == "length");
        if around.is_some_and(is_length) {
            return;
        }
        // The rest of a splat, such as `.id`, moves inside the new `for`. So the `for` needs a
        // variable name that the block does not already use.
        let is_free = |name: &String| {
            !all.iter().any(|it| matches!(&it.kind, ExprKind::Variable(used) if used == name))
        };
        let (list, preferred_name, naming) = (self.list(), self.item(), &self.keying.naming);
        let numbered = (2..).map(|it| format!("{preferred_name}{it}"));
        let item = [preferred_name.clone(), format!("each_{preferred_name}")]
            .into_iter()
            .chain(numbered)
            .find(is_free)
            .unwrap_or_default();
        let instance = format!("{name}[{}]", naming.spell(&item));
        if let Some(ExprKind::Index(from, at)) = around.map(|it| &it.kind)
            && let Some(path) = naming.accessor().filter(|_| from.span == span)
            && around.is_some_and(|it| self.code.text(it.span).ends_with(']'))
        {
            self.replace(Span { end: at.span.start, ..at.span }, format!("{list}["));
            return self.replace(Span { start: at.span.end, ..at.span }, format!("]{path}"));
        }
        let splat = around.and_then(|it| Some((it.span, self.code.splat(it)?)));
        let (whole, rest) =
            splat.filter(|it| it.1.0.span == span).map_or((span, ""), |it| (it.0, it.1.1));
        let new = match self.family.is_counted() {
            true => format!("[for {item} in {list} : {instance}{rest}]"),
            false => format!("{{ for position, {item} in {list} : position => {instance} }}"),
        };
        self.replace(if self.family.is_counted() { whole } else { span }, new);
    }

    /// Rewrites the remaining references to `member`, so that each still yields the instances as
    /// the same list or map, in the same order.
    fn references(&mut self, member: &Declared) -> Result<(), Refusal> {
        let (code, name) = (self.code, &member.name);
        for block in code.blocks() {
            let triggers = block
                .body
                .blocks_of("lifecycle")
                .filter_map(|it| it.body.get("replace_triggered_by"));
            let addresses: Vec<&Expr> = block
                .body
                .get("depends_on")
                .into_iter()
                .chain(triggers)
                .flat_map(Expr::children)
                .collect();
            let all = block
                .body
                .expressions()
                .into_iter()
                .filter(|it| declared_name(it).as_ref() == Some(name))
                .map(|it| it.span);
            for span in Vec::from_iter(all.filter(|it| {
                !self.rewritten_references.contains(it)
                    && addresses.iter().all(|address| address.span != *it)
            })) {
                // Some references cannot be wrapped in a `for`. `moved`, `import`, `removed`,
                // `depends_on` and `replace_triggered_by` take only plain addresses. In a data
                // source, a reference to the whole resource could defer the read until apply.
                let cannot_be_rewritten =
                    matches!(&*block.kind.text, "moved" | "import" | "removed" | "data")
                        || addresses.iter().any(|it| it.span.contains(span));
                if cannot_be_rewritten || block.span == member.block.span {
                    return Err(code.in_use(span));
                }
                self.rewrite_reference(name, span, block);
            }
        }
        Ok(())
    }
}

/// Whether `span` is in a place where Terraform allows neither `each.value` nor locals.
fn takes_only_keys(block: &Block, span: Span) -> bool {
    let runs_on_destroy =
        |it: &Block| it.kind.text == "provisioner" && it.body.get("when").is_some();
    let is_restricted = |it: &Block| {
        runs_on_destroy(it)
            || (it.kind.text == "connection" && block.body.blocks.iter().any(runs_on_destroy))
    };
    let triggers = block
        .body
        .blocks_of("lifecycle")
        .filter_map(|it| it.body.get("replace_triggered_by"))
        .map(|it| it.span);
    block
        .body
        .blocks
        .iter()
        .filter(|it| is_restricted(it))
        .map(|it| it.span)
        .chain(triggers)
        .any(|it| it.contains(span))
}
