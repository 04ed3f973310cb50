//! The state of one `.cu` file, and its parts in order.

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use crate::analysis::walk_calls;
use crate::emit::{Code, Namer, Printed};
use crate::ir::*;

const RESERVED: &str = "alignas alignof and and_eq asm assert auto bitand bitor block_dim block_idx bool break case \
    catch char char16_t char32_t char8_t class co_await co_return co_yield compl concept const const_cast consteval \
    constexpr constinit continue decltype default delete do double dynamic_cast else enum explicit export extern \
    false float for fortlift fortlift_thread friend goto grid_dim if inline int int16 int64 int8 logical long main \
    mutable namespace new noexcept not not_eq nullptr offsetof operator or or_eq private protected public register \
    reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch \
    template this thread_idx thread_local throw translated true try typedef typeid typename typeof union unsigned \
    using va_arg va_copy va_end va_start virtual void volatile wchar_t while xor xor_eq";

pub(super) fn is_reserved(name: &str) -> bool {
    static WORDS: std::sync::LazyLock<rustc_hash::FxHashSet<&str>> =
        std::sync::LazyLock::new(|| RESERVED.split(' ').collect());
    WORDS.contains(name)
}

/// A construct that a jump may leave.
pub(super) struct Construct {
    pub(super) label: LabelId,
    pub(super) is_loop: bool,
    /// For a block: whether the loop around it ends where it does.
    pub(super) ends_iteration: bool,
    pub(super) after: Option<String>,
    pub(super) next: Option<String>,
}

pub(super) struct Printer<'a> {
    pub(super) program: &'a Program,
    pub(super) code: Code,
    pub(super) namer: Namer,
    pub(super) variables: FxHashMap<VarId, String>,
    pub(super) types: FxHashMap<TypeId, String>,
    pub(super) functions: FxHashMap<ProcId, String>,
    pub(super) scope: Scope,
    /// Whether the function at hand is `__global__`.
    pub(super) is_kernel: bool,
    /// The functions that need a prototype.
    early: IndexSet<ProcId>,
}

/// What lasts for one function.
#[derive(Default)]
pub(super) struct Scope {
    /// The variables in view, in order of declaration.
    pub(super) bound: Vec<VarId>,
    /// The variables that it has declared itself.
    pub(super) locals: Vec<VarId>,
    /// Those that need a first value, although Fortran gives them none.
    pub(super) latches: crate::analysis::Variables,
    pub(super) constructs: Vec<Construct>,
    pub(super) labels: Vec<String>,
    pub(super) result: Option<VarId>,
    pub(super) workspace: String,
    pub(super) team_space: String,
    pub(super) shared_memory: Option<String>,
    /// An expression that is printed as a name.
    pub(super) replaced: Option<(Expr, String)>,
}

/// The types and constants that a function names, each after those that it is made from.
#[derive(Default)]
pub(super) struct Named {
    pub(super) types: IndexSet<TypeId>,
    pub(super) constants: IndexSet<VarId>,
    started: Vec<TypeId>,
}

impl Named {
    pub(super) fn in_function(&mut self, program: &Program, function: &Kernel) {
        let result =
            if let Mapping::Authored(id) = function.mapping { program[id].result } else { None };
        let partials = function.reductions.iter().map(|reduction| reduction.partial);
        for parameter in &function.parameters {
            self.ty(program, program[parameter.variable].ty);
            if parameter.passing == Passing::Sequence
                || matches!(function.mapping, Mapping::Authored(id) if program[id].dummies.contains(&parameter.variable))
            {
                self.declaration(program, parameter.variable);
            }
        }
        result.into_iter().chain(partials).for_each(|variable| self.declaration(program, variable));
        walk_statements(&function.body, &mut |statement| {
            match &statement.kind {
                StmtKind::Block { variables, .. } => {
                    variables.iter().for_each(|&variable| self.declaration(program, variable))
                }
                StmtKind::Associate { aliases, .. } => {
                    aliases.iter().for_each(|(alias, _)| self.declaration(program, *alias))
                }
                _ => {}
            }
            statement.operands(&mut |operand, _| self.expression(program, operand));
        });
    }

    /// Each still follows those that its value names.
    pub(super) fn constants_in_source_order(
        self,
        program: &Program,
    ) -> impl Iterator<Item = VarId> {
        let mut ordered = Self::default();
        for constant in self.constants.sorted_by(|a, b| program[*a].span.cmp(&program[*b].span)) {
            ordered.expression(program, &program.reference(constant));
        }
        ordered.constants.into_iter()
    }

    fn declaration(&mut self, program: &Program, variable: VarId) {
        self.ty(program, program[variable].ty);
        program[variable].operands(&mut |bound, _| self.expression(program, bound));
        program[variable].initial.iter().for_each(|value| self.expression(program, value));
    }

    fn expression(&mut self, program: &Program, expr: &Expr) {
        expr.walk(Access::Read, &mut |part, _| {
            self.ty(program, part.ty);
            if let ExprKind::Variable(variable) = part.kind
                && program[variable].storage == Storage::Constant
                && !self.constants.contains(&variable)
            {
                self.declaration(program, variable);
                self.constants.insert(variable);
            }
        });
    }

    fn ty(&mut self, program: &Program, ty: Type) {
        let (Type::Derived(id) | Type::Class(Some(id))) = ty else { return };
        if self.started.contains(&id) {
            return;
        }
        self.started.push(id);
        let (inline, linked): (Vec<_>, Vec<_>) = program[id]
            .members
            .iter()
            .map(|&member| &program[member])
            .partition(|member| member.indirection == Indirection::Direct);
        for member in inline {
            self.ty(program, member.ty);
            member.initial.iter().for_each(|value| self.expression(program, value));
        }
        self.types.insert(id);
        linked.into_iter().for_each(|member| self.ty(program, member.ty));
    }
}

impl<'a> Printer<'a> {
    pub(super) fn new(program: &'a Program) -> Self {
        Self {
            program,
            code: Code::default(),
            namer: Namer::new(is_reserved),
            variables: FxHashMap::default(),
            types: FxHashMap::default(),
            functions: FxHashMap::default(),
            scope: Scope::default(),
            is_kernel: false,
            early: IndexSet::new(),
        }
    }

    /// The file, and the name that each kernel has in it.
    pub(super) fn file(
        mut self,
        module: ModuleId,
        kernels: &[&'a Kernel],
    ) -> (Printed, Vec<String>) {
        let program = self.program;
        let mut called = IndexSet::new();
        kernels.iter().for_each(|kernel| self.note_callees(kernel, &mut Vec::new(), &mut called));
        let mut named = Named::default();
        let functions = called.iter().map(|id| &program.device_functions[id]);
        functions
            .chain(kernels.iter().copied())
            .for_each(|function| named.in_function(program, function));
        let names: Vec<_> = kernels.iter().map(|kernel| self.namer.claim(&kernel.name)).collect();
        for &id in &called {
            self.functions.insert(id, self.namer.claim(&program[id].name.to_lowercase()));
        }

        self.code.comment(&format!(" The kernels of {}.", program[module].name));
        self.code.line("#include \"fortlift.cuh\"");
        self.code.blank();
        self.code.line("namespace fortlift::translated { ");
        self.code.blank();
        self.records(&named.types);
        for &constant in
            named.constants.iter().filter(|&&constant| is_file_constant(program, constant))
        {
            self.constant(constant);
        }
        self.scope.bound.clear();
        for id in std::mem::take(&mut self.early) {
            self.prototype(&program.device_functions[&id], &self.functions[&id].clone());
        }
        for id in &called {
            self.function(&program.device_functions[id], &self.functions[id].clone(), "__device__");
        }
        kernels
            .iter()
            .zip(&names)
            .for_each(|(kernel, name)| self.function(kernel, name, "__global__"));
        let mut printed = self.code.finish(2);
        printed.text = printed.text.replacen("translated { \n", "translated {\n", 1)
            + "\n}  // namespace fortlift::translated\n";
        (printed, names)
    }

    /// Adds a function's callees, each after its own. One that is called from inside itself, by
    /// way of others, is noted as needing a prototype.
    fn note_callees(
        &mut self,
        function: &Kernel,
        open: &mut Vec<ProcId>,
        called: &mut IndexSet<ProcId>,
    ) {
        let program = self.program;
        walk_calls(&function.body, &mut |call| {
            let id = program.interface(&call.callee);
            let Some(callee) = program.device_functions.get(&id).filter(|_| !called.contains(&id))
            else {
                return;
            };
            if open.contains(&id) {
                self.early.extend((open.last() != Some(&id)).then_some(id));
                return;
            }
            open.push(id);
            self.note_callees(callee, open, called);
            called.extend(open.pop());
        });
    }

    /// A name from the header, with its namespace if one of the author's names hides it.
    pub(super) fn builtin(&self, name: &str) -> String {
        if self.namer.is_taken(name) { format!("fortlift::{name}") } else { name.to_owned() }
    }

    pub(super) fn bind_as(&mut self, variable: VarId, wanted: &str) -> String {
        let name = self.namer.claim(wanted);
        self.variables.insert(variable, name.clone());
        self.scope.bound.push(variable);
        name
    }

    pub(super) fn bind(&mut self, variable: VarId) -> String {
        self.bind_as(variable, &self.program[variable].name.to_lowercase())
    }

    /// Prints in a scope, whose variables' names are free again afterwards.
    pub(super) fn scoped(&mut self, print: impl FnOnce(&mut Self)) {
        let outer = self.scope.bound.len();
        print(self);
        for variable in self.scope.bound.split_off(outer) {
            self.variables.remove(&variable).inspect(|name| self.namer.release(name));
        }
    }

    /// A name that is taken until the function ends.
    pub(super) fn lasting_name(&mut self, wanted: &str) -> String {
        let name = self.namer.claim(wanted);
        self.scope.labels.push(name.clone());
        name
    }
}

/// Whether C++ can evaluate an expression while compiling.
pub(super) fn is_constant_expression(program: &Program, expr: &Expr) -> bool {
    !expr.any(&mut |part| match &part.kind {
        ExprKind::Variable(variable) => {
            let constant = &program[*variable];
            constant.storage != Storage::Constant
                || !constant
                    .initial
                    .as_ref()
                    .is_some_and(|value| is_constant_expression(program, value))
        }
        ExprKind::Binary(BinaryOp::Power, ..) => !matches!(part.ty, Type::Integer(_)),
        ExprKind::Binary(BinaryOp::Divide, ..) => matches!(part.ty, Type::Complex(_)),
        ExprKind::Real(value) => !value.is_finite(),
        ExprKind::Intrinsic(..)
        | ExprKind::Element(..)
        | ExprKind::Call(_)
        | ExprKind::Text(_)
        | ExprKind::Substring(..) => true,
        ExprKind::StructureConstructor(values) => values.contains(&None),
        _ => false,
    })
}

/// A module's simple constants stand once at the top of the file; each function declares the rest.
pub(super) fn is_file_constant(program: &Program, constant: VarId) -> bool {
    let Variable { owner, shape, ty, initial, .. } = &program[constant];
    let names_local = |value: &Expr| {
        value.any(&mut |part| matches!(part.kind, ExprKind::Variable(other) if !is_file_constant(program, other)))
    };
    matches!(owner, Owner::Module(_))
        && *shape == Shape::Scalar
        && matches!(ty, Type::Integer(_) | Type::Real(_) | Type::Logical(_))
        && initial
            .as_ref()
            .is_some_and(|value| is_constant_expression(program, value) && !names_local(value))
}
