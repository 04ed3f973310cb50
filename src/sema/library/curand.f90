! cuRAND's host interface. Each routine takes its type from its array.
module curand
  use, intrinsic :: cuda_types, only: curandGenerator
  implicit none

  integer, parameter :: CURAND_STATUS_SUCCESS = 0, CURAND_RNG_PSEUDO_DEFAULT = 100
  integer, parameter :: CURAND_RNG_PSEUDO_XORWOW = 101, CURAND_RNG_PSEUDO_MRG32K3A = 121
  integer, parameter :: CURAND_RNG_PSEUDO_MTGP32 = 141, CURAND_RNG_PSEUDO_MT19937 = 142
  integer, parameter :: CURAND_RNG_PSEUDO_PHILOX4_32_10 = 161, CURAND_RNG_QUASI_DEFAULT = 200

  interface
    integer function curandCreateGenerator(generator, rng)
      type(*), dimension(..) :: generator
      integer, value :: rng
    end function
    integer function curandDestroyGenerator(generator)
      type(*), dimension(..), intent(in) :: generator
    end function
    integer function curandSetPseudoRandomGeneratorSeed(generator, seed)
      type(*), dimension(..), intent(in) :: generator
      integer(8), value :: seed
    end function
    integer function curandSetGeneratorOffset(generator, offset)
      type(*), dimension(..), intent(in) :: generator
      integer(8), value :: offset
    end function
    integer function curandSetStream(generator, stream)
      type(*), dimension(..), intent(in) :: generator
      integer(8), value :: stream
    end function
    integer function curandGenerate(generator, array, num, mean, stddev)
      type(*), dimension(..), intent(in) :: generator
      type(*), dimension(..) :: array
      integer(8), value :: num
      real(8), intent(in), optional :: mean, stddev
    end function
  end interface

  interface curandGenerateUniform
    procedure curandGenerate
  end interface
  interface curandGenerateUniformDouble
    procedure curandGenerate
  end interface
  interface curandGenerateNormal
    procedure curandGenerate
  end interface
  interface curandGenerateNormalDouble
    procedure curandGenerate
  end interface
end module
