// One step of five-point averaging.
kernel void relax(global const float* a, global float* b, int n) {
  int j = get_global_id(0), i = get_global_id(1);
  if (i < 1 || j < 1 || i >= n - 1 || j >= n - 1) return;
  int at = i * n + j;
  b[at] = 0.2f * (a[at] + a[at - 1] + a[at + 1] + a[at - n] + a[at + n]);
}
