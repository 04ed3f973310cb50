//! Compiled kernels on disk, shared between runs.

use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::{env, fs, process};

/// `FORTLIFT_CACHE`, or `fortlift` in the user's cache folder.
pub fn cache_folder() -> PathBuf {
    env::var_os("FORTLIFT_CACHE").map(PathBuf::from).unwrap_or_else(|| {
        let user_cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
        let home = || env::home_dir().unwrap_or_else(env::temp_dir).join(".cache");
        user_cache.unwrap_or_else(home).join("fortlift")
    })
}

/// The file that `build` makes from inputs that `key` covers in full, built at most once.
pub(super) fn built_file(
    key: &[&str],
    extension: &str,
    build: impl FnOnce(&Path) -> Result<(), String>,
) -> Result<PathBuf, String> {
    let mut hash = sha1_smol::Sha1::new();
    for part in key {
        hash.update(&part.len().to_le_bytes());
        hash.update(part.as_bytes());
    }
    let folder = cache_folder().join("kernels");
    let path = folder.join(format!("{}.{extension}", hash.digest()));
    if !path.exists() {
        let unwritable = |error| {
            format!(
                "cannot write {}: {error}; set FORTLIFT_CACHE to another folder",
                folder.display()
            )
        };
        fs::create_dir_all(&folder).map_err(unwritable)?;
        // Another run may build the same file, even with the same process number on another node:
        // each renames a finished one into place.
        let unique = RandomState::new().hash_one(process::id());
        let unfinished = path.with_extension(format!("{unique:x}.part"));
        build(&unfinished)?;
        fs::rename(&unfinished, &path).map_err(unwritable)?;
    }
    Ok(path)
}
