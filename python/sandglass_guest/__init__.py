"""Hosts a checkout's unedited provider code on sandglass's virtual clock."""
