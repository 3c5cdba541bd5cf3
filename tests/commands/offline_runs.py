"""Reading what real wandb saved offline, and standing in for the server of a sweep."""

import json
import os
import struct
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np


class OfflineRun:
    def __init__(self, path):
        self.files, self.config, self.history, self.status = path.parent / "files", {}, [], None
        for record in _records(path):
            match record.WhichOneof("record_type"):
                case "run":
                    run = record.run
                    self.id, self.project, self.group = run.run_id, run.project, run.run_group
                    self.sweep = run.sweep_id
                    self.config |= _values(run.config.update)
                case "config":
                    self.config |= _values(record.config.update)
                case "history":
                    self.history.append(_values(record.history.item))
                case "exit":
                    self.status = record.exit.exit_code

    def __getitem__(self, name):
        return [row[name] for row in self.history if name in row]

    def steps(self, name):
        return [row["trainer/global_step"] for row in self.history if name in row]

    def media(self, name):
        return [json.loads((self.files / path).read_text()) for path in self[f"{name}.path"]]

    def cloud(self, name):
        (cloud,) = self.media(name)
        return np.array(cloud)


def offline_runs(folder="."):
    """In the order of their ends."""
    paths = sorted(Path(folder).rglob("offline-run-*/*.wandb"), key=os.path.getmtime)
    return list(map(OfflineRun, paths))


def _values(items):
    return {each.key or ".".join(each.nested_key): json.loads(each.value_json) for each in items}


def _records(path):
    """The file is a LevelDB log: blocks of 32 KiB, with 7 bytes before each piece of a record."""
    from wandb.proto.wandb_internal_pb2 import Record

    data, place, whole = path.read_bytes(), 7, b""
    while place + 7 <= len(data):
        if (left := -place % 32768) < 7:
            place += left
        _, length, kind = struct.unpack_from("<IHB", data, place)
        whole += data[place + 7 : (place := place + 7 + length)]
        if kind in (1, 4):  # the only piece, or the last
            yield Record.FromString(whole)
            whole = b""


def trial(sweep, run_id, values):
    """The command and the environment that wandb's own agent gives this trial."""
    from wandb import wandb_agent

    with mock.patch.dict(os.environ, WANDB_SWEEP_ID="sweep1", WANDB_PROJECT="swept"):
        agent = wandb_agent.Agent(api=None, queue=None, sweep_id="sweep1")
        agent._sweep_command = list(sweep["command"])
        with mock.patch.object(wandb_agent, "AgentProcess") as process:
            arguments = {name: {"value": value} for name, value in values.items()}
            agent._command_run({"run_id": run_id, "program": None, "args": arguments})
    given = process.call_args.kwargs
    given["env"].pop("WANDB_SERVICE", None)  # as AgentProcess does
    return given["command"], given["env"]


@contextmanager
def environment(variables):
    """As in a new process: wandb reads its variables once."""
    import wandb

    wandb.teardown()
    with mock.patch.dict(os.environ, variables):
        try:
            yield
        finally:
            wandb.teardown()
