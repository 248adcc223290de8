#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/domain/attempt.h"
#include "base/domain/batch_spec.h"
#include "base/domain/booking.h"
#include "base/domain/device.h"
#include "base/domain/example.h"
#include "base/domain/explanation.h"
#include "base/domain/hash.h"
#include "base/domain/load.h"
#include "base/domain/move_state.h"
#include "base/domain/prediction.h"

/// Everything that commands, the coordinator, agents and keepers say to each other.
namespace evenkeel::message {

// From a command to the coordinator. Each but Jobs and Examples gets one reply, which may be Refused.

/// Part of the list that the next Submit queues, so that no message grows with the batch.
struct Jobs {
  std::vector<JobSpec> jobs;
};
/// Likewise for the next Import.
struct Examples {
  std::vector<Example> examples;
};
/// Sending it again with the same token, after a crash, queues nothing twice. Gets Accepted.
struct Submit {
  std::string token;
  BatchSpec spec;
  bool appendsToJoblog = false;
};
/// Gets Progress: at once, or with `seenEnded` when more jobs have ended or a moment has passed.
struct Watch {
  BatchId batch;
  std::optional<std::uint32_t> seenEnded;
  bool wantsForecast = false;
};
/// Job number 0 means the whole batch. These and the next three get Done.
struct Cancel {
  JobId job;
};
struct Retry {
  JobId job;
};
struct Drain {
  std::string device;
  bool drained = true;
};
/// With no device, it asks how the move is going. Gets MoveProgress.
struct Move {
  JobId job;
  std::string device;
};
struct Import {};
struct Prune {
  Seconds olderThan{};
};
/// Gets Done.
struct Probed {
  std::string kind;
  Speeds speeds;
};
/// Has the other machines measure their CPUs and links. Gets Done at once; they then send Probed and
/// LinkProbed.
struct Probe {};
/// The cluster's settings or members have changed. Gets Done.
struct ReloadCluster {};
/// From the Slurm service, with what is wrong, if anything. Gets Demand.
struct AskDemand {
  std::string trouble;
};
/// The home's model file has changed. Gets Done.
struct ReloadModel {};
/// Gets DeviceList.
struct ListDevices {};
/// Gets Agenda.
struct AskAgenda {};
/// Gets Predictions.
struct Predict {
  BatchSpec spec;
  JobSpec job;
};
/// Gets Done just before the coordinator exits.
struct Shutdown {
  bool afterRunningJobs = false;
};

// Replies.

struct Refused {
  std::string cause;
};
struct Accepted {
  BatchId batch;
  std::vector<std::string> hints;
};
struct Progress {
  JobCounts counts;
  bool ended = false;
  int exitStatus = 0;
  Seconds remaining{};
  bool guess = false;
  std::string obstacle;
  /// With a forecast: the instructions a second of running jobs, by number, where known.
  std::map<std::uint32_t, double> rates;
};
struct Done {
  std::string summary;
  std::size_t count = 0;
  std::size_t skipped = 0;
};
struct MoveProgress {
  std::string summary;
  bool ended = true;
};
struct Demand {
  std::size_t waiting = 0;  ///< Jobs, and with any of those, the agents that are at work.
  std::size_t started = 0;  ///< Attempts on Slurm's agents so far.
};
struct DeviceStatus {
  Device device;
  bool online = true;
  bool drained = false;
  bool setAside = false;
  int usedSlots = 0;
  std::optional<Speeds> speeds;
  std::optional<Load> load;
  double delay = 1;
  Bytes foreignMemory;
  std::optional<double> bytesPerSecond;
  bool probing = false;
};
struct DeviceList {
  std::vector<DeviceStatus> devices;
  std::vector<std::string> warnings;
};
struct Agenda {
  std::vector<Booking> bookings;
};
struct Predictions {
  std::vector<std::string> kinds;
  std::vector<Prediction> predictions;
  Explanation explanation;
};

// Between the coordinator and an agent. An agent passes Launch, Stop and Ended on for its keepers.

/// Sent on connecting and after Rescan. `attempts` are those running, or ended but not yet Recorded.
struct Hello {
  Inventory inventory;
  std::string inventoryError;
  std::string devicesStamp;
  std::vector<AttemptId> attempts;
  bool answersRescan = false;  ///< Then launches may be on their way, and `attempts` proves nothing.
  // From other machines only.
  std::string instance;  ///< Differs between two agents that use one invitation.
  std::optional<Seconds> leavesIn;
  Bytes cacheSize;
};
struct Rescan {};
/// The one OpenCL device that a job may see.
struct OpenClChoice {
  std::string name;
  int index = 0;
  std::string driver;
  int threads = 0;        ///< For a driver that runs on CPUs; zero for its default.
  bool expected = false;  ///< The job was said to use OpenCL.
};
/// For a job that can be moved.
struct Moving {
  int signal = 0;    ///< Zero for a portable program.
  Key identity = 0;  ///< Of the job, which its checkpoints are tied to.
  std::optional<AttemptId> resumes;
  /// On the coordinator's machine, a staged job's folder is made from these in `source`.
  std::string source;
  std::vector<std::string> inputs;
  bool again = false;  ///< An earlier attempt resumed it too.
};
struct Launch {
  AttemptId attempt;
  JobId job;
  std::string command;
  LaunchContext context;
  std::vector<std::string> wrapper;
  std::vector<int> cpus;
  std::optional<Seconds> timeout;
  std::optional<OpenClChoice> opencl;
  /// On another machine the environment is the agent's, with the context's added and these removed.
  std::vector<std::string> unset;
  bool staged = false;
  bool hasInputs = false;
  std::vector<std::string> outputs;
  std::optional<Seconds> leaseEnd;  ///< Set by the agent; see Lease.
  std::optional<Moving> moving;
  std::vector<std::string> outputFolders;  ///< To be made before it starts.
};
/// Always answered by Ended, once no process of the attempt is left, even if the agent never knew it.
struct Stop {
  AttemptId attempt;
  Outcome outcome = Outcome::Cancelled;
};
/// Asks for a checkpoint. It is answered by Ended, or by NotSaved if the job goes on.
struct Save {
  AttemptId attempt;
};
struct NotSaved {
  AttemptId attempt;
  std::string cause;
};
struct Paced {
  AttemptId attempt;
  Pace pace;
};
struct Ended {
  AttemptId attempt;
  AttemptResult result;
  bool keeperRetires = false;
};
struct Recorded {
  std::vector<AttemptId> attempts;
};
struct Telemetry {
  std::vector<std::string> devices;
  std::vector<Load> loads;
};

// With agents on other machines. The relay carries each one's messages over a socket of its own.

/// From the relay, first on such a socket: whose credentials the rest came with.
struct Joined {
  std::string machine;
};
/// From the relay to its agent, which tries again.
struct Unreachable {
  std::string cause;
};
/// An agent sends its own clock's time, and gets it back with the terms once all before it is handled.
struct Beat {
  Seconds sent{};
  Seconds leastLease{};
  double leaseShare = 0;
};
/// From an agent to a keeper: pause the job at this time since boot, unless told a later one.
struct Lease {
  Seconds end{};
};
struct Output {
  AttemptId attempt;
  int stream = 0;
  Bytes offset;
  std::string bytes;
};
/// Asks whether the agent sees a file that was just made in the folder. It comes back with `fault` filled in.
struct CheckFolder {
  std::string folder;
  std::string file;
  std::string fault;
};
struct LinkProbed {
  Bytes size;
  Seconds time{};
};

/// From another machine's agent: it is leaving. To an agent: exit. To a command: the coordinator is stopping
/// on purpose, so don't start another.
struct Goodbye {};

/// A message's position here is its type on the wire, so new ones go at the end.
using Any =
    std::variant<Refused, Shutdown, Done, Goodbye, Jobs, Examples, Submit, Watch, Cancel, Retry, Drain,
                 Import, Prune, ListDevices, Predict, Accepted, Progress, DeviceList, Predictions, Hello,
                 Rescan, Launch, Stop, Ended, Recorded, Telemetry, Probed, ReloadModel, Probe, ReloadCluster,
                 AskDemand, Joined, Beat, Lease, Output, CheckFolder, LinkProbed, Move, Save, NotSaved, Paced,
                 AskAgenda, Agenda, MoveProgress, Demand, Unreachable>;

/// Goes up only when old and new programs would misunderstand each other. The first four messages
/// are understood across all versions, so that an old coordinator can always be shut down.
inline constexpr std::uint8_t kVersion = 1;

std::string encode(const Any& message);
/// Throws an Error if the bytes are damaged or from another version.
Any decode(std::string_view bytes);

}  // namespace evenkeel::message
