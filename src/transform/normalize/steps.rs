//! Building the statements, temporaries and loops that take a statement's place.

use super::Lowerer;
use crate::ir::*;

/// A temporary or an alias lasts for the steps that follow it.
pub(super) enum Step {
    Run(Stmt),
    Declare(VarId),
    Bind(VarId, Expr),
}

/// The indices along one dimension of an iteration.
#[derive(Clone)]
pub(super) struct Axis {
    pub first: Expr,
    pub last: Expr,
}

/// A point on an axis.
#[derive(Clone)]
pub(super) struct Position {
    pub index: Expr,
    /// The index of the first element.
    pub origin: Expr,
}

impl Axis {
    pub fn of_extent(extent: Expr) -> Self {
        Self { first: Expr::integer(1), last: extent.unclamped() }
    }
}

impl Position {
    pub fn at_offset(offset: Expr) -> Self {
        Self { index: offset, origin: Expr::integer(0) }
    }

    /// How many elements come before this one.
    pub fn offset(&self) -> Expr {
        self.index.clone().minus(self.origin.clone())
    }
}

/// How the iterations of generated loops relate.
#[derive(Clone)]
pub(super) enum Order {
    Independent,
    Reducing(Reduction),
    Sequential,
}

impl Lowerer<'_> {
    /// Adds a statement that is in normal form.
    pub(super) fn emit(&mut self, kind: StmtKind) {
        self.steps.push(Step::Run(Stmt::new(kind, self.span)));
    }

    pub(super) fn set(&mut self, target: &Expr, value: Expr) {
        self.assign(target.clone(), value);
    }

    /// The steps that `work` takes, as a block.
    pub(super) fn scoped(&mut self, work: impl FnOnce(&mut Self)) -> Block {
        let mut block = Vec::new();
        self.scoped_into(&mut block, work);
        block
    }

    pub(super) fn scoped_into(&mut self, out: &mut Block, work: impl FnOnce(&mut Self)) {
        let (start, span) = (self.steps.len(), self.span);
        work(self);
        let mut open: Vec<(Stmt, Block)> = Vec::new();
        for step in self.steps.drain(start..) {
            let scope = match (step, open.last_mut()) {
                (Step::Run(statement), innermost) => {
                    innermost.map_or(&mut *out, |(_, body)| body).push(statement);
                    continue;
                }
                // A scalar of constant size can join the block that is open.
                (
                    Step::Declare(variable),
                    Some((Stmt { kind: StmtKind::Block { variables, .. }, .. }, body)),
                ) if body.is_empty()
                    || self.program[variable].shape == Shape::Scalar
                        && self.program[variable].length.is_none() =>
                {
                    variables.push(variable);
                    continue;
                }
                (Step::Declare(variable), _) => {
                    StmtKind::Block { label: None, variables: vec![variable], body: Vec::new() }
                }
                (Step::Bind(alias, value), _) => {
                    StmtKind::Associate { aliases: vec![(alias, value)], body: Vec::new() }
                }
            };
            open.push((Stmt::new(scope, span), Vec::with_capacity(1)));
        }
        while let Some((mut scope, mut body)) = open.pop() {
            scope.blocks_mut(&mut |block| *block = std::mem::take(&mut body));
            open.last_mut().map_or(&mut *out, |(_, body)| body).push(scope);
        }
    }

    pub(super) fn new_variable(&self, name: &str, ty: Type) -> Variable {
        Variable::temporary(name, ty, Owner::Procedure(self.procedure), self.span)
    }

    pub(super) fn declare(&mut self, variable: Variable) -> Expr {
        let variable = self.program.variables.alloc(variable);
        self.steps.push(Step::Declare(variable));
        self.program.reference(variable)
    }

    pub(super) fn scalar_temporary(&mut self, name: &str, ty: Type) -> Expr {
        self.declare(self.new_variable(name, ty))
    }

    /// An array with these indices, and the type and length of `model`.
    pub(super) fn array_temporary(&mut self, name: &str, model: &Expr, axes: Vec<Axis>) -> Expr {
        let mut variable = self.like(name, model);
        if !axes.is_empty() {
            let mut bounds: Vec<_> = axes
                .into_iter()
                .map(|axis| Bounds { lower: axis.first, upper: Some(axis.last) })
                .collect();
            bounds
                .iter_mut()
                .for_each(|bounds| bounds.operands_mut(&mut |bound, _| self.value(bound)));
            variable.shape = Shape::Explicit(bounds);
        }
        self.declare(variable)
    }

    /// A scalar with the type and length of `model`.
    pub(super) fn like(&mut self, name: &str, model: &Expr) -> Variable {
        let mut variable = self.new_variable(name, model.ty);
        if model.ty == Type::Character {
            let length = self.shapes(|shapes| shapes.length(model));
            let mut length = self.known(length, "length");
            self.value(&mut length);
            variable.length = Some(Length::Explicit(length));
        } else if matches!(model.ty, Type::Class(_)) {
            self.unsupported("a polymorphic array expression that needs a temporary");
        }
        variable
    }

    pub(super) fn known(&mut self, measure: Option<Expr>, what: &str) -> Expr {
        measure.unwrap_or_else(|| {
            self.unsupported(format!(
                "an array expression whose {what} is known only after it is evaluated"
            ));
            Expr::integer(0)
        })
    }

    /// Evaluates a value in normal form now, and puts a name for the result in its place.
    pub(super) fn hold(&mut self, value: &mut Expr) {
        if value.rank == 0
            && !matches!(value.ty, Type::Character | Type::Derived(_) | Type::Class(_))
        {
            let held = self.scalar_temporary("value", value.ty);
            let value = std::mem::replace(value, held.clone());
            return self.emit(StmtKind::Assign { target: held, value });
        }
        let mut alias = self.new_variable("value", value.ty);
        alias.storage = Storage::Alias;
        alias.attributes.starts_at_one =
            matches!(value.kind, ExprKind::Intrinsic(..) | ExprKind::ArrayConstructor(..));
        alias.shape = if value.rank > 0 { Shape::Deferred(value.rank) } else { Shape::Scalar };
        alias.length = (value.ty == Type::Character).then_some(Length::Assumed);
        let alias = self.program.variables.alloc(alias);
        let mut value = std::mem::replace(value, self.program.reference(alias));
        if value.is_designator() {
            value = Expr { ty: value.ty, rank: value.rank, kind: ExprKind::Value(Box::new(value)) };
        }
        self.steps.push(Step::Bind(alias, value));
    }

    /// A variable for a loop that is about to open.
    pub(super) fn open_index(&mut self, ty: Type) -> VarId {
        self.open_loops += 1;
        let name = format!("i{}", self.open_loops);
        let is_fit =
            |&index: &VarId| self.program[index].ty == ty && self.program[index].name == name;
        match self.free_indices.iter().position(is_fit) {
            Some(position) => self.free_indices.swap_remove(position),
            None => {
                let index = self.program.variables.alloc(self.new_variable(&name, ty));
                self.program[self.procedure].locals.push(index);
                index
            }
        }
    }

    pub(super) fn close_index(&mut self, index: VarId) {
        self.open_loops -= 1;
        self.free_indices.push(index);
    }

    /// A range over each axis, with its position. The indices must be closed afterwards.
    pub(super) fn open_axes(&mut self, axes: &[Axis]) -> (Vec<Range>, Vec<Position>) {
        let open = |axis: &Axis| {
            let is_wide =
                [&axis.first, &axis.last].iter().any(|bound| bound.ty == Type::Integer(8));
            let ty = if is_wide { Type::Integer(8) } else { Type::INTEGER };
            let [first, last] = [&axis.first, &axis.last].map(|bound| bound.clone().converted(ty));
            let index = self.open_index(ty);
            let position = Position { index: self.program.reference(index), origin: first.clone() };
            (Range { index, first, last, step: None }, position)
        };
        axes.iter().map(open).unzip()
    }

    /// Loops over the axes, the first innermost.
    pub(super) fn nest(
        &mut self,
        axes: &[Axis],
        order: Order,
        body: impl FnOnce(&mut Self, &[Position]),
    ) {
        let (mut ranges, positions) = self.open_axes(axes);
        let indices: Vec<_> = ranges.iter().map(|range| range.index).collect();
        ranges.iter_mut().for_each(|range| range.operands_mut(&mut |bound, _| self.value(bound)));
        self.loops(ranges, order, |this| body(this, &positions));
        if let Some(Step::Run(mut nest)) =
            self.steps.pop_if(|_| !self.on_device && !indices.is_empty())
        {
            nest.blocks_mut(&mut |body| self.hoist_lower_bounds(body, &indices));
            self.steps.push(Step::Run(nest));
        }
        indices.into_iter().for_each(|index| self.close_index(index));
    }

    /// Reads descriptors before the loops, since stores in them could alias a descriptor for all
    /// that the host's compiler knows.
    fn hoist_lower_bounds(&mut self, body: &mut Block, indices: &[VarId]) {
        let (mut varying, mut held) = (indices.to_vec(), Vec::<(Expr, Expr)>::new());
        walk_statements(body, &mut |statement| match &statement.kind {
            StmtKind::Block { variables, .. } => varying.extend(variables),
            StmtKind::Associate { aliases, .. } => {
                varying.extend(aliases.iter().map(|(alias, _)| *alias))
            }
            StmtKind::Loop(looped) => {
                if let LoopControl::Counted(range) = &looped.control {
                    varying.push(range.index);
                }
            }
            _ => {}
        });
        walk_expressions_mut(body, &mut |expr, _| {
            let is_fixed = |array: &&Expr| {
                !self.may_be_absent(array)
                    && varying.iter().all(|&variable| !expr.mentions(variable))
            };
            let array = expr
                .argument("array")
                .filter(|_| matches!(expr.kind, ExprKind::Intrinsic(Intrinsic::Lbound, _)));
            let Some(array) = array.filter(is_fixed).and_then(Expr::whole) else { return };
            if held.iter().all(|(asked, _)| asked != expr) {
                let bound =
                    self.scalar_temporary(&format!("{}_first", self.program[array].name), expr.ty);
                self.emit(StmtKind::Assign { target: bound.clone(), value: expr.clone() });
                held.push((expr.clone(), bound));
            }
            if let Some((_, bound)) = held.iter().find(|(asked, _)| asked == expr) {
                *expr = bound.clone();
            }
        });
    }

    /// Loops over ranges in normal form, the first innermost.
    pub(super) fn loops(&mut self, ranges: Vec<Range>, order: Order, body: impl FnOnce(&mut Self)) {
        if ranges.is_empty() {
            return body(self);
        }
        let depth = ranges.len();
        let independent = LoopDirective {
            implied: true,
            order: LoopOrder::Independent,
            collapse: depth as u8,
            ..Default::default()
        };
        let mut directive = match order {
            Order::Independent => Some(independent),
            Order::Reducing(reduction) => {
                Some(LoopDirective { reductions: vec![reduction], ..independent })
            }
            Order::Sequential => None,
        };
        let mut body = self.scoped(body);
        for (level, range) in ranges.into_iter().enumerate() {
            let label = self.program.labels.alloc(Label::default());
            let (control, directive) =
                (LoopControl::Counted(Box::new(range)), directive.take_if(|_| level + 1 == depth));
            body = vec![Stmt::new(
                StmtKind::Loop(Box::new(Loop { label, control, body, directive })),
                self.span,
            )];
        }
        self.steps.extend(body.into_iter().map(Step::Run));
    }

    /// Runs `body` if there is no condition or it holds.
    pub(super) fn guarded(&mut self, condition: Option<Expr>, body: impl FnOnce(&mut Self)) {
        match condition {
            Some(condition) => self.either(condition, body, |_| {}),
            None => body(self),
        }
    }

    pub(super) fn either(
        &mut self,
        mut condition: Expr,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        self.value(&mut condition);
        let mut arms = vec![(condition, self.scoped(then))];
        let mut otherwise = self.scoped(otherwise);
        if let [Stmt { kind: StmtKind::If { arms: more, otherwise: last }, .. }] =
            &mut otherwise[..]
        {
            arms.append(more);
            otherwise = std::mem::take(last);
        }
        self.emit(StmtKind::If { arms, otherwise });
    }
}
