/* What the reference sees of the world, and what the verifier sees of the reference.
 *
 * FORTLIFT_VARIANT asks for a run that shows which results are not the program's to decide:
 * `elsewhere` has other clocks and another GPU; `up` and `down` round every operation that way. */
#define _GNU_SOURCE
#include <ISO_Fortran_binding.h>
#include <dlfcn.h>
#include <fenv.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>

static bool is_variant(const char *name) {
  const char *variant = getenv("FORTLIFT_VARIANT");
  return variant && !strcmp(variant, name);
}

void _gfortran_random_init(int repeatable, int image_distinct, int image);
void __real__gfortran_random_seed_i4(void *size, void *put, void *get);

__attribute__((constructor)) static void start(void) {
  _gfortran_random_init(1, 1, 0);
  if (is_variant("up")) fesetround(FE_UPWARD);
  if (is_variant("down")) fesetround(FE_DOWNWARD);
}

void __wrap__gfortran_random_seed_i4(void *size, void *put, void *get) {
  if (size || put || get) __real__gfortran_random_seed_i4(size, put, get);
  else _gfortran_random_init(1, 1, 0);
}

/* Notes that the program asked about the world. 1 in the `elsewhere` variant, else 0. */
int fortlift_elsewhere(void) {
  static bool noted;
  const char *path = getenv("FORTLIFT_ASKED");
  FILE *mark = path && !noted ? fopen(path, "w") : NULL;
  if (mark) fclose(mark);
  noted = true;
  return is_variant("elsewhere");
}

/* The microseconds by which a clock is ahead. No two intervals gain the same. */
static int64_t skew(const void *caller) {
  static int64_t ahead, calls;
  Dl_info library, program;
  bool is_programs = dladdr(caller, &library) && dladdr(&ahead, &program) &&
                     (library.dli_fbase == program.dli_fbase || strstr(library.dli_fname, "libgfortran") ||
                      strstr(library.dli_fname, "libgomp"));
  if (!is_programs || !fortlift_elsewhere()) return 0;
  return ahead += 1234567 + 76543 * (++calls % 97);
}

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))
/* More than a year, so that every field of a date changes. */
#define CALENDAR_SKEW ((int64_t)((400 * 24 + 5) * 3600 + 17 * 60 + 23) * 1000000)

static void advance(struct timeval *time, int64_t microseconds) {
  microseconds += time->tv_usec;
  time->tv_sec += microseconds / 1000000, time->tv_usec = microseconds % 1000000;
}

int clock_gettime(clockid_t clock, struct timespec *time) {
  int status = REAL(clock_gettime)(clock, time);
  int64_t ahead = skew(__builtin_return_address(0));
  struct timeval moved = {time->tv_sec, time->tv_nsec / 1000};
  advance(&moved, ahead + (ahead && clock == CLOCK_REALTIME ? CALENDAR_SKEW : 0));
  *time = (struct timespec){moved.tv_sec, moved.tv_usec * 1000 + time->tv_nsec % 1000};
  return status;
}

int gettimeofday(struct timeval *restrict time, void *restrict zone) {
  int status = REAL(gettimeofday)(time, zone);
  int64_t ahead = skew(__builtin_return_address(0));
  advance(time, ahead ? ahead + CALENDAR_SKEW : 0);
  return status;
}

time_t time(time_t *result) {
  time_t now = REAL(time)(NULL) + (skew(__builtin_return_address(0)) ? CALENDAR_SKEW / 1000000 : 0);
  return result ? *result = now : now;
}

int getrusage(__rusage_who_t who, struct rusage *usage) {
  int status = REAL(getrusage)(who, usage);
  advance(&usage->ru_utime, skew(__builtin_return_address(0)));
  return status;
}

double fortlift_seconds(void) {
  struct timespec now;
  REAL(clock_gettime)(CLOCK_MONOTONIC, &now);
  return now.tv_sec + 1e-9 * now.tv_nsec + 1e-6 * skew(&start);
}

/* For programs that declare NVTX's C functions themselves. */
__attribute__((weak)) int nvtxRangePushA(const char *name) { return 0; }
__attribute__((weak)) int nvtxRangePushEx(const void *event) { return 0; }
__attribute__((weak)) int nvtxRangePop(void) { return 0; }

/* The last two are what `mpi_f08` calls, in Open MPI and in MPICH. */
double mpi_wtime_(void) { return fortlift_seconds(); }
double MPI_Wtime(void) { return fortlift_seconds(); }
double mpi_wtime_f08_(void) { return fortlift_seconds(); }

/* Records a variable before or after a region, as the runtime's `library::fortlift_trace` does. */
void fortlift_trace_value(int point, int is_after, const CFI_cdesc_t *value) {
  enum { FIRST_CALLS = 4, FIRST_BYTES = 1 << 24, RECORD_BYTES = 256, MAX_ELEMENTS = 1 << 18, MAX_BYTES = 1 << 27 };
  static FILE *file;
  static int64_t *calls, points, written;
  const char *path = getenv("FORTLIFT_TRACE");
  if (!path || (!file && !(file = fopen(path, "w")))) return;
  for (; points <= point; ++points) calls = realloc(calls, (points + 1) * sizeof *calls), calls[points] = 0;
  int64_t call = calls[point] += !is_after, count = 1;
  if ((call > FIRST_CALLS && written >= FIRST_BYTES && call & (call - 1)) || written > MAX_BYTES) return;
  written += RECORD_BYTES;
  for (int d = 0; d < value->rank; ++d) count *= value->dim[d].extent > 0 ? value->dim[d].extent : 0;
  int64_t stride = (count + MAX_ELEMENTS - 1) / MAX_ELEMENTS | 1;
  int64_t header[] = {point, is_after, call, value->elem_len, count, stride, 0};
  fwrite(header, sizeof header, 1, file);
  for (int64_t element = 0; element < count; element += stride, written += value->elem_len) {
    const char *address = value->base_addr;
    int64_t rest = element;
    for (int d = 0; d < value->rank; rest /= value->dim[d++].extent) address += rest % value->dim[d].extent * value->dim[d].sm;
    fwrite_unlocked(address, value->elem_len, 1, file);
  }
  fflush(file);
}
