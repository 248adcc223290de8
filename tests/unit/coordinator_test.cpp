// The coordinator's parts that work with the scheduler, driven by messages.
#include "server_rig.h"

namespace evenkeel {
namespace {

using testing::HasSubstr;

class WithAgents : public test::ServerRig {
 protected:
  static constexpr PeerId kLocal{1};
  static constexpr PeerId kFar{2};
  static constexpr PeerId kCommand{3};

  static message::Hello hello(const std::string& kind, std::string instance = "first") {
    return {.inventory = {{{.name = kind + "-0", .kind = kind}}},
            .instance = std::move(instance),
            .resends = true};
  }
  void say(PeerId agent, const message::Report& report, double seconds = 1.5) {
    coordinator.hear(agent, report);
    pass(seconds);
  }
  void join(PeerId peer, const std::string& machine, const message::Hello& greeting) {
    coordinator.hear(peer, message::Report(message::Joined{machine}));
    say(peer, greeting, 0.1);
    if (std::count(hungUp.begin(), hungUp.end(), peer) == 0) say(peer, message::Beat{}, 0.1);
  }
  void ask(const message::Request& request, double seconds = 1.5) {
    coordinator.hear(kCommand, request);
    pass(seconds);
  }
  void submit(const std::string& kind, std::size_t jobs = 1, const std::string& token = "token",
              double seconds = 1.5) {
    ask(message::Jobs{std::vector<JobSpec>(jobs, {.command = {"job"}})}, 0);
    ask(message::Submit{token, {.needs = {.on = {kind}, .staged = true}}}, seconds);
  }
  AttemptId launchAfar() {
    say(kLocal, hello("here"));
    join(kFar, "far", hello("there"));
    submit("there");
    take<message::Beat>(orders);
    return take<message::Launch>(orders).at(0).attempt;
  }
  Records records() { return Records(context.home.database(), disk, clock); }

  Coordinator coordinator{context.home, *process, disk, *this, context.slice};
};

using TheRequests = WithAgents;

TEST_F(TheRequests, WaitForTheDevicesButAPingDoesNot) {
  submit("here");
  ask(message::Ping{});
  EXPECT_EQ(take<message::Done>(replies).size(), 1);
  EXPECT_TRUE(replies.empty());
  say(kLocal, hello("here"));
  EXPECT_EQ(take<message::Accepted>(replies).size(), 1);
}

TEST_F(TheRequests, AreRefusedIfNoAgentEverComes) {
  ask(message::ListDevices{}, 70);
  EXPECT_THAT(take<message::Refused>(replies).at(0).cause, HasSubstr("the agent does not start"));
}

TEST_F(TheRequests, QueueALongBatchOnceAndAnswerOthersMeanwhile) {
  say(kLocal, hello("here"));
  coordinator.hear(kCommand, message::Jobs{std::vector<JobSpec>(20, {.command = {"job"}})});
  coordinator.hear(kCommand, message::Submit{"token"});
  coordinator.hear(PeerId{9}, message::Watch{{1}});
  pass();
  EXPECT_THAT(take<message::Refused>(replies).at(0).cause, HasSubstr("batch 1 is still being submitted"));
  submit("here", 20);
  for (const message::Accepted& accepted : take<message::Accepted>(replies))
    EXPECT_EQ(accepted.batch, BatchId{1});
  EXPECT_EQ(coordinator.world().batches.at({1}).jobs.size(), 20);
}

TEST_F(TheRequests, StopAJobAtOnceButAcknowledgeNoCancelThatIsNotRecorded) {
  say(kLocal, hello("here"));
  submit("here");
  disk.failingWrites = 1;
  ask(message::Cancel{{{1}, 0}});
  EXPECT_EQ(take<message::Stop>(orders).size(), 1);
  EXPECT_THAT(take<message::Refused>(replies).at(0).cause, HasSubstr("a restart may undo that"));
}

TEST_F(TheRequests, ToShutDownWaitForTheRecordHoweverLongTheJobsTook) {
  say(kLocal, hello("here"));
  submit("here");
  ask(message::Shutdown{true}, 600);
  coordinator.hear(kLocal, message::Ended{{1}});
  pass(0);
  EXPECT_TRUE(take<message::Done>(replies).empty());
  pass();
  EXPECT_FALSE(take<message::Done>(replies).empty());
}

TEST_F(TheRequests, RetryAJobThatAStreamHasForgotten) {
  message::Hello wide = hello("here");
  wide.inventory.devices[0].slots = 1100;
  say(kLocal, wide);
  ask(message::Jobs{std::vector<JobSpec>(1100, {.command = {"job"}})}, 0);
  ask(message::Submit{.token = "token", .intake = Intake::Open}, 30);
  for (const message::Launch& launch : take<message::Launch>(orders))
    coordinator.hear(kLocal,
                     message::Ended{launch.attempt, {.exitCode = launch.job.number % 500 == 0 ? 1 : 0}});
  pass();
  EXPECT_FALSE(coordinator.world().batches.at({1}).jobs.holds(499));
  ask(message::Retry{{{1}, 0}});
  EXPECT_EQ(take<message::Launch>(orders).size(), 2);
  EXPECT_EQ(coordinator.world().batches.at({1}).counts, (JobCounts{.running = 2, .done = 1098}));
}

TEST_F(TheRequests, SayWhenAnAgentIsTooOldToSuspend) {
  launchAfar();
  ask(message::SetPause{{{1}, 0}, Pause::All});
  EXPECT_TRUE(take<message::Suspend>(orders).empty());
  std::int64_t seen = 0;
  EXPECT_THAT(records().notices({1}, seen).at(0), HasSubstr("too old to suspend"));
}

using TheMachines = WithAgents;

TEST_F(TheMachines, TurnAwayAStrangerAndASecondAgentOfOneName) {
  launchAfar();
  join({4}, "stranger", hello("there"));
  join({5}, "far", hello("there", "second"));
  const auto refusals = take<message::Refused>(orders);
  ASSERT_EQ(refusals.size(), 2);
  EXPECT_THAT(refusals[0].cause, HasSubstr("revoked"));
  EXPECT_THAT(refusals[1].cause, HasSubstr("another agent is running as far"));
}

TEST_F(TheMachines, GiveOneWhoseLeaseEndedNoWorkUntilItsOldProcessesAreGone) {
  const AttemptId first = launchAfar();
  coordinator.lose(kFar);
  pass(10);
  EXPECT_EQ(coordinator.world().attempts.size(), 1);
  pass(10);
  EXPECT_TRUE(coordinator.world().attempts.empty());
  join({4}, "far", hello("there"));
  pass();
  EXPECT_EQ(take<message::Stop>(orders).at(0).attempt, first);
  EXPECT_TRUE(take<message::Launch>(orders).empty());
  say({4}, message::Beat{});
  EXPECT_EQ(take<message::Stop>(orders).size(), 1);
  say({4}, message::Ended{first, {.outcome = Outcome::Interrupted}});
  say({4}, message::Beat{});
  EXPECT_EQ(take<message::Launch>(orders).size(), 1);
}

TEST_F(TheMachines, DoNotCountTheCoordinatorsOwnAbsenceAgainstThem) {
  launchAfar();
  process->freeze(Seconds{100});
  pass(101);
  EXPECT_EQ(coordinator.world().attempts.size(), 1);
}

using TheResults = WithAgents;

TEST_F(TheResults, WaitForOutputThatIsMissing) {
  const AttemptId attempt = launchAfar();
  const message::Ended ended{attempt, {.stdoutSize = {6}}};
  say(kFar, message::Output{attempt, 0, {0}, "ab"});
  say(kFar, message::Output{attempt, 0, {4}, "ef"});
  say(kFar, ended);
  say(kFar, message::Beat{});
  EXPECT_EQ(take<message::Beat>(orders).at(0).missing.at(0).offset, Bytes{2});
  EXPECT_TRUE(take<message::Recorded>(orders).empty());
  say(kFar, message::Output{attempt, 0, {2}, "cdef"});
  say(kFar, ended, 3);
  EXPECT_EQ(take<message::Recorded>(orders).size(), 1);
  disk.cutPower();
  EXPECT_EQ(disk.content(context.home.output({{1}, 1}, attempt, Stream::Out)), "abcdef");
}

TEST_F(TheResults, FailAJobWhoseOutputCannotBeWritten) {
  const AttemptId attempt = launchAfar();
  disk.failingWrites = 1;
  for (int tries = 0; tries < 3; ++tries) say(kFar, message::Output{attempt, 0, {0}, "ab"}, 0);
  disk.failingWrites = 0;
  say(kFar, message::Ended{attempt, {.stdoutSize = {2}}});
  EXPECT_EQ(records().job({{1}, 1}).state, JobState::Failed);
  std::int64_t seen = 0;
  EXPECT_THAT(records().notices({1}, seen).at(0), HasSubstr("Input/output error"));
}

}  // namespace
}  // namespace evenkeel
