#include <fmt/core.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "campaign/search/check_session.hpp"
#include "campaign/search/log_search.hpp"
#include "cli/own_output.hpp"
#include "cli/publish.hpp"
#include "cli/setup.hpp"
#include "logs/draft.hpp"
#include "logs/evidence.hpp"
#include "logs/stamp.hpp"
#include "logs/transcript.hpp"
#include "model/results/cause.hpp"
#include "reports/text.hpp"
#include "scenarios/format/config_format.hpp"
#include "scenarios/format/scenario_file.hpp"

namespace sandglass {
namespace {

constexpr size_t most_notes = 60;

std::optional<Duration> read_limit(std::string_view flag, const std::string& text) {
  if (text.empty()) return std::nullopt;
  for (const char* rest : {"", ":00", " 00:00:00"}) {
    const auto stamp = find_stamp(text + rest);
    if (stamp && stamp->position == 0) return stamp->time;
  }
  throw InputError(fmt::format("{}: expected a time such as '2026-07-15 09:30:00' or 09:30", flag));
}

std::vector<std::string> describe_reading(const ParsedLogs& reading) {
  std::vector<std::string> notes{fmt::format("read {}, of which {} tell of sandboxes and gateways",
                                             count_of(reading.lines_in_all, "line"), reading.lines.size())};
  for (const auto& [reason, count] : reading.ignored)
    notes.push_back(fmt::format("ignored {} {}", count_of(count, "line"), reason));
  if (!reading.unread_places.empty())
    notes.push_back("the first ignored lines that mention one: " + join(reading.unread_places, ", "));
  if (reading.filtered_out > 0)
    notes.push_back(fmt::format("left out {}, as asked", count_of(reading.filtered_out, "line")));
  if (!reading.settings.empty())
    notes.push_back("read the settings " + one_line(config_to_json(reading.settings)));
  return notes;
}

/// Those of the first guess, on the native provider, once that has been put right a little.
std::vector<std::string> causes_that_fit(const Scenario& scenario) {
  constexpr uint64_t events_in_all_runs = 5000;
  if (scenario.provider->logs == nullptr || scenario.log.size() > events_in_all_runs / 10) return {};
  WorkerPool workers{std::nullopt, 1};
  Campaign guess{.kind = Campaign::Kind::Searched, .base = scenario};
  const Match match =
      search_for_log(workers, guess, {.runs = events_in_all_runs / (scenario.log.size() + 10)});
  if (!match.doubt.empty()) return {};
  guess.base = match.pinned;
  CheckSession session{workers, {{}, false, false}};
  session.search(guess, {.runs = 1}, false);
  session.conclude();
  std::vector<std::string> fitting;
  for (const Cause& cause : causes_in(session.result.findings)) {
    const Diagnosis& diagnosis = cause.lead().diagnosis;
    fitting.push_back(
        fmt::format("that fits {}{}: {}", cause.id,
                    diagnosis.library_scenario.empty() ? "" : ", known as " + diagnosis.library_scenario,
                    diagnosis.title));
  }
  return fitting;
}

/// The provider and its settings, with the messages that its code logs; and that code's wording.
std::pair<Scenario, std::string> subject_of(const Options& options) {
  Options one_worker = options;
  one_worker.jobs = 1;
  one_worker.strategy = "random";
  const Campaign campaign = generated_campaign(one_worker, runs_python(options), {});
  WorkerPool workers = workers_for(one_worker, {campaign});
  Scenario subject = campaign.base;
  const LearnedMessages learned =
      workers.hosts_guest() ? learn_messages(workers, campaign) : LearnedMessages{};
  subject.messages = learned.messages;
  const auto tells_of_work = [](const LogMessage& message) {
    return message.event == LogEvent::Prepares || (message.event && is_handover(*message.event));
  };
  if (subject.provider->logs != nullptr || std::ranges::any_of(subject.messages, tells_of_work))
    return {subject, learned.wording};
  throw InputError(
      workers.hosts_guest()
          ? fmt::format("{}: this code logs nothing at INFO when it serves a caller, so no log of it "
                        "can be matched",
                        code_name(options))
          : fmt::format("the {} provider's messages are learned from its code; add --checkout DIR",
                        subject.provider->name));
}

}  // namespace

ExitCode import_command(const Options& options) {
  const LogFilter filter{options.sandboxes, read_limit("--since", options.since),
                         read_limit("--until", options.until)};
  auto [subject, wording] = subject_of(options);
  ParsedLogs reading = read_logs(options.arguments, filter, subject);
  std::vector<std::string> notes = describe_reading(reading);
  if (!subject.messages.empty())
    notes.push_back(
        fmt::format("learned {} from the code", count_of(std::ssize(subject.messages), "message")));
  Scenario scenario = transcribe(std::move(reading), notes, std::move(subject), wording);
  draft_steps(scenario, notes);
  scenario.title = "Imported from a log";
  scenario.about =
      "The steps are a first guess. `sandglass run` changes them until the provider logs what the log has. " +
      blank_seal(Output::Scenario);
  const std::string text = sealed(Output::Scenario, format_scenario(scenario));
  parse_scenario(text, "the scenario for this log");

  write_output(options, text);
  if (notes.size() > most_notes) {
    notes[most_notes - 1] = fmt::format("and {} more", notes.size() - most_notes + 1);
    notes.resize(most_notes);
  }
  for (std::string& shown : what_the_log_shows(scenario.log)) notes.push_back(std::move(shown));
  for (std::string& cause : causes_that_fit(scenario)) notes.push_back(std::move(cause));
  for (const std::string& note : notes) std::cerr << printable(note) << '\n';
  std::cerr << fmt::format("wrote {} on {}, and {} to match\n", count_of(std::ssize(scenario.steps), "step"),
                           count_of(std::ssize(gateways_of(scenario)), "gateway"),
                           count_of(std::ssize(scenario.log), "event"));
  return ExitCode::Holds;
}

}  // namespace sandglass
