//! The commands and their output.

mod batch;
mod doctor;
mod flags;
mod html;
mod review;
mod run;
mod slurm;
mod summary;
mod translate;
mod verify;

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand, ValueEnum};
use serde_json::{Map, Value, json};

use crate::pipeline::on_deep_stacks;
use crate::project::{Status, Stopped, installation};
use crate::report::Message;

const AFTER_HELP: &str = "\
Examples:
  fortlift check src/                     Find what would not translate
  fortlift run model.f90 -- 100           Translate, build and run, with one argument
  fortlift verify model.f90               Compare the translation with gfortran
  fortlift translate src/ -o model-rs     Write a Cargo project

Exit status: 0 fine, 1 verification failed or output stale, 2 input or usage rejected,
3 a tool or device is missing, 4 a fault of fortlift itself.";

/// Translates OpenACC and CUDA Fortran into CUDA C++ kernels and host Rust, and verifies the result.
#[derive(Parser)]
#[command(name = "fortlift", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// With `json`, one object on stdout holds the diagnostics and the results.
    #[arg(long, global = true, value_enum, default_value_t = Format::Text, display_order = 100)]
    format: Format,
    /// How many things to do at once [default: one per core]
    #[arg(short, long, global = true, value_name = "N", display_order = 100)]
    jobs: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(Subcommand)]
enum Command {
    Check(translate::Check),
    Translate(translate::Translate),
    Run(run::Run),
    Verify(verify::Verify),
    Bundle(batch::Bundle),
    Batch(batch::Batch),
    Explain(translate::Explain),
    Review(review::Review),
    Doctor(doctor::Doctor),
    /// Print a completion script for a shell.
    #[command(after_help = "Example:\n  source <(fortlift completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
}

/// What a command has to say.
struct Outcome {
    status: Status,
    messages: Vec<Message>,
    /// For stdout in text format.
    text: String,
    /// For the JSON object, beside `diagnostics`.
    fields: Map<String, Value>,
}

impl Outcome {
    fn new(status: Status, messages: Vec<Message>) -> Self {
        Self { status, messages, text: String::new(), fields: Map::new() }
    }

    fn with_text(self, text: impl Into<String>) -> Self {
        Self { text: text.into(), ..self }
    }

    fn with(mut self, key: &str, value: impl serde::Serialize) -> Self {
        self.fields.insert(key.to_owned(), json!(value));
        self
    }

    fn print(self, format: Format) -> std::io::Result<()> {
        if format == Format::Text {
            print_messages(&self.messages)?;
            return write!(anstream::stdout(), "{}", self.text);
        }
        let (status, messages) = (self.status, json!(self.messages));
        writeln!(
            std::io::stdout(),
            "{:#}",
            Value::Object(self.with("status", status).with("diagnostics", messages).fields)
        )
    }
}

fn print_messages(messages: &[Message]) -> std::io::Result<()> {
    const SHOWN: usize = 50;
    let mut stderr = anstream::stderr().lock();
    for message in messages.iter().take(SHOWN) {
        writeln!(stderr, "{}\n", message.render(true))?;
    }
    if messages.len() > SHOWN {
        writeln!(
            stderr,
            "{} more are not shown; `--format json` lists all",
            messages.len() - SHOWN
        )?;
    }
    Ok(())
}

/// `1 file`, `2 files`
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Turns a panic into an error, so that it ends one program's work and not a whole batch.
fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T, Stopped> {
    let panicked = |_| Stopped::bug("fortlift stopped on an internal error");
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work))
        .map_err(panicked)?
        .map_err(Stopped::of)
}

impl Command {
    fn execute(self) -> Result<Outcome> {
        match self {
            Self::Check(command) => command.execute(),
            Self::Translate(command) => command.execute(),
            Self::Run(command) => command.execute(),
            Self::Verify(command) => command.execute(),
            Self::Bundle(command) => command.execute(),
            Self::Batch(command) => command.execute(),
            Self::Explain(command) => command.execute(),
            Self::Review(command) => command.execute(),
            Self::Doctor(command) => command.execute(),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "fortlift", &mut script);
                Ok(Outcome::new(Status::Passed, Vec::new()).with_text(String::from_utf8(script)?))
            }
        }
    }
}

pub fn main() -> ExitCode {
    if let Some(folder) =
        installation::nvrtc().filter(|_| std::env::var_os("FORTLIFT_NVRTC").is_none())
    {
        // SAFETY: no other thread has started yet.
        unsafe { std::env::set_var("FORTLIFT_NVRTC", folder) };
    }
    let Cli { command, format, jobs } = Cli::parse();
    let outcome = guarded(|| on_deep_stacks(jobs.unwrap_or(0), || command.execute())?)
        .unwrap_or_else(|stopped| Outcome::new(stopped.status, stopped.messages));
    let status = outcome.status;
    match outcome.print(format) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            eprintln!("error: cannot print the result: {error}");
            ExitCode::from(Status::Rejected as u8)
        }
        _ => ExitCode::from(status as u8),
    }
}
