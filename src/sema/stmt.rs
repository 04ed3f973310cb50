//! Bodies, simple statements and jumps.

use rustc_hash::FxHashMap;

use super::construct::Construct;
use super::{Analyser, Checked, Key};
use crate::ir::*;
use crate::source::Span;
use crate::syntax::ast::{self, StmtKind as Syntax};

/// The state of the procedure whose statements are being lowered.
#[derive(Default)]
pub(super) struct Body<'a> {
    /// Every labelled statement, with its handle once something jumps to it.
    labels: FxHashMap<u32, (&'a ast::Stmt, Option<LabelId>)>,
    /// The labels that ASSIGN statements name.
    assigned: Vec<ast::Label>,
    /// The entry point that this body is for.
    entry: Option<(Key, Option<LabelId>)>,
    pub has_entries: bool,
    pub constructs: Vec<Construct>,
    pub in_region: bool,
    /// What the enclosing `data` constructs name.
    pub in_data_clauses: Vec<VarId>,
    /// Whether the innermost of them that has a `default` clause says `none`.
    pub default_none: bool,
    /// Host names that stand for device addresses here.
    pub device_data: Vec<Expr>,
    /// The Cray pointees that the current statement names.
    pub pointees: Vec<VarId>,
}

impl<'a> Body<'a> {
    pub fn new(statements: &[&'a ast::Stmt], entry: Option<&ast::Name>, has_entries: bool) -> Self {
        let mut body = Self {
            entry: entry.map(|name| (name.key.clone(), None)),
            has_entries,
            ..Self::default()
        };
        ast::each_statement(statements.iter().copied(), &mut |statement| {
            body.labels.extend(statement.label.map(|label| (label.value, (statement, None))));
            if let Syntax::AssignLabel(label, _) = statement.kind
                && body.assigned.iter().all(|known| known.value != label.value)
            {
                body.assigned.push(label);
            }
        });
        body
    }

    pub fn format(&self, label: u32) -> Option<&'a [u8]> {
        match &self.labels.get(&label)?.0.kind {
            Syntax::Format(text) => Some(text),
            _ => None,
        }
    }

    /// The labels of the FORMAT statements, or else of the others, that a variable may hold.
    pub fn assigned(&self, formats: bool) -> Vec<ast::Label> {
        self.assigned
            .iter()
            .copied()
            .filter(|label| self.format(label.value).is_some() == formats)
            .collect()
    }
}

fn is_label(statement: &Stmt) -> bool {
    matches!(statement.kind, StmtKind::Label(_))
}

impl<'a> Analyser<'a> {
    pub(super) fn in_device_code(&self) -> bool {
        self.body.in_region || self.in_cuda_procedure()
    }

    pub(super) fn procedure_body(&mut self, id: ProcId, statements: &[&'a ast::Stmt]) -> Block {
        let room = statements.len() + statements.iter().filter(|one| one.label.is_some()).count();
        let (mut body, span) = (Vec::with_capacity(room), self.program[id].span);
        let declared = self.program[id]
            .declares
            .iter()
            .filter(|clause| clause.action == DataAction::DevicePtr);
        self.body.device_data = declared.map(|clause| clause.data.clone()).collect();
        if let Some(result) = self.program[id].result.filter(|_| !self.is_function(id)) {
            body.push(Stmt::new(
                StmtKind::Assign {
                    target: self.program.reference(result),
                    value: Expr::integer(0),
                },
                span,
            ));
        }
        if let Some((_, label)) = &mut self.body.entry {
            let entry =
                self.program.labels.alloc(Label { name: Some(self.program[id].name.clone()) });
            *label = Some(entry);
            body.push(Stmt::new(StmtKind::Goto(entry), span));
        }
        let mut is_executing = false;
        for statement in statements {
            let is_inert =
                matches!(statement.kind, Syntax::Format(_) | Syntax::Entry(..) | Syntax::Continue);
            if is_executing
                || self.statement_function(statement).is_ok_and(|is_function| !is_function)
            {
                is_executing |= !is_inert;
                self.statement(statement, &mut body);
            }
        }
        body
    }

    pub(super) fn block(&mut self, statements: impl IntoIterator<Item = &'a ast::Stmt>) -> Block {
        let statements = statements.into_iter();
        let mut block = Vec::with_capacity(statements.size_hint().0);
        statements.for_each(|statement| self.statement(statement, &mut block));
        block.shrink_to_fit();
        block
    }

    pub(super) fn place_label(&mut self, statement: &ast::Stmt, out: &mut Block) {
        let Some(label) = statement.label.filter(|_| !matches!(statement.kind, Syntax::Format(_)))
        else {
            return;
        };
        if self
            .body
            .labels
            .get(&label.value)
            .is_some_and(|(last, _)| !std::ptr::eq(*last, statement))
        {
            let _ = self.fail::<()>(
                "invalid-label",
                label.span,
                format!("label {} is defined twice", label.value),
            );
        } else if let Ok(label) = self.label(label) {
            out.push(Stmt::new(StmtKind::Label(label), statement.span));
        }
    }

    fn statement(&mut self, statement: &'a ast::Stmt, out: &mut Block) {
        self.place_label(statement, out);
        let (start, outer) = (out.len(), std::mem::take(&mut self.body.pointees));
        let mut after = Vec::new();
        let lowered = self.lower(statement, out, &mut after);
        if let Ok(kind) = lowered
            && (kind != StmtKind::Nothing
                || statement.comments.has_text() && out[start..].iter().all(is_label))
        {
            out.push(Stmt::new(kind, statement.span));
        }
        out.append(&mut after);
        // In a region, pointees are aimed once, before it.
        let named = std::mem::replace(&mut self.body.pointees, outer);
        if self.body.in_region {
            named.into_iter().for_each(|pointee| self.note_pointee(pointee));
        } else if let Ok(aims) = self.each(named, |this, pointee| this.aim(pointee, statement.span))
        {
            out.splice(start..start, aims);
        }
        if let Some(first) = out[start..].iter_mut().find(|first| !is_label(first)) {
            let inner = std::mem::replace(&mut first.comments, statement.comments.clone());
            super::collect::join(&mut first.comments, &inner);
        }
    }

    /// Gives the statement itself, and puts whatever must run around it in `before` and `after`.
    fn lower(
        &mut self,
        statement: &'a ast::Stmt,
        before: &mut Block,
        after: &mut Block,
    ) -> Checked<StmtKind> {
        let span = statement.span;
        Ok(match &statement.kind {
            Syntax::Declare(data) if matches!(**data, ast::Declaration::Data(_)) => {
                StmtKind::Nothing
            }
            Syntax::Declare(_) => {
                return self.fail(
                    "misplaced-statement",
                    span,
                    "a declaration cannot stand inside a construct",
                );
            }
            Syntax::Format(_) | Syntax::Continue => StmtKind::Nothing,
            Syntax::Entry(name, _) => {
                let own = self.body.entry.as_ref().filter(|(key, _)| *key == name.key);
                let label = own.and_then(|(_, label)| *label).unwrap_or_else(|| {
                    self.program.labels.alloc(Label { name: Some(name.text.clone()) })
                });
                before.push(Stmt::new(StmtKind::Label(label), span));
                StmtKind::Nothing
            }
            Syntax::Assign { target, value } => {
                let target = self.expr(target);
                let value =
                    self.expr_for(value, target.as_ref().map_or(Type::Any, |target| target.ty));
                return self.assign_through(target?, value?, span);
            }
            Syntax::PointerAssign { pointer, target } => {
                return self.pointer_assignment(pointer, target);
            }
            Syntax::Call { procedure, chevrons, arguments } => {
                return self.call_statement(procedure, chevrons.as_deref(), arguments);
            }
            Syntax::If { name, arms, otherwise } => {
                return self.if_construct(name.as_ref(), arms, otherwise.as_ref(), span);
            }
            Syntax::Do(looped) => return self.plain_loop(looped, span),
            Syntax::SelectCase { name, selector, cases } => {
                return self.select_case(name.as_ref(), selector, cases, span);
            }
            Syntax::SelectType { name, alias, selector, arms } => {
                return self.select_type(name.as_ref(), alias.as_ref(), selector, arms, span);
            }
            Syntax::Where(arms) => return self.where_construct(arms, span),
            Syntax::Forall(header, body) => return self.forall(header, body),
            Syntax::Block { name, body } => return self.block_construct(name.as_ref(), body, span),
            Syntax::Associate { name, aliases, body } => {
                return self.associate(name.as_ref(), aliases, body, span);
            }
            Syntax::Exit(name) => StmtKind::Exit(self.enclosing(name.as_ref(), false, span)?),
            Syntax::Cycle(name) => StmtKind::Cycle(self.enclosing(name.as_ref(), true, span)?),
            Syntax::Return(choice) => {
                if self.body.in_region {
                    return self.fail(
                        "invalid-directive",
                        span,
                        "`return` cannot leave a compute region",
                    );
                }
                let result = self
                    .procedure()
                    .filter(|&id| !self.is_function(id))
                    .and_then(|id| self.program[id].result);
                if let Some((value, result)) =
                    self.maybe(choice.as_ref(), Self::scalar_integer)?.zip(result)
                {
                    let (target, value) =
                        (self.program.reference(result), value.converted(Type::INTEGER));
                    before.push(Stmt::new(StmtKind::Assign { target, value }, span));
                }
                StmtKind::Return
            }
            Syntax::Stop { code, error } => match self.maybe(code.as_ref(), Self::scalar)? {
                Some(code) if !matches!(code.ty, Type::Integer(_) | Type::Character) => {
                    return self.mismatch(span, "an integer or a character", &code);
                }
                code => StmtKind::Stop { code, error: *error },
            },
            Syntax::Pause(code) => return self.pause(code.as_ref(), span),
            Syntax::Goto(label) => StmtKind::Goto(self.label(*label)?),
            Syntax::ComputedGoto(labels, selector) => {
                let selector = self.scalar_integer(selector)?;
                return self.branch(selector, (1..).zip(labels.iter().copied()), span);
            }
            Syntax::AssignedGoto(name, _) => {
                let (selector, labels) = (self.name(name)?, self.body.assigned(false));
                return self.branch(
                    selector,
                    labels.into_iter().map(|label| (label.value.into(), label)),
                    span,
                );
            }
            Syntax::AssignLabel(label, name) => {
                let target = self.name(name)?;
                return self.assignment(target, Expr::integer(label.value.into()), span);
            }
            Syntax::ArithmeticIf(value, labels) => {
                return self.arithmetic_if(value, labels, before, span);
            }
            Syntax::Allocate { ty, objects, options } => {
                return self.allocate(ty.as_deref(), objects, options, after);
            }
            Syntax::Deallocate { objects, options } => return self.deallocate(objects, options),
            Syntax::Nullify(pointers) => {
                before.extend(self.each(pointers, Self::nullify)?);
                StmtKind::Nothing
            }
            Syntax::Io(io) => return self.io(io, span, after),
            Syntax::Directive(directive) => return self.directive(directive, span, before),
        })
    }

    /// An assignment, whose left side may be a function that gives a pointer.
    fn assign_through(&mut self, target: Expr, value: Expr, span: Span) -> Checked<StmtKind> {
        let ExprKind::Call(call) = &target.kind else {
            return self.assignment(target, value, span);
        };
        let callee = &self.program[self.program.interface(&call.callee)];
        let Some(result) = callee
            .result
            .filter(|&result| self.program[result].indirection == Indirection::Pointer)
        else {
            return self.fail(
                "not-an-array",
                span,
                format!("`{}` is not declared as an array", callee.name),
            );
        };
        let pointer = Variable { owner: self.here().owner, ..self.program[result].clone() };
        let pointer = self.program.variables.alloc(pointer);
        let aim = StmtKind::PointerAssign {
            pointer: self.program.reference(pointer),
            bounds: Vec::new(),
            target,
        };
        let assignment = self.assignment(self.program.reference(pointer), value, span)?;
        Ok(StmtKind::Block {
            label: None,
            variables: vec![pointer],
            body: vec![Stmt::new(aim, span), Stmt::new(assignment, span)],
        })
    }

    pub(super) fn label(&mut self, label: ast::Label) -> Checked<LabelId> {
        match self.body.labels.get_mut(&label.value) {
            Some((statement, id)) if !matches!(statement.kind, Syntax::Format(_)) => {
                let name = || Some(smol_str::format_smolstr!("{}", label.value));
                Ok(*id.get_or_insert_with(|| self.program.labels.alloc(Label { name: name() })))
            }
            _ => self.fail(
                "invalid-label",
                label.span,
                format!("no executable statement has the label {}", label.value),
            ),
        }
    }

    pub(super) fn jump(&mut self, label: ast::Label, span: Span) -> Checked<Block> {
        Ok(vec![Stmt::new(StmtKind::Goto(self.label(label)?), span)])
    }

    /// Jumps to the label that goes with the selector's value, if one does.
    pub(super) fn branch(
        &mut self,
        selector: Expr,
        targets: impl Iterator<Item = (i64, ast::Label)>,
        span: Span,
    ) -> Checked<StmtKind> {
        let mut cases: Vec<(Vec<CaseValue>, Block)> = Vec::new();
        for (value, label) in targets {
            let (value, jump) =
                (CaseValue::One(Expr::integer_of(value, selector.ty)), self.jump(label, span)?);
            match cases.iter_mut().find(|(_, known)| *known == jump) {
                Some((values, _)) => values.push(value),
                None => cases.push((vec![value], jump)),
            }
        }
        Ok(StmtKind::Select { selector, cases, default: Vec::new() })
    }

    fn arithmetic_if(
        &mut self,
        source: &'a ast::Expr,
        labels: &[ast::Label; 3],
        before: &mut Block,
        span: Span,
    ) -> Checked<StmtKind> {
        let mut value = self.scalar(source)?;
        if !matches!(value.ty, Type::Integer(_) | Type::Real(_)) {
            return self.mismatch(source.span, "an integer or a real", &value);
        }
        let [negative, zero, positive] = *labels;
        let tests = match labels.map(|label| label.value) {
            [n, z, _] if n == z => vec![(BinaryOp::LessEqual, negative)],
            [_, z, p] if z == p => vec![(BinaryOp::Less, negative)],
            [n, _, p] if n == p => vec![(BinaryOp::Equal, zero)],
            _ => vec![(BinaryOp::Less, negative), (BinaryOp::Equal, zero)],
        };
        if tests.len() > 1 && !matches!(value.kind, ExprKind::Variable(_)) {
            let tested = self.temporary("tested", value.ty, span);
            let target = self.program.reference(tested);
            before.push(Stmt::new(StmtKind::Assign { target: target.clone(), value }, span));
            value = target;
        }
        let origin = Expr::integer(0).converted(value.ty);
        let arms = self.each(tests, |this, (op, label)| {
            Ok((Expr::binary(op, value.clone(), origin.clone()), this.jump(label, span)?))
        })?;
        before.push(Stmt::new(StmtKind::If { arms, otherwise: Vec::new() }, span));
        Ok(StmtKind::Goto(self.label(positive)?))
    }
}
