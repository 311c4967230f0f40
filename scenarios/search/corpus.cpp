#include "scenarios/search/corpus.hpp"

namespace sandglass {

Corpus::Kind& Corpus::next_kind(Rng& rng) {
  int64_t total = 0;
  for (const Kind& kind : kinds_) total += kind.share();
  int64_t left = rng.between(0, total - 1);
  for (Kind& kind : kinds_) {
    left -= kind.share();
    if (left < 0) return kind;
  }
  return kinds_.back();
}

const Corpus::Target& Corpus::next(Rng& rng) {
  Kind& kind = next_kind(rng);
  Target& first = kind.targets[rng.index(kind.targets.size())];
  Target& second = kind.targets[rng.index(kind.targets.size())];
  Target& target = second.tries < first.tries ? second : first;
  ++kind.tries;
  ++target.tries;
  return target;
}

}  // namespace sandglass
