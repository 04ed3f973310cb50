! cuFFT. Each transform takes its type from its arrays.
module cufft
  implicit none

  integer, parameter :: CUFFT_SUCCESS = 0, CUFFT_FORWARD = -1, CUFFT_INVERSE = 1
  integer, parameter :: CUFFT_R2C = 42, CUFFT_C2R = 44, CUFFT_C2C = 41
  integer, parameter :: CUFFT_D2Z = 106, CUFFT_Z2D = 108, CUFFT_Z2Z = 105

  interface
    integer function cufftCreate(plan)
      integer, intent(out) :: plan
    end function
    integer function cufftDestroy(plan)
      integer, value :: plan
    end function
    integer function cufftSetStream(plan, stream)
      integer, value :: plan
      integer(8), value :: stream
    end function
    integer function cufftPlan1d(plan, nx, ffttype, batch)
      integer, intent(out) :: plan
      integer, value :: nx, ffttype, batch
    end function
    integer function cufftPlan2d(plan, nx, ny, ffttype)
      integer, intent(out) :: plan
      integer, value :: nx, ny, ffttype
    end function
    integer function cufftPlan3d(plan, nx, ny, nz, ffttype)
      integer, intent(out) :: plan
      integer, value :: nx, ny, nz, ffttype
    end function
    integer function cufftPlanMany(plan, rank, n, inembed, istride, idist, onembed, ostride, odist, ffttype, batch)
      integer, intent(out) :: plan
      integer, value :: rank, istride, idist, ostride, odist, ffttype, batch
      type(*), dimension(..), intent(in) :: n, inembed, onembed
    end function
    integer function cufftMakePlan1d(plan, nx, ffttype, batch, worksize)
      integer, value :: plan, nx, ffttype, batch
      integer(8), intent(out) :: worksize
    end function
    integer function cufftMakePlan2d(plan, nx, ny, ffttype, worksize)
      integer, value :: plan, nx, ny, ffttype
      integer(8), intent(out) :: worksize
    end function
    integer function cufftMakePlan3d(plan, nx, ny, nz, ffttype, worksize)
      integer, value :: plan, nx, ny, nz, ffttype
      integer(8), intent(out) :: worksize
    end function
    integer function cufftMakePlanMany(plan, rank, n, inembed, istride, idist, onembed, ostride, odist, ffttype, batch, &
                                       worksize)
      integer, value :: plan, rank, istride, idist, ostride, odist, ffttype, batch
      type(*), dimension(..), intent(in) :: n, inembed, onembed
      integer(8), intent(out) :: worksize
    end function
    integer function cufftSetAutoAllocation(plan, autoallocate)
      integer, value :: plan, autoallocate
    end function
    integer function cufftSetWorkArea(plan, workarea)
      integer, value :: plan
      type(*), dimension(..), intent(in) :: workarea
    end function
    integer function cufftExecC2C(plan, idata, odata, direction)
      integer, value :: plan, direction
      type(*), dimension(..) :: idata, odata
    end function
    integer function cufftExecZ2Z(plan, idata, odata, direction)
      integer, value :: plan, direction
      type(*), dimension(..) :: idata, odata
    end function
    integer function cufftExecR2C(plan, idata, odata)
      integer, value :: plan
      type(*), dimension(..) :: idata, odata
    end function
    integer function cufftExecD2Z(plan, idata, odata)
      integer, value :: plan
      type(*), dimension(..) :: idata, odata
    end function
    integer function cufftExecC2R(plan, idata, odata)
      integer, value :: plan
      type(*), dimension(..) :: idata, odata
    end function
    integer function cufftExecZ2D(plan, idata, odata)
      integer, value :: plan
      type(*), dimension(..) :: idata, odata
    end function
  end interface
end module
