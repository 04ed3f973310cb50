//! Where the user's MPI library is.

use bstr::ByteSlice;

use super::config::Config;
use super::{read_include, tools};
use crate::pipeline::Input;
use crate::source::{Sources, is_name_byte, read_lines};

/// Whether a file uses `mpi` or `mpi_f08`, or includes `mpif.h`, once it is preprocessed.
fn uses_mpi(input: &Input) -> bool {
    let text = input.text.to_ascii_lowercase();
    let mut words = text.split(|byte| !is_name_byte(*byte));
    if !words.any(|word| [&b"mpi"[..], b"mpi_f08", b"mpif"].contains(&word)) {
        return false;
    }
    let mut sources = Sources::default();
    let file = sources.add(input.path.clone(), input.text.clone());
    let (lines, diagnostics) = read_lines(file, &mut sources, &input.options, &read_include);
    let is_use = |line: &[u8]| {
        let line = line.to_ascii_lowercase();
        let mut words = line.split(|byte| !is_name_byte(*byte)).filter(|word| !word.is_empty());
        words.next() == Some(b"use") && matches!(words.next(), Some(b"mpi" | b"mpi_f08"))
    };
    lines.iter().any(|line| is_use(line.text.as_bytes()))
        || diagnostics.iter().any(|diagnostic| diagnostic.message.contains("mpif.h"))
        || sources.files().any(|file| sources.path(file).ends_with("mpif.h"))
}

/// Adds the folders and libraries that `mpifort` would, if the sources need them. Without an
/// `mpifort`, the missing module is reported where it is used.
pub fn add_flags(config: &mut Config, inputs: &mut [Input]) {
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
