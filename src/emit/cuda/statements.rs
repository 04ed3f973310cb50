//! Statements and loops.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::expressions::{Binds, text_literal};
use super::functions::operator;
use super::printer::{Construct, Printer};
use crate::analysis::is_plain_scalar;
use crate::ir::*;

/// Takes from `scalars` those that a statement may name, in their order. A scope may name any.
fn take_mentioned(statement: &Stmt, scalars: &mut FxHashMap<VarId, usize>) -> Vec<VarId> {
    let mut taken = Vec::new();
    statement.walk(&mut |inner| {
        match &inner.kind {
            _ if scalars.is_empty() => return,
            StmtKind::Block { .. } | StmtKind::Associate { .. } => taken.extend(scalars.drain()),
            StmtKind::Loop(looped) => {
                if let LoopControl::Counted(range) = &looped.control {
                    taken.extend(scalars.remove_entry(&range.index));
                }
            }
            _ => {}
        }
        inner.operands(&mut |operand, access| {
            operand.walk(access, &mut |expr, _| {
                if let ExprKind::Variable(variable) = &expr.kind {
                    taken.extend(scalars.remove_entry(variable));
                }
            })
        });
    });
    taken.sort_by_key(|(_, position)| *position);
    taken.into_iter().map(|(scalar, _)| scalar).collect()
}

impl Printer<'_> {
    /// The content of braces that the caller prints. `ends_iteration` says that the loop around it
    /// ends where it does.
    pub(super) fn body(&mut self, block: &[Stmt], ends_iteration: bool) {
        self.scoped(|this| this.statements(block, Vec::new(), ends_iteration));
    }

    /// Declares each of `scalars` just before its first use, or by its first assignment.
    fn statements(&mut self, block: &[Stmt], scalars: Vec<VarId>, ends_iteration: bool) {
        let mut scalars: FxHashMap<_, _> = scalars.into_iter().zip(0..).collect();
        let last = block.iter().rposition(|statement| statement.kind != StmtKind::Nothing);
        for (position, statement) in block.iter().enumerate() {
            self.code.at(statement.span);
            self.code.comments(&statement.comments);
            let first = match &statement.kind {
                StmtKind::Assign {
                    target: Expr { kind: ExprKind::Variable(variable), .. },
                    value,
                } if scalars.contains_key(variable) && !value.mentions(*variable) => {
                    Some((*variable, value))
                }
                _ => None,
            };
            first.and_then(|(variable, _)| scalars.remove(&variable));
            take_mentioned(statement, &mut scalars).into_iter().for_each(|one| self.declare(one));
            let is_last = Some(position) == last;
            match (first, &statement.kind) {
                (Some((variable, value)), _) => {
                    let (ty, value, name) =
                        (self.element_type(variable), self.assigned(value), self.bind(variable));
                    self.code.line(format!("{ty} {name} = {value};"));
                }
                // A scope at the end of another needs no braces of its own.
                (_, StmtKind::Block { .. } | StmtKind::Associate { .. }) if is_last => {
                    self.scope_statement(statement, ends_iteration, false)
                }
                _ => self.statement(statement, ends_iteration && is_last),
            }
        }
    }

    fn scope_statement(&mut self, statement: &Stmt, ends_iteration: bool, needs_braces: bool) {
        let program = self.program;
        let label = if let StmtKind::Block { label, .. } = statement.kind { label } else { None };
        let needs_braces = needs_braces || label.is_some();
        if needs_braces {
            self.code.open("");
        }
        self.scope.constructs.extend(label.map(|label| Construct {
            label,
            is_loop: false,
            ends_iteration,
            after: None,
            next: None,
        }));
        let print = |this: &mut Self| match &statement.kind {
            StmtKind::Block { variables, body, .. } => {
                let is_late = |variable: &VarId| {
                    is_plain_scalar(&program[*variable])
                        && program[*variable].space != Space::Shared
                };
                let (scalars, others): (Vec<_>, Vec<_>) =
                    variables.iter().copied().partition(is_late);
                // Assumed-size shared arrays start where the automatic ones end.
                let is_open = |variable: &VarId| matches!(&program[*variable].shape, Shape::Explicit(bounds) if bounds.iter().any(|bounds| bounds.upper.is_none()));
                for variable in others.into_iter().sorted_by_key(is_open) {
                    this.code.comments(&program[variable].comments);
                    this.declare(variable);
                }
                this.statements(
                    body,
                    scalars
                        .into_iter()
                        .filter(|&scalar| program[scalar].storage != Storage::Constant)
                        .collect(),
                    ends_iteration,
                );
            }
            StmtKind::Associate { aliases, body } => {
                aliases.iter().for_each(|(alias, target)| this.alias(*alias, target));
                this.statements(body, Vec::new(), ends_iteration);
            }
            _ => {}
        };
        if needs_braces {
            self.scoped(print);
            self.code.close();
        } else {
            print(self);
        }
        if let Some(after) = label.and_then(|_| self.scope.constructs.pop()?.after) {
            self.code.line(format!("{after}:;"));
        }
    }

    fn alias(&mut self, alias: VarId, target: &Expr) {
        let rank = self.program[alias].shape.rank();
        if rank == 0 {
            let (value, name) = (self.value(target), self.bind(alias));
            let ty = if self.is_variable(target) {
                "auto&&".into()
            } else {
                format!("const {}", self.type_name(target.ty))
            };
            return self.code.line(format!("{ty} {name} = {value};"));
        }
        let mut view = self.actual(Some(target), alias, Passing::Sequence, Usage::Written);
        if target.is_whole_array() && target.rank == rank {
            view += ".view()";
        }
        let (shape, name) = (self.reshaping(alias).unwrap_or_default(), self.bind(alias));
        self.code.line(format!("const auto {name} = {view}{shape};"));
    }

    pub(super) fn statement(&mut self, statement: &Stmt, ends_iteration: bool) {
        let line = match &statement.kind {
            StmtKind::Nothing => return,
            StmtKind::IntrinsicCall(Intrinsic::Conform, arguments) => {
                let rank = arguments[0].as_ref().map_or(0, |array| usize::from(array.rank));
                let shape = self.list(arguments[..=rank].iter().flatten());
                format!("{}({shape})", self.builtin("expect_shape"))
            }
            StmtKind::Assign { target, value } => self.assignment(target, value),
            StmtKind::PointerAssign { pointer, bounds, target } => {
                self.pointer_assignment(pointer, bounds, target)
            }
            StmtKind::Call(call) => self.call(call),
            StmtKind::IntrinsicCall(Intrinsic::PointAt, arguments) => self.point_at(arguments),
            StmtKind::IntrinsicCall(intrinsic, arguments) => {
                self.intrinsic_call(*intrinsic, arguments)
            }
            StmtKind::If { arms, otherwise } => {
                let arms: Vec<_> =
                    arms.iter().map(|(condition, body)| (self.value(condition), body)).collect();
                return self.branches(arms, otherwise, ends_iteration);
            }
            StmtKind::Select { selector, cases, default } => {
                return self.select(selector, cases, default, ends_iteration);
            }
            StmtKind::Loop(looped) => return self.loop_statement(looped),
            StmtKind::Block { .. } | StmtKind::Associate { .. } => {
                return self.scope_statement(statement, ends_iteration, true);
            }
            StmtKind::Exit(label) => self.jump(*label, true),
            StmtKind::Cycle(label) => self.jump(*label, false),
            StmtKind::Return => return self.return_statement(),
            StmtKind::Stop { code, error } => {
                let code = match code.as_ref().map(|code| &code.kind) {
                    Some(ExprKind::Text(text)) => [b" ", &text[..]].concat(),
                    Some(ExprKind::Integer(number)) => format!(" {number}").into_bytes(),
                    _ => Vec::new(),
                };
                format!(
                    "{}({})",
                    self.builtin("fail"),
                    text_literal(
                        &[if *error { &b"ERROR STOP"[..] } else { b"STOP" }, &code].concat()
                    )
                )
            }
            StmtKind::Io(io) if io.verb == IoVerb::Flush => return,
            StmtKind::Io(io) => self.print(io),
            StmtKind::Device(device) => match &**device {
                DeviceStmt::Atomic { kind, body } => return self.atomic(*kind, body),
                DeviceStmt::Leader { body, shared } => {
                    self.code.open(format!("if ({}())", self.builtin("leads_team")));
                    self.body(body, false);
                    self.code.close();
                    format!(
                        "{}({})",
                        self.builtin("follow_leader"),
                        shared
                            .iter()
                            .filter_map(|variable| self.variables.get(variable))
                            .join(", ")
                    )
                }
                other => unreachable!("offload refuses {other:?} in device code"),
            },
            other => unreachable!("offload refuses {other:?} in device code"),
        };
        self.code.line(line + ";");
    }

    fn assignment(&mut self, target: &Expr, value: &Expr) -> String {
        if target.ty == Type::Character {
            return format!("{}({})", self.builtin("assign"), self.list([target, value]));
        }
        let is_plain = matches!(target.ty, Type::Integer(_) | Type::Real(_))
            && !target.root().is_some_and(|root| self.program[root].attributes.volatile);
        let (symbol, value) = match &value.kind {
            ExprKind::Binary(BinaryOp::Add, left, right) if is_plain && **left == *target => {
                ("+=", &**right)
            }
            ExprKind::Binary(BinaryOp::Subtract, left, right) if is_plain && **left == *target => {
                ("-=", &**right)
            }
            ExprKind::Binary(BinaryOp::Multiply, left, right) if is_plain && **left == *target => {
                ("*=", &**right)
            }
            _ => return format!("{} = {}", self.value(target), self.assigned(value)),
        };
        format!("{} {symbol} {}", self.value(target), self.value(value))
    }

    fn pointer_assignment(&mut self, pointer: &Expr, bounds: &[Bounds], target: &Expr) -> String {
        let name = self.descriptor(pointer);
        match bounds.first() {
            _ if target.kind == ExprKind::Null => format!("{name} = {{}}"),
            _ if pointer.rank == 0 => format!("{name} = {}", self.address(target)),
            None => format!("{name} = {}", self.value(target)),
            Some(Bounds { upper: None, .. }) => format!(
                "({name} = {}).start_at({})",
                self.value(target),
                self.list(bounds.iter().map(|bounds| &bounds.lower))
            ),
            Some(_) => format!(
                "{name} = {}<{}>({}).declare({})",
                self.builtin("sequence"),
                pointer.rank,
                self.value(target),
                self.declared_bounds(bounds)
            ),
        }
    }

    fn point_at(&mut self, arguments: &[Option<Expr>]) -> String {
        let [Some(pointer), Some(address), bounds @ ..] = arguments else {
            unreachable!("a pointer is aimed at an address")
        };
        let ty = pointer.whole().map(|whole| self.element_type(whole)).unwrap_or_default();
        let mut target = format!("{}<{ty}>({})", self.builtin("at_address"), self.value(address));
        if pointer.rank > 0 {
            let bounds = bounds
                .iter()
                .cloned()
                .tuples()
                .filter_map(|(lower, upper)| Some(Bounds { lower: lower?, upper }));
            let bounds = self.declared_bounds(&bounds.collect_vec());
            let sequence = self.builtin("sequence_at");
            target = format!("{sequence}<{}>({target}).declare({bounds})", pointer.rank);
        }
        format!("{} = {target}", self.descriptor(pointer))
    }

    fn print(&mut self, io: &Io) -> String {
        let format =
            if let Format::Explicit(format) = &io.format { Some(self.value(format)) } else { None };
        let unit = io.unit.as_ref().filter(|unit| self.program.constant_integer(unit) != Some(6));
        let unit = unit.map(|unit| self.value(unit));
        let verb = if unit.is_some() { "write" } else { "print" };
        let name = self.builtin(&[verb, if format.is_some() { "_formatted" } else { "" }].concat());
        let item = |item: &ListItem| match item {
            ListItem::Value(value @ Expr { ty: Type::Logical(_), rank: 0, .. }) => {
                Some(format!("Truth{{bool({})}}", self.value(value)))
            }
            ListItem::Value(value @ Expr { ty: Type::Logical(_), .. }) => {
                Some(format!("{}({})", self.builtin("truths"), self.value(value)))
            }
            ListItem::Value(value) => Some(self.value(value)),
            ListItem::ImpliedDo(..) => None,
        };
        let mut arguments = unit.into_iter().chain(format).chain(io.items.iter().filter_map(item));
        format!("{name}({})", arguments.join(", "))
    }

    fn branches(&mut self, arms: Vec<(String, &Block)>, otherwise: &Block, ends_iteration: bool) {
        if let ([(condition, body)], []) = (&arms[..], &otherwise[..])
            && let [Stmt { kind: StmtKind::Exit(label) | StmtKind::Cycle(label), comments, .. }] =
                &body[..]
            && *comments == Default::default()
        {
            let jump = self.jump(*label, matches!(body[0].kind, StmtKind::Exit(_)));
            return self.code.line(format!("if ({condition}) {jump};"));
        }
        if arms.is_empty() {
            self.code.open("");
        }
        for (position, (condition, body)) in arms.iter().enumerate() {
            if position == 0 {
                self.code.open(format!("if ({condition})"))
            } else {
                self.code.reopen(format!("else if ({condition})"))
            }
            self.body(body, ends_iteration);
        }
        if !otherwise.is_empty() && !arms.is_empty() {
            self.code.reopen("else");
        }
        self.body(otherwise, ends_iteration);
        self.code.close();
    }

    fn select(
        &mut self,
        selector: &Expr,
        cases: &[(Vec<CaseValue>, Block)],
        default: &Block,
        ends_iteration: bool,
    ) {
        let mut name = self.operand(selector, Binds::Sum);
        let is_text = selector.ty == Type::Character;
        if !matches!(selector.kind, ExprKind::Variable(_)) {
            let value = std::mem::replace(&mut name, self.lasting_name("selector"));
            let ty = if is_text { "auto".into() } else { self.type_name(selector.ty) };
            self.code.line(format!("const {ty} {name} = {value};"));
        }
        let mut compare = |symbol: &str, value: &Expr| match is_text {
            true => {
                format!("{}({name}, {}) {symbol} 0", self.builtin("compare"), self.value(value))
            }
            false => format!("{name} {symbol} {}", self.operand(value, Binds::Sum)),
        };
        let mut test = |value: &CaseValue, is_alone: bool| match value {
            CaseValue::One(value) => compare("==", value),
            CaseValue::Between(low, high) => {
                let ends = [(">=", low), ("<=", high)]
                    .into_iter()
                    .filter_map(|(symbol, end)| Some(compare(symbol, end.as_ref()?)));
                let ends = ends.collect::<Vec<_>>();
                if ends.len() > 1 && !is_alone {
                    format!("({})", ends.join(" && "))
                } else {
                    ends.join(" && ")
                }
            }
        };
        let arms = cases
            .iter()
            .map(|(values, body)| {
                (values.iter().map(|value| test(value, values.len() == 1)).join(" || "), body)
            })
            .collect();
        self.branches(arms, default, ends_iteration);
    }

    fn jump(&mut self, label: LabelId, leaves: bool) -> String {
        let constructs = &self.scope.constructs;
        let Some(position) = constructs.iter().rposition(|construct| construct.label == label)
        else {
            unreachable!("no jump leaves a kernel")
        };
        let is_direct = constructs[position + 1..].iter().all(|construct| !construct.is_loop);
        match (constructs[position].is_loop, leaves) {
            (true, true) if is_direct => return "break".into(),
            (true, false) if is_direct => return "continue".into(),
            (false, _) if is_direct && constructs[position].ends_iteration => {
                return "continue".into();
            }
            _ => {}
        }
        let known = if leaves { &constructs[position].after } else { &constructs[position].next };
        let name = known
            .clone()
            .unwrap_or_else(|| self.label_name(label, if leaves { "end" } else { "next" }));
        let construct = &mut self.scope.constructs[position];
        *(if leaves { &mut construct.after } else { &mut construct.next }) = Some(name.clone());
        format!("goto {name}")
    }

    fn label_name(&mut self, label: LabelId, what: &str) -> String {
        let name =
            self.program[label].name.as_ref().map(|name| format!("_{}", name.to_lowercase()));
        self.lasting_name(&format!("{what}{}", name.unwrap_or_default()))
    }

    fn loop_statement(&mut self, looped: &Loop) {
        let axis = looped.directive.as_ref().and_then(|directive| directive.axis);
        let reductions = looped
            .directive
            .iter()
            .filter(|_| axis == Some(Axis::Lanes))
            .flat_map(|directive| &directive.reductions);
        let reductions: Vec<_> = reductions
            .map(|reduction| {
                format!("({}, {});", self.value(&reduction.variable), operator(reduction.op))
            })
            .collect();
        reductions
            .iter()
            .for_each(|arguments| self.code.line(self.builtin("split_among_team") + arguments));
        let mut is_cycled_from_inside = false;
        walk_statements(&looped.body, &mut |inner| {
            if let StmtKind::Loop(inner) = &inner.kind {
                walk_statements(&inner.body, &mut |jump| {
                    is_cycled_from_inside |= jump.kind == StmtKind::Cycle(looped.label)
                });
            }
        });
        self.scope.constructs.push(Construct {
            label: looped.label,
            is_loop: true,
            ends_iteration: false,
            after: None,
            next: None,
        });
        self.scoped(|this| {
            let mut hidden = None;
            let header = match (&looped.control, axis) {
                (LoopControl::Counted(range), Some(axis)) => {
                    let (bounds, ty) = (
                        this.list([&range.first, &range.last].into_iter().chain(&range.step)),
                        this.type_name(range.first.ty),
                    );
                    hidden = this.variables.remove(&range.index).map(|name| (range.index, name));
                    format!(
                        "for ({ty} {} : {}({bounds}))",
                        this.bind(range.index),
                        this.builtin(&format!("along_{axis:?}").to_lowercase())
                    )
                }
                (LoopControl::Counted(range), None) => this.counted(range, &looped.body),
                (LoopControl::While(condition), _) => format!("while ({})", this.value(condition)),
                (LoopControl::Forever, _) => "while (true)".into(),
            };
            this.code.open(header);
            if let (LoopControl::Counted(range), None) = (&looped.control, axis) {
                this.load_ahead(range, &looped.body);
            }
            if is_cycled_from_inside {
                this.code.open("");
            }
            this.body(&looped.body, true);
            if is_cycled_from_inside {
                this.code.close();
            }
            this.scope
                .constructs
                .last()
                .and_then(|own| own.next.clone())
                .inspect(|next| this.code.line(format!("{next}:;")));
            this.code.close();
            if let Some((index, name)) = hidden {
                this.scope.bound.pop();
                this.variables.insert(index, name).inspect(|own| this.namer.release(own));
            }
        });
        if let Some(after) = self.scope.constructs.pop().and_then(|own| own.after) {
            self.code.line(format!("{after}:;"));
        }
        reductions
            .iter()
            .for_each(|arguments| self.code.line(self.builtin("reduce_team") + arguments));
        if axis == Some(Axis::Lanes) {
            self.code.line(self.builtin("sync_team") + "();");
        }
    }

    /// The header of a DO loop, whose trip count is fixed on entry.
    fn counted(&mut self, range: &Range, body: &[Stmt]) -> String {
        let program = self.program;
        let mut changed = vec![range.index];
        walk_statements(body, &mut |statement| {
            if let StmtKind::Loop(looped) = &statement.kind
                && let LoopControl::Counted(inner) = &looped.control
            {
                changed.push(inner.index);
            }
        });
        walk_expressions(body, &mut |expr, access| {
            let is_input = |callee, position: usize| {
                program
                    .device_functions
                    .get(&callee)
                    .is_some_and(|function| function.parameters[position].usage != Usage::Written)
            };
            let is_kept = matches!(access, Access::Read | Access::Inquire)
                || matches!(access, Access::Argument(Some(callee), position) if is_input(callee, position));
            changed.extend(expr.whole().filter(|_| !is_kept && expr.rank == 0));
        });
        let varies = |bound: &Expr| {
            bound.any(&mut |part| {
                matches!(part.kind, ExprKind::Element(..) | ExprKind::Call(_))
                    || part.whole().is_some_and(|whole| changed.contains(&whole))
            })
        };
        let ty = self.type_name(range.first.ty);
        let step = range.step.as_ref().map_or(Some(1), |step| program.constant_integer(step));
        let (first, mut last) = (self.value(&range.first), self.operand(&range.last, Binds::Sum));
        let mut by = range.step.as_ref().map(|step| self.value(step)).unwrap_or_default();
        let fix = |this: &mut Self, text: &mut String, what: &str| {
            let name =
                this.lasting_name(&format!("{}_{what}", program[range.index].name.to_lowercase()));
            this.code
                .line(format!("const {ty} {name} = {};", std::mem::replace(text, name.clone())));
        };
        if varies(&range.last) {
            fix(self, &mut last, "last");
        }
        if step.is_none() && range.step.as_ref().is_some_and(varies) {
            fix(self, &mut by, "step");
        }
        if self.unrolls(range, body) {
            self.code.line("#pragma unroll");
        }
        let (declared, index) = match self.variables.contains_key(&range.index) {
            true => (String::new(), self.value(&program.reference(range.index))),
            false => (format!("{ty} "), self.bind(range.index)),
        };
        let (test, next) = match step {
            Some(1) => (format!("{index} <= {last}"), format!("++{index}")),
            Some(-1) => (format!("{index} >= {last}"), format!("--{index}")),
            Some(0..) => (format!("{index} <= {last}"), format!("{index} += {by}")),
            Some(step) => (format!("{index} >= {last}"), format!("{index} -= {}", -step)),
            None => (
                format!("{by} > 0 ? {index} <= {last} : {index} >= {last}"),
                format!("{index} += {by}"),
            ),
        };
        format!("for ({declared}{index} = {first}; {test}; {next})")
    }
}
