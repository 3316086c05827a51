"""A second implementation of the protocol, written from docs/reference/protocol.md and sharing no code with ours."""
