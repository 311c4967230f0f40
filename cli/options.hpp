#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace sandglass {

enum class ExitCode : uint8_t { Holds = 0, Violated = 1, BadInput = 2, Failed = 3 };

/// The command line, as typed. An empty string or a zero is a flag that was not given.
struct Options {
  std::string program;
  std::vector<std::string> words;  ///< all that follow it
  std::string command;
  std::vector<std::string> arguments;

  std::string provider;
  std::string backend;
  std::string caller;
  std::string config;
  std::string env_file;
  std::string compose;
  std::string helm_values;
  std::string checkout;
  std::string base;
  std::string head = ".";
  std::string python;
  bool python_is_tested = false;  ///< no flag: it has been tried on this checkout
  std::vector<std::string> without;
  std::vector<std::string> with;
  std::string adapter;
  bool rolling = false;
  double max_failed_rise = 1;
  double max_acquire_rise = 25;
  double max_leak_rise = 25;
  std::vector<std::string> unchecked;
  std::vector<std::string> real;

  std::string profile;
  std::vector<std::string> faults;
  std::vector<std::string> invariants;
  int gateways = 0;
  uint64_t runs = 0;
  std::string time;
  uint64_t seed = 1;
  int jobs = 0;
  std::string strategy;
  std::string preempt;
  int exhaustive = 0;
  bool fail_fast = false;
  std::string shard;
  bool resume = false;

  std::string baseline;
  bool update_baseline = false;
  std::string reason;

  std::string out = "sandglass-out";
  bool json = false;
  bool calls = false;
  bool log = false;
  bool live = false;
  bool no_shrink = false;
  std::string format = "text";
  std::string output;
  bool force = false;

  std::vector<std::string> sandboxes;
  std::string since;
  std::string until;

  bool no_settings = false;
  std::string settings_file;  ///< the one that was read
  std::string action = "OWNER/sandglass@main";
};

ExitCode check_command(const Options& options);
ExitCode run_command(const Options& options);
ExitCode replay_command(const Options& options);
ExitCode live_command(const Options& options);
ExitCode export_command(const Options& options);
ExitCode advise_command(const Options& options);
ExitCode diff_command(const Options& options);
ExitCode report_command(const Options& options);
ExitCode merge_command(const Options& options);
ExitCode import_command(const Options& options);
ExitCode schema_command(const Options& options);
ExitCode doctor_command(const Options& options);
ExitCode list_command(const Options& options);
ExitCode init_command(const Options& given);

/// The directory that `init` sets up.
std::string project_of(const Options& options);

}  // namespace sandglass
