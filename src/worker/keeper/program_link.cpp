#include "worker/keeper/program_link.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "worker/keeper/job_process.h"

namespace evenkeel {
namespace {

ino_t inodeOf(int descriptor) {
  struct stat status {};
  ::fstat(descriptor, &status);
  return status.st_ino;
}

}  // namespace

ProgramLink::ProgramLink() : pageFile_(::memfd_create("evenkeel", MFD_CLOEXEC)) {
  std::array<int, 2> ends{-1, -1};
  ::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data());
  ours_ = Descriptor(ends[0]);
  theirs_ = Descriptor(ends[1]);
  void* page = ::mmap(nullptr, sizeof(ControlPage), PROT_READ | PROT_WRITE, MAP_SHARED, pageFile_.get(), 0);
  if (!ours_ || page == MAP_FAILED || ::ftruncate(pageFile_.get(), sizeof(ControlPage)) != 0)
    throwSystemError("cannot make a link to the job");
  page_.reset(static_cast<ControlPage*>(page),
              [page](auto* /*mapped*/) { ::munmap(page, sizeof(ControlPage)); });
}

std::string ProgramLink::variable(int out, int err, ControlStart start) {
  return fmt::format("{} {} {} {} {:d}", kFirstJobDescriptor, kFirstJobDescriptor + 1, inodeOf(out),
                     inodeOf(err), static_cast<int>(start));
}

ProgramLink::Packet ProgramLink::receive() {
  const ssize_t count = ::recv(ours_.get(), buffer_.data(), buffer_.size(), 0);
  if (count > 0) return {buffer_[0], std::string_view(buffer_).substr(1, count - 1)};
  // A reset comes ahead of what the program said before it went.
  if (count < 0 && (errno == ECONNRESET || errno == EINTR)) return receive();
  ours_ = {};
  return {};
}

bool ProgramLink::send(ControlPacket type, std::string_view content) {
  char letter = static_cast<char>(type);
  std::array<iovec, 2> parts{{{&letter, 1}, {const_cast<char*>(content.data()), content.size()}}};
  const msghdr packet{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  return ::sendmsg(ours_.get(), &packet, MSG_NOSIGNAL) > 0;
}

}  // namespace evenkeel
