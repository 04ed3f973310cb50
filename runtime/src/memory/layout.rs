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
}

/// An allocatable or pointer member: a `Header`, then `rank` times `Dim`.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    /// The member's own name, in lower case.
    pub name: &'static str,
    pub offset: usize,
    pub rank: usize,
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
    /// The dynamic type.
    pub info: *const TypeInfo,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dim {
    pub lower: i64,
    /// Never negative. An assumed-size array reaches the end of its actual argument.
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
