//! One intrinsic scalar of an I/O list.

use super::error::{BAD_VALUE, Outcome, error};
use crate::memory::{Category, Place};

/// It is on the host, and stays alive for the call that transfers it.
#[derive(Clone, Copy)]
pub struct Item {
    address: *mut u8,
    pub category: Category,
    pub size: usize,
}

/// Visits the scalars of an array or a record, in order.
pub fn for_each_item(place: &Place, visit: &mut dyn FnMut(Item) -> Outcome) -> Outcome {
    let (category, size) = (place.info.category, place.element_bytes);
    if category != Category::Derived {
        return place.addresses().try_for_each(|address| visit(Item { address, category, size }));
    }
    if !place.info.links.is_empty() {
        return error(
            BAD_VALUE,
            "Data transfer element cannot have POINTER or ALLOCATABLE components",
        );
    }
    for address in place.addresses() {
        let record = place.element(address);
        place
            .info
            .members
            .iter()
            .try_for_each(|member| for_each_item(&record.member(member), visit))?;
    }
    Ok(())
}

impl Item {
    /// Contiguous elements as one item, for a transfer that does not look at them.
    pub fn block(place: &Place) -> Self {
        Self {
            address: place.base,
            category: Category::Character,
            size: place.count() * place.element_bytes,
        }
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: an item has `size` bytes.
        unsafe { std::slice::from_raw_parts(self.address, self.size) }
    }

    /// Stores as much as fits, and blanks after it.
    pub fn store(&self, bytes: &[u8]) {
        let shared = bytes.len().min(self.size);
        // SAFETY: an item has `size` bytes, and an input item may be written.
        unsafe {
            self.address.copy_from(bytes.as_ptr(), shared);
            self.address.add(shared).write_bytes(b' ', self.size - shared);
        }
    }

    /// The real and the imaginary part of a complex item.
    pub fn parts(&self) -> [Self; 2] {
        let size = self.size / 2;
        [0, size].map(|offset| Self {
            address: self.address.wrapping_add(offset),
            category: Category::Real,
            size,
        })
    }

    /// Its first 8 bytes, as an unsigned number.
    pub fn bits(&self) -> u64 {
        let (mut bits, shared) = ([0; 8], self.size.min(8));
        bits[..shared].copy_from_slice(&self.bytes()[..shared]);
        u64::from_le_bytes(bits)
    }

    pub fn integer(&self) -> i64 {
        let spare = 64 - 8 * self.size.clamp(1, 8);
        ((self.bits() as i64) << spare) >> spare
    }

    pub fn real(&self) -> f64 {
        if self.size == 4 {
            f32::from_bits(self.bits() as u32).into()
        } else {
            f64::from_bits(self.bits())
        }
    }

    pub fn set_integer(&self, value: i64) {
        self.store(&value.to_le_bytes());
    }

    pub fn type_name(&self) -> &'static str {
        match self.category {
            Category::Integer => "INTEGER",
            Category::Real => "REAL",
            Category::Complex => "COMPLEX",
            Category::Logical => "LOGICAL",
            _ => "CHARACTER",
        }
    }
}
