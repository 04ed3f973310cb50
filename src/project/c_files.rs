//! The C files beside the Fortran, such as a timer or an image writer, that a program calls.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Result;
use bstr::ByteSlice;
use fortlift_rt::device::cache_folder;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Job, digest, discover, read, tools, write};
use crate::analysis::walk_calls;
use crate::ir::{Callee, ProcedureKind, Program};
use crate::source::is_name_byte;

pub fn is_c(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "c" || extension == "h")
}

/// The C files and headers among the sources.
#[derive(Debug, Default)]
pub struct CFiles {
    /// Always linked.
    pub named: Vec<PathBuf>,
    /// Linked if they define what a program calls.
    pub found: Vec<PathBuf>,
    outlines: OnceLock<Vec<Outline>>,
    fingerprint: OnceLock<String>,
}

/// The functions that one file defines and calls.
#[derive(Debug, Default)]
struct Outline {
    path: PathBuf,
    defines: FxHashSet<String>,
    calls: BTreeSet<String>,
}

/// Names and single signs, without comments, literals and preprocessor lines.
fn tokens(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let through = |text: &[u8], end: &[u8]| text.find(end).map_or(text.len(), |at| at + end.len());
    let unescaped = |text: &[u8], end: u8| {
        let mut is_escaped = true;
        let last = text.iter().position(|&byte| {
            let is_end = byte == end && !is_escaped;
            is_escaped = byte == b'\\' && !is_escaped;
            is_end
        });
        last.map_or(text.len(), |last| last + 1)
    };
    std::iter::from_fn(move || {
        loop {
            text = text.trim_ascii_start();
            let skipped = match text {
                [] => return None,
                [b'/', b'*', rest @ ..] => 2 + through(rest, b"*/"),
                [b'/', b'/', ..] | [b'#', ..] => unescaped(text, b'\n'),
                [quote @ (b'"' | b'\''), ..] => unescaped(text, *quote),
                _ => {
                    let name = text.iter().take_while(|&&byte| is_name_byte(byte)).count();
                    return text.split_off(..name.max(1));
                }
            };
            text = &text[skipped..];
        }
    })
}

impl Outline {
    fn of(path: &Path) -> Self {
        let text = std::fs::read(path).unwrap_or_default();
        let mut outline = Self { path: path.to_owned(), ..Self::default() };
        let (mut depth, mut heading, mut is_static) = (0, None, false);
        for (before, token) in [&b";"[..]].into_iter().chain(tokens(&text)).tuple_windows() {
            let name = || before.to_str_lossy().into_owned();
            match token {
                b"static" => is_static |= depth == 0,
                b"(" if depth == 0 => heading = Some(name()),
                b"(" => drop(outline.calls.insert(name())),
                b"{" if depth == 0 && !is_static => outline.defines.extend(heading.take()),
                _ => {}
            }
            depth +=
                i32::from(matches!(token, b"(" | b"{")) - i32::from(matches!(token, b")" | b"}"));
            if depth == 0 && matches!(token, b";" | b"}") {
                (heading, is_static) = (None, false);
            }
        }
        outline
    }
}

impl CFiles {
    fn outlines(&self) -> &[Outline] {
        self.outlines.get_or_init(|| {
            let all = self.named.iter().chain(&self.found);
            let files = all.filter(|path| path.extension().is_some_and(|kind| kind == "c"));
            let is_library =
                |file: &Outline| self.named.contains(&file.path) || !file.defines.contains("main");
            files.map(|path| Outline::of(path)).filter(is_library).collect()
        })
    }

    /// Changes when any of them does.
    pub fn fingerprint(&self) -> &str {
        let texts = self.named.iter().chain(&self.found).flat_map(std::fs::read);
        self.fingerprint.get_or_init(|| digest(texts))
    }
}

/// What a program needs besides its Fortran.
#[derive(Default)]
pub struct Outside {
    pub c_files: Vec<PathBuf>,
    /// The procedures that are left for libraries to define.
    pub undefined: Vec<String>,
}

impl Job {
    pub fn outside(&self, program: &Program) -> Outside {
        let mut called = BTreeMap::new();
        if program.procedures.values().any(|found| matches!(found.kind, ProcedureKind::Foreign(_)))
        {
            for procedure in program.procedures.values() {
                walk_calls(&procedure.body, &mut |call| {
                    if let Callee::Direct(callee) = call.callee
                        && let ProcedureKind::Foreign(symbol) = &program[callee].kind
                    {
                        called.insert(symbol.as_str(), &program[callee].name);
                    }
                });
            }
        }
        called.retain(|symbol, _| !fortlift_rt::library::nvtx::C_FUNCTIONS.contains(symbol));
        if called.is_empty() && self.c_files.named.is_empty() {
            return Outside::default();
        }
        let all = self.c_files.outlines();
        let mut chosen =
            all.iter().filter(|file| self.c_files.named.contains(&file.path)).collect_vec();
        let mut undefined = Vec::new();
        for (symbol, name) in called {
            if !chosen.iter().any(|file| file.defines.contains(symbol)) {
                let providers = all.iter().rev().filter(|file| file.defines.contains(symbol));
                match providers.max_by_key(|file| discover::nearness(&file.path, &self.home)) {
                    Some(file) => chosen.push(file),
                    None => undefined.push(name.to_string()),
                }
            }
        }
        let mut next = 0;
        while let Some(&caller) = chosen.get(next) {
            for symbol in &caller.calls {
                let defines = |file: &&Outline| file.defines.contains(symbol);
                if !chosen.iter().any(defines) {
                    let mut beside =
                        all.iter().filter(|file| file.path.parent() == caller.path.parent());
                    chosen.extend(beside.find(defines));
                }
            }
            next += 1;
        }
        Outside { c_files: chosen.iter().map(|file| file.path.clone()).collect(), undefined }
    }

    /// The `-D` and `-I` flags of its files, for a compiler that runs in any folder.
    pub fn c_flags(&self) -> Result<Vec<String>> {
        let options = || self.inputs.iter().map(|input| &input.options);
        let defines = options().flat_map(|options| &options.defines).unique();
        let folders = options().flat_map(|options| &options.include_folders).unique();
        let include = |folder| Ok(format!("-I{}", std::path::absolute(folder)?.display()));
        defines.map(|define| Ok(format!("-D{define}"))).chain(folders.map(include)).collect()
    }

    /// Compiles the C files that `program` needs, and gives all the flags for the linker.
    pub fn link_flags(&self, program: &Program) -> Result<Vec<String>> {
        let mut flags = Vec::new();
        for file in self.outside(program).c_files {
            let scratch = tempfile::tempdir()?;
            let mut cc = tools::cc();
            cc.args(["-c", "-O2", "-fPIC", "-o"]).arg(scratch.path().join("c.o")).arg(&file);
            cc.args(self.c_flags()?);
            tools::output(&mut cc)?.map_err(|log| {
                anyhow::anyhow!(
                    "cannot compile {}: give it `-I` or `-D`, or leave it out with `--exclude`\n{log}",
                    file.display()
                )
            })?;
            let object = read(&scratch.path().join("c.o"))?;
            let kept = cache_folder().join("objects").join(digest([&object]) + ".o");
            write(&kept, object)?;
            flags.push(std::path::absolute(kept)?.display().to_string());
        }
        let maths = (!flags.is_empty()).then(|| "-lm".to_owned());
        Ok(flags.into_iter().chain(self.config.library_flags()?).chain(maths).collect())
    }
}

/// `files` and the headers that they include from their own folders, by their real paths.
pub fn with_headers(files: &[PathBuf]) -> Result<BTreeMap<PathBuf, Vec<u8>>> {
    let (mut all, mut pending) = (BTreeMap::new(), files.to_vec());
    while let Some(path) = pending.pop() {
        let (real, text) = (path.canonicalize()?, read(&path)?);
        if all.contains_key(&real) {
            continue;
        }
        let directives = text.lines().filter_map(|line| line.trim_ascii().strip_prefix(b"#"));
        let includes = directives.filter(|line| line.trim_ascii().starts_with(b"include"));
        let names = includes.filter_map(|line| line.split_str("\"").nth(1)?.to_path().ok());
        pending
            .extend(names.map(|name| path.with_file_name(name)).filter(|header| header.is_file()));
        all.insert(real, text);
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_bodies_with_external_linkage_are_definitions() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let text = r#"
            #define BODY(x) \
                void macro(void) {}
            void declared(int (*f)(int));
            struct pair { int (*member)(void); };
            static int hidden(void) { return '}'; }
            /* void commented(void) {} */
            double
            timer_(int (*f)(int)) { puts("\"{"); return helper(hidden()); } // void other() {}
            int last(void) {}"#;
        std::fs::write(&file, text).unwrap();
        let Outline { defines, calls, .. } = Outline::of(file.path());
        assert_eq!(defines.iter().sorted().collect_vec(), ["last", "timer_"]);
        assert!(calls.contains("helper"));
    }
}
