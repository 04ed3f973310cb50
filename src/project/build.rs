//! Executables for `run` and `verify`.
//!
//! Cargo builds the runtime once, as a shared library that holds Rust's standard library too. A
//! program is then one call of rustc, and small. Both are cached by content.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use fortlift_rt::device::cache_folder;

use super::skeleton::RUNTIME;
use super::{Stopped, create_folder, digest, installation, tools, write};
use crate::emit::GeneratedFile;

pub const LIBRARY: &str = "libfortlift_rt.so";
const WORKSPACE: &str = include_str!("../../templates/project/workshop.toml");
const LOCK_FILE: &str = include_str!("../../Cargo.lock");
/// How long a superseded build is kept for runs that may still use it.
const GRACE: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    /// Builds several times faster, and runs many times slower.
    Quick,
    Optimised,
}

/// A built runtime.
#[derive(Clone, Debug)]
pub struct Runtime {
    /// Holds [`LIBRARY`] and what rustc needs beside it.
    pub folder: PathBuf,
}

impl Runtime {
    /// Builds it on first use. Other processes wait for that build instead of repeating it.
    pub fn get() -> Result<Self> {
        static BUILT: Mutex<Option<Runtime>> = Mutex::new(None);
        let mut built = BUILT.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        match &*built {
            Some(runtime) => Ok(runtime.clone()),
            None => Ok(built.insert(Self::find_or_build()?).clone()),
        }
    }

    fn find_or_build() -> Result<Self> {
        let compiler = tools::ask(tools::rustc().arg("-vV"))?;
        // Each checkout has a workshop of its own, so that versions do not undo each other's.
        let checkout = env!("CARGO_MANIFEST_DIR");
        let home = std::path::absolute(cache_folder())?.join("runtime").join(digest([checkout]));
        let texts = RUNTIME.iter().flat_map(|&(path, text)| [path, text]);
        let folder = home.join("builds").join(digest(texts.chain([
            &*compiler,
            WORKSPACE,
            env!("CARGO_PKG_VERSION"),
        ])));
        if !folder.exists() {
            create_folder(&home.join("builds"))
                .context("set FORTLIFT_CACHE to a folder that can be written")?;
            let lock = File::create(home.join("lock"))?;
            lock.lock().context("cannot lock the cache")?;
            if !folder.exists() {
                remove_old_builds(&home.join("builds"));
                build_runtime(&home.join("workshop"), &folder)?;
            }
        }
        Ok(Self { folder })
    }

    /// What rustc needs to compile generated code against this runtime.
    pub fn flags(&self) -> [String; 5] {
        let folder = self.folder.display();
        [
            "--edition=2024".to_owned(),
            "-Cpanic=abort".to_owned(),
            format!("--extern=fortlift_rt={folder}/{LIBRARY}"),
            format!("-Ldependency={folder}"),
            format!("--sysroot={folder}/sysroot"),
        ]
    }

    /// Compiles a program's `src/main.rs`, and gives the executable.
    pub fn link(
        &self,
        files: &[GeneratedFile],
        profile: Profile,
        link_flags: &[String],
    ) -> Result<PathBuf> {
        let level = if profile == Profile::Quick { "-Copt-level=0" } else { "-Copt-level=3" };
        let texts = files.iter().flat_map(|file| [&*file.path, &*file.text]);
        let programs = self.folder.join("programs");
        let executable = programs
            .join(digest(texts.chain(link_flags.iter().map(|flag| &**flag)).chain([level])));
        if executable.exists() {
            return Ok(executable);
        }
        create_folder(&programs)?;
        let scratch = tempfile::tempdir_in(&programs)?;
        files.iter().try_for_each(|file| write(&scratch.path().join(&file.path), &file.text))?;
        let mut rustc = tools::rustc();
        rustc
            .current_dir(scratch.path())
            .args(["src/main.rs", "-o", "program", level])
            .args(self.flags());
        rustc.args([
            "-Coverflow-checks=no",
            "-Cdebug-assertions=no",
            "-Cstrip=symbols",
            "--cap-lints=allow",
        ]);
        rustc.args(link_flags.iter().map(|flag| format!("-Clink-arg={flag}")));
        tools::output(&mut rustc)?.map_err(|log| explain_failure(&log))?;
        fs::rename(scratch.path().join("program"), &executable)?;
        Ok(executable)
    }
}

/// Lets `command` find the shared libraries in `folder`.
pub fn add_library_path(command: &mut Command, folder: &Path) -> Result<()> {
    const VARIABLE: &str = "LD_LIBRARY_PATH";
    let inherited = std::env::var_os(VARIABLE).filter(|paths| !paths.is_empty());
    let folders = inherited.iter().flat_map(std::env::split_paths);
    command.env(
        VARIABLE,
        std::env::join_paths(std::iter::once(std::path::absolute(folder)?).chain(folders))?,
    );
    Ok(())
}

fn explain_failure(log: &str) -> anyhow::Error {
    const UNRESOLVED: [&str; 4] =
        ["undefined symbol", "undefined reference", "unable to find library", "cannot find -l"];
    let unresolved: Vec<&str> =
        log.lines().filter(|line| UNRESOLVED.iter().any(|words| line.contains(words))).collect();
    if unresolved.is_empty() {
        let shown: Vec<&str> = log.lines().take(60).collect();
        return Stopped::bug(format!("rustc refused the generated code\n{}", shown.join("\n")))
            .into();
    }
    let found = unresolved.iter().map(|line| line.rsplit("error: ").next().unwrap_or(line).trim());
    anyhow::anyhow!(
        "the program calls procedures that are not among its sources: add their files, or their libraries with `-l` and `-L`\n{}",
        found.collect::<Vec<_>>().join("\n")
    )
}

fn build_runtime(workshop: &Path, folder: &Path) -> Result<()> {
    eprintln!("fortlift: building the runtime, which happens once");
    // Unchanged files keep their dates, so Cargo rebuilds only what it must.
    for &(path, text) in
        RUNTIME.iter().chain(&[("Cargo.toml", WORKSPACE), ("Cargo.lock", LOCK_FILE)])
    {
        write(&workshop.join(path), text)?;
    }
    for entry in walkdir::WalkDir::new(workshop.join("runtime")).into_iter().flatten() {
        if entry.file_type().is_file()
            && !RUNTIME.iter().any(|(path, _)| workshop.join(path) == entry.path())
        {
            fs::remove_file(entry.path())?;
        }
    }
    let mut cargo = tools::cargo();
    if let Some(vendor) = installation::vendored_crates() {
        cargo.args(["--offline", "--config=source.crates-io.replace-with='installed'"]);
        cargo.arg(format!(
            "--config=source.installed.directory={}",
            toml::Value::from(vendor.display().to_string())
        ));
    }
    cargo.current_dir(workshop).args([
        "rustc",
        "--release",
        "--package=fortlift-rt",
        "--lib",
        "--crate-type=dylib",
    ]);
    cargo.args([
        "--target-dir=target",
        "--message-format=json-render-diagnostics",
        "--quiet",
        "--",
        "--cap-lints=allow",
    ]);
    cargo.arg(format!("-Clink-arg=-Wl,-soname,{LIBRARY}"));
    let events = tools::output(&mut cargo)?
        .map_err(|log| Stopped::missing(format!("cargo could not build the runtime\n{log}")))?;

    #[derive(serde::Deserialize)]
    struct Artifact {
        filenames: Vec<PathBuf>,
    }
    let staging = tempfile::tempdir_in(folder.with_file_name(""))?;
    let artifacts = events.lines().filter_map(|event| serde_json::from_str::<Artifact>(event).ok());
    for file in artifacts.flat_map(|artifact| artifact.filenames) {
        if let Some(name) = file
            .file_name()
            .filter(|_| file.extension().is_some_and(|kind| kind == "rlib" || kind == "so"))
        {
            fs::copy(&file, staging.path().join(name))?;
        }
    }
    link_static_sysroot(&staging.path().join("sysroot"))?;
    Ok(fs::rename(staging.keep(), folder)?)
}

/// The toolchain's libraries without its shared `std`, which rustc would link beside the copy
/// in the runtime, and which cannot abort on a panic.
fn link_static_sysroot(sysroot: &Path) -> Result<()> {
    let print = |what| tools::ask(tools::rustc().args(["--print", what]));
    let libraries = sysroot.join("lib/rustlib").join(print("host-tuple")?).join("lib");
    create_folder(&libraries)?;
    for entry in fs::read_dir(print("target-libdir")?)? {
        let entry = entry?;
        if entry.path().extension().is_none_or(|kind| kind != "so") {
            std::os::unix::fs::symlink(entry.path(), libraries.join(entry.file_name()))?;
        }
    }
    Ok(())
}

fn remove_old_builds(builds: &Path) {
    for build in fs::read_dir(builds).into_iter().flatten().flatten() {
        let used = fs::metadata(build.path().join("programs"))
            .or_else(|_| build.metadata())
            .and_then(|found| found.modified());
        if used.is_ok_and(|used| used + GRACE < SystemTime::now()) {
            // A build that cannot be removed only takes space.
            fs::remove_dir_all(build.path()).ok();
        }
    }
}
