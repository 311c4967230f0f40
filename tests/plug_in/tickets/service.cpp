#include "sim/services/service.hpp"

#include "plug_in/tickets/tickets.hpp"
#include "sim/services/injection.hpp"
#include "sim/services/service_call.hpp"

namespace sandglass {
namespace {

constexpr Action ticket_repeats{62};

FaultText tell_repeat(const Step& /*step*/, const BackendInfo& /*backend*/) {
  return {FaultText::Lane::Backend, "hands out the last ticket again"};
}

constexpr auto ticket_faults = std::to_array<Fault>({
    {Effect::BackendFailed,
     {ticket_repeats,
      "ticket-repeats",
      "the next ticket repeats the last",
      Profile::Standard,
      {.service = "tickets"},
      {},
      {}},
     arm_fault,
     draw_nothing,
     tell_repeat},
});

void take_ticket(const BridgeCall& call) {
  const auto ticket = call.world.get<Tickets>().take(call.in.duration());
  call.reply_with(ticket.status).integer(ticket.value);
}

constexpr auto ticket_operations = std::to_array<BridgeOperation>({{"take_ticket", take_ticket}});

}  // namespace

Answer<int32_t> Tickets::take(Duration timeout) {
  return call_backend(run_, "take", {}, timeout, [&](ServiceCall& /*call*/) {
    const bool repeats = last_ > 0 && run_.armed.strike(ticket_repeats) != nullptr;
    return Answer<int32_t>{Status::Ok, repeats ? last_ : ++last_};
  });
}

extern constexpr ServiceInfo tickets_service{
    {}, ticket_faults, ticket_operations, [](World& world) -> std::unique_ptr<Fake> {
      return std::make_unique<Tickets>(world.run);
    }};

}  // namespace sandglass
