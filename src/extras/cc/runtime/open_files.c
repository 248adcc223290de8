// The program's open files and working folder, across a move.
//
// A job may resume from one checkpoint twice. The second time, a file that is only written is cut back to the
// size that it had, unless it is appended to; and one that is read as well gets its content back.
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime.h"

enum Treatment { Reopened, Overwritten, Unnamed, KeepersPipe, Duplicate };

struct OpenFile {
  int32_t descriptor;
  int32_t treatment;
  int32_t flags;   ///< Only those that have one value on all instruction sets.
  int32_t stream;  ///< For KeepersPipe; for Duplicate, the descriptor that it shares with.
  int64_t offset;
  int64_t size;  ///< Of a regular file.
  char path[PATH_MAX];
};

static char startingFolder[PATH_MAX];
static struct Buffer table;
static char workingFolder[PATH_MAX];
static FILE* contents;

static struct OpenFile* firstFile(void) { return (struct OpenFile*)table.bytes; }
static struct OpenFile* endOfFiles(void) { return (struct OpenFile*)(table.bytes + table.size); }
static bool isCarried(const struct OpenFile* file) {
  return file->treatment == Overwritten || file->treatment == Unnamed;
}

void noteStartingFolder(void) {
  if (getcwd(startingFolder, sizeof startingFolder) == NULL) startingFolder[0] = 0;
}

/// The job's folder may have another name where it resumes.
static void makeRelative(char* path) {
  const size_t length = strlen(startingFolder);
  if (length < 2 || strncmp(path, startingFolder, length) != 0 || (path[length] != '/' && path[length] != 0))
    return;
  path[0] = '.';
  memmove(path + 1, path + length, strlen(path + length) + 1);
}

/// An earlier descriptor whose offset moves with this one's, or -1.
static int originalOf(const struct OpenFile* file) {
  int found = -1;
  lseek(file->descriptor, file->offset + 1, SEEK_SET);
  for (const struct OpenFile* other = firstFile(); other != endOfFiles() && found < 0; ++other) {
    if (other->offset == file->offset && lseek(other->descriptor, 0, SEEK_CUR) == file->offset + 1)
      found = other->descriptor;
  }
  lseek(file->descriptor, file->offset, SEEK_SET);
  return found;
}

static bool describe(int descriptor, struct OpenFile* file) {
  struct stat status;
  char link[64];
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  *file = (struct OpenFile){descriptor, Reopened, fcntl(descriptor, F_GETFL) & (O_ACCMODE | O_APPEND)};
  if (fstat(descriptor, &status) != 0 || readlink(link, file->path, sizeof file->path - 1) < 0) return false;
  makeRelative(file->path);
  if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) {
    file->treatment = KeepersPipe;
    return (file->stream = keeperStream(status.st_ino)) != 0;
  }
  if (!S_ISREG(status.st_mode)) return true;
  file->offset = lseek(descriptor, 0, SEEK_CUR);
  file->size = status.st_size;
  if ((file->stream = originalOf(file)) >= 0) {
    file->treatment = Duplicate;
  } else if (status.st_nlink == 0) {
    file->treatment = Unnamed;
  } else if (file->flags == O_RDWR) {
    file->treatment = Overwritten;
  }
  return !isCarried(file) || access(link, R_OK) == 0;
}

bool surveyFiles(void) {
  table.size = 0;
  DIR* folder = opendir("/proc/self/fd");
  bool sound = folder != NULL && getcwd(workingFolder, sizeof workingFolder) != NULL;
  struct OpenFile file = {.path = "its working folder"};
  for (const struct dirent* entry = NULL; sound && (entry = readdir(folder)) != NULL;) {
    const int descriptor = (int)strtol(entry->d_name, NULL, 10);
    if (entry->d_name[0] == '.' || descriptor == dirfd(folder) || isControlSocket(descriptor)) continue;
    sound = descriptor < MostDescriptors && describe(descriptor, &file);
    append(&table, &file, sizeof file);
  }
  if (folder != NULL) closedir(folder);
  if (!sound) sendFailure("it has something open that cannot be carried: ", file.path);
  makeRelative(workingFolder);
  return sound;
}

static size_t pieceAt(const struct OpenFile* file, int64_t done) {
  return (size_t)(file->size - done < LargestPacketContent ? file->size - done : LargestPacketContent);
}

static void putContent(const struct OpenFile* file) {
  static char piece[LargestPacketContent];
  snprintf(piece, sizeof piece, "/proc/self/fd/%d", file->descriptor);
  const int reader = open(piece, O_RDONLY);
  for (int64_t done = 0; done < file->size; done += LargestPacketContent) {
    if (pread(reader, piece, sizeof piece, done) < (ssize_t)pieceAt(file, done))
      sendFailure("cannot read ", file->path);
    put(piece, pieceAt(file, done));
  }
  close(reader);
}

void saveFiles(void) {
  put(workingFolder, sizeof workingFolder);
  putBuffer(table);
  for (const struct OpenFile* file = firstFile(); file != endOfFiles(); ++file) {
    putBuffer(listings[file->descriptor]);
    if (isCarried(file)) putContent(file);
    if (file->treatment == Reopened && file->flags != O_RDONLY) fdatasync(file->descriptor);
  }
}

void takeFiles(void) {
  static char piece[LargestPacketContent];
  take(workingFolder, sizeof workingFolder);
  takeBuffer(&table);
  if (table.size % sizeof(struct OpenFile) != 0) refuse("the checkpoint is damaged", "");
  for (const struct OpenFile* file = firstFile(); file != endOfFiles(); ++file) {
    takeBuffer(&listings[(uint32_t)file->descriptor % MostDescriptors]);
    for (int64_t done = 0; isCarried(file) && done < file->size; done += LargestPacketContent) {
      take(piece, pieceAt(file, done));
      if (contents == NULL) contents = tmpfile();
      if (contents == NULL || fwrite(piece, pieceAt(file, done), 1, contents) != 1)
        refuse("there is no room in /tmp for ", file->path);
    }
  }
}

static bool writeContent(const struct OpenFile* file, int descriptor) {
  static char piece[LargestPacketContent];
  for (int64_t done = 0; done < file->size; done += LargestPacketContent) {
    const size_t size = pieceAt(file, done);
    if (fread(piece, size, 1, contents) != 1 || pwrite(descriptor, piece, size, done) != (ssize_t)size)
      return false;
  }
  return ftruncate(descriptor, file->size) == 0;
}

static int reopen(const struct OpenFile* file, bool rollsBack) {
  if (file->treatment == KeepersPipe) return dup(file->stream);
  const int descriptor = file->treatment == Unnamed
                             ? open(P_tmpdir, O_TMPFILE | O_RDWR, 0600)
                             : open(file->path, file->flags | (isCarried(file) ? O_CREAT : 0), 0666);
  struct stat status;
  if (descriptor < 0 || fstat(descriptor, &status) != 0) refuse("cannot open again ", file->path);
  if (!S_ISREG(status.st_mode)) return descriptor;
  if (file->treatment == Overwritten && !rollsBack && status.st_size >= file->size) {
    // Others may have written to it since.
    if (contents != NULL) fseek(contents, file->size, SEEK_CUR);
  } else if (isCarried(file)) {
    if (!writeContent(file, descriptor)) refuse("cannot write ", file->path);
  } else if (status.st_size <
             (file->flags == O_RDONLY && file->offset < file->size ? file->offset : file->size)) {
    refuse("this file has become shorter: ", file->path);
  } else if (rollsBack && file->flags == O_WRONLY && ftruncate(descriptor, file->size) != 0) {
    refuse("cannot write ", file->path);
  }
  fcntl(descriptor, F_SETFL, file->flags);
  lseek(descriptor, file->offset, SEEK_SET);
  return descriptor;
}

void reopenFiles(bool rollsBack) {
  // All are opened out of the way first, as the numbers that they need may be in use meanwhile.
  int above = 3;
  for (const struct OpenFile* file = firstFile(); file != endOfFiles(); ++file) {
    if (file->descriptor >= above) above = file->descriptor + 1;
  }
  if (contents != NULL) rewind(contents);
  for (struct OpenFile* file = firstFile(); file != endOfFiles(); ++file) {
    if (file->treatment == Duplicate) continue;
    const int opened = reopen(file, rollsBack);
    if ((file->stream = fcntl(opened, F_DUPFD, above)) < 0)
      refuse("too many files are open for ", file->path);
    close(opened);
  }
  if (contents != NULL) fclose(contents);
  for (int standard = 0; standard < 3; ++standard) close(standard);
  for (const struct OpenFile* file = firstFile(); file != endOfFiles(); ++file) {
    dup2(file->stream, file->descriptor);
    if (file->treatment != Duplicate) close(file->stream);
  }
  if (chdir(workingFolder) != 0) refuse("cannot enter ", workingFolder);
}
