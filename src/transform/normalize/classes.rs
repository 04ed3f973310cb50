//! Removes polymorphism that cannot vary, since the whole program is known.

use rustc_hash::FxHashSet;

use crate::ir::*;

struct Hierarchy<'p> {
    program: &'p Program,
    extended: FxHashSet<TypeId>,
    /// The bindings that some extension of a type overrides.
    overridden: FxHashSet<(TypeId, Name)>,
}

pub(super) fn narrow(program: &mut Program) {
    if !program.variables.values().any(|variable| matches!(variable.ty, Type::Class(_))) {
        return;
    }
    let mut bodies: Vec<_> = program
        .procedures
        .iter_mut()
        .map(|(id, procedure)| (id, std::mem::take(&mut procedure.body)))
        .collect();
    let mut variables = std::mem::take(&mut program.variables);
    let hierarchy = Hierarchy::of(program);
    for variable in variables.values_mut() {
        variable.ty = hierarchy.narrowed(variable.ty);
        variable.operands_mut(&mut |bound, _| hierarchy.expr(bound));
        variable.initial.iter_mut().for_each(|initial| hierarchy.expr(initial));
    }
    for statement in bodies.iter_mut().flat_map(|(_, body)| body) {
        statement.walk_mut(&mut |statement| hierarchy.statement(statement));
    }
    program.variables = variables;
    bodies.into_iter().for_each(|(id, body)| program[id].body = body);
}

impl<'p> Hierarchy<'p> {
    fn of(program: &'p Program) -> Self {
        let mut overridden = FxHashSet::default();
        for child in program.types.values() {
            for ancestor in std::iter::successors(child.parent, |&ty| program[ty].parent) {
                let changed = program[ancestor]
                    .bindings
                    .iter()
                    .filter(|binding| !child.bindings.contains(binding));
                overridden.extend(changed.map(|(name, _)| (ancestor, name.clone())));
            }
        }
        Self {
            program,
            extended: program.types.values().filter_map(|ty| ty.parent).collect(),
            overridden,
        }
    }

    fn narrowed(&self, ty: Type) -> Type {
        match ty {
            Type::Class(Some(leaf))
                if !self.extended.contains(&leaf) && !self.program[leaf].is_abstract =>
            {
                Type::Derived(leaf)
            }
            other => other,
        }
    }

    fn expr(&self, expr: &mut Expr) {
        expr.walk_mut(Access::Read, &mut |part, _| {
            part.ty = self.narrowed(part.ty);
            match &mut part.kind {
                ExprKind::Call(call) => self.call(call),
                ExprKind::Intrinsic(
                    inquiry @ (Intrinsic::SameTypeAs | Intrinsic::ExtendsTypeOf),
                    arguments,
                ) => {
                    if let [
                        Some(Expr { ty: Type::Derived(a), .. }),
                        Some(Expr { ty: Type::Derived(b), .. }),
                    ] = arguments[..]
                    {
                        part.kind = ExprKind::Logical(
                            a == b
                                || *inquiry == Intrinsic::ExtendsTypeOf
                                    && self.program.extends(a, b),
                        );
                    }
                }
                _ => {}
            }
        });
    }

    fn call(&self, call: &mut Call) {
        if let Callee::Bound {
            object: Expr { ty: Type::Derived(ty) | Type::Class(Some(ty)), .. },
            name,
            declared,
        } = &call.callee
            && !self.overridden.contains(&(*ty, name.clone()))
            && self.program[*declared].kind == ProcedureKind::Defined
        {
            call.callee = Callee::Direct(*declared);
        }
    }

    fn statement(&self, statement: &mut Stmt) {
        statement.operands_mut(&mut |operand, _| self.expr(operand));
        match &mut statement.kind {
            StmtKind::Call(call) => self.call(call),
            StmtKind::Allocate(allocate)
                if allocate
                    .objects
                    .iter()
                    .all(|(object, _)| !matches!(object.ty, Type::Class(_))) =>
            {
                allocate.dynamic_type = None
            }
            // The first arm is the most specific, and every arm matches.
            StmtKind::SelectType {
                selector: selector @ Expr { ty: Type::Derived(_), .. },
                arms,
            } => {
                let first = arms.drain(..).next();
                statement.kind = match first {
                    Some(arm) => StmtKind::Associate {
                        aliases: vec![(arm.alias, selector.take())],
                        body: arm.body,
                    },
                    None => StmtKind::Nothing,
                };
            }
            StmtKind::SelectType { arms, .. } => {
                for arm in arms {
                    if let TypeGuard::Extends(ty) = arm.guard
                        && self.narrowed(ty) != ty
                    {
                        arm.guard = TypeGuard::Is(self.narrowed(ty));
                    }
                }
            }
            _ => {}
        }
    }
}
