/* CUDA's threads, run one at a time.
 *
 * A launch is rewritten as `do while (fortlift_thread()); call kernel(...); end do`. Every thread
 * runs on the caller's stack. One that must wait has its part of the stack copied away, and the
 * next starts by returning from fortlift_thread once more. */
#undef _FORTIFY_SOURCE
#include <alloca.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { WARP = 32, MAX_THREADS = 1024, SHARED_BYTES = 1 << 18, INVALID_CONFIGURATION = 9 };

typedef struct { int x, y, z; } Dim3;
typedef struct { jmp_buf jump; char *copy; size_t size; } Context;
typedef enum { NEW, READY, DONE, AT_WARP, AT_BLOCK, AT_GRID } State;
typedef struct { State state; Context *context; int64_t offered; } Thread;
typedef struct Shared { struct Shared *next; int key; _Alignas(16) char bytes[]; } Shared;
typedef struct Block { struct Block *next; int64_t index; Shared *shared; Thread threads[]; } Block;

Dim3 fortlift_threadidx, fortlift_blockidx, fortlift_blockdim, fortlift_griddim;
int fortlift_last_error;

static int64_t blocks, started;
static int size, running;
static Block *block, *parked, **parked_end = &parked;
static char *base;
static Context spawn;
/* What the threads offered at the last warp operation and at the last barrier. */
static int64_t lanes[WARP];
static uint32_t lanes_present;
static int votes, voters;

static Dim3 point(int64_t index, Dim3 extent) {
  return (Dim3){index % extent.x + 1, index / extent.x % extent.y + 1, index / extent.x / extent.y + 1};
}

__attribute__((noinline)) static void save(Context *context) {
  char *top = __builtin_frame_address(0);
  context->size = base - top;
  context->copy = memcpy(realloc(context->copy, context->size), top, context->size);
}

__attribute__((noinline, noreturn)) static void restore(Context *context, volatile char *floor) {
  *floor = 0;
  memcpy(base - context->size, context->copy, context->size);
  _longjmp(context->jump, 1);
}

/* Moves below the part of the stack that is about to be overwritten. */
__attribute__((noinline, noreturn)) static void resume(Context *context) {
  restore(context, alloca(context->size + 256));
}

/* Wakes the threads of `first..last` that wait in `state`, and says whether there were any. */
static bool release(int first, int last, State state) {
  int woken = 0, yes = 0;
  uint32_t present = 0;
  for (int t = first; t < last; ++t) {
    Thread *thread = &block->threads[t];
    if (thread->state != state) continue;
    thread->state = READY;
    ++woken;
    yes += thread->offered != 0;
    if (state == AT_WARP) present |= 1u << t % WARP, lanes[t % WARP] = thread->offered;
  }
  if (woken && state == AT_WARP) lanes_present = present;
  if (woken && state == AT_BLOCK) votes = yes, voters = woken;
  return woken;
}

/* Parks or frees the block, and takes another if one is left. */
static bool next_block(void) {
  if (block && release(0, size, AT_GRID)) {
    block->next = NULL;
    *parked_end = block;
    parked_end = &block->next;
  } else if (block) {
    for (int t = 0; t < size; ++t) {
      if (block->threads[t].context) free(block->threads[t].context->copy);
      free(block->threads[t].context);
    }
    for (Shared *shared = block->shared, *next; shared; shared = next) next = shared->next, free(shared);
    free(block);
  }
  if (started < blocks) {
    block = calloc(1, sizeof(Block) + size * sizeof(Thread));
    block->index = started++;
  } else if ((block = parked) && !(parked = block->next)) {
    parked_end = &parked;
  }
  if (block) fortlift_blockidx = point(block->index, fortlift_griddim);
  return block;
}

/* Picks the next thread: each warp runs as far as it can before the next one does. */
static Thread *schedule(void) {
  for (int t = running + 1;; ++t) {
    int warp = (t - 1) / WARP * WARP;
    if (block && (t % WARP == 0 || t == size) && release(warp, t, AT_WARP)) t = warp;
    if (!block || t == size) {
      if (!(block && release(0, size, AT_BLOCK)) && !next_block()) return NULL;
      t = 0;
    }
    if (block->threads[t].state <= READY) {
      fortlift_threadidx = point(running = t, fortlift_blockdim);
      return &block->threads[t];
    }
  }
}

void fortlift_begin_launch(const Dim3 *grid, const Dim3 *threads) {
  int64_t count = (int64_t)threads->x * threads->y * threads->z;
  bool valid = threads->x > 0 && threads->y > 0 && threads->z > 0 && threads->z <= 64 && count <= MAX_THREADS &&
               grid->x > 0 && grid->y > 0 && grid->z > 0 && grid->y < 65536 && grid->z < 65536;
  if (!valid) fortlift_last_error = INVALID_CONFIGURATION;
  fortlift_griddim = *grid, fortlift_blockdim = *threads;
  blocks = valid ? (int64_t)grid->x * grid->y * grid->z : 0;
  size = count, started = 0, base = NULL;
}

/* Ends the running thread, if there is one. True when the caller is to run the kernel again. */
bool fortlift_thread(void) {
  if (base) {
    block->threads[running].state = DONE;
  } else {
    base = __builtin_dwarf_cfa();
    if (_setjmp(spawn.jump)) return true;
    save(&spawn);
  }
  Thread *next = schedule();
  if (next && next->state == READY) resume(next->context);
  return next;
}

static void wait_in(State state, int64_t offered) {
  Thread *thread = &block->threads[running];
  thread->state = state, thread->offered = offered;
  if (!thread->context) thread->context = calloc(1, sizeof(Context));
  if (_setjmp(thread->context->jump)) return;
  save(thread->context);
  Thread *next = schedule();
  resume(next->state == NEW ? &spawn : next->context);
}

/* A barrier. Gives how many threads offered a non-zero vote, and how many took part. */
void fortlift_sync_block(int vote, int *yes, int *all) {
  wait_in(AT_BLOCK, vote);
  *yes = votes, *all = voters;
}

void fortlift_sync_grid(void) { wait_in(AT_GRID, 0); }

int fortlift_lane(void) { return running % WARP; }

/* What lane `source`, counted from 0, offers. */
int64_t fortlift_shuffle(int64_t offered, int source) {
  wait_in(AT_WARP, offered);
  return lanes_present >> source & 1 ? lanes[source] : offered;
}

/* The lanes that offer `wanted`. */
uint32_t fortlift_match(int64_t offered, int64_t wanted) {
  wait_in(AT_WARP, offered);
  uint32_t mask = 0;
  for (int lane = 0; lane < WARP; ++lane) mask |= (uint32_t)(lanes[lane] == wanted) << lane;
  return mask & lanes_present;
}

/* The block's storage for one shared variable. All assumed-size arrays have key 0. */
intptr_t fortlift_shared(int key) {
  Shared **link = &block->shared;
  while (*link && (*link)->key != key) link = &(*link)->next;
  if (!*link) {
    *link = malloc(sizeof(Shared) + SHARED_BYTES);
    **link = (Shared){NULL, key};
  }
  return (intptr_t)(*link)->bytes;
}
