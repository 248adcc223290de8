// y1 += A x1 and y2 += A' x2
kernel void add_times(global const float* a, global const float* x, global float* y, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[i * n + k] * x[k];
  y[i] += sum;
}

kernel void add_transposed_times(global const float* a, global const float* x, global float* y, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[k * n + i] * x[k];
  y[i] += sum;
}
