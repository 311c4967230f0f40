# The part of a deer-flow config.yaml that sandglass reads.
sandbox:
  use: deerflow.community.aio_sandbox:AioSandboxProvider
  replicas: 1
  idle_timeout: 300
  ownership:
    type: redis
