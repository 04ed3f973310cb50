//! What a release archive or a wheel installs beside the binary.

use std::path::PathBuf;

/// The folder that holds `bin/fortlift`.
fn prefix() -> Option<PathBuf> {
    Some(std::env::current_exe().ok()?.parent()?.parent()?.to_owned())
}

/// The crates that the runtime depends on.
pub fn vendored_crates() -> Option<PathBuf> {
    Some(prefix()?.join("share/fortlift/vendor")).filter(|folder| folder.is_dir())
}

/// The folder of the NVRTC that pip installed into the same environment.
pub fn nvrtc() -> Option<PathBuf> {
    let pythons = std::fs::read_dir(prefix()?.join("lib")).ok()?.flatten();
    pythons
        .map(|python| python.path().join("site-packages/nvidia/cu13/lib"))
        .find(|folder| folder.is_dir())
}
