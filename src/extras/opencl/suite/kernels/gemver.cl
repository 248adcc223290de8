// A += u1 v1' + u2 v2', x += 1.2 A' y, and w += 1.5 A x
kernel void update(global const float* u1, global const float* v1, global const float* u2, global const float* v2, global float* a, int n) {
  int j = get_global_id(0), i = get_global_id(1);
  if (i >= n || j >= n) return;
  a[i * n + j] += u1[i] * v1[j] + u2[i] * v2[j];
}

kernel void add_transposed_times(global const float* a, global const float* x, global float* y, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[k * n + i] * x[k];
  y[i] += 1.2f * sum;
}

kernel void add_times(global const float* a, global const float* x, global float* y, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[i * n + k] * x[k];
  y[i] += 1.5f * sum;
}
