//! IF, SELECT CASE and SELECT TYPE.

use itertools::Itertools;

use super::expressions::Binds;
use super::printer::{Form, Printer};
use crate::ir::*;

impl Printer<'_> {
    pub fn choice(&mut self, arms: Vec<(String, &Block)>, otherwise: &Block) {
        if arms.is_empty() {
            return self.inline(otherwise, false);
        }
        for (position, (condition, body)) in arms.into_iter().enumerate() {
            if position == 0 {
                self.code.open(format!("if {condition}"));
            } else {
                body.first().into_iter().for_each(|first| self.code.at(first.span));
                self.code.reopen(format!("else if {condition}"));
            }
            self.block(body);
        }
        if !otherwise.is_empty() {
            self.code.reopen("else");
            self.block(otherwise);
        }
        self.code.close();
    }

    pub fn select(&mut self, selector: &Expr, cases: &[(Vec<CaseValue>, Block)], default: &Block) {
        if let Type::Integer(_) = selector.ty {
            return self.select_integer(selector, cases, default);
        }
        let is_named =
            selector.ty == Type::Character && matches!(selector.kind, ExprKind::Variable(_));
        let mut name = String::new();
        if !is_named {
            let value = self.typed(selector);
            name = self.temporary("selector");
            self.code.line(format!("let {name} = {value};"));
        }
        let mut test = |value: &Expr, symbol: &str| match selector.ty {
            _ if is_named => self.text_comparison(selector, symbol, value).text,
            Type::Character => format!("{name} {symbol} {}", self.text_argument(value)),
            _ if value.kind == ExprKind::Logical(true) => name.clone(),
            _ if value.kind == ExprKind::Logical(false) => format!("!{name}"),
            _ => format!("{name} {symbol} {}", self.term(value, false).within(Binds::Sum)),
        };
        let mut case = |value: &CaseValue| match value {
            CaseValue::One(value) => test(value, "=="),
            CaseValue::Between(low, high) => [(low, ">="), (high, "<=")]
                .iter()
                .filter_map(|(bound, symbol)| Some(test(bound.as_ref()?, symbol)))
                .join(" && "),
        };
        let arms = cases
            .iter()
            .map(|(values, body)| (values.iter().map(&mut case).join(" || "), body))
            .collect();
        self.choice(arms, default);
    }

    fn select_integer(
        &mut self,
        selector: &Expr,
        cases: &[(Vec<CaseValue>, Block)],
        default: &Block,
    ) {
        let header = format!("match {}", self.condition(selector));
        self.code.open(header);
        for (values, body) in cases {
            let pattern = |value: &CaseValue| match value {
                CaseValue::One(value) => Some(self.pattern(value, selector.ty)),
                CaseValue::Between(Some(low), Some(high))
                    if self.constant(low) > self.constant(high) =>
                {
                    None
                }
                CaseValue::Between(low, high) => {
                    let low =
                        low.as_ref().map(|low| self.pattern(low, selector.ty)).unwrap_or_default();
                    let high =
                        high.as_ref().map(|high| format!("={}", self.pattern(high, selector.ty)));
                    Some(format!("{low}..{}", high.unwrap_or_default()))
                }
            };
            let patterns = values.iter().filter_map(pattern).join(" | ");
            self.match_arm(if patterns.is_empty() { "_ if false" } else { &patterns }, body);
        }
        self.match_arm("_", default);
        self.code.close();
    }

    fn pattern(&mut self, value: &Expr, ty: Type) -> String {
        let is_named = value.ty == ty
            && self.whole_binding(value).is_some_and(|binding| binding.form == Form::Value);
        if is_named { self.value(value) } else { self.constant(value).to_string() }
    }

    fn match_arm(&mut self, pattern: &str, body: &Block) {
        if body.is_empty() {
            return self.code.line(format!("{pattern} => {{}}"));
        }
        self.code.open(format!("{pattern} =>"));
        self.block(body);
        self.code.close();
    }

    pub fn select_type(&mut self, selector: &Expr, arms: &[TypeArm]) {
        let (name, value) = (self.temporary("selector"), self.alias_descriptor(selector));
        self.code.line(format!("let {name} = {value};"));
        for (position, TypeArm { guard, alias, body }) in arms.iter().enumerate() {
            let test = match *guard {
                TypeGuard::Is(ty) => format!("if {name}.is::<{}>()", self.element_type(ty)),
                TypeGuard::Extends(ty) => {
                    format!("if {name}.extends::<{}>()", self.element_type(ty))
                }
                TypeGuard::Default => String::new(),
            };
            if position == 0 {
                self.code.open(test)
            } else {
                self.code.reopen(format!("else {test}").trim_end())
            }
            let bound = self.bind(*alias, Form::Descriptor).name.clone();
            let body = self.apart(|this| this.block(body));
            if self.scope.used.contains(alias) {
                let ty = self.element_type(self.program[*alias].ty);
                self.code.line(format!("let {bound} = {name}.cast::<{ty}>();"));
            }
            self.code.append(body);
            self.unbind(*alias);
            if *guard == TypeGuard::Default {
                break;
            }
        }
        if !arms.is_empty() {
            self.code.close();
        }
    }
}
