//! The new keys: one for each old instance, and no two alike, whatever the values are.

use std::collections::BTreeSet;

use tfchurn_sim::config::{ModuleId, NodeId, NodeKind, Term};
use tfchurn_sim::eval::{Error, Observer};
use tfchurn_sim::plan::Eager;
use tfchurn_sim::scenario::World;
use tfchurn_sim::semantics::{Quirks, Semantics};
use tfchurn_sim::source::Span;
use tfchurn_sim::syntax::{Expr, ExprKind, For};
use tfchurn_sim::value::{Text, Type, Value, is_identifier};

use super::{Refusal, Target, reach};

/// Members that name an element by themselves.
const NAMING: [&str; 3] = ["name", "key", "id"];
/// Functions that give a list, whatever they are given.
const LISTING: [&str; 12] = [
    "compact",
    "concat",
    "csvdecode",
    "distinct",
    "flatten",
    "keys",
    "range",
    "slice",
    "sort",
    "split",
    "tolist",
    "values",
];

pub(super) struct Keying<'a> {
    pub form: Form<'a>,
    pub list: &'a Expr,
    pub naming: Naming,
    /// Whether the list is written out in the code, so that its names are seen to differ.
    pub is_written_out: bool,
    pub is_of_strings: bool,
    /// For the values at hand, by position.
    pub keys: Vec<Text>,
    /// Every declaration that the keys depend on.
    pub sources: Vec<NodeId>,
}

/// The ways to write "one instance for each element" that are sure to mean it.
#[derive(Clone, Copy)]
pub(super) enum Form<'a> {
    /// `count = length(list)`.
    Length,
    /// `count = condition ? length(list) : 0`, or the other way round.
    LengthIf { condition: &'a Expr, is_negated: bool },
    /// `for_each = { for position, item in list : position => … }`.
    ByPosition { position: &'a str, key: Span },
}

/// The members of an element that make its name. With none, the element is its own name.
pub(super) struct Naming(Vec<Text>);

impl<'a> Keying<'a> {
    pub fn of(target: &Target<'a>, world: &World, semantics: Semantics) -> Result<Self, Refusal> {
        let (config, body) = (target.config, &target.block.body);
        let (form, list) =
            match (body.get("count"), body.get("for_each").map(|it| &plain(it).kind)) {
                (Some(count), _) => of_count(target, count),
                (_, Some(ExprKind::For(each))) => of_for_each(target, each),
                _ => None,
            }
            .ok_or(Refusal::NoList)?;
        let repetition = target.resource.repetition.term().ok_or(Refusal::NoList)?;
        reach::check_term(repetition)?;
        let decisive = if let Form::ByPosition { .. } = form { list.span } else { repetition.span };
        let named = config[target.node].references.iter().filter(|it| decisive.contains(it.span));
        let upstream = config.graph.upstream(named.map(|it| it.node));
        let sources: Vec<NodeId> = upstream.iter().collect();
        let is_given =
            |id: &NodeId| config[*id].variable().is_some() && config[*id].module == ModuleId::ROOT;

        let mut sampler = Sampler(list.span, None);
        _ = world.planner(semantics).carry_out_observed(
            &world.state,
            Eager::default(),
            &mut sampler,
        );
        let elements = sampler.1.filter(|it| it.as_seq().is_some_and(|seq| !seq.is_set()));
        let elements = elements.ok_or(Refusal::NoList)?;
        if elements.contents().sensitive {
            return Err(Refusal::WouldShowText);
        }
        let naming = Naming::of(target, elements.children()).ok_or(Refusal::NoName)?;
        let keys = naming.keys(elements.children()).ok_or(Refusal::NoName)?;
        let is_written_out = matches!(form, Form::Length | Form::ByPosition { .. })
            && !sources.iter().any(is_given)
            && matches!(target.definition(list).kind, ExprKind::Tuple(_));
        let is_of_strings = elements.children().iter().all(|it| it.as_text().is_some());
        Ok(Keying { form, list, naming, is_written_out, is_of_strings, keys, sources })
    }
}

fn of_count<'a>(target: &Target<'a>, count: &'a Expr) -> Option<(Form<'a>, &'a Expr)> {
    let measured = |expr: &'a Expr| match &target.definition(expr).kind {
        ExprKind::Call(call) if call.name.text == "length" && !call.spreads => {
            call.arguments.first()
        }
        _ => None,
    };
    let is_zero =
        |expr: &Expr| matches!(&plain(expr).kind, ExprKind::Number(it) if it.to_usize() == Some(0));
    match &target.definition(count).kind {
        ExprKind::Conditional { condition, then, otherwise } => {
            let is_negated = is_zero(then);
            let (length, zero) = if is_negated { (otherwise, then) } else { (then, otherwise) };
            is_zero(zero).then_some(Form::LengthIf { condition, is_negated }).zip(measured(length))
        }
        _ => Some((Form::Length, measured(count)?)),
    }
}

fn of_for_each<'a>(target: &Target<'a>, each: &'a For) -> Option<(Form<'a>, &'a Expr)> {
    let (position, key, list) =
        (each.header.key_name.as_ref()?, each.key.as_ref()?, &each.header.collection);
    let written = match &plain(key).kind {
        ExprKind::Call(call) if call.name.text == "tostring" => call.arguments.first()?,
        _ => plain(key),
    };
    let is_position = matches!(&written.kind, ExprKind::Variable(name) if name == position);
    (is_position && !each.groups && target.is_list(list))
        .then_some((Form::ByPosition { position, key: key.span }, list))
}

/// Without parentheses, or quotes around a lone interpolation.
pub(super) fn plain(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Parentheses(inner) | ExprKind::Interpolation(inner) => plain(inner),
        _ => expr,
    }
}

/// The two names of a reference such as `local.zones`.
pub(super) fn reference(expr: &Expr) -> Option<(&str, &str)> {
    let ExprKind::Attribute(base, name) = &expr.kind else { return None };
    let ExprKind::Variable(root) = &base.kind else { return None };
    Some((root, &name.text))
}

impl<'a> Target<'a> {
    /// What `expr` stands for, with locals followed.
    fn definition(&self, expr: &'a Expr) -> &'a Expr {
        let blocks = self.config[self.config[self.node].module].blocks.iter();
        let mut locals = blocks.filter(|it| it.kind.text == "locals");
        let local = reference(plain(expr)).filter(|(root, _)| *root == "local");
        let defined = local.and_then(|(_, name)| locals.find_map(|it| it.body.get(name)));
        defined.map_or(plain(expr), |it| self.definition(it))
    }

    /// Whether `expr` is a list for every value that the code admits, and never a map or a set.
    fn is_list(&self, expr: &'a Expr) -> bool {
        let expr = self.definition(expr);
        match (&expr.kind, reference(expr)) {
            (ExprKind::Tuple(_), _) => true,
            (ExprKind::For(each), _) => each.key.is_none(),
            (ExprKind::Call(call), _) => LISTING.contains(&call.name.text.as_str()),
            (_, Some(("var", name))) => self.config.nodes_of(self.config[self.node].module).any(|(_, it)| {
                matches!(&it.kind, NodeKind::Variable(own) if it.name == name && matches!(own.constraint.ty(), Type::List(_)))
            }),
            _ => false,
        }
    }

    /// Whether a change to any of `members` replaces the instance as the code stands, so that a
    /// change of its key costs nothing more.
    fn is_replaced_by(&self, members: &[Text]) -> bool {
        let (resource, body) = (self.resource, &self.block.body);
        let replaces =
            |name: &str| resource.schema.field(name).is_some_and(|it| it.on_change.replaces());
        let forcing = body.attributes.iter().filter(|it| replaces(&it.name.text));
        let read: BTreeSet<&str> = (forcing.flat_map(|it| it.value.descendants()))
            .filter_map(|it| match &it.kind {
                ExprKind::Attribute(_, name) => Some(name.text.as_str()),
                ExprKind::Index(_, key) => key.as_str(),
                _ => None,
            })
            .collect();
        resource.has_schema
            && resource.lifecycle.ignored.is_empty()
            && members.iter().all(|it| read.contains(it.as_str()))
    }
}

impl Naming {
    fn of(target: &Target, elements: &[Value]) -> Option<Naming> {
        let Some(first) = elements.first()?.as_map() else { return Some(Naming(Vec::new())) };
        let single = NAMING.iter().map(|&name| Naming(vec![name.into()]));
        let mut all = first.keys().to_vec();
        // What varies slowest comes first, as in `server/device`.
        all.sort_by_key(|key| {
            elements.windows(2).filter(|it| it[0].get(key) != it[1].get(key)).count()
        });
        let is_whole = all.iter().all(|it| is_identifier(it)) && !all.is_empty();
        let whole = (is_whole && target.is_replaced_by(&all)).then_some(Naming(all));
        single.chain(whole).find(|naming| naming.keys(elements).is_some())
    }

    /// `None` unless each element has a name of its own, which is used as it is.
    fn keys(&self, elements: &[Value]) -> Option<Vec<Text>> {
        let text = |value: &Value| {
            let text = value.convert(&Type::String, Quirks::NONE).ok()?.as_text()?.clone();
            (!value.has_made_up() && !text.contains('#')).then_some(text)
        };
        let key = |element: &Value| {
            let parts: Option<Vec<Text>> = match self.is_itself() {
                true => Some(vec![text(element)?]),
                false => self.0.iter().map(|it| text(element.get(it)?)).collect(),
            };
            Some(Text::from(parts?.join("/")))
        };
        let keys: Vec<Text> = elements.iter().map(key).collect::<Option<_>>()?;
        (BTreeSet::from_iter(&keys).len() == keys.len()).then_some(keys)
    }

    pub fn is_itself(&self) -> bool {
        self.0.is_empty()
    }

    /// The name of `item`, as code.
    pub fn spell(&self, item: &str) -> String {
        match &self.0[..] {
            [] => item.into(),
            [only] => format!("{item}.{only}"),
            several => {
                let parts: Vec<_> = several.iter().map(|it| format!("${{{item}.{it}}}")).collect();
                format!("\"{}\"", parts.join("/"))
            }
        }
    }
}

/// Keeps the value of the expression at one place.
struct Sampler(Span, Option<Value>);

impl Observer for Sampler {
    fn leave(&mut self, term: &Term, outcome: Result<Value, Error>) -> Result<Value, Error> {
        if term.span == self.0 {
            self.1 = outcome.clone().ok();
        }
        outcome
    }
}
