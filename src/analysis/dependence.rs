//! Whether two iterations of a loop may touch the same element.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

use super::{Flow, StorageFacts, Uses, Variables, goes_through_pointer, is_plain_scalar};
use crate::ir::*;
use crate::source::Span;

/// An integer expression as a constant plus multiples of opaque terms.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Affine {
    pub terms: Vec<(Expr, i64)>,
    pub constant: i64,
}

impl Affine {
    pub fn of(program: &Program, expr: &Expr) -> Self {
        let Sum { terms, constant } = Sum::of(program, expr);
        let terms = terms.into_iter().map(|(term, factor)| (term.clone(), factor)).collect();
        Self { terms, constant }
    }

    /// `a - b`, if that is a constant.
    pub fn distance(program: &Program, a: &Expr, b: &Expr) -> Option<i64> {
        if a.is_leaf() && a.kind == b.kind {
            return Some(0);
        }
        let mut sum = Sum::of(program, a);
        sum.add(program, b, -1);
        sum.terms.is_empty().then_some(sum.constant)
    }

    pub fn coefficient(&self, variable: VarId) -> i64 {
        coefficient(self.terms.iter().map(|(term, factor)| (term, *factor)), variable)
    }
}

fn coefficient<'e>(terms: impl IntoIterator<Item = (&'e Expr, i64)>, variable: VarId) -> i64 {
    let is_it = |(term, _): &(&Expr, i64)| term.kind == ExprKind::Variable(variable);
    terms.into_iter().find(is_it).map_or(0, |(_, factor)| factor)
}

/// An `Affine` that borrows its terms.
#[derive(Default)]
struct Sum<'e> {
    terms: Vec<(&'e Expr, i64)>,
    constant: i64,
}

impl<'e> Sum<'e> {
    fn of(program: &Program, expr: &'e Expr) -> Self {
        let mut sum = Self::default();
        sum.add(program, expr, 1);
        sum
    }

    fn add(&mut self, program: &Program, expr: &'e Expr, factor: i64) {
        if let Some(value) = program.constant_integer(expr) {
            self.constant = self.constant.wrapping_add(value.wrapping_mul(factor));
            return;
        }
        match &expr.kind {
            ExprKind::Unary(UnaryOp::Negate, operand) => {
                return self.add(program, operand, factor.wrapping_neg());
            }
            ExprKind::Value(operand) => return self.add(program, operand, factor),
            ExprKind::Convert(operand) if matches!(operand.ty, Type::Integer(_)) => {
                return self.add(program, operand, factor);
            }
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract), left, right) => {
                self.add(program, left, factor);
                return self.add(
                    program,
                    right,
                    if *op == BinaryOp::Add { factor } else { factor.wrapping_neg() },
                );
            }
            ExprKind::Binary(BinaryOp::Multiply, left, right) => {
                for (scale, other) in [(left, right), (right, left)] {
                    if let Some(scale) = program.constant_integer(scale) {
                        return self.add(program, other, factor.wrapping_mul(scale));
                    }
                }
            }
            _ => {}
        }
        match self.terms.iter_mut().find(|(term, _)| *term == expr) {
            Some((_, total)) => *total = total.wrapping_add(factor),
            None => self.terms.push((expr, factor)),
        }
        self.terms.retain(|(_, total)| *total != 0);
    }
}

/// One use of memory: of anything but a plain scalar.
#[derive(Clone, Debug)]
pub struct Reference {
    /// With integer temporaries replaced by their values.
    pub designator: Expr,
    pub is_write: bool,
    pub is_atomic: bool,
    /// It may reach past the element that it names, as an actual argument can.
    pub is_open: bool,
    /// How many loops of the block it is in.
    pub depth: u32,
    pub span: Span,
}

/// The memory that a block uses.
#[derive(Default)]
pub struct References {
    pub all: Vec<Reference>,
    /// Variables that the block writes or declares.
    pub varying: Variables,
    pub declared: Variables,
    /// `contiguity` for every index, once that is asked.
    gains: OnceCell<FxHashMap<VarId, u64>>,
}

/// How many statements may store to each variable. A loop's index counts as two.
type Stores = FxHashMap<VarId, u32>;

impl References {
    pub fn of(uses: Uses, block: &[Stmt]) -> Self {
        let (references, mut stores) = Self::outline(uses, block);
        stores.retain(|&variable, count| {
            let Variable { ty, shape, .. } = &uses.program[variable];
            *count == 1 && matches!((ty, shape), (Type::Integer(_), Shape::Scalar))
        });
        if !stores.is_empty() {
            let exposed = Flow::of(uses, block).exposed;
            stores.retain(|variable, _| !exposed.contains(variable));
        }
        let mut collector =
            Collector { uses, once: stores, values: FxHashMap::default(), all: Vec::new() };
        collector.block(block, 0, false);
        Self { all: collector.all, ..references }
    }

    /// A block's `varying` alone.
    pub fn varying(uses: Uses, block: &[Stmt]) -> Variables {
        Self::outline(uses, block).0.varying
    }

    /// Everything but the references themselves.
    fn outline(uses: Uses, block: &[Stmt]) -> (Self, Stores) {
        let mut references = Self::default();
        let mut stores = Stores::default();
        walk_statements(block, &mut |statement| {
            uses.in_statement(statement, &mut |designator, access| {
                if access != Access::Read
                    && (uses.usage(access) == Usage::Written
                        || uses.writes_through(designator, access))
                {
                    designator
                        .root()
                        .into_iter()
                        .for_each(|root| *stores.entry(root).or_default() += 1);
                }
            });
            match &statement.kind {
                StmtKind::Block { variables, .. } => references.declared.extend(variables),
                StmtKind::Associate { aliases, .. } => {
                    references.declared.extend(aliases.iter().map(|(alias, _)| *alias))
                }
                StmtKind::Loop(looped) => {
                    if let LoopControl::Counted(range) = &looped.control {
                        stores.insert(range.index, 2);
                    }
                }
                _ => {}
            }
        });
        references.varying = stores.keys().chain(&references.declared).copied().collect();
        (references, stores)
    }

    /// Those to memory that outlives the block.
    pub fn outer(&self) -> impl Iterator<Item = &Reference> {
        self.all.iter().filter(|reference| {
            !reference.designator.root().is_some_and(|root| self.declared.contains(&root))
        })
    }
}

struct Collector<'a> {
    uses: Uses<'a>,
    once: Stores,
    values: FxHashMap<VarId, Expr>,
    all: Vec<Reference>,
}

impl Collector<'_> {
    fn resolved(&self, expr: &Expr) -> Expr {
        let mut expr = expr.clone();
        if !self.values.is_empty() {
            expr.walk_mut(Access::Read, &mut |part, _| {
                if let ExprKind::Variable(variable) = part.kind
                    && let Some(value) = self.values.get(&variable)
                {
                    *part = value.clone();
                }
            });
        }
        expr
    }

    fn block(&mut self, block: &[Stmt], depth: u32, is_atomic: bool) {
        /// Larger values stay opaque, so that substitution cannot grow without bound.
        const LARGEST_VALUE: usize = 40;
        let uses = self.uses;
        for statement in block {
            uses.in_statement(statement, &mut |designator, access| {
                let Some(root) = designator.root().map(|root| &uses.program[root]) else { return };
                let usage = uses.usage(access);
                if is_plain_scalar(root)
                    || root.storage == Storage::Constant
                    || usage == Usage::Inquired
                {
                    return;
                }
                let is_open = designator.rank == 0
                    && match (access, &statement.kind) {
                        (Access::Argument(Some(_), _), _) => uses.takes_array(access),
                        (_, StmtKind::Associate { aliases, .. }) => {
                            aliases.iter().any(|(alias, target)| {
                                std::ptr::eq(target, designator)
                                    && uses.program[*alias].shape != Shape::Scalar
                            })
                        }
                        _ => false,
                    };
                let is_write = usage == Usage::Written || uses.writes_through(designator, access);
                let (designator, span) = (self.resolved(designator), statement.span);
                self.all.push(Reference { designator, is_write, is_atomic, is_open, depth, span });
            });
            if let StmtKind::Assign {
                target: Expr { kind: ExprKind::Variable(variable), ty: Type::Integer(_), rank: 0 },
                value,
            } = &statement.kind
                && self.once.contains_key(variable)
            {
                let (value, mut size) = (self.resolved(value), 0);
                value.walk(Access::Read, &mut |_, _| size += 1);
                self.values.extend((size <= LARGEST_VALUE).then_some((*variable, value)));
            }
            let is_loop = matches!(statement.kind, StmtKind::Loop(_));
            let is_atomic = matches!(&statement.kind, StmtKind::Device(device) if matches!(**device, DeviceStmt::Atomic { .. }));
            statement.blocks(&mut |inner| self.block(inner, depth + u32::from(is_loop), is_atomic));
        }
    }
}

/// How the iterations in which two references touch one element are related.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distance {
    Never,
    /// The second reference's index is the first's plus this.
    Exactly(i64),
    Unknown,
}

/// The dependence test for one loop.
pub struct Carrier<'a> {
    pub program: &'a Program,
    pub facts: &'a StorageFacts,
    pub range: &'a Range,
    pub varying: &'a Variables,
}

fn as_index(subscript: &Subscript) -> Option<&Expr> {
    if let Subscript::Index(index) = subscript { Some(index) } else { None }
}

/// The subscripts of a designator from its root on. `None` stands for a range.
fn subscripts(designator: &Expr) -> Vec<(Option<VarId>, Vec<Option<&Expr>>)> {
    let mut parts = designator.parent().map_or_else(Vec::new, subscripts);
    match (&designator.kind, parts.last_mut()) {
        (ExprKind::Element(_, indices), Some(last)) => last.1 = indices.iter().map(Some).collect(),
        (ExprKind::Section(_, all), Some(last)) => {
            last.1 = all.iter().map(as_index).collect();
        }
        _ => parts.push((designator.whole(), Vec::new())),
    }
    parts
}

impl Carrier<'_> {
    pub fn distance(&self, a: &Reference, b: &Reference) -> Distance {
        if !(a.is_write || b.is_write)
            || a.is_atomic && b.is_atomic
            || !self.facts.may_overlap(self.program, &a.designator, &b.designator)
        {
            return Distance::Never;
        }
        if a.is_open || b.is_open {
            return Distance::Unknown;
        }
        if let (ExprKind::Element(array, ours), ExprKind::Element(same, theirs)) =
            (&a.designator.kind, &b.designator.kind)
            && array.is_leaf()
            && array.kind == same.kind
        {
            return self.along_all(Distance::Unknown, ours.iter().zip(theirs));
        }
        let (ours, theirs) = (subscripts(&a.designator), subscripts(&b.designator));
        let is_pointer = |part: &(Option<VarId>, _)| {
            part.0.is_some_and(|whole| self.program[whole].indirection == Indirection::Pointer)
        };
        // Different pointers may have one target, so subscripts before the last one prove nothing
        // unless they pick the same pointer throughout.
        let last_pointer =
            ours.iter().rposition(is_pointer).max(theirs.iter().rposition(is_pointer)).unwrap_or(0);
        let mut result = Distance::Unknown;
        for (position, (own, other)) in ours.iter().zip(&theirs).enumerate() {
            if own.0 != other.0 {
                return if position == 0 || position <= last_pointer {
                    Distance::Unknown
                } else {
                    Distance::Never
                };
            }
            if position < last_pointer {
                let is_fixed = |index: &Option<&Expr>| {
                    index.is_some_and(|index| {
                        !self.varies(index) && !index.mentions(self.range.index)
                    })
                };
                if own.1 != other.1 || !own.1.iter().all(is_fixed) {
                    return Distance::Unknown;
                }
                continue;
            }
            let pairs = own.1.iter().zip(&other.1).filter_map(|(first, second)| first.zip(*second));
            result = self.along_all(result, pairs);
            if result == Distance::Never {
                return result;
            }
        }
        let ends_early = ours.len() != theirs.len()
            && [a, b].iter().any(|one| goes_through_pointer(self.program, &one.designator));
        if ends_early { Distance::Unknown } else { result }
    }

    /// Narrows what is `known` of a distance by pairs of subscripts.
    fn along_all<'e>(
        &self,
        mut known: Distance,
        pairs: impl Iterator<Item = (&'e Expr, &'e Expr)>,
    ) -> Distance {
        for (first, second) in pairs {
            match (self.along(first, second), known) {
                (Distance::Never, _) => return Distance::Never,
                (Distance::Exactly(new), Distance::Exactly(old)) if new != old => {
                    return Distance::Never;
                }
                (Distance::Unknown, _) => {}
                (exact, _) => known = exact,
            }
        }
        known
    }

    fn varies(&self, expr: &Expr) -> bool {
        let mut varies = false;
        expr.walk(Access::Read, &mut |part, access| match part.kind {
            ExprKind::Variable(variable) if access != Access::Inquire => {
                varies |= self.varying.contains(&variable) && variable != self.range.index
            }
            ExprKind::Call(_) => varies = true,
            _ => {}
        });
        varies
    }

    fn along(&self, first: &Expr, second: &Expr) -> Distance {
        let (program, index) = (self.program, self.range.index);
        if let (ExprKind::Variable(ours), ExprKind::Variable(theirs)) = (&first.kind, &second.kind)
            && ours == theirs
        {
            return if *ours == index { Distance::Exactly(0) } else { Distance::Unknown };
        }
        let form = Sum::of(program, first);
        let is_simple = |(term, _): &(&Expr, i64)| {
            term.kind == ExprKind::Variable(index) || !term.mentions(index) && !self.varies(term)
        };
        let Some(gap) =
            Affine::distance(program, first, second).filter(|_| form.terms.iter().all(is_simple))
        else {
            return self
                .outside_range(first, second)
                .or(self.outside_range(second, first))
                .unwrap_or(Distance::Unknown);
        };
        let step = self
            .range
            .step
            .as_ref()
            .map_or(Some(1), |step| program.constant_integer(step))
            .filter(|step| *step != 0);
        match coefficient(form.terms, index) {
            0 if gap == 0 => Distance::Unknown,
            0 => Distance::Never,
            scale if gap % (scale * step.unwrap_or(1)) != 0 => Distance::Never,
            scale => Distance::Exactly(gap / scale),
        }
    }

    /// `a(i)` never meets `a(0)` in a loop from 1.
    fn outside_range(&self, moving: &Expr, fixed: &Expr) -> Option<Distance> {
        let Range { index, first, last, step } = self.range;
        let at = |bound: &Expr| {
            let mut value = moving.clone();
            value.replace(*index, bound);
            Affine::distance(self.program, &value, fixed)
        };
        let form = Affine::of(self.program, moving);
        let is_rising = step.is_none()
            && form.coefficient(*index) > 0
            && form.terms.iter().filter(|(term, _)| term.mentions(*index)).count() == 1;
        let is_steady = !fixed.mentions(*index)
            && [moving, fixed, first, last].iter().all(|expr| !self.varies(expr));
        (is_rising
            && is_steady
            && (at(first).is_some_and(|gap| gap > 0) || at(last).is_some_and(|gap| gap < 0)))
        .then_some(Distance::Never)
    }

    /// A pair, one from each list, whose distance `is_allowed` refuses.
    pub fn conflict<'r>(
        &self,
        first: &[&'r Reference],
        second: &[&'r Reference],
        is_allowed: impl Fn(i64) -> bool,
    ) -> Option<(&'r Reference, &'r Reference)> {
        let (first, second) = (distinct(first), distinct(second));
        let mut pairs = first.iter().flat_map(|a| second.iter().map(move |b| (*a, *b)));
        pairs.find(|(a, b)| !self.is_apart(a, b, &is_allowed))
    }

    /// A pair, one from each list, that may meet in different iterations.
    pub fn carried<'r>(
        &self,
        first: &[&'r Reference],
        second: &[&'r Reference],
    ) -> Option<(&'r Reference, &'r Reference)> {
        // Elements of one anchor have the same rivals, and most have none.
        let anchors: Vec<_> = second.iter().map(|b| self.anchor(b)).collect();
        let mut rivals = FxHashMap::default();
        let rivals_of = |a: &Reference, own: Option<(VarId, u32)>| {
            let is_rival = |b: &Reference, theirs: Option<(VarId, u32)>| match own.zip(theirs) {
                Some(((root, own), (other, theirs))) if root == other => own & theirs == 0,
                Some(_) => self.facts.may_overlap(self.program, &a.designator, &b.designator),
                None => true,
            };
            let all = second.iter().zip(&anchors).filter(|(b, theirs)| is_rival(b, **theirs));
            distinct(&all.map(|(b, _)| *b).collect::<Vec<_>>())
        };
        let mut doubtful = first.to_vec();
        doubtful.retain(|a| {
            let own = self.anchor(a);
            !rivals.entry(own).or_insert_with(|| rivals_of(a, own)).is_empty()
        });
        distinct(&doubtful).into_iter().find_map(|a| {
            let mut pairs = rivals[&self.anchor(a)].iter().map(|&b| (a, b));
            pairs.find(|(a, b)| !self.is_apart(a, b, |distance| distance == 0))
        })
    }

    fn is_apart(&self, a: &Reference, b: &Reference, is_allowed: impl Fn(i64) -> bool) -> bool {
        match self.distance(a, b) {
            Distance::Never => true,
            Distance::Exactly(distance) => is_allowed(distance),
            Distance::Unknown => false,
        }
    }

    /// For an element of a variable, a bit for each subscript that is just the index. Two with such
    /// a bit in common can meet only within an iteration, which settles most pairs at once.
    fn anchor(&self, reference: &Reference) -> Option<(VarId, u32)> {
        match &reference.designator.kind {
            ExprKind::Element(array, indices) if array.is_leaf() && !reference.is_open => {
                let is_index = |one: &Expr| one.kind == ExprKind::Variable(self.range.index);
                let bits = indices.iter().fold(0, |bits, one| 2 * bits + u32::from(is_index(one)));
                Some((array.root()?, bits))
            }
            _ => None,
        }
    }
}

fn distinct<'r>(references: &[&'r Reference]) -> Vec<&'r Reference> {
    let mut by_root: FxHashMap<Option<VarId>, Vec<&Reference>> = FxHashMap::default();
    let is_new = |reference: &&'r Reference| {
        let seen = by_root.entry(reference.designator.root()).or_default();
        let kind = |one: &Reference| (one.is_write, one.is_atomic, one.is_open);
        let is_new = !seen.iter().any(|other| {
            kind(other) == kind(reference) && other.designator == reference.designator
        });
        seen.extend(is_new.then_some(*reference));
        is_new
    };
    references.iter().copied().filter(is_new).collect()
}

/// How much a block's memory traffic gains if consecutive threads take consecutive values of
/// `index`.
pub fn contiguity(program: &Program, references: &References, index: VarId) -> u64 {
    references.gains.get_or_init(|| gains(program, references)).get(&index).copied().unwrap_or(0)
}

impl References {
    /// Notes that consecutive values of `index` give consecutive values of `former`.
    pub fn inherit_contiguity(&mut self, program: &Program, index: VarId, former: VarId) {
        let gain = contiguity(program, self, former);
        self.gains.get_mut().into_iter().for_each(|gains| _ = gains.insert(index, gain));
    }
}

fn gains(program: &Program, references: &References) -> FxHashMap<VarId, u64> {
    let is_work_array = |reference: &&Reference| {
        reference.designator.root().is_some_and(|root| {
            references.declared.contains(&root) && program[root].storage != Storage::Alias
        })
    };
    let (mut gains, mut indices) = (FxHashMap::default(), Vec::new());
    for reference in references.all.iter().filter(|reference| !is_work_array(reference)) {
        let Some((skipped, first)) = first_moving(program, &reference.designator) else { continue };
        first.walk(Access::Read, &mut |part, _| match part.kind {
            ExprKind::Variable(index) if !indices.contains(&index) => indices.push(index),
            _ => {}
        });
        let form = Sum::of(program, first);
        for index in indices.drain(..) {
            let quality: u64 = match coefficient(form.terms.iter().copied(), index).abs() {
                1 if skipped == 0 => 8,
                1..=4 => 4,
                0 => 1,
                _ => 0,
            };
            *gains.entry(index).or_default() +=
                quality << u32::from(reference.is_write) << (2 * reference.depth.min(8));
        }
    }
    gains
}

/// Of the last subscripts of a designator, the first that is not constant, unless it is a range.
fn first_moving<'e>(program: &Program, designator: &'e Expr) -> Option<(usize, &'e Expr)> {
    let moves = |index: &Expr| program.constant_integer(index).is_none();
    match &designator.kind {
        ExprKind::Element(_, indices) => indices.iter().enumerate().find(|(_, index)| moves(index)),
        ExprKind::Section(_, all) => {
            let mut indices = all.iter().map(as_index).enumerate();
            let (skipped, first) = indices.find(|(_, index)| index.is_none_or(moves))?;
            Some((skipped, first?))
        }
        _ => first_moving(program, designator.parent()?),
    }
}
