"""A zygote without confinement. It forks a session for each request on the socket that its first argument names."""

import gc
import json
import os
import resource
import site
import socket
import sys
import threading
from importlib import import_module

sys.path.append(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))

import coilpen_session
from coilpen_runtime import channel, descriptors, interception, preload


def become_session(home, ends):
    os.setsid()
    os.dup2(ends[1], 1)
    os.dup2(ends[2], 2)
    os.close(ends[1])
    os.close(ends[2])
    os.chdir(home)
    os.environ.update(HOME=home, TMPDIR=home)
    resource.setrlimit(resource.RLIMIT_NOFILE, (128, 256))
    coilpen_session.serve(ends[0])


def main(control, site_packages, *modules):
    control = socket.socket(fileno=int(control))
    interception.install([*sys.path, site_packages])
    site.addsitedir(site_packages)
    for name in modules:
        import_module(name)
    assert not preload.load([])
    held, files = descriptors.open_beyond(2), set(os.listdir())
    coilpen_session.prepare()
    left = {
        "threads": threading.active_count() - 1,
        "descriptors": sorted(set(descriptors.open_beyond(2)) - set(held)),
        "files": sorted(set(os.listdir()) - files),
        "modules": sorted({name.partition(".")[0] for name in sys.modules}),
    }
    descriptors.disarm_beyond(control.fileno())
    gc.collect()
    gc.freeze()
    control.send(json.dumps(left).encode())
    while True:
        home, ends = channel.receive(control, 4096)
        if not home:
            return
        pid = os.fork()
        if pid == 0:
            control.close()
            become_session(home.decode(), ends)
        for end in ends:
            os.close(end)
        control.send(str(pid).encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
