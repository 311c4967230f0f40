#include "sim/services/service.hpp"

#include "model/basics/names.hpp"
#include "sim/services/injection.hpp"
#include "sim/services/kubernetes/nodes.hpp"

namespace sandglass {
namespace kubernetes_rows {
namespace {

using enum BackendTrait;
using enum Field;
using enum Profile;

constexpr auto backends = std::to_array<BackendInfo>({
    {Backend::Kubernetes, "kubernetes", "Kubernetes", "Pod", 15s, {Managed, Remote, Hosted, Ports}},
});

void require_cluster(const Injection& fault) {
  if (has_cluster(fault.world.run.scenario)) return;
  throw RunFailure(
      fmt::format("{} needs the fake Kubernetes: --backend kubernetes, or the checkout's provisioner",
                  info(fault.step.action).name));
}

void arm(const Injection& fault) {
  require_cluster(fault);
  arm_fault(fault);
}

void lose_node(const Injection& fault) {
  require_cluster(fault);
  Incarnation* container = fault.world.fleet.newest_of(fault.step.thread);
  if (container == nullptr) return;
  fault.struck();
  fault.world.fakes.get<Nodes>().lose_node(*container, *fault.step.lasts);
  fault.world.run.kernel.sleep(*fault.step.lasts);
}

template <int Least, int Most>
void draw_seconds(FaultDraw& draw) {
  draw.step.takes = draw.rng.spread(Least * 1s, Most * 1s);
}

constexpr Needs pods{{Hosted, Ports}};

// clang-format off
constexpr auto faults = std::to_array<Fault>({
    {Effect::SandboxDied,
     {Action::NodeLost, "node-lost", "the node of a Pod is lost, and comes back", Hostile, pods, {Thread, For}, {}},
     lose_node, [](FaultDraw& draw) { draw.step.lasts = draw.rng.spread(30s, 10min); },
     [](const Step& step, const BackendInfo&) {
       return FaultText{FaultText::Lane::Backend, fmt::format("loses the node of {}'s Pod{}", step.thread, extent_of(step))};
     }, has_cluster},

    {Effect::BackendSlow,
     {Action::PodPending, "pod-pending", "the next Pod finds no node for a while", Standard, pods, {Takes}, {On, Thread}},
     arm, draw_seconds<10, 400>, tell_summary, has_cluster},

    {Effect::BackendSlow,
     {Action::PodTerminating, "pod-terminating", "the next Pod that is deleted stays Terminating for a while",
      Standard, pods, {Takes}, {Thread}},
     arm, draw_seconds<10, 180>, tell_summary, has_cluster},

    {Effect::BackendFailed,
     {Action::PodQuota, "pod-quota", "the namespace's quota of Pods is used up", Hostile, pods, {For}, {}},
     arm, draw_up_to_two_minutes, tell_summary, has_cluster},

    {Effect::BackendFailed,
     {Action::WatchBreaks, "watch-breaks", "the next watch that has news loses its connection", Standard, pods, {}, {On}},
     arm, draw_nothing, tell_summary, has_cluster},

    {Effect::BackendFailed,
     {Action::WatchExpires, "watch-expires", "the next watch that has news is too old, and gets 410", Standard, pods, {}, {On}},
     arm, draw_nothing, tell_summary, has_cluster},

    {Effect::BackendSlow,
     {Action::EndpointsLag, "endpoints-lag", "a Service is slow to lead to the next Pod that becomes ready",
      Standard, pods, {Takes}, {Thread}},
     arm, draw_seconds<1, 20>, tell_summary, has_cluster},

    {Effect::Timing,
     {Action::AddressReused, "address-reused", "the next Pod or Service gets an address or a node port that was just freed",
      Standard, pods, {}, {}},
     arm, draw_nothing, tell_summary, has_cluster},
});
// clang-format on

Nodes& nodes_of(const BridgeCall& call) {
  return call.world.get<Nodes>();
}

void open_call(const BridgeCall& call) {
  const std::string_view operation = call.in.text();
  const std::string_view subject = call.in.text();
  const Duration timeout = call.in.duration();
  call.reply(nodes_of(call).open_call(operation, subject, timeout, call.id<IncarnationId>()));
}

void answer(const BridgeCall& call) {
  const auto status = call.named(Status::Unauthorized);
  call.reply(nodes_of(call).answer(status, call.id<IncarnationId>()));
}

/// How long it takes; or None, if it does not strike.
void strike(const BridgeCall& call) {
  const Action fault = find_named(sandglass::faults(), "fault", call.in.text()).action;
  const Step* step = nodes_of(call).strike(fault, call.id<IncarnationId>());
  call.answer().duration(step == nullptr ? forever : step->takes.value_or(0s));
}

/// The client has learned of one container; or, with none, of all.
void note_told(const BridgeCall& call) {
  Fleet& fleet = nodes_of(call).fleet();
  const auto container = call.id<IncarnationId>();
  fleet.note_listed(container ? &fleet[container] : nullptr);
  if (container) note_consulted(static_cast<GatewayRuntime&>(call.world.runtime).run());
  call.answer().none();
}

void start(const BridgeCall& call) {
  bridge::Reader& in = call.in;
  const Incarnation& container = nodes_of(call).start(
      {in.text(), in.text(), in.text(), in.text(), call.id<IncarnationId>(), in.duration()});
  bridge::Writer& out = call.answer().tuple(3).integer(container.id.value());
  out.integer(static_cast<int32_t>(container.address)).duration(container.ready_at.time_since_epoch());
}

void stop(const BridgeCall& call) {
  const auto container = call.id<IncarnationId>();
  nodes_of(call).stop(container, call.in.duration());
  call.answer().none();
}

void stop_time(const BridgeCall& call) {
  const ThreadId thread = nodes_of(call).fleet()[call.id<IncarnationId>()].thread;
  call.answer().duration(
      Duration{static_cast<GatewayRuntime&>(call.world.runtime).run().draw(thread, Choice::StopTime)});
}

void end(const BridgeCall& call) {
  Fleet& fleet = nodes_of(call).fleet();
  Incarnation& container = fleet[call.id<IncarnationId>()];
  fleet.end(container, static_cast<EndCause>(call.in.integer()));
  call.answer().none();
}

/// It waits for up to that long, or until it is woken or the container ends. Then it gives its fate, or None.
void await_fate(const BridgeCall& call) {
  Nodes& nodes = nodes_of(call);
  Incarnation& container = nodes.fleet()[call.id<IncarnationId>()];
  const Duration timeout = call.in.duration();
  container.alive ? nodes.fleet().wait_for_end(container, timeout) : call.world.runtime.park({timeout, true});
  const Nodes::Fate* fate = nodes.fate_of(container.id);
  fate == nullptr
      ? call.answer().none()
      : call.answer().tuple(2).integer(static_cast<int32_t>(fate->cause)).duration(fate->node_lost_for);
}

void describe(const BridgeCall& call) {
  Incarnation& container = nodes_of(call).fleet()[call.id<IncarnationId>()];
  container.labels = call.in.text();
  call.answer().none();
}

void note_accessory(const BridgeCall& call) {
  const std::string_view what = call.in.text();
  nodes_of(call).note_accessory(what, call.in.boolean());
  call.answer().none();
}

constexpr auto operations = std::to_array<BridgeOperation>({
    {"kubernetes_open_call", open_call},
    {"kubernetes_answer", answer},
    {"kubernetes_strike", strike},
    {"kubernetes_told", note_told},
    {"kubernetes_accessory", note_accessory},
    {"container_start", start},
    {"container_stop", stop},
    {"container_stop_time", stop_time},
    {"container_end", end},
    {"container_await_fate", await_fate},
    {"container_describe", describe},
});

}  // namespace
}  // namespace kubernetes_rows

extern constexpr ServiceInfo kubernetes_service{
    kubernetes_rows::backends, kubernetes_rows::faults, kubernetes_rows::operations,
    [](World& world) -> std::unique_ptr<Fake> {
      return std::make_unique<Nodes>(world.run, world.fakes.get<Fleet>(), world.fakes.get<Servers>());
    }};

}  // namespace sandglass
