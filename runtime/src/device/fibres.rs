//! Runs the threads of one block as coroutines, for kernels whose threads wait for each other.

use std::cell::{Cell, UnsafeCell};
use std::ptr::null;

use corosensei::stack::{DefaultStack, Stack};
use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::checks::Checks;
use super::cpu::{Entry, Thread, points};
use super::fail;
use super::residence::Lasting;

const STACK_BYTES: usize = 1 << 20;
const WARP: usize = 32;

/// What the lanes of a warp gave to one operation. `Vote` in `platform.cuh` has the same layout.
#[repr(C)]
#[derive(Default)]
pub(super) struct Vote {
    lanes: u32,
    values: [u64; WARP],
}

#[derive(Clone, Copy)]
enum Wait {
    Block { predicate: bool },
    Warp { mask: u32, value: u64, line: i32 },
}

#[derive(Clone, Copy)]
enum State {
    /// Ready to go on with this answer.
    Ready(u64),
    Waiting(Wait),
    Finished,
}

thread_local! {
    static STACKS: Lasting<Vec<DefaultStack>> = Lasting::default();
    static YIELDER: Cell<*const Yielder<u64, Wait>> = const { Cell::new(null()) };
    static VOTE: UnsafeCell<Vote> = UnsafeCell::default();
}

fn suspend(wait: Wait) -> Option<u64> {
    let yielder = YIELDER.get();
    // SAFETY: it is null outside fibres, and else that of the running one.
    let answer = unsafe { yielder.as_ref() }?.suspend(wait);
    YIELDER.set(yielder);
    Some(answer)
}

pub(super) extern "C" fn barrier(predicate: bool) -> u64 {
    suspend(Wait::Block { predicate }).unwrap_or(1 << 32 | u64::from(predicate))
}

pub(super) extern "C" fn exchange(mask: u32, value: u64, line: i32) -> *const Vote {
    suspend(Wait::Warp { mask, value, line }).unwrap_or_else(|| fail("a warp operation ran alone"));
    VOTE.with(|vote| vote.get())
}

struct Fibre {
    coroutine: Coroutine<u64, Wait, ()>,
    index: [u32; 3],
    stack: std::ops::Range<usize>,
    state: State,
}

/// # Safety
/// `entry` must take the words that `words_of` gives for each thread's number.
pub(super) unsafe fn run_block(
    thread: *mut Thread,
    extent: [u32; 3],
    entry: Entry,
    words_of: &dyn Fn(usize) -> Vec<u64>,
    checks: Option<&Checks>,
) {
    let start = |(number, index)| {
        let kept = STACKS.with(|stacks| stacks.borrow_mut().pop());
        let stack = kept.map_or_else(|| DefaultStack::new(STACK_BYTES), Ok);
        let stack =
            stack.unwrap_or_else(|error| fail(format_args!("no stack for a thread: {error}")));
        let (range, words) = (stack.limit().get()..stack.base().get(), words_of(number));
        let coroutine = Coroutine::with_stack(stack, move |yielder, _| {
            YIELDER.set(yielder);
            // SAFETY: the caller's promise.
            unsafe { entry(words.as_ptr()) }
        });
        Fibre { coroutine, index, stack: range, state: State::Ready(0) }
    };
    let mut fibres: Vec<_> = points(extent).enumerate().map(start).collect();
    let resume = |number: usize, fibre: &mut Fibre| {
        if let State::Ready(answer) = fibre.state {
            // SAFETY: no kernel code is running.
            unsafe { (*thread).index = fibre.index };
            checks.inspect(|checks| checks.thread_runs(number, fibre.stack.clone()));
            fibre.state = match fibre.coroutine.resume(answer) {
                CoroutineResult::Yield(wait) => State::Waiting(wait),
                CoroutineResult::Return(()) => State::Finished,
            };
        }
    };
    loop {
        for (number, warp) in fibres.chunks_mut(WARP).enumerate() {
            loop {
                warp.iter_mut()
                    .zip(number * WARP..)
                    .for_each(|(fibre, number)| resume(number, fibre));
                if !release_lanes(warp) {
                    break;
                }
                checks.inspect(|checks| checks.warp_meets());
            }
        }
        let (mut waiting, mut ayes) = (0, 0);
        for fibre in &fibres {
            if let State::Waiting(Wait::Block { predicate }) = fibre.state {
                waiting += 1;
                ayes += u64::from(predicate);
            }
        }
        if waiting == 0 {
            break;
        }
        checks.inspect(|checks| checks.block_meets());
        for fibre in fibres.iter_mut().filter(|fibre| matches!(fibre.state, State::Waiting(_))) {
            fibre.state = State::Ready(waiting << 32 | ayes);
        }
    }
    YIELDER.set(null());
    let stacks = fibres.into_iter().map(|fibre| fibre.coroutine.into_stack());
    STACKS.with(|kept| kept.borrow_mut().extend(stacks));
}

/// Readies the lanes that wait at the earliest warp operation, so that those behind catch up.
fn release_lanes(warp: &mut [Fibre]) -> bool {
    let operation = |fibre: &Fibre| match fibre.state {
        State::Waiting(Wait::Warp { mask, line, .. }) => Some((line as u32, mask)),
        _ => None,
    };
    let Some(earliest) = warp.iter().filter_map(operation).min() else { return false };
    let mut vote = Vote::default();
    for (lane, fibre) in warp.iter_mut().enumerate() {
        if let State::Waiting(Wait::Warp { value, .. }) = fibre.state
            && operation(fibre) == Some(earliest)
        {
            vote.lanes |= 1 << lane;
            vote.values[lane] = value;
            fibre.state = State::Ready(0);
        }
    }
    // SAFETY: lanes read the vote before they next wait, and none is running.
    VOTE.with(|shared| unsafe { shared.get().write(vote) });
    true
}
