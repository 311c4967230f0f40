#include "providers/deer_flow/aio/client.hpp"

#include <algorithm>
#include <utility>

namespace sandglass::aio {
namespace {

constexpr Duration client_timeout = 600s;
constexpr int64_t largest_download = int64_t{100} << 20;
constexpr std::string_view data_directory = "/mnt/user-data";
constexpr std::string_view closed_error = "the client is closed";

std::string error_text(Status status) {
  if (status == Status::Refused) return "[Errno 111] Connection refused";
  if (status == Status::ServerError || status == Status::NotFound)
    return fmt::format("headers: {{}}, status_code: {}, body: {}", status == Status::NotFound ? 404 : 500,
                       status == Status::NotFound ? "Session not found" : "Internal Server Error");
  return status == Status::TimedOut ? "timed out" : "Server disconnected without sending a response.";
}

std::optional<Failure> refuse_path(std::string_view path) {
  std::string normal = fmt::format("/{}/", path);
  std::ranges::replace(normal, '\\', '/');
  if (normal.find("/../") != std::string::npos) {
    return Failure{"PermissionError", fmt::format("Access denied: path traversal detected in '{}'", path)};
  }
  normal.erase(0, std::min(normal.find_first_not_of('/'), normal.size()) - 1);
  if (normal.starts_with(fmt::format("{}/", data_directory))) return std::nullopt;
  return Failure{"PermissionError",
                 fmt::format("Access denied: path must be under '{}': '{}'", data_directory, path)};
}

}  // namespace

Outcome<std::string> Client::execute() {
  const Frame frame{env_.runtime, "execute_command"};
  const auto error = send(Request::Command);
  if (!error) return std::string{command_output};
  env_.log("ERROR", "Failed to execute command in sandbox: {}", *error);
  return "Error: " + *error;
}

std::optional<Failure> Client::upload() {
  const Frame frame{env_.runtime, "update_file"};
  const auto error = send(Request::Write);
  return error ? std::optional{Failure{"TransportError", *error}} : std::nullopt;
}

Outcome<Content> Client::download(std::string_view path) {
  const Frame frame{env_.runtime, "download_file"};
  if (auto refusal = refuse_path(path)) return std::move(*refusal);
  lock_.lock(env_.runtime);
  Outcome<Content> file = read_file(path);
  lock_.unlock(env_.runtime);
  return file;
}

void Client::close() {
  if (!env_.has(Guard::CloseClient)) return;
  const Frame frame{env_.runtime, "close"};
  lock_.lock(env_.runtime);
  const bool was_closed = std::exchange(closed_, true);
  lock_.unlock(env_.runtime);
  if (!was_closed) env_.services.sandboxes.close_client(id_);
}

std::optional<std::string> Client::send(Request request) {
  lock_.lock(env_.runtime);
  busy_until_ = Time{forever};
  std::optional<std::string> error;
  if (closed_) {
    error = closed_error;
  } else if (const Status status = request == Request::Command
                                       ? run_command()
                                       : env_.services.sandboxes.request(request, address_, client_timeout);
             status != Status::Ok) {
    error = error_text(status);
  }
  busy_until_ = env_.runtime.now();
  lock_.unlock(env_.runtime);
  return error;
}

Status Client::run_command() {
  SandboxApi& sandboxes = env_.services.sandboxes;
  Status status = sandboxes.run_in_shell(address_, true, client_timeout);
  if (status != Status::CommandFailed) return status;
  env_.log("WARNING", "ErrorObservation detected in sandbox output, retrying on a fresh session");
  env_.runtime.unique_bits();  // The session's id.
  status = sandboxes.request(Request::Setup, address_, client_timeout);
  if (status != Status::Ok) return status;
  status = sandboxes.run_in_shell(address_, false, client_timeout);
  sandboxes.request(Request::Setup, address_, client_timeout);
  return status;
}

Outcome<Content> Client::read_file(std::string_view path) {
  const auto failed = [&](std::string_view cause) {
    return Failure{"OSError", fmt::format("Failed to download file '{}' from sandbox: {}", path, cause)};
  };
  if (closed_) return failed(closed_error);
  SandboxApi& sandboxes = env_.services.sandboxes;
  auto stream = sandboxes.open_download(address_, client_timeout);
  if (!stream.ok()) return failed(error_text(stream.status));
  Content content;
  while (true) {
    const auto chunk = sandboxes.read_chunk(stream.value);
    if (!chunk.ok()) return failed(error_text(chunk.status));
    if (chunk.value.count == 0) return content;
    content.append(chunk.value);
    if (content.size() > largest_download) {
      return Failure{"OSError", fmt::format("[Errno 27] File exceeds maximum download size of {} bytes: '{}'",
                                            largest_download, path)};
    }
  }
}

}  // namespace sandglass::aio
