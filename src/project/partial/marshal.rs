//! Fortran statements that pass values between the two sides of a partial translation.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::ir::{Indirection, Length, ModuleKind, Program, Shape, Space, Type, TypeId, Variable};

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Fortran,
    Translated,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Send,
    Receive,
}

impl Direction {
    pub fn word(self) -> &'static str {
        if self == Self::Send { "send" } else { "receive" }
    }
}

/// Why a variable's value cannot be passed.
pub fn obstacle(program: &Program, variable: &Variable) -> Option<&'static str> {
    fn of(
        program: &Program,
        variable: &Variable,
        inside: &mut Vec<TypeId>,
    ) -> Option<&'static str> {
        match (variable.ty, &variable.shape) {
            _ if variable.indirection == Indirection::Pointer => Some("a pointer"),
            _ if variable.space != Space::Host => Some("CUDA Fortran data"),
            (Type::Class(_) | Type::Any, _) => Some("polymorphic"),
            (Type::Procedure(_), _) => Some("a procedure"),
            (_, Shape::AnyRank) => Some("of assumed rank"),
            (_, Shape::Explicit(bounds)) if bounds.iter().any(|bounds| bounds.upper.is_none()) => {
                Some("of assumed size")
            }
            (Type::Derived(id), _) if inside.contains(&id) => Some("of a recursive type"),
            (Type::Derived(id), _)
                if program[id].is_abstract
                    || program[program[id].module].kind != ModuleKind::Module =>
            {
                Some("of an abstract, built-in or local type")
            }
            (Type::Derived(id), _) => {
                inside.push(id);
                let found = program[id]
                    .members
                    .iter()
                    .find_map(|&member| of(program, &program[member], inside));
                inside.pop();
                found
            }
            _ => None,
        }
    }
    of(program, variable, &mut Vec::new())
}

/// The body of one generated procedure or block.
pub struct Marshal<'a> {
    program: &'a Program,
    side: Side,
    /// The module that it is in.
    module: &'a str,
    uses: BTreeSet<String>,
    declarations: Vec<String>,
    statements: Vec<String>,
    /// The derived types that it passes.
    pub types: BTreeSet<TypeId>,
}

impl<'a> Marshal<'a> {
    pub fn new(program: &'a Program, side: Side, module: &'a str) -> Self {
        let declarations = vec![
            "logical :: fortlift_flag".to_owned(),
            "integer(8) :: fortlift_box(15)".to_owned(),
        ];
        let uses = BTreeSet::from(["use fortlift_bridge".to_owned()]);
        Self {
            program,
            side,
            module,
            uses,
            declarations,
            statements: Vec::new(),
            types: BTreeSet::new(),
        }
    }

    pub fn line(&mut self, statement: impl Into<String>) {
        self.statements.push(statement.into());
    }

    pub fn declare(&mut self, declaration: String) {
        self.declarations.push(declaration);
    }

    pub fn import(&mut self, module: &str, name: &str) {
        if !module.eq_ignore_ascii_case(self.module) {
            self.uses.insert(format!("use {module}, only: {name}"));
        }
    }

    pub fn finish(self, first: String, last: &str) -> Vec<String> {
        [first]
            .into_iter()
            .chain(self.uses)
            .chain(self.declarations)
            .chain(self.statements)
            .chain([last.to_owned()])
            .collect()
    }

    /// Declares an allocatable that can hold any value of `variable`.
    pub fn declare_like(&mut self, name: &str, variable: &Variable) {
        let ty = match variable.ty {
            Type::Integer(kind) => format!("integer({kind})"),
            Type::Real(kind) => format!("real({kind})"),
            Type::Complex(kind) => format!("complex({kind})"),
            Type::Logical(kind) => format!("logical({kind})"),
            Type::Derived(id) => {
                let derived = &self.program[id];
                self.import(&self.program[derived.module].name, &derived.name);
                format!("type({})", derived.name)
            }
            _ => "character(:)".to_owned(),
        };
        self.declare(format!(
            "{ty}, allocatable :: {name}{}",
            parenthesised(vec![":".to_owned(); variable.shape.rank().into()])
        ));
    }

    fn plain(&mut self, direction: Direction, text: &str) {
        let size = if self.side == Side::Fortran {
            format!(", storage_size({text})")
        } else {
            String::new()
        };
        self.line(format!("call fortlift_{}({text}{size})", direction.word()));
    }

    /// Passes the elements of a variable whose shape both sides know.
    pub fn elements(&mut self, direction: Direction, text: &str, variable: &Variable) {
        let Type::Derived(id) = variable.ty else { return self.plain(direction, text) };
        let (derived, word) = (&self.program[id], direction.word());
        let name = format!("fortlift_{word}_type_{}", derived.name);
        self.import(&self.program[derived.module].name, &name);
        self.line(format!("call {name}({text})"));
        self.types.insert(id);
    }

    /// Passes a variable or a component, with its allocation if it is allocatable.
    pub fn value(&mut self, direction: Direction, text: &str, variable: &Variable) {
        match (variable.indirection, direction) {
            (Indirection::Allocatable, Direction::Send) => {
                self.send_if(&format!("allocated({text})"), text, variable)
            }
            (Indirection::Allocatable, Direction::Receive) => {
                self.receive_into(text, variable, variable.length == Some(Length::Deferred))
            }
            _ => self.elements(direction, text, variable),
        }
    }

    /// Sends whether `test` holds, and then the length, the bounds and the elements.
    pub fn send_if(&mut self, test: &str, text: &str, variable: &Variable) {
        self.line(format!("fortlift_flag = {test}"));
        self.plain(Direction::Send, "fortlift_flag");
        self.line("if (fortlift_flag) then");
        self.line("fortlift_box = 0");
        if variable.ty == Type::Character {
            self.line(format!("fortlift_box(15) = len({text})"));
        }
        for axis in 1..=variable.shape.rank() {
            self.line(format!("fortlift_box({axis}:{}:7) = [lbound({text}, {axis}, 8), ubound({text}, {axis}, 8)]", axis + 7));
        }
        self.plain(Direction::Send, "fortlift_box");
        self.elements(Direction::Send, text, variable);
        self.line("end if");
    }

    /// Receives what `send_if` sent. An allocation that fits stays, and so does its device copy.
    pub fn receive_into(&mut self, text: &str, variable: &Variable, has_deferred_length: bool) {
        let axes = 1..=variable.shape.rank();
        self.plain(Direction::Receive, "fortlift_flag");
        self.line("if (fortlift_flag) then");
        self.plain(Direction::Receive, "fortlift_box");
        let differs = (axes.clone())
            .map(|axis| format!("lbound({text}, {axis}) /= fortlift_box({axis}) .or. ubound({text}, {axis}) /= fortlift_box({})", axis + 7))
            .chain(has_deferred_length.then(|| format!("len({text}) /= fortlift_box(15)")));
        for test in differs {
            self.line(format!(
                "if (allocated({text})) then; if ({test}) deallocate({text}); end if"
            ));
        }
        let ty = if has_deferred_length { "character(fortlift_box(15)) :: " } else { "" };
        let bounds = parenthesised(
            axes.map(|axis| format!("fortlift_box({axis}):fortlift_box({})", axis + 7)).collect(),
        );
        self.line(format!("if (.not. allocated({text})) allocate({ty}{text}{bounds})"));
        self.elements(Direction::Receive, text, variable);
        self.line(format!("else if (allocated({text})) then"));
        self.line(format!("deallocate({text})"));
        self.line("end if");
    }
}

fn parenthesised(items: Vec<String>) -> String {
    if items.is_empty() { String::new() } else { format!("({})", items.iter().join(", ")) }
}
