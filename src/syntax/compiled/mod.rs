//! Modules whose source is not given, from the `.mod` files that gfortran made of them.
//!
//! Each becomes Fortran text that declares what the program mentions: constants and types as they
//! were, procedures as interfaces bound to their linker symbols, and each variable as a COMMON
//! block named after its symbol.

mod declarations;
mod table;

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::ast::{File, UnitKind};
use super::{Options, ReadFile, parse_file};
use crate::diagnostic::{Diagnostic, Severity};
use crate::source::{Form, Sources, Span};
use declarations::Modules;
use table::Table;

/// Compilers bring their own forms of these, and so do we.
const BUILT_IN: [&str; 4] = ["iso_", "ieee_", "omp_lib", "openacc"];

/// The modules that `files` use and do not define, where `folders` have them compiled.
pub fn compiled_modules(
    files: &[File],
    folders: &[&str],
    sources: &mut Sources,
    read: ReadFile,
) -> (Vec<File>, Vec<Diagnostic>) {
    let units = files.iter().flat_map(|file| &file.units);
    let own: FxHashSet<&str> = units
        .filter(|unit| matches!(unit.kind, UnitKind::Module))
        .map(|unit| &*unit.name.key)
        .collect();
    let used: BTreeSet<&str> = if folders.is_empty() {
        BTreeSet::new()
    } else {
        files.iter().flat_map(File::used_modules).collect()
    };
    let (mut tables, mut diagnostics) = (Vec::new(), Vec::new());
    for name in used
        .into_iter()
        .filter(|name| !own.contains(name) && !BUILT_IN.iter().any(|ours| name.starts_with(ours)))
    {
        let paths = folders.iter().map(|folder| format!("{folder}/{name}.mod"));
        let Some((bytes, path)) = paths.filter_map(|path| Some((read(&path)?, path))).next() else {
            continue;
        };
        match Table::read(&bytes) {
            Some(table) => tables.push((name, table)),
            None => {
                let message = format!("`{path}` is not a module of gfortran 8 or later");
                let hint = "build that library with gfortran, or give the module's source";
                diagnostics.push(
                    Diagnostic::error("missing-module", mention(files, name), message)
                        .with_hint(hint),
                );
            }
        }
    }
    if tables.is_empty() {
        return (Vec::new(), diagnostics);
    }
    let mentioned = files.iter().flat_map(|file| &file.names).map(|name| &*name.key);
    let mut modules = Modules::new(own, mentioned.collect());
    tables.iter().for_each(|(name, table)| modules.add(name, table));
    // `mpif.h` declares what the `mpi` module has, and so mentions it.
    let units = files.iter().flat_map(File::all_units);
    let declared: FxHashSet<&str> = units.map(|unit| &*unit.name.key).collect();
    for (name, why) in modules.left_out.iter().filter(|(name, _)| !declared.contains(&**name)) {
        let message = format!("`{name}` cannot be used from its compiled module: {why}");
        diagnostics.push(Diagnostic::new(
            Severity::Warning,
            "unsupported",
            mention(files, name),
            message,
        ));
    }
    let options = Options { form: Some(Form::Free), ..Options::default() };
    let parse = |(name, text): (String, String)| {
        let (file, errors) =
            parse_file(&format!("<{name}.mod>"), text.into(), sources, &options, &|_| None);
        diagnostics.extend(errors);
        file
    };
    (modules.texts().map(parse).collect(), diagnostics)
}

/// Where a name first occurs.
fn mention(files: &[File], key: &str) -> Span {
    let names = files.iter().flat_map(|file| &file.names);
    names.filter(|name| name.key == key).map(|name| name.span).min().unwrap_or_default()
}
