//! Character variables and values.

use std::cell::Cell;
use std::cmp::Ordering;
use std::ops::Deref;

use super::{
    Boxed, Category, Data, Element, Global, Inline, Int, Layout, Object, Place, Stored, TypeInfo,
};
use crate::failure::fail_on_variable;
use crate::intrinsics::order;

/// A character scalar of any length. Like the source text, it is bytes.
#[repr(transparent)]
pub struct Text([Cell<u8>]);

/// A character literal. It must not be written.
#[inline]
pub fn text<L: AsRef<[u8]> + ?Sized>(literal: &L) -> &Text {
    let bytes = literal.as_ref();
    // SAFETY: `Text` has the layout of its bytes.
    unsafe { &*Text::object(bytes.as_ptr().cast_mut(), bytes.len()) }
}

impl Text {
    /// `len`
    pub fn length(&self) -> i32 {
        self.0.len() as i32
    }

    /// The characters. Do not write the variable while holding them.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: a cell has the layout of its byte.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), self.0.len()) }
    }

    /// The characters without trailing blanks, as a Rust string.
    pub fn to_trimmed_string(&self) -> String {
        String::from_utf8_lossy(self.bytes()).trim_end_matches(' ').to_owned()
    }

    /// Assignment, which truncates or pads with blanks. The two may overlap.
    #[inline]
    pub fn set(&self, value: &(impl AsRef<Text> + ?Sized)) {
        self.assign(value.as_ref());
    }

    fn assign(&self, value: &Text) {
        let shared = self.0.len().min(value.0.len());
        let target = self.0.as_ptr().cast::<u8>().cast_mut();
        // SAFETY: both hold `shared` bytes, and cells may be written through `&`.
        unsafe { value.0.as_ptr().cast::<u8>().copy_to(target, shared) };
        self.0[shared..].iter().for_each(|byte| byte.set(b' '));
    }

    pub fn store(&self, bytes: &[u8]) {
        self.set(text(bytes));
    }

    /// `self(first:last)`
    #[inline]
    #[track_caller]
    pub fn substring(&self, first: impl Int, last: impl Int) -> &Text {
        let (first, last, length) = (first.wide(), last.wide(), self.0.len());
        let range = if last < first { 0..0 } else { (first - 1) as usize..last as usize };
        match self.0.get(range) {
            // SAFETY: `Text` has the layout of its cells.
            Some(cells) => unsafe { &*(cells as *const [Cell<u8>] as *const Text) },
            None => fail_on_variable(|name| {
                format!("substring {first}:{last} of {name} is outside 1:{length}")
            }),
        }
    }

    /// `substring` for a comparison, where old code runs past the end and expects no match.
    #[track_caller]
    pub fn up_to(&self, first: impl Int, last: impl Int) -> &Text {
        self.substring(first, last.wide().min(self.0.len() as i64))
    }

    /// `self(first:)`
    #[track_caller]
    pub fn substring_from(&self, first: impl Int) -> &Text {
        self.substring(first, self.0.len() as i64)
    }

    /// A dummy of a declared length, which is cut short if the actual is.
    pub fn with_length(&self, length: impl Int) -> &Text {
        self.substring(1, length.wide().min(self.0.len() as i64))
    }
}

// SAFETY: its length is the size of an element, and any byte is a character.
unsafe impl Element for Text {
    type Object = Self;
    const INFO: &'static TypeInfo = {
        static INFO: TypeInfo = TypeInfo::intrinsic("character", Category::Character, 1);
        &INFO
    };

    #[inline(always)]
    fn object(address: *mut u8, element_bytes: usize) -> *const Self {
        std::ptr::slice_from_raw_parts(address, element_bytes) as *const Self
    }
}

impl Object for Text {
    type Element = Self;
}

impl Data for Text {
    fn place(&self) -> Place {
        Place::scalar(self.0.as_ptr() as *mut u8, self.0.len(), Self::INFO)
    }
}

/// Characters that own their storage: a local variable, or the value of an expression.
#[derive(Clone, Default)]
pub struct Str(Vec<Cell<u8>>);

impl Str {
    pub fn blank(length: impl Int) -> Self {
        Self(vec![Cell::new(b' '); length.wide().max(0) as usize])
    }

    /// A copy.
    pub fn of(value: &Text) -> Self {
        Self(value.0.to_vec())
    }

    /// A copy, truncated or padded to `length`.
    pub fn padded(length: impl Int, value: &Text) -> Self {
        let padded = Self::blank(length);
        padded.set(value);
        padded
    }
}

impl FromIterator<u8> for Str {
    fn from_iter<I: IntoIterator<Item = u8>>(bytes: I) -> Self {
        Self(bytes.into_iter().map(Cell::new).collect())
    }
}

impl Deref for Str {
    type Target = Text;

    #[inline]
    fn deref(&self) -> &Text {
        // SAFETY: `Text` has the layout of its cells.
        unsafe { &*(self.0.as_slice() as *const [Cell<u8>] as *const Text) }
    }
}

impl Data for Str {
    fn place(&self) -> Place {
        Text::place(self)
    }
}

/// `character(N)` inside a record.
#[repr(transparent)]
pub struct Chars<const N: usize>([Cell<u8>; N]);

impl<const N: usize> Deref for Chars<N> {
    type Target = Text;

    #[inline]
    fn deref(&self) -> &Text {
        // SAFETY: `Text` has the layout of its cells.
        unsafe { &*(self.0.as_slice() as *const [Cell<u8>] as *const Text) }
    }
}

impl<const N: usize> Data for Chars<N> {
    fn place(&self) -> Place {
        Text::place(self)
    }
}

// SAFETY: it is `N` characters, and any byte is one.
unsafe impl<const N: usize> Stored for Chars<N> {
    const LAYOUT: Layout = Layout::inline(Text::INFO, N);
}

impl<const N: usize> Inline for Chars<N> {
    type Element = Text;
    type Storage = Self;
}

impl Data for str {
    fn place(&self) -> Place {
        text(self).place()
    }
}

impl AsRef<Text> for str {
    #[inline]
    fn as_ref(&self) -> &Text {
        text(self)
    }
}

/// Lets each kind of character variable be compared with any other, and with a literal. The
/// shorter side is padded with blanks.
macro_rules! characters {
    ($([$($parameter:tt)*] $ty:ty;)*) => {$(
        impl<$($parameter)*> AsRef<Text> for $ty {
            #[inline]
            fn as_ref(&self) -> &Text {
                self
            }
        }

        impl<Other: AsRef<Text> + ?Sized, $($parameter)*> PartialEq<Other> for $ty {
            fn eq(&self, other: &Other) -> bool {
                order(self.bytes(), other.as_ref().bytes()).is_eq()
            }
        }

        impl<Other: AsRef<Text> + ?Sized, $($parameter)*> PartialOrd<Other> for $ty {
            fn partial_cmp(&self, other: &Other) -> Option<Ordering> {
                Some(order(self.bytes(), other.as_ref().bytes()))
            }
        }
    )*};
}
characters! {
    [] Text;
    [] Str;
    [const N: usize] Chars<N>;
    [] Boxed<Text>;
    [] Global<Str>;
    [] Global<Boxed<Text>>;
}
