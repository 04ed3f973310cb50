//! The reference: the original program, built by a compiler that shares no semantics with us.
//!
//! gfortran gets every statement as the author wrote it, with the directives left out. Only CUDA
//! Fortran's own syntax is rewritten, onto the modules and the thread scheduler in `support/`.

mod cuda;
mod dialect;
mod generics;
mod rewrite;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use fortlift_rt::device::cache_folder;
use petgraph::graph::DiGraph;
use petgraph::visit::DfsPostOrder;
use rustc_hash::FxHashMap;

use super::trace::Site;
use crate::ir::Program;
use crate::project::{Job, Stopped, create_folder, digest, tools, write};
use crate::source::{Form, Sources};
use crate::syntax::ast::{File, UnitKind};

macro_rules! support {
    ($name:literal) => {
        ($name, include_str!(concat!("support/", $name)))
    };
}

/// In the order in which they compile.
const SUPPORT: [(&str, &str); 12] = [
    support!("common.F90"),
    support!("openacc.F90"),
    ("accel_lib.F90", include_str!("../../sema/library/accel_lib.f90")),
    support!("device_numeric.inc"),
    support!("device.F90"),
    support!("cudafor.F90"),
    support!("nvtx.F90"),
    support!("curand_device.F90"),
    support!("environment.c"),
    support!("memory.c"),
    support!("threads.c"),
    ("curand_device.inc", include_str!("../../sema/library/curand_device.f90")),
];

/// Arithmetic as written, and the extensions that other compilers accept.
const FLAGS: [&str; 12] = [
    "-w",
    // Not `-std=legacy`, under which a comma ends an A field of an internal file.
    "-fallow-argument-mismatch",
    "-ffp-contract=off",
    "-fcray-pointer",
    "-fdollar-ok",
    "-fdec-static",
    "-fallow-invalid-boz",
    "-fno-range-check",
    "-ffree-line-length-none",
    "-ffixed-line-length-none",
    "-fmax-errors=3",
    "-s",
];

/// The program as the front end read it.
pub struct Original<'a> {
    pub files: &'a [File],
    pub sources: &'a Sources,
    /// Only tells which specific procedure a generic call means, where memory spaces decide.
    pub program: &'a Program,
}

/// The folder of the compiled support files.
fn support() -> Result<PathBuf> {
    let version = tools::ask(tools::gfortran().arg("--version"))?;
    let home = std::path::absolute(cache_folder())?.join("reference");
    let folder = home.join(digest(SUPPORT.iter().map(|file| file.1).chain([&*version])));
    if !folder.exists() {
        create_folder(&home)?;
        let staging = tempfile::tempdir_in(&home)?;
        SUPPORT.iter().try_for_each(|(name, text)| write(&staging.path().join(name), text))?;
        let mut gfortran = tools::gfortran();
        gfortran.current_dir(staging.path()).args([
            "-c",
            "-O1",
            "-w",
            "-fPIC",
            "-ffree-line-length-none",
        ]);
        gfortran.args(SUPPORT.iter().map(|file| file.0).filter(|name| !name.ends_with(".inc")));
        tools::output(&mut gfortran)?.map_err(|log| {
            Stopped::missing(format!("gfortran cannot build the reference's modules\n{log}"))
        })?;
        // Another process may have got there first, with the same files.
        fs::rename(staging.path(), &folder)
            .or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })?;
    }
    Ok(folder)
}

/// Indices of `files`, each after those whose modules it uses.
fn compile_order(files: &[File]) -> Vec<usize> {
    let mut graph = DiGraph::<(), ()>::new();
    let nodes: Vec<_> = files.iter().map(|_| graph.add_node(())).collect();
    let defined: FxHashMap<&str, _> = (files.iter().zip(&nodes))
        .flat_map(|(file, &node)| file.units.iter().map(move |unit| (unit, node)))
        .filter(|(unit, _)| matches!(unit.kind, UnitKind::Module | UnitKind::Submodule { .. }))
        .map(|(unit, node)| (&*unit.name.key, node))
        .collect();
    for (file, &node) in files.iter().zip(&nodes) {
        graph.extend_with_edges(
            file.used_modules().iter().filter_map(|name| Some((node, *defined.get(name)?))),
        );
    }
    let (mut walk, mut order) = (DfsPostOrder::empty(&graph), Vec::new());
    for &node in &nodes {
        walk.move_to(node);
        order.extend(std::iter::from_fn(|| walk.next(&graph)).map(|node| node.index()));
    }
    order
}

/// Builds the reference as `executable`. The inner error is the compiler's refusal.
pub fn build(
    job: &Job,
    original: &Original,
    sites: &[Site],
    executable: &Path,
) -> Result<Result<(), String>> {
    let scratch = tempfile::tempdir()?;
    let order = compile_order(original.files);
    let mut compiler = match &job.config.verify.reference {
        Some(command) => users_compiler(command, job, &order)?,
        None => gfortran(job, original, sites, &order, scratch.path())?,
    };
    compiler.current_dir(scratch.path()).arg("-o").arg(std::path::absolute(executable)?);
    let mut built = tools::output(compiler.args(job.link_flags(original.program)?))?;
    // Only where formats need it, since this flag also changes which input is an error.
    if built.as_ref().is_err_and(|log| log.contains("width required")) {
        built = tools::output(compiler.arg("-fdec-format-defaults"))?;
    }
    // After a module fails, so does every file that uses it.
    let cause = |log: String| log.split("compilation terminated.").take(1).collect();
    Ok(built.map(drop).map_err(cause))
}

/// The user's own command, on the untouched files.
fn users_compiler(command: &str, job: &Job, order: &[usize]) -> Result<Command> {
    let words = shell_words::split(command)?;
    let (program, flags) = words.split_first().context("the reference's command is empty")?;
    let mut compiler = Command::new(if program.contains('/') {
        std::path::absolute(program)?
    } else {
        program.into()
    });
    if flags.is_empty() && program.ends_with("nvfortran") {
        compiler.args(["-acc", "-cuda"]);
    }
    compiler.args(flags).args(job.c_flags()?);
    for &index in order {
        compiler.arg(std::path::absolute(&job.inputs[index].path)?);
    }
    Ok(compiler)
}

fn gfortran(
    job: &Job,
    original: &Original,
    sites: &[Site],
    order: &[usize],
    scratch: &Path,
) -> Result<Command> {
    let support = support()?;
    let used: BTreeSet<&str> = original.files.iter().flat_map(File::used_modules).collect();
    let includes_mpi =
        original.sources.files().any(|file| original.sources.path(file).ends_with("mpif.h"));
    let uses_mpi = includes_mpi || used.contains("mpi") || used.contains("mpi_f08");
    let mut compiler = if uses_mpi { tools::mpifort() } else { tools::gfortran() };
    compiler.args(FLAGS).arg("-I").arg(&support).args(job.c_flags()?);
    let kinds = job.config.sema_options()?;
    if kinds.real_kind == 8 {
        compiler.args(["-fdefault-real-8", "-fdefault-double-8"]);
    }
    if kinds.integer_kind == 8 {
        compiler.arg("-fdefault-integer-8");
    }
    let texts = rewrite::files(original, sites);
    for &index in order {
        let Job { inputs, .. } = job;
        let is_fixed = inputs[index].options.form_of(&inputs[index].path) == Form::Fixed;
        let name = format!("{index}.{}", if is_fixed { "f" } else { "f90" });
        write(&scratch.join(&name), &texts[index])?;
        compiler.arg(name);
    }
    // A program may define a module of the same name as one of ours.
    let is_own = |name: &str| {
        original.files.iter().flat_map(|file| &file.units).any(|unit| unit.name.key == name)
    };
    let objects = SUPPORT
        .iter()
        .filter_map(|file| file.0.split_once('.'))
        .filter(|&(stem, kind)| kind != "inc" && !is_own(stem));
    compiler.args(objects.map(|(stem, _)| support.join(format!("{stem}.o"))));
    // gfortran passes internal procedures through code on the stack.
    compiler.args(["-Wl,-z,execstack", "-Wl,--wrap=_gfortran_random_seed_i4", "-ldl"]);
    compiler.args(["-Wl,--push-state,--as-needed", "-lgomp", "-Wl,--pop-state"]);
    Ok(compiler)
}
