"""The user's adapter file drives the provider, and none of the checkout's modules is replaced."""

from sandglass_guest.application import Application

APPLICATION = Application
