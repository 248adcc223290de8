// A 3 x 3 convolution with the weights w.
kernel void convolve(global const float* a, global const float* w, global float* b, int n) {
  int j = get_global_id(0), i = get_global_id(1);
  if (i < 1 || j < 1 || i >= n - 1 || j >= n - 1) return;
  float sum = 0;
  for (int y = 0; y < 3; ++y)
    for (int x = 0; x < 3; ++x) sum += w[y * 3 + x] * a[(i + y - 1) * n + j + x - 1];
  b[i * n + j] = sum;
}
