// Preloaded, it lists what is synced in $EVENKEEL_FAKE_SYNCS. It also kills a process that is about to append
// to a file, once, if there is another of that name with ".fatal" added.
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>

extern "C" int fdatasync(int fildes) {
  std::error_code ignored;
  const std::string path = std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(fildes), ignored);
  if (const char* name = std::getenv("EVENKEEL_FAKE_SYNCS");
      std::FILE* list = name == nullptr ? nullptr : std::fopen(name, "a")) {
    static_cast<void>(std::fputs((path + '\n').c_str(), list));
    static_cast<void>(std::fclose(list));
  }
  return reinterpret_cast<decltype(&fdatasync)>(::dlsym(RTLD_NEXT, "fdatasync"))(fildes);
}

extern "C" off_t lseek(int fd, off_t offset, int whence) {
  std::error_code ignored;
  const std::string path = std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(fd), ignored);
  if ((::fcntl(fd, F_GETFL) & O_APPEND) != 0 && ::unlink((path + ".fatal").c_str()) == 0)
    ::kill(::getpid(), SIGKILL);
  return reinterpret_cast<decltype(&lseek)>(::dlsym(RTLD_NEXT, "lseek"))(fd, offset, whence);
}
