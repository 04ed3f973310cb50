//! Builds both sides of a verification into a folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use super::inputs::{copy_inputs, reads_stdin};
use super::queues::missing_waits;
use super::reference::{self, Original};
use super::tolerance::Tolerance;
use super::trace::{find_sites, instrument};
use super::{Plan, Prepared, Reference, files};
use crate::emit::GeneratedFile;
use crate::ir::{self, Program, Type};
use crate::pipeline::Session;
use crate::project::build::{Profile, Runtime};
use crate::project::{Job, Stopped, create_folder, read, read_include, write};
use crate::report::Message;
use crate::source::Sources;

/// A program that has been translated for verification, and whose reference is built.
pub struct Staging {
    pub prepared: Prepared,
    /// The stem of the main program's file.
    pub name: String,
    /// The code that `translate` writes, with the user's edits.
    pub shipped: Vec<GeneratedFile>,
    /// The same with calls that record what each region writes.
    traced: Option<Vec<GeneratedFile>>,
    pub sources: Sources,
    link_flags: Vec<String>,
}

fn is_kernel(file: &&GeneratedFile) -> bool {
    file.path.ends_with(".cu")
}

/// The text of each `.cu` file, by path.
fn kernels(files: &[GeneratedFile]) -> BTreeMap<String, String> {
    files.iter().filter(is_kernel).map(|file| (file.path.clone(), file.text.clone())).collect()
}

impl Staging {
    /// `project` is a folder written by `translate`, whose files replace the generated ones.
    pub fn new(job: &Job, project: Option<&Path>, folder: PathBuf) -> Result<Self> {
        job.require_whole()?;
        let mut session = Session::default();
        let options = job.config.sema_options()?;
        let mut trees = session
            .parse(&job.inputs, &read_include)
            .ok_or_else(|| Stopped::rejecting(&session))?;
        let full = session.analyse(&trees, &options).ok_or_else(|| Stopped::rejecting(&session))?;
        let main = full.main.context("the sources hold no main program")?;
        let home = Path::new(session.sources.path(full[main].span.file));
        let name = home.file_stem().unwrap_or_default().display().to_string();
        let program =
            session.transform(full.clone()).ok_or_else(|| Stopped::rejecting(&session))?;
        let warnings = job.warnings_of(&session);
        let faults = Message::all(&missing_waits(&full), &session.sources);
        let generated = session.emit(&program);
        let shipped = match project {
            Some(project) => {
                generated.iter().map(|file| edited(file, project)).collect::<Result<_>>()?
            }
            None => generated.clone(),
        };

        create_folder(&folder)?;
        let settings = &job.config.verify;
        let mut sites = find_sites(&trees, &full, &session.sources);
        if settings.recorded.is_some() || settings.reference.is_some() {
            sites.iter_mut().for_each(|site| site.region.variables.clear());
        }
        let reference = if let Some(recorded) = &settings.recorded {
            write(&folder.join(files::RECORDED), read(recorded)?)?;
            Reference::Recorded
        } else {
            let original = Original { files: &trees, sources: &session.sources, program: &full };
            match (
                reference::build(job, &original, &sites, &folder.join(files::REFERENCE))?,
                &settings.reference,
            ) {
                (Ok(()), None) => Reference::Gfortran,
                (Ok(()), Some(command)) => Reference::Command(command.clone()),
                (Err(log), _) => Reference::Refused(log),
            }
        };
        let working_folder = copy_inputs(&job.config.run, &trees, &folder)?;
        let reads_stdin = trees.iter().any(reads_stdin);
        let text = |file| {
            (
                session.sources.path(file).to_owned(),
                session.sources.text(file).to_str_lossy().into_owned(),
            )
        };
        let roots: FxHashSet<_> = trees.iter().map(|tree| tree.id).collect();
        let is_users =
            |&file: &_| session.sources.included_at(file).is_some() || roots.contains(&file);
        let fortran: BTreeMap<_, _> = session.sources.files().filter(is_users).map(text).collect();

        let mut traced = None;
        if sites.iter().any(|site| !site.region.variables.is_empty())
            && reference == Reference::Gfortran
        {
            instrument(&mut trees, &sites, &mut session.sources);
            let recording =
                session.analyse(&trees, &options).and_then(|full| session.transform(full));
            let refused = || {
                Stopped::bug(format!(
                    "the program could not be made to record its values\n{}",
                    Stopped::rejecting(&session)
                ))
            };
            traced = Some(session.emit(&recording.ok_or_else(refused)?));
        }
        // Recording changes what fuses and swaps, so what users ship runs apart. Where the kernels
        // are alike, the recorder gets the shipped ones, with any edits.
        let has_same_kernels =
            traced.as_ref().is_some_and(|traced| kernels(traced) == kernels(&generated));
        for file in
            traced.iter_mut().flatten().filter(|file| has_same_kernels && is_kernel(&&**file))
        {
            file.clone_from(
                shipped.iter().find(|own| own.path == file.path).unwrap_or(&file.clone()),
            );
        }
        let plan = Plan {
            name: job.name.clone(),
            reference,
            run: job.config.run.clone(),
            working_folder,
            timeout: settings.timeout,
            ignore: settings.ignore.clone(),
            allow: settings.allow.clone(),
            tolerance: Tolerance {
                overall: settings.tolerance,
                variables: settings
                    .variables
                    .iter()
                    .map(|(name, &value)| (name.to_lowercase(), value))
                    .collect(),
                has_single: has_single(&program),
            },
            regions: sites.into_iter().map(|site| site.region).collect(),
            kernels: kernels(&shipped),
            fortran,
            faults,
            warnings,
            reads_stdin,
            records_apart: traced.is_some(),
        };
        write(&folder.join(files::PLAN), serde_json::to_vec(&plan)?)?;
        let prepared = Prepared { plan, folder, libraries: Runtime::get()?.folder };
        Ok(Self {
            prepared,
            name,
            shipped,
            traced,
            sources: session.sources,
            link_flags: job.link_flags(&full)?,
        })
    }

    /// Builds the translation.
    pub fn link(&self, profile: Profile) -> Result<()> {
        let runtime = Runtime::get()?;
        let link = |files, name| -> Result<()> {
            fs::copy(
                runtime.link(files, profile, &self.link_flags)?,
                self.prepared.folder.join(name),
            )?;
            Ok(())
        };
        match &self.traced {
            Some(traced) if self.prepared.plan.records_apart => {
                link(traced, files::RECORDER)?;
                link(&self.shipped, files::TRANSLATION)
            }
            traced => link(traced.as_ref().unwrap_or(&self.shipped), files::TRANSLATION),
        }
    }
}

fn edited(file: &GeneratedFile, project: &Path) -> Result<GeneratedFile> {
    let text = String::from_utf8(read(&project.join(&file.path))?)
        .with_context(|| format!("in {}", file.path))?;
    Ok(GeneratedFile { text, ..file.clone() })
}

/// Whether any kernel, or any procedure that one calls, computes in single precision.
fn has_single(program: &Program) -> bool {
    let called = crate::analysis::device_procedures(program);
    let mut found = false;
    for body in program
        .kernels
        .values()
        .map(|kernel| &kernel.body)
        .chain(called.iter().map(|&id| &program[id].body))
    {
        ir::walk_expressions(body, &mut |expr, _| {
            found |= expr.is_designator() && matches!(expr.ty, Type::Real(4) | Type::Complex(4))
        });
    }
    found
}
