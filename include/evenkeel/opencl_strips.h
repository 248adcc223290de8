#pragma once

#include <CL/cl.h>
#include <evenkeel/split.h>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace evenkeel {

/// Throws std::runtime_error for anything but CL_SUCCESS.
inline void checkOpenCl(cl_int status, const std::string& what) {
  if (status != CL_SUCCESS)
    throw std::runtime_error("OpenCL could not " + what + " (error " + std::to_string(status) + ")");
}

/// Takes a range of rows through one OpenCL device a strip at a time, each with the neighbouring rows that it
/// needs. Strips alternate between two queues, so that one is transferred while the other is computed.
/// This header is all there is to it; link OpenCL yourself.
class OpenClStrips {
 public:
  struct Layout {
    std::int64_t rows = 0;  ///< Of the whole image.
    std::size_t rowBytes = 0;
    std::int64_t halo = 0;  ///< The rows needed on each side.
    /// What the four buffers may take in all.
    std::size_t memory = std::size_t{64} << 20;
  };

  struct Strip {
    cl_command_queue queue = nullptr;
    /// Each has room for the rows `held`, and starts at held.from.
    cl_mem input = nullptr;
    cl_mem output = nullptr;
    Range own;
    Range held;  ///< With the halo, as far as the image goes.
  };
  /// Enqueues on the strip's queue, and must not wait.
  using Stage = std::function<void(const Strip&)>;

  OpenClStrips(cl_context context, cl_device_id device, const Layout& layout)
      : layout_(layout),
        step_(std::min(layout.rows, static_cast<std::int64_t>(layout.memory / 4 /
                                                              std::max<std::size_t>(layout.rowBytes, 1)) -
                                        2 * layout.halo)) {
    if (step_ < 1 || layout.rowBytes == 0)
      throw std::invalid_argument("the device's memory does not hold one row with its halo");
    cl_int status = CL_SUCCESS;
    for (Lane& lane : lanes_) {
      lane.queue.reset(clCreateCommandQueue(context, device, 0, &status), clReleaseCommandQueue);
      checkOpenCl(status, "make a queue");
      for (auto& buffer : lane.buffers) {
        buffer.reset(
            clCreateBuffer(context, CL_MEM_READ_WRITE, bytesOf(step_ + 2 * layout.halo), nullptr, &status),
            clReleaseMemObject);
        checkOpenCl(status, "make a buffer");
      }
    }
  }

  /// `stage` does its own transfers. Returns when all is done.
  void run(Range rows, const Stage& stage) const {
    // At least two strips, so that there is something to overlap.
    const std::int64_t step = std::min(step_, std::max(rows.size() / 2 + 1, 16 * layout_.halo));
    try {
      for (std::int64_t from = rows.from, turn = 0; from < rows.to; from += step, ++turn) {
        const Lane& lane = lanes_.at(turn % 2);
        const Range own{from, std::min(from + step, rows.to)};
        checkOpenCl(finish(lane), "finish a strip");
        stage({lane.queue.get(),
               lane.buffers[0].get(),
               lane.buffers[1].get(),
               own,
               {std::max<std::int64_t>(own.from - layout_.halo, 0),
                std::min(own.to + layout_.halo, layout_.rows)}});
        clFlush(lane.queue.get());
      }
      for (const Lane& lane : lanes_) checkOpenCl(finish(lane), "finish a strip");
    } catch (...) {
      // Nothing may still be writing when another worker takes these rows over.
      for (const Lane& lane : lanes_) finish(lane);
      throw;
    }
  }

  /// For images of the same shape: it sends the held rows of `input`, and brings the own rows back to
  /// `output`.
  void run(Range rows, const void* input, void* output, const Stage& compute) const {
    run(rows, [&](const Strip& strip) {
      checkOpenCl(clEnqueueWriteBuffer(strip.queue, strip.input, CL_FALSE, 0, bytesOf(strip.held.size()),
                                       static_cast<const char*>(input) + bytesOf(strip.held.from), 0, nullptr,
                                       nullptr),
                  "send a strip");
      compute(strip);
      checkOpenCl(
          clEnqueueReadBuffer(strip.queue, strip.output, CL_FALSE, bytesOf(strip.own.from - strip.held.from),
                              bytesOf(strip.own.size()), static_cast<char*>(output) + bytesOf(strip.own.from),
                              0, nullptr, nullptr),
          "fetch a strip");
    });
  }

 private:
  struct Lane {
    std::shared_ptr<_cl_command_queue> queue;
    std::array<std::shared_ptr<_cl_mem>, 2> buffers;
  };

  /// Mesa 22's clFinish waits only for what has not been flushed yet, so it gets something more.
  static cl_int finish(const Lane& lane) {
    clEnqueueBarrierWithWaitList(lane.queue.get(), 0, nullptr, nullptr);
    return clFinish(lane.queue.get());
  }

  [[nodiscard]] std::size_t bytesOf(std::int64_t rows) const {
    return static_cast<std::size_t>(rows) * layout_.rowBytes;
  }

  Layout layout_;
  std::int64_t step_;
  std::array<Lane, 2> lanes_;
};

}  // namespace evenkeel
