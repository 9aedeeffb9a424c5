//! Hooks for watching a run. Runs that only try edits use [`Unobserved`], which compiles to nothing.
//! Every other observer is called through `dyn`, so the generic evaluator is compiled only twice.

use super::Error;
use crate::address::{Address, Key};
use crate::term::{NodeId, Term};
use crate::value::{Text, Value};

/// Receives the events of a walk. Where a hook returns a value, the walk continues with that value,
/// so an observer can add marks. Such marks are not stored in the state.
#[allow(unused_variables)]
pub trait Observer {
    /// A declaration is about to be evaluated. After the last one, this is called with `None`.
    fn node(&mut self, node: Option<NodeId>) {}

    /// Whether the observer must see every term of the current declaration. If not, the evaluator may
    /// skip terms by reusing cached values.
    #[inline]
    fn watches_terms(&self) -> bool {
        true
    }

    /// Reports how many terms a declaration's evaluation visited, including those that were cached.
    #[inline]
    fn terms_counted(&mut self, terms: usize) {}

    /// A term is about to be evaluated. Each call is matched by one to [`Observer::leave`].
    #[inline]
    fn enter(&mut self) {}

    /// A term has been evaluated.
    #[inline]
    fn leave(&mut self, term: &Term, outcome: Result<Value, Error>) -> Result<Value, Error> {
        outcome
    }

    /// The value of a root variable, or of a literal that a step can edit, is about to be used.
    #[inline]
    fn input(&mut self, name: &Text, value: Value) -> Value {
        value
    }

    /// The `count` or `for_each` of a resource or a module call.
    #[inline]
    fn repetition(&mut self, node: NodeId, value: &Value) {}

    /// The configured arguments of an instance, as an object.
    #[inline]
    fn arguments(&mut self, address: &Address, arguments: &Value) {}

    /// The object that references to the instance at `address` will evaluate to.
    #[inline]
    fn instance(&mut self, address: &Address, value: Value) -> Value {
        value
    }

    /// The placeholder for the outputs of a module that could not be loaded.
    #[inline]
    fn missing_module(&mut self, call: NodeId, outputs: Value) -> Value {
        outputs
    }

    /// The events that follow belong to the module instance with these keys.
    #[inline]
    fn module_instance(&mut self, keys: &[Key]) {}

    /// Whether [`Observer::side_input`] is to be called.
    #[inline]
    fn wants_side_inputs(&self) -> bool {
        false
    }

    /// The settings of one instance of `node` that do not affect the simulated plan. See
    /// [`SideInput`](crate::config::SideInput).
    fn side_input(&mut self, node: NodeId, key: &Key, value: &Value) {}

    /// The value of a variable, local or output in one module instance.
    #[inline]
    fn declared(&mut self, node: NodeId, value: &Value) {}
}

/// The observer that does nothing.
pub struct Unobserved;

impl Observer for Unobserved {
    #[inline]
    fn watches_terms(&self) -> bool {
        false
    }
}
