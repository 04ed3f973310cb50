! Pins non-blocking transfers of device data: two receives into one array, completed after
! their host_data region has ended, and reductions.
program halos
  use mpi
  implicit none
  integer :: error, rank, ranks, other, requests(4), i
  real(8) :: u(0:5), total(2), most(6)
  call mpi_init(error)
  call mpi_comm_rank(mpi_comm_world, rank, error)
  call mpi_comm_size(mpi_comm_world, ranks, error)
  other = mod(rank + 1, ranks)
  u = -1
  !$acc data copy(u) copyout(total, most)
  !$acc parallel loop
  do i = 1, 4
    u(i) = 10 * rank + i
  end do
  !$acc host_data use_device(u)
  call mpi_irecv(u(0), 1, mpi_real8, other, 1, mpi_comm_world, requests(1), error)
  call mpi_irecv(u(5), 1, mpi_real8, other, 2, mpi_comm_world, requests(2), error)
  call mpi_isend(u(4), 1, mpi_real8, other, 1, mpi_comm_world, requests(3), error)
  call mpi_isend(u(1), 1, mpi_real8, other, 2, mpi_comm_world, requests(4), error)
  !$acc end host_data
  !$acc parallel loop
  do i = 2, 3
    u(i) = -u(i)
  end do
  call mpi_waitall(4, requests, mpi_statuses_ignore, error)
  !$acc serial
  total(1) = u(0)
  total(2) = u(5)
  !$acc end serial
  !$acc host_data use_device(total)
  call mpi_allreduce(mpi_in_place, total, 2, mpi_real8, mpi_sum, mpi_comm_world, error)
  !$acc end host_data
  !$acc host_data use_device(u, most)
  call mpi_iallreduce(u, most, 6, mpi_real8, mpi_max, mpi_comm_world, requests(1), error)
  !$acc end host_data
  call mpi_wait(requests(1), mpi_status_ignore, error)
  !$acc end data
  if (rank == 0) print '(8f6.1)', u, total, most
  call mpi_finalize(error)
end program halos
