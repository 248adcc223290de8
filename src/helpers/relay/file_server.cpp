#include "file_server.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "cluster/staged_paths.h"
#include "domain/text.h"
#include "system/files.h"

namespace evenkeel::relay {
namespace {

constexpr std::size_t kListingBytes = 256 << 10;
constexpr std::size_t kDescriptionsKept = 200'000;

bool covers(const std::string& declared, const std::string& path) {
  return isInnerPath(path) && (path == declared || path.starts_with(declared + "/"));
}

}  // namespace

std::string FileServer::answer(const std::string& machine, std::string_view request) {
  try {
    return encode(serve(machine, decodeRequest(request)));
  } catch (const std::exception& failure) {
    return encode(FileReply{.fault = failure.what()});
  }
}

FileServer::Grant FileServer::grantFor(const std::string& machine, AttemptId attempt) {
  const std::lock_guard lock(mutex_);
  const std::optional<JobRecord> job = records_.jobRunning(attempt);
  if (!job || machineOf(job->attempts.back().devices[0]) != machine)
    throw Error("that attempt is not running on this machine");
  const LaunchContext context = records_.batch(job->id.batch).spec.launch;
  const std::vector<AttemptId>& follows = job->attempts.back().follows;
  return {context.folder, job->spec.staged ? *job->spec.staged : StagedFiles{}, context.umask,
          follows.empty() ? "" : home_.output(job->id, follows.back(), Stream::Checkpoint),
          home_.output(job->id, attempt, Stream::Checkpoint)};
}

FileReply FileServer::serve(const std::string& machine, const FileRequest& request) {
  using Action = FileRequest::Action;
  if (request.action == Action::Probe)
    return {.bytes = std::string(std::min<std::size_t>(request.length, kLargestChunk), 'x')};
  const Grant grant = grantFor(machine, request.attempt);
  if (request.action == Action::List) return list(grant, request.offset);
  if (request.action == Action::ReadCheckpoint)
    return {.bytes = readChunk(grant.resumed, request.offset, request.length)};
  if (request.action == Action::WriteCheckpoint) return receive(grant.saved + ".part", false, 077, request);
  if (request.action == Action::FinishCheckpoint) {
    // The request may be repeated.
    if (fileExists(grant.saved) && digestOf(grant.saved) == request.file.digest) return {};
    receive(grant.saved + ".part", true, 077, request);
    renameDurably(grant.saved + ".part", grant.saved);
    return {};
  }
  const std::string& path = request.file.path;
  const auto& [inputs, outputs] = grant.files;
  if (request.action == Action::Read &&
      std::any_of(inputs.begin(), inputs.end(), [&](const InputFile& in) { return covers(in.path, path); }))
    return {.bytes = readChunk(grant.folder + "/" + path, request.offset, request.length)};
  if (request.action != Action::Read &&
      std::any_of(outputs.begin(), outputs.end(), [&](const std::string& out) { return covers(out, path); }))
    return receive(arrivalFolder(grant.folder, request.attempt) + "/" + path,
                   request.action == Action::Finish, grant.umask, request);
  throw Error(fmt::format("{} is not among the job's files", printable(path, 200)));
}

FileReply FileServer::list(const Grant& grant, std::size_t skipped) {
  FileReply reply;
  std::size_t position = 0;
  std::size_t bytes = 0;
  for (const InputFile& input : grant.files.inputs) {
    for (const InputFile& file : filesOf(grant.folder, input.path)) {
      if (position++ < skipped) continue;
      if ((bytes += file.path.size() + 128) > kListingBytes) return reply;
      reply.files.push_back(describe(grant.folder, file.path));
    }
  }
  return reply;
}

FileEntry FileServer::describe(const std::string& folder, const std::string& path) {
  struct stat status {};
  ::stat((folder + "/" + path).c_str(), &status);
  const std::string version = fmt::format("{} {} {} {}.{} {}", status.st_dev, status.st_ino, status.st_size,
                                          status.st_ctim.tv_sec, status.st_ctim.tv_nsec, path);
  std::unique_lock lock(mutex_);
  if (descriptions_.size() == kDescriptionsKept) descriptions_.clear();
  const std::shared_future<FileEntry> entry =
      descriptions_.try_emplace(version, std::async(std::launch::deferred, describeFile, folder, path))
          .first->second;
  lock.unlock();
  return entry.get();
}

FileReply FileServer::receive(const std::string& path, bool finishes, unsigned umask,
                              const FileRequest& request) {
  makeParentFolders(path);
  const Descriptor file = openFile(path, O_WRONLY | O_CREAT | O_NOFOLLOW);
  const auto held = static_cast<std::uint64_t>(::lseek(file.get(), 0, SEEK_END));
  if (!finishes) {
    // The answer says where to go on. A first chunk starts afresh; any other out of turn changes nothing.
    if (request.offset == 0 && held > 0 && ::ftruncate(file.get(), 0) == 0) return {};
    if (request.offset != held) return {.held = held};
    if (writeFully(file.get(), request.bytes) != request.bytes.size())
      throwSystemError("cannot write " + request.file.path);
    return {.held = held + request.bytes.size()};
  }
  if (digestOf(path) != request.file.digest)
    throw Error(printable(request.file.path) + " changed while it was sent");
  ::fchmod(file.get(), (request.file.executable ? 0777 : 0666) & ~umask);
  if (::fdatasync(file.get()) != 0) throwSystemError("cannot write " + request.file.path);
  return {.held = held};
}

}  // namespace evenkeel::relay
