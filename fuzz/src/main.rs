//! Fuzzes the preprocessor and the parser; `scripts/fuzz` runs it.
//!
//! Only those modules are compiled in, which keeps the build short and the coverage map small.
#![no_main]
#![allow(dead_code, unused_imports)]

#[path = "../../src/diagnostic.rs"]
mod diagnostic;
#[path = "../../src/source/mod.rs"]
mod source;
#[path = "../../src/syntax/mod.rs"]
mod syntax;

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    // The input can include itself, as `self`.
    let read = |path: &str| (path == "self").then(|| text.to_vec());
    for path in ["free.CUF", "fixed.F"] {
        let mut sources = source::Sources::default();
        let (_, found) =
            syntax::parse_file(path, text.to_vec(), &mut sources, &Default::default(), &read);
        assert!(found.iter().all(|diagnostic| diagnostic.span.line > 0));
    }
});
