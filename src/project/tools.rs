//! Running the compilers and other programs that fortlift relies on.

use std::env;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Result;

use super::Stopped;

/// The program that `variable` names, or else `default`.
fn chosen(variable: &str, default: &str) -> Command {
    Command::new(env::var_os(variable).unwrap_or_else(|| default.into()))
}

pub fn rustc() -> Command {
    chosen("RUSTC", "rustc")
}

pub fn cargo() -> Command {
    chosen("CARGO", "cargo")
}

pub fn gfortran() -> Command {
    chosen("FORTLIFT_GFORTRAN", "gfortran")
}

pub fn cc() -> Command {
    chosen("CC", "cc")
}

pub fn cxx() -> Command {
    chosen("CXX", "c++")
}

pub fn mpifort() -> Command {
    chosen("FORTLIFT_MPIFORT", "mpifort")
}

/// A launcher often needs flags, as in `srun --mpi=pmix`.
pub fn mpirun() -> Command {
    let command = chosen("FORTLIFT_MPIRUN", "mpirun");
    let line = command.get_program();
    match shell_words::split(&line.to_string_lossy()).as_deref() {
        Ok([program, flags @ ..]) if !Path::new(line).exists() => {
            let mut command = Command::new(program);
            command.args(flags);
            command
        }
        _ => command,
    }
}

/// Runs a tool to its end. The inner result holds its stdout, or its stderr if it failed.
pub fn output(command: &mut Command) -> Result<Result<String, String>> {
    let done = command.stdin(Stdio::null()).output().map_err(|error| {
        Stopped::missing(format!("cannot run `{}`: {error}", command.get_program().display()))
    })?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end().to_owned();
    Ok(if done.status.success() { Ok(text(&done.stdout)) } else { Err(text(&done.stderr)) })
}

/// The stdout of a tool that has no reason to fail.
pub fn ask(command: &mut Command) -> Result<String> {
    let answer = output(command)?;
    let tool = command.get_program().display();
    Ok(answer.map_err(|log| Stopped::missing(format!("`{tool}` does not work\n{log}")))?)
}
