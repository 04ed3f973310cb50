//! Which files of a source tree make up each of its programs.

use std::collections::BTreeSet;
use std::path::Path;

use bstr::ByteSlice;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::read_include;
use crate::pipeline::Input;
use crate::source::{Form, LineKind, Sources, is_name_byte};
use crate::syntax::ast::{StmtKind, UnitKind};
use crate::syntax::parse_file;

/// What a file defines and needs, by lower-case name.
#[derive(Default)]
struct Outline {
    main: Option<String>,
    modules: Vec<String>,
    /// The modules that its submodules complete.
    completes: Vec<String>,
    externals: Vec<String>,
    has_block_data: bool,
    uses: BTreeSet<String>,
    /// Every name in its statements that it does not define, any of which may be an external.
    mentions: FxHashSet<String>,
}

pub struct Found {
    pub name: String,
    /// The index of the file that holds the main program.
    pub main: usize,
    /// Indices of all its files, in order.
    pub files: BTreeSet<usize>,
}

fn outline(input: &Input) -> Outline {
    let (file, _) = parse_file(
        &input.path,
        input.text.clone(),
        &mut Sources::default(),
        &input.options,
        &read_include,
    );
    let mut outline = Outline::default();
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
            UnitKind::Program => outline.main = Some(name),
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

/// Each main program with the files that it needs. Where several files define a name, one that
/// the program has already wins, and then the one nearest to the main program.
pub fn programs(inputs: &[Input]) -> Vec<Found> {
    let outlines: Vec<Outline> = inputs.par_iter().map(outline).collect();
    let index = |names: fn(&Outline) -> &Vec<String>| {
        let mut index = FxHashMap::<&str, Vec<usize>>::default();
        for (file, outline) in outlines.iter().enumerate() {
            names(outline).iter().for_each(|name| index.entry(name).or_default().push(file));
        }
        index
    };
    let (modules, externals) = (index(|file| &file.modules), index(|file| &file.externals));
    let submodules = index(|file| &file.completes);
    let folder = |file: usize| Path::new(&inputs[file].path).with_file_name("");
    let mains =
        outlines.iter().enumerate().filter_map(|(main, file)| Some((main, file.main.clone()?)));
    mains
        .map(|(main, name)| {
            let nearness = |&file: &usize| {
                folder(file)
                    .components()
                    .zip(folder(main).components())
                    .take_while(|(a, b)| a == b)
                    .count()
            };
            let is_shared = |&file: &usize| outlines[file].main.is_none();
            let block_data = (0..inputs.len()).filter(|&file| {
                outlines[file].has_block_data && is_shared(&file) && folder(file) == folder(main)
            });
            let mut pending: Vec<usize> = block_data.chain([main]).collect();
            let mut files: BTreeSet<usize> = pending.iter().copied().collect();
            while let Some(file) = pending.pop() {
                let Outline { uses, mentions, modules: defined, .. } = &outlines[file];
                let used = uses.iter().filter_map(|name| modules.get(&**name));
                for providers in
                    used.chain(mentions.iter().filter_map(|name| externals.get(&**name)))
                {
                    if !providers.iter().any(|provider| files.contains(provider)) {
                        let nearest =
                            providers.iter().rev().copied().filter(is_shared).max_by_key(nearness);
                        pending.extend(nearest.filter(|&file| files.insert(file)));
                    }
                }
                let completions =
                    defined.iter().filter_map(|name| submodules.get(&**name)).flatten();
                pending.extend(
                    completions.copied().filter(is_shared).filter(|&file| files.insert(file)),
                );
            }
            Found { name, main, files }
        })
        .collect()
}
