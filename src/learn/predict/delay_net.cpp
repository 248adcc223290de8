#include "learn/predict/delay_net.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/domain/random.h"

namespace evenkeel {
namespace {

/// Class c has its centre at this to the power c, so the classes reach from 1 to 18.
constexpr double kClassRatio = 1.3;

template <class Row>
double dot(const Row& a, const Row& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

DelayNet::DelayNet() {
  Random random(1);
  for (auto& row : toHidden_) std::generate(row.begin(), row.end(), [&] { return random.fraction() - 0.5; });
}

DelayNet::Activity DelayNet::forward(const Inputs& inputs) const {
  Activity activity;
  std::copy(inputs.begin(), inputs.end(), activity.input.begin());
  activity.input.back() = activity.hidden.back() = 1;
  for (std::size_t h = 0; h < kHidden; ++h) activity.hidden[h] = std::tanh(dot(toHidden_[h], activity.input));
  for (std::size_t c = 0; c < kClasses; ++c)
    activity.output[c] = std::exp(std::clamp(dot(toOutput_[c], activity.hidden), -50.0, 50.0));
  const double total = std::accumulate(activity.output.begin(), activity.output.end(), 0.0);
  for (double& output : activity.output) output /= total;
  return activity;
}

double DelayNet::delay(const Inputs& inputs) const {
  auto output = forward(inputs).output;
  double sum = 0;
  double weights = 0;
  for (int rank = 0; rank < 2; ++rank) {
    double& strongest = *std::max_element(output.begin(), output.end());
    sum += strongest * std::pow(kClassRatio, &strongest - output.data());
    weights += strongest;
    strongest = -1;
  }
  return sum / weights;
}

void DelayNet::train(const Inputs& inputs, double delay, double rate) {
  const Activity activity = forward(inputs);
  // A delay between two centres belongs to both, in the shares that the weighted mean reads back.
  const double position = std::clamp(std::log(delay) / std::log(kClassRatio), 0.0, kClasses - 1.0);
  std::array<double, kHidden + 1> blame{};
  for (std::size_t c = 0; c < kClasses; ++c) {
    const double error = activity.output[c] - std::max(0.0, 1 - std::abs(position - static_cast<double>(c)));
    for (std::size_t h = 0; h <= kHidden; ++h) {
      blame[h] += error * toOutput_[c][h];
      toOutput_[c][h] -= rate * error * activity.hidden[h];
    }
  }
  for (std::size_t h = 0; h < kHidden; ++h) {
    const double slope = blame[h] * (1 - activity.hidden[h] * activity.hidden[h]);
    for (std::size_t i = 0; i <= kInputs; ++i) toHidden_[h][i] -= rate * slope * activity.input[i];
  }
}

}  // namespace evenkeel
