#include "codec/stored.h"

#include "codec/domain_json.h"
#include "domain/error.h"

namespace evenkeel {
namespace {

using nlohmann::json;

template <class Read>
void unpack(std::string_view bytes, const Read& read) {
  if (bytes.empty()) return;
  try {
    read(unpacked(bytes));
  } catch (const json::exception& failure) {
    throw Spoilt(std::string("a stored record is damaged: ") + failure.what());
  }
}

/// Fields that the array lacks keep their defaults, so new ones can be added at its end.
template <class... Fields>
void readFields(const json& array, Fields&... fields) {
  const auto& values = array.get_ref<const json::array_t&>();
  std::size_t at = 0;
  ((at < values.size() ? void(values[at++].get_to(fields)) : void()), ...);
}

}  // namespace

std::string encodeSpec(const BatchSpec& spec) { return packed(spec); }

BatchSpec decodeSpec(std::string_view bytes) {
  BatchSpec spec;
  unpack(bytes, [&](const json& value) { value.get_to(spec); });
  return spec;
}

// What there is one of for every job is an array, which spares the field names.

std::string encodeDetails(const JobSpec& job) {
  if (job.tag.empty() && job.command.inputs.empty() && job.variants.empty() && job.command.features.empty() &&
      !job.staged && job.range.size() == 0 && !job.portable)
    return {};
  return packed(
      json::array({job.tag, job.command.inputs, job.variants, job.command.features,
                   job.staged ? json(*job.staged) : json(), job.range.from, job.range.to, job.portable}));
}

void decodeDetails(std::string_view bytes, JobSpec& job) {
  unpack(bytes, [&](const json& value) {
    std::optional<StagedFiles> staged;
    readFields(value, job.tag, job.command.inputs, job.variants, job.command.features, staged, job.range.from,
               job.range.to, job.portable);
    if (staged) job.staged = std::make_shared<StagedFiles>(std::move(*staged));
  });
}

std::string encodeInputs(const std::vector<InputFile>& inputs) {
  return inputs.empty() ? "" : packed(inputs);
}

std::vector<InputFile> decodeInputs(std::string_view bytes) {
  std::vector<InputFile> inputs;
  unpack(bytes, [&](const json& value) { value.get_to(inputs); });
  return inputs;
}

std::string encodeDevices(const std::vector<Device>& devices) {
  json list = json::array();
  for (const Device& d : devices)
    list.push_back(json::array(
        {d.name, d.kind, d.type, d.slots, d.cores, d.ghz, d.idleWatts, d.activeWatts, d.role, d.emulated}));
  return packed(list);
}

std::vector<Device> decodeDevices(std::string_view bytes) {
  std::vector<Device> devices;
  unpack(bytes, [&](const json& list) {
    for (const json& stored : list) {
      Device& d = devices.emplace_back();
      readFields(stored, d.name, d.kind, d.type, d.slots, d.cores, d.ghz, d.idleWatts, d.activeWatts, d.role,
                 d.emulated);
    }
  });
  return devices;
}

EVENKEEL_FIELDS(Leg, attempt, device, kind, elapsed, counted)
EVENKEEL_FIELDS(Journey, legs, pinnedTo, mishaps, fault, used)

std::string encodeJourney(const Journey& journey) { return packed(journey); }

Journey decodeJourney(std::string_view bytes) {
  Journey journey;
  unpack(bytes, [&](const json& value) { value.get_to(journey); });
  return journey;
}

std::string encodeSituation(const Situation& situation) {
  return packed(json::array({situation.inputs, situation.yalbDelay}));
}

Situation decodeSituation(std::string_view bytes) {
  Situation situation;
  unpack(bytes, [&](const json& value) { readFields(value, situation.inputs, situation.yalbDelay); });
  return situation;
}

std::string encodeReason(const Reason& reason) {
  json options = json::array();
  for (const auto& option : reason.options)
    options.push_back(json::array({option.kind, option.predicted, option.bookedFor, option.energy,
                                   option.delay, option.energyLearned, option.transfer}));
  return packed(json::array(
      {reason.rule, reason.batchEndsIn, std::move(options), reason.yalbDelay, reason.neuroDelay}));
}

Reason decodeReason(std::string_view bytes) {
  Reason reason;
  unpack(bytes, [&](const json& value) {
    json options;
    readFields(value, reason.rule, reason.batchEndsIn, options, reason.yalbDelay, reason.neuroDelay);
    for (const json& stored : options) {
      Reason::Option& option = reason.options.emplace_back();
      readFields(stored, option.kind, option.predicted, option.bookedFor, option.energy, option.delay,
                 option.energyLearned, option.transfer);
    }
  });
  return reason;
}

}  // namespace evenkeel
