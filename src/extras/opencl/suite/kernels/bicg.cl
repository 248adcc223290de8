// q = A p and s = A' r
kernel void times(global const float* a, global const float* x, global float* y, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[i * n + k] * x[k];
  y[i] = sum;
}

kernel void transposed_times(global const float* a, global const float* x, global float* y, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[k * n + i] * x[k];
  y[i] = sum;
}
