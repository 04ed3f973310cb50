! The OpenACC run-time library, for one device whose work stays in order.
module openacc
  use, intrinsic :: iso_c_binding, only: c_devptr, c_ptr
  implicit none
  private :: c_ptr, acc_init_default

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

  interface
    subroutine acc_copyin(a, len)
      type(*), dimension(..) :: a
      integer(8), intent(in), optional :: len
    end subroutine
    subroutine acc_create(a, len)
      type(*), dimension(..) :: a
      integer(8), intent(in), optional :: len
    end subroutine
    subroutine acc_copyout(a, len)
      type(*), dimension(..) :: a
      integer(8), intent(in), optional :: len
    end subroutine
    subroutine acc_copyout_finalize(a, len)
      type(*), dimension(..) :: a
      integer(8), intent(in), optional :: len
    end subroutine
    subroutine acc_delete(a, len)
      type(*), dimension(..) :: a
      integer(8), intent(in), optional :: len
    end subroutine
    subroutine acc_delete_finalize(a, len)
      type(*), dimension(..) :: a
      integer(8), intent(in), optional :: len
    end subroutine
    subroutine acc_update_device(a, len)
      type(*), dimension(..) :: a
      integer(8), intent(in), optional :: len
    end subroutine
    subroutine acc_update_self(a, len)
      type(*), dimension(..) :: a
      integer(8), intent(in), optional :: len
    end subroutine
    logical function acc_is_present(a, len)
      type(*), dimension(..), intent(in) :: a
      integer(8), intent(in), optional :: len
    end function
    subroutine acc_map_data(a, device, len)
      type(*), dimension(..) :: a, device
      integer(8), value :: len
    end subroutine
    subroutine acc_unmap_data(a)
      type(*), dimension(..) :: a
    end subroutine
    subroutine acc_free(device)
      type(*), dimension(..) :: device
    end subroutine
    subroutine acc_memcpy_to_device(device, host, bytes, async)
      type(*), dimension(..) :: device
      type(*), dimension(..), intent(in) :: host
      integer(8), value :: bytes
      integer, intent(in), optional :: async
    end subroutine
    subroutine acc_memcpy_from_device(host, device, bytes, async)
      type(*), dimension(..) :: host
      type(*), dimension(..), intent(in) :: device
      integer(8), value :: bytes
      integer, intent(in), optional :: async
    end subroutine
    subroutine acc_memcpy_device(dest, src, bytes, async)
      type(*), dimension(..) :: dest
      type(*), dimension(..), intent(in) :: src
      integer(8), value :: bytes
      integer, intent(in), optional :: async
    end subroutine
    subroutine acc_memcpy_d2d(dest, src, bytes, dev_dest, dev_src, async)
      type(*), dimension(..) :: dest
      type(*), dimension(..), intent(in) :: src
      integer(8), value :: bytes
      integer, value :: dev_dest, dev_src
      integer, intent(in), optional :: async
    end subroutine
    subroutine acc_attach(pointer, async)
      type(*), dimension(..), intent(in) :: pointer
      integer, intent(in), optional :: async
    end subroutine
    subroutine acc_wait(arg, async)
      integer, intent(in), optional :: arg, async
    end subroutine
    logical function acc_async_test(arg)
      integer, intent(in), optional :: arg
    end function
    subroutine acc_set_default_async(async)
      integer, value :: async
    end subroutine
    integer function acc_get_default_async()
    end function
    subroutine acc_init(devicetype)
      integer, value :: devicetype
    end subroutine
    subroutine acc_set_device_type(devicetype)
      integer, value :: devicetype
    end subroutine
    subroutine acc_set_device_num(devicenum, devicetype)
      integer, value :: devicenum, devicetype
    end subroutine
    integer function acc_get_num_devices(devicetype)
      integer, value :: devicetype
    end function
    integer function acc_get_device_type()
    end function
    integer function acc_get_device_num(devicetype)
      integer, value :: devicetype
    end function
    integer(8) function acc_get_property(devicenum, devicetype, property)
      integer, value :: devicenum, devicetype, property
    end function
    subroutine acc_get_property_string(devicenum, devicetype, property, string)
      integer, value :: devicenum, devicetype, property
      character(*), intent(out) :: string
    end subroutine
    attributes(host,device) pure logical function acc_on_device(devicetype)
      integer, value :: devicetype
    end function
    integer(8) function acc_get_cuda_stream(async)
      integer, value :: async
    end function
    subroutine acc_set_cuda_stream(async, stream)
      integer, value :: async
      integer(8), value :: stream
    end subroutine
    integer(8) function acc_allocate_bytes(bytes)
      integer(8), value :: bytes
    end function
    integer(8) function acc_mapped_address(a)
      type(*), dimension(..), intent(in) :: a
    end function
    subroutine acc_copyin_async(a, len, async)
      type(*), dimension(..) :: a
      integer(8), intent(in), optional :: len, async
    end subroutine
    subroutine acc_create_async(a, len, async)
      type(*), dimension(..) :: a
      integer(8), intent(in), optional :: len, async
    end subroutine
    subroutine acc_copyout_async(a, len, async)
      type(*), dimension(..) :: a
      integer(8), intent(in), optional :: len, async
    end subroutine
    subroutine acc_copyout_finalize_async(a, len, async)
      type(*), dimension(..) :: a
      integer(8), intent(in), optional :: len, async
    end subroutine
    subroutine acc_delete_async(a, len, async)
      type(*), dimension(..) :: a
      integer(8), intent(in), optional :: len, async
    end subroutine
    subroutine acc_delete_finalize_async(a, len, async)
      type(*), dimension(..) :: a
      integer(8), intent(in), optional :: len, async
    end subroutine
    subroutine acc_update_device_async(a, len, async)
      type(*), dimension(..) :: a
      integer(8), intent(in), optional :: len, async
    end subroutine
    subroutine acc_update_self_async(a, len, async)
      type(*), dimension(..) :: a
      integer(8), intent(in), optional :: len, async
    end subroutine
  end interface
  private :: acc_allocate_bytes, acc_mapped_address

  interface acc_pcopyin
    procedure acc_copyin
  end interface
  interface acc_present_or_copyin
    procedure acc_copyin
  end interface
  interface acc_pcreate
    procedure acc_create
  end interface
  interface acc_present_or_create
    procedure acc_create
  end interface
  interface acc_update_host
    procedure acc_update_self
  end interface
  interface acc_updateout
    procedure acc_update_self
  end interface
  interface acc_updatein
    procedure acc_update_device
  end interface
  interface acc_update_host_async
    procedure acc_update_self_async
  end interface
  interface acc_memcpy_to_device_async
    procedure acc_memcpy_to_device
  end interface
  interface acc_memcpy_from_device_async
    procedure acc_memcpy_from_device
  end interface
  interface acc_memcpy_device_async
    procedure acc_memcpy_device
  end interface
  interface acc_memcpy_d2d_async
    procedure acc_memcpy_d2d
  end interface
  interface acc_attach_async
    procedure acc_attach
  end interface
  interface acc_detach
    procedure acc_attach
  end interface
  interface acc_detach_async
    procedure acc_attach
  end interface
  interface acc_detach_finalize
    procedure acc_attach
  end interface
  interface acc_detach_finalize_async
    procedure acc_attach
  end interface
  interface acc_wait_all
    procedure acc_wait
  end interface
  interface acc_wait_async
    procedure acc_wait
  end interface
  interface acc_wait_all_async
    procedure acc_wait
  end interface
  interface acc_async_wait
    procedure acc_wait
  end interface
  interface acc_async_wait_all
    procedure acc_wait
  end interface
  interface acc_shutdown
    procedure acc_wait
  end interface
  interface acc_shutdown_device
    procedure acc_wait
  end interface
  interface acc_async_test_all
    procedure acc_async_test
  end interface
  interface acc_init
    procedure acc_init, acc_init_default
  end interface
  interface acc_init_device
    procedure acc_set_device_num
  end interface
  interface acc_set_device
    procedure acc_set_device_type
  end interface
  interface acc_get_device
    procedure acc_get_device_type
  end interface
contains
  ! Older compilers let the device type be left out.
  subroutine acc_init_default()
    call acc_init(acc_device_default)
  end subroutine

  type(c_devptr) function acc_malloc(bytes)
    integer(8), value :: bytes
    acc_malloc = c_devptr(acc_allocate_bytes(bytes))
  end function

  ! A device address is the host address of the data that it mirrors.
  type(c_devptr) function acc_deviceptr(a)
    type(*), dimension(..), intent(in) :: a
    acc_deviceptr = c_devptr(acc_mapped_address(a))
  end function

  type(c_ptr) function acc_hostptr(device)
    type(*), dimension(..), intent(in) :: device
    acc_hostptr = c_ptr(acc_mapped_address(device))
  end function
end module
