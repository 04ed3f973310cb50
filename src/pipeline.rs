//! The stages in order, from source text to generated files.

use rayon::{ThreadPoolBuildError, ThreadPoolBuilder};
use rustc_hash::FxHashSet;

use crate::diagnostic::{Diagnostic, Severity};
use crate::emit::{self, GeneratedFile};
use crate::ir::Program;
use crate::source::{self, ReadFile, Sources};
use crate::syntax::{self, ast};
use crate::{sema, transform};

/// Room for the recursion of every stage at the parser's limits. Untouched pages cost nothing.
const STACK_BYTES: usize = 512 << 20;

/// Runs `work` on `threads` threads (0 for one per core) whose stacks are deep enough.
pub fn on_deep_stacks<T: Send>(
    threads: usize,
    work: impl FnOnce() -> T + Send,
) -> Result<T, ThreadPoolBuildError> {
    Ok(ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build()?.install(work))
}

/// One source file, with its own flags.
#[derive(Clone, Debug)]
pub struct Input {
    pub path: String,
    pub text: Vec<u8>,
    pub options: source::Options,
}

/// An input that has been parsed apart from the others.
pub struct Parsed {
    pub file: ast::File,
    pub sources: Sources,
    pub diagnostics: Vec<Diagnostic>,
}

impl Parsed {
    /// The inputs of one session have rising positions.
    pub fn of(position: usize, input: &Input, read: ReadFile) -> Self {
        let Input { path, text, options } = input;
        let mut sources = Sources::for_input(position);
        let (file, diagnostics) =
            syntax::parse_file(path, text.clone(), &mut sources, options, read);
        Self { file, sources, diagnostics }
    }

    /// Without the text of its lines, which only rewriting needs.
    pub fn for_translation(position: usize, input: &Input, read: ReadFile) -> Self {
        let mut parsed = Self::of(position, input, read);
        parsed.file.lines = Vec::new();
        parsed
    }
}

/// A translation under way. A stage gives `None` after an error, which is in `diagnostics`.
#[derive(Default)]
pub struct Session {
    pub sources: Sources,
    pub diagnostics: Vec<Diagnostic>,
    /// What the files use of modules that come compiled.
    compiled: Vec<ast::File>,
}

impl Session {
    /// Records what a stage found, in source order; `None` if that holds an error.
    pub fn record(&mut self, mut found: Vec<Diagnostic>) -> Option<()> {
        // Causes go before the errors that may follow from them.
        let rank = |found: &Diagnostic| match found.code {
            "missing-include" | "missing-module" => 0,
            "unclosed" => 2,
            _ => 1,
        };
        found.sort_by_key(|found| (found.severity, rank(found), found.span));
        found.dedup();
        // These are about the whole program, so the first place to show each is enough.
        let mut said = FxHashSet::default();
        found.retain(|found| {
            !matches!(found.code, "openmp" | "not-cuda" | "not-stdpar") || said.insert(found.code)
        });
        let failed = found.iter().any(|found| found.severity == Severity::Error);
        self.diagnostics.extend(found);
        self.diagnostics.sort_by_key(|found| found.severity);
        (!failed).then_some(())
    }

    pub fn parse(&mut self, inputs: &[Input], read: ReadFile) -> Option<Vec<ast::File>> {
        let parsed = inputs.iter().enumerate().map(|(at, input)| Parsed::of(at, input, read));
        self.adopt(inputs, parsed, read)
    }

    /// Takes the trees of `inputs`, and reads the compiled modules that they use.
    fn adopt(
        &mut self,
        inputs: &[Input],
        parsed: impl IntoIterator<Item = Parsed>,
        read: ReadFile,
    ) -> Option<Vec<ast::File>> {
        let (mut files, mut found) = (Vec::new(), Vec::new());
        for Parsed { file, sources, diagnostics } in parsed {
            files.push(file);
            self.sources.absorb(sources);
            found.extend(diagnostics);
        }
        self.record(found)?;
        let folders = inputs.iter().flat_map(|input| &input.options.include_folders);
        let folders: Vec<&str> =
            itertools::Itertools::unique(folders.map(String::as_str)).collect();
        let (compiled, found) = syntax::compiled_modules(&files, &folders, &mut self.sources, read);
        self.compiled = compiled;
        self.record(found).map(|()| files)
    }

    /// Gives the IR in its full form.
    pub fn analyse(&mut self, files: &[ast::File], options: &sema::Options) -> Option<Program> {
        let files: Vec<_> = self.compiled.iter().chain(files).collect();
        let (program, found) = sema::analyse(&files, &mut self.sources, options);
        self.record(found).map(|()| program)
    }

    /// Gives the IR in its normal form, with kernels.
    pub fn transform(&mut self, mut program: Program) -> Option<Program> {
        self.record(crate::analysis::check_bridges(&program))?;
        transform::export::run(&mut program);
        self.record(transform::normalize::run(&mut program))?;
        self.record(transform::offload::run(&mut program))?;
        Some(program)
    }

    /// Every stage before the printers.
    pub fn compile(
        &mut self,
        inputs: &[Input],
        options: &sema::Options,
        read: ReadFile,
    ) -> Option<Program> {
        let parse = |(position, input)| Parsed::for_translation(position, input, read);
        self.compile_parsed(inputs, inputs.iter().enumerate().map(parse), options, read)
    }

    /// The same for inputs that are parsed already.
    pub fn compile_parsed(
        &mut self,
        inputs: &[Input],
        parsed: impl IntoIterator<Item = Parsed>,
        options: &sema::Options,
        read: ReadFile,
    ) -> Option<Program> {
        let files = self.adopt(inputs, parsed, read)?;
        let program = self.analyse(&files, options)?;
        drop(files);
        self.transform(program)
    }

    /// The new text of each input, with its calls hoisted.
    pub fn hoist(
        &mut self,
        inputs: &[Input],
        options: &sema::Options,
        read: ReadFile,
    ) -> Option<Vec<Vec<u8>>> {
        let files = self.parse(inputs, read)?;
        let mut program = self.analyse(&files, options)?;
        self.record(transform::normalize::run(&mut program))?;
        let (texts, found) =
            emit::fortran::files(&files, &program, &self.sources, options.real_kind);
        self.record(found).map(|()| texts)
    }

    pub fn emit(&self, program: &Program) -> Vec<GeneratedFile> {
        emit::project(program, &self.sources)
    }
}
