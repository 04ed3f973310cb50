//! Variables and their parts, and other expressions that are used through a reference.

use itertools::Itertools;

use super::expressions::text_literal;
use super::facts::is_plain;
use super::printer::{Binding, Form, Path, Printer};
use super::types::has_descriptor;
use crate::ir::*;

/// What the host does with a designator's data, and so what it must first get from a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// Nothing: only its address or its bounds matter.
    Peek,
    Read,
    Write,
    /// Read or written during a call that may launch, and so pinned until the statement ends.
    Lend {
        is_written: bool,
    },
}

impl Use {
    pub fn method(self, is_scalar: bool) -> &'static str {
        match (self, is_scalar) {
            (Self::Peek, false) => "peek",
            (Self::Read, false) => "at",
            (Self::Write, false) => "at_mut",
            (Self::Lend { is_written: false }, false) => "read().at",
            (Self::Lend { is_written: true }, false) => "write().at_mut",
            (Self::Peek, true) => "peek_target",
            (Self::Read, true) => "target",
            (Self::Write, true) => "target_mut",
            (Self::Lend { is_written: false }, true) => "read().target",
            (Self::Lend { is_written: true }, true) => "write().target_mut",
        }
    }
}

impl Printer<'_> {
    /// A designator, or any other expression, as `&dyn Data`. A designator's data is not touched.
    /// A plain scalar that is not in memory is only for reading.
    pub fn data(&mut self, expr: &Expr) -> String {
        self.data_for(expr, Use::Peek)
    }

    /// As `data`, for the runtime to read on the host.
    pub fn readable_data(&mut self, expr: &Expr) -> String {
        self.data_for(expr, Use::Read)
    }

    pub fn data_for(&mut self, expr: &Expr, usage: Use) -> String {
        if let Some(Binding { name, form, is_optional: true, .. }) = self.whole_binding(expr) {
            return match expr.ty {
                Type::Logical(_) if form == Form::Value => {
                    format!("&{name}.map({}::from)", self.element_type(expr.ty))
                }
                _ => format!("&{name}"),
            };
        }
        let is_unsized = expr.rank == 0 && (expr.ty == Type::Character || self.is_any_rank(expr));
        let path = match &expr.kind {
            ExprKind::Null => return "&Place::absent()".to_owned(),
            ExprKind::Text(kernel) if matches!(expr.ty, Type::Procedure(_)) => {
                self.import("kernels");
                return format!("&kernels::{}", String::from_utf8_lossy(kernel).to_uppercase());
            }
            ExprKind::Text(bytes) if std::str::from_utf8(bytes).is_ok() => {
                return format!("&{}", text_literal(bytes));
            }
            ExprKind::ArrayConstructor(items, _)
                if usage == Use::Read && is_list_of_numbers(expr) =>
            {
                let mut is_first = true;
                let values = items
                    .iter()
                    .flat_map(value_of)
                    .map(|value| self.term(value, std::mem::take(&mut is_first)).text);
                return format!("&[{}]", values.collect_vec().join(", "));
            }
            _ if matches!(expr.ty, Type::Procedure(_)) => self.procedure_value(expr),
            ExprKind::Variable(id) if expr.ty == Type::Any => self.variable(*id, usage),
            _ if self.is_descriptor(expr) => self.descriptor(expr, usage),
            ExprKind::Element(array, _) if usage == Use::Peek && !self.is_inline(array) => {
                self.descriptor(expr, usage)
            }
            _ if is_plain(expr.ty) && !self.is_in_memory(expr) => {
                return match expr.ty {
                    Type::Logical(kind) if kind != 4 || usage != Use::Read => {
                        format!("&{}::from({})", self.element_type(expr.ty), self.value(expr))
                    }
                    _ => format!("&{}", self.operand(expr)),
                };
            }
            _ => self.object(expr, usage),
        };
        if is_unsized { format!("&{path}") } else { path.borrowed() }
    }

    /// A character or derived-type scalar to read, as `&Text` or `&Record`.
    pub fn reference(&mut self, expr: &Expr) -> String {
        self.object(expr, Use::Read).borrowed()
    }

    /// The binding of an expression that is one whole variable.
    pub fn whole_binding(&mut self, expr: &Expr) -> Option<Binding> {
        match expr.kind {
            ExprKind::Variable(variable) => self.lookup(variable),
            _ => None,
        }
    }

    /// Whether a numeric or logical scalar has a `Var`.
    pub fn is_in_memory(&mut self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Variable(id) => {
                self.lookup(*id).is_some_and(|binding| binding.form != Form::Value)
            }
            ExprKind::ComplexPart(whole, _) => self.is_in_memory(whole),
            ExprKind::Element(..) | ExprKind::Member(..) => true,
            _ => self.is_descriptor(expr),
        }
    }

    pub fn is_any_rank(&self, expr: &Expr) -> bool {
        matches!(expr.kind, ExprKind::Variable(id) if self.program[id].shape == Shape::AnyRank)
    }

    /// Whether it is an array, or a scalar that is reached through a descriptor.
    pub fn is_descriptor(&self, expr: &Expr) -> bool {
        match &expr.kind {
            _ if expr.rank > 0 || matches!(expr.ty, Type::Class(_)) => true,
            ExprKind::Variable(id) => match self.scope.bindings.get(id) {
                Some(binding) => binding.form == Form::Descriptor,
                None => has_descriptor(&self.program[*id]),
            },
            ExprKind::Section(..) => true,
            ExprKind::Member(_, member) => has_descriptor(&self.program[*member]),
            ExprKind::Call(call) => {
                let result = self.program[self.program.interface(&call.callee)].result;
                result.is_some_and(|result| has_descriptor(&self.program[result]))
            }
            _ => false,
        }
    }

    /// Whether it is an array member that lies inside its record.
    pub fn is_inline(&self, array: &Expr) -> bool {
        matches!(&array.kind, ExprKind::Member(record, member)
            if record.rank == 0 && self.program[*member].indirection == Indirection::Direct)
    }

    /// A whole allocatable or pointer that is about to be allocated or pointed elsewhere.
    pub fn rebindable(&mut self, expr: &Expr) -> Path {
        match &expr.kind {
            ExprKind::Member(record, _) => {
                let record = self.object(record, Use::Write);
                self.part(&record.text, expr)
            }
            ExprKind::Variable(id) => self.variable(*id, Use::Write),
            _ => self.descriptor(expr, Use::Write),
        }
    }

    fn variable(&mut self, id: VarId, usage: Use) -> Path {
        let variable = &self.program[id];
        match (self.lookup(id), &variable.initial) {
            (Some(Binding { name, form: Form::Literal, .. }), _) => {
                Path::reference(format!("{}({name})", self.builtin("text")))
            }
            (Some(Binding { name, is_optional: true, .. }), _) => {
                Path::reference(format!("{name}.given()"))
            }
            (Some(Binding { name, is_reference, .. }), _) => Path { text: name, is_reference },
            (None, Some(initial)) if variable.storage == Storage::Constant => match &variable.shape
            {
                Shape::Explicit(bounds) => {
                    let (element, bounds) = (self.element_type(variable.ty), self.bounds(bounds));
                    let empty = match self.length(variable) {
                        Some(length) => format!("Array::blank({length}, {bounds})"),
                        None => {
                            format!("Array::<{element}, {}>::work({bounds})", variable.shape.rank())
                        }
                    };
                    Path::owned(format!("{empty}.holding({})", self.readable_data(initial)))
                }
                _ => self.object(initial, usage),
            },
            _ => Path::owned(
                self.unprintable(format_args!("`{}`, which is not in scope", variable.name)),
            ),
        }
    }

    /// A scalar as a `Var`, characters or a record.
    pub fn object(&mut self, expr: &Expr, usage: Use) -> Path {
        match &expr.kind {
            ExprKind::Element(array, indices) => {
                let method = if self.is_inline(array) { "at" } else { usage.method(false) };
                let (array, indices) = (self.indexable(array, usage), self.subscripts(indices));
                Path::reference(format!("{array}.{method}({indices})"))
            }
            _ if self.is_descriptor(expr) => Path::reference(format!(
                "{}.{}()",
                self.descriptor(expr, usage),
                usage.method(true)
            )),
            _ if is_plain(expr.ty) && !self.is_in_memory(expr) => Path::owned(format!(
                "Var::<{}>::new({})",
                self.element_type(expr.ty),
                self.value(expr)
            )),
            ExprKind::Variable(id) => self.variable(*id, usage),
            ExprKind::Member(parent, _)
            | ExprKind::Substring(parent, ..)
            | ExprKind::ComplexPart(parent, _) => {
                let parent = self.object(parent, usage).text;
                self.part(&if parent.ends_with('}') { format!("({parent})") } else { parent }, expr)
            }
            ExprKind::Text(bytes) => {
                Path::reference(format!("{}({})", self.builtin("text"), text_literal(bytes)))
            }
            ExprKind::Binary(BinaryOp::Concat, ..) => {
                let mut pieces = Vec::new();
                concatenated(expr, &mut pieces);
                let pieces = pieces.into_iter().map(|piece| self.reference(piece)).join(", ");
                Path::owned(format!("{}(&[{pieces}])", self.builtin("concat")))
            }
            ExprKind::Value(inner) => Path::owned(self.copy(inner)),
            ExprKind::Convert(inner) => self.object(inner, usage),
            ExprKind::Call(call) => Path::owned(self.call(call)),
            ExprKind::Intrinsic(intrinsic, arguments) => {
                self.intrinsic_object(*intrinsic, arguments, expr)
            }
            ExprKind::StructureConstructor(values) => Path::owned(self.structure(expr.ty, values)),
            other => Path::owned(self.unprintable(format_args!("{other:?} as an object"))),
        }
    }

    /// The last step of a designator, applied to one object.
    fn part(&mut self, parent: &str, expr: &Expr) -> Path {
        match &expr.kind {
            ExprKind::Member(_, member) => {
                Path::owned(format!("{parent}.{}", self.symbols.member(*member)))
            }
            ExprKind::Element(_, indices) => {
                Path::reference(format!("{parent}.at({})", self.subscripts(indices)))
            }
            ExprKind::ComplexPart(_, Part::Real) => Path::reference(format!("{parent}.re()")),
            ExprKind::ComplexPart(_, Part::Imaginary) => Path::reference(format!("{parent}.im()")),
            ExprKind::Substring(_, first, last) => {
                let first = first.as_ref().map_or("1".to_owned(), |first| self.typed(first));
                Path::reference(match last {
                    Some(last) => format!("{parent}.substring({first}, {})", self.typed(last)),
                    None => format!("{parent}.substring_from({first})"),
                })
            }
            other => Path::owned(self.unprintable(format_args!("{other:?} as a part"))),
        }
    }

    /// A character or derived-type value that owns its storage.
    pub fn copy(&mut self, expr: &Expr) -> String {
        let path = self.object(expr, Use::Read);
        match expr.ty {
            _ if !path.is_reference && expr.parent().is_none() && !expr.is_designator() => {
                path.text
            }
            Type::Character => format!("Str::of({})", path.borrowed()),
            _ => format!("{path}.copy()"),
        }
    }

    /// What `.get`, `.set` and `.at` are called on: a loop's guard if there is one.
    pub fn indexable(&mut self, array: &Expr, usage: Use) -> String {
        let views = array.whole().and_then(|whole| self.scope.views.get(&whole));
        if let Some((_, view)) =
            views.and_then(|views| views.iter().rfind(|(viewed, _)| viewed == array))
        {
            return view.clone();
        }
        match &array.kind {
            ExprKind::Member(record, _) if self.is_inline(array) => {
                let record = self.object(record, usage);
                self.part(&record.text, array).text
            }
            _ => self.descriptor(array, usage).text,
        }
    }

    /// An array, or a scalar as an array of rank 0. A whole allocatable or pointer is itself.
    /// `usage` applies to the record around an inline array, as no descriptor owns that.
    pub fn descriptor(&mut self, expr: &Expr, usage: Use) -> Path {
        let is_projection = |parent: &Expr| match expr.kind {
            ExprKind::Element(..) => expr.rank > 0,
            ExprKind::Section(..) => false,
            _ => parent.rank > 0,
        };
        match &expr.kind {
            ExprKind::Variable(_) if expr.ty == Type::Any => {
                Path::owned(format!("Data::place({}).any_rank::<Unlimited>()", self.data(expr)))
            }
            _ if expr.parent().is_some_and(is_projection) => self.projection(expr, usage),
            ExprKind::Variable(id) if self.is_descriptor(expr) => self.variable(*id, usage),
            ExprKind::Member(record, _) if self.is_inline(expr) && expr.rank > 0 => {
                let record = self.object(record, usage);
                Path::owned(format!("{}.array()", self.part(&record.text, expr)))
            }
            ExprKind::Member(record, _) if !self.is_inline(expr) => {
                // Descriptors are always valid on the host.
                let record = self.object(record, Use::Peek);
                self.part(&record.text, expr)
            }
            ExprKind::Element(array, indices) if !self.is_inline(array) => {
                let (array, indices) = (self.descriptor(array, usage), self.subscripts(indices));
                Path::owned(format!("{array}.element({indices})"))
            }
            ExprKind::Section(array, _) if self.is_any_rank(array) => {
                let (array, element) = (self.descriptor(array, usage), self.element_type(expr.ty));
                Path::owned(format!("{array}.place().array::<{element}, {}>()", expr.rank))
            }
            ExprKind::Section(array, subscripts) => {
                let array = self.descriptor(array, usage);
                Path::owned(format!(
                    "{array}.section::<{}>({})",
                    expr.rank,
                    self.section(subscripts)
                ))
            }
            ExprKind::Call(call) if self.is_descriptor(expr) => Path::owned(self.call(call)),
            ExprKind::ArrayConstructor(items, length) => {
                Path::owned(self.constructor(expr.ty, items, length.as_deref()))
            }
            ExprKind::Value(inner) if self.is_descriptor(inner) => {
                let copy = format!("{}.copy()", self.descriptor(inner, Use::Read));
                Path::owned(from_one(copy, expr.rank))
            }
            ExprKind::Convert(inner) if !is_plain(expr.ty) => {
                self.descriptor_as(inner, expr.ty, usage)
            }
            ExprKind::Convert(inner) if expr.rank > 0 => Path::owned(format!(
                "{}.converted::<{}>()",
                self.descriptor(inner, Use::Read),
                self.element_type(expr.ty)
            )),
            ExprKind::Intrinsic(intrinsic, arguments) if self.is_descriptor(expr) => {
                Path::owned(self.array_intrinsic(*intrinsic, arguments, expr))
            }
            _ if self.is_descriptor(expr) => {
                Path::owned(self.unprintable(format_args!("{expr:?} as an array")))
            }
            _ => Path::owned(self.scalar_descriptor(expr, expr.ty, usage)),
        }
    }

    /// `descriptor`, whose data lasts to the end of the block even if it is a function's result.
    pub fn lasting_descriptor(&mut self, expr: &Expr, usage: Use) -> Path {
        let path = self.descriptor(expr, usage);
        let ExprKind::Call(call) = &expr.kind else { return path };
        let result = self.program[self.program.interface(&call.callee)].result;
        if result.is_none_or(|result| self.program[result].indirection != Indirection::Allocatable)
        {
            return path;
        }
        let name = self.temporary("result");
        self.code.line(format!("let {name} = {path};"));
        Path::owned(name)
    }

    fn scalar_descriptor(&mut self, expr: &Expr, ty: Type, usage: Use) -> String {
        let data = match expr.kind {
            ExprKind::Variable(_) | ExprKind::Text(_) if !is_plain(expr.ty) => {
                self.data_for(expr, usage)
            }
            _ if expr.ty == Type::Character => format!("&{}", self.object(expr, usage)),
            _ => self.object(expr, usage).borrowed(),
        };
        format!("Class::<{}>::over({data})", self.element_type(ty))
    }

    /// `descriptor`, for a dummy, pointer or alias whose declared type is `ty`.
    pub fn descriptor_as(&mut self, expr: &Expr, ty: Type, usage: Use) -> Path {
        let declared = |ty: Type| match ty {
            Type::Class(Some(id)) => Type::Derived(id),
            ty => ty,
        };
        if !self.is_descriptor(expr) && !matches!(expr.kind, ExprKind::Element(..)) {
            return Path::owned(self.scalar_descriptor(expr, ty, usage));
        }
        let mut path = self.descriptor(expr, usage);
        if declared(ty) != declared(expr.ty) {
            path = Path::owned(format!("{path}.cast::<{}>()", self.element_type(ty)));
        }
        if matches!((ty, expr.ty), (Type::Derived(_), Type::Class(_))) {
            path = Path::owned(format!("{path}.declared()"));
        }
        path
    }

    /// `cells%mass`: the steps after the array are applied to each element.
    fn projection(&mut self, expr: &Expr, usage: Use) -> Path {
        let mut steps = vec![expr];
        let mut array = expr.parent().unwrap_or(expr);
        while let Some(parent) = array.parent()
            && parent.rank > 0
            && !matches!(array.kind, ExprKind::Section(..))
        {
            steps.push(array);
            array = parent;
        }
        let (array, each) = (self.descriptor(without_colons(array), usage), self.temporary("each"));
        let part = steps
            .into_iter()
            .rev()
            .fold(Path::reference(each.clone()), |path, step| self.part(&path.text, step));
        let part = if expr.ty == Type::Character && !part.is_reference {
            format!("&*{part}")
        } else {
            part.borrowed()
        };
        Path::owned(format!("{array}.project(|{each}| {part})"))
    }

    /// `[i, j]`, in one integer type.
    pub fn subscripts(&mut self, indices: &[Expr]) -> String {
        let ty = self.common_integer(indices.iter());
        format!("[{}]", indices.iter().map(|index| self.integer_as(index, ty)).join(", "))
    }

    /// `s![i, 2..=n]`
    pub fn section(&mut self, subscripts: &[Subscript]) -> String {
        let subscript = |subscript: &Subscript| match subscript {
            Subscript::Index(index) => self.typed(index),
            Subscript::Range { first, last, step } => {
                let ty = self.common_integer(first.iter().chain(last));
                let first =
                    first.as_ref().map(|first| self.integer_as(first, ty)).unwrap_or_default();
                let last = last
                    .as_ref()
                    .map(|last| format!("={}", self.integer_as(last, ty)))
                    .unwrap_or_default();
                let step =
                    step.as_ref().map(|step| format!("; {}", self.typed(step))).unwrap_or_default();
                format!("{first}..{last}{step}")
            }
        };
        format!("s![{}]", subscripts.iter().map(subscript).join(", "))
    }

    fn constructor(&mut self, ty: Type, items: &[ListItem], length: Option<&Expr>) -> String {
        let Some(values) = items.iter().map(value_of).collect::<Option<Vec<_>>>() else {
            return self.unprintable("an implied DO in an array constructor");
        };
        let array = format!("Array::<{}, 1>", self.element_type(ty));
        if is_plain(ty) && values.iter().all(|value| value.rank == 0) {
            return format!(
                "{array}::of(&[{}])",
                values.iter().map(|value| self.value(value)).join(", ")
            );
        }
        let items = values.iter().map(|value| self.readable_data(value)).join(", ");
        match length {
            Some(length) => format!("{array}::padded({}, &[{items}])", self.typed(length)),
            None => format!("{array}::joined(&[{items}])"),
        }
    }
}

fn value_of(item: &ListItem) -> Option<&Expr> {
    if let ListItem::Value(value) = item { Some(value) } else { None }
}

/// Whether a Rust array can stand for an array constructor.
fn is_list_of_numbers(list: &Expr) -> bool {
    let ExprKind::ArrayConstructor(items, _) = &list.kind else { return false };
    matches!(list.ty, Type::Integer(_) | Type::Real(_) | Type::Complex(_))
        && !items.is_empty()
        && items
            .iter()
            .all(|item| value_of(item).is_some_and(|value| value.rank == 0 && value.ty == list.ty))
}

/// `a` for `a(:,:)`, where its lower bounds do not matter.
pub fn without_colons(array: &Expr) -> &Expr {
    let is_colon = |subscript: &Subscript| {
        matches!(subscript, Subscript::Range { first: None, last: None, step: None })
    };
    match &array.kind {
        ExprKind::Section(whole, subscripts)
            if whole.rank == array.rank && subscripts.iter().all(is_colon) =>
        {
            whole
        }
        _ => array,
    }
}

/// An array with lower bounds of 1, as the value of an expression has.
pub fn from_one(array: String, rank: u8) -> String {
    if rank == 0 { array } else { format!("{array}.rebase([1; {rank}])") }
}

fn concatenated<'e>(expr: &'e Expr, pieces: &mut Vec<&'e Expr>) {
    if let ExprKind::Binary(BinaryOp::Concat, left, right) = &expr.kind {
        concatenated(left, pieces);
        concatenated(right, pieces);
    } else {
        pieces.push(expr);
    }
}
