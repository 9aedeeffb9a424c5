//! The new text of a family: keyed by name, its references adapted, and a `moved` block for each instance.

use std::collections::BTreeSet;

use tfchurn_oracles::moved::MovedBlock;
use tfchurn_sim::address::Pattern;
use tfchurn_sim::config::ModuleId;
use tfchurn_sim::source::Span;
use tfchurn_sim::syntax::{Block, Body, Expr, ExprKind};
use tfchurn_sim::value::Value;

use super::code::{Code, Declared, declared_name, pick, plain, reference};
use super::draft::Draft;
use super::family::{Family, Form};
use super::keys::Keying;
use super::reach::{Root, folder_of};
use crate::report::refusal::Refusal;

const KEYS_COMMENT: &str =
    "# A name that is repeated gets its position too, so no instance is lost.";
const NUMBERS_COMMENT: &str =
    "# Each instance keeps its number for good. Give a new one a number that is free.";

/// Which uses of a position become a number that stays with the instance's name.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Pinning {
    None,
    /// All but those that pick from a list.
    Arithmetic,
    /// All but those that pick from the family's own list.
    OtherLists,
}

struct Rekeying<'a> {
    family: &'a Family<'a>,
    code: Code<'a>,
    keying: &'a Keying,
    pinning: Pinning,
    draft: Draft,
    /// Each with its comment, name and value.
    locals: Vec<(Option<&'static str>, String, String)>,
    /// The references to members that need no more adapting.
    adapted: BTreeSet<Span>,
}

pub(super) fn draft(
    family: &Family,
    keying: &Keying,
    roots: &[Root],
    pinning: Pinning,
) -> Result<Draft, Refusal> {
    let code = family.code;
    let mut own = Rekeying {
        family,
        code,
        keying,
        pinning,
        draft: Draft::default(),
        locals: Vec::new(),
        adapted: BTreeSet::new(),
    };
    for (member, form) in &family.members {
        own.member(member, *form)?;
    }
    for (member, _) in &family.members {
        own.references(member)?;
    }
    let Rekeying { mut draft, locals, .. } = own;
    if !locals.is_empty() {
        let line = |(comment, name, value): &(Option<&str>, _, _)| {
            comment.map(|it| format!("  {it}\n")).unwrap_or_default()
                + &format!("  {name} = {value}\n")
        };
        draft.add_after(
            code.config,
            family.members[0].0.block.span,
            &format!("locals {{\n{}}}", locals.iter().map(line).collect::<String>()),
        );
    }
    for (root, moves) in roots.iter().zip(&keying.moves) {
        let top = Code { config: &root.module.config, module: ModuleId::ROOT };
        let owner = |it: &Pattern| {
            it.modules
                .first()
                .map(|it| format!("module.{}", it.0))
                .or(it.resource.as_ref().map(|it| it.0.to_string()))
        };
        let mut of_unit = Vec::new();
        for declared in top.declarations() {
            let own =
                moves.iter().filter(|it| owner(&it.0).as_ref() == Some(&declared.name)).cloned();
            let blocks: Vec<String> = own
                .map(|(from, to)| MovedBlock { within: Vec::new(), from, to }.to_string())
                .collect();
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
    draft.moves = keying.moves[0].iter().cloned().collect();
    draft.rekeyed = family.members.iter().map(|it| (folder_of(code), it.0.name.clone())).collect();
    Ok(draft)
}

impl<'a> Rekeying<'a> {
    fn replace(&mut self, span: Span, new: impl Into<String>) {
        self.draft.replace(self.code.config, span, new);
    }

    /// Adds a local, unless it is there, and gives the reference to it.
    fn local(
        &mut self,
        stem: &str,
        suffix: &str,
        comment: Option<&'static str>,
        value: String,
    ) -> String {
        let numbered = (2..).map(|it| format!("{stem}_{suffix}_{it}"));
        let mut names = std::iter::once(format!("{stem}_{suffix}")).chain(numbered);
        let name = names
            .find(|name| self.code.local(name).is_none_or(|it| self.code.text(it.span) == value))
            .unwrap_or_default();
        if self.code.local(&name).is_none() && self.locals.iter().all(|it| it.1 != name) {
            self.locals.push((comment, name.clone(), value));
        }
        format!("local.{name}")
    }

    fn stem(&self) -> String {
        reference(plain(self.family.list))
            .map_or_else(|| self.family.members[0].0.name.replace('.', "_"), |it| it.1.into())
    }

    /// A reference to the list of keys, which has one for each instance, in the old order. Names
    /// lose any `#`, so one with its position added is like no other.
    fn keys(&mut self) -> String {
        let (code, stem) = (self.code, self.stem());
        let (list, name) = (code.text(self.family.list.span), self.keying.naming.spell("item"));
        if self.keying.is_written_out {
            return self.local(
                &stem,
                "keys",
                None,
                format!("[for item in {list} : tostring({name})]"),
            );
        }
        let all = format!(r##"[for item in {list} : try(replace({name}, "#", "_"), "")]"##);
        let names = match self.family.form() {
            Form::LengthIf { condition, is_negated: false } => {
                format!("{} ? {all} : []", code.text(condition.span))
            }
            Form::LengthIf { condition, .. } => {
                format!("{} ? [] : {all}", code.text(condition.span))
            }
            _ => all,
        };
        let names = self.local(
            &stem,
            "labels",
            Some(KEYS_COMMENT),
            if names.contains('\n') { format!("({names})") } else { names },
        );
        let key = format!(r##"index({names}, name) == at ? name : "${{name}}#${{at}}""##);
        self.local(&stem, "keys", None, format!("[for at, name in {names} : {key}]"))
    }

    fn number(&mut self) -> Result<String, Refusal> {
        let keys = self.keying.positions.as_ref().ok_or(Refusal::PositionMatters)?;
        let lines: String = keys
            .iter()
            .enumerate()
            .map(|(at, key)| format!("    {} = {at}\n", Value::string(key)))
            .collect();
        let table =
            self.local(&self.stem(), "numbers", Some(NUMBERS_COMMENT), format!("{{\n{lines}  }}"));
        self.draft.note = Some(format!("a new element now needs a number in `{table}`"));
        Ok(format!("{table}[each.key]"))
    }

    fn member(&mut self, member: &Declared<'a>, form: Form) -> Result<(), Refusal> {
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
        let (mut own_picks, mut other_picks) = (Vec::new(), BTreeSet::new());
        for (whole, (from, at)) in
            all.iter().filter_map(|it| Some((it.span, pick(it).filter(|it| is_position(it.1))?)))
        {
            let (source, rest) = code.splat(from).unwrap_or((plain(from), ""));
            if let Some((sibling, _)) = self
                .family
                .members
                .iter()
                .find(|it| declared_name(source).as_ref() == Some(&it.0.name))
            {
                self.replace(whole, format!("{}[each.key]{rest}", sibling.name));
                self.adapted.insert(source.span);
                positions.remove(&plain(at).span);
            } else if code.text(code.definition(from).span)
                == code.text(code.definition(self.family.list).span)
            {
                own_picks.push((whole, plain(at).span));
            } else {
                other_picks.insert(plain(at).span);
            }
        }
        let is_each = |it: &&&Expr| {
            is_counted && matches!(&it.kind, ExprKind::Variable(name) if name == "each")
        };
        let fixed = positions
            .iter()
            .find(|it| takes_only_keys(member.block, **it))
            .or(all.iter().find(is_each).map(|it| &it.span));
        if let Some(&span) = fixed {
            return Err(code.in_use(span));
        }
        let is_pinned = |it: &Span| {
            own_picks.iter().all(|own| own.1 != *it)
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
        self.repeat_by_key(body, form, positions, &own_picks);
        Ok(())
    }

    /// Rewrites `count` or `for_each`, and the `positions` that are still read.
    fn repeat_by_key(
        &mut self,
        body: &Body,
        form: Form,
        positions: BTreeSet<Span>,
        own_picks: &[(Span, Span)],
    ) {
        match (form, body.attribute("count")) {
            (_, Some(count)) => {
                let for_each = self.for_each(&positions, own_picks);
                let measured = count.value.descendants().into_iter().map(|it| it.span);
                self.adapted.extend(measured);
                self.replace(
                    count.name.span.to(count.value.span),
                    format!("for_each = {for_each}"),
                );
                return;
            }
            (Form::ByPosition { item, key, .. }, _) if self.keying.is_written_out => {
                self.replace(key, self.keying.naming.spell(item))
            }
            (Form::ByPosition { position, key, .. }, _) => {
                let keys = self.keys();
                self.replace(key, format!("{keys}[{position}]"));
            }
            _ => self.adapted.extend(body.get("for_each").map(|it| plain(it).span)),
        }
        for span in positions {
            let keys = self.keys();
            self.replace(span, format!("tostring(index({keys}, each.key))"));
        }
    }

    /// `each.value` is the element where that is all that is read, and otherwise its position.
    fn for_each(&mut self, positions: &BTreeSet<Span>, own_picks: &[(Span, Span)]) -> String {
        let Keying { naming, is_written_out, is_of_strings, .. } = self.keying;
        let (list, name) = (self.code.text(self.family.list.span), naming.spell("item"));
        if *is_written_out && own_picks.len() == positions.len() {
            own_picks.iter().for_each(|it| self.replace(it.0, "each.value"));
            return if naming.is_itself() && *is_of_strings {
                format!("toset({list})")
            } else {
                format!("{{ for item in {list} : {name} => item }}")
            };
        }
        positions.iter().for_each(|it| self.replace(*it, "each.value"));
        match (is_written_out, positions.is_empty()) {
            (true, _) => format!("{{ for position, item in {list} : {name} => position }}"),
            (false, true) => format!("toset({})", self.keys()),
            (false, false) => {
                format!("{{ for position, key in {} : key => position }}", self.keys())
            }
        }
    }

    /// Whatever else reads a member gets its instances in their old shape and order.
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
                !self.adapted.contains(it) && addresses.iter().all(|own| own.span != *it)
            })) {
                // These take addresses and no locals, and a data source is read later if it names a resource.
                let is_fixed = matches!(&*block.kind.text, "moved" | "import" | "removed" | "data")
                    || addresses.iter().any(|it| it.span.contains(span));
                if is_fixed || block.span == member.block.span {
                    return Err(code.in_use(span));
                }
                let keys = self.keys();
                let in_order = if self.family.is_counted() {
                    format!("[for key in {keys} : {name}[key]]")
                } else {
                    format!("{{ for position, key in {keys} : position => {name}[key] }}")
                };
                let local = self.local(&name.replace('.', "_"), "in_order", None, in_order);
                self.replace(span, local);
            }
        }
        Ok(())
    }
}

/// Whether `span` is where Terraform lets no `each.value` and no local stand.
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
