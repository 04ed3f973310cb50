//! The Rust names of modules and their items.

use rustc_hash::{FxHashMap, FxHashSet};

use super::facts::Facts;
use crate::emit::{Namer, camel_case, snake_case};
use crate::ir::*;

const KEYWORDS: [&str; 52] = [
    "abstract", "as", "async", "await", "become", "box", "break", "const", "continue", "crate",
    "do", "dyn", "else", "enum", "extern", "false", "final", "fn", "for", "gen", "if", "impl",
    "in", "let", "loop", "macro", "match", "mod", "move", "mut", "override", "priv", "pub", "ref",
    "return", "self", "static", "struct", "super", "trait", "true", "try", "type", "typeof",
    "unsafe", "unsized", "use", "virtual", "where", "while", "yield", "Self",
];

const RUNTIME_TYPES: &[&str] = &[
    "Work",
    "Allocatable",
    "Area",
    "Arguments",
    "Array",
    "Boxed",
    "Chars",
    "Class",
    "Complex",
    "Complex32",
    "Complex64",
    "Data",
    "Descriptor",
    "FirstCall",
    "Global",
    "Logical",
    "Logical1",
    "Logical2",
    "Logical8",
    "None",
    "Option",
    "Place",
    "Pointer",
    "Procedure",
    "Record",
    "STAR",
    "Sequence",
    "Some",
    "Str",
    "Text",
    "Unlimited",
    "Var",
    "Default",
    "Clone",
];

const OWN_MODULES: [&str; 21] = [
    "bridge",
    "common",
    "core",
    "device",
    "foreign",
    "fortlift_rt",
    "io",
    "kernels",
    "lib",
    "library",
    "rt",
    "source_map",
    "std",
    "bool",
    "str",
    "f32",
    "f64",
    "i8",
    "i16",
    "i32",
    "i64",
];

pub fn is_reserved(name: &str) -> bool {
    match name.as_bytes().first() {
        Some(b'A'..=b'Z') => name == "Self" || RUNTIME_TYPES.contains(&name),
        _ => name == "main" || KEYWORDS.contains(&name),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Item {
    Variable(VarId),
    Type(TypeId),
    Procedure(ProcId),
    /// What an indirect call of the procedure goes through.
    Adapter(ProcId),
    /// What outside code calls it through.
    Export(ProcId),
}

impl Item {
    /// Whether it belongs in `src/foreign.rs`.
    pub fn is_bridge(self, program: &Program) -> bool {
        match self {
            Self::Procedure(id) | Self::Adapter(id) => {
                matches!(program[id].kind, ProcedureKind::Foreign(_))
            }
            Self::Export(_) => true,
            Self::Variable(_) | Self::Type(_) => false,
        }
    }
}

pub struct Symbols {
    /// The module of the main program is `crate`.
    modules: FxHashMap<ModuleId, String>,
    scopes: FxHashMap<ModuleId, Namer>,
    /// The constants and statics inside each module's functions.
    inner: FxHashMap<ModuleId, FxHashSet<String>>,
    items: FxHashMap<Item, (ModuleId, String)>,
    members: FxHashMap<VarId, String>,
    areas: FxHashMap<AreaId, String>,
}

impl Symbols {
    pub fn of(program: &Program, facts: &Facts) -> Self {
        let mut namer = Namer::new(|name| is_reserved(name) || OWN_MODULES.contains(&name));
        let root = program.main.map(|main| program[main].module);
        let mut modules: Vec<_> = program.modules.iter().collect();
        modules.sort_by_key(|(_, module)| module.kind == ModuleKind::File);
        let modules = modules.into_iter().map(|(id, module)| match root {
            Some(root) if root == id => (id, "crate".to_owned()),
            _ => (id, namer.claim(&module.name.to_ascii_lowercase())),
        });
        let mut namer = Namer::new(is_reserved);
        let areas = program.areas.iter().map(|(id, area)| {
            let name = if area.name.is_empty() {
                "blank"
            } else {
                area.name.trim_start_matches("_linked_")
            };
            (id, namer.claim(&name.to_ascii_uppercase()))
        });
        let mut symbols = Self {
            modules: modules.collect(),
            scopes: program.modules.iter().map(|(id, _)| (id, Namer::new(is_reserved))).collect(),
            inner: FxHashMap::default(),
            items: FxHashMap::default(),
            members: FxHashMap::default(),
            areas: areas.collect(),
        };
        symbols.name_items(program, facts);
        for Variable { name, owner, storage, .. } in program.variables.values() {
            if let (Owner::Procedure(id), Storage::Static | Storage::Constant) = (owner, storage) {
                let names = symbols.inner.entry(program[*id].module).or_default();
                names.insert(name.to_ascii_uppercase());
            }
        }
        symbols
    }

    fn name_items(&mut self, program: &Program, facts: &Facts) {
        for (id, derived) in program.types.iter() {
            self.claim(Item::Type(id), derived.module, camel_case(&derived.name), None);
            let mut namer = Namer::new(|name| ["crate", "self", "super"].contains(&name));
            for &member in &derived.members {
                let name = namer.claim(&program[member].name.to_ascii_lowercase());
                let prefix = if KEYWORDS.contains(&name.as_str()) { "r#" } else { "" };
                self.members.insert(member, format!("{prefix}{name}"));
            }
        }
        let mut bridges = Namer::new(is_reserved);
        let exported: FxHashSet<_> = program.exports.iter().map(|(id, _)| *id).collect();
        let mut procedures: Vec<_> = program.procedures.iter().collect();
        procedures.sort_by_key(|(_, procedure)| procedure.host.is_some());
        for (id, procedure) in procedures {
            let name = match procedure.kind {
                ProcedureKind::Interface => continue,
                _ if program[procedure.module].kind == ModuleKind::Library => {
                    snake_case(&procedure.name)
                }
                _ => procedure.name.to_ascii_lowercase(),
            };
            let host = procedure.host.map(|host| program[host].name.to_ascii_lowercase());
            let mut bridge =
                |item, name: &str| self.items.insert(item, (procedure.module, bridges.claim(name)));
            if facts.needs_adapter(id) || exported.contains(&id) {
                bridge(Item::Export(id), &format!("{name}_entry"));
            }
            if matches!(procedure.kind, ProcedureKind::Foreign(_)) {
                bridge(Item::Procedure(id), &name);
                bridge(Item::Adapter(id), &format!("{name}_indirect"));
                continue;
            }
            if facts.needs_adapter(id) {
                self.claim(
                    Item::Adapter(id),
                    procedure.module,
                    format!("{name}_indirect"),
                    host.clone(),
                );
            }
            if procedure.kind == ProcedureKind::Library {
                self.items.insert(Item::Procedure(id), (procedure.module, name));
            } else {
                self.claim(Item::Procedure(id), procedure.module, name, host);
            }
        }
        let mut variables: Vec<_> =
            program.variables.iter().filter(|(id, _)| facts.is_module_item(program, *id)).collect();
        variables.sort_by_key(|(_, variable)| !matches!(variable.owner, Owner::Module(_)));
        for (id, variable) in variables {
            let (module, owner) = match variable.owner {
                Owner::Module(module) => (module, None),
                Owner::Procedure(id) => {
                    (program[id].module, Some(program[id].name.to_ascii_uppercase()))
                }
                Owner::Type(_) => continue,
            };
            let name = match program[module].kind {
                ModuleKind::Library => snake_case(&variable.name).to_ascii_uppercase(),
                _ => variable.name.to_ascii_uppercase(),
            };
            self.claim(Item::Variable(id), module, name, owner);
        }
    }

    /// A name that is taken gets its owner's in front.
    fn claim(&mut self, item: Item, module: ModuleId, name: String, owner: Option<String>) {
        let scope = self.scopes.entry(module).or_insert_with(|| Namer::new(is_reserved));
        let name = match owner {
            Some(owner) if scope.is_taken(&name) => scope.claim(&format!("{owner}_{name}")),
            _ => scope.claim(&name),
        };
        self.items.insert(item, (module, name));
    }

    pub fn module(&self, module: ModuleId) -> &str {
        &self.modules[&module]
    }

    pub fn item(&self, item: Item) -> (ModuleId, &str) {
        let (module, name) = &self.items[&item];
        (*module, name)
    }

    pub fn declares(&self, module: ModuleId, name: &str) -> bool {
        self.scopes[&module].is_taken(name)
    }

    /// As `declares`, counting the items inside the module's functions.
    pub fn declares_anywhere(&self, module: ModuleId, name: &str) -> bool {
        self.declares(module, name)
            || self.inner.get(&module).is_some_and(|names| names.contains(name))
    }

    pub fn member(&self, member: VarId) -> &str {
        &self.members[&member]
    }

    pub fn area(&self, area: AreaId) -> &str {
        &self.areas[&area]
    }
}
