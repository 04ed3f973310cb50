//! Device memory, kept for reuse. One stream orders all work, so a freed block is free at once.

use rustc_hash::FxHashMap;

use super::Device;
use super::backend::Address;

/// Blocks up to this size are powers of two, cut from chunks.
const LARGEST_SMALL: usize = 1 << 18;
const CHUNK: usize = 1 << 21;

#[derive(Default)]
pub(super) struct Pool {
    /// By the logarithm of their size.
    small: [Vec<Address>; LARGEST_SMALL.ilog2() as usize + 1],
    last_chunk: [usize; LARGEST_SMALL.ilog2() as usize + 1],
    large: FxHashMap<usize, Vec<Address>>,
    pub(super) largest: usize,
}

fn rounded(bytes: usize) -> usize {
    if bytes <= LARGEST_SMALL {
        bytes.max(16).next_power_of_two()
    } else {
        // Eight sizes between powers of two, so that growing arrays leave few strays.
        bytes.next_multiple_of((1 << (bytes.ilog2() - 3)).min(CHUNK * 16))
    }
}

/// The bytes that the program could still allocate, those kept in the pool among them.
pub(crate) fn free_memory() -> usize {
    let device = super::device();
    let pool = device.pool.borrow();
    let small = pool.small.iter().enumerate().map(|(class, blocks)| blocks.len() << class);
    let large = pool.large.iter().map(|(size, blocks)| size * blocks.len());
    device.backend.memory().0
        + small.chain(large).sum::<usize>()
        + super::retention::retained_bytes()
}

impl Device {
    pub(super) fn take_memory(&self, bytes: usize) -> Option<Address> {
        let size = rounded(bytes);
        let mut pool = self.pool.borrow_mut();
        pool.largest = pool.largest.max(bytes);
        let class = size.ilog2() as usize;
        let kept = if size <= LARGEST_SMALL {
            pool.small[class].pop()
        } else {
            pool.large.get_mut(&size).and_then(Vec::pop)
        };
        drop(pool);
        kept.or_else(|| {
            if size > LARGEST_SMALL {
                return self.take_fresh(size);
            }
            // Each chunk of a size is four times the last, since the driver is slow to give one.
            let chunk_bytes = (4 * self.pool.borrow().last_chunk[class])
                .clamp(CHUNK.min(size * 1024), (16 * CHUNK).min(size << 16));
            let chunk = self.take_fresh(chunk_bytes)?;
            self.pool.borrow_mut().last_chunk[class] = chunk_bytes;
            let rest = (size..chunk_bytes).step_by(size).rev().map(|at| chunk + at as Address);
            self.pool.borrow_mut().small[class].extend(rest);
            Some(chunk)
        })
    }

    fn take_fresh(&self, bytes: usize) -> Option<Address> {
        self.backend.allocate(bytes).or_else(|| {
            super::retention::evict();
            self.trim();
            self.backend.allocate(bytes)
        })
    }

    /// Gives the large unused blocks back to the device.
    pub(crate) fn trim(&self) {
        self.wait();
        for (size, blocks) in self.pool.borrow_mut().large.drain() {
            blocks.into_iter().for_each(|block| self.backend.free(block, size));
        }
    }

    pub(super) fn return_memory(&self, address: Address, bytes: usize) {
        let size = rounded(bytes);
        let mut pool = self.pool.borrow_mut();
        if size <= LARGEST_SMALL {
            pool.small[size.ilog2() as usize].push(address);
        } else {
            pool.large.entry(size).or_default().push(address);
        }
    }
}
