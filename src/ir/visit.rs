//! Walks over the IR. Each is written once, and expanded for `&` and for `&mut`.

use super::*;

/// How a statement or an expression uses one of its operands. For a designator this is about the
/// data that it names: its subscripts are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// Read and written.
    Update,
    /// Only its bounds, type or status are asked for.
    Inquire,
    /// Allocated, deallocated or pointed elsewhere.
    Rebind,
    /// Pointed at, or named by a data clause: its address matters, and it may be written.
    Address,
    /// The actual for the dummy at this position. `None` when the callee is not `Direct`.
    Argument(Option<ProcId>, usize),
}

macro_rules! walks {
    ($operands:ident, $blocks:ident, $walk:ident, $iter:ident $(, $mutable:tt)?) => {
        impl Call {
            pub fn $operands<'a>(&'a $($mutable)? self, visit: &mut dyn FnMut(&'a $($mutable)? Expr, Access)) {
                let direct = match &$($mutable)? self.callee {
                    Callee::Direct(procedure) => Some(*procedure),
                    Callee::Indirect(callee) | Callee::Bound { object: callee, .. } => {
                        visit(callee, Access::Read);
                        None
                    }
                };
                for (position, argument) in self.arguments.$iter().enumerate() {
                    argument.$iter().for_each(|actual| visit(actual, Access::Argument(direct, position)));
                }
            }
        }

        impl Range {
            pub fn $operands<'a>(&'a $($mutable)? self, visit: &mut dyn FnMut(&'a $($mutable)? Expr, Access)) {
                let Self { first, last, step, .. } = self;
                [first, last].into_iter().chain(step).for_each(|bound| visit(bound, Access::Read));
            }
        }

        impl Bounds {
            pub fn $operands<'a>(&'a $($mutable)? self, visit: &mut dyn FnMut(&'a $($mutable)? Expr, Access)) {
                let Self { lower, upper } = self;
                [lower].into_iter().chain(upper).for_each(|bound| visit(bound, Access::Read));
            }
        }

        impl ListItem {
            fn $operands<'a>(&'a $($mutable)? self, access: Access, visit: &mut dyn FnMut(&'a $($mutable)? Expr, Access)) {
                match self {
                    Self::Value(value) => visit(value, access),
                    Self::ImpliedDo(range, items) => {
                        range.$operands(visit);
                        items.$iter().for_each(|item| item.$operands(access, visit));
                    }
                }
            }
        }

        impl Variable {
            /// The bounds and length of the declaration.
            pub fn $operands<'a>(&'a $($mutable)? self, visit: &mut dyn FnMut(&'a $($mutable)? Expr, Access)) {
                match &$($mutable)? self.shape {
                    Shape::Explicit(bounds) => bounds.$iter().for_each(|bounds| bounds.$operands(visit)),
                    Shape::Assumed(lower) => lower.$iter().for_each(|bound| visit(bound, Access::Read)),
                    Shape::Scalar | Shape::Deferred(_) | Shape::AnyRank => {}
                }
                if let Some(Length::Explicit(length)) = &$($mutable)? self.length {
                    visit(length, Access::Read);
                }
            }
        }

        impl Expr {
            /// The direct operands. A designator's parent is used as the designator is: `access`.
            #[inline]
            pub fn $operands<'a>(&'a $($mutable)? self, access: Access, visit: &mut impl FnMut(&'a $($mutable)? Expr, Access)) {
                use {Access::Read, ExprKind::*};
                match &$($mutable)? self.kind {
                    Integer(_) | Real(_) | Complex(..) | Logical(_) | Text(_) | Null => {}
                    Procedure(_) | Variable(_) | Geometry(..) => {}
                    Element(array, indices) => {
                        visit(array, access);
                        indices.$iter().for_each(|index| visit(index, Read));
                    }
                    Section(array, subscripts) => {
                        visit(array, access);
                        for subscript in subscripts {
                            match subscript {
                                Subscript::Index(index) => visit(index, Read),
                                Subscript::Range { first, last, step } => {
                                    [first, last, step].into_iter().flatten().for_each(|bound| visit(bound, Read));
                                }
                            }
                        }
                    }
                    Member(parent, _) | ComplexPart(parent, _) => visit(parent, access),
                    Substring(text, first, last) => {
                        visit(text, access);
                        [first, last].into_iter().flatten().for_each(|bound| visit(bound, Read));
                    }
                    Unary(_, operand) | Value(operand) | Convert(operand) => visit(operand, Read),
                    Binary(_, left, right) => {
                        visit(left, Read);
                        visit(right, Read);
                    }
                    Call(call) => call.$operands(visit),
                    Intrinsic(intrinsic, arguments) => {
                        for (position, argument) in arguments.$iter().enumerate() {
                            argument.$iter().for_each(|actual| visit(actual, intrinsic.access(position)));
                        }
                    }
                    ArrayConstructor(items, length) => {
                        items.$iter().for_each(|item| item.$operands(Read, visit));
                        length.$iter().for_each(|length| visit(length, Read));
                    }
                    StructureConstructor(values) => values.$iter().flatten().for_each(|value| visit(value, Read)),
                }
            }

            /// Every subexpression, operands first, and last this one.
            pub fn $walk(&$($mutable)? self, access: Access, visit: &mut dyn FnMut(&$($mutable)? Expr, Access)) {
                self.$operands(access, &mut |operand, access| {
                    if operand.is_leaf() { visit(operand, access) } else { operand.$walk(access, visit) }
                });
                visit(self, access);
            }
        }

        impl Stmt {
            /// The expressions of this statement itself. Loop indices, namelist members and the
            /// bounds of block variables are handles, not expressions, and are not visited.
            pub fn $operands<'a>(&'a $($mutable)? self, visit: &mut dyn FnMut(&'a $($mutable)? Expr, Access)) {
                use {Access::*, StmtKind::*};
                match &$($mutable)? self.kind {
                    Nothing | Block { .. } | Exit(_) | Cycle(_) | Return | Goto(_) | Label(_) => {}
                    Assign { target, value } => {
                        visit(value, Read);
                        visit(target, Write);
                    }
                    PointerAssign { pointer, bounds, target } => {
                        bounds.$iter().for_each(|bounds| bounds.$operands(visit));
                        visit(target, Address);
                        visit(pointer, Rebind);
                    }
                    Call(call) => call.$operands(visit),
                    IntrinsicCall(intrinsic, arguments) => {
                        for (position, argument) in arguments.$iter().enumerate() {
                            argument.$iter().for_each(|actual| visit(actual, intrinsic.access(position)));
                        }
                    }
                    If { arms, .. } => arms.$iter().for_each(|(condition, _)| visit(condition, Read)),
                    Select { selector, cases, .. } => {
                        visit(selector, Read);
                        for value in cases.$iter().flat_map(|(values, _)| values) {
                            match value {
                                CaseValue::One(value) => visit(value, Read),
                                CaseValue::Between(low, high) => {
                                    [low, high].into_iter().flatten().for_each(|bound| visit(bound, Read));
                                }
                            }
                        }
                    }
                    SelectType { selector, .. } => visit(selector, Update),
                    Loop(looped) => {
                        let super::Loop { control, directive, .. } = &$($mutable)? **looped;
                        match control {
                            LoopControl::Counted(range) => range.$operands(visit),
                            LoopControl::While(condition) => visit(condition, Read),
                            LoopControl::Forever => {}
                        }
                        if let Some(LoopDirective { private, reductions, .. }) = directive {
                            private.$iter().for_each(|variable| visit(variable, Inquire));
                            reductions.$iter().for_each(|Reduction { variable, .. }| visit(variable, Update));
                        }
                    }
                    Associate { aliases, .. } => aliases.$iter().for_each(|(_, target)| visit(target, Update)),
                    Stop { code, .. } => code.$iter().for_each(|code| visit(code, Read)),
                    Allocate(allocate) => {
                        let super::Allocate { objects, length, source, mold, status, message, .. } = &$($mutable)? **allocate;
                        [length, source, mold].into_iter().flatten().for_each(|value| visit(value, Read));
                        for (object, bounds) in objects {
                            bounds.$iter().for_each(|bounds| bounds.$operands(visit));
                            visit(object, Rebind);
                        }
                        [status, message].into_iter().flatten().for_each(|result| visit(result, Update));
                    }
                    Deallocate { objects, status, message } => {
                        objects.$iter().for_each(|object| visit(object, Rebind));
                        [status, message].into_iter().flatten().for_each(|result| visit(result, Update));
                    }
                    Io(io) => {
                        let super::Io { verb, unit, format, options, results, items, .. } = &$($mutable)? **io;
                        if let Some(unit) = unit {
                            let is_written = *verb == IoVerb::Write && unit.ty == Type::Character;
                            visit(unit, if is_written { Update } else { Read });
                        }
                        if let Format::Explicit(format) = format {
                            visit(format, Read);
                        }
                        options.$iter().for_each(|(_, value)| visit(value, Read));
                        let access = if *verb == IoVerb::Read { Update } else { Read };
                        items.$iter().for_each(|item| item.$operands(access, visit));
                        results.$iter().for_each(|(_, result)| visit(result, Update));
                    }
                    Device(device) => device.$operands(visit),
                    Where(arms) => arms.$iter().flat_map(|(mask, _)| mask).for_each(|mask| visit(mask, Read)),
                    Forall { ranges, mask, .. } => {
                        ranges.$iter().for_each(|range| range.$operands(visit));
                        mask.$iter().for_each(|mask| visit(mask, Read));
                    }
                }
            }

            /// The blocks directly inside this statement.
            pub fn $blocks<'a>(&'a $($mutable)? self, visit: &mut dyn FnMut(&'a $($mutable)? Block)) {
                use StmtKind::*;
                match &$($mutable)? self.kind {
                    If { arms, otherwise } => arms.$iter().map(|(_, body)| body).chain([otherwise]).for_each(visit),
                    Select { cases, default, .. } => cases.$iter().map(|(_, body)| body).chain([default]).for_each(visit),
                    SelectType { arms, .. } => arms.$iter().for_each(|TypeArm { body, .. }| visit(body)),
                    Loop(looped) => visit(&$($mutable)? looped.body),
                    Block { body, .. } | Associate { body, .. } | Forall { body, .. } => visit(body),
                    Where(arms) => arms.$iter().for_each(|(_, body)| visit(body)),
                    Device(device) => device.$blocks(visit),
                    _ => {}
                }
            }

            /// This statement, then every statement inside it.
            pub fn $walk(&$($mutable)? self, visit: &mut dyn FnMut(&$($mutable)? Stmt)) {
                visit(self);
                self.$blocks(&mut |block| block.$iter().for_each(|inner| inner.$walk(visit)));
            }
        }
    };
}
walks!(operands, blocks, walk, iter);
walks!(operands_mut, blocks_mut, walk_mut, iter_mut, mut);

impl Expr {
    /// Whether it is a name or a number, as most operands are. Walks test this before they recurse.
    #[inline]
    pub fn is_leaf(&self) -> bool {
        matches!(self.kind, ExprKind::Variable(_) | ExprKind::Integer(_) | ExprKind::Real(_))
    }

    /// Every subexpression that is not a leaf, operands first.
    #[inline]
    pub fn walk_branches(&self, visit: &mut dyn FnMut(&Expr)) {
        fn walk(branch: &Expr, visit: &mut dyn FnMut(&Expr)) {
            branch.operands(Access::Read, &mut |operand, _| operand.walk_branches(visit));
            visit(branch);
        }
        if !self.is_leaf() {
            walk(self, visit);
        }
    }
}

impl Intrinsic {
    fn access(self, position: usize) -> Access {
        match self {
            _ if self.class() == IntrinsicClass::Elemental => Access::Read,
            Self::MoveAlloc => Access::Rebind,
            Self::Conform | Self::PointAt if position == 0 => Access::Rebind,
            Self::Loc => Access::Address,
            Self::Associated if position == 1 => Access::Address,
            _ if self.writes(position) => Access::Update,
            _ if self.class() == IntrinsicClass::Inquiry && position == 0 => Access::Inquire,
            _ => Access::Read,
        }
    }
}

/// Every statement of a block, at any depth, in source order.
pub fn walk_statements(block: &[Stmt], visit: &mut dyn FnMut(&Stmt)) {
    block.iter().for_each(|statement| statement.walk(visit));
}

/// Every expression and subexpression of a block, at any depth.
pub fn walk_expressions(block: &[Stmt], visit: &mut dyn FnMut(&Expr, Access)) {
    walk_statements(block, &mut |statement| {
        statement.operands(&mut |operand, access| operand.walk(access, visit));
    });
}

/// The same without the leaves.
pub fn walk_branches(block: &[Stmt], visit: &mut dyn FnMut(&Expr)) {
    walk_statements(block, &mut |statement| {
        statement.operands(&mut |operand, _| operand.walk_branches(visit));
    });
}

pub fn walk_expressions_mut(block: &mut [Stmt], visit: &mut dyn FnMut(&mut Expr, Access)) {
    for statement in block {
        statement.walk_mut(&mut |statement| {
            statement.operands_mut(&mut |operand, access| operand.walk_mut(access, visit));
        });
    }
}
