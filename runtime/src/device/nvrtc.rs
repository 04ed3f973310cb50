//! CUDA C++ to machine code, through NVRTC. It needs no GPU.

use std::ffi::{CStr, CString, c_char};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::{env, fs, ptr};

use cudarc::nvrtc::sys;

use super::cache::{built_file, cache_folder};
use super::gpu::driver_version;

/// The header that every generated `.cu` file includes.
pub const HEADER: &str = concat!(
    include_str!("../../include/platform.cuh"),
    include_str!("../../include/intrinsics.cuh"),
    include_str!("../../include/arrays.cuh"),
    include_str!("../../include/addresses.cuh"),
    include_str!("../../include/threads.cuh"),
    include_str!("../../include/loops.cuh"),
    include_str!("../../include/print.cuh"),
    include_str!("../../include/entry.cuh"),
);

/// The oldest architecture of CUDA 13, for checks made without a GPU.
const CHECK_ARCHITECTURE: u32 = 75;
const FOR_CUDA_12: &str = "nvidia-cuda-nvrtc-cu12";

/// Loads NVRTC from `FORTLIFT_NVRTC`, the cache or a CUDA toolkit, or finds it on the loader's path.
fn load() -> Result<(), String> {
    static LOADED: OnceLock<bool> = OnceLock::new();
    let is_loaded = *LOADED.get_or_init(|| {
        preload(&["libnvrtc-builtins.so", "libnvrtc.so"], Some(cache_folder().join("nvrtc")));
        // SAFETY: NVRTC's initialisers have no preconditions.
        unsafe { sys::is_culib_present() }
    });
    if is_loaded { Ok(()) } else { Err(format!("NVRTC was not found: {}", remedy())) }
}

/// A driver loads no code from a later major version of CUDA.
fn newest_usable() -> i32 {
    driver_version().filter(|version| *version > 0).map_or(i32::MAX, |version| version / 1000)
}

/// How to get an NVRTC that suits the driver.
pub fn remedy() -> String {
    how_to_get(if newest_usable() == 12 { FOR_CUDA_12 } else { "nvidia-cuda-nvrtc" })
}

fn how_to_get(package: &str) -> String {
    format!("pip install {package}, and set FORTLIFT_NVRTC to the folder of its libnvrtc.so")
}

/// Whether the NVRTC at hand makes code that this GPU runs.
pub(super) fn supports(architecture: u32) -> Result<(), String> {
    let (major, _) = version()?;
    if major > newest_usable() {
        return Err(format!("NVRTC {major} is newer than the CUDA driver: {}", remedy()));
    }
    if major >= 13 && architecture < CHECK_ARCHITECTURE {
        let remedy = how_to_get(FOR_CUDA_12);
        return Err(format!("NVRTC {major} has no code for this GPU, sm_{architecture}: {remedy}"));
    }
    Ok(())
}

/// Opens CUDA libraries by their full paths, after which cudarc finds them by soname.
pub(crate) fn preload(prefixes: &[&str], own_folder: Option<PathBuf>) {
    let toolkits = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(env::var_os);
    let toolkits = toolkits.map(PathBuf::from).chain(["/usr/local/cuda".into()]);
    let chosen = env::var_os("FORTLIFT_NVRTC").map(PathBuf::from);
    for folder in chosen.into_iter().chain(own_folder).chain(toolkits.map(|top| top.join("lib64")))
    {
        let files: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().collect();
        let is_too_new = |file: &fs::DirEntry| {
            let major = || file.file_name().to_str()?.strip_prefix("libnvrtc.so.")?.parse().ok();
            major().is_some_and(|major: i32| major > newest_usable())
        };
        if files.iter().any(is_too_new) {
            continue;
        }
        let find = |prefix: &&str| {
            let mut paths =
                files.iter().filter(|file| file.file_name().to_string_lossy().starts_with(prefix));
            paths.next().map(fs::DirEntry::path)
        };
        if let Some(paths) = prefixes.iter().map(find).collect::<Option<Vec<_>>>() {
            // SAFETY: the initialisers of NVIDIA's libraries have no preconditions.
            paths
                .iter()
                .for_each(|path| std::mem::forget(unsafe { libloading::Library::new(path) }));
            return;
        }
    }
}

pub fn version() -> Result<(i32, i32), String> {
    load()?;
    let (mut major, mut minor) = (0, 0);
    // SAFETY: both pointers are to live integers.
    unsafe { sys::nvrtcVersion(&mut major, &mut minor) }
        .result()
        .map_err(|error| error.to_string())?;
    Ok((major, minor))
}

/// Compiles a `.cu` file to prove that it is valid. The error is the compiler's log.
pub fn check(name: &str, source: &str) -> Result<(), String> {
    // Ten times as quick on a large kernel.
    let unoptimised = (version()? >= (13, 0)).then(|| "--Ofast-compile=max".to_owned());
    cubin(name, source, CHECK_ARCHITECTURE, unoptimised.as_slice()).map(drop)
}

/// The machine code of a `.cu` file for `sm_<architecture>`.
pub(super) fn cubin(
    name: &str,
    source: &str,
    architecture: u32,
    flags: &[String],
) -> Result<Vec<u8>, String> {
    let version = format!("{:?}", version()?);
    let mut options = vec![
        format!("--gpu-architecture=sm_{architecture}"),
        "--std=c++20".into(),
        "--device-as-default-execution-space".into(),
    ];
    options.extend_from_slice(flags);
    let path = built_file(&[&version, &options.join(" "), HEADER, source], "cubin", |path| {
        fs::write(path, compile(name, source, &options)?).map_err(|error| error.to_string())
    })?;
    fs::read(&path).map_err(|error| format!("cannot read {}: {error}", path.display()))
}

fn compile(name: &str, source: &str, options: &[String]) -> Result<Vec<u8>, String> {
    let text = |text: &str| CString::new(text).map_err(|_| format!("{name} holds a NUL byte"));
    let (file, source, header) = (text(name)?, text(source)?, text(HEADER)?);
    let options = options.iter().map(|option| text(option)).collect::<Result<Vec<_>, _>>()?;
    let options: Vec<*const c_char> = options.iter().map(|option| option.as_ptr()).collect();
    let (headers, header_names) = ([header.as_ptr()], [c"fortlift.cuh".as_ptr()]);
    let mut program = ptr::null_mut();
    let mut size = 0;
    // SAFETY: every string outlives the calls, and each buffer has the size that NVRTC asked for.
    unsafe {
        sys::nvrtcCreateProgram(
            &mut program,
            source.as_ptr(),
            file.as_ptr(),
            1,
            headers.as_ptr(),
            header_names.as_ptr(),
        )
        .result()
        .map_err(|error| error.to_string())?;
        let status = sys::nvrtcCompileProgram(program, options.len() as i32, options.as_ptr());
        let outcome = if status.result().is_ok() {
            sys::nvrtcGetCUBINSize(program, &mut size);
            let mut cubin = vec![0u8; size];
            sys::nvrtcGetCUBIN(program, cubin.as_mut_ptr().cast());
            Ok(cubin)
        } else {
            sys::nvrtcGetProgramLogSize(program, &mut size);
            let mut log = vec![0; size + 1];
            sys::nvrtcGetProgramLog(program, log.as_mut_ptr());
            Err(format!(
                "NVRTC could not compile {name} ({status:?}):\n{}",
                CStr::from_ptr(log.as_ptr()).to_string_lossy()
            ))
        };
        sys::nvrtcDestroyProgram(&mut program);
        outcome
    }
}
