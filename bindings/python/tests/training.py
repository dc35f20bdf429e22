"""Two ranks under torchrun. In the first attempt a rank is killed, and in the second they train."""

import os
import signal
import sys
from collections.abc import Callable
from typing import Any

import pytest
import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.utils.data import DataLoader

import weft.torch  # noqa: F401

Batches = list[torch.Tensor]


def new_model() -> nn.Sequential:
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(16, 64), nn.Tanh(), nn.Linear(64, 16))


def train(model: nn.Module, batches: Any) -> list[torch.Tensor]:
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    for batch in batches:
        optimizer.zero_grad()
        (model(batch) - batch).square().mean().backward()
        optimizer.step()
    return [getattr(p, "full_tensor", p.detach)() for p in model.parameters()]


def killed(rank: int) -> None:
    model = nn.parallel.DistributedDataParallel(new_model())
    loss = model(torch.ones(1, 16)).sum()
    if rank == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    with pytest.raises(RuntimeError, match="rank 1"):
        loss.backward()
    print("lost rank 1", flush=True)
    sys.exit(1)


def data_parallel(rank: int, batches: Batches) -> None:
    mine: Any = [batch.chunk(2)[rank] for batch in batches]
    results = []
    for group in None, dist.new_group(backend="gloo"):
        model = nn.parallel.DistributedDataParallel(new_model(), process_group=group, bucket_cap_mb=0.001)
        results.append(train(model, DataLoader(mine, None, num_workers=1, multiprocessing_context="fork")))
    torch.testing.assert_close(*results, rtol=0, atol=0)
    torch.testing.assert_close(results[0], train(new_model(), batches))


def sharded(rank: int, batches: Batches) -> None:
    model, mesh = new_model(), init_device_mesh("cpu", (2,))
    for module in model[0], model:
        fully_shard(module, mesh=mesh)
    torch.testing.assert_close(train(model, [batch.chunk(2)[rank] for batch in batches]), train(new_model(), batches))


def tensor_parallel(_: int, batches: Batches) -> None:
    plan = {"0": ColwiseParallel(), "2": RowwiseParallel()}
    model = parallelize_module(new_model(), init_device_mesh("cpu", (2,)), plan)
    torch.testing.assert_close(train(model, batches), train(new_model(), batches))


def main() -> None:
    dist.init_process_group("weft")
    rank = dist.get_rank()
    if os.environ["TORCHELASTIC_RESTART_COUNT"] == "0":
        killed(rank)
    batches = list(torch.randn(10, 8, 16, generator=torch.Generator().manual_seed(1)))
    checks: dict[str, Callable[[int, Batches], None]]
    checks = {"DDP": data_parallel, "FSDP2": sharded, "tensor parallelism": tensor_parallel}
    for name, check in checks.items():
        check(rank, batches)
        if rank == 0:
            print(name, flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
