//! What a program reads, copied to where each side runs.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::files;
use crate::project::config::Run;
use crate::project::create_folder;
use crate::syntax::ast::{self, ExprKind, IoVerb, StmtKind};

/// A larger input is data, not a deck that names other files.
const DECK_BYTES: u64 = 1 << 18;

pub fn reads_stdin(file: &ast::File) -> bool {
    let is_stdin = |(name, unit): &(ast::Name, ast::Expr)| {
        name.key == "unit"
            && match &unit.kind {
                ExprKind::Integer(unit, _) => *unit == 5,
                ExprKind::Name(name) => name.key.contains("in"),
                kind => matches!(kind, ExprKind::Star),
            }
    };
    let mut statements = file.all_units().into_iter().flat_map(|unit| unit.statements());
    statements.any(|stmt| matches!(&stmt.kind, StmtKind::Io(io) if io.verb == IoVerb::Read && io.specifiers.iter().any(is_stdin)))
}

/// The words of a short text file, such as a namelist.
fn words_of(path: &Path) -> Vec<String> {
    let is_short = fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() <= DECK_BYTES);
    let text = is_short.then(|| fs::read_to_string(path).ok()).flatten().unwrap_or_default();
    text.split(|letter: char| letter.is_whitespace() || "'\"=,;:".contains(letter))
        .map(str::to_owned)
        .collect()
}

/// Copies the files that the user names, and those below the working folder that an argument, a
/// character constant or another input names. A folder so named is made, empty, for output.
pub fn copy_inputs(run: &Run, trees: &[ast::File], folder: &Path) -> Result<()> {
    let inputs = folder.join(files::INPUTS);
    let lines = trees.iter().flat_map(|tree| &tree.lines);
    let constants =
        lines.flat_map(|line| line.text.split(|byte| b"'\"".contains(byte)).skip(1).step_by(2));
    let mut pending: Vec<String> = constants.map(|text| text.to_str_lossy().into_owned()).collect();
    pending.extend(run.arguments.iter().cloned());
    pending.extend(run.inputs.iter().chain(&run.stdin).flat_map(|path| words_of(path)));
    let mut seen = BTreeSet::new();
    while let Some(name) = pending.pop() {
        let path = Path::new(&name);
        let is_below =
            path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        if !is_below
            || !seen.insert(
                path.components().filter(|part| *part != Component::CurDir).collect::<PathBuf>(),
            )
        {
            continue;
        }
        if path.is_file() {
            copy_tree(path, &inputs.join(path))?;
            pending.extend(words_of(path));
        } else if let Some(existing) = path.ancestors().find(|folder| folder.is_dir()) {
            create_folder(&inputs.join(existing).components().collect::<PathBuf>())?;
        }
    }
    for path in &run.inputs {
        copy_tree(path, &inputs.join(path.file_name().unwrap_or_default()))?;
    }
    run.stdin.iter().try_for_each(|path| copy_tree(path, &folder.join(files::STDIN)))
}

/// Copies a file or a folder, following links.
pub fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    let context = || format!("cannot copy {}", from.display());
    for entry in walkdir::WalkDir::new(from).follow_links(true) {
        let entry = entry.with_context(context)?;
        let target: PathBuf = to.join(entry.path().strip_prefix(from)?).components().collect();
        if entry.file_type().is_dir() {
            create_folder(&target)?;
        } else {
            create_folder(&target.with_file_name(""))?;
            fs::copy(entry.path(), target).with_context(context)?;
        }
    }
    Ok(())
}
