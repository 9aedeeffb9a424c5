//! Calls a built-in function, doing the work that all of them share: checking and converting
//! arguments, handling unknowns, propagating marks and charging for the work.
//!
//! The accessors with which a function's body reads its arguments are here too.

use std::ops::Index;

pub(super) use super::signature::{Call, CallResult};
use super::signature::{Function, MarkFlow, MustBeKnown, Parameter, ParameterType, ReadCost};
use super::{FunctionError, Host};
use crate::assumptions::inspection;
use crate::limits;
use crate::message::Message;
use crate::semantics::{Quirk, Quirks};
use crate::value::{
    ConversionError, Marks, Number, NumberError, Privacy, Refinement, Seq, Type, Value,
};

impl Function {
    /// Calls the function with evaluated arguments.
    pub fn call(&self, mut arguments: Vec<Value>, host: &dyn Host) -> Result<Value, FunctionError> {
        self.check_arity(arguments.len())?;
        let quirks = host.quirks();
        if !arguments.iter().all(Value::is_wholly_known) && quirks.has(Quirk::CallCollapses) {
            return Ok(Value::unknown(Type::Any).with_marks(deep_marks(&arguments)));
        }
        // The arguments' total size is checked here, so a function that only rearranges their elements,
        // such as `concat`, does not have to check the size of what it builds.
        if self.read_cost != ReadCost::Picks {
            limits::VALUE_PARTS.check(arguments.iter().map(|it| it.contents().parts()).sum())?;
        }
        host.spend(arguments.iter().map(|argument| self.steps_to_read(argument)).sum())?;
        for (at, (argument, parameter)) in
            arguments.iter_mut().zip(self.each_parameter()).enumerate()
        {
            let converted = convert_argument(argument, parameter, quirks)
                .map_err(|problem| invalid(format!("argument {}: {problem}", at + 1)))?;
            if let Some(converted) = converted {
                host.spend(converted.weight())?;
                *argument = converted;
            }
        }
        let call = Call { function: self, arguments: &arguments, host, quirks };
        let result = call.run().map_err(|failure| call.redact(failure))?;
        let result = call.propagate_marks(result).within_limits()?;
        let has_no_children = result.children().is_empty();
        host.spend(result.weight() + if has_no_children { result.ty().weight()? } else { 0 })?;
        Ok(result)
    }

    /// Whether its first argument is the path of a file or a folder to read.
    pub fn reads_file(&self) -> bool {
        self.name().starts_with("file") || self.name() == "templatefile"
    }

    /// Whether the result may depend on the calling configuration's files or folder, and not only on
    /// the arguments. `templatestring` counts, because a template may read files.
    pub(crate) fn depends_on_files(&self) -> bool {
        self.reads_file() || matches!(self.name(), "templatestring" | "abspath")
    }

    /// Whether it parses or prints its arguments.
    pub(crate) fn handles_text(&self) -> bool {
        self.read_cost != ReadCost::Picks
            && (self.returns == ParameterType::String || self.reads_text())
    }

    fn steps_to_read(&self, argument: &Value) -> usize {
        const STEPS_PER_ARGUMENT: usize = 2;
        STEPS_PER_ARGUMENT
            + match (argument.as_str(), self.read_cost) {
                (Some(text), _) => text.len() / limits::BYTES_PER_STEP,
                (None, ReadCost::Picks) => 0,
                (None, ReadCost::Compares) => {
                    argument.contents().parts() / limits::COMPARED_PER_STEP
                }
                (None, ReadCost::Visits) => limits::steps_to_visit(argument.contents().parts()),
            }
    }

    fn check_arity(&self, given: usize) -> Result<(), FunctionError> {
        let least = self.parameters.len();
        let most = least.saturating_add(self.rest.map_or(0, |rest| rest.max_count));
        let (bound, count) = match given {
            _ if (least..=most).contains(&given) => return Ok(()),
            _ if least == most => ("", least),
            _ if given < least => ("at least ", least),
            _ => ("at most ", most),
        };
        let plural = if count == 1 { "" } else { "s" };
        Err(invalid(format!("expected {bound}{count} argument{plural}, not {given}")))
    }
}

/// Checks `argument` against `parameter`. Returns the converted argument, or `None` if it needs no conversion.
fn convert_argument(
    argument: &Value,
    parameter: &Parameter,
    quirks: Quirks,
) -> Result<Option<Value>, String> {
    if argument.is_null() && !parameter.takes_null {
        return Err("must not be null".into());
    }
    // A collection is classified without `ty()`, which would visit every element of a tuple.
    let (is_ordered, is_set, is_keyed) = match argument.bare() {
        Value::Seq(seq) => (!seq.is_set(), seq.is_set(), false),
        Value::Map(_) => (false, false, true),
        leaf => match leaf.ty() {
            Type::Any => (true, true, true),
            Type::List(_) | Type::Tuple(_) => (true, false, false),
            Type::Set(_) => (false, true, false),
            Type::Map(_) | Type::Object(_) => (false, false, true),
            _ => (false, false, false),
        },
    };
    let wanted = match parameter.ty {
        ParameterType::ListOrTuple if !is_ordered => "a list or tuple",
        ParameterType::Sequence if !is_ordered && !is_set => "a list, set or tuple",
        ParameterType::MapOrObject if !is_keyed => "a map or object",
        other => {
            return match other.ty() {
                Type::Any => Ok(None),
                ty if argument.is_primitive_of(&ty) => Ok(None),
                ty => argument.convert(&ty, quirks).map(Some).map_err(|why| why.to_string()),
            };
        }
    };
    Err(format!("{wanted} is required, not {}", argument.kind_name()))
}

impl Call<'_> {
    /// Runs the body, unless an unknown or opaque argument decides the result first.
    fn run(&self) -> CallResult {
        if self.any_argument(|parameter, argument| !parameter.takes_untyped && is_untyped(argument))
        {
            return Ok(self.refined(Type::Any, Refinement::default()));
        }
        if self.any_argument(|parameter, argument| match parameter.must_be_known {
            MustBeKnown::Nothing => false,
            MustBeKnown::TopLevel => argument.is_unknown(),
            MustBeKnown::Everything => !argument.is_wholly_known(),
        }) {
            return self.unknown();
        }
        if self.any_argument(|parameter, argument| !parameter.takes_opaque && is_opaque(argument)) {
            return self.opaque();
        }
        match (self.function.body)(self) {
            Err(FunctionError::Invalid(_))
                if self.any_argument(|parameter, argument| {
                    parameter.is_parsed && inspection::parses(argument, self.host)
                }) =>
            {
                // The call may have failed only because an argument is made up, so the result is
                // opaque. But if the arguments' types are wrong, the real call would fail too, and
                // `result_type` returns that error.
                self.result_type()?;
                self.opaque()
            }
            outcome => outcome,
        }
    }

    fn any_argument(&self, test: impl Fn(&Parameter, &Value) -> bool) -> bool {
        let mut pairs = self.function.each_parameter().zip(self.arguments);
        pairs.any(|(parameter, argument)| test(parameter, argument))
    }

    /// Copies the marks of the arguments to `result`, as the function's signature asks.
    fn propagate_marks(&self, result: Value) -> Value {
        let flow = self.function.flow;
        let mut marks = Marks::default();
        for argument in self.arguments {
            match flow {
                MarkFlow::Deep => marks.add_deep(argument),
                MarkFlow::Outer | MarkFlow::OuterAndSensitivity => marks.add_outer(argument),
                MarkFlow::Manual => return result,
            }
            // Terraform cannot mark a set's members, so one sensitive member makes the whole set sensitive.
            if flow == MarkFlow::OuterAndSensitivity || is_set(argument) {
                marks.sensitive |= argument.contents().sensitive;
            }
        }
        marks.sensitive |= is_set(&result) && result.contents().sensitive;
        result.with_marks(marks)
    }

    /// Hides the reason for a failure if an argument is sensitive or private. The reason may come from
    /// a parser or a template, and any of those might quote its input.
    fn redact(&self, failure: FunctionError) -> FunctionError {
        const HIDDEN: &str = "the reason is hidden because an argument is sensitive";
        const PRIVATE: &str = "the reason is hidden because an argument is not in the repository";
        let redacted_reason = self.arguments.iter().find_map(|argument| match argument.privacy() {
            _ if argument.contents().sensitive => Some(HIDDEN),
            privacy => (privacy > Privacy::Public).then_some(PRIVATE),
        });
        match (failure, redacted_reason) {
            (FunctionError::Invalid(_), Some(why)) => invalid(why),
            (FunctionError::Unsupported(_), Some(why)) => FunctionError::Unsupported(why.into()),
            (other, _) => other,
        }
    }

    fn result_type(&self) -> Result<Type, FunctionError> {
        self.function.type_rule.map_or_else(|| Ok(self.function.returns.ty()), |rule| rule(self))
    }

    /// Returns an unknown of the function's result type, with all the marks of the arguments.
    pub fn unknown(&self) -> CallResult {
        let ty = self.result_type()?;
        let unknown = if self.function.may_return_null {
            Value::unknown(ty)
        } else {
            Value::unknown_result(ty, self.quirks)
        };
        Ok(unknown.with_marks(deep_marks(self.arguments)))
    }

    /// Returns an unknown with this type and refinement, and with all the marks of the arguments.
    pub fn refined(&self, ty: Type, refinement: Refinement) -> Value {
        Value::refined(ty, refinement, self.quirks).with_marks(deep_marks(self.arguments))
    }

    /// Returns an opaque value, for a result that Terraform would know and the simulator does not.
    pub fn opaque(&self) -> CallResult {
        // An opaque value counts as known, and is a hash of the arguments. If one of them contained an
        // unknown, the result would differ between plan and apply, which a known value must not do.
        if !self.arguments.iter().all(Value::is_wholly_known) {
            let reason = "cannot combine unknown elements with a value whose shape is not known";
            return Err(FunctionError::Unsupported(reason.into()));
        }
        let opaque = Value::opaque(self.function.name(), self.arguments);
        Ok(opaque.with_marks(deep_marks(self.arguments)))
    }

    /// The argument at index `at`, which must be a known string.
    pub fn text(&self, at: usize) -> &str {
        self[at].as_str().unwrap_or_default()
    }

    /// The argument at index `at`, which must be a known number.
    pub fn number(&self, at: usize) -> &Number {
        static ZERO: Number = Number::ZERO;
        self[at].as_number().unwrap_or(&ZERO)
    }

    /// The argument at index `at`, as an integer.
    pub fn whole(&self, at: usize) -> Result<i64, FunctionError> {
        let problem = || invalid(format!("argument {} must be a whole number of 64 bits", at + 1));
        self.number(at).to_i64().ok_or_else(problem)
    }

    /// The argument at index `at`, as an integer that is not negative.
    pub fn count(&self, at: usize) -> Result<usize, FunctionError> {
        let problem = |_| invalid(format!("argument {} must not be negative", at + 1));
        self.whole(at)?.try_into().map_err(problem)
    }

    pub fn seq(&self, at: usize) -> Result<&Seq, FunctionError> {
        self[at].as_seq().ok_or_else(|| invalid(format!("argument {} must be a list", at + 1)))
    }

    pub fn items(&self, at: usize) -> &[Value] {
        self[at].children()
    }
}

impl Index<usize> for Call<'_> {
    type Output = Value;

    fn index(&self, at: usize) -> &Value {
        &self.arguments[at]
    }
}

pub(super) fn deep_marks<'a>(values: impl IntoIterator<Item = &'a Value>) -> Marks {
    let mut marks = Marks::default();
    values.into_iter().for_each(|value| marks.add_deep(value));
    marks
}

/// Whether the value is an unknown that could be of any type.
pub(super) fn is_untyped(value: &Value) -> bool {
    value.as_unknown().is_some_and(|unknown| unknown.ty == Type::Any)
}

pub(super) fn is_opaque(value: &Value) -> bool {
    matches!(value.bare(), Value::Opaque(_))
}

fn is_set(value: &Value) -> bool {
    value.as_seq().is_some_and(Seq::is_set)
}

pub(super) fn invalid(message: impl Into<Message>) -> FunctionError {
    FunctionError::Invalid(message.into())
}

impl From<ConversionError> for FunctionError {
    fn from(mismatch: ConversionError) -> FunctionError {
        invalid(mismatch)
    }
}

impl From<NumberError> for FunctionError {
    fn from(error: NumberError) -> FunctionError {
        match error {
            NumberError::TooLarge(limit) => limit.into(),
            other => invalid(other),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::functions::testing::{TestHost, check, check_with, evaluate};
    use crate::functions::{FunctionError, all, lookup};
    use crate::semantics::Quirk;
    use crate::value::Value;

    #[test]
    fn arguments_are_counted_and_converted() {
        check(&[
            ("upper()", "invalid"),
            (r#"upper("a", "b")"#, "invalid"),
            (r#"lookup({}, "a", 1, 2)"#, "invalid"),
            ("upper(null)", "invalid"),
            ("upper([])", "invalid"),
            ("upper(true)", r#""TRUE""#),
            (r#"core::upper("a")"#, r#""A""#),
            (r#"abs("-1")"#, "1"),
            (r#"abs("a")"#, "invalid"),
            ("keys([])", "invalid"),
            ("keys(ids)", "invalid"),
        ]);
    }

    #[test]
    fn an_unknown_argument_gives_an_unknown_of_the_result_type() {
        check(&[
            ("upper(id)", "?string!"),
            ("upper(untyped)", "?string!"),
            (r#"split(",", id)"#, "?list(string)!"),
            ("element(untyped, 0)", "?any"),
            ("upper(gap)", "gap(?string!)"),
            (r#"join(",", [from(1, "a"), gap])"#, "gap(?string!@1)"),
            ("length([gap])", "1"),
        ]);
    }

    #[test]
    fn refinements_can_be_off() {
        check_with(
            Quirk::NoRefinements,
            &[
                ("upper(id)", "?string"),
                (r#"format("a-%s", id)"#, "?string"),
                (r#"sort(["a", id])"#, "?list(string)"),
                (r#"length(toset(["a", id]))"#, "?number"),
            ],
        );
    }

    #[test]
    fn old_releases_give_up_on_any_unknown() {
        check_with(
            Quirk::CallCollapses,
            &[
                (r#"element(["a", id], 0)"#, "?any"),
                (r#"length([from(1, "a"), { b = [gap] }])"#, "gap(?any@1)"),
                (r#"element(["a", "b"], 0)"#, r#""a""#),
                ("element([id])", "invalid"),
            ],
        );
    }

    #[test]
    fn a_made_up_value_is_not_blamed_on_the_user() {
        check(&[
            ("cidrsubnet(made_up, 8, 1)", "opaque"),
            ("cidrsubnet(made_up, 8)", "invalid"),
            ("base64decode(sensitive(from(1, made_up)))", "sensitive(opaque@1)"),
            ("tonumber(made_up)", "opaque"),
            ("abs(made_up)", "opaque"),
            ("length(split(0.5, opaque))", "1"),
            (r#"concat(opaque, ["a"])"#, "opaque"),
            ("concat(opaque, ids)", "?any"),
            ("concat(opaque, [id])", "unsupported"),
            ("slice([made_up], 0, 2)", "invalid"),
        ]);
    }

    #[test]
    fn failures_keep_secrets() {
        for source in [
            r#"lookup({}, sensitive("secret"))"#,
            r#"csvdecode(sensitive("secret,secret"))"#,
            r#"templatestring(sensitive("secret"), {})"#,
            r#"textencodebase64("a", sensitive("secret"))"#,
            r#"abs(sensitive("secret"))"#,
        ] {
            let failure: FunctionError = evaluate(source, &TestHost::default()).unwrap_err();
            assert!(!format!("{failure:?}").contains("secret"), "{failure:?}");
        }
    }

    #[test]
    fn each_name_has_one_function() {
        assert!(all().all(|function| std::ptr::eq(lookup(function.name()).unwrap(), function)));
        assert!(lookup("try").is_none());
    }

    #[test]
    fn no_arguments_cause_a_panic_or_lose_a_gap() {
        let host = TestHost::default();
        let samples = r#"[null, 0, -1, 2.5, 9223372036854775807, -9223372036854775808, 1e400, "",
"é%[", "/(/", "::/0", "%.3g", [], [null], [[1], "a"], toset([id, "a"]), { a = [gap] },
tomap({}), ids, unknown_like([]), gap, made_up, opaque, open]"#;
        let samples = evaluate(&samples.replace('\n', ""), &host).unwrap();
        let samples = samples.children();
        for function in all() {
            for count in 0..=3 {
                for choice in 0..samples.len().pow(count) {
                    let pick = |at| samples[choice / samples.len().pow(at) % samples.len()].clone();
                    let arguments: Vec<_> = (0..count).map(pick).collect();
                    let Ok(result) = function.call(arguments.clone(), &host) else { continue };
                    let is_gap = |value: &Value| value.deep_marks().gap.is_some();
                    if result.is_unknown()
                        && arguments.iter().filter(|value| !value.is_wholly_known()).all(is_gap)
                    {
                        assert!(is_gap(&result), "{function:?} of {arguments:?}");
                    }
                }
            }
        }
    }
}
