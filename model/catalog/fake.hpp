#pragma once

#include <memory>
#include <stdexcept>
#include <vector>

#include "model/basics/ids.hpp"

namespace sandglass {

/// One service during one run.
class Fake {
 public:
  virtual ~Fake() = default;

  /// The gateway's process has exited or crashed.
  virtual void gateway_ended(GatewayId /*gateway*/) {}
  /// Whether it holds something that would count as a leak if it stayed.
  virtual bool holds_resources() { return false; }
  /// Records what has happened unobserved, such as an expiry, before leaks are judged.
  virtual void before_audit() {}
};

/// In the order of the table of services.
class Fakes : public std::vector<std::unique_ptr<Fake>> {
 public:
  /// The fake that is, or implements, `Api`.
  template <class Api>
  Api& get() const {
    for (const auto& fake : *this) {
      if (auto* found = dynamic_cast<Api*>(fake.get())) return *found;
    }
    throw std::logic_error("a service is missing from sim/services/services.cpp, or comes too late in it");
  }
};

}  // namespace sandglass
