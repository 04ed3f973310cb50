//! A program that goes wrong at run time says where, in Fortran's terms, after its output.

mod common;

use common::Folder;

const PROGRAM: &str = "\
module store
  real, allocatable :: levels(:)
  type cell
    real :: corner(0:3)
    real, pointer :: next
  end type
contains
  subroutine scale(factor)
    real, optional :: factor
    print *, 2 * factor
  end subroutine
end module
program wrong
  use store
  type(cell) :: cells(2)
  real :: grid(2, 3), row(2)
  character(8) :: word
  call get_command_argument(1, word)
  read (word, *) k
  print '(a)', 'started'
  nullify (cells(1)%next)
  if (k == 1) then
    do j = 1, 4
      grid(1, j) = j
    end do
  end if
  if (k == 2) levels(1) = 0
  if (k == 3) print *, cells(2)%corner(k + 1)
  if (k == 4) print *, cells(1)%next
  if (k == 5) print *, word(k:k + 4)
  if (k == 6) print *, 1 / (k - 6)
  if (k == 7) call scale()
  if (k == 8) deallocate (levels)
  if (k == 9) read (*, *) k
  if (k == 10) row = grid(1, :k - 7)
  if (k == 11) print '(i3)', row
  if (k == 12) open (9, file='absent', status='old')
end program
";

#[test]
fn failures_name_the_line_and_the_variable() {
    let folder = Folder::with(&[("wrong.f90", PROGRAM)]);
    let messages = [
        "24: error: subscript 4 in dimension 2 of `grid` is outside 1:3",
        "27: error: `levels` is not allocated",
        "28: error: subscript 4 in dimension 1 of `corner` is outside 0:3",
        "29: error: `next` is not allocated, associated",
        "30: error: substring 5:9 of `word` is outside 1:8",
        "31: error: attempt to divide by zero",
        "10: error: `factor` is not allocated, associated or present",
        "33: error: `levels` cannot be deallocated",
        "34: error: End of file (unit 5)",
        "35: error: an array of shape [3] is assigned to one of shape [2]",
        "36: error: Expected INTEGER for item 1 in formatted transfer, got REAL",
        "37: error: Cannot open file 'absent': No such file or directory",
    ];
    for (case, message) in (1..).zip(messages) {
        let finished = folder.fortlift(&format!("run wrong.f90 -- {case}")).with_status(2);
        assert_eq!(finished.stdout, "started\n");
        assert!(
            finished.stderr.contains(&format!("wrong.f90:{message}")),
            "{case}: {}",
            finished.stderr
        );
    }
}
