//! What the sources need that their build would have given by a flag: CUDA Fortran, and MPI.

use bstr::ByteSlice;

use super::config::Config;
use super::{read_include, tools};
use crate::diagnostic::Diagnostic;
use crate::pipeline::Input;
use crate::source::{LineKind, Sources, read_lines};

/// A file once it is preprocessed.
struct Reading {
    /// In lower case and without blanks.
    statements: Vec<Vec<u8>>,
    sources: Sources,
    diagnostics: Vec<Diagnostic>,
}

impl Reading {
    /// Only a file that holds one of `hints` is worth reading.
    fn of(input: &Input, hints: &[&str]) -> Option<Self> {
        let text = input.text.to_ascii_lowercase();
        hints.iter().find(|hint| text.contains_str(hint))?;
        let mut sources = Sources::default();
        let file = sources.add(input.path.clone(), input.text.clone());
        let (lines, diagnostics) = read_lines(file, &mut sources, &input.options, &read_include);
        let squeezed = |text: &[u8]| {
            text.iter()
                .filter(|byte| !byte.is_ascii_whitespace())
                .map(u8::to_ascii_lowercase)
                .collect()
        };
        let statements = lines.iter().filter(|line| line.kind == LineKind::Statement);
        let statements = statements.map(|line| squeezed(line.text.as_bytes())).collect();
        Some(Self { statements, sources, diagnostics })
    }

    fn uses(&self, module: &str) -> bool {
        let mut used = self.statements.iter().filter_map(|statement| {
            let rest = statement.strip_prefix(b"use")?;
            rest.split_once_str("::").map_or(rest, |parts| parts.1).split_str(",").next()
        });
        used.any(|name| name == module.as_bytes())
    }
}

/// Whether a file that is not marked as CUDA Fortran holds what only CUDA Fortran has.
fn shows_cuda(input: &Input) -> bool {
    const HINTS: [&str; 4] = ["cudafor", "attributes(", "attributes (", "<<<"];
    let is_cuda = |statement: &Vec<u8>| {
        let code = statement.split(|byte| b"'\"".contains(byte)).next().unwrap_or_default();
        let is_heading = ["subroutine", "function"].iter().any(|word| code.contains_str(word));
        let mut targets = code.split_str("attributes(").skip(1);
        let is_target = |text: &[u8]| {
            ["global)", "grid_global)", "device)", "device,", "host,"]
                .iter()
                .any(|word| text.starts_with_str(word))
        };
        code.contains_str("<<<") || (is_heading && targets.any(is_target))
    };
    !input.options.is_cuda(&input.path)
        && Reading::of(input, &HINTS)
            .is_some_and(|file| file.uses("cudafor") || file.statements.iter().any(is_cuda))
}

/// Marks the files that can only have been compiled with `-cuda`.
pub fn mark_cuda(inputs: &mut [Input]) {
    inputs.iter_mut().for_each(|input| input.options.cuda |= shows_cuda(input));
}

/// A build gives `-cuda` to all the files of a program, unless `compile_commands.json` says not.
pub fn spread_cuda(config: &Config, inputs: &mut [Input]) {
    if config.compile_commands.is_none() && inputs.iter().any(|input| input.options.cuda) {
        inputs.iter_mut().for_each(|input| input.options.cuda = true);
    }
}

/// Whether a file uses `mpi` or `mpi_f08`, or includes `mpif.h`.
fn uses_mpi(input: &Input) -> bool {
    Reading::of(input, &[" mpi", ":mpi", "\tmpi", "usempi", "mpif.h"]).is_some_and(|file| {
        file.uses("mpi")
            || file.uses("mpi_f08")
            || file.diagnostics.iter().any(|diagnostic| diagnostic.message.contains("mpif.h"))
            || file.sources.files().any(|id| file.sources.path(id).ends_with("mpif.h"))
    })
}

/// Adds the folders and libraries that `mpifort` would, if the sources need them. Without an
/// `mpifort`, the missing module is reported where it is used.
pub fn add_mpi_flags(config: &mut Config, inputs: &mut [Input]) {
    if !inputs.iter().any(uses_mpi) {
        return;
    }
    let Ok(command) = tools::ask(tools::mpifort().arg("-show")) else { return };
    for word in shell_words::split(&command).unwrap_or_default() {
        match word.split_at_checked(2) {
            Some(("-I", folder)) => inputs
                .iter_mut()
                .for_each(|input| input.options.include_folders.push(folder.to_owned())),
            Some(("-L", folder)) => config.library_paths.push(folder.into()),
            Some(("-l", name)) => config.libraries.push(name.to_owned()),
            _ => {}
        }
    }
}
