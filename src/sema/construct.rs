//! Constructs: statements that hold blocks.

use super::scope::Symbol;
use super::{Analyser, Checked, Key};
use crate::ir::*;
use crate::source::Span;
use crate::syntax::ast;

/// A construct that `exit` or `cycle` may name.
pub(super) struct Construct {
    name: Option<Key>,
    exit: LabelId,
    /// Set for loops.
    cycle: Option<LabelId>,
    is_left: bool,
    in_region: bool,
}

impl<'a> Analyser<'a> {
    fn new_label(&mut self, name: Option<&ast::Name>) -> LabelId {
        self.program.labels.alloc(Label { name: name.map(|name| name.text.clone()) })
    }

    /// Lowers the inside of a construct. Also says whether an `exit` leaves it.
    fn inside<T>(
        &mut self,
        name: Option<&ast::Name>,
        exit: LabelId,
        cycle: Option<LabelId>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> (T, bool) {
        let (name, in_region) = (name.map(|name| name.key.clone()), self.body.in_region);
        self.body.constructs.push(Construct { name, exit, cycle, is_left: false, in_region });
        let result = work(self);
        (result, self.body.constructs.pop().is_some_and(|construct| construct.is_left))
    }

    /// A construct other than a loop, inside a labelled block if an `exit` names it.
    pub(super) fn named(
        &mut self,
        name: Option<&ast::Name>,
        span: Span,
        work: impl FnOnce(&mut Self) -> Checked<StmtKind>,
    ) -> Checked<StmtKind> {
        if name.is_none() {
            return work(self);
        }
        let label = self.new_label(name);
        Ok(match self.inside(name, label, None, work) {
            (Ok(StmtKind::Block { label: None, variables, body }), true) => {
                StmtKind::Block { label: Some(label), variables, body }
            }
            (kind, true) => StmtKind::Block {
                label: Some(label),
                variables: Vec::new(),
                body: vec![Stmt::new(kind?, span)],
            },
            (kind, false) => kind?,
        })
    }

    pub(super) fn enclosing(
        &mut self,
        name: Option<&ast::Name>,
        is_cycle: bool,
        span: Span,
    ) -> Checked<LabelId> {
        let found = self.body.constructs.iter_mut().rfind(|construct| match name {
            Some(name) => construct.name.as_ref() == Some(&name.key),
            None => construct.cycle.is_some(),
        });
        let word = if is_cycle { "cycle" } else { "exit" };
        let message = match (found, name) {
            (Some(construct), _) if construct.in_region != self.body.in_region => {
                format!("`{word}` cannot leave a compute region")
            }
            (Some(Construct { cycle: Some(label), .. }), _) if is_cycle => return Ok(*label),
            (Some(construct), _) if !is_cycle => {
                construct.is_left = true;
                return Ok(construct.exit);
            }
            (_, Some(name)) => format!("`{word}` is not inside a loop named `{}`", name.text),
            (_, None) => format!("`{word}` is not inside a loop"),
        };
        self.fail("misplaced-statement", span, message)
    }

    pub(super) fn if_construct(
        &mut self,
        name: Option<&ast::Name>,
        arms: &'a [(ast::Expr, ast::Block)],
        otherwise: Option<&'a ast::Block>,
        span: Span,
    ) -> Checked<StmtKind> {
        self.named(name, span, |this| {
            let arms = this.each(arms, |this, (condition, body)| {
                let (condition, body) = (this.condition(condition), this.block(body));
                Ok((condition?, body))
            });
            let otherwise = this.block(otherwise.map_or(&[][..], Vec::as_slice));
            Ok(StmtKind::If { arms: arms?, otherwise })
        })
    }

    pub(super) fn do_loop(
        &mut self,
        source: &'a ast::Do,
        directive: Option<LoopDirective>,
        span: Span,
    ) -> Checked<StmtKind> {
        let control = match &source.control {
            ast::DoControl::Concurrent(header) => {
                return self.in_construct(|this| this.concurrent(source, header, directive, span));
            }
            ast::DoControl::Forever => Ok(LoopControl::Forever),
            ast::DoControl::While(condition) => self.condition(condition).map(LoopControl::While),
            ast::DoControl::Counted(range) => match self.variable(&range.index) {
                Ok(index) if matches!(self.program[index].ty, Type::Real(_)) => {
                    return self.real_loop(source, index, range, span);
                }
                index => index
                    .and_then(|index| self.counted(index, range))
                    .map(|range| LoopControl::Counted(Box::new(range))),
            },
        };
        let label = self.new_label(source.name.as_ref());
        let (body, _) =
            self.inside(source.name.as_ref(), label, Some(label), |this| this.block(&source.body));
        Ok(StmtKind::Loop(Box::new(Loop { label, control: control?, body, directive })))
    }

    pub(super) fn counted(&mut self, index: VarId, range: &'a ast::DoRange) -> Checked<Range> {
        let variable = self.program.reference(index);
        if variable.rank > 0 || !matches!(variable.ty, Type::Integer(_)) {
            return self.mismatch(range.index.span, "a scalar integer as the index", &variable);
        }
        self.check_definable(&variable, range.index.span)?;
        let bounds = self.range_bounds(range)?;
        Ok(self.range_of(index, bounds))
    }

    /// A loop with a real index, which counts its trips in an integer.
    fn real_loop(
        &mut self,
        source: &'a ast::Do,
        index: VarId,
        range: &'a ast::DoRange,
        span: Span,
    ) -> Checked<StmtKind> {
        use BinaryOp::*;
        let x = self.program.reference(index);
        let mut bound = |source: &'a ast::Expr| {
            self.scalar(source).and_then(|value| self.assignable(value, x.ty, source.span))
        };
        let (first, last) = (bound(&range.first)?, bound(&range.last)?);
        let stride =
            range.step.as_ref().map(bound).transpose()?.unwrap_or(Expr::integer(1).converted(x.ty));
        let [step, limit, trips] =
            [("step", x.ty), ("limit", x.ty), ("trips", Type::INTEGER)].map(|(name, ty)| {
                let variable = self.temporary(name, ty, span);
                self.program.reference(variable)
            });
        let assign = |target: &Expr, value| {
            Stmt::new(StmtKind::Assign { target: target.clone(), value }, span)
        };
        let length =
            Expr::binary(Add, Expr::binary(Subtract, limit.clone(), x.clone()), step.clone());
        let count = Expr::binary(Divide, length, step.clone()).converted(Type::INTEGER);
        let mut body = vec![
            assign(&step, stride),
            assign(&limit, last),
            assign(&x, first),
            assign(&trips, count),
        ];

        let (label, next) = (self.new_label(source.name.as_ref()), self.new_label(None));
        let (mut trip, _) =
            self.inside(source.name.as_ref(), label, Some(next), |this| this.block(&source.body));
        for statement in &mut trip {
            statement.walk_mut(&mut |inner| {
                if inner.kind == StmtKind::Cycle(next) {
                    inner.kind = StmtKind::Goto(next);
                }
            });
        }
        trip.push(Stmt::new(StmtKind::Label(next), span));
        trip.extend([
            assign(&x, Expr::binary(Add, x.clone(), step)),
            assign(&trips, trips.clone().offset(-1)),
        ]);
        let control = LoopControl::While(Expr::binary(Greater, trips, Expr::integer(0)));
        body.push(Stmt::new(
            StmtKind::Loop(Box::new(Loop { label, control, body: trip, directive: None })),
            span,
        ));
        Ok(StmtKind::Block { label: None, variables: Vec::new(), body })
    }

    /// Declares the indices of `forall` or `do concurrent` in the current scope.
    fn concurrent_header(
        &mut self,
        header: &'a ast::Concurrent,
    ) -> Checked<(Vec<Range>, Option<Expr>)> {
        let ty = self.maybe(header.index_type.as_ref(), Self::type_spec)?.map(|(ty, _)| ty);
        let bounds = self.each(&header.ranges, Self::range_bounds)?;
        let ranges = self.each(header.ranges.iter().zip(bounds), |this, (range, bounds)| {
            let index = this.scoped_index(&range.index, ty)?;
            Ok(this.range_of(index, bounds))
        })?;
        Ok((ranges, self.maybe(header.mask.as_ref(), Self::condition)?))
    }

    fn concurrent(
        &mut self,
        source: &'a ast::Do,
        header: &'a ast::Concurrent,
        directive: Option<LoopDirective>,
        span: Span,
    ) -> Checked<StmtKind> {
        let (ranges, mask) = self.concurrent_header(header)?;
        let mut directive =
            directive.unwrap_or(LoopDirective { implied: true, ..Default::default() });
        if directive.order != LoopOrder::Seq {
            directive.order = LoopOrder::Independent;
        }
        directive.collapse = directive.collapse.max(ranges.len() as u8);
        for (op, variables) in &header.reductions {
            directive.reductions.extend(self.reductions(*op, variables)?);
        }
        self.each(&header.shared, Self::variable)?;
        let (mut variables, mut body) = (Vec::new(), Vec::new());
        for (name, is_copied) in header
            .local
            .iter()
            .map(|name| (name, false))
            .chain(header.local_init.iter().map(|name| (name, true)))
        {
            let outer = self.variable(name)?;
            let Variable { ty, shape, length, indirection, .. } = self.program[outer].clone();
            let local = Variable {
                shape,
                length,
                indirection,
                ..Variable::new(name.text.clone(), ty, self.here().owner, name.span)
            };
            let local = self.program.variables.alloc(local);
            self.here_mut().symbols.insert(name.key.clone(), Symbol::Variable(local));
            let (target, value) = (self.program.reference(local), self.program.reference(outer));
            body.extend(is_copied.then(|| Stmt::new(StmtKind::Assign { target, value }, span)));
            variables.push(local);
        }
        let mut label = self.new_label(source.name.as_ref());
        body.extend(
            self.inside(source.name.as_ref(), label, Some(label), |this| this.block(&source.body))
                .0,
        );
        if !variables.is_empty() {
            body = vec![Stmt::new(StmtKind::Block { label: None, variables, body }, span)];
        }
        if let Some(mask) = mask {
            body = vec![Stmt::new(
                StmtKind::If { arms: vec![(mask, body)], otherwise: Vec::new() },
                span,
            )];
        }
        // The first index runs fastest, as it does in gfortran.
        let (depth, mut directive) = (ranges.len(), Some(directive));
        for (level, range) in ranges.into_iter().enumerate() {
            let (control, directive) =
                (LoopControl::Counted(Box::new(range)), directive.take_if(|_| level + 1 == depth));
            body = vec![Stmt::new(
                StmtKind::Loop(Box::new(Loop { label, control, body, directive })),
                span,
            )];
            label = self.new_label(None);
        }
        Ok(body.pop().map_or(StmtKind::Nothing, |nest| nest.kind))
    }

    pub(super) fn forall(
        &mut self,
        header: &'a ast::Concurrent,
        body: &'a ast::Block,
    ) -> Checked<StmtKind> {
        self.in_construct(|this| {
            let (ranges, mask) = this.concurrent_header(header)?;
            Ok(StmtKind::Forall { ranges, mask, body: this.block(body) })
        })
    }

    pub(super) fn where_construct(
        &mut self,
        arms: &'a [(Option<ast::Expr>, ast::Block)],
        span: Span,
    ) -> Checked<StmtKind> {
        let arms = self.each(arms, |this, (mask, body)| {
            let (mask, body) = (this.maybe(mask.as_ref(), Self::mask), this.block(body));
            Ok((mask?, body))
        })?;
        let Some(control) = arms[0].0.as_ref().filter(|mask| mask.rank > 0) else {
            return self.fail("shape-mismatch", span, "the mask of `where` must be an array");
        };
        self.conformable(arms.iter().filter_map(|(mask, _)| mask.as_ref()), span)?;
        self.each(arms.iter().flat_map(|(_, body)| body), |this, statement| {
            let shaped = match &statement.kind {
                StmtKind::Nothing | StmtKind::Label(_) => return Ok(0),
                StmtKind::Assign { target, .. } => Some(target),
                StmtKind::Where(inner) => inner[0].0.as_ref(),
                StmtKind::Call(call)
                    if this.program[this.program.interface(&call.callee)].elemental =>
                {
                    call.arguments[0].as_ref()
                }
                _ => None,
            };
            match shaped.filter(|shaped| shaped.rank > 0) {
                Some(shaped) => this.conformable([control, shaped], statement.span),
                None => this.fail(
                    "misplaced-statement",
                    statement.span,
                    "`where` holds only array assignments",
                ),
            }
        })?;
        Ok(StmtKind::Where(arms))
    }

    /// A new name for a selector.
    pub(super) fn alias(&mut self, name: &str, selector: &Expr, span: Span) -> VarId {
        let mut alias = Variable::new(name, selector.ty, self.here().owner, span);
        alias.storage = Storage::Alias;
        alias.space = self.space(selector);
        alias.shape =
            if selector.rank > 0 { Shape::Deferred(selector.rank) } else { Shape::Scalar };
        alias.length = (selector.ty == Type::Character).then_some(Length::Assumed);
        self.program.variables.alloc(alias)
    }

    pub(super) fn associate(
        &mut self,
        name: Option<&ast::Name>,
        sources: &'a [(ast::Name, ast::Expr)],
        body: &'a ast::Block,
        span: Span,
    ) -> Checked<StmtKind> {
        let selectors = self.each(sources, |this, (_, selector)| this.expr(selector))?;
        self.named(name, span, |this| {
            this.in_construct(|this| {
                let aliases = sources.iter().zip(selectors).map(|((name, _), selector)| {
                    let alias = this.alias(&name.text, &selector, name.span);
                    this.define(&name.key, Symbol::Variable(alias));
                    (alias, selector)
                });
                Ok(StmtKind::Associate { aliases: aliases.collect(), body: this.block(body) })
            })
        })
    }

    pub(super) fn block_construct(
        &mut self,
        name: Option<&ast::Name>,
        source: &'a ast::Block,
        span: Span,
    ) -> Checked<StmtKind> {
        self.named(name, span, |this| {
            this.in_construct(|this| {
                let (statements, comments) = this.collect(source);
                let scope = this.scope;
                this.apply_routine_directives();
                this.scope = scope;
                let clauses = this.complete_scope();
                let mut body = this.block(statements);
                if !comments.above.is_empty() {
                    body.insert(0, Stmt { kind: StmtKind::Nothing, span, comments });
                }
                if !clauses.is_empty() {
                    let region = DeviceStmt::Data {
                        clauses,
                        default_present: false,
                        control: Control::default(),
                        body,
                    };
                    body = vec![Stmt::new(StmtKind::Device(Box::new(region)), span)];
                }
                let mut variables = std::mem::take(&mut this.here_mut().variables);
                variables.retain(|variable| !this.externals.functions.contains_key(variable));
                let lasting: Vec<_> = variables
                    .extract_if(.., |variable| this.program[*variable].storage != Storage::Local)
                    .collect();
                let unit = this.unit_scope();
                this.scopes[unit].variables.extend(lasting);
                Ok(StmtKind::Block { label: None, variables, body })
            })
        })
    }
}
