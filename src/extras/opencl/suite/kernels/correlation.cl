// Pearson's correlation of the columns.
kernel void column_means(global const float* a, global float* mean, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[k * n + i];
  mean[i] = sum / n;
}

kernel void column_deviations(global const float* a, global const float* mean, global float* deviation, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += (a[k * n + i] - mean[i]) * (a[k * n + i] - mean[i]);
  deviation[i] = sqrt(sum / (n - 1));
}

kernel void standardise(global const float* mean, global const float* deviation, global float* a, int n) {
  int j = get_global_id(0), i = get_global_id(1);
  if (i >= n || j >= n) return;
  a[i * n + j] = (a[i * n + j] - mean[j]) / deviation[j];
}

kernel void mean_products(global const float* a, global float* out, int n) {
  int j = get_global_id(0), i = get_global_id(1);
  if (i >= n || j >= n) return;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[k * n + i] * a[k * n + j];
  out[i * n + j] = sum / (n - 1);
}
