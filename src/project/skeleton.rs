//! The parts of a translated project that are the same for every program.

use std::path::Path;

use anyhow::Result;
use askama::Template;

use super::output::Files;
use super::{Job, Translation, c_files, common_folder};
use crate::emit::GeneratedFile;

/// The source of `fortlift-rt`, by path from the root of a project.
pub const RUNTIME: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/runtime.rs"));

#[derive(Template)]
#[template(path = "project/Cargo.toml.txt")]
struct Manifest<'a> {
    name: &'a str,
    is_library: bool,
    has_c: bool,
}

#[derive(Template)]
#[template(path = "project/build.rs.txt")]
struct BuildScript<'a> {
    flags: &'a [String],
    c_files: Vec<String>,
    c_flags: Vec<String>,
}

/// The name of the main program or of the job, changed where Cargo would refuse it.
fn package_name(job: &Job, translation: &Translation) -> String {
    const RESERVED: [&str; 10] = [
        "build",
        "deps",
        "examples",
        "incremental",
        "test",
        "core",
        "std",
        "alloc",
        "self",
        "fortlift_rt",
    ];
    let main = translation.program.main.map(|main| &*translation.program[main].name);
    let name = main
        .unwrap_or(&job.name)
        .to_lowercase()
        .replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    let is_fit =
        name.starts_with(|first: char| first.is_ascii_alphabetic()) && !RESERVED.contains(&&*name);
    if is_fit { name } else { format!("fortran_{name}") }
}

/// A Cargo project that needs nothing from fortlift.
pub fn project(job: &Job, translation: &Translation) -> Result<Files> {
    let mut files = translation.files();
    let is_library = files.iter().any(|file| file.path == "src/lib.rs");
    let has_kernels = files.iter().any(|file| file.path.ends_with(".cu"));
    let c_files = job.outside(&translation.program).c_files;
    let has_c = !c_files.is_empty();
    let mut add = |path: &str, text: String| files.push(GeneratedFile::new(path, text));
    add(
        "Cargo.toml",
        Manifest { name: &package_name(job, translation), is_library, has_c }.render()? + "\n",
    );
    add(".gitignore", "/target\n".to_owned());
    if has_kernels {
        add("kernels/fortlift.cuh", fortlift_rt::device::nvrtc::HEADER.to_owned());
    }
    let copied = c_files::with_headers(&c_files)?;
    let root = common_folder(copied.keys());
    let place = |real: &Path| Ok(format!("c/{}", real.strip_prefix(root)?.display()));
    let flags = job.config.library_flags()?;
    if has_c || !flags.is_empty() {
        let c_files =
            c_files.iter().map(|file| place(&file.canonicalize()?)).collect::<Result<_>>()?;
        add(
            "build.rs",
            BuildScript { flags: &flags, c_files, c_flags: job.c_flags()? }.render()? + "\n",
        );
    }
    RUNTIME.iter().for_each(|&(path, text)| add(path, text.to_owned()));
    let generated = files.into_iter().map(|file| Ok((file.path, file.text.into_bytes())));
    generated.chain(copied.iter().map(|(real, text)| Ok((place(real)?, text.clone())))).collect()
}
