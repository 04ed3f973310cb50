//! The declarations of constants, statics, locals and COMMON variables.

use itertools::Itertools;

use super::facts::is_plain;
use super::printer::{Form, Printer};
use super::symbols::Item;
use super::types::has_descriptor;
use crate::emit::Code;
use crate::ir::*;

impl Printer<'_> {
    /// How a variable that is no dummy or alias is stored.
    pub fn form(&self, id: VarId) -> Form {
        let variable = &self.program[id];
        match variable.storage {
            _ if has_descriptor(variable) => Form::Descriptor,
            Storage::Constant => match &variable.initial {
                Some(value) if self.is_rust_constant(value) => Form::Value,
                Some(Expr { kind: ExprKind::Text(bytes), .. })
                    if self.is_whole_text(variable, bytes) =>
                {
                    Form::Literal
                }
                _ => Form::Object,
            },
            Storage::Local | Storage::Dummy if is_plain(variable.ty) => {
                let is_shared =
                    self.facts.needs_cell(id) || self.facts.is_module_item(self.program, id);
                if is_shared { Form::Object } else { Form::Value }
            }
            _ => Form::Object,
        }
    }

    fn is_whole_text(&self, variable: &Variable, bytes: &[u8]) -> bool {
        let length = match &variable.length {
            Some(Length::Explicit(length)) => self.program.constant_integer(length),
            _ => Some(bytes.len() as i64),
        };
        bytes.is_ascii() && length == Some(bytes.len() as i64)
    }

    fn is_rust_constant(&self, value: &Expr) -> bool {
        use BinaryOp::*;
        let is_real_or_whole =
            |value: &Expr| is_plain(value.ty) && !matches!(value.ty, Type::Complex(_));
        match &value.kind {
            ExprKind::Integer(_)
            | ExprKind::Real(_)
            | ExprKind::Complex(..)
            | ExprKind::Logical(_) => true,
            ExprKind::Variable(id) => {
                self.program[*id].storage == Storage::Constant && self.form(*id) == Form::Value
            }
            _ if !is_real_or_whole(value) => false,
            ExprKind::Unary(_, inner) | ExprKind::Value(inner) | ExprKind::Convert(inner) => {
                is_real_or_whole(inner) && self.is_rust_constant(inner)
            }
            ExprKind::Binary(op, left, right) if !matches!(op, Power | Concat) => {
                is_real_or_whole(left)
                    && self.is_rust_constant(left)
                    && self.is_rust_constant(right)
            }
            _ => false,
        }
    }

    /// The type of the storage of a variable, and the expression that makes it.
    fn storage(&mut self, id: VarId) -> (String, String) {
        let variable = &self.program[id];
        let initial = variable.initial.as_ref().filter(|initial| initial.kind != ExprKind::Null);
        if let (true, Shape::Explicit(bounds)) = (self.is_work_array(id), &variable.shape) {
            let ty = format!("Work<{}, {}>", self.element_type(variable.ty), bounds.len());
            return (ty, format!("Work::new({})", self.bounds(bounds)));
        }
        if has_descriptor(variable) {
            return (self.descriptor_type(variable), self.new_descriptor(id, initial));
        }
        let form = self.form(id);
        let value = match (initial, variable.ty) {
            (Some(initial), Type::Procedure(_)) => {
                format!("{}.clone()", self.procedure_value(initial))
            }
            (None, Type::Procedure(_)) => "Procedure::default()".to_owned(),
            (Some(Expr { kind: ExprKind::Text(bytes), .. }), _) if form == Form::Literal => {
                return ("&str".to_owned(), super::expressions::text_literal(bytes));
            }
            (Some(initial), Type::Character) => match self.length(variable) {
                Some(length) => format!("Str::padded({length}, {})", self.reference(initial)),
                None => format!("Str::of({})", self.reference(initial)),
            },
            (None, Type::Character) => {
                let length = self.length(variable);
                format!(
                    "Str::blank({})",
                    length.unwrap_or_else(|| self.unprintable("an assumed length"))
                )
            }
            (Some(initial), _) => self.value(initial),
            (None, Type::Integer(_)) => "0".to_owned(),
            (None, Type::Real(_)) => "0.0".to_owned(),
            (None, Type::Complex(_)) => "Complex::ZERO".to_owned(),
            (None, Type::Logical(_)) => "false".to_owned(),
            (None, ty) if self.is_boxed(id) => {
                return (
                    format!("Boxed<{}>", self.element_type(ty)),
                    "Boxed::default()".to_owned(),
                );
            }
            (None, ty) => format!("{}::new()", self.element_type(ty)),
        };
        self.stored(id, form, value)
    }

    /// The type and the maker of a scalar variable with this value.
    pub fn stored(&mut self, id: VarId, form: Form, value: String) -> (String, String) {
        let ty = self.program[id].ty;
        let is_boxed = self.is_boxed(id);
        match ty {
            _ if form == Form::Value => (self.value_type(ty), value),
            _ if is_boxed && is_plain(ty) => {
                (format!("Boxed<{}>", self.element_type(ty)), format!("Boxed::of({value})"))
            }
            _ if is_boxed => {
                let borrow = if ty == Type::Character { "&*" } else { "&" };
                (
                    format!("Boxed<{}>", self.element_type(ty)),
                    format!("Boxed::new({borrow}{value})"),
                )
            }
            _ if is_plain(ty) => (self.object_type(ty), format!("Var::new({value})")),
            _ => (self.value_type(ty), value),
        }
    }

    pub fn is_work_array(&self, id: VarId) -> bool {
        let Variable { storage, ty, initial, owner, .. } = &self.program[id];
        *storage == Storage::Local
            && is_plain(*ty)
            && initial.is_none()
            && !self.facts.effects.is_addressed(id)
            && !matches!(owner, Owner::Procedure(owner) if self.program[*owner].result == Some(id))
    }

    pub fn is_boxed(&self, id: VarId) -> bool {
        self.facts.effects.is_addressed(id) && !matches!(self.program[id].ty, Type::Procedure(_))
    }

    fn new_descriptor(&mut self, id: VarId, initial: Option<&Expr>) -> String {
        let variable = &self.program[id];
        let Shape::Explicit(bounds) = &variable.shape else {
            return match (variable.indirection, initial) {
                (Indirection::Pointer, Some(target)) => {
                    format!("Pointer::to({})", self.data(target))
                }
                (Indirection::Pointer, None) => "Pointer::new()".to_owned(),
                (Indirection::Allocatable, _) => "Allocatable::new()".to_owned(),
                (Indirection::Direct, _) => self.unprintable(format_args!("`{}`", variable.name)),
            };
        };
        let bounds = self.bounds(bounds);
        let is_private = variable.storage == Storage::Local && !self.facts.effects.is_addressed(id);
        let empty = match (self.length(variable), initial) {
            (Some(length), _) => format!("Array::blank({length}, {bounds})"),
            (None, Some(first)) if variable.ty == Type::Character => {
                format!("Array::blank({}, {bounds})", self.length_of(first))
            }
            _ if is_private => format!("Array::work({bounds})"),
            _ => format!("Array::new({bounds})"),
        };
        match initial {
            Some(initial) => format!("{empty}.holding({})", self.readable_data(initial)),
            None => empty,
        }
    }

    /// The length that a character variable is declared with.
    pub fn length(&mut self, variable: &Variable) -> Option<String> {
        match &variable.length {
            Some(Length::Explicit(length)) => Some(self.value(length)),
            _ => None,
        }
    }

    /// `[1..=n, 0..=m]`, or `()` for a scalar.
    pub fn bounds(&mut self, bounds: &[Bounds]) -> String {
        if bounds.is_empty() {
            return "()".to_owned();
        }
        let all =
            bounds.iter().flat_map(|Bounds { lower, upper }| [lower].into_iter().chain(upper));
        let ty = self.common_integer(all);
        let range = |Bounds { lower, upper }: &Bounds| {
            let upper = match upper {
                Some(upper) => self.integer_as(upper, ty),
                None if ty == Type::INTEGER => "STAR".to_owned(),
                None => "STAR.into()".to_owned(),
            };
            format!("{}..={upper}", self.integer_as(lower, ty))
        };
        format!("[{}]", bounds.iter().map(range).join(", "))
    }

    /// Constants, and variables that are Rust statics.
    pub fn items(&mut self, variables: &[VarId]) {
        let mut is_open = false;
        for &id in variables {
            let variable = &self.program[id];
            let is_constant = matches!(self.form(id), Form::Value | Form::Literal);
            let is_static = !is_constant && !matches!(variable.storage, Storage::Area(..));
            if is_open && !is_static {
                self.code.close();
            } else if !is_open && is_static {
                self.code.open("globals!");
            }
            is_open = is_static;
            self.code.at(variable.span);
            self.code.comments(&variable.comments);
            if matches!(variable.storage, Storage::Area(..)) {
                continue;
            }
            let (ty, value) = self.storage(id);
            let (visibility, name) = match self.scope.bindings.get(&id) {
                Some(binding) => ("", binding.name.as_str()),
                None => ("pub ", self.symbols.item(Item::Variable(id)).1),
            };
            let keyword = if is_constant { "const " } else { "" };
            let has_default = is_plain(variable.ty) && variable.shape == Shape::Scalar
                || variable.indirection != Indirection::Direct && has_descriptor(variable);
            let is_unset =
                variable.initial.as_ref().is_none_or(|value| value.kind == ExprKind::Null);
            let value = if has_default && is_unset { String::new() } else { format!(" = {value}") };
            self.code.line(format!("{visibility}{keyword}{name}: {ty}{value};"));
        }
        if is_open {
            self.code.close();
        }
        self.code.end_comments();
    }

    /// Names the variables that a procedure or a block declares.
    pub fn bind_locals(&mut self, variables: &[VarId]) {
        for &id in variables {
            let is_elsewhere = self.facts.is_module_item(self.program, id)
                || matches!(self.program[id].storage, Storage::Area(..) | Storage::Alias)
                || self.program[id].storage != Storage::Constant
                    && self.facts.is_only_an_index(self.program, id);
            if !is_elsewhere && !self.scope.bindings.contains_key(&id) {
                self.bind(id, self.form(id));
            }
        }
    }

    /// Finds the scalars that need no declaration of their own. One with comments keeps it.
    pub fn declare_late(&mut self, variables: &[VarId], body: &[Stmt], result: Option<VarId>) {
        let is_candidate = |id: &VarId| {
            let Variable { storage, comments, .. } = &self.program[*id];
            *storage == Storage::Local
                && comments.beside.is_none()
                && comments.above.iter().all(Option::is_none)
                && !self.facts.is_captured(*id)
                && self.scope.bindings.get(id).is_some_and(|binding| binding.form == Form::Value)
        };
        let mut candidates: rustc_hash::FxHashSet<_> =
            variables.iter().copied().filter(is_candidate).collect();
        for &other in variables {
            self.program[other].operands(&mut |bound, access| {
                bound.walk(access, &mut |expr, _| {
                    if let Some(named) = expr.root() {
                        candidates.remove(&named);
                    }
                });
            });
        }
        if !candidates.is_empty() {
            let late =
                super::definitions::declared_by_assignment(self.program, candidates, body, result);
            self.scope.late.extend(late.into_iter().map(|id| (id, false)));
        }
    }

    /// The declaration of a local, once all that may use it has been printed. One that nothing
    /// uses leaves only its comments.
    pub fn local(&mut self, id: VarId) -> Code {
        let variable = &self.program[id];
        self.apart(|this| {
            if this.facts.is_module_item(this.program, id) {
                return this.after_declaration(id);
            }
            let binding = this.scope.bindings.get(&id).cloned();
            let is_finalised = this.is_finalised(id);
            let is_needed =
                this.scope.used.contains(&id) && !this.scope.late.contains_key(&id) || is_finalised;
            match (binding, variable.storage) {
                (Some(_), Storage::Constant) => this.items(&[id]),
                (Some(_), Storage::Static) if is_needed => {
                    this.items(&[id]);
                    this.after_declaration(id);
                }
                (Some(binding), Storage::Local) if is_needed => {
                    this.code.at(variable.span);
                    this.code.comments(&variable.comments);
                    let (ty, value) = this.storage(id);
                    this.declare(id, &ty, &value);
                    if is_finalised {
                        let (name, finalise) = (&binding.name, this.builtin("finalise_on_exit"));
                        this.code.line(format!("let _{name} = {finalise}(&{name});"));
                    }
                    this.after_declaration(id);
                }
                _ => this.comments_alone(variable),
            }
        })
    }

    /// The comments of a declaration that leaves no code. The one beside it says whose it is.
    pub fn comments_alone(&mut self, variable: &Variable) {
        let mut comments = variable.comments.clone();
        let name = variable.name.to_ascii_lowercase();
        comments.beside = comments.beside.map(|text| format!(" {name}: {}", text.trim_start()));
        self.code.comments(&comments);
    }

    /// A `let` that names the type once.
    pub fn declare(&mut self, id: VarId, ty: &str, value: &str) {
        let mutable = if self.scope.assigned.contains(&id) { "mut " } else { "" };
        let name = &self.scope.bindings[&id].name;
        let (family, arguments) = ty.split_at(ty.find('<').unwrap_or(ty.len()));
        let declaration = match value.strip_prefix(family).filter(|rest| rest.starts_with("::")) {
            Some(_) if arguments.is_empty() => format!(" = {value}"),
            Some(rest) if !rest.starts_with("::<") => format!(" = {family}::{arguments}{rest}"),
            _ if matches!((ty, value), ("i32", "0") | ("f64", "0.0") | ("bool", "false")) => {
                format!(" = {value}")
            }
            _ => format!(": {ty} = {value}"),
        };
        self.code.line(format!("let {mutable}{name}{declaration};"));
    }

    fn is_finalised(&self, id: VarId) -> bool {
        let variable = &self.program[id];
        let Owner::Procedure(owner) = variable.owner else { return false };
        self.facts.has_finalisers
            && variable.storage == Storage::Local
            && variable.indirection == Indirection::Direct
            && !variable.attributes.temporary
            && self.program[owner].result != Some(id)
            && !(Some(owner) == self.program.main && self.program[owner].locals.contains(&id))
            && self.has_finaliser(variable.ty)
    }

    pub fn has_finaliser(&self, ty: Type) -> bool {
        let Type::Derived(id) = ty else { return false };
        let members = self.program[id].members.iter().map(|&member| &self.program[member]);
        let mut inline = members.filter(|member| member.indirection == Indirection::Direct);
        !self.program[id].finalisers.is_empty()
            || inline.any(|member| self.has_finaliser(member.ty))
    }

    pub fn bind_area_variable(&mut self, id: VarId) {
        let form = self.form(id);
        self.bind(id, form).is_reference =
            form == Form::Object || self.program[id].indirection != Indirection::Direct;
        self.scope.area_variables.insert(id);
    }

    /// The views of COMMON and equivalenced storage that the function uses. `path` leads to it.
    pub fn area_views(&mut self, path: &str) {
        for id in std::mem::take(&mut self.scope.area_variables) {
            let variable = &self.program[id];
            let (Storage::Area(area, offset), true) =
                (variable.storage, self.scope.used.contains(&id))
            else {
                continue;
            };
            path.strip_suffix("::").into_iter().for_each(|module| self.import(module));
            let element = self.element_type(variable.ty);
            let length = match &variable.length {
                Some(Length::Explicit(length)) => Some(self.constant(length)),
                _ => None,
            };
            let view = match (&variable.shape, length) {
                _ if variable.indirection != Indirection::Direct => {
                    format!("pointer::<{element}, {}>({offset})", variable.shape.rank())
                }
                (Shape::Explicit(bounds), Some(length)) => {
                    format!("texts({offset}, {length}, {})", self.bounds(bounds))
                }
                (Shape::Explicit(bounds), None) => {
                    format!(
                        "array::<{element}, {}>({offset}, {})",
                        bounds.len(),
                        self.bounds(bounds)
                    )
                }
                (_, Some(length)) => format!("text({offset}, {length})"),
                (_, None) => format!("scalar::<{element}>({offset})"),
            };
            let (name, area) = (&self.scope.bindings[&id].name, self.symbols.area(area));
            self.code.at(variable.span);
            self.code.line(format!("let {name} = {path}{area}.{view};"));
        }
    }
}
