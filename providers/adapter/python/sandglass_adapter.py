"""The user's adapter file drives the provider, and none of the checkout's modules is replaced."""

from sandglass_deer_flow.conventions import CONVENTIONS

from sandglass_guest.application import Application


class Custom(Application):
    # An adapter has deer-flow's callers, and may use its provisioner and its sandbox image.
    conventions = CONVENTIONS


APPLICATION = Custom
