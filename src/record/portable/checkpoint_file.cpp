#include "record/portable/checkpoint_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>

#include "base/domain/error.h"
#include "base/domain/paths.h"
#include "base/domain/text.h"
#include "base/system/files.h"
#include "record/portable/control.h"

namespace evenkeel {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kName = "evenkeel checkpoint ";
constexpr std::string_view kVersion = "1\n";
/// The name, the version, and where the second frame starts.
constexpr std::size_t kHeaderBytes = kName.size() + kVersion.size() + 16;
/// Memory is mostly numbers that hardly compress, and the job stands still meanwhile.
constexpr int kLevel = -1;
constexpr std::size_t kBufferBytes = 1 << 20;

std::string header(std::uint64_t secondFrame) {
  return fmt::format("{}{}{:016x}", kName, kVersion, secondFrame);
}
std::string labelOf(CheckpointOwner owner) {
  return fmt::format("{:016x} {}", owner.job, owner.attempt.value);
}

[[noreturn]] void damaged() { throw Spoilt("the checkpoint is damaged"); }

/// Writes Zstandard frames, each with a checksum, of pieces that start with their length.
class Writer {
 public:
  explicit Writer(const std::string& path) : file_(openFile(path, O_WRONLY | O_CREAT | O_TRUNC)) {
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, kLevel);
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
    write(header(0));
  }

  void add(std::string_view piece) {
    compress(fmt::format("{:05x}", piece.size()), ZSTD_e_continue);
    compress(piece, ZSTD_e_continue);
  }

  /// Returns the size so far.
  std::uint64_t endFrame() {
    add({});
    compress({}, ZSTD_e_end);
    return size_;
  }

  void finish(std::uint64_t secondFrame) {
    ::lseek(file_.get(), 0, SEEK_SET);
    write(header(secondFrame));
    if (::fsync(file_.get()) != 0) throwSystemError("cannot write the checkpoint");
  }

 private:
  void compress(std::string_view bytes, ZSTD_EndDirective directive) {
    ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
    for (std::size_t left = 1; directive == ZSTD_e_end ? left > 0 : in.pos < in.size;) {
      left = ZSTD_compressStream2(context_.get(), &out_, &in, directive);
      if (ZSTD_isError(left) != 0) throw Error(ZSTD_getErrorName(left));
      if (out_.pos == out_.size || directive == ZSTD_e_end)
        write({buffer_.data(), std::exchange(out_.pos, 0)});
    }
  }

  void write(std::string_view bytes) {
    if (writeFully(file_.get(), bytes) != bytes.size()) throwSystemError("cannot write the checkpoint");
    // The disk works while the rest is compressed.
    ::sync_file_range(file_.get(), static_cast<off_t>(size_), std::ssize(bytes), SYNC_FILE_RANGE_WRITE);
    size_ += bytes.size();
  }

  Descriptor file_;
  std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::string buffer_ = std::string(kBufferBytes, '\0');
  ZSTD_outBuffer out_{buffer_.data(), buffer_.size(), 0};
  std::uint64_t size_ = 0;
};

std::uint64_t hexNumber(std::string_view digits) {
  if (digits.empty() || digits.find_first_not_of("0123456789abcdef") != std::string::npos) damaged();
  return std::strtoull(std::string(digits).c_str(), nullptr, 16);
}

class Reader {
 public:
  Reader(const std::string& path, CheckpointOwner owner, bool secondFrame) : file_(tryOpen(path, O_RDONLY)) {
    if (!file_ && errno == ENOENT) throw Spoilt("the checkpoint is missing");
    if (!file_) throwSystemError("cannot open the checkpoint");
    std::string start(kHeaderBytes, '\0');
    if (::read(file_.get(), start.data(), start.size()) != std::ssize(start) || !start.starts_with(kName))
      damaged();
    if (const char version = start[kName.size()]; version > kVersion[0] && version <= '9')
      throw Error("the checkpoint is from a newer version of Evenkeel");
    if (start.substr(kName.size(), kVersion.size()) != kVersion) damaged();
    const auto offset = static_cast<off_t>(hexNumber(start.substr(kHeaderBytes - 16)));
    if (secondFrame && ::lseek(file_.get(), offset, SEEK_SET) < 0) damaged();
    if (next() == labelOf(owner)) return;
    // Damage is the likelier cause.
    while (!ended_) decompress(1);
    throw Spoilt("the checkpoint is another job's");
  }

  /// Valid until the next call.
  std::string_view next() {
    const std::size_t size = hexNumber(take(5));
    if (size > LargestPacketContent) damaged();
    return take(size);
  }

  /// The checksum is checked here.
  void endFrame() {
    if (!decompress(1).empty() || !ended_) damaged();
  }

 private:
  std::string_view take(std::size_t size) {
    const std::string_view bytes = decompress(size);
    if (bytes.size() < size) damaged();
    return bytes;
  }

  std::string_view decompress(std::size_t size) {
    ZSTD_outBuffer out{piece_.data(), size, 0};
    while (out.pos < size && !ended_) {
      const std::size_t hint = ZSTD_decompressStream(context_.get(), &out, &in_);
      if (ZSTD_isError(hint) != 0) damaged();
      ended_ = hint == 0;
      if (ended_ || out.pos == size || in_.pos < in_.size) continue;
      const ssize_t count = ::read(file_.get(), buffer_.data(), buffer_.size());
      if (count < 0) throwSystemError("cannot read the checkpoint");
      if (count == 0) damaged();
      in_ = {buffer_.data(), static_cast<std::size_t>(count), 0};
    }
    return {piece_.data(), out.pos};
  }

  Descriptor file_;
  std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::string buffer_ = std::string(kBufferBytes, '\0');
  std::string piece_ = std::string(LargestPacketContent, '\0');
  ZSTD_inBuffer in_{};
  bool ended_ = false;
};

/// An entry starts with its set, mode, time of change and path. Its content follows in pieces. Mode 0 removes
/// it.
std::string entryOf(std::size_t set, mode_t mode, timespec changed, const std::string& path) {
  return fmt::format("{:x}{:04x}{:010x}{:08x}{}", set, mode,
                     std::clamp<std::int64_t>(changed.tv_sec, 0, 0xFFFFFFFFFF), changed.tv_nsec, path);
}
constexpr std::size_t kPathStart = 23;

void addEntry(Writer& writer, std::size_t set, const std::string& folder, const std::string& path) {
  const std::string whole = folder + "/" + path;
  struct stat status {};
  if (::lstat(whole.c_str(), &status) != 0) throwSystemError("cannot read " + whole);
  if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode) && !S_ISLNK(status.st_mode)) return;
  writer.add(entryOf(set, status.st_mode & (S_IFMT | 0777), status.st_mtim, path));
  if (S_ISLNK(status.st_mode)) writer.add(fs::read_symlink(whole).native());
  if (S_ISREG(status.st_mode)) {
    const Descriptor file = openFile(whole, O_RDONLY);
    std::string piece(LargestPacketContent, '\0');
    for (ssize_t count = 0; (count = ::read(file.get(), piece.data(), piece.size())) != 0;) {
      if (count < 0) throwSystemError("cannot read " + whole);
      writer.add({piece.data(), static_cast<std::size_t>(count)});
    }
  }
  writer.add({});
}

using Times = std::vector<std::pair<fs::path, timespec>>;

void takeEntry(Reader& reader, const std::string& entry, const std::vector<std::string>& folders,
               Times& times) {
  if (entry.size() <= kPathStart || hexNumber(entry.substr(0, 1)) >= folders.size() ||
      !isInnerPath(entry.substr(kPathStart)))
    damaged();
  const auto mode = static_cast<mode_t>(hexNumber(entry.substr(1, 4)));
  fs::path path = folders[hexNumber(entry.substr(0, 1))];
  // It may be from another machine, so no link of its own may lead it out of the folder.
  for (const std::string& part : split(entry.substr(kPathStart), '/')) {
    if (fs::is_symlink(path) && path != folders[hexNumber(entry.substr(0, 1))]) damaged();
    path /= part;
  }
  if (mode == 0) return removeTree(path);
  times.emplace_back(path, timespec{static_cast<time_t>(hexNumber(entry.substr(5, 10))),
                                    static_cast<long>(hexNumber(entry.substr(15, 8)))});
  makeParentFolders(path);
  // What is there may be a hard link to one of the user's inputs.
  ::unlink(path.c_str());
  Descriptor file;
  if (S_ISDIR(mode)) {
    ::mkdir(path.c_str(), (mode & 0777) | 0700);
  } else if (S_ISLNK(mode)) {
    if (::symlink(std::string(reader.next()).c_str(), path.c_str()) != 0)
      throwSystemError("cannot make " + path.native());
  } else {
    file = openFile(path, O_WRONLY | O_CREAT | O_EXCL, mode & 0777);
  }
  for (std::string_view piece; !(piece = reader.next()).empty();) {
    if (writeFully(file.get(), piece) != piece.size()) throwSystemError("cannot write " + path.native());
  }
}

}  // namespace

void writeCheckpoint(const std::string& path, CheckpointOwner owner, const std::vector<FileSet>& sets,
                     const StateSource& state) {
  const std::string draft = path + ".part";
  makeParentFolders(path);
  try {
    Writer writer(draft);
    writer.add(labelOf(owner));
    for (std::size_t set = 0; set < sets.size(); ++set) {
      for (const std::string& file : sets[set].removed) writer.add(entryOf(set, 0, {}, file));
      for (const std::string& file : sets[set].paths) addEntry(writer, set, sets[set].folder, file);
    }
    const std::uint64_t secondFrame = writer.endFrame();
    writer.add(labelOf(owner));
    for (std::string_view piece; state && !(piece = state()).empty();) writer.add(piece);
    writer.endFrame();
    writer.finish(secondFrame);
    renameDurably(draft, path);
  } catch (...) {
    ::unlink(draft.c_str());
    throw;
  }
}

void unpackFiles(const std::string& path, CheckpointOwner owner, const std::vector<std::string>& folders) {
  Reader reader(path, owner, false);
  Times times;
  for (std::string entry; !(entry = reader.next()).empty();) takeEntry(reader, entry, folders, times);
  reader.endFrame();
  // Programs resume from their newest file or folder. Last, as filling a folder changes its time.
  for (const auto& [made, changed] : times)
    ::utimensat(AT_FDCWD, made.c_str(), std::array{changed, changed}.data(), AT_SYMLINK_NOFOLLOW);
}

void unpackState(const std::string& path, CheckpointOwner owner, const StateSink& sink) {
  Reader reader(path, owner, true);
  for (std::string_view piece; !(piece = reader.next()).empty();) sink(piece);
  reader.endFrame();
}

}  // namespace evenkeel
