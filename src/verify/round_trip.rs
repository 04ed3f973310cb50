//! Compares the Fortran that `--emit fortran` writes with the original, both under gfortran.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::reference::{self, Original};
use super::trace::find_sites;
use super::{Prepared, Staging, files};
use crate::pipeline::Session;
use crate::project::{Job, Stopped, read_include};

pub fn prepare(job: &Job, folder: PathBuf) -> Result<Prepared> {
    let (hoisted, warnings) = job.hoisted()?;
    let mut prepared = Staging::new(job, None, folder)?.prepared;
    let mut session = Session::default();
    let options = job.config.sema_options()?;
    let trees = session.parse(&hoisted.inputs, &read_include);
    let program = trees.as_ref().and_then(|trees| session.analyse(trees, &options));
    let (Some(trees), Some(program)) = (trees, program) else {
        return Err(Stopped::bug(format!(
            "the hoisted Fortran is not valid\n{}",
            Stopped::rejecting(&session)
        ))
        .into());
    };
    ensure!(
        job.config.verify.reference.is_none(),
        "`--round-trip` builds both sides with gfortran"
    );
    let mut sites = find_sites(&trees, &program, &session.sources);
    sites.iter_mut().zip(&prepared.plan.regions).for_each(|(site, region)| site.record_as(region));
    let original = Original { files: &trees, sources: &session.sources, program: &program };
    let built =
        reference::build(&hoisted, &original, &sites, &prepared.folder.join(files::TRANSLATION))?;
    prepared.require_reference()?;
    built.map_err(|log| Stopped::bug(format!("gfortran refused the hoisted Fortran\n{log}")))?;
    prepared.plan.kernels.clear();
    (prepared.plan.records_apart, prepared.plan.warnings) = (false, warnings);
    Ok(prepared)
}
