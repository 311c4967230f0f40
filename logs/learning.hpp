#pragma once

#include "scenarios/generate/campaign.hpp"

namespace sandglass {

class Simulator;

/// One in the source of the code under test.
struct LoggingCall {
  std::string file;
  bool is_warning = false;
  std::vector<std::string> literals;  ///< a value stands between each two
};

/// Runs some hours of the campaign, and sees what happens in the world when each call logs. Of a provider
/// with a table, it returns only those that stand in for a message that is no longer as the table has it.
std::vector<LogMessage> learn_messages(Simulator& simulator, const Campaign& campaign,
                                       const std::vector<LoggingCall>& calls);

}  // namespace sandglass
