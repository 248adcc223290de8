// D = 1.5 (A B) C + 1.2 D
kernel void multiply(global const float* a, global const float* b, global float* c, int n) {
  int j = get_global_id(0), i = get_global_id(1);
  if (i >= n || j >= n) return;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[i * n + k] * b[k * n + j];
  c[i * n + j] = sum;
}

kernel void gemm(global const float* a, global const float* b, global float* c, int n) {
  int j = get_global_id(0), i = get_global_id(1);
  if (i >= n || j >= n) return;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[i * n + k] * b[k * n + j];
  c[i * n + j] = 1.5f * sum + 1.2f * c[i * n + j];
}
