// Implicit diffusion in alternating directions: along each row and then each column,
// solve 3 x(k) - x(k - 1) - x(k + 1) = u(k) by Thomas's algorithm.
void solve(global float* u, global float* scale, int stride, int n) {
  float factor = 0, value = 0;
  for (int k = 0; k < n; ++k) {
    factor = 1 / (3 - factor);
    value = (u[k * stride] + value) * factor;
    scale[k * stride] = factor;
    u[k * stride] = value;
  }
  for (int k = n - 2; k >= 0; --k) u[k * stride] += scale[k * stride] * u[(k + 1) * stride];
}

kernel void solve_rows(global float* u, global float* scale, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  solve(u + i * n, scale + i * n, 1, n);
}

kernel void solve_columns(global float* u, global float* scale, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  solve(u + i, scale + i, n, n);
}
