//! Kernels and device functions.

use itertools::Itertools;

use super::declarations::is_pointer_form;
use super::printer::{Named, Printer, Scope, is_file_constant};
use crate::ir::*;
use crate::source::Comments;

pub(super) fn operator(op: ReductionOp) -> String {
    format!("{op:?}{{}}")
}

impl Printer<'_> {
    fn parameter(&mut self, parameter: &Parameter, is_result: bool) -> String {
        let variable = &self.program[parameter.variable];
        let (element, rank) = (self.element_type(parameter.variable), variable.shape.rank());
        let constant = if parameter.usage == Usage::Written { "" } else { "const " };
        let ty = match parameter.passing {
            Passing::Array | Passing::Sequence => format!("Array<{element}, {rank}>"),
            _ if variable.ty == Type::Character
                && variable.storage == Storage::Dummy
                && !self.is_kernel =>
            {
                "Chars".into()
            }
            Passing::Value | Passing::Size => element,
            _ if is_pointer_form(variable) => format!("{element}*"),
            _ => format!("{constant}{element}&"),
        };
        let name = variable.name.to_lowercase();
        format!(
            "{ty} {}",
            self.bind_as(parameter.variable, &if is_result { name + "_result" } else { name })
        )
    }

    fn signature(&mut self, function: &Kernel, name: &str) -> String {
        let is_result = |parameter: &Parameter| {
            function.reductions.iter().any(|reduction| reduction.result == parameter.variable)
        };
        let mut parameters: Vec<_> = function
            .parameters
            .iter()
            .map(|parameter| self.parameter(parameter, is_result(parameter)))
            .collect();
        if function.needs.workspace {
            self.scope.workspace = self.lasting_name("workspace");
            parameters.push(format!("Workspace {}", self.scope.workspace));
        }
        if function.needs.team_space {
            self.scope.team_space = self.lasting_name("team_space");
            parameters.push(format!("TeamSpace {}", self.scope.team_space));
        }
        self.scope.result = if let Mapping::Authored(id) = function.mapping {
            self.program[id].result
        } else {
            None
        };
        let result = self.scope.result.map_or("void".into(), |result| self.element_type(result));
        format!("{result} {name}({})", parameters.join(", "))
    }

    fn in_function(&mut self, print: impl FnOnce(&mut Self)) {
        self.scoped(print);
        std::mem::take::<Scope>(&mut self.scope)
            .labels
            .iter()
            .for_each(|name| self.namer.release(name));
    }

    pub(super) fn prototype(&mut self, function: &Kernel, name: &str) {
        self.in_function(|this| {
            let signature = this.signature(function, name);
            this.code.line(format!("__device__ {signature};"));
        });
    }

    pub(super) fn function(&mut self, function: &Kernel, name: &str, qualifier: &str) {
        let program = self.program;
        self.is_kernel = qualifier == "__global__";
        self.code.blank();
        self.code.at(function.span);
        self.code.comments(&function.comments);
        if !function.hoisted.is_empty() {
            let routines =
                function.hoisted.iter().map(|&id| program[id].name.to_lowercase()).join(", ");
            self.code.comment(&format!(" The caller's loops are hoisted into {routines}."));
            for Comments { above, beside } in
                function.hoisted.iter().map(|&id| &program[id].comments)
            {
                above.iter().flatten().chain(beside).for_each(|text| self.code.comment(text));
            }
        }
        self.in_function(|this| {
            let signature = this.signature(function, name);
            this.code.open(format!("{qualifier} {signature}"));
            let mut named = Named::default();
            named.in_function(program, function);
            named
                .constants_in_source_order(program)
                .filter(|&constant| !is_file_constant(program, constant))
                .for_each(|constant| this.constant(constant));
            this.scope.latches = super::latches::latches(program, &function.body);
            if let Mapping::Authored(id) = function.mapping {
                this.enter_procedure(function, &program[id]);
            } else {
                function
                    .parameters
                    .iter()
                    .filter(|parameter| parameter.passing == Passing::Sequence)
                    .for_each(|view| this.reshape(view.variable));
            }
            function.reductions.iter().for_each(|reduction| this.start_reduction(reduction));
            this.body(&function.body, false);
            function
                .reductions
                .iter()
                .enumerate()
                .for_each(|(slot, reduction)| this.finish_reduction(reduction, slot));
            if this.scope.result.is_some() && !ends_by_returning(&function.body) {
                this.return_statement();
            }
            this.code.close();
        });
    }

    fn reshape(&mut self, parameter: VarId) {
        self.reshaping(parameter)
            .inspect(|call| self.code.line(format!("{}{call};", self.variables[&parameter])));
    }

    fn enter_procedure(&mut self, function: &Kernel, procedure: &Procedure) {
        // An explicit shape may ask about an assumed one.
        let dummies = function.parameters.iter().take(procedure.dummies.len());
        for parameter in dummies.sorted_by_key(|parameter| parameter.passing == Passing::Sequence) {
            let name = self.variables[&parameter.variable].clone();
            let declared = &self.program[parameter.variable];
            self.reshape(parameter.variable);
            if let (Some(Length::Explicit(length)), Shape::Scalar, false) =
                (&declared.length, &declared.shape, self.is_kernel)
            {
                let length = self.value(length);
                self.code.line(format!("{name}.length = {length};"));
            }
            if declared.attributes.value
                && is_pointer_form(declared)
                && parameter.usage == Usage::Written
            {
                let (ty, copy) = (
                    self.element_type(parameter.variable),
                    self.lasting_name(&format!("{name}_value")),
                );
                self.code.line(format!("{ty} {copy};"));
                self.code.line(format!("if ({name}) {name} = &({copy} = *{name});"));
            }
        }
        if let Some(result) = procedure.result {
            let (ty, own) = (self.element_type(result), self.program[result].name.to_lowercase());
            let name =
                self.bind_as(result, if self.namer.is_taken(&own) { "result" } else { &own });
            self.code.line(format!("{ty} {name}{};", self.first_value(result)));
        }
    }

    fn start_reduction(&mut self, &KernelReduction { op, partial, .. }: &KernelReduction) {
        if self.program[partial].shape.rank() > 0 {
            self.declare(partial);
            return self.code.line(format!(
                "{}({}, {});",
                self.builtin("fill_with_identity"),
                self.variables[&partial],
                operator(op)
            ));
        }
        let (ty, name) = (self.element_type(partial), self.bind(partial));
        let identity = match op {
            ReductionOp::Add | ReductionOp::Multiply
                if matches!(self.program[partial].ty, Type::Real(_)) =>
            {
                let value = ExprKind::Real(f64::from(op == ReductionOp::Multiply));
                self.value(&Expr::scalar(value, self.program[partial].ty))
            }
            ReductionOp::Add | ReductionOp::BitOr | ReductionOp::BitXor => "0".into(),
            ReductionOp::Multiply => "1".into(),
            ReductionOp::And | ReductionOp::Eqv => "true".into(),
            ReductionOp::Or | ReductionOp::Neqv => "false".into(),
            _ => format!("{op:?}::identity<{ty}>()"),
        };
        self.code.line(format!("{ty} {name} = {identity};"));
    }

    fn finish_reduction(
        &mut self,
        &KernelReduction { op, partial, result }: &KernelReduction,
        slot: usize,
    ) {
        let target = self.value(&self.program.reference(result));
        let (partial, op) = (&self.variables[&partial], operator(op));
        self.code.line(match (self.program[result].shape.rank(), slot) {
            (1.., _) => format!("{}({target}, {partial}, {op});", self.builtin("reduce_elements")),
            (_, 0) => format!("{}({target}, {partial}, {op});", self.builtin("reduce")),
            _ => format!("{}({target}, {partial}, {op}, {slot});", self.builtin("reduce")),
        });
    }

    pub(super) fn return_statement(&mut self) {
        let result = self.scope.result.map(|result| format!(" {}", self.variables[&result]));
        self.code.line(format!("return{};", result.unwrap_or_default()));
    }

    /// An actual argument for a dummy, or for a view that is declared as one.
    pub(super) fn actual(
        &mut self,
        actual: Option<&Expr>,
        dummy: VarId,
        passing: Passing,
        usage: Usage,
    ) -> String {
        let declared = &self.program[dummy];
        let rank = declared.shape.rank();
        let Some(actual) = actual.filter(|actual| actual.kind != ExprKind::Null) else {
            return if declared.ty == Type::Character && rank == 0 {
                "Chars(nullptr, 0)"
            } else {
                "{}"
            }
            .into();
        };
        match (&actual.kind, passing) {
            (_, Passing::Array | Passing::Sequence) if actual.rank == rank => self.value(actual),
            (_, Passing::Array | Passing::Sequence) if actual.rank > 0 => {
                format!("{}<{rank}>({})", self.builtin("sequence"), self.value(actual))
            }
            (ExprKind::Element(array, indices), Passing::Array | Passing::Sequence) => {
                format!(
                    "{}<{rank}>({}, {})",
                    self.builtin("sequence"),
                    self.value(array),
                    self.list(indices)
                )
            }
            (_, Passing::Array | Passing::Sequence) => {
                format!("{}<{rank}>({})", self.builtin("sequence_at"), self.address(actual))
            }
            _ if declared.ty == Type::Character => self.value(actual),
            _ if is_pointer_form(declared) => self.address(actual),
            _ if usage == Usage::Written
                && passing == Passing::Reference
                && !self.is_variable(actual) =>
            {
                format!("*{}", self.address(actual))
            }
            _ => self.as_declared_type(actual, declared.ty),
        }
    }

    /// The part of an extension that is its ancestor `ty`.
    fn as_declared_type(&mut self, actual: &Expr, ty: Type) -> String {
        let mut actual = actual.clone();
        while let (
            Type::Derived(own) | Type::Class(Some(own)),
            Type::Derived(wanted) | Type::Class(Some(wanted)),
        ) = (actual.ty, ty)
            && own != wanted
            && self.program[own].parent.is_some()
        {
            actual = self.program.member(actual, self.program[own].members[0]);
        }
        self.value(&actual)
    }

    pub(super) fn call(&mut self, call: &Call) -> String {
        let id = self.program.interface(&call.callee);
        let Some(function) = self.program.device_functions.get(&id) else {
            // The header has one overloaded function for the specifics `name__i4`, `name__r8`...
            let name = self.program[id].name.to_lowercase();
            let name =
                self.builtin(name.trim_start_matches('_').split("__").next().unwrap_or_default());
            return format!("{name}({})", self.list(call.arguments.iter().flatten()));
        };
        let actual = |(position, parameter): (usize, &Parameter)| {
            self.actual(
                call.arguments.get(position).and_then(Option::as_ref),
                parameter.variable,
                parameter.passing,
                parameter.usage,
            )
        };
        let mut arguments: Vec<_> = function.parameters.iter().enumerate().map(actual).collect();
        arguments.extend(function.needs.workspace.then(|| self.scope.workspace.clone()));
        format!("{}({})", self.functions[&id], arguments.join(", "))
    }
}

fn ends_by_returning(block: &[Stmt]) -> bool {
    match block.iter().rfind(|statement| statement.kind != StmtKind::Nothing).map(|last| &last.kind)
    {
        Some(StmtKind::Block { label: None, body, .. }) => ends_by_returning(body),
        last => last == Some(&StmtKind::Return),
    }
}
