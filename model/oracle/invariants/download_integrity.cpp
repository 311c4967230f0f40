#include <fmt/core.h>

#include "model/invariant.hpp"

namespace sandglass {

void judge_downloads(const Ledger& ledger, Judgement& judgement) {
  const Trace& trace = ledger.trace;
  for (const MethodRecord& download : ledger.methods) {
    if (download.method != Method::Download || download.ended == open_ended) continue;
    ++judgement.judged;
    if (!download.ok) continue;
    const event::FileServed* served = nullptr;
    event::Downloaded received{};
    for (size_t index = download.began.index(); index < download.ended.index(); ++index) {
      const Event& event = trace.events[index];
      if (event.caller != download.caller) continue;
      if (const auto* file = event.as<event::FileServed>()) served = file;
      if (const auto* bytes = event.as<event::Downloaded>()) received = *bytes;
    }
    if (served != nullptr && served->size == received.size && served->digest == received.digest) continue;
    const bool partial = served != nullptr && received.size < served->size;
    Violation violation{
        .kind = partial ? "partial" : "wrong-bytes", .at = download.ended, .offender = download.first_failed};
    violation.summary =
        fmt::format("a download on {} returned {} bytes {}, and raised nothing", trace.name(download.gateway),
                    received.size, partial ? fmt::format("of {}", served->size) : "that are not the file's");
    judgement.violations.push_back(std::move(violation));
  }
}

}  // namespace sandglass
