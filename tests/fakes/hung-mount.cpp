// Preloaded, it makes every path under hung-mount/ hang, as on a file server that has gone away.
#include <dlfcn.h>
#include <unistd.h>

#include <string_view>

extern "C" int fstatat(int folder, const char* path, void* status, int flags) {
  while (std::string_view(path).starts_with("hung-mount/")) ::pause();
  return reinterpret_cast<decltype(&fstatat)>(::dlsym(RTLD_NEXT, "fstatat"))(folder, path, status, flags);
}
