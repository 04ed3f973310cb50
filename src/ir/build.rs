//! Constructors and small queries that every stage shares.

use super::*;
use crate::source::{Comments, Span};

impl Type {
    pub const INTEGER: Self = Self::Integer(4);
    pub const LOGICAL: Self = Self::Logical(4);
}

impl Shape {
    pub fn rank(&self) -> u8 {
        match self {
            Self::Scalar | Self::AnyRank => 0,
            Self::Explicit(bounds) => bounds.len() as u8,
            Self::Assumed(lower) => lower.len() as u8,
            Self::Deferred(rank) => *rank,
        }
    }
}

impl Variable {
    /// A scalar local with no attributes.
    pub fn new(name: impl Into<Name>, ty: Type, owner: Owner, span: Span) -> Self {
        Self {
            name: name.into(),
            span,
            comments: Comments::default(),
            owner,
            ty,
            shape: Shape::Scalar,
            length: None,
            storage: Storage::Local,
            indirection: Indirection::Direct,
            space: Space::Host,
            attributes: Attributes::default(),
            initial: None,
        }
    }

    /// The same, made by the translator and not by the author.
    pub fn temporary(name: impl Into<Name>, ty: Type, owner: Owner, span: Span) -> Self {
        let attributes = Attributes { temporary: true, ..Attributes::default() };
        Self { attributes, ..Self::new(name, ty, owner, span) }
    }
}

impl Stmt {
    pub fn new(kind: StmtKind, span: Span) -> Self {
        Self { kind, span, comments: Comments::default() }
    }
}

impl Expr {
    pub fn scalar(kind: ExprKind, ty: Type) -> Self {
        Self { kind, ty, rank: 0 }
    }

    pub fn integer(value: i64) -> Self {
        let kind = if i32::try_from(value).is_ok() { 4 } else { 8 };
        Self::scalar(ExprKind::Integer(value), Type::Integer(kind))
    }

    #[inline]
    pub fn is_designator(&self) -> bool {
        self.root().is_some()
    }

    /// The designator that this one selects a part of.
    #[inline]
    pub fn parent(&self) -> Option<&Expr> {
        match &self.kind {
            ExprKind::Element(parent, _)
            | ExprKind::Section(parent, _)
            | ExprKind::Member(parent, _)
            | ExprKind::Substring(parent, ..)
            | ExprKind::ComplexPart(parent, _) => Some(parent),
            _ => None,
        }
    }

    /// The variable that a designator starts from.
    #[inline]
    pub fn root(&self) -> Option<VarId> {
        let mut part = self;
        while let Some(parent) = part.parent() {
            part = parent;
        }
        if let ExprKind::Variable(variable) = part.kind { Some(variable) } else { None }
    }

    /// The variable or component that this names as a whole.
    #[inline]
    pub fn whole(&self) -> Option<VarId> {
        match self.kind {
            ExprKind::Variable(variable) | ExprKind::Member(_, variable) => Some(variable),
            _ => None,
        }
    }
}

impl Program {
    pub fn reference(&self, variable: VarId) -> Expr {
        let Variable { ty, shape, .. } = &self[variable];
        Expr { kind: ExprKind::Variable(variable), ty: *ty, rank: shape.rank() }
    }

    /// The procedure whose dummies a call's arguments match.
    pub fn interface(&self, callee: &Callee) -> ProcId {
        match callee {
            Callee::Direct(procedure) | Callee::Bound { declared: procedure, .. } => *procedure,
            Callee::Indirect(Expr { ty: Type::Procedure(interface), .. }) => *interface,
            Callee::Indirect(other) => unreachable!("called a value of type {:?}", other.ty),
        }
    }

    /// The value of an integer expression made of literals and named constants.
    pub fn constant_integer(&self, expr: &Expr) -> Option<i64> {
        if expr.rank > 0 || !matches!(expr.ty, Type::Integer(_)) {
            return None;
        }
        match &expr.kind {
            ExprKind::Integer(value) => Some(*value),
            ExprKind::Variable(variable) if self[*variable].storage == Storage::Constant => {
                self.constant_integer(self[*variable].initial.as_ref()?)
            }
            ExprKind::Convert(inner) | ExprKind::Value(inner) => self.constant_integer(inner),
            ExprKind::Unary(UnaryOp::Negate, inner) => self.constant_integer(inner)?.checked_neg(),
            ExprKind::Binary(op, left, right) => {
                let (left, right) = (self.constant_integer(left)?, self.constant_integer(right)?);
                match op {
                    BinaryOp::Add => left.checked_add(right),
                    BinaryOp::Subtract => left.checked_sub(right),
                    BinaryOp::Multiply => left.checked_mul(right),
                    BinaryOp::Divide => left.checked_div(right),
                    BinaryOp::Power => left.checked_pow(right.try_into().ok()?),
                    _ => None,
                }
            }
            ExprKind::Intrinsic(choice @ (Intrinsic::Max | Intrinsic::Min), arguments) => {
                let values = arguments.iter().flatten().map(|value| self.constant_integer(value));
                let values = values.collect::<Option<Vec<_>>>()?.into_iter();
                if *choice == Intrinsic::Max { values.max() } else { values.min() }
            }
            _ => None,
        }
    }
}

impl StorageArea {
    /// The symbol of the outside variable that it stands for.
    pub fn linked_symbol(&self) -> Option<&str> {
        self.name.strip_prefix("_linked_")
    }

    /// The symbol that gfortran gives a COMMON block.
    pub fn common_symbol(&self) -> Name {
        if self.name == "blank_common" {
            "__BLNK__".into()
        } else {
            format!("{}_", self.name.to_lowercase()).into()
        }
    }
}

/// The operands of a chain of concatenations, or else the expression itself.
pub fn joined_pieces(text: &Expr) -> Vec<&Expr> {
    match &text.kind {
        ExprKind::Binary(BinaryOp::Concat, left, right) => {
            [joined_pieces(left), joined_pieces(right)].concat()
        }
        _ => vec![text],
    }
}

/// The indices of the implied loops in a list, at any depth.
pub fn implied_indices(items: &[ListItem]) -> Vec<VarId> {
    let mut found = Vec::new();
    for item in items {
        if let ListItem::ImpliedDo(range, inner) = item {
            found.push(range.index);
            found.extend(implied_indices(inner));
        }
    }
    found
}
