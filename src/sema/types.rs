//! Type specifications, sizes, and the conversions between types.

use super::scope::Symbol;
use super::{Analyser, Checked};
use crate::ir::*;
use crate::source::Span;
use crate::syntax::ast::{self, TypeKind};

pub(super) fn is_numeric(ty: Type) -> bool {
    matches!(ty, Type::Integer(_) | Type::Real(_) | Type::Complex(_))
}

pub(super) fn kind_of(ty: Type) -> Option<u8> {
    match ty {
        Type::Integer(kind) | Type::Real(kind) | Type::Complex(kind) | Type::Logical(kind) => {
            Some(kind)
        }
        Type::Character => Some(1),
        _ => None,
    }
}

/// The declared type of a record.
pub(super) fn record_type(ty: Type) -> Option<TypeId> {
    match ty {
        Type::Derived(derived) | Type::Class(Some(derived)) => Some(derived),
        _ => None,
    }
}

/// The type in which an operation on these two is done.
pub(super) fn common_type(left: Type, right: Type) -> Option<Type> {
    use Type::*;
    Some(match (left, right) {
        (Integer(a), Integer(b)) => Integer(a.max(b)),
        (Logical(a), Logical(b)) => Logical(a.max(b)),
        (Character, Character) => Character,
        (Integer(_), other @ (Real(_) | Complex(_)))
        | (other @ (Real(_) | Complex(_)), Integer(_)) => other,
        (Real(a), Real(b)) => Real(a.max(b)),
        (Real(a) | Complex(a), Real(b) | Complex(b)) => Complex(a.max(b)),
        _ => return None,
    })
}

pub(super) fn zero(ty: Type) -> Option<Expr> {
    match ty {
        Type::Logical(_) => Some(Expr::logical(false).converted(ty)),
        Type::Character => Some(Expr::text("")),
        _ => is_numeric(ty).then(|| Expr::integer(0).converted(ty)),
    }
}

impl<'a> Analyser<'a> {
    pub(super) fn integer(&self) -> Type {
        Type::Integer(self.options.integer_kind)
    }

    pub(super) fn real(&self) -> Type {
        Type::Real(self.options.real_kind)
    }

    pub(super) fn type_spec(&mut self, spec: &'a ast::TypeSpec) -> Checked<(Type, Option<Length>)> {
        let (ty, length) = self.shallow_type_spec(spec)?;
        if let Some(derived) = record_type(ty) {
            self.complete_type(derived);
        }
        Ok((ty, length))
    }

    /// Leaves a derived type's own definition for later, since it may refer back.
    pub(super) fn shallow_type_spec(
        &mut self,
        spec: &'a ast::TypeSpec,
    ) -> Checked<(Type, Option<Length>)> {
        let (default, kind) = match &spec.kind {
            TypeKind::Integer(kind) => (self.integer(), kind),
            TypeKind::Real(kind) => (self.real(), kind),
            TypeKind::Complex(kind) => (Type::Complex(self.options.real_kind), kind),
            TypeKind::Logical(kind) => (Type::LOGICAL, kind),
            TypeKind::DoublePrecision => (Type::Real(8), &None),
            TypeKind::DoubleComplex => (Type::Complex(8), &None),
            TypeKind::Character { length, kind } => {
                self.with_kind(Type::Character, kind.as_ref())?;
                let length = self.maybe(length.as_ref(), Self::length)?;
                return Ok((Type::Character, length.or(Some(Length::Explicit(Expr::integer(1))))));
            }
            TypeKind::Derived(name) => (Type::Derived(self.type_named(name)?), &None),
            TypeKind::Class(name) => {
                (Type::Class(self.maybe(name.as_ref(), Self::type_named)?), &None)
            }
            TypeKind::Any => (Type::Any, &None),
            TypeKind::Procedure(interface) => {
                (Type::Procedure(self.interface_spec(interface, spec.span)?), &None)
            }
        };
        Ok((self.with_kind(default, kind.as_ref())?, None))
    }

    pub(super) fn length(&mut self, length: &'a ast::Length) -> Checked<Length> {
        Ok(match length {
            ast::Length::Explicit(length) => {
                let length = self.specification(length)?;
                let is_negative =
                    self.program.constant_integer(&length).is_some_and(|value| value < 0);
                Length::Explicit(if is_negative { Expr::integer(0) } else { length })
            }
            ast::Length::Assumed => Length::Assumed,
            ast::Length::Deferred => Length::Deferred,
        })
    }

    pub(super) fn type_named(&mut self, name: &ast::Name) -> Checked<TypeId> {
        match self.lookup_specific(&name.key)? {
            Some(Symbol::Type(derived)) => Ok(derived),
            _ => self.undeclared(name, "is not a known type"),
        }
    }

    pub(super) fn with_kind(&mut self, ty: Type, kind: Option<&'a ast::Expr>) -> Checked<Type> {
        let Some(kind) = kind else { return Ok(ty) };
        let value = self.constant_integer(kind)?;
        self.of_kind(ty, value, kind.span)
    }

    pub(super) fn of_kind(&mut self, ty: Type, kind: i64, span: Span) -> Checked<Type> {
        let name = self.type_name(ty);
        let name = name.split('(').next().unwrap_or_default();
        match (ty, kind) {
            (Type::Integer(_), 1 | 2 | 4 | 8) => Ok(Type::Integer(kind as u8)),
            (Type::Logical(_), 1 | 2 | 4 | 8) => Ok(Type::Logical(kind as u8)),
            (Type::Real(_), 4 | 8) => Ok(Type::Real(kind as u8)),
            (Type::Complex(_), 4 | 8) => Ok(Type::Complex(kind as u8)),
            (Type::Character, 1) => Ok(ty),
            (_, 2 | 4 | 10 | 16) => self.unsupported(span, format!("`{name}(kind={kind})`")),
            _ => self.fail("invalid-kind", span, format!("there is no {name} of kind {kind}")),
        }
    }

    pub(super) fn type_name(&self, ty: Type) -> String {
        match ty {
            Type::Integer(kind) => format!("integer({kind})"),
            Type::Real(kind) => format!("real({kind})"),
            Type::Complex(kind) => format!("complex({kind})"),
            Type::Logical(kind) => format!("logical({kind})"),
            Type::Character => "character".into(),
            Type::Derived(derived) => format!("type({})", self.program[derived].name),
            Type::Class(Some(derived)) => format!("class({})", self.program[derived].name),
            Type::Class(None) => "class(*)".into(),
            Type::Procedure(_) => "procedure".into(),
            Type::Any => "type(*)".into(),
        }
    }

    /// A value's type and rank, in words.
    pub(super) fn describe(&self, expr: &Expr) -> String {
        match expr.rank {
            0 => self.type_name(expr.ty),
            rank => format!("{} array of rank {rank}", self.type_name(expr.ty)),
        }
    }

    pub(super) fn mismatch<T>(&mut self, span: Span, wanted: &str, found: &Expr) -> Checked<T> {
        self.fail(
            "type-mismatch",
            span,
            format!("expected {wanted}, found {}", self.describe(found)),
        )
    }

    /// Whether a dummy or pointer declared `declared` can refer to data of type `actual`.
    pub(super) fn is_compatible(&self, declared: Type, actual: Type) -> bool {
        match (declared, record_type(actual)) {
            (Type::Any | Type::Class(None), _) => true,
            (Type::Class(Some(base)), Some(derived)) => self.program.extends(derived, base),
            (Type::Derived(wanted), Some(derived)) => wanted == derived,
            (Type::Procedure(_), _) => matches!(actual, Type::Procedure(_)),
            _ => declared == actual,
        }
    }

    /// OpenACC gives device addresses as `c_ptr`, and NVIDIA's compiler as `c_devptr`.
    fn are_c_pointers(&self, a: Type, b: Type) -> bool {
        [a, b].into_iter().all(|ty| {
            record_type(ty).is_some_and(|ty| {
                let DerivedType { name, module, .. } = &self.program[ty];
                self.program[*module].kind == ModuleKind::Library
                    && matches!(name.as_str(), "c_ptr" | "c_devptr")
            })
        })
    }

    /// The value as intrinsic assignment converts it.
    pub(super) fn assignable(&mut self, value: Expr, ty: Type, span: Span) -> Checked<Expr> {
        match (ty, value.ty) {
            _ if value.kind == ExprKind::Null => Ok(Expr { ty, ..value }),
            _ if self.is_compatible(ty, value.ty) => Ok(value),
            _ if self.are_c_pointers(ty, value.ty) && value.rank == 0 => Ok(Expr::scalar(
                ExprKind::StructureConstructor(vec![Some(self.address_in(value, span)?)]),
                ty,
            )),
            (Type::Logical(_), Type::Logical(_)) => Ok(value.converted(ty)),
            _ if is_numeric(ty) && is_numeric(value.ty) => Ok(value.converted(ty)),
            (Type::Logical(_), Type::Integer(_)) => Ok(truth(value).converted(ty)),
            (Type::Integer(_), Type::Logical(_)) => {
                let [one, zero] = [1, 0].map(|value| Expr::integer_of(value, ty));
                Ok(Expr::intrinsic(Intrinsic::Merge, [one, zero, value], ty))
            }
            _ => match (&value.kind, kind_of(ty)) {
                // Hollerith text in a numeric variable.
                (ExprKind::Text(text), Some(kind)) => {
                    let mut bytes = text.clone();
                    bytes.resize(usize::from(kind) * 2, b' ');
                    Ok(super::constant::from_bytes(&bytes, ty))
                }
                _ => self.mismatch(span, &self.type_name(ty), &value),
            },
        }
    }

    /// The size and alignment of one element as C would lay it out, if that is constant.
    pub(super) fn element_layout(&self, variable: &Variable) -> Option<(usize, usize)> {
        match (&variable.length, variable.ty) {
            (Some(Length::Explicit(length)), _) => {
                Some((self.program.constant_integer(length)? as usize, 1))
            }
            (_, ty) => self.type_layout(ty),
        }
    }

    pub(super) fn type_layout(&self, ty: Type) -> Option<(usize, usize)> {
        match ty {
            Type::Integer(kind) | Type::Real(kind) | Type::Logical(kind) => {
                Some((kind.into(), kind.into()))
            }
            Type::Complex(kind) => Some((2 * usize::from(kind), kind.into())),
            Type::Derived(derived) => {
                let (mut size, mut alignment) = (0usize, 1);
                for &member in &self.program[derived].members {
                    let (bytes, align) = self.layout(member)?;
                    size = size.next_multiple_of(align) + bytes;
                    alignment = alignment.max(align);
                }
                Some((size.next_multiple_of(alignment), alignment))
            }
            _ => None,
        }
    }

    /// The size and alignment of a whole variable.
    pub(super) fn layout(&self, variable: VarId) -> Option<(usize, usize)> {
        let declared =
            Some(&self.program[variable]).filter(|v| v.indirection == Indirection::Direct)?;
        let (size, alignment) = self.element_layout(declared)?;
        let bounds = super::constant::constant_bounds(&self.program, variable)?;
        let size = bounds.iter().try_fold(size, |size, (_, extent)| size.checked_mul(*extent))?;
        Some((size, alignment))
    }
}

/// An integer as a condition, which nvfortran allows.
pub(super) fn truth(value: Expr) -> Expr {
    let zero = Expr::integer_of(0, value.ty);
    Expr::binary(BinaryOp::NotEqual, value, zero)
}
