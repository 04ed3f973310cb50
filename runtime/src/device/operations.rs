//! Array assignments and reductions in host code, done on the device when the data is there.

use std::rc::Rc;

use super::kernel::Usage;
use super::mirror::{Mirror, contiguous_depth, runs};
use super::residence::{Datum, PRISTINE};
use super::{Kernel, KernelFile, Operands, Parameter, device, here};
use crate::memory::{Category, Data, Dim, Place};

static BUILTIN: KernelFile = KernelFile {
    name: "builtin.cu",
    text: include_str!("builtin.cu"),
    kernels: &{
        let mut all = [&OUTSIDE_COPIES[0]; 2 + FILLS.len() + FOLDS.len()];
        all[1] = &OUTSIDE_COPIES[1];
        let mut at = 0;
        while at + 2 < all.len() {
            all[at + 2] = if at < FILLS.len() { &FILLS[at] } else { &FOLDS[at - FILLS.len()] };
            at += 1;
        }
        all
    },
    lines: &[],
};

pub(super) static COPY_SEGMENTS: Kernel =
    Kernel::new(&BUILTIN, "copy_segments", &[Parameter::value("table"), Parameter::value("count")]);

const fn fill(name: &'static str) -> Kernel {
    const PARAMETERS: &[Parameter] =
        &[Parameter::array("the array", 3).written(), Parameter::value("value")];
    Kernel::new(&BUILTIN, name, PARAMETERS).grid(3)
}

const fn fold(name: &'static str) -> Kernel {
    const PARAMETERS: &[Parameter] =
        &[Parameter::array("the array", 3), Parameter::result("result")];
    Kernel::new(&BUILTIN, name, PARAMETERS).grid(3).reduces().light()
}

const fn copy_outside(name: &'static str) -> Kernel {
    const PARAMETERS: &[Parameter] = &[
        Parameter::array("the array", 3),
        Parameter::array("its next buffer", 3).written(),
        Parameter::array("the box", 3).inquired(),
    ];
    Kernel::new(&BUILTIN, name, PARAMETERS).grid(1)
}

pub(super) static OUTSIDE_COPIES: [Kernel; 2] =
    [copy_outside("copy_outside<int>"), copy_outside("copy_outside<long long>")];

/// By the logarithm of the element's size.
static FILLS: [Kernel; 5] = [
    fill("fill<signed char>"),
    fill("fill<short>"),
    fill("fill<int>"),
    fill("fill<long long>"),
    fill("fill<fortlift::Complex<double>>"),
];

macro_rules! folds {
    ($($op:literal),*) => {[$(
        fold(concat!("fold<int, fortlift::", $op, ">")),
        fold(concat!("fold<long long, fortlift::", $op, ">")),
        fold(concat!("fold<float, fortlift::", $op, ">")),
        fold(concat!("fold<double, fortlift::", $op, ">")),
    )*]};
}
static FOLDS: [Kernel; 12] = folds!("Add", "Max", "Min");

/// Host code sees managed mirrors only: under directives its own copy is a separate one.
fn managed(_: &mut Operands, datum: &Datum, usage: Usage, name: &str) -> Rc<Mirror> {
    let owner = datum.hooked().expect("only hooked data is worked on in place");
    owner.manage(datum, usage, || name.into())
}

/// Makes the device the home of a CUDA Fortran array that has just come into being.
#[track_caller]
pub fn reside(array: &dyn Data) {
    here();
    if let Some(datum) = Datum::of(array.place())
        && let Some(owner) = datum.hooked()
    {
        owner.residence.prefers_device.set(true);
    }
}

/// `reside`, for an array that has no value yet.
#[track_caller]
pub fn reside_undefined(array: &dyn Data) {
    reside(array);
    if let Some(datum) = Datum::of(array.place()).filter(Datum::prefers_device) {
        managed(&mut Operands::default(), &datum, Usage::Overwritten, "a device array");
    }
}

impl Place {
    /// Whether this is a device array that keeps its memory when a shorter one is assigned to it.
    /// Programs for NVIDIA's compiler rely on that, as in padding for an FFT in place.
    pub(crate) fn is_room_for(&self, source: &Self) -> bool {
        self.owner.as_ref().is_some_and(|owner| owner.residence.prefers_device.get())
            && (self.rank, source.rank, self.element_bytes) == (1, 1, source.element_bytes)
            && self.info.is(source.info)
            && self.info.links.is_empty()
            && (1..self.count()).contains(&source.count())
    }
}

/// Page-locks a `pinned` array, so that it copies at full speed.
#[track_caller]
pub fn page_lock(array: &dyn Data) {
    here();
    array.place().owner.inspect(|owner| owner.page_lock());
}

/// One end of a copy: host memory, or a mirror of it.
type End<'a> = (&'a Place, Option<&'a Mirror>);

/// Copies between places of one shape and type, at least one of them in a mirror. A download
/// lands by the next wait.
fn copy((target, to_mirror): End, (source, from_mirror): End) {
    let depth = contiguous_depth(target).min(contiguous_depth(source));
    let (targets, sources) = (runs(target, depth), runs(source, depth));
    let (device, bytes) = (device(), targets.element_bytes);
    if to_mirror.is_some() && from_mirror.is_some() {
        // The source may be the target of a copy that has not left yet.
        device.send();
    }
    to_mirror.inspect(|mirror| mirror.claim(&target.byte_range()));
    for (to, from) in targets.addresses().zip(sources.addresses()) {
        let on = |mirror: &Mirror, host: *mut u8| mirror.address_of(host as usize);
        // SAFETY: each run lies in its place, each place in its mirror, and the callers wait.
        unsafe {
            match (to_mirror, from_mirror) {
                (Some(own), Some(other)) => device.copy_across(on(own, to), on(other, from), bytes),
                (Some(own), None) => device.upload(on(own, to), from, bytes),
                (None, Some(other)) => device.download(to, on(other, from), bytes),
                (None, None) => unreachable!("the host makes its own copies"),
            }
        }
    }
    to_mirror.inspect(|mirror| mirror.note_batch());
    if to_mirror.is_some() && from_mirror.is_some() {
        // Nor may a later copy in the batch write the source.
        device.send();
    }
}

/// Copies between arrays of one shape and type if the device has a part in it. Says whether it did.
#[inline]
#[track_caller]
pub(crate) fn try_assign(target: &Place, source: &Place) -> bool {
    let is_known =
        |place: &Place| place.owner.as_ref().is_some_and(|owner| owner.residence.is_managed());
    (is_known(target) || is_known(source)) && assign(target, source).is_some()
}

#[track_caller]
fn assign(target: &Place, source: &Place) -> Option<()> {
    here();
    let (to, from) = (Datum::of(target.clone())?, Datum::of(source.clone())?);
    let is_from_device =
        from.is_newer_on_device() || from.prefers_device() && from.is_current_on_device();
    let is_to_device = to.prefers_device()
        || to.is_newer_on_device()
        || is_from_device && to.is_current_on_device();
    let overlaps = to.range.start < from.range.end && from.range.start < to.range.end;
    let is_from_device = from.prefers_device() && from.is_newer_on_device();
    if overlaps || !(is_to_device || is_from_device) {
        return None;
    }
    let mut operands = Operands::default();
    let from_mirror =
        is_from_device.then(|| managed(&mut operands, &from, Usage::Read, "the array"));
    if from_mirror.is_none() {
        source.clone().for_reading();
    }
    let to_mirror =
        is_to_device.then(|| managed(&mut operands, &to, Usage::Overwritten, "the array"));
    if to_mirror.is_none() {
        target.clone().for_writing();
    }
    copy((target, to_mirror.as_deref()), (source, from_mirror.as_deref()));
    if to_mirror.is_none() {
        device().wait();
    }
    Some(())
}

/// The same elements in three dimensions that count from 1, if they fit.
fn in_three_dimensions(place: &Place) -> Option<Place> {
    let mut dims: Vec<Dim> = Vec::new();
    for dim in place.dims().iter().filter(|dim| dim.extent > 1) {
        match dims.last_mut() {
            Some(last) if last.stride * last.extent == dim.stride => last.extent *= dim.extent,
            _ => dims.push(Dim { lower: 1, ..*dim }),
        }
    }
    let bytes = place.element_bytes as i64;
    let mut merged = Place { rank: 3, ..place.clone() };
    merged.dims.fill(Dim { lower: 1, extent: 1, stride: bytes });
    merged.dims[..3].get_mut(..dims.len())?.copy_from_slice(&dims);
    dims.iter().all(|dim| dim.stride % bytes == 0).then_some(merged)
}

fn launch_over(kernel: &'static Kernel, array: &Place, other: &Place) {
    let [x, y, z] = [0, 1, 2].map(|axis| array.dims[axis].extent);
    kernel.along_x(x).along_y(y).along_z(z).start(&[array, other], Some(managed));
}

/// Stores one element's bytes throughout `target` if it is on the device. Says whether it did.
#[inline]
#[track_caller]
pub(crate) fn try_fill(target: &Place, value: &[u8]) -> bool {
    target.owner.as_ref().is_some_and(|owner| owner.residence.is_managed())
        && fill_on_device(target, value).is_some()
}

#[track_caller]
fn fill_on_device(target: &Place, value: &[u8]) -> Option<()> {
    here();
    let datum = Datum::of(target.clone())
        .filter(|datum| datum.prefers_device() || datum.is_newer_on_device())?;
    let is_aligned =
        value.len().is_power_of_two() && (target.base as usize).is_multiple_of(value.len().min(8));
    let kernel = FILLS.get(value.len().trailing_zeros() as usize).filter(|_| is_aligned)?;
    let array = in_three_dimensions(target)?;
    managed(&mut Operands::default(), &datum, Usage::Overwritten, "the array");
    launch_over(
        kernel,
        &array,
        &Place::scalar(value.as_ptr().cast_mut(), value.len(), target.info),
    );
    Some(())
}

/// Does a whole-array `sum`, `maxval` or `minval` of a `device` array there if only it has the
/// value. Says whether it did.
#[track_caller]
pub(crate) fn try_reduce(name: &str, array: &Place, result: &mut [u8]) -> bool {
    /// A shorter array might as well come home.
    const SHORTEST: usize = 1 << 12;
    let operator = ["sum", "maxval", "minval"].iter().position(|known| *known == name);
    let ty = match (array.info.category, array.element_bytes) {
        (Category::Integer, bytes @ (4 | 8)) => bytes / 8,
        (Category::Real, bytes) => 2 + bytes / 8,
        _ => return false,
    };
    let is_there = array
        .owner
        .as_ref()
        .is_some_and(|owner| owner.bytes >= SHORTEST && owner.residence.is_managed())
        && Datum::of(array.clone())
            .is_some_and(|datum| datum.is_newer_on_device() && datum.prefers_device());
    let (Some(operator), true) = (operator, is_there) else { return false };
    let Some(merged) = in_three_dimensions(array) else { return false };
    here();
    let starts: [[&[u8]; 4]; 3] = [
        [&[0; 4], &[0; 8], &[0; 4], &[0; 8]],
        [
            &i32::MIN.to_ne_bytes(),
            &i64::MIN.to_ne_bytes(),
            &f32::NEG_INFINITY.to_ne_bytes(),
            &f64::NEG_INFINITY.to_ne_bytes(),
        ],
        [
            &i32::MAX.to_ne_bytes(),
            &i64::MAX.to_ne_bytes(),
            &f32::INFINITY.to_ne_bytes(),
            &f64::INFINITY.to_ne_bytes(),
        ],
    ];
    result.copy_from_slice(starts[operator][ty]);
    launch_over(
        &FOLDS[4 * operator + ty],
        &merged,
        &Place::scalar(result.as_mut_ptr(), result.len(), array.info),
    );
    true
}

fn packed(place: &Place, bytes: *mut u8) -> Place {
    let mut packed = Place { base: bytes, owner: None, ..place.clone() };
    let mut stride = place.element_bytes as i64;
    for dim in &mut packed.dims[..place.rank] {
        dim.stride = stride;
        stride *= dim.extent;
    }
    packed
}

/// The elements of `place` in order, from the copy that kernels see. Nothing else moves.
pub fn current_bytes(place: &Place) -> Vec<u8> {
    let mut bytes = vec![0; place.count() * place.element_bytes];
    let Some(datum) = Datum::of(place.clone()) else { return bytes };
    let target = packed(place, bytes.as_mut_ptr());
    match datum.residence().find(&datum.range) {
        Some(mirror) if mirror.covers(&datum.range) => {
            copy((&target, None), (place, Some(&mirror)))
        }
        Some(mirror) => {
            target.assign(&Place { owner: None, ..place.clone() });
            for (to, from) in target.addresses().zip(place.addresses().map(|from| from as usize)) {
                if mirror.covers(&(from..from + place.element_bytes)) {
                    // SAFETY: the element lies in the mirror, and `bytes` outlives the wait.
                    unsafe { device().download(to, mirror.address_of(from), place.element_bytes) };
                }
            }
        }
        None if datum.is_newer_on_device() => {
            copy(
                (&target, None),
                (place, Some(&managed(&mut Operands::default(), &datum, Usage::Read, ""))),
            );
        }
        None => target.assign(place),
    }
    super::STARTED.get().inspect(|device| device.wait());
    bytes
}

/// Stores elements in the copy of `place` that kernels see.
pub fn store_staged(place: &Place, bytes: &[u8]) {
    let source = packed(place, bytes.as_ptr().cast_mut());
    assert!(bytes.len() >= source.count() * source.element_bytes);
    let Some(datum) = Datum::of(place.clone()) else { return };
    match datum.residence().find(&datum.range).filter(|mirror| mirror.covers(&datum.range)) {
        Some(mirror) => {
            datum.unstage();
            datum.residence().clear(PRISTINE);
            super::checks::staging(|| copy((place, Some(&mirror)), (&source, None)));
        }
        None => datum.place.assign(&source),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::backend::{Arguments, Geometry};
    use crate::device::{gpu::Variant, nvrtc};

    #[test]
    fn the_built_in_kernels_compile_for_a_gpu() {
        let geometry =
            Geometry { grid: [1; 3], block: [256, 1, 1], team: 1, ..Geometry::default() };
        for kernel in [&COPY_SEGMENTS, &OUTSIDE_COPIES[1], &FILLS[4], &FOLDS[2], &FOLDS[7]] {
            let arguments = Arguments::typical(kernel);
            let source =
                Variant::new(kernel, &geometry, &arguments, &[]).source(kernel, &arguments);
            assert_eq!(nvrtc::cubin(BUILTIN.name, &source, 90, &[]).err(), None);
        }
    }
}
