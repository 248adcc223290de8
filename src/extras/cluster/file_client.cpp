// The agent's side of staging. Inputs go through a cache, by digest, and are copied out of it so that a job
// cannot spoil them for the next.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/domain/paths.h"
#include "base/domain/text.h"
#include "base/system/clock.h"
#include "base/system/files.h"
#include "file_messages.h"
#include "nats.h"
#include "protocol/cluster/input_cache.h"
#include "protocol/cluster/staged_paths.h"
#include "roles.h"

namespace evenkeel::relay {
namespace {

namespace fs = std::filesystem;
using Action = FileRequest::Action;

/// It waits out any outage: the keeper ends it if the attempt is given up.
class FileClient {
 public:
  explicit FileClient(const Home& home)
      : access_(parseAccess(readFile(home.invitation()), home.invitation())) {
    while (!nats_) {
      try {
        nats_.emplace(access_);
      } catch (const AccessRefused&) {
        throw;
      } catch (const Error&) {
        sleepFor(kRetry);
      }
    }
  }

  FileReply ask(const FileRequest& request) {
    const std::string bytes = encode(request);
    for (Seconds patience{5};; sleepFor(kRetry)) {
      const Seconds start = awakeTime();
      const auto answer =
          nats_->request(Subjects(access_.cluster, access_.name).from + ".files", bytes, patience);
      const Seconds took = awakeTime() - start;
      if (took >= patience) patience = std::min(2 * patience, Seconds{120});
      if (!answer) continue;
      FileReply reply = decodeReply(*answer);
      if (reply.later) continue;
      if (!reply.fault.empty()) throw Error(printable(reply.fault, 500));
      if (request.action != Action::List)
        chunk = std::clamp(took < kChunkTime ? 2 * chunk : chunk / 2, kSmallestChunk, kLargestChunk);
      return reply;
    }
  }

  /// One at a time and brief, so that on a slow link no heartbeat waits long behind them.
  std::size_t chunk = 2 * kSmallestChunk;

 private:
  static constexpr Seconds kRetry{0.25};
  static constexpr Seconds kChunkTime{0.15};
  static constexpr std::size_t kSmallestChunk = 8 << 10;

  Access access_;
  std::optional<Nats> nats_;
};

/// An entry that is shorter than its file is a transfer to go on with. Returns how much was fetched.
std::uint64_t complete(FileClient& client, AttemptId attempt, const FileEntry& file,
                       const std::string& entry) {
  const Descriptor copy = openFile(entry, O_WRONLY | O_APPEND);
  const auto before = static_cast<std::uint64_t>(::lseek(copy.get(), 0, SEEK_END));
  for (std::uint64_t offset = before; offset < file.size.value;) {
    const std::string bytes = client
                                  .ask({Action::Read,
                                        attempt,
                                        {file.path},
                                        offset,
                                        std::min<std::uint64_t>(client.chunk, file.size.value - offset)})
                                  .bytes;
    if (bytes.empty()) break;
    if (writeFully(copy.get(), bytes) != bytes.size()) throwSystemError("cannot write " + entry);
    offset += bytes.size();
  }
  if (digestOf(entry) == file.digest) return file.size.value - before;
  if (::ftruncate(copy.get(), 0) != 0 || before == 0)
    throw Error(printable(file.path) + " changed while it was fetched");
  return complete(client, attempt, file, entry);
}

void upload(FileClient& client, AttemptId attempt, const std::string& folder, const FileEntry& file,
            Action write, Action finish) {
  const std::string& path = file.path;
  for (std::uint64_t offset = 0; offset < file.size.value;) {
    const std::string bytes = readChunk(fmt::format("{}/{}", folder, path), offset, client.chunk);
    if (bytes.empty()) break;
    offset = client.ask({write, attempt, {path}, offset, 0, bytes}).held;
  }
  client.ask({finish, attempt, file});
}

/// The entry may be dropped or taken between opening and locking it.
Descriptor lockEntry(const std::string& entry) {
  for (;;) {
    Descriptor lock = lockFile(entry, true);
    if (fileIdentity(entry) == fileIdentity(fmt::format("/proc/self/fd/{}", lock.get()))) return lock;
  }
}

/// With too little room for two, the job gets the cache's own.
void copyOut(const std::string& entry, const std::string& target) {
  makeParentFolders(target);
  const Descriptor from = openFile(entry, O_RDONLY);
  const Descriptor to = openFile(target, O_WRONLY | O_CREAT | O_TRUNC);
  // The standard library's copy reports a full disk as an I/O error.
  ssize_t count = 0;
  while ((count = ::sendfile(to.get(), from.get(), nullptr, std::size_t{1} << 30)) > 0) {
  }
  if (count < 0 && (!isLackOfRoom(errno) || ::rename(entry.c_str(), target.c_str()) != 0))
    throwSystemError("cannot write " + target);
}

/// Returns how much came over the link, and in what time.
std::pair<std::uint64_t, Seconds> bring(FileClient& client, const Home& home, AttemptId attempt,
                                        const FileEntry& file) {
  const std::string entry = fmt::format("{}/{}", cacheFolder(home), file.digest);
  const std::string target = home.scratch(attempt) + "/" + file.path;
  const Seconds start = awakeTime();
  for (bool evicted = false;; evicted = true) {
    try {
      const Descriptor lock = lockEntry(entry);
      const std::uint64_t added = complete(client, attempt, file, entry);
      const Seconds time = added > 0 ? awakeTime() - start : Seconds{};
      ::futimens(lock.get(), nullptr);
      copyOut(entry, target);
      ::chmod(target.c_str(), file.executable ? 0755 : 0644);
      return {added, time};
    } catch (const NoRoom&) {
      trimCache(home, {});
      if (evicted)
        throw NoRoom(fmt::format("the disk that holds {} has no room for the input {}", home.state,
                                 printable(file.path, 200)));
    }
  }
}

}  // namespace

int fetchInputs(const Home& home, AttemptId attempt) {
  FileClient client(home);
  makeFolders(cacheFolder(home));
  std::uint64_t fetched = 0;
  Seconds time{};
  std::string manifest;
  std::vector<FileEntry> page;
  for (std::size_t listed = 0; !(page = client.ask({Action::List, attempt, {}, listed}).files).empty();
       listed += page.size()) {
    for (const FileEntry& file : page) {
      if (!isInnerPath(file.path) || file.digest.size() != 64 ||
          file.digest.find_first_not_of("0123456789abcdef") != std::string::npos)
        throw Error(
            fmt::format("the input {} would lie outside the job's folder", printable(file.path, 200)));
      const auto [added, took] = bring(client, home, attempt, file);
      fetched += added;
      time += took;
      manifest.append(file.digest).append(file.path) += '\0';
    }
  }
  writeFileOfParts(home.manifest(attempt), {manifest});
  if (fetched > 0) trimCache(home, {std::stoull(environmentValue("EVENKEEL_CACHE_BYTES"))});
  fmt::print("{} {}", fetched, time.count());
  return 0;
}

int sendOutputs(const Home& home, AttemptId attempt, const std::vector<std::string>& outputs) {
  const std::string scratch = home.scratch(attempt);
  const std::vector<std::string> entries = split(tryReadFile(home.manifest(attempt)).value_or(""), '\0');
  const std::set inputs(entries.begin(), entries.end());
  FileClient client(home);
  for (const std::string& output : outputs) {
    for (const InputFile& listed : filesOf(scratch, output)) {
      // An input that is unchanged would undo what other jobs have written since.
      const FileEntry file = describeFile(scratch, listed.path);
      if (!inputs.contains(file.digest + file.path))
        upload(client, attempt, scratch, file, Action::Write, Action::Finish);
    }
  }
  return 0;
}

int sendCheckpoint(const Home& home, AttemptId attempt, const std::string& path) {
  FileClient client(home);
  const std::string folder = fs::path(path).parent_path();
  upload(client, attempt, folder, describeFile(folder, fs::path(path).filename()), Action::WriteCheckpoint,
         Action::FinishCheckpoint);
  return 0;
}

int fetchWhole(const Home& home, AttemptId attempt, Action action, const std::string& path) {
  FileClient client(home);
  makeParentFolders(path);
  const Descriptor file = openFile(path, O_WRONLY | O_CREAT | O_TRUNC);
  std::string bytes;
  for (std::uint64_t offset = 0;
       !(bytes = client.ask({action, attempt, {}, offset, client.chunk}).bytes).empty();
       offset += bytes.size()) {
    if (writeFully(file.get(), bytes) != bytes.size()) throwSystemError("cannot write " + path);
  }
  return 0;
}

int measureLink(const Home& home) {
  FileClient client(home);
  std::size_t bytes = 0;
  const Seconds start = awakeTime();
  while (awakeTime() - start < Seconds{1})
    bytes += client.ask({.action = Action::Probe, .length = client.chunk}).bytes.size();
  fmt::print("{} {}", bytes, (awakeTime() - start).count());
  return 0;
}

}  // namespace evenkeel::relay
