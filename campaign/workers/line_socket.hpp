#pragma once

#include <optional>
#include <string>

namespace sandglass {

/// One end of the socket between the parent and a worker. Each message is a line.
class LineSocket {
 public:
  explicit LineSocket(int descriptor) : descriptor_(descriptor) {}
  LineSocket(const LineSocket&) = delete;
  LineSocket& operator=(const LineSocket&) = delete;
  ~LineSocket();

  int descriptor() const { return descriptor_; }
  /// If the other end has gone, the next `receive` says so.
  void send(std::string line) const;
  /// Blocks. Nothing if the other end has gone.
  std::optional<std::string> receive();

 private:
  int descriptor_;
  std::string pending_;
};

}  // namespace sandglass
