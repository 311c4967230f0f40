// Compiles against the release 9c35309, and must against every later one.
#include <sandglass/sandglass.hpp>

#include "model/action.hpp"
#include "model/catalog.hpp"
#include "model/choice.hpp"
#include "model/config.hpp"
#include "model/content.hpp"
#include "model/cue.hpp"
#include "model/embedded.hpp"
#include "model/enum_set.hpp"
#include "model/errors.hpp"
#include "model/event.hpp"
#include "model/finding.hpp"
#include "model/hash.hpp"
#include "model/ids.hpp"
#include "model/invariant.hpp"
#include "model/ledger.hpp"
#include "model/log_entry.hpp"
#include "model/names.hpp"
#include "model/provider.hpp"
#include "model/result.hpp"
#include "model/runtime.hpp"
#include "model/scenario.hpp"
#include "model/services.hpp"
#include "model/stats.hpp"
#include "model/status.hpp"
#include "model/story.hpp"
#include "model/sync.hpp"
#include "model/time.hpp"
#include "model/trace.hpp"

namespace sandglass {

Step flush_at_a_stop() {
  return {.action = Action::RedisFlush, .when = Cue{.moment = Moment::SendsStop, .on = "A"}};
}

void judge_leases(const Ledger& ledger, Judgement& judgement) {
  const Settings settings{ledger.scenario.config, *ledger.scenario.provider};
  for (const Event& event : ledger.trace.events) {
    const auto* change = event.as<event::LeaseChanged>();
    if (change == nullptr || change->cause != LeaseCause::Written || !settings.redis) continue;
    for (const Hold& hold : ledger.holds) {
      if (lease_is_for(ledger.trace.text(change->key), ledger.trace.text(ledger[hold.incarnation].name)))
        judgement.judged += ledger.trace.text(change->value).empty() ? 0 : 1;
    }
  }
}

bool use_services(const Services& services, Mutex& mutex, Signal& signal) {
  const Frame frame{services.runtime, "use_services"};
  mutex.lock(services.runtime);
  signal.set(services.runtime);
  return services.redis.has_value("key", 1s).ok() && services.provisioner.list(1s).ok() &&
         services.machines.list(1s).ok() && services.file_locks.lock("path", 1, false) &&
         is_fault(Action::Crash) && needs_redis(Action::RedisFlush) && !info(Backend::Cloud).unit.empty();
}

}  // namespace sandglass
