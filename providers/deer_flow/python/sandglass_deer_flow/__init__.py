"""deer-flow's sandbox providers, and the middleware, tools and routes that call them."""

from .application import DeerFlow

APPLICATION = DeerFlow
