//! Types, constants and variables.

use indexmap::IndexSet;
use itertools::Itertools;

use super::printer::{Printer, is_constant_expression};
use crate::analysis::{constant_bounds, constant_count, is_automatic};
use crate::emit::{Namer, camel_case};
use crate::ir::*;

/// Whether a scalar is held as a pointer, since it may not be there.
pub(super) fn is_pointer_form(variable: &Variable) -> bool {
    variable.shape == Shape::Scalar
        && (variable.indirection != Indirection::Direct || variable.attributes.optional)
}

impl Printer<'_> {
    pub(super) fn type_name(&self, ty: Type) -> String {
        match ty {
            Type::Integer(4) => "int".into(),
            Type::Logical(4) => "logical".into(),
            Type::Integer(kind) | Type::Logical(kind) => format!("int{}", 8 * u32::from(kind)),
            Type::Real(4) => "float".into(),
            Type::Real(_) => "double".into(),
            Type::Complex(kind) => format!("Complex<{}>", self.type_name(Type::Real(kind))),
            Type::Character => "Chars".into(),
            Type::Derived(id) | Type::Class(Some(id)) => self.types[&id].clone(),
            Type::Class(None) | Type::Procedure(_) | Type::Any => "char".into(),
        }
    }

    pub(super) fn element_type(&self, variable: VarId) -> String {
        let Variable { ty, length, attributes, .. } = &self.program[variable];
        let length = if let Some(Length::Explicit(length)) = length {
            self.program.constant_integer(length)
        } else {
            None
        };
        match (ty, length) {
            (Type::Character, Some(length)) => format!("Text<{}>", length.max(1)),
            (Type::Integer(_) | Type::Real(_) | Type::Logical(_), _) if attributes.volatile => {
                format!("volatile {}", self.type_name(*ty))
            }
            _ => self.type_name(*ty),
        }
    }

    /// The type of a variable that holds its own elements.
    fn holding_type(&mut self, variable: VarId) -> String {
        let (program, element) = (self.program, self.element_type(variable));
        let (Shape::Explicit(bounds), Some(values)) =
            (&program[variable].shape, constant_bounds(program, variable))
        else {
            return element;
        };
        let mut spell = |bound: Option<&Expr>, value: i64| match bound {
            Some(bound)
                if program[variable].storage != Storage::Component
                    && is_constant_expression(program, bound) =>
            {
                self.value(bound)
            }
            _ => value.to_string(),
        };
        let mut dimensions = bounds.iter().zip(values).map(|(bounds, (lower, upper))| {
            match (lower, spell(bounds.upper.as_ref(), upper)) {
                (1, upper) => format!("To<{upper}>"),
                (_, upper) => format!("From<{}, {upper}>", spell(Some(&bounds.lower), lower)),
            }
        });
        format!("Local<{element}, {}>", dimensions.join(", "))
    }

    /// Structs with the layout that the host gives these types.
    pub(super) fn records(&mut self, types: &IndexSet<TypeId>) {
        const HEADERS: &str = "Add All Allocatable And Array Automatic BitAnd BitOr BitXor Bounds Chars Complex Dim3 Eqv From \
            Local Max Min Multiply Neqv Offset Or Pointer Range Replace SharedMemory TeamSpace Text To Truth Workspace";
        let program = self.program;
        let mut namer = Namer::new(|name| HEADERS.split(' ').any(|own| own == name));
        self.types
            .extend(types.iter().map(|&id| (id, namer.claim(&camel_case(&program[id].name)))));
        let members = |id: &TypeId| program[*id].members.iter().map(|&member| program[member].ty);
        for (position, id) in types.iter().enumerate().filter(|_| types.len() > 1) {
            let names_it =
                |ty| matches!(ty, Type::Derived(own) | Type::Class(Some(own)) if own == *id);
            if types.iter().take(position).flat_map(members).any(names_it) {
                self.code.line(format!("struct {};", self.types[id]));
            }
        }
        for id in types {
            self.code.blank();
            self.code.open(format!("struct {}", self.types[id]));
            let mut names = Namer::new(super::printer::is_reserved);
            for &member in &program[*id].members {
                let Variable { name, shape, indirection, ty, .. } = &program[member];
                let (element, rank) =
                    (self.element_type(member).replace("Chars", "char"), shape.rank());
                let ty = match indirection {
                    _ if matches!(ty, Type::Procedure(_)) => {
                        format!("Local<char, To<{}>>", size_of::<fortlift_rt::memory::Procedure>())
                    }
                    Indirection::Direct => self.holding_type(member),
                    Indirection::Allocatable => format!("Allocatable<{element}, {rank}>"),
                    Indirection::Pointer => format!("Pointer<{element}, {rank}>"),
                };
                let alignment = if matches!(program[member].ty, Type::Procedure(_)) {
                    "alignas(8) "
                } else {
                    ""
                };
                let name = names.claim(&name.to_lowercase());
                self.code.line(format!("{alignment}{ty} {name};"));
                self.variables.insert(member, name);
            }
            self.code.close_with(";");
            self.code.blank();
        }
    }

    /// A value for a whole variable or component.
    pub(super) fn whole_value(&mut self, variable: VarId, value: &Expr) -> String {
        if self.program[variable].indirection != Indirection::Direct {
            return "{}".into();
        }
        match (&value.kind, constant_count(self.program, variable)) {
            (ExprKind::ArrayConstructor(items, _), _) => {
                let mut values = items.iter().filter_map(|item| {
                    if let ListItem::Value(value) = item { Some(self.value(value)) } else { None }
                });
                format!("{{{{{}}}}}", values.join(", "))
            }
            (_, Some(_)) if value.rank == 0 => {
                format!("{}::filled({})", self.holding_type(variable), self.value(value))
            }
            (_, Some(_)) => format!(
                "{}<{}>({})",
                self.builtin("transfer"),
                self.holding_type(variable),
                self.value(value)
            ),
            _ => self.value(value),
        }
    }

    pub(super) fn constant(&mut self, constant: VarId) {
        let declared = &self.program[constant];
        let Some(value) = &declared.initial else { return };
        let is_simple = is_constant_expression(self.program, value)
            && (value.rank > 0) == (declared.shape.rank() > 0);
        let qualifier = match (is_simple, &value.kind) {
            (true, ExprKind::ArrayConstructor(..)) => "static constexpr",
            (true, _) if value.rank == 0 => "constexpr",
            _ => "const",
        };
        let (ty, value) = (self.holding_type(constant), self.whole_value(constant, value));
        let name = self.bind(constant);
        self.code.line(format!("{qualifier} {ty} {name} = {value};"));
    }

    /// What a new value of this type holds, if any component has a default.
    fn default_value(&mut self, ty: Type) -> Option<String> {
        let Type::Derived(id) = ty else { return None };
        let values = self.constructor(id, &[]);
        has_defaults(self.program, ty).then_some(values)
    }

    pub(super) fn constructor(&mut self, id: TypeId, values: &[Option<Expr>]) -> String {
        let program = self.program;
        let value = |(position, &member): (usize, &VarId)| {
            let declared = &program[member];
            match values.get(position).and_then(Option::as_ref).or(declared.initial.as_ref()) {
                Some(value) => self.whole_value(member, value),
                None if declared.indirection == Indirection::Direct
                    && has_defaults(program, declared.ty) =>
                {
                    self.whole_value(
                        member,
                        &Expr::scalar(ExprKind::StructureConstructor(Vec::new()), declared.ty),
                    )
                }
                None => "{}".into(),
            }
        };
        let values = program[id].members.iter().enumerate().map(value).join(", ");
        format!("{}{{{values}}}", self.types[&id])
    }

    /// The arguments of `Array::declare` for a variable's shape.
    pub(super) fn declared_bounds(&mut self, bounds: &[Bounds]) -> String {
        let one = |Bounds { lower, upper }: &Bounds| {
            let upper =
                if let Some(upper) = upper { self.value(upper) } else { self.builtin("assumed") };
            if lower.as_integer() == Some(1) {
                upper
            } else {
                format!("Bounds({}, {upper})", self.value(lower))
            }
        };
        bounds.iter().map(one).join(", ")
    }

    /// The call that gives a view the shape that a dummy or an alias declares.
    pub(super) fn reshaping(&mut self, variable: VarId) -> Option<String> {
        match &self.program[variable].shape {
            Shape::Explicit(bounds) => Some(format!(".declare({})", self.declared_bounds(bounds))),
            Shape::Assumed(lower) => Some(format!(
                ".start_at({})",
                lower.iter().map(|bound| self.value(bound)).join(", ")
            )),
            _ => None,
        }
    }

    pub(super) fn first_value(&self, variable: VarId) -> &'static str {
        if self.scope.latches.contains(&variable) { "{}" } else { "" }
    }

    pub(super) fn declare(&mut self, variable: VarId) {
        let declared = &self.program[variable];
        let (element, rank) = (self.element_type(variable), declared.shape.rank());
        let is_team = declared.space == Space::Shared && declared.attributes.temporary;
        let bounds = if let Shape::Explicit(bounds) = &declared.shape { &bounds[..] } else { &[] };
        let default = self.default_value(declared.ty).filter(|_| {
            declared.indirection == Indirection::Direct
                && (is_team || declared.space != Space::Shared)
        });
        if declared.storage == Storage::Constant {
            return;
        }
        self.scope.locals.push(variable);
        if declared.indirection != Indirection::Direct {
            let name = self.bind(variable);
            return self.code.line(if rank == 0 {
                format!("{element}* {name} = nullptr;")
            } else {
                format!("Array<{element}, {rank}> {name};")
            });
        }
        if is_team || declared.space != Space::Shared && is_automatic(self.program, variable) {
            let space =
                if is_team { self.scope.team_space.clone() } else { self.scope.workspace.clone() };
            let bounds = self.declared_bounds(bounds);
            let name = self.bind(variable);
            let holder = if rank == 0 {
                self.lasting_name(&format!("{name}_storage"))
            } else {
                name.clone()
            };
            self.code.line(format!(
                "Automatic<{element}, {}> {holder}({space}, {});",
                rank.max(1),
                if rank == 0 { "1" } else { &bounds }
            ));
            default.inspect(|value| {
                self.code.line(format!("{}({holder}, {value});", self.builtin("fill_with")))
            });
            if rank == 0 {
                self.code.line(format!("{element}& {name} = {holder}(1);"));
            }
        } else if declared.space == Space::Shared
            && rank > 0
            && constant_count(self.program, variable).is_none()
        {
            let memory = self.scope.shared_memory.clone().unwrap_or_else(|| {
                let memory = self.lasting_name("shared");
                self.code.line(format!("SharedMemory {memory};"));
                self.scope.shared_memory.insert(memory).clone()
            });
            let method =
                if bounds.iter().all(|bounds| bounds.upper.is_some()) { "take" } else { "rest" };
            let bounds = self.declared_bounds(bounds);
            let name = self.bind(variable);
            self.code.line(format!("const auto {name} = {memory}.{method}<{element}>({bounds});"));
        } else {
            let (ty, name) = (self.holding_type(variable), self.bind(variable));
            self.code.line(match default {
                _ if declared.space == Space::Shared => format!("__shared__ {ty} {name};"),
                Some(value) if rank == 0 => format!("{ty} {name} = {value};"),
                Some(value) => format!("auto {name} = {ty}::filled({value});"),
                None => format!("{ty} {name}{};", self.first_value(variable)),
            });
        }
    }
}

fn has_defaults(program: &Program, ty: Type) -> bool {
    let Type::Derived(id) = ty else { return false };
    program[id].members.iter().map(|&member| &program[member]).any(|member| {
        member.initial.is_some()
            || member.indirection == Indirection::Allocatable
            || member.indirection == Indirection::Direct && has_defaults(program, member.ty)
    })
}
