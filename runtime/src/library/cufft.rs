//! The `cufft` module.

use super::nvidia::{Nvidia, call, letter, on_device};
use crate::device::Operands;
use crate::memory::{Data, Var};

static CUFFT: Nvidia = Nvidia::new("cuFFT", "libcufft.so", &[12, 11]);

macro_rules! planners {
    ($($name:ident $symbol:literal ($($argument:ident),*);)*) => {$(
        #[track_caller]
        pub fn $name(plan: &Var<i32> $(, $argument: i32)*) -> i32 {
            let plan = plan.place().base;
            call!(CUFFT, $symbol, plan: *mut u8 $(, $argument: i32)*)
        }
    )*};
}
planners! {
    cufft_create "cufftCreate" ();
    cufft_plan1d "cufftPlan1d" (nx, kind, batch);
    cufft_plan2d "cufftPlan2d" (nx, ny, kind);
    cufft_plan3d "cufftPlan3d" (nx, ny, nz, kind);
}

#[track_caller]
#[expect(clippy::too_many_arguments, reason = "these are cuFFT's")]
pub fn cufft_plan_many(
    plan: &Var<i32>,
    rank: i32,
    n: &dyn Data,
    inembed: &dyn Data,
    istride: i32,
    idist: i32,
    onembed: &dyn Data,
    ostride: i32,
    odist: i32,
    kind: i32,
    batch: i32,
) -> i32 {
    let [plan, n, inembed, onembed] =
        [plan, n, inembed, onembed].map(|data| data.place().for_reading().base);
    call!(CUFFT, "cufftPlanMany", plan: *mut u8, rank: i32, n: *mut u8, inembed: *mut u8, istride: i32, idist: i32, onembed: *mut u8, ostride: i32, odist: i32, kind: i32, batch: i32)
}

#[track_caller]
pub fn cufft_destroy(plan: i32) -> i32 {
    call!(CUFFT, "cufftDestroy", plan: i32)
}

/// Every stream is the default one.
pub fn cufft_set_stream(_plan: i32, _stream: i64) -> i32 {
    0
}

/// `names` are for single and double precision. Programs put both in one generic, so the data's
/// precision decides. A transform may overwrite its input.
#[track_caller]
fn execute(
    names: [&str; 2],
    plan: i32,
    input: &dyn Data,
    output: &dyn Data,
    direction: Option<i32>,
) -> i32 {
    let name = format!("cufftExec{}", names[usize::from("DZ".contains(letter(&input.place())))]);
    let all = &mut Operands::default();
    let (input, output) = (on_device(all, input, true), on_device(all, output, true));
    match direction {
        Some(direction) => call!(CUFFT, name, plan: i32, input: u64, output: u64, direction: i32),
        None => call!(CUFFT, name, plan: i32, input: u64, output: u64),
    }
}

#[track_caller]
pub fn cufft_exec_c2_c(plan: i32, input: &dyn Data, output: &dyn Data, direction: i32) -> i32 {
    execute(["C2C", "Z2Z"], plan, input, output, Some(direction))
}

#[track_caller]
pub fn cufft_exec_r2_c(plan: i32, input: &dyn Data, output: &dyn Data) -> i32 {
    execute(["R2C", "D2Z"], plan, input, output, None)
}

#[track_caller]
pub fn cufft_exec_c2_r(plan: i32, input: &dyn Data, output: &dyn Data) -> i32 {
    execute(["C2R", "Z2D"], plan, input, output, None)
}

pub use {
    cufft_exec_c2_c as cufft_exec_z2_z, cufft_exec_c2_r as cufft_exec_z2_d,
    cufft_exec_r2_c as cufft_exec_d2_z,
};
