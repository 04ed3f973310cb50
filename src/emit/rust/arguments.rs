//! An actual argument, in the form that its dummy takes.

use super::designators::{Use, without_colons};
use super::facts::{Convention, is_plain};
use super::printer::{Binding, Form, Path, Printer};
use crate::ir::*;

impl Printer<'_> {
    /// `may_launch` says whether the callee may.
    pub fn argument(&mut self, id: VarId, actual: Option<&Expr>, may_launch: bool) -> String {
        let (dummy, convention) = (&self.program[id], self.facts.convention(self.program, id));
        let is_null = |actual: &&Expr| {
            actual.kind == ExprKind::Null && dummy.indirection == Indirection::Direct
        };
        let Some(actual) = actual.filter(|actual| !is_null(actual)) else {
            return if dummy.attributes.optional {
                "None".to_owned()
            } else {
                format!("{}()", self.builtin("missing"))
            };
        };
        let usage = self.usage(id, may_launch);
        if dummy.attributes.optional {
            return self.optional_argument(id, convention, actual, usage);
        }
        self.present_argument(id, convention, actual, usage)
    }

    /// What a call does with the data of this dummy's actual.
    pub fn usage(&self, dummy: VarId, may_launch: bool) -> Use {
        let is_written =
            self.facts.effects.is_written(dummy) && !self.program[dummy].attributes.value;
        match self.facts.convention(self.program, dummy) {
            Convention::Value => Use::Read,
            Convention::Untyped if may_launch => Use::Peek,
            _ if may_launch => Use::Lend { is_written },
            _ if is_written => Use::Write,
            _ => Use::Read,
        }
    }

    fn present_argument(
        &mut self,
        id: VarId,
        convention: Convention,
        actual: &Expr,
        usage: Use,
    ) -> String {
        let dummy = &self.program[id];
        let is_punned = self.is_punned(dummy, actual);
        match convention {
            Convention::Untyped if usage == Use::Write => self.untyped_actual(actual, true),
            Convention::Untyped => self.data_for(actual, usage),
            Convention::Object if matches!(dummy.ty, Type::Procedure(_)) => {
                self.procedure_value(actual).borrowed()
            }
            Convention::Value if is_punned || actual.rank > 0 => {
                format!("{}.get([1])", self.reinterpreted(actual, dummy.ty, false))
            }
            Convention::Value => self.conversion(actual, dummy.ty, false).text,
            Convention::Object if dummy.ty == Type::Character && (is_punned || actual.rank > 0) => {
                format!("{}.joined_text()", self.reinterpreted(actual, dummy.ty, true))
            }
            Convention::Object if is_punned || actual.rank > 0 => {
                format!("{}.at_mut([1])", self.reinterpreted(actual, dummy.ty, true))
            }
            Convention::Object => self.object_argument(id, actual, usage),
            Convention::Array => self.array_argument(dummy, actual, usage).borrowed(),
            Convention::Descriptor if actual.kind == ExprKind::Null => {
                "&Default::default()".to_owned()
            }
            Convention::Descriptor => {
                let indirection = match &actual.kind {
                    ExprKind::Call(call) => {
                        self.program[self.program.interface(&call.callee)].result
                    }
                    _ => actual.whole(),
                };
                let is_same = indirection
                    .is_some_and(|own| self.program[own].indirection == dummy.indirection);
                match () {
                    _ if is_same && self.element_type(dummy.ty) == self.element_type(actual.ty) => {
                        self.rebindable(actual).borrowed()
                    }
                    _ if dummy.indirection == Indirection::Pointer => {
                        format!("&Pointer::to({})", self.data(actual))
                    }
                    _ => format!("{}.place().allocatable()", self.rebindable(actual)),
                }
            }
        }
    }

    /// Whether the actual's bytes are taken as another type, as an implicit interface lets them be.
    fn is_punned(&self, dummy: &Variable, actual: &Expr) -> bool {
        match (dummy.ty, actual.ty) {
            (Type::Class(_) | Type::Any | Type::Procedure(_), _) | (_, Type::Class(_)) => false,
            // Old code passes `1` or `.true.` for a wider dummy, and means the value.
            (Type::Integer(_), Type::Integer(_)) | (Type::Logical(_), Type::Logical(_))
                if !actual.is_designator() && actual.rank == 0 && dummy.shape == Shape::Scalar =>
            {
                false
            }
            _ => dummy.ty != actual.ty,
        }
    }

    fn reinterpreted(&mut self, actual: &Expr, ty: Type, is_written: bool) -> String {
        let data = self.untyped_actual(actual, is_written);
        format!("{}::<{}>({data})", self.builtin("reinterpret"), self.element_type(ty))
    }

    fn object_argument(&mut self, id: VarId, actual: &Expr, usage: Use) -> String {
        let ty = self.program[id].ty;
        let is_constant = actual.root().map_or(!self.is_descriptor(actual), |root| {
            self.program[root].storage == Storage::Constant
        });
        match actual.ty {
            _ if is_plain(ty) && (is_constant || !self.is_in_memory(actual)) => {
                let maker = if self.is_boxed(id) { "Boxed::<_>::of" } else { "Var::new" };
                let maker = maker.replace('_', &self.element_type(ty));
                format!("&{maker}({})", self.conversion(actual, ty, false).text)
            }
            Type::Character if is_constant && self.facts.effects.is_written(id) => {
                format!("&{}", self.copy(actual))
            }
            // `trim` and `merge` lend their argument, which the callee may change by another name.
            _ if matches!(
                actual.kind,
                ExprKind::Intrinsic(Intrinsic::Trim | Intrinsic::Merge, _)
            ) =>
            {
                format!("&{}", self.copy(actual))
            }
            Type::Class(declared) if declared.map(Type::Derived) != Some(ty) => {
                format!("{}.target_mut()", self.descriptor_as(actual, ty, usage))
            }
            _ => self.object(actual, usage).borrowed(),
        }
    }

    fn array_argument(&mut self, dummy: &Variable, actual: &Expr, usage: Use) -> Path {
        match (&actual.kind, &dummy.shape) {
            _ if self.is_punned(dummy, actual) => {
                Path::owned(self.reinterpreted(actual, dummy.ty, true))
            }
            (ExprKind::Element(array, indices), Shape::Explicit(_)) if actual.rank == 0 => {
                let array = self.descriptor_as(array, dummy.ty, usage);
                Path::owned(format!("{array}.starting_at({})", self.subscripts(indices)))
            }
            (ExprKind::Text(_), _) => Path::owned(format!(
                "Class::<{}>::over(&{})",
                self.element_type(dummy.ty),
                self.copy(actual)
            )),
            (_, Shape::Explicit(_) | Shape::Assumed(_)) if !dummy.attributes.optional => {
                self.descriptor_as(without_colons(actual), dummy.ty, usage)
            }
            _ => self.descriptor_as(actual, dummy.ty, usage),
        }
    }

    /// An actual that is absent, unallocated or disassociated makes the dummy absent.
    fn optional_argument(
        &mut self,
        id: VarId,
        convention: Convention,
        actual: &Expr,
        usage: Use,
    ) -> String {
        let dummy = &self.program[id];
        let binding = self.whole_binding(actual).filter(|binding| binding.is_optional);
        let may_be_null = actual.whole().is_some_and(|whole| {
            let Variable { attributes, indirection, ty, .. } = &self.program[whole];
            (attributes.optional || *indirection != Indirection::Direct)
                && !matches!(ty, Type::Procedure(_))
        });
        match (convention, binding) {
            (Convention::Untyped, _) => format!("Some({})", self.data_for(actual, usage)),
            (Convention::Value, Some(Binding { name, form: Form::Value, .. }))
            | (Convention::Object, Some(Binding { name, form: Form::Object, .. }))
            | (Convention::Descriptor, Some(Binding { name, form: Form::Descriptor, .. }))
                if self.element_type(dummy.ty) == self.element_type(actual.ty) =>
            {
                name
            }
            (Convention::Value, Some(Binding { name, form: Form::Object, .. })) => {
                format!("{name}.map(Var::get)")
            }
            (Convention::Object, Some(Binding { name, form: Form::Value, .. })) => {
                format!("{name}.map(Var::new).as_ref()")
            }
            (_, Some(_)) => self.optional_place(id, actual, usage),
            (Convention::Array, None) if may_be_null => {
                format!("{}.if_present()", self.array_argument(dummy, actual, usage))
            }
            (Convention::Value | Convention::Object, None) if may_be_null => {
                self.optional_place(id, actual, usage)
            }
            _ => format!("Some({})", self.present_argument(id, convention, actual, usage)),
        }
    }

    fn optional_place(&mut self, dummy: VarId, actual: &Expr, usage: Use) -> String {
        let data = self.data_for(actual, usage);
        self.unpacked(&format!("Data::place({data})"), dummy)
    }
}
