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
    throw Error(std::string("a stored record is damaged: ") + failure.what());
  }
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
  json details = json::array({job.tag, job.command.inputs, job.variants, job.command.features});
  if (job.staged || job.range.size() > 0 || job.portable)
    details.insert(details.end(),
                   {job.staged ? json(*job.staged) : json(), job.range.from, job.range.to, job.portable});
  return packed(details);
}

void decodeDetails(std::string_view bytes, JobSpec& job) {
  unpack(bytes, [&](const json& value) {
    value.at(0).get_to(job.tag);
    value.at(1).get_to(job.command.inputs);
    value.at(2).get_to(job.variants);
    if (value.size() > 3) value.at(3).get_to(job.command.features);
    if (value.size() < 7) return;
    if (!value.at(4).is_null()) job.staged = std::make_shared<StagedFiles>(value.at(4).get<StagedFiles>());
    job.range = {value.at(5), value.at(6)};
    job.portable = value.size() > 7 && value.at(7).get<bool>();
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
      std::size_t at = 0;
      const auto read = [&](auto&... fields) { (stored.at(at++).get_to(fields), ...); };
      read(d.name, d.kind, d.type, d.slots, d.cores, d.ghz, d.idleWatts, d.activeWatts);
      if (stored.size() > at) read(d.role, d.emulated);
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
  unpack(bytes, [&](const json& value) {
    value.at(0).get_to(situation.inputs);
    value.at(1).get_to(situation.yalbDelay);
  });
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
    value.at(0).get_to(reason.rule);
    value.at(1).get_to(reason.batchEndsIn);
    for (const json& stored : value.at(2)) {
      Reason::Option& option = reason.options.emplace_back();
      stored.at(0).get_to(option.kind);
      stored.at(1).get_to(option.predicted);
      stored.at(2).get_to(option.bookedFor);
      stored.at(3).get_to(option.energy);
      if (stored.size() < 6) continue;
      stored.at(4).get_to(option.delay);
      stored.at(5).get_to(option.energyLearned);
      if (stored.size() > 6) stored.at(6).get_to(option.transfer);
    }
    if (value.size() < 5) return;
    value.at(3).get_to(reason.yalbDelay);
    value.at(4).get_to(reason.neuroDelay);
  });
  return reason;
}

}  // namespace evenkeel
