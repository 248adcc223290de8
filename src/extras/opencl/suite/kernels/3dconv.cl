// A 3 x 3 x 3 convolution with the weights w.
kernel void convolve(global const float* a, global const float* w, global float* b, int n) {
  int k = get_global_id(0), j = get_global_id(1), i = get_global_id(2);
  if (i < 1 || j < 1 || i >= n - 1 || j >= n - 1 || k < 1 || k >= n - 1) return;
  float sum = 0;
  for (int z = 0; z < 3; ++z)
    for (int y = 0; y < 3; ++y)
      for (int x = 0; x < 3; ++x) sum += w[z * 9 + y * 3 + x] * a[((i + z - 1) * n + j + y - 1) * n + k + x - 1];
  b[(i * n + j) * n + k] = sum;
}
