//! Which files of a source tree make up each of its programs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::read_include;
use crate::diagnostic::Severity;
use crate::pipeline::Input;
use crate::report::{Message, Position};
use crate::source::{Form, LineKind, Sources, is_name_byte};
use crate::syntax::ast::{StmtKind, UnitKind};
use crate::syntax::parse_file;

/// What a file defines and needs, by lower-case name.
#[derive(Default)]
struct Outline {
    main: Option<String>,
    is_misread: bool,
    modules: Vec<String>,
    /// The modules that its submodules complete.
    completes: Vec<String>,
    externals: Vec<String>,
    has_block_data: bool,
    uses: BTreeSet<String>,
    /// Every name in its statements that it does not define, any of which may be an external.
    mentions: FxHashSet<String>,
    includes: Vec<PathBuf>,
}

/// The files that a search found.
pub struct Tree<'a> {
    inputs: &'a [Input],
    /// `None` for a file that another includes, and that so is never compiled alone.
    outlines: Vec<Option<Outline>>,
}

pub struct Found {
    pub name: String,
    /// The index of the file that holds the main program.
    pub main: usize,
    /// It has no PROGRAM statement, and may be only what syntax errors left of other units.
    pub is_misread: bool,
    /// Indices of all its files, in order.
    pub files: BTreeSet<usize>,
    pub warnings: Vec<Message>,
}

fn outline(input: &Input) -> Outline {
    let mut sources = Sources::default();
    let (file, errors) =
        parse_file(&input.path, input.text.clone(), &mut sources, &input.options, &read_include);
    let included = sources.files().filter(|&id| id != file.id);
    let includes = included.filter_map(|id| Path::new(sources.path(id)).canonicalize().ok());
    let mut outline = Outline { includes: includes.collect(), ..Outline::default() };
    let is_unclosed = errors.iter().any(|error| error.code == "unclosed");
    for line in file.lines.iter().filter(|line| line.kind == LineKind::Statement) {
        let text = line.text.to_ascii_lowercase();
        let code = text.split(|byte| matches!(byte, b'\'' | b'"')).step_by(2);
        for word in code.flat_map(|code| code.split(|&byte| !is_name_byte(byte))) {
            let after_keyword = ["call", "external"]
                .iter()
                .find_map(|keyword| word.strip_prefix(keyword.as_bytes()));
            let words =
                std::iter::once(word).chain(after_keyword.filter(|_| line.form == Form::Fixed));
            outline.mentions.extend(words.map(|word| word.to_str_lossy().into_owned()));
        }
    }
    for unit in &file.units {
        let name = unit.name.key.to_string();
        match &unit.kind {
            // Statements with neither `program` nor `end` are a fragment to include.
            UnitKind::Program if unit.first.is_none() && is_unclosed => {}
            UnitKind::Program => {
                outline.main = Some(name);
                outline.is_misread =
                    unit.first.is_none() && errors.iter().any(|error| error.code == "syntax");
            }
            UnitKind::Module => outline.modules.push(name),
            UnitKind::Submodule { ancestor, .. } => {
                outline.completes.push(ancestor.key.to_string())
            }
            UnitKind::BlockData => outline.has_block_data = true,
            _ => {
                outline.externals.push(name);
                outline.externals.extend(unit.body.iter().filter_map(|stmt| match &stmt.kind {
                    StmtKind::Entry(name, _) => Some(name.key.to_string()),
                    _ => None,
                }));
            }
        }
    }
    for inner in file.all_units().into_iter().flat_map(|unit| &unit.contains) {
        outline.mentions.remove(&*inner.name.key);
    }
    outline.uses = file.used_modules().into_iter().map(str::to_owned).collect();
    outline
}

fn in_common<T: PartialEq>(a: impl Iterator<Item = T>, b: impl Iterator<Item = T>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).count()
}

/// Greater for a `file` that is nearer to the file `home`: beside or above it, or else below it.
pub fn nearness(file: &Path, home: &Path) -> (usize, bool) {
    let [file, home] = [file, home].map(|path| path.with_file_name(""));
    (in_common(file.components(), home.components()), home.starts_with(&file))
}

/// The files that define each name.
type Index<'a> = FxHashMap<&'a str, Vec<usize>>;

impl<'a> Tree<'a> {
    pub fn of(inputs: &'a [Input]) -> Self {
        let outlines: Vec<Outline> = inputs.par_iter().map(outline).collect();
        let included: FxHashSet<PathBuf> =
            outlines.iter().flat_map(|outline| outline.includes.clone()).collect();
        let alone = |(input, outline): (&Input, Outline)| {
            let real = Path::new(&input.path).canonicalize().unwrap_or_default();
            (!included.contains(&real) || outline.includes.contains(&real)).then_some(outline)
        };
        Self { inputs, outlines: inputs.iter().zip(outlines).map(alone).collect() }
    }

    fn files(&self) -> impl Iterator<Item = (usize, &Outline)> {
        self.outlines
            .iter()
            .enumerate()
            .filter_map(|(file, outline)| Some((file, outline.as_ref()?)))
    }

    pub fn compiled_alone(&self) -> Vec<Input> {
        self.files().map(|(file, _)| self.inputs[file].clone()).collect()
    }

    fn index(&self, names: fn(&Outline) -> &Vec<String>) -> Index<'_> {
        let mut index = Index::default();
        for (file, outline) in self.files() {
            names(outline).iter().for_each(|name| index.entry(name).or_default().push(file));
        }
        index
    }

    fn path(&self, file: usize) -> &Path {
        Path::new(&self.inputs[file].path)
    }

    fn is_shared(&self, file: usize) -> bool {
        self.outlines[file].as_ref().is_some_and(|outline| outline.main.is_none())
    }

    /// Each main program with the files that it needs.
    pub fn programs(&self) -> Vec<Found> {
        let modules = self.index(|file| &file.modules);
        let externals = self.index(|file| &file.externals);
        let submodules = self.index(|file| &file.completes);
        let program = |(main, outline): (usize, &Outline)| {
            let (name, mut warnings) = (outline.main.clone()?, Vec::new());
            let block_data = self.files().filter(|&(file, outline)| {
                outline.has_block_data
                    && self.is_shared(file)
                    && self.path(file).parent() == self.path(main).parent()
            });
            let mut pending: Vec<usize> = block_data.map(|found| found.0).chain([main]).collect();
            let mut files: BTreeSet<usize> = pending.iter().copied().collect();
            while let Some(file) = pending.pop() {
                let Outline { uses, mentions, modules: defined, .. } =
                    self.outlines[file].as_ref()?;
                let used = uses.iter().filter_map(|name| modules.get_key_value(&**name));
                let called = mentions.iter().filter_map(|name| externals.get_key_value(&**name));
                for (name, providers) in used.chain(called.sorted()) {
                    if !providers.iter().any(|provider| files.contains(provider)) {
                        let chosen = self.choose(name, providers, main, &mut warnings);
                        pending.extend(chosen.filter(|&file| files.insert(file)));
                    }
                }
                let completions = defined.iter().filter_map(|name| submodules.get(&**name));
                let completions = completions.flatten().copied();
                pending
                    .extend(completions.filter(|&file| self.is_shared(file) && files.insert(file)));
            }
            Some(Found { name, main, is_misread: outline.is_misread, files, warnings })
        };
        self.files().filter_map(program).collect()
    }

    /// Of the files that define `name`, the nearest to the main program. Among equals it is the one
    /// whose name ends most like the main program's, which is a guess, and so gets a warning.
    fn choose(
        &self,
        name: &str,
        providers: &[usize],
        main: usize,
        warnings: &mut Vec<Message>,
    ) -> Option<usize> {
        let ending = |file: usize| self.inputs[file].path.bytes().rev();
        let nearest = providers
            .iter()
            .copied()
            .filter(|&file| self.is_shared(file))
            .max_set_by_key(|&file| nearness(self.path(file), self.path(main)));
        let chosen =
            *nearest.iter().rev().max_by_key(|&&file| in_common(ending(file), ending(main)))?;
        let is_other = |&&file: &&usize| self.inputs[file].text != self.inputs[chosen].text;
        if let Some(&other) = nearest.iter().find(is_other) {
            let [chosen, other] = [chosen, other].map(|file| self.path(file).display());
            let text = format!("`{name}` is taken from {chosen}, but {other} defines it too");
            let warning =
                Message::new(Severity::Warning, "two-definitions", Position::default(), text);
            warnings.push(warning.with_hint("leave one out with `--exclude`"));
        }
        Some(chosen)
    }
}
