#include "campaign/workers/line_socket.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace sandglass {

LineSocket::~LineSocket() {
  close(descriptor_);
}

void LineSocket::send(std::string line) const {
  line += '\n';
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t sent = ::send(descriptor_, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    if (sent > 0) rest.remove_prefix(static_cast<size_t>(sent));
  }
}

std::optional<std::string> LineSocket::receive() {
  std::array<char, 65536> block{};
  size_t end = pending_.find('\n');
  while (end == std::string::npos) {
    const ssize_t size = read(descriptor_, block.data(), block.size());
    if (size < 0 && errno == EINTR) continue;
    if (size <= 0) return std::nullopt;
    pending_.append(block.data(), static_cast<size_t>(size));
    end = pending_.find('\n', pending_.size() - static_cast<size_t>(size));
  }
  std::string line = pending_.substr(0, end);
  pending_.erase(0, end + 1);
  return line;
}

}  // namespace sandglass
