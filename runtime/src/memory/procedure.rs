//! Dummy procedures and procedure pointers.
//!
//! An implicit interface says nothing about the arguments, so every indirect call passes them as
//! untyped data, and an adapter beside each procedure unpacks them.

use std::any::Any;
use std::cell::Cell;

use super::{Allocatable, Array, Category, Data, Element, Layout, Place, Pointer, Scalar, Stored};
use super::{TypeInfo, reinterpret};
use crate::failure::fail;

type Adapter = fn(&mut Arguments);

static INFO: TypeInfo =
    TypeInfo::intrinsic("procedure", Category::Procedure, size_of::<Procedure>());

#[repr(C)]
#[derive(Clone, Default)]
pub struct Procedure {
    adapter: Cell<Option<Adapter>>,
    /// The variables of its host that an internal procedure uses.
    captured: Cell<Option<&'static Vec<Place>>>,
}

impl Procedure {
    pub fn new(adapter: Adapter) -> Self {
        Self { adapter: Cell::new(Some(adapter)), captured: Cell::new(None) }
    }

    /// An internal procedure, with the variables of its host.
    pub fn capturing(adapter: Adapter, variables: &[&dyn Data]) -> Closure {
        let captured = Box::new(variables.iter().map(|variable| variable.place()).collect());
        let address: *const Vec<Place> = &raw const *captured;
        // SAFETY: the closure keeps the list for as long as it lends out the procedure.
        let borrowed = unsafe { &*address };
        let procedure = Self::new(adapter);
        procedure.captured.set(Some(borrowed));
        Closure { procedure, _captured: captured }
    }

    /// `self => target`
    pub fn point_at(&self, target: &Procedure) {
        self.adapter.set(target.adapter.get());
        // A pointer may outlive the statement that named its target, and is copied as plain bytes.
        self.captured.set(target.captured.get().map(|list| &*Box::leak(Box::new(list.clone()))));
    }

    pub fn nullify(&self) {
        self.adapter.set(None);
    }

    pub fn is_associated(&self) -> bool {
        self.adapter.get().is_some()
    }

    pub fn is_associated_with(&self, target: &Procedure) -> bool {
        let address = |procedure: &Self| procedure.adapter.get().map(|adapter| adapter as usize);
        self.is_associated() && address(self) == address(target)
    }

    pub fn if_present(&self) -> Option<&Self> {
        self.is_associated().then_some(self)
    }

    /// Calls a subroutine.
    #[track_caller]
    pub fn call(&self, actuals: &[&dyn Data]) {
        self.run(actuals, &mut ());
    }

    /// Calls a function.
    #[track_caller]
    pub fn evaluate<V: 'static>(&self, actuals: &[&dyn Data]) -> V {
        let mut result: Option<V> = None;
        self.run(actuals, &mut result);
        match result {
            Some(value) => value,
            None => fail("the procedure called here is not a function of the expected type"),
        }
    }

    #[track_caller]
    fn run(&self, actuals: &[&dyn Data], result: &mut dyn Any) {
        let Some(adapter) = self.adapter.get() else { super::array::not_there() };
        let captured = self.captured.get().map_or(&[][..], Vec::as_slice);
        adapter(&mut Arguments { actuals, captured, result });
    }
}

// SAFETY: it holds no descriptor, and a null procedure is all zeros.
unsafe impl Stored for Procedure {
    const LAYOUT: Layout = Layout::inline(&INFO, size_of::<Self>());
}

impl Data for Procedure {
    fn place(&self) -> Place {
        Place::scalar(self as *const Self as *mut u8, size_of::<Self>(), &INFO)
    }
}

/// An internal procedure as an actual argument.
pub struct Closure {
    procedure: Procedure,
    #[allow(clippy::box_collection, reason = "the procedure holds a thin pointer to the list")]
    _captured: Box<Vec<Place>>,
}

impl std::ops::Deref for Closure {
    type Target = Procedure;

    fn deref(&self) -> &Procedure {
        &self.procedure
    }
}

impl Data for Closure {
    fn place(&self) -> Place {
        self.procedure.place()
    }
}

/// The actual arguments of an indirect call, and the room for its result.
pub struct Arguments<'a> {
    actuals: &'a [&'a dyn Data],
    captured: &'a [Place],
    result: &'a mut dyn Any,
}

impl Arguments<'_> {
    pub fn actual(&self, position: usize) -> Place {
        self.actuals.get(position).map_or_else(Place::absent, |actual| actual.place())
    }

    pub fn captured(&self, position: usize) -> Place {
        self.captured[position].clone()
    }

    pub fn give<V: 'static>(&mut self, value: V) {
        if let Some(result) = self.result.downcast_mut::<Option<V>>() {
            *result = Some(value);
        }
    }
}

/// An argument in each of the forms that a generated procedure takes.
impl Place {
    pub fn if_present(&self) -> Option<&Self> {
        (!self.base.is_null()).then_some(self)
    }

    /// `if_present`, for an allocatable or pointer dummy.
    pub fn if_passed(&self) -> Option<&Self> {
        (!self.descriptor.is_null()).then_some(self)
    }

    #[track_caller]
    pub fn value<T: Scalar>(&self) -> T::Value {
        self.object::<T>().get()
    }

    #[track_caller]
    pub fn object<T: Element + ?Sized>(&self) -> &T::Object {
        let fits = T::INFO.category == Category::Character || self.element_bytes >= T::INFO.bytes;
        if self.base.is_null() || !fits {
            fail(format_args!("an argument of type {} is missing or too small", T::INFO.name));
        }
        self.owner.iter().for_each(|owner| owner.before_host_write());
        // SAFETY: there is room for an element, and the caller keeps its arguments alive.
        unsafe { &*T::object(self.base, self.element_bytes) }
    }

    #[track_caller]
    pub fn array<T: Element + ?Sized, const R: usize>(&self) -> Array<T, R> {
        Array::over(self)
    }

    /// An assumed-rank dummy, whose lower bounds are 1.
    pub fn any_rank<T: Element + ?Sized>(&self) -> AnyRank<T> {
        let dims = self.dims.map(|dim| super::Dim { lower: 1, ..dim });
        AnyRank { padded: Array::from_place(Place { dims, ..self.clone() }), rank: self.rank }
    }

    /// The actual for an explicit-shape dummy. One with gaps keeps its rank, so that it is copied.
    pub fn sequence<T: Element + ?Sized>(&self) -> Array<T, { super::MAX_RANK }> {
        let is_punned = T::INFO.category != Category::Derived && !self.info.is(T::INFO);
        let mut place = if is_punned { reinterpret::<T>(self).place() } else { self.clone() };
        place.dims[place.rank..].fill(super::Dim { lower: 1, extent: 1, stride: 0 });
        Array::from_place(place)
    }

    #[track_caller]
    pub fn allocatable<T: ?Sized, const R: usize>(&self) -> &Allocatable<T, R> {
        assert!(!self.descriptor.is_null() && self.rank == R, "the argument is not allocatable");
        // SAFETY: it is the address of a descriptor of this rank, which the caller keeps alive.
        unsafe { &*self.descriptor.cast() }
    }

    #[track_caller]
    pub fn pointer<T: ?Sized, const R: usize>(&self) -> &Pointer<T, R> {
        assert!(!self.descriptor.is_null() && self.rank == R, "the argument is not a pointer");
        // SAFETY: it is the address of a descriptor of this rank, which the caller keeps alive.
        unsafe { &*self.descriptor.cast() }
    }

    #[track_caller]
    pub fn procedure(&self) -> &Procedure {
        assert!(self.info.is(&INFO), "the argument is not a procedure");
        // SAFETY: only a `Procedure` has this type, and the caller keeps it alive.
        unsafe { &*self.base.cast() }
    }
}

/// A descriptor whose rank is known only at run time.
pub struct AnyRank<T: ?Sized> {
    padded: Array<T, { super::MAX_RANK }>,
    rank: usize,
}

impl<T: ?Sized> std::ops::Deref for AnyRank<T> {
    type Target = super::Sequence<T>;

    fn deref(&self) -> &Self::Target {
        // SAFETY: a descriptor starts with one of any lower rank, and a sequence is a descriptor.
        unsafe {
            let descriptor = super::Descriptor::at((&raw const self.padded).cast(), self.rank);
            &*(descriptor as *const super::Descriptor as *const Self::Target)
        }
    }
}

impl<T: Element + ?Sized> Data for AnyRank<T> {
    fn place(&self) -> Place {
        super::Sequence::place(self)
    }
}
