// y = 1.5 A x + 1.2 B x
kernel void gesummv(global const float* a, global const float* b, global const float* x, global float* y, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += (1.5f * a[i * n + k] + 1.2f * b[i * n + k]) * x[k];
  y[i] = sum;
}
