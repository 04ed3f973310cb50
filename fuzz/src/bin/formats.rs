//! Fuzzes the runtime's FORMAT, list-directed and namelist readers; `scripts/fuzz` runs it.
//!
//! The first line of the input is a format, and the rest is the data.
#![no_main]

use fortlift_rt::prelude::*;

record! {
    struct Layer {
        depth: Var<f32>,
        names: Fixed![Chars<3>; 0..=1],
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut lines = input.split(|byte| *byte == b'\n');
    let format = text(lines.next().unwrap_or_default());
    let records = Array::blank(80, [1..=4]);
    (1..=4).zip(lines).for_each(|(row, line)| records.at([row]).store(line));

    let (status, word, grid) =
        (Var::<i32>::new(0), Str::blank(5), Array::<i16, 2>::new([1..=2, 0..=1]));
    let (x, z, flag) =
        (Var::<f64>::new(-9.995e-3), Var::<Complex32>::default(), Var::<Logical>::default());
    let layers = Array::<Layer, 1>::new([1..=2]);
    let items: [(_, &dyn Data); 6] =
        [("x", &x), ("g", &grid), ("w", &word), ("z", &z), ("t", &flag), ("l", &layers)];
    let output = Array::blank(200, [1..=20]);
    for editing in 0..3 {
        let statements = [io::read_text(&records), io::write_text(&output)];
        for (is_write, mut statement) in [false, true].into_iter().zip(statements) {
            statement.giving("iostat", &status);
            match editing {
                0 => statement.format(format),
                1 => statement.list(),
                _ => statement.namelist("n"),
            };
            for (name, item) in items {
                match editing {
                    2 => statement.member(name, item),
                    _ if is_write => statement.put(item),
                    _ => statement.get(item),
                };
            }
            statement.end();
        }
    }
});
