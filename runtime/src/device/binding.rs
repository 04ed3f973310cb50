//! From the host's variables to the words of a kernel's arguments.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use super::backend::{Address, Arguments};
use super::kernel::{Kernel, Mapping, Parameter, Passing, Usage};
use super::mirror::Mirror;
use super::operands::{Operands, stand_in};
use super::residence::Datum;
use super::{HostThread, device, fail};
use crate::memory::{Data, Dim, Place};

const RESULT_BYTES: usize = 16;

/// Finds the mirror for an operand, where that is not the one that a program's kernel would see.
pub(super) type Locate = Option<fn(&mut Operands, &Datum, Usage, &str) -> Rc<Mirror>>;

/// The device bytes of each parameter.
type Reaches = Vec<Range<Address>>;

/// The arguments so far, and what they touch.
pub(super) struct Binding {
    pub(super) arguments: Arguments,
    operands: Operands,
    reaches: Reaches,
    /// Where reductions into host variables go.
    results: Vec<Place>,
}

/// The last launch's lists, whose memory the next one takes over.
static SPARE: HostThread<Cell<Option<(Arguments, Reaches)>>> = HostThread(Cell::new(None));

thread_local! {
    /// Mapped memory for the results of reductions.
    static RESULTS: *mut u8 = device().backend.allocate_mapped(RESULT_BYTES * super::backend::MOST_REDUCTIONS);
}

fn result_slot(slot: usize) -> *mut u8 {
    RESULTS.with(|results| results.wrapping_add(slot * RESULT_BYTES))
}

impl Binding {
    /// Also adds the pooled memory that the launch takes to `pooled`.
    pub(super) fn fill(
        &mut self,
        kernel: &Kernel,
        operands: &[&dyn Data],
        locate: Locate,
        pooled: &mut Vec<(Address, usize)>,
    ) {
        for (parameter, operand) in kernel.parameters.iter().zip(operands) {
            let before = self.arguments.words.len();
            let reach = self.bind(parameter, &mut operand.place(), locate);
            self.arguments.lengths.push((self.arguments.words.len() - before) as u16);
            self.reaches.push(reach);
        }
        pooled.extend(kernel.uses_addresses.then(|| self.operands.send_address_table()));
        self.operands.attach();
        self.find_aliases(kernel);
    }

    /// Call once the kernel has been started. Brings back what the host must have at once.
    pub(super) fn finish(self) {
        drop(self.operands);
        SPARE.set(Some((self.arguments, self.reaches)));
        if !self.results.is_empty() {
            device().wait();
            for (slot, result) in self.results.iter().enumerate() {
                // SAFETY: the slot holds a value of the result's type.
                unsafe { result.base.copy_from(result_slot(slot), result.element_bytes) };
            }
        }
    }

    pub(super) fn recycled() -> Self {
        let (mut arguments, mut reaches) = SPARE.take().unwrap_or_default();
        arguments.words.clear();
        arguments.lengths.clear();
        arguments.is_alone.clear();
        arguments.is_narrow = true;
        reaches.clear();
        Self { arguments, operands: Operands::default(), reaches, results: Vec::new() }
    }

    /// Adds a parameter's words, and gives the device bytes that it reaches.
    fn bind(
        &mut self,
        parameter: &'static Parameter,
        place: &mut Place,
        locate: Locate,
    ) -> Range<Address> {
        let words = &mut self.arguments.words;
        let rank = match parameter.passing {
            Passing::Value | Passing::Size => {
                if place.base.is_null() {
                    fail(format_args!(
                        "`{}` is absent, unallocated or not associated",
                        parameter.name
                    ));
                }
                if let Some(owner) = &place.owner {
                    owner.before_host_read();
                }
                // SAFETY: a scalar has one element.
                let bytes = unsafe { std::slice::from_raw_parts(place.base, place.element_bytes) };
                match *bytes {
                    [a, b, c, d] => words.push(u32::from_le_bytes([a, b, c, d]).into()),
                    _ => words.extend(bytes.chunks(8).map(|chunk| {
                        let mut word = [0; 8];
                        word[..chunk.len()].copy_from_slice(chunk);
                        u64::from_le_bytes(word)
                    })),
                }
                return 0..0;
            }
            Passing::Array(rank) => Some(rank),
            Passing::Sequence(rank) => {
                *place = as_sequence(place.clone(), rank, parameter.name);
                Some(rank)
            }
            _ => None,
        };
        let (base, first) = (place.base as usize, words.len());
        words.push(0);
        let packed_bytes = rank.and_then(|rank| self.push_shape(place, rank, parameter.name));
        // Most operands are whole arrays that a directive has mapped.
        if let (Some(bytes @ 1..), Some(owner), None) = (packed_bytes, &place.owner, locate)
            && parameter.usage != Usage::Inquired
            && bytes == owner.bytes
            && let Some(address) = owner.mapped_address(base, parameter.usage)
        {
            self.arguments.words[first] = address;
            return address..address + bytes as Address;
        }
        let datum = &mut Datum::unmeasured(place.clone());
        if parameter.usage == Usage::Inquired || !datum.measure() {
            self.arguments.words[first] = stand_in(base);
            return 0..0;
        }
        let is_host_result = parameter.passing == Passing::Result
            && datum.hooked().is_none()
            && datum.residence().find(&datum.range).is_none();
        if is_host_result {
            let slot = result_slot(self.results.len());
            // SAFETY: a reduction's type fits a slot, and no kernel is using the slots.
            unsafe { slot.copy_from(datum.place.base, datum.place.element_bytes) };
            self.arguments.words[first] = slot as Address;
            self.results.push(datum.place.clone());
            return 0..0;
        }
        let mirror = locate.unwrap_or(Operands::mirror)(
            &mut self.operands,
            datum,
            parameter.usage,
            parameter.name,
        );
        self.arguments.words[first] = mirror.address_of(base);
        let start = mirror.address_of(datum.range.start.max(mirror.host.start));
        let reach = start..mirror.address_of(datum.range.end.min(mirror.host.end));
        self.operands.follow(datum, mirror, parameter.members);
        reach
    }

    /// Gives the bytes of a contiguous array.
    fn push_shape(&mut self, place: &Place, rank: usize, name: &str) -> Option<usize> {
        let Arguments { words, is_narrow, .. } = &mut self.arguments;
        let bytes = place.element_bytes.max(1) as i64;
        let is_contiguous = place.is_contiguous();
        words.push(is_contiguous.into());
        let (mut span, mut packed) = (0i64, 1);
        for &Dim { lower, extent, stride } in &place.dims[..rank] {
            if !is_contiguous && stride % bytes != 0 {
                fail(format_args!(
                    "the elements of `{name}` are not a whole number of elements apart"
                ));
            }
            let stride = if is_contiguous { packed } else { stride / bytes };
            packed *= extent;
            span += (lower.abs() + extent) * stride.abs();
            words.extend([lower, extent, stride].map(|value| value as u64));
        }
        *is_narrow &= span < i64::from(i32::MAX / 2);
        (is_contiguous && !place.base.is_null()).then_some(packed as usize * place.element_bytes)
    }

    fn find_aliases(&mut self, kernel: &Kernel) {
        let reaches_further =
            kernel.uses_addresses || kernel.parameters.iter().any(|one| !one.members.is_empty());
        self.arguments.is_narrow &= !reaches_further || device().pool.borrow().largest < 1 << 31;
        let shares_stores = kernel.cooperates || matches!(kernel.mapping, Mapping::Teams { .. });
        let (parameters, is_alone) = (kernel.parameters, &mut self.arguments.is_alone);
        is_alone.extend(
            parameters.iter().map(|one| !(reaches_further || shares_stores && one.usage.writes())),
        );
        for (writer, own) in self.reaches.iter().enumerate() {
            if parameters[writer].usage.writes() {
                for (other, theirs) in self.reaches.iter().enumerate() {
                    if theirs.start < own.end && own.start < theirs.end && other != writer {
                        (is_alone[writer], is_alone[other]) = (false, false);
                    }
                }
            }
        }
    }
}

/// An actual argument as an explicit-shape dummy of this rank takes it.
pub(crate) fn as_sequence(mut place: Place, rank: usize, name: &str) -> Place {
    if place.rank == rank && !place.is_contiguous() || place.base.is_null() {
        return place;
    }
    let mut stride = place.element_bytes as i64;
    let mut extent = place.count() as i64;
    if place.rank == 0 {
        // An element passes the rest of its array.
        place.owner = place.allocation();
        let end = place.owner.as_ref().map(|owner| owner.start as i64 + owner.bytes as i64);
        extent = end.map_or(1, |end| (end - place.base as i64) / stride.max(1));
    } else if place.rank == 1 {
        stride = place.dims[0].stride;
    } else if !place.is_contiguous() {
        fail(format_args!("a section with gaps is passed to `{name}`, which has another rank"));
    }
    place.rank = rank;
    place.dims.fill(Dim { lower: 1, extent: 1, stride: stride * extent });
    place.dims[0] = Dim { lower: 1, extent, stride };
    place
}
