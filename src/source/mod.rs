//! Source files and positions in them.

/// One reading of a file. A file that is included twice has two.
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

/// Every file that a translation has read.
#[derive(Debug, Default)]
pub struct Sources {
    files: Vec<(String, Vec<u8>)>,
}

impl Sources {
    pub fn add(&mut self, path: String, text: Vec<u8>) -> FileId {
        self.files.push((path, text));
        FileId(self.files.len() as u32 - 1)
    }

    /// The path as the user gave it.
    pub fn path(&self, file: FileId) -> &str {
        &self.files[file.0 as usize].0
    }

    pub fn text(&self, file: FileId) -> &[u8] {
        &self.files[file.0 as usize].1
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
}

/// Gives the content of an included file, if there is one at that path.
pub type ReadFile<'a> = &'a dyn Fn(&str) -> Option<Vec<u8>>;
