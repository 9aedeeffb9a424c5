//! Observes a run to record what identifies each instance besides its arguments: the element that
//! it is made for, what uses it, its provider's settings and its provisioners.

use std::collections::BTreeMap;

use tfchurn_sim::address::{Address, Key};
use tfchurn_sim::config::{Config, ModuleId, NodeId, NodeKind, Term};
use tfchurn_sim::eval::{Error, Observer};
use tfchurn_sim::plan::{HindsightOptions, Planner};
use tfchurn_sim::state::State;
use tfchurn_sim::value::{MapKind, Marks, Origin, Text, Value};

/// A declaration, with the keys of the module instance that it is in.
type NodeInstance = (NodeId, Vec<Key>);

pub(super) struct Observations<'a> {
    pub config: &'a Config,
    /// Each instance's arguments, marked with the instances that they refer to.
    pub arguments: BTreeMap<Address, Value>,
    /// The values of outputs, and the arguments of calls to modules whose code is missing, by name and
    /// module keys. They are marked in the same way as `arguments`.
    pub outputs: BTreeMap<(String, Vec<Key>), Value>,
    /// The collection that each block is repeated over: `list` in `count = length(list)`, or the value
    /// of `for_each`.
    pub collections: BTreeMap<NodeInstance, Value>,
    pub variables: BTreeMap<(ModuleId, Vec<Key>), BTreeMap<Text, Value>>,
    /// Values that affect an object but are not its arguments, such as provider settings and
    /// provisioners. Each list of module keys has the instance's own key appended.
    pub side_inputs: BTreeMap<NodeInstance, Value>,
    /// Indexed by `Origin`.
    origins: Vec<OriginKind>,
    node: Option<NodeId>,
    module_keys: Vec<Key>,
    /// The value of the last term. When the evaluator leaves a `length` call, this is its operand.
    last: Value,
}

/// What an origin mark on a value means.
enum OriginKind {
    Instance(Address),
    LengthOf(Value),
}

impl<'a> Observations<'a> {
    /// A run that fails is observed as far as it got.
    pub fn of(planner: &Planner<'a>, state: &State, options: HindsightOptions) -> Observations<'a> {
        let (arguments, outputs, collections, variables, side_inputs, origins, node, module_keys) =
            Default::default();
        let (config, last) = (planner.config, Value::NULL);
        let mut observations = Observations {
            config,
            arguments,
            outputs,
            collections,
            variables,
            side_inputs,
            origins,
            node,
            module_keys,
            last,
        };
        _ = planner.run_hindsight_observed(state, options, &mut observations);
        observations
    }

    /// The managed instances that `value` was computed from, ignoring marks on its children.
    pub fn referenced_instances<'v>(
        &'v self,
        value: &'v Value,
    ) -> impl Iterator<Item = &'v Address> {
        let origins = value.marks().into_iter().flat_map(|it| &it.origins);
        origins.filter_map(|it| match self.origins.get(it.0 as usize)? {
            OriginKind::Instance(address) => Some(address),
            OriginKind::LengthOf(_) => None,
        })
    }

    fn origin(&mut self, marked: OriginKind) -> Origin {
        self.origins.push(marked);
        Origin(self.origins.len() as u32 - 1)
    }
}

impl Observer for Observations<'_> {
    fn node(&mut self, node: Option<NodeId>) {
        self.node = node;
    }

    fn module_instance(&mut self, keys: &[Key]) {
        self.module_keys = keys.into();
    }

    fn leave(&mut self, term: &Term, outcome: Result<Value, Error>) -> Result<Value, Error> {
        let mut value = outcome?;
        if matches!(term.call(), Some(("length", _))) && std::ptr::eq(term, term.unshared()) {
            let origin = self.origin(OriginKind::LengthOf(self.last.clone()));
            // Clear the list's own marks, since using `length(list)` is not a reference to its instances.
            value = value.edit_marks(&|it| it.origins.clear()).with_origin(origin);
        }
        self.last = value.clone();
        Ok(value)
    }

    fn repetition(&mut self, node: NodeId, value: &Value) {
        let count = value.as_number().and_then(|it| it.to_usize());
        let origins = value.marks().into_iter().flat_map(|it| &it.origins);
        let mut measured = origins.filter_map(|it| match self.origins.get(it.0 as usize)? {
            OriginKind::LengthOf(list) if Some(list.children().len()) == count => Some(list),
            _ => None,
        });
        // Take the last `length` that was evaluated. In `length(a) > 0 ? length(b) : 0`, that is `b`.
        let collection = if count.is_some() { measured.next_back() } else { Some(value) };
        let site = (node, self.module_keys.clone());
        self.collections.extend(collection.map(|it| (site, it.clone())));
    }

    fn arguments(&mut self, address: &Address, arguments: &Value) {
        self.arguments.insert(address.clone(), arguments.clone());
    }

    fn instance(&mut self, address: &Address, value: Value) -> Value {
        let Some(map) = value.as_map() else { return value };
        // A data source's result is a function of its arguments, so it inherits their origins.
        let marks = match address.is_managed() {
            true => Value::NULL.with_origin(self.origin(OriginKind::Instance(address.clone()))),
            false => self
                .arguments
                .get(address)
                .map_or(Value::NULL, |it| Value::NULL.with_deep_marks_of(it)),
        };
        let marks = Marks { origins: marks.deep_marks().origins, ..Marks::default() };
        let mark = |it: &Value| it.clone().with_marks(marks.clone());
        let kind = match map.kind() {
            MapKind::Open(rest) => MapKind::Open(mark(rest)),
            closed => closed.clone(),
        };
        Value::keyed(kind, map.keys().clone(), map.values().iter().map(mark).collect())
    }

    fn declared(&mut self, node: NodeId, value: &Value) {
        let (declaration, keys) = (&self.config[node], self.module_keys.clone());
        match declaration.kind {
            NodeKind::Variable(_) => {
                _ = self
                    .variables
                    .entry((declaration.module, keys))
                    .or_default()
                    .insert(declaration.name.clone(), value.clone())
            }
            NodeKind::Output { .. } => {
                _ = self.outputs.insert((self.config.describe(node), keys), value.clone())
            }
            _ => {}
        }
    }

    fn wants_side_inputs(&self) -> bool {
        true
    }

    fn side_input(&mut self, node: NodeId, key: &Key, value: &Value) {
        let keys = Vec::from_iter(self.module_keys.iter().chain([key]).cloned());
        if self.config.missing_modules.contains_key(&node) {
            self.outputs.insert((self.config.describe(node), keys.clone()), value.clone());
        }
        self.side_inputs.insert((node, keys), value.clone());
    }
}
