// C = 1.5 (A B' + B A') + 1.2 C
kernel void syr2k(global const float* a, global const float* b, global float* c, int n) {
  int j = get_global_id(0), i = get_global_id(1);
  if (i >= n || j >= n) return;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[i * n + k] * b[j * n + k] + b[i * n + k] * a[j * n + k];
  c[i * n + j] = 1.5f * sum + 1.2f * c[i * n + j];
}
