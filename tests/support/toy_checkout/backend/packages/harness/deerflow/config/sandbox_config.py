from pydantic import BaseModel, Field


class SandboxConfig(BaseModel):
    port: int = Field(default=9000)
