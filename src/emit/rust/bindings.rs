//! Calls of type-bound procedures. The whole program is known, so each is a choice among direct
//! calls, which a function of the declared type makes.

use itertools::Itertools;

use super::designators::Use;
use super::printer::{Printer, Scope};
use super::symbols::{Item, is_reserved};
use super::types::has_descriptor;
use crate::ir::*;

/// A binding of a declared type, with the procedures that it may stand for.
#[derive(Clone)]
pub struct Choice {
    /// The extensions that override it, each before its ancestors.
    overrides: Vec<(TypeId, ProcId)>,
    otherwise: ProcId,
    /// The position of the passed object, if all the procedures take one list of arguments.
    passed: Option<usize>,
}

impl Choice {
    fn procedures(&self) -> impl Iterator<Item = ProcId> {
        self.overrides.iter().map(|(_, id)| *id).chain([self.otherwise])
    }
}

fn function_name(binding: &str) -> String {
    let name = binding.to_ascii_lowercase();
    if is_reserved(&name) || ["new", "build"].contains(&&*name) { name + "_binding" } else { name }
}

impl Printer<'_> {
    pub fn bound_call(
        &mut self,
        object: &Expr,
        name: &Name,
        declared: ProcId,
        call: &Call,
    ) -> String {
        let result = self.program[declared].result;
        let (Some(mut choice), Type::Class(Some(ty))) =
            (self.choice_for(object.ty, name, declared), object.ty)
        else {
            let ty = result.map_or("()".to_owned(), |result| self.result_type(result));
            return format!("{}::<{ty}>({:?})", self.builtin("deferred"), name.as_str());
        };
        if choice.overrides.is_empty() {
            return self.direct_call(choice.otherwise, &call.arguments);
        }
        choice.passed = self.passed_position(&choice, object, call);
        if let Some(passed) = choice.passed {
            let arguments = self.shared_arguments(&choice, passed, object, call);
            self.choices.entry((ty, name.clone())).or_insert(choice);
            return format!("{}::{}({arguments})", self.item(Item::Type(ty)), function_name(name));
        }
        let mut text = String::new();
        for (ty, procedure) in choice.overrides {
            let (object, ty) = (self.descriptor(object, Use::Peek), self.item(Item::Type(ty)));
            let call = self.direct_call(procedure, &call.arguments);
            text += &format!("if {object}.extends::<{ty}>() {{ {call} }} else ");
        }
        text += &format!("{{ {} }}", self.direct_call(choice.otherwise, &call.arguments));
        match result {
            // The place where it is used would otherwise suggest the wrong type.
            Some(result) if has_descriptor(&self.program[result]) => {
                format!("{}::<{}>({text})", self.builtin("dispatch"), self.result_type(result))
            }
            Some(_) => format!("{}({text})", self.builtin("dispatch")),
            None => text,
        }
    }

    /// `None` for a deferred binding that nothing implements.
    fn choice_for(&self, object: Type, name: &Name, declared: ProcId) -> Option<Choice> {
        let mut overrides = Vec::new();
        if let Type::Class(Some(ty)) = object {
            self.overrides(ty, name, declared, &mut overrides);
        }
        // A deferred binding may name the interface of a procedure that exists nowhere.
        let has_body = |id: ProcId| match self.program[id].kind {
            ProcedureKind::Interface => false,
            ProcedureKind::Foreign(_) => self
                .program
                .types
                .values()
                .any(|ty| !ty.is_abstract && ty.bindings.contains(&(name.clone(), id))),
            _ => true,
        };
        overrides.retain(|(_, id)| has_body(*id));
        let otherwise = if has_body(declared) { declared } else { overrides.pop()?.1 };
        Some(Choice { overrides, otherwise, passed: None })
    }

    /// The extensions that override a binding, each before its ancestors.
    fn overrides(
        &self,
        ty: TypeId,
        name: &Name,
        inherited: ProcId,
        found: &mut Vec<(TypeId, ProcId)>,
    ) {
        for &extension in self.facts.extensions(ty) {
            let binding = self.program[extension].bindings.iter().find(|(bound, _)| bound == name);
            let own = binding.map_or(inherited, |(_, procedure)| *procedure);
            self.overrides(extension, name, own, found);
            if own != inherited {
                found.push((extension, own));
            }
        }
    }

    /// Where the object is among the arguments, if one Rust signature suits all the procedures.
    fn passed_position(&self, choice: &Choice, object: &Expr, call: &Call) -> Option<usize> {
        let program = self.program;
        let is_host = |id: ProcId| {
            program[id].kind == ProcedureKind::Defined
                && !matches!(program[id].target, Target::Global | Target::Device)
        };
        let differs = |&position: &usize| {
            let parameter = |id: ProcId| {
                let dummy = *program[id].dummies.get(position)?;
                let record = matches!(program[dummy].ty, Type::Class(_) | Type::Derived(_));
                Some((self.facts.convention(program, dummy), record.then_some(program[dummy].ty)))
            };
            !choice.procedures().map(parameter).all_equal()
        };
        let last = &program[choice.otherwise];
        let position = (0..last.dummies.len()).filter(differs).exactly_one().ok()?;
        let Type::Class(Some(ty)) = object.ty else { return None };
        let is_own = program[program[ty].module].kind != ModuleKind::Library;
        let is_optional = program[last.dummies[position]].attributes.optional;
        (is_own
            && !is_optional
            && choice.procedures().all(is_host)
            && call.arguments.get(position)?.as_ref() == Some(object))
        .then_some(position)
    }

    /// Each argument as the most demanding of the procedures needs it.
    fn shared_arguments(
        &mut self,
        choice: &Choice,
        passed: usize,
        object: &Expr,
        call: &Call,
    ) -> String {
        let (program, effects) = (self.program, &self.facts.effects);
        let may_launch = choice.procedures().any(|id| effects.may_launch(id));
        let argument = |position: usize| {
            let dummies = choice.procedures().map(|id| program[id].dummies[position]);
            let dummy =
                dummies.max_by_key(|&id| (effects.is_written(id), effects.is_addressed(id)));
            let dummy = dummy.expect("a choice has a procedure");
            if position == passed {
                return self.descriptor(object, self.usage(dummy, may_launch)).borrowed();
            }
            self.argument(dummy, call.arguments.get(position).and_then(Option::as_ref), may_launch)
        };
        (0..program[choice.otherwise].dummies.len()).map(argument).join(", ")
    }

    /// The functions that choose among the overrides of a type's bindings.
    pub fn choosers(&mut self, ty: TypeId, choices: &[(Name, Choice)]) {
        self.scope = Scope::new(None);
        let own = self.item(Item::Type(ty));
        self.code.blank();
        self.code.at(self.program[ty].span);
        self.code.open(format!("impl {own}"));
        for (name, choice) in choices {
            self.code.blank();
            self.chooser(ty, name, choice);
        }
        self.code.close();
    }

    fn chooser(&mut self, ty: TypeId, name: &Name, choice: &Choice) {
        let (program, model) = (self.program, &self.program[choice.otherwise]);
        let Some(passed) = choice.passed else { return };
        self.scope = Scope::new(None);
        let claim =
            |&dummy: &VarId| self.scope.names.claim(&program[dummy].name.to_ascii_lowercase());
        let names = model.dummies.iter().map(claim).collect_vec();
        let parameter = |(position, &dummy): (usize, &VarId)| match position == passed {
            true => format!("{}: &Class<Self>", names[position]),
            false => format!("{}: {}", names[position], self.parameter_type(dummy)),
        };
        let parameters = model.dummies.iter().enumerate().map(parameter).join(", ");
        let result = model.result.map(|result| format!(" -> {}", self.result_type(result)));
        let name = function_name(name);
        self.code.open(format!("pub fn {name}({parameters}){}", result.unwrap_or_default()));
        let object = &names[passed];
        for (position, procedure) in choice.procedures().enumerate() {
            let test = choice.overrides.get(position).map(|(extension, _)| {
                format!("if {object}.extends::<{}>()", self.item(Item::Type(*extension)))
            });
            match (position, test) {
                (0, Some(test)) => self.code.open(test),
                (_, Some(test)) => self.code.reopen(format!("else {test}")),
                (_, None) => self.code.reopen("else"),
            }
            let mut arguments = names.clone();
            arguments[passed] = self.passed_on(object, ty, procedure, passed);
            let call =
                format!("{}({})", self.item(Item::Procedure(procedure)), arguments.join(", "));
            self.code.line(if model.result.is_some() { call } else { call + ";" });
        }
        self.code.close();
        self.code.close();
    }

    /// The object of a chooser, as one of its procedures takes it.
    fn passed_on(&mut self, object: &str, ty: TypeId, callee: ProcId, position: usize) -> String {
        let dummy = self.program[callee].dummies[position];
        let wanted = self.program[dummy].ty;
        let cast = match wanted {
            Type::Class(Some(own)) | Type::Derived(own) if own == ty => String::new(),
            _ => format!(".cast::<{}>()", self.element_type(wanted)),
        };
        match wanted {
            Type::Derived(_) => {
                let usage = self.usage(dummy, self.facts.effects.may_launch(callee));
                format!("{object}{cast}.{}()", usage.method(true))
            }
            _ if cast.is_empty() => object.to_owned(),
            _ => format!("&{object}{cast}"),
        }
    }
}
