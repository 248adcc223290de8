#pragma once
// How a program from `evenkeel cc` and its keeper talk. Programs outlive releases, so this only grows.
//
// EVENKEEL_CONTROL holds five numbers: a packet socket, a file to map as a ControlPage, the inodes of the
// keeper's two output pipes, and a ControlStart. A packet is one of the letters below and
// its content. The header is C as well as C++.

#include <stdint.h>

struct ControlPage {
  uint64_t instructions;  ///< Since the job's first start. It is the same on every instruction set.
  uint32_t stopWanted;
};

enum ControlStart { StartAfresh, StartResuming, StartResumingAgain };

enum ControlPacket {
  PacketHello = 'H',    ///< From the program, with its path.
  PacketStopped = 'P',  ///< From the program, with its identity. Its state follows.
  PacketState = 'S',    ///< Either way. The pieces come back as they were cut.
  PacketWhole = 'W',    ///< From the program: that was all of its state.
  PacketFailed = 'F',   ///< From the program, with why it cannot stop or resume.
  PacketResumed = 'R',
  PacketCommit = 'C',  ///< From the keeper: the state is safe, so exit; or it was sound, so resume.
  PacketGoOn = 'G',    ///< From the keeper: the move is off.
};

enum { LargestPacketContent = 65536, SavedStatus = 85 };
