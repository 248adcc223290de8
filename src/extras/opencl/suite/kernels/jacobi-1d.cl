// One step of three-point averaging.
kernel void relax(global const float* a, global float* b, int n) {
  int i = get_global_id(0);
  if (i < 1 || i >= n - 1) return;
  b[i] = (a[i - 1] + a[i] + a[i + 1]) / 3;
}
