#include "sqlite_files.h"

#include <algorithm>
#include <cstring>

#include "base/domain/error.h"

namespace evenkeel::faults {
namespace {

struct OpenFile : sqlite3_file {
  SqliteFiles* files;
  std::string path;
  int flags;
  bool shares = false;
};

OpenFile& opened(sqlite3_file* file) { return *static_cast<OpenFile*>(file); }
SqliteFiles& filesOf(sqlite3_vfs* vfs) { return *static_cast<SqliteFiles*>(vfs->pAppData); }
Bytes bytesAt(sqlite3_int64 offset) { return {static_cast<std::uint64_t>(offset)}; }

template <class Work>
int attempt(int failure, const Work& work) {
  try {
    work();
    return SQLITE_OK;
  } catch (const NoRoom&) {
    return SQLITE_FULL;
  } catch (const Error&) {
    return failure;
  }
}

int closeFile(sqlite3_file* file) {
  if ((opened(file).flags & SQLITE_OPEN_DELETEONCLOSE) != 0)
    opened(file).files->disk.remove(opened(file).path);
  std::destroy_at(&opened(file));
  return SQLITE_OK;
}

int readFile(sqlite3_file* file, void* buffer, int size, sqlite3_int64 offset) {
  const std::string& data = opened(file).files->disk.content(opened(file).path);
  const auto count = data.copy(static_cast<char*>(buffer), size, std::min<std::size_t>(offset, data.size()));
  std::memset(static_cast<char*>(buffer) + count, 0, size - count);
  return count == static_cast<std::size_t>(size) ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

int writeFile(sqlite3_file* file, const void* buffer, int size, sqlite3_int64 offset) {
  return attempt(SQLITE_IOERR_WRITE, [&] {
    opened(file).files->disk.write(opened(file).path, bytesAt(offset),
                                   {static_cast<const char*>(buffer), static_cast<std::size_t>(size)});
  });
}

int mapShared(sqlite3_file* file, int region, int size, int /*extend*/, void volatile** address) {
  SqliteFiles& files = *opened(file).files;
  if (!std::exchange(opened(file).shares, true)) ++files.sharers;
  while (std::ssize(files.sharedMemory) <= region) files.sharedMemory.emplace_back(size);
  *address = files.sharedMemory[region].data();
  return SQLITE_OK;
}

int unmapShared(sqlite3_file* file, int /*remove*/) {
  SqliteFiles& files = *opened(file).files;
  if (std::exchange(opened(file).shares, false) && --files.sharers == 0) files.sharedMemory.clear();
  return SQLITE_OK;
}

int lockFile(sqlite3_file* file, int level) {
  const bool alone = opened(file).files->sharers <= (opened(file).shares ? 1 : 0);
  return level < SQLITE_LOCK_EXCLUSIVE || (alone && (opened(file).flags & SQLITE_OPEN_READONLY) == 0)
             ? SQLITE_OK
             : SQLITE_BUSY;
}

constexpr sqlite3_io_methods kMethods{
    .iVersion = 2,
    .xClose = closeFile,
    .xRead = readFile,
    .xWrite = writeFile,
    .xTruncate =
        [](sqlite3_file* file, sqlite3_int64 size) {
          return attempt(SQLITE_IOERR_TRUNCATE,
                         [&] { opened(file).files->disk.truncate(opened(file).path, bytesAt(size)); });
        },
    .xSync =
        [](sqlite3_file* file, int) {
          return attempt(SQLITE_IOERR_FSYNC,
                         [&] { opened(file).files->disk.syncWithName(opened(file).path); });
        },
    .xFileSize =
        [](sqlite3_file* file, sqlite3_int64* size) {
          *size = std::ssize(opened(file).files->disk.content(opened(file).path));
          return SQLITE_OK;
        },
    .xLock = lockFile,
    .xUnlock = [](sqlite3_file*, int) { return SQLITE_OK; },
    .xCheckReservedLock = [](sqlite3_file*, int* held) { return *held = 0; },
    .xFileControl = [](sqlite3_file*, int, void*) { return SQLITE_NOTFOUND; },
    .xSectorSize = [](sqlite3_file*) { return 512; },
    .xDeviceCharacteristics = [](sqlite3_file*) { return SQLITE_IOCAP_POWERSAFE_OVERWRITE; },
    .xShmMap = mapShared,
    .xShmLock = [](sqlite3_file*, int, int, int) { return SQLITE_OK; },
    .xShmBarrier = [](sqlite3_file*) {},
    .xShmUnmap = unmapShared};

int openFile(sqlite3_vfs* vfs, const char* name, sqlite3_file* file, int flags, int* flagsGiven) {
  SqliteFiles& files = filesOf(vfs);
  const std::string path = name != nullptr ? name : "/tmp/" + std::to_string(++files.temporaries);
  file->pMethods = nullptr;
  if (!files.disk.exists(path) && ((flags & SQLITE_OPEN_CREATE) == 0 || attempt(SQLITE_CANTOPEN, [&] {
                                                                          files.disk.write(path, {}, "");
                                                                        }) != SQLITE_OK))
    return SQLITE_CANTOPEN;
  std::construct_at(&opened(file), OpenFile{{&kMethods}, &files, path, flags});
  if (flagsGiven != nullptr) *flagsGiven = flags;
  return SQLITE_OK;
}

}  // namespace

SqliteFiles::SqliteFiles(SimulatedDisk& files)
    : disk(files),
      name_("simulated-" + std::to_string(reinterpret_cast<std::uintptr_t>(this))),
      vfs_(*sqlite3_vfs_find(nullptr)) {
  vfs_.szOsFile = sizeof(OpenFile);
  vfs_.zName = name();
  vfs_.pAppData = this;
  vfs_.xOpen = openFile;
  vfs_.xDelete = [](sqlite3_vfs* vfs, const char* path, int) {
    filesOf(vfs).disk.remove(path);
    return SQLITE_OK;
  };
  vfs_.xAccess = [](sqlite3_vfs* vfs, const char* path, int, int* found) {
    *found = filesOf(vfs).disk.size(path) > Bytes{} ? 1 : 0;
    return SQLITE_OK;
  };
  vfs_.xFullPathname = [](sqlite3_vfs*, const char* path, int size, char* full) {
    sqlite3_snprintf(size, full, "%s", path);
    return SQLITE_OK;
  };
  vfs_.xGetLastError = [](sqlite3_vfs*, int, char*) { return 0; };
  sqlite3_vfs_register(&vfs_, 0);
}

}  // namespace evenkeel::faults
