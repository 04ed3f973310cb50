//! The `curand` module.

use super::device_memory::word;
use super::nvidia::{Nvidia, call, handle, on_device};
use crate::device::Operands;
use crate::memory::{Category, Data};

static CURAND: Nvidia = Nvidia::new("cuRAND", "libcurand.so", &[10]);

#[track_caller]
pub fn curand_create_generator(generator: &dyn Data, kind: i32) -> i32 {
    let generator = word(generator);
    call!(CURAND, "curandCreateGenerator", generator: *mut i64, kind: i32)
}

#[track_caller]
pub fn curand_destroy_generator(generator: &dyn Data) -> i32 {
    let generator = handle(generator);
    call!(CURAND, "curandDestroyGenerator", generator: i64)
}

#[track_caller]
pub fn curand_set_pseudo_random_generator_seed(generator: &dyn Data, seed: i64) -> i32 {
    let generator = handle(generator);
    call!(CURAND, "curandSetPseudoRandomGeneratorSeed", generator: i64, seed: i64)
}

#[track_caller]
pub fn curand_set_generator_offset(generator: &dyn Data, offset: i64) -> i32 {
    let generator = handle(generator);
    call!(CURAND, "curandSetGeneratorOffset", generator: i64, offset: i64)
}

/// Every stream is the default one.
pub fn curand_set_stream(_generator: &dyn Data, _stream: i64) -> i32 {
    0
}

/// Uniform values, or with `mean` and `deviation`, normal ones.
#[track_caller]
pub fn curand_generate(
    generator: &dyn Data,
    array: &dyn Data,
    count: i64,
    mean: Option<f64>,
    deviation: Option<f64>,
) -> i32 {
    let (generator, place, all) = (handle(generator), array.place(), &mut Operands::default());
    let array = on_device(all, array, true);
    let name = match (
        place.info.category == Category::Integer,
        place.element_bytes == 8,
        mean.zip(deviation),
    ) {
        (_, true, Some((mean, deviation))) => {
            return call!(CURAND, "curandGenerateNormalDouble", generator: i64, array: u64, count: i64, mean: f64, deviation: f64);
        }
        (_, false, Some((mean, deviation))) => {
            let (mean, deviation) = (mean as f32, deviation as f32);
            return call!(CURAND, "curandGenerateNormal", generator: i64, array: u64, count: i64, mean: f32, deviation: f32);
        }
        (true, false, None) => "curandGenerate",
        (true, true, None) => "curandGenerateLongLong",
        (false, false, None) => "curandGenerateUniform",
        (false, true, None) => "curandGenerateUniformDouble",
    };
    call!(CURAND, name, generator: i64, array: u64, count: i64)
}
