//! Updating a translated project without losing anything that the user wrote.
//!
//! `.fortlift/generated` holds each file as it was last generated. That tells hand edits from
//! ours, and is the base of the three-way merge that carries them over.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use super::{Staged, read};

const BASE: &str = ".fortlift/generated";
const FORTRAN: &str = ".fortlift/fortran.json";

/// Paths within a project, with their content.
pub type Files = Vec<(String, Vec<u8>)>;

/// What the translation does to one file.
pub struct Change {
    pub path: String,
    /// What is there now.
    pub current: Option<Vec<u8>>,
    /// What fortlift generates now; `None` if it no longer does.
    generated: Option<Vec<u8>>,
    /// `generated` with the user's edits.
    pub next: Option<Vec<u8>>,
    pub obstacle: Option<Obstacle>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// fortlift did not write the file that is there.
    Foreign,
    /// `next` holds conflict markers.
    Conflict,
    /// The user has edited a file that is no longer generated.
    Orphaned,
}

impl Change {
    pub fn is_visible(&self) -> bool {
        self.current != self.next
    }

    /// Drops the user's version of the file.
    pub fn overwrite(&mut self) {
        (self.next, self.obstacle) = (self.generated.clone(), None);
    }

    /// The stretches of `next` between conflict markers.
    pub fn conflicts(&self) -> String {
        let mut inside = false;
        let lines = self
            .next
            .iter()
            .flat_map(|text| text.lines_with_terminator().map(|line| line.to_str_lossy()));
        lines
            .filter(|line| {
                let shown = inside || line.starts_with("<<<<<<<");
                inside = shown && !line.starts_with(">>>>>>>");
                shown
            })
            .collect()
    }
}

/// The folder of a translated project, which need not exist yet.
pub struct Output {
    pub folder: PathBuf,
}

fn text_at(path: &Path) -> Result<Option<Vec<u8>>> {
    let Ok(found) = path.metadata() else { return Ok(None) };
    ensure!(!found.is_dir(), "{} is a folder, where a file should go", path.display());
    read(path).map(Some)
}

/// The suffix keeps Cargo and editors from taking the copy for a source file.
fn base_of(path: &str) -> String {
    format!("{BASE}/{path}.base")
}

impl Output {
    /// The files whose generated text has changed or that are missing. Nothing is written.
    pub fn changes(&self, files: Files) -> Result<Vec<Change>> {
        let base_folder = self.folder.join(BASE);
        let earlier = walkdir::WalkDir::new(&base_folder)
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file());
        let earlier = earlier.filter_map(|entry| {
            Some((
                entry
                    .path()
                    .strip_prefix(&base_folder)
                    .ok()?
                    .to_str()?
                    .strip_suffix(".base")?
                    .to_owned(),
                None,
            ))
        });
        let all: BTreeMap<String, Option<Vec<u8>>> =
            earlier.chain(files.into_iter().map(|(path, text)| (path, Some(text)))).collect();
        let (mut changes, is_new) = (Vec::new(), self.is_new());
        for (path, generated) in all {
            let (base, current) = match is_new {
                true => (None, None),
                false => (
                    text_at(&self.folder.join(base_of(&path)))?,
                    text_at(&self.folder.join(&path))?,
                ),
            };
            let (next, obstacle) = match (&base, &current, &generated) {
                (_, Some(_), _) if base == generated => continue,
                _ if current.is_none() || current == base || current == generated => {
                    (generated.clone(), None)
                }
                (Some(base), Some(current), Some(generated)) => {
                    match diffy::merge_bytes(base, current, generated) {
                        Ok(merged) => (Some(merged), None),
                        Err(marked) => (Some(marked), Some(Obstacle::Conflict)),
                    }
                }
                (_, _, None) => (None, Some(Obstacle::Orphaned)),
                _ => (generated.clone(), Some(Obstacle::Foreign)),
            };
            changes.push(Change { path, current, generated, next, obstacle });
        }
        Ok(changes)
    }

    /// The Fortran files, by path, as they were when the output was last accepted.
    pub fn fortran(&self) -> Result<BTreeMap<String, String>> {
        let lines: BTreeMap<String, Vec<String>> = match text_at(&self.folder.join(FORTRAN))? {
            Some(text) => serde_json::from_slice(&text)?,
            None => BTreeMap::new(),
        };
        Ok(lines.into_iter().map(|(path, lines)| (path, lines.concat())).collect())
    }

    /// Writes every file beside its place before it replaces any, so a failure changes nothing.
    pub fn apply(
        &self,
        changes: &[Change],
        fortran: Option<&BTreeMap<String, String>>,
    ) -> Result<()> {
        let fortran = fortran.map(|fortran| {
            let lines: BTreeMap<_, Vec<_>> = fortran
                .iter()
                .map(|(path, text)| (path, text.split_inclusive('\n').collect()))
                .collect();
            serde_json::to_vec_pretty(&lines)
        });
        let fortran = fortran.transpose()?;
        let files = changes.iter().flat_map(|change| {
            [(change.path.clone(), &change.next), (base_of(&change.path), &change.generated)]
        });
        let files = files.chain(fortran.is_some().then(|| (FORTRAN.to_owned(), &fortran)));
        if self.is_new() {
            let made = self.create(files.filter_map(|(path, text)| Some((path, text.as_deref()?))));
            return made.with_context(|| format!("cannot write {}", self.folder.display()));
        }
        let (mut staged, mut removed) = (Vec::new(), Vec::new());
        for (path, text) in files {
            let path = self.folder.join(path);
            match text {
                Some(text) => staged.extend(Staged::new(&path, text)?),
                None => removed.extend(path.exists().then_some(path)),
            }
        }
        staged.into_iter().try_for_each(Staged::commit)?;
        Ok(removed.iter().try_for_each(fs::remove_file)?)
    }

    /// Whether nothing has the folder's name yet.
    fn is_new(&self) -> bool {
        self.folder.file_name().is_some() && self.folder.symlink_metadata().is_err()
    }

    /// A new project is written beside its place as a whole, which spares renaming each file.
    fn create<'t>(&self, files: impl Iterator<Item = (String, &'t [u8])>) -> std::io::Result<()> {
        let place: PathBuf = std::path::absolute(&self.folder)?.components().collect();
        let parent = place.parent().unwrap_or(&place);
        fs::create_dir_all(parent)?;
        let mut draft = tempfile::tempdir_in(parent)?;
        let mut folders = FxHashSet::default();
        for (path, text) in files {
            let path = draft.path().join(path);
            if let Some(folder) =
                path.parent().filter(|folder| folders.insert(folder.to_path_buf()))
            {
                fs::create_dir_all(folder)?;
            }
            fs::write(path, text)?;
        }
        fs::rename(draft.path(), &place)?;
        draft.disable_cleanup(true);
        Ok(())
    }
}
