// C = 1.5 A A' + 1.2 C
kernel void syrk(global const float* a, global float* c, int n) {
  int j = get_global_id(0), i = get_global_id(1);
  if (i >= n || j >= n) return;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[i * n + k] * a[j * n + k];
  c[i * n + j] = 1.5f * sum + 1.2f * c[i * n + j];
}
