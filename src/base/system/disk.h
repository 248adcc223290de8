#pragma once

#include <string>
#include <string_view>

#include "base/domain/units.h"

namespace evenkeel {

/// The files that services keep. Any thread may call it. Failures throw an Error, or NoRoom.
class Disk {
 public:
  virtual ~Disk() = default;

  [[nodiscard]] virtual bool exists(const std::string& path) const = 0;
  /// Zero if there is no such file.
  [[nodiscard]] virtual Bytes size(const std::string& path) const = 0;
  /// Less than `most` only at the end, and nothing if there is no such file.
  [[nodiscard]] virtual std::string read(const std::string& path, Bytes offset, Bytes most) const = 0;
  /// At offset zero it makes the file and its folders. After a failure, a part may have been written.
  virtual void write(const std::string& path, Bytes offset, std::string_view bytes) = 0;
  /// To a file that exists. All or nothing.
  virtual void append(const std::string& path, std::string_view bytes) = 0;
  virtual void truncate(const std::string& path, Bytes size) = 0;
  /// Returns once a file's content, or a folder's names, would survive a power cut.
  virtual void sync(const std::string& path) = 0;
  /// With all below it. It never fails.
  virtual void remove(const std::string& path) = 0;
  /// How much must be freed to leave room for the record and for the output of running jobs.
  [[nodiscard]] virtual Bytes shortfall(const std::string& folder) const = 0;
  /// The name by which SQLite reaches the same files; null for its default.
  [[nodiscard]] virtual const char* sqliteVfs() const = 0;

  /// Also its name, and that of its folder.
  void syncNewFile(const std::string& path);
};

Disk& systemDisk();

}  // namespace evenkeel
