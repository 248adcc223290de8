#include "worker/keeper/folder_changes.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <filesystem>

namespace evenkeel {

namespace fs = std::filesystem;

Versions versionsIn(const std::string& folder) {
  Versions versions;
  // The job may be changing it.
  std::error_code gone;
  for (fs::recursive_directory_iterator next(folder, gone), end; !gone && next != end; next.increment(gone)) {
    const fs::directory_entry& entry = *next;
    struct stat status {};
    ::lstat(entry.path().c_str(), &status);
    versions[entry.path().native().substr(folder.size() + 1)] = fmt::format(
        "{} {} {}.{}", status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
  }
  if (gone && gone != std::errc::no_such_file_or_directory)
    throw fs::filesystem_error("cannot list", folder, gone);
  return versions;
}

FileSet changesIn(const std::string& folder, const Versions& before) {
  FileSet changes{folder};
  const auto now = versionsIn(folder);
  for (const auto& [path, version] : before) {
    if (!now.contains(path)) changes.removed.push_back(path);
  }
  for (const auto& [path, version] : now) {
    if (const auto known = before.find(path); known == before.end() || known->second != version)
      changes.paths.push_back(path);
  }
  return changes;
}

}  // namespace evenkeel
