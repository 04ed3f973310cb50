//! What `fortlift verify` learns from a run: which kernels ran, and on the cpu device, the
//! program's own faults.
//!
//! `FORTLIFT_CHECK` names a file that gets one line of tab-separated fields for each finding. A
//! `fault` is wrong in itself. A `suspicion` explains a difference in the results, if there is one.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};

use super::cpu::Thread;
use super::kernel::Mapping;
use super::mirror::Mirror;
use super::{Kernel, SITE, device, fail};
use crate::failure::{Site, fortran_position};
use crate::memory::{Category, TypeInfo};

/// Larger mirrors get only their bounds checked.
const MOST_CELLS: usize = 1 << 23;
/// After this many loads and stores, only bounds are checked.
const MOST_ACCESSES: u64 = 100_000_000;

/// Who made an access. Accesses are unordered if their groups (iterations or blocks) differ, or
/// if they come from different members of one group with no meeting between.
#[derive(Clone, Copy, Default)]
struct Stamp {
    group: u32,
    meeting: u32,
    warp_meeting: u32,
    member: u32,
    line: u32,
}

/// The history of one element.
#[derive(Clone, Copy, Default)]
struct History {
    writer: Stamp,
    reader: Stamp,
    is_defined: bool,
    is_newer_than_host: bool,
}

struct Tracked {
    name: String,
    host: usize,
    bytes: usize,
    cell_bytes: usize,
    cells: Vec<History>,
    is_record: bool,
    is_mapped: bool,
    /// The Fortran position of a store that the host has not seen.
    last_store: Option<(&'static str, u32)>,
}

impl Tracked {
    fn cells(&mut self, offset: usize, bytes: usize) -> &mut [History] {
        let range = offset / self.cell_bytes..(offset + bytes).div_ceil(self.cell_bytes);
        self.cells.get_mut(range).unwrap_or_default()
    }
}

#[derive(Default)]
struct State {
    tracked: BTreeMap<usize, Tracked>,
    /// The block's shared memory, by address.
    shared: FxHashMap<usize, History>,
    kernel: Option<&'static Kernel>,
    now: Stamp,
    first_group: u32,
    stack: Range<usize>,
    is_atomic: bool,
    has_fence: bool,
    /// A store that is about to happen, and the bytes that it replaces.
    store: Option<(usize, usize, [u8; 16], Stamp, bool)>,
    accesses: u64,
}

/// What one kernel has done so far.
#[derive(Default)]
struct Totals {
    position: (&'static str, u32),
    launches: u64,
    time: Duration,
    /// Sent just before it, and fetched just after.
    bytes: usize,
}

pub(super) struct Checks {
    log: RefCell<File>,
    reported: RefCell<FxHashSet<(&'static str, u32, String)>>,
    totals: RefCell<FxHashMap<usize, Totals>>,
    /// Bytes sent since the last launch, which count for the next.
    sent: Cell<usize>,
    watches_memory: bool,
    thread: Cell<*const Thread>,
    state: RefCell<State>,
}

impl Checks {
    pub(super) fn requested(watches_memory: bool) -> Option<&'static Self> {
        let path = std::env::var_os("FORTLIFT_CHECK")?;
        let log = File::options().create(true).append(true).open(&path);
        let log = log
            .unwrap_or_else(|error| fail(format_args!("cannot write {}: {error}", path.display())));
        Some(Box::leak(Box::new(Self {
            log: RefCell::new(log),
            reported: RefCell::default(),
            totals: RefCell::default(),
            sent: Cell::new(0),
            watches_memory,
            thread: Cell::new(std::ptr::null()),
            state: RefCell::default(),
        })))
    }

    pub(super) fn watches_accesses(&self) -> bool {
        self.state.borrow().accesses < MOST_ACCESSES
    }

    pub(super) fn observe(&self, thread: *const Thread) {
        self.thread.set(thread);
    }

    fn write(&self, line: String) {
        let written = self.log.borrow_mut().write_all(line.as_bytes());
        written.unwrap_or_else(|error| fail(format_args!("cannot record a finding: {error}")));
    }

    fn report(&self, kind: &str, code: &str, position: Option<(&'static str, u32)>, message: &str) {
        let (file, line) = position.or_else(|| fortran_position(SITE.get())).unwrap_or_default();
        if self.reported.borrow_mut().insert((file, line, code.into())) {
            self.write(format!("{kind}\t{code}\t{file}\t{line}\t{message}\n"));
        }
    }

    pub(super) fn fault_at(&self, code: &str, site: Site, message: &str) {
        self.report("fault", code, fortran_position(site), message);
    }

    pub(super) fn launching(&self, kernel: &'static Kernel) -> Instant {
        let mut state = self.state.borrow_mut();
        (state.kernel, state.has_fence) = (Some(kernel), false);
        state.first_group = state.now.group + 1;
        Instant::now()
    }

    pub(super) fn launched(&self, kernel: &'static Kernel, started: Instant) {
        self.finish_store(&mut self.state.borrow_mut());
        self.count(kernel, |totals| {
            totals.position = fortran_position(SITE.get()).unwrap_or_default();
            totals.launches += 1;
            totals.time += started.elapsed();
            totals.bytes += self.sent.take();
        });
    }

    /// A kernel's totals are written again as they grow, later as they double: the last line counts.
    fn count(&self, kernel: &'static Kernel, add: impl FnOnce(&mut Totals)) {
        let mut all = self.totals.borrow_mut();
        let totals = all.entry(kernel.key()).or_default();
        add(totals);
        let Totals { position: (file, line), launches, time, bytes } = totals;
        if (*launches <= 1024 || launches.is_power_of_two()) && !kernel.file.lines.is_empty() {
            let (name, time) = (kernel.name, time.as_micros());
            self.write(format!("ran\t{name}\t{file}\t{line}\t{launches}\t{time}\t{bytes}\n"));
        }
    }

    pub(super) fn created(&self, mirror: &Mirror, info: &TypeInfo, name: String) {
        let is_record = info.category == Category::Derived;
        let cell_bytes = match info.category {
            Category::Derived => 4,
            Category::Complex => info.bytes / 2,
            _ => info.bytes.max(1),
        };
        let (host, bytes) = (mirror.host.start, mirror.host.len());
        if self.watches_memory && bytes / cell_bytes <= MOST_CELLS {
            let cells = vec![History::default(); bytes.div_ceil(cell_bytes)];
            let (is_mapped, last_store) = (false, None);
            let tracked =
                Tracked { name, host, bytes, cell_bytes, cells, is_record, is_mapped, last_store };
            self.state.borrow_mut().tracked.insert(mirror.address_of(host) as usize, tracked);
        }
    }

    /// Two mirrors have traded buffers.
    pub(super) fn swapped(&self, first: u64, second: u64) {
        let tracked = &mut self.state.borrow_mut().tracked;
        if let [Some(mut a), Some(mut b)] =
            [first, second].map(|address| tracked.remove(&(address as usize)))
        {
            std::mem::swap(&mut a.cells, &mut b.cells);
            a.last_store = b.last_store;
            tracked.extend([(second as usize, a), (first as usize, b)]);
        }
    }

    pub(super) fn freed(&self, address: u64) {
        self.state.borrow_mut().tracked.remove(&(address as usize));
    }

    /// Visits the mirror that holds a device address, with the address's offset.
    fn with_tracked(&self, address: u64, visit: impl FnOnce(&mut Tracked, usize)) {
        if let Some((tracked, offset)) =
            find(&mut self.state.borrow_mut().tracked, address as usize)
        {
            visit(tracked, offset);
        }
    }

    pub(super) fn named(&self, mirror: &Mirror, name: &str) {
        self.with_tracked(mirror.address_of(mirror.host.start), |tracked, _| {
            tracked.name = format!("`{name}`")
        });
    }

    pub(super) fn mapped(&self, mirror: &Mirror) {
        self.with_tracked(mirror.address_of(mirror.host.start), |tracked, _| {
            tracked.is_mapped = true
        });
    }

    pub(super) fn uploaded(&self, address: u64, bytes: usize) {
        self.sent.set(self.sent.get() + bytes);
        self.with_tracked(address, |tracked, offset| {
            let is_newer_than_host = IS_STAGING.get();
            let history = History { is_defined: true, is_newer_than_host, ..History::default() };
            tracked.cells(offset, bytes).fill(history);
        });
    }

    pub(super) fn downloaded(&self, address: u64, bytes: usize) {
        let last = self.state.borrow().kernel;
        last.into_iter().for_each(|kernel| self.count(kernel, |totals| totals.bytes += bytes));
        if IS_STAGING.get() {
            return;
        }
        self.with_tracked(address, |tracked, offset| {
            let cells = tracked.cells(offset, bytes);
            cells.iter_mut().for_each(|cell| cell.is_newer_than_host = false);
            let undefined = cells.iter().filter(|cell| !cell.is_defined).count();
            if undefined > 0 && !tracked.is_record {
                let name = &tracked.name;
                let message = format!("{undefined} elements of {name} that the device never set replace the host's values");
                self.report("suspicion", "undefined-copyout", None, &message);
            }
        });
    }

    pub(super) fn host_uses(&self, mirror: &Mirror, site: Site) {
        self.with_tracked(mirror.address_of(mirror.host.start), |tracked, _| {
            if tracked.cells.iter().any(|cell| cell.is_newer_than_host) {
                let (file, line) = fortran_position(site).unwrap_or_default();
                let name = &tracked.name;
                let message = format!("the host uses its stale copy of {name} at {file}:{line}, with no update after this store");
                self.report("suspicion", "stale-host-read", tracked.last_store, &message);
            }
        });
    }

    pub(super) fn block_starts(&self) {
        let mut state = self.state.borrow_mut();
        self.finish_store(&mut state);
        state.now.group += 1;
        state.shared.clear();
    }

    pub(super) fn thread_runs(&self, number: usize, stack: Range<usize>) {
        let mut state = self.state.borrow_mut();
        self.finish_store(&mut state);
        (state.now.member, state.stack) = (number as u32, stack);
    }

    pub(super) fn block_meets(&self) {
        self.state.borrow_mut().now.meeting += 1;
    }

    pub(super) fn warp_meets(&self) {
        self.state.borrow_mut().now.warp_meeting += 1;
    }

    fn line(&self) -> u32 {
        // SAFETY: the cpu device's thread lives for the whole run.
        unsafe { self.thread.get().as_ref() }.map_or(0, |thread| thread.line)
    }

    /// Judges a store now that its value is known: one that changes nothing races with nothing.
    fn finish_store(&self, state: &mut State) {
        if let Some((address, bytes, before, stamp, is_atomic)) = state.store.take() {
            let kept = bytes.min(before.len());
            // SAFETY: the kernel has just stored to these bytes of device or shared memory.
            let is_changed = unsafe { std::slice::from_raw_parts(address as *const u8, kept) }
                != &before[..kept];
            self.record(state, address, bytes, stamp, Some(is_changed), is_atomic);
        }
    }

    /// `store` says whether a store changed the value; it is `None` for a load.
    fn record(
        &self,
        state: &mut State,
        address: usize,
        bytes: usize,
        stamp: Stamp,
        store: Option<bool>,
        is_atomic: bool,
    ) {
        let Some(kernel) = state.kernel else { return };
        let position = || kernel.file.fortran_position(stamp.line);
        let is_authored = kernel.mapping == Mapping::Authored;
        let (first_group, may_race) = (state.first_group, !is_atomic && !state.has_fence);
        let visit = |history: &mut History, name: &dyn Fn() -> String| {
            let is_same_warp = |other: &Stamp| {
                is_authored && other.group == stamp.group && other.member / 32 == stamp.member / 32
            };
            let is_unordered = |other: &Stamp| {
                let has_met = other.meeting != stamp.meeting
                    || is_same_warp(other) && other.warp_meeting != stamp.warp_meeting;
                other.group >= first_group
                    && (other.group != stamp.group || other.member != stamp.member && !has_met)
            };
            let rivals = match store {
                Some(false) => &[][..],
                Some(true) => &[history.writer, history.reader],
                None => &[history.writer],
            };
            if let Some(rival) = rivals.iter().find(|rival| may_race && is_unordered(rival)) {
                let position_of_rival = kernel.file.fortran_position(rival.line);
                let at = position_of_rival
                    .map(|(_, line)| format!(" at line {line}"))
                    .unwrap_or_default();
                let (code, who) = match (is_authored, rival.group == stamp.group) {
                    (true, true) => (
                        "missing-barrier",
                        "with no syncthreads between, another thread of the block",
                    ),
                    (true, false) => ("race", "another block"),
                    (false, _) => ("race", "another iteration of the parallel loop"),
                };
                let message = format!(
                    "{who} uses the same element of {}{at}, and one of the two writes it",
                    name()
                );
                self.report(
                    if is_same_warp(rival) { "suspicion" } else { "fault" },
                    code,
                    position(),
                    &message,
                );
            }
            match store {
                Some(true) if !is_atomic => history.writer = stamp,
                // Having stored the value that is there, a thread may read it as its own.
                Some(false) if !is_atomic && is_unordered(&history.writer) => {
                    history.writer = stamp
                }
                None if !is_atomic && !is_unordered(&history.reader) => history.reader = stamp,
                _ => {}
            }
        };
        let Some((tracked, offset)) = find(&mut state.tracked, address) else {
            return visit(state.shared.entry(address).or_default(), &|| {
                local_array(kernel, stamp.line)
            });
        };
        let (name, cell) = (&tracked.name, offset / tracked.cell_bytes);
        let history = &mut tracked.cells[cell];
        if bytes >= tracked.cell_bytes {
            visit(history, &|| name.clone());
        }
        if store.is_some() {
            if tracked.last_store.is_none() || !history.is_newer_than_host {
                tracked.last_store = position();
            }
            for history in tracked.cells(offset, bytes) {
                (history.is_defined, history.is_newer_than_host) = (true, true);
            }
        } else if !history.is_defined && !tracked.is_record {
            self.report(
                "suspicion",
                "undefined-device-read",
                position(),
                &format!("the device reads an element of {name} that it never received or set"),
            );
        } else if tracked.is_mapped && !tracked.is_record && !history.is_newer_than_host {
            let bytes = bytes.min(tracked.bytes - offset);
            // SAFETY: both copies are live while the mirror is.
            let value =
                |start: usize| unsafe { std::slice::from_raw_parts(start as *const u8, bytes) };
            if value(address) != value(tracked.host + offset) {
                self.report(
                    "suspicion",
                    "stale-device-read",
                    position(),
                    &format!(
                        "the device reads a stale copy of {name}, which the host has changed since"
                    ),
                );
            }
        }
    }
}

thread_local! {
    static IS_STAGING: Cell<bool> = const { Cell::new(false) };
}

/// Runs transfers that stand in for a library's own use of device memory. They are not the
/// program's, and leave the host's copy as it was.
pub(super) fn staging(transfers: impl FnOnce()) {
    IS_STAGING.set(true);
    transfers();
    IS_STAGING.set(false);
}

fn find(tracked: &mut BTreeMap<usize, Tracked>, address: usize) -> Option<(&mut Tracked, usize)> {
    let (start, tracked) = tracked.range_mut(..=address).next_back()?;
    (address - start < tracked.bytes).then_some((tracked, address - start))
}

/// The kernel's own arrays that a line of CUDA C++ subscripts.
fn local_array(kernel: &Kernel, line: u32) -> String {
    let is_name = |letter: char| letter.is_alphanumeric() || letter == '_';
    let declares =
        |text: &&str| ["Local<", "Automatic<", "shared."].iter().any(|mark| text.contains(mark));
    let declared: FxHashSet<_> = kernel
        .file
        .text
        .lines()
        .filter(declares)
        .filter_map(|text| {
            let declarator = text.split_once("> ").or(text.split_once("auto "))?.1;
            declarator.split(|letter| !is_name(letter)).next()
        })
        .collect();
    let text = kernel.file.text.lines().nth(line.saturating_sub(1) as usize).unwrap_or_default();
    let mut names: Vec<_> =
        text.split(|letter| !is_name(letter)).filter(|name| declared.contains(name)).collect();
    names.dedup();
    if names.is_empty() { "an array".into() } else { format!("`{}`", names.join("` or `")) }
}

/// The values of `Event` in `platform.cuh`.
pub(super) extern "C" fn note(event: i32) {
    let Some(checks) = device().checks else { return };
    let mut state = checks.state.borrow_mut();
    checks.finish_store(&mut state);
    match event {
        0 => (state.now.group, state.now.member) = (state.now.group + 1, 0),
        1 => state.now.member += 1,
        2 => (state.now.meeting, state.now.member) = (state.now.meeting + 1, 0),
        3 | 4 => state.is_atomic = event == 3,
        _ => state.has_fence = true,
    }
}

pub(super) extern "C" fn access(address: usize, bytes: usize, is_store: bool) {
    let Some(checks) = device().checks else { return };
    let mut state = checks.state.borrow_mut();
    checks.finish_store(&mut state);
    state.accesses += 1;
    if state.accesses >= MOST_ACCESSES {
        if state.accesses == MOST_ACCESSES {
            state.tracked.clear();
            checks.report(
                "note",
                "sampled",
                None,
                "the run is long, so from here on only subscripts were checked for faults",
            );
        }
        return;
    }
    // Fibres have known stacks, so what else they touch outside the mirrors is shared memory.
    let may_be_shared = !state.stack.is_empty() && !state.stack.contains(&address);
    if !may_be_shared && find(&mut state.tracked, address).is_none() {
        return;
    }
    let (stamp, is_atomic) = (Stamp { line: checks.line(), ..state.now }, state.is_atomic);
    if is_store {
        let mut before = [0; 16];
        // SAFETY: the kernel is about to store to these bytes.
        unsafe { before.as_mut_ptr().copy_from(address as *const u8, bytes.min(16)) };
        state.store = Some((address, bytes, before, stamp, is_atomic));
    } else {
        checks.record(&mut state, address, bytes, stamp, None, is_atomic);
    }
}

pub(super) extern "C" fn out_of_bounds(
    array: usize,
    dimension: i32,
    index: i64,
    lower: i64,
    upper: i64,
) {
    let Some(checks) = device().checks else { return };
    let mut state = checks.state.borrow_mut();
    let Some(kernel) = state.kernel else { return };
    let name = find(&mut state.tracked, array).map(|(tracked, _)| tracked.name.clone());
    drop(state);
    let name = name.unwrap_or_else(|| local_array(kernel, checks.line()));
    let message = match array {
        0 => format!("a kernel subscripts {name} that is absent, unallocated or not associated"),
        _ => format!(
            "subscript {dimension} of {name} is {index}, outside its bounds {lower}:{upper}"
        ),
    };
    checks.report("fault", "out-of-bounds", kernel.file.fortran_position(checks.line()), &message);
    super::printing::abandon_output();
    fail(message);
}
