"""Runs one of CPython's own test modules inside the guest, and prints how each test ended."""

import gc
import importlib
import unittest

import sandglass
from sandglass_guest import refusal


class Refused(Exception):
    pass


def raise_refusal(_operation, reason):
    raise Refused(reason.decode().partition("\n")[0])


def each_test(suite):
    for test in suite:
        yield from each_test(test) if isinstance(test, unittest.TestSuite) else [test]


class Suite(sandglass.Adapter):
    def start(self):
        # A refusal ends a run. Here it should end only its test.
        refusal.call = raise_refusal
        wanted = self.gateway.config
        suite = unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module(wanted["module"]))
        # The tests collect garbage often.
        gc.freeze()
        for test in each_test(suite):
            name = ".".join(test.id().split(".")[-2:])
            if name in wanted["leave_out"] or not name.startswith(tuple(wanted["classes"])):
                continue
            result = unittest.TestResult()
            unittest.TestSuite([test]).run(result)
            problems = [text.strip().splitlines()[-1] for _, text in result.errors + result.failures]
            print(
                "RESULT",
                name,
                "failed" if problems else "skipped" if result.skipped else "passed",
                *problems[:1],
            )

    def acquire(self, thread_id, user_id):
        return ""

    def call(self, sandbox, command):
        return ""

    def release(self, sandbox_id):
        pass
