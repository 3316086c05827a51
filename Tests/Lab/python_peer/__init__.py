"""A second implementation of the session protocol, written from docs/protocol.md and sharing no code with ours."""
