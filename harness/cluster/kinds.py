"""Which of a cluster's nodes may share a run."""

from collections import Counter
from dataclasses import dataclass

from harness.cluster.node import Node
from harness.errors import InputError
from harness.running.devices import one_kind
from harness.running.places import Where
from harness.store.changes import changes
from harness.store.records import Hardware


@dataclass(frozen=True)
class Kind:
    gpu: str | None
    cpu: Hardware
    """Where trials that use no GPU run. Nodes with the same GPU may differ in it."""
    versions: dict[str, str]

    def lacking(self, node: Node) -> str | None:
        """Why a node is of no use to the run, if so."""
        if (self.gpu or self.cpu.name) not in node.devices:
            return f"It has {node.devices[0]}."
        if not self.gpu and node.cores < self.cpu.threads:
            return f"It has fewer than {self.cpu.threads} cores."
        if differences := changes(self.versions, node.versions):
            return f"Its libraries differ: {', '.join(differences)}."
        return None


def choose_kind(nodes: list[Node], where: Where) -> Kind:
    name = one_kind((d for node in nodes for d in node.devices), where.accelerator, "The cluster")
    nodes = [node for node in nodes if name in node.devices]
    gpu = name if nodes[0].cards else None
    if not gpu:
        nodes = _with_enough_cores(nodes, where.threads)
    first = nodes[0]
    for node in nodes:
        if differences := changes(first.versions, node.versions):
            raise InputError(
                f"{first.name} and {node.name} have different libraries: "
                f"{', '.join(differences)}. Install the same versions on every node."
            )
    cpus = Counter((node.cpu, node.threads(gpu, where.threads)) for node in nodes)
    cpu, threads = max(cpus, key=lambda each: (cpus[each], each))
    return Kind(gpu, Hardware(device="cpu", name=cpu, threads=threads), first.versions)


def _with_enough_cores(nodes: list[Node], threads: int | None) -> list[Node]:
    cores = sorted({node.cores for node in nodes})
    if threads is None and len(cores) > 1:
        raise InputError(
            f"The cluster's nodes have from {cores[0]} to {cores[-1]} cores, and costs are never "
            "averaged over kinds of device. Give --threads; nodes with fewer are left out."
        )
    if threads and threads > cores[-1]:
        raise InputError(f"No node has {threads} cores. Give --threads {cores[-1]} or less.")
    return [node for node in nodes if node.cores >= (threads or 0)]
