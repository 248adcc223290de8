#include "client/inspect/lookups.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <future>
#include <span>
#include <thread>

#include "base/system/files.h"
#include "client/inspect/folder_size.h"
#include "learn/reading/named_paths.h"

namespace evenkeel {
namespace {

constexpr off_t kLargestRead = 64 << 10;

std::string readPart(int file, off_t from, off_t length) {
  std::string bytes(static_cast<std::size_t>(length), '\0');
  bytes.resize(
      static_cast<std::size_t>(std::max<ssize_t>(::pread(file, bytes.data(), bytes.size(), from), 0)));
  return bytes;
}

/// What the thread that looks shares with the one that waits, and keeps if that one gives up.
class LookupTask {
 public:
  LookupTask(std::string folder, std::vector<Lookup> lookups, const LookupLimits& limits)
      : path_(std::move(folder)), lookups_(std::move(lookups)), limits_(limits) {}

  void run() {
    folder_ = tryOpen(path_, O_PATH | O_DIRECTORY);
    for (Lookup& lookup : lookups_) {
      if (abandoned_) break;
      if (lookup.sort == Lookup::Sort::Script)
        findScript(lookup);
      else
        measure(lookup);
      ++answered_;
    }
    finished_.set_value();
  }

  std::vector<Lookup> await() {
    if (finished_.get_future().wait_until(limits_.last) == std::future_status::ready)
      return std::move(lookups_);
    abandoned_ = true;
    return {lookups_.begin(), lookups_.begin() + answered_};
  }

 private:
  [[nodiscard]] std::optional<struct stat> statusOf(const std::string& path) const {
    struct stat status {};
    return ::fstatat(folder_.get(), path.c_str(), &status, 0) == 0 ? std::optional(status) : std::nullopt;
  }

  /// Empty if it is too late to read. It does not wait on a file that has just become a pipe.
  Descriptor open(const std::string& path, Lookup& lookup) const {
    lookup.cutShort = std::chrono::steady_clock::now() > limits_.lastRead;
    return Descriptor(
        lookup.cutShort ? -1 : ::openat(folder_.get(), path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  }

  void measure(Lookup& lookup) const {
    const std::string& path = lookup.paths[0];
    const auto status = statusOf(path);
    if (!status) {
      if (isPattern(path)) lookup.size = sizeOfMatches(path);
    } else if (S_ISDIR(status->st_mode)) {
      if (const Descriptor folder = open(path, lookup))
        lookup.size = sizeOfFolder(folder.get(), limits_.stepsPerFolder);
    } else if (S_ISREG(status->st_mode)) {
      lookup.size = {static_cast<std::uint64_t>(status->st_size)};
      if (lookup.sort != Lookup::Sort::Config || status->st_size > kLargestRead) return;
      if (const Descriptor file = open(path, lookup))
        lookup.content = readPart(file.get(), 0, status->st_size);
    }
  }

  [[nodiscard]] std::optional<Bytes> sizeOfMatches(const std::string& pattern) const {
    if (std::chrono::steady_clock::now() > limits_.lastRead) return std::nullopt;
    std::string anchored;
    for (const char c : pattern.starts_with('/') ? "" : path_ + '/') (anchored += c == '/' ? "" : "\\") += c;
    glob_t found{};
    // NOLINTNEXTLINE(concurrency-mt-unsafe): it is unsafe only for GLOB_TILDE.
    if (::glob((anchored + pattern).c_str(), 0, nullptr, &found) != 0) return std::nullopt;
    const std::size_t stride = 1 + found.gl_pathc / limits_.stepsPerFolder;
    Bytes size;
    for (std::size_t at = 0; at < found.gl_pathc; at += stride) {
      const auto status = statusOf(found.gl_pathv[at]);
      if (status && S_ISREG(status->st_mode))
        size.value += stride * static_cast<std::uint64_t>(status->st_size);
    }
    ::globfree(&found);
    return size;
  }

  void findScript(Lookup& lookup) const {
    for (const std::string& path : lookup.paths) {
      const auto status = statusOf(path);
      if (!status || !S_ISREG(status->st_mode)) continue;
      const Descriptor file = open(path, lookup);
      if (!file) return;
      lookup.size = {static_cast<std::uint64_t>(status->st_size)};
      lookup.content = readPart(file.get(), 0, std::min(status->st_size, kLargestRead));
      if (status->st_size > kLargestRead)
        *lookup.content +=
            readPart(file.get(), std::max(status->st_size - kLargestRead, kLargestRead), kLargestRead);
      std::error_code ignored;
      lookup.realPath = std::filesystem::canonical(std::filesystem::path(path_) / path, ignored);
      return;
    }
  }

  std::string path_;
  Descriptor folder_;
  std::vector<Lookup> lookups_;
  LookupLimits limits_;
  std::atomic<std::ptrdiff_t> answered_ = 0;
  std::atomic<bool> abandoned_ = false;
  std::promise<void> finished_;
};

}  // namespace

std::vector<Lookup> lookUp(const std::string& folder, std::vector<Lookup> lookups,
                           const LookupLimits& limits) {
  if (lookups.empty()) return {};
  const auto task = std::make_shared<LookupTask>(folder, std::move(lookups), limits);
  std::thread([task] { task->run(); }).detach();
  return task->await();
}

}  // namespace evenkeel
