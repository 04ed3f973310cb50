//! CUDA C++ to machine code, through NVRTC. It needs no GPU.

use std::ffi::{CStr, CString, c_char, c_void};
use std::sync::OnceLock;
use std::{fs, ptr};

use libloading::Library;

use super::cache::{built_file, cache_folder};
use super::toolkit::{newest_usable, open_library};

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

/// NVRTC from `FORTLIFT_NVRTC`, the cache, a CUDA toolkit or the loader's path. cudarc would take
/// whichever `libnvrtc.so` the loader finds.
fn library() -> Result<&'static Library, String> {
    static LOADED: OnceLock<Option<Library>> = OnceLock::new();
    let loaded = LOADED.get_or_init(|| {
        let versions: Vec<_> =
            [13, 12].into_iter().filter(|major| *major <= newest_usable()).collect();
        open_library(
            "libnvrtc.so",
            &versions,
            Some("libnvrtc-builtins.so"),
            Some(cache_folder().join("nvrtc")),
        )
    });
    loaded.as_ref().ok_or_else(|| format!("NVRTC was not found: {}", remedy()))
}

/// Calls a function of NVRTC with arguments of exactly its C types, and gives its status.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {{
        let function = library()?.get(stringify!($name).as_bytes()).map_err(|error| error.to_string())?;
        let function: unsafe extern "C" fn($(call!(@any $argument)),*) -> i32 = *function;
        function($($argument),*)
    }};
    (@any $argument:expr) => { _ };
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
    if major >= 13 && architecture < CHECK_ARCHITECTURE {
        let remedy = how_to_get(FOR_CUDA_12);
        return Err(format!("NVRTC {major} has no code for this GPU, sm_{architecture}: {remedy}"));
    }
    Ok(())
}

pub fn version() -> Result<(i32, i32), String> {
    let (mut major, mut minor) = (0, 0);
    // SAFETY: both pointers are to live integers.
    unsafe { call!(nvrtcVersion(&raw mut major, &raw mut minor)) };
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
    let (mut program, mut size) = (ptr::null_mut::<c_void>(), 0usize);
    // SAFETY: every string outlives the calls, and each buffer has the size that NVRTC asked for.
    unsafe {
        let (text, headers, names) = (source.as_ptr(), headers.as_ptr(), header_names.as_ptr());
        let status = match call!(nvrtcCreateProgram(
            &raw mut program,
            text,
            file.as_ptr(),
            1i32,
            headers,
            names
        )) {
            0 => call!(nvrtcCompileProgram(program, options.len() as i32, options.as_ptr())),
            failure => failure,
        };
        let outcome = if status == 0 {
            call!(nvrtcGetCUBINSize(program, &raw mut size));
            let mut cubin = vec![0u8; size];
            call!(nvrtcGetCUBIN(program, cubin.as_mut_ptr()));
            Ok(cubin)
        } else {
            call!(nvrtcGetProgramLogSize(program, &raw mut size));
            let mut log: Vec<c_char> = vec![0; size + 1];
            call!(nvrtcGetProgramLog(program, log.as_mut_ptr()));
            let log = CStr::from_ptr(log.as_ptr()).to_string_lossy();
            Err(format!("NVRTC could not compile {name} (status {status}):\n{log}"))
        };
        call!(nvrtcDestroyProgram(&raw mut program));
        outcome
    }
}
