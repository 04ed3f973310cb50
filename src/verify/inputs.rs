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
                ExprKind::Integer(ast::Wide(5), _) => true,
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

/// A relative path as the number of folders that it climbs, and the rest.
fn relative(name: &str) -> Option<(usize, PathBuf)> {
    let parts = Path::new(name).components().filter(|part| *part != Component::CurDir);
    let climbs = parts.clone().take_while(|part| *part == Component::ParentDir).count();
    let rest: PathBuf = parts.skip(climbs).collect();
    let is_plain = rest.components().all(|part| matches!(part, Component::Normal(_)));
    (is_plain && rest.iter().next().is_some()).then_some((climbs, rest))
}

/// What an argument, a character constant or another input names: a file, or else the last folder
/// that exists on the way to it.
fn named_paths(run: &Run, trees: &[ast::File], here: &Path) -> BTreeSet<(usize, PathBuf)> {
    let lines = trees.iter().flat_map(|tree| &tree.lines);
    let constants =
        lines.flat_map(|line| line.text.split(|byte| b"'\"".contains(byte)).skip(1).step_by(2));
    let mut pending: Vec<String> = constants.map(|text| text.to_str_lossy().into_owned()).collect();
    pending.extend(run.arguments.iter().cloned());
    pending.extend(run.inputs.iter().chain(&run.stdin).flat_map(|path| words_of(path)));
    let mut found = BTreeSet::new();
    while let Some(name) = pending.pop() {
        let Some((climbs, rest)) = relative(&name) else { continue };
        let Some(base) = here.ancestors().nth(climbs) else { continue };
        let path = base.join(rest);
        let existing = path.ancestors().take_while(|part| *part != base).find(|part| part.exists());
        if let Some(existing) = existing
            && found.insert((climbs, existing.to_owned()))
        {
            pending.extend(words_of(existing));
        }
    }
    found
}

/// Copies the files that the user or the program names. A folder that only the program names is
/// made, empty, for output. Gives the place of the working folder among them, which is as deep as
/// their paths climb.
pub fn copy_inputs(run: &Run, trees: &[ast::File], folder: &Path) -> Result<PathBuf> {
    let (inputs, here) = (folder.join(files::INPUTS), std::env::current_dir()?);
    let named = named_paths(run, trees, &here);
    let top = here.ancestors().nth(named.last().map_or(0, |deepest| deepest.0)).unwrap_or(&here);
    let given: Vec<_> = run.inputs.iter().filter_map(|path| path.canonicalize().ok()).collect();
    for (_, path) in &named {
        let place = inputs.join(path.strip_prefix(top)?);
        if path.is_file() || given.iter().any(|input| path.starts_with(input)) {
            copy_tree(path, &place)?;
        } else {
            create_folder(&place)?;
        }
    }
    let working = here.strip_prefix(top)?;
    for path in &run.inputs {
        copy_tree(path, &inputs.join(working).join(path.file_name().unwrap_or_default()))?;
    }
    run.stdin.iter().try_for_each(|path| copy_tree(path, &folder.join(files::STDIN)))?;
    Ok(working.to_owned())
}

/// Copies a file or a folder, following links.
pub fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    let context = || format!("cannot copy {}", from.display());
    for entry in walkdir::WalkDir::new(from).follow_links(true) {
        let entry = match entry {
            // A link that leads nowhere.
            Err(error) if error.depth() > 0 && error.path().is_some_and(|path| !path.exists()) => {
                continue;
            }
            entry => entry.with_context(context)?,
        };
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
