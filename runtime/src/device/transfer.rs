//! Copies between host and device. Small ones travel packed, through mapped staging memory, and
//! a download reaches the host's array only when the host waits.

use std::rc::Rc;

use super::Device;
use super::backend::{Address, Backend, Segment};
use crate::memory::Allocation;

const STAGING_BYTES: usize = 32 << 20;
/// Longer copies go straight from or to the host's array.
const LONGEST_PACKED: usize = 256 << 10;
/// A batch leaves at this size, so that it travels while the host packs the next.
const BATCH_BYTES: usize = 1 << 20;
/// What one warp copies.
const LONGEST_SEGMENT: usize = 4 << 10;
const MOST_SEGMENTS: usize = 1 << 14;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    /// Into device memory, from staging or from other device memory.
    Up,
    Down,
}

pub(super) struct Transfers {
    staging: *mut u8,
    used: usize,
    /// The batch that has not left yet. Its copies run in any order.
    segments: Vec<Segment>,
    direction: Direction,
    batch_start: usize,
    batch: u64,
    /// Copies from staging to the host that the next wait completes.
    landings: Vec<Segment>,
    receivers: Vec<Rc<Allocation>>,
    is_busy: bool,
}

impl Transfers {
    pub(super) fn new(backend: &dyn Backend) -> Self {
        Self {
            staging: backend.allocate_mapped(STAGING_BYTES),
            used: 0,
            segments: Vec::new(),
            direction: Direction::Up,
            batch_start: 0,
            batch: 1,
            landings: Vec::new(),
            receivers: Vec::new(),
            is_busy: false,
        }
    }

    fn reserve(&mut self, bytes: usize, alignment: usize) -> Address {
        let start = self.used.next_multiple_of(alignment);
        self.used = start + bytes;
        self.staging as Address + start as Address
    }

    /// Queues a copy through staging, and gives the staged end's address.
    fn stage(&mut self, device_end: Address, bytes: usize) -> Address {
        let alignment = 1 << device_end.trailing_zeros().min(4);
        let staged = self.reserve(bytes, alignment.min(bytes.next_power_of_two()));
        let is_up = self.direction == Direction::Up;
        let (to, from) = if is_up { (device_end, staged) } else { (staged, device_end) };
        self.push(Segment { to, from, bytes: bytes as u64 });
        staged
    }

    fn push(&mut self, Segment { to, from, bytes }: Segment) {
        let longest = LONGEST_SEGMENT as u64;
        match self.segments.last_mut() {
            Some(last)
                if (last.to + last.bytes, last.from + last.bytes) == (to, from)
                    && last.bytes + bytes <= longest =>
            {
                last.bytes += bytes;
            }
            _ => self.segments.extend((0..bytes).step_by(LONGEST_SEGMENT).map(|at| Segment {
                to: to + at,
                from: from + at,
                bytes: longest.min(bytes - at),
            })),
        }
    }
}

impl Device {
    /// Makes room for one more packed copy in this direction.
    #[inline]
    fn prepare(&self, direction: Direction) -> std::cell::RefMut<'_, Transfers> {
        let transfers = self.transfers.borrow_mut();
        let is_full = transfers.used - transfers.batch_start > BATCH_BYTES
            || transfers.segments.len() > MOST_SEGMENTS;
        let is_short = transfers.used > STAGING_BYTES - 2 * BATCH_BYTES;
        if transfers.direction == direction && !is_full && !is_short {
            return transfers;
        }
        drop(transfers);
        if is_short {
            self.wait()
        } else {
            self.send()
        }
        let mut transfers = self.transfers.borrow_mut();
        transfers.direction = direction;
        transfers
    }

    /// # Safety
    /// Both ranges must be valid. The batch must hold no other copy to these device bytes.
    #[inline]
    pub(super) unsafe fn upload(&self, to: Address, from: *const u8, bytes: usize) {
        self.checks.inspect(|checks| checks.uploaded(to, bytes));
        // SAFETY: the caller's promise, and `prepare` leaves room in staging.
        unsafe {
            if bytes > LONGEST_PACKED {
                return self.copy_now(to, from as Address, bytes, true);
            }
            from.copy_to_nonoverlapping(self.prepare(Direction::Up).stage(to, bytes) as _, bytes);
        }
    }

    /// # Safety
    /// Both ranges must be valid, and the host's must be left alone until the next wait.
    #[inline]
    pub(super) unsafe fn download(&self, to: *mut u8, from: Address, bytes: usize) {
        if bytes > LONGEST_PACKED {
            // An earlier download to the same bytes must land first.
            self.wait();
            // SAFETY: the caller's promise.
            return unsafe { self.copy_now(to as Address, from, bytes, true) };
        }
        let mut transfers = self.prepare(Direction::Down);
        let staged = transfers.stage(from, bytes);
        transfers.landings.push(Segment { to: to as Address, from: staged, bytes: bytes as u64 });
    }

    /// # Safety
    /// Both ranges must be valid, and no other copy in the batch may touch the target.
    pub(super) unsafe fn copy_across(&self, to: Address, from: Address, bytes: usize) {
        self.checks.inspect(|checks| checks.uploaded(to, bytes));
        if bytes > LONGEST_PACKED {
            // SAFETY: the caller's promise.
            return unsafe { self.copy_now(to, from, bytes, false) };
        }
        self.prepare(Direction::Up).push(Segment { to, from, bytes: bytes as u64 });
    }

    unsafe fn copy_now(&self, to: Address, from: Address, bytes: usize, waits: bool) {
        self.before_own_work();
        // SAFETY: the caller's promise.
        unsafe { self.backend.copy(Segment { to, from, bytes: bytes as u64 }, waits) };
    }

    /// Keeps an allocation that downloads are on their way to, and tells it when they land.
    pub(super) fn expect_arrival(&self, receiver: Rc<Allocation>) {
        self.transfers.borrow_mut().receivers.push(receiver);
    }

    /// Identifies the batch that has not left yet.
    pub(super) fn batch(&self) -> u64 {
        self.transfers.borrow().batch
    }

    /// Call before a library or outside code uses the stream.
    pub(crate) fn before_work(&self) {
        self.before_own_work();
        self.backend.flush();
    }

    /// Call before giving the backend anything to do.
    pub(super) fn before_own_work(&self) {
        self.send();
        self.transfers.borrow_mut().is_busy = true;
    }

    /// Starts the queued copies if they read device memory.
    pub(super) fn send_downloads(&self) {
        if self.transfers.borrow().direction != Direction::Up {
            self.send();
        }
    }

    /// Starts the queued copies.
    pub(super) fn send(&self) {
        let mut transfers = self.transfers.borrow_mut();
        if transfers.segments.is_empty() {
            return;
        }
        let mut segments = std::mem::take(&mut transfers.segments);
        let table = transfers.reserve(size_of_val(&segments[..]), 8) as *mut Segment;
        transfers.batch += 1;
        transfers.batch_start = transfers.used;
        transfers.is_busy = true;
        drop(transfers);
        // SAFETY: `prepare` left room for the table, and each segment was valid when queued.
        // Device blocks stay allocated in the pool, and staging is not reused before a wait.
        unsafe {
            table.copy_from_nonoverlapping(segments.as_ptr(), segments.len());
            self.backend.copy_segments(std::slice::from_raw_parts(table, segments.len()));
        }
        segments.clear();
        self.transfers.borrow_mut().segments = segments;
    }

    /// Waits for all work, and completes the downloads.
    pub(crate) fn wait(&self) {
        self.send();
        if std::mem::take(&mut self.transfers.borrow_mut().is_busy) {
            self.backend.synchronise();
        }
        let mut transfers = self.transfers.borrow_mut();
        for Segment { to, from, bytes } in transfers.landings.drain(..) {
            // SAFETY: the promise made to `download`.
            unsafe { (to as *mut u8).copy_from_nonoverlapping(from as *const u8, bytes as usize) };
        }
        (transfers.used, transfers.batch_start) = (0, 0);
        let receivers = std::mem::take(&mut transfers.receivers);
        drop(transfers);
        receivers.into_iter().for_each(|receiver| receiver.residence.arrived());
    }
}
