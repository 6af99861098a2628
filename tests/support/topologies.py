"""Sentinel and Cluster, made of real servers on loopback."""

from contextlib import ExitStack

import redis

from tests.support.servers import RedisServer, free_port, wait_until

_QUICK_SYNC = ("--repl-diskless-sync-delay", "0")


def _wait_in_step(primary, replica):
    """Replication is asynchronous: only what the replica has is sure to survive."""
    offset = primary.client.info("replication")["master_repl_offset"]

    def is_in_step():
        state = replica.client.info("replication")
        return state["master_link_status"] == "up" and state["slave_repl_offset"] >= offset

    wait_until(is_in_step, what="the replica")


class SentinelGroup(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.primary = self.enter_context(RedisServer(folder / "primary", *_QUICK_SYNC))
        follow = ("--replicaof", "127.0.0.1", str(self.primary.port))
        self.replica = self.enter_context(RedisServer(folder / "replica", *follow))
        _wait_in_step(self.primary, self.replica)
        settings = folder / "sentinel.conf"
        settings.write_text(
            f"sentinel monitor main 127.0.0.1 {self.primary.port} 1\n"
            "sentinel down-after-milliseconds main 1000\n"
            "sentinel failover-timeout main 2000\n"
        )
        sentinel = RedisServer(folder / "sentinel", "--sentinel", config=settings)
        self.enter_context(sentinel)
        wait_until(lambda: sentinel.client.sentinel_slaves("main"), what="Sentinel's discovery")
        # The first Sentinel named is down, as one may be.
        self.url = f"redis+sentinel://127.0.0.1:{free_port()},127.0.0.1:{sentinel.port}/main"

    def fail_over(self, _key):
        _wait_in_step(self.primary, self.replica)
        self.primary.kill()
        wait_until(lambda: self.replica.client.role()[0] == "master", what="the failover")


class Cluster(ExitStack):
    """Three primaries. `url` names only the first."""

    def __init__(self, folder):
        super().__init__()
        self._folder, self.nodes = folder, []
        for number in range(3):
            slots = (number * 16384 // 3, (number + 1) * 16384 // 3 - 1)
            self._add_node().client.execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
        self._wait_until_agreed()
        self.url = self.nodes[0].url

    def owner(self, key):
        for node in self.nodes:
            try:
                node.client.exists(key)
            except (redis.exceptions.MovedError, redis.ConnectionError):
                continue
            return node
        raise AssertionError(f"no node serves {key}")

    def add_replica(self, key):
        primary, self.replica = self.owner(key), self._add_node()
        self._wait_until_agreed()
        self.replica.client.execute_command("CLUSTER", "REPLICATE", _id(primary))
        _wait_in_step(primary, self.replica)
        for node in self.nodes:
            wait_until(
                lambda node=node: node.client.execute_command("CLUSTER", "REPLICAS", _id(primary))
            )

    def fail_over(self, key):
        primary = self.owner(key)
        _wait_in_step(primary, self.replica)
        primary.kill()
        self.nodes.remove(primary)
        wait_until(lambda: self.replica.client.role()[0] == "master", what="the failover")
        self.url = self.replica.url

    def migrate(self, key):
        """Move the key's slot to another primary, one key at a time."""
        source = self.owner(key)
        target = next(node for node in self.nodes[:3] if node is not source)
        slot = source.client.execute_command("CLUSTER", "KEYSLOT", key)
        target.client.execute_command("CLUSTER", "SETSLOT", slot, "IMPORTING", _id(source))
        source.client.execute_command("CLUSTER", "SETSLOT", slot, "MIGRATING", _id(target))
        while keys := source.client.execute_command("CLUSTER", "GETKEYSINSLOT", slot, 1):
            source.client.execute_command("MIGRATE", "127.0.0.1", target.port, keys[0], 0, 10_000)
        for node in (target, source):
            node.client.execute_command("CLUSTER", "SETSLOT", slot, "NODE", _id(target))

    def _add_node(self):
        bus = free_port()
        options = ("--cluster-enabled", "yes", "--cluster-port", str(bus))
        options += ("--cluster-node-timeout", "1500", *_QUICK_SYNC)
        node = self.enter_context(RedisServer(self._folder / f"node{len(self.nodes)}", *options))
        for other in self.nodes:
            other.client.execute_command("CLUSTER", "MEET", "127.0.0.1", node.port, bus)
        self.nodes.append(node)
        return node

    def _wait_until_agreed(self):
        def agrees(node):
            state = node.client.execute_command("CLUSTER", "INFO")
            members = node.client.execute_command("CLUSTER", "NODES")
            is_settled = "cluster_state:ok" in state and "handshake" not in members
            return is_settled and len(members.splitlines()) == len(self.nodes)

        wait_until(lambda: all(map(agrees, self.nodes)), what="the Cluster to form")


def _id(node):
    return node.client.execute_command("CLUSTER", "MYID")
