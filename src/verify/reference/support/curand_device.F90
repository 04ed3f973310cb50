! The generator is Fortran, so gfortran compiles the same text that is translated.
#define attributes(target)
#include "curand_device.inc"

module openacc_curand
  use curand_device
end module
