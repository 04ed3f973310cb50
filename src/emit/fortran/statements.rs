//! Statements, declarations and loop directives.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Printed;
use super::names::Names;
use crate::ir::*;

pub struct Printer<'a> {
    pub program: &'a Program,
    pub names: Names<'a>,
    /// The default kind of reals.
    pub real_kind: u8,
    /// Each statement with its depth.
    lines: Vec<(usize, String)>,
    depth: usize,
    jumped_to: FxHashSet<LabelId>,
    constructs: FxHashMap<LabelId, String>,
}

impl<'a> Printer<'a> {
    pub fn new(program: &'a Program, names: Names<'a>, real_kind: u8) -> Self {
        Self {
            program,
            names,
            real_kind,
            lines: Vec::new(),
            depth: 0,
            jumped_to: FxHashSet::default(),
            constructs: FxHashMap::default(),
        }
    }

    /// What replaces one call.
    pub fn call(&mut self, body: &Block) -> Printed<Vec<(usize, String)>> {
        walk_statements(body, &mut |stmt| {
            if let StmtKind::Exit(label) | StmtKind::Cycle(label) = stmt.kind {
                self.jumped_to.insert(label);
            }
        });
        self.block(body)?;
        let mut lines = std::mem::take(&mut self.lines);
        let uses = self.names.use_statements();
        let opening =
            lines.iter().position(|(_, text)| !text.starts_with('!') || text.starts_with("!$"));
        let is_one_block = matches!(&body[..], [Stmt { kind: StmtKind::Block { .. }, .. }]);
        let at = match opening {
            Some(opening) if is_one_block => opening + 1,
            _ if uses.is_empty() => 0,
            _ => {
                let inner = lines.into_iter().map(|(depth, text)| (depth + 1, text));
                lines = [(0, "block".to_owned())]
                    .into_iter()
                    .chain(inner)
                    .chain([(0, "end block".to_owned())])
                    .collect();
                1
            }
        };
        lines.splice(at..at, uses.into_iter().map(|statement| (1, statement)));
        Ok(lines)
    }

    fn line(&mut self, text: impl Into<String>) {
        self.lines.push((self.depth, text.into()));
    }

    fn block(&mut self, block: &[Stmt]) -> Printed<()> {
        block.iter().try_for_each(|stmt| self.statement(stmt))
    }

    fn section(&mut self, header: impl Into<String>, block: &[Stmt]) -> Printed<()> {
        self.line(header);
        self.depth += 1;
        self.block(block)?;
        self.depth -= 1;
        Ok(())
    }

    /// What goes before the construct's first keyword and after its `end`.
    fn construct_name(&mut self, label: Option<LabelId>) -> (String, String) {
        let Some(label) = label.filter(|label| self.jumped_to.contains(label)) else {
            return Default::default();
        };
        let given = self.program[label]
            .name
            .as_deref()
            .filter(|name| name.starts_with(char::is_alphabetic));
        let name = self.names.fresh(&format!("in_{}", given.unwrap_or("loop")));
        self.constructs.insert(label, name.clone());
        (format!("{name}: "), format!(" {name}"))
    }

    fn statement(&mut self, stmt: &Stmt) -> Printed<()> {
        for comment in stmt.comments.above.iter().flatten().chain(&stmt.comments.beside) {
            self.line(format!("! {}", comment.trim()));
        }
        let last = match &stmt.kind {
            StmtKind::Nothing => return Ok(()),
            StmtKind::Assign { target, value } => {
                format!("{} = {}", self.expr(target)?, self.expr(value)?)
            }
            StmtKind::Call(call) => format!("call {}", self.invocation(call)?),
            StmtKind::Exit(label) => format!("exit {}", self.constructs[label]),
            StmtKind::Cycle(label) => format!("cycle {}", self.constructs[label]),
            StmtKind::If { arms, otherwise } => {
                for (index, (test, body)) in arms.iter().enumerate() {
                    let test = self.expr(test)?;
                    self.section(
                        format!("{}if ({test}) then", if index == 0 { "" } else { "else " }),
                        body,
                    )?;
                }
                if !otherwise.is_empty() {
                    self.section("else", otherwise)?;
                }
                "end if".to_owned()
            }
            StmtKind::Select { selector, cases, default } => {
                self.select(selector, cases, default)?
            }
            StmtKind::Loop(looped) => self.repeat(looped)?,
            StmtKind::Block { label, variables, body } => {
                let (before, after) = self.construct_name(*label);
                self.line(format!("{before}block"));
                self.depth += 1;
                variables.iter().try_for_each(|&variable| self.declare(variable))?;
                self.block(body)?;
                self.depth -= 1;
                format!("end block{after}")
            }
            StmtKind::Device(device) => {
                let DeviceStmt::Atomic { kind, body } = &**device else {
                    return Err("it holds a data directive".to_owned());
                };
                self.line(format!("!$acc atomic {kind:?}").to_lowercase());
                self.block(body)?;
                "!$acc end atomic".to_owned()
            }
            StmtKind::Associate { .. } => {
                return Err("an array argument takes another shape in the routine".to_owned());
            }
            _ => return Err("it holds I/O, an allocation or a pointer assignment".to_owned()),
        };
        self.line(last);
        Ok(())
    }

    fn select(
        &mut self,
        selector: &Expr,
        cases: &[(Vec<CaseValue>, Block)],
        default: &Block,
    ) -> Printed<String> {
        let selector = self.expr(selector)?;
        self.line(format!("select case ({selector})"));
        for (values, body) in cases {
            let spell = |value: &CaseValue| match value {
                CaseValue::One(value) => self.expr(value),
                CaseValue::Between(low, high) => Ok(format!(
                    "{}:{}",
                    self.optional(low.as_ref())?,
                    self.optional(high.as_ref())?
                )),
            };
            let values: Vec<_> = values.iter().map(spell).try_collect()?;
            self.section(format!("case ({})", values.join(", ")), body)?;
        }
        if !default.is_empty() {
            self.section("case default", default)?;
        }
        Ok("end select".to_owned())
    }

    fn repeat(&mut self, Loop { label, control, body, directive }: &Loop) -> Printed<String> {
        if let Some(directive) = directive.as_ref().filter(|directive| !directive.implied) {
            self.directive(directive)?;
        }
        let (before, after) = self.construct_name(Some(*label));
        let control = match control {
            LoopControl::Forever => String::new(),
            LoopControl::While(test) => format!(" while ({})", self.expr(test)?),
            LoopControl::Counted(range) => {
                format!(
                    " {} = {}",
                    self.names.variable(range.index)?,
                    self.list([&range.first, &range.last].into_iter().chain(&range.step))?
                )
            }
        };
        self.section(format!("{before}do{control}"), body)?;
        Ok(format!("end do{after}"))
    }

    fn directive(&mut self, directive: &LoopDirective) -> Printed<()> {
        let LoopDirective { gang, worker, vector, order, collapse, private, reductions, .. } =
            directive;
        let levels = [(gang, "gang"), (worker, "worker"), (vector, "vector")];
        let mut words = vec!["!$acc loop".to_owned()];
        words.extend(levels.iter().filter(|level| *level.0).map(|level| level.1.to_owned()));
        words.extend((*order != LoopOrder::Unstated).then(|| format!("{order:?}").to_lowercase()));
        words.extend((*collapse > 1).then(|| format!("collapse({collapse})")));
        if !private.is_empty() {
            words.push(format!("private({})", self.list(private)?));
        }
        for Reduction { op, variable } in reductions {
            let op = match op {
                ReductionOp::Add => "+",
                ReductionOp::Multiply => "*",
                ReductionOp::Max => "max",
                ReductionOp::Min => "min",
                ReductionOp::BitAnd => "iand",
                ReductionOp::BitOr => "ior",
                ReductionOp::BitXor => "ieor",
                ReductionOp::And => ".and.",
                ReductionOp::Or => ".or.",
                ReductionOp::Eqv => ".eqv.",
                ReductionOp::Neqv => ".neqv.",
            };
            if !matches!(variable.kind, ExprKind::Variable(_)) {
                return Err("it reduces into an element of the caller's array".to_owned());
            }
            words.push(format!("reduction({op}:{})", self.expr(variable)?));
        }
        self.line(words.join(" "));
        Ok(())
    }

    fn declare(&mut self, id: VarId) -> Printed<()> {
        let variable = &self.program[id];
        let ty = match (variable.ty, variable.indirection) {
            (Type::Integer(4), Indirection::Direct) => "integer".to_owned(),
            (Type::Integer(kind), Indirection::Direct) => format!("integer({kind})"),
            (Type::Real(4), Indirection::Direct) if self.real_kind == 4 => "real".to_owned(),
            (Type::Real(kind), Indirection::Direct) => format!("real({kind})"),
            (Type::Complex(kind), Indirection::Direct) => format!("complex({kind})"),
            (Type::Logical(kind), Indirection::Direct) => format!("logical({kind})"),
            _ => {
                return Err(format!(
                    "its local `{}` is not a plain number or array",
                    variable.name
                ));
            }
        };
        let mut shape = String::new();
        if let Shape::Explicit(bounds) = &variable.shape {
            let spell = |Bounds { lower, upper }: &Bounds| match lower.as_integer() {
                Some(1) => self.optional(upper.as_ref()),
                _ => Ok(format!("{}:{}", self.expr(lower)?, self.optional(upper.as_ref())?)),
            };
            shape =
                format!("({})", bounds.iter().map(spell).collect::<Printed<Vec<_>>>()?.join(", "));
        }
        let name = self.names.declare(id);
        self.line(format!("{ty} :: {name}{shape}"));
        Ok(())
    }
}
