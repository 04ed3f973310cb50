//! How each variable is stored, and how each dummy is passed.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{Effects, walk_calls};
use crate::ir::*;

/// The Rust parameter for a dummy argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    /// A plain number or `bool`.
    Value,
    /// A reference to a `Var`, to `Text`, to a record or to a `Procedure`.
    Object,
    /// A reference to an array, or to a polymorphic scalar.
    Array,
    /// A reference to the `Allocatable` or the `Pointer` itself.
    Descriptor,
    /// `&dyn Data`
    Untyped,
}

pub struct Facts {
    pub effects: Effects,
    /// Scalars that are written through a reference.
    shared: FxHashSet<VarId>,
    /// Variables that are used anywhere but inside a loop that they count.
    free_standing: FxHashSet<VarId>,
    /// Variables of the main program that its internal procedures use.
    promoted: FxHashSet<VarId>,
    /// Procedures that are actual arguments or pointer targets.
    named: FxHashSet<ProcId>,
    /// Variables that internal procedures use.
    captured: FxHashSet<VarId>,
    hosts: FxHashSet<ProcId>,
    extensions: FxHashMap<TypeId, Vec<TypeId>>,
    pub has_finalisers: bool,
}

pub fn is_plain(ty: Type) -> bool {
    matches!(ty, Type::Integer(_) | Type::Real(_) | Type::Complex(_) | Type::Logical(_))
}

impl Facts {
    pub fn of(program: &Program) -> Self {
        let mut facts = Self {
            effects: Effects::of(program),
            shared: FxHashSet::default(),
            free_standing: FxHashSet::default(),
            promoted: FxHashSet::default(),
            named: FxHashSet::default(),
            captured: FxHashSet::default(),
            hosts: program.procedures.values().filter_map(|inner| inner.host).collect(),
            extensions: FxHashMap::default(),
            has_finalisers: program.types.values().any(|derived| !derived.finalisers.is_empty()),
        };
        for (id, derived) in program.types.iter() {
            if let Some(parent) = derived.parent {
                facts.extensions.entry(parent).or_default().push(id);
            }
        }
        for (id, procedure) in program.procedures.iter() {
            for block in [&procedure.initialise, &procedure.body] {
                let mut scan = Scan { program, facts: &mut facts, procedure: id, counting: vec![] };
                scan.block(block);
                walk_calls(block, &mut |call| scan.call(call));
            }
            facts.free_standing.extend(procedure.declares.iter().filter_map(|c| c.data.root()));
        }
        for variable in program.variables.values() {
            let mut note = |expr: &Expr, _| facts.note(expr);
            variable.operands(&mut |bound, access| bound.walk(access, &mut note));
            variable.initial.iter().for_each(|initial| initial.walk(Access::Read, &mut note));
        }
        for (id, procedure) in program.procedures.iter() {
            let used = facts.effects.nonlocals(id).iter().copied();
            if procedure.host.is_some() {
                let is_mains = |&outer: &VarId| {
                    Some(program[outer].owner) == program.main.map(Owner::Procedure)
                };
                facts.promoted.extend(used.clone().filter(is_mains));
            }
            facts.captured.extend(used.clone());
            if facts.named.contains(&id) {
                facts.shared.extend(used);
            }
        }
        facts
    }

    fn note(&mut self, expr: &Expr) {
        match expr.kind {
            ExprKind::Variable(variable) => drop(self.free_standing.insert(variable)),
            ExprKind::Procedure(procedure) => drop(self.named.insert(procedure)),
            _ => {}
        }
    }

    pub fn convention(&self, program: &Program, dummy: VarId) -> Convention {
        let Variable { ty, shape, indirection, attributes, .. } = &program[dummy];
        match ty {
            Type::Any => Convention::Untyped,
            Type::Procedure(_) => Convention::Object,
            _ if *indirection != Indirection::Direct => Convention::Descriptor,
            _ if *shape != Shape::Scalar || matches!(ty, Type::Class(_)) => Convention::Array,
            _ if !is_plain(*ty) => Convention::Object,
            _ if attributes.value => Convention::Value,
            _ if self.is_fixed_interface(program, dummy) => match attributes.intent {
                Some(Intent::In) => Convention::Value,
                _ => Convention::Object,
            },
            _ if self.effects.is_written(dummy) || self.effects.is_addressed(dummy) => {
                Convention::Object
            }
            _ if attributes.volatile => Convention::Object,
            _ => Convention::Value,
        }
    }

    fn is_fixed_interface(&self, program: &Program, dummy: VarId) -> bool {
        matches!(program[dummy].owner, Owner::Procedure(id) if program[id].kind != ProcedureKind::Defined)
    }

    /// Whether a plain local scalar must be a `Var`.
    pub fn needs_cell(&self, variable: VarId) -> bool {
        self.effects.is_addressed(variable)
            || self.shared.contains(&variable) && self.effects.is_written(variable)
    }

    /// Whether it has no value outside the loops that it counts, and so needs no declaration.
    pub fn is_only_an_index(&self, program: &Program, variable: VarId) -> bool {
        let Variable { storage, owner, indirection, .. } = &program[variable];
        let is_private = match (storage, owner) {
            (Storage::Local, Owner::Procedure(id)) => program[*id].result != Some(variable),
            (Storage::Local, _) => true,
            (Storage::Static, _) => program.main.is_some(),
            _ => false,
        };
        is_private && *indirection == Indirection::Direct && !self.free_standing.contains(&variable)
    }

    /// Whether it is a Rust item of its module, as against something inside a function.
    pub fn is_module_item(&self, program: &Program, variable: VarId) -> bool {
        match (program[variable].storage, program[variable].owner) {
            (Storage::Area(..), _) => false,
            (_, Owner::Module(_)) => true,
            (Storage::Static | Storage::Constant, Owner::Procedure(id)) => self.hosts.contains(&id),
            (Storage::Local, _) => self.promoted.contains(&variable),
            _ => false,
        }
    }

    /// The variables of its host that an internal procedure takes as further parameters.
    pub fn captures(&self, program: &Program, procedure: ProcId) -> Vec<VarId> {
        let is_passed = |&outer: &VarId| {
            !matches!(program[outer].storage, Storage::Area(..))
                && !self.is_module_item(program, outer)
                && !self.is_only_an_index(program, outer)
        };
        self.effects.nonlocals(procedure).iter().copied().filter(is_passed).collect()
    }

    pub fn is_captured(&self, variable: VarId) -> bool {
        self.captured.contains(&variable)
    }

    pub fn needs_adapter(&self, procedure: ProcId) -> bool {
        self.named.contains(&procedure)
    }

    pub fn extensions(&self, derived: TypeId) -> &[TypeId] {
        self.extensions.get(&derived).map_or(&[], Vec::as_slice)
    }
}

struct Scan<'a> {
    program: &'a Program,
    facts: &'a mut Facts,
    procedure: ProcId,
    /// The indices of the enclosing loops.
    counting: Vec<VarId>,
}

impl Scan<'_> {
    fn block(&mut self, block: &[Stmt]) {
        block.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Stmt) {
        let depth = self.counting.len();
        match &statement.kind {
            StmtKind::Loop(looped) => match &looped.control {
                LoopControl::Counted(range) => self.range(range),
                LoopControl::While(condition) => self.expression(condition, Access::Read),
                LoopControl::Forever => {}
            },
            StmtKind::Io(io) => {
                let rest = Io { items: Vec::new(), ..(**io).clone() };
                let rest = Stmt::new(StmtKind::Io(Box::new(rest)), statement.span);
                rest.operands(&mut |operand, access| self.expression(operand, access));
                let access = if io.verb == IoVerb::Read { Access::Update } else { Access::Read };
                self.items(&io.items, access);
                if let Format::Namelist(_, members) = &io.format {
                    self.facts.shared.extend(members);
                    self.facts.free_standing.extend(members);
                }
            }
            _ => statement.operands(&mut |operand, access| self.expression(operand, access)),
        }
        statement.blocks(&mut |block| self.block(block));
        self.counting.truncate(depth);
    }

    fn range(&mut self, range: &Range) {
        range.operands(&mut |bound, access| self.expression(bound, access));
        self.facts.shared.insert(range.index);
        self.counting.push(range.index);
    }

    fn items(&mut self, items: &[ListItem], access: Access) {
        for item in items {
            match item {
                ListItem::Value(value) => self.expression(value, access),
                ListItem::ImpliedDo(range, inner) => {
                    self.range(range);
                    self.items(inner, access);
                    self.counting.pop();
                }
            }
        }
    }

    fn expression(&mut self, expr: &Expr, access: Access) {
        expr.walk(access, &mut |expr, access| match expr.kind {
            ExprKind::Variable(variable) if self.counting.contains(&variable) => {}
            ExprKind::Variable(variable) => {
                self.facts.note(expr);
                let is_own = self.program[variable].owner == Owner::Procedure(self.procedure);
                if matches!(access, Access::Update | Access::Address)
                    || access == Access::Write && !is_own
                {
                    self.facts.shared.insert(variable);
                }
            }
            _ => self.facts.note(expr),
        });
    }

    fn call(&mut self, call: &Call) {
        let dummies = &self.program[self.program.interface(&call.callee)].dummies;
        for (position, actual) in call.arguments.iter().enumerate() {
            let is_by_value = dummies.get(position).is_some_and(|&dummy| match call.callee {
                Callee::Direct(_) => {
                    self.facts.convention(self.program, dummy) == Convention::Value
                }
                _ => self.program[dummy].attributes.intent == Some(Intent::In),
            });
            if let (Some(root), false) = (actual.as_ref().and_then(Expr::root), is_by_value) {
                self.facts.shared.insert(root);
            }
        }
    }
}
