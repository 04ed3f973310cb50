//! One program or library to translate.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;
use itertools::Itertools;
use walkdir::WalkDir;

use super::config::Config;
use super::{Status, Stopped, digest, discover, partial, read};
use crate::emit::GeneratedFile;
use crate::ir::Program;
use crate::pipeline::{Input, Session};
use crate::report::Message;
use crate::source::{Sources, is_fortran, read_lines};

#[derive(Clone, Debug)]
pub struct Job {
    /// Unique among the jobs of a batch, and fit for a file name.
    pub name: String,
    pub inputs: Vec<Input>,
    pub config: Config,
}

pub struct Translation {
    pub session: Session,
    pub program: Program,
    /// For a partial translation, the Fortran files that call it.
    pub callers: Vec<GeneratedFile>,
}

/// Reads an included file. A device or a pipe could be endless, so only plain files count.
pub fn read_include(path: &str) -> Option<Vec<u8>> {
    Path::new(path).is_file().then(|| fs::read(path).ok())?
}

/// The Fortran files of `config`, and whether they were found by searching.
fn inputs(config: &mut Config) -> Result<(Vec<Input>, bool)> {
    let compiled = config.compiled_files()?;
    let mut searched = config.sources.is_empty();
    let mut paths: Vec<PathBuf> =
        if searched { compiled.keys().cloned().collect() } else { Vec::new() };
    for source in &config.sources {
        if !source.is_dir() {
            paths.push(source.clone());
            continue;
        }
        searched = true;
        let is_hidden = |entry: &walkdir::DirEntry| {
            entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        for entry in WalkDir::new(source)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(|entry| !is_hidden(entry))
        {
            let path =
                entry.with_context(|| format!("cannot search {}", source.display()))?.into_path();
            if is_fortran(&path.to_string_lossy()) && path.is_file() {
                paths.push(path.strip_prefix(".").unwrap_or(&path).to_owned());
            }
        }
    }
    let real = |path: &PathBuf| path.canonicalize().unwrap_or_else(|_| path.clone());
    let excluded: Vec<PathBuf> = config.exclude.iter().map(real).collect();
    let (mut seen, mut inputs) = (BTreeSet::new(), Vec::new());
    for path in paths {
        let real = real(&path);
        if !excluded.iter().any(|excluded| real.starts_with(excluded)) && seen.insert(real.clone())
        {
            let options = compiled.get(&real).cloned().unwrap_or_else(|| config.source_options());
            inputs.push(Input { path: path.display().to_string(), text: read(&path)?, options });
        }
    }
    ensure!(!inputs.is_empty(), "found no Fortran source files");
    super::mpi::add_flags(config, &mut inputs);
    Ok((inputs, searched))
}

fn stem(path: &str) -> String {
    Path::new(path).file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

impl Job {
    /// The one program of `config`: all its files, or those of the main program that it names.
    pub fn single(mut config: Config) -> Result<Self> {
        let (mut inputs, searched) = inputs(&mut config)?;
        let mut found = if searched || config.program.is_some() {
            discover::programs(&inputs)
        } else {
            Vec::new()
        };
        let list = |found: &[discover::Found]| {
            found
                .iter()
                .take(20)
                .map(|program| format!("\n{} in {}", program.name, inputs[program.main].path))
                .join("")
        };
        if let Some(wanted) = &config.program {
            let all = list(&found);
            found.retain(|program| {
                let path = &inputs[program.main].path;
                program.name.eq_ignore_ascii_case(wanted)
                    || stem(path) == *wanted
                    || Path::new(path).ends_with(wanted)
            });
            ensure!(!found.is_empty(), "the sources hold no main program `{wanted}`{all}");
        }
        let name = match &found[..] {
            [] => stem(&inputs[inputs.len() - 1].path),
            [program] => {
                let name = stem(&inputs[program.main].path);
                inputs = program.files.iter().map(|&file| inputs[file].clone()).collect();
                name
            }
            several => bail!(
                "the sources hold {} main programs: choose one with `--program`, or use `fortlift batch`{}",
                several.len(),
                list(several)
            ),
        };
        Ok(Self { name, inputs, config })
    }

    /// Every program of `config`, or one library if it has none.
    pub fn each(mut config: Config) -> Result<Vec<Self>> {
        if config.program.is_some() {
            return Ok(vec![Self::single(config)?]);
        }
        let (inputs, _) = inputs(&mut config)?;
        let found = discover::programs(&inputs);
        if found.is_empty() {
            return Ok(vec![Self { name: "library".to_owned(), inputs, config }]);
        }
        let stems = found.iter().map(|program| stem(&inputs[program.main].path)).counts();
        let job = |program: &discover::Found| {
            let path = &inputs[program.main].path;
            let name = match stem(path) {
                stem if stems[&stem] == 1 => stem,
                stem => format!("{stem}-{}", &digest([path])[..6]),
            };
            let inputs = program.files.iter().map(|&file| inputs[file].clone()).collect();
            Self { name, inputs, config: config.clone() }
        };
        Ok(found.iter().map(job).collect())
    }

    pub fn require_whole(&self) -> Result<()> {
        ensure!(
            self.config.only.is_empty(),
            "`only` makes a library, which your own build links and runs: use `translate`"
        );
        Ok(())
    }

    pub fn lines(&self) -> usize {
        self.inputs.iter().map(|input| input.text.lines().count()).sum()
    }

    /// A digest of its settings and of every file that it reads.
    pub fn fingerprint(&self) -> Result<String> {
        let mut sources = Sources::default();
        let mut parts = vec![serde_json::to_string(&self.config)?];
        for Input { path, text, options } in &self.inputs {
            read_lines(
                sources.add(path.clone(), text.clone()),
                &mut sources,
                options,
                &read_include,
            );
            parts.push(format!("{path} {options:?}"));
        }
        parts.extend(sources.files().map(|file| digest([sources.text(file)])));
        let Config { run, verify, .. } = &self.config;
        let data = run
            .inputs
            .iter()
            .chain(&run.stdin)
            .chain(&verify.recorded)
            .flat_map(|path| WalkDir::new(path).sort_by_file_name());
        parts.extend(
            data.flatten().filter_map(|entry| Some(digest([fs::read(entry.path()).ok()?]))),
        );
        Ok(digest(parts))
    }

    /// The same job with its calls hoisted in the Fortran text, and the warnings about that.
    pub fn hoisted(&self) -> Result<(Self, Vec<Message>)> {
        let mut session = Session::default();
        let texts = session
            .hoist(&self.inputs, &self.config.sema_options()?, &read_include)
            .ok_or_else(|| Stopped::rejecting(&session))?;
        let inputs = self
            .inputs
            .iter()
            .zip(texts)
            .map(|(input, text)| Input { text, ..input.clone() })
            .collect();
        Ok((Self { inputs, ..self.clone() }, Message::all(&session.diagnostics, &session.sources)))
    }

    /// Runs every stage before the printers.
    pub fn translate(&self) -> Result<Translation> {
        if !self.config.only.is_empty() {
            return partial::translate(self);
        }
        let mut session = Session::default();
        match session.compile(&self.inputs, &self.config.sema_options()?, &read_include) {
            Some(program) => Ok(Translation { session, program, callers: Vec::new() }),
            None => Err(Stopped::rejecting(&session).into()),
        }
    }
}

impl Stopped {
    /// The errors that stopped `session`.
    pub fn rejecting(session: &Session) -> Self {
        Self {
            status: Status::Rejected,
            messages: Message::all(&session.diagnostics, &session.sources),
        }
    }
}

impl Translation {
    pub fn warnings(&self) -> Vec<Message> {
        Message::all(&self.session.diagnostics, &self.session.sources)
    }

    /// The program's own `.rs` and `.cu` files.
    pub fn files(&self) -> Vec<GeneratedFile> {
        let files = self.session.emit(&self.program);
        if self.callers.is_empty() { files } else { partial::library(files, &self.callers) }
    }
}
