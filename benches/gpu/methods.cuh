// Hand-written ports of methods.f90, for handwritten.cu.

__global__ void tide_edges(double *h, int n, double tide) {
  if (int j = THREAD + 1, row = (n + 2) * j; j <= n) h[row] = tide, h[row + n + 1] = h[row + n];
}

__global__ void periodic_edges(double *h, int n) {
  if (int i = THREAD, w = n + 2; i < w) h[i] = h[i + w * n], h[i + w * (n + 1)] = h[i + w];
}

__global__ void accelerate(const double *__restrict__ h, double *__restrict__ u, double *__restrict__ v, int n) {
  int i = THREAD, w = n + 2, g = i + w * blockIdx.y;
  if (i <= n) u[g] -= 0.2 * (h[g + 1] - h[g]), v[g] -= 0.2 * (h[g + w] - h[g]);
}

__global__ void converge(double *__restrict__ h, const double *__restrict__ u, const double *__restrict__ v, int n) {
  int i = THREAD + 1, w = n + 2, g = i + w * (blockIdx.y + 1);
  if (i <= n) h[g] -= 0.2 * (u[g] - u[g - 1] + v[g] - v[g - w]);
}

__global__ void red_black(double *p, const double *__restrict__ f, int n, int colour) {
  int j = blockIdx.y + 1, i = 1 + (j + colour) % 2 + 2 * THREAD, w = n + 2, g = i + w * j;
  if (i <= n) p[g] = 0.25 * (p[g - 1] + p[g + 1] + p[g - w] + p[g + w] + f[g]);
}

__global__ void place_bodies(float4 *b, int n) {
  if (int i = THREAD; i < n) b[i] = make_float4(i % 37, i % 41, i % 43, 1 + i % 3);
}

// A warp for each body.
__global__ void n_body(const float4 *__restrict__ b, float *potential, int n) {
  int i = THREAD / 32;
  float4 own = b[i];
  float total = 0;
  for (int j = threadIdx.x % 32; j < n; j += 32) {
    float4 other = b[j];
    float x = other.x - own.x, y = other.y - own.y, z = other.z - own.z;
    total += other.w / sqrtf(x * x + y * y + z * z + 1);
  }
  for (int d = 16; d; d /= 2) total += __shfl_down_sync(~0u, total, d);
  if (threadIdx.x % 32 == 0) potential[i] = total;
}

__global__ void condense(double *__restrict__ t, double *__restrict__ q, double *rain, int columns, int nz) {
  int i = THREAD;
  if (i >= columns) return;
  double saturated[NZ], excess[NZ], flux[NZ];
  for (int k = 0; k < nz; k++) saturated[k] = 0.5 + 1e-3 * t[i + k * columns];
  for (int k = 1; k < nz; k++) excess[k] = 0.1 * fmax(q[i + k * columns] - 0.5 * (saturated[k] + saturated[k - 1]), 0.0);
  flux[0] = 0;
  for (int k = 1; k < nz; k++) flux[k] = 0.9 * flux[k - 1] + excess[k];
  for (int k = 1; k < nz; k++) q[i + k * columns] += flux[k - 1] - flux[k], t[i + k * columns] += 2 * excess[k];
  rain[i] = flux[nz - 1];
}

// A block takes 32 rows, so that its loads are coalesced, and shares their columns 32 ways.
__global__ void row_sums(const double *__restrict__ a, const double *__restrict__ x, double *y, int n) {
  __shared__ double partial[32][32];
  int i = THREAD;
  double total = 0;
  for (int j = threadIdx.y; j < n; j += 32) total += a[i + n * j] * x[j];
  partial[threadIdx.y][threadIdx.x] = total;
  __syncthreads();
  if (threadIdx.y > 0) return;
  for (int part = 1; part < 32; part++) total += partial[part][threadIdx.x];
  y[i] = total;
}

__global__ void matrix_product(const double *__restrict__ a, const double *__restrict__ b, double *c, int n) {
  int i = THREAD, j = blockIdx.y * blockDim.y + threadIdx.y;
  double total = 0;
  for (int k = 0; k < n; k++) total += a[i + n * k] * b[k + n * j];
  c[i + n * j] = total;
}

// `n` is a multiple of 128.
static void methods(int n) {
  size_t padded = (size_t)(n + 2) * (n + 2);
  Field a(padded), b(padded), c(padded);
  int step = 0, bodies = 4 * n, columns = n * n / NZ, order = n / 4;
  measure("shallow_water/port", n, n <= 512 ? 2000 : 20, [&] {
    tide_edges<<<blocks(n), 256>>>(a.p, n, sin(0.01 * step++));
    periodic_edges<<<blocks(n + 2), 256>>>(a.p, n);
    accelerate<<<dim3(blocks(n + 1), n + 1), 256>>>(a.p, b.p, c.p, n);
    converge<<<dim3(blocks(n), n), 256>>>(a.p, b.p, c.p, n);
  });
  measure("red_black/port", n, 20, [&] {
    for (int colour : {0, 1}) red_black<<<dim3(blocks(n / 2), n), 256>>>(a.p, b.p, n, colour);
  });
  measure("physics/port", n, 20, [&] { condense<<<blocks(columns, 128), 128>>>(a.p, b.p, c.p, columns, NZ); });
  measure("row_sums/port", n, 20, [&] { row_sums<<<n / 32, dim3(32, 32)>>>(a.p, b.p, c.p, n); });
  measure("matrix_product/port", n, 20, [&] { matrix_product<<<dim3(order / 32, order / 8), dim3(32, 8)>>>(a.p, b.p, c.p, order); });
  place_bodies<<<blocks(bodies), 256>>>((float4 *)a.p, bodies);
  measure("n_body/port", n, 20, [&] { n_body<<<blocks(32 * bodies), 256>>>((float4 *)a.p, (float *)b.p, bodies); });
}
