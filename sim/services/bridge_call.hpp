#pragma once

#include <fmt/core.h>

#include <functional>

#include "model/basics/errors.hpp"
#include "model/basics/hook.hpp"
#include "model/services.hpp"
#include "sim/services/wire.hpp"

namespace sandglass {

/// A call that the Python guest makes on a service. A status travels as its name.
///
/// Read the arguments into named values first, since C++ does not order the arguments of a call. Write the
/// answer only after the last blocking call, since other tasks use the same buffer meanwhile.
struct BridgeCall {
  const Services& world;
  bridge::Reader& in;
  const std::function<bridge::Writer&()>& answer;

  Address address() const { return Address{in.integer()}; }

  template <class IdType>
  IdType id() const {
    const int32_t value = in.integer();
    return value < 0 ? IdType{} : IdType{static_cast<size_t>(value)};
  }

  std::vector<std::string_view> texts() const {
    std::vector<std::string_view> items(in.tuple());
    for (auto& item : items) item = in.text();
    return items;
  }

  /// Reads the name of a value up to `last`.
  template <class Enum>
  Enum named(Enum last) const {
    const std::string_view name = in.text();
    for (size_t value = 0; value <= static_cast<size_t>(last); ++value) {
      if (name_of(static_cast<Enum>(value)) == name) return static_cast<Enum>(value);
    }
    throw RunFailure(fmt::format("the guest sent the unknown name '{}'", name));
  }

  void reply(Status status) const { answer().text(name_of(status)); }
  /// The caller writes the one value that goes with the status.
  bridge::Writer& reply_with(Status status) const { return answer().tuple(2).text(name_of(status)); }
  void reply(const Answer<SandboxRecord>& found) const { write(reply_with(found.status), found.value); }

  void reply(const Answer<SandboxRecords>& found) const {
    bridge::Writer& out = reply_with(found.status).tuple(found.value.size());
    for (const SandboxRecord& record : found.value) write(out, record);
  }

  static void write(bridge::Writer& out, const SandboxRecord& record) {
    out.tuple(6).text(record.name).text(record.id).integer(static_cast<int32_t>(record.address));
    out.duration(record.created.time_since_epoch()).text(record.phase).text(record.labels);
  }
};

struct BridgeOperation {
  std::string_view name;  ///< as the guest passes it to `engine.call`
  Hook<void(const BridgeCall&)> perform;
};

}  // namespace sandglass
