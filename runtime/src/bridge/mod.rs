//! Calls to and from code that is not translated, by the conventions of C and of gfortran.
//!
//! The generated `src/foreign.rs` is the only user.

mod descriptors;
pub mod launcher;
mod mpi;

use std::any::Any;
use std::ffi::CStr;
use std::sync::LazyLock;

use crate::failure::{self, SourceFile, fail};
use crate::memory::{Data, Dim, Element, Place, Text};
use crate::{device, io};
use descriptors::{Gfortran, Standard};
pub use mpi::is_non_blocking;
use mpi::{Role, Transfer};

pub type Address = *mut u8;

/// The address of a symbol in a shared library that the program has loaded.
pub(crate) fn find_symbol(symbol: &CStr) -> Option<Address> {
    // SAFETY: the name is a C string.
    Some(unsafe { libc::dlsym(libc::RTLD_DEFAULT, symbol.as_ptr()) }.cast::<u8>())
        .filter(|found| !found.is_null())
}

thread_local! {
    /// Outside code has run since the translation last printed.
    static MAY_HAVE_PRINTED: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// gfortran's library has its own buffer for standard output. Call this only when about to print,
/// since it waits for any PRINT that gfortran is in the middle of.
pub(crate) fn flush_outside_output() {
    static FLUSH: LazyLock<Option<usize>> =
        LazyLock::new(|| find_symbol(c"_gfortran_flush_i4").map(|found| found as usize));
    if MAY_HAVE_PRINTED.replace(false)
        && let Some(flush) = *FLUSH
    {
        // SAFETY: this is the signature of that function.
        let flush = unsafe { std::mem::transmute::<usize, extern "C" fn(&i32)>(flush) };
        flush(&io::OUTPUT);
    }
}

/// One call of outside code. It must be given every argument that is not by value, in order.
pub struct Call {
    mpi: Option<Role>,
    arguments: Vec<Place>,
    /// Contiguous copies, and the arguments that they go back to.
    packed: Vec<(Place, Place)>,
    descriptors: Vec<Box<dyn Any>>,
    requests: Vec<i32>,
    transfers: Vec<Transfer>,
    on_device: Option<device::Operands>,
}

impl Call {
    pub fn new(symbol: &str) -> Self {
        let mpi = mpi::role(symbol);
        match mpi {
            Some(Role::Clock) => device::finish(),
            Some(Role::Abort) => io::flush_all(),
            _ => io::flush_output(),
        }
        let (arguments, packed, descriptors, requests, transfers) = Default::default();
        Self { mpi, arguments, packed, descriptors, requests, transfers, on_device: None }
    }

    /// The data on the host, copied if the callee cannot take it where it is.
    #[track_caller]
    fn prepare(
        &mut self,
        data: &dyn Data,
        is_written: bool,
        is_usable: fn(&Place) -> bool,
    ) -> Place {
        let mut place = data.place();
        if !place.base.is_null() {
            let is_usable = is_usable(&place);
            place = self.lend(place, is_written, is_usable);
        }
        let requests_at = match self.mpi {
            Some(Role::Completion(position)) => Some(position),
            Some(Role::Status | Role::Free) => Some(0),
            _ => None,
        };
        if requests_at == Some(self.arguments.len()) {
            self.requests = mpi::requests(&place);
        }
        self.arguments.push(place.clone());
        place
    }

    #[track_caller]
    fn lend(&mut self, place: Place, is_written: bool, is_usable: bool) -> Place {
        let is_pending = matches!(self.mpi, Some(Role::Send | Role::Start));
        let is_staged = self.mpi.is_some() && device::is_staged(&place);
        if self.mpi == Some(Role::Lasting) && (is_staged || !is_usable) {
            let what = if is_staged { "data inside `host_data`" } else { "a section with gaps" };
            fail(format_args!("{what} is not supported in a persistent request or a window"));
        }
        if is_pending && (is_staged || !is_usable) {
            let is_received = is_written && self.mpi == Some(Role::Start);
            let (transfer, copy) = Transfer::copied(place, is_received, is_staged);
            self.transfers.push(transfer);
            return copy;
        }
        if !is_usable {
            let copy = place.duplicate();
            self.packed.extend(is_written.then(|| (copy.clone(), place)));
            return copy;
        }
        let place = if is_written { place.for_writing() } else { place.for_reading() };
        match self.mpi {
            Some(Role::Send | Role::Start) => self.transfers.extend(Transfer::in_place(&place)),
            Some(Role::Lasting | Role::Address) if !is_staged => mpi::expose(&place),
            _ => {}
        }
        place
    }

    /// The address of contiguous data to read. It is null for an absent argument.
    #[track_caller]
    pub fn input(&mut self, data: &dyn Data) -> Address {
        self.prepare(data, false, Place::is_contiguous).base
    }

    /// As `input`, for data that may be written.
    #[track_caller]
    pub fn output(&mut self, data: &dyn Data) -> Address {
        self.prepare(data, true, Place::is_contiguous).base
    }

    /// The device address of `device` data, or of what a `c_devptr` points at. It holds for the call.
    #[track_caller]
    pub fn device(&mut self, data: &dyn Data, is_written: bool) -> Address {
        let operands = self.on_device.get_or_insert_default();
        let address = crate::library::nvidia::on_device(operands, data, is_written);
        device::device().before_work();
        address as Address
    }

    /// An assumed-shape or assumed-rank argument of a gfortran procedure.
    #[track_caller]
    pub fn descriptor(&mut self, data: &dyn Data, is_written: bool) -> Address {
        let is_whole = |place: &Place| {
            place.dims().iter().all(|dim| dim.stride % place.element_bytes.max(1) as i64 == 0)
        };
        let place = self.prepare(data, is_written, is_whole);
        self.keep(&place, Gfortran::of(&place))
    }

    /// The same of a `bind(c)` procedure.
    #[track_caller]
    pub fn c_descriptor(&mut self, data: &dyn Data, is_written: bool) -> Address {
        let place = self.prepare(data, is_written, |_| true);
        self.keep(&place, Standard::of(&place))
    }

    fn keep<D: 'static>(&mut self, place: &Place, descriptor: D) -> Address {
        self.descriptors.push(Box::new(descriptor));
        match self.descriptors.last_mut() {
            Some(kept) if !place.base.is_null() => (&raw mut **kept).cast(),
            _ => std::ptr::null_mut(),
        }
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.packed.iter().for_each(|(copy, argument)| argument.assign(copy));
        if !self.transfers.is_empty() {
            mpi::started(&self.arguments, std::mem::take(&mut self.transfers));
        }
        match self.mpi {
            Some(role) => mpi::returned(role, &self.requests, &self.arguments),
            None => MAY_HAVE_PRINTED.set(true),
        }
    }
}

/// The hidden length of a character argument.
pub fn length(data: &dyn Data) -> usize {
    data.place().element_bytes
}

/// A call from outside code into the translation. When it ends, all output has been written.
pub struct Entry(());

impl Entry {
    pub fn new(source_map: &'static [SourceFile]) -> Self {
        failure::install(source_map);
        MAY_HAVE_PRINTED.set(true);
        Self(())
    }

    /// # Safety
    /// `address` must be null or that of a `T`, as the caller's interface says.
    pub unsafe fn scalar<T: Element>(&self, address: Address) -> Place {
        Place::scalar(address, T::INFO.bytes, T::INFO)
    }

    /// # Safety
    /// `address` must be null or that of `length` characters.
    pub unsafe fn text(&self, address: Address, length: usize) -> Place {
        Place::scalar(address, length, Text::INFO)
    }

    /// An explicit-shape or assumed-size argument, from its first element. Only the dummy's own
    /// bounds limit it.
    pub fn sequence(&self, mut first: Place) -> Place {
        let extent = if first.base.is_null() { 0 } else { 1 << 40 };
        (first.rank, first.dims[0]) =
            (1, Dim { lower: 1, extent, stride: first.element_bytes as i64 });
        first
    }

    /// # Safety
    /// `address` must be null or that of gfortran's descriptor of an array of `T`.
    pub unsafe fn described<T: Element + ?Sized>(&self, address: Address) -> Place {
        if address.is_null() {
            Place::absent()
        } else {
            // SAFETY: the caller's promise.
            unsafe { Gfortran::place(address.cast(), T::INFO) }
        }
    }

    /// # Safety
    /// `address` must be null or that of a `CFI_cdesc_t` of an array of `T`.
    pub unsafe fn c_described<T: Element + ?Sized>(&self, address: Address) -> Place {
        if address.is_null() {
            Place::absent()
        } else {
            // SAFETY: the caller's promise.
            unsafe { Standard::place(address.cast(), T::INFO) }
        }
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        device::flush_output();
        io::flush_all();
    }
}
