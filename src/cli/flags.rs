//! Flags that several commands share.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::project::config::{Config, FILE_NAME};
use crate::project::device::Device;
use crate::source::Form;
use crate::verify::bundle::Bundle;

#[derive(Args, Clone)]
#[command(next_help_heading = "Sources")]
pub struct SourceFlags {
    /// Fortran files and folders [default: the sources of ./fortlift.toml]
    #[arg(value_name = "PATHS", help_heading = None::<&str>)]
    pub paths: Vec<PathBuf>,
    /// Define a macro.
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Search a folder for included files.
    #[arg(short = 'I', value_name = "FOLDER")]
    include: Vec<PathBuf>,
    /// Link a library.
    #[arg(short = 'l', value_name = "NAME")]
    libraries: Vec<String>,
    /// Search a folder for libraries.
    #[arg(short = 'L', value_name = "FOLDER")]
    library_paths: Vec<PathBuf>,
    /// The default kind of reals, as in -r8.
    #[arg(short = 'r', long, value_name = "4|8")]
    real_kind: Option<u8>,
    /// The default kind of integers, as in -i8.
    #[arg(short = 'i', long, value_name = "4|8")]
    integer_kind: Option<u8>,
    /// Read every file in this form, whatever its extension.
    #[arg(long, value_enum)]
    form: Option<Form>,
    /// The last column of fixed form [default: 72]
    #[arg(long, value_name = "COLUMN")]
    fixed_width: Option<usize>,
    /// Read every file as CUDA Fortran.
    #[arg(long)]
    cuda: bool,
    /// Let kernels take host arrays, as nvfortran's -gpu=managed does.
    #[arg(long)]
    managed: bool,
    /// Run `do concurrent` loops on the device, as nvfortran's -stdpar does.
    #[arg(long)]
    stdpar: bool,
    /// Preprocess every file.
    #[arg(long)]
    preprocess: bool,
    /// Choose a main program by its name or its file.
    #[arg(long, value_name = "NAME")]
    pub program: Option<String>,
    /// Translate only this module or procedure, into a library for the rest of the Fortran.
    #[arg(long, value_name = "NAME")]
    only: Vec<String>,
    /// Leave out a file or a folder.
    #[arg(long, value_name = "PATH")]
    exclude: Vec<PathBuf>,
    /// Take each file's flags from a compile_commands.json.
    #[arg(long, value_name = "FILE")]
    compile_commands: Option<PathBuf>,
    /// The project's settings [default: the fortlift.toml of the folder given]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl SourceFlags {
    /// The bundle that the paths name, if that is what they do.
    pub fn bundle(&self) -> Result<Option<Bundle>> {
        if let [folder] = &self.paths[..] { Bundle::open(folder) } else { Ok(None) }
    }

    pub fn config(self) -> Result<Config> {
        let project = match &self.paths[..] {
            [] => Some(Path::new(FILE_NAME).to_owned()),
            [path] if path.extension().is_some_and(|extension| extension == "toml") => {
                Some(path.clone())
            }
            [folder] => Some(folder.join(FILE_NAME)),
            _ => None,
        };
        let project = project.filter(|file| file.is_file() && self.config.is_none());
        let file = self.config.as_ref().or(project.as_ref());
        let mut config = file.map(|file| Config::load(file)).transpose()?.unwrap_or_default();
        if project.is_none() && !self.paths.is_empty() {
            config.sources = self.paths;
        }
        config.defines.extend(self.defines);
        config.include.extend(self.include);
        config.libraries.extend(self.libraries);
        config.library_paths.extend(self.library_paths);
        config.only.extend(self.only);
        config.exclude.extend(self.exclude);
        config.real_kind = self.real_kind.or(config.real_kind);
        config.integer_kind = self.integer_kind.or(config.integer_kind);
        config.form = self.form.or(config.form);
        config.fixed_width = self.fixed_width.or(config.fixed_width);
        config.program = self.program.or(config.program);
        config.compile_commands = self.compile_commands.or(config.compile_commands);
        config.cuda |= self.cuda;
        config.stdpar |= self.stdpar;
        config.managed |= self.managed;
        config.preprocess |= self.preprocess;
        let has_sources = !config.sources.is_empty() || config.compile_commands.is_some();
        ensure!(has_sources, "name Fortran files or folders, or run this beside a {FILE_NAME}");
        Ok(config)
    }
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Running")]
pub struct RunFlags {
    /// Where kernels run. `auto` is the GPU if there is one.
    #[arg(long, value_enum, env = "FORTLIFT_DEVICE", default_value_t = Device::Auto)]
    pub device: Device,
    /// Run this many MPI ranks.
    #[arg(short = 'n', long, value_name = "N")]
    ranks: Option<u32>,
    /// The program's own arguments.
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<String>,
}

impl RunFlags {
    pub fn apply(&self, run: &mut crate::project::config::Run) {
        run.ranks = self.ranks.or(run.ranks);
        if !self.arguments.is_empty() {
            run.arguments.clone_from(&self.arguments);
        }
    }
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Comparing")]
pub struct VerifyFlags {
    /// Build the untouched sources with this command instead of gfortran, as in `nvfortran -acc`.
    #[arg(long, value_name = "COMMAND")]
    reference: Option<String>,
    /// Compare with this output of an earlier run, and build no reference.
    #[arg(long, value_name = "FILE", conflicts_with = "reference")]
    recorded: Option<PathBuf>,
    /// The relative error allowed in every real, or in one variable.
    #[arg(long, value_name = "[NAME=]ERROR")]
    tolerance: Vec<String>,
    /// Do not compare the lines of output that hold this text.
    #[arg(long, value_name = "TEXT")]
    ignore: Vec<String>,
    /// Make this fault of the original a warning, and compare the results all the same.
    #[arg(long, value_name = "FAULT", value_parser = crate::verify::ALLOWABLE)]
    allow: Vec<String>,
    /// Copy a file or folder to where each side runs.
    #[arg(long, value_name = "PATH")]
    input: Vec<PathBuf>,
    /// Give each side this file as its standard input.
    #[arg(long, value_name = "FILE")]
    stdin: Option<PathBuf>,
    /// The time that each side may take [default: 300]
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<u64>,
}

impl VerifyFlags {
    pub fn apply(&self, Config { run, verify, .. }: &mut Config) -> Result<()> {
        let flags = self.clone();
        if flags.reference.is_some() || flags.recorded.is_some() {
            (verify.reference, verify.recorded) = (flags.reference, flags.recorded);
        }
        verify.timeout = flags.timeout.or(verify.timeout);
        verify.ignore.extend(flags.ignore);
        verify.allow.extend(flags.allow);
        run.inputs.extend(flags.input);
        run.stdin = flags.stdin.or(run.stdin.take());
        for setting in &flags.tolerance {
            let (name, error) = setting.split_once('=').unwrap_or(("", setting));
            let error = error.parse().with_context(|| format!("in `--tolerance {setting}`"))?;
            match name {
                "" => verify.tolerance = Some(error),
                name => drop(verify.variables.insert(name.to_owned(), error)),
            }
        }
        let is_sound = |error: &f64| error.is_finite() && *error >= 0.0;
        ensure!(
            verify.variables.values().chain(&verify.tolerance).all(is_sound),
            "a tolerance must be a number from 0 up"
        );
        Ok(())
    }
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Reports")]
pub struct ReportFlags {
    /// Write the results as one self-contained page.
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Write the results as JUnit XML.
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
}
