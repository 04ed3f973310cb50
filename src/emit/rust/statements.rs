//! Blocks and their scopes, and the choice of a printer for each statement.

use itertools::Itertools;

use super::designators::{Use, from_one};
use super::facts::is_plain;
use super::printer::{Form, Printer};
use crate::ir::*;

impl Printer<'_> {
    /// Statements, inside braces that the caller has opened.
    pub fn block(&mut self, block: &[Stmt]) {
        self.inline(block, true);
    }

    /// Statements without braces of their own. `is_last` says that the enclosing block ends too.
    pub fn inline(&mut self, block: &[Stmt], is_last: bool) {
        self.block_ending(block, is_last, |_| {});
    }

    /// Prints in a scope that ends afterwards, which the last statement of a block has already.
    pub fn braced(&mut self, is_last: bool, print: impl FnOnce(&mut Self)) {
        if is_last {
            return print(self);
        }
        self.code.open("");
        print(self);
        self.code.close();
    }

    /// `block`, with more to print while the variables that it declares are in scope.
    pub fn block_ending(&mut self, block: &[Stmt], is_closed: bool, end: impl FnOnce(&mut Self)) {
        let outer = self.scope.definitions.len();
        self.statements(block, is_closed);
        end(self);
        for (variable, line) in self.scope.definitions.split_off(outer) {
            self.scope.late.insert(variable, false);
            if self.scope.assigned.remove(&variable) {
                self.code.replace(line, "let ", "let mut ");
            }
        }
    }

    fn statements(&mut self, block: &[Stmt], is_closed: bool) {
        for (position, statement) in block.iter().enumerate() {
            let temporaries = self.scope.temporaries.len();
            self.code.at(statement.span);
            self.code.comments(&statement.comments);
            self.statement(statement, is_closed && position + 1 == block.len());
            self.code.end_comments();
            for name in self.scope.temporaries.split_off(temporaries) {
                self.scope.names.release(&name);
            }
        }
    }

    fn statement(&mut self, statement: &Stmt, is_last: bool) {
        match &statement.kind {
            StmtKind::Nothing => {}
            StmtKind::Assign { target, value } => self.assignment(target, value),
            StmtKind::PointerAssign { pointer, bounds, target } => {
                let receiver = self.rebindable(pointer);
                let call = self.pointing(pointer.ty, bounds, target);
                self.code.line(format!("{receiver}.{call};"));
            }
            StmtKind::Call(call) => {
                let call = self.call(call);
                self.code.line(if call.ends_with('}') { call } else { call + ";" });
            }
            StmtKind::IntrinsicCall(intrinsic, arguments) => {
                self.intrinsic_call(*intrinsic, arguments)
            }
            StmtKind::If { arms, otherwise } => {
                let arms = arms
                    .iter()
                    .map(|(condition, body)| (self.condition(condition), body))
                    .collect_vec();
                self.choice(arms, otherwise);
            }
            StmtKind::Select { selector, cases, default } => self.select(selector, cases, default),
            StmtKind::SelectType { selector, arms } => self.select_type(selector, arms),
            StmtKind::Loop(_) => self.guarded_loop(statement, is_last),
            StmtKind::Block { label: None, variables, body }
                if is_last || self.can_linger(variables) =>
            {
                self.scoped(variables, body, is_last)
            }
            StmtKind::Block { label, variables, body } => {
                let header = self.code.position();
                self.code.open("");
                self.jump_target(*label, false, header, |this| this.scoped(variables, body, true));
                self.code.close();
            }
            StmtKind::Associate { aliases, body } => {
                self.braced(is_last, |this| this.associate(aliases, body))
            }
            StmtKind::Exit(label) => self.jump("break", *label),
            StmtKind::Cycle(label) => self.jump("continue", *label),
            StmtKind::Return => {
                let result = self.result_value().map(|result| format!(" {result}"));
                self.code.line(format!("return{};", result.unwrap_or_default()));
            }
            StmtKind::Stop { code, error } => self.stop(code.as_ref(), *error),
            StmtKind::Allocate(allocate) => self.allocate(allocate),
            StmtKind::Deallocate { objects, status, message } => {
                self.deallocate(objects, status, message)
            }
            StmtKind::Io(io) => self.io(io),
            StmtKind::Device(device) => self.device_statement(device, is_last),
            StmtKind::Goto(_)
            | StmtKind::Label(_)
            | StmtKind::Where(_)
            | StmtKind::Forall { .. } => {
                self.code.line(self.unprintable("a statement that is not in normal form") + ";");
            }
        }
    }

    /// A value that a brace follows.
    pub fn condition(&mut self, expr: &Expr) -> String {
        self.term(expr, true).text
    }

    /// Whether these need no braces around their scope: they hold nothing, and hide nothing.
    fn can_linger(&self, variables: &[VarId]) -> bool {
        variables.iter().all(|&id| {
            let name = self.local_name(id);
            self.program[id].attributes.temporary
                && self.form(id) == Form::Value
                && self.module.is_none_or(|module| !self.symbols.declares(module, &name))
        })
    }

    fn scoped(&mut self, variables: &[VarId], body: &[Stmt], is_closed: bool) {
        self.bind_locals(variables);
        self.declare_late(variables, body, None);
        let body = self.apart(|this| this.inline(body, is_closed));
        self.entry(&[], variables).into_iter().for_each(|code| self.code.append(code));
        self.code.append(body);
        variables.iter().for_each(|&variable| self.unbind(variable));
    }

    /// A descriptor of its own, which stays valid whatever the body does.
    pub fn alias_descriptor(&mut self, target: &Expr) -> String {
        let path = self.lasting_descriptor(target, Use::Peek);
        match target.kind {
            ExprKind::ArrayConstructor(..) | ExprKind::Intrinsic(..) if target.rank > 0 => {
                path.text
            }
            _ if !target.is_designator() && !self.is_descriptor(target) => format!("{path}.copy()"),
            _ if target.rank > 0 && (self.is_projection(target) || !target.is_designator()) => {
                from_one(format!("{path}.alias()"), target.rank)
            }
            _ => format!("{path}.alias()"),
        }
    }

    fn associate(&mut self, aliases: &[(VarId, Expr)], body: &[Stmt]) {
        let mut declarations = Vec::new();
        for (alias, target) in aliases {
            let is_direct = std::iter::successors(Some(target), |part| part.parent())
                .all(|part| !self.is_descriptor(part));
            let is_value = is_plain(target.ty)
                && target.rank == 0
                && !(target.is_designator() && self.is_in_memory(target));
            let (form, is_reference, value) = match () {
                _ if is_value && self.facts.needs_cell(*alias) => {
                    (Form::Object, false, self.object(target, Use::Read).text)
                }
                _ if is_value => (Form::Value, false, self.typed(target)),
                _ if !target.is_designator() && !self.is_descriptor(target) => {
                    (Form::Object, false, self.copy(target))
                }
                _ if !is_direct => (Form::Descriptor, false, self.alias_descriptor(target)),
                _ => {
                    let ty = self.object_type(target.ty);
                    (
                        Form::Object,
                        true,
                        format!("{}: &{ty}", self.object(target, Use::Write).borrowed()),
                    )
                }
            };
            declarations.push((*alias, form, is_reference, value));
        }
        for (alias, form, is_reference, _) in &declarations {
            self.bind(*alias, *form).is_reference = *is_reference;
        }
        let body = self.apart(|this| this.block(body));
        for (alias, _, is_reference, value) in declarations {
            let unused = if self.scope.used.contains(&alias) { "" } else { "_" };
            let mutable = if self.scope.assigned.contains(&alias) { "mut " } else { "" };
            let name = &self.scope.bindings[&alias].name;
            let (value, ty) = match value.rsplit_once(": ") {
                Some((value, ty)) if is_reference => (value, format!(": {ty}")),
                _ => (value.as_str(), String::new()),
            };
            self.code.line(format!("let {mutable}{unused}{name}{ty} = {value};"));
            self.unbind(alias);
        }
        self.code.append(body);
    }

    fn stop(&mut self, code: Option<&Expr>, is_error: bool) {
        let (suffix, argument) = match code {
            Some(message) if message.ty == Type::Character => {
                ("_with_message", self.reference(message))
            }
            Some(code) => ("_with_code", self.integer_as(code, Type::INTEGER)),
            None => ("", String::new()),
        };
        let function =
            self.builtin(&format!("{}stop{suffix}", if is_error { "error_" } else { "" }));
        self.code.line(format!("{function}({argument});"));
    }
}
