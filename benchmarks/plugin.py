"""An asv plugin: a first `asv run` asks no questions, and the benchmarks learn the machine's name."""

import argparse
import os


def setup() -> None:
    from asv.machine import Machine, MachineCollection
    from asv.util import UserError

    host = Machine.get_unique_machine_name()
    try:
        description = MachineCollection.load(host)
    except UserError:
        MachineCollection.save(host, description := Machine.get_defaults())
    # asv tells benchmarks their commit and environment, but not this.
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--machine", "-m", nargs="?")
    os.environ["COMPARELSQ_MACHINE"] = parser.parse_known_args()[0].machine or description["machine"]
