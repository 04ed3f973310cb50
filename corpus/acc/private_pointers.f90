! Private pointers and records in compute regions.
program private_pointers
  implicit none
  type :: node
    integer :: weight
    type(node), pointer :: next => null()
  end type
  type :: patch
    real, pointer :: values(:, :)
  end type
  type :: scratch
    real :: levels(4)
    real, allocatable :: unused(:)
  end type
  type(node), pointer :: head, link
  type(patch), target :: patches(4)
  type(patch), pointer :: mine
  type(scratch) :: work
  real, pointer :: column(:)
  integer :: totals(3), i
  real :: sums(4)

  head => null()
  do i = 1, 5
    allocate(link)
    link = node(i, head)
    head => link
  end do
  ! Each iteration walks the list.
  !$acc parallel loop private(link)
  do i = 1, 3
    totals(i) = 0
    link => head
    do while (associated(link))
      totals(i) = totals(i) + link%weight * i
      link => link%next
    end do
  end do
  print '(3i4)', totals

  do i = 1, 4
    allocate(patches(i)%values(5, 3), source=real(i))
  end do
  !$acc parallel loop private(mine, column, work)
  do i = 1, 4
    mine => patches(i)
    column => mine%values(:, 2)
    column = column * 3 + [1, 2, 3, 4, 5]
    work%levels = column(2:)
    sums(i) = sum(work%levels)
  end do
  print '(5f6.1)', patches(3)%values, sums
end program
