//! Refuses what device code cannot do.

use std::cell::LazyCell;

use super::{Offloader, device_statement, rewrite};
use crate::analysis::{Variables, constant_bounds, has_descriptors, is_plain_scalar};
use crate::diagnostic::Diagnostic;
use crate::ir::*;
use crate::source::Span;

/// Whether a statement can take a concatenation piece by piece, with no temporary.
fn can_join_text(statement: &Stmt) -> bool {
    match &statement.kind {
        StmtKind::Io(io) => {
            !matches!(&io.format, Format::Explicit(format) if joined_pieces(format).len() > 1)
        }
        StmtKind::Assign { target, value } => {
            // Only the first piece may be the target itself, as in `text = trim(text) // more`.
            let is_target = |piece: &Expr| {
                piece == target
                    || matches!(&piece.kind,
                ExprKind::Intrinsic(Intrinsic::Trim, arguments) if arguments[0].as_ref() == Some(target))
            };
            let mut pieces = joined_pieces(value).into_iter().peekable();
            pieces.next_if(|first| is_target(first));
            target.root().is_some_and(|root| pieces.all(|piece| !piece.mentions(root)))
        }
        _ => false,
    }
}

impl Offloader<'_> {
    /// `procedure` is the device procedure whose body this is, if it is not a region's. `callers`
    /// tells from where each procedure in it was reached.
    pub(super) fn check_support(
        &mut self,
        body: &[Stmt],
        procedure: Option<ProcId>,
        callers: &[(Span, ProcId)],
    ) {
        let mut locals: Variables = rewrite::declared_in(body).into_iter().collect();
        let mut found = Vec::new();
        if let Some(Procedure { span, locals: own, result, dummies, initialise, .. }) =
            procedure.map(|id| &self.program[id])
        {
            locals.extend(own.iter().chain(result));
            found.extend(
                (!initialise.is_empty()).then(|| (*span, "DATA for part of a variable".to_owned())),
            );
            let problems = dummies.iter().filter_map(|&dummy| {
                Some((self.program[dummy].span, self.variable_problem(dummy, false)?))
            });
            found.extend(problems);
            found.extend(
                result
                    .filter(|&result| self.program[result].indirection != Indirection::Direct)
                    .map(|_| (*span, "a pointer or allocatable result".to_owned())),
            );
        }
        walk_statements(body, &mut |statement| {
            let mut problem = self.statement_problem(statement, &locals);
            statement.operands(&mut |operand, access| {
                let mut check = |piece: &Expr| {
                    piece.walk(access, &mut |expr, _| {
                        if problem.is_none() {
                            problem = self.expression_problem(expr, &locals);
                        }
                    })
                };
                if operand.ty == Type::Character && can_join_text(statement) {
                    joined_pieces(operand).into_iter().for_each(check);
                } else {
                    check(operand);
                }
            });
            found.extend(problem.map(|problem| (statement.span, problem)));
        });
        for (span, problem) in found {
            let mut diagnostic =
                Diagnostic::unsupported(span, format!("in device code, {problem}"));
            let is_same =
                |known: &Diagnostic| (known.span, &known.message) == (span, &diagnostic.message);
            if !self.diagnostics.iter().any(is_same) {
                let holds_it = |(_, callee): &&(Span, ProcId)| {
                    let is_it = |inner: &Stmt| inner.span == span;
                    procedure == Some(*callee)
                        || self.bodies[callee].iter().any(|own| rewrite::contains(own, is_it))
                };
                diagnostic.related.extend(callers.iter().find(holds_it).map(
                    |&(caller, callee)| {
                        (
                            caller,
                            format!("device code calls `{}` from here", self.program[callee].name),
                        )
                    },
                ));
                self.diagnostics.push(diagnostic);
            }
        }
    }

    /// A kernel cannot hand what it points at to the next kernel of its region.
    pub(super) fn check_own_pointers(&mut self, kernel: &[Stmt]) {
        let own = LazyCell::new(|| Variables::from_iter(rewrite::declared_in(kernel)));
        walk_statements(kernel, &mut |statement| {
            if let StmtKind::PointerAssign { pointer, .. } = &statement.kind
                && pointer.root().is_some_and(|root| !own.contains(&root))
            {
                let construct =
                    "in device code, a pointer that is set outside the parallel loops that use it";
                self.diagnostics.push(Diagnostic::unsupported(statement.span, construct));
            }
        });
    }

    fn statement_problem(&self, statement: &Stmt, locals: &Variables) -> Option<String> {
        let is_local = |target: &Expr| {
            target.root().is_some_and(|root| {
                locals.contains(&root) && self.program[root].storage != Storage::Alias
            })
        };
        let problem = match &statement.kind {
            StmtKind::Allocate(_) | StmtKind::Deallocate { .. } => {
                "ALLOCATE or DEALLOCATE of anything but a routine's own array, with one shape,"
            }
            StmtKind::SelectType { .. } => "SELECT TYPE",
            StmtKind::PointerAssign { pointer, .. }
                if !is_local(pointer) || pointer.parent().is_some() =>
            {
                "pointer assignment to anything but a routine's own pointer"
            }
            // Scalars live in registers, where no analysis expects a pointer to reach them.
            StmtKind::PointerAssign { target, .. }
                if target.root().is_some_and(|root| is_plain_scalar(&self.program[root])) =>
            {
                "a pointer to a scalar variable"
            }
            StmtKind::Assign { target, .. } if has_descriptors(self.program, target.ty) => {
                "assignment of a whole value with allocatable or pointer components"
            }
            StmtKind::Io(io) if !io.only_prints(self.program) => "I/O other than printing",
            StmtKind::Io(io) if implied_indices(&io.items).is_empty() => return None,
            StmtKind::Io(_) => "an implied DO whose items are of several types, or characters,",
            StmtKind::IntrinsicCall(Intrinsic::Conform, _) => return None,
            StmtKind::IntrinsicCall(Intrinsic::PointAt, arguments) => {
                match arguments[0].as_ref()? {
                    pointer if !is_local(pointer) || pointer.parent().is_some() => {
                        "aiming anything but a routine's own pointer at an address"
                    }
                    pointer if has_descriptors(self.program, pointer.ty) => {
                        "following an address to a value with allocatable or pointer components"
                    }
                    _ => return None,
                }
            }
            StmtKind::Call(call) => return self.call_problem(call),
            StmtKind::IntrinsicCall(intrinsic, _)
                if intrinsic.class() != IntrinsicClass::Device =>
            {
                return Some(format!(
                    "the intrinsic `{}`",
                    intrinsic.name().trim_matches(['<', '>'])
                ));
            }
            StmtKind::Device(_)
                if !matches!(device_statement(statement), Some(DeviceStmt::Atomic { .. })) =>
            {
                "this directive or launch"
            }
            _ => return None,
        };
        Some(problem.into())
    }

    fn call_problem(&self, call: &Call) -> Option<String> {
        let Callee::Direct(callee) = call.callee else {
            return Some(
                "a call through a pointer, a dummy procedure or an overridden binding".into(),
            );
        };
        let Procedure { name, kind, target, dummies, .. } = &self.program[callee];
        let has_other_type = |(&dummy, actual): (&VarId, &Option<Expr>)| {
            let is_plain = |ty| !matches!(ty, Type::Class(_) | Type::Any | Type::Derived(_));
            actual.as_ref().is_some_and(|actual| {
                actual.ty != self.program[dummy].ty && is_plain(self.program[dummy].ty)
            })
        };
        match kind {
            ProcedureKind::Defined if dummies.iter().zip(&call.arguments).any(has_other_type) => {
                Some(format!("a call of `{name}` with an argument of another type than its dummy"))
            }
            ProcedureKind::Defined => None,
            ProcedureKind::Library if matches!(target, Target::Device | Target::HostDevice) => None,
            ProcedureKind::Library => Some(format!("the host routine `{name}`")),
            _ => Some(format!("a call of `{name}`, whose body is not among the sources,")),
        }
    }

    fn expression_problem(&self, expr: &Expr, locals: &Variables) -> Option<String> {
        use Intrinsic::*;
        match &expr.kind {
            ExprKind::Call(call) => self.call_problem(call),
            ExprKind::Procedure(_) => Some("a procedure as an argument".into()),
            ExprKind::Binary(BinaryOp::Concat, ..) => Some("this use of concatenation".into()),
            ExprKind::Variable(variable) => {
                self.variable_problem(*variable, locals.contains(variable))
            }
            ExprKind::Member(_, member) => self.variable_problem(*member, false),
            ExprKind::Intrinsic(intrinsic, arguments) => {
                let is_on_text =
                    arguments.iter().flatten().any(|argument| argument.ty == Type::Character);
                let is_known = match intrinsic.class() {
                    _ if is_on_text => matches!(
                        intrinsic,
                        Iachar
                            | Index
                            | Scan
                            | Verify
                            | Len
                            | LenTrim
                            | Trim
                            | Size
                            | Lbound
                            | Ubound
                            | Present
                    ),
                    IntrinsicClass::Elemental | IntrinsicClass::Device => true,
                    IntrinsicClass::Inquiry => !matches!(
                        intrinsic,
                        ExtendsTypeOf | SameTypeAs | IsContiguous | Rank | Shape
                    ),
                    _ => {
                        *intrinsic == Transfer
                            && expr.rank == 0
                            && arguments.iter().flatten().all(|argument| argument.rank == 0)
                    }
                };
                (!is_known).then(|| format!("this use of the intrinsic `{}`", intrinsic.name()))
            }
            _ => None,
        }
    }

    fn variable_problem(&self, id: VarId, is_local: bool) -> Option<String> {
        let variable = &self.program[id];
        let has_fixed_length = matches!(&variable.length, Some(Length::Explicit(length)) if self.program.constant_integer(length).is_some());
        let is_text_dummy = variable.storage == Storage::Dummy && variable.shape == Shape::Scalar;
        let problem = match (variable.ty, &variable.shape, variable.indirection) {
            (Type::Class(None) | Type::Procedure(_) | Type::Any, ..) => "its type",
            (Type::Class(_), shape, _) if shape.rank() > 0 => "a polymorphic array",
            (Type::Character, ..)
                if !has_fixed_length && !is_text_dummy && variable.storage != Storage::Constant =>
            {
                "its length"
            }
            (_, Shape::AnyRank, _) => "its assumed rank",
            (.., Indirection::Allocatable) if is_local => "being a local allocatable",
            (_, Shape::Explicit(_), _)
                if variable.storage == Storage::Component
                    && constant_bounds(self.program, id).is_none() =>
            {
                "its bounds"
            }
            _ => return None,
        };
        Some(format!("`{}`, for {problem},", variable.name))
    }
}
