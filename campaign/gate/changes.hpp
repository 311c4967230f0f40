#pragma once

#include "campaign/workers/python_host.hpp"
#include "model/provider.hpp"
#include "model/results/result.hpp"
#include "scenarios/generate/campaign.hpp"

// What differs between two trees, and how much of that has run.
namespace sandglass {

/// One row of what the guest's `changes` prints. Its position in the list is its number in a `Reach`.
struct Statement {
  enum class Kind : uint8_t {
    Changed,  ///< or it reads a value that has
    OfRemovedFunction,
    Context,   ///< any statement of a function that has one of those
    AtImport,  ///< outside every function, and read by none; or a whole file that is not Python
  };

  Kind kind;
  bool is_base;
  std::string file;
  std::string function;
  int function_line;
  Story::SourceLine shown;  ///< in the head: the statement, where it stood, or the value that it reads
  std::optional<SwitchPoint> switch_point;
  std::optional<Place> counterpart;  ///< of that, on the other side
  std::string alias;                 ///< of its function, if the other side has none of that name
  int line;                          ///< in its own tree
  std::string code;                  ///< that line
  /// Those that the other side lacks: 0 if it is an error handler, or else operands of its condition, from 1.
  std::vector<int> checks;
  std::vector<int64_t> numbers;  ///< that it spells out, or the value that it reads does
  bool is_named;  ///< the adapter's code imports or names its file, though perhaps on no path that runs
};

struct Changes {
  Changes() = default;
  /// Throws RunFailure.
  explicit Changes(const std::string& json);

  /// The numbers of all but the context.
  std::set<size_t> changed() const;
  /// An adapter is only glue, so a race inside that file is none of the project's.
  std::map<size_t, SwitchPoint> switch_points(const std::string& adapter) const;
  /// Tells it what the base and the head call the same code.
  void name_counterparts(OtherSide& base) const;
  std::set<std::string> files() const;
  /// Whether a run may differ though it enters no changed function of the head.
  bool reach_beyond_functions(const std::set<std::string>& among_files) const;
  bool remove_statements() const;

  std::vector<Statement> statements;
};

/// Which files a change must have run in, for a search of it to count.
struct SandboxCode {
  bool has(const std::string& file) const;
  bool accepts_unchecked(const std::string& file, const std::string& function) const;

  std::set<std::string> packages;  ///< folders and files
  std::vector<std::string> patterns;
  std::vector<std::string> unchecked;  ///< as the setting has them
};

/// The files of either tree that have been loaded, by their path in it.
std::set<std::string> files_in_trees(const PythonHost& host, const LoadedCode& loaded);

/// The top-level packages and modules among them.
std::set<std::string> packages_in_trees(const PythonHost& host, const LoadedCode& loaded);

/// Throws InputError if both sides have run one copy of a module that the trees have two of.
void check_each_side_ran_its_own(const PythonHost& host, const LoadedCode& loaded, const Changes& changes,
                                 const SandboxCode& code);

/// Fills in the result's changed functions; and its doubt, if none of the changed sandbox code ran.
void tally_changes(const Changes& changes, const std::set<size_t>& reached,
                   const std::set<std::string>& loaded, const SandboxCode& code, Result& result);

/// Whether the word is in a loaded file of the head, and in none of the base.
bool only_head_mentions(const std::string& word, const PythonHost& host, const LoadedCode& loaded);

}  // namespace sandglass
