#include "base/system/disk.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/system/files.h"

namespace evenkeel {
namespace {

std::string folderOf(const std::string& path) { return path.substr(0, path.rfind('/')); }

class SystemDisk : public Disk {
 public:
  [[nodiscard]] bool exists(const std::string& path) const override { return fileExists(path); }

  [[nodiscard]] Bytes size(const std::string& path) const override {
    struct stat status {};
    return {::stat(path.c_str(), &status) == 0 ? static_cast<std::uint64_t>(status.st_size) : 0};
  }

  [[nodiscard]] std::string read(const std::string& path, Bytes offset, Bytes most) const override {
    const Descriptor file = tryOpen(path, O_RDONLY | O_NONBLOCK);
    if (!file && (errno == ENOENT || errno == ENOTDIR)) return "";
    std::string bytes(most.value, '\0');
    const ssize_t count =
        file ? ::pread(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset.value)) : -1;
    if (count < 0) throwSystemError("cannot read " + path);
    bytes.resize(static_cast<std::size_t>(count));
    return bytes;
  }

  void write(const std::string& path, Bytes offset, std::string_view bytes) override {
    const bool makes = offset.value == 0;
    if (makes) makeFolders(folderOf(path));
    const Descriptor file = tryOpen(path, O_WRONLY | O_NONBLOCK | (makes ? O_CREAT : 0));
    if (!file || ::lseek(file.get(), static_cast<off_t>(offset.value), SEEK_SET) < 0 ||
        writeFully(file.get(), bytes) != bytes.size())
      throwSystemError("cannot write " + path);
  }

  void append(const std::string& path, std::string_view bytes) override {
    const Descriptor file = openFile(path, O_WRONLY | O_APPEND | O_NONBLOCK);
    const off_t before = ::lseek(file.get(), 0, SEEK_END);
    if (writeFully(file.get(), bytes) == bytes.size()) return;
    const int cause = errno;
    if (::ftruncate(file.get(), before) == 0) errno = cause;
    throwSystemError("cannot write " + path);
  }

  void truncate(const std::string& path, Bytes size) override {
    if (::truncate(path.c_str(), static_cast<off_t>(size.value)) != 0)
      throwSystemError("cannot write " + path);
  }

  void sync(const std::string& path) override {
    const Descriptor file = tryOpen(path, O_RDONLY | O_NONBLOCK);
    // A folder may allow writing and not reading, and some file systems cannot sync one at all.
    if (file ? ::fdatasync(file.get()) != 0 && errno != EINVAL : errno != EACCES)
      throwSystemError("cannot sync " + path);
  }

  void remove(const std::string& path) override { removeTree(path); }

  [[nodiscard]] Bytes shortfall(const std::string& folder) const override {
    constexpr std::uint64_t kRoomWanted = std::uint64_t{32} << 20;
    struct statvfs disk {};
    if (::statvfs(folder.c_str(), &disk) != 0) return {};
    const std::uint64_t free = (::geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_frsize;
    const auto wanted = std::min<std::uint64_t>(kRoomWanted, disk.f_blocks * disk.f_frsize / 20);
    return {wanted - std::min(wanted, free)};
  }

  [[nodiscard]] const char* sqliteVfs() const override { return nullptr; }
};

}  // namespace

void Disk::syncNewFile(const std::string& path) {
  for (const std::string& part : {path, folderOf(path), folderOf(folderOf(path))}) sync(part);
}

Disk& systemDisk() {
  // Never destroyed, as background work may still use it while the process exits.
  static auto* const kDisk = new SystemDisk;
  return *kDisk;
}

}  // namespace evenkeel
