#include "cli/subcommands.h"
#include "system/subprocess.h"

namespace evenkeel {
namespace {

int wavelet(const Arguments& arguments) {
  becomeHelper("evenkeel-wavelet", "evenkeel-opencl", arguments.asTyped());
}

}  // namespace

Subcommand waveletCommand() {
  return {"wavelet",
          "forward|inverse IN.npy OUT.npy",
          "Apply the 2-D CDF 9/7 wavelet transform to an image, on several devices at once.\n"
          "The result has the image's shape, with the coarsest band at the top left.",
          "evenkeel wavelet forward image.npy bands.npy --levels 4 --on cpu,opencl",
          {{"levels", "N", "default 4"},
           {"on", "LIST", "cpu (default), opencl for every OpenCL device, or parts of their names"},
           {"threads", "N", "for cpu; default one a core"},
           {"method", "NAME", "how rows are shared, as for split"},
           {"device-memory", "SIZE", "the most to use of each OpenCL device's; default 256M"},
           kJsonOption},
          wavelet};
}

}  // namespace evenkeel
