#pragma once

#include <functional>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "model/basics/names.hpp"
#include "model/basics/time.hpp"

namespace sandglass {

using Json = nlohmann::ordered_json;

inline constexpr int deepest_nesting = 64;
/// The parser needs some 300 bytes for each byte, at worst.
inline constexpr size_t largest_yaml = size_t{384} << 10U;
/// The value of `"format"` in every file that this release writes.
inline constexpr int file_format = 1;

/// A value in an input file that knows its place, so that every complaint can name it.
/// Complaints are InputErrors. They never quote a value unless it is a name, since it could be a secret.
class Node {
 public:
  /// Comments are allowed.
  static Node parse_json(std::string_view text, const std::string& file);
  /// With `sections`, only those top-level keys are kept.
  static Node parse_yaml(const std::string& text, const std::string& file, const Names& sections = {});

  /// Such as "config.yaml:3: sandbox.replicas".
  std::string place() const;
  [[noreturn]] void fail(std::string_view cause) const;

  const Json& json() const { return *value_; }
  bool is_null() const;
  bool is_object() const;
  bool is_text() const;

  /// A member of an object. One that is null counts as absent.
  std::optional<Node> find(std::string_view key) const;
  Node at(std::string_view key) const;
  std::vector<std::pair<std::string, Node>> members() const;
  void allow_only(const Names& keys) const;
  std::vector<Node> items() const;

  std::string text() const;
  /// Quoted numbers and booleans are accepted, as upstream's config accepts them.
  double number() const;
  int64_t integer(int64_t low, int64_t high) const;
  bool boolean() const;
  Duration duration(Duration low, Duration high) const;

  /// Checks the `"format"` of a whole file. `what` is the kind of file that was expected.
  void check_format(std::string_view what) const;

  /// The row of `table` that this node names, in any letter case.
  template <class Table>
  const auto& named(const Table& table, std::string_view what) const {
    const std::string name = to_lower(trim(text()));
    if (!contains(names_of(table), name)) fail(unknown_name(what, name, names_of(table)));
    return find_named(table, what, name);
  }

 private:
  struct Document;

  Node(std::shared_ptr<const Document> document, const Json* value, std::string path)
      : document_(std::move(document)), value_(value), path_(std::move(path)) {}

  Node member(const std::string& key, const Json& value) const;

  std::shared_ptr<const Document> document_;
  const Json* value_;
  std::string path_;
};

}  // namespace sandglass
