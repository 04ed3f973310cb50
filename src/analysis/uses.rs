//! What device code does to data, and summaries of the procedures that it calls.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::recent::Recent;
use super::{USUAL_VARIABLES, Variables};
use crate::ir::*;

pub type Usages = IndexMap<VarId, Usage, FxBuildHasher>;

/// Work arrays of constant size up to this many bytes are a thread's own `Local`.
const LARGEST_LOCAL_BYTES: i64 = 32 << 10;

/// What a stretch of device code touches.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Footprint {
    /// In order of first use. The usage is that of the variable's own storage.
    pub variables: Usages,
    /// The allocatable and pointer components that it follows, and how it uses their targets.
    pub members: Usages,
    pub needs: Needs,
}

/// A procedure as device code calls it: with the variables that it names from outside as further
/// arguments, after those for its dummies.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub captures: Vec<VarId>,
    pub footprint: Footprint,
    pub is_recursive: bool,
}

pub type Summaries = FxHashMap<ProcId, Summary>;

/// Answers questions about device code.
#[derive(Clone, Copy)]
pub struct Uses<'a> {
    pub program: &'a Program,
    pub summaries: &'a Summaries,
}

fn raise(usages: &mut Usages, variable: VarId, usage: Usage) {
    let known = usages.entry(variable).or_insert(usage);
    *known = usage.max(*known);
}

impl<'a> Uses<'a> {
    /// The dummy or captured variable that takes this argument.
    pub fn parameter(&self, callee: ProcId, position: usize) -> Option<VarId> {
        let dummies = &self.program[callee].dummies;
        let captured = || self.summaries.get(&callee)?.captures.get(position - dummies.len());
        dummies.get(position).or_else(captured).copied()
    }

    /// Whether this is an argument through which the callee may reach more than one element.
    pub fn takes_array(&self, access: Access) -> bool {
        matches!(access, Access::Argument(Some(callee), position)
            if self.parameter(callee, position).is_none_or(|dummy| self.program[dummy].shape != Shape::Scalar))
    }

    pub fn usage(&self, access: Access) -> Usage {
        match access {
            Access::Inquire => Usage::Inquired,
            Access::Read => Usage::Read,
            Access::Argument(Some(callee), position) => {
                let Some(dummy) = self.parameter(callee, position) else { return Usage::Written };
                let attributes = self.program[dummy].attributes;
                let known = |summary: &Summary| summary.footprint.variables.get(&dummy).copied();
                match self.summaries.get(&callee) {
                    _ if attributes.value => Usage::Read,
                    // A scalar that is only passed on is still loaded.
                    Some(summary) if self.program[dummy].shape == Shape::Scalar => {
                        known(summary).unwrap_or(Usage::Read).max(Usage::Read)
                    }
                    Some(summary) => known(summary).unwrap_or(Usage::Inquired),
                    None if attributes.intent == Some(Intent::In) => Usage::Read,
                    None => Usage::Written,
                }
            }
            _ => Usage::Written,
        }
    }

    /// Each outermost designator in an expression, after those in its subscripts.
    #[inline]
    pub fn designators<'e>(
        expr: &'e Expr,
        access: Access,
        visit: &mut dyn FnMut(&'e Expr, Access),
    ) {
        match &expr.kind {
            ExprKind::Variable(_) => visit(expr, access),
            ExprKind::Integer(_) | ExprKind::Real(_) => {}
            _ => Self::designators_of_branch(expr, access, visit),
        }
    }

    fn designators_of_branch<'e>(
        expr: &'e Expr,
        access: Access,
        visit: &mut dyn FnMut(&'e Expr, Access),
    ) {
        match &expr.kind {
            ExprKind::Binary(_, left, right) => {
                Self::designators(left, Access::Read, visit);
                return Self::designators(right, Access::Read, visit);
            }
            ExprKind::Element(array, indices) if matches!(array.kind, ExprKind::Variable(_)) => {
                indices.iter().for_each(|index| Self::designators(index, Access::Read, visit));
                return visit(expr, access);
            }
            _ if expr.is_designator() => {}
            _ => {
                return expr.operands(access, &mut |operand, access| {
                    Self::designators(operand, access, visit)
                });
            }
        }
        for part in std::iter::successors(Some(expr), |part| part.parent()) {
            part.operands(Access::Read, &mut |operand, _| {
                if !part.parent().is_some_and(|parent| std::ptr::eq(parent, operand)) {
                    Self::designators(operand, Access::Read, visit);
                }
            });
        }
        visit(expr, access);
    }

    /// The designators of one statement itself, with those in the bounds that it declares.
    pub fn in_statement<'e>(&self, statement: &'e Stmt, visit: &mut dyn FnMut(&'e Expr, Access))
    where
        'a: 'e,
    {
        let program = self.program;
        let mut each = |operand, access| Self::designators(operand, access, visit);
        match &statement.kind {
            StmtKind::Assign { target, value } => {
                each(value, Access::Read);
                each(target, Access::Write);
            }
            StmtKind::Block { variables, .. } => {
                variables.iter().for_each(|&variable| program[variable].operands(&mut each));
            }
            StmtKind::Associate { aliases, body } => {
                let mut written = Variables::default();
                self.add_written(body, &mut written);
                self.in_aliases(aliases, &written, visit);
            }
            // A directive's lists say how to run the loop, and use nothing themselves.
            StmtKind::Loop(looped) => match &looped.control {
                LoopControl::Counted(range) => range.operands(&mut each),
                LoopControl::While(condition) => each(condition, Access::Read),
                LoopControl::Forever => {}
            },
            _ => statement.operands(&mut each),
        }
    }

    /// An alias uses its target as the alias itself is used.
    fn in_aliases<'e>(
        &self,
        aliases: &'e [(VarId, Expr)],
        written: &Variables,
        visit: &mut dyn FnMut(&'e Expr, Access),
    ) where
        'a: 'e,
    {
        let mut each = |operand, access| Self::designators(operand, access, visit);
        for (alias, target) in aliases {
            self.program[*alias].operands(&mut each);
            each(target, if written.contains(alias) { Access::Update } else { Access::Read });
        }
    }

    /// Adds the variables whose own storage a block may write, in one walk however aliases nest.
    fn add_written(&self, block: &[Stmt], written: &mut Variables) {
        for statement in block {
            statement.blocks(&mut |inner| self.add_written(inner, written));
            let mut found = Vec::new();
            let mut note = |designator: &Expr, access| {
                if self.usage(access) == Usage::Written && self.last_link(designator).is_none() {
                    found.extend(designator.root());
                }
            };
            match &statement.kind {
                StmtKind::Associate { aliases, .. } => self.in_aliases(aliases, written, &mut note),
                _ => self.in_statement(statement, &mut note),
            }
            written.extend(found);
            if let StmtKind::Loop(looped) = &statement.kind
                && let LoopControl::Counted(range) = &looped.control
            {
                written.insert(range.index);
            }
        }
    }

    /// The last allocatable or pointer component that a designator goes through.
    pub fn last_link(&self, designator: &Expr) -> Option<VarId> {
        self.links(designator).next()
    }

    fn links(&self, designator: &Expr) -> impl Iterator<Item = VarId> {
        std::iter::successors(Some(designator), |part| part.parent()).filter_map(|part| match part
            .kind
        {
            ExprKind::Member(_, member)
                if self.program[member].indirection != Indirection::Direct =>
            {
                Some(member)
            }
            _ => None,
        })
    }

    pub fn note(&self, footprint: &mut Footprint, designator: &Expr, access: Access) {
        let Some(root) = designator.root() else { return };
        let mut usage = self.usage(access);
        for member in self.links(designator) {
            raise(&mut footprint.members, member, usage.max(Usage::Read));
            usage = Usage::Read;
        }
        // The bounds of a component are those of its type, but reaching it takes an address.
        if !matches!(designator.kind, ExprKind::Variable(_)) && usage == Usage::Inquired {
            usage =
                if matches!(designator.kind, ExprKind::Section(..)) { usage } else { Usage::Read };
        }
        match footprint.variables.get_mut(&root) {
            Some(known) => *known = usage.max(*known),
            None if self.program[root].storage == Storage::Constant => {}
            None => _ = footprint.variables.insert(root, usage),
        }
    }

    /// The variables of a block's footprint alone.
    pub fn variables(&self, block: &[Stmt]) -> Usages {
        self.data(block).variables
    }

    /// A footprint without its needs, or the members that its calls follow.
    fn data(&self, block: &[Stmt]) -> Footprint {
        let variables = Usages::with_capacity_and_hasher(USUAL_VARIABLES, FxBuildHasher);
        let mut footprint = Footprint { variables, ..Footprint::default() };
        let mut read = Recent::new();
        walk_statements(block, &mut |statement| {
            self.in_statement(statement, &mut |designator, access| {
                let array = if let ExprKind::Element(array, _) = &designator.kind {
                    array
                } else {
                    designator
                };
                match array.kind {
                    ExprKind::Variable(root) if access == Access::Read && !read.insert(root) => {}
                    _ => self.note(&mut footprint, designator, access),
                }
            });
            if let StmtKind::Loop(looped) = &statement.kind
                && let LoopControl::Counted(range) = &looped.control
            {
                raise(&mut footprint.variables, range.index, Usage::Written);
            }
        });
        footprint
    }

    pub fn footprint(&self, block: &[Stmt]) -> Footprint {
        self.with_needs(self.data(block), block)
    }

    /// The needs of a block's footprint alone.
    pub fn needs(&self, block: &[Stmt]) -> Needs {
        self.with_needs(Footprint::default(), block).needs
    }

    fn with_needs(&self, mut footprint: Footprint, block: &[Stmt]) -> Footprint {
        walk_statements(block, &mut |statement| {
            let needs = &mut footprint.needs;
            match &statement.kind {
                StmtKind::Loop(looped) => needs.sizes |= looped.is_in_thread(),
                StmtKind::Block { variables, .. } => {
                    variables.iter().for_each(|&variable| self.note_local(needs, variable))
                }
                StmtKind::Io(_) | StmtKind::Stop { .. } => needs.printing = true,
                StmtKind::IntrinsicCall(intrinsic, _) => note_intrinsic(needs, *intrinsic),
                StmtKind::Call(call) => self.note_call(&mut footprint, call),
                _ => {}
            }
            statement.operands(&mut |operand, _| {
                operand.walk_branches(&mut |expr| match &expr.kind {
                    ExprKind::Intrinsic(intrinsic, _) => {
                        note_intrinsic(&mut footprint.needs, *intrinsic)
                    }
                    ExprKind::Call(call) => self.note_call(&mut footprint, call),
                    _ => {}
                });
            });
        });
        footprint
    }

    fn note_call(&self, footprint: &mut Footprint, call: &Call) {
        let callee = self.program.interface(&call.callee);
        let Some(Summary { footprint: inner, .. }) = self.summaries.get(&callee) else {
            // What the header implements for a device may involve the warp.
            footprint.needs.cooperation |= !self.program[callee].pure;
            footprint.needs.grid_barrier |= self.program[callee].name == "sync_grid";
            return;
        };
        for (&member, &usage) in &inner.members {
            raise(&mut footprint.members, member, usage);
        }
        let (needs, inner) = (&mut footprint.needs, inner.needs);
        needs.workspace |= inner.workspace;
        needs.cooperation |= inner.cooperation;
        needs.grid_barrier |= inner.grid_barrier;
        needs.printing |= inner.printing;
        needs.addresses |= inner.addresses;
        needs.sizes |= inner.sizes;
    }

    pub fn note_local(&self, needs: &mut Needs, variable: VarId) {
        let Variable { space, attributes, .. } = &self.program[variable];
        if *space == Space::Shared {
            needs.team_space |= attributes.temporary;
            needs.cooperation |= !attributes.temporary;
        } else {
            needs.workspace |= is_automatic(self.program, variable);
        }
    }

    /// Whether a call may change what an argument's components point at.
    pub fn writes_through(&self, designator: &Expr, access: Access) -> bool {
        let Access::Argument(Some(callee), _) = access else { return false };
        let writes = |summary: &Summary| {
            summary.footprint.members.values().any(|usage| *usage == Usage::Written)
        };
        super::has_descriptors(self.program, designator.ty)
            && self.summaries.get(&callee).is_some_and(writes)
    }
}

fn note_intrinsic(needs: &mut Needs, intrinsic: Intrinsic) {
    needs.cooperation |= intrinsic.class() == IntrinsicClass::Device;
    needs.addresses |= matches!(intrinsic, Intrinsic::Loc | Intrinsic::PointAt);
}

/// Whether a variable is a plain number or logical, which a thread can hold in a register.
pub fn is_plain_scalar(variable: &Variable) -> bool {
    variable.shape == Shape::Scalar
        && variable.indirection == Indirection::Direct
        && !variable.attributes.optional
        && matches!(
            variable.ty,
            Type::Integer(_) | Type::Real(_) | Type::Complex(_) | Type::Logical(_)
        )
}

/// The lower and upper bounds of an array of constant shape.
pub fn constant_bounds(program: &Program, variable: VarId) -> Option<Vec<(i64, i64)>> {
    let Shape::Explicit(bounds) = &program[variable].shape else { return None };
    let pair = |bounds: &Bounds| {
        Some((
            program.constant_integer(&bounds.lower)?,
            program.constant_integer(bounds.upper.as_ref()?)?,
        ))
    };
    bounds.iter().map(pair).collect()
}

/// At least the bytes of one element.
pub fn element_bytes(program: &Program, variable: VarId) -> i64 {
    match (program[variable].ty, &program[variable].length) {
        (Type::Integer(kind) | Type::Real(kind) | Type::Logical(kind), _) => kind.into(),
        (Type::Complex(kind), _) => 2 * i64::from(kind),
        (Type::Character, Some(Length::Explicit(length))) => {
            program.constant_integer(length).unwrap_or(0)
        }
        (Type::Derived(ty) | Type::Class(Some(ty)), _) => {
            let bytes = |&member: &VarId| match program[member].indirection {
                Indirection::Direct => {
                    constant_count(program, member).unwrap_or(1) * element_bytes(program, member)
                }
                _ => 32 + 24 * i64::from(program[member].shape.rank()),
            };
            program[ty].members.iter().map(|member| (bytes(member) + 7) / 8 * 8).sum()
        }
        _ => 8,
    }
}

pub fn constant_count(program: &Program, variable: VarId) -> Option<i64> {
    let extents = constant_bounds(program, variable)?.into_iter();
    Some(
        extents
            .fold(1, |count: i64, (lower, upper)| count.saturating_mul((upper - lower + 1).max(0))),
    )
}

/// Whether a local array of device code lives on a workspace: its size is large or not constant.
pub fn is_automatic(program: &Program, variable: VarId) -> bool {
    let is_small =
        |count: i64| count.saturating_mul(element_bytes(program, variable)) <= LARGEST_LOCAL_BYTES;
    matches!(program[variable].shape, Shape::Explicit(_))
        && program[variable].storage == Storage::Local
        && !constant_count(program, variable).is_some_and(is_small)
}
