//! Expressions, with the parentheses that keep the tree's shape.

use itertools::Itertools;

use super::Printed;
use super::statements::Printer;
use crate::ir::*;

const PRIMARY: u8 = 8;
const SUM: u8 = 5;
const NOT: u8 = 3;

fn operator(operator: BinaryOp, is_logical: bool) -> Option<(&'static str, u8)> {
    Some(match operator {
        BinaryOp::Equal if is_logical => (" .eqv. ", 0),
        BinaryOp::NotEqual if is_logical => (" .neqv. ", 0),
        BinaryOp::Or => (" .or. ", 1),
        BinaryOp::And => (" .and. ", 2),
        BinaryOp::Equal => (" == ", 4),
        BinaryOp::NotEqual => (" /= ", 4),
        BinaryOp::Less => (" < ", 4),
        BinaryOp::LessEqual => (" <= ", 4),
        BinaryOp::Greater => (" > ", 4),
        BinaryOp::GreaterEqual => (" >= ", 4),
        BinaryOp::Add => (" + ", SUM),
        BinaryOp::Subtract => (" - ", SUM),
        BinaryOp::Multiply => (" * ", 6),
        BinaryOp::Divide => (" / ", 6),
        BinaryOp::Power => ("**", 7),
        BinaryOp::Concat => return None,
    })
}

impl Printer<'_> {
    pub fn expr(&mut self, expr: &Expr) -> Printed<String> {
        self.above(expr, 0)
    }

    pub fn list<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Printed<String> {
        Ok(exprs.into_iter().map(|expr| self.expr(expr)).collect::<Printed<Vec<_>>>()?.join(", "))
    }

    pub fn optional(&mut self, expr: Option<&Expr>) -> Printed<String> {
        expr.map_or(Ok(String::new()), |expr| self.expr(expr))
    }

    /// In parentheses if it binds less tightly than `level`.
    fn above(&mut self, expr: &Expr, level: u8) -> Printed<String> {
        let (text, own) = self.bare(expr)?;
        Ok(if own < level { format!("({text})") } else { text })
    }

    fn real(&self, value: f64, kind: u8) -> Printed<String> {
        let digits = if kind == 4 { format!("{:?}", value as f32) } else { format!("{value:?}") };
        match kind {
            _ if !value.is_finite() => Err("it holds a constant that is not finite".to_owned()),
            4 if self.real_kind == 4 => Ok(digits),
            _ => Ok(format!("{digits}_{kind}")),
        }
    }

    fn bare(&mut self, expr: &Expr) -> Printed<(String, u8)> {
        let text = match (&expr.kind, expr.ty) {
            (ExprKind::Integer(value), Type::Integer(4)) => value.to_string(),
            (ExprKind::Integer(value), Type::Integer(kind)) => format!("{value}_{kind}"),
            (ExprKind::Real(value), Type::Real(kind)) => self.real(*value, kind)?,
            (ExprKind::Complex(re, im), Type::Complex(kind)) => {
                format!("({}, {})", self.real(*re, kind)?, self.real(*im, kind)?)
            }
            (ExprKind::Logical(value), Type::Logical(4)) => format!(".{value}."),
            (ExprKind::Logical(value), Type::Logical(kind)) => format!(".{value}._{kind}"),
            (ExprKind::Variable(id), _) => match (self.names.variable(*id), &self.program[*id]) {
                (
                    Err(_),
                    Variable {
                        storage: Storage::Constant,
                        initial: Some(value),
                        shape: Shape::Scalar,
                        ..
                    },
                ) => return self.bare(value),
                (name, _) => name?,
            },
            (ExprKind::Element(array, indices), _) => {
                format!("{}({})", self.expr(array)?, self.list(indices)?)
            }
            (ExprKind::Section(array, subscripts), _) => {
                let subscripts: Vec<_> =
                    subscripts.iter().map(|subscript| self.subscript(subscript)).try_collect()?;
                format!("{}({})", self.expr(array)?, subscripts.join(", "))
            }
            (ExprKind::Member(record, member), _) if self.names.is_public_member(*member) => {
                format!("{}%{}", self.expr(record)?, self.program[*member].name)
            }
            (ExprKind::ComplexPart(whole, part), _) => {
                format!("{}%{}", self.expr(whole)?, if *part == Part::Real { "re" } else { "im" })
            }
            (ExprKind::Value(value), _) => format!("({})", self.expr(value)?),
            (ExprKind::Unary(UnaryOp::Negate, value), _) => {
                return Ok((format!("-{}", self.above(value, SUM + 1)?), SUM));
            }
            (ExprKind::Unary(UnaryOp::Not, value), _) => {
                return Ok((format!(".not. {}", self.above(value, NOT + 1)?), NOT));
            }
            (ExprKind::Binary(op, left, right), _) => {
                let (symbol, level) = operator(*op, matches!(left.ty, Type::Logical(_)))
                    .ok_or("it joins characters")?;
                let is_power = u8::from(*op == BinaryOp::Power);
                // Fortran converts an operand to its partner's type by itself.
                let [left, right] =
                    [(left, right), (right, left)].map(|(operand, partner)| match &operand.kind {
                        ExprKind::Convert(plain)
                            if is_power == 0
                                && matches!(
                                    (plain.ty, operand.ty),
                                    (Type::Integer(_), Type::Real(_))
                                )
                                && !matches!(partner.kind, ExprKind::Convert(_)) =>
                        {
                            plain
                        }
                        _ => operand,
                    });
                return Ok((
                    format!(
                        "{}{symbol}{}",
                        self.above(left, level + is_power)?,
                        self.above(right, level + 1)?
                    ),
                    level,
                ));
            }
            (ExprKind::Convert(value), ty) => {
                let (name, kind) = match ty {
                    Type::Integer(kind) => ("int", kind.to_string()),
                    Type::Real(kind) => ("real", kind.to_string()),
                    Type::Logical(kind) => ("logical", kind.to_string()),
                    Type::Complex(kind) => ("cmplx", format!("kind={kind}")),
                    _ => return Err("it converts a value that is not a number".to_owned()),
                };
                format!("{}({}, {kind})", self.names.intrinsic(name)?, self.expr(value)?)
            }
            (ExprKind::Call(call), _) => self.invocation(call)?,
            (ExprKind::Intrinsic(intrinsic, arguments), ty) => {
                self.intrinsic(*intrinsic, arguments, ty)?
            }
            _ => return Err("it holds characters, a constructor or a private component".to_owned()),
        };
        let level = if text.starts_with('-') { SUM } else { PRIMARY };
        Ok((text, level))
    }

    fn subscript(&mut self, subscript: &Subscript) -> Printed<String> {
        match subscript {
            Subscript::Index(index) => self.expr(index),
            Subscript::Range { first, last, step } => {
                let range =
                    format!("{}:{}", self.optional(first.as_ref())?, self.optional(last.as_ref())?);
                step.as_ref()
                    .map_or(Ok(range.clone()), |step| Ok(format!("{range}:{}", self.expr(step)?)))
            }
        }
    }

    /// Arguments after an absent one go by keyword.
    fn arguments<'e>(
        &mut self,
        pairs: impl Iterator<Item = (&'e str, &'e Option<Expr>)>,
    ) -> Printed<Vec<String>> {
        let (mut printed, mut has_gap) = (Vec::new(), false);
        for (keyword, value) in pairs {
            match value {
                None => has_gap = true,
                Some(value) if has_gap => printed.push(format!("{keyword}={}", self.expr(value)?)),
                Some(value) => printed.push(self.expr(value)?),
            }
        }
        Ok(printed)
    }

    pub fn invocation(&mut self, call: &Call) -> Printed<String> {
        let (Callee::Direct(callee), program) = (&call.callee, self.program) else {
            return Err("it calls through a pointer or a binding".to_owned());
        };
        let keywords = program[*callee].dummies.iter().map(|&dummy| &*program[dummy].name);
        Ok(format!(
            "{}({})",
            self.names.procedure(*callee)?,
            self.arguments(keywords.zip(&call.arguments))?.join(", ")
        ))
    }

    fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        arguments: &[Option<Expr>],
        ty: Type,
    ) -> Printed<String> {
        if !matches!(intrinsic.class(), IntrinsicClass::Elemental | IntrinsicClass::Inquiry) {
            return Err(format!("it uses `{}`", intrinsic.name()));
        }
        let keywords = intrinsic
            .signature()
            .split(' ')
            .filter(|word| *word != "kind?")
            .map(|word| word.trim_end_matches('?'));
        let mut printed = self.arguments(keywords.chain(std::iter::repeat("")).zip(arguments))?;
        match ty {
            Type::Integer(4) => {}
            Type::Integer(kind) | Type::Real(kind) | Type::Complex(kind)
                if intrinsic.signature().contains("kind?") =>
            {
                printed.push(format!("kind={kind}"))
            }
            _ => {}
        }
        Ok(format!("{}({})", self.names.intrinsic(intrinsic.name())?, printed.join(", ")))
    }
}
