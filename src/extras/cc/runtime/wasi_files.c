// WASI's calls on files. The program's descriptors are this process's own, and it sees all that we do.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "runtime.h"

enum { RightToRead = 1 << 1, RightToSeek = 1 << 2, RightToTell = 1 << 5, RightToWrite = 1 << 6 };
enum { RightToList = 1 << 14, WorkingFolder = INT_MAX, FollowsLinks = 1 };
enum { FlagAppend = 1, FlagDataSync = 2, FlagNonblocking = 4, FlagSync = 16 };

struct Buffer listings[MostDescriptors];

/// WASI has no permissions, so gaps.c passes them beside its calls.
static mode_t latestMode;
static mode_t modeMask = 07777;
OWN(latest_mode, ...) { return latestMode & 07777; }
OWN(limit_mode, uint32_t mode) { return modeMask = mode; }

uint32_t wasiStatus(long result) {
  static const int inWasiOrder[] = {
      E2BIG,       EACCES,       EADDRINUSE,      EADDRNOTAVAIL, EAFNOSUPPORT, EAGAIN,       EALREADY,
      EBADF,       EBADMSG,      EBUSY,           ECANCELED,     ECHILD,       ECONNABORTED, ECONNREFUSED,
      ECONNRESET,  EDEADLK,      EDESTADDRREQ,    EDOM,          EDQUOT,       EEXIST,       EFAULT,
      EFBIG,       EHOSTUNREACH, EIDRM,           EILSEQ,        EINPROGRESS,  EINTR,        EINVAL,
      EIO,         EISCONN,      EISDIR,          ELOOP,         EMFILE,       EMLINK,       EMSGSIZE,
      EMULTIHOP,   ENAMETOOLONG, ENETDOWN,        ENETRESET,     ENETUNREACH,  ENFILE,       ENOBUFS,
      ENODEV,      ENOENT,       ENOEXEC,         ENOLCK,        ENOLINK,      ENOMEM,       ENOMSG,
      ENOPROTOOPT, ENOSPC,       ENOSYS,          ENOTCONN,      ENOTDIR,      ENOTEMPTY,    ENOTRECOVERABLE,
      ENOTSOCK,    ENOTSUP,      ENOTTY,          ENXIO,         EOVERFLOW,    EOWNERDEAD,   EPERM,
      EPIPE,       EPROTO,       EPROTONOSUPPORT, EPROTOTYPE,    ERANGE,       EROFS,        ESPIPE,
      ESRCH,       ESTALE,       ETIMEDOUT,       ETXTBSY,       EXDEV};
  enum { InputOutputError = 29 };
  for (uint32_t i = 0; result < 0 && i < sizeof inWasiOrder / sizeof *inWasiOrder; ++i) {
    if (inWasiOrder[i] == errno) return i + 1;
  }
  return result < 0 ? InputOutputError : 0;
}

static uint32_t storeCount(long result, uint32_t place) {
  if (result >= 0) *(uint32_t*)AT(place) = (uint32_t)result;
  return wasiStatus(result);
}

static int folderOf(int descriptor) { return descriptor == WorkingFolder ? AT_FDCWD : descriptor; }
static int linkFlags(uint32_t lookup) { return lookup & FollowsLinks ? 0 : AT_SYMLINK_NOFOLLOW; }

/// The latest two stay valid. One that is too long stays too long.
static const char* pathAt(uint32_t address, uint32_t length) {
  static char paths[2][PATH_MAX + 1];
  static int turn;
  char* path = paths[turn ^= 1];
  if (length > PATH_MAX) length = PATH_MAX;
  memcpy(path, AT(address), length);
  path[length] = 0;
  return path;
}

static uint8_t typeOf(mode_t mode) {
  return S_ISBLK(mode)   ? 1
         : S_ISCHR(mode) ? 2
         : S_ISDIR(mode) ? 3
         : S_ISREG(mode) ? 4
         : S_ISLNK(mode) ? 7
                         : 0;
}

static uint32_t transfer(ssize_t (*call)(int, const struct iovec*, int, off_t), int descriptor, uint32_t list,
                         uint32_t count, off_t offset, uint32_t result) {
  enum { MostParts = 64 };
  struct iovec parts[MostParts];
  const uint32_t* given = AT(list);
  int used = 0;
  for (; used < MostParts && (uint32_t)used < count; ++used, given += 2)
    parts[used] = (struct iovec){AT(given[0]), given[1]};
  return storeCount(call(descriptor, parts, used, offset), result);
}

static ssize_t readOn(int descriptor, const struct iovec* parts, int count,
                      off_t offset __attribute__((unused))) {
  return readv(descriptor, parts, count);
}
static ssize_t writeOn(int descriptor, const struct iovec* parts, int count,
                       off_t offset __attribute__((unused))) {
  return writev(descriptor, parts, count);
}

WASI(fd_read, int file, uint32_t list, uint32_t count, uint32_t result) {
  return transfer(readOn, file, list, count, 0, result);
}
WASI(fd_write, int file, uint32_t list, uint32_t count, uint32_t result) {
  return transfer(writeOn, file, list, count, 0, result);
}
WASI(fd_pread, int file, uint32_t list, uint32_t count, off_t offset, uint32_t result) {
  return transfer(preadv, file, list, count, offset, result);
}
WASI(fd_pwrite, int file, uint32_t list, uint32_t count, off_t offset, uint32_t result) {
  return transfer(pwritev, file, list, count, offset, result);
}

WASI(fd_seek, int file, off_t offset, int whence, uint32_t result) {
  return wasiStatus(*(int64_t*)AT(result) = lseek(file, offset, whence));
}
WASI(fd_tell, int file, uint32_t result) {
  return wasiStatus(*(int64_t*)AT(result) = lseek(file, 0, SEEK_CUR));
}

WASI(fd_close, int file) {
  if (file >= 0 && file < MostDescriptors) listings[file].size = 0;
  return wasiStatus(close(isControlSocket(file) ? -1 : file));
}
WASI(fd_renumber, int from, int to) { return wasiStatus(dup2(from, to) < 0 ? -1 : close(from)); }
OWN(duplicate, int from, int to, uint32_t result) {
  return storeCount(to < 0 ? dup(from) : dup2(from, to), result);
}
WASI(fd_sync, int file) { return wasiStatus(fsync(file)); }
WASI(fd_datasync, int file) { return wasiStatus(fdatasync(file)); }
WASI(fd_advise, int file, off_t offset, off_t length) {
  return wasiStatus(posix_fadvise(file, offset, length, 0));
}
WASI(fd_allocate, int file, off_t offset, off_t length) {
  return wasiStatus(fallocate(file, 0, offset, length));
}
WASI(fd_filestat_set_size, int file, off_t size) { return wasiStatus(ftruncate(file, size)); }

static int openFlags(uint32_t flags) {
  return (flags & FlagAppend ? O_APPEND : 0) | (flags & FlagDataSync ? O_DSYNC : 0) |
         (flags & FlagNonblocking ? O_NONBLOCK : 0) | (flags & FlagSync ? O_SYNC : 0);
}

WASI(fd_fdstat_set_flags, int file, uint32_t flags) {
  return wasiStatus(fcntl(file, F_SETFL, openFlags(flags)));
}

/// The C library reads a descriptor's access mode, and whether it is a terminal, from its rights.
WASI(fd_fdstat_get, int file, uint32_t result) {
  struct stat status;
  if (fstatat(folderOf(file), "", &status, AT_EMPTY_PATH) != 0) return wasiStatus(-1);
  const int flags = file == WorkingFolder ? O_RDONLY : fcntl(file, F_GETFL);
  const uint64_t lacking = ((flags & O_ACCMODE) == O_RDONLY ? RightToWrite : 0) |
                           ((flags & O_ACCMODE) == O_WRONLY ? RightToRead | RightToList : 0) |
                           (isatty(file) ? RightToSeek | RightToTell : 0);
  const uint64_t known = (flags & O_APPEND ? FlagAppend : 0) | (flags & O_NONBLOCK ? FlagNonblocking : 0);
  const uint64_t fields[] = {typeOf(status.st_mode) | known << 16, ~lacking, UINT64_MAX};
  memcpy(AT(result), fields, sizeof fields);
  return 0;
}

static uint64_t nanoseconds(struct timespec time) {
  return (uint64_t)(time.tv_sec * 1000000000 + time.tv_nsec);
}

static uint32_t describe(int folder, const char* path, int flags, uint32_t result) {
  struct stat status;
  if (fstatat(folder, path, &status, flags) != 0) return wasiStatus(-1);
  latestMode = status.st_mode;
  const uint64_t fields[] = {status.st_dev,
                             status.st_ino,
                             typeOf(status.st_mode),
                             status.st_nlink,
                             (uint64_t)status.st_size,
                             nanoseconds(status.st_atim),
                             nanoseconds(status.st_mtim),
                             nanoseconds(status.st_ctim)};
  memcpy(AT(result), fields, sizeof fields);
  return 0;
}

WASI(fd_filestat_get, int file, uint32_t result) { return describe(file, "", AT_EMPTY_PATH, result); }
WASI(path_filestat_get, int folder, uint32_t lookup, uint32_t path, uint32_t length, uint32_t result) {
  return describe(folderOf(folder), pathAt(path, length), linkFlags(lookup), result);
}

/// `flags` has a bit for the given time, and above it one for now.
static struct timespec chosenTime(int64_t time, uint32_t flags) {
  if (flags & 1) return (struct timespec){time / 1000000000, time % 1000000000};
  return (struct timespec){0, flags & 2 ? UTIME_NOW : UTIME_OMIT};
}

WASI(fd_filestat_set_times, int file, int64_t read, int64_t written, uint32_t flags) {
  return wasiStatus(
      futimens(file, (struct timespec[]){chosenTime(read, flags), chosenTime(written, flags >> 2)}));
}
WASI(path_filestat_set_times, int folder, uint32_t lookup, uint32_t path, uint32_t length, int64_t read,
     int64_t written, uint32_t flags) {
  const struct timespec times[] = {chosenTime(read, flags), chosenTime(written, flags >> 2)};
  return wasiStatus(utimensat(folderOf(folder), pathAt(path, length), times, linkFlags(lookup)));
}

WASI(path_open, int folder, uint32_t lookup, uint32_t path, uint32_t length, uint32_t how, uint64_t rights,
     uint64_t inherited __attribute__((unused)), uint32_t flags, uint32_t result) {
  const int access = !(rights & RightToWrite) ? O_RDONLY : rights & RightToRead ? O_RDWR : O_WRONLY;
  const int making = (how & 1 ? O_CREAT : 0) | (how & 2 ? O_DIRECTORY : 0) | (how & 4 ? O_EXCL : 0) |
                     (how & 8 ? O_TRUNC : 0) | (lookup & FollowsLinks ? 0 : O_NOFOLLOW);
  return storeCount(openat(folderOf(folder), pathAt(path, length), access | making | openFlags(flags),
                           modeMask == 07777 ? 0666 : modeMask),
                    result);
}

WASI(path_create_directory, int folder, uint32_t path, uint32_t length) {
  return wasiStatus(mkdirat(folderOf(folder), pathAt(path, length), modeMask & 0777));
}
WASI(path_remove_directory, int folder, uint32_t path, uint32_t length) {
  return wasiStatus(unlinkat(folderOf(folder), pathAt(path, length), AT_REMOVEDIR));
}
WASI(path_unlink_file, int folder, uint32_t path, uint32_t length) {
  return wasiStatus(unlinkat(folderOf(folder), pathAt(path, length), 0));
}
WASI(path_rename, int from, uint32_t old, uint32_t oldLength, int to, uint32_t path, uint32_t length) {
  return wasiStatus(renameat(folderOf(from), pathAt(old, oldLength), folderOf(to), pathAt(path, length)));
}
WASI(path_link, int from, uint32_t lookup, uint32_t old, uint32_t oldLength, int to, uint32_t path,
     uint32_t length) {
  return wasiStatus(linkat(folderOf(from), pathAt(old, oldLength), folderOf(to), pathAt(path, length),
                           lookup & FollowsLinks ? AT_SYMLINK_FOLLOW : 0));
}
WASI(path_symlink, uint32_t target, uint32_t targetLength, int folder, uint32_t path, uint32_t length) {
  return wasiStatus(symlinkat(pathAt(target, targetLength), folderOf(folder), pathAt(path, length)));
}
WASI(path_readlink, int folder, uint32_t path, uint32_t length, uint32_t buffer, uint32_t room,
     uint32_t result) {
  return storeCount(readlinkat(folderOf(folder), pathAt(path, length), AT(buffer), room), result);
}

static int list(int folder, struct Buffer* listing) {
  struct dirent** entries = NULL;
  const int count = scandirat(folder, ".", &entries, NULL, NULL);
  listing->size = 0;
  for (int i = 0; i < count; ++i) {
    const uint64_t length = strlen(entries[i]->d_name);
    const uint64_t head[] = {listing->size + 24 + length, entries[i]->d_ino,
                             length | (uint64_t)typeOf(DTTOIF(entries[i]->d_type)) << 32};
    append(listing, head, sizeof head);
    append(listing, entries[i]->d_name, length);
    free(entries[i]);
  }
  free(entries);
  return count;
}

WASI(fd_readdir, int folder, uint32_t buffer, uint32_t room, uint64_t position, uint32_t result) {
  struct Buffer* listing = &listings[(uint32_t)folder % MostDescriptors];
  if (position == 0 && list(folder, listing) < 0) return wasiStatus(-1);
  const uint64_t left = position < listing->size ? listing->size - position : 0;
  if (left < room) room = (uint32_t)left;
  if (room > 0) memcpy(AT(buffer), listing->bytes + position, room);
  return storeCount(room, result);
}

OWN(enter_folder, uint32_t path) { return wasiStatus(chdir(AT(path))); }
OWN(resolve_path, uint32_t path, uint32_t resolved) {
  return wasiStatus(realpath(AT(path), AT(resolved)) ? 0 : -1);
}
OWN(change_mode, uint32_t path, uint32_t mode) { return wasiStatus(chmod(AT(path), mode)); }
OWN(check_access, uint32_t path, int wanted) { return wasiStatus(access(AT(path), wanted)); }
