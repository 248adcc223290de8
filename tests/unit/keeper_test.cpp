#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/prctl.h>

#include <csignal>

#include "base/system/processes.h"
#include "fake_root.h"
#include "protocol/socket/local_socket.h"
#include "simulated_disk.h"
#include "worker/keeper/supervision.h"

namespace evenkeel {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class WithSimulatedDisk : public testing::Test {
 protected:
  message::Ended completed() {
    message::Ended ended;
    output.complete(ended);
    return ended;
  }

  faults::Timeline timeline{1};
  faults::SimulatedClock clock{timeline};
  faults::SimulatedDisk disk{timeline};
  CapturedOutput output{disk, {"/home", "/home"}, {.inlineLimit = {8}}};
};

using TheRunClock = WithSimulatedDisk;

TEST_F(TheRunClock, LeavesOutWhatItIsToldToAndIgnoresTheDate) {
  RunClock run(clock);
  timeline.runFor(Seconds{5});
  run.setTo(Seconds{2});
  clock.step(Seconds{1e6});
  timeline.runFor(Seconds{1});
  EXPECT_DOUBLE_EQ(run.elapsed().count(), 3);
}

using TheOutput = WithSimulatedDisk;

TEST_F(TheOutput, NeedsNoDiskWhileItIsSmall) {
  disk.failingWrites = 1;
  output.append(Stream::Out, "ab");
  output.show();
  output.append(Stream::Err, "c");
  const message::Ended ended = completed();
  EXPECT_EQ(ended.output, (OutputText{"ab", "c"}));
  EXPECT_TRUE(ended.result.succeeded() && !output.stalled());
}

TEST_F(TheOutput, WaitsForRoomAndThenOutlastsAPowerCut) {
  disk.fill({4});
  output.append(Stream::Out, "0123456789");
  EXPECT_TRUE(output.stalled());
  disk.makeRoom();
  output.show();
  EXPECT_EQ(completed().result.stdoutSize, Bytes{10});
  disk.cutPower();
  EXPECT_EQ(disk.content("/home/output/0/0-0.out"), "0123456789");
}

TEST_F(TheOutput, FailsTheJobIfItCannotBeSynced) {
  output.append(Stream::Out, "0123456789");
  disk.failingSyncs = 1;
  const AttemptResult result = completed().result;
  EXPECT_FALSE(result.succeeded());
  EXPECT_THAT(result.fault, HasSubstr("its output is lost"));
}

/// This process plays the keeper, with real jobs.
class AsAKeeper : public test::FakeRoot {
 protected:
  ~AsAKeeper() override {
    loop.endAllProcesses();
    ::prctl(PR_SET_CHILD_SUBREAPER, 0);
    sigset_t none;
    ::sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
  }

  void start(message::Launch job, const std::string& command) {
    job.command = command;
    processes.start(job, {loop.writer(Stream::Out), loop.writer(Stream::Err)});
  }
  void await(const std::function<bool()>& done) {
    while (!done()) loop.await(Seconds{0.01});
  }
  void awaitEnd() {
    await([&] { return processes.job() == 0; });
  }

  std::pair<Descriptor, Descriptor> sockets = makeSocketPair();
  KeeperState keeper{std::move(sockets.first)};
  Channel<message::KeeperReport, message::KeeperOrder> agent{std::move(sockets.second)};
  Home home{root, root};
  message::Launch launch{.attempt = {1}, .context = {root, "/bin/sh"}, .inlineLimit = {1000}};
  RunClock clock{systemClock()};
  ProcessGroup processes{clock};
  CapturedOutput output{systemDisk(), home, launch};
  AttemptLoop loop{keeper, launch, clock, processes, output};
  Chores chores{launch, loop, processes};
};

using TheProcessGroup = AsAKeeper;

TEST_F(TheProcessGroup, KnowsHowTheJobEndedAndEndsWhatItLeftBehind) {
  const ProcessMark mark(home.mark(launch.attempt));
  start(launch, "setsid env -i sleep 600 & exit 3");
  awaitEnd();
  EXPECT_EQ(processes.result().exitCode, 3);
  ASSERT_TRUE(processes.anyLeft());
  EXPECT_EQ(ProcessMark::of(ownDescendants().at(0)), home.mark(launch.attempt));
  loop.endAllProcesses();
  EXPECT_TRUE(ownDescendants().empty());
}

using TheChores = AsAKeeper;

TEST_F(TheChores, ThrowWhatTheirWorkThrewAndEndWhenTheAttemptIsStopped) {
  EXPECT_THAT([&] { chores.run([] { throw Spoilt("bad"); }); }, ThrowsMessage<Spoilt>("bad"));
  EXPECT_THROW(chores.run([] { throw NoRoom("full"); }), Shortage);
  agent.send(message::Stop{launch.attempt});
  EXPECT_THROW(chores.run([] { sleepFor(Seconds{600}); }), HelperKilled);
}

using TheStager = AsAKeeper;

TEST_F(TheStager, LinksInputsInAndHandsInOnlyWhatIsNew) {
  put("/source/data/in", "x");
  launch.context.folder = root + "/scratch";
  launch.staged = true;
  launch.outputs = {"data", "log"};
  launch.moving = {.source = root + "/source", .inputs = {"data"}};
  Stager stager(home, launch, loop, chores);
  stager.prepare();
  EXPECT_EQ(readFile(root + "/scratch/data/in"), "x");
  put("/scratch/lgo", "");
  EXPECT_THAT([&] { stager.handIn(); },
              ThrowsMessage<Error>("the job did not make its output log; it made lgo"));
  put("/scratch/log", "");
  stager.handIn();
  EXPECT_FALSE(fileExists(root + "/scratch/data/in"));
}

class TheCheckpointer : public AsAKeeper {
 protected:
  TheCheckpointer() { launch.moving = {.signal = SIGUSR1}; }

  /// Returns whether the job must be started again.
  bool saveAJob(Checkpointer& checkpointer) {
    message::Launch equipped = launch;
    checkpointer.equip(equipped);
    start(equipped,
          "trap 'echo 7 >$EVENKEEL_CHECKPOINT/step; exit 85' USR1; : >ready; while :; do sleep 0.01; done");
    await([&] { return fileExists(root + "/ready"); });
    agent.send(message::Save{launch.attempt});
    await([&] { return processes.job() == 0 || (checkpointer.askToSave(), false); });
    return checkpointer.packItsFolder();
  }

  Versions inputs;
  Checkpointer::Parts parts{loop, chores, processes, clock};
};

TEST_F(TheCheckpointer, SavesAJobsFolderForTheNextAttempt) {
  Checkpointer first(home, launch, inputs, parts);
  EXPECT_FALSE(saveAJob(first));
  EXPECT_TRUE(first.saved());
  message::Launch next = launch;
  next.moving->resumes = std::exchange(next.attempt, {2});
  Checkpointer second(home, next, inputs, parts);
  second.unpack();
  EXPECT_EQ(readFile(home.checkpointFolder({2}) + "/step"), "7\n");
}

TEST_F(TheCheckpointer, HasAJobGoOnIfItsCheckpointCannotBeWritten) {
  put("/output", "");
  Checkpointer checkpointer(home, launch, inputs, parts);
  EXPECT_TRUE(saveAJob(checkpointer));
  EXPECT_THAT(std::get<message::NotSaved>(agent.receive().value()).cause, HasSubstr("Not a directory"));
}

TEST_F(TheCheckpointer, StopsAnAttemptWhoseCheckpointIsMissing) {
  launch.moving->resumes = AttemptId{9};
  Checkpointer checkpointer(home, launch, inputs, parts);
  checkpointer.unpack();
  AttemptResult result;
  checkpointer.amend(result);
  EXPECT_TRUE(loop.stopping() == Outcome::NotResumed && result.checkpointSpoilt);
}

}  // namespace
}  // namespace evenkeel
