! cuRAND's device routines, under the name that OpenACC programs use.
module openacc_curand
  use curand_device
end module
