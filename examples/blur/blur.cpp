// Blurs an image down its columns, on one thread and the first OpenCL device together.
#include <evenkeel/opencl_strips.h>

#include <iostream>
#include <numeric>

namespace {

constexpr int kSide = 2048;
const char* source = R"(kernel void blur(global const float* in, global float* out, int width) {
  int at = get_global_id(1) * width + get_global_id(0);
  out[at] = (in[at - width] + in[at] + in[at + width]) / 3;
})";

bool blurImage() {
  std::vector<float> image(kSide * kSide);
  std::vector<float> blurred(image.size());
  std::iota(image.begin(), image.end(), 0.0F);

  cl_context context = clCreateContextFromType(nullptr, CL_DEVICE_TYPE_ALL, nullptr, nullptr, nullptr);
  cl_device_id device = nullptr;
  evenkeel::checkOpenCl(clGetDeviceIDs(nullptr, CL_DEVICE_TYPE_ALL, 1, &device, nullptr), "find a device");
  cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  evenkeel::checkOpenCl(clBuildProgram(program, 1, &device, "", nullptr, nullptr), "build the kernel");
  cl_kernel kernel = clCreateKernel(program, "blur", nullptr);
  const evenkeel::OpenClStrips strips(context, device, {kSide, kSide * sizeof(float), /*halo=*/1});

  const auto onThread = [&](evenkeel::Range rows) {
    for (auto at = rows.from * kSide; at < rows.to * kSide; ++at)
      blurred[at] = (image[at - kSide] + image[at] + image[at + kSide]) / 3;
  };
  const auto onDevice = [&](evenkeel::Range rows) {
    strips.run(rows, image.data(), blurred.data(), [&](const evenkeel::OpenClStrips::Strip& strip) {
      clSetKernelArg(kernel, 0, sizeof(void*), &strip.input);
      clSetKernelArg(kernel, 1, sizeof(void*), &strip.output);
      clSetKernelArg(kernel, 2, sizeof kSide, &kSide);
      const std::array<std::size_t, 4> offsetAndSize{0, 1, kSide, static_cast<std::size_t>(strip.own.size())};
      evenkeel::checkOpenCl(clEnqueueNDRangeKernel(strip.queue, kernel, 2, offsetAndSize.data(),
                                                   &offsetAndSize[2], nullptr, 0, nullptr, nullptr),
                            "launch");
    });
  };
  const auto reports = evenkeel::splitRange({1, kSide - 1}, {{"thread", onThread}, {"device", onDevice}});
  std::cout << "the thread did " << reports[0].units << " rows and the device " << reports[1].units
            << reports[1].failure << '\n';
  // A ramp is its own blur.
  return std::equal(image.begin() + kSide, image.end() - kSide, blurred.begin() + kSide,
                    [](float a, float b) { return std::max(a - b, b - a) < 1; });
}

}  // namespace

int main() {
  try {
    return blurImage() ? 0 : 1;
  } catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
  }
}
