//! One program or library to translate.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;
use itertools::Itertools;
use walkdir::WalkDir;

use super::c_files::{CFiles, is_c};
use super::config::Config;
use super::{Status, Stopped, digest, discover, needs, partial, read};
use crate::emit::GeneratedFile;
use crate::ir::Program;
use crate::pipeline::{Input, Parsed, Session};
use crate::report::Message;
use crate::source::{MOST_INPUTS, Sources, is_fortran, read_lines};

#[derive(Clone)]
pub struct Job {
    /// Unique among the jobs of a batch, and fit for a file name.
    pub name: String,
    pub inputs: Vec<Input>,
    pub config: Config,
    pub(super) c_files: Arc<CFiles>,
    /// The file of the main program, or the last of a library.
    pub home: PathBuf,
    /// About the choice of its files.
    pub warnings: Vec<Message>,
    parsed: KeptSyntax,
}

/// The trees that the search for a job's files made, until a translation takes them. A copy of the
/// job may have other inputs, and so has none.
#[derive(Default)]
struct KeptSyntax(Mutex<Option<Vec<Parsed>>>);

impl KeptSyntax {
    fn take(&self) -> Option<Vec<Parsed>> {
        self.0.lock().ok()?.take()
    }
}

impl Clone for KeptSyntax {
    fn clone(&self) -> Self {
        Self::default()
    }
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

/// All the sources of a `Config`, from which jobs take theirs.
struct Stock {
    inputs: Vec<Input>,
    c_files: Arc<CFiles>,
    config: Config,
    /// Whether they were found by searching, and not just named.
    searched: bool,
}

fn search(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_hidden = |entry: &walkdir::DirEntry| {
        entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let mut paths = Vec::new();
    for entry in
        WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(|entry| !is_hidden(entry))
    {
        let path =
            entry.with_context(|| format!("cannot search {}", folder.display()))?.into_path();
        if (is_fortran(&path.to_string_lossy()) || is_c(&path)) && path.is_file() {
            paths.push(path.strip_prefix(".").unwrap_or(&path).to_owned());
        }
    }
    Ok(paths)
}

impl Stock {
    fn of(mut config: Config) -> Result<Self> {
        let compiled = config.compiled_files()?;
        let searched = config.sources.is_empty() || config.sources.iter().any(|path| path.is_dir());
        let mut paths: Vec<PathBuf> =
            compiled.keys().filter(|_| config.sources.is_empty()).cloned().collect();
        for source in &config.sources {
            paths.extend(if source.is_dir() { search(source)? } else { vec![source.clone()] });
        }
        let real = |path: &PathBuf| path.canonicalize().unwrap_or_else(|_| path.clone());
        let excluded: Vec<PathBuf> = config.exclude.iter().map(real).collect();
        let (mut seen, mut inputs, mut c_files) = (BTreeSet::new(), Vec::new(), CFiles::default());
        for path in paths {
            let real = real(&path);
            if excluded.iter().any(|excluded| real.starts_with(excluded))
                || !seen.insert(real.clone())
            {
                continue;
            }
            if !is_c(&path) {
                let options =
                    compiled.get(&real).cloned().unwrap_or_else(|| config.source_options());
                inputs.push(Input {
                    path: path.display().to_string(),
                    text: read(&path)?,
                    options,
                });
            } else if config.sources.contains(&path) {
                read(&path)?;
                c_files.named.push(path);
            } else {
                c_files.found.push(path);
            }
        }
        ensure!(!inputs.is_empty(), "found no Fortran source files");
        ensure!(inputs.len() <= MOST_INPUTS, "found more than {MOST_INPUTS} Fortran source files");
        needs::mark_cuda(&mut inputs);
        needs::add_mpi_flags(&mut config, &mut inputs);
        Ok(Self { inputs, c_files: Arc::new(c_files), config, searched })
    }

    fn job(&self, name: String, files: &BTreeSet<usize>) -> Job {
        let mut inputs: Vec<_> = files.iter().map(|&file| self.inputs[file].clone()).collect();
        needs::spread_cuda(&self.config, &mut inputs);
        let home = inputs.last().map(|input| PathBuf::from(&input.path)).unwrap_or_default();
        let (config, c_files) = (self.config.clone(), self.c_files.clone());
        Job {
            name,
            inputs,
            config,
            c_files,
            home,
            warnings: Vec::new(),
            parsed: Default::default(),
        }
    }

    fn program(&self, name: String, found: &discover::Found) -> Job {
        let home = PathBuf::from(&self.inputs[found.main].path);
        Job { home, warnings: found.warnings.clone(), ..self.job(name, &found.files) }
    }
}

fn stem(path: &str) -> String {
    Path::new(path).file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

impl Job {
    /// Keeps the trees of its `files`. One that has since become CUDA Fortran is read again.
    fn with_syntax(self, files: &BTreeSet<usize>, all: Vec<Parsed>) -> Self {
        let own = all.into_iter().enumerate().filter(|(file, _)| files.contains(file));
        let current = |((file, parsed), input): ((usize, Parsed), &Input)| {
            if parsed.file.cuda == input.options.is_cuda(&input.path) {
                parsed
            } else {
                Parsed::for_translation(file, input, &read_include)
            }
        };
        let parsed = own.zip(&self.inputs).map(current).collect();
        Self { parsed: KeptSyntax(Mutex::new(Some(parsed))), ..self }
    }

    /// The one program of `config`: all its files, or those of the main program that it names.
    pub fn single(config: Config) -> Result<Self> {
        let stock = Stock::of(config)?;
        let Stock { inputs, config, .. } = &stock;
        let last = stem(&inputs[inputs.len() - 1].path);
        if !stock.searched && config.program.is_none() {
            return Ok(stock.job(last, &(0..inputs.len()).collect()));
        }
        let (tree, parsed) = discover::Tree::keeping_syntax(inputs);
        let mut found = tree.programs();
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
        match &discover::without_misread(found)[..] {
            [] => {
                let files = tree.compiled_alone();
                Ok(stock.job(last, &files).with_syntax(&files, parsed))
            }
            [program] => {
                let job = stock.program(stem(&inputs[program.main].path), program);
                Ok(job.with_syntax(&program.files, parsed))
            }
            several => bail!(
                "the sources hold {} main programs: choose one with `--program`, or use `fortlift batch`{}",
                several.len(),
                list(several)
            ),
        }
    }

    /// Every program of `config`, or one library if it has none.
    pub fn each(config: Config) -> Result<Vec<Self>> {
        if config.program.is_some() {
            return Ok(vec![Self::single(config)?]);
        }
        let stock = Stock::of(config)?;
        let inputs = &stock.inputs;
        let tree = discover::Tree::of(inputs);
        let found = tree.programs();
        if found.is_empty() {
            return Ok(vec![stock.job("library".to_owned(), &tree.compiled_alone())]);
        }
        let stems = found.iter().map(|program| stem(&inputs[program.main].path)).counts();
        let job = |program: &discover::Found| {
            let path = &inputs[program.main].path;
            let name = match stem(path) {
                stem if stems[&stem] == 1 => stem,
                stem => format!("{stem}-{}", &digest([path])[..6]),
            };
            stock.program(name, program)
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
        let mut parts =
            vec![serde_json::to_string(&self.config)?, self.c_files.fingerprint().to_owned()];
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
        Ok((Self { inputs, ..self.clone() }, self.warnings_of(&session)))
    }

    /// Its own warnings, and those of a translation of it.
    pub fn warnings_of(&self, session: &Session) -> Vec<Message> {
        [self.warnings.clone(), Message::all(&session.diagnostics, &session.sources)].concat()
    }

    /// Runs every stage before the printers.
    pub fn translate(&self) -> Result<Translation> {
        if !self.config.only.is_empty() {
            return partial::translate(self);
        }
        let (mut session, options) = (Session::default(), self.config.sema_options()?);
        let program = match self.parsed.take() {
            Some(parsed) => session.compile_parsed(&self.inputs, parsed, &options, &read_include),
            None => session.compile(&self.inputs, &options, &read_include),
        };
        match program {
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
    /// The program's own `.rs` and `.cu` files.
    pub fn files(&self) -> Vec<GeneratedFile> {
        let files = self.session.emit(&self.program);
        if self.callers.is_empty() { files } else { partial::library(files, &self.callers) }
    }
}
