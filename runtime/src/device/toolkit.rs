//! Finds NVIDIA's libraries.

use std::path::PathBuf;
use std::{env, fs};

use libloading::Library;

use super::gpu::driver_version;

/// A driver loads no code from a later major version of CUDA.
pub(super) fn newest_usable() -> i32 {
    driver_version().filter(|version| *version > 0).map_or(i32::MAX, |version| version / 1000)
}

/// Opens `stem`, such as `libcufft.so`, from the first of `FORTLIFT_NVRTC`, `own_folder` and the
/// CUDA toolkits that has it and suits the driver. Else it takes one of `versions` from the
/// loader's path. `companion` is a library in the same folder that the first opens by name.
pub(crate) fn open_library(
    stem: &str,
    versions: &[i32],
    companion: Option<&str>,
    own_folder: Option<PathBuf>,
) -> Option<Library> {
    let toolkits = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(env::var_os);
    let toolkits = toolkits.map(PathBuf::from).chain(["/usr/local/cuda".into()]);
    let chosen = env::var_os("FORTLIFT_NVRTC").map(PathBuf::from);
    let folders = chosen.into_iter().chain(own_folder).chain(toolkits.map(|top| top.join("lib64")));
    // SAFETY: the initialisers of NVIDIA's libraries have no preconditions.
    let open = |path: PathBuf| unsafe { Library::new(path) }.ok();
    let from_folder = |folder: PathBuf| {
        let files = fs::read_dir(&folder).ok()?.flatten();
        let names: Vec<_> = files.filter_map(|file| file.file_name().into_string().ok()).collect();
        let mut majors =
            names.iter().filter_map(|name| name.strip_prefix("libnvrtc.so.")?.parse().ok());
        if majors.any(|major: i32| major > newest_usable()) {
            return None;
        }
        let find =
            |stem: &str| Some(folder.join(names.iter().find(|name| name.starts_with(stem))?));
        let library = find(stem)?;
        std::mem::forget(companion.and_then(find).and_then(open));
        open(library)
    };
    let by_name = |version| open(format!("{stem}.{version}").into());
    folders.into_iter().find_map(from_folder).or_else(|| versions.iter().find_map(by_name))
}
