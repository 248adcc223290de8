#pragma once

#include <limits>
#include <map>
#include <vector>

#include "base/system/disk.h"
#include "simulated_time.h"

namespace evenkeel::faults {

class SqliteFiles;

/// Files in memory, which fill up, fail, and at a power cut lose what was not synced.
class SimulatedDisk : public Disk {
 public:
  explicit SimulatedDisk(Timeline& timeline);
  SimulatedDisk(const SimulatedDisk&) = delete;
  SimulatedDisk& operator=(const SimulatedDisk&) = delete;
  ~SimulatedDisk() override;

  [[nodiscard]] bool exists(const std::string& path) const override;
  [[nodiscard]] Bytes size(const std::string& path) const override { return {content(path).size()}; }
  [[nodiscard]] std::string read(const std::string& path, Bytes offset, Bytes most) const override;
  void write(const std::string& path, Bytes offset, std::string_view bytes) override;
  void append(const std::string& path, std::string_view bytes) override;
  void truncate(const std::string& path, Bytes size) override;
  void sync(const std::string& path) override;
  void remove(const std::string& path) override;
  [[nodiscard]] Bytes shortfall(const std::string& folder) const override;
  [[nodiscard]] const char* sqliteVfs() const override;

  [[nodiscard]] const std::string& content(const std::string& path) const;
  [[nodiscard]] std::vector<std::string> filesBelow(const std::string& folder) const;
  /// Makes a file that is safe at once, whatever faults are set.
  void put(const std::string& path, const std::string& text);
  /// As SQLite syncs: with the file's name.
  void syncWithName(const std::string& path);
  void cutPower();
  /// Leaves only that much room.
  void fill(Bytes room) { capacity_ = used_ + room.value; }
  void makeRoom() { capacity_ = kVast; }

  /// One write in that many fails with an I/O error; zero for none.
  std::size_t failingWrites = 0;
  std::size_t failingSyncs = 0;
  /// A folder on another disk, which no fault reaches.
  std::string soundFolder = "/work/";
  /// Called before each change, which is where a process can be killed in the middle of an action.
  Loop::Action beforeChange = [] {};

 private:
  static constexpr std::size_t kVast = std::numeric_limits<std::size_t>::max() / 2;
  struct Change {
    std::size_t offset = 0;
    std::optional<std::string> bytes;  ///< Without them, it cuts the file there.
  };
  struct File {
    std::string data;
    std::string synced;
    std::vector<Change> unsynced;
    bool nameSynced = false;
  };

  static void apply(const Change& change, std::string& data);
  void admit(const std::string& path, std::size_t failing);
  void change(File& file, Change change);
  File& existing(const std::string& path);

  Timeline& timeline_;
  std::map<std::string, File> files_;
  std::size_t used_ = 0;
  std::size_t capacity_ = kVast;
  std::unique_ptr<SqliteFiles> sqlite_;
};

}  // namespace evenkeel::faults
