//! `!$acc atomic`

use super::printer::Printer;
use crate::ir::*;

fn assignment(statement: &Stmt) -> Option<(&Expr, &Expr)> {
    if let StmtKind::Assign { target, value } = &statement.kind {
        Some((target, value))
    } else {
        None
    }
}

fn bare(value: &Expr) -> &Expr {
    if let ExprKind::Convert(inner) | ExprKind::Value(inner) = &value.kind {
        bare(inner)
    } else {
        value
    }
}

impl Printer<'_> {
    pub(super) fn atomic(&mut self, kind: AtomicKind, body: &[Stmt]) {
        let mut own: Vec<_> =
            body.iter().filter(|statement| statement.kind != StmtKind::Nothing).collect();
        let count = if kind == AtomicKind::Capture { 2 } else { 1 };
        let assignments: Option<Vec<_>> =
            own.split_off(own.len().saturating_sub(count)).into_iter().map(assignment).collect();
        own.into_iter().for_each(|before| self.statement(before, false));
        body.iter().for_each(|statement| self.code.comments(&statement.comments));
        let line = match (kind, assignments.as_deref().unwrap_or_default()) {
            (AtomicKind::Read, [(target, value)]) => format!(
                "{} = {}({})",
                self.value(target),
                self.builtin("atomic_read"),
                self.value(bare(value))
            ),
            (_, [(place, value)]) => self.update(place, value),
            (_, [(copy, read), (place, value)]) if bare(read) == *place => {
                format!("{} = {}.before", self.value(copy), self.update(place, value))
            }
            (_, [(place, value), (copy, _)]) => {
                format!("{} = {}.after", self.value(copy), self.update(place, value))
            }
            _ => unreachable!("sema checks the form of an atomic construct"),
        };
        self.code.line(line + ";");
    }

    fn update(&mut self, place: &Expr, value: &Expr) -> String {
        let names_place = |expr: &Expr| expr.any(&mut |part| part == place);
        let pair = match &value.kind {
            ExprKind::Binary(BinaryOp::Add, a, b) => Some(("Add", &**a, &**b)),
            ExprKind::Binary(BinaryOp::Multiply, a, b) => Some(("Multiply", &**a, &**b)),
            ExprKind::Intrinsic(intrinsic, arguments) => match (intrinsic, &arguments[..]) {
                (Intrinsic::Max, [Some(a), Some(b)]) => Some(("Max", a, b)),
                (Intrinsic::Min, [Some(a), Some(b)]) => Some(("Min", a, b)),
                (Intrinsic::Iand, [Some(a), Some(b)]) => Some(("BitAnd", a, b)),
                (Intrinsic::Ior, [Some(a), Some(b)]) => Some(("BitOr", a, b)),
                (Intrinsic::Ieor, [Some(a), Some(b)]) => Some(("BitXor", a, b)),
                _ => None,
            },
            _ => None,
        };
        let simple = match (pair, &value.kind) {
            (Some((op, a, b)), _) if a == place && !names_place(b) => Some((op, b.clone())),
            (Some((op, a, b)), _) if b == place && !names_place(a) => Some((op, a.clone())),
            (_, ExprKind::Binary(BinaryOp::Subtract, a, b)) if **a == *place && !names_place(b) => {
                Some(("Add", Expr::scalar(ExprKind::Unary(UnaryOp::Negate, b.clone()), b.ty)))
            }
            _ => (!names_place(value)).then(|| ("Replace", value.clone())),
        };
        let (atomic, target) = (self.builtin("atomic"), self.value(place));
        if let Some((op, operand)) = simple {
            return format!("{atomic}({target}, {op}{{}}, {})", self.value(&operand));
        }
        let old = self.namer.claim("old");
        self.scope.replaced = Some((place.clone(), old.clone()));
        let value = self.value(value);
        self.scope.replaced = None;
        self.namer.release(&old);
        format!("{atomic}({target}, [&]({} {old}) {{ return {value}; }})", self.type_name(place.ty))
    }
}
