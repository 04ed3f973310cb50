//! Source files, positions in them, and their reading into logical lines.

mod condition;
mod line;
mod macros;
mod preprocess;
mod reader;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::OnceLock;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub use line::{Line, LineKind};
pub use reader::read_lines;

/// One reading of a file. A file that is included twice has two. Ids rise in the order of reading,
/// with gaps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(pub u32);

/// A stretch of one physical line, as the author sees it. Lines and byte columns start at 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: FileId,
    pub line: u32,
    pub column: u16,
    pub length: u16,
}

/// Comment text without its leading `!`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Comments {
    /// Whole lines above the statement. `None` is a blank line.
    pub above: Vec<Option<String>>,
    /// Comments on the statement's own lines, joined.
    pub beside: Option<String>,
}

impl Comments {
    /// Whether there is more than blank lines.
    pub fn has_text(&self) -> bool {
        self.beside.is_some() || self.above.iter().any(Option::is_some)
    }

    /// Takes over the text of `other`, which belonged to a line that has no place of its own.
    pub fn absorb(&mut self, other: Comments) {
        self.above.extend(other.above.into_iter().filter(Option::is_some));
        if let Some(text) = other.beside {
            self.add_beside(text);
        }
    }

    fn add_beside(&mut self, text: String) {
        match &mut self.beside {
            Some(beside) => beside.extend(["; ", text.trim_start()]),
            None => self.beside = Some(text),
        }
    }
}

/// Every file that a translation has read.
#[derive(Debug, Default)]
pub struct Sources {
    files: BTreeMap<FileId, SourceFile>,
    next: FileId,
    /// The definition of the first macro that was expanded on a line.
    expansions: FxHashMap<(FileId, u32), Span>,
}

#[derive(Debug)]
struct SourceFile {
    path: String,
    text: Vec<u8>,
    /// Where its lines start, once that is asked.
    line_starts: OnceLock<Vec<usize>>,
    included_at: Option<Span>,
}

/// The ids that one input and all that it includes may take.
const IDS_OF_AN_INPUT: u32 = preprocess::MAX_INCLUDES as u32 + 1;

/// How many inputs can be read apart, with ids left for the built-in and compiled modules.
pub const MOST_INPUTS: usize = (u32::MAX / IDS_OF_AN_INPUT) as usize - 100;

impl Sources {
    /// For reading one of several inputs apart from the others, under ids that are its own.
    pub fn for_input(position: usize) -> Self {
        Self { next: FileId(position as u32 * IDS_OF_AN_INPUT), ..Self::default() }
    }

    /// Takes over the files of an input that was read apart.
    pub fn absorb(&mut self, other: Self) {
        self.files.extend(other.files);
        self.expansions.extend(other.expansions);
        self.next = self.next.max(other.next);
    }

    pub fn add(&mut self, path: String, text: Vec<u8>) -> FileId {
        self.add_included(path, text, None)
    }

    fn add_included(&mut self, path: String, text: Vec<u8>, included_at: Option<Span>) -> FileId {
        let id = self.next;
        self.files.insert(id, SourceFile { path, text, line_starts: OnceLock::new(), included_at });
        self.next.0 += 1;
        id
    }

    /// The default id, which a span without a place has, stands for the first file.
    fn file(&self, id: FileId) -> &SourceFile {
        self.files.get(&id).or_else(|| self.files.values().next()).expect("a file has been read")
    }

    /// The path as the user gave it.
    pub fn path(&self, file: FileId) -> &str {
        &self.file(file).path
    }

    pub fn text(&self, file: FileId) -> &[u8] {
        &self.file(file).text
    }

    /// One line, counted from 1, without its ending.
    pub fn line(&self, file: FileId, number: u32) -> &[u8] {
        let SourceFile { text, line_starts, .. } = self.file(file);
        let starts = line_starts
            .get_or_init(|| [0].into_iter().chain(text.find_iter("\n").map(|at| at + 1)).collect());
        let start = starts.get((number as usize).wrapping_sub(1));
        start.and_then(|&start| text[start..].lines().next()).unwrap_or_default()
    }

    pub fn files(&self) -> impl Iterator<Item = FileId> {
        self.files.keys().copied()
    }

    /// The `include` line that brought `file` in.
    pub fn included_at(&self, file: FileId) -> Option<Span> {
        self.files.get(&file)?.included_at
    }

    /// The `#define` of the first macro that was expanded on the line of `span`.
    pub fn macro_behind(&self, span: Span) -> Option<Span> {
        self.expansions.get(&(span.file, span.line)).copied()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Form {
    Free,
    Fixed,
}

/// How to read a file.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// `NAME` or `NAME=VALUE`, as after `-D`.
    pub defines: Vec<String>,
    pub include_folders: Vec<String>,
    /// Overrides the extension.
    pub form: Option<Form>,
    /// Reads every file as CUDA Fortran.
    pub cuda: bool,
    /// Preprocesses every file, not only those with an upper-case extension or a `#` line.
    pub preprocess: bool,
    /// The last column of fixed form, if it is not 72.
    pub fixed_width: Option<usize>,
}

impl Options {
    pub fn form_of(&self, path: &str) -> Form {
        let fixed = ["f", "for", "ftn", "fpp", "f77"].contains(&&*extension(path).to_lowercase());
        self.form.unwrap_or(if fixed { Form::Fixed } else { Form::Free })
    }

    pub fn is_cuda(&self, path: &str) -> bool {
        self.cuda || extension(path).eq_ignore_ascii_case("cuf")
    }
}

/// Whether `path` has the extension of a Fortran source file.
pub fn is_fortran(path: &str) -> bool {
    ["f", "for", "ftn", "fpp", "f77", "f90", "f95", "f03", "f08", "f18", "cuf"]
        .contains(&&*extension(path).to_lowercase())
}

/// Whether the extension of `path` asks for the preprocessor.
pub fn expects_macros(path: &str) -> bool {
    extension(path) == "fpp" || extension(path).starts_with(char::is_uppercase)
}

fn extension(path: &str) -> &str {
    Path::new(path).extension().and_then(|text| text.to_str()).unwrap_or("")
}

/// Whether `byte` can continue a name.
pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

/// The rest of `text`, if it starts with `prefix` in either case.
fn strip_word<'a>(text: &'a [u8], prefix: &str) -> Option<&'a [u8]> {
    let (head, rest) = text.split_at_checked(prefix.len())?;
    head.eq_ignore_ascii_case(prefix.as_bytes()).then_some(rest)
}

impl Span {
    /// The bytes `start..end` of a line, counted from 0.
    fn of(file: FileId, line: u32, start: usize, end: usize) -> Self {
        let narrow = |value: usize| u16::try_from(value).unwrap_or(u16::MAX);
        Self { file, line, column: narrow(start + 1), length: narrow(end.saturating_sub(start)) }
    }
}

/// Gives the content of an included file, if there is one at that path.
pub type ReadFile<'a> = &'a dyn Fn(&str) -> Option<Vec<u8>>;
