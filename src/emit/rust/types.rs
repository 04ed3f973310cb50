//! Rust types, and the declarations of derived types.

use itertools::Itertools;

use super::facts::{Convention, is_plain};
use super::printer::{Printer, Scope};
use super::symbols::Item;
use crate::ir::*;

impl Printer<'_> {
    /// The `T` of `Array<T, R>` and `Var<T>`.
    pub fn element_type(&mut self, ty: Type) -> String {
        match ty {
            Type::Integer(kind) => format!("i{}", u32::from(kind) * 8),
            Type::Real(kind) => format!("f{}", u32::from(kind) * 8),
            Type::Complex(kind) => format!("Complex{}", u32::from(kind) * 8),
            Type::Logical(4) => "Logical".to_owned(),
            Type::Logical(kind) => format!("Logical{kind}"),
            Type::Character => "Text".to_owned(),
            Type::Derived(id) | Type::Class(Some(id)) => self.item(Item::Type(id)),
            Type::Class(None) | Type::Any => "Unlimited".to_owned(),
            Type::Procedure(_) => "Procedure".to_owned(),
        }
    }

    /// The type of a scalar value.
    pub fn value_type(&mut self, ty: Type) -> String {
        match ty {
            Type::Logical(_) => "bool".to_owned(),
            Type::Character => "Str".to_owned(),
            _ => self.element_type(ty),
        }
    }

    /// The type of a scalar in memory.
    pub fn object_type(&mut self, ty: Type) -> String {
        let element = self.element_type(ty);
        if is_plain(ty) { format!("Var<{element}>") } else { element }
    }

    pub fn descriptor_type(&mut self, variable: &Variable) -> String {
        let (element, rank) = (self.element_type(variable.ty), variable.shape.rank());
        match variable.indirection {
            Indirection::Allocatable => format!("Allocatable<{element}, {rank}>"),
            Indirection::Pointer => format!("Pointer<{element}, {rank}>"),
            Indirection::Direct if variable.shape == Shape::AnyRank => {
                format!("Sequence<{element}>")
            }
            Indirection::Direct if rank == 0 => format!("Class<{element}>"),
            Indirection::Direct => format!("Array<{element}, {rank}>"),
        }
    }

    /// Whether a dummy array's parameter has the rank of the dummy.
    pub fn is_ranked(&self, dummy: &Variable) -> bool {
        matches!(dummy.shape, Shape::Assumed(_) | Shape::Scalar) && !dummy.attributes.optional
    }

    pub fn parameter_type(&mut self, dummy: VarId) -> String {
        let variable = &self.program[dummy];
        let ty = match self.facts.convention(self.program, dummy) {
            Convention::Value => self.value_type(variable.ty),
            Convention::Object => format!("&{}", self.object_type(variable.ty)),
            Convention::Array if !self.is_ranked(variable) => {
                format!("&Sequence<{}>", self.element_type(variable.ty))
            }
            Convention::Array | Convention::Descriptor => {
                format!("&{}", self.descriptor_type(variable))
            }
            Convention::Untyped => "&dyn Data".to_owned(),
        };
        if variable.attributes.optional { format!("Option<{ty}>") } else { ty }
    }

    pub fn result_type(&mut self, result: VarId) -> String {
        let variable = &self.program[result];
        if has_descriptor(variable) {
            self.descriptor_type(variable)
        } else {
            self.value_type(variable.ty)
        }
    }

    pub fn derived_type(&mut self, id: TypeId) {
        let derived = &self.program[id];
        self.scope = Scope::new(None);
        self.code.at(derived.span);
        self.code.comments(&derived.comments);
        self.code.open("record!");
        let mut header = format!("pub struct {}", self.symbols.item(Item::Type(id)).1);
        if let Some(parent) = derived.parent {
            header = format!("{header} extends {}", self.item(Item::Type(parent)));
        }
        self.code.open(header);
        for &member in &derived.members {
            let variable = &self.program[member];
            self.code.at(variable.span);
            self.code.comments(&variable.comments);
            let (ty, default) = (self.member_type(variable), self.member_default(variable));
            let default = default.map(|call| format!(" => {call}")).unwrap_or_default();
            self.code.line(format!("{}: {ty}{default},", self.symbols.member(member)));
        }
        self.code.close();
        self.finalisers(derived);
        self.code.close();
        if self.is_dim3(id) {
            self.code.blank();
            self.code.open("impl Dim3");
            self.code.open("pub fn of(x: i32, y: i32, z: i32) -> Self");
            self.code.line("Self { x: Var::new(x), y: Var::new(y), z: Var::new(z) }");
            self.code.close();
            self.code.close();
        }
    }

    /// CUDA's `dim3`, which is made often enough to have a short constructor.
    pub fn is_dim3(&self, id: TypeId) -> bool {
        let DerivedType { name, module, .. } = &self.program[id];
        self.program[*module].kind == ModuleKind::Library && name.eq_ignore_ascii_case("dim3")
    }

    fn member_type(&mut self, member: &Variable) -> String {
        if member.indirection != Indirection::Direct && has_descriptor(member) {
            return self.descriptor_type(member);
        }
        let element = match &member.length {
            Some(Length::Explicit(length)) => format!("Chars<{}>", self.constant(length).max(0)),
            _ if member.shape == Shape::Scalar => self.object_type(member.ty),
            _ => self.element_type(member.ty),
        };
        let Shape::Explicit(bounds) = &member.shape else { return element };
        let range = |Bounds { lower, upper }: &Bounds| {
            format!(
                "{}..={}",
                self.constant(lower),
                upper.as_ref().map_or(0, |upper| self.constant(upper))
            )
        };
        format!("Fixed![{element}; {}]", bounds.iter().map(range).join(", "))
    }

    /// A bound or a length that the language requires to be constant.
    pub fn constant(&self, expr: &Expr) -> i64 {
        self.program.constant_integer(expr).expect("sema folds constant bounds and lengths")
    }

    fn member_default(&mut self, member: &Variable) -> Option<String> {
        let initial = member.initial.as_ref()?;
        Some(match member.ty {
            _ if initial.kind == ExprKind::Null => "nullify()".to_owned(),
            Type::Procedure(_) => format!("point_at({})", self.procedure_value(initial).borrowed()),
            _ if member.indirection == Indirection::Pointer => {
                format!("point_at({})", self.data(initial))
            }
            _ if member.shape != Shape::Scalar => format!("hold({})", self.readable_data(initial)),
            Type::Character => format!("set({})", self.text_argument(initial)),
            ty if is_plain(ty) => format!("set({})", self.value(initial)),
            _ => format!("assign({})", self.reference(initial)),
        })
    }

    fn finalisers(&mut self, derived: &DerivedType) {
        if derived.finalisers.is_empty() {
            return;
        }
        self.scope.names.claim("place");
        self.code.open("final |place| match place.rank");
        let mut otherwise = "{}".to_owned();
        for &finaliser in &derived.finalisers {
            let procedure = &self.program[finaliser];
            let name = self.item(Item::Procedure(finaliser));
            let call = format!("{name}({})", self.unpacked("place", procedure.dummies[0]));
            let shape = &self.program[procedure.dummies[0]].shape;
            match shape {
                _ if procedure.elemental => {
                    otherwise = format!("place.elements().iter().for_each(|place| {call})");
                }
                Shape::AnyRank => otherwise = call,
                _ => self.code.line(format!("{} => {call},", shape.rank())),
            }
        }
        self.code.line(format!("_ => {otherwise},"));
        self.code.close_with(";");
    }
}

/// Whether the variable is a descriptor, or for a member an array, rather than one object.
pub fn has_descriptor(variable: &Variable) -> bool {
    !matches!(variable.ty, Type::Procedure(_) | Type::Any)
        && (variable.shape != Shape::Scalar
            || variable.indirection != Indirection::Direct
            || matches!(variable.ty, Type::Class(_)))
}
