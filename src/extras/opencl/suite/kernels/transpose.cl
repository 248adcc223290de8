// B = A'
kernel void transpose(global const float* a, global float* b, int n) {
  int j = get_global_id(0), i = get_global_id(1);
  if (i >= n || j >= n) return;
  b[j * n + i] = a[i * n + j];
}
