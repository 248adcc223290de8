// Each of the n * n rows of a cube times a matrix.
kernel void doitgen(global const float* a, global const float* c, global float* out, int n) {
  int k = get_global_id(0), j = get_global_id(1), i = get_global_id(2);
  if (i >= n || j >= n || k >= n) return;
  float sum = 0;
  for (int s = 0; s < n; ++s) sum += a[(i * n + j) * n + s] * c[s * n + k];
  out[(i * n + j) * n + k] = sum;
}
