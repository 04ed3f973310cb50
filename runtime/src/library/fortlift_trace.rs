//! Records what regions write, for `fortlift verify`, in the file that `FORTLIFT_TRACE` names.
//!
//! The reference samples the same calls and elements, and writes the same records.

use std::cell::RefCell;
use std::fs::File;
use std::io::Write;

use rustc_hash::FxHashMap;

use crate::device::current_bytes;
use crate::failure::fail;
use crate::memory::Data;

/// Past both of these, only calls whose number is a power of two are recorded.
const FIRST_CALLS: u64 = 4;
pub const FIRST_BYTES: usize = 1 << 24;
/// What a record counts for beside its values, which bounds the number of small ones.
const RECORD_BYTES: usize = 256;
const MAX_ELEMENTS: usize = 1 << 18;
const MAX_BYTES: usize = 1 << 27;

struct Recorder {
    file: File,
    calls: FxHashMap<i32, u64>,
    written: usize,
}

fn open() -> Option<Recorder> {
    let path = std::env::var_os("FORTLIFT_TRACE")?;
    Some(Recorder { file: File::create(path).ok()?, calls: FxHashMap::default(), written: 0 })
}

thread_local! {
    static RECORDER: RefCell<Option<Recorder>> = RefCell::new(open());
}

pub fn fortlift_trace_value(point: i32, is_after: i32, value: &dyn Data) {
    RECORDER.with_borrow_mut(|recorder| {
        let Some(recorder) = recorder else { return };
        let call = recorder.calls.entry(point).or_default();
        *call += u64::from(is_after == 0);
        let is_early = *call <= FIRST_CALLS || recorder.written < FIRST_BYTES;
        if !(is_early || call.is_power_of_two()) || recorder.written > MAX_BYTES {
            return;
        }
        let place = value.place();
        let (count, size) = (place.count(), place.element_bytes);
        let stride = count.div_ceil(MAX_ELEMENTS) | 1;
        let sizes = [size, count, stride, place.dims().len()].map(|number| number as i64);
        let bounds = place.dims().iter().flat_map(|dim| [dim.lower, dim.extent]);
        let header =
            [point.into(), is_after.into(), *call as i64].into_iter().chain(sizes).chain(bounds);
        let mut record: Vec<u8> = header.flat_map(i64::to_ne_bytes).collect();
        record.extend(current_bytes(&place).chunks(size).step_by(stride).flatten());
        recorder.written += RECORD_BYTES + count.div_ceil(stride) * size;
        if let Err(error) = recorder.file.write_all(&record) {
            fail(format_args!("cannot record a region's values: {error}"));
        }
    });
}
