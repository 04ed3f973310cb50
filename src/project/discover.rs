//! Which files of a source tree make up each of its programs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::read_include;
use crate::diagnostic::Severity;
use crate::pipeline::{Input, Parsed};
use crate::report::{Message, Position};
use crate::source::is_name_byte;
use crate::syntax::ast::{StmtKind, UnitKind};

/// What a file defines and needs, by lower-case name.
#[derive(Default)]
struct Outline {
    main: Option<String>,
    /// The first syntax error, if the main program is a misread one.
    misread_at: Option<Position>,
    modules: Vec<String>,
    /// The modules that its submodules complete.
    completes: Vec<String>,
    externals: Vec<String>,
    has_block_data: bool,
    uses: BTreeSet<String>,
    /// Every name in its statements that it does not define, any of which may be an external.
    mentions: FxHashSet<SmolStr>,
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
    /// The first syntax error of one that has no PROGRAM statement, and so may be only what such
    /// errors left of other units.
    pub misread_at: Option<Position>,
    /// Indices of all its files, in order.
    pub files: BTreeSet<usize>,
    pub warnings: Vec<Message>,
}

fn outline(Parsed { file, sources, diagnostics: errors }: &Parsed) -> Outline {
    let included = sources.files().filter(|&id| id != file.id);
    let includes = included.filter_map(|id| Path::new(sources.path(id)).canonicalize().ok());
    let mentions = file.names.iter().map(|name| name.key.clone()).collect();
    let mut outline = Outline { includes: includes.collect(), mentions, ..Outline::default() };
    let is_unclosed = errors.iter().any(|error| error.code == "unclosed");
    let syntax_error = errors.iter().find(|error| error.code == "syntax");
    for unit in &file.units {
        let name = unit.name.key.to_string();
        match &unit.kind {
            // Statements with neither `program` nor `end` are a fragment to include.
            UnitKind::Program if unit.first.is_none() && is_unclosed => {}
            UnitKind::Program if unit.first.is_none() && syntax_error.is_some() => {
                // Its first line may be a broken heading, and a program may need what that names.
                let heading = sources.line(unit.name.span.file, unit.name.span.line);
                outline.modules.extend(possible_unit_names(heading));
                outline.externals.extend(possible_unit_names(heading));
                if outline.main.is_none() {
                    outline.main = Some(name);
                    outline.misread_at =
                        syntax_error.map(|error| Position::of(error.span, sources));
                }
            }
            UnitKind::Program => (outline.main, outline.misread_at) = (Some(name), None),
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

/// The last word before each `(` of a line, and before its end.
fn possible_unit_names(line: &[u8]) -> impl Iterator<Item = String> {
    let code = line.split(|&byte| byte == b'!').next().unwrap_or_default();
    let last_words = code.split(|&byte| byte == b'(').filter_map(|part| {
        let outside = part.rsplit(|&byte| byte == b')').next()?;
        outside.rsplit(|&byte| !is_name_byte(byte)).find(|word| !word.is_empty())
    });
    last_words.map(|word| String::from_utf8_lossy(word).to_lowercase())
}

fn parse(inputs: &[Input]) -> impl ParallelIterator<Item = Parsed> {
    let numbered = inputs.par_iter().enumerate();
    numbered.map(|(position, input)| Parsed::for_translation(position, input, &read_include))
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
        Self::with(inputs, parse(inputs).map(|parsed| outline(&parsed)).collect())
    }

    /// Also gives the syntax trees, for a translation that follows at once.
    pub fn keeping_syntax(inputs: &'a [Input]) -> (Self, Vec<Parsed>) {
        let (outlines, parsed) = parse(inputs).map(|parsed| (outline(&parsed), parsed)).unzip();
        (Self::with(inputs, outlines), parsed)
    }

    fn with(inputs: &'a [Input], outlines: Vec<Outline>) -> Self {
        let included: FxHashSet<PathBuf> =
            outlines.iter().flat_map(|outline| outline.includes.clone()).collect();
        let alone = |(input, outline): (&Input, Outline)| {
            let is_alone = |real| !included.contains(&real) || outline.includes.contains(&real);
            (included.is_empty() || Path::new(&input.path).canonicalize().map_or(true, is_alone))
                .then_some(outline)
        };
        Self { inputs, outlines: inputs.iter().zip(outlines).map(alone).collect() }
    }

    fn files(&self) -> impl Iterator<Item = (usize, &Outline)> {
        self.outlines
            .iter()
            .enumerate()
            .filter_map(|(file, outline)| Some((file, outline.as_ref()?)))
    }

    pub fn compiled_alone(&self) -> BTreeSet<usize> {
        self.files().map(|(file, _)| file).collect()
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
        let outline = self.outlines[file].as_ref();
        outline.is_some_and(|outline| outline.main.is_none() || outline.misread_at.is_some())
    }

    /// Each main program with the files that it needs.
    pub fn programs(&self) -> Vec<Found> {
        let modules = self.index(|file| &file.modules);
        let externals = self.index(|file| &file.externals);
        let submodules = self.index(|file| &file.completes);
        let block_data: Vec<usize> = self
            .files()
            .filter(|&(file, outline)| outline.has_block_data && self.is_shared(file))
            .map(|(file, _)| file)
            .collect();
        let program = |(main, outline): (usize, &Outline)| {
            let (name, mut warnings) = (outline.main.clone()?, Vec::new());
            let is_beside = |file: &usize| self.path(*file).parent() == self.path(main).parent();
            let mut pending: Vec<usize> =
                block_data.iter().copied().filter(is_beside).chain([main]).collect();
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
            Some(Found { name, main, misread_at: outline.misread_at.clone(), files, warnings })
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

/// Drops the misread programs, with a warning to the others. If there are no others it keeps the
/// first, whose errors say more than a list of programs that are none.
pub fn without_misread(found: Vec<Found>) -> Vec<Found> {
    let (mut sound, mut misread): (Vec<_>, Vec<_>) =
        found.into_iter().partition(|program| program.misread_at.is_none());
    if sound.is_empty() {
        misread.truncate(1);
        return misread;
    }
    for program in &mut sound {
        let left_out = misread.iter().filter(|other| !program.files.contains(&other.main));
        program.warnings.extend(left_out.filter_map(|other| {
            let text = "this file does not parse and is left out, since the program does not seem to need it";
            let warning = Message::new(Severity::Warning, "syntax", other.misread_at.clone()?, text);
            Some(warning.with_hint("correct it, or leave it out with `--exclude`"))
        }));
    }
    sound
}
