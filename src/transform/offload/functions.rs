//! The procedures that device code calls.

use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Offloader, rewrite};
use crate::analysis::*;
use crate::ir::*;
use crate::source::Span;

fn edit_calls(block: &mut [Stmt], edit: &mut dyn FnMut(&mut Call)) {
    walk_expressions_mut(block, &mut |expr, _| {
        if let ExprKind::Call(call) = &mut expr.kind {
            edit(call);
        }
    });
    for statement in block {
        statement.walk_mut(&mut |inner| {
            if let StmtKind::Call(call) = &mut inner.kind {
                edit(call);
            }
        });
    }
}

impl Offloader<'_> {
    /// Summarises every device procedure, callees first, and makes each take what it captures.
    pub(super) fn close_device_procedures(&mut self) {
        let mut all: Vec<_> = device_procedures(self.program).into_iter().collect();
        all.sort();
        let mut calls = DiGraphMap::<ProcId, ()>::new();
        for &id in &all {
            self.move_statics_to_module(id);
            calls.add_node(id);
            walk_calls(&self.program[id].body, &mut |call| {
                let callee = self.program.interface(&call.callee);
                if self.program[callee].kind == ProcedureKind::Defined {
                    calls.add_edge(id, callee, ());
                }
            });
        }
        for cycle in tarjan_scc(&calls) {
            let is_recursive = cycle.len() > 1 || calls.contains_edge(cycle[0], cycle[0]);
            self.summaries.extend(
                cycle.iter().map(|&id| (id, Summary { is_recursive, ..Summary::default() })),
            );
            while cycle.iter().fold(false, |changed, &id| self.summarise(id) | changed)
                && is_recursive
            {}
        }
    }

    /// Says whether the summary changed.
    fn summarise(&mut self, id: ProcId) -> bool {
        let earlier = self.bodies.remove(&id);
        let is_first = earlier.is_none();
        let mut body = earlier.unwrap_or_else(|| self.program[id].body.clone());
        self.pass_captures(&mut body);
        if is_first {
            self.drop_switched_off(&mut body);
            self.make_allocatables_automatic(&mut body, &self.program[id].locals.clone(), id);
        }
        let procedure = &self.program[id];
        let uses = self.uses();
        let mut footprint = uses.footprint(&body);
        for &variable in procedure.dummies.iter().chain(&procedure.locals).chain(&procedure.result)
        {
            self.program[variable].operands(&mut |bound, access| {
                Uses::designators(bound, access, &mut |designator, access| {
                    uses.note(&mut footprint, designator, access)
                });
            });
            if footprint.variables.contains_key(&variable) {
                uses.note_local(&mut footprint.needs, variable);
            }
        }
        let mut captures = self.summaries[&id].captures.clone();
        let inner: Variables =
            rewrite::declared_in(&body).into_iter().chain(captures.iter().copied()).collect();
        let is_new = |variable: &&VarId| {
            self.program[**variable].owner != Owner::Procedure(id) && !inner.contains(variable)
        };
        captures.extend(footprint.variables.keys().filter(is_new));
        self.bodies.insert(id, body);
        let summary = self.summaries.entry(id).or_default();
        let is_changed = summary.captures != captures || summary.footprint != footprint;
        (summary.captures, summary.footprint) = (captures, footprint);
        is_changed
    }

    /// Saved locals and COMMON must be in reach of whatever launches the kernel.
    fn move_statics_to_module(&mut self, id: ProcId) {
        let module = self.program[id].module;
        let mut locals = std::mem::take(&mut self.program[id].locals);
        let is_static = |local: &mut VarId| {
            matches!(self.program[*local].storage, Storage::Static | Storage::Area(..))
        };
        let statics: Vec<_> = locals.extract_if(.., is_static).collect();
        self.program[id].locals = locals;
        for variable in statics {
            let mut moved = self.program[variable].clone();
            moved.owner = Owner::Module(module);
            self.saved.extend((moved.storage == Storage::Static).then_some(variable));
            let no_scopes = FxHashSet::default();
            let mut spell_out = |expr: &mut Expr, _| {
                expr.walk_mut(Access::Read, &mut |part, _| self.spell_out(part, &no_scopes))
            };
            moved.operands_mut(&mut spell_out);
            moved.initial.iter_mut().for_each(|value| spell_out(value, Access::Read));
            self.program[variable] = moved;
            self.program[module].variables.push(variable);
        }
    }

    /// Appends each callee's captured variables to its arguments, and binds calls whose target is
    /// the same for every dynamic type.
    pub(super) fn pass_captures(&self, block: &mut [Stmt]) {
        edit_calls(block, &mut |call| {
            if let Callee::Bound { object, name, declared } = &call.callee
                && self.is_never_overridden(object.ty, name, *declared)
            {
                call.callee = Callee::Direct(*declared);
            }
            if let Callee::Direct(callee) = call.callee
                && let Some(summary) = self.summaries.get(&callee)
            {
                call.arguments.resize(self.program[callee].dummies.len(), None);
                call.arguments.extend(
                    summary.captures.iter().map(|&variable| Some(self.program.reference(variable))),
                );
            }
        });
    }

    fn is_never_overridden(&self, ty: Type, name: &Name, declared: ProcId) -> bool {
        let Type::Class(Some(ancestor)) = ty else { return true };
        let heirs =
            self.program.types.iter().filter(|(heir, _)| self.program.extends(*heir, ancestor));
        heirs
            .flat_map(|(_, heir)| &heir.bindings)
            .all(|(own, procedure)| own != name || *procedure == declared)
    }

    /// Makes a kernel of each `global` procedure, and a function of all that kernels still call.
    /// Then drops from the host what only device code used.
    pub(super) fn finish_device_procedures(&mut self) {
        let globals = self.program.procedures.iter().filter(|(_, procedure)| {
            procedure.target == Target::Global && procedure.kind == ProcedureKind::Defined
        });
        for id in globals.map(|(id, _)| id).collect::<Vec<_>>() {
            self.authored_kernel(id);
        }
        let mut pending = Vec::new();
        let callees = |program: &Program, code: &Kernel, pending: &mut Vec<_>| {
            walk_calls(&code.body, &mut |call| {
                pending.push((code.span, program.interface(&call.callee)))
            });
        };
        self.program
            .kernels
            .values()
            .for_each(|kernel| callees(self.program, kernel, &mut pending));
        while let Some((caller, id)) = pending.pop() {
            if self.bodies.contains_key(&id) && !self.program.device_functions.contains_key(&id) {
                let function = self.as_device_code(id, &[(caller, id)]);
                callees(self.program, &function, &mut pending);
                self.program.device_functions.insert(id, function);
            }
        }
        let (mut taken, mut numbers) = (FxHashSet::default(), FxHashMap::default());
        for kernel in self.program.kernels.values_mut() {
            let words = kernel.name.split(|letter: char| !letter.is_ascii_alphanumeric());
            let stem =
                words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_").to_lowercase();
            let next = numbers.entry(stem.clone()).or_insert(2);
            let numbered = std::iter::repeat_with(|| {
                *next += 1;
                format!("{stem}_{}", *next - 1)
            });
            let mut names = std::iter::once(stem.clone()).chain(numbered);
            kernel.name = names.find(|name| taken.insert(name.clone())).unwrap_or_default().into();
        }
        // On the host, a kernel as an argument is its name, which stands for its description.
        let names: FxHashMap<_, _> = self
            .authored
            .iter()
            .map(|(id, kernel)| (*id, self.program[*kernel].name.clone()))
            .collect();
        for procedure in self.program.procedures.values_mut().filter(|_| !names.is_empty()) {
            walk_expressions_mut(&mut procedure.body, &mut |expr, _| {
                if let ExprKind::Procedure(id) = expr.kind
                    && let Some(name) = names.get(&id)
                {
                    expr.kind = ExprKind::Text(name.as_bytes().to_vec());
                }
            });
        }
        if self.program.main.is_some() && !self.bodies.is_empty() {
            self.drop_device_only_procedures();
        }
    }

    fn drop_device_only_procedures(&mut self) {
        let program = &*self.program;
        let is_root = |id: &ProcId| !self.bodies.contains_key(id) || self.effects.is_indirect(*id);
        let mut pending: Vec<_> =
            program.procedures.iter().map(|(id, _)| id).filter(is_root).collect();
        let mut on_host: FxHashSet<_> = pending.iter().copied().collect();
        while let Some(id) = pending.pop() {
            let Procedure { body, dummies, locals, result, host, .. } = &program[id];
            let mut note =
                |callee: ProcId| pending.extend(on_host.insert(callee).then_some(callee));
            walk_calls(body, &mut |call| note(program.interface(&call.callee)));
            host.iter().for_each(|&host| note(host));
            for &variable in dummies.iter().chain(locals).chain(result) {
                program[variable].operands(&mut |bound, access| {
                    bound.walk(access, &mut |expr, _| {
                        if let ExprKind::Call(call) = &expr.kind {
                            note(program.interface(&call.callee));
                        }
                    });
                });
            }
        }
        for module in self.program.modules.values_mut() {
            module.procedures.retain(|id| on_host.contains(id));
        }
    }

    /// A procedure as the CUDA printer takes it.
    pub(super) fn as_device_code(&mut self, id: ProcId, callers: &[(Span, ProcId)]) -> Kernel {
        let mut body = self.bodies[&id].clone();
        self.check_support(&body, Some(id), callers);
        let Procedure {
            ref name, module, span, ref comments, ref dummies, ref locals, target, ..
        } = self.program[id];
        let Summary { captures, footprint, .. } = &self.summaries[&id];
        let is_used = |local: &VarId| {
            footprint.variables.contains_key(local) || self.program[*local].space == Space::Shared
        };
        let locals = locals
            .iter()
            .copied()
            .filter(|local| self.program[*local].storage == Storage::Local)
            .filter(is_used);
        body = rewrite::scoped(locals.collect(), body, span);
        self.narrow_scopes(&mut body, Vec::new());
        let parameter = |&variable: &VarId| {
            let usage = footprint.variables.get(&variable).copied().unwrap_or(Usage::Inquired);
            let declared = &self.program[variable];
            let is_dummy = declared.owner == Owner::Procedure(id);
            let is_loaded = target == Target::Global && is_dummy || declared.attributes.volatile;
            let passing = match declared.shape {
                Shape::Explicit(_) if is_dummy => Passing::Sequence,
                Shape::Scalar
                    if declared.attributes.value && is_dummy && !declared.attributes.optional =>
                {
                    Passing::Value
                }
                Shape::Scalar
                    if is_plain_scalar(declared)
                        && usage != Usage::Written
                        && !is_loaded
                        && !self.declared.contains(&variable) =>
                {
                    Passing::Value
                }
                Shape::Scalar => Passing::Reference,
                _ => Passing::Array,
            };
            self.parameter(variable, passing, usage, footprint)
        };
        let parameters = dummies.iter().chain(captures).map(parameter).collect();
        Kernel {
            name: name.clone(),
            module,
            span,
            comments: comments.clone(),
            parameters,
            mapping: Mapping::Authored(id),
            body,
            reductions: Vec::new(),
            hoisted: Vec::new(),
            needs: footprint.needs,
        }
    }

    pub(super) fn parameter(
        &self,
        variable: VarId,
        passing: Passing,
        usage: Usage,
        footprint: &Footprint,
    ) -> Parameter {
        let mut types = vec![self.program[variable].ty];
        let mut members = Vec::new();
        let mut next = 0;
        while let Some(&ty) = types.get(next).filter(|_| passing != Passing::Value) {
            next += 1;
            let (Type::Derived(derived) | Type::Class(Some(derived))) = ty else { continue };
            for &member in &self.program[derived].members {
                let usage = footprint.members.get(&member);
                members.extend(usage.map(|usage| (member, *usage == Usage::Written)));
                let is_reached =
                    usage.is_some() || self.program[member].indirection == Indirection::Direct;
                if is_reached && !types.contains(&self.program[member].ty) {
                    types.push(self.program[member].ty);
                }
            }
        }
        Parameter {
            variable,
            passing,
            usage,
            members,
            is_walked: false,
            label: self.name(variable),
        }
    }
}
