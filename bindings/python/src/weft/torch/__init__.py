"""Importing this registers the backend "weft" with torch.distributed, for CPU tensors on one host.

import weft.torch
torch.distributed.init_process_group("weft")
"""

import torch.distributed

from weft.torch._group import ProcessGroup

torch.distributed.Backend.register_backend("weft", ProcessGroup, devices=["cpu"])

__all__ = ["ProcessGroup"]
