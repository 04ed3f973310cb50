! Procedures that each define the same sequence type share it; a different kind makes another type.
program sequence_types
  implicit none
  integer, parameter :: wp = 8
  type link
    sequence
    real(wp) :: weight
    type(link), pointer :: next
  end type
  type(link), target :: first, second
  second = link(0.25, null())
  first = link(1.5, second)
  call total(first)
  call narrow()
end program

subroutine total(list)
  implicit none
  type link
    sequence
    double precision :: weight
    type(link), pointer :: next
  end type
  type(link) :: list
  print '(f6.2)', list%weight + list%next%weight
end subroutine

subroutine narrow()
  implicit none
  integer, parameter :: wp = 4
  type link
    sequence
    real(wp) :: weight
    type(link), pointer :: next
  end type
  type(link) :: one
  one%weight = 0.1d0
  print '(i2, f14.11)', kind(one%weight), one%weight
end subroutine
