//! The start and the end of a program.

use crate::failure::{self, SourceFile};
use crate::memory::Text;

/// Fortran programs keep large records and deep recursion on the stack. Untouched pages are free.
const STACK_BYTES: usize = 1 << 30;

/// Runs the main program.
pub fn run(source_map: &'static [SourceFile], main: fn()) {
    failure::install(source_map);
    // SAFETY: no other thread runs yet. A closed pipe then ends the program, as it does in C.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        main();
        stop()
    });
    if !thread.is_ok_and(|thread| thread.join().is_ok()) {
        failure::fail("the program's thread could not be started");
    }
}

fn finish(message: Option<String>, status: i32) -> ! {
    crate::device::finish();
    let status = if crate::io::close_all() || status != 0 { status } else { 2 };
    message.iter().for_each(|message| eprintln!("{message}"));
    std::process::exit(status)
}

/// `stop`, and the end of the main program, whose variables are not finalised.
pub fn stop() -> ! {
    finish(None, 0)
}

/// `call exit(status)`
pub fn exit(status: i32) -> ! {
    finish(None, status)
}

pub fn stop_with_code(code: i32) -> ! {
    finish(Some(format!("STOP {code}")), code)
}

pub fn stop_with_message(message: &Text) -> ! {
    finish(Some(format!("STOP {}", String::from_utf8_lossy(message.bytes()))), 0)
}

pub fn error_stop_with_code(code: i32) -> ! {
    finish(Some(format!("ERROR STOP {code}")), code)
}

pub fn error_stop_with_message(message: &Text) -> ! {
    finish(Some(format!("ERROR STOP {}", String::from_utf8_lossy(message.bytes()))), 1)
}

pub fn error_stop() -> ! {
    finish(Some("ERROR STOP".to_owned()), 1)
}

/// Marks a choice among the overrides of a type-bound function.
#[inline(always)]
pub fn dispatch<T>(result: T) -> T {
    result
}

/// A call of a deferred binding that no type in the program implements.
#[track_caller]
pub fn deferred<T>(binding: &str) -> T {
    failure::fail(format_args!("no type implements `{binding}`"))
}

/// Stands for device code in a procedure that the host may also run.
#[track_caller]
pub fn device_only<T>(what: &str) -> T {
    failure::fail(format_args!("{what} is only available on the device"))
}

/// Stands for an argument that a call through an implicit interface leaves out.
#[track_caller]
pub fn missing<T>() -> T {
    failure::fail("this call has fewer arguments than the procedure")
}

#[track_caller]
pub fn unsupported<T>(what: &str) -> T {
    failure::fail(format_args!("{what} is not supported"))
}
