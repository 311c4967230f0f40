#include "reports/story/causes.hpp"

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/breadth_first_search.hpp>
#include <map>

namespace sandglass {
namespace {

/// Each edge leads from an event to one that happens before it.
using Graph = boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS>;

class GraphBuilder {
 public:
  GraphBuilder(const Trace& trace, const std::vector<ThreadId>& subjects, size_t count)
      : graph(count), subjects_(subjects) {
    for (now_ = 0; now_ < count; ++now_) {
      link_within_gateway(trace.events[now_]);
      link_through_world(trace.events[now_]);
    }
  }

  Graph graph;

 private:
  template <class Key>
  using Last = std::map<Key, size_t>;

  template <class Key>
  void after(const Last<Key>& last, const Key& key) {
    if (const auto earlier = last.find(key); earlier != last.end())
      boost::add_edge(now_, earlier->second, graph);
  }

  template <class Key>
  void follow(Last<Key>& last, const Key& key) {
    after(last, key);
    last[key] = now_;
  }

  void link_within_gateway(const Event& event) {
    const int32_t thread = subjects_[now_].value();
    // The first task launches every step, which orders nothing.
    if (event.task != TaskId{0}) follow(by_task_, event.task.value());
    if (const auto* spawned = event.as<event::Spawned>()) by_task_[spawned->task.value()] = now_;
    if (!event.gateway) return;
    after(gateway_changes_, event.gateway.value());
    if (event.as<event::GatewayChanged>() != nullptr) gateway_changes_[event.gateway.value()] = now_;
    if (thread >= 0) follow(by_gateway_and_thread_, {event.gateway.value(), thread});
  }

  void link_through_world(const Event& event) {
    const int32_t thread = subjects_[now_].value();
    const auto* call = event.as<event::Call>();
    if (event.as<event::LeaseChanged>() != nullptr) {
      follow(lease_changes_, thread);
    } else if (call != nullptr && call->service == Service::Redis) {
      after(lease_changes_, thread);
    } else if (const auto* exposed = event.as<event::Exposed>()) {
      after(sandbox_changes_, threads_by_address_.emplace(exposed->address, thread).first->second);
      threads_by_address_[exposed->address] = thread;
      sandbox_changes_[thread] = now_;
    } else if (event.as<event::Created>() != nullptr || event.as<event::StopSent>() != nullptr ||
               event.as<event::StopFailed>() != nullptr || event.as<event::Paused>() != nullptr ||
               event.as<event::Resumed>() != nullptr) {
      follow(sandbox_changes_, thread);
    } else if (const auto* ended = event.as<event::Ended>()) {
      follow(sandbox_changes_, thread);
      if (ended->stop) boost::add_edge(now_, ended->stop.index(), graph);
    } else if (call != nullptr || event.as<event::RequestLanded>() != nullptr ||
               event.as<event::Logged>() != nullptr) {
      after(sandbox_changes_, thread);
    }
  }

  const std::vector<ThreadId>& subjects_;
  size_t now_ = 0;
  Last<int32_t> by_task_;
  Last<int32_t> gateway_changes_;
  Last<std::pair<int32_t, int32_t>> by_gateway_and_thread_;
  Last<int32_t> lease_changes_;
  Last<int32_t> sandbox_changes_;
  std::map<Address, int32_t> threads_by_address_;
};

}  // namespace

std::vector<bool> causes_of(const Violation& violation, const Trace& trace,
                            const std::vector<ThreadId>& subjects) {
  const size_t count = violation.at.index() + 1;
  const size_t root = violation.at.index();
  GraphBuilder builder{trace, subjects, count};
  Graph& graph = builder.graph;
  for (const EventId cause : violation.causes) boost::add_edge(root, cause.index(), graph);
  if (violation.offender) boost::add_edge(root, violation.offender.index(), graph);
  for (size_t index = 0; index < count; ++index) {
    if (trace.events[index].as<event::FaultStruck>() != nullptr) boost::add_edge(root, index, graph);
  }

  std::vector<boost::default_color_type> colors(count);
  boost::breadth_first_search(graph, root, boost::color_map(colors.data()));
  std::vector<bool> causal(count);
  for (size_t index = 0; index < count; ++index) causal[index] = colors[index] != boost::white_color;
  return causal;
}

}  // namespace sandglass
