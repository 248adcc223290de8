#include "coordinator_process.h"

#include "engine/scheduler/invariants.h"

namespace evenkeel::faults {
namespace {

/// So that even these small batches are written, loaded and removed in several turns.
constexpr std::size_t kSlice = 4;

}  // namespace

void CoordinatorProcess::start() {
  process_->afterEachAction = [this] {
    if (logic_) checkInvariants(logic_->world());
    if (logic_ && !exiting_) return;
    // Only an orderly end closes the database.
    logic_.reset();
    if (lab_.coordinator.get() == this) lab_.endCoordinator();
  };
  process_->after(lab_.timeline.chance.upTo(0.02), [this] {
    try {
      logic_.emplace(lab_.home, *process_, lab_.here().disk, *this, kSlice);
      log("started");
    } catch (const Error& failure) {
      log(failure.what());
      require(std::string_view(failure.what()).find("damaged") == std::string_view::npos, "{}",
              failure.what());
    }
  });
}

void CoordinatorProcess::end() {
  log("ended");
  for (const auto& [peer, connection] : peers_) connection->close(Connection::Listener);
  process_->kill();
  const auto dispose = [self = shared_from_this()] {
    Process* const before = std::exchange(self->lab_.timeline.running, self->process_.get());
    self->logic_.reset();
    self->lab_.timeline.running = before;
  };
  lab_.timeline.running == process_.get() ? lab_.timeline.after({}, dispose) : dispose();
}

void CoordinatorProcess::accept(const std::shared_ptr<Connection>& connection, bool isAgent) {
  const PeerId peer{++lastPeer_.value};
  peers_[peer] = connection;
  connection->attach(Connection::Listener,
                     {process_,
                      [this, peer, isAgent](std::string_view bytes) {
                        isAgent ? logic_->hear(peer, message::decode<message::Report>(bytes))
                                : logic_->hear(peer, message::decode<message::Request>(bytes));
                      },
                      [this, peer] {
                        peers_.erase(peer);
                        logic_->lose(peer);
                      }});
}

void CoordinatorProcess::reply(PeerId peer, const message::Reply& reply) {
  if (!process_->alive() || !peers_.contains(peer)) return;
  peers_.at(peer)->send(Connection::Listener, reply);
  lab_.onReply(reply);
}

void CoordinatorProcess::flush() {
  for (const auto& [peer, order] : std::exchange(unflushed_, {})) {
    if (!process_->alive() || !peers_.contains(peer)) continue;
    peers_.at(peer)->send(Connection::Listener, order);
    lab_.onOrder(order);
  }
}

void CoordinatorProcess::hangUp(PeerId peer) {
  flush();
  const auto gone = peers_.extract(peer);
  if (gone.empty()) return;
  gone.mapped()->close(Connection::Listener);
  process_->post([this, peer] { logic_->lose(peer); });
}

void CoordinatorProcess::startAgent() {
  if (process_->alive()) lab_.startAgent(lab_.here());
}

ClusterState CoordinatorProcess::reloadCluster() {
  hubRuns_ = lab_.machines.size() > 1;
  if (!hubRuns_) return {};
  return {ClusterSettings{.silence = Seconds{5}, .leastLease = Seconds{5}}};
}

Loop::Action CoordinatorProcess::inspection(std::shared_ptr<Revision> revision) {
  return [revision] {
    for (JobSpec& job : revision->jobs) job.command.inputs = {{"input", {job.sequence}}};
  };
}

}  // namespace evenkeel::faults
