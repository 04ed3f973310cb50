//! Types and descriptors with their Rust types erased.

use std::rc::Rc;

use super::Allocation;

pub const MAX_RANK: usize = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Integer,
    Real,
    Complex,
    Logical,
    Character,
    Derived,
    Procedure,
}

/// A Fortran type at run time. Intrinsic types have gfortran's sizes, and derived types are
/// `#[repr(C)]` with their fixed-size members inline.
#[derive(Debug)]
pub struct TypeInfo {
    pub name: &'static str,
    pub category: Category,
    pub bytes: usize,
    /// Every descriptor inside one value, those of nested members too, by rising offset.
    pub links: &'static [Link],
    pub members: &'static [Member],
    /// Whether the first member is the parent component.
    pub extends: bool,
    /// Stores the type's own default values, once its members have theirs.
    pub initialise: Option<unsafe fn(*mut u8)>,
    /// Calls the type's own final procedure.
    pub finalise: Option<fn(&Place)>,
}

impl TypeInfo {
    pub const fn intrinsic(name: &'static str, category: Category, bytes: usize) -> Self {
        Self {
            name,
            category,
            bytes,
            links: &[],
            members: &[],
            extends: false,
            initialise: None,
            finalise: None,
        }
    }

    pub fn parent(&self) -> Option<&'static TypeInfo> {
        self.members.first().filter(|_| self.extends)?.layout.info
    }

    /// Each type has one `static` description, so its address is its identity.
    pub fn is(&self, other: &TypeInfo) -> bool {
        std::ptr::eq(self, other)
    }

    pub fn is_or_extends(&self, other: &TypeInfo) -> bool {
        self.is(other) || self.parent().is_some_and(|parent| parent.is_or_extends(other))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub name: &'static str,
    pub offset: usize,
    pub layout: Layout,
}

/// What a member holds.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// The type of inline elements. `None` for a descriptor.
    pub info: Option<&'static TypeInfo>,
    pub element_bytes: usize,
    /// The lower bound and the extent of each dimension of an inline array.
    pub bounds: &'static [(i64, usize)],
    /// The rank of a descriptor.
    pub rank: usize,
    pub is_allocatable: bool,
}

impl Layout {
    pub const fn inline(info: &'static TypeInfo, element_bytes: usize) -> Self {
        Self { info: Some(info), element_bytes, bounds: &[], rank: 0, is_allocatable: false }
    }

    pub const fn descriptor(rank: usize, is_allocatable: bool) -> Self {
        Self { info: None, element_bytes: 0, bounds: &[], rank, is_allocatable }
    }

    /// The number of inline elements.
    pub const fn count(&self) -> usize {
        let (mut count, mut axis) = (1, 0);
        while axis < self.bounds.len() {
            count *= self.bounds[axis].1;
            axis += 1;
        }
        count
    }
}

/// An allocatable or pointer member: a `Header`, then `rank` times `Dim`.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    /// The member's own name, in lower case.
    pub name: &'static str,
    pub offset: usize,
    pub rank: usize,
    pub is_allocatable: bool,
}

/// The start of every descriptor.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Header {
    /// The first element. Null when unallocated or disassociated, never for an empty array.
    pub base: *mut u8,
    /// From `Rc::into_raw`, or null when the storage is only borrowed.
    pub owner: *const Allocation,
    /// A character's length, or the size of the dynamic type.
    pub element_bytes: usize,
    /// The dynamic type. It may be null when `base` is.
    pub info: *const TypeInfo,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dim {
    pub lower: i64,
    /// Never negative. An assumed-size array reaches the end of its actual argument, rounded up
    /// to a whole last subscript.
    pub extent: i64,
    /// In bytes.
    pub stride: i64,
}

/// Where some data is. Taking a `Place` neither reads the data nor brings it to the host.
#[derive(Clone)]
pub struct Place {
    /// Null for an absent, unallocated or disassociated variable.
    pub base: *mut u8,
    /// `None` when it is not at hand: `Allocation::containing` may still find it.
    pub owner: Option<Rc<Allocation>>,
    pub element_bytes: usize,
    pub info: &'static TypeInfo,
    pub rank: usize,
    pub dims: [Dim; MAX_RANK],
    /// For a whole allocatable or pointer, the address of its descriptor; else null.
    pub descriptor: *const Header,
}

/// Any variable or part of one: a cell, a record, characters, an array, an allocatable, a
/// pointer, a reference to one of these, or an `Option` of one (an optional dummy).
pub trait Data {
    fn place(&self) -> Place;
}

impl<D: Data + ?Sized> Data for &D {
    fn place(&self) -> Place {
        D::place(self)
    }
}

impl<D: Data> Data for Option<D> {
    fn place(&self) -> Place {
        self.as_ref().map_or_else(Place::absent, D::place)
    }
}

impl Data for Place {
    fn place(&self) -> Place {
        self.clone()
    }
}
