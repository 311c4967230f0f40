#pragma once

#include <memory>
#include <span>
#include <variant>

#include "model/basics/names.hpp"
#include "model/provider.hpp"

namespace sandglass {

/// A guard that `--without` switches off, or a fix that `--with` switches on.
struct Switch {
  template <class Enum>
  constexpr Switch(Enum value, std::string_view its_name, std::string_view its_summary)
      : number(static_cast<uint8_t>(value)), name(its_name), summary(its_summary) {}

  uint8_t number;
  std::string_view name;
  std::string_view summary;
};

/// A provider written in C++.
struct NativeProvider {
  template <class Interface>
  using Make = std::unique_ptr<Interface> (*)(const Services&, const Scenario&, std::string_view gateway);

  std::variant<Make<SandboxProvider>, Make<CodeProvider>> make;
  std::span<const Switch> guards = {};
  std::span<const Switch> fixes = {};
  /// Its functions that only carry out a call on a service, with spaces between them. In Python, those are
  /// told by their file.
  std::string_view helpers = {};

  /// These throw InputError for an unknown name. Among fixes, "all" names every one.
  template <class Guard = uint8_t>
  EnumSet<Guard> guards_named(const std::vector<std::string>& names) const {
    EnumSet<Guard> named;
    for (const std::string& name : names) named.insert(Guard{find_named(guards, "guard", name).number});
    return named;
  }

  template <class Fix = uint8_t>
  EnumSet<Fix> fixes_named(const std::vector<std::string>& names) const {
    EnumSet<Fix> named;
    for (const std::string& name : names) {
      if (name != "all") named.insert(Fix{find_named(fixes, "fix", name).number});
    }
    for (const Switch& fix : fixes) {
      if (contains(names, "all")) named.insert(Fix{fix.number});
    }
    return named;
  }
};

}  // namespace sandglass
