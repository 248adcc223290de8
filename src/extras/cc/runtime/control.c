// The program's end of portable/control.h.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "runtime.h"

static struct ControlPage unwatched;
volatile struct ControlPage* controlPage = &unwatched;

static int keeper = -1;
static uint64_t outputPipes[2];

enum ControlStart meetKeeper(const char* program) {
  char* text = getenv("EVENKEEL_CONTROL");
  if (text == NULL) return StartAfresh;
  const int socket = (int)strtol(text, &text, 10);
  const int pageFile = (int)strtol(text, &text, 10);
  for (int stream = 0; stream < 2; ++stream) outputPipes[stream] = strtoull(text, &text, 10);
  void* page = mmap(NULL, sizeof unwatched, PROT_READ | PROT_WRITE, MAP_SHARED, pageFile, 0);
  if (page == MAP_FAILED) return StartAfresh;
  close(pageFile);
  controlPage = page;
  keeper = socket;
  char* path = realpath(program, NULL);
  sendPacket(PacketHello, path, path == NULL ? 0 : strlen(path));
  free(path);
  return (enum ControlStart)strtol(text, NULL, 10);
}

bool isControlSocket(int descriptor) { return descriptor == keeper; }

int keeperStream(uint64_t inode) { return inode == outputPipes[0] ? 1 : inode == outputPipes[1] ? 2 : 0; }

void sendPacket(enum ControlPacket type, const void* content, size_t size) {
  char letter = (char)type;
  struct iovec parts[] = {{&letter, 1}, {(void*)content, size}};
  while (sendmsg(keeper, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_NOSIGNAL) < 0 &&
         errno == EINTR) {
  }
}

static bool receivePacket(enum ControlPacket type, void* content, size_t size) {
  char letter = 0;
  struct iovec parts[] = {{&letter, 1}, {content, size}};
  ssize_t count = 0;
  while ((count = recvmsg(keeper, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, 0)) < 0 &&
         errno == EINTR) {
  }
  return letter == (char)type && count == (ssize_t)size + 1;
}

void sendFailure(const char* what, const char* path) {
  char text[1024];
  snprintf(text, sizeof text, "%s%s", what, path);
  sendPacket(PacketFailed, text, strlen(text));
}

void refuse(const char* what, const char* path) {
  sendFailure(what, path);
  _exit(1);
}

bool awaitCommit(void) { return receivePacket(PacketCommit, NULL, 0); }

static size_t pieceOf(size_t left) { return left < LargestPacketContent ? left : LargestPacketContent; }

void put(const void* bytes, size_t size) {
  for (size_t done = 0; done < size; done += LargestPacketContent)
    sendPacket(PacketState, (const char*)bytes + done, pieceOf(size - done));
}

void take(void* bytes, size_t size) {
  for (size_t done = 0; done < size; done += LargestPacketContent) {
    if (!receivePacket(PacketState, (char*)bytes + done, pieceOf(size - done)))
      refuse("the checkpoint is damaged", "");
  }
}

void putBuffer(struct Buffer buffer) {
  put(&buffer.size, sizeof buffer.size);
  put(buffer.bytes, buffer.size);
}

void takeBuffer(struct Buffer* buffer) {
  take(&buffer->size, sizeof buffer->size);
  free(buffer->bytes);
  buffer->bytes = buffer->size < UINT32_MAX ? calloc(buffer->size + 1, 1) : NULL;
  if (buffer->bytes == NULL) refuse("there is not enough memory", "");
  take(buffer->bytes, buffer->size);
}
