import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import camerawork as cw
from camerawork.training.loop import Trainer
from camerawork.training.world.stills import write_stills


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    write_stills(data := tmp_path_factory.mktemp("world") / "data", 3)
    options = "--model tiny --size 32x32 --frames 3 --steps 4 --device cpu --mixed-precision no"
    return ["train", "encoder", str(data), *options.split(), "--settings", "bokeh,kelvin"]


def weights(run):
    tensors = load_file(Path(run, "checkpoint.safetensors"))
    return torch.cat([tensors[name].flatten() for name in tensors if name.startswith("weights/")])


def merges(run):
    """These start at zero, so they are what was learned."""
    tensors = load_file(Path(run, "checkpoint.safetensors"))
    return torch.cat([v.flatten() for k, v in tensors.items() if k.startswith("weights/merges")])


def test_a_killed_run_resumes_to_the_same_weights(cli, command, monkeypatch):
    command = [*command, "--batch", 1, "--validate-every", 2]
    cli(*command, "-o", "whole")
    descend = Trainer._descend

    def killed(trainer, rate):
        descend(trainer, rate)
        if trainer.step == 2:
            raise MemoryError

    with monkeypatch.context() as patch, pytest.raises(MemoryError):  # noqa: PT012
        patch.setattr(Trainer, "_descend", killed)
        cli(*command, "-o", "broken")
    assert "frames" in cli(*command, "--frames", 4, "-o", "broken", status=2)
    cli(*command, "-o", "broken")
    assert torch.equal(weights("whole"), weights("broken"))
    assert merges("whole").any()

    assert len(EventAccumulator("whole/curves").Reload().Scalars("loss")) == 4
    assert len(list(Path("whole/validation").iterdir())) == 2
    options = {"encoder": "whole/encoder.safetensors", "steps": 1}
    assert len(cw.generate("a kite", cw.Shot(bokeh=(2, 9), kelvin=4000), "tiny", **options)) == 2


def test_two_processes_and_accumulation_equal_one_larger_batch(cli, command):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    # Accelerate starts several CPU processes only through MPI, or under the variables of torchrun.
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    launch += ["--master-addr", "127.0.0.1", "--master-port", port, "-m", "camerawork"]
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    subprocess.run([*launch, *command, "--batch", "1", "-o", "two"], check=True, env=environment)
    cli(*command, "--batch", 2, "-o", "one")
    cli(*command, "--batch", 1, "--accumulation", 2, "-o", "accumulated")
    for run in ("two", "accumulated"):
        assert (merges(run) - merges("one")).norm() < 0.01 * merges("one").norm()


def test_mixed_precision_trains(cli, command):
    cli(*command, "--steps", 1, "--batch", 1, "--mixed-precision", "bf16", "-o", "run")
    assert merges("run").isfinite().all()
    assert merges("run").any()
