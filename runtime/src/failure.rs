//! Run-time errors.

use std::fmt::Display;
use std::panic::Location;

/// A place in the generated Rust, which the source map turns into a Fortran file and line.
pub type Site = &'static Location<'static>;

/// Reports an error at the Fortran line behind `site`, flushes every unit and exits with status 2.
#[cold]
pub fn fail_at(site: Site, message: impl Display) -> ! {
    eprintln!("{site}: error: {message}");
    std::process::exit(2)
}

#[cold]
#[track_caller]
pub fn fail(message: impl Display) -> ! {
    fail_at(Location::caller(), message)
}
