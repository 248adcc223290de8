// Linked into every portable program, to give wasi-libc a working folder, absolute paths, temporary files,
// a time zone and processor time.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define IMPORT(name) __attribute__((import_module("evenkeel"), import_name(name)))
IMPORT("yield") void yieldToHost(void);
IMPORT("enter_folder") int enterFolder(const char* path);
IMPORT("resolve_path") int resolvePath(const char* path, char* resolved);
IMPORT("change_mode") int changeMode(const char* path, unsigned mode);
IMPORT("duplicate") int duplicate(int from, int to, int* result);
IMPORT("process_id") int processId(void);
IMPORT("time_zone") int timeZone(long long time, int* offset, char* name, size_t room);

extern char** environ;

/// Using `environ` brings the variables into memory before any move.
/// So that even a program with no loop has both import modules, and can be unwound.
__attribute__((constructor)) static void begin(void) {
  if (environ != NULL) yieldToHost();
}

static int status(int error) {
  if (error != 0) errno = error;
  return error == 0 ? 0 : -1;
}

// NOLINTBEGIN(readability-*, bugprone-reserved-identifier): the C library's names.
int __wasilibc_find_relpath(const char* path, const char** prefix, const char** relative,
                            size_t room __attribute__((unused))) {
  *prefix = "";
  *relative = path;
  return INT_MAX;
}

#define WEAK __attribute__((weak))
WEAK int chdir(const char* path) { return status(enterFolder(path)); }
WEAK int chmod(const char* path, unsigned mode) { return status(changeMode(path, mode)); }
WEAK int getpid(void) { return processId(); }
WEAK int dup2(int from, int to) { return status(duplicate(from, to, &to)) == 0 ? to : -1; }
WEAK int dup(int descriptor) { return dup2(descriptor, -1); }

WEAK char* realpath(const char* path, char* resolved) {
  char found[PATH_MAX];
  if (status(resolvePath(path, found)) != 0) return NULL;
  return resolved == NULL ? strdup(found) : memcpy(resolved, found, strlen(found) + 1);
}

WEAK char* getcwd(char* buffer, size_t room) {
  char found[PATH_MAX];
  if (realpath(".", found) == NULL) return NULL;
  if (buffer == NULL) return strdup(found);
  return status(strlen(found) < room ? 0 : ERANGE) == 0 ? memcpy(buffer, found, strlen(found) + 1) : NULL;
}

WEAK int mkstemp(char* pattern) {
  const size_t length = strlen(pattern);
  if (length < 6 || strcmp(pattern + length - 6, "XXXXXX") != 0) return status(EINVAL);
  for (;;) {
    unsigned noise = 0;
    getentropy(&noise, sizeof noise);
    snprintf(pattern + length - 6, 7, "%06x", noise & 0xFFFFFF);
    const int descriptor = open(pattern, O_RDWR | O_CREAT | O_EXCL);
    if (descriptor >= 0) changeMode(pattern, 0600);
    if (descriptor >= 0 || errno != EEXIST) return descriptor;
  }
}

WEAK FILE* tmpfile(void) {
  char path[] = "/tmp/tmpfileXXXXXX";
  const int descriptor = mkstemp(path);
  if (descriptor < 0) return NULL;
  unlink(path);
  return fdopen(descriptor, "w+");
}

clock_t __clock(void) {
  struct timespec time;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return time.tv_sec * CLOCKS_PER_SEC + time.tv_nsec;
}
WEAK clock_t clock(void) { return __clock(); }

void __wrap___secs_to_zone(long long time, int isLocal, int* summer, int* offset, long* otherOffset,
                           const char** name) {
  static char names[2][16];
  char found[sizeof *names];
  *summer = timeZone(time, offset, found, sizeof found);
  if (isLocal) *summer = timeZone(time - *offset, offset, found, sizeof found);
  if (otherOffset != NULL) *otherOffset = *offset + (*summer ? -3600 : 3600);
  *name = memcpy(names[*summer], found, sizeof found);
}
// NOLINTEND(readability-*, bugprone-reserved-identifier)
