#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace evenkeel::suite {

using Values = std::vector<double>;

/// Data on the device, and how it started out.
struct Array {
  [[nodiscard]] Values start() const { return {initial.begin(), initial.end()}; }

  std::vector<float> initial;
  std::size_t buffer = 0;
};

/// One program on the first OpenCL device. Failures throw a std::exception.
class Run {
 public:
  Run(const std::string& source, std::size_t size, bool verifies);
  ~Run();

  /// Filled with repeatable numbers from 0 to 1.
  const Array& array(std::size_t count);
  const Array& vector() { return array(n); }
  const Array& matrix() { return array(n * n); }
  const Array& cube() { return array(n * n * n); }

  /// With n work-items in each of the dimensions, and n as the last argument.
  void launch(const char* kernel, int dimensions,
              std::initializer_list<std::reference_wrapper<const Array>> arrays);
  /// Reads a result. When verifying, it must match what plain C++ computes.
  void result(const Array& array, const std::function<Values()>& expected);

  const std::size_t n;
  /// Of the results, weighted by position, so that runs can be compared without their data.
  double checksum = 0;

 private:
  struct Device;
  std::unique_ptr<Device> device_;
  std::deque<Array> arrays_;
  bool verifies_;
};

struct Program {
  const char* name;
  void (*run)(Run&);
  /// The sizes worth profiling.
  std::size_t smallest;
  std::size_t largest;
};

std::vector<Program> algebraPrograms();
std::vector<Program> stencilPrograms();

}  // namespace evenkeel::suite
