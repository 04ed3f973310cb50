//! ALLOCATE and DEALLOCATE.

use super::designators::{Use, from_one};
use super::expressions::is_untyped;
use super::facts::is_plain;
use super::printer::Printer;
use crate::ir::*;

impl Printer<'_> {
    pub fn allocate(&mut self, allocate: &Allocate) {
        if let Some(source) =
            allocate.source.as_ref().filter(|source| self.is_filling(allocate, source))
        {
            return self.with_status(&allocate.status, &allocate.message, |this| {
                for (object, bounds) in &allocate.objects {
                    this.allocate_one(allocate, object, bounds, None);
                    let call = match allocate.status {
                        None => format!("fill({})", this.value(source)),
                        Some(_) => format!("initialise_from({})", this.readable_data(source)),
                    };
                    let receiver = this.rebindable(object);
                    this.code.line(format!("{receiver}.{call};"));
                }
            });
        }
        let model = allocate.source.as_ref().or(allocate.mold.as_ref()).map(|model| {
            self.code.open("");
            let mut value = self.lasting_descriptor(model, Use::Read).text;
            if model.whole().is_none() && !matches!(model.kind, ExprKind::Section(..)) {
                value = from_one(value, model.rank);
            }
            let method =
                if model.is_designator() || self.is_descriptor(model) { "alias" } else { "copy" };
            let name = self.temporary(if allocate.source.is_some() { "source" } else { "mold" });
            self.code.line(format!("let {name} = {value}.{method}();"));
            name
        });
        self.with_status(&allocate.status, &allocate.message, |this| {
            for (object, bounds) in &allocate.objects {
                this.allocate_one(allocate, object, bounds, model.as_deref());
            }
        });
        if model.is_some() {
            self.code.close();
        }
    }

    /// Whether `source=` is a constant of the objects' own type, which needs no name.
    fn is_filling(&self, allocate: &Allocate, source: &Expr) -> bool {
        let is_constant = match source.kind {
            ExprKind::Variable(id) => self.program[id].storage == Storage::Constant,
            ExprKind::Logical(_) => true,
            _ => is_untyped(source),
        };
        is_constant
            && source.rank == 0
            && is_plain(source.ty)
            && allocate.objects.iter().all(|(object, _)| object.ty == source.ty)
    }

    fn allocate_one(
        &mut self,
        allocate: &Allocate,
        object: &Expr,
        bounds: &[Bounds],
        model: Option<&str>,
    ) {
        let receiver = self.rebindable(object);
        let bounds = match model {
            Some(model) if bounds.is_empty() && object.rank > 0 => format!("{model}.bounds()"),
            _ => self.bounds(bounds),
        };
        let declared = object.whole().and_then(|whole| self.length(&self.program[whole]));
        let length = declared.or_else(|| Some(self.typed(allocate.length.as_ref()?)));
        let is_open = matches!(object.ty, Type::Class(_) | Type::Character);
        let call = match (length, allocate.dynamic_type, model) {
            (Some(length), ..) => format!("allocate_text({length}, {bounds})"),
            (None, Some(ty), _) if is_open => {
                format!("allocate_as::<{}>({bounds})", self.element_type(ty))
            }
            (None, _, Some(model)) if is_open => format!("allocate_like(&{model}, {bounds})"),
            _ => format!("allocate({bounds})"),
        };
        self.code.line(format!("{receiver}.{call};"));
        self.after_allocate(object);
        if let (Some(model), Some(_)) = (model, &allocate.source) {
            self.code.line(format!("{receiver}.initialise_from(&{model});"));
        }
    }

    pub fn deallocate(&mut self, objects: &[Expr], status: &Option<Expr>, message: &Option<Expr>) {
        self.with_status(status, message, |this| {
            for object in objects {
                let receiver = this.rebindable(object);
                this.code.line(format!("{receiver}.deallocate();"));
            }
        });
    }

    fn with_status(
        &mut self,
        status: &Option<Expr>,
        message: &Option<Expr>,
        print: impl FnOnce(&mut Self),
    ) {
        let Some(status) = status else { return print(self) };
        let (body, function) = (self.apart(print), self.builtin("allocation_status"));
        let cast = match status.ty {
            Type::INTEGER => String::new(),
            ty => format!(" as {}", self.element_type(ty)),
        };
        // An element's subscripts may ask about what is being allocated.
        if let (Some(call), None) = (body.sole_line(), status.parent()) {
            let call = call.trim_end_matches(';');
            self.assign_value(status, &format!("{function}(|| {call}){cast}"));
        } else {
            let name = self.temporary("status");
            self.code.open(format!("let {name} = {function}(||"));
            self.code.append(body);
            self.code.close_with(");");
            self.assign_value(status, &format!("{name}{cast}"));
        }
        if let Some(message) = message {
            let message = self.object(message, Use::Write).borrowed();
            self.code.line(format!("{}({message});", self.builtin("allocation_message")));
        }
    }
}
