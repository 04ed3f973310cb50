! An array of records created on the device, whose members then travel one by one.
program created_records
  implicit none
  type bucket
    integer :: base
    integer, allocatable :: items(:)
  end type
  type(bucket) :: buckets(12)
  integer :: b, i
  !$acc enter data create(buckets)
  do b = 1, size(buckets)
    buckets(b)%base = 10*b
    allocate (buckets(b)%items(b + 2))
    !$acc update device(buckets(b)%base)
    !$acc enter data create(buckets(b)%items)
  end do
  !$acc parallel loop present(buckets)
  do b = 1, size(buckets)
    do i = 1, b + 2
      buckets(b)%items(i) = buckets(b)%base + i*i
    end do
  end do
  do b = 1, size(buckets)
    !$acc update self(buckets(b)%items(1:b + 2))
    !$acc exit data delete(buckets(b)%items)
  end do
  !$acc exit data delete(buckets)
  print '(12i6)', (sum(buckets(b)%items), b = 1, size(buckets))
end program
