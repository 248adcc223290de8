// The linear algebra programs. Each .cl file states its formula.
#include <cmath>

#include "run.h"

namespace evenkeel::suite {
namespace {

/// `a` has rows of n, and `b` has n rows.
Values product(const Values& a, const Values& b, std::size_t n) {
  const std::size_t width = b.size() / n;
  Values result(a.size() / n * width);
  for (std::size_t at = 0; at < a.size(); ++at) {
    for (std::size_t j = 0; j < width; ++j) result[at / n * width + j] += a[at] * b[at % n * width + j];
  }
  return result;
}

Values transposed(const Values& a, std::size_t n) {
  Values result(a.size());
  for (std::size_t at = 0; at < a.size(); ++at) result[at % n * n + at / n] = a[at];
  return result;
}

Values sum(double p, Values a, double q, const Values& b) {
  for (std::size_t at = 0; at < a.size(); ++at) a[at] = p * a[at] + q * b[at];
  return a;
}

Values covarianceOf(const Values& a, std::size_t n) {
  const auto count = static_cast<double>(n);
  const Values ones(n, 1);
  const Values centred = sum(1, a, -1 / count, product(ones, product(ones, a, n), 1));
  return sum(1 / (count - 1), product(transposed(centred, n), centred, n), 0, a);
}

void gemm(Run& r) {
  const Array &a = r.matrix(), &b = r.matrix(), &c = r.matrix();
  r.launch("gemm", 2, {a, b, c});
  r.result(c, [&] { return sum(1.5, product(a.start(), b.start(), r.n), 1.2, c.start()); });
}

void twoProducts(Run& r) {
  const Array &a = r.matrix(), &b = r.matrix(), &c = r.matrix(), &d = r.matrix(), &ab = r.matrix();
  r.launch("multiply", 2, {a, b, ab});
  r.launch("gemm", 2, {ab, c, d});
  r.result(d, [&] {
    return sum(1.5, product(product(a.start(), b.start(), r.n), c.start(), r.n), 1.2, d.start());
  });
}

void threeProducts(Run& r) {
  const Array &a = r.matrix(), &b = r.matrix(), &c = r.matrix(), &d = r.matrix();
  const Array &ab = r.matrix(), &cd = r.matrix(), &g = r.matrix();
  r.launch("multiply", 2, {a, b, ab});
  r.launch("multiply_right", 2, {c, d, cd});
  r.launch("multiply_results", 2, {ab, cd, g});
  r.result(g, [&] {
    return product(product(a.start(), b.start(), r.n), product(c.start(), d.start(), r.n), r.n);
  });
}

void syrk(Run& r) {
  const Array &a = r.matrix(), &c = r.matrix();
  r.launch("syrk", 2, {a, c});
  r.result(c, [&] { return sum(1.5, product(a.start(), transposed(a.start(), r.n), r.n), 1.2, c.start()); });
}

void syr2k(Run& r) {
  const Array &a = r.matrix(), &b = r.matrix(), &c = r.matrix();
  r.launch("syr2k", 2, {a, b, c});
  r.result(c, [&] {
    const Values half = product(a.start(), transposed(b.start(), r.n), r.n);
    return sum(1.5, sum(1, half, 1, transposed(half, r.n)), 1.2, c.start());
  });
}

void atax(Run& r) {
  const Array &a = r.matrix(), &x = r.vector(), &ax = r.vector(), &y = r.vector();
  r.launch("times", 1, {a, x, ax});
  r.launch("transposed_times", 1, {a, ax, y});
  r.result(y, [&] { return product(product(a.start(), x.start(), r.n), a.start(), r.n); });
}

void bothWays(Run& r, const char* forward, const char* backward, double kept) {
  const Array &a = r.matrix(), &x1 = r.vector(), &x2 = r.vector(), &y1 = r.vector(), &y2 = r.vector();
  r.launch(forward, 1, {a, x1, y1});
  r.launch(backward, 1, {a, x2, y2});
  r.result(y1, [&] { return sum(1, product(a.start(), x1.start(), r.n), kept, y1.start()); });
  r.result(y2, [&] { return sum(1, product(x2.start(), a.start(), r.n), kept, y2.start()); });
}

void bicg(Run& r) { bothWays(r, "times", "transposed_times", 0); }
void mvt(Run& r) { bothWays(r, "add_times", "add_transposed_times", 1); }

void gesummv(Run& r) {
  const Array &a = r.matrix(), &b = r.matrix(), &x = r.vector(), &y = r.vector();
  r.launch("gesummv", 1, {a, b, x, y});
  r.result(y, [&] { return product(sum(1.5, a.start(), 1.2, b.start()), x.start(), r.n); });
}

void gemver(Run& r) {
  const Array &a = r.matrix(), &u1 = r.vector(), &v1 = r.vector(), &u2 = r.vector(), &v2 = r.vector();
  const Array &x = r.vector(), &y = r.vector(), &w = r.vector();
  r.launch("update", 2, {u1, v1, u2, v2, a});
  r.launch("add_transposed_times", 1, {a, y, x});
  r.launch("add_times", 1, {a, x, w});
  r.result(w, [&] {
    const Values updated = sum(
        1, a.start(), 1, sum(1, product(u1.start(), v1.start(), 1), 1, product(u2.start(), v2.start(), 1)));
    return sum(1, w.start(), 1.5,
               product(updated, sum(1, x.start(), 1.2, product(y.start(), updated, r.n)), r.n));
  });
}

void transpose(Run& r) {
  const Array &a = r.matrix(), &b = r.matrix();
  r.launch("transpose", 2, {a, b});
  r.result(b, [&] { return transposed(a.start(), r.n); });
}

void doitgen(Run& r) {
  const Array &a = r.cube(), &c = r.matrix(), &out = r.cube();
  r.launch("doitgen", 3, {a, c, out});
  r.result(out, [&] { return product(a.start(), c.start(), r.n); });
}

void covariance(Run& r) {
  const Array &a = r.matrix(), &mean = r.vector(), &out = r.matrix();
  r.launch("column_means", 1, {a, mean});
  r.launch("centre", 2, {mean, a});
  r.launch("mean_products", 2, {a, out});
  r.result(out, [&] { return covarianceOf(a.start(), r.n); });
}

void correlation(Run& r) {
  const Array &a = r.matrix(), &mean = r.vector(), &deviation = r.vector(), &out = r.matrix();
  r.launch("column_means", 1, {a, mean});
  r.launch("column_deviations", 1, {a, mean, deviation});
  r.launch("standardise", 2, {mean, deviation, a});
  r.launch("mean_products", 2, {a, out});
  r.result(out, [&] {
    const Values covariances = covarianceOf(a.start(), r.n);
    Values result = covariances;
    for (std::size_t at = 0; at < result.size(); ++at)
      result[at] /= std::sqrt(covariances[at / r.n * (r.n + 1)] * covariances[at % r.n * (r.n + 1)]);
    return result;
  });
}

}  // namespace

std::vector<Program> algebraPrograms() {
  return {{"2mm", twoProducts, 100, 900},
          {"3mm", threeProducts, 100, 800},
          {"atax", atax, 600, 8000},
          {"bicg", bicg, 600, 8000},
          {"correlation", correlation, 100, 1100},
          {"covariance", covariance, 100, 1100},
          {"doitgen", doitgen, 32, 200},
          {"gemm", gemm, 100, 1100},
          {"gemver", gemver, 600, 8000},
          {"gesummv", gesummv, 600, 8000},
          {"mvt", mvt, 600, 8000},
          {"syr2k", syr2k, 100, 1100},
          {"syrk", syrk, 100, 1200},
          {"transpose", transpose, 600, 7000}};
}

}  // namespace evenkeel::suite
