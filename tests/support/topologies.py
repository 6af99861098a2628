"""Sentinel and Cluster, made of real servers on loopback."""

from contextlib import ExitStack

import redis

from tests.support.servers import RedisServer, free_port, wait_for_servers

_QUICK_SYNC = ("--repl-diskless-sync-delay", "0")
# Until a test kills a server, one that is merely starved of CPU must not be failed over.
_PATIENT_MS, _HASTY_MS = 15_000, 1500


def _wait_in_step(primary, replica):
    """Replication is asynchronous: only what the replica has is sure to survive."""
    offset = primary.client.info("replication")["master_repl_offset"]

    def is_in_step():
        state = replica.client.info("replication")
        return state["master_link_status"] == "up" and state["slave_repl_offset"] >= offset

    wait_for_servers(is_in_step, "the replica")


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
            f"sentinel down-after-milliseconds main {_PATIENT_MS}\n"
            "sentinel failover-timeout main 5000\n"
        )
        sentinel = RedisServer(folder / "sentinel", "--sentinel", config=settings)
        self._sentinel = self.enter_context(sentinel).client
        wait_for_servers(self._knows_the_replica, "Sentinel's discovery")
        # The first Sentinel named is down, as one may be.
        self.url = f"redis+sentinel://127.0.0.1:{free_port()},127.0.0.1:{sentinel.port}/main"

    def fail_over(self, _key):
        _wait_in_step(self.primary, self.replica)
        self.primary.kill()
        self._sentinel.sentinel_set("main", "down-after-milliseconds", _HASTY_MS)
        # Not the replica's own word: Sentinel may yet give up on it, and start again.
        wait_for_servers(
            lambda: self._sentinel.sentinel_master("main")["port"] == self.replica.port,
            "the failover",
        )

    def _knows_the_replica(self):
        replicas = self._sentinel.sentinel_slaves("main")
        return any(replica["master-link-status"] == "ok" for replica in replicas)


class Cluster(ExitStack):
    """Three primaries. `url` names only the first."""

    def __init__(self, folder, *options):
        super().__init__()
        self._folder, self._options, self.nodes = folder, options, []
        for number in range(3):
            slots = (number * 16384 // 3, (number + 1) * 16384 // 3 - 1)
            self._add_node().client.execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
        self._wait_until_agreed()
        self.url = self.nodes[0].url

    def owner(self, key):
        for node in self.nodes:
            try:
                node.client.exists(key)
            except redis.exceptions.MovedError, redis.ConnectionError:
                continue
            return node
        raise AssertionError(f"no node serves {key}")

    def add_replica(self, key):
        primary, self.replica = self.owner(key), self._add_node()
        self._wait_until_agreed()
        self.replica.client.execute_command("CLUSTER", "REPLICATE", _id(primary))
        _wait_in_step(primary, self.replica)
        for node in self.nodes:
            wait_for_servers(
                lambda node=node: node.client.execute_command("CLUSTER", "REPLICAS", _id(primary)),
                "news of the replica",
            )

    def fail_over(self, key):
        primary = self.owner(key)
        _wait_in_step(primary, self.replica)
        primary.kill()
        self.nodes.remove(primary)
        self._set_timeout(_HASTY_MS)
        wait_for_servers(lambda: self.replica.client.role()[0] == "master", "the failover")
        wait_for_servers(lambda: all(map(_is_serving, self.nodes)), "the Cluster to recover")
        self._set_timeout(_PATIENT_MS)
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
        options += ("--cluster-node-timeout", str(_PATIENT_MS), *_QUICK_SYNC, *self._options)
        node = self.enter_context(RedisServer(self._folder / f"node{len(self.nodes)}", *options))
        # Equal epochs are settled at some later moment, which can undo a slot's migration.
        node.client.execute_command("CLUSTER", "SET-CONFIG-EPOCH", len(self.nodes) + 1)
        for other in self.nodes:
            other.client.execute_command("CLUSTER", "MEET", "127.0.0.1", node.port, bus)
        self.nodes.append(node)
        return node

    def _set_timeout(self, milliseconds):
        for node in self.nodes:
            node.client.config_set("cluster-node-timeout", milliseconds)

    def _wait_until_agreed(self):
        def agrees(node):
            members = node.client.execute_command("CLUSTER", "NODES")
            is_settled = _is_serving(node) and "handshake" not in members
            return is_settled and len(members.splitlines()) == len(self.nodes)

        wait_for_servers(lambda: all(map(agrees, self.nodes)), "the Cluster to form")


def _is_serving(node):
    return "cluster_state:ok" in node.client.execute_command("CLUSTER", "INFO")


def _id(node):
    return node.client.execute_command("CLUSTER", "MYID")
