//! The `cufft` module.

use super::nvidia::{Nvidia, call, letter, on_device};
use crate::device::Operands;
use crate::memory::{Data, Var};

static CUFFT: Nvidia = Nvidia::new("cuFFT", "libcufft.so", &[12, 11]);

/// An argument of a planning call, as C takes it.
trait Planned {
    type InC;
    fn in_c(self) -> Self::InC;
}

impl Planned for i32 {
    type InC = i32;
    fn in_c(self) -> i32 {
        self
    }
}

impl<T: Data + ?Sized> Planned for &T {
    type InC = *mut u8;
    fn in_c(self) -> *mut u8 {
        self.place().for_reading().base
    }
}

macro_rules! planners {
    ($($name:ident $symbol:literal ($($argument:ident: $ty:ty),*);)*) => {$(
        #[track_caller]
        #[allow(clippy::too_many_arguments, reason = "these are cuFFT's")]
        pub fn $name($($argument: $ty),*) -> i32 {
            $(let $argument = $argument.in_c();)*
            call!(CUFFT, $symbol $(, $argument: _)*)
        }
    )*};
}
planners! {
    cufft_create "cufftCreate" (plan: &Var<i32>);
    cufft_destroy "cufftDestroy" (plan: i32);
    cufft_plan1d "cufftPlan1d" (plan: &Var<i32>, nx: i32, kind: i32, batch: i32);
    cufft_plan2d "cufftPlan2d" (plan: &Var<i32>, nx: i32, ny: i32, kind: i32);
    cufft_plan3d "cufftPlan3d" (plan: &Var<i32>, nx: i32, ny: i32, nz: i32, kind: i32);
    cufft_plan_many "cufftPlanMany" (
        plan: &Var<i32>, rank: i32, n: &dyn Data, inembed: &dyn Data, istride: i32, idist: i32,
        onembed: &dyn Data, ostride: i32, odist: i32, kind: i32, batch: i32
    );
    cufft_make_plan1d "cufftMakePlan1d" (plan: i32, nx: i32, kind: i32, batch: i32, bytes: &Var<i64>);
    cufft_make_plan2d "cufftMakePlan2d" (plan: i32, nx: i32, ny: i32, kind: i32, bytes: &Var<i64>);
    cufft_make_plan3d "cufftMakePlan3d" (plan: i32, nx: i32, ny: i32, nz: i32, kind: i32, bytes: &Var<i64>);
    cufft_make_plan_many "cufftMakePlanMany" (
        plan: i32, rank: i32, n: &dyn Data, inembed: &dyn Data, istride: i32, idist: i32,
        onembed: &dyn Data, ostride: i32, odist: i32, kind: i32, batch: i32, bytes: &Var<i64>
    );
}

/// cuFFT keeps a work area of its own, since the program's has no lasting device address.
pub fn cufft_set_auto_allocation(_plan: i32, _is_on: i32) -> i32 {
    0
}

pub fn cufft_set_work_area(_plan: i32, _area: &dyn Data) -> i32 {
    0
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
