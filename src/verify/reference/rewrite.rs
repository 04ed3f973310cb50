//! The text that gfortran compiles: the logical lines of each file, with a few changed.

use super::{Original, cuda, dialect, generics};
use crate::source::Sources;
use crate::syntax::draft::Draft;
use crate::verify::trace::Site;

/// The text of each file, with the calls that record what `sites` write.
pub fn files(original: &Original, sites: &[Site]) -> Vec<Vec<u8>> {
    let mut drafts: Vec<Draft> = original.files.iter().map(Draft::new).collect();
    for draft in &mut drafts {
        for unit in &draft.file.units {
            let statement = "use fortlift_common, only: fortlift_trace_value, fortlift_ignored, operator(==), operator(/=)";
            draft.add_use(unit, statement.to_owned());
        }
    }
    dialect::rewrite(&mut drafts, original.program);
    generics::separate(&mut drafts, original.program);
    cuda::rewrite(&mut drafts);
    for site in sites {
        site.mark()
            .into_iter()
            .chain(site.calls(false))
            .for_each(|call| drafts[site.file].insert_before(site.first, call));
        site.calls(true).for_each(|call| drafts[site.file].insert_after(site.last, call));
    }
    drafts.iter().map(|draft| print(draft, original.sources)).collect()
}

/// The text is valid in both forms. Line markers make gfortran's errors name the original.
fn print(draft: &Draft, sources: &Sources) -> Vec<u8> {
    let mut out = Vec::new();
    for (span, label, text) in draft.statements() {
        let label = label.map(|label| label.to_string()).unwrap_or_default();
        out.extend(format!("# {} {:?}\n{label:5} ", span.line, sources.path(span.file)).bytes());
        out.extend([text, b"\n"].concat());
    }
    out
}
