//! xoshiro256**, seeded and scaled so as to give gfortran's numbers.

use std::cell::Cell;
use std::hash::{BuildHasher, RandomState};

use super::reductions::{Given, given};
use super::system::wanted;
use crate::failure::fail;
use crate::memory::Data;

/// What a seed is mixed with, so that a poor one still gives a good state.
const KEYS: [u64; 4] =
    [0xbd0c5b6e50c2df49, 0xd46061cd46e1df38, 0xbb4f4d4ed6103544, 0x114a583d0756ad39];

/// The seed that gfortran's `random_init(.true., .true.)` sets.
const REPEATABLE: [i32; 8] =
    [516270050, 1116796470, 991196510, 1009093791, 1160984978, 638108604, 157974310, 784440478];

thread_local! {
    static STATE: Cell<[u64; 4]> = Cell::new(fresh_state());
}

/// Different in each run, unless `FORTLIFT_SEED` is set.
fn fresh_state() -> [u64; 4] {
    match std::env::var_os("FORTLIFT_SEED") {
        Some(_) => state_of(REPEATABLE),
        None => KEYS.map(|key| RandomState::new().hash_one(key)),
    }
}

fn state_of(seed: [i32; 8]) -> [u64; 4] {
    let word = |index: usize| u64::from(seed[7 - index] as u32);
    std::array::from_fn(|index| (word(2 * index) | word(2 * index + 1) << 32) ^ KEYS[index])
}

fn next(state: &mut [u64; 4]) -> u64 {
    let (result, shifted) =
        (state[1].wrapping_mul(5).rotate_left(7).wrapping_mul(9), state[1] << 17);
    state[2] ^= state[0];
    state[3] ^= state[1];
    state[1] ^= state[2];
    state[0] ^= state[3];
    state[2] ^= shifted;
    state[3] = state[3].rotate_left(45);
    result
}

#[track_caller]
pub fn random_number(harvest: &dyn Data) {
    let (harvest, mut state) = (harvest.place().for_writing(), STATE.get());
    let digits =
        if harvest.element_bytes == 4 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
    let unit = 1.0 / (1u64 << digits) as f64;
    harvest.for_each(|address| {
        harvest.set_real_at(address, (next(&mut state) >> (64 - digits)) as f64 * unit)
    });
    STATE.set(state);
}

#[track_caller]
pub fn random_seed(size: Given, put: Given, get: Given) {
    match (wanted(size), given(put), wanted(get)) {
        (Some(size), ..) => size.set_integer_at(size.base, REPEATABLE.len() as i64),
        (_, Some(put), _) => {
            let seed = put.integers();
            let Some(seed) = seed.first_chunk::<8>() else { fail("the seed needs 8 integers") };
            STATE.set(state_of(seed.map(|word| word as i32)));
        }
        (_, _, Some(get)) => {
            let word =
                |index: usize| (STATE.get()[index / 2] ^ KEYS[index / 2]) >> (32 * (index % 2));
            for (address, index) in get.addresses().zip((0..8).rev()) {
                get.set_integer_at(address, i64::from(word(index) as i32));
            }
        }
        _ => STATE.set(fresh_state()),
    }
}
