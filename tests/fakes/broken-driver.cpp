// An OpenCL driver that crashes as it is loaded, or with FAKE_DRIVER=hang, never returns.
#include <unistd.h>

#include <csignal>
#include <cstdlib>

namespace {

[[gnu::constructor]] void misbehave() {
  while (std::getenv("FAKE_DRIVER") != nullptr) ::pause();
  static_cast<void>(std::raise(SIGSEGV));
}

}  // namespace
