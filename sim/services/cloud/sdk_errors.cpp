#include "sim/services/cloud/sdk_errors.hpp"

namespace sandglass {

Failure tenki_error(Status status) {
  switch (status) {
    case Status::Gone: return {"SessionTerminatedError", "session is terminated"};
    case Status::TimedOut: return {"CommandTimeoutError", "Deadline Exceeded"};
    case Status::RateLimited: return {"RateLimitedError", "rate limit exceeded"};
    case Status::QuotaExceeded: return {"QuotaExceededError", "too many running sessions"};
    case Status::Unauthorized: return {"UnauthorizedError", "invalid credentials"};
    case Status::ServerError: return {"SandboxError", "internal error"};
    default: return {"SandboxError", "service unavailable"};
  }
}

Failure e2b_error(E2bSurface surface, Status status) {
  switch (status) {
    case Status::Gone:
      if (surface == E2bSurface::Control) return {"SandboxNotFoundException", "Sandbox not found"};
      return {"TimeoutException", "The sandbox was not found: This error is likely due to sandbox timeout."};
    case Status::TimedOut:
      // Only its command channel maps timeouts. Elsewhere httpx's own exception escapes.
      if (surface == E2bSurface::Command) return {"TimeoutException", "context deadline exceeded"};
      return {"ReadTimeout", "timed out"};
    case Status::NameTaken: return {"SandboxException", "409: the sandbox is changing its state"};
    case Status::CommandFailed: return {"CommandExitException", "Command exited with code 1"};
    case Status::RateLimited:
    case Status::QuotaExceeded:
      return {"RateLimitException", "429: Rate limit exceeded, please try again later."};
    case Status::Unauthorized:
      return {"AuthenticationException", "401: Unauthorized, please check your credentials."};
    case Status::ServerError: return {"SandboxException", "500: internal error"};
    default: return {"ConnectError", "[Errno 111] Connection refused"};
  }
}

}  // namespace sandglass
