#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cmath>

#include "base/domain/error.h"
#include "protocol/messages/agent_messages.h"
#include "protocol/messages/client_messages.h"
#include "protocol/messages/wire.h"
#include "record/codec/model_file.h"
#include "record/codec/stored.h"

namespace evenkeel {
namespace {

using namespace std::string_literals;

RC_GTEST_PROP(Codec, ALaunchArrivesAsItWasSent,
              (const std::string& command, const std::vector<int>& cpus, double timeout, int niceness)) {
  const message::Launch sent{.command = command + "\xff\0"s,
                             .context = {.niceness = niceness},
                             .cpus = cpus,
                             .timeout = Seconds{timeout}};
  const auto got =
      std::get<message::Launch>(message::decode<message::Order>(message::encode<message::Order>(sent)));
  RC_ASSERT(std::tie(got.command, got.cpus, got.context.niceness, got.timeout) ==
            std::tie(sent.command, sent.cpus, sent.context.niceness, sent.timeout));
  RC_ASSERT(!got.opencl);
}

TEST(Codec, NumbersKeepTheirValueAtTheExtremes) {
  for (const double number : {0.0, -1.0, 0.1, 0x1p63, -0x1p63, 0x1p64, 1e300, 5e-324, HUGE_VAL})
    EXPECT_EQ(decodeSituation(encodeSituation({.yalbDelay = number})).yalbDelay, number);
}

TEST(Codec, MissingFieldsKeepTheirDefaultsAndUnknownOnesAreIgnored) {
  const BatchSpec spec = decodeSpec("\x82\xa3new\x91\x01\xa5tries\x03");
  EXPECT_EQ(std::tuple(spec.tries, spec.policy, spec.needs.slots), std::tuple(3, "plan", 1));
  const std::string inputs = "\x9a" + std::string(10, '\1');
  EXPECT_EQ(decodeSituation("\x91" + inputs).yalbDelay, 1);
  EXPECT_EQ(decodeSituation("\x93" + inputs + "\x02\xa3new").yalbDelay, 2);
}

TEST(Codec, RatesTravelAsAListOfPairs) {
  const message::Progress sent{.rates = {{3, 2.0}}};
  const std::string bytes = message::encode<message::Reply>(sent);
  EXPECT_TRUE(bytes.find("\xa5rates\x91\x92\x03\x02") != std::string::npos);
  EXPECT_EQ(std::get<message::Progress>(message::decode<message::Reply>(bytes)).rates, sent.rates);
}

TEST(Codec, AListThatLacksARequiredItemIsRefused) {
  EXPECT_THROW(decodeSituation("\x91\x91\x01"), Spoilt);
  EXPECT_THROW(message::decode<message::Request>(
                   message::encode<message::Request>(message::Jobs{}).substr(0, 2) + "\x81\xa4jobs\x91\x90"),
               Error);
}

TEST(Codec, AModelThatLacksAnEstimatorIsRefused) {
  const auto file = [](const std::string& body) {
    return fmt::format("evenkeel model 1\n{:016x}\n{}", keyOf(body), body);
  };
  TimeModel model{.encoder = {.devices = {"a"}, .traits = {{}}}, .blends = {{{Forest{}}, {1}}}};
  std::string body = encodeModel(model).substr(file("").size());
  EXPECT_NO_THROW(decodeModel(file(body), "m"));
  EXPECT_THROW(decodeModel(file(body.replace(body.find("trees"), 5, "ferns")), "m"), Error);
  model.blends = {Blend{}};
  EXPECT_THROW(decodeModel(encodeModel(model), "m"), Error);
}

TEST(Codec, AMessageWithoutFieldsIsCheckedToo) {
  const std::string goodbye = message::encode<message::Order>(message::Goodbye{});
  EXPECT_TRUE(std::holds_alternative<message::Goodbye>(message::decode<message::Order>(goodbye)));
  EXPECT_THROW(message::decode<message::Order>(goodbye + "x"), Error);
}

TEST(Codec, EachSetRefusesTheMessagesOfTheOthers) {
  using namespace message;
  EXPECT_THROW(decode<Report>(encode<Request>(Cancel{})), Error);
  EXPECT_THROW(decode<Request>(encode<Report>(Ended{})), Error);
  EXPECT_THROW(decode<Report>(encode<Order>(Launch{})), Error);
  EXPECT_THROW(decode<KeeperOrder>(encode<Order>(Recorded{})), Error);
}

TEST(Codec, AgentsAndShutdownsOfTheFirstReleaseAreUnderstood) {
  using namespace message;
  EXPECT_TRUE(std::get<Shutdown>(decode<Request>("\x01\x01\x81\xb0"
                                                 "afterRunningJobs\xc3"))
                  .afterRunningJobs);
  const Ended ended =
      std::get<Ended>(decode<Report>("\x01\x17\x81\xa7"
                                     "attempt\x07"));
  EXPECT_EQ(ended.attempt, AttemptId{7});
  EXPECT_FALSE(ended.output);
  EXPECT_EQ(encode<Order>(Stop{}).substr(0, 2), "\x01\x16");
}

TEST(Codec, DamagedBytesAreRefused) {
  const std::string whole = encodeSpec({.after = {{{{7}, 0}}}});
  for (std::size_t size = 1; size < whole.size(); ++size)
    EXPECT_THROW(decodeSpec(whole.substr(0, size)), Spoilt) << size;
  const std::string deep = "\x81\xa1x" + std::string(100'000, '\x91') + "\x01";
  for (const std::string& bytes : {whole + "x", deep, "\x81\xa1x\xdd\xff\xff\xff\xff"s, "\x81\xa5tries\xa1x"s,
                                   "\x81\xa5tries\xce\xff\xff\xff\xff"s, "\x90"s})
    EXPECT_THROW(decodeSpec(bytes), Spoilt) << bytes.size();
}

}  // namespace
}  // namespace evenkeel
