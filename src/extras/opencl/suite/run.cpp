#include "run.h"

#include <fmt/core.h>

#include <CL/opencl.hpp>
#include <cmath>
#include <map>

namespace evenkeel::suite {

struct Run::Device {
  cl::Context context{CL_DEVICE_TYPE_ALL};
  cl::CommandQueue queue{context};
  cl::Program program;
  std::map<std::string, cl::Kernel> kernels;
  std::vector<cl::Buffer> buffers;
};

Run::Run(const std::string& source, std::size_t size, bool verifies)
    : n(size), device_(std::make_unique<Device>()), verifies_(verifies) {
  device_->program = cl::Program(device_->context, source);
  try {
    device_->program.build();
  } catch (const cl::BuildError& failure) {
    throw std::runtime_error("the kernels do not build: " + failure.getBuildLog().at(0).second);
  }
}

Run::~Run() = default;

const Array& Run::array(std::size_t count) {
  Array& array = arrays_.emplace_back(Array{std::vector<float>(count), device_->buffers.size()});
  auto state = static_cast<std::uint32_t>(array.buffer * 7919);
  for (float& value : array.initial)
    value = static_cast<float>((state = state * 1664525 + 1013904223) >> 8) * 0x1p-24F;
  device_->buffers.emplace_back(device_->context, CL_MEM_COPY_HOST_PTR, count * sizeof(float),
                                array.initial.data());
  return array;
}

void Run::launch(const char* kernel, int dimensions,
                 std::initializer_list<std::reference_wrapper<const Array>> arrays) {
  cl::Kernel& function = device_->kernels.try_emplace(kernel, device_->program, kernel).first->second;
  cl_uint index = 0;
  for (const Array& array : arrays) function.setArg(index++, device_->buffers[array.buffer]);
  function.setArg(index, static_cast<cl_int>(n));
  // One work-group shape for all sizes, so that a driver compiles each kernel once.
  const auto whole = [&](std::size_t group) { return (n + group - 1) / group * group; };
  if (dimensions == 1) {
    device_->queue.enqueueNDRangeKernel(function, {}, {whole(32)}, {32});
  } else {
    device_->queue.enqueueNDRangeKernel(function, {}, {whole(8), whole(4), dimensions == 3 ? n : 1},
                                        {8, 4, 1});
  }
}

void Run::result(const Array& array, const std::function<Values()>& expected) {
  constexpr double kTolerance = 1e-3;
  std::vector<float> found(array.initial.size());
  device_->queue.enqueueReadBuffer(device_->buffers[array.buffer], CL_TRUE, 0, found.size() * sizeof(float),
                                   found.data());
  for (std::size_t at = 0; at < found.size(); ++at)
    checksum += std::abs(found[at]) * static_cast<double>(1 + at % 7);
  if (!verifies_) return;
  const Values wanted = expected();
  double largest = 0;
  for (const double value : wanted) largest = std::max(largest, std::abs(value));
  for (std::size_t at = 0; at < found.size(); ++at) {
    if (!(std::abs(found[at] - wanted[at]) <= kTolerance * largest))
      throw std::runtime_error(
          fmt::format("the device's result is wrong: element {} is {}, not {}", at, found[at], wanted[at]));
  }
}

}  // namespace evenkeel::suite
