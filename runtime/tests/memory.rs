//! The storage model, used as generated code uses it.
#![forbid(unsafe_code)]

use fortlift_rt::memory::{Allocation, Element};
use fortlift_rt::prelude::*;

record! {
    struct Node {
        id: Var<i32> => set(7),
        name: Chars<4> => set(text("ab")),
        corner: Fixed![f64; -1..=1, 1..=2],
        values: Allocatable<f64, 1>,
        next: Pointer<Node, 0>,
    }
}

record! {
    struct Pair extends Node {
        node: Node,
        others: Fixed![Node; 1..=2],
    }
}

globals! {
    STEP: Var<i32> = Var::new(3);
}

fn counting(count: i32) -> Array<i32, 1> {
    Array::of(&(1..=count).collect::<Vec<_>>())
}

#[test]
#[expect(clippy::reversed_empty_ranges, reason = "the section steps backwards")]
fn overlapping_assignment_reads_the_old_values() {
    let a = counting(5);
    a.assign(&a.section::<1>(s![5..=1; -1]));
    a.section::<1>(s![2..]).assign(&a.section::<1>(s![..=4]));
    assert_eq!(a.to_vec(), [5, 5, 4, 3, 2]);
    assert_eq!(STEP.get(), 3);
}

#[test]
fn a_section_with_gaps_is_copied_in_and_out() {
    let a = counting(8);
    {
        let dummy = a.section::<1>(s![..; 2]).shape_mut([0..=1, 1..=STAR]);
        assert_eq!((dummy.get([1, 2]), dummy.extent(2)), (7, 2));
        dummy.write().set([0, 2], 0);
    }
    assert_eq!(a.to_vec(), [1, 2, 3, 4, 0, 6, 7, 8]);
    assert_eq!(a.starting_at([7]).to_vec(), [7, 8]);
}

#[test]
fn records_copy_allocatables_and_share_pointers() {
    let (first, target) = (Pair::new(), Boxed::new(&Node::new()));
    assert_eq!(Pair::INFO.links.len(), 6);
    assert_eq!(first.others.at([2]).name.bytes(), b"ab  ");
    first.others.at([2]).values.reassign(&Array::<f64, 1>::of(&[1.0, 2.0]));
    first.node.next.point_at(&*target);
    first.node.corner.set([-1, 2], 4.0);
    let second = first.copy();
    first.others.at([2]).values.fill(0.0);
    target.id.set(9);
    assert_eq!(second.others.at([2]).values.to_vec(), [1.0, 2.0]);
    assert_eq!(second.node.next.target().id.get(), 9);
    assert_eq!(second.node.corner.array().to_vec(), [0.0, 0.0, 0.0, 4.0, 0.0, 0.0]);
}

#[test]
fn polymorphic_arrays_keep_their_dynamic_type() {
    let nodes: Allocatable<Node, 1> = Allocatable::new();
    nodes.allocate_as::<Pair>([1..=3]);
    nodes.at_mut([2]).id.set(1);
    assert!(nodes.is::<Pair>() && nodes.extends::<Node>() && !nodes.is::<Node>());
    assert_eq!(nodes.project(|node| &node.id).to_vec(), [7, 1, 7]);
    let member = nodes.peek([3]).id.place().base;
    assert!(Allocation::containing(member).is_some());
    nodes.deallocate();
    assert!(Allocation::containing(member).is_none());
    assert_eq!(allocation_status(|| nodes.deallocate()), 1);
}

#[test]
fn a_running_extreme_passes_over_nan_as_max_does() {
    let values = [f64::NAN, 2.0, f64::NAN, -1.0, 5.0, f64::NAN];
    assert_eq!(values.into_iter().reduce(running_max), Some(5.0));
    assert_eq!(values.into_iter().reduce(running_min), Some(-1.0));
    let (greatest, least) = (Var::<f64>::new(f64::NAN), Var::<f64>::new(f64::NAN));
    for value in values {
        greatest.keep_max(value);
        least.keep_min(value);
    }
    assert_eq!((greatest.get(), least.get()), (5.0, -1.0));
}
