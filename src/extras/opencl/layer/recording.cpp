#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "layer.h"

namespace evenkeel::layer {
namespace {

/// Beyond this many different launches, one is counted with an earlier one of its kernel.
constexpr std::size_t kMostLaunches = 512;
constexpr std::size_t kMostSourceBytes = 1 << 20;
/// A cached build or launch takes about this long. Anything more filled the driver's cache.
constexpr double kCachedBuild = 0.1;
constexpr double kCachedLaunch = 0.03;
constexpr double kLongestLaunchBuild = 0.5;

template <class Ask>
std::string textFrom(const Ask& ask) {
  std::size_t size = 0;
  if (ask(0, nullptr, &size) != CL_SUCCESS || size == 0 || size > kMostSourceBytes) return "";
  std::string text(size, '\0');
  ask(size, text.data(), nullptr);
  return text.substr(0, text.find('\0'));
}

double timeOf(cl_event event, cl_profiling_info moment) {
  cl_ulong nanoseconds = 0;
  if (event != nullptr)
    next().clGetEventProfilingInfo(event, moment, sizeof nanoseconds, &nanoseconds, nullptr);
  return static_cast<double>(nanoseconds) * 1e-9;
}

class Recorder {
 public:
  explicit Recorder(std::string path) : path_(std::move(path)) { append("loaded\n"); }

  void built(cl_program program, const char* options, double seconds) {
    const std::string source =
        textFrom([&](auto... out) { return next().clGetProgramInfo(program, CL_PROGRAM_SOURCE, out...); });
    const std::string flags = options == nullptr ? "" : options;
    const std::lock_guard lock(mutex_);
    const std::size_t id = sources_[program] = std::hash<std::string>{}(source + flags);
    if (written_.size() < kMostLaunches && written_.insert(id).second)
      append("source " + std::to_string(id) + " " + std::to_string(flags.size()) + " " +
             std::to_string(source.size()) + "\n" + flags + source + "\n");
    compiled(seconds - kCachedBuild);
  }

  void setArgument(cl_kernel kernel, cl_uint index, std::size_t size, const void* value) {
    std::int64_t wide = 0;
    std::int32_t narrow = 0;
    if (value != nullptr && size == sizeof wide) std::memcpy(&wide, value, size);
    if (value != nullptr && size == sizeof narrow) std::memcpy(&narrow, value, size);
    const std::lock_guard lock(mutex_);
    std::vector<std::int64_t>& arguments = arguments_[kernel];
    arguments.resize(std::max<std::size_t>(arguments.size(), index + 1));
    // Anything larger is a handle, which would only make equal launches differ.
    arguments[index] = wide >> 32 == 0 ? wide + narrow : 0;
  }

  /// Takes over the event.
  void launched(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t* global,
                const size_t* local, cl_event event) {
    cl_program program = nullptr;
    next().clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof(void*), &program, nullptr);
    const std::string name = textFrom(
        [&](auto... out) { return next().clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, out...); });
    const std::lock_guard lock(mutex_);
    const std::string prefix = std::to_string(sources_[program]) + " " + name + " ";
    std::string launch = prefix;
    for (const size_t* sizes : {global, local}) {
      for (cl_uint d = 0; d < 3; ++d)
        launch += std::to_string(sizes == nullptr ? 0 : d < dimensions ? sizes[d] : 1) + " ";
    }
    cl_event& latest = latest_[queue];
    if (shapes_.size() < kMostLaunches && shapes_.insert(launch).second) {
      next().clRetainEvent(event);
      firstLaunches_.emplace_back(latest, event);
    } else if (latest != nullptr) {
      next().clReleaseEvent(latest);
    }
    latest = event;

    for (const std::int64_t argument : arguments_[kernel]) launch += std::to_string(argument) + " ";
    const auto alike = launches_.lower_bound(prefix);
    const bool full = launches_.size() >= kMostLaunches && !launches_.contains(launch);
    ++(full && alike != launches_.end() && alike->first.starts_with(prefix) ? alike->second
                                                                            : launches_[launch]);
  }

  /// A driver may compile a kernel again for each shape of launch, which shows as a wait before its start.
  void checkFirstLaunches() {
    const std::lock_guard lock(mutex_);
    std::erase_if(firstLaunches_, [&](const auto& events) {
      const auto [before, first] = events;
      cl_int status = CL_COMPLETE;
      next().clGetEventInfo(first, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
      if (status > CL_COMPLETE) return false;
      const double ready =
          std::max(timeOf(first, CL_PROFILING_COMMAND_QUEUED), timeOf(before, CL_PROFILING_COMMAND_END));
      const double wait = timeOf(first, CL_PROFILING_COMMAND_START) - ready;
      if (ready > 0 && wait > kCachedLaunch) compiled(std::min(wait, kLongestLaunchBuild));
      for (cl_event event : {before, first}) {
        if (event != nullptr) next().clReleaseEvent(event);
      }
      return true;
    });
  }

  /// It calls no driver, as they may have gone by now.
  void finish() {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || ::getpid() != process_) return;
    std::string text = "transfers " + std::to_string(toDevice) + " " + std::to_string(fromDevice) + "\n";
    for (const auto& [launch, count] : launches_)
      text += "launch " + std::to_string(count) + " " + launch + "\n";
    append(text);
  }

  std::atomic<std::size_t> toDevice = 0;
  std::atomic<std::size_t> fromDevice = 0;

 private:
  void compiled(double seconds) const {
    if (seconds > 0) append("compiling " + std::to_string(static_cast<std::int64_t>(seconds * 1e6)) + "\n");
  }

  /// One write, so that several processes of a job can share the file.
  void append(const std::string& text) const {
    const int file = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (file < 0) return;
    [[maybe_unused]] const ssize_t written = ::write(file, text.data(), text.size());
    ::close(file);
  }

  std::string path_;
  pid_t process_ = ::getpid();
  std::mutex mutex_;
  std::map<cl_program, std::size_t> sources_;
  std::set<std::size_t> written_;
  std::map<cl_kernel, std::vector<std::int64_t>> arguments_;
  std::map<std::string, std::size_t> launches_;
  std::set<std::string> shapes_;
  std::map<cl_command_queue, cl_event> latest_;
  /// Each with the launch before it on its queue, if any.
  std::vector<std::pair<cl_event, cl_event>> firstLaunches_;
};

/// Never destroyed, since a program may call OpenCL from its own exit handlers.
Recorder* recorder = nullptr;

[[gnu::destructor]] void atExit() {
  if (recorder != nullptr) recorder->finish();
}

cl_int afterWaiting(cl_int status) {
  recorder->checkFirstLaunches();
  return status;
}

void hookTransfers(cl_icd_dispatch& table) {
  table.clCreateBuffer = [](cl_context context, cl_mem_flags flags, size_t size, void* host, cl_int* error) {
    if (host != nullptr) recorder->toDevice += size;
    return next().clCreateBuffer(context, flags, size, host, error);
  };
  table.clEnqueueWriteBuffer = [](cl_command_queue queue, cl_mem buffer, cl_bool wait, size_t offset,
                                  size_t size, auto... rest) {
    recorder->toDevice += size;
    return next().clEnqueueWriteBuffer(queue, buffer, wait, offset, size, rest...);
  };
  table.clEnqueueReadBuffer = [](cl_command_queue queue, cl_mem buffer, cl_bool wait, size_t offset,
                                 size_t size, auto... rest) {
    recorder->fromDevice += size;
    return afterWaiting(next().clEnqueueReadBuffer(queue, buffer, wait, offset, size, rest...));
  };
  table.clEnqueueMapBuffer = [](cl_command_queue queue, cl_mem buffer, cl_bool wait, cl_map_flags flags,
                                size_t offset, size_t size, auto... rest) {
    (flags == CL_MAP_READ ? recorder->fromDevice : recorder->toDevice) += size;
    return next().clEnqueueMapBuffer(queue, buffer, wait, flags, offset, size, rest...);
  };
}

/// With profiling on, events say when a launch started.
void hookQueues(cl_icd_dispatch& table) {
  table.clCreateCommandQueue = [](cl_context context, cl_device_id device,
                                  cl_command_queue_properties properties, cl_int* error) {
    return next().clCreateCommandQueue(context, device, properties | CL_QUEUE_PROFILING_ENABLE, error);
  };
  table.clCreateCommandQueueWithProperties = [](cl_context context, cl_device_id device,
                                                const cl_queue_properties* given, cl_int* error) {
    std::vector<cl_queue_properties> properties{CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE};
    for (; given != nullptr && given[0] != 0; given += 2) {
      if (given[0] == CL_QUEUE_PROPERTIES) {
        properties[1] |= given[1];
      } else {
        properties.insert(properties.end(), given, given + 2);
      }
    }
    properties.push_back(0);
    return next().clCreateCommandQueueWithProperties(context, device, properties.data(), error);
  };
  table.clFinish = [](cl_command_queue queue) { return afterWaiting(next().clFinish(queue)); };
  table.clWaitForEvents = [](cl_uint count, const cl_event* events) {
    return afterWaiting(next().clWaitForEvents(count, events));
  };
}

}  // namespace

void hookRecording(cl_icd_dispatch& table) {
  const char* path = std::getenv("EVENKEEL_OPENCL_TRACE");
  if (path == nullptr || recorder != nullptr) return;
  recorder = new Recorder(path);
  hookTransfers(table);
  hookQueues(table);
  table.clBuildProgram = [](cl_program program, cl_uint count, const cl_device_id* devices,
                            const char* options, auto... rest) {
    const auto start = std::chrono::steady_clock::now();
    const cl_int status = next().clBuildProgram(program, count, devices, options, rest...);
    if (status == CL_SUCCESS)
      recorder->built(program, options,
                      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    return status;
  };
  table.clSetKernelArg = [](cl_kernel kernel, cl_uint index, size_t size, const void* value) {
    const cl_int status = next().clSetKernelArg(kernel, index, size, value);
    if (status == CL_SUCCESS) recorder->setArgument(kernel, index, size, value);
    return status;
  };
  table.clEnqueueNDRangeKernel = [](cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                    const size_t* offset, const size_t* global, const size_t* local,
                                    cl_uint waits, const cl_event* waitList, cl_event* wanted) {
    cl_event event = nullptr;
    const cl_int status = next().clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local,
                                                        waits, waitList, &event);
    if (status != CL_SUCCESS) return status;
    if (wanted != nullptr) next().clRetainEvent(*wanted = event);
    recorder->launched(queue, kernel, dimensions, global, local, event);
    return status;
  };
}

}  // namespace evenkeel::layer
