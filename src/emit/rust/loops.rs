//! Loops and jumps.

use super::designators::Use;
use super::printer::{Binding, Form, JumpTarget, Printer};
use crate::ir::*;

impl Printer<'_> {
    pub fn bare_loop(&mut self, looped: &Loop) {
        let header = self.code.position();
        let body = |this: &mut Self| {
            this.jump_target(Some(looped.label), true, header, |this| this.block(&looped.body))
        };
        let opening = match &looped.control {
            LoopControl::Counted(range) => return self.counted(range, body),
            LoopControl::While(Expr { kind: ExprKind::Logical(true), .. })
            | LoopControl::Forever => "loop".to_owned(),
            LoopControl::While(condition) => format!("while {}", self.condition(condition)),
        };
        self.code.open(opening);
        body(self);
        self.code.close();
    }

    /// A `for` loop. Inside, the index is a plain value; its variable, if it has one, follows it.
    pub fn counted(&mut self, range: &Range, body: impl FnOnce(&mut Self)) {
        let Range { index, first, last, step } = range;
        let step = step.as_ref().filter(|step| step.kind != ExprKind::Integer(1));
        let is_private = self.facts.is_only_an_index(self.program, *index);
        let variable = self.program.reference(*index);
        let values = if !is_private && self.is_in_memory(&variable) {
            let cell = self.object(&variable, Use::Write).borrowed();
            let step = step.map_or("1".to_owned(), |step| self.value(step));
            format!(
                "{}({cell}, {}, {}, {step})",
                self.builtin("counting"),
                self.value(first),
                self.value(last)
            )
        } else {
            match step {
                Some(step) => self.apply("stepping", &[first, last, step]).text,
                None => self.apply("thru", &[first, last]).text,
            }
        };
        let own = self.scope.bindings.get(index).map(|binding| binding.name.clone());
        let name =
            match own.filter(|name| name.starts_with(|first: char| first.is_ascii_lowercase())) {
                Some(name)
                    if self
                        .scope
                        .procedure
                        .is_none_or(|id| self.program[id].result != Some(*index)) =>
                {
                    name
                }
                _ => self.temporary(&self.program[*index].name),
            };
        let header = self.code.position();
        self.code.open(format!("for {name} in {values}"));
        let was_used = self.scope.used.remove(index);
        self.shadowing(*index, Binding::new(name.clone(), Form::Value), |this| {
            body(this);
            if !this.scope.used.contains(index) {
                this.code.replace(header, &format!("for {name} in"), "for _ in");
            }
        });
        if was_used {
            self.scope.used.insert(*index);
        }
        self.code.close();
    }

    /// Prints what a jump may leave, and labels its `header` line if a jump needs that.
    pub fn jump_target(
        &mut self,
        label: Option<LabelId>,
        is_loop: bool,
        header: usize,
        body: impl FnOnce(&mut Self),
    ) {
        let Some(label) = label else { return body(self) };
        self.scope.targets.push(JumpTarget { label, is_loop, name: None });
        body(self);
        if let Some(JumpTarget { name: Some(name), .. }) = self.scope.targets.pop() {
            self.code.prefix(header, &format!("'{name}: "));
            self.scope.labels.release(&name);
        }
    }

    pub fn jump(&mut self, keyword: &str, label: LabelId) {
        let Some(depth) = self.scope.targets.iter().rposition(|target| target.label == label)
        else {
            return self.code.line(self.unprintable("a jump out of its construct") + ";");
        };
        let is_innermost = depth + 1 == self.scope.targets.len();
        if is_innermost && self.scope.targets[depth].is_loop {
            return self.code.line(format!("{keyword};"));
        }
        if self.scope.targets[depth].name.is_none() {
            let wanted = match &self.program[label].name {
                Some(digits) if digits.starts_with(|first: char| first.is_ascii_digit()) => {
                    format!("label_{digits}")
                }
                Some(name) => name.to_ascii_lowercase(),
                None if self.scope.targets[depth].is_loop => "outer".to_owned(),
                None => "block".to_owned(),
            };
            self.scope.targets[depth].name = Some(self.scope.labels.claim(&wanted));
        }
        let name = self.scope.targets[depth].name.as_deref().unwrap_or_default();
        self.code.line(format!("{keyword} '{name};"));
    }
}
