import socket
from array import array

from coilpen_runtime.sockets import _sendmsg


def test_buffers_of_any_kind_are_sent_in_order():
    near, far = socket.socketpair()
    with near, far:
        assert _sendmsg(near, iter([b"ab", memoryview(b"xcd")[1:], array("H", [0x6565])])) == 6
        assert far.recv(16) == b"abcdee"


def test_a_socket_that_does_not_block_sends_a_leading_part_and_says_how_much():
    near, far = socket.socketpair()
    buffers = [bytes([n]) * 100_000 for n in range(50)]
    with near, far:
        near.setblocking(False)
        count = _sendmsg(near, buffers)
        assert 0 < count < 5_000_000
        assert far.recv(count, socket.MSG_WAITALL) == b"".join(buffers)[:count]
