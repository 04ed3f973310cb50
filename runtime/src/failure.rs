//! Run-time errors, reported at their Fortran line.

use std::fmt::Display;
use std::panic::Location;
use std::sync::OnceLock;

/// A place in the generated Rust, which the source map turns into a Fortran file and line.
pub type Site = &'static Location<'static>;

/// One generated file, and where its lines came from.
pub struct SourceFile {
    /// The path within the project, such as `src/main.rs`.
    pub path: &'static str,
    pub text: &'static str,
    pub fortran: &'static [&'static str],
    /// From each Rust line on: the index into `fortran`, and the Fortran line.
    pub lines: &'static [(u32, u16, u32)],
}

static SOURCE_MAP: OnceLock<&'static [SourceFile]> = OnceLock::new();

/// Installs the source map, through which panics such as a division by zero are reported too.
pub(crate) fn install(source_map: &'static [SourceFile]) {
    if SOURCE_MAP.set(source_map).is_err() {
        return;
    }
    std::panic::set_hook(Box::new(|panic| {
        let payload = panic.payload();
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or(payload.downcast_ref::<&str>().copied()).unwrap_or("panic");
        report(panic.location().map(describe).unwrap_or_default(), &message)
    }));
}

fn source_file(site: &Location) -> Option<&'static SourceFile> {
    SOURCE_MAP.get()?.iter().find(|file| site.file().ends_with(file.path))
}

/// The Fortran file and line behind `site`.
pub fn fortran_position(site: &Location) -> Option<(&'static str, u32)> {
    let file = source_file(site)?;
    let after = file.lines.partition_point(|&(line, ..)| line <= site.line());
    let (_, index, line) = file.lines[after.checked_sub(1)?];
    Some((file.fortran[usize::from(index)], line))
}

fn describe(site: &Location) -> String {
    fortran_position(site).map_or_else(|| site.to_string(), |(file, line)| format!("{file}:{line}"))
}

/// The variable whose method is called at `site`.
fn receiver(site: &Location) -> Option<String> {
    let line = source_file(site)?.text.lines().nth(site.line() as usize - 1)?;
    let before: String = line.chars().take(site.column() as usize - 1).collect();
    let is_name = |character: char| character.is_alphanumeric() || character == '_';
    let mut rest = before.strip_suffix('.')?;
    // Steps back over calls such as `.read()`.
    while rest.ends_with(')') {
        let mut depth = 0;
        let open = rest.rfind(|character| {
            depth += i32::from(character == ')') - i32::from(character == '(');
            depth == 0
        })?;
        rest = &rest[..rest[..open].rfind('.')?];
    }
    let name = &rest[rest.trim_end_matches(is_name).len()..];
    (!name.is_empty()).then(|| name.trim_end_matches('_').to_lowercase())
}

/// The argument of the method that is called at `site`, as Fortran would name it.
pub(crate) fn argument_at(site: &Location) -> Option<String> {
    let lines = source_file(site)?.text.lines().skip(site.line() as usize - 1).take(4);
    let call: String = lines.flat_map(str::chars).skip(site.column() as usize - 1).collect();
    Some(fortran_designator(call.split_once('(')?.1))
}

/// `&grid::CELLS.peek([i]).u.section::<1>(s![..]))` is `cells(i)%u`. It ends at an unmatched `)`.
fn fortran_designator(rust: &str) -> String {
    let mut depth = 0;
    let mut depth_after = |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        depth
    };
    let end = rust.find(|character| depth_after(character) < 0).unwrap_or(rust.len());
    let parts = rust[..end].split(|character| depth_after(character) < 0 && character == '.');
    let mut fortran = String::new();
    for part in parts.map(|part| part.trim().trim_start_matches(['&', '*'])) {
        match part.split_once('(') {
            Some((_, list)) if list.starts_with('[') => {
                fortran += &format!("({})", list.trim_matches(['[', ']', ')']));
            }
            Some(_) => {}
            None => {
                fortran += if fortran.is_empty() { "" } else { "%" };
                fortran += part.rsplit("::").next().unwrap_or(part);
            }
        }
    }
    fortran.to_lowercase()
}

fn report(position: String, message: &dyn Display) -> ! {
    crate::io::flush_all();
    eprintln!("{position}: error: {message}");
    std::process::exit(2)
}

/// Reports an error at the Fortran line behind `site`, flushes every unit and exits with status 2.
#[cold]
pub fn fail_at(site: Site, message: impl Display) -> ! {
    report(describe(site), &message)
}

#[cold]
#[track_caller]
pub fn fail(message: impl Display) -> ! {
    fail_at(Location::caller(), message)
}

/// `fail`, for a method of a variable, with a message that is given the variable's name.
#[cold]
#[track_caller]
pub(crate) fn fail_on_variable(message: impl FnOnce(&str) -> String) -> ! {
    let name = receiver(Location::caller()).map(|name| format!("`{name}`"));
    fail(message(name.as_deref().unwrap_or("the variable")))
}
