//! Derived types.

use super::{Data, Element, Link, Member, value};

/// Declares a derived type: a `repr(C)` struct with its run-time description.
///
/// ```
/// use fortlift_rt::prelude::*;
///
/// record! {
///     pub struct Column {
///         levels: Var<i32> => set(60),
///         corners: Fixed![f64; 0..=3],
///         heights: Allocatable<f64, 1>,
///     }
/// }
/// assert_eq!(Column::new().levels.get(), 60);
/// ```
///
/// `=> method(...)` stores a default value. `struct Child extends Parent` has the parent as its
/// first member, and `final function;` after the members names a `fn(&Place)` that finalises it.
#[macro_export]
macro_rules! record {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident $(extends $parent:ty)? {
            $($(#[$about:meta])* $member:ident: $ty:ty $(=> $method:ident $arguments:tt)?),* $(,)?
        }
        $(final $finalise:expr;)?
    ) => {
        $(#[$attribute])*
        #[repr(C)]
        $visibility struct $name {
            $($(#[$about])* pub $member: $ty,)*
        }

        const _: () = {
            use $crate::memory as __memory;

            const __MEMBERS: &[__memory::Member] = &[$(__memory::Member {
                name: __memory::record::fortran_name(stringify!($member)),
                offset: ::core::mem::offset_of!($name, $member),
                layout: <$ty as __memory::Stored>::LAYOUT,
            }),*];
            static __LINKS: [__memory::Link; __memory::record::count_links(__MEMBERS)] =
                __memory::record::links(__MEMBERS);
            static __INFO: __memory::TypeInfo = __memory::TypeInfo {
                name: stringify!($name),
                category: __memory::Category::Derived,
                bytes: ::core::mem::size_of::<$name>(),
                links: &__LINKS,
                members: __MEMBERS,
                extends: !concat!($(stringify!($parent))?).is_empty(),
                initialise: if concat!($($(stringify!($method),)?)*).is_empty() {
                    None
                } else {
                    Some(|address| {
                        // SAFETY: `initialise` is given a value of its own type.
                        let _record = unsafe { &*(address as *const $name) };
                        $($(_record.$member.$method $arguments;)?)*
                    })
                },
                finalise: $crate::record!(@optional $($finalise)?),
            };

            // SAFETY: the description is made from the members, each of which may be all zeros.
            unsafe impl __memory::Element for $name {
                type Object = Self;
                const INFO: &'static __memory::TypeInfo = &__INFO;

                #[inline(always)]
                fn object(address: *mut u8, _: usize) -> *const Self {
                    address as *const Self
                }
            }

            // SAFETY: as above.
            unsafe impl __memory::Stored for $name {
                const LAYOUT: __memory::Layout =
                    __memory::Layout::inline(&__INFO, ::core::mem::size_of::<$name>());
            }

            impl __memory::Object for $name {
                type Element = Self;
            }

            impl __memory::Inline for $name {
                type Element = Self;
                type Storage = Self;
            }

            impl __memory::Data for $name {
                fn place(&self) -> __memory::Place {
                    __memory::Place::scalar(self as *const Self as *mut u8, __INFO.bytes, &__INFO)
                }
            }

            impl __memory::Record for $name {}
        };
    };
    (@optional) => { None };
    (@optional $value:expr) => { Some($value) };
}

/// A value of a derived type.
pub trait Record: Element<Object = Self> + Data + Sized {
    /// A value with the type's defaults, and zeros elsewhere.
    fn new() -> Self {
        let mut record = std::mem::MaybeUninit::<Self>::zeroed();
        // SAFETY: all zeros is a value of every `Element`.
        unsafe {
            value::initialise(record.as_mut_ptr().cast(), Self::INFO);
            record.assume_init()
        }
    }

    /// A structure constructor.
    fn build(set_members: impl FnOnce(&Self)) -> Self {
        let record = Self::new();
        set_members(&record);
        record
    }

    /// Intrinsic assignment: allocatable members are copied, and pointers share their targets.
    #[inline]
    fn assign(&self, source: &Self) {
        let (target, source) = (self as *const Self as *mut Self, source as *const Self);
        // SAFETY: both are values of this type, and every member may be written through `&`.
        unsafe {
            if Self::INFO.links.is_empty() {
                source.copy_to(target, 1);
            } else {
                value::assign_record(target.cast(), source.cast(), Self::INFO);
            }
        }
    }

    fn copy(&self) -> Self {
        Self::build(|copy| copy.assign(self))
    }
}

/// A member's name without the `r#` that Rust needs before a keyword.
pub const fn fortran_name(member: &'static str) -> &'static str {
    match member.as_bytes() {
        [b'r', b'#', ..] => member.split_at(2).1,
        _ => member,
    }
}

pub const fn count_links(members: &[Member]) -> usize {
    let (mut count, mut index) = (0, 0);
    while index < members.len() {
        let layout = &members[index].layout;
        count += match layout.info {
            Some(inner) => inner.links.len() * layout.count(),
            None => 1,
        };
        index += 1;
    }
    count
}

/// The descriptors of the members, and those inside them.
pub const fn links<const N: usize>(members: &[Member]) -> [Link; N] {
    let mut links = [Link { name: "", offset: 0, rank: 0, is_allocatable: false }; N];
    let (mut count, mut index) = (0, 0);
    while index < members.len() {
        let Member { name, offset, layout } = members[index];
        if let Some(inner) = layout.info {
            let mut nested = 0;
            while nested < inner.links.len() * layout.count() {
                links[count] = inner.links[nested % inner.links.len()];
                links[count].offset += offset + nested / inner.links.len() * inner.bytes;
                count += 1;
                nested += 1;
            }
        } else {
            links[count] =
                Link { name, offset, rank: layout.rank, is_allocatable: layout.is_allocatable };
            count += 1;
        }
        index += 1;
    }
    links
}
