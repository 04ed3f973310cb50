//! The parts of a translated project that are the same for every program.

use anyhow::Result;
use askama::Template;

use super::output::Files;
use super::{Job, Translation};
use crate::emit::GeneratedFile;

/// The source of `fortlift-rt`, by path from the root of a project.
pub const RUNTIME: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/runtime.rs"));

#[derive(Template)]
#[template(path = "project/Cargo.toml.txt")]
struct Manifest<'a> {
    name: &'a str,
    is_library: bool,
}

#[derive(Template)]
#[template(path = "project/build.rs.txt")]
struct BuildScript<'a> {
    flags: &'a [String],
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
    let mut add = |path: &str, text: String| files.push(GeneratedFile::new(path, text));
    add(
        "Cargo.toml",
        Manifest { name: &package_name(job, translation), is_library }.render()? + "\n",
    );
    add(".gitignore", "/target\n".to_owned());
    if has_kernels {
        add("kernels/fortlift.cuh", fortlift_rt::device::nvrtc::HEADER.to_owned());
    }
    let flags = job.config.link_flags()?;
    if !flags.is_empty() {
        add("build.rs", BuildScript { flags: &flags }.render()? + "\n");
    }
    RUNTIME.iter().for_each(|&(path, text)| add(path, text.to_owned()));
    Ok(files.into_iter().map(|file| (file.path, file.text.into_bytes())).collect())
}
