//! The files of the Rust project.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::facts::Facts;
use super::printer::{Form, Printer, Scope};
use super::symbols::{Item, Symbols};
use crate::emit::{Code, Printed};
use crate::ir::*;
use crate::source::{Sources, Span};

pub struct RustFile {
    pub path: String,
    pub text: String,
    /// From each line on, counted from 1, the Fortran that it translates.
    pub origins: Vec<(u32, Span)>,
}

/// Every `src/*.rs` but `src/kernels.rs`, whose module is declared if `has_kernels`.
pub fn files(program: &Program, sources: &Sources, has_kernels: bool) -> Vec<RustFile> {
    let facts = Facts::of(program);
    let symbols = Symbols::of(program, &facts);
    let mut root = Printer::new(
        program,
        sources,
        &facts,
        &symbols,
        program.main.map(|main| program[main].module),
    );
    let mut printers: BTreeMap<String, Printer> = BTreeMap::new();
    for (id, module) in
        program.modules.iter().filter(|(_, module)| module.kind != ModuleKind::Library)
    {
        let mut own = root.sibling(Some(id));
        let is_root = root.module == Some(id);
        if is_root { &mut root } else { &mut own }.module_items(module);
        if !own.code.is_empty() || !is_root && module.comments != Default::default() {
            printers.insert(symbols.module(id).to_owned(), own);
        }
    }
    print_choosers(&mut root, &mut printers);
    if !program.areas.is_empty() {
        let mut common = root.sibling(None);
        common.storage_areas();
        printers.insert("common".to_owned(), common);
    }
    let mut wanted: BTreeSet<Item> =
        printers.values().chain([&root]).flat_map(|printer| &printer.wanted).copied().collect();
    wanted.extend(program.exports.iter().map(|(id, _)| Item::Export(*id)));
    if wanted.iter().any(|item| item.is_bridge(program)) {
        let mut foreign = root.sibling(None);
        foreign.bridges(&wanted);
        wanted.extend(&foreign.wanted);
        printers.insert("foreign".to_owned(), foreign);
    }
    let wanted = wanted.into_iter().filter(|item| !item.is_bridge(program)).collect();
    printers.extend(libraries(&root, wanted));

    let mut modules: BTreeSet<String> = printers.keys().cloned().collect();
    modules.extend(has_kernels.then(|| "kernels".to_owned()));
    modules.insert("source_map".to_owned());
    let mut files = vec![root_file(root, &modules)];
    for (name, printer) in printers {
        let mut header = Code::default();
        header.comments(&printer.module.map(|id| program[id].comments.clone()).unwrap_or_default());
        header.end_comments();
        if name == "foreign"
            || name == "common"
                && (!program.exported_areas.is_empty()
                    || program.areas.values().any(|area| area.linked_symbol().is_some()))
        {
            header.line("#![allow(unsafe_code, clashing_extern_declarations, improper_ctypes, improper_ctypes_definitions)]");
        }
        header.blank();
        files.push(printer.finish(&name, header, true));
    }
    files.push(source_map(&files, sources));
    files
}

/// Each goes at the end of its type's file, once every call has been printed.
fn print_choosers<'p>(root: &mut Printer<'p>, printers: &mut BTreeMap<String, Printer<'p>>) {
    let all = printers.values_mut().chain([&mut *root]);
    let choices: BTreeMap<_, _> = all.flat_map(|file| std::mem::take(&mut file.choices)).collect();
    for (ty, choices) in &choices.into_iter().chunk_by(|((ty, _), _)| *ty) {
        let file = printers.get_mut(root.symbols.module(root.program[ty].module));
        let choices = choices.map(|((_, name), choice)| (name, choice)).collect_vec();
        file.unwrap_or(root).choosers(ty, &choices);
    }
}

fn root_file(mut root: Printer, modules: &BTreeSet<String>) -> RustFile {
    let mut header = Code::default();
    root.module.iter().for_each(|&id| header.comments(&root.program[id].comments));
    header.end_comments();
    header.blank();
    let visibility = if root.module.is_some() { "" } else { "pub " };
    modules.iter().for_each(|module| header.line(format!("{visibility}mod {module};")));
    header.blank();
    let Some(main) = root.program.main else { return root.finish("lib", header, false) };
    root.scope = Scope::new(None);
    root.code.open("fn main()");
    let line = format!(
        "{}(source_map::FILES, {});",
        root.builtin("run"),
        root.item(Item::Procedure(main))
    );
    root.code.line(line);
    root.code.close();
    root.finish("main", header, false)
}

/// The files of the library modules, with only what the program uses of them.
fn libraries<'p>(root: &Printer<'p>, mut pending: Vec<Item>) -> Vec<(String, Printer<'p>)> {
    // A module that is all Fortran brings its own types. The runtime has those of the others.
    let natives = root
        .program
        .procedures
        .values()
        .filter(|procedure| procedure.kind == ProcedureKind::Library);
    let natives: BTreeSet<ModuleId> = natives.map(|procedure| procedure.module).collect();
    let is_native = |id: TypeId| natives.contains(&root.program[id].module);
    let mut printed: BTreeMap<Item, Printer> = BTreeMap::new();
    while let Some(item) = pending.pop() {
        printed.entry(item).or_insert_with(|| {
            let mut printer = root.sibling(Some(root.symbols.item(item).0));
            match item {
                Item::Variable(id) => printer.items(&[id]),
                Item::Procedure(id) if root.program[id].kind == ProcedureKind::Defined => {
                    printer.procedure(id)
                }
                Item::Adapter(id) if root.program[id].kind == ProcedureKind::Defined => {
                    printer.wanted.insert(Item::Procedure(id));
                }
                Item::Adapter(id) => printer.adapter(id),
                Item::Type(id) if !is_native(id) => printer.derived_type(id),
                Item::Procedure(_) | Item::Type(_) | Item::Export(_) => {}
            }
            pending.extend(&printer.wanted);
            printer
        });
    }
    let mut modules: BTreeMap<ModuleId, (BTreeSet<&str>, Printer)> = BTreeMap::new();
    for (item, part) in printed {
        let (module, name) = root.symbols.item(item);
        let (provided, printer) =
            modules.entry(module).or_insert_with(|| (BTreeSet::new(), root.sibling(Some(module))));
        match item {
            Item::Type(id) if is_native(id) => provided.extend([name]),
            Item::Procedure(id) if root.program[id].kind == ProcedureKind::Library => {
                provided.extend([name])
            }
            _ => {}
        }
        printer.imports.extend(part.imports);
        printer.code.append(part.code);
        printer.code.blank();
    }
    let file = |(module, (provided, mut printer)): (ModuleId, (BTreeSet<&str>, Printer<'p>))| {
        let items = std::mem::take(&mut printer.code);
        let library = root.program[module].name.to_ascii_lowercase();
        if !provided.is_empty() {
            printer.code.line(format!(
                "pub use fortlift_rt::library::{library}::{};",
                braced(provided.iter())
            ));
            printer.code.blank();
        }
        printer.code.append(items);
        (root.symbols.module(module).to_owned(), printer)
    };
    modules.into_iter().map(file).collect()
}

fn braced(mut names: impl ExactSizeIterator<Item = impl std::fmt::Display>) -> String {
    if names.len() == 1 { names.join("") } else { format!("{{{}}}", names.join(", ")) }
}

impl Printer<'_> {
    fn module_items(&mut self, module: &Module) {
        self.items(&module.variables);
        for &derived in &module.types {
            self.code.blank();
            self.derived_type(derived);
        }
        for &id in &module.procedures {
            if !matches!(self.program[id].target, Target::Global | Target::Device) {
                self.code.blank();
                self.procedure(id);
            }
        }
    }

    fn bridges(&mut self, wanted: &BTreeSet<Item>) {
        self.code.line("use fortlift_rt::bridge::{self, Address};");
        self.code.blank();
        let exports = self.program.exports.iter().rev();
        let symbols: BTreeMap<_, _> = exports.map(|(id, symbol)| (*id, symbol)).collect();
        for &item in wanted.iter().filter(|item| item.is_bridge(self.program)) {
            match item {
                Item::Adapter(id) => {
                    self.adapter(id);
                    if !wanted.contains(&Item::Procedure(id)) {
                        self.import_bridge(id);
                    }
                }
                Item::Export(id) => self.export_bridge(id, symbols.get(&id).copied()),
                Item::Procedure(id) => self.import_bridge(id),
                Item::Variable(_) | Item::Type(_) => {}
            }
        }
    }

    fn storage_areas(&mut self) {
        let has_outside_code = self
            .program
            .procedures
            .values()
            .any(|procedure| matches!(procedure.kind, ProcedureKind::Foreign(_)));
        let exported: BTreeMap<_, _> = self.program.exported_areas.iter().cloned().collect();
        let mut storage = Code::default();
        self.code.open("globals!");
        for (id, area) in self.program.areas.iter() {
            let (name, bytes) = (self.symbols.area(id), area.bytes);
            if let Some(symbol) = area.linked_symbol() {
                self.code.open(format!("pub {name}: Area ="));
                self.code.open("unsafe extern \"C\"");
                self.code.line(format!("#[link_name = {symbol:?}]"));
                self.code.line("static mut START: u8;");
                self.code.close();
                self.code.comment(" SAFETY: the variable's module gives it this size.");
                self.code.line(format!("unsafe {{ Area::at(&raw mut START, {bytes}) }}"));
                self.code.close_with(";");
            } else if let Some(symbol) = exported.get(&id) {
                self.code.open(format!("pub {name}: Area ="));
                self.code
                    .comment(" SAFETY: it has the size that the variable's declaration gives it.");
                self.code.line(format!(
                    "unsafe {{ Area::at((&raw mut symbols::{name}).cast(), {bytes}) }}"
                ));
                self.code.close_with(";");
                storage.line(format!("#[unsafe(export_name = {:?})]", symbol.as_str()));
                storage.line(format!(
                    "pub static mut {name}: [u64; {0}] = [0; {0}];",
                    bytes.div_ceil(8).max(1)
                ));
            } else if area.is_common && has_outside_code {
                self.code.line(format!(
                    "pub {name}: Area = Area::shared(c{:?}, {bytes});",
                    area.common_symbol().as_str()
                ));
            } else {
                self.code.line(format!("pub {name}: Area = Area::new({bytes});"));
            }
        }
        self.code.close();
        let blocks = self.program.areas.values().map(|area| &area.initialise).collect_vec();
        let has_values = blocks.iter().any(|block| !block.is_empty());
        if !storage.is_empty() {
            self.code.blank();
            self.code.open("mod symbols");
            self.code.append(storage);
            if has_values && self.program.main.is_none() {
                self.code.blank();
                self.code.comment(
                    " Outside code may read the initial values before it calls anything here.",
                );
                self.code.line("#[used]");
                self.code.line("#[unsafe(link_section = \".init_array\")]");
                self.code.line("static ON_LOAD: extern \"C\" fn() = on_load;");
                self.code.blank();
                self.code.open("extern \"C\" fn on_load()");
                self.code.line("super::initialise();");
                self.code.close();
            }
            self.code.close();
        }
        if !has_values {
            return;
        }
        self.bind_area_variables(&blocks);
        let body = self.apart(|this| blocks.iter().for_each(|block| this.block(block)));
        self.code.blank();
        self.code.comment(" DATA and BLOCK DATA.");
        self.code.open("pub fn initialise()");
        self.area_views("");
        self.code.blank();
        self.code.append(body);
        self.code.close();
    }

    /// A module of plain constants does without.
    fn needs_prelude(&self) -> bool {
        let is_plain_constant = |&id: &VarId| {
            matches!(self.form(id), Form::Value | Form::Literal)
                && !matches!(self.program[id].ty, Type::Complex(_))
        };
        let has_only_constants = self.module.map(|id| &self.program[id]).is_some_and(|module| {
            module.kind == ModuleKind::Module
                && module.types.is_empty()
                && module.procedures.is_empty()
                && module.variables.iter().all(is_plain_constant)
        });
        !self.code.is_empty() && !has_only_constants
    }

    fn finish(self, name: &str, mut code: Code, needs_imports: bool) -> RustFile {
        if self.needs_prelude() {
            code.line("use fortlift_rt::prelude::*;");
            code.blank();
        }
        let by_name = self
            .used_by_name
            .iter()
            .map(|(name, item)| (self.symbols.module(self.symbols.item(*item).0), *name));
        let by_module = by_name.into_group_map().into_iter().sorted();
        for (module, names) in by_module {
            let path = if module == "crate" { String::new() } else { format!("{module}::") };
            code.line(format!("use crate::{path}{};", braced(names.iter())));
        }
        if needs_imports && !self.imports.is_empty() {
            code.line(format!("use crate::{};", braced(self.imports.iter())));
        }
        code.blank();
        code.append(self.code);
        let Printed { text, origins } = code.finish(4);
        RustFile { path: format!("src/{name}.rs"), text, origins }
    }
}

fn source_map(files: &[RustFile], sources: &Sources) -> RustFile {
    let mut code = Code::default();
    code.line("//! The Fortran file and line behind each line of Rust, for run-time errors.");
    code.blank();
    code.line("use fortlift_rt::failure::SourceFile;");
    code.blank();
    code.line("pub static FILES: &[SourceFile] = &[");
    for RustFile { path, origins, .. } in files.iter().filter(|file| !file.origins.is_empty()) {
        let mut paths = indexmap::IndexSet::new();
        let entry = |(line, span): &(u32, Span)| {
            format!("({line}, {}, {})", paths.insert_full(sources.path(span.file)).0, span.line)
        };
        let lines = origins.iter().map(entry).collect_vec();
        code.line("    SourceFile {");
        code.line(format!("        path: {path:?},"));
        code.line(format!("        text: include_str!({:?}),", path.trim_start_matches("src/")));
        code.line(format!("        fortran: &{:?},", paths.iter().collect_vec()));
        code.line("        lines: &[");
        lines.chunks(4).for_each(|row| code.line(format!("            {},", row.join(", "))));
        code.line("        ],");
        code.line("    },");
    }
    code.line("];");
    RustFile {
        path: "src/source_map.rs".to_owned(),
        text: code.finish(4).text,
        origins: Vec::new(),
    }
}
