// Names, addresses and TXT records are part of this module's interface, so one import is enough.
@_exported import DNSWire
// So are Endpoint and ScopedAddress.
@_exported import VicinityPlatform
