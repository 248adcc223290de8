#include "simulated_disk.h"

#include <algorithm>

#include "base/domain/error.h"
#include "sqlite_files.h"

namespace evenkeel::faults {

SimulatedDisk::SimulatedDisk(Timeline& timeline)
    : timeline_(timeline), sqlite_(std::make_unique<SqliteFiles>(*this)) {}
SimulatedDisk::~SimulatedDisk() = default;

const char* SimulatedDisk::sqliteVfs() const { return sqlite_->name(); }

std::vector<std::string> SimulatedDisk::filesBelow(const std::string& folder) const {
  std::vector<std::string> paths;
  const std::string prefix = folder + "/";
  for (auto file = files_.lower_bound(prefix); file != files_.end() && file->first.starts_with(prefix);
       ++file)
    paths.push_back(file->first);
  return paths;
}

bool SimulatedDisk::exists(const std::string& path) const {
  return files_.contains(path) || (!path.empty() && !filesBelow(path).empty());
}

const std::string& SimulatedDisk::content(const std::string& path) const {
  static const std::string kNothing;
  const auto file = files_.find(path);
  return file == files_.end() ? kNothing : file->second.data;
}

std::string SimulatedDisk::read(const std::string& path, Bytes offset, Bytes most) const {
  const std::string& data = content(path);
  return data.substr(std::min<std::size_t>(offset.value, data.size()), most.value);
}

Bytes SimulatedDisk::shortfall(const std::string& /*folder*/) const {
  constexpr std::size_t kRoomWanted = 64 << 10;
  return {used_ + kRoomWanted - std::min(used_ + kRoomWanted, capacity_)};
}

void SimulatedDisk::admit(const std::string& path, std::size_t failing) {
  beforeChange();
  if (timeline_.running != nullptr && !timeline_.running->alive()) throw Error("the process is dead");
  if (!path.starts_with(soundFolder) && timeline_.chance.oneIn(failing))
    throw Error("cannot write " + path + ": Input/output error");
}

SimulatedDisk::File& SimulatedDisk::existing(const std::string& path) {
  const auto file = files_.find(path);
  if (file == files_.end()) throw Error("cannot write " + path + ": No such file or directory");
  return file->second;
}

void SimulatedDisk::apply(const Change& change, std::string& data) {
  if (!change.bytes) return data.resize(change.offset);
  data.resize(std::max(data.size(), change.offset + change.bytes->size()));
  data.replace(change.offset, change.bytes->size(), *change.bytes);
}

void SimulatedDisk::change(File& file, Change change) {
  used_ -= file.data.size();
  apply(change, file.data);
  used_ += file.data.size();
  file.unsynced.push_back(std::move(change));
}

void SimulatedDisk::write(const std::string& path, Bytes offset, std::string_view bytes) {
  admit(path, failingWrites);
  File& file = offset == Bytes{} ? files_[path] : existing(path);
  const std::size_t mostSize = file.data.size() + capacity_ - std::min(capacity_, used_);
  const std::size_t fits = mostSize - std::min<std::size_t>(mostSize, offset.value);
  if (fits > 0) change(file, {offset.value, std::string(bytes.substr(0, fits))});
  if (fits < bytes.size()) throw NoRoom("cannot write " + path + ": No space left on device");
}

void SimulatedDisk::append(const std::string& path, std::string_view bytes) {
  const Bytes before{existing(path).data.size()};
  try {
    write(path, before, bytes);
  } catch (const NoRoom&) {
    change(existing(path), {before.value});
    throw;
  }
}

void SimulatedDisk::truncate(const std::string& path, Bytes size) {
  admit(path, failingWrites);
  change(existing(path), {size.value});
}

void SimulatedDisk::sync(const std::string& path) {
  admit(path, failingSyncs);
  if (const auto found = files_.find(path); found != files_.end()) {
    for (const Change& change : std::exchange(found->second.unsynced, {}))
      apply(change, found->second.synced);
  }
  for (const std::string& below : filesBelow(path)) {
    if (below.rfind('/') == path.size()) files_[below].nameSynced = true;
  }
}

void SimulatedDisk::syncWithName(const std::string& path) {
  sync(path);
  existing(path).nameSynced = true;
}

void SimulatedDisk::remove(const std::string& path) {
  if (timeline_.running != nullptr && !timeline_.running->alive()) return;
  std::vector<std::string> paths = filesBelow(path);
  paths.push_back(path);
  for (const std::string& gone : paths) {
    used_ -= content(gone).size();
    files_.erase(gone);
  }
}

void SimulatedDisk::put(const std::string& path, const std::string& text) {
  used_ += text.size() - content(path).size();
  files_[path] = {text, text, {}, true};
}

void SimulatedDisk::cutPower() {
  Chance& chance = timeline_.chance;
  std::erase_if(files_, [&](const auto& entry) { return !entry.second.nameSynced && !chance.oneIn(3); });
  used_ = 0;
  for (auto& [path, file] : files_) {
    // Some of the changes may have reached the disk. What is overwritten gets there in any order.
    const bool inOrder = !path.ends_with(".db") && !path.ends_with("-wal");
    file.unsynced.resize(chance.oneIn(2) ? 0 : chance.below(file.unsynced.size() + 1));
    for (Change& change : file.unsynced) {
      if (inOrder && change.bytes && &change == &file.unsynced.back())
        change.bytes->resize(chance.below(change.bytes->size() + 1));
      if (inOrder || !change.bytes || !chance.oneIn(8)) apply(change, file.synced);
    }
    file = {file.synced, file.synced, {}, true};
    used_ += file.data.size();
  }
}

}  // namespace evenkeel::faults
