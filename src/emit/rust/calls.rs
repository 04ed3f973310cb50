//! Calls: direct, through a binding, and through a dummy procedure or a pointer.

use itertools::Itertools;

use super::designators::Use;
use super::expressions::Term;
use super::facts::{Convention, is_plain};
use super::printer::{Form, Path, Printer, Scope};
use super::symbols::Item;
use crate::ir::*;

impl Printer<'_> {
    /// A call of a subroutine or a function.
    pub fn call(&mut self, call: &Call) -> String {
        match &call.callee {
            Callee::Direct(callee) => self.direct_call(*callee, &call.arguments),
            Callee::Indirect(callee) => self.indirect_call(callee, call),
            Callee::Bound { object, name, declared } => {
                self.bound_call(object, name, *declared, call)
            }
        }
    }

    /// A function's value as the type that the caller declares for it.
    pub fn call_term(&mut self, call: &Call, ty: Type) -> Term {
        let term = Term::atom(self.call(call));
        let result = self.program[self.program.interface(&call.callee)]
            .result
            .map(|result| self.program[result].ty);
        match (result, ty) {
            (Some(result), Type::Integer(_) | Type::Real(_)) if result != ty => {
                term.cast(&self.element_type(ty))
            }
            _ => term,
        }
    }

    pub fn direct_call(&mut self, id: ProcId, actuals: &[Option<Expr>]) -> String {
        let callee = &self.program[id];
        if matches!(callee.target, Target::Global | Target::Device) {
            let ty = callee.result.map_or("()".to_owned(), |result| self.result_type(result));
            return format!("{}::<{ty}>({:?})", self.builtin("device_only"), callee.name.as_str());
        }
        if matches!(callee.kind, ProcedureKind::Foreign(_)) {
            return self.foreign_call(id, actuals);
        }
        let actual = |position: usize| actuals.get(position).and_then(Option::as_ref);
        let (dummies, may_launch) =
            (callee.dummies.iter().enumerate(), self.facts.effects.may_launch(id));
        let mut arguments = dummies
            .map(|(position, &dummy)| self.argument(dummy, actual(position), may_launch))
            .collect_vec();
        for outer in self.facts.captures(self.program, id) {
            arguments.push(self.captured(outer));
        }
        format!("{}({})", self.item(Item::Procedure(id)), arguments.join(", "))
    }

    /// A variable of the host, for an internal procedure.
    fn captured(&mut self, outer: VarId) -> String {
        let (wanted, variable) = (self.capture_binding(outer), self.program.reference(outer));
        match (wanted.form, self.lookup(outer)) {
            (_, Some(binding)) if wanted.is_optional => binding.name,
            (Form::Value, _) => self.value(&variable),
            (Form::Descriptor, _) => self.descriptor(&variable, Use::Write).borrowed(),
            _ => self.object(&variable, Use::Write).borrowed(),
        }
    }

    fn indirect_call(&mut self, callee: &Expr, call: &Call) -> String {
        let interface = &self.program[self.program.interface(&call.callee)];
        let argument = |(position, actual): (usize, &Option<Expr>)| {
            let dummy = interface.dummies.get(position).map(|&dummy| &self.program[dummy]);
            let is_written = dummy.is_none_or(|dummy| dummy.attributes.intent != Some(Intent::In));
            actual.as_ref().map_or("&Place::absent()".to_owned(), |actual| {
                self.untyped_actual(actual, is_written)
            })
        };
        let arguments = call.arguments.iter().enumerate().map(argument).join(", ");
        let procedure = self.procedure_value(callee);
        match interface.result {
            Some(result) => {
                format!("{procedure}.evaluate::<{}>(&[{arguments}])", self.result_type(result))
            }
            None => format!("{procedure}.call(&[{arguments}])"),
        }
    }

    /// An actual argument for a dummy of which nothing is known.
    pub fn untyped_actual(&mut self, actual: &Expr, is_written: bool) -> String {
        let usage = Use::Lend { is_written };
        match &actual.kind {
            ExprKind::Element(array, indices)
                if actual.rank == 0 && !matches!(actual.ty, Type::Class(_)) =>
            {
                format!(
                    "&{}.starting_at({})",
                    self.descriptor(array, usage),
                    self.subscripts(indices)
                )
            }
            ExprKind::Text(_) if is_written => format!("&{}", self.copy(actual)),
            _ if self.whole_binding(actual).is_some_and(|binding| binding.is_optional) => {
                self.data_for(actual, usage)
            }
            _ if is_written && is_plain(actual.ty) && !self.is_descriptor(actual) => {
                self.object(actual, usage).borrowed()
            }
            _ => self.data_for(actual, usage),
        }
    }

    /// A `Procedure`.
    pub fn procedure_value(&mut self, expr: &Expr) -> Path {
        match expr.kind {
            ExprKind::Null => Path::owned("Procedure::default()".to_owned()),
            ExprKind::Procedure(id) => {
                let (adapter, captures) =
                    (self.item(Item::Adapter(id)), self.facts.captures(self.program, id));
                if captures.is_empty() {
                    return Path::owned(format!("Procedure::new({adapter})"));
                }
                let captures = captures
                    .iter()
                    .map(|&outer| self.data(&self.program.reference(outer)))
                    .join(", ");
                Path::owned(format!("Procedure::capturing({adapter}, &[{captures}])"))
            }
            _ => self.object(expr, Use::Read),
        }
    }

    /// The function that an indirect call reaches, which gives the arguments their types.
    pub fn adapter(&mut self, id: ProcId) {
        let procedure = &self.program[id];
        self.scope = Scope::new(None);
        self.scope.names.claim("call");
        let dummies = procedure.dummies.iter().enumerate();
        let mut arguments = dummies
            .map(|(position, &dummy)| self.unpacked(&format!("call.actual({position})"), dummy))
            .collect_vec();
        for (position, outer) in self.facts.captures(self.program, id).into_iter().enumerate() {
            let binding = self.capture_binding(outer);
            let convention = match binding.form {
                Form::Value => Convention::Value,
                Form::Descriptor if self.program[outer].indirection != Indirection::Direct => {
                    Convention::Descriptor
                }
                Form::Descriptor => Convention::Array,
                _ => Convention::Object,
            };
            let place = format!("call.captured({position})");
            arguments.push(self.unpack(
                &place,
                &self.program[outer],
                convention,
                binding.is_optional,
                true,
            ));
        }
        let call = format!("{}({})", self.item(Item::Procedure(id)), arguments.join(", "));
        let unused = if arguments.is_empty() && procedure.result.is_none() { "_" } else { "" };
        self.code.open(format!(
            "pub fn {}({unused}call: &mut Arguments)",
            self.symbols.item(Item::Adapter(id)).1
        ));
        if procedure.result.is_some() {
            self.code.line(format!("let result = {call};"));
            self.code.line("call.give(result);");
        } else {
            self.code.line(format!("{call};"));
        }
        self.code.close();
        self.code.blank();
    }

    /// A `Place` as the argument for a dummy.
    pub fn unpacked(&mut self, place: &str, dummy: VarId) -> String {
        if matches!(self.program[dummy].owner, Owner::Procedure(id) if matches!(self.program[id].kind, ProcedureKind::Foreign(_)))
        {
            return self.forwarded(place, dummy);
        }
        let (variable, convention) =
            (&self.program[dummy], self.facts.convention(self.program, dummy));
        let is_ranked = matches!(variable.shape, Shape::Assumed(_) | Shape::Scalar);
        self.unpack(place, variable, convention, variable.attributes.optional, is_ranked)
    }

    fn unpack(
        &mut self,
        place: &str,
        variable: &Variable,
        convention: Convention,
        is_optional: bool,
        is_ranked: bool,
    ) -> String {
        let (element, rank) = (self.element_type(variable.ty), variable.shape.rank());
        let method = match convention {
            Convention::Untyped if is_optional => return format!("Some(&{place})"),
            Convention::Untyped => return format!("&{place}"),
            Convention::Array => {
                let array = match variable.shape {
                    Shape::AnyRank => format!("{place}.any_rank::<{element}>()"),
                    _ if is_ranked => format!("{place}.array::<{element}, {rank}>()"),
                    _ => format!("{place}.sequence::<{element}>()"),
                };
                return if is_optional {
                    format!("{array}.if_present()")
                } else {
                    format!("&{array}")
                };
            }
            Convention::Value => format!("value::<{element}>"),
            Convention::Object if matches!(variable.ty, Type::Procedure(_)) => {
                "procedure".to_owned()
            }
            Convention::Object => format!("object::<{element}>"),
            Convention::Descriptor if variable.indirection == Indirection::Pointer => {
                "pointer".to_owned()
            }
            Convention::Descriptor => "allocatable".to_owned(),
        };
        match convention {
            _ if !is_optional => format!("{place}.{method}()"),
            Convention::Descriptor => format!("{place}.if_passed().map(Place::{method})"),
            _ => format!("{place}.if_present().map(Place::{method})"),
        }
    }
}
