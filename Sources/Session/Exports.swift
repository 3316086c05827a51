// Service types, TXT records and addresses are part of this module's interface, so one import is enough.
@_exported import MDNS
