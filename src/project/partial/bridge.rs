//! The procedures that each side of a partial translation gains.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::marshal::{Direction, Marshal, Side, obstacle};
use crate::analysis::{Effects, walk_calls};
use crate::diagnostic::{Diagnostic, Severity};
use crate::ir::{
    ExprKind, Indirection, Intent, ModuleId, ModuleKind, Owner, ProcId, Program, Storage, Target,
    TypeId, VarId, walk_expressions,
};

const DIRECTIONS: [Direction; 2] = [Direction::Send, Direction::Receive];

/// What crosses between the two sides.
pub struct Bridge<'a> {
    program: &'a Program,
    effects: Effects,
    /// The procedures that Fortran calls; each one's number is its index.
    pub served: Vec<ProcId>,
    /// The module variables that they can reach, of which each side has a copy.
    state: BTreeMap<ModuleId, BTreeSet<VarId>>,
}

/// Generated subroutines by name, for each module by lower-case name.
pub type Additions = BTreeMap<String, BTreeMap<String, Vec<String>>>;

impl<'a> Bridge<'a> {
    /// Serves those of `wanted` whose arguments can be passed.
    pub fn new(
        program: &'a Program,
        wanted: Vec<ProcId>,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Self {
        let mut bridge = Self {
            program,
            effects: Effects::of(program),
            served: Vec::new(),
            state: BTreeMap::new(),
        };
        for id in wanted {
            match bridge.refusal(id) {
                None => bridge.served.push(id),
                Some(why) => {
                    let message = format!(
                        "Fortran callers keep the Fortran `{}`, because {why}",
                        program[id].name
                    );
                    diagnostics.push(Diagnostic::new(
                        Severity::Warning,
                        "stays-in-fortran",
                        program[id].span,
                        message,
                    ));
                }
            }
        }
        bridge.find_state(diagnostics);
        bridge
    }

    fn refusal(&self, id: ProcId) -> Option<String> {
        let (program, procedure) = (self.program, &self.program[id]);
        if procedure.pure || procedure.elemental || procedure.target != Target::Host {
            return Some("it is pure, elemental or a device routine".to_owned());
        }
        procedure.dummies.iter().chain(&procedure.result).find_map(|&dummy| {
            let variable = &program[dummy];
            let is_both =
                variable.attributes.optional && variable.indirection == Indirection::Allocatable;
            let why =
                obstacle(program, variable).or(is_both.then_some("optional and allocatable"))?;
            Some(format!("`{}`, or a part of it, is {why}", variable.name))
        })
    }

    fn find_state(&mut self, diagnostics: &mut Vec<Diagnostic>) {
        let program = self.program;
        let (mut pending, mut reached) = (self.served.clone(), BTreeSet::new());
        let mut variables = BTreeSet::new();
        while let Some(id) = pending.pop() {
            if !reached.insert(id) {
                continue;
            }
            let procedure = &program[id];
            walk_calls(&procedure.body, &mut |call| pending.push(program.interface(&call.callee)));
            let mut note = |expr: &crate::ir::Expr, _| match expr.kind {
                ExprKind::Variable(variable) => variables.extend([variable]),
                ExprKind::Procedure(passed) => pending.push(passed),
                _ => {}
            };
            walk_expressions(&procedure.body, &mut note);
            for &declared in procedure.dummies.iter().chain(&procedure.locals) {
                program[declared].operands(&mut |bound, access| bound.walk(access, &mut note));
            }
            pending.extend(
                program
                    .procedures
                    .iter()
                    .map(|(other, _)| other)
                    .filter(|&other| reached.len() == 1 && self.effects.is_indirect(other)),
            );
        }
        for id in variables {
            let variable = &program[id];
            let refuse = |what: &str| {
                Diagnostic::unsupported(
                    variable.span,
                    format!("sharing `{}` with Fortran, when it is {what},", variable.name),
                )
            };
            match (variable.storage, variable.owner) {
                (Storage::Area(..), _) => diagnostics.push(refuse("in COMMON or EQUIVALENCE")),
                (Storage::Static, Owner::Module(module))
                    if program[module].kind == ModuleKind::Module =>
                {
                    match obstacle(program, variable) {
                        Some(why) => diagnostics.push(refuse(why)),
                        None => self.state.entry(module).or_default().extend([id]),
                    }
                }
                (Storage::Static, Owner::Procedure(owner))
                    if !self.served.contains(&owner) && self.effects.is_written(id) =>
                {
                    let message = format!(
                        "each side has its own copy of the saved variable `{}`",
                        variable.name
                    );
                    let hint = format!(
                        "if Fortran calls `{0}` too, add `--only {0}`",
                        program[owner].name
                    );
                    diagnostics.push(
                        Diagnostic::new(Severity::Warning, "saved-twice", variable.span, message)
                            .with_hint(hint),
                    );
                }
                _ => {}
            }
        }
    }

    /// The module that holds what is generated for a procedure; empty for an external one.
    fn home(&self, id: ProcId) -> &'a str {
        let module = &self.program[self.program[id].module];
        if module.kind == ModuleKind::Module { &module.name } else { "" }
    }

    fn pass_state(&self, code: &mut Marshal, direction: Direction, around: ProcId) {
        // A module cannot use one that uses it, and its procedures cannot name that one's variables.
        let is_visible = |module: &&ModuleId| {
            self.home(around).is_empty() || **module <= self.program[around].module
        };
        for module in self.state.keys().filter(is_visible).map(|&module| &self.program[module].name)
        {
            let name = format!("fortlift_{}_{module}", direction.word());
            code.import(module, &name);
            code.line(format!("call {name}()"));
        }
    }

    /// Passes back the arguments that may have changed, and then the result.
    fn pass_results(
        &self,
        code: &mut Marshal,
        direction: Direction,
        id: ProcId,
        name: impl Fn(VarId) -> String,
    ) {
        let procedure = &self.program[id];
        let may_change = |&&dummy: &&VarId| {
            let attributes = self.program[dummy].attributes;
            !attributes.value
                && (self.effects.is_written(dummy) || attributes.intent == Some(Intent::Out))
        };
        for &id in procedure.dummies.iter().filter(may_change).chain(&procedure.result) {
            let (variable, name) = (&self.program[id], name(id));
            let test = if direction == Direction::Send { "allocated" } else { "present" };
            variable.attributes.optional.then(|| code.line(format!("if ({test}({name})) then")));
            code.value(direction, &name, variable);
            variable.attributes.optional.then(|| code.line("end if"));
        }
        self.pass_state(code, direction, id);
    }

    /// What replaces the statements of the Fortran procedure.
    pub fn stub(&self, number: usize) -> Vec<String> {
        let id = self.served[number];
        let mut code = Marshal::new(self.program, Side::Fortran, self.home(id));
        self.pass_state(&mut code, Direction::Send, id);
        for variable in self.program[id].dummies.iter().map(|&dummy| &self.program[dummy]) {
            let test = match variable.indirection {
                Indirection::Allocatable => format!("allocated({})", variable.name),
                _ if variable.attributes.optional => format!("present({})", variable.name),
                _ => ".true.".to_owned(),
            };
            code.send_if(&test, &variable.name, variable);
        }
        code.line(format!("call fortlift_call({number})"));
        self.pass_results(&mut code, Direction::Receive, id, |variable| {
            self.program[variable].name.to_string()
        });
        code.finish("block".to_owned(), "end block")
    }

    /// Receives the arguments, calls the translated procedure and sends back the results.
    fn server(&self, id: ProcId) -> Marshal<'a> {
        let (program, procedure) = (self.program, &self.program[id]);
        let mut code = Marshal::new(program, Side::Translated, self.home(id));
        let local = |variable: VarId| format!("fortlift_the_{}", program[variable].name);
        self.pass_state(&mut code, Direction::Receive, id);
        for &dummy in &procedure.dummies {
            code.declare_like(&local(dummy), &program[dummy]);
            code.receive_into(&local(dummy), &program[dummy], program[dummy].length.is_some());
        }
        let call = format!(
            "{}({})",
            procedure.name,
            procedure.dummies.iter().map(|&dummy| local(dummy)).join(", ")
        );
        match procedure.result {
            Some(result) => {
                code.declare_like(&local(result), &program[result]);
                code.line(format!("{} = {call}", local(result)));
            }
            None => code.line(format!("call {call}")),
        }
        self.pass_results(&mut code, Direction::Send, id, local);
        code
    }

    /// The subroutines that each module gains on one side. External ones are under "".
    pub fn additions(&self, side: Side) -> Additions {
        let program = self.program;
        let (mut additions, mut types) = (Additions::new(), Vec::<TypeId>::new());
        let mut add = |module: &str, prefix: &str, name: String, dummy: &str, code: Marshal| {
            let lines =
                code.finish(format!("{prefix}subroutine {name}({dummy})"), "end subroutine");
            additions.entry(module.to_lowercase()).or_default().insert(name, lines);
        };
        for &id in &self.served {
            let code = self.server(id);
            types.extend(&code.types);
            if side == Side::Translated {
                add(self.home(id), "", self.server_name(id), "", code);
            }
        }
        for ((&module, variables), direction) in self.state.iter().cartesian_product(DIRECTIONS) {
            let module = &program[module].name;
            let mut code = Marshal::new(program, side, module);
            variables.iter().for_each(|&id| code.value(direction, &program[id].name, &program[id]));
            types.extend(&code.types);
            add(module, "", format!("fortlift_{}_{module}", direction.word()), "", code);
        }
        let mut done = BTreeSet::new();
        while let Some(id) = types.pop() {
            let (derived, is_new) = (&program[id], done.insert(id));
            let module = &program[derived.module].name;
            for direction in DIRECTIONS.into_iter().filter(|_| is_new) {
                let mut code = Marshal::new(program, side, module);
                let intent = if direction == Direction::Send { "in" } else { "inout" };
                code.declare(format!("type({}), intent({intent}) :: fortlift_it", derived.name));
                for member in derived.members.iter().map(|&member| &program[member]) {
                    code.value(direction, &format!("fortlift_it%{}", member.name), member);
                }
                types.extend(&code.types);
                add(
                    module,
                    "impure elemental ",
                    format!("fortlift_{}_type_{}", direction.word(), derived.name),
                    "fortlift_it",
                    code,
                );
            }
        }
        additions
    }

    fn server_name(&self, id: ProcId) -> String {
        format!("fortlift_serve_{}", self.program[id].name)
    }

    /// The translation's main program, which also names the library.
    pub fn main(&self) -> Vec<String> {
        let mut code = Marshal::new(self.program, Side::Translated, "");
        code.line("do; select case (fortlift_next_call())");
        for (number, &id) in self.served.iter().enumerate() {
            code.import(self.home(id), &self.server_name(id));
            code.line(format!("case ({number}); call {}()", self.server_name(id)));
        }
        code.line("end select; end do");
        code.finish("program translated".to_owned(), "end program")
    }
}
