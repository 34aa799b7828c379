"""A command's output as one text, for tests that do not care which stream it went to."""

import json

from support.homes import run


def command(*arguments, code=0, input=""):
    done = run(*arguments, code=code, input=input)
    is_json = "--json" in arguments and done.stdout
    return done.stdout if is_json else done.output


def command_json(*arguments, **options):
    return json.loads(command(*arguments, "--json", **options))
