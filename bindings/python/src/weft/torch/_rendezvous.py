"""Joins the ranks of a process group, which have a store in common."""

import json
import os
import socket
import uuid
from pathlib import Path

import torch.distributed as dist

import weft


def join(store: dist.Store, rank: int, size: int, timeout: float) -> weft.Comm:
    # A store outlives its groups, and under torchrun its processes, so each join has keys of its own.
    attempt = "weft/" + os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
    prefix = f"{attempt}/{store.add(f'{attempt}/joins/{rank}', 1)}"
    folder = os.environ.get("WEFT_DIR", "")
    own = {
        "name": f"torch-{uuid.uuid4()}",
        "host": socket.gethostname(),
        "boot": Path("/proc/sys/kernel/random/boot_id").read_text(),
        "meets in": "WEFT_DIR" if folder else os.readlink("/proc/thread-self/ns/net"),
    }
    store.set(f"{prefix}/{rank}", json.dumps(own))
    ranks = [json.loads(store.get(f"{prefix}/{other}")) for other in range(size)]
    first = ranks[0]
    for other, place in enumerate(ranks):
        if place["boot"] != first["boot"]:
            raise weft.Error(
                f"weft: this group spans hosts: rank 0 is on {first['host']}, and rank {other} on {place['host']}. "
                'Use the backend "gloo", and new_group(ranks, backend="weft") for the ranks of each host'
            )
        if place["meets in"] != first["meets in"]:
            raise weft.Error(
                f"weft: ranks 0 and {other} are in different network namespaces, or only one has WEFT_DIR. "
                'Set that to a folder that all ranks share, or use the backend "gloo"'
            )
    return weft.join(first["name"], rank, size, timeout=timeout, dir=folder)
