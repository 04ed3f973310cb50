//! The start and the end of a program.

use crate::failure::{self, SourceFile};
use crate::memory::Text;

/// Fortran programs keep large records and deep recursion on the stack. Untouched pages are free.
const STACK_BYTES: usize = 1 << 30;

/// Runs the main program.
pub fn run(source_map: &'static [SourceFile], main: fn()) {
    failure::install(source_map);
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
    crate::io::flush_all();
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
