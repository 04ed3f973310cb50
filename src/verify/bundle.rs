//! Prepared programs in a folder that can move to a machine with no Rust or Fortran compiler.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{Plan, Prepared, Staging, files};
use crate::project::build::{LIBRARY, Profile, Runtime};
use crate::project::{Job, create_folder, read, tools, write};

/// Marks a folder as a bundle, and holds the version that wrote it.
const MARKER: &str = "fortlift-bundle";
const VERSION: &str = env!("CARGO_PKG_VERSION");

pub struct Bundle {
    pub folder: PathBuf,
}

impl Bundle {
    pub fn open(folder: &Path) -> Result<Option<Self>> {
        let Ok(version) = fs::read_to_string(folder.join(MARKER)) else { return Ok(None) };
        let own = folder.join("fortlift");
        ensure!(
            version == VERSION,
            "fortlift {version} made this bundle: use its own {}",
            own.display()
        );
        Ok(Some(Self { folder: folder.to_owned() }))
    }

    /// Starts a bundle, or opens one to add to, and copies in what its programs share.
    pub fn create(folder: &Path) -> Result<Self> {
        let is_free = fs::read_dir(folder).map_or(true, |mut entries| entries.next().is_none());
        ensure!(
            is_free || folder.join(MARKER).exists(),
            "{} holds files and is not a bundle",
            folder.display()
        );
        let bundle = Self { folder: folder.to_owned() };
        let runtime = Runtime::get()?;
        // Programs that were linked against another runtime would not start.
        let library = read(&runtime.folder.join(LIBRARY))?;
        if bundle.programs().exists()
            && fs::read(bundle.libraries().join(LIBRARY)).ok().as_ref() != Some(&library)
        {
            fs::remove_dir_all(bundle.programs())?;
        }
        create_folder(&bundle.programs())?;
        write(&folder.join(MARKER), VERSION)?;
        write(&bundle.libraries().join(LIBRARY), library)?;
        for name in ["libgfortran.so.5", "libquadmath.so.0"] {
            let path = PathBuf::from(tools::ask(
                tools::gfortran().arg(format!("-print-file-name={name}")),
            )?);
            if path.is_absolute() {
                write(&bundle.libraries().join(name), read(&path)?)?;
            }
        }
        let mut strip = Command::new("strip");
        tools::ask(strip.arg("-o").arg(folder.join("fortlift")).arg(std::env::current_exe()?))?;
        Ok(bundle)
    }

    fn libraries(&self) -> PathBuf {
        self.folder.join("lib")
    }

    fn programs(&self) -> PathBuf {
        self.folder.join("programs")
    }

    /// A program appears whole or not at all, and an earlier one of its name goes either way.
    pub fn add(&self, job: &Job, profile: Profile) -> Result<Staging> {
        let target = self.programs().join(&job.name);
        if target.exists() {
            fs::remove_dir_all(&target)?;
        }
        let scratch = tempfile::tempdir_in(&self.folder)?;
        let staging = Staging::new(job, None, scratch.path().join("program"))?;
        staging.link(profile)?;
        fs::rename(&staging.prepared.folder, target)?;
        Ok(staging)
    }

    /// In order.
    pub fn names(&self) -> Result<Vec<String>> {
        let entries = fs::read_dir(self.programs())?
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
        let mut names = entries.collect::<Result<Vec<_>>>()?;
        names.sort();
        ensure!(!names.is_empty(), "the bundle holds no programs");
        Ok(names)
    }

    pub fn program(&self, name: &str) -> Result<Prepared> {
        let folder = self.programs().join(name);
        let plan = read(&folder.join(files::PLAN))
            .with_context(|| format!("the bundle holds no program `{name}`"))?;
        let plan: Plan = serde_json::from_slice(&plan)?;
        Ok(Prepared { plan, folder, libraries: self.libraries() })
    }
}
