//! Puts the recording statements into the translation's syntax trees.

use rustc_hash::FxHashMap;

use super::Site;
use crate::source::Sources;
use crate::syntax::{ast, parse_text};

pub fn instrument(files: &mut [ast::File], sites: &[Site], sources: &mut Sources) {
    let mut parse = |statements: Vec<String>| {
        let text = format!("subroutine recording\n{}\nend", statements.join("\n"));
        parse_text("<verify>", &text, sources).0.units.swap_remove(0).body
    };
    let import = parse(vec!["use fortlift_trace, only: fortlift_trace_value".to_owned()]);
    for (index, file) in files.iter_mut().enumerate() {
        let own =
            sites.iter().filter(|site| site.file == index && !site.region.variables.is_empty());
        let mut around: Around = own
            .map(|site| {
                (site.first, [false, true].map(|is_after| parse(site.calls(is_after).collect())))
            })
            .collect();
        file.units.iter_mut().for_each(|unit| instrument_unit(unit, &mut around, &import));
    }
}

/// What goes before and after the statement on each line.
type Around = FxHashMap<ast::LineId, [ast::Block; 2]>;

fn instrument_unit(unit: &mut ast::Unit, around: &mut Around, import: &ast::Block) {
    let waiting = around.len();
    instrument_block(&mut unit.body, around);
    if around.len() < waiting {
        unit.body.splice(0..0, import.clone());
    }
    unit.contains.iter_mut().for_each(|inner| instrument_unit(inner, around, import));
}

fn instrument_block(block: &mut ast::Block, around: &mut Around) {
    for mut stmt in std::mem::take(block) {
        let [before, after] = around.remove(&stmt.first).unwrap_or_default();
        stmt.kind.blocks_mut().into_iter().for_each(|inner| instrument_block(inner, around));
        block.extend(before.into_iter().chain([stmt]).chain(after));
    }
}
