#include <evenkeel/opencl_strips.h>

#include <CL/opencl.hpp>
#include <optional>
#include <utility>

#include "base/domain/text.h"
#include "level.h"

namespace evenkeel::wavelet {
namespace {

/// Each work-item lifts the nine values around its own. In the bands, a row has its even columns first.
constexpr const char* kSource = R"(
int mirrored(int at, int size) {
  for (int turn = 0; turn < 4; ++turn) at = at < 0 ? -at : at >= size ? 2 * size - 2 - at : at;
  return at;
}

int inBands(int x, int width) { return x / 2 + (x % 2) * ((width + 1) / 2); }

float lifted(float* v, bool liftedFirst, float4 steps) {
  if (liftedFirst) {
    float a = v[2] + steps.x * (v[1] + v[3]), b = v[4] + steps.x * (v[3] + v[5]), c = v[6] + steps.x * (v[5] + v[7]);
    return b + steps.z * ((v[3] + steps.y * (a + b)) + (v[5] + steps.y * (b + c)));
  }
  float a = v[1] + steps.x * (v[0] + v[2]), b = v[3] + steps.x * (v[2] + v[4]);
  float c = v[5] + steps.x * (v[4] + v[6]), d = v[7] + steps.x * (v[6] + v[8]);
  float e = v[2] + steps.y * (a + b), f = v[4] + steps.y * (b + c), g = v[6] + steps.y * (c + d);
  return f + steps.w * ((b + steps.z * (e + f)) + (c + steps.z * (f + g)));
}

kernel void along(global const float* in, global float* out, int width, int height, int first, int forward, float4 steps, float2 gains) {
  int x = get_global_id(0), row = get_global_id(1) * width;
  if (x >= width) return;
  float v[9];
  for (int i = 0; i < 9; ++i) {
    int at = mirrored(x + i - 4, width);
    v[i] = forward ? in[row + at] : in[row + inBands(at, width)] * (at % 2 ? gains.y : gains.x);
  }
  out[row + (forward ? inBands(x, width) : x)] = lifted(v, x % 2 == forward, steps) * (!forward ? 1.0f : x % 2 ? gains.y : gains.x);
}

kernel void down(global const float* in, global float* out, int width, int height, int first, int forward, float4 steps, float2 gains) {
  int x = get_global_id(0), y = first + get_global_id(1);
  if (x >= width) return;
  float v[9];
  for (int i = 0; i < 9; ++i) {
    int at = mirrored(y + i - 4, height);
    v[i] = in[(at - first) * width + x] * (forward ? 1.0f : at % 2 ? gains.y : gains.x);
  }
  out[(y - first) * width + x] = lifted(v, y % 2 == forward, steps) * (!forward ? 1.0f : y % 2 ? gains.y : gains.x);
})";

constexpr std::size_t kGroup = 32;
using Strip = OpenClStrips::Strip;

class DeviceWorker {
 public:
  DeviceWorker(const cl::Device& device, std::size_t memory)
      : device_(device), context_(device), memory_(memory) {
    cl::Program program(context_, kSource);
    if (program.build() != CL_SUCCESS)
      throw std::runtime_error("the kernels do not build: " +
                               program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device));
    along_ = {program, "along"};
    down_ = {program, "down"};
  }

  void operator()(const Level& level, Range rows) {
    const std::size_t rowBytes = level.width * sizeof(float);
    if (std::exchange(width_, level.width) != level.width) {
      strips_.reset();
      strips_.emplace(context_(), device_(), OpenClStrips::Layout{level.height, rowBytes, kHalo, memory_});
    }
    strips_->run(rows, [&](const Strip& strip) {
      transfer(level, strip, strip.held, true);
      launch(along_, level, strip, strip.held, strip.input, strip.output);
      launch(down_, level, strip, strip.own, strip.output, strip.input);
      transfer(level, strip, strip.own, false);
    });
  }

 private:
  static void transfer(const Level& level, const Strip& strip, Range rows, bool sending) {
    const auto copy = [&](std::int64_t first, std::int64_t every, std::int64_t column, std::int64_t width,
                          float* host, std::int64_t stride) {
      if (first >= rows.to) return;
      const auto bytes = [](std::int64_t count) { return static_cast<std::size_t>(count) * sizeof(float); };
      const std::int64_t row = first - strip.held.from;
      const std::array<std::size_t, 3> origin{bytes(row % every * level.width + column),
                                              static_cast<std::size_t>(row / every), 0};
      const std::array<std::size_t, 3> region{
          bytes(width), static_cast<std::size_t>((rows.to - first + every - 1) / every), 1};
      const std::array<std::size_t, 3> zero{};
      const auto enqueue = [&](auto function) {
        return function(strip.queue, strip.input, CL_FALSE, origin.data(), zero.data(), region.data(),
                        bytes(every * level.width), 0, bytes(stride), 0, host, 0, nullptr, nullptr);
      };
      checkOpenCl(sending ? enqueue(clEnqueueWriteBufferRect) : enqueue(clEnqueueReadBufferRect),
                  "move a strip");
    };
    if (sending == level.forward)
      return copy(rows.from, 1, 0, level.width, level.picture.row(rows.from), level.picture.stride);
    for (const std::int64_t y : {rows.from, rows.from + 1}) {
      copy(y, 2, 0, level.lowWidth(), level.lowPart(y), (y % 2 == 0 ? level.coarse : level.bands).stride);
      copy(y, 2, level.lowWidth(), level.width / 2, level.highPart(y), level.bands.stride);
    }
  }

  /// Each waits for the one before, on whichever queue: PoCL aborts if one kernel runs in two shapes at once.
  void launch(cl::Kernel& kernel, const Level& level, const Strip& strip, Range rows, cl_mem from,
              cl_mem to) {
    cl_uint index = 0;
    const auto set = [&](const auto&... values) {
      (kernel.setArg(index++, sizeof values, &values), ...);  // NOLINT(bugprone-sizeof-expression)
    };
    set(from, to, static_cast<cl_int>(level.width), static_cast<cl_int>(level.height),
        static_cast<cl_int>(strip.held.from), static_cast<cl_int>(level.forward), level.steps(),
        level.forward ? std::array{kLowGain, kHighGain} : std::array{1 / kLowGain, 1 / kHighGain});
    const std::array<std::size_t, 2> offset{0, static_cast<std::size_t>(rows.from - strip.held.from)};
    const std::array<std::size_t, 2> global{(level.width + kGroup - 1) / kGroup * kGroup,
                                            static_cast<std::size_t>(rows.size())};
    const std::array<std::size_t, 2> local{kGroup, 1};
    const cl::Event before = std::exchange(lastLaunch_, {});
    const bool waits = before() != nullptr;
    checkOpenCl(clEnqueueNDRangeKernel(strip.queue, kernel(), 2, offset.data(), global.data(), local.data(),
                                       waits ? 1 : 0, waits ? &before() : nullptr, &lastLaunch_()),
                "launch a kernel");
  }

  cl::Device device_;
  cl::Context context_;
  std::size_t memory_;
  cl::Kernel along_;
  cl::Kernel down_;
  cl::Event lastLaunch_;
  std::int64_t width_ = 0;
  std::optional<OpenClStrips> strips_;
};

}  // namespace

std::vector<OpenClWorker> openClWorkers(const std::string& wanted, std::size_t memory) {
  std::vector<OpenClWorker> workers;
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  for (const cl::Platform& platform : platforms) {
    std::vector<cl::Device> devices;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    for (const cl::Device& device : devices) {
      const std::string name = device.getInfo<CL_DEVICE_NAME>();
      if (lowerCased(name).find(lowerCased(wanted)) == std::string::npos) continue;
      // The kernels index with an int.
      const std::size_t room =
          std::min({memory, device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>(), std::size_t{1} << 32});
      const double units = device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>();
      workers.push_back({name, units * device.getInfo<CL_DEVICE_MAX_CLOCK_FREQUENCY>(),
                         static_cast<double>(room), units, DeviceWorker(device, room)});
    }
  }
  return workers;
}

}  // namespace evenkeel::wavelet
