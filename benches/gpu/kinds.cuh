// Hand-written ports of kinds.f90 and authored.cuf, for handwritten.cu.

__global__ void stencil_3d(const double *__restrict__ u, double *__restrict__ v, int m) {
  int i = THREAD + 1, j = blockIdx.y * blockDim.y + threadIdx.y + 1, w = m + 2;
  int g = i + w * (j + w * (blockIdx.z + 1));
  if (i <= m && j <= m) v[g] = u[g - 1] + u[g + 1] + u[g - w] + u[g + w] + u[g - w * w] + u[g + w * w] - 5 * u[g];
}

__global__ void sparse_pattern(int *first, int *column, int rows) {
  int e = THREAD;
  if (e <= rows) first[e] = 12 * e;
  if (e < rows * 12) column[e] = (e / 12 + 5 * (e % 12)) % rows;
}

// Four threads for each row.
__global__ void sparse(const int *first, const int *column, const double *values, const double *x, double *y, int rows) {
  int row = THREAD / 4;
  double total = 0;
  if (row < rows)
    for (int e = first[row] + threadIdx.x % 4; e < first[row + 1]; e += 4) total += values[e] * x[column[e]];
  for (int d = 2; d; d /= 2) total += __shfl_down_sync(~0u, total, d);
  if (row < rows && threadIdx.x % 4 == 0) y[row] = total;
}

__global__ void scatter_positions(double *position, int n) {
  if (int p = THREAD; p < n) position[p] = (p + 1) * 7919LL % 65536 + 0.25;
}

__global__ void deposit(const double *position, double *density, int n) {
  if (int p = THREAD; p < n) {
    int cell = position[p];
    double weight = position[p] - cell;
    atomicAdd(density + cell, 1 - weight), atomicAdd(density + cell + 1, weight);
  }
}

__global__ void transposed(double *a, const double *__restrict__ b, int n) {
  int i = THREAD, g = i + n * blockIdx.y;
  if (i < n) a[g] = 0.5 * a[g] + b[g] * (i + 1);
}

__global__ void array_syntax(double *a, double *b, const double *__restrict__ c, int n, int statement) {
  int i = THREAD + 1, g = i + n * blockIdx.y;
  if (i < n && statement == 0) a[g] = b[g] + 0.25 * (c[g - 1] - c[g] / 2);
  if (i < n && statement == 1) b[g] = fmax(a[g], 0.5 * b[g]);
}

// A block for each column, as the directives have it.
__global__ void long_columns(double *q, int levels) {
  __shared__ double total;
  double *column = q + (size_t)blockIdx.x * levels, own = 0;
  if (threadIdx.x == 0) total = 0;
  __syncthreads();
  for (int k = threadIdx.x; k < levels; k += blockDim.x) own += column[k];
  for (int d = 16; d; d /= 2) own += __shfl_down_sync(~0u, own, d);
  if (threadIdx.x % 32 == 0) atomicAdd(&total, own);
  __syncthreads();
  for (int k = threadIdx.x; k < levels; k += blockDim.x) column[k] = column[k] * (blockIdx.x + 1) / total;
}

__global__ void transpose_tiles(const float *a, float *b, int n) {
  __shared__ float held[32][33];
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
  for (int j = 0; j < 32; j += 8) held[threadIdx.y + j][threadIdx.x] = a[x + (y + j) * n];
  __syncthreads();
  x = blockIdx.y * 32 + threadIdx.x, y = blockIdx.x * 32 + threadIdx.y;
  for (int j = 0; j < 32; j += 8) b[x + (y + j) * n] = held[threadIdx.x][threadIdx.y + j];
}

__global__ void tree_sum(const float *a, int count, float *partial) {
  __shared__ float work[256];
  float own = 0;
  for (int i = blockIdx.x * 256 + threadIdx.x; i < count; i += gridDim.x * 256) own += a[i];
  work[threadIdx.x] = own;
  for (int half = 128; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) work[threadIdx.x] += work[threadIdx.x + half];
  }
  if (threadIdx.x == 0) partial[blockIdx.x] = work[0];
}

static void kinds(int n) {
  int all = n * n, m = lround(cbrt((double)all)), rows = all / 12;
  Field a(all + all / 4), b(all + all / 4), c(all), d(all);
  measure("stencil_3d/port", n, 20, [&] { stencil_3d<<<dim3(blocks(m, 64), blocks(m, 4), m), dim3(64, 4)>>>(a.p, b.p, m); });
  int *first = (int *)c.p, *column = (int *)d.p;
  sparse_pattern<<<blocks(all), 256>>>(first, column, rows);
  measure("sparse/port", n, 20, [&] { sparse<<<blocks(4 * rows), 256>>>(first, column, a.p, b.p, b.p + rows, rows); });
  scatter_positions<<<blocks(all), 256>>>(d.p, all);
  measure("deposit/port", n, 20, [&] { deposit<<<blocks(all), 256>>>(d.p, b.p, all); });
  measure("transposed/port", n, 20, [&] { transposed<<<dim3(blocks(n), n), 256>>>(a.p, b.p, n); });
  measure("array_syntax/port", n, 20, [&] {
    for (int statement : {0, 1}) array_syntax<<<dim3(blocks(n), n), 256>>>(a.p, b.p, d.p, n, statement);
  });
  measure("long_columns/port", n, 20, [&] { long_columns<<<16, 1024>>>(d.p, all / 16); });
}

static void authored(int n) {
  Field a((size_t)n * n / 2), b((size_t)n * n / 2);
  measure("transpose/port", n, 20, [&] { transpose_tiles<<<dim3(n / 32, n / 32), dim3(32, 8)>>>((float *)a.p, (float *)b.p, n); });
  measure("tree_sum/port", n, 20, [&] { tree_sum<<<1024, 256>>>((float *)b.p, n * n, (float *)a.p); });
}
