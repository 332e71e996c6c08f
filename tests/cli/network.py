"""Machines that are network namespaces, joined by links with a delay and a rate, any of which can be cut."""

import contextlib
import fcntl
import heapq
import os
import select
import signal
import struct
import subprocess
import threading
import time

import pytest

TUNSETIFF, IFF_TUN, IFF_NO_PI = 0x400454CA, 0x1, 0x1000


def ip(*words):
    subprocess.run(["ip", *words], check=True, capture_output=True)


class Network:
    """Machine m has the address 10.0.0.(m + 1), on a tunnel whose packets a thread carries. It reaches nothing else."""

    def __init__(self, count, delay, bytes_per_second):
        self.names = [f"trainer{os.getpid()}m{machine}" for machine in range(count)]
        self.delay, self.rate = delay, bytes_per_second
        self.cut = set()  # of pairs of machines, each as a frozenset
        self.carried_bytes = 0
        self.tunnels, self.is_over, self.undo = [], False, contextlib.ExitStack()

    def __enter__(self):
        try:
            for machine, name in enumerate(self.names):
                self.add(machine, name)
        except (OSError, subprocess.CalledProcessError) as error:
            self.undo.close()
            pytest.skip(f"network namespaces cannot be made here: {error}")
        thread = threading.Thread(target=self.carry)
        thread.start()
        self.undo.callback(thread.join)
        return self

    def __exit__(self, *_):
        for process in self.processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)
        self.is_over = True
        self.undo.close()

    def add(self, machine, name):
        ip("netns", "add", name)
        self.undo.callback(ip, "netns", "delete", name)
        tunnel = os.open("/dev/net/tun", os.O_RDWR)
        self.undo.callback(os.close, tunnel)
        self.tunnels.append(tunnel)
        link = name.replace("trainer", "tr")
        fcntl.ioctl(tunnel, TUNSETIFF, struct.pack("16sH22x", link.encode(), IFF_TUN | IFF_NO_PI))
        ip("link", "set", link, "netns", name, "mtu", "9000")
        ip("-n", name, "address", "add", f"10.0.0.{machine + 1}/24", "dev", link)
        for device in ("lo", link):
            ip("-n", name, "link", "set", device, "up")

    def carry(self):
        in_flight, free_at = [], [0.0] * len(self.names)
        while not self.is_over:
            wait = max(0, in_flight[0][0] - time.monotonic()) if in_flight else 0.1
            for tunnel in select.select(self.tunnels, [], [], wait)[0]:
                packet, source = os.read(tunnel, 65536), self.tunnels.index(tunnel)
                target = packet[19] - 1
                if packet[0] >> 4 == 4 and 0 <= target < len(self.names) and {source, target} not in self.cut:
                    free_at[source] = max(free_at[source], time.monotonic()) + len(packet) / self.rate
                    heapq.heappush(in_flight, (free_at[source] + self.delay, target, packet))
            while in_flight and in_flight[0][0] <= time.monotonic():
                _, target, packet = heapq.heappop(in_flight)
                self.carried_bytes += os.write(self.tunnels[target], packet)

    def mpirun(self, folder):
        """The start of a command that gives each machine one rank. A script stands in for ssh."""
        shell = folder / "remote-shell"
        shell.write_text(
            f'#!/bin/sh\nname={self.names[0][:-1]}$((${{1##*.}} - 1)); shift\nexec ip netns exec $name sh -c "$*"\n'
        )
        shell.chmod(0o755)
        settings = {
            "plm_rsh_agent": shell,
            "plm_rsh_no_tree_spawn": 1,
            "pml": "ob1",
            "btl": "self,tcp",
            "rtc": "^hwloc",
        }
        settings |= {"oob_tcp_if_include": "10.0.0.0/24", "btl_tcp_if_include": "10.0.0.0/24"}
        hosts = ",".join(f"10.0.0.{machine + 1}" for machine in range(len(self.names)))
        flags = [word for name, value in settings.items() for word in ("--mca", name, str(value))]
        return [
            "ip",
            "netns",
            "exec",
            self.names[0],
            "mpirun.openmpi",
            "--allow-run-as-root",
            "--bind-to",
            "none",
            "--quiet",
            "--host",
            hosts,
            *flags,
        ]

    def processes(self):
        lists = (subprocess.check_output(["ip", "netns", "pids", name]) for name in self.names)
        return [int(word) for words in lists for word in words.split()]

    def runs(self, name):
        names = subprocess.run(
            ["ps", "-o", "comm=", "-p", ",".join(map(str, self.processes()))], capture_output=True, check=False
        )
        return name.encode() in names.stdout.split()
