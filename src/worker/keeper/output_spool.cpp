#include "worker/keeper/output_spool.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/system/service_log.h"

namespace evenkeel {

OutputSpool::OutputSpool(std::string path) : path_(std::move(path)), pipe_(makePipe()) {
  setBlocking(pipe_.reader.get(), false);
}

bool OutputSpool::pump() {
  if (stalled()) writeOut();
  if (reader() < 0) return false;
  std::array<char, 65536> buffer;
  const ssize_t count = ::read(reader(), buffer.data(), buffer.size());
  if (count == 0) pipe_.reader = {};
  if (count > 0) append({buffer.data(), static_cast<std::size_t>(count)});
  return count > 0;
}

void OutputSpool::append(std::string_view text) {
  unwritten_ += text;
  writeOut();
}

void OutputSpool::writeOut() {
  if (!file_) {
    const std::string folder = path_.substr(0, path_.rfind('/'));
    ::mkdir(folder.substr(0, folder.rfind('/')).c_str(), 0700);
    if (::mkdir(folder.c_str(), 0700) == 0 || errno == EEXIST)
      file_ = tryOpen(path_, O_WRONLY | O_CREAT | O_TRUNC);
  }
  const std::size_t written = file_ ? writeFully(file_.get(), unwritten_) : 0;
  size_ += {written};
  unwritten_.erase(0, written);
  if (unwritten_.empty() || errno == ENOSPC || errno == EDQUOT) return;
  // No wait would mend this. The job meets a closed pipe and fails, rather than seeming to succeed.
  logEvent(fmt::format("cannot write {}: {}", path_, std::strerror(errno)));
  unwritten_.clear();
  pipe_.reader = {};
}

void OutputSpool::sync() const {
  if (file_) ::fdatasync(file_.get());
}

}  // namespace evenkeel
