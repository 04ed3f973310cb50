module sending
  use mpi
contains
  subroutine post_total(part, total, request)
    real(8), intent(in) :: part
    real(8), intent(out) :: total
    integer, intent(out) :: request
    call mpi_iallreduce(part, total, 1, mpi_real8, mpi_sum, mpi_comm_world, request, ierr)
  end subroutine
end module

program main
  use sending
  integer, parameter :: n = 5000
  real(8), allocatable :: sent(:), got(:), grid(:, :)
  real(8) :: total, part
  integer :: rank, other, step
  integer :: requests(2)
  logical :: done
  call mpi_init(ierr)
  call mpi_comm_rank(mpi_comm_world, rank, ierr)
  other = 1 - rank
  allocate (sent(n), got(n), grid(2, n), source=0d0)

  ! Persistent requests read and write their buffers in calls that do not name them.
  call mpi_recv_init(got, n, mpi_real8, other, 0, mpi_comm_world, requests(1), ierr)
  call mpi_send_init(sent, n, mpi_real8, other, 0, mpi_comm_world, requests(2), ierr)
  do step = 1, 3
    !$acc kernels copyin(got) copyout(sent)
    sent = got + 10 * step + rank
    !$acc end kernels
    call mpi_startall(2, requests, ierr)
    call mpi_waitall(2, requests, mpi_statuses_ignore, ierr)
  end do
  if (rank == 0) print '(a,f6.1)', 'persistent', got(n)
  call mpi_request_free(requests(1), ierr)
  call mpi_request_free(requests(2), ierr)

  ! A kernel works on the interior while the halo arrives.
  deallocate (got)
  allocate (got(0:n), source=1d0)
  call mpi_irecv(got(0), 1, mpi_real8, other, 0, mpi_comm_world, requests(1), ierr)
  !$acc parallel loop
  do i = 1, n
    got(i) = 2 * got(i)
  end do
  call mpi_barrier(mpi_comm_world, ierr)
  call mpi_send(7d0, 1, mpi_real8, other, 0, mpi_comm_world, ierr)
  call mpi_wait(requests(1), mpi_status_ignore, ierr)
  if (rank == 0) print '(a,2f6.1)', 'overlap', got(0:1)

  ! Sections with gaps are copied, and the copies must outlast the call.
  grid(1, :) = rank + 3
  call mpi_irecv(grid(2, :), n, mpi_real8, other, 0, mpi_comm_world, requests(1), ierr)
  call mpi_isend(grid(1, :), n, mpi_real8, other, 0, mpi_comm_world, requests(2), ierr)
  call mpi_waitall(2, requests, mpi_statuses_ignore, ierr)
  if (rank == 0) print '(a,2f6.1)', 'sections', grid(:, n)

  ! A freed request's handle is used again.
  !$acc data copy(sent, got)
  !$acc host_data use_device(sent, got)
  do step = 1, 2
    call mpi_irecv(got(step), 1, mpi_real8, other, 0, mpi_comm_world, requests(1), ierr)
    call mpi_isend(sent, 1, mpi_real8, other, 0, mpi_comm_world, requests(2), ierr)
    call mpi_request_free(requests(2), ierr)
    done = .false.
    do while (.not. done)
      call mpi_test(requests(1), done, mpi_status_ignore, ierr)
    end do
  end do
  !$acc end host_data
  !$acc end data
  if (rank == 0) print '(a,2f6.1)', 'freed', got(1:2)

  part = rank + 1
  call post_total(part, total, requests(1))
  call mpi_wait(requests(1), mpi_status_ignore, ierr)
  if (rank == 0) print '(a,f6.1)', 'scalar', total
  call mpi_finalize(ierr)
end program
