//! `src/foreign.rs`: a bridge for each procedure that is not translated, and for each translated
//! one that outside code calls.

use itertools::Itertools;

use super::facts::is_plain;
use super::printer::{Printer, Scope};
use super::symbols::Item;
use crate::analysis::{bridge_obstacle, is_c_symbol, takes_device_address};
use crate::ir::*;

/// One parameter of a function with C's calling convention.
struct Parameter {
    name: String,
    ty: String,
    /// For a bridge that calls out, what it passes.
    argument: String,
}

fn is_described(dummy: &Variable, is_c: bool) -> bool {
    matches!(dummy.shape, Shape::Assumed(_) | Shape::AnyRank)
        || is_c && dummy.length == Some(Length::Assumed)
}

impl Printer<'_> {
    /// A bridge takes values by value, and everything else as untyped data.
    pub fn foreign_call(&mut self, id: ProcId, actuals: &[Option<Expr>]) -> String {
        let program = self.program;
        let is_read_later = matches!(&program[id].kind,
            ProcedureKind::Foreign(symbol) if fortlift_rt::bridge::is_non_blocking(symbol));
        let is_buffer =
            |dummy: &Variable| dummy.ty == Type::Any || dummy.attributes.intent.is_none();
        let argument = |(position, &dummy): (usize, &VarId)| {
            let dummy = &program[dummy];
            match (actuals.get(position).and_then(Option::as_ref), dummy.ty) {
                (None, Type::Procedure(_)) => "std::ptr::null_mut()".to_owned(),
                (None, _) => "&Place::absent()".to_owned(),
                (Some(Expr { kind: ExprKind::Procedure(callback), .. }), _) => {
                    format!("{} as _", self.item(Item::Export(*callback)))
                }
                (Some(actual), _) if takes_device_address(program, dummy) => {
                    self.untyped_actual(actual, false)
                }
                (Some(actual), ty) if dummy.attributes.value && is_plain(ty) => {
                    self.conversion(actual, ty, false).text
                }
                (Some(actual), Type::Character) if dummy.attributes.value => self.reference(actual),
                (Some(actual), _) if dummy.attributes.value => self.value(actual),
                // A Rust temporary would be gone before the library reads it.
                (Some(actual), _)
                    if position == 0
                        && is_read_later
                        && is_buffer(dummy)
                        && self.is_fleeting(actual) =>
                {
                    let element = self.element_type(actual.ty);
                    format!("&Array::<{element}, 1>::of(&[{}])", self.value(actual))
                }
                (Some(actual), _) if dummy.shape == Shape::AnyRank => self.readable_data(actual),
                (Some(actual), _) => {
                    self.untyped_actual(actual, dummy.attributes.intent != Some(Intent::In))
                }
            }
        };
        let arguments = program[id].dummies.iter().enumerate().map(argument).join(", ");
        format!("{}({arguments})", self.item(Item::Procedure(id)))
    }

    /// Whether it is a number with no storage of its own.
    fn is_fleeting(&mut self, actual: &Expr) -> bool {
        actual.rank == 0 && is_plain(actual.ty) && !self.is_in_memory(actual)
    }

    /// An argument of an indirect call, for the bridge to an outside procedure.
    pub fn forwarded(&mut self, place: &str, dummy: VarId) -> String {
        let dummy = &self.program[dummy];
        match dummy.ty {
            _ if takes_device_address(self.program, dummy) => format!("&{place}"),
            Type::Procedure(_) => format!(
                "{}(\"a callback through a procedure pointer\")",
                self.builtin("unsupported")
            ),
            Type::Character if dummy.attributes.value => format!("{place}.object::<Text>()"),
            ty if dummy.attributes.value && is_plain(ty) => {
                format!("{place}.value::<{}>()", self.element_type(ty))
            }
            ty if dummy.attributes.value => {
                format!("{place}.object::<{}>().copy()", self.element_type(ty))
            }
            _ => format!("&{place}"),
        }
    }

    fn c_result(&mut self, result: Option<VarId>) -> String {
        match result.map(|result| self.program[result].ty) {
            None => String::new(),
            Some(Type::Character) => " -> u8".to_owned(),
            Some(ty) => format!(" -> {}", self.element_type(ty)),
        }
    }

    /// The bridge to an outside procedure.
    pub fn import_bridge(&mut self, id: ProcId) {
        let procedure = &self.program[id];
        let ProcedureKind::Foreign(symbol) = &procedure.kind else { return };
        let is_c = is_c_symbol(symbol);
        self.scope = Scope::new(None);
        ["call", "outside", "result"].iter().for_each(|name| drop(self.scope.names.claim(name)));
        let (mut own, mut passed, mut lengths) = (Vec::new(), Vec::new(), Vec::new());
        let text_result = procedure
            .result
            .and_then(|result| self.length(&self.program[result]))
            .filter(|_| !is_c);
        if text_result.is_some() {
            let parameter = |name: &str, ty: &str, argument: &str| Parameter {
                name: name.into(),
                ty: ty.into(),
                argument: argument.into(),
            };
            passed.push(parameter("result", "Address", "result.place().base"));
            passed.push(parameter("_", "usize", "bridge::length(&result)"));
        }
        for dummy in procedure.dummies.iter().map(|&dummy| &self.program[dummy]) {
            let name = self.scope.names.claim(&dummy.name.to_ascii_lowercase());
            let is_written = dummy.attributes.intent != Some(Intent::In);
            let (own_type, ty, argument) = match dummy.ty {
                Type::Procedure(_) => ("Address".to_owned(), "Address".to_owned(), name.clone()),
                _ if takes_device_address(self.program, dummy) => {
                    let is_written = is_written || dummy.attributes.value;
                    let argument = format!("call.device({name}, {is_written})");
                    ("&dyn Data".to_owned(), "Address".to_owned(), argument)
                }
                Type::Character if dummy.attributes.value => {
                    ("&Text".to_owned(), "u8".to_owned(), format!("iachar({name}) as u8"))
                }
                Type::Logical(_) if dummy.attributes.value => {
                    ("bool".to_owned(), self.element_type(dummy.ty), format!("{name}.into()"))
                }
                ty if dummy.attributes.value => {
                    (self.value_type(ty), self.value_type(ty), name.clone())
                }
                _ => {
                    let argument = match is_described(dummy, is_c) {
                        true => format!(
                            "call.{}descriptor({name}, {is_written})",
                            if is_c { "c_" } else { "" }
                        ),
                        false => {
                            format!("call.{}({name})", if is_written { "output" } else { "input" })
                        }
                    };
                    ("&dyn Data".to_owned(), "Address".to_owned(), argument)
                }
            };
            if dummy.ty == Type::Character && !is_c {
                let argument = if dummy.attributes.value {
                    "1".to_owned()
                } else {
                    format!("bridge::length({name})")
                };
                lengths.push(Parameter { name: "_".to_owned(), ty: "usize".to_owned(), argument });
            }
            own.push(format!("{name}: {own_type}"));
            passed.push(Parameter { name, ty, argument });
        }
        passed.extend(lengths);

        let result = procedure
            .result
            .map(|result| format!(" -> {}", self.result_type(result)))
            .unwrap_or_default();
        let c_result =
            if text_result.is_some() { String::new() } else { self.c_result(procedure.result) };
        let mutable = if passed.iter().any(|parameter| parameter.argument.starts_with("call.")) {
            "mut "
        } else {
            "_"
        };
        self.code.line("#[track_caller]");
        self.code.open(format!(
            "pub fn {}({}){result}",
            self.symbols.item(Item::Procedure(id)).1,
            own.join(", ")
        ));
        self.code.open("unsafe extern \"C\"");
        self.code.line(format!("#[link_name = {:?}]", symbol.as_str()));
        self.code.line(format!("fn outside({}){c_result};", signature(&passed)));
        self.code.close();
        self.code.line(format!("let {mutable}call = bridge::Call::new({:?});", symbol.as_str()));
        text_result
            .iter()
            .for_each(|length| self.code.line(format!("let result = Str::blank({length});")));
        self.code.comment(" SAFETY: the arguments are those that the Fortran interface describes.");
        let call = format!(
            "unsafe {{ outside({}) }}",
            passed.iter().map(|parameter| &parameter.argument).join(", ")
        );
        match procedure.result.map(|result| self.program[result].ty) {
            _ if text_result.is_some() => {
                [call + ";", "result".to_owned()].into_iter().for_each(|line| self.code.line(line))
            }
            Some(Type::Character) => {
                self.code.line(format!("rt::prelude::achar(i32::from({call}))"))
            }
            Some(Type::Logical(_)) => self.code.line(format!("rt::memory::Scalar::load({call})")),
            _ => self.code.line(call),
        }
        self.code.close();
        self.code.blank();
    }

    /// A translated procedure, as gfortran or C would call it. A callback has no `symbol`.
    pub fn export_bridge(&mut self, id: ProcId, symbol: Option<&Name>) {
        let (procedure, name) = (&self.program[id], self.symbols.item(Item::Export(id)).1);
        if let ProcedureKind::Foreign(symbol) = &procedure.kind {
            self.code.open("unsafe extern \"C\"");
            self.code.line(format!("#[link_name = {:?}]", symbol.as_str()));
            self.code.line(format!("pub fn {name}();"));
            self.code.close();
            return self.code.blank();
        }
        let is_c = symbol.is_some_and(|symbol| is_c_symbol(symbol));
        debug_assert!(bridge_obstacle(self.program, id).is_none());
        self.scope = Scope::new(None);
        ["entry", "result", "result_length"]
            .iter()
            .for_each(|name| drop(self.scope.names.claim(name)));
        let parameter = |name: &str, ty: &str| Parameter {
            name: name.to_owned(),
            ty: ty.to_owned(),
            argument: String::new(),
        };
        let result = procedure.result.map(|result| self.program[result].ty);
        let has_text_result = result == Some(Type::Character) && !is_c;
        let (mut parameters, mut lengths, mut places, mut arguments) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        if has_text_result {
            parameters
                .extend([parameter("result", "Address"), parameter("result_length", "usize")]);
        }
        for &id in &procedure.dummies {
            let dummy = &self.program[id];
            let (name, element) = (
                self.scope.names.claim(&dummy.name.to_ascii_lowercase()),
                self.element_type(dummy.ty),
            );
            let mut length = "1".to_owned();
            if dummy.ty == Type::Character && !is_c {
                length = self.scope.names.claim(&format!("{name}_length"));
                lengths.push(parameter(&length, "usize"));
            }
            let mut place = match dummy.ty {
                Type::Character if dummy.attributes.value => {
                    format!("entry.text((&raw const {name}).cast_mut(), 1)")
                }
                _ if dummy.attributes.value => format!("{name}.place()"),
                _ if is_described(dummy, is_c) => {
                    format!("entry.{}described::<{element}>({name})", if is_c { "c_" } else { "" })
                }
                Type::Character => format!("entry.text({name}, {length})"),
                _ => format!("entry.scalar::<{element}>({name})"),
            };
            if matches!(dummy.shape, Shape::Explicit(_)) {
                place = format!("entry.sequence({place})");
            }
            let by_value = if dummy.ty == Type::Character { "u8" } else { &element };
            parameters
                .push(parameter(&name, if dummy.attributes.value { by_value } else { "Address" }));
            places.push(if dummy.attributes.value && dummy.ty != Type::Character {
                format!("let {name} = {place};")
            } else {
                format!("let {name} = unsafe {{ {place} }};")
            });
            arguments.push(self.unpacked(&name, id));
        }
        parameters.extend(lengths);
        let c_result =
            if has_text_result { String::new() } else { self.c_result(procedure.result) };
        self.code.line("/// # Safety");
        self.code.line("/// The arguments must be those that the Fortran interface describes.");
        symbol.iter().for_each(|symbol| {
            self.code.line(format!("#[unsafe(export_name = {:?})]", symbol.as_str()))
        });
        self.code.open(format!(
            "pub unsafe extern \"C\" fn {name}({}){c_result}",
            signature(&parameters)
        ));
        let is_used = has_text_result || places.iter().any(|line| line.contains("{ entry."));
        let unused = if is_used { "" } else { "_" };
        self.code
            .line(format!("let {unused}entry = bridge::Entry::new(crate::source_map::FILES);"));
        places.into_iter().for_each(|line| self.code.line(line));
        let call = format!("{}({})", self.item(Item::Procedure(id)), arguments.join(", "));
        self.code.line(match result {
            _ if has_text_result => format!(
                "unsafe {{ entry.text(result, result_length) }}.object::<Text>().set(&{call});"
            ),
            Some(Type::Character) => format!("rt::prelude::iachar(&{call}) as u8"),
            Some(Type::Logical(_)) => format!("{call}.into()"),
            Some(_) => call,
            None => call + ";",
        });
        self.code.close();
        self.code.blank();
    }
}

fn signature(parameters: &[Parameter]) -> String {
    parameters.iter().map(|Parameter { name, ty, .. }| format!("{name}: {ty}")).join(", ")
}
