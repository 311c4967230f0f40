"""The types that OpenHands' server takes from packages outside its repository. None bears on sandboxes.

Where openhands-sdk, openhands-agent-server and base62 are installed, those need not be supplied.
"""

from datetime import UTC, datetime
from uuid import UUID

from pydantic import BaseModel

from sandglass import supply_module


class TokenUsage(BaseModel):  # type: ignore[misc]
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    context_window: int = 0
    per_turn_token: int = 0


class MetricsSnapshot(BaseModel):  # type: ignore[misc]
    accumulated_cost: float = 0.0
    max_budget_per_task: float | None = None
    accumulated_token_usage: TokenUsage | None = None


supply_module("base62", encodebytes=bytes.hex)
supply_module("openhands.agent_server.models", SendMessageRequest=BaseModel)
supply_module("openhands.agent_server.utils", OpenHandsUUID=UUID, utc_now=lambda: datetime.now(UTC))
supply_module("openhands.sdk", Event=BaseModel)
supply_module("openhands.sdk.conversation.secret_source", SecretSource=BaseModel)
supply_module("openhands.sdk.conversation.state", ConversationExecutionStatus=str)
supply_module("openhands.sdk.llm", MetricsSnapshot=MetricsSnapshot)
supply_module("openhands.sdk.llm.utils.metrics", TokenUsage=TokenUsage)
supply_module("openhands.sdk.event.types", EventID=str)
supply_module(
    "openhands.sdk.utils.models",
    DiscriminatedUnionMixin=BaseModel,
    OpenHandsModel=BaseModel,
    get_known_concrete_subclasses=lambda kind: [kind],
)
# These are its own, but each imports most of the application, with the clients of every git host and model.
supply_module("openhands.integrations.provider", ProviderType=str, PROVIDER_TOKEN_TYPE=dict)
supply_module("openhands.integrations.service_types", ProviderType=str)
supply_module("openhands.storage.data_models.conversation_metadata", ConversationTrigger=str)
supply_module("openhands.storage.data_models.settings", Settings=BaseModel)
