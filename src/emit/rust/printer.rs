//! The state of printing one Rust file, and the names in scope.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::bindings::Choice;
use super::facts::Facts;
use super::symbols::{Item, Symbols, is_reserved};
use crate::emit::{Code, Namer};
use crate::ir::*;
use crate::source::Sources;

pub struct Printer<'p> {
    pub program: &'p Program,
    pub sources: &'p Sources,
    pub facts: &'p Facts,
    pub symbols: &'p Symbols,
    /// `None` in the files that are no Fortran module's.
    pub module: Option<ModuleId>,
    pub code: Code,
    /// The modules of the project that this file names, such as `kernels`.
    pub imports: BTreeSet<String>,
    /// The variables and types of other modules that it names without a path.
    pub used_by_name: BTreeMap<&'p str, Item>,
    /// The items of library modules and the foreign procedures that it names.
    pub wanted: BTreeSet<Item>,
    /// The bindings that it calls through a function of their type.
    pub choices: BTreeMap<(TypeId, Name), Choice>,
    pub scope: Scope,
}

/// What a Rust name holds for its variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A plain number or `bool`.
    Value,
    /// A `&str` constant.
    Literal,
    /// A `Var`, characters, a record or a procedure.
    Object,
    /// An array, an allocatable, a pointer or a polymorphic scalar.
    Descriptor,
}

#[derive(Clone, Debug)]
pub struct Binding {
    pub name: String,
    pub form: Form,
    pub is_reference: bool,
    /// Wrapped in an `Option`.
    pub is_optional: bool,
}

impl Binding {
    pub fn new(name: String, form: Form) -> Self {
        Self { name, form, is_reference: false, is_optional: false }
    }
}

/// A loop or a labelled block that is being printed.
pub struct JumpTarget {
    pub label: LabelId,
    pub is_loop: bool,
    /// Set by the first jump that needs it.
    pub name: Option<String>,
}

/// One function.
pub struct Scope {
    pub procedure: Option<ProcId>,
    pub names: Namer,
    pub labels: Namer,
    pub bindings: FxHashMap<VarId, Binding>,
    pub used: FxHashSet<VarId>,
    pub assigned: FxHashSet<VarId>,
    /// The scalars that an assignment declares, and whether one has in an enclosing block.
    pub late: FxHashMap<VarId, bool>,
    /// Those assignments, with their lines.
    pub definitions: Vec<(VarId, usize)>,
    /// The COMMON and equivalenced variables that it uses, whoever declares them.
    pub area_variables: IndexSet<VarId>,
    /// The guards of the enclosing loops, by the variable or member that each is for.
    pub views: FxHashMap<VarId, Vec<(Expr, String)>>,
    /// How many places in the innermost loop write each variable.
    pub writes_in_loop: FxHashMap<VarId, u32>,
    pub targets: Vec<JumpTarget>,
    /// Names to free when the current statement ends.
    pub temporaries: Vec<String>,
}

impl Scope {
    pub fn new(procedure: Option<ProcId>) -> Self {
        Self {
            procedure,
            names: Namer::new(is_reserved),
            labels: Namer::new(is_reserved),
            bindings: FxHashMap::default(),
            used: FxHashSet::default(),
            assigned: FxHashSet::default(),
            late: FxHashMap::default(),
            definitions: Vec::new(),
            area_variables: IndexSet::new(),
            views: FxHashMap::default(),
            writes_in_loop: FxHashMap::default(),
            targets: Vec::new(),
            temporaries: Vec::new(),
        }
    }
}

/// A Rust expression that methods can be called on.
#[derive(Clone, Debug)]
pub struct Path {
    pub text: String,
    /// Whether its type is a reference already.
    pub is_reference: bool,
}

impl Path {
    pub fn owned(text: String) -> Self {
        Self { text, is_reference: false }
    }

    pub fn reference(text: String) -> Self {
        Self { text, is_reference: true }
    }

    pub fn borrowed(self) -> String {
        if self.is_reference { self.text } else { format!("&{}", self.text) }
    }
}

impl std::fmt::Display for Path {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl<'p> Printer<'p> {
    /// A printer for another file of the same project.
    pub fn sibling(&self, module: Option<ModuleId>) -> Self {
        Self::new(self.program, self.sources, self.facts, self.symbols, module)
    }

    pub fn new(
        program: &'p Program,
        sources: &'p Sources,
        facts: &'p Facts,
        symbols: &'p Symbols,
        module: Option<ModuleId>,
    ) -> Self {
        let (imports, used_by_name, wanted, choices) = Default::default();
        let (code, scope) = (Code::default(), Scope::new(None));
        Self {
            program,
            sources,
            facts,
            symbols,
            module,
            code,
            imports,
            used_by_name,
            wanted,
            choices,
            scope,
        }
    }

    /// What `print` writes, apart from the current code.
    pub fn apart(&mut self, print: impl FnOnce(&mut Self)) -> Code {
        let outer = std::mem::take(&mut self.code);
        print(self);
        std::mem::replace(&mut self.code, outer)
    }

    /// A name for a `let` that is not used after the current statement.
    pub fn temporary(&mut self, wanted: &str) -> String {
        let name = self.scope.names.claim(&wanted.to_ascii_lowercase());
        self.scope.temporaries.push(name.clone());
        name
    }

    /// A function of the runtime's prelude, with its path if one of the author's names hides it.
    pub fn builtin(&self, name: &str) -> String {
        let is_hidden = self.scope.names.is_taken(name)
            || self.module.is_some_and(|module| self.symbols.declares(module, name));
        if is_hidden { format!("rt::prelude::{name}") } else { name.to_owned() }
    }

    /// Makes a module of the project, such as `kernels`, available in this file.
    pub fn import(&mut self, module: &str) {
        if module != "crate" && !self.imports.contains(module) {
            self.imports.insert(module.to_owned());
        }
    }

    /// The path of an item from this file.
    pub fn item(&mut self, item: Item) -> String {
        let (module, name) = self.symbols.item(item);
        let is_foreign = item.is_bridge(self.program);
        if is_foreign || self.program[module].kind == ModuleKind::Library {
            self.wanted.insert(item);
        }
        if is_foreign {
            if self.module.is_none() {
                return format!("self::{name}");
            }
            self.import("foreign");
            return format!("foreign::{name}");
        }
        if Some(module) == self.module {
            let prefix = if self.scope.names.is_taken(name) { "self::" } else { "" };
            return format!("{prefix}{name}");
        }
        if self.may_use_by_name(item, name)
            && *self.used_by_name.entry(name).or_insert(item) == item
        {
            return name.to_owned();
        }
        let module = self.symbols.module(module);
        self.import(module);
        format!("{module}::{name}")
    }

    /// Functions keep their module's name, as is usual in Rust.
    fn may_use_by_name(&self, item: Item, name: &str) -> bool {
        let is_free = |module: ModuleId| {
            self.program[module].kind != ModuleKind::Library
                && !self.symbols.declares_anywhere(module, name)
        };
        matches!(item, Item::Variable(_) | Item::Type(_))
            && !self.scope.names.is_taken(name)
            && self.module.is_some_and(is_free)
    }

    /// The name that a variable has in a function, unless another has taken it.
    pub fn local_name(&self, variable: VarId) -> String {
        let Variable { name, storage, attributes, .. } = &self.program[variable];
        match Intrinsic::named(name).filter(|_| attributes.temporary) {
            // The result of an intrinsic must not hide its function.
            Some(Intrinsic::Sum) => "total".to_owned(),
            Some(Intrinsic::Maxval) => "greatest".to_owned(),
            Some(Intrinsic::Minval) => "least".to_owned(),
            Some(Intrinsic::Count) => "counted".to_owned(),
            Some(_) => format!("{name}_result"),
            None if matches!(storage, Storage::Static | Storage::Constant) => {
                name.to_ascii_uppercase()
            }
            None => name.to_ascii_lowercase(),
        }
    }

    /// Gives a variable a local name.
    pub fn bind(&mut self, variable: VarId, form: Form) -> &mut Binding {
        let name = self.local_name(variable);
        let binding = Binding::new(self.scope.names.claim(&name), form);
        self.scope.bindings.entry(variable).insert_entry(binding).into_mut()
    }

    pub fn unbind(&mut self, variable: VarId) {
        if let Some(binding) = self.scope.bindings.remove(&variable) {
            self.scope.names.release(&binding.name);
        }
        self.scope.late.remove(&variable);
        self.scope.used.remove(&variable);
        self.scope.assigned.remove(&variable);
    }

    /// Prints with another meaning for a variable.
    pub fn shadowing(&mut self, variable: VarId, binding: Binding, print: impl FnOnce(&mut Self)) {
        let was_used = self.scope.used.contains(&variable);
        let outer = self.scope.bindings.insert(variable, binding);
        print(self);
        match outer {
            Some(outer) => self.scope.bindings.insert(variable, outer),
            None => self.scope.bindings.remove(&variable),
        };
        if !was_used {
            self.scope.used.remove(&variable);
        }
    }

    /// How to name a variable here. `None` for a constant that is not in scope.
    pub fn lookup(&mut self, variable: VarId) -> Option<Binding> {
        if !self.scope.bindings.contains_key(&variable) {
            if self.facts.is_module_item(self.program, variable) {
                return Some(Binding::new(
                    self.item(Item::Variable(variable)),
                    self.form(variable),
                ));
            }
            if !matches!(self.program[variable].storage, Storage::Area(..)) {
                return None;
            }
            self.bind_area_variable(variable);
        }
        self.scope.used.insert(variable);
        self.scope.bindings.get(&variable).cloned()
    }

    /// Stands for IR that no earlier stage should let through, so that rustc stops on it.
    pub fn unprintable(&self, what: impl std::fmt::Display) -> String {
        format!("compile_error!({:?})", format!("fortlift bug: cannot print {what}"))
    }
}
