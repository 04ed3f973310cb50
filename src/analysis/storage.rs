//! Whole-program facts about storage: which variables may overlap, and which never change.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Effects, walk_calls};
use crate::ir::*;

/// Storage that a name may stand for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Origin {
    /// A variable, or the component that a designator ends in.
    Own(VarId),
    Area(AreaId),
    /// Whatever a pointer may refer to.
    Target,
    /// Anything, as for an argument from outside the sources.
    Unknown,
}

#[derive(Default)]
pub struct StorageFacts {
    /// For dummies and aliases.
    origins: FxHashMap<VarId, FxHashSet<Origin>>,
    /// Pairs of dummies that some call gives overlapping storage.
    entangled: FxHashSet<(VarId, VarId)>,
    /// The bounds of arrays that one ALLOCATE statement alone shapes, in terms that never change.
    allocated: FxHashMap<VarId, Vec<Bounds>>,
    /// The two ends of a bare address: they may meet whatever their types and attributes.
    untyped: FxHashSet<VarId>,
}

impl StorageFacts {
    pub fn of(program: &Program, effects: &Effects) -> Self {
        let mut facts = Self { untyped: effects.untyped.clone(), ..Self::default() };
        let mut allocations = Allocations::default();
        let mut bindings: Vec<Vec<(VarId, Expr)>> = Vec::new();
        for (id, procedure) in program.procedures.iter() {
            if effects.is_indirect(id) || program.main.is_none() {
                for &dummy in &procedure.dummies {
                    facts.origins.entry(dummy).or_default().insert(Origin::Unknown);
                }
            }
            allocations.scan(program, effects, id);
            walk_calls(&procedure.body, &mut |call| {
                let pairs =
                    program[program.interface(&call.callee)].dummies.iter().zip(&call.arguments);
                let is_storage = |dummy: VarId| !super::is_plain_scalar(&program[dummy]);
                let pairs = pairs.filter(|(dummy, _)| is_storage(**dummy));
                bindings.push(
                    pairs
                        .filter_map(|(dummy, actual)| {
                            Some((*dummy, actual.clone().filter(Expr::is_designator)?))
                        })
                        .collect(),
                );
            });
            walk_statements(&procedure.body, &mut |statement| match &statement.kind {
                StmtKind::Associate { aliases, .. } => bindings.push(aliases.clone()),
                StmtKind::SelectType { selector, arms } => {
                    bindings.extend(arms.iter().map(|arm| vec![(arm.alias, selector.clone())]));
                }
                _ => {}
            });
        }
        facts.allocated = allocations.steady_bounds(program, effects);
        // A binding is looked at again whenever a name that it passes on has gained something.
        let mut passing: FxHashMap<VarId, Vec<usize>> = FxHashMap::default();
        for (number, pairs) in bindings.iter().enumerate() {
            pairs
                .iter()
                .filter_map(|(_, actual)| actual.root())
                .for_each(|root| passing.entry(root).or_default().push(number));
        }
        let mut pending: std::collections::BTreeSet<usize> = (0..bindings.len()).collect();
        while let Some(number) = pending.pop_last() {
            for changed in facts.bind(program, &bindings[number]) {
                pending.extend(passing.get(&changed).into_iter().flatten());
            }
        }
        facts
    }

    /// Notes names that stand for these designators together. Gives those that gained something.
    pub fn bind(&mut self, program: &Program, pairs: &[(VarId, Expr)]) -> Vec<VarId> {
        /// Past this many, a name may as well stand for anything.
        const MOST_ORIGINS: usize = 64;
        let mut changed = Vec::new();
        for (position, (name, actual)) in pairs.iter().enumerate() {
            let gained = self.origins_of(program, actual);
            let own = self.origins.entry(*name).or_default();
            let before = own.len();
            if !own.contains(&Origin::Unknown) {
                own.extend(gained);
                own.extend((own.len() > MOST_ORIGINS).then_some(Origin::Unknown));
            }
            changed.extend((own.len() > before).then_some(*name));
            for (other, theirs) in &pairs[..position] {
                if self.may_overlap(program, actual, theirs)
                    && self.entangled.insert((*name.min(other), *name.max(other)))
                {
                    changed.extend([*name, *other]);
                }
            }
        }
        changed
    }

    fn origins_of(&self, program: &Program, designator: &Expr) -> Vec<Origin> {
        let Some(root) = designator.root() else { return Vec::new() };
        let mut origins: Vec<_> = match program[root].storage {
            Storage::Area(area, _) => vec![Origin::Area(area)],
            Storage::Dummy | Storage::Alias => {
                self.origins.get(&root).into_iter().flatten().copied().collect()
            }
            _ => vec![Origin::Own(root)],
        };
        if goes_through_pointer(program, designator)
            || program[root].attributes.target
            || self.untyped.contains(&root)
        {
            origins.push(Origin::Target);
        }
        origins
    }

    /// Whether two designators may share storage, whatever their subscripts are.
    pub fn may_overlap(&self, program: &Program, a: &Expr, b: &Expr) -> bool {
        let (Some(first), Some(second)) = (a.root(), b.root()) else { return false };
        let is_pointed = |one: &Expr, other: &Expr| {
            goes_through_pointer(program, one)
                && (one.ty == other.ty
                    || std::iter::successors(Some(one), |part| part.parent())
                        .filter_map(Expr::whole)
                        .any(|whole| self.untyped.contains(&whole))
                    || matches!(one.ty, Type::Derived(_))
                    || matches!(other.ty, Type::Derived(_)))
                && self
                    .origins_of(program, other)
                    .iter()
                    .any(|origin| matches!(origin, Origin::Target | Origin::Unknown))
        };
        if is_pointed(a, b) || is_pointed(b, a) {
            return true;
        }
        if first == second {
            return members(a).iter().zip(members(b)).all(|(own, other)| *own == other)
                && !differ_by_constant(program, a, b);
        }
        // No array of numbers can stand for one scalar component of a lone record.
        let is_apart = |field: &Expr, array: VarId| {
            let is_lone = std::iter::successors(Some(field), |part| part.parent())
                .all(|part| part.rank == 0 && part.whole().is_some());
            is_lone
                && field.whole().is_some_and(|whole| super::is_plain_scalar(&program[whole]))
                && program[array].shape.rank() > 0
                && !matches!(program[array].ty, Type::Derived(_) | Type::Class(_))
                && field.parent().is_some()
        };
        if is_apart(a, second) || is_apart(b, first) {
            return false;
        }
        let (one, other) = (&program[first], &program[second]);
        if let (Storage::Area(area, _), Storage::Area(same, _)) = (one.storage, other.storage)
            && one.owner == other.owner
        {
            let bytes = |variable: VarId| {
                let Storage::Area(_, start) = program[variable].storage else { return 0..0 };
                let count = super::constant_count(program, variable).unwrap_or(1);
                start..start + (count * super::element_bytes(program, variable)) as usize
            };
            let (one, other) = (bytes(first), bytes(second));
            return area == same && one.start < other.end && other.start < one.end;
        }
        if one.storage == Storage::Dummy
            && other.storage == Storage::Dummy
            && one.owner == other.owner
        {
            return self.entangled.contains(&(first.min(second), first.max(second)));
        }
        // No argument can be a local of the procedure that receives it.
        let is_inner = |local: &Variable, dummy: &Variable| {
            local.storage == Storage::Local
                && dummy.storage == Storage::Dummy
                && local.owner == dummy.owner
        };
        let is_borrowed = |variable: &Variable| {
            matches!(variable.storage, Storage::Dummy | Storage::Alias | Storage::Area(..))
        };
        if is_inner(one, other) || is_inner(other, one) || !is_borrowed(one) && !is_borrowed(other)
        {
            return false;
        }
        let (ours, theirs) = (self.origins_of(program, a), self.origins_of(program, b));
        let is_shared = |origin: &Origin| {
            theirs.contains(origin) && (*origin != Origin::Target || a.ty == b.ty)
        };
        ours.contains(&Origin::Unknown)
            || theirs.contains(&Origin::Unknown)
            || ours.iter().any(is_shared)
    }

    pub fn allocated_bounds(&self, array: VarId) -> Option<&[Bounds]> {
        self.allocated.get(&array).map(Vec::as_slice)
    }
}

/// Whether two sections of one variable have different constants as the same subscript.
fn differ_by_constant(program: &Program, a: &Expr, b: &Expr) -> bool {
    let (ExprKind::Section(array, ours), ExprKind::Section(_, theirs)) = (&a.kind, &b.kind) else {
        return false;
    };
    let constant = |subscript: &Subscript| {
        if let Subscript::Index(index) = subscript { program.constant_integer(index) } else { None }
    };
    let differ =
        |(own, other)| constant(own).zip(constant(other)).is_some_and(|(own, other)| own != other);
    array.parent().is_none() && b.parent() == a.parent() && ours.iter().zip(theirs).any(differ)
}

/// The components that a designator selects, outermost first.
fn members(designator: &Expr) -> Vec<VarId> {
    let parts = std::iter::successors(Some(designator), |part| part.parent());
    let mut members: Vec<_> =
        parts.filter(|part| part.parent().is_some()).filter_map(Expr::whole).collect();
    members.reverse();
    members
}

pub fn goes_through_pointer(program: &Program, designator: &Expr) -> bool {
    let mut wholes =
        std::iter::successors(Some(designator), |part| part.parent()).filter_map(Expr::whole);
    wholes.any(|whole| program[whole].indirection == Indirection::Pointer)
}

#[derive(Default)]
struct Allocations {
    found: FxHashMap<VarId, Vec<Bounds>>,
    /// How often a statement may set a scalar or shape an array; one in a loop counts twice.
    changes: FxHashMap<VarId, u32>,
}

impl Allocations {
    fn scan(&mut self, program: &Program, effects: &Effects, id: ProcId) {
        let Self { found, changes } = self;
        for outer in &program[id].body {
            outer.walk(&mut |statement| {
                let runs_once = program.main == Some(id) && std::ptr::eq(statement, outer);
                match &statement.kind {
                    StmtKind::Allocate(allocate) => {
                        let objects = allocate.objects.iter().filter(|(object, bounds)| {
                            object.parent().is_none() && !bounds.is_empty()
                        });
                        found.extend(
                            objects.filter_map(|(object, bounds)| {
                                Some((object.root()?, bounds.clone()))
                            }),
                        );
                    }
                    StmtKind::Deallocate { .. } => return,
                    StmtKind::Assign { target, value } if target.rank > value.rank => return,
                    StmtKind::Loop(looped) => {
                        if let LoopControl::Counted(range) = &looped.control {
                            changes.insert(range.index, 2);
                        }
                    }
                    StmtKind::Io(io) => {
                        if let Format::Namelist(_, members) = &io.format {
                            changes.extend(members.iter().map(|&member| (member, 2)));
                        }
                    }
                    _ => {}
                }
                statement.operands(&mut |operand, access| {
                    super::Uses::designators(operand, access, &mut |designator, access| {
                        let ExprKind::Variable(variable) = designator.kind else { return };
                        let is_array = designator.rank > 0;
                        let weight = match access {
                            Access::Read | Access::Inquire => 0,
                            Access::Address | Access::Update if is_array => 0,
                            Access::Rebind => 1,
                            Access::Write if runs_once && !is_array => 1,
                            Access::Argument(Some(callee), position) => {
                                match program[callee].dummies.get(position) {
                                    Some(&dummy)
                                        if is_array
                                            && program[dummy].indirection
                                                == Indirection::Direct =>
                                    {
                                        0
                                    }
                                    Some(&dummy) if !effects.is_written(dummy) => 0,
                                    _ => 2,
                                }
                            }
                            _ => 2,
                        };
                        if weight > 0 {
                            *changes.entry(variable).or_default() += weight;
                        }
                    });
                });
            });
        }
    }

    fn steady_bounds(self, program: &Program, effects: &Effects) -> FxHashMap<VarId, Vec<Bounds>> {
        let Self { mut found, changes } = self;
        let count = |variable: &VarId| changes.get(variable).copied().unwrap_or(0);
        found.retain(|array: &VarId, bounds: &mut Vec<Bounds>| {
            let owner = program[*array].owner;
            let varies = &mut |expr: &Expr| match expr.kind {
                ExprKind::Variable(variable) => {
                    let Variable { storage, initial, attributes, owner: own, .. } =
                        &program[variable];
                    let is_in_view = *own == owner || matches!(own, Owner::Module(_));
                    let is_settled = match storage {
                        Storage::Constant => true,
                        Storage::Dummy if program[*array].storage == Storage::Local => {
                            !effects.is_written(variable) && !attributes.optional
                        }
                        Storage::Local | Storage::Static => {
                            count(&variable) <= u32::from(initial.is_none())
                        }
                        _ => false,
                    };
                    !(is_settled && is_in_view && expr.rank == 0 && !attributes.target)
                }
                ExprKind::Integer(_)
                | ExprKind::Unary(..)
                | ExprKind::Binary(..)
                | ExprKind::Convert(_) => false,
                _ => true,
            };
            let mut is_steady = count(array) == 1
                && program[*array].storage != Storage::Dummy
                && program.main.is_some();
            bounds.iter().for_each(|bounds| {
                bounds.operands(&mut |bound, _| is_steady &= !bound.any(varies))
            });
            is_steady
        });
        found
    }
}
