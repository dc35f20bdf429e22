"""The process group. Each method checks its tensors at once, and then runs or queues a function of _collectives."""

import threading
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, NoReturn

import torch
import torch.distributed as dist
from torch import Tensor

import weft
from weft import _native
from weft._buffer import Buffer
from weft._handle import guarded
from weft._queue import Queue, Task
from weft.torch import _collectives, _rendezvous
from weft.torch._options import Options, check_alike, only, per_rank, to_move, to_reduce
from weft.torch._work import Done, Queued


class ProcessGroup(dist.ProcessGroup):
    def __init__(self, store: dist.Store, rank: int, size: int, timeout: timedelta) -> None:
        super().__init__(rank, size)  # type: ignore[call-arg,arg-type]
        self._store, self._name, self._description = store, "", ""
        self._timeout = timeout.total_seconds() if timeout > timedelta(0) else float("inf")
        self._comm = _rendezvous.join(store, rank, size, self._timeout)
        self._queue, self._sends, self._receives = Queue(callbacks_first=True), Queue(), Queue()
        self._turn = threading.RLock()  # among the threads that make collectives
        self._caller = 0  # the one that has it

    # PyTorch keeps these in its C++ backends, of which a group in Python has none.

    def getBackendName(self) -> str:
        return "weft"

    def getGroupName(self) -> str:
        return self._name

    def setGroupName(self, name: str) -> None:
        self._name = name

    def getGroupDesc(self) -> str:
        return self._description

    def setGroupDesc(self, description: str) -> None:
        self._description = description

    def get_group_store(self) -> dist.Store:
        return self._store

    @property
    def _device_types(self) -> list[torch.device]:
        return [torch.device("cpu")]

    def set_timeout(self, timeout: timedelta) -> None:
        self._comm.set_timeout(timeout.total_seconds())
        self._timeout = timeout.total_seconds()

    def _get_backend(self, device: torch.device) -> Any:
        if device.type != "cpu":
            raise RuntimeError(f"weft: the backend takes no tensors on {device}")
        return self

    def split_group(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError("weft: a group cannot be split or merged: use torch.distributed.new_group")

    merge_remote_group = split_group

    def shutdown(self) -> None:
        """Lets the collectives end and the sends begin. It cancels the messages that would have to wait."""
        try:
            if not self._is_nested():
                self._queue.drain()
                self._sends.drain()
        finally:
            self._comm.close()

    def abort(self) -> None:
        self._comm.close()

    def _abort(self, error: BaseException) -> None:
        self._comm._abort(error)

    def _is_nested(self) -> bool:
        """Reports whether this thread is in a collective's callback, or in a signal handler that has interrupted one."""
        first, thread = self._queue.first(), threading.get_ident()
        return self._caller == thread or (first is not None and first.runner == thread)

    def _run(self, options: Options, results: list[Tensor], collective: Callable[..., object], *args: Any) -> dist.Work:
        # A callback's collectives go before those that were queued meanwhile, whose number differs between ranks.
        if (not options.is_async and not self._queue.first()) or self._is_nested():
            self._call(options.timeout, collective, args)
            return Done(results)
        task = self._queue.put(lambda _: self._call(options.timeout, collective, args))
        return Queued(results, task, self._comm)

    def _call(self, timeout: float | None, collective: Callable[..., object], args: tuple[Any, ...]) -> None:
        comm = self._comm
        self._queue.check_process()
        with self._turn:
            self._caller, outer = threading.get_ident(), self._caller
            try:
                if timeout:
                    comm.set_timeout(timeout)
                collective(comm, *args)
                if timeout:
                    comm.set_timeout(self._timeout)
            except BaseException as error:
                comm._abort(error)
                raise
            finally:
                self._caller = outer

    @guarded
    def barrier(self, *args: Any, **kwargs: Any) -> dist.Work:
        return self._run(Options(args, kwargs), [], weft.Comm.barrier)

    def monitored_barrier(self, timeout: timedelta | None = None, wait_all_ranks: bool = False) -> None:
        self.barrier(timeout).wait()

    @guarded
    def allreduce(self, tensors: Any, *args: Any, **kwargs: Any) -> dist.Work:
        options, tensor = Options(args, kwargs), only(tensors)
        return self._run(options, [tensor], _collectives.all_reduce, *to_reduce(tensor, options.op))

    @guarded
    def allreduce_coalesced(self, tensors: Sequence[Tensor], *args: Any, **kwargs: Any) -> dist.Work:
        options = Options(args, kwargs)
        calls = [to_reduce(tensor, options.op) for tensor in tensors]
        return self._run(options, list(tensors), _collectives.each, _collectives.all_reduce, calls)

    @guarded
    def reduce(self, tensors: Any, *args: Any, **kwargs: Any) -> dist.Work:
        options, tensor = Options(args, kwargs), only(tensors)
        view, op = to_reduce(tensor, options.op)
        return self._run(options, [tensor], weft.Comm.reduce, view, options.root, None, op)

    @guarded
    def broadcast(self, tensors: Any, *args: Any, **kwargs: Any) -> dist.Work:
        options, tensor = Options(args, kwargs), only(tensors)
        return self._run(options, [tensor], weft.Comm.broadcast, to_move(tensor), options.root)

    @guarded
    def allgather(self, outputs: Any, inputs: Any, *args: Any, **kwargs: Any) -> dist.Work:
        tensor = only(inputs)
        outputs = per_rank(outputs, self._comm.size, tensor)
        return self._run(Options(args, kwargs), outputs, _collectives.all_gather, to_move(tensor), _views(outputs))

    @guarded
    def allgather_coalesced(
        self, output_lists: Sequence[Sequence[Tensor]], inputs: Sequence[Tensor], *args: Any, **kwargs: Any
    ) -> dist.Work:
        if any(len(outputs) != len(inputs) for outputs in output_lists):
            raise ValueError(f"weft: each rank's list must have a tensor for each of the {len(inputs)} inputs")
        calls = [
            (to_move(tensor), _views(per_rank([outputs[i] for outputs in output_lists], self._comm.size, tensor)))
            for i, tensor in enumerate(inputs)
        ]
        results = [output for outputs in output_lists for output in outputs]
        return self._run(Options(args, kwargs), results, _collectives.each, _collectives.all_gather, calls)

    @guarded
    def all_gather_single(self, output: Tensor, input: Tensor, *args: Any, **kwargs: Any) -> dist.Work:
        check_alike(output, input)
        return self._run(Options(args, kwargs), [output], weft.Comm.all_gather, to_move(input), to_move(output))

    @guarded
    def all_gather_single_coalesced(
        self, outputs: Sequence[Tensor], inputs: Sequence[Tensor], *args: Any, **kwargs: Any
    ) -> dist.Work:
        calls = [(to_move(tensor), to_move(output)) for tensor, output in zip(inputs, outputs, strict=True)]
        return self._run(Options(args, kwargs), list(outputs), _collectives.each, weft.Comm.all_gather, calls)

    @guarded
    def gather(self, outputs: Any, inputs: Any, *args: Any, **kwargs: Any) -> dist.Work:
        options, tensor = Options(args, kwargs), only(inputs)
        outputs = per_rank(outputs, self._comm.size, tensor) if options.root == self._comm.rank else []
        return self._run(options, outputs, _collectives.gather, to_move(tensor), _views(outputs), options.root)

    @guarded
    def scatter(self, outputs: Any, inputs: Any, *args: Any, **kwargs: Any) -> dist.Work:
        options, output = Options(args, kwargs), only(outputs)
        inputs = per_rank(inputs, self._comm.size, output) if options.root == self._comm.rank else []
        return self._run(options, [output], _collectives.scatter, _views(inputs), to_move(output), options.root)

    @guarded
    def reduce_scatter(self, outputs: Any, inputs: Any, *args: Any, **kwargs: Any) -> dist.Work:
        options, output = Options(args, kwargs), only(outputs)
        views = [to_reduce(tensor, options.op)[0] for tensor in per_rank(inputs, self._comm.size, output)]
        return self._run(options, [output], _collectives.reduce_scatter, views, *to_reduce(output, options.op))

    def reduce_scatter_single(self, output: Tensor, input: Tensor, *args: Any, **kwargs: Any) -> dist.Work:
        return self.reduce_scatter_single_coalesced([output], [input], *args, **kwargs)

    @guarded
    def reduce_scatter_single_coalesced(
        self, outputs: Sequence[Tensor], inputs: Sequence[Tensor], *args: Any, **kwargs: Any
    ) -> dist.Work:
        options, calls = Options(args, kwargs), []
        for tensor, output in zip(inputs, outputs, strict=True):
            check_alike(output, tensor)
            calls.append((to_reduce(tensor, options.op)[0], *to_reduce(output, options.op)))
        return self._run(options, list(outputs), _collectives.each, weft.Comm.reduce_scatter, calls)

    @guarded
    def alltoall(self, outputs: Any, inputs: Any, *args: Any, **kwargs: Any) -> dist.Work:
        inputs = per_rank(inputs, self._comm.size)
        outputs = per_rank(outputs, self._comm.size, inputs[0])
        return self._run(Options(args, kwargs), outputs, _collectives.all_to_all, _views(inputs), _views(outputs))

    @guarded
    def all_to_all_single(
        self,
        output: Tensor,
        input: Tensor,
        output_split_sizes: Sequence[int],
        input_split_sizes: Sequence[int],
        *args: Any,
        **kwargs: Any,
    ) -> dist.Work:
        check_alike(output, input)
        src, sent = to_move(input), _collectives.counts(input, input_split_sizes, self._comm.size)
        dst, expected = to_move(output), _collectives.counts(output, output_split_sizes, self._comm.size)
        return self._run(Options(args, kwargs), [output], _collectives.all_to_all_single, src, sent, dst, expected)

    # PyTorch has these under two names.
    _allgather_base = all_gather_single
    _reduce_scatter_base = reduce_scatter_single
    allgather_into_tensor_coalesced = all_gather_single_coalesced
    reduce_scatter_tensor_coalesced = reduce_scatter_single_coalesced
    alltoall_base = all_to_all_single

    @guarded
    def send(self, tensors: Any, dstRank: int, tag: int) -> dist.Work:
        return self._message(self._sends, _native.SEND, only(tensors), dstRank, tag)

    @guarded
    def recv(self, tensors: Any, srcRank: int, tag: int) -> dist.Work:
        return self._message(self._receives, _native.RECV, only(tensors), srcRank, tag)

    @guarded
    def recv_anysource(self, tensors: Any, tag: int) -> dist.Work:
        return self._message(self._receives, _native.RECV, only(tensors), None, tag)

    def _message(self, queue: Queue, call: int, tensor: Tensor, peer: int | None, tag: int) -> dist.Work:
        """Each message that waits has a thread. It starts once the one before it has its place in the order."""
        if tag < 0 or (peer is not None and not 0 <= peer < self._comm.size):
            raise ValueError(f"weft: want a tag from 0 and one of {self._comm.size} ranks, not tag {tag} and rank {peer}")
        view, rank = to_move(tensor), weft.ANY_RANK if peer is None else peer

        def transfer(task: Task[int | None]) -> int | None:
            buffer = Buffer(view, written=call == _native.RECV)
            src, dst = (None, buffer) if call == _native.RECV else (buffer, None)
            limit = self._timeout if task.awaited else -1
            try:
                results = self._comm._on_buffers(call, src, dst, "add", rank, tag, seconds=limit, posted=task.let_next_start)
            except weft.TimeoutError as error:
                self._abort(error)  # as when another thread runs it
                raise
            return results[2] if call == _native.RECV else None

        return Queued([tensor], queue.put(transfer), self._comm, min(self._timeout, threading.TIMEOUT_MAX))


def _views(tensors: list[Tensor]) -> list[Tensor]:
    return [to_move(tensor) for tensor in tensors]
