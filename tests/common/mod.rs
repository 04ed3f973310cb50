//! Runs the `fortlift` binary as a user would.
#![allow(dead_code, reason = "each test program uses a part of this")]

use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::Duration;

use assert_cmd::Command;
use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_fortlift");

/// Lets Open MPI start its ranks as any user on any number of cores, and keeps it off the network.
pub const MPI_ON_ONE_MACHINE: [(&str, &str); 6] = [
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
    ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
    ("OMPI_MCA_pml", "ob1"),
    ("OMPI_MCA_btl", "self,vader"),
    ("OMPI_MCA_oob_tcp_if_include", "lo"),
];

/// Kernels run on the cpu device unless `FORTLIFT_DEVICE` says otherwise.
pub fn fortlift(folder: &Path) -> Command {
    let mut command = Command::new(BINARY);
    let device = std::env::var("FORTLIFT_DEVICE").unwrap_or_else(|_| "cpu".to_owned());
    command.current_dir(folder).env("FORTLIFT_DEVICE", device).env("FORTLIFT_QUICK", "1");
    command.envs(MPI_ON_ONE_MACHINE).timeout(Duration::from_secs(900));
    command
}

pub struct Finished {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Finished {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Finished {
    #[track_caller]
    pub fn with_status(self, status: i32) -> Self {
        assert_eq!(self.status, status, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).expect("stdout is one JSON object")
    }

    /// The code, line and message of the first diagnostic.
    #[track_caller]
    pub fn first_error(&self) -> (String, u64, String) {
        let error = &self.json()["diagnostics"][0];
        assert_eq!(error["severity"], "error", "{}", self.stdout);
        let text = |key: &str| error[key].as_str().unwrap().to_owned();
        (text("code"), error["line"].as_u64().unwrap(), text("message"))
    }
}

/// A scratch folder to work in.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fortlift::project::write(&self.path(name), content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Replaces the first `old` in a file, which must hold one.
    #[track_caller]
    pub fn edit(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        assert!(text.contains(old), "{name} holds no `{old}`:\n{text}");
        self.write(name, text.replacen(old, new, 1));
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = fortlift(self.0.path());
        command.args(shell_words::split(arguments).unwrap());
        command
    }

    pub fn fortlift(&self, arguments: &str) -> Finished {
        self.command(arguments).output().unwrap().into()
    }
}
