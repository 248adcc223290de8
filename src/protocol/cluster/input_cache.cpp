#include "protocol/cluster/input_cache.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "base/system/disk.h"
#include "base/system/files.h"

namespace evenkeel {

void trimCache(const Home& home, Bytes limit) {
  namespace fs = std::filesystem;
  std::vector<std::tuple<fs::file_time_type, Bytes, std::string>> entries;
  Bytes total;
  std::error_code gone;
  for (const auto& entry : fs::directory_iterator(cacheFolder(home), gone)) {
    const Bytes size{entry.file_size(gone)};
    if (gone) continue;
    entries.emplace_back(entry.last_write_time(gone), size, entry.path());
    total += size;
  }
  std::sort(entries.begin(), entries.end());
  for (const auto& [used, size, path] : entries) {
    if (total <= limit && systemDisk().shortfall(home.state) == Bytes{}) return;
    if (const Descriptor lock = lockFile(path, false); lock && ::unlink(path.c_str()) == 0) total -= size;
  }
}

}  // namespace evenkeel
