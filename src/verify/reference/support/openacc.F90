! OpenACC's routines for one device that shares the host's memory.
#define ANY type(*), dimension(..)
#define ALIAS(name, specific) interface name; module procedure specific; end interface
module openacc
  use fortlift_common, only: fortlift_elsewhere
  implicit none
  private :: fortlift_elsewhere, nothing, yes, default_queue

  integer, parameter :: openacc_version = 202211
  integer, parameter :: acc_device_kind = 4, acc_handle_kind = 4
  integer, parameter :: acc_device_property = 4, acc_device_property_kind = 4
  integer, parameter :: acc_device_none = 0, acc_device_default = 1, acc_device_host = 2
  integer, parameter :: acc_device_not_host = 3, acc_device_nvidia = 4, acc_device_current = 10
  integer, parameter :: acc_device_radeon = 8
  integer, parameter :: acc_async_noval = -1, acc_async_sync = -2, acc_async_default = -3
  integer, parameter :: acc_property_memory = 1, acc_property_free_memory = 2
  integer, parameter :: acc_property_shared_memory_support = 3
  integer, parameter :: acc_property_name = 4, acc_property_vendor = 5, acc_property_driver = 6
  integer :: default_queue = acc_async_noval

  ALIAS(acc_copyin, nothing)
  ALIAS(acc_pcopyin, nothing)
  ALIAS(acc_present_or_copyin, nothing)
  ALIAS(acc_create, nothing)
  ALIAS(acc_pcreate, nothing)
  ALIAS(acc_present_or_create, nothing)
  ALIAS(acc_copyout, nothing)
  ALIAS(acc_copyout_finalize, nothing)
  ALIAS(acc_delete, nothing)
  ALIAS(acc_delete_finalize, nothing)
  ALIAS(acc_update_device, nothing)
  ALIAS(acc_update_self, nothing)
  ALIAS(acc_update_host, nothing)
  ALIAS(acc_attach, nothing)
  ALIAS(acc_detach, nothing)
  ALIAS(acc_detach_finalize, nothing)
  ALIAS(acc_copyin_async, nothing)
  ALIAS(acc_create_async, nothing)
  ALIAS(acc_copyout_async, nothing)
  ALIAS(acc_copyout_finalize_async, nothing)
  ALIAS(acc_delete_async, nothing)
  ALIAS(acc_delete_finalize_async, nothing)
  ALIAS(acc_update_device_async, nothing)
  ALIAS(acc_update_self_async, nothing)
  ALIAS(acc_update_host_async, nothing)
  ALIAS(acc_attach_async, nothing)
  ALIAS(acc_detach_async, nothing)
  ALIAS(acc_detach_finalize_async, nothing)
  ALIAS(acc_updatein, nothing)
  ALIAS(acc_updateout, nothing)
  ALIAS(acc_set_cuda_stream, nothing)
  ALIAS(acc_wait, nothing)
  ALIAS(acc_wait_all, nothing)
  ALIAS(acc_wait_async, nothing)
  ALIAS(acc_wait_all_async, nothing)
  ALIAS(acc_async_wait, nothing)
  ALIAS(acc_async_wait_all, nothing)
  ALIAS(acc_init, nothing)
  ALIAS(acc_init_device, nothing)
  ALIAS(acc_shutdown, nothing)
  ALIAS(acc_shutdown_device, nothing)
  ALIAS(acc_set_device_num, nothing)
  ALIAS(acc_set_device_type, nothing)
  ALIAS(acc_set_device, nothing)
  ALIAS(acc_map_data, nothing)
  ALIAS(acc_unmap_data, nothing)
  ALIAS(acc_is_present, yes)
  ALIAS(acc_async_test, yes)
  ALIAS(acc_async_test_all, yes)
  ALIAS(acc_get_device, acc_get_device_type)
contains
  subroutine nothing(a, len, async)
    ANY, optional :: a, len, async
  end subroutine

  logical function yes(a, len)
    ANY, optional :: a, len
    yes = .true.
  end function

  integer function acc_get_num_devices(devicetype)
    integer, intent(in) :: devicetype
    acc_get_num_devices = merge(0, 1 + fortlift_elsewhere(), devicetype == acc_device_none)
  end function

  integer function acc_get_device_type()
    acc_get_device_type = acc_device_nvidia
  end function

  integer function acc_get_device_num(devicetype)
    integer, intent(in) :: devicetype
    acc_get_device_num = 0
  end function

  ! Directives are inert here, so all code runs on the host.
  pure logical function acc_on_device(devicetype)
    integer, intent(in) :: devicetype
    acc_on_device = devicetype == acc_device_host
  end function

  integer(8) function acc_get_cuda_stream(async)
    integer, intent(in) :: async
    acc_get_cuda_stream = 0
  end function

  integer function acc_get_default_async()
    acc_get_default_async = default_queue
  end function

  subroutine acc_set_default_async(async)
    integer, intent(in) :: async
    default_queue = async
  end subroutine

  integer(8) function acc_get_property(devicenum, devicetype, property)
    integer, intent(in) :: devicenum, devicetype, property
    ! On the other GPU the used memory differs too, and so do the low 32 bits of each figure.
    acc_get_property = merge(2_8**33 + (3 - property)*487654144_8*fortlift_elsewhere(), 0_8, &
      property <= acc_property_free_memory)
  end function

  subroutine acc_get_property_string(devicenum, devicetype, property, string)
    integer, intent(in) :: devicenum, devicetype, property
    character(*), intent(out) :: string
    string = merge('another  ', 'reference', fortlift_elsewhere() == 1)
  end subroutine
end module
