#pragma once

#include <sqlite3.h>

#include "simulated_disk.h"

namespace evenkeel::faults {

/// A VFS that lets the real SQLite keep one database on a simulated disk. All connections are in one thread,
/// and none reads while another writes, so it need only tell who is the last to close.
class SqliteFiles {
 public:
  explicit SqliteFiles(SimulatedDisk& files);
  SqliteFiles(const SqliteFiles&) = delete;
  SqliteFiles& operator=(const SqliteFiles&) = delete;
  ~SqliteFiles() { sqlite3_vfs_unregister(&vfs_); }

  [[nodiscard]] const char* name() const { return name_.c_str(); }

  SimulatedDisk& disk;
  std::deque<std::vector<char>> sharedMemory;
  int sharers = 0;
  int temporaries = 0;

 private:
  std::string name_;
  sqlite3_vfs vfs_;
};

}  // namespace evenkeel::faults
