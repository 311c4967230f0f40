#include "reports/story/tell.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/basics/names.hpp"
#include "reports/story/causes.hpp"
#include "reports/story/diagnosis.hpp"
#include "reports/story/narrator.hpp"
#include "reports/story/subjects.hpp"

namespace sandglass {
namespace {

/// With its heading, stack and replay command, a finding then takes at most 20 lines.
constexpr size_t most_key_moments = 15;
constexpr size_t most_moments = 250;
constexpr size_t longest_moment_text = 300;

class StoryBuilder {
 public:
  StoryBuilder(const Ledger& ledger, const Violation& violation, EventId decided,
               const ReadSource& read_source)
      : ledger_(ledger),
        trace_(ledger.trace),
        violation_(violation),
        decided_(decided),
        read_source_(read_source),
        subjects_(subjects_of(ledger)),
        causal_(causes_of(violation, trace_, subjects_)),
        narrator_(ledger, subjects_) {
    if (before(decided, violation.at)) causal_[decided.index()] = true;
  }

  Story tell() {
    story_.lanes = trace_.gateways;
    story_.lanes.emplace_back("Redis");
    story_.lanes.emplace_back(info(ledger_.scenario.backend).label);
    draft_lines();
    mark_deciding_line();
    choose_key_lines();
    cut_to_length();
    for (const Draft& draft : drafts_) add_moment(draft);
    add_sandbox_and_hold_bars();
    add_lease_bars();
    if (violation_.offender) story_.offending_stack = sources_of(violation_.offender);
    return std::move(story_);
  }

 private:
  struct Draft {
    EventId event;
    GatewayId gateway;
    Line line;
    bool key = false;
    bool decides = false;
  };

  void draft_lines() {
    for (size_t index = 0; index <= violation_.at.index(); ++index) {
      const EventId id{index};
      auto line = narrator_.tell(id);
      if (id == violation_.at) {
        draft_violation(std::move(line));
      } else if (line) {
        if (id == violation_.offender || contains(violation_.causes, id)) line->weight = Weight::Essential;
        drafts_.push_back({id, trace_[id].gateway, std::move(*line)});
      }
    }
  }

  void draft_violation(std::optional<Line> own_line) {
    const Event& event = trace_[violation_.at];
    if (event.as<event::Ended>() != nullptr && violation_.invariant.ends_with("-kill")) {
      draft_beliefs();
    } else if (own_line && event.as<event::RequestLanded>() == nullptr) {
      drafts_.push_back({violation_.at, event.gateway, *own_line});
    }
    const Line::Place lane = event.gateway ? Line::Place::Gateway : Line::Place::Backend;
    drafts_.push_back(
        {violation_.at, event.gateway, {violation_.summary, Weight::Essential, "violation", lane}});
  }

  /// What the killer and its victim each make of the lease when the stop lands.
  void draft_beliefs() {
    const GatewayId killer = trace_[violation_.offender].gateway;
    const GatewayId victim = trace_[violation_.causes.front()].gateway;
    const ThreadId thread = subjects_[violation_.at.index()];
    if (!thread) return;
    for (const GatewayId gateway : {killer, victim}) {
      const std::string belief =
          narrator_.belief(gateway, thread)
              .value_or(fmt::format("has seen no shared lease on {}, so it takes the sandbox for its own",
                                    trace_.name(thread)));
      drafts_.push_back({violation_.at, gateway, {belief, Weight::Essential, "belief"}});
      if (killer == victim) break;
    }
  }

  void mark_deciding_line() {
    if (!before(decided_, violation_.at)) {
      drafts_.back().decides = decided_ == violation_.at;
      return;
    }
    // A lease's change, for one, is told by the call that made it.
    const Event& decided = trace_[decided_];
    auto nearest = drafts_.end();
    const auto distance = [&](const Draft& draft) {
      return std::abs(draft.event.value() - decided_.value());
    };
    for (auto draft = drafts_.begin(); draft != drafts_.end(); ++draft) {
      const Event& event = trace_[draft->event];
      if (event.task != decided.task || event.at != decided.at || draft->line.kind == "log") continue;
      if (nearest == drafts_.end() || distance(*draft) <= distance(*nearest)) nearest = draft;
    }
    if (nearest == drafts_.end()) {
      nearest = drafts_.insert(drafts_.begin() + moment_at(decided_),
                               {decided_, decided.gateway, narrator_.tell_plainly(decided_)});
    }
    nearest->decides = nearest->key = true;
    nearest->line.weight = Weight::Essential;
    causal_[nearest->event.index()] = true;
  }

  /// The weightiest causes, and among equals the latest. A sentence is told once.
  void choose_key_lines() {
    std::vector<Draft*> candidates;
    for (auto draft = drafts_.rbegin(); draft != drafts_.rend(); ++draft) {
      if (!causal_[draft->event.index()] || draft->line.weight == Weight::Detail) continue;
      const bool repeats =
          draft->line.weight < Weight::Major && std::ranges::any_of(candidates, [&](const Draft* later) {
            return later->gateway == draft->gateway && later->line.text == draft->line.text;
          });
      if (!repeats) candidates.push_back(&*draft);
    }
    std::ranges::stable_sort(candidates, std::greater{}, [](const Draft* draft) {
      return std::pair{draft->decides, draft->line.weight};
    });
    candidates.resize(std::min(candidates.size(), most_key_moments));
    for (Draft* draft : candidates) draft->key = true;
  }

  /// Drops the lightest lines first, and among equals the earliest.
  void cut_to_length() {
    for (const Weight weight :
         {Weight::Detail, Weight::Minor, Weight::Context, Weight::Major, Weight::Essential}) {
      size_t excess = drafts_.size() - std::min(drafts_.size(), most_moments);
      std::vector<Draft> kept;
      for (Draft& draft : drafts_) {
        if (excess > 0 && !draft.key && draft.line.weight == weight) {
          --excess;
          ++story_.moments_cut;
        } else {
          kept.push_back(std::move(draft));
        }
      }
      drafts_ = std::move(kept);
    }
  }

  bool is_hand_over(const Draft& draft) const {
    const Event& event = trace_[draft.event];
    return event.as<event::Got>() != nullptr || event.as<event::MethodBegan>() != nullptr ||
           event.as<event::MethodEnded>() != nullptr;
  }

  void add_moment(const Draft& draft) {
    const Line& line = draft.line;
    const bool has_stack = line.kind != "belief" && line.kind != "fault";
    const EventId stack_of = line.kind == "violation" && violation_.offender ? violation_.offender
                             : is_hand_over(draft) ? with_stack(ledger_, draft.event)
                                                   : draft.event;
    story_.moments.push_back({.seconds = to_seconds(trace_[draft.event].at.time_since_epoch()),
                              .lane = lane_of(line.lane, draft.gateway),
                              .to_lane = lane_of(line.target, draft.gateway),
                              .kind = std::string{line.kind},
                              .text = line.text.size() > longest_moment_text
                                          ? line.text.substr(0, longest_moment_text) + "..."
                                          : line.text,
                              .causal = causal_[draft.event.index()],
                              .key = draft.key,
                              .stack = has_stack ? sources_of(stack_of) : std::vector<int>{},
                              .decides = draft.decides});
  }

  int lane_of(Line::Place place, GatewayId gateway) const {
    const auto store = static_cast<int>(trace_.gateways.size());
    if (place == Line::Place::Nowhere) return -1;
    if (place == Line::Place::Store) return store;
    return place == Line::Place::Gateway && gateway ? gateway.value() : store + 1;
  }

  std::vector<int> sources_of(EventId event) {
    std::vector<int> numbers;
    for (const StackFrame& frame : trace_.stack(trace_[event].stack)) {
      auto known = std::ranges::find_if(story_.sources, [&](const Story::SourceLine& source) {
        return source.function == frame.function && source.file == frame.file && source.line == frame.line;
      });
      if (known == story_.sources.end()) {
        const std::string file{frame.file};
        const std::string code =
            file.empty() ? "" : line_in(read_source_, file, frame.line).substr(0, longest_moment_text);
        known = story_.sources.insert(known, {std::string{frame.function}, file, frame.line, code});
      }
      numbers.push_back(static_cast<int>(known - story_.sources.begin()));
    }
    return numbers;
  }

  /// The first moment that is not before `event`. The violation's own event counts only at its last moment.
  int moment_at(EventId event) const {
    if (event == violation_.at) return static_cast<int>(drafts_.size()) - 1;
    const auto found = std::ranges::lower_bound(drafts_, event.value(), {},
                                                [](const Draft& draft) { return draft.event.value(); });
    return static_cast<int>(found - drafts_.begin());
  }

  void add_bar(int lane, std::string_view kind, std::string label, std::string tag, EventId from,
               EventId to) {
    if (moment_at(from) < moment_at(to)) {
      story_.bars.push_back(
          {lane, std::string{kind}, std::move(label), std::move(tag), moment_at(from), moment_at(to)});
    }
  }

  void add_sandbox_and_hold_bars() {
    const int backend = lane_of(Line::Place::Backend, {});
    for (size_t index = 0; index < ledger_.incarnations.size(); ++index) {
      const IncarnationRecord& life = ledger_.incarnations[index];
      const std::string label = ledger_.describe(IncarnationId{index});
      add_bar(backend, "sandbox", label, trace_.name(life.thread), life.created,
              before(life.first_stop, life.ended) ? life.first_stop : life.ended);
      add_bar(backend, "stopping", label, trace_.name(life.thread), life.first_stop, life.ended);
    }
    for (const Hold& hold : ledger_.holds) {
      const CallerRecord& caller = ledger_[hold.caller];
      add_bar(caller.gateway.value(), "hold",
              fmt::format("a {} holds {}", name_of(caller.kind), ledger_.describe(hold.incarnation)),
              trace_.name(caller.thread), hold.began, hold.ended);
    }
  }

  void add_lease_bars() {
    std::map<std::string_view, EventId> written;
    const std::set<std::string_view> other_keys = keys_besides_leases(ledger_);
    EventId last_fault;
    const auto end_bar = [&](EventId write, EventId end) {
      const Event& event = trace_[write];
      const bool teardown = event.as<event::LeaseChanged>()->state == LeaseState::Marked;
      const std::string thread = trace_.name(subjects_[write.index()]);
      const std::string_view owner = trace_.name(event.gateway);
      add_bar(lane_of(Line::Place::Store, {}), teardown ? "teardown" : "lease",
              fmt::format("{}'s lease is {}'s", thread, owner), fmt::format("{} {}", thread, owner), write,
              end);
    };
    for (size_t index = 0; index <= violation_.at.index(); ++index) {
      if (trace_.events[index].as<event::FaultStruck>() != nullptr) last_fault = EventId{index};
      const auto* change = trace_.events[index].as<event::LeaseChanged>();
      if (change == nullptr || other_keys.contains(trace_.text(change->key))) continue;
      if (const auto old = written.extract(trace_.text(change->key))) {
        end_bar(old.mapped(), change->cause == LeaseCause::Lost ? last_fault : EventId{index});
      }
      if (change->cause == LeaseCause::Written) written[trace_.text(change->key)] = EventId{index};
    }
    for (const auto& [key, write] : written) end_bar(write, open_ended);
  }

  const Ledger& ledger_;
  const Trace& trace_;
  const Violation& violation_;
  EventId decided_;
  const ReadSource& read_source_;
  const std::vector<ThreadId> subjects_;
  std::vector<bool> causal_;
  Narrator narrator_;
  std::vector<Draft> drafts_;
  Story story_;
};

}  // namespace

std::string line_in(const ReadSource& read_source, const std::string& file, int line) {
  const std::vector<std::string>& lines = read_source(file);
  return line >= 1 && line <= std::ssize(lines) ? lines[static_cast<size_t>(line - 1)] : "";
}

Finding describe_finding(const Ledger& ledger, const Violation& violation, const ReadSource& read_source) {
  Finding finding;
  Decisions decisions{ledger};
  finding.site = decisions.site_of(violation);
  finding.summary = violation.summary;
  for (const Event& event : std::span{ledger.trace.events}.first(violation.at.index())) {
    if (const auto* assumed = event.as<event::Assumed>())
      finding.assumes.emplace_back(ledger.trace.text(assumed->what));
    if (const auto* fault = event.as<event::FaultStruck>()) finding.faults.emplace(info(fault->action).name);
  }
  finding.id = finding_id(finding.site, finding.faults);
  const Decision decision = decisions.behind(violation);
  finding.cause = cause_id(decision.name, decision.by);
  finding.diagnosis = diagnose(ledger, violation, decision, finding, read_source);
  finding.story = StoryBuilder{ledger, violation, decision.at, read_source}.tell();
  return finding;
}

}  // namespace sandglass
