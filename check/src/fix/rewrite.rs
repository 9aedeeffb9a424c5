//! The new text. It works on the syntax, which also has what the simulator leaves out: provisioners,
//! providers, imports and checks.

use std::collections::BTreeMap;

use tfchurn_sim::address::Address;
use tfchurn_sim::source::{FileId, Span};
use tfchurn_sim::syntax::{Block, Body, Expr, ExprKind};

use super::keys::{Form, Keying, plain, reference};
use super::{Refusal, Target};

/// The new text of each file that changes.
pub(super) type Texts = BTreeMap<FileId, String>;

const KEYS_COMMENT: &str = "A name that is repeated gets its position too, so no instance is lost.";

struct Rewrite<'a> {
    target: &'a Target<'a>,
    keying: &'a Keying<'a>,
    replacements: Vec<(Span, String)>,
    locals: Vec<(String, String)>,
}

pub(super) fn texts(
    target: &Target,
    keying: &Keying,
    moves: &[(Address, Address)],
) -> Result<Texts, Refusal> {
    let mut rewrite = Rewrite { target, keying, replacements: Vec::new(), locals: Vec::new() };
    let references = rewrite.references()?;
    match keying.form {
        Form::ByPosition { position, key } => rewrite.change_key(position, key, &references)?,
        _ => rewrite.replace_count(&references)?,
    }
    let (block, extent) = (&target.resource.name.block, target.block.span);
    let mut added = rewrite.locals_block();
    for (old, new) in moves {
        added +=
            &format!("\n\nmoved {{\n  from = {block}{}\n  to   = {block}{}\n}}", old.key, new.key);
    }
    let mut replacements = rewrite.replacements;
    replacements.push((Span { start: extent.end, ..extent }, added));
    replacements.sort();
    let mut texts = Texts::new();
    for (span, new) in replacements.into_iter().rev() {
        let text = texts
            .entry(span.file)
            .or_insert_with(|| target.config.sources[span.file].text.to_string());
        let new = match text.contains("\r\n") {
            true => new.replace("\r\n", "\n").replace('\n', "\r\n"),
            false => new,
        };
        text.get(span.range()).ok_or(Refusal::FailsInSimulation)?;
        text.replace_range(span.range(), &new);
    }
    Ok(texts)
}

impl Rewrite<'_> {
    fn text(&self, span: Span) -> &str {
        self.target.config.sources[span.file].text.get(span.range()).unwrap_or_default()
    }

    fn in_use(&self, span: Span) -> Refusal {
        let place = self.target.config.sources.place(span);
        Refusal::KeysInUse(format!("{}:{}", place.file.path.display(), place.line()))
    }

    /// Adds a local named after the resource, and gives the reference to it.
    fn local(&mut self, suffix: &str, value: String) -> String {
        let block = &self.target.resource.name.block;
        let name = format!("{}_{}_{suffix}", block.kind, block.name);
        self.locals.push((name.clone(), value));
        format!("local.{name}")
    }

    fn locals_block(&self) -> String {
        let width = self.locals.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
        let lines = self.locals.iter().map(|(name, value)| format!("  {name:width$} = {value}\n"));
        match (self.locals.is_empty(), self.keying.is_written_out) {
            (true, _) => String::new(),
            (_, true) => format!("\n\nlocals {{\n{}}}", lines.collect::<String>()),
            _ => format!("\n\n# {KEYS_COMMENT}\nlocals {{\n{}}}", lines.collect::<String>()),
        }
    }

    /// A reference to the list of keys, which has one for each instance, in the old order. Names
    /// lose any `#`, so one with its position added is like no other.
    fn keys(&mut self) -> String {
        let Keying { form, list, naming, .. } = self.keying;
        let (list, name) = (self.text(list.span), naming.spell("item"));
        let all = format!(r##"[for item in {list} : try(replace({name}, "#", "_"), "")]"##);
        let names = match *form {
            Form::LengthIf { condition, is_negated: false } => {
                format!("{} ? {all} : []", self.text(condition.span))
            }
            Form::LengthIf { condition, .. } => {
                format!("{} ? [] : {all}", self.text(condition.span))
            }
            _ => all,
        };
        let names =
            self.local("names", if names.contains('\n') { format!("({names})") } else { names });
        let key = format!(r##"index({names}, name) == at ? name : "${{name}}#${{at}}""##);
        self.local("keys", format!("[for at, name in {names} : {key}]"))
    }

    /// The uses of the resource's instances elsewhere in its module.
    fn references(&self) -> Result<Vec<Span>, Refusal> {
        let (config, own) = (self.target.config, &self.target.resource.name.block);
        let is_own = |expr: &&Expr| reference(expr) == Some((&own.kind, &own.name));
        let mut found = Vec::new();
        for block in config[config[self.target.node].module].blocks.iter() {
            let all = block.body.expressions().into_iter().filter(is_own);
            let ordering = block.body.get("depends_on").map(Expr::children).unwrap_or_default();
            let lifecycle = block.body.blocks_of("lifecycle");
            let triggers: Vec<_> =
                lifecycle.filter_map(|it| it.body.get("replace_triggered_by")).collect();
            for span in
                all.map(|it| it.span).filter(|it| ordering.iter().all(|own| own.span != *it))
            {
                // These take addresses and no locals, and a data source is read later if it names one.
                let is_fixed = matches!(&*block.kind.text, "moved" | "import" | "removed" | "data")
                    || ordering.iter().chain(&triggers).any(|it| it.span.contains(span));
                if is_fixed || block.span == self.target.block.span {
                    return Err(self.in_use(span));
                }
                found.push(span);
            }
        }
        let name = format!("{}.{}", own.kind, own.name);
        let outer = config.modules.iter().flat_map(|module| module.blocks.iter());
        let by_address = outer.filter(|it| matches!(&*it.kind.text, "moved" | "import"));
        let mut naming = by_address.filter(|it| self.text(it.span).contains(&name));
        naming.next().map_or(Ok(found), |block| Err(self.in_use(block.span)))
    }

    fn uses(&self, body: &Body, name: (&str, &str)) -> Vec<Span> {
        let all = body.expressions().into_iter().filter(|it| reference(it) == Some(name));
        all.map(|it| it.span).collect()
    }

    fn change_key(
        &mut self,
        position: &str,
        key: Span,
        references: &[Span],
    ) -> Result<(), Refusal> {
        let positions = self.uses(&self.target.block.body, ("each", "key"));
        if let Some(&span) = references.iter().chain(&positions).next() {
            return Err(self.in_use(span));
        }
        let item = match self.target.block.body.get("for_each").map(|it| &plain(it).kind) {
            Some(ExprKind::For(each)) => each.header.value_name.as_str(),
            _ => return Err(Refusal::NoList),
        };
        let new = match self.keying.is_written_out {
            true => self.keying.naming.spell(item),
            false => format!("{}[{position}]", self.keys()),
        };
        self.replacements.push((key, new));
        Ok(())
    }

    fn replace_count(&mut self, references: &[Span]) -> Result<(), Refusal> {
        let (body, Keying { list, naming, is_written_out, .. }) =
            (&self.target.block.body, self.keying);
        // `each.value` may not stand in these.
        let is_restricted =
            |it: &&Block| it.kind.text == "lifecycle" || it.body.get("when").is_some();
        let restricted = body.blocks.iter().filter(is_restricted);
        let shared_connection = body
            .blocks_of("connection")
            .filter(|_| body.blocks_of("provisioner").any(|it| it.body.get("when").is_some()));
        let mut fixed = restricted
            .chain(shared_connection)
            .flat_map(|it| self.uses(&it.body, ("count", "index")));
        if let Some(span) = fixed.next().or_else(|| shadows_each(body)) {
            return Err(self.in_use(span));
        }
        let (list, name) = (self.text(list.span).to_owned(), naming.spell("item"));
        let positions = self.uses(body, ("count", "index"));
        let picks = body.expressions().into_iter().filter(|it| self.picks_from(it, &list));
        let picks: Vec<Span> = picks.map(|it| it.span).collect();
        let is_text = self.keying.is_of_strings;
        let (for_each, replaced, in_order) = match (*is_written_out, picks.len() == positions.len())
        {
            (false, _) => {
                let keys = self.keys();
                (
                    format!("{{ for position, key in {keys} : key => position }}"),
                    positions,
                    ("key", keys, "key".into()),
                )
            }
            (true, true) if naming.is_itself() && is_text => {
                (format!("toset({list})"), picks, ("item", list, name))
            }
            (true, true) => {
                (format!("{{ for item in {list} : {name} => item }}"), picks, ("item", list, name))
            }
            (true, false) => (
                format!("{{ for position, item in {list} : {name} => position }}"),
                positions,
                ("item", list, name),
            ),
        };
        let count = body.attribute("count").ok_or(Refusal::NoList)?;
        self.replacements
            .push((count.name.span.to(count.value.span), format!("for_each = {for_each}")));
        self.replacements.extend(replaced.into_iter().map(|span| (span, "each.value".into())));
        if !references.is_empty() {
            let (block, (item, list, key)) = (&self.target.resource.name.block, in_order);
            let local = self.local("in_order", format!("[for {item} in {list} : {block}[{key}]]"));
            self.replacements.extend(references.iter().map(|&span| (span, local.clone())));
        }
        Ok(())
    }

    /// Whether `expr` is `list[count.index]` or `element(list, count.index)`.
    fn picks_from(&self, expr: &Expr, list: &str) -> bool {
        let is_pick = matches!(&expr.kind, ExprKind::Call(call) if call.name.text == "element")
            || matches!(expr.kind, ExprKind::Index(..));
        matches!(expr.children()[..], [from, at] if is_pick
            && self.text(from.span) == list
            && reference(at) == Some(("count", "index")))
    }
}

/// Where the body gives the name `each` a meaning of its own.
fn shadows_each(body: &Body) -> Option<Span> {
    let is_each = |it: &&Expr| matches!(&it.kind, ExprKind::Variable(name) if name == "each");
    body.expressions().into_iter().find(is_each).map(|it| it.span)
}
