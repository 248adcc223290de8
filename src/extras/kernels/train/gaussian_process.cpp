// A Gaussian process whose covariance is found by gradient ascent on the marginal likelihood.
#include <Eigen/Cholesky>
#include <numeric>

#include "extras/kernels/train/families.h"

namespace evenkeel {
namespace {

/// The work is cubic in the runs, and a prediction's is linear.
constexpr std::size_t kRunsSearched = 640;
constexpr std::size_t kRunsKept = 2500;
constexpr double kLeastNoise = 1e-4;

/// The covariance and the noise. The same shape also holds the likelihood's slope against each logarithm.
struct Belief {
  Covariance covariance;
  double noise = 0;

  std::vector<double*> parameters() {
    std::vector<double*> all{&noise, &covariance.traitRelevance};
    for (double& value : covariance.relevance) all.push_back(&value);
    for (double& value : covariance.slopes) all.push_back(&value);
    for (auto& scopes : covariance.amplitudes) {
      for (double& value : scopes) all.push_back(&value);
    }
    return all;
  }
};

Belief firstBelief(const Sample& sample, double variance) {
  const double share = 1 / static_cast<double>(std::max<std::size_t>(sample.numbers, 1));
  Belief belief{{std::vector(sample.numbers, share), std::vector(sample.numbers, share)},
                variance / 100 + kLeastNoise};
  for (auto& scopes : belief.covariance.amplitudes) scopes = {variance / 50, variance / 100, variance / 300};
  belief.covariance.amplitudes[Covariance::Linear][0] = belief.covariance.amplitudes[Covariance::Near][0] =
      variance / 3;
  return belief;
}

Eigen::LLT<Eigen::MatrixXd> factorise(const Belief& belief, const std::vector<Point>& points) {
  const auto count = static_cast<Eigen::Index>(points.size());
  Eigen::MatrixXd matrix = Eigen::MatrixXd::Identity(count, count) * (belief.noise + kLeastNoise);
  for (Eigen::Index a = 0; a < count; ++a) {
    for (Eigen::Index b = a; b < count; ++b)
      matrix(b, a) += belief.covariance.total(belief.covariance.parts(points[a], points[b]));
  }
  return matrix.llt();
}

Eigen::VectorXd deviations(const Sample& sample, double mean) {
  return Eigen::Map<const Eigen::ArrayXd>(sample.targets.data(),
                                          static_cast<Eigen::Index>(sample.targets.size())) -
         mean;
}

/// Adds one pair's part of the derivatives, given that of the likelihood against the pair's covariance.
void addPair(const Covariance& covariance, const Point& a, const Point& b, double pull, Covariance& slope) {
  const Covariance::Parts parts = covariance.parts(a, b);
  double byNearness = 0;
  double byProduct = 0;
  for (std::size_t likeness = 0; likeness < Covariance::kLikenesses; ++likeness) {
    const double alike = parts.programs[likeness];
    if (alike == 0 && likeness != Covariance::Linear) continue;
    const auto& amplitudes = covariance.amplitudes[likeness];
    for (std::size_t scope = 0; scope < Covariance::kScopes; ++scope)
      slope.amplitudes[likeness][scope] += pull * alike * parts.devices[scope];
    slope.traitRelevance -= pull * alike * amplitudes[1] * parts.devices[1] * parts.traitDistance;
    const double weight =
        std::inner_product(amplitudes.begin(), amplitudes.end(), parts.devices.begin(), 0.0);
    if (likeness == Covariance::Linear) byProduct = pull * weight;
    if (likeness == Covariance::Near ||
        (likeness > Covariance::FirstOfWords && (likeness - Covariance::FirstOfWords) % 2 == 1))
      byNearness += pull * weight;
  }
  const double bySquares = -byNearness * parts.programs[Covariance::Near] / (1 + parts.distance) / 2;
  for (std::size_t i = 0; i < covariance.relevance.size(); ++i) {
    const double gap = a.values[i] - b.values[i];
    slope.relevance[i] += bySquares * gap * gap;
    slope.slopes[i] += byProduct * a.values[i] * b.values[i];
  }
}

Belief gradient(const Belief& belief, const Sample& sample, double mean) {
  const auto factors = factorise(belief, sample.points);
  const Eigen::VectorXd weights = factors.solve(deviations(sample, mean));
  const Eigen::MatrixXd inverse = factors.solve(Eigen::MatrixXd::Identity(weights.size(), weights.size()));
  Belief slope{{std::vector(sample.numbers, 0.0), std::vector(sample.numbers, 0.0), 0},
               (weights.squaredNorm() - inverse.trace()) / 2};
  for (Eigen::Index a = 0; a < weights.size(); ++a) {
    for (Eigen::Index b = a; b < weights.size(); ++b) {
      const double pull = (weights[a] * weights[b] - inverse(b, a)) / (a == b ? 2 : 1);
      addPair(belief.covariance, sample.points[a], sample.points[b], pull, slope.covariance);
    }
  }
  return slope;
}

/// Adam, on the parameters' logarithms, each with a Gaussian prior around its first value.
Belief search(const Sample& sample, double mean, int steps) {
  constexpr double kRate = 0.25;
  constexpr double kPriorVariance = 4;
  Belief belief = firstBelief(
      sample, deviations(sample, mean).squaredNorm() / static_cast<double>(sample.targets.size()));
  const std::vector<double*> values = belief.parameters();
  std::vector<double> moved(values.size());
  std::vector<double> momentum(values.size());
  std::vector<double> energy(values.size());
  for (int step = 1; step <= steps; ++step) {
    Belief slope = gradient(belief, sample, mean);
    const std::vector<double*> slopes = slope.parameters();
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double rise = *slopes[i] * *values[i] - moved[i] / kPriorVariance;
      if (!std::isfinite(rise)) continue;
      momentum[i] += (rise - momentum[i]) * std::max(0.3, 1.0 / step);
      energy[i] += (rise * rise - energy[i]) * std::max(0.15, 1.0 / step);
      const double change = kRate * momentum[i] / (std::sqrt(energy[i]) + 1e-3);
      moved[i] += change;
      *values[i] *= std::exp(change);
    }
  }
  return belief;
}

}  // namespace

Regressor fitGaussianProcess(const Sample& sample, const Settings& settings) {
  Sample kept = thinned(sample, kRunsKept);
  const double mean = deviations(kept, 0).mean();
  const Belief belief = search(thinned(kept, kRunsSearched), mean, settings.steps);
  const Eigen::VectorXd weights = factorise(belief, kept.points).solve(deviations(kept, mean));
  return GaussianProcess{belief.covariance, mean, std::move(kept.points), {weights.begin(), weights.end()}};
}

}  // namespace evenkeel
