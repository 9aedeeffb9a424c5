//! One pass over the declarations in dependency order. Refresh, plan, apply and hindsight all use
//! this pass, and differ only in what they do with each instance. A walk that starts from a
//! snapshot skips the declarations whose values cannot have changed.

use std::sync::Arc;

use super::log::Log;
use super::snapshot::Worklist;
use super::{Phase, Plan, Planner, RunContext, Scope, Walk, moves};
use crate::config::{ModuleId, Node, NodeId, NodeKind, Slot, Variable};
use crate::eval::{Error, EvalHost, Evaluator, Frame, FrameId, Frames, MemoContext, Observer};
use crate::functions::CallTime;
use crate::semantics::Quirk;
use crate::state::State;
use crate::value::{Digest, Marks, Seq, Value};

impl<'a> Planner<'a> {
    pub(crate) fn run(&self, prior: &'a State, phase: Phase<'a>) -> RunContext<'a> {
        let Planner { config, inputs, semantics, snapshot } = *self;
        RunContext { config, inputs, semantics, phase, prior, snapshot, muted: None, hidden: &[] }
    }
}

impl<'a, O: Observer + ?Sized> Walk<'a, O> {
    pub fn new(run: RunContext<'a>, scope: Option<Arc<Scope>>, observer: &'a mut O) -> Walk<'a, O> {
        let RunContext { config, inputs, semantics, phase, prior, .. } = run;
        let moment =
            CallTime { run: prior.serial, entropy: Digest::default(), is_plan: !phase.writes() };
        let surroundings = EvalHost {
            environment: Some(&config.environment),
            semantics,
            moment,
            ..EvalHost::default()
        };
        let mut evaluator = Evaluator::new(surroundings, observer);
        evaluator.literals = Some(&inputs.literals);
        evaluator.excused_spans = Some(&inputs.excused);
        evaluator.memo_context =
            Some(MemoContext::new((&inputs.workspace, &inputs.excused), &inputs.literals));
        if let Some(workspace) = &inputs.workspace {
            evaluator.workspace = workspace.clone();
        }
        let (log, next) = (Log::within(scope), prior.clone());
        Walk {
            run,
            evaluator,
            log,
            next,
            is_dirty: false,
            cached: None,
            each_values: None,
            instance_count: 0,
        }
    }

    /// Runs the walk. Returns the changes, and the state with whatever this phase read or wrote.
    pub fn finish(mut self) -> Result<(Plan, State), Error> {
        let snapshot = self.run.snapshot.filter(|_| self.log.plan.scope.is_none());
        match snapshot.and_then(|it| it.worklist(&self.run)) {
            Some(worklist) => self.revisit(worklist)?,
            None => self.visit_all()?,
        }
        if self.evaluator.observer.wants_side_inputs() {
            self.side_inputs();
        }
        self.evaluator.observer.node(None);
        self.remove_undeclared();
        moves::check_sources(self.run.config, &self.evaluator.frames)?;
        self.log.plan.depends_on_id_order = self.evaluator.depends_on_id_order;
        if self.run.phase.writes() {
            self.next.serial += 1;
            self.next.missing_create_first.clear();
            let scope = &self.log.plan.scope;
            self.next
                .deposed
                .retain(|it| scope.as_ref().is_some_and(|scope| !scope.is_targeted(it)));
            self.next.code = self.log.plan.scope.is_none().then_some(self.run.config.digest);
            if self.next.code.is_some() {
                self.next.order = Some(self.run.config.order.clone());
            }
        }
        Ok((self.log.finish(), self.next))
    }

    pub(super) fn enter_root(&mut self) {
        let slots = self.run.config[ModuleId::ROOT].nodes.len();
        self.evaluator.frames.push(Frame::new(FrameId(0), Arc::default(), Value::NULL, slots));
        self.evaluator.frames.assign_to_module(ModuleId::ROOT, 0);
    }

    fn visit_all(&mut self) -> Result<(), Error> {
        self.enter_root();
        for &id in self.run.config.graph.order() {
            if self.log.plan.scope.as_ref().is_none_or(|scope| scope.has_node(id)) {
                self.visit(id)?;
            }
        }
        Ok(())
    }

    /// Visits only the declarations on the worklist, and adds the dependants of each one that
    /// changes.
    fn revisit(&mut self, mut worklist: Worklist<'a>) -> Result<(), Error> {
        self.evaluator.frames = Frames::over(worklist.layout());
        while let Some(id) = worklist.next() {
            self.is_dirty = self.evaluator.frames.has_new_frames(self.run.config[id].module);
            self.cached = worklist.cached(id).filter(|_| !self.is_dirty);
            self.visit(id)?;
            let has_changes = !self.log.changes_of(id).is_empty();
            if self.is_dirty || has_changes {
                worklist.add_users_of(id);
            }
            if has_changes && matches!(self.run.phase, Phase::Plan) {
                worklist.add_deferrable_by(id);
            }
        }
        worklist.finish(&mut self.log.plan);
        Ok(())
    }

    pub(super) fn has(&self, quirk: Quirk) -> bool {
        self.run.semantics.has(quirk)
    }

    /// Stores a declaration's value, and marks the declaration dirty if the snapshot had another.
    pub(super) fn store(&mut self, frame: FrameId, slot: Slot, value: Value) {
        self.is_dirty |= self.evaluator.frames.store(frame, slot, value);
    }

    pub(super) fn visit(&mut self, id: NodeId) -> Result<(), Error> {
        self.evaluator.observer.node(Some(id));
        // Functions such as `uuid()` are seeded from the declaration's address and not its
        // position, so that reordering blocks does not change their results.
        let (config, serial) = (self.run.config, self.run.prior.serial);
        let kind = config[id].resource().map(|it| &it.name.block.kind);
        self.evaluator.host.moment.entropy = Digest::default().and((
            serial,
            &config[config[id].module].path,
            kind,
            &config[id].name,
        ));
        let outcome = self.evaluate(id);
        self.evaluator.observer.terms_counted(std::mem::take(&mut self.evaluator.term_count));
        outcome.map_err(|error| error.in_node(id))?;
        let assumed = self.evaluator.host.work.take_assumed();
        self.log.plan.assumptions.extend(assumed.map(|it| (id, it)));
        Ok(())
    }

    fn evaluate(&mut self, id: NodeId) -> Result<(), Error> {
        let node = &self.run.config[id];
        match &node.kind {
            NodeKind::Resource(resource) => return self.resource(id, node, resource),
            NodeKind::CallStart { repetition, module, .. } => {
                return self.start_call(id, repetition, *module);
            }
            _ => {}
        }
        let mut focused = None;
        for frame in self.evaluator.frames.of_module(node.module) {
            // A variable's argument is evaluated in the caller's frame, so that its cached
            // subexpressions serve every instance of the call.
            let scope =
                if node.variable().is_some() { self.evaluator.frames[frame].parent } else { frame };
            if focused.replace(scope) != Some(scope) {
                self.evaluator.enter_declaration(scope, node.caches);
            }
            let value = self.value_of(id, node, frame).or_else(|it| self.evaluator.excuse(it))?;
            self.evaluator.spend(1, node.span)?;
            self.evaluator.observer.module_instance(&self.evaluator.frames[frame].keys);
            self.evaluator.observer.declared(id, &value);
            self.store(frame, node.slot, value);
        }
        Ok(())
    }

    fn value_of(&mut self, id: NodeId, node: &Node, frame: FrameId) -> Result<Value, Error> {
        match &node.kind {
            NodeKind::Variable(variable) => self.variable(node, variable, frame),
            NodeKind::Local(term) => self.evaluator.memoised_value(&node.dependencies, term),
            NodeKind::Validation(conditions) => {
                self.check(conditions, &format_args!("the value of `{}` is not valid", node.name))?;
                Ok(Value::NULL)
            }
            NodeKind::Output { value, is_sensitive, conditions } => {
                self.check(conditions, &"a precondition fails")?;
                let value = self.evaluator.memoised_value(&node.dependencies, value)?;
                Ok(if *is_sensitive { value.sensitive() } else { value })
            }
            NodeKind::Provider(provider) => self.provider(id, provider),
            // This is the end of a module call, whose start is the node just before it.
            _ => {
                let whole = self.whole_module(&self.run.config[NodeId(id.0 - 1)]);
                self.evaluator.spend(whole.weight(), node.span).map(|()| whole)
            }
        }
    }

    fn variable(
        &mut self,
        node: &Node,
        variable: &Variable,
        frame: FrameId,
    ) -> Result<Value, Error> {
        let is_root = frame == FrameId(0);
        let given = match &variable.argument {
            Some(term) => {
                let callee = &self.evaluator.frames[frame];
                (self.evaluator.key, self.evaluator.each_value) =
                    (callee.keys.last().cloned().unwrap_or_default(), callee.each_value.clone());
                Some(self.evaluator.memoised_value(&node.dependencies, term)?)
            }
            None if is_root => self.run.inputs.variables.get(&node.name).cloned(),
            None => {
                let default = variable.default_name.as_ref().zip(variable.default.as_ref());
                default.map(|(name, written)| self.evaluator.editable(name, written))
            }
        };
        let span = variable.argument.as_ref().map_or(node.span, |term| term.span);
        let name = &node.name;
        let value = match given.filter(|given| variable.is_nullable || !given.is_null()) {
            Some(given) => self
                .evaluator
                .convert_variable(&given, &variable.constraint, node.span, |why| {
                    Error::invalid(
                        span,
                        format!("the value of `{name}` does not fit its type: {why}"),
                    )
                })
                .and_then(|it| it.within_limits().map_err(|limit| Error::too_large(span, limit)))?,
            None => variable.default.clone().ok_or_else(|| {
                Error::invalid(span, format!("the variable `{name}` has no value"))
            })?,
        };
        if !is_root && value.as_seq().is_some_and(Seq::is_set) {
            self.evaluator.note_order(&value);
        }
        let value = if is_root {
            let value = self
                .with_hidden_parts_unknown(name, value)
                .with_privacy(self.run.inputs.privacy_of(name));
            self.evaluator.observer.input(name, value)
        } else {
            value
        };
        let (sensitive, ephemeral) = (variable.is_sensitive, variable.is_ephemeral);
        Ok(value.with_marks(Marks { sensitive, ephemeral, ..Marks::default() }))
    }
}
