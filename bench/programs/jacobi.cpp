// One task of a Jacobi solver: `jacobi UNKNOWNS SWEEPS SEED` solves a dense, diagonally dominant system
// whose solution is all ones, and fails unless it finds it.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <random>
#include <vector>

int main(int count, char** words) {
  if (count != 4) return 2;
  const std::size_t unknowns = std::strtoul(words[1], nullptr, 10);
  std::mt19937 random(std::strtoul(words[3], nullptr, 10));
  std::vector<std::vector<double>> offDiagonal(unknowns, std::vector<double>(unknowns));
  std::vector<double> diagonal;
  std::vector<double> rightSide;
  for (std::vector<double>& row : offDiagonal) {
    for (double& entry : row) entry = std::generate_canonical<double, 32>(random);
    row[diagonal.size()] = 0;
    const double sum = std::accumulate(row.begin(), row.end(), 0.0);
    diagonal.push_back(1.1 * sum + 1);
    rightSide.push_back(sum + diagonal.back());
  }

  std::vector<double> x(unknowns);
  std::vector<double> next(unknowns);
  for (auto sweeps = std::strtoul(words[2], nullptr, 10); sweeps > 0; --sweeps, x.swap(next)) {
    for (std::size_t i = 0; i < unknowns; ++i)
      next[i] =
          (rightSide[i] - std::inner_product(x.begin(), x.end(), offDiagonal[i].begin(), 0.0)) / diagonal[i];
  }
  return std::all_of(x.begin(), x.end(), [](double value) { return std::abs(value - 1) < 1e-6; }) ? 0 : 1;
}
