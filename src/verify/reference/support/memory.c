/* The copies and sets of `cudafor`, whose counts are elements of any type. */
#include <ISO_Fortran_binding.h>
#include <stdint.h>
#include <string.h>

typedef const CFI_cdesc_t *Any;

static int64_t integer(Any value) {
  return value->elem_len == 8 ? *(int64_t *)value->base_addr : *(int32_t *)value->base_addr;
}

int fortlift_memcpy(Any to, Any from, Any count) {
  memmove(to->base_addr, from->base_addr, integer(count) * to->elem_len);
  return 0;
}

int fortlift_memcpy_peer(Any to, Any to_device, Any from, Any from_device, Any count) {
  return fortlift_memcpy(to, from, count);
}

int fortlift_memcpy_2d(Any to, Any to_pitch, Any from, Any from_pitch, Any width, Any height) {
  size_t size = to->elem_len;
  for (int64_t row = 0; row < integer(height); ++row) {
    memmove((char *)to->base_addr + row * integer(to_pitch) * size,
            (char *)from->base_addr + row * integer(from_pitch) * size, integer(width) * size);
  }
  return 0;
}

int fortlift_memset(Any to, Any value, Any count) {
  for (int64_t at = 0; at < integer(count); ++at) {
    memcpy((char *)to->base_addr + at * to->elem_len, value->base_addr, to->elem_len);
  }
  return 0;
}
