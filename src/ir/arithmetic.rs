//! Building expressions, with index arithmetic simplified as a person would write it.

use super::*;

impl Expr {
    pub fn integer_of(value: i64, ty: Type) -> Self {
        Self::scalar(ExprKind::Integer(value), ty)
    }

    pub fn logical(value: bool) -> Self {
        Self::scalar(ExprKind::Logical(value), Type::LOGICAL)
    }

    pub fn text(bytes: impl Into<Vec<u8>>) -> Self {
        Self::scalar(ExprKind::Text(bytes.into()), Type::Character)
    }

    pub fn as_integer(&self) -> Option<i64> {
        match self.kind {
            ExprKind::Integer(value) if self.rank == 0 => Some(value),
            _ => None,
        }
    }

    /// The operands must have the types that the operator takes.
    pub fn binary(op: BinaryOp, left: Self, right: Self) -> Self {
        let ty = if op.is_comparison() { Type::LOGICAL } else { left.ty };
        let rank = left.rank.max(right.rank);
        Self { kind: ExprKind::Binary(op, Box::new(left), Box::new(right)), ty, rank }
    }

    /// `.not. self`
    pub fn inverted(self) -> Self {
        use BinaryOp::*;
        let (ty, rank) = (self.ty, self.rank);
        let kind = match self.kind {
            ExprKind::Logical(value) => ExprKind::Logical(!value),
            ExprKind::Unary(UnaryOp::Not, operand) => return *operand,
            ExprKind::Binary(Equal, left, right) => ExprKind::Binary(NotEqual, left, right),
            ExprKind::Binary(NotEqual, left, right) => ExprKind::Binary(Equal, left, right),
            // Reals keep their operator, since NaN fails every ordering.
            ExprKind::Binary(op, left, right)
                if op.is_comparison() && matches!(left.ty, Type::Integer(_)) =>
            {
                let opposite = match op {
                    Less => GreaterEqual,
                    LessEqual => Greater,
                    Greater => LessEqual,
                    _ => Less,
                };
                ExprKind::Binary(opposite, left, right)
            }
            kind => ExprKind::Unary(UnaryOp::Not, Box::new(Self { kind, ty, rank })),
        };
        Self { kind, ty, rank }
    }

    /// A call of an elemental intrinsic, or of another with a scalar result.
    pub fn intrinsic(
        intrinsic: Intrinsic,
        arguments: impl IntoIterator<Item = Self>,
        ty: Type,
    ) -> Self {
        let arguments: Box<[_]> = arguments.into_iter().map(Some).collect();
        let is_elemental = intrinsic.class() == IntrinsicClass::Elemental;
        let ranks = arguments.iter().flatten().map(|argument| argument.rank);
        let rank = if is_elemental { ranks.max().unwrap_or(0) } else { 0 };
        Self { kind: ExprKind::Intrinsic(intrinsic, arguments), ty, rank }
    }

    /// The array of these scalars.
    pub fn list(items: impl IntoIterator<Item = Self>, ty: Type) -> Self {
        let items = items.into_iter().map(ListItem::Value).collect();
        Self { kind: ExprKind::ArrayConstructor(items, None), ty, rank: 1 }
    }

    pub fn element(self, indices: Vec<Self>) -> Self {
        let ty = self.ty;
        Self::scalar(ExprKind::Element(Box::new(self), indices), ty)
    }

    /// This value in another numeric or logical type.
    pub fn converted(self, ty: Type) -> Self {
        use ExprKind::{Complex, Convert, Integer, Logical, Real};
        use Intrinsic::{Lbound, Size, Ubound};
        if self.ty == ty {
            return self;
        }
        let (from, rank) = (self.ty, self.rank);
        let kind = match (self.kind, ty) {
            (Integer(value), Type::Integer(kind)) => Integer(wrap(value, kind)),
            (Integer(value), Type::Real(4)) => Real(value as f32 as f64),
            (Integer(value), Type::Real(_)) => Real(value as f64),
            (Integer(value), Type::Complex(kind)) => Complex(round(value as f64, kind), 0.0),
            (Real(value) | Complex(value, _), Type::Integer(kind)) => {
                Integer(wrap(value as i64, kind))
            }
            (Real(value) | Complex(value, _), Type::Real(kind)) => Real(round(value, kind)),
            (Real(value), Type::Complex(kind)) => Complex(round(value, kind), 0.0),
            (Complex(re, im), Type::Complex(kind)) => Complex(round(re, kind), round(im, kind)),
            (Logical(value), Type::Logical(_)) => Logical(value),
            (kind @ ExprKind::Intrinsic(Lbound | Ubound | Size, _), Type::Integer(4 | 8)) => kind,
            (Convert(inner), Type::Integer(4)) if inner.ty == ty && from == Type::Integer(8) => {
                return *inner;
            }
            (kind, _) => Convert(Box::new(Self { kind, ty: from, rank })),
        };
        Self { kind, ty, rank }
    }

    /// The sum of two scalar integers without side effects, in the wider of their kinds.
    pub fn plus(self, other: Self) -> Self {
        Sum::of(self, other, 1)
    }

    pub fn minus(self, other: Self) -> Self {
        Sum::of(self, other, -1)
    }

    pub fn offset(self, by: i64) -> Self {
        let by = Self::integer_of(by, self.ty);
        self.plus(by)
    }

    pub fn times(self, other: Self) -> Self {
        let (left, right) = widened(self, other);
        match (left.as_integer(), right.as_integer()) {
            (Some(factor), _) => Sum::of(Self::integer_of(0, right.ty), right, factor),
            (_, Some(factor)) => Sum::of(Self::integer_of(0, left.ty), left, factor),
            _ => Self::binary(BinaryOp::Multiply, left, right),
        }
    }

    pub fn over(self, divisor: Self) -> Self {
        let (left, right) = widened(self, divisor);
        match (left.as_integer(), right.as_integer()) {
            (_, Some(unit @ (1 | -1))) => left.times(Self::integer(unit)),
            (Some(a), Some(b)) if b != 0 => Self::integer_of(a / b, left.ty),
            _ => Self::binary(BinaryOp::Divide, left, right),
        }
    }

    /// `max(self, 0)`
    pub fn clamped(self) -> Self {
        let ty = self.ty;
        match self.kind {
            ExprKind::Integer(value) => Self::integer_of(value.max(0), ty),
            ExprKind::Intrinsic(Intrinsic::Size | Intrinsic::Len, _) => self,
            _ if self.is_clamped() => self,
            _ => Self::intrinsic(Intrinsic::Max, [self, Self::integer_of(0, ty)], ty),
        }
    }

    /// Undoes `clamped`, for a place where anything below 0 means the same as 0.
    pub fn unclamped(mut self) -> Self {
        if self.is_clamped()
            && let ExprKind::Intrinsic(_, arguments) = &mut self.kind
            && let Some(value) = &mut arguments[0]
        {
            return value.take();
        }
        self
    }

    fn is_clamped(&self) -> bool {
        matches!(&self.kind, ExprKind::Intrinsic(Intrinsic::Max, arguments)
            if matches!(&arguments[..], [Some(_), Some(floor)] if floor.as_integer() == Some(0)))
    }

    /// Whether this or any subexpression passes the test.
    pub fn any(&self, test: &mut dyn FnMut(&Expr) -> bool) -> bool {
        let mut found = test(self);
        self.operands(Access::Read, &mut |operand, _| found = found || operand.any(test));
        found
    }

    pub fn mentions(&self, variable: VarId) -> bool {
        if let ExprKind::Variable(own) = self.kind {
            return own == variable;
        }
        let mut found = false;
        self.operands(Access::Read, &mut |operand, _| found = found || operand.mentions(variable));
        found
    }

    /// Moves the expression out, leaving a placeholder.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::integer(0))
    }
}

impl BinaryOp {
    pub fn is_comparison(self) -> bool {
        use BinaryOp::*;
        matches!(self, Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual)
    }
}

/// The low `kind` bytes of an integer, with their sign.
pub fn wrap(value: i64, kind: u8) -> i64 {
    let unused = 64 - 8 * u32::from(kind);
    value << unused >> unused
}

/// The nearest real of this kind.
pub fn round(value: f64, kind: u8) -> f64 {
    if kind == 4 { value as f32 as f64 } else { value }
}

fn widened(left: Expr, right: Expr) -> (Expr, Expr) {
    let ty = match (left.ty, right.ty) {
        (Type::Integer(8), _) | (_, Type::Integer(8)) => Type::Integer(8),
        _ => Type::INTEGER,
    };
    (left.converted(ty), right.converted(ty))
}

/// A constant plus multiples of opaque terms.
struct Sum {
    terms: Vec<(Expr, i64)>,
    constant: i64,
}

impl Sum {
    fn of(left: Expr, right: Expr, factor: i64) -> Expr {
        let (left, right) = widened(left, right);
        let ty = left.ty;
        // Most index arithmetic is on literals, or leaves a name as it is.
        match (&left.kind, &right.kind, factor) {
            (&ExprKind::Integer(a), &ExprKind::Integer(b), _) => {
                return Expr::integer_of(a.wrapping_add(b.wrapping_mul(factor)), ty);
            }
            (ExprKind::Variable(_), ExprKind::Integer(0), _) => return left,
            (ExprKind::Integer(0), ExprKind::Variable(_), 1) => return right,
            _ => {}
        }
        let mut sum = Self { terms: Vec::with_capacity(4), constant: 0 };
        sum.add(left, 1);
        sum.add(right, factor);
        sum.into_expr(ty)
    }

    fn add(&mut self, expr: Expr, factor: i64) {
        match expr.kind {
            ExprKind::Integer(value) => {
                self.constant = self.constant.wrapping_add(value.wrapping_mul(factor));
            }
            ExprKind::Unary(UnaryOp::Negate, operand) => self.add(*operand, factor.wrapping_neg()),
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract), left, right) => {
                self.add(*left, factor);
                self.add(*right, if op == BinaryOp::Add { factor } else { factor.wrapping_neg() });
            }
            ExprKind::Binary(BinaryOp::Multiply, left, right) if left.as_integer().is_some() => {
                self.add(*right, factor.wrapping_mul(left.as_integer().unwrap_or(1)));
            }
            _ => match self.terms.iter_mut().find(|(term, _)| *term == expr) {
                Some((_, total)) => *total = total.wrapping_add(factor),
                None => self.terms.push((expr, factor)),
            },
        }
    }

    fn into_expr(mut self, ty: Type) -> Expr {
        self.terms.retain(|(_, factor)| *factor != 0);
        if self.constant != 0 {
            self.terms.push((Expr::integer_of(1, ty), self.constant));
        }
        // Lead with a positive term if there is one.
        if let Some(positive) = self.terms.iter().position(|(_, factor)| *factor > 0) {
            self.terms[..=positive].rotate_right(1);
        }
        let scaled = |term: Expr, factor: i64| match (term.as_integer(), factor) {
            (Some(_), _) => Expr::integer_of(factor, ty),
            (_, 1) => term,
            (_, -1) => Expr::scalar(ExprKind::Unary(UnaryOp::Negate, Box::new(term)), ty),
            _ => Expr::binary(BinaryOp::Multiply, Expr::integer_of(factor, ty), term),
        };
        let mut terms = self.terms.into_iter();
        let Some((first, factor)) = terms.next() else { return Expr::integer_of(0, ty) };
        terms.fold(scaled(first, factor), |sum, (term, factor)| {
            let op = if factor > 0 { BinaryOp::Add } else { BinaryOp::Subtract };
            Expr::binary(op, sum, scaled(term, factor.wrapping_abs()))
        })
    }
}
