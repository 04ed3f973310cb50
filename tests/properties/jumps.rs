//! Procedures that jump at random, and print a hash of the path that they take.

use fastrand::Rng;

use crate::Generated;

const CASES: usize = 30;

struct Writer<'r> {
    rng: &'r mut Rng,
    text: String,
    labels: u32,
}

impl Writer<'_> {
    /// `outer` holds the labels of the blocks around this one.
    fn block(&mut self, outer: &[u32], depth: u8) {
        let own: Vec<_> = (0..self.rng.u32(1..7)).map(|offset| self.labels + offset + 1).collect();
        self.labels += own.len() as u32;
        let visible = [outer, &own].concat();
        for label in own {
            let [x, y, z] = [(); 3].map(|()| visible[self.rng.usize(..visible.len())]);
            // Each label costs fuel, so every path ends.
            self.text += &format!(
                "{label} fuel = fuel - 1\npath = mod(31 * path + {label}, 10007)\nif (fuel < 0) return\n"
            );
            let (opening, closing) = match self.rng.u8(..if depth == 0 { 8 } else { 11 }) {
                0..=2 => (format!("if (mod(path, 3) == 0) goto {x}"), None),
                3 => (format!("goto {x}"), None),
                4 => (format!("goto ({x}, {y}), mod(path, 4)"), None),
                5 => (format!("if (mod(path, 3) - 1) {x}, {y}, {z}"), None),
                6 | 7 => ("continue".to_owned(), None),
                8 => ("if (mod(path, 2) == 0) then".to_owned(), Some("end if".to_owned())),
                _ => (
                    format!("do i{depth} = 1, 2"),
                    Some(format!("{} continue\nend do", 1000 + label)),
                ),
            };
            self.text += &format!("{opening}\n");
            if let Some(closing) = closing {
                let end = opening.starts_with("do").then_some(1000 + label);
                self.block(&[&visible, end.as_slice()].concat(), depth - 1);
                self.text += &format!("{closing}\n");
            }
        }
    }
}

pub fn program(rng: &mut Rng) -> Generated {
    let mut procedure = |case| {
        let mut writer = Writer { rng, text: String::new(), labels: 0 };
        writer.block(&[999], 2);
        format!(
            "subroutine case_{case}(path)\ninteger path, fuel\nfuel = 60\n{}999 continue\nend\n",
            writer.text
        )
    };
    let cases: Vec<_> = (0..CASES).map(&mut procedure).collect();
    let call = |case| {
        format!(
            "paths = [1, 2, 3, 4]\ndo i = 1, 4\ncall case_{case}(paths(i))\nend do\nprint *, paths\n"
        )
    };
    let calls: String = (0..CASES).map(call).collect();
    Generated {
        source: format!("{}program jumps\ninteger paths(4)\n{calls}end\n", cases.concat()),
        cases,
    }
}
