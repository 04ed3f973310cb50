// Hand-written CUDA for the programs in this folder, timed the same way (wall clock around the steps).
// "port" is a careful loop-for-loop port; "tuned" also fuses loops, stages through shared memory or packs transfers.
// Build: nvcc -O3 -arch=native handwritten.cu. These are timing baselines: inputs are similar, not identical.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define CHECK(call) do { if (cudaError_t e = (call)) { printf("%s: %s\n", #call, cudaGetErrorString(e)); exit(1); } } while (0)
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
static unsigned blocks(size_t n, int width = 256) { return (n + width - 1) / width; }

template <class Step> void measure(const char *label, int n, int steps, Step step) {
  step();
  CHECK(cudaDeviceSynchronize());
  auto start = std::chrono::steady_clock::now();
  for (int s = 0; s < steps; s++) step();
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaGetLastError());
  std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;
  printf("us_per_step %-24s n=%-6d %12.2f\n", label, n, took.count() / steps);
}

__global__ void fill(double *a, size_t n, double base, double step) {
  size_t i = THREAD;
  if (i < n) a[i] = base + step * (i * 7 % 101);
}

struct Field {
  double *p;
  Field(size_t n, double base = 1, double step = 0.01) {
    CHECK(cudaMalloc(&p, n * 8));
    fill<<<blocks(n), 256>>>(p, n, base, step);
  }
  Field(const Field &) = delete;
  ~Field() { cudaFree(p); }
};

__global__ void column(float *u, int n) {
  int c = THREAD, i = c % n, j = c / n;
  if (j >= n) return;
  for (int k = 0; k < 21; k++) {
    float w = 3.f * (k + 1) * (i + 1) + (j + 1);
    u[i + (size_t)n * (k + 21 * j)] = w * w;
  }
}

// The mapping that the directives ask for: one block per column, its threads along k.
__global__ void column_as_directed(float *u, int n) {
  __shared__ float work[21];
  int i = blockIdx.x % n, j = blockIdx.x / n, k = threadIdx.x;
  if (k < 21) work[k] = 3.f * (k + 1) * (i + 1) + (j + 1);
  __syncthreads();
  if (k < 21) u[i + (size_t)n * (k + 21 * j)] = work[k] * work[k];
}

constexpr int NZ = 64;

__device__ void diffuse(double *__restrict__ t, const double *__restrict__ kappa, size_t stride) {
  double upper[NZ], pivot = 1 / (1 + kappa[0]), last = t[0] * pivot;
  upper[0] = -kappa[0] * pivot;
  t[0] = last;
  for (int k = 1; k < NZ; k++) {
    double below = kappa[(k - 1) * stride], here = kappa[k * stride];
    pivot = 1 / (1 + below + here + below * upper[k - 1]);
    upper[k] = -here * pivot;
    t[k * stride] = last = (t[k * stride] + below * last) * pivot;
  }
  for (int k = NZ - 2; k >= 0; k--) t[k * stride] = last = t[k * stride] - upper[k] * last;
}

__global__ void solve(double *t, const double *kappa, int columns, size_t column_stride, size_t level_stride) {
  int c = THREAD;
  if (c < columns) diffuse(t + c * column_stride, kappa + c * column_stride, level_stride);
}

// One warp stages 32 columns in shared memory, so that global traffic is coalesced in either layout.
template <bool LevelFirst> __global__ void solve_staged(double *t, const double *__restrict__ kappa, size_t columns) {
  __shared__ double st[NZ][33], sk[NZ][33];
  size_t first = blockIdx.x * 32;
  int lane = threadIdx.x;
  auto each = [&](auto move) {
#pragma unroll 32
    for (int r = 0; r < NZ; r++) {
      int k = LevelFirst ? (r % 2) * 32 + lane : r, c = LevelFirst ? r / 2 : lane;
      if (first + c < columns) move(k, c, LevelFirst ? (first + c) * NZ + k : k * columns + first + c);
    }
  };
  each([&](int k, int c, size_t g) { st[k][c] = t[g], sk[k][c] = kappa[g]; });
  __syncwarp();
  double below = 0, upper = 0, last = 0;
  for (int k = 0; k < NZ; k++) {
    double here = sk[k][lane], pivot = 1 / (1 + below + here + below * upper);
    sk[k][lane] = upper = -here * pivot;
    st[k][lane] = last = (st[k][lane] + below * last) * pivot;
    below = here;
  }
  for (int k = NZ - 2; k >= 0; k--) st[k][lane] = last = st[k][lane] - sk[k][lane] * last;
  __syncwarp();
  each([&](int k, int c, size_t g) { t[g] = st[k][c]; });
}

__global__ void triad(double *a, const double *__restrict__ b, const double *__restrict__ c, int n) {
  int i = THREAD;
  if (i < n) a[i] = b[i] + 0.4 * c[i];
}

template <class Op> __device__ double block_reduce(double v, Op op) {
  __shared__ double partial[8];
  for (int d = 16; d; d /= 2) v = op(v, __shfl_down_sync(~0u, v, d));
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = v;
  __syncthreads();
  if (threadIdx.x == 0) for (int w = 1; w < 8; w++) v = op(v, partial[w]);
  return v;
}

__global__ void dot(const double *a, const double *b, int n, double *total) {
  double v = 0;
#pragma unroll 4
  for (int i = THREAD; i < n; i += gridDim.x * blockDim.x) v += a[i] * b[i];
  v = block_reduce(v, [](double x, double y) { return x + y; });
  if (threadIdx.x == 0) atomicAdd(total, v);
}

__global__ void relax(const double *__restrict__ old, double *__restrict__ next, int n, double *change) {
  int i = THREAD + 1, w = n + 2;
  double v = 0;
  if (i <= n)
    for (int j = blockIdx.y * 8 + 1; j <= min(n, blockIdx.y * 8 + 8); j++) {
      size_t g = i + (size_t)w * j;
      double mean = 0.25 * (old[g - 1] + old[g + 1] + old[g - w] + old[g + w]);
      next[g] = mean;
      v = fmax(v, fabs(mean - old[g]));
    }
  v = block_reduce(v, [](double x, double y) { return fmax(x, y); });
  if (threadIdx.x == 0) atomicMax((unsigned long long *)change, __double_as_longlong(v));
}

__global__ void copy_back(double *old, const double *__restrict__ next, int n) {
  int i = THREAD + 1;
  size_t g = i + (size_t)(n + 2) * (blockIdx.y + 1);
  if (i <= n) old[g] = next[g];
}

template <class Body> __global__ void each_element(int n, Body body) {
  int i = THREAD;
  if (i < n) body(i);
}

struct Chain {
  double *rho, *mom, *energy, *speed, *pressure, *drag;
  int stage;
  __device__ void operator()(int i) const {
    if (stage == 0) speed[i] = mom[i] / rho[i];
    if (stage == 1) pressure[i] = 0.4 * (energy[i] - 0.5 * mom[i] * speed[i]);
    if (stage == 2) drag[i] = 0.01 * speed[i] * pressure[i];
    if (stage == 3) mom[i] -= drag[i];
    if (stage == 4) energy[i] -= drag[i] * speed[i];
    if (stage == 5) {
      double m = mom[i], e = energy[i], s = m / rho[i], d = 0.01 * s * (0.4 * (e - 0.5 * m * s));
      mom[i] = m - d, energy[i] = e - d * s;
    }
  }
};

struct Block { int entries; double *values; int *columns, *rows; };

__global__ void scale(Block *all) {
  Block b = all[blockIdx.x];
  for (int i = threadIdx.x; i < b.entries; i += blockDim.x) b.values[i] = 0.5 * b.values[i] + b.columns[i] - b.rows[i];
}

static void deep_copy(int n) {
  std::vector<Block> host(n), mirror(n);
  size_t entries = 0;
  for (int b = 0; b < n; b++) {
    int m = 80 + (b + 1) % 41;
    host[b] = {m, new double[m], new int[m], new int[m]};
    for (int i = 0; i < m; i++) host[b].values[i] = 0.5 * i + b, host[b].columns[i] = (i + b) % 19, host[b].rows[i] = i / 8;
    entries += m;
  }
  size_t bytes = entries * 16 + n * sizeof(Block);
  char *arena, *stage;
  CHECK(cudaMalloc(&arena, bytes));
  CHECK(cudaMallocHost(&stage, bytes));
  Block *table = (Block *)(arena + entries * 16);
  auto upload = [](auto *from, int count) {
    decltype(from) to;
    CHECK(cudaMalloc(&to, count * sizeof *from));
    CHECK(cudaMemcpy(to, from, count * sizeof *from, cudaMemcpyHostToDevice));
    return to;
  };
  measure("deep_copy/port", n, 3, [&] {
    for (int b = 0; b < n; b++) {
      int m = host[b].entries;
      mirror[b] = {m, upload(host[b].values, m), upload(host[b].columns, m), upload(host[b].rows, m)};
    }
    cudaMemcpy(table, mirror.data(), n * sizeof(Block), cudaMemcpyHostToDevice);
    scale<<<n, 128>>>(table);
    for (int b = 0; b < n; b++) {
      cudaMemcpy(host[b].values, mirror[b].values, host[b].entries * 8, cudaMemcpyDeviceToHost);
      cudaFree(mirror[b].values), cudaFree(mirror[b].columns), cudaFree(mirror[b].rows);
    }
  });
  measure("deep_copy/tuned", n, 3, [&] {
    auto pack = [&](auto *from, int count, size_t offset) {
      memcpy(stage + offset, from, count * sizeof *from);
      return (decltype(from))(arena + offset);
    };
    size_t at = 0;
    for (int b = 0; b < n; at += host[b++].entries) {
      int m = host[b].entries;
      ((Block *)(stage + entries * 16))[b] = {m, pack(host[b].values, m, at * 8), pack(host[b].columns, m, entries * 8 + at * 4),
                                              pack(host[b].rows, m, entries * 12 + at * 4)};
    }
    cudaMemcpyAsync(arena, stage, bytes, cudaMemcpyHostToDevice);
    scale<<<n, 128>>>(table);
    cudaMemcpy(stage, arena, entries * 8, cudaMemcpyDeviceToHost);
    at = 0;
    for (int b = 0; b < n; at += host[b++].entries) memcpy(host[b].values, stage + at * 8, host[b].entries * 8);
  });
}

#include "kinds.cuh"
#include "methods.cuh"

int main() {
  Field scalar(1);
  double result;
  auto read_scalar = [&] { cudaMemcpy(&result, scalar.p, 8, cudaMemcpyDeviceToHost); };
  {
    size_t n = 1 << 27;
    Field a(n), b(n);
    measure("copy_1GiB", 0, 20, [&] { cudaMemcpyAsync(a.p, b.p, n * 8, cudaMemcpyDeviceToDevice); });
  }
  for (int n : {201, 2048}) {
    Field u((size_t)n * n * 11);
    measure("column/as_directed", n, 20, [&] { column_as_directed<<<n * n, 128>>>((float *)u.p, n); });
    measure("column/port", n, 20, [&] { column<<<blocks(n * n), 256>>>((float *)u.p, n); });
  }
  for (int n : {128, 1024}) {
    int c = n * n;
    Field t((size_t)c * NZ, 250, 1), kappa((size_t)c * NZ, 0.1, 0.001);
    measure("solve_level_last/port", n, 10, [&] { solve<<<blocks(c, 128), 128>>>(t.p, kappa.p, c, 1, c); });
    measure("solve_level_last/tuned", n, 10, [&] { solve_staged<false><<<blocks(c, 32), 32>>>(t.p, kappa.p, c); });
    measure("solve_level_first/port", n, 10, [&] { solve<<<blocks(c, 128), 128>>>(t.p, kappa.p, c, NZ, 1); });
    measure("solve_level_first/tuned", n, 10, [&] { solve_staged<true><<<blocks(c, 32), 32>>>(t.p, kappa.p, c); });
  }
  for (int n : {256, 8192}) {
    int m = n * n;
    size_t padded = (size_t)(n + 2) * (n + 2);
    Field a(padded), b(padded), c(padded, 4), d(m), e(m), f(m);
    measure("triad/port", n, 20, [&] { triad<<<blocks(m), 256>>>(d.p, b.p, c.p, m); });
    measure("dot/port", n, 20, [&] {
      cudaMemsetAsync(scalar.p, 0, 8);
      dot<<<min(blocks(m), 2048u), 256>>>(a.p, b.p, m, scalar.p);
      read_scalar();
    });
    auto sweep = [&] {
      cudaMemsetAsync(scalar.p, 0, 8);
      relax<<<dim3(blocks(n), blocks(n, 8)), 256>>>(a.p, b.p, n, scalar.p);
    };
    measure("jacobi/port", n, 50, [&] { sweep(), copy_back<<<dim3(blocks(n), n), 256>>>(a.p, b.p, n), read_scalar(); });
    measure("jacobi/tuned", n, 50, [&] { sweep(), std::swap(a.p, b.p), read_scalar(); });
    auto stage = [&](int s) { each_element<<<blocks(m), 256>>>(m, Chain{a.p, b.p, c.p, d.p, e.p, f.p, s}); };
    measure("loop_chain/port", n, 50, [&] { for (int s = 0; s < 5; s++) stage(s); });
    measure("loop_chain/tuned", n, 50, [&] { stage(5); });
  }
  for (int n : {100, 10000}) deep_copy(n);
  for (int n : {512, 8192}) kinds(n), methods(n);
  authored(16384);
}
