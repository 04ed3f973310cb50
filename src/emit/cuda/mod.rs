//! Prints kernels as CUDA C++, one file for each module, and the Rust that describes them.

mod atomics;
mod declarations;
mod expressions;
mod functions;
mod glue;
mod latches;
mod printer;
mod statements;
mod unrolling;

use indexmap::IndexMap;

use super::{GeneratedFile, Namer};
use crate::ir::*;
use crate::source::Sources;
pub(super) use glue::static_name;

#[derive(Default)]
pub struct Output {
    pub files: Vec<GeneratedFile>,
    /// What the source map gains.
    pub positions: String,
}

pub fn files(program: &Program, sources: &Sources) -> Output {
    let mut by_module: IndexMap<ModuleId, Vec<&Kernel>> = IndexMap::new();
    program
        .kernels
        .values()
        .for_each(|kernel| by_module.entry(kernel.module).or_default().push(kernel));
    by_module.sort_keys();
    let mut file_names = Namer::new(|name| name == "builtin");
    let mut glue = glue::Glue::new(program);
    let mut files = Vec::new();
    for (module, mut kernels) in by_module {
        kernels.sort_by_key(|kernel| kernel.span);
        let stem = file_names.claim(&program[module].name.to_lowercase());
        let (printed, names) = printer::Printer::new(program).file(module, &kernels);
        glue.describe(program, sources, &stem, kernels.into_iter().zip(names), &printed.origins);
        files.push(GeneratedFile {
            path: format!("kernels/{stem}.cu"),
            text: printed.text,
            origins: printed.origins,
        });
    }
    glue.finish(files)
}
