// An OpenCL driver that crashes as it is loaded, or with EVENKEEL_FAKE_DRIVER=hang, never returns.
#include <unistd.h>

#include <csignal>
#include <cstdlib>

namespace {

[[gnu::constructor]] void misbehave() {
  while (std::getenv("EVENKEEL_FAKE_DRIVER") != nullptr) ::pause();
  // Not even a sanitizer is to catch it.
  static_cast<void>(std::signal(SIGSEGV, SIG_DFL));
  static_cast<void>(std::raise(SIGSEGV));
}

}  // namespace
