//! Projects on disk: finding their sources, and writing and building their translation.

pub mod build;
mod c_files;
pub mod config;
pub mod device;
mod discover;
pub mod installation;
mod job;
mod needs;
pub mod output;
pub mod partial;
pub mod skeleton;
pub mod tools;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

pub use c_files::Outside;
pub use job::{Job, Translation, read_include};

use crate::report::{Message, Position};

/// How a command ended, which is also its exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Passed = 0,
    Failed = 1,
    Rejected = 2,
    MissingTool = 3,
    /// fortlift itself went wrong.
    Bug = 4,
}

/// An error that knows its status. Any other error is a rejected input.
#[derive(Debug)]
pub struct Stopped {
    pub status: Status,
    pub messages: Vec<Message>,
}

impl Stopped {
    pub fn missing(what: impl Into<String>) -> Self {
        let message = Message::error("missing-tool", Position::default(), what);
        let hint = "`fortlift doctor` says how to get what is missing";
        Self { status: Status::MissingTool, messages: vec![message.with_hint(hint)] }
    }

    pub fn bug(what: impl Into<String>) -> Self {
        let message = Message::error("internal", Position::default(), what);
        let hint = "this is a fault of fortlift, not of the program; please report it";
        Self { status: Status::Bug, messages: vec![message.with_hint(hint)] }
    }

    pub fn of(error: anyhow::Error) -> Self {
        error.downcast().unwrap_or_else(|error: anyhow::Error| Self {
            status: Status::Rejected,
            messages: vec![Message::error("input", Position::default(), format!("{error:#}"))],
        })
    }
}

impl std::fmt::Display for Stopped {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.messages.iter().try_for_each(|message| writeln!(out, "{}", message.render(false)))
    }
}

impl std::error::Error for Stopped {}

/// A short name for the content of `parts`.
pub fn digest<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> String {
    let mut hash = sha1_smol::Sha1::new();
    for part in parts {
        hash.update(&part.as_ref().len().to_le_bytes());
        hash.update(part.as_ref());
    }
    hash.hexdigest()[..20].to_owned()
}

/// The innermost folder that holds all of `files`, whose paths are absolute.
pub fn common_folder<'a>(files: impl Iterator<Item = &'a PathBuf> + Clone) -> &'a Path {
    let mut folders = files.clone().take(1).flat_map(|first| first.ancestors().skip(1));
    let holds_all = |folder: &&Path| files.clone().all(|file| file.starts_with(folder));
    folders.find(holds_all).unwrap_or(Path::new("/"))
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).with_context(|| format!("cannot create the folder {}", path.display()))
}

/// Makes `path` hold `content`, all at once, and leaves it untouched if it already does.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    Staged::new(path, content.as_ref())?.map_or(Ok(()), Staged::commit)
}

/// A file's next content, written beside it but not yet in its place.
struct Staged {
    file: tempfile::TempPath,
    path: PathBuf,
}

impl Staged {
    fn new(path: &Path, content: &[u8]) -> Result<Option<Self>> {
        use std::io::Write;
        use std::os::unix::fs::PermissionsExt;

        if path.is_file() && fs::read(path).is_ok_and(|old| old == content) {
            return Ok(None);
        }
        let folder =
            path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        create_folder(folder)?;
        let stage = || {
            let mut file = tempfile::Builder::new()
                .permissions(fs::Permissions::from_mode(0o666))
                .tempfile_in(folder)?;
            file.write_all(content).map(|()| file.into_temp_path())
        };
        let file = stage().with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Some(Self { file, path: path.to_owned() }))
    }

    fn commit(self) -> Result<()> {
        self.file
            .persist(&self.path)
            .with_context(|| format!("cannot write {}", self.path.display()))
    }
}
