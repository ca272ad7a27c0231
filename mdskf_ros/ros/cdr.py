"""The pieces of CDR, ROS's wire format. Each number is aligned to its own size, counting from the preamble's end."""

import struct

from std_msgs.msg import Header

PREAMBLE = b"\0\1\0\0"  # Little-endian.


def aligned(data: bytes, size: int) -> bytes:
    return data + bytes(-len(data) % size)


def encode_text(text: str) -> bytes:
    encoded = text.encode() + b"\0"
    return struct.pack("<I", len(encoded)) + encoded


def encode_header(header: Header) -> bytes:
    """Padded for the four-byte number that follows it."""
    return struct.pack("<iI", header.stamp.sec, header.stamp.nanosec) + aligned(encode_text(header.frame_id), 4)
