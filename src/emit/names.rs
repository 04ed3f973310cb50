//! The one source of output identifiers.

use rustc_hash::{FxHashMap, FxHashSet};

/// Hands out the names of one scope. A name depends only on those that it collides with.
#[derive(Clone)]
pub struct Namer {
    is_reserved: fn(&str) -> bool,
    taken: FxHashSet<String>,
    /// Below this, the numbered forms of a name are taken.
    next_number: FxHashMap<String, u32>,
}

impl Namer {
    /// `is_reserved` tells the keywords of the target language, and the names that its runtime uses.
    pub fn new(is_reserved: fn(&str) -> bool) -> Self {
        Self { is_reserved, taken: FxHashSet::default(), next_number: FxHashMap::default() }
    }

    /// `wanted` if it is free, `wanted_` if it is reserved, and else `wanted_2`, `wanted_3`...
    pub fn claim(&mut self, wanted: &str) -> String {
        let mut name = identifier(wanted);
        let stem = name.trim_end_matches('_').to_owned();
        if (self.is_reserved)(&name) {
            name.push('_');
        }
        while self.taken.contains(&name) {
            let number = self.next_number.entry(stem.clone()).or_insert(2);
            name = format!("{stem}_{number}");
            *number += 1;
        }
        self.taken.insert(name.clone());
        name
    }

    /// Frees a name whose scope has ended.
    pub fn release(&mut self, name: &str) {
        self.taken.remove(name);
        if let Some((stem, number)) = name.rsplit_once('_')
            && let (Some(next), Ok(number @ 2..)) = (self.next_number.get_mut(stem), number.parse())
        {
            *next = number.min(*next);
        }
    }

    pub fn is_taken(&self, name: &str) -> bool {
        self.taken.contains(name)
    }
}

/// Letters, digits and single underscores, not starting with a digit.
fn identifier(wanted: &str) -> String {
    let mut name = String::with_capacity(wanted.len());
    for character in wanted.chars() {
        if character.is_ascii_alphanumeric() {
            name.push(character);
        } else if !name.is_empty() && !name.ends_with('_') {
            name.push('_');
        }
    }
    if !name.starts_with(|first: char| first.is_ascii_alphabetic()) {
        name.insert(0, 'v');
    }
    name
}

/// `cudaEventCreate` as `cuda_event_create`, and `cudaMemcpy2D` as `cuda_memcpy2_d`.
pub fn snake_case(name: &str) -> String {
    let letters = name.as_bytes();
    let mut snake = String::with_capacity(name.len() + 4);
    for (index, letter) in letters.iter().enumerate() {
        let before = index.checked_sub(1).map(|before| letters[before]);
        let starts_word = letter.is_ascii_uppercase()
            && before.is_some_and(|before| {
                let is_before_lower = letters.get(index + 1).is_some_and(u8::is_ascii_lowercase);
                before != b'_' && (!before.is_ascii_uppercase() || is_before_lower)
            });
        if starts_word {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase() as char);
    }
    snake
}

/// `grid_cell`, `gridCell` and `GRID_CELL` as `GridCell`.
pub fn camel_case(name: &str) -> String {
    let capitalised = |word: &str| word[..1].to_ascii_uppercase() + &word[1..];
    let snake = identifier(&snake_case(name));
    snake.split('_').filter(|word| !word.is_empty()).map(capitalised).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escaped_names_do_not_collide() {
        let mut namer = Namer::new(|name| name == "type");
        let names = ["type", "type_", "a$b", "a_b", "10"].map(|name| namer.claim(name));
        assert_eq!(names, ["type_", "type_2", "a_b", "a_b_2", "v10"]);
        namer.release("a_b_2");
        assert_eq!(namer.claim("a_b"), "a_b_2");
    }

    #[test]
    fn cases() {
        assert_eq!(snake_case("cudaMemcpy2DAsync"), "cuda_memcpy2_d_async");
        assert_eq!(snake_case("MPI_Comm_rank"), "mpi_comm_rank");
        assert_eq!(camel_case("GRID_CELL"), "GridCell");
        assert_eq!(camel_case("cudaEvent"), "CudaEvent");
    }
}
