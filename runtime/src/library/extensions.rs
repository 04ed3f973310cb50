//! The parts of the `extensions` module that ask the operating system.

use std::ffi::{CString, OsStr};
use std::io::IsTerminal;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::io;
use crate::memory::{Text, Var};

fn path(name: &Text) -> std::path::PathBuf {
    Path::new(OsStr::from_bytes(name.bytes().trim_ascii_end())).to_owned()
}

/// 0, or the system's error number.
fn status(outcome: std::io::Result<()>) -> i32 {
    outcome.map_or_else(|cause| cause.raw_os_error().unwrap_or(libc::EINVAL), |()| 0)
}

pub fn chdir(name: &Text) -> i32 {
    status(std::env::set_current_dir(path(name)))
}

pub fn getcwd(name: &Text) -> i32 {
    status(std::env::current_dir().map(|folder| name.store(folder.as_os_str().as_bytes())))
}

pub fn hostnm(name: &Text) -> i32 {
    status(std::fs::read("/proc/sys/kernel/hostname").map(|host| name.store(host.trim_ascii())))
}

pub fn unlink(name: &Text) -> i32 {
    status(std::fs::remove_file(path(name)))
}

pub fn rename(from: &Text, to: &Text) -> i32 {
    status(std::fs::rename(path(from), path(to)))
}

pub fn access(name: &Text, mode: &Text) -> i32 {
    let bit = |letter: &u8| match letter.to_ascii_lowercase() {
        b'r' => libc::R_OK,
        b'w' => libc::W_OK,
        b'x' => libc::X_OK,
        _ => libc::F_OK,
    };
    let mode = mode.bytes().iter().fold(0, |bits, letter| bits | bit(letter));
    let name = CString::new(path(name).as_os_str().as_bytes()).unwrap_or_default();
    // SAFETY: the string outlives the call.
    let is_allowed = unsafe { libc::access(name.as_ptr(), mode) } == 0;
    if is_allowed { 0 } else { status(Err(std::io::Error::last_os_error())) }
}

pub fn getpid() -> i32 {
    std::process::id() as i32
}

pub fn time8() -> i64 {
    crate::intrinsics::clock(libc::CLOCK_REALTIME).as_secs() as i64
}

pub fn isatty(unit: i32) -> bool {
    match unit {
        io::INPUT => std::io::stdin().is_terminal(),
        io::OUTPUT => std::io::stdout().is_terminal(),
        io::ERROR => std::io::stderr().is_terminal(),
        _ => false,
    }
}

pub fn ftell(unit: i32) -> i64 {
    let position = || io::with_stream(unit, |stream| Ok(stream.position() as i64));
    io::is_open(unit).then(position).flatten().unwrap_or(-1)
}

pub fn fseek_subroutine(unit: i32, offset: i64, whence: i32, status: Option<&Var<i32>>) {
    let outcome = io::with_stream(unit, |stream| {
        let origin = match whence {
            0 => 0,
            1 => stream.position(),
            _ => stream.size()?,
        };
        stream.seek(origin.checked_add_signed(offset).ok_or(std::io::ErrorKind::InvalidInput)?)
    });
    status.into_iter().for_each(|status| status.set(outcome.map_or(-1, |()| 0)));
}

pub fn fgetc(unit: i32, character: &Text) -> i32 {
    let mut byte = Vec::new();
    let is_read = io::with_stream(unit, |stream| stream.read(1, &mut byte));
    character.store(&byte);
    if is_read == Some(true) { 0 } else { -1 }
}

pub fn fputc(unit: i32, character: &Text) -> i32 {
    let text = character.bytes();
    io::with_stream(unit, |stream| stream.write(&text[..text.len().min(1)])).map_or(-1, |()| 0)
}

pub fn malloc(size: i64) -> i64 {
    // SAFETY: `calloc` takes any size.
    unsafe { libc::calloc(size.max(1) as usize, 1) as i64 }
}

pub fn free(address: i64) {
    // SAFETY: as in C, the program must give what `malloc` gave it.
    unsafe { libc::free(address as *mut libc::c_void) }
}
