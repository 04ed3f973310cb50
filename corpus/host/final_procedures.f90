! Pins when final procedures run, and frees a long allocatable list.
module handles
  implicit none
  type handle
    integer :: id = 0
  contains
    final :: close_one, close_all
  end type handle
  type owner
    type(handle) :: inside
    type(handle), allocatable :: attached
  end type owner
  type link
    type(link), allocatable :: next
  end type link
contains
  subroutine close_one(h)
    type(handle), intent(inout) :: h
    print *, 'close', h%id
  end subroutine
  subroutine close_all(h)
    type(handle), intent(inout) :: h(:)
    print *, 'close all', h%id
  end subroutine
  subroutine reopen(h)
    type(handle), intent(out) :: h
    h%id = 7
  end subroutine
  subroutine scoped(early)
    logical, intent(in) :: early
    type(handle) :: local
    local%id = 1
    if (early) return
    call reopen(local)
  end subroutine
end module handles

program finals
  use handles
  implicit none
  type(handle), allocatable :: several(:)
  type(owner), pointer :: o
  type(link), allocatable :: head, new
  type(handle) :: kept
  integer :: i
  call scoped(.true.)
  call scoped(.false.)
  allocate (several(2))
  several%id = [3, 4]
  deallocate (several)
  allocate (o)
  o%inside%id = 5
  deallocate (o)
  do i = 1, 20000
    allocate (new)
    call move_alloc(head, new%next)
    call move_alloc(new, head)
  end do
  deallocate (head)
  kept%id = 6
  print *, allocated(head), kept%id
end program finals
