// WASI's calls about the process: arguments, clocks, waiting and exit.
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "runtime.h"

static const int64_t second = 1000000000;

static uint32_t storeSizes(struct Buffer words, uint32_t count, uint32_t size) {
  *(uint32_t*)AT(count) = 0;
  for (uint64_t at = 0; at < words.size; at += strlen(words.bytes + at) + 1) ++*(uint32_t*)AT(count);
  *(uint32_t*)AT(size) = (uint32_t)words.size;
  return 0;
}

static uint32_t storeWords(struct Buffer words, uint32_t pointers, uint32_t text) {
  uint32_t* pointer = AT(pointers);
  for (uint64_t at = 0; at < words.size; at += strlen(words.bytes + at) + 1) *pointer++ = text + (uint32_t)at;
  if (words.size > 0) memcpy(AT(text), words.bytes, words.size);
  return 0;
}

WASI(args_sizes_get, uint32_t count, uint32_t size) { return storeSizes(arguments, count, size); }
WASI(args_get, uint32_t pointers, uint32_t text) { return storeWords(arguments, pointers, text); }
WASI(environ_sizes_get, uint32_t count, uint32_t size) { return storeSizes(variables, count, size); }
WASI(environ_get, uint32_t pointers, uint32_t text) { return storeWords(variables, pointers, text); }
WASI(proc_exit, int status) { _exit(status); }
WASI(random_get, uint32_t buffer, uint32_t size) { return wasiStatus(getrandom(AT(buffer), size, 0)); }
WASI(sched_yield, ...) { return wasiStatus(sched_yield()); }
OWN(process_id, ...) { return (uint32_t)getpid(); }

/// Clock 0 is the date, 1 is monotonic, and the rest are processor time. Those go on from where they were.
int64_t clockNow(uint32_t clock) {
  struct timespec time;
  clock_gettime(clock == 0 ? CLOCK_REALTIME : clock == 1 ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID, &time);
  return time.tv_sec * second + time.tv_nsec + (clock == 0 ? 0 : carried.clockOffsets[clock > 1]);
}

WASI(clock_time_get, uint32_t clock, uint64_t precision __attribute__((unused)), uint32_t result) {
  *(int64_t*)AT(result) = clockNow(clock);
  return 0;
}

WASI(clock_res_get, uint32_t clock __attribute__((unused)), uint32_t result) {
  *(int64_t*)AT(result) = 1;
  return 0;
}

OWN(time_zone, time_t time, uint32_t offset, uint32_t name, uint32_t room) {
  struct tm local = {.tm_zone = "UTC"};
  localtime_r(&time, &local);
  *(int32_t*)AT(offset) = (int32_t)local.tm_gmtoff;
  snprintf(AT(name), room, "%s", local.tm_zone);
  return local.tm_isdst > 0;
}

struct Subscription {
  uint64_t tag;
  uint8_t type;  ///< A clock, reading or writing.
  _Alignas(8) uint32_t source;
  int64_t time;
  uint64_t precision;
  uint16_t absolute;
};

struct Event {
  uint64_t tag;
  uint16_t error;
  uint8_t type;
  uint64_t bytes;
  uint16_t hungUp;
};

static int64_t earliest(const struct Subscription* wanted, uint32_t count) {
  int64_t left = INT64_MAX / 2;
  for (const struct Subscription* one = wanted; one != wanted + count; ++one) {
    const int64_t time = one->type != 0 ? left : one->time - (one->absolute & 1 ? clockNow(one->source) : 0);
    if (time < left) left = time;
  }
  return left;
}

/// It waits a little at a time, so that a sleeping program can be stopped.
WASI(poll_oneoff, uint32_t subscriptions, uint32_t events, uint32_t count, uint32_t result) {
  const struct Subscription* wanted = AT(subscriptions);
  const int64_t end = clockNow(1) + (endRewind() ? carried.sleepLeft : earliest(wanted, count));
  struct pollfd files[count + 1];
  for (uint32_t i = 0; i < count; ++i)
    files[i] = (struct pollfd){wanted[i].type == 0 ? -1 : (int)wanted[i].source,
                               wanted[i].type == 1 ? POLLIN : POLLOUT, 0};
  int ready = 0;
  do {
    carried.sleepLeft = end - clockNow(1);
    if (unwindIfWanted()) return 0;
    const int64_t slice = carried.sleepLeft < second / 50 ? carried.sleepLeft : second / 50;
    ready = ppoll(files, count, &(struct timespec){0, slice < 0 ? 0 : slice}, NULL);
  } while (ready <= 0 && clockNow(1) < end);
  struct Event* event = AT(events);
  for (uint32_t i = 0; i < count; ++i) {
    if (wanted[i].type == 0 ? ready <= 0 : files[i].revents != 0)
      *event++ = (struct Event){wanted[i].tag, 0, wanted[i].type, 1, (files[i].revents & POLLHUP) != 0};
  }
  *(uint32_t*)AT(result) = (uint32_t)(event - (struct Event*)AT(events));
  return 0;
}
