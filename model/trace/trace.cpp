#include "model/trace/trace.hpp"

namespace sandglass {

void Trace::clear() {
  gateways.clear();
  threads.clear();
  events.clear();
  declared = {};
  broken_rules.clear();
  rules_judged.clear();
  assumed_commands.clear();
  notes.clear();
  choices_made.clear();
  points.clear();
  beats.clear();
  reaches.clear();
  margins.clear();
  points_in_steps = 0;
  digest = 0;
  steps = 0;
  end = {};
  letters_.clear();
  texts_.clear();
  frames_.clear();
  stacks_.clear();
}

TextId Trace::add_text(std::string_view text) {
  if (text.empty()) return {};
  texts_.push_back({letters_.size(), text.size()});
  letters_ += text;
  return TextId{texts_.size() - 1};
}

StackId Trace::add_stack(std::span<const StackFrame> frames) {
  if (frames.empty()) return {};
  stacks_.push_back({frames_.size(), frames.size()});
  frames_.insert(frames_.end(), frames.begin(), frames.end());
  return StackId{stacks_.size() - 1};
}

std::string_view Trace::text(TextId text) const {
  if (!text) return {};
  const Extent& extent = texts_[text.index()];
  return std::string_view{letters_}.substr(extent.start, extent.size);
}

std::span<const StackFrame> Trace::stack(StackId stack) const {
  if (!stack) return {};
  const Extent& extent = stacks_[stack.index()];
  return std::span{frames_}.subspan(extent.start, extent.size);
}

std::string_view Trace::name(GatewayId gateway) const {
  return gateway ? gateways[gateway.index()] : std::string_view{};
}

std::string Trace::name(ThreadId thread) const {
  if (!thread) return "no thread";
  const Tenant& tenant = threads[thread.index()];
  return tenant.user_id == "default" ? tenant.name : tenant.user_id + "/" + tenant.name;
}

}  // namespace sandglass
