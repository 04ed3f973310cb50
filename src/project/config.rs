//! `fortlift.toml`, and the flags of `compile_commands.json`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::read;
use crate::sema;
use crate::source::{self, Form};

pub const FILE_NAME: &str = "fortlift.toml";

/// What to translate and how. Command-line flags add to it or override it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    /// Files and folders.
    pub sources: Vec<PathBuf>,
    pub exclude: Vec<PathBuf>,
    /// Which main program, where the sources hold several.
    pub program: Option<String>,
    /// The modules and procedures to translate, if the rest is to stay in Fortran.
    pub only: Vec<String>,
    pub output: Option<PathBuf>,
    pub compile_commands: Option<PathBuf>,
    pub defines: Vec<String>,
    pub include: Vec<PathBuf>,
    pub form: Option<Form>,
    pub fixed_width: Option<usize>,
    pub cuda: bool,
    pub managed: bool,
    pub stdpar: bool,
    pub preprocess: bool,
    pub real_kind: Option<u8>,
    pub integer_kind: Option<u8>,
    pub libraries: Vec<String>,
    pub library_paths: Vec<PathBuf>,
    pub run: Run,
    pub verify: Verify,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Run {
    pub arguments: Vec<String>,
    /// The number of MPI ranks.
    pub ranks: Option<u32>,
    pub stdin: Option<PathBuf>,
    /// Files and folders that `verify` copies to where each side runs.
    pub inputs: Vec<PathBuf>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Verify {
    /// A compiler command that builds the original sources.
    pub reference: Option<String>,
    /// A file that holds the reference's output.
    pub recorded: Option<PathBuf>,
    /// Seconds that each side may take.
    pub timeout: Option<u64>,
    /// The relative error allowed in every real.
    pub tolerance: Option<f64>,
    /// The same, for single variables.
    pub variables: BTreeMap<String, f64>,
    /// Output lines that hold any of these are not compared.
    pub ignore: Vec<String>,
    /// The codes of faults in the original that are only to be warnings.
    pub allow: Vec<String>,
}

impl Config {
    /// Paths in the file are relative to its folder.
    pub fn load(path: &Path) -> Result<Self> {
        let text = read(path)?;
        let mut config: Self =
            toml::from_slice(&text).with_context(|| format!("in {}", path.display()))?;
        if config.sources.is_empty() && config.compile_commands.is_none() {
            config.sources.push(".".into());
        }
        let Self {
            sources,
            exclude,
            include,
            library_paths,
            output,
            compile_commands,
            run,
            verify,
            ..
        } = &mut config;
        let lists =
            [sources, exclude, include, library_paths, &mut run.inputs].into_iter().flatten();
        let single =
            [output, compile_commands, &mut run.stdin, &mut verify.recorded].into_iter().flatten();
        for relative in lists.chain(single) {
            *relative = path.with_file_name("").join(&relative).components().collect();
        }
        Ok(config)
    }

    pub fn source_options(&self) -> source::Options {
        source::Options {
            defines: self.defines.clone(),
            include_folders: self
                .include
                .iter()
                .map(|folder| folder.display().to_string())
                .collect(),
            form: self.form,
            cuda: self.cuda,
            preprocess: self.preprocess,
            fixed_width: self.fixed_width,
        }
    }

    pub fn sema_options(&self) -> Result<sema::Options> {
        let mut options = sema::Options {
            is_managed: self.managed,
            is_stdpar: self.stdpar,
            ..Default::default()
        };
        options.real_kind = self.real_kind.unwrap_or(options.real_kind);
        options.integer_kind = self.integer_kind.unwrap_or(options.integer_kind);
        let valid =
            [options.real_kind, options.integer_kind].iter().all(|kind| matches!(kind, 4 | 8));
        ensure!(valid, "a default kind must be 4 or 8");
        Ok(options)
    }

    /// The linker's flags for the libraries.
    pub fn library_flags(&self) -> Result<Vec<String>> {
        let mut flags = Vec::new();
        for folder in &self.library_paths {
            let folder = std::path::absolute(folder)?;
            flags.extend([
                format!("-L{}", folder.display()),
                format!("-Wl,-rpath,{}", folder.display()),
            ]);
        }
        flags.extend(self.libraries.iter().map(|name| format!("-l{name}")));
        Ok(flags)
    }

    /// The Fortran files of `compile_commands.json`, each with its flags. Default kinds, which
    /// hold for a whole program, go to `self`.
    pub fn compiled_files(&mut self) -> Result<BTreeMap<PathBuf, source::Options>> {
        let Some(path) = self.compile_commands.clone() else { return Ok(BTreeMap::new()) };
        let context = || format!("in {}", path.display());
        let commands: Vec<CompileCommand> =
            serde_json::from_slice(&read(&path)?).with_context(context)?;
        let mut files = BTreeMap::new();
        for entry in commands.into_iter().filter(|entry| source::is_fortran(&entry.file)) {
            let words = match entry.command {
                Some(command) => shell_words::split(&command).with_context(context)?,
                None => entry.arguments,
            };
            let folder = path.with_file_name("").join(entry.directory);
            let file = folder.join(entry.file);
            files.insert(file.canonicalize().unwrap_or(file), self.take_flags(&words, &folder));
        }
        Ok(files)
    }

    /// Reads the flags of gfortran, nvfortran and ifort that change what a source means.
    fn take_flags(&mut self, words: &[String], folder: &Path) -> source::Options {
        let mut options = self.source_options();
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            match word {
                "-cpp" | "-fpp" | "-Mpreprocess" => options.preprocess = true,
                "-cuda" | "-Mcuda" => options.cuda = true,
                "-ffree-form" | "-Mfree" | "-free" => options.form = Some(Form::Free),
                "-ffixed-form" | "-Mfixed" | "-fixed" => options.form = Some(Form::Fixed),
                "-Mextend" | "-extend-source" | "-132" => options.fixed_width = Some(132),
                "-r8" | "-Mr8" | "-fdefault-real-8" => self.real_kind = self.real_kind.or(Some(8)),
                _ if word.starts_with("-gpu=") || word.starts_with("-ta=") => {
                    self.managed |= word.contains("managed") || word.contains("unified")
                }
                "-stdpar" | "-stdpar=gpu" => self.stdpar = true,
                "-i8" | "-fdefault-integer-8" => self.integer_kind = self.integer_kind.or(Some(8)),
                _ => {}
            }
            if let Some(width) = word.strip_prefix("-ffixed-line-length-") {
                options.fixed_width =
                    Some(width.parse().ok().filter(|&width| width > 0).unwrap_or(u16::MAX.into()));
            }
            if let Some((flag @ ("-D" | "-I"), value)) = word.split_at_checked(2) {
                let value = if value.is_empty() { words.next().unwrap_or_default() } else { value };
                match flag {
                    "-D" => options.defines.push(value.to_owned()),
                    _ => options.include_folders.push(folder.join(value).display().to_string()),
                }
            }
        }
        options
    }
}

#[derive(Deserialize)]
struct CompileCommand {
    directory: PathBuf,
    file: String,
    command: Option<String>,
    #[serde(default)]
    arguments: Vec<String>,
}
