#pragma once

#include <string>
#include <vector>

namespace sandglass {

/// A counterexample told for people. Every report format is drawn from it.
struct Story {
  struct SourceLine {
    std::string function;
    std::string file;  ///< empty for a native provider
    int line = 0;
    std::string code;

    bool operator==(const SourceLine&) const = default;
  };

  struct Moment {
    double seconds = 0;
    int lane = 0;
    int to_lane = -1;  ///< where a call goes
    std::string kind;  ///< "call", "note", "log", "belief", "fault" or "violation"
    std::string text;
    bool causal = false;     ///< it happens before the violation, in the causal sense
    bool key = false;        ///< it belongs in the short timeline
    std::vector<int> stack;  ///< into `sources`, outermost first
    bool decides = false;    ///< it is the step that made the violation possible
  };

  /// Something that is so from one moment until another.
  struct Bar {
    int lane = 0;
    std::string kind;  ///< "hold", "lease", "teardown", "sandbox" or "stopping"
    std::string label;
    std::string tag;  ///< short enough to write on the bar
    int from = 0;
    int to = 0;  ///< the first moment at which it is no longer so
  };

  std::vector<std::string> lanes;  ///< the gateways, then the lease store, then the backend
  std::vector<Moment> moments;
  std::vector<Bar> bars;
  std::vector<SourceLine> sources;
  std::vector<int> offending_stack;
  int moments_cut = 0;
};

}  // namespace sandglass
