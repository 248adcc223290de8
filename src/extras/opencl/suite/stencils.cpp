// The stencil programs. Cells on the boundary keep their first values.
#include "run.h"

namespace evenkeel::suite {
namespace {

constexpr int kSteps = 10;

/// `b`, with each inner cell replaced by the weighted sum of the 3^dimensions cells of `a` around it.
Values convolved(const Values& a, const Values& weights, Values b, std::size_t n) {
  for (std::size_t at = 0; at < a.size(); ++at) {
    bool inner = true;
    for (std::size_t stride = 1; stride < a.size(); stride *= n)
      inner = inner && at / stride % n > 0 && at / stride % n < n - 1;
    if (!inner) continue;
    b[at] = 0;
    for (std::size_t tap = 0; tap < weights.size(); ++tap) {
      std::size_t from = at;
      for (std::size_t stride = 1, digits = tap; stride < a.size(); stride *= n, digits /= 3)
        from += digits % 3 * stride - stride;
      b[at] += weights[tap] * a[from];
    }
  }
  return b;
}

void convolution(Run& r, int dimensions) {
  const bool flat = dimensions == 2;
  const Array &a = flat ? r.matrix() : r.cube(), &weights = r.array(flat ? 9 : 27),
              &b = r.array(a.initial.size());
  r.launch("convolve", dimensions, {a, weights, b});
  r.result(b, [&] { return convolved(a.start(), weights.start(), b.start(), r.n); });
}

void jacobi(Run& r, int dimensions, const Values& weights) {
  const Array &a = dimensions == 1 ? r.vector() : r.matrix(), &b = r.array(a.initial.size());
  for (int step = 0; step < kSteps; step += 2) {
    r.launch("relax", dimensions, {a, b});
    r.launch("relax", dimensions, {b, a});
  }
  r.result(a, [&] {
    Values now = a.start();
    Values other = b.start();
    for (int step = 0; step < kSteps; ++step, now.swap(other)) other = convolved(now, weights, other, r.n);
    return now;
  });
}

void fdtd(Run& r) {
  const Array &ex = r.matrix(), &ey = r.matrix(), &hz = r.matrix();
  for (int step = 0; step < kSteps; ++step) {
    r.launch("electric", 2, {hz, ex, ey});
    r.launch("magnetic", 2, {ex, ey, hz});
  }
  r.result(hz, [&, n = r.n] {
    Values x = ex.start();
    Values y = ey.start();
    Values z = hz.start();
    for (int step = 0; step < kSteps; ++step) {
      for (std::size_t at = n; at < z.size(); ++at) y[at] -= (z[at] - z[at - n]) / 2;
      for (std::size_t at = 0; at < z.size(); ++at) x[at] -= at % n == 0 ? 0 : (z[at] - z[at - 1]) / 2;
      for (std::size_t at = 0; at + n < z.size(); ++at)
        z[at] -= at % n == n - 1 ? 0 : 0.7 * (x[at + 1] - x[at] + y[at + n] - y[at]);
    }
    return z;
  });
}

/// By relaxation, so that it shares no method with the kernel.
Values diffused(const Values& u, std::size_t stride, std::size_t n) {
  constexpr int kSweeps = 24;
  Values x = u;
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    for (std::size_t at = 0; at < x.size(); ++at) {
      const std::size_t k = at / stride % n;
      x[at] = (u[at] + (k > 0 ? x[at - stride] : 0) + (k + 1 < n ? x[at + stride] : 0)) / 3;
    }
  }
  return x;
}

void adi(Run& r) {
  const Array &u = r.matrix(), &scale = r.matrix();
  for (int step = 0; step < 2; ++step) {
    r.launch("solve_rows", 1, {u, scale});
    r.launch("solve_columns", 1, {u, scale});
  }
  r.result(u, [&] {
    Values x = u.start();
    for (int step = 0; step < 2; ++step) x = diffused(diffused(x, 1, r.n), r.n, r.n);
    return x;
  });
}

}  // namespace

std::vector<Program> stencilPrograms() {
  return {{"2dconv", [](Run& r) { convolution(r, 2); }, 500, 7000},
          {"3dconv", [](Run& r) { convolution(r, 3); }, 48, 340},
          {"adi", adi, 300, 4500},
          {"fdtd-2d", fdtd, 200, 4000},
          {"jacobi-1d", [](Run& r) { jacobi(r, 1, Values(3, 1.0 / 3)); }, 100'000, 30'000'000},
          {"jacobi-2d",
           [](Run& r) {
             jacobi(r, 2, {0, 0.2, 0, 0.2, 0.2, 0.2, 0, 0.2, 0});
           },
           300, 5000}};
}

}  // namespace evenkeel::suite
