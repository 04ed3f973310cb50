! PGI's older name for the OpenACC library, with its questions about memory.
module accel_lib
  use openacc
  implicit none
contains
  integer(8) function acc_get_memory()
    acc_get_memory = acc_get_property(0, acc_device_current, acc_property_memory)
  end function

  integer(8) function acc_get_free_memory()
    acc_get_free_memory = acc_get_property(0, acc_device_current, acc_property_free_memory)
  end function
end module
