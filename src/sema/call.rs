//! References to functions, subroutines, bindings and kernels.

use super::argument::Actual;
use super::derived::{Binding, Pass};
use super::modules::library_for;
use super::scope::Symbol;
use super::types::{is_numeric, record_type};
use super::{Analyser, Checked, Key, Reported};
use crate::diagnostic::Diagnostic;
use crate::ir::*;
use crate::source::Span;
use crate::syntax::ast;

/// What a name with arguments turns out to be.
enum Reference {
    Call(Call),
    Intrinsic(Key, Vec<Actual>),
    Constructor(TypeId, Vec<Actual>),
}

impl<'a> Analyser<'a> {
    pub(super) fn function_reference(
        &mut self,
        name: &ast::Name,
        symbol: Option<Symbol>,
        arguments: &'a [ast::Argument],
        span: Span,
    ) -> Checked<Expr> {
        if arguments
            .iter()
            .any(|argument| matches!(argument.value.kind, ast::ExprKind::Range { .. }))
        {
            return match symbol {
                None => self.undeclared(name, "is not declared as an array"),
                Some(_) => {
                    self.fail("not-an-array", span, format!("`{}` is not an array", name.text))
                }
            };
        }
        let actuals = self.actuals(arguments)?;
        match self.reference(name, symbol, actuals, true)? {
            Reference::Call(call) => self.function_result(call, name.span),
            Reference::Intrinsic(key, actuals) => self.intrinsic_function(name, &key, actuals),
            Reference::Constructor(derived, actuals) => {
                self.structure_constructor(derived, actuals, span)
            }
        }
    }

    fn reference(
        &mut self,
        name: &ast::Name,
        symbol: Option<Symbol>,
        actuals: Vec<Actual>,
        is_function: bool,
    ) -> Checked<Reference> {
        let span = name.span;
        let result = match symbol {
            Some(Symbol::Procedure(procedure)) => {
                return self.direct_call(procedure, actuals, span).map(Reference::Call);
            }
            Some(Symbol::Generic(_)) => return self.generic_reference(name, actuals),
            Some(Symbol::Type(derived)) => return Ok(Reference::Constructor(derived, actuals)),
            Some(Symbol::Intrinsic(key)) if self.is_intrinsic(&key) => {
                return Ok(Reference::Intrinsic(key, actuals));
            }
            Some(Symbol::External(text, result)) => {
                let name = ast::Name::new(&text, span);
                return self.external_call(&name, result, actuals, is_function);
            }
            Some(Symbol::Variable(variable)) => {
                let Variable { ty, storage, owner, shape, .. } = &self.program[variable];
                let own = match owner {
                    Owner::Procedure(own) if self.program[*own].result == Some(variable) => {
                        Some(*own)
                    }
                    _ => None,
                };
                match (ty, storage, own) {
                    (Type::Procedure(_), ..) => {
                        return self
                            .indirect_call(
                                self.program.reference(variable),
                                name,
                                actuals,
                                is_function,
                            )
                            .map(Reference::Call);
                    }
                    (_, _, Some(own)) if self.program[own].name.eq_ignore_ascii_case(&name.key) => {
                        return self.direct_call(own, actuals, span).map(Reference::Call);
                    }
                    (_, Storage::Dummy, _) if *shape == Shape::Scalar => {
                        self.make_procedure(variable, name, is_function);
                        return self.reference(name, symbol, actuals, is_function);
                    }
                    (_, Storage::Local | Storage::Static, None)
                        if is_function && self.program[variable].initial.is_none() =>
                    {
                        self.externals.functions.entry(variable).or_insert(span);
                        Some(variable)
                    }
                    _ => {
                        return self.fail(
                            "not-an-array",
                            span,
                            format!("`{}` is neither an array nor a procedure", name.text),
                        );
                    }
                }
            }
            Some(Symbol::Intrinsic(_)) | None => None,
            Some(_) => {
                return self.fail(
                    "not-a-procedure",
                    span,
                    format!("`{}` is not a procedure", name.text),
                );
            }
        };
        if self.is_intrinsic(&name.key) && self.is_intrinsic_subroutine(&name.key) != is_function {
            return Ok(Reference::Intrinsic(name.key.clone(), actuals));
        }
        self.external_call(name, result, actuals, is_function)
    }

    fn external_call(
        &mut self,
        name: &ast::Name,
        result: Option<VarId>,
        actuals: Vec<Actual>,
        is_function: bool,
    ) -> Checked<Reference> {
        let is_defined =
            self.externals.defined.contains_key(&super::external::default_symbol(&name.key));
        if !is_defined && let Some(extension) = self.extension(&name.key, &actuals, is_function)? {
            return self.direct_call(extension, actuals, name.span).map(Reference::Call);
        }
        if self.is_incomplete() {
            return Err(Reported);
        }
        let result = match result {
            None if is_function && (!is_defined || self.implicit_rule(&name.key).is_some()) => {
                let ty = self.implicit_type(name)?;
                Some(self.stand_in(name, ty))
            }
            result => result,
        };
        if let Some(Actual { span, .. }) =
            actuals.iter().find(|actual| actual.keyword.is_some()).filter(|_| !is_defined)
        {
            return self.fail(
                "argument-mismatch",
                *span,
                format!("`{}` has no explicit interface, so it takes no keywords", name.text),
            );
        }
        let procedure = self.external(name, result, &actuals)?;
        if let (Some(here), Some(there)) = (result, self.program[procedure].result)
            && self.program[here].ty != self.program[there].ty
        {
            let [here, there] = [here, there].map(|result| self.type_name(self.program[result].ty));
            self.warn(
                "type-mismatch",
                name.span,
                format!("`{}` is {here} here but returns {there}", name.text),
            );
        }
        let mut actuals = actuals;
        if self.externals.sized_by_caller.contains(&procedure) {
            let length = result.and_then(|result| self.program[result].length.clone());
            let Some(Length::Explicit(length)) = length else {
                return self.fail(
                    "type-mismatch",
                    name.span,
                    format!(
                        "`{}` takes its length from its caller, which must declare one",
                        name.text
                    ),
                );
            };
            actuals.push(Actual::new(length.converted(Type::INTEGER), name.span));
        }
        let arguments = self.arguments(procedure, actuals, false, name.span)?;
        Ok(Reference::Call(Call { callee: Callee::Direct(self.placed(procedure)), arguments }))
    }

    /// The built-in procedure, beyond the standard ones, that fits this reference.
    fn extension(
        &mut self,
        key: &Key,
        actuals: &[Actual],
        is_function: bool,
    ) -> Checked<Option<ProcId>> {
        let Some(&library) = self.names.modules.get(&library_for(key)) else {
            return Ok(None);
        };
        // Those that come as both a function and a subroutine have the latter under this suffix.
        let subroutine = smol_str::format_smolstr!("{key}_subroutine");
        for key in [&subroutine, key] {
            let found = match self.exported(library, key) {
                Some(symbol @ (Symbol::Procedure(_) | Symbol::Draft(_))) => {
                    match self.resolved(symbol)? {
                        Symbol::Procedure(procedure) => {
                            self.declare_heading(procedure).map(|()| Some(procedure))?
                        }
                        _ => None,
                    }
                }
                Some(Symbol::Generic(_)) => {
                    self.within(library, |this| this.resolve_generic(key, actuals))?
                }
                _ => None,
            };
            if let Some(found) = found.filter(|&found| self.is_function(found) == is_function) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    fn generic_reference(&mut self, name: &ast::Name, actuals: Vec<Actual>) -> Checked<Reference> {
        if let Some(specific) = self.resolve_generic(&name.key, &actuals)? {
            return self.direct_call(specific, actuals, name.span).map(Reference::Call);
        }
        match self.lookup_specific(&name.key)? {
            Some(Symbol::Type(derived)) => Ok(Reference::Constructor(derived, actuals)),
            _ if self.is_intrinsic(&name.key) => {
                Ok(Reference::Intrinsic(name.key.clone(), actuals))
            }
            _ => self.no_specific(name, &actuals),
        }
    }

    fn no_specific<T>(&mut self, name: &ast::Name, actuals: &[Actual]) -> Checked<T> {
        let given =
            itertools::join(actuals.iter().map(|actual| self.describe(&actual.value)), ", ");
        self.fail(
            "no-matching-specific",
            name.span,
            format!("no specific procedure of `{}` takes ({given})", name.text),
        )
    }

    pub(super) fn direct_call(
        &mut self,
        procedure: ProcId,
        actuals: Vec<Actual>,
        span: Span,
    ) -> Checked<Call> {
        self.declare_heading(procedure)?;
        let is_explicit = !self.externals.statement_functions.contains(&procedure);
        let actuals = if is_explicit { actuals } else { self.as_assigned(procedure, actuals)? };
        let arguments = self.arguments(procedure, actuals, true, span)?;
        let definition = self.definition_of(procedure);
        if definition != procedure {
            self.declare_heading(definition)?;
            let Procedure { name, dummies, span: defined, .. } = &self.program[definition];
            if dummies.len() != arguments.len() {
                let message = format!(
                    "the interface of `{name}` has {} arguments but its definition has {}",
                    arguments.len(),
                    dummies.len()
                );
                let mut diagnostic = Diagnostic::error("argument-mismatch", span, message);
                diagnostic.related.push((*defined, "it is defined here".into()));
                return self.report(diagnostic);
            }
            for (&dummy, argument) in dummies.iter().zip(&arguments) {
                if let Some(Expr { ty: Type::Procedure(actual), .. }) = argument {
                    self.externals.flows.push((*actual, dummy, span));
                }
            }
        }
        self.need(definition);
        Ok(Call { callee: Callee::Direct(self.placed(definition)), arguments })
    }

    /// Compilers convert the arguments of a statement function.
    fn as_assigned(&mut self, procedure: ProcId, actuals: Vec<Actual>) -> Checked<Vec<Actual>> {
        self.each(actuals.into_iter().enumerate(), |this, (position, actual)| {
            match this.program[procedure].dummies.get(position) {
                Some(&dummy) => Ok(Actual {
                    value: this.assignable(actual.value, this.program[dummy].ty, actual.span)?,
                    ..actual
                }),
                None => Ok(actual),
            }
        })
    }

    /// The procedure that a call from here reaches, given `!$acc routine bind`.
    fn placed(&mut self, procedure: ProcId) -> ProcId {
        match self.definitions.on_device.get(&procedure) {
            Some(&other) if self.in_device_code() => {
                let _ = self.declare_heading(other);
                other
            }
            _ => procedure,
        }
    }

    fn indirect_call(
        &mut self,
        callee: Expr,
        name: &ast::Name,
        actuals: Vec<Actual>,
        is_function: bool,
    ) -> Checked<Call> {
        let Type::Procedure(interface) = callee.ty else { return Err(Reported) };
        self.declare_heading(interface)?;
        self.infer_interface(interface, name, &actuals, is_function)?;
        let arguments = self.arguments(interface, actuals, true, name.span)?;
        Ok(Call { callee: Callee::Indirect(callee), arguments })
    }

    pub(super) fn pass_position(&self, procedure: ProcId, pass: &Pass) -> Option<usize> {
        match pass {
            Pass::First => Some(0),
            Pass::Named(key) => self.program[procedure]
                .dummies
                .iter()
                .position(|&d| self.program[d].name.eq_ignore_ascii_case(key)),
            Pass::Nothing => None,
        }
    }

    /// The arguments with the passed object among them.
    fn with_object(
        &mut self,
        procedure: ProcId,
        pass: &Pass,
        object: &Expr,
        mut actuals: Vec<Actual>,
        span: Span,
    ) -> Checked<Vec<Actual>> {
        self.declare_heading(procedure)?;
        if let Some(position) = self.pass_position(procedure, pass) {
            let positional = actuals.iter().take_while(|actual| actual.keyword.is_none()).count();
            let mut actual = Actual::new(object.clone(), span);
            if let (Pass::Named(key), true) = (pass, position > positional) {
                actual.keyword = Some(ast::Name::new(key, span));
            }
            actuals.insert(position.min(positional), actual);
        }
        Ok(actuals)
    }

    /// `record%name(actuals)`, where the name is a binding or a procedure component.
    pub(super) fn member_call(
        &mut self,
        record: Expr,
        name: &ast::Name,
        actuals: Vec<Actual>,
    ) -> Checked<Call> {
        let Some(derived) = record_type(record.ty) else {
            return self.mismatch(name.span, "a record", &record);
        };
        self.complete_type(derived);
        if let Some(path) = self.member_path(derived, &name.key) {
            let callee = path
                .into_iter()
                .fold(record.clone(), |record, member| self.program.member(record, member));
            let Type::Procedure(interface) = callee.ty else {
                return self.mismatch(name.span, "a procedure", &callee);
            };
            let actuals = self.with_object(
                interface,
                &self.pass(derived, &name.key),
                &record,
                actuals,
                name.span,
            )?;
            let is_function = self.is_function(interface);
            return self.indirect_call(callee, name, actuals, is_function);
        }
        let bindings = self.bindings(record.ty, &name.key);
        if bindings.is_empty() {
            return self.no_member(derived, name);
        }
        let is_specific = bindings.len() == 1;
        let mut best: Option<(u32, Binding, Vec<Actual>)> = None;
        for binding in bindings {
            let all = self.with_object(
                binding.procedure,
                &binding.pass,
                &record,
                actuals.clone(),
                name.span,
            )?;
            if let Some(cost) =
                self.mismatch_cost(binding.procedure, &all).or(is_specific.then_some(0))
                && best.as_ref().is_none_or(|(least, ..)| cost < *least)
            {
                best = Some((cost, binding, all));
            }
        }
        match best {
            Some((_, binding, all)) => self.bound_call(record, binding, all, name.span),
            None => self.no_specific(name, &actuals),
        }
    }

    /// The passed object is already among the arguments.
    pub(super) fn bound_call(
        &mut self,
        object: Expr,
        binding: Binding,
        actuals: Vec<Actual>,
        span: Span,
    ) -> Checked<Call> {
        let call = self.direct_call(binding.procedure, actuals, span)?;
        Ok(match object.ty {
            Type::Class(_) => Call {
                callee: Callee::Bound { object, name: binding.name, declared: binding.procedure },
                ..call
            },
            _ => call,
        })
    }

    pub(super) fn function_result(&mut self, call: Call, span: Span) -> Checked<Expr> {
        let id = self.program.interface(&call.callee);
        let procedure = &self.program[id];
        let Some(result) = procedure.result.filter(|_| self.is_function(id)) else {
            return self.fail(
                "not-a-procedure",
                span,
                format!("`{}` is a subroutine and has no value", procedure.name),
            );
        };
        let rank = match procedure.elemental {
            true => {
                call.arguments.iter().flatten().map(|argument| argument.rank).max().unwrap_or(0)
            }
            false => self.program[result].shape.rank(),
        };
        let ty = self.program[result].ty;
        self.check_placement(id, span)?;
        Ok(Expr { kind: ExprKind::Call(Box::new(call)), ty, rank })
    }

    fn check_placement(&mut self, callee: ProcId, span: Span) -> Checked<()> {
        let Procedure { name, target, .. } = &self.program[callee];
        let message = match target {
            Target::Global => format!("`{name}` is a kernel and must be launched with `<<<...>>>`"),
            Target::Device if !self.in_device_code() => {
                format!("`{name}` is a device procedure, which the host cannot call")
            }
            _ => return Ok(()),
        };
        self.fail("wrong-processor", span, message)
    }

    pub(super) fn call_statement(
        &mut self,
        procedure: &'a ast::Expr,
        chevrons: Option<&'a ast::Chevrons>,
        arguments: &'a [ast::Argument],
    ) -> Checked<StmtKind> {
        let label = |argument: &ast::Argument| match argument.value.kind {
            ast::ExprKind::AlternateReturn(label) => Some(label),
            _ => None,
        };
        let actuals =
            self.actuals(arguments.iter().filter(|argument| label(argument).is_none()))?;
        let (spans, span): (Vec<_>, _) = (
            actuals.iter().map(|actual| (actual.value.root(), actual.span)).collect(),
            procedure.span,
        );
        let call = match &procedure.kind {
            ast::ExprKind::Member(record, name) => {
                let record = self.expr(record)?;
                self.member_call(record, name, actuals)?
            }
            ast::ExprKind::Name(name) => {
                let symbol = self.lookup(&name.key)?;
                match self.reference(name, symbol, actuals, false)? {
                    Reference::Call(call) => call,
                    Reference::Intrinsic(key, actuals) => {
                        return self.intrinsic_subroutine(name, &key, actuals);
                    }
                    Reference::Constructor(..) => {
                        return self.fail(
                            "not-a-procedure",
                            span,
                            format!("`{}` is a type", name.text),
                        );
                    }
                }
            }
            _ => return self.fail("not-a-procedure", span, "this is not a procedure"),
        };
        if let Some(chevrons) = chevrons {
            return self.launch(call, chevrons, &spans, span);
        }
        let callee = self.program.interface(&call.callee);
        self.check_placement(callee, span)?;
        let labels: Vec<_> = arguments.iter().filter_map(label).collect();
        if self.is_function(callee) {
            let message = format!(
                "`{}` is a function but is called as a subroutine",
                self.program[callee].name
            );
            let home = self.program[self.program[callee].module].kind;
            let is_external = self.program[callee].host.is_none() && home != ModuleKind::Module;
            let result = self.program[callee].result.map(|result| self.program.reference(result));
            let Some(result) =
                result.filter(|result| is_external && result.rank == 0 && is_numeric(result.ty))
            else {
                return self.fail("not-a-procedure", span, message);
            };
            // Compilers that see one file at a time let this pass, and the result is dropped.
            // NVIDIA's modules have had `cudaProfilerStart` and its kin in both forms.
            if home == ModuleKind::File {
                self.warn("not-a-procedure", span, message);
            }
            let target = self.temporary("ignored", result.ty, span);
            let value = Expr::scalar(ExprKind::Call(Box::new(call)), result.ty);
            return Ok(StmtKind::Assign { target: self.program.reference(target), value });
        } else if self.program[callee].result.is_none() && labels.is_empty() {
            return Ok(StmtKind::Call(call));
        } else if self.program[callee].result.is_none() {
            return self.unsupported(
                span,
                "an alternate return from a procedure that is not among the sources",
            );
        }
        let selector = Expr::scalar(ExprKind::Call(Box::new(call)), Type::INTEGER);
        self.branch(selector, (1..).zip(labels), span)
    }

    /// Device code has nobody to ask, and stops.
    pub(super) fn pause(&mut self, code: Option<&'a ast::Expr>, span: Span) -> Checked<StmtKind> {
        let code = self.maybe(code, Self::scalar)?;
        if self.in_device_code() {
            return Ok(StmtKind::Stop { code, error: false });
        }
        let actuals = [Actual::new(code.unwrap_or(Expr::text("")), span)];
        match self.extension(&"pause_statement".into(), &actuals, false)? {
            Some(pause) => self.direct_call(pause, actuals.into(), span).map(StmtKind::Call),
            None => self.mismatch(span, "an integer or a character", &actuals[0].value),
        }
    }

    /// `*` asks for as many blocks as can run at once, which the runtime knows as the least integer.
    fn extent_of_launch(&mut self, size: &'a ast::Expr) -> Checked<Expr> {
        match size.kind {
            ast::ExprKind::Star => Ok(Expr::integer_of(i64::MIN, Type::Integer(8))),
            _ => self.scalar(size),
        }
    }

    fn launch(
        &mut self,
        call: Call,
        chevrons: &'a ast::Chevrons,
        spans: &[(Option<VarId>, Span)],
        span: Span,
    ) -> Checked<StmtKind> {
        let kernel = &self.program[self.program.interface(&call.callee)];
        let name = kernel.name.clone();
        if kernel.target != Target::Global {
            return self.fail("wrong-processor", span, format!("`{name}` is launched but is not an `attributes(global)` subroutine among the sources"));
        }
        self.each(call.arguments.iter().flatten(), |this, argument| {
            let space = this.space(argument);
            let Some(root) = argument.root().filter(|_| argument.rank > 0 && matches!(space, Space::Host | Space::Pinned) && !this.in_device_code() && !this.options.is_managed) else {
                return Ok(());
            };
            let place = spans.iter().find(|(given, _)| *given == Some(root)).map_or(span, |(_, span)| *span);
            let memory = if space == Space::Pinned { "pinned host" } else { "host" };
            let array = argument.ranked_part().and_then(|(array, _)| array.whole()).unwrap_or(root);
            let message = format!("`{}` is in {memory} memory, but the kernel `{name}` needs device data", this.program[array].name);
            let hint = "pass a `device` or `managed` array, name this one in `!$acc host_data use_device`, or give `--managed` for a program built with `-gpu=managed`";
            this.report(Diagnostic::error("host-data-in-kernel", place, message).with_hint(hint))
        })?;
        let [grid, block] =
            [&chevrons.grid, &chevrons.block].map(|size| match self.extent_of_launch(size)? {
                value if matches!(value.ty, Type::Integer(_)) => Ok(value),
                value
                    if record_type(value.ty)
                        .is_some_and(|ty| self.program[ty].name.eq_ignore_ascii_case("dim3")) =>
                {
                    Ok(value)
                }
                value => self.mismatch(size.span, "an integer or a `dim3`", &value),
            });
        let shared_bytes = self.maybe(chevrons.shared_bytes.as_ref(), Self::scalar_integer)?;
        let stream = self.maybe(chevrons.stream.as_ref(), Self::scalar_integer)?;
        let geometry = Chevrons { grid: grid?, block: block?, shared_bytes, stream };
        Ok(StmtKind::Device(Box::new(DeviceStmt::Chevron { call, geometry })))
    }
}
