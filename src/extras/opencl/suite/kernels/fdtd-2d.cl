// One step of Maxwell's equations on a Yee grid.
kernel void electric(global const float* hz, global float* ex, global float* ey, int n) {
  int j = get_global_id(0), i = get_global_id(1);
  if (i >= n || j >= n) return;
  int at = i * n + j;
  if (i > 0) ey[at] -= 0.5f * (hz[at] - hz[at - n]);
  if (j > 0) ex[at] -= 0.5f * (hz[at] - hz[at - 1]);
}

kernel void magnetic(global const float* ex, global const float* ey, global float* hz, int n) {
  int j = get_global_id(0), i = get_global_id(1);
  if (i >= n - 1 || j >= n - 1) return;
  int at = i * n + j;
  hz[at] -= 0.7f * (ex[at + 1] - ex[at] + ey[at + n] - ey[at]);
}
